#include "backend/library/library.h"

#include <string>
#include <utility>
#include <vector>

#include "backend/library/bitcode.h"
#include "backend/library/builtin.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

namespace cruller::library {
namespace {

using llvm::Function;
using llvm::Type;
using llvm::Value;

// The declarations whose names are mangled, or are Clang's own.
std::vector<Function*> BuiltinDeclarations(llvm::Module& module) {
  std::vector<Function*> declarations;
  for (Function& function : module) {
    const llvm::StringRef name = function.getName();
    if (function.isDeclaration() && (name.starts_with("_Z") || name.starts_with("__")) &&
        name != "__translate_sampler_initializer") {
      declarations.push_back(&function);
    }
  }
  return declarations;
}

// Erases `function` if `expand` replaces every call.
void ReplaceCalls(Function& function, llvm::function_ref<Value*(BuiltinCall&)> expand) {
  const Prototype prototype = Prototype::Of(function.getName());
  for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
    auto* instruction = llvm::dyn_cast<llvm::CallInst>(user);
    if (instruction == nullptr) return;
    BuiltinCall call(*instruction, prototype);
    Value* result = expand(call);
    if (result == nullptr) return;
    if (!instruction->use_empty()) instruction->replaceAllUsesWith(result);
    instruction->eraseFromParent();
  }
  function.eraseFromParent();
}

void ExpandCalls(llvm::Module& module) {
  for (Function* function : BuiltinDeclarations(module)) {
    ReplaceCalls(*function, [](BuiltinCall& call) -> Value* {
      for (const auto expand : {ExpandWorkItem, ExpandArithmetic, ExpandBitField, ExpandConversion,
                                ExpandMemory, ExpandSubGroup}) {
        if (Value* result = expand(call)) return result;
      }
      return nullptr;
    });
  }
}

// What the last argument points to in functions with a second result, such as frexp and sincos.
Type* SecondResultType(const BuiltinCall& call) {
  if (call.size() == 0 || !call[call.size() - 1]->getType()->isPointerTy()) return nullptr;
  Type* type = call.result_type();
  return call.prototype.parameters.back().starts_with("int")
             ? type->getWithNewType(Type::getInt32Ty(type->getContext()))
             : type;
}

std::string ScalarSymbol(const BuiltinCall& call) {
  std::string symbol = "_Z" + std::to_string(call.name.size()) + call.name.str();
  for (unsigned i = 0; i < call.size(); ++i) {
    const Type* type = call[i]->getType();
    if (type->isPointerTy()) {
      symbol += "P";
      type = SecondResultType(call);
      if (type == nullptr) return "";
    }
    symbol += Mangle(*type->getScalarType(), call.prototype.IsSigned(i));
  }
  return symbol;
}

// The library defines most functions for scalars and private pointers alone. This makes any other
// overload from that one, lane by lane.
Value* CallByLane(BuiltinCall& call, const llvm::Module& library) {
  if (call.prototype.parameters.size() != call.size()) return nullptr;
  const Function* definition = library.getFunction(ScalarSymbol(call));
  if (definition == nullptr || definition->isDeclaration()) return nullptr;
  const llvm::FunctionCallee scalar = call.call.getModule()->getOrInsertFunction(
      definition->getName(), definition->getFunctionType());

  llvm::IRBuilderBase& builder = call.builder;
  Type* second_type = SecondResultType(call);
  Value* second = nullptr;
  if (second_type != nullptr) {
    llvm::BasicBlock& entry = call.call.getFunction()->getEntryBlock();
    second = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(second_type->getScalarType());
  }
  llvm::SmallVector<Value*> second_lanes;
  Value* result = FromLanes(builder, call.result_type(), [&](unsigned lane) {
    llvm::SmallVector<Value*> arguments;
    for (Value* argument : call.call.args()) {
      arguments.push_back(argument->getType()->isPointerTy() ? second
                                                             : Lane(builder, argument, lane));
    }
    Value* value = builder.CreateCall(scalar, arguments);
    if (second) second_lanes.push_back(builder.CreateLoad(second_type->getScalarType(), second));
    return value;
  });
  if (second != nullptr) {
    builder.CreateStore(
        FromLanes(builder, second_type, [&](unsigned lane) { return second_lanes[lane]; }),
        call[call.size() - 1]);
  }
  return result;
}

struct Relaxation {
  llvm::StringLiteral name;
  llvm::StringLiteral relaxed;
};

// What -cl-unsafe-math-optimizations allows: the hardware's approximations.
constexpr Relaxation kRelaxations[] = {
    {"cos", "native_cos"},    {"exp", "native_exp"},          {"exp10", "native_exp10"},
    {"exp2", "native_exp2"},  {"log", "native_log"},          {"log2", "native_log2"},
    {"pow", "__relaxed_pow"}, {"pown", "__relaxed_pown"},     {"powr", "native_powr"},
    {"sin", "native_sin"},    {"sincos", "__relaxed_sincos"}, {"tan", "native_tan"},
};

void Relax(Function& function) {
  llvm::StringRef symbol = function.getName();
  size_t length = 0;
  if (!symbol.consume_front("_Z") || symbol.consumeInteger(10, length)) return;
  const Relaxation* relaxation = llvm::find_if(
      kRelaxations, [&](const Relaxation& each) { return each.name == symbol.take_front(length); });
  if (relaxation == std::end(kRelaxations) ||
      !function.getReturnType()->getScalarType()->isFloatTy())
    return;
  const std::string name =
      ("_Z" + llvm::Twine(relaxation->relaxed.size()) + relaxation->relaxed + symbol.substr(length))
          .str();
  for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call == nullptr || call->getCalledFunction() != &function || !call->hasApproxFunc())
      continue;
    auto* relaxed = llvm::cast<Function>(
        function.getParent()
            ->getOrInsertFunction(name, function.getFunctionType(), function.getAttributes())
            .getCallee());
    relaxed->setCallingConv(function.getCallingConv());
    call->setCalledFunction(relaxed);
  }
  if (function.use_empty()) function.eraseFromParent();
}

// While it lives, the program's definitions have no names. The library calls built-in functions by
// name, and must not get a program's overload of one.
class AnonymousDefinitions {
 public:
  explicit AnonymousDefinitions(llvm::Module& module) : module_(module) {
    for (llvm::GlobalValue& value : module.global_values()) {
      if (value.isDeclaration() || !value.hasName() || value.hasAppendingLinkage()) continue;
      names_.emplace_back(&value, value.getName());
      value.setName("");
    }
  }
  AnonymousDefinitions(const AnonymousDefinitions&) = delete;

  ~AnonymousDefinitions() {
    for (const auto& [value, name] : names_) {
      if (llvm::GlobalValue* builtin = module_.getNamedValue(name))
        builtin->setName(name + ".builtin");
      value->setName(name);
    }
  }

 private:
  llvm::Module& module_;
  std::vector<std::pair<llvm::GlobalValue*, std::string>> names_;
};

}  // namespace

absl::Status ResolveBuiltins(llvm::Module& module, const lowering::TargetInfo& target) {
  const AnonymousDefinitions anonymous(module);
  for (Function* function : BuiltinDeclarations(module)) Relax(*function);
  for (Function& function : module) TranslateCMath(function);
  ExpandCalls(module);
  const std::vector<Function*> remaining = BuiltinDeclarations(module);
  if (llvm::all_of(llvm::make_pointee_range(remaining), TakesImage)) return absl::OkStatus();

  auto library =
      llvm::getLazyBitcodeModule(llvm::MemoryBufferRef(Bitcode(), "library"), module.getContext());
  if (!library) {
    return absl::InternalError("error: cannot read the built-in functions: " +
                               llvm::toString(library.takeError()));
  }
  for (Function* function : remaining) {
    if (TakesImage(*function) || (*library)->getFunction(function->getName()) != nullptr) continue;
    ReplaceCalls(*function, [&](BuiltinCall& call) { return CallByLane(call, **library); });
  }
  (*library)->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded)) {
    return absl::InternalError("error: cannot link the built-in functions");
  }
  if (Function* query = module.getFunction("__cruller_has_accurate_exp2")) {
    ReplaceCalls(
        *query, [&](BuiltinCall& call) { return call.builder.getInt32(target.has_accurate_exp2); });
  }
  ExpandCalls(module);
  return absl::OkStatus();
}

}  // namespace cruller::library
