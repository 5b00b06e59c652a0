// The state and the small tools that all parts of the code generator share.
#pragma once

#include <vector>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "simulator/translator/context.h"
#include "simulator/translator/flow.h"
#include "simulator/translator/generator/register_map.h"

namespace cruller::simulator::jit {

using Values = llvm::SmallVector<llvm::Value*, 8>;

// A mask has a 32-bit lane of all ones or zeros for each channel, which is what AVX2 blends and
// compares with. A null mask enables every channel.
class Emitter {
 public:
  Emitter(llvm::Module& module, const Outline& kernel_outline, const Specialization& built_for);

  // Addresses and values in the Context.
  llvm::Value* Field(size_t offset);
  llvm::Value* Load(llvm::Type* type, size_t offset);
  llvm::Value* LoadInvariant(llvm::Type* type, size_t offset);
  void Store(llvm::Value* value, size_t offset);

  // The address of a copy in the generated code, which is made once for each name.
  llvm::Value* ConstantTable(llvm::StringRef name, llvm::ArrayRef<float> values);

  llvm::Value* MaskOf(llvm::Value* conditions);
  llvm::Value* Conditions(llvm::Value* mask);
  llvm::Value* And(llvm::Value* mask, llvm::Value* other);
  llvm::Value* Not(llvm::Value* mask);
  llvm::Value* BitsOf(llvm::Value* mask, int count);  // As 32 bits.
  llvm::Value* MaskOfBits(llvm::Value* bits, int count);
  llvm::Value* Any(llvm::Value* mask);
  llvm::Value* All(llvm::Value* mask);

  // Masks of the instruction's channels.
  llvm::Value* Active(const isa::Instruction& instruction);
  llvm::Value* Predicate(const isa::Instruction& instruction);
  llvm::Value* Enabled(const isa::Instruction& instruction);

  // The channels outside the mask keep their values.
  void Write(const Elements& elements, llvm::Value* value, llvm::Value* mask);

  enum class Odds : uint8_t { kFirstIsUsual, kEven };

  // Runs one of the two and merges their results. They must not touch `registers`.
  Values Choose(llvm::Value* likely, llvm::function_ref<Values()> usual,
                llvm::function_ref<Values()> rare, Odds odds = Odds::kFirstIsUsual);
  void BranchUnlikely(llvm::Value* condition, llvm::BasicBlock* rare, llvm::BasicBlock* usual);
  llvm::BasicBlock* NewBlock();

  uint32_t AddSite(const Site& site);
  void CallAssist(uint32_t site, llvm::Value* lanes);
  void CountWritten(llvm::Value* mask, int count, uint32_t lane_bytes);
  // Call before leaving code that has used the upper halves of the vector registers.
  void LeaveVectorCode();

  Builder b;
  RegisterMap registers;
  const Outline& outline;
  const Specialization& specialization;
  std::vector<Site> sites;
  bool host_has_avx = false;

  llvm::Value* context = nullptr;
  llvm::Value* active = nullptr;  // Never null, and as wide as the dispatch.
  Origin sampler_table;           // The dword of r0 that points to the sampler states.

  // The lane-major value that Split took each of its results from, and the result's index.
  llvm::DenseMap<llvm::Value*, std::pair<llvm::Value*, size_t>> split_from;

 private:
  llvm::Function* AssistFunction();

  llvm::Module& module_;
  llvm::Function* assist_ = nullptr;
};

// Leaves to the interpreter what it has no code for.
void EmitArithmetic(Emitter& e, uint32_t step, MaskedWrites masked);

// Any message but a barrier or an end of thread.
void EmitMessage(Emitter& e, uint32_t step, MaskedWrites masked);

}  // namespace cruller::simulator::jit
