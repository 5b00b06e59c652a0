// Readies a module for device-side enqueue, where Clang has given each block a kernel.
#include "backend/frontend/signature.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "backend/program/shared_records.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace cruller::lowering {
namespace {

using llvm::Function;

void AddTimesKernel(llvm::Module& module) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type* pointer = builder.getPtrTy(kGlobalSpace);
  Function* kernel =
      Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {pointer}, false),
                       Function::ExternalLinkage, program::kTimesKernelName, module);
  kernel->setCallingConv(llvm::CallingConv::SPIR_KERNEL);
  kernel->addFnAttr(frontend::kBlockAttribute);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", kernel));
  llvm::Value* block = kernel->getArg(0);
  llvm::Value* times =
      builder.CreatePtrAdd(block, builder.getInt64(offsetof(program::CapturedTimes, times)));
  const llvm::Align alignment(sizeof(uint64_t));
  builder.CreateMemCpy(builder.CreateLoad(pointer, block), alignment, times, alignment,
                       sizeof(program::EventTimes));
  builder.CreateRetVoid();
}

// Without -g, the language has one code for all failures.
void HideReasons(Function& enqueue) {
  constexpr int kEnqueueFailure = -101;
  for (llvm::User* user : enqueue.users()) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call == nullptr || call->use_empty()) continue;
    llvm::IRBuilder<> builder(call->getNextNode());
    llvm::Value* failed = builder.CreateIsNotNull(call);
    call->replaceUsesWithIf(
        builder.CreateSelect(failed, builder.getInt32(kEnqueueFailure), builder.getInt32(0)),
        [&](llvm::Use& use) { return use.getUser() != failed; });
  }
}

// LLVM's own lists of symbols do not count.
bool IsEnqueuedOrStored(const Function& function) {
  return function.hasAddressTaken(nullptr, /*IgnoreCallbackUses=*/false,
                                  /*IgnoreAssumeLikeCalls=*/true, /*IngoreLLVMUsed=*/true);
}

void ReplaceAddress(Function& function, uint64_t number) {
  llvm::IRBuilder<> builder(function.getContext());
  for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
    if (!llvm::isa<llvm::AddrSpaceCastOperator>(user)) continue;
    user->replaceAllUsesWith(builder.CreateIntToPtr(builder.getInt64(number), user->getType()));
  }
}

}  // namespace

void NumberBlocks(llvm::Module& module) {
  bool captures_times = false;
  uint64_t index = 0;
  for (Function& function : module) {
    const llvm::StringRef name = function.getName();
    captures_times |= name.starts_with("_Z28capture_event_profiling_info");
    if ((name.starts_with("__enqueue_kernel_") || name.starts_with("_Z14enqueue_marker")) &&
        module.debug_compile_units().empty()) {
      HideReasons(function);
    }
    // Calls of a block are direct, so its own pointer to its function is never followed.
    const bool is_kernel = frontend::IsKernel(function);
    if ((is_kernel || name.contains("_block_invoke")) && IsEnqueuedOrStored(function)) {
      if (is_kernel) function.addFnAttr(frontend::kBlockAttribute);
      ReplaceAddress(function, is_kernel ? index : 0);
    }
    index += is_kernel;
  }
  if (captures_times) AddTimesKernel(module);
}

}  // namespace cruller::lowering
