// Instruction selection's state, which the select*.cc files share.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "backend/gen/mir/builder.h"
#include "backend/gen/prepare/passes.h"
#include "backend/gen/select/messages.h"
#include "backend/lowering/operations.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cruller::gen {

// An integer narrower than its 4 or 8 bytes has junk above it, but a boolean is 0 or all ones.
// Halves are packed. A vector or a structure is a list of scalars. Each Select function returns
// false or nothing for what it cannot translate.
class Selector {
 public:
  Selector(const StructuredKernel& structured, program::Kernel& kernel, uint32_t simd_width,
           const hardware::GenInfo& gen);

  absl::StatusOr<Function> Run();

 private:
  struct Flag {
    uint8_t index;
    bool invert;
  };
  struct FlagContents {
    const llvm::Value* condition = nullptr;
    bool for_all_lanes = false;
  };

  static Type TypeOf(const llvm::Type& scalar);
  Access AccessOf(const llvm::Value& pointer, const llvm::Type& type) const;
  void FenceLocalMemory();

  Operands Scalars(const llvm::Value* value);
  Operand Scalar(const llvm::Value* value) {
    return Scalars(value)[0].As(TypeOf(*value->getType()));
  }
  Operand Extended(const llvm::Value* value, bool is_signed);
  // The low `bytes` of a value, read past a shift by whole bytes.
  Operand LowBytes(const llvm::Value* value, int bytes);

  uint8_t TakeFlag(FlagContents contents);
  Flag FlagFor(const llvm::Value* condition, bool for_all_lanes);
  Instruction& AppendTest(const llvm::Value* condition, bool for_all_lanes, uint8_t flag);
  std::optional<Flag> ChainTests(const llvm::Value* condition, bool for_all_lanes);
  Operand Compare(const llvm::Value* result, Condition condition, const Operand& a,
                  const Operand& b);

  Origin OriginOf(const llvm::Instruction& instruction);
  bool SelectInstruction(const llvm::Instruction& instruction);
  Operands SelectMember(const llvm::Instruction& instruction);
  Operands SelectChoice(const llvm::SelectInst& choice);
  void SelectPhi(const llvm::PHINode& phi);
  void FillPhis(BlockId block);
  std::optional<Operand> SelectScalar(const llvm::Instruction& instruction);
  std::optional<Operand> SelectSaturation(const llvm::Instruction& instruction);
  Operand SelectCast(const llvm::CastInst& cast);
  Operand SelectComparison(const llvm::CmpInst& comparison);
  Operand SelectLogic(const llvm::Instruction& logic, Opcode opcode);
  Operand SelectShift(const llvm::Instruction& shift, Opcode opcode);
  Operand SelectProduct(const llvm::Instruction& product);
  std::optional<Operand> SelectIntrinsic(const llvm::IntrinsicInst& call);

  std::optional<Operands> SelectAccess(const llvm::Instruction& instruction);
  std::optional<Operands> SelectAtomic(const llvm::Instruction& atomic);
  std::optional<Operand> SelectSharedAtomic(const llvm::AtomicRMWInst& update, const Access& access,
                                            hardware::AtomicOperation operation);
  Operands SelectOperation(const llvm::CallInst& call, lowering::Operation operation);
  Operand SelectSlot(const llvm::CallInst& call);
  Operands SelectImageRead(const llvm::CallInst& call, bool sampled);
  void SelectImageWrite(const llvm::CallInst& call);
  Operands CoordinatesOf(const llvm::CallInst& call, const program::ImageBinding& image);

  Operands SelectSubGroupOperation(const llvm::CallInst& call, lowering::Operation operation);
  Operand SelectShuffle(const llvm::CallInst& call);
  Operand SelectCombination(const llvm::CallInst& call, bool is_scan);
  Operands SelectBlockAccess(const llvm::CallInst& call, lowering::Operation operation);

  const StructuredKernel& structured_;
  program::Kernel& kernel_;
  Function function_;
  std::vector<Instruction> prologue_code_;
  Builder prologue_;
  Builder builder_;
  MessageBuilder messages_;
  VariableId arguments_ = 0;
  std::array<VariableId, 3> local_ids_ = {};
  llvm::DenseMap<const llvm::Value*, Operands> values_;
  const llvm::CallInst* last_shuffle_ = nullptr;
  Operand last_shuffle_offsets_;

  // For the current block: the flags, and the instructions that can set one to a condition.
  std::array<FlagContents, kFlagCount> flags_;
  uint8_t next_flag_ = 0;
  uint8_t flag_count_ = kFlagCount;  // Those that it may use.
  llvm::DenseMap<const llvm::Value*, Instruction> tests_;
  // Likewise the narrow integers that are at hand with no junk: zero-extended, then sign-extended.
  std::array<llvm::DenseMap<const llvm::Value*, Operand>, 2> extensions_;
};

}  // namespace cruller::gen
