// Chooses NVIDIA's own instructions for built-in functions, before the library resolves them.
#include <string>

#include "backend/ptx/assembly.h"
#include "backend/ptx/passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

namespace cruller::ptx {
namespace {

using llvm::StringRef;
using llvm::Value;

// A mangled name is _Z, the name's length, the name, and the parameters' codes.
struct Symbol {
  StringRef name;
  StringRef parameters;
};

Symbol Split(StringRef symbol) {
  size_t length = 0;
  if (!symbol.consume_front("_Z") || symbol.consumeInteger(10, length)) return {};
  return {symbol.take_front(length), symbol.substr(length)};
}

llvm::SmallVector<llvm::CallInst*> CallsOf(llvm::Function& function) {
  llvm::SmallVector<llvm::CallInst*> calls;
  for (llvm::User* user : function.users()) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call != nullptr && call->getCalledFunction() == &function) calls.push_back(call);
  }
  return calls;
}

// "s" or "u" for each factor, if this is a function of cl_khr_integer_dot_product.
std::string SignsOfDotProduct(Symbol symbol) {
  if (!symbol.name.consume_front("dot")) return "";
  symbol.name.consume_front("_acc_sat");
  if (symbol.name.consume_front("_4x8packed_")) return symbol.name.take_front(2).str();
  if (!symbol.name.empty()) return "";
  std::string signs;
  for (int factor = 0; factor < 2; ++factor) {
    if (symbol.parameters.consume_front("Dv4_c"))
      signs += 's';
    else if (symbol.parameters.consume_front("Dv4_h"))
      signs += 'u';
    else if (factor == 1 && symbol.parameters.consume_front("S_"))
      signs += signs.front();
    else
      return "";
  }
  return signs;
}

void UseDotInstruction(llvm::Function& function, const std::string& signs) {
  llvm::IRBuilder<> b(function.getContext());
  llvm::Type* word = b.getInt32Ty();
  const auto is_word = [](const llvm::Type* type) { return type->getPrimitiveSizeInBits() == 32; };
  const llvm::ArrayRef parameters = function.getFunctionType()->params();
  if (function.getReturnType() != word || parameters.size() < 2 || parameters.size() > 3 ||
      !llvm::all_of(parameters, is_word)) {
    return;  // The program has declared an overload of its own.
  }
  const std::string text =
      std::string(kDotInstruction) + signs[0] + "32." + signs[1] + "32 $0, $1, $2, $3;";
  llvm::Function* instruction = DeclareAssembly(
      *function.getParent(),
      *llvm::InlineAsm::get(llvm::FunctionType::get(word, {word, word, word}, false), text,
                            "=r,r,r,r", /*hasSideEffects=*/false));
  for (llvm::CallInst* call : CallsOf(function)) {
    b.SetInsertPoint(call);
    const auto operand = [&](int i) { return b.CreateBitCast(call->getArgOperand(i), word); };
    llvm::CallInst* product = b.CreateCall(instruction, {operand(0), operand(1), b.getInt32(0)});
    product->setDoesNotAccessMemory();
    product->addFnAttr(llvm::Attribute::WillReturn);
    Value* result = product;
    if (parameters.size() == 3) {
      result = b.CreateBinaryIntrinsic(
          signs == "uu" ? llvm::Intrinsic::uadd_sat : llvm::Intrinsic::sadd_sat, product,
          operand(2));
    }
    call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
}

// A dot product that has yet to add anything, and whose only user is `sum`.
llvm::CallInst* AsBareDotProduct(Value* value, const llvm::Instruction& sum) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  if (call == nullptr || !IsDotProduct(*call) || !call->hasOneUse()) return nullptr;
  const auto* addend = llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(2));
  return addend && addend->isZero() && call->getParent() == sum.getParent() ? call : nullptr;
}

}  // namespace

void ChooseBuiltins(llvm::Module& module, bool has_dot_instruction) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.isDeclaration()) continue;
    const Symbol symbol = Split(function.getName());
    if (const std::string signs = SignsOfDotProduct(symbol);
        has_dot_instruction && signs.size() == 2) {
      UseDotInstruction(function, signs);
    }
    if (!symbol.name.empty() && function.use_empty()) function.eraseFromParent();
  }
}

bool IsDotProduct(const llvm::CallInst& call) {
  const StringRef text = AssemblyOf(call);
  return text.starts_with(kDotInstruction) && text.ends_with("32 $0, $1, $2, $3;") &&
         text.count(';') == 1 && call.arg_size() == 3 && call.doesNotAccessMemory();
}

void AccumulateInDotProducts(llvm::Function& function) {
  for (llvm::Instruction& sum : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (sum.getOpcode() != llvm::Instruction::Add) continue;
    for (const int side : {1, 0}) {
      llvm::CallInst* product = AsBareDotProduct(sum.getOperand(side), sum);
      if (product == nullptr) continue;
      product->moveBefore(&sum);
      product->setArgOperand(2, sum.getOperand(1 - side));
      sum.replaceAllUsesWith(product);
      sum.eraseFromParent();
      break;
    }
  }
}

}  // namespace cruller::ptx
