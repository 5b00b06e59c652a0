// The passes over a lowered kernel's LLVM IR, in the order that they run.
#pragma once

#include <cstdint>
#include <vector>

#include "backend/gen/mir/control_flow.h"
#include "backend/gen/mir/short_pointer.h"
#include "backend/program/program.h"
#include "hardware/isa/instruction_set.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
class Type;
class Value;
}  // namespace llvm

namespace cruller::gen {

// Leaves atomics only of integers.
void ExpandFloatAtomics(llvm::Function& function);

// Moves each access whose pointer comes from one buffer argument to that buffer's own address
// space, and fills `bound_buffers`. If there is such an access, the function now holds only for a
// launch within the limits of program.h, and the result is a copy of it as it was. Otherwise null.
llvm::Function* BindBuffers(llvm::Function& function, program::Kernel& kernel);

// Leaves each load, store and atomic as one message can do it, in a named address space, and all
// arithmetic on pointers as arithmetic on integers.
PrivateMemory LegalizeMemory(llvm::Function& function, program::Kernel& kernel,
                             bool interleave_private);

// A step of LegalizeMemory. Replaces the 64-bit atomics of local memory by plain accesses under a
// lock, which it adds to the kernel's local variables.
void LockWideLocalAtomics(llvm::Function& function, program::Kernel& kernel);

// Gives the sampler float coordinates, or makes a read a load if it has nothing to do.
void PrepareSamples(llvm::Function& function, const program::Kernel& kernel);

// Computes in 32 bits what is known to fit in them.
void NarrowByRange(llvm::Function& function);

// These rewrite the arithmetic that Gen has no instruction for. The first may make floating-point
// arithmetic, but the second makes nothing for the first.
void ExpandIntegers(llvm::Function& function, const isa::InstructionSet& set);
void ExpandFloats(llvm::Function& function);

// These rewrite what only some generations lack: a correctly rounded division or square root of
// floats, and conversions between floats and 64-bit integers. Neither makes work for those above.
void ExpandExactOperations(llvm::Function& function);
void ExpandQwordConversions(llvm::Function& function);

// Computes in 32 bits what is needed in no more, and removes what is not needed at all.
void NarrowIntegers(llvm::Function& function);

struct StructuredKernel {
  std::vector<llvm::BasicBlock*> blocks;  // By BlockId.
  llvm::DenseMap<const llvm::BasicBlock*, BlockId> block_ids;
  ControlFlow flow;
  llvm::DenseSet<const llvm::Value*> varying;  // The values that may differ from lane to lane.
  bool accesses_by_lane = false;  // Even at a uniform address, so that checks see each.
  PrivateMemory private_memory;
};

// Leaves two-way branches, one return, and loops with one entry and one back edge, whose values
// leave through phis. Orders the blocks as ControlFlow needs. To `optimize` is to take what is
// invariant out of the loops.
StructuredKernel Structure(llvm::Function& function, bool optimize);

// Fills `varying`, and marks and plans the branches of `flow`.
void AnalyzeUniformity(StructuredKernel& structured);

// These four keep `varying` true, and may leave dead code for the machine IR to remove.

// Rewrites 32-bit addresses as a varying part, a uniform part and a constant, where that is less
// work.
void RegroupAddresses(StructuredKernel& structured);

// Merges accesses to neighbouring bytes. A uniform load of global memory grows to a block.
void MergeAccesses(StructuredKernel& structured);

// Adds uniform terms to each other before they meet a varying one, and steps loop counters late.
void Rearrange(StructuredKernel& structured);

// Computes each address beside its access, where several share their varying term. That frees
// registers and costs instructions. Returns whether anything changed.
bool RecomputeAddresses(StructuredKernel& structured);

bool UsesDoubles(const llvm::Function& function);

// Whether the kernel can tell how many lanes its thread has.
bool UsesSubGroups(const StructuredKernel& structured);

// The width to try first, for a kernel that requires none.
uint32_t PreferredWidth(const StructuredKernel& structured, const program::Kernel& kernel);

// The bits of a scalar in a register. Local, private and bound pointers have 32.
unsigned BitsOf(const llvm::Type& type);

// Whether it is a division or square root that must be correctly rounded.
bool IsExact(const llvm::Instruction& instruction);

}  // namespace cruller::gen
