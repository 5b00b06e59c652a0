// Gives a translated module what Clang would have made of the build options, and replaces the
// variables, instructions and calls that Clang never emits.
#include <string>
#include <vector>

#include "backend/frontend/annotations.h"
#include "backend/library/builtin.h"
#include "backend/lowering/operations.h"
#include "backend/program/image_types.h"
#include "backend/spirv/steps.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cruller::spirv {
namespace {

using llvm::CallInst;
using llvm::Instruction;
using llvm::IRBuilder;
using llvm::Type;
using llvm::Value;

// OpenCL's bounds for `float`.
constexpr float kDivisionUlps = 2.5f;
constexpr float kSquareRootUlps = 3.0f;

constexpr llvm::StringLiteral kWriteSigned = "_Z12write_imagei";
constexpr llvm::StringLiteral kWriteUnsigned = "_Z13write_imageui";

bool Has(const frontend::Options& options, const char* flag) {
  return llvm::is_contained(options.clang_arguments, flag);
}

llvm::FastMathFlags Permissions(const llvm::Module& module, const frontend::Options& options) {
  const bool is_relaxed = Has(options, "-cl-fast-relaxed-math");
  const bool is_unsafe = is_relaxed || Has(options, "-cl-unsafe-math-optimizations");
  const bool is_finite = is_relaxed || Has(options, "-cl-finite-math-only");
  llvm::FastMathFlags flags;
  flags.setAllowReassoc(is_unsafe);
  flags.setAllowReciprocal(is_unsafe);
  flags.setApproxFunc(is_unsafe);
  flags.setNoSignedZeros(is_unsafe || Has(options, "-cl-no-signed-zeros"));
  flags.setNoNaNs(is_finite);
  flags.setNoInfs(is_finite);
  // The translator says this unless a kernel has the mode ContractionOff.
  flags.setAllowContract(is_unsafe || Has(options, "-cl-mad-enable") ||
                         module.getNamedMetadata("opencl.enable.FP_CONTRACT") != nullptr);
  return flags;
}

llvm::StringRef CalleeOf(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<CallInst>(&instruction);
  const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->isDeclaration() ? callee->getName() : "";
}

void AllowInexactResult(Instruction& instruction) {
  if (!instruction.getType()->getScalarType()->isFloatTy()) return;
  const bool divides = instruction.getOpcode() == Instruction::FDiv;
  if (!divides && !CalleeOf(instruction).starts_with("_Z4sqrt")) return;
  llvm::MDBuilder metadata(instruction.getContext());
  instruction.setMetadata(llvm::LLVMContext::MD_fpmath,
                          metadata.createFPMath(divides ? kDivisionUlps : kSquareRootUlps));
}

CallInst* Call(IRBuilder<>& builder, const llvm::Twine& symbol, Type* result,
               llvm::ArrayRef<Value*> arguments) {
  const auto types = llvm::map_to_vector(arguments, [](Value* each) { return each->getType(); });
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  return builder.CreateCall(
      module.getOrInsertFunction(symbol.str(), llvm::FunctionType::get(result, types, false)),
      arguments);
}

// OpSDot, OpUDot, OpSUDot and their forms that accumulate. Null for any other call.
Value* DotProduct(CallInst& call) {
  const std::string function = library::Prototype::Of(CalleeOf(call)).name;
  llvm::StringRef name = function;
  if (!name.consume_front("__spirv_")) return nullptr;
  const auto [signs, form] = name.split("Dot");
  const bool accumulates = form.starts_with("AccSat");
  if ((signs != "S" && signs != "U" && signs != "SU") || call.arg_size() < 2u + accumulates) {
    return nullptr;
  }
  IRBuilder<> builder(&call);
  const auto widen = [&](Value* vector, bool is_signed) {
    if (!vector->getType()->isVectorTy()) {
      vector = builder.CreateBitCast(vector, llvm::FixedVectorType::get(builder.getInt8Ty(), 4));
    }
    return builder.CreateIntCast(vector, vector->getType()->getWithNewType(call.getType()),
                                 is_signed);
  };
  Value* first = widen(call.getArgOperand(0), signs != "U");
  Value* products = builder.CreateMul(first, widen(call.getArgOperand(1), signs == "S"));
  Value* sum = library::Lane(builder, products, 0);
  for (unsigned lane = 1; lane < library::LaneCount(products->getType()); ++lane) {
    sum = builder.CreateAdd(sum, library::Lane(builder, products, lane));
  }
  if (!accumulates) return sum;
  return builder.CreateBinaryIntrinsic(
      signs == "U" ? llvm::Intrinsic::uadd_sat : llvm::Intrinsic::sadd_sat, sum,
      call.getArgOperand(2));
}

// A module need not say whether a texel is signed, and the translator then guesses that it is. The
// image's format knows.
void WriteByFormat(CallInst& call) {
  using enum program::ChannelType;
  const llvm::StringRef parameters = CalleeOf(call).drop_front(kWriteSigned.size());
  llvm::StringRef rest = parameters;
  size_t length = 0;
  if (rest.consumeInteger(10, length) || call.arg_empty()) return;
  const llvm::StringRef image_type =
      parameters.take_front(parameters.size() - rest.size() + length);

  IRBuilder<> builder(&call);
  Value* type = Call(builder, "_Z27get_image_channel_data_type" + image_type, builder.getInt32Ty(),
                     {call.getArgOperand(0)});
  const auto is = [&](program::ChannelType each) {
    return builder.CreateICmpEQ(type, builder.getInt32(uint32_t(each)));
  };
  Instruction *if_unsigned = nullptr, *if_signed = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(builder.CreateOr({is(kUint8), is(kUint16), is(kUint32)}),
                                      &call, &if_unsigned, &if_signed);
  call.moveBefore(if_signed);
  builder.SetInsertPoint(if_unsigned);
  Call(builder, kWriteUnsigned + parameters, call.getType(),
       llvm::to_vector_of<Value*>(call.args()));
}

void Replace(Instruction& instruction) {
  Value* replacement = nullptr;
  if (CalleeOf(instruction).starts_with(kWriteSigned)) {
    WriteByFormat(llvm::cast<CallInst>(instruction));
  } else if (CalleeOf(instruction).contains("Dot")) {
    replacement = DotProduct(llvm::cast<CallInst>(instruction));
  }
  if (replacement == nullptr) return;
  instruction.replaceAllUsesWith(replacement);
  instruction.eraseFromParent();
}

// The translator makes a global of a function's variable that has an initial value.
void MakePrivate(llvm::GlobalVariable& global) {
  llvm::Module& module = *global.getParent();
  Type* const type = global.getValueType();
  const llvm::Align alignment = module.getDataLayout().getPreferredAlign(&global);
  auto* const initial_value = new llvm::GlobalVariable(
      module, type, /*isConstant=*/true, llvm::GlobalValue::PrivateLinkage, global.getInitializer(),
      "", &global, llvm::GlobalValue::NotThreadLocal, lowering::kConstantSpace);
  initial_value->setAlignment(alignment);
  llvm::convertUsersOfConstantsToInstructions({&global});
  llvm::DenseMap<llvm::Function*, llvm::AllocaInst*> variables;
  for (llvm::Use& use : llvm::make_early_inc_range(global.uses())) {
    auto* const user = llvm::dyn_cast<Instruction>(use.getUser());
    if (user == nullptr) continue;
    llvm::AllocaInst*& variable = variables[user->getFunction()];
    if (variable == nullptr) {
      IRBuilder<> builder(&*user->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      variable = builder.CreateAlloca(type);
      variable->setAlignment(alignment);
      builder.CreateMemCpy(variable, alignment, initial_value, alignment,
                           module.getDataLayout().getTypeAllocSize(type));
    }
    use.set(variable);
  }
  global.setInitializer(nullptr);  // A use that is left is then an undefined variable.
  global.setLinkage(llvm::GlobalValue::ExternalLinkage);
}

}  // namespace

absl::Status Normalize(llvm::Module& module, const frontend::Options& options) {
  if (module.getNamedGlobal("llvm.global_ctors") != nullptr) {
    return absl::UnimplementedError("initializer kernels are not supported");
  }
  llvm::StripDebugInfo(module);
  SetProperty(module, frontend::Property::kOptimize, options.optimize);
  SetProperty(module, frontend::Property::kArgumentInfo, options.argument_info);
  for (llvm::GlobalVariable& global : module.globals()) {
    if (global.getAddressSpace() == lowering::kConstantSpace) global.setConstant(true);
    if (global.getAddressSpace() == lowering::kPrivateSpace && global.hasInitializer() &&
        !global.hasAppendingLinkage()) {
      MakePrivate(global);
    }
  }

  std::vector<Instruction*> instructions;
  for (llvm::Function& function : module) {
    if (function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL) {
      function.addFnAttr("uniform-work-group-size",
                         Has(options, "-cl-uniform-work-group-size") ? "true" : "false");
    }
    llvm::append_range(instructions, llvm::make_pointer_range(llvm::instructions(function)));
  }
  const llvm::FastMathFlags permissions = Permissions(module, options);
  const bool is_exact = Has(options, "-cl-fp32-correctly-rounded-divide-sqrt");
  for (Instruction* instruction : instructions) {
    // This adds to the flags that the module's decorations gave.
    if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction->setFastMathFlags(permissions);
    if (!is_exact) AllowInexactResult(*instruction);
    Replace(*instruction);
  }
  return absl::OkStatus();
}

}  // namespace cruller::spirv
