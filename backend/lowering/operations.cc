#include "backend/lowering/operations.h"

#include <algorithm>
#include <string>

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace cruller::lowering {
namespace {

constexpr llvm::StringLiteral kPrefix = "cruller.";

// What the optimiser may assume about a call.
enum class Effect {
  kPure,
  kReadsImage,
  kWritesImage,
  kOrdersMemory,
  kExchanges,
  kReadsBuffer,
  kWritesBuffer
};

struct Description {
  Operation operation;
  llvm::StringLiteral name;
  Effect effect;
  bool is_overloaded = false;
  bool is_convergent = false;  // It matters which work-items call it together.
};

constexpr Description kDescriptions[] = {
    {Operation::kSlot, "slot", Effect::kPure, true},
    {Operation::kLocalId, "local_id", Effect::kPure},
    {Operation::kGroupId, "group_id", Effect::kPure},
    {Operation::kLocalBase, "local_base", Effect::kPure},
    {Operation::kIsInSpace, "is_in_space", Effect::kPure},
    {Operation::kNever, "never", Effect::kExchanges, false, true},
    {Operation::kBarrier, "barrier", Effect::kOrdersMemory, false, true},
    {Operation::kFence, "fence", Effect::kOrdersMemory},
    {Operation::kImageSample, "image.sample", Effect::kReadsImage, true},
    {Operation::kImageLoad, "image.load", Effect::kReadsImage, true},
    {Operation::kImageStore, "image.store", Effect::kWritesImage, true},
    {Operation::kNativeSin, "native.sin", Effect::kPure},
    {Operation::kNativeCos, "native.cos", Effect::kPure},
    {Operation::kNativeExp2, "native.exp2", Effect::kPure},
    {Operation::kNativeLog2, "native.log2", Effect::kPure},
    {Operation::kNativeRsqrt, "native.rsqrt", Effect::kPure},
    {Operation::kNativeSqrt, "native.sqrt", Effect::kPure},
    {Operation::kNativeRecip, "native.recip", Effect::kPure},
    {Operation::kRsqrt, "rsqrt", Effect::kPure},
    {Operation::kLane, "sub_group.lane", Effect::kPure},
    {Operation::kWidthLog2, "sub_group.width_log2", Effect::kPure},
    {Operation::kMemberId, "sub_group.member_id", Effect::kPure},
    {Operation::kBallot, "sub_group.ballot", Effect::kExchanges, false, true},
    {Operation::kShuffle, "sub_group.shuffle", Effect::kExchanges, false, true},
    {Operation::kReduce, "sub_group.reduce", Effect::kExchanges, true, true},
    {Operation::kScan, "sub_group.scan", Effect::kExchanges, true, true},
    {Operation::kSubGroupBarrier, "sub_group.barrier", Effect::kOrdersMemory, false, true},
    {Operation::kBlockLoad, "sub_group.load", Effect::kReadsBuffer, true, true},
    {Operation::kBlockStore, "sub_group.store", Effect::kWritesBuffer, true, true},
    {Operation::kImageBlockLoad, "sub_group.image_load", Effect::kReadsImage, true, true},
    {Operation::kImageBlockStore, "sub_group.image_store", Effect::kWritesImage, true, true},
    {Operation::kAssembly, "assembly", Effect::kOrdersMemory},
};

const Description& DescriptionOf(Operation operation) {
  return *std::find_if(std::begin(kDescriptions), std::end(kDescriptions),
                       [&](const Description& each) { return each.operation == operation; });
}

// Spelled as in the names of LLVM's intrinsics: i32, f16, p1, v4f32.
std::string TypeSuffix(const llvm::Type* type) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    return "v" + std::to_string(vector->getNumElements()) + TypeSuffix(vector->getElementType());
  }
  if (type->isPointerTy()) return "p" + std::to_string(type->getPointerAddressSpace());
  return (type->isIntegerTy() ? "i" : "f") + std::to_string(type->getScalarSizeInBits());
}

void Describe(llvm::Function& function, const Description& description) {
  if (description.is_convergent) function.setConvergent();
  function.setDoesNotThrow();
  function.setWillReturn();
  // Keeps the optimiser from merging two calls into one whose constant argument is a phi.
  function.addFnAttr(llvm::Attribute::NoMerge);
  switch (description.effect) {
    case Effect::kPure:
      function.setDoesNotAccessMemory();
      function.setSpeculatable();
      function.setNoSync();
      break;
    case Effect::kReadsImage:
      function.setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly(llvm::ModRefInfo::Ref));
      break;
    case Effect::kWritesImage:
      function.setMemoryEffects(llvm::MemoryEffects::inaccessibleMemOnly(llvm::ModRefInfo::Mod));
      break;
    case Effect::kExchanges:
      function.setDoesNotAccessMemory();
      break;
    case Effect::kReadsBuffer:
      function.setMemoryEffects(llvm::MemoryEffects::argMemOnly(llvm::ModRefInfo::Ref));
      break;
    case Effect::kWritesBuffer:
      function.setMemoryEffects(llvm::MemoryEffects::argMemOnly(llvm::ModRefInfo::Mod));
      break;
    case Effect::kOrdersMemory:
      break;
  }
}

}  // namespace

std::optional<Operation> OperationOf(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  if (call == nullptr || call->getCalledFunction() == nullptr) return std::nullopt;
  llvm::StringRef name = call->getCalledFunction()->getName();
  if (!name.consume_front(kPrefix)) return std::nullopt;
  for (const Description& description : kDescriptions) {
    if (name.starts_with(description.name)) return description.operation;
  }
  return std::nullopt;
}

bool IsOfSubGroup(Operation operation) {
  return DescriptionOf(operation).name.starts_with("sub_group.");
}

uint32_t ConstantArgument(const llvm::CallInst& call, unsigned position) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(position))->getZExtValue();
}

SlotReference SlotOf(const llvm::CallInst& call) {
  return {program::SlotKind(ConstantArgument(call, 0)), ConstantArgument(call, 1),
          ConstantArgument(call, 2)};
}

llvm::CallInst* CreateOperation(llvm::IRBuilderBase& builder, Operation operation,
                                llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
  const Description& description = DescriptionOf(operation);
  std::string name = (kPrefix + description.name).str();
  if (description.is_overloaded && !result->isVoidTy()) name += "." + TypeSuffix(result);
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* argument : arguments) {
    types.push_back(argument->getType());
    if (description.is_overloaded && (types.back()->isVectorTy() || types.back()->isPointerTy())) {
      name += "." + TypeSuffix(types.back());
    }
  }

  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Function* function = module.getFunction(name);
  if (function == nullptr) {
    function = llvm::Function::Create(llvm::FunctionType::get(result, types, false),
                                      llvm::Function::ExternalLinkage, name, module);
    Describe(*function, description);
  }
  return builder.CreateCall(function, arguments);
}

llvm::CallInst* CreateSlotRead(llvm::IRBuilderBase& builder, llvm::Type* type,
                               program::SlotKind kind, uint32_t index, uint32_t offset_bytes) {
  return CreateOperation(
      builder, Operation::kSlot, type,
      {builder.getInt32(uint32_t(kind)), builder.getInt32(index), builder.getInt32(offset_bytes)});
}

llvm::Value* MapDwords(llvm::IRBuilderBase& builder, llvm::Value* value,
                       llvm::function_ref<llvm::Value*(llvm::Value* dword)> map) {
  llvm::IntegerType* integer = builder.getIntNTy(value->getType()->getScalarSizeInBits());
  llvm::Value* bits = builder.CreateBitCast(value, integer);
  const auto map_low = [&](llvm::Value* part) {
    return builder.CreateZExtOrTrunc(map(builder.CreateZExtOrTrunc(part, builder.getInt32Ty())),
                                     integer);
  };
  llvm::Value* result = map_low(bits);
  if (integer->getBitWidth() > 32) {
    result = builder.CreateOr(result, builder.CreateShl(map_low(builder.CreateLShr(bits, 32)), 32));
  }
  return builder.CreateBitCast(result, value->getType());
}

}  // namespace cruller::lowering
