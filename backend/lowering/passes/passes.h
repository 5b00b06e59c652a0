// The steps of lowering, in the order in which `Lower` takes them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "backend/lowering/target_info.h"
#include "backend/program/program.h"

namespace llvm {
class Function;
class Module;
class Value;
}  // namespace llvm

namespace cruller::lowering {

// Marks the kernels of blocks, and replaces each one's address by its index among the kernels.
void NumberBlocks(llvm::Module& module);

// Leaves no debug information but each instruction's line, and none at all unless `keep_lines`.
// Returns whether any is left. The optimiser then does what it would do without -g.
bool ReduceDebugInformation(llvm::Module& module, bool keep_lines);

// Keeps the statements before a `break`, `return` or `goto` in the iteration that leads to them,
// where they exchange values or may release a lock. It needs the blocks and variables as Clang left
// them.
void KeepExitsInLoops(llvm::Module& module);

// Under -cruller-check. The first adds the module's own variables to the program's checked ones.
// The second adds a function's, gives each a value that counts as never written, and moves only
// whole ones to registers.
void NumberVariables(llvm::Module& module, program::Program& program);
void UnsetPrivateVariables(llvm::Function& function, program::Program& program);
// As the source spells it.
std::string VariableName(const llvm::Value& variable);

// Under -cruller-check, these make the `GroupNote`s. The first needs the calls of built-in
// functions, and leaves calls of its own for the second, which needs all others inlined.
void NoteAsyncCalls(llvm::Module& module);
void NoteEventsAndBarriers(llvm::Function& function);

// Leaves the kernels calling only declarations. Fails on recursion, and on what cannot be inlined.
absl::Status InlineCalls(std::span<llvm::Function* const> kernels);

// Gives each variable the alignment that the program's accesses claim for it.
void AlignVariables(llvm::Module& module);

// Under -cruller-check, keeps each access inside the variable that its pointer comes from, and
// inside a field that is an array.
void GuardVariables(llvm::Function& function, const program::Program& program);

// Gives each struct argument a private copy, filled from its slot.
void CopyStructArguments(llvm::Function& function, const program::Kernel& kernel);

// Leaves no call of an image function whose image or sampler is chosen at run time.
void SplitImageChoices(llvm::Function& function);

// Replaces image functions by operations and slots, fills the kernel's bindings, and removes
// sampler and event values. Images and samplers must be SSA values.
absl::Status LowerImages(llvm::Function& function, program::Kernel& kernel);

// Replaces printf by stores to the printf buffer, and adds to `formats`.
absl::Status LowerPrintf(llvm::Function& function, std::vector<program::PrintfFormat>& formats);

// Tells the optimiser what is known of local sizes and IDs.
void ConstrainGroupSize(llvm::Function& function, const program::Kernel& kernel);

// Tells it the size of sub-groups where that is fixed. Fails if the kernel needs one that `target`
// lacks.
absl::Status ConstrainSubGroups(llvm::Function& function, program::Kernel& kernel,
                                const TargetInfo& target);

// Replaces the uses of the other arguments by slots.
void ReadArgumentsFromSlots(llvm::Function& function, const program::Kernel& kernel);

// Gives each variable an offset, in a kernel's local memory or in the program's data, and replaces
// its uses. `kernels` describes `functions`.
absl::Status PlaceVariables(llvm::Module& module, std::span<llvm::Function* const> functions,
                            std::span<program::Kernel> kernels, program::Program& program);

// Lets a shuffle read a value that was computed before the branch that it is in, from any lane that
// computed it. Every block must be reachable.
void HoistShuffledValues(llvm::Function& function, const TargetInfo& target);

// Replaces `Operation::kNever` by a test that a target cannot fold.
void ReplaceNever(llvm::Function& function);

// Finds a line for the instructions that lost theirs when they were moved or merged.
void FillMissingLines(llvm::Function& function);

// Notes which memory a kernel may read and write, once its arguments and variables come from slots.
void FindEffects(const llvm::Function& function, program::Kernel& kernel);

}  // namespace cruller::lowering
