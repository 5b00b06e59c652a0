// Inlines every call, callees first.
#include "absl/strings/str_format.h"
#include "backend/frontend/annotations.h"
#include "backend/lowering/passes.h"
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
    callees_first_.push_back(&function);
    return absl::OkStatus();
  }

  const std::vector<llvm::Function*>& callees_first() const { return callees_first_; }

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
  std::vector<llvm::Function*> callees_first_;
};

absl::Status InlineInto(llvm::Function& function) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && !call->getCalledFunction()->isDeclaration()) calls.push_back(call);
  }
  // Inlining moves what follows the call to a new block, which is little when going backwards.
  for (llvm::CallBase* call : llvm::reverse(calls)) {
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
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status InlineCalls(std::span<llvm::Function* const> kernels) {
  CallGraph graph;
  for (llvm::Function* kernel : kernels) RETURN_IF_ERROR(graph.Visit(*kernel));
  for (llvm::Function* function : graph.callees_first()) RETURN_IF_ERROR(InlineInto(*function));
  return absl::OkStatus();
}

}  // namespace cruller::lowering
