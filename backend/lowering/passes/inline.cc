// Inlines every call into the kernels.
#include "absl/strings/str_format.h"
#include "backend/frontend/annotations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "support/status.h"

namespace cruller::lowering {
namespace {

using frontend::ErrorAt;
using frontend::QuotedName;

// Nested calls can multiply a short source beyond any memory.
constexpr uint64_t kMaxInstructions = 2'000'000;

class CallGraph {
 public:
  absl::Status Visit(llvm::Function& function) {
    const auto [entry, is_new] = sizes_.try_emplace(&function);
    if (!is_new) {
      if (entry->second.has_value()) return absl::OkStatus();
      return ErrorAt(function, QuotedName(function) + " is recursive, which OpenCL C forbids");
    }
    uint64_t size = 0;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      ++size;
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr) continue;
      llvm::Function* callee = call->getCalledFunction();
      if (callee == nullptr) return ErrorAt(function, Describe(*call));
      if (callee->isDeclaration()) continue;
      RETURN_IF_ERROR(Visit(*callee));
      size += *sizes_[callee];
    }
    if (size > kMaxInstructions) {
      return ErrorAt(function, absl::StrFormat("%s has more than %d instructions once inlined",
                                               QuotedName(function), kMaxInstructions));
    }
    sizes_[&function] = size;
    return absl::OkStatus();
  }

 private:
  static std::string Describe(const llvm::CallBase& call) {
    if (const auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand())) {
      return QuotedName(*callee) + " is called with other types than it is defined with";
    }
    return call.isInlineAsm() ? "inline assembly is not supported"
                              : "indirect calls are not supported";
  }

  // Instructions once inlined; empty while the function is being visited.
  llvm::DenseMap<llvm::Function*, std::optional<uint64_t>> sizes_;
};

// A callee with branches splits the caller's block, and what follows the call moves. In a chain of
// calls that would be the ends of all the functions so far.
void CutLongTail(llvm::CallBase& call) {
  constexpr unsigned kLongTail = 256;
  llvm::BasicBlock& block = *call.getParent();
  if (&call.getCalledFunction()->front() != &call.getCalledFunction()->back() &&
      llvm::hasNItemsOrMore(call.getIterator(), block.end(), kLongTail)) {
    block.splitBasicBlock(call.getNextNode());
  }
}

// From the kernel down, so that no body is copied but to its final place.
absl::Status InlineInto(llvm::Function& function) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  }
  // Inlining moves what follows the call to a new block, which is little when going backwards.
  while (!calls.empty()) {
    llvm::CallBase* call = calls.back();
    calls.pop_back();
    if (call->getCalledFunction()->isDeclaration()) continue;
    CutLongTail(*call);
    // LLVM would let a `restrict` pointer's accesses cross the callee's barriers.
    for (llvm::Argument& parameter : call->getCalledFunction()->args()) {
      parameter.removeAttr(llvm::Attribute::NoAlias);
      call->removeParamAttr(parameter.getArgNo(), llvm::Attribute::NoAlias);
    }
    llvm::InlineFunctionInfo info;
    const llvm::InlineResult result = llvm::InlineFunction(
        *call, info, /*MergeAttributes=*/false, /*CalleeAAR=*/nullptr, /*InsertLifetime=*/false);
    if (!result.isSuccess()) {
      return ErrorAt(function, std::string("cannot inline a call: ") + result.getFailureReason());
    }
    llvm::append_range(calls, info.InlinedCallSites);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status InlineCalls(std::span<llvm::Function* const> kernels) {
  CallGraph graph;
  for (llvm::Function* kernel : kernels) RETURN_IF_ERROR(graph.Visit(*kernel));
  for (llvm::Function* kernel : kernels) RETURN_IF_ERROR(InlineInto(*kernel));
  return absl::OkStatus();
}

}  // namespace cruller::lowering
