#include "backend/lowering/lower.h"

#include "backend/frontend/annotations.h"
#include "backend/frontend/signature.h"
#include "backend/library/builtin.h"
#include "backend/library/library.h"
#include "backend/lowering/legalize/legalize.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/optimizer.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "support/status.h"

namespace cruller::lowering {
namespace {

using llvm::Function;

// Without native widths, LLVM narrows integers to any number of bits.
constexpr char kNativeWidths[] = "-n8:16:32:64";

bool Calls(const Function& function, Operation operation) {
  return llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
    return OperationOf(instruction) == operation;
  });
}

absl::Status Verify(const Function& function) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (!llvm::verifyFunction(function, &stream)) return absl::OkStatus();
  return frontend::ErrorAt(function, frontend::QuotedName(function) + " has invalid IR: " + faults);
}

// Clang's `vector_size` has no bound, and each element becomes instructions of its own.
absl::Status CheckVectors(const Function& function) {
  constexpr unsigned kMaxElements = 1024;
  const auto is_too_long = [](const llvm::Value* value) {
    return library::LaneCount(value->getType()) > kMaxElements;
  };
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (is_too_long(&instruction) || llvm::any_of(instruction.operand_values(), is_too_long)) {
      return frontend::ErrorAt(
          function, "a vector has more than " + std::to_string(kMaxElements) + " elements");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckCallees(const Function& function) {
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr || call->getCalledFunction()->isIntrinsic() || OperationOf(*call)) continue;
    const Function& callee = *call->getCalledFunction();
    return frontend::ErrorAt(callee, "undefined function " + frontend::QuotedName(callee));
  }
  return absl::OkStatus();
}

bool IsAssemblyWithEffects(const llvm::Instruction& instruction) {
  return OperationOf(instruction) == Operation::kAssembly && instruction.mayWriteToMemory();
}

// Other work-items write to a `restrict` pointer's memory, and LLVM would not expect that of a
// barrier or an atomic.
void DropRestrictIfShared(Function& function) {
  const bool synchronizes =
      Calls(function, Operation::kBarrier) || Calls(function, Operation::kSubGroupBarrier) ||
      Calls(function, Operation::kFence) ||
      llvm::any_of(llvm::instructions(function), IsAssemblyWithEffects) ||
      llvm::any_of(llvm::instructions(function), std::mem_fn(&llvm::Instruction::isAtomic));
  if (!synchronizes) return;
  for (llvm::Argument& parameter : function.args()) parameter.removeAttr(llvm::Attribute::NoAlias);
}

bool DividesOrTakesRoot(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  return instruction.getOpcode() == llvm::Instruction::FDiv ||
         (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::sqrt);
}

// The least error that the function's divisions and square roots allow; null if one must be exact.
llvm::MDNode* AllowedError(const Function& function) {
  llvm::MDNode* least = nullptr;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!DividesOrTakesRoot(instruction)) continue;
    llvm::MDNode* error = instruction.getMetadata(llvm::LLVMContext::MD_fpmath);
    if (error == nullptr) return nullptr;
    least = least == nullptr ? error : llvm::MDNode::getMostGenericFPMath(least, error);
  }
  return least;
}

// The optimiser drops `!fpmath` from an instruction that it rewrites, which makes it exact and
// slow.
void RestoreAllowedError(Function& function, llvm::MDNode* error) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (DividesOrTakesRoot(instruction) && !instruction.hasMetadata(llvm::LLVMContext::MD_fpmath)) {
      instruction.setMetadata(llvm::LLVMContext::MD_fpmath, error);
    }
  }
}

// Arguments and variables stay as they are until the end, since alias analysis knows them.
absl::Status LowerBody(Function& function, program::Kernel& kernel, bool optimize,
                       Optimizer& optimizer, const TargetInfo& target, program::Program& program) {
  // Clang's attributes describe a function that called others and was not to be inlined.
  function.setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
  function.setConvergent();
  // A program may declare a built-in function with other types than the standard's.
  RETURN_IF_ERROR(Verify(function));
  if (kernel.is_checked) {
    NoteEventsAndBarriers(function);
    GuardVariables(function, program);
  }
  CopyStructArguments(function, kernel);
  optimizer.Run(Pipeline::kPropagate, function);
  llvm::EliminateUnreachableBlocks(function);
  SplitImageChoices(function);
  RETURN_IF_ERROR(LowerImages(function, kernel));
  RETURN_IF_ERROR(LowerPrintf(function, program.printf_formats));
  RETURN_IF_ERROR(CheckCallees(function));

  DropRestrictIfShared(function);
  ConstrainGroupSize(function, kernel);
  RETURN_IF_ERROR(ConstrainSubGroups(function, kernel, target));
  llvm::MDNode* allowed_error = AllowedError(function);
  optimizer.Run(Pipeline::kSimplify, function);
  FoldAddressSpaceTests(function);
  ExpandMemoryIntrinsics(function);
  if (optimize) optimizer.Run(Pipeline::kOptimize, function);
  RestoreAllowedError(function, allowed_error);
  ReadArgumentsFromSlots(function, kernel);
  return absl::OkStatus();
}

// Clang lets `long double` through in constants and in its own built-in functions.
absl::Status CheckFloats(const Function& function) {
  const auto is_too_wide = [](const llvm::Value* value) { return value->getType()->isFP128Ty(); };
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (is_too_wide(&instruction) || llvm::any_of(instruction.operand_values(), is_too_wide)) {
      return frontend::ErrorAt(function, "'long double' is not supported");
    }
  }
  return absl::OkStatus();
}

absl::Status Legalize(Function& function, Optimizer& optimizer, const TargetInfo& target) {
  llvm::EliminateUnreachableBlocks(function);
  RETURN_IF_ERROR(CheckFloats(function));
  RemoveHints(function);
  ScalarizeVectors(function);
  ExpandIdioms(function);
  RETURN_IF_ERROR(SplitUnusualIntegers(function));
  optimizer.Run(Pipeline::kTidy, function);
  HoistShuffledValues(function, target);
  ReplaceNever(function);
  return absl::OkStatus();
}

// The optimiser makes new ones, such as a cast of null from a comparison of pointers.
void ExpandConstantExpressions(Function& function) {
  llvm::SmallVector<llvm::Constant*> found;
  do {
    found.clear();
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      for (llvm::Value* operand : instruction.operands()) {
        auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
        if (llvm::isa<llvm::ConstantExpr>(operand) ||
            (constant != nullptr && constant->containsConstantExpression())) {
          found.push_back(constant);
        }
      }
    }
  } while (llvm::convertUsersOfConstantsToInstructions(
      found, &function, /*RemoveDeadConstants=*/false, /*IncludeSelf=*/true));
}

// Moves the body of `function` to a module of its own.
absl::StatusOr<LoweredKernel> Extract(Function& function, program::Kernel kernel, bool optimize) {
  llvm::LLVMContext& context = function.getContext();
  auto module = std::make_unique<llvm::Module>(function.getName(), context);
  module->setTargetTriple(function.getParent()->getTargetTriple());
  module->setDataLayout(function.getDataLayout());
  Function* extracted =
      Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), false),
                       Function::ExternalLinkage, function.getName(), *module);
  extracted->setConvergent();
  extracted->setDoesNotThrow();
  extracted->splice(extracted->end(), &function);
  ExpandConstantExpressions(*extracted);
  for (llvm::Instruction& instruction : llvm::instructions(*extracted)) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      const Function& callee = *call->getCalledFunction();
      call->setCalledFunction(module->getOrInsertFunction(
          callee.getName(), callee.getFunctionType(), callee.getAttributes()));
    }
    const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (array != nullptr && !array->isStaticAlloca()) {
      return frontend::ErrorAt(function, "private memory of variable size is not supported");
    }
  }
  RETURN_IF_ERROR(Verify(*extracted));
  kernel.uses_barrier = Calls(*extracted, Operation::kBarrier);
  FindEffects(*extracted, kernel);
  return LoweredKernel{std::move(module), extracted, std::move(kernel), optimize};
}

}  // namespace

absl::StatusOr<std::vector<LoweredKernel>> Lower(llvm::Module& module, const TargetInfo& target,
                                                 program::Program& program) {
  module.setDataLayout(module.getDataLayoutStr() + kNativeWidths);
  const bool optimize = HasProperty(module, frontend::Property::kOptimize);
  NumberBlocks(module);
  const bool has_lines = ReduceDebugInformation(module, target.records_lines);
  KeepExitsInLoops(module);
  const bool is_checked = target.records_lines && GetSetting(module, frontend::Setting::kCheck);
  if (is_checked) NumberVariables(module, program);
  Optimizer optimizer;
  std::vector<Function*> functions;
  std::vector<program::Kernel> kernels;
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    RETURN_IF_ERROR(CheckVectors(function));
    // Built-in functions expand better with constant arguments.
    if (is_checked) {
      UnsetPrivateVariables(function, program);
    } else {
      optimizer.Run(Pipeline::kPromote, function);
    }
    if (!frontend::IsKernel(function)) continue;
    functions.push_back(&function);
    ASSIGN_OR_RETURN(kernels.emplace_back(), frontend::ReadSignature(function));
    kernels.back().is_checked = is_checked;
  }

  if (is_checked) NoteAsyncCalls(module);
  RETURN_IF_ERROR(library::ResolveBuiltins(module, target));
  RETURN_IF_ERROR(InlineCalls(functions));
  AlignVariables(module);
  for (size_t i = 0; i < functions.size(); ++i) {
    RETURN_IF_ERROR(LowerBody(*functions[i], kernels[i], optimize, optimizer, target, program));
  }
  RETURN_IF_ERROR(PlaceVariables(module, functions, kernels, program));

  std::vector<LoweredKernel> lowered;
  for (size_t i = 0; i < functions.size(); ++i) {
    RETURN_IF_ERROR(Legalize(*functions[i], optimizer, target));
    if (has_lines) FillMissingLines(*functions[i]);
    ASSIGN_OR_RETURN(lowered.emplace_back(),
                     Extract(*functions[i], std::move(kernels[i]), optimize));
  }
  return lowered;
}

}  // namespace cruller::lowering
