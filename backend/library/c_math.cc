// C's mathematics, as Clang's __builtin_ functions and SPIR-V leave it: intrinsics, calls of the C
// library, and `frem`. Each becomes a call of the OpenCL function that does the same.
#include <string>
#include <vector>

#include "backend/library/builtin.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace cruller::library {
namespace {

using llvm::StringRef;
using llvm::Type;
using llvm::Value;

// OpenCL C has these under the same names. Those that are missing are intrinsics of every target.
constexpr llvm::StringLiteral kSharedNames[] = {
    "acos",   "acosh", "asin",  "asinh", "atan",  "atan2",     "atanh",  "cbrt",
    "cos",    "cosh",  "erf",   "erfc",  "exp",   "exp10",     "exp2",   "expm1",
    "fdim",   "fmod",  "frexp", "hypot", "ilogb", "ldexp",     "lgamma", "log",
    "log10",  "log1p", "log2",  "logb",  "modf",  "nextafter", "pow",    "remainder",
    "remquo", "sin",   "sinh",  "tan",   "tanh",  "tgamma",
};

// Empty for a function that is not mathematics.
StringRef OpenClName(StringRef c_name) {
  return llvm::StringSwitch<StringRef>(c_name)
      .Case("powi", "pown")
      .Cases("scalbn", "scalbln", "ldexp")
      .Cases("lround", "llround", "round")
      .Cases("lrint", "llrint", "rint")
      .Default(llvm::is_contained(kSharedNames, c_name) ? c_name : "");
}

// The name of the function on doubles that does what `instruction` does, if it is a call or `frem`.
StringRef CName(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() == llvm::Instruction::FRem) return "fmod";
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || !callee->isDeclaration() || call->arg_empty()) return "";
  const Type* real = call->getArgOperand(0)->getType()->getScalarType();
  if (!real->isHalfTy() && !real->isFloatTy() && !real->isDoubleTy()) return "";
  StringRef name = callee->getName();
  if (name.consume_front("llvm.")) return name.split('.').first;
  return name.consume_back(real->isHalfTy() ? "f16" : real->isFloatTy() ? "f" : "") ? name : "";
}

class Translator {
 public:
  Translator(llvm::Instruction& instruction, StringRef name)
      : instruction_(instruction), name_(name), builder_(&instruction) {
    if (llvm::isa<llvm::FPMathOperator>(instruction)) {
      builder_.setFastMathFlags(instruction.getFastMathFlags());
    }
  }

  Value* Translate() {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction_);
    const auto operands = llvm::make_range(instruction_.op_begin(), instruction_.op_end() - !!call);
    Type* type = instruction_.getType();
    if (type->isStructTy() && name_ == "frexp") return FractionAndExponent();
    return FromLanes(builder_, type, [&](unsigned lane) {
      const auto arguments = llvm::map_to_vector(
          operands, [&](Value* each) { return WithinInt(Lane(builder_, each, lane)); });
      if (name_ != "round" && name_ != "rint") return Call(type->getScalarType(), arguments);
      return builder_.CreateFPToSI(Call(arguments[0]->getType(), arguments), type->getScalarType());
    });
  }

 private:
  // An exponent may be a long.
  Value* WithinInt(Value* value) {
    if (!value->getType()->isIntegerTy(64)) return value;
    value =
        builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, value, builder_.getInt64(INT32_MAX));
    value =
        builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, value, builder_.getInt64(INT32_MIN));
    return builder_.CreateTrunc(value, builder_.getInt32Ty());
  }

  Value* FractionAndExponent() {
    llvm::BasicBlock& entry = instruction_.getFunction()->getEntryBlock();
    Type* integer = builder_.getInt32Ty();
    Value* exponent = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(integer);
    Value* real = instruction_.getOperand(0);
    Value* pair = builder_.CreateInsertValue(llvm::PoisonValue::get(instruction_.getType()),
                                             Call(real->getType(), {real, exponent}), 0);
    return builder_.CreateInsertValue(pair, builder_.CreateLoad(integer, exponent), 1);
  }

  Value* Call(Type* result, llvm::ArrayRef<Value*> arguments) {
    std::string symbol = "_Z" + std::to_string(name_.size()) + name_.str();
    llvm::SmallVector<Type*> types;
    for (const Value* argument : arguments) {
      const Type* type = types.emplace_back(argument->getType());
      if (type->isPointerTy()) {
        symbol += "P";
        type = name_ == "modf" ? result : builder_.getInt32Ty();
      }
      symbol += Mangle(*type, /*is_signed=*/true);
    }
    return builder_.CreateCall(instruction_.getModule()->getOrInsertFunction(
                                   symbol, llvm::FunctionType::get(result, types, false)),
                               arguments);
  }

  llvm::Instruction& instruction_;
  const StringRef name_;
  llvm::IRBuilder<> builder_;
};

}  // namespace

void TranslateCMath(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const StringRef c_name = CName(instruction);
    const StringRef name = c_name.empty() ? "" : OpenClName(c_name);
    if (name.empty()) continue;
    instruction.replaceAllUsesWith(Translator(instruction, name).Translate());
    instruction.eraseFromParent();
  }
}

}  // namespace cruller::library
