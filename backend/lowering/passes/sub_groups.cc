// Settles what is known of a kernel's sub-group size before the optimiser runs.
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "backend/frontend/annotations.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"

namespace cruller::lowering {

absl::Status ConstrainSubGroups(llvm::Function& function, program::Kernel& kernel,
                                const TargetInfo& target) {
  const std::span<const uint32_t> sizes = target.sub_group_sizes;
  const uint32_t required = kernel.required_sub_group_size;
  const bool is_possible = required == 0 || llvm::is_contained(sizes, required);
  // A kernel that calls no sub-group function cannot tell.
  if (!is_possible) kernel.required_sub_group_size = 0;
  const uint32_t least = required != 0 ? required : sizes.front();
  const uint32_t greatest = required != 0 ? required : sizes.back();

  llvm::MDBuilder metadata(function.getContext());
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const std::optional<Operation> operation = OperationOf(instruction);
    if (!operation || !IsOfSubGroup(*operation)) continue;
    if (!is_possible) {
      return frontend::ErrorAt(
          function,
          absl::StrFormat("%s requires sub-groups of %d, and the device has those of %s",
                          frontend::QuotedName(function), required, absl::StrJoin(sizes, " or ")));
    }
    if (operation == Operation::kLane) {
      instruction.setMetadata(llvm::LLVMContext::MD_range,
                              metadata.createRange(llvm::APInt(32, 0), llvm::APInt(32, greatest)));
    } else if (operation == Operation::kWidthLog2 && least == greatest) {
      instruction.replaceAllUsesWith(
          llvm::ConstantInt::get(instruction.getType(), llvm::Log2_32(least)));
    }
  }
  return absl::OkStatus();
}

}  // namespace cruller::lowering
