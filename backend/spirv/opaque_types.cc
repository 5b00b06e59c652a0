// The translator spells an image, a sampler or an event as a pointer. So the types are taken from
// the functions' signatures, and spread from there to every value that holds the same thing.
#include <vector>

#include "backend/library/builtin.h"
#include "backend/spirv/steps.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "support/status.h"

namespace cruller::spirv {
namespace {

using llvm::Function;
using llvm::Type;
using llvm::Value;

// Clang's type for a name such as ocl_image2d_array_ro, or null.
Type* OpaqueTypeFor(llvm::StringRef name, llvm::LLVMContext& context) {
  if (name == "ocl_sampler") return llvm::TargetExtType::get(context, "spirv.Sampler");
  if (name == "ocl_event") return llvm::TargetExtType::get(context, "spirv.Event");
  if (!name.consume_front("ocl_image") || name.contains('*')) return nullptr;
  // The operands of OpTypeImage.
  constexpr unsigned kBufferDimension = 5;
  const unsigned dimension = name.contains("buffer")  ? kBufferDimension
                             : name.starts_with("3d") ? 2
                                                      : name.starts_with("2d");
  const unsigned access = name.contains("_rw") ? 2 : name.contains("_wo");
  return llvm::TargetExtType::get(context, "spirv.Image", {Type::getVoidTy(context)},
                                  {dimension, name.contains("depth"), name.contains("array"),
                                   name.contains("msaa"), 0, 0, access});
}

// The symbol of a built-in function spells its parameters, and few return such a type.
std::vector<std::string> SignatureOfBuiltIn(llvm::StringRef symbol) {
  if (symbol == "__translate_sampler_initializer") return {"ocl_sampler"};
  library::Prototype prototype = library::Prototype::Of(symbol);
  prototype.parameters.insert(prototype.parameters.begin(),
                              prototype.name.starts_with("async_work_group") ? "ocl_event" : "");
  return prototype.parameters;
}

llvm::FunctionType* TypeOf(const Function& function, const Signatures& signatures) {
  const auto found = signatures.find(function.getName().str());
  const std::vector<std::string> names = found != signatures.end() ? found->second
                                         : function.isDeclaration()
                                             ? SignatureOfBuiltIn(function.getName())
                                             : std::vector<std::string>();
  std::vector<Type*> types = function.getFunctionType()->subtypes();
  for (auto [type, name] : llvm::zip(types, names)) {
    Type* const opaque = OpaqueTypeFor(name, function.getContext());
    if (opaque != nullptr && type->isPointerTy()) type = opaque;
  }
  return llvm::FunctionType::get(types[0], llvm::ArrayRef(types).drop_front(), function.isVarArg());
}

// Gives `type` to a pointer, and to all that its value comes from or goes to within its function.
void Spread(Value* start, Type* type) {
  std::vector<Value*> values = {start};
  const auto spread_through = [&](Value* address) {
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(address);
    if (variable == nullptr || !variable->getAllocatedType()->isPointerTy()) return;
    variable->setAllocatedType(type);
    for (llvm::User* user : variable->users()) {
      if (llvm::isa<llvm::LoadInst>(user)) values.push_back(user);
      if (llvm::isa<llvm::StoreInst>(user) && user->getOperand(0) != variable) {
        values.push_back(user->getOperand(0));
      }
    }
  };
  while (!values.empty()) {
    Value* value = values.back();
    values.pop_back();
    if (llvm::isa<llvm::Constant>(value) || !value->getType()->isPointerTy()) continue;
    value->mutateType(type);
    if (llvm::isa<llvm::PHINode, llvm::SelectInst>(value)) {
      llvm::append_range(values, llvm::cast<llvm::User>(value)->operand_values());
    } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(value)) {
      spread_through(load->getPointerOperand());
    }
    for (llvm::User* user : value->users()) {
      if (llvm::isa<llvm::PHINode, llvm::SelectInst>(user)) values.push_back(user);
      if (llvm::isa<llvm::StoreInst>(user)) spread_through(user->getOperand(1));
    }
  }
}

template <typename FunctionOrCall>
void DropPointerAttributes(FunctionOrCall& owner, const llvm::FunctionType& type) {
  owner.removeRetAttrs(llvm::AttributeFuncs::typeIncompatible(type.getReturnType()));
  for (unsigned i = 0; i < type.getNumParams(); ++i) {
    owner.removeParamAttrs(i, llvm::AttributeFuncs::typeIncompatible(type.getParamType(i)));
  }
}

void Retype(Function& old, llvm::FunctionType* type) {
  const auto spread = [](Value* value, Type* to) {
    if (to->isTargetExtTy()) Spread(value, to);
  };
  Function* function = Function::Create(type, old.getLinkage());
  old.getParent()->getFunctionList().insert(old.getIterator(), function);
  function->takeName(&old);
  function->copyAttributesFrom(&old);
  function->copyMetadata(&old, /*Offset=*/0);
  DropPointerAttributes(*function, *type);
  function->splice(function->end(), &old);
  for (auto [from, to] : llvm::zip(old.args(), function->args())) {
    spread(&from, to.getType());
    from.replaceAllUsesWith(&to);
  }
  for (llvm::BasicBlock& block : *function) {
    auto* exit = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
    if (exit != nullptr) spread(exit->getReturnValue(), type->getReturnType());
  }
  for (llvm::User* user : old.users()) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call == nullptr || call->getCalledFunction() != &old) continue;
    spread(call, type->getReturnType());
    call->mutateFunctionType(type);
    DropPointerAttributes(*call, *type);
    for (auto [argument, to] : llvm::zip(call->args(), type->params())) spread(argument, to);
  }
  old.replaceAllUsesWith(function);
  old.eraseFromParent();
}

// The type that a null or undefined pointer must have in this place, if that is known.
Type* TypeWanted(const llvm::Use& use) {
  llvm::User* user = use.getUser();
  if (auto* call = llvm::dyn_cast<llvm::CallInst>(user)) {
    const llvm::ArrayRef parameters = call->getFunctionType()->params();
    return use.getOperandNo() < parameters.size() ? parameters[use.getOperandNo()] : nullptr;
  }
  if (auto* exit = llvm::dyn_cast<llvm::ReturnInst>(user))
    return exit->getFunction()->getReturnType();
  if (llvm::isa<llvm::StoreInst>(user)) {
    const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(user->getOperand(1));
    return variable ? variable->getAllocatedType() : nullptr;
  }
  return llvm::isa<llvm::PHINode, llvm::SelectInst>(user) ? user->getType() : nullptr;
}

// Only an event can be null.
void RetypeConstants(llvm::Instruction& instruction) {
  for (llvm::Use& operand : instruction.operands()) {
    if (!llvm::isa<llvm::ConstantData>(operand) || !operand->getType()->isPointerTy()) continue;
    auto* type = llvm::dyn_cast_or_null<llvm::TargetExtType>(TypeWanted(operand));
    if (type == nullptr) continue;
    operand.set(type->hasProperty(llvm::TargetExtType::HasZeroInit)
                    ? llvm::Constant::getNullValue(type)
                    : llvm::PoisonValue::get(type));
  }
}

// They were casts between typed pointers.
void RemoveIdleCasts(Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* cast = llvm::dyn_cast<llvm::BitCastInst>(&instruction);
    if (cast == nullptr || cast->getSrcTy() != cast->getDestTy()) continue;
    instruction.replaceAllUsesWith(cast->getOperand(0));
    instruction.eraseFromParent();
  }
}

absl::Status Verify(llvm::Module& module) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  bool has_broken_debug_info = false;  // It is dropped later.
  if (!llvm::verifyModule(module, &stream, &has_broken_debug_info)) return absl::OkStatus();
  return absl::InvalidArgumentError(llvm::StringRef(faults).split('\n').first.str());
}

}  // namespace

absl::StatusOr<std::unique_ptr<llvm::Module>> ParseWithOpaqueTypes(std::string_view bitcode,
                                                                   const Signatures& signatures,
                                                                   llvm::LLVMContext& context) {
  auto module = llvm::parseBitcodeFile(llvm::MemoryBufferRef(bitcode, "<SPIR-V>"), context);
  if (!module) return absl::InvalidArgumentError(llvm::toString(module.takeError()));
  RETURN_IF_ERROR(Verify(**module));

  for (Function& function : **module) RemoveIdleCasts(function);
  for (Function& function : llvm::make_early_inc_range(**module)) {
    llvm::FunctionType* const type = TypeOf(function, signatures);
    if (type != function.getFunctionType()) Retype(function, type);
  }
  for (Function& function : **module) llvm::for_each(llvm::instructions(function), RetypeConstants);
  RETURN_IF_ERROR(Verify(**module));
  return std::move(*module);
}

}  // namespace cruller::spirv
