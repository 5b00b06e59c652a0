// The passes that turn a lowered kernel into IR for LLVM's NVPTX target, in the order they run.
#pragma once

#include "absl/status/status.h"
#include "backend/program/program.h"

namespace llvm {
class CallInst;
class Function;
class Module;
}  // namespace llvm

namespace cruller::ptx {

inline constexpr uint32_t kWarpSize = 32;

inline constexpr char kDotInstruction[] = "dp4a.";

// Before lowering. Makes dot products of bytes assembly.
void ChooseBuiltins(llvm::Module& module, bool has_dot_instruction);
// Whether it is such assembly.
bool IsDotProduct(const llvm::CallInst& call);

// Gives each dot product the addition that follows it.
void AccumulateInDotProducts(llvm::Function& function);

// Replaces the operations of sub-groups. Fails on block reads and writes.
absl::Status LowerSubGroups(llvm::Function& function);

// Rewrites addresses, products and loops in the forms that NVIDIA's compiler does best with.
void Reshape(llvm::Function& function);

// Replaces the scalar arithmetic that NVPTX makes slow or inexact.
void LowerArithmetic(llvm::Function& function, bool has_half_arithmetic);

// Joins `half` operations into vectors of two.
void PairHalves(llvm::Function& function);

// Replaces the image operations with texture, surface and global accesses, which read more slots.
// A samplerless read adds a pair to `kernel`.
void LowerImages(llvm::Function& function, program::Kernel& kernel);

// Replaces the other operations but for slots, and the memory accesses that NVPTX cannot select.
void LowerInstructions(llvm::Function& function, program::Kernel& kernel);

// Moves the body of `function`, which is erased, into the module's entry point. Its one parameter
// is the argument block, which this lays out in `kernel`. `max_registers` may be 0, for any.
llvm::Function& CreateEntry(llvm::Function& function, program::Kernel& kernel,
                            uint32_t max_registers);

// Changes SPIR's address spaces to NVPTX's.
void RemapAddressSpaces(llvm::Function& function);

}  // namespace cruller::ptx
