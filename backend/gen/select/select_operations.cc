// Instruction selection for memory, images, and the operations of a lowered kernel.
#include <algorithm>

#include "backend/gen/mir/short_pointer.h"
#include "backend/gen/select/selector.h"
#include "backend/program/slots.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/PatternMatch.h"
#include "support/arithmetic.h"

namespace cruller::gen {
namespace {

using enum Type;
using hardware::AtomicOperation;
using isa::MathFunction;
using llvm::dyn_cast;
using lowering::Operation;
using namespace llvm::PatternMatch;

constexpr int kChannels = 4;
constexpr std::array<int, 3> kGroupIdDwords = {1, 6, 7};  // Of r0.

std::optional<AtomicOperation> OperationOf(const llvm::AtomicRMWInst& update) {
  using enum llvm::AtomicRMWInst::BinOp;
  static constexpr std::pair<llvm::AtomicRMWInst::BinOp, AtomicOperation> kOperations[] = {
      {Xchg, AtomicOperation::kExchange},
      {Add, AtomicOperation::kAdd},
      {Sub, AtomicOperation::kSubtract},
      {And, AtomicOperation::kAnd},
      {Or, AtomicOperation::kOr},
      {Xor, AtomicOperation::kXor},
      {Max, AtomicOperation::kSignedMax},
      {Min, AtomicOperation::kSignedMin},
      {UMax, AtomicOperation::kUnsignedMax},
      {UMin, AtomicOperation::kUnsignedMin},
  };
  for (const auto& [llvm_operation, operation] : kOperations) {
    if (llvm_operation == update.getOperation()) return operation;
  }
  return std::nullopt;
}

MathFunction FunctionOf(Operation native) {
  switch (native) {
    case Operation::kNativeSin:
      return MathFunction::kSin;
    case Operation::kNativeCos:
      return MathFunction::kCos;
    case Operation::kNativeExp2:
      return MathFunction::kExp;
    case Operation::kNativeLog2:
      return MathFunction::kLog;
    case Operation::kNativeRsqrt:
      return MathFunction::kRsqrt;
    case Operation::kNativeSqrt:
      return MathFunction::kSqrt;
    default:
      return MathFunction::kInv;
  }
}

int ChannelsOf(const program::ImageBinding& image) {
  return image.raw_block_bytes == 0 ? kChannels : CeilDiv(image.raw_block_bytes, 4);
}

// One more than the last channel of a texel that is read.
int ChannelsRead(const llvm::CallInst& call) {
  uint64_t count = 1;
  for (const llvm::User* user : call.users()) {
    const auto* extract = dyn_cast<llvm::ExtractElementInst>(user);
    const auto* index = extract ? dyn_cast<llvm::ConstantInt>(extract->getIndexOperand()) : nullptr;
    count = std::max(count, index ? index->getLimitedValue(kChannels - 1) + 1 : kChannels);
  }
  return count;
}

}  // namespace

Access Selector::AccessOf(const llvm::Value& pointer, const llvm::Type& type) const {
  const unsigned space = pointer.getType()->getPointerAddressSpace();
  const auto* vector = dyn_cast<llvm::FixedVectorType>(&type);
  Access access = {.element_bytes = static_cast<int>(BitsOf(*type.getScalarType()) / 8),
                   .elements = vector ? static_cast<int>(vector->getNumElements()) : 1};
  if (IsBound(space)) {
    access.memory = Memory::kBuffer;
    access.surface = SurfaceOf(space);
  } else if (space == lowering::kLocalSpace) {
    access.memory = Memory::kLocal;
    access.surface = hardware::kLocalMemory;
  } else if (space == lowering::kPrivateSpace) {
    access.memory = Memory::kPrivate;
    access.surface = structured_.private_memory.surface;
  }
  return access;
}

std::optional<Operands> Selector::SelectAccess(const llvm::Instruction& instruction) {
  const auto* store = dyn_cast<llvm::StoreInst>(&instruction);
  const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  const llvm::Type& type = *(store ? store->getValueOperand() : &instruction)->getType();
  Access access = AccessOf(*pointer, type);
  access.aligned =
      (store ? store->getAlign() : llvm::cast<llvm::LoadInst>(instruction).getAlign()) >= 4;
  // Local memory takes an offset as well as a pointer.
  if (const llvm::Value* offset = nullptr;
      access.memory == Memory::kLocal &&
      match(pointer, m_IntToPtr(m_Add(m_Value(offset), m_SpecificInt(kFirstShortPointer)))) &&
      offset->getType()->isIntegerTy(32)) {
    pointer = offset;
  }
  if (store == nullptr) return messages_.Load(access, Scalar(pointer));
  Operands values = Scalars(store->getValueOperand());
  for (Operand& value : values) value = value.As(TypeOf(*type.getScalarType()));
  messages_.Store(access, Scalar(pointer), values);
  return Operands{};
}

void Selector::FenceLocalMemory() {
  if (kernel_.local_bytes != 0 ||
      std::ranges::count(kernel_.arguments, program::ArgumentKind::kLocal,
                         &program::Argument::kind) != 0)
    messages_.LocalFence();
}

std::optional<Operands> Selector::SelectAtomic(const llvm::Instruction& atomic) {
  if (llvm::isa<llvm::FenceInst>(atomic)) {
    messages_.Fence(false);
    FenceLocalMemory();
    return Operands{};
  }
  const llvm::Value* pointer = atomic.getOperand(0);
  const Access access = AccessOf(*pointer, *atomic.getOperand(1)->getType());
  if (access.element_bytes != 4 &&
      (access.element_bytes != 8 || access.memory != Memory::kGlobal)) {
    return std::nullopt;
  }
  const Type type = IntegerType(access.element_bytes, true);
  const Operand value = Scalar(atomic.getOperand(1)).As(type);
  if (const auto* update = dyn_cast<llvm::AtomicRMWInst>(&atomic)) {
    const std::optional<AtomicOperation> operation = OperationOf(*update);
    if (!operation) return std::nullopt;
    if (const std::optional<Operand> old = SelectSharedAtomic(*update, access, *operation))
      return Operands{*old};
    return Operands{
        messages_.Atomic(access, *operation, Scalar(pointer), {value}, !atomic.use_empty())};
  }
  const Operand old = messages_.Atomic(access, AtomicOperation::kCompareExchange, Scalar(pointer),
                                       {value, Scalar(atomic.getOperand(2)).As(type)}, true);
  return Operands{old, Compare(&atomic, Condition::kEqual, old, value)};
}

Operands Selector::SelectOperation(const llvm::CallInst& call, Operation operation) {
  if (lowering::IsOfSubGroup(operation)) return SelectSubGroupOperation(call, operation);
  switch (operation) {
    case Operation::kSlot:
      return {SelectSlot(call)};
    case Operation::kLocalId:
      return {builder_.Convert(kD, {.kind = Operand::Kind::kVariable,
                                    .type = kUW,
                                    .stride_bytes = 2,
                                    .variable = local_ids_[lowering::ConstantArgument(call, 0)]})};
    case Operation::kGroupId:
      return {builder_.ThreadHeader(kGroupIdDwords[lowering::ConstantArgument(call, 0)])};
    case Operation::kBarrier:
    case Operation::kFence: {
      // A check for races takes this message for a fence of local memory too.
      const uint32_t flags = lowering::ConstantArgument(call, 0);
      const bool is_watched = kernel_.is_checked && operation == Operation::kFence;
      if ((flags & (lowering::kGlobalFence | lowering::kImageFence)) != 0 || is_watched) {
        messages_.Fence((flags & lowering::kImageFence) != 0);
      }
      // Programs count on a barrier to order local memory, whatever its flags.
      if (operation == Operation::kBarrier || (flags & lowering::kLocalFence) != 0)
        FenceLocalMemory();
      if (operation == Operation::kBarrier) messages_.Barrier();
      return {};
    }
    case Operation::kImageSample:
    case Operation::kImageLoad:
      return SelectImageRead(call, operation == Operation::kImageSample);
    case Operation::kImageStore:
      SelectImageWrite(call);
      return {};
    default:
      return {builder_.Math(FunctionOf(operation), kF, {Scalar(call.getArgOperand(0))})};
  }
}

Operand Selector::SelectSlot(const llvm::CallInst& call) {
  const lowering::SlotReference slot = lowering::SlotOf(call);
  const int bytes = CeilDiv(BitsOf(*call.getType()), 8);
  const Operand source = {
      .kind = Operand::Kind::kVariable,
      .type = IntegerType(bytes, false),
      .offset_bytes = program::ReserveSlot(kernel_, slot.kind, slot.index) + slot.offset_bytes,
      .variable = arguments_};
  if (source.type_bytes() == bytes && source.offset_bytes % bytes == 0) {
    return bytes >= 4 ? source : builder_.Convert(kD, source);
  }
  // A member of a packed structure.
  const Operand value = builder_.NewValue(bytes > 4 ? kQ : kD, true);
  for (int byte = 0; byte < bytes; ++byte) {
    builder_.Emit(Opcode::kMov, value.As(kUB, byte), {source.As(kUB, byte)}).partial = byte > 0;
  }
  return value;
}

Operands Selector::CoordinatesOf(const llvm::CallInst& call, const program::ImageBinding& image) {
  Operands coordinates = Scalars(call.getArgOperand(1));
  coordinates.resize(program::CoordinateCount(kernel_.arguments[image.argument].geometry));
  for (Operand& coordinate : coordinates) coordinate = coordinate.As(kD);
  return coordinates;
}

Operands Selector::SelectImageRead(const llvm::CallInst& call, bool sampled) {
  using enum hardware::SamplerOperation;
  const uint32_t index = lowering::ConstantArgument(call, 0);
  const program::ImageSamplerPair pair =
      sampled ? kernel_.pairs[index] : program::ImageSamplerPair{index};
  const program::ImageBinding& image = kernel_.images[pair.image];
  Operands texel =
      messages_.Sample(sampled ? kSampleLodZero : kLoadLodZero, pair.image, pair.sampler,
                       CoordinatesOf(call, image), std::min(ChannelsOf(image), ChannelsRead(call)));
  texel.resize(std::min<size_t>(texel.size(), ChannelsOf(image)));
  texel.resize(kChannels, Literal(kD, 0));
  return texel;
}

void Selector::SelectImageWrite(const llvm::CallInst& call) {
  const uint32_t index = lowering::ConstantArgument(call, 0);
  const program::ImageBinding& image = kernel_.images[index];
  Operands texel = Scalars(call.getArgOperand(2));
  for (int i = 0; i < kChannels; ++i) {
    texel[i] = i < ChannelsOf(image) ? texel[i].As(kD) : Operand{};
  }
  // The data port clamps a value that its channel cannot hold.
  if (image.raw_block_bytes == 1 || image.raw_block_bytes == 2) {
    texel[0] = builder_.Extend(texel[0], 8 * image.raw_block_bytes, false);
  }
  messages_.WriteImage(index, CoordinatesOf(call, image), texel);
}

}  // namespace cruller::gen
