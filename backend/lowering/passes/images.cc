// Lowers the image functions. An image is known by the kernel argument that it comes from, and
// never by its type, which each producer of SPIR spells in its own way.
#include <algorithm>

#include "backend/frontend/annotations.h"
#include "backend/library/builtin.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "backend/program/image_bindings.h"
#include "llvm/IR/InstIterator.h"
#include "support/status.h"

namespace cruller::lowering {
namespace {

using library::BuiltinCall;
using llvm::Type;
using llvm::Value;
using program::Access;
using program::SlotKind;

constexpr char kSamplerLiteral[] = "__translate_sampler_initializer";
constexpr SlotKind kExtents[] = {SlotKind::kImageExtentX, SlotKind::kImageExtentY,
                                 SlotKind::kImageExtentZ};

template <typename T>
uint32_t Intern(std::vector<T>& items, const T& item) {
  const uint32_t index = llvm::find(items, item) - items.begin();
  if (index == items.size()) items.push_back(item);
  return index;
}

const llvm::CallInst* AsSamplerLiteral(const Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName() == kSamplerLiteral ? call : nullptr;
}

// One call that is given an image.
class ImageCall {
 public:
  ImageCall(BuiltinCall& call, uint32_t argument, program::Kernel& kernel)
      : call_(call), builder_(call.builder), argument_(argument), kernel_(kernel) {}

  // Null if the function is not a built-in.
  absl::StatusOr<Value*> Lower() {
    llvm::StringRef name = call_.name;
    if (name.consume_front("get_image_")) return Query(name);
    if (name.starts_with("read_image")) return Read();
    if (name.starts_with("write_image")) return Write();
    if (name.starts_with("intel_sub_group_block_")) return Block(call_[1], 0, 0, 2);
    if (name.starts_with("intel_sub_group_media_block_")) return MediaBlock();
    if (name == "__cruller_load_raw") return LoadRaw();
    if (name == "__cruller_store_raw") return StoreRaw();
    return nullptr;
  }

 private:
  absl::Status Error(std::string_view message) const {
    return frontend::ErrorAt(*call_.call.getFunction(), message);
  }

  int CoordinateCount() const {
    return program::CoordinateCount(kernel_.arguments[argument_].geometry);
  }

  uint32_t Bind(Access access, uint32_t raw_block_bytes = 0) {
    return Intern(kernel_.images, {argument_, access, raw_block_bytes});
  }

  Value* Slot(SlotKind kind) {
    return CreateSlotRead(builder_, builder_.getInt32Ty(), kind, argument_);
  }

  // A vector of `width` lanes: the first `count` of `value`, then zeros.
  Value* Pad(Value* value, unsigned count, unsigned width) {
    Type* element = value->getType()->getScalarType();
    return library::FromLanes(builder_, llvm::FixedVectorType::get(element, width),
                              [&](unsigned i) {
                                return i < count ? library::Lane(builder_, value, i)
                                                 : llvm::Constant::getNullValue(element);
                              });
  }

  Value* Coordinates(Value* given) { return Pad(given, CoordinateCount(), 3); }

  Type* TexelType(const Type* seen) {
    return llvm::FixedVectorType::get(
        seen->isFPOrFPVectorTy() ? builder_.getFloatTy() : builder_.getInt32Ty(), 4);
  }

  Value* Query(llvm::StringRef name) {
    if (name == "width") return Slot(SlotKind::kImageExtentX);
    if (name == "height") return Slot(SlotKind::kImageExtentY);
    if (name == "depth") return Slot(SlotKind::kImageExtentZ);
    if (name == "channel_order") return Slot(SlotKind::kImageChannelOrder);
    if (name == "channel_data_type") return Slot(SlotKind::kImageChannelType);
    if (name == "array_size") {
      return builder_.CreateZExt(Slot(kExtents[CoordinateCount() - 1]), call_.result_type());
    }
    if (name != "dim") return nullptr;
    return library::FromLanes(builder_, call_.result_type(), [&](unsigned axis) {
      return axis < std::size(kExtents) ? Slot(kExtents[axis]) : builder_.getInt32(0);
    });
  }

  absl::StatusOr<uint32_t> BindSampler(const Value* sampler, bool has_integer_coordinates) {
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(sampler)) {
      return Intern(kernel_.samplers, {.is_literal = false, .value = parameter->getArgNo()});
    }
    const llvm::CallInst* literal = AsSamplerLiteral(sampler);
    if (literal == nullptr || !llvm::isa<llvm::ConstantInt>(literal->getArgOperand(0))) {
      return Error("a sampler must be a kernel argument or a constant");
    }
    program::Sampler settings = program::Sampler::FromBits(ConstantArgument(*literal, 0));
    if (has_integer_coordinates) {
      settings.linear = false;
      settings.normalized &= settings.addressing >= program::Addressing::kRepeat;
    }
    return Intern(kernel_.samplers, {.is_literal = true, .value = settings.Bits()});
  }

  // Integers name a texel, also through a sampler that filters or expects coordinates from 0 to 1.
  Value* CentreOfTexel(Value* integers, const program::SamplerBinding& sampler) {
    Type* real = builder_.getFloatTy();
    Value* bits = sampler.is_literal ? static_cast<Value*>(builder_.getInt32(sampler.value))
                                     : CreateSlotRead(builder_, builder_.getInt32Ty(),
                                                      SlotKind::kSamplerBits, sampler.value);
    Value* is_normalized =
        builder_.CreateIsNotNull(builder_.CreateAnd(bits, program::Sampler::kNormalizedBit));
    if (is_normalized == builder_.getFalse()) return integers;
    const unsigned axes =
        CoordinateCount() - program::IsArray(kernel_.arguments[argument_].geometry);
    return library::FromLanes(
        builder_, integers->getType()->getWithNewType(real), [&](unsigned axis) -> Value* {
          Value* corner = builder_.CreateSIToFP(library::Lane(builder_, integers, axis), real);
          if (axis >= axes) return corner;
          Value* share = CreateOperation(builder_, Operation::kNativeRecip, real,
                                         {builder_.CreateSIToFP(Slot(kExtents[axis]), real)});
          Value* size = builder_.CreateSelect(is_normalized, share, llvm::ConstantFP::get(real, 1));
          return builder_.CreateIntrinsic(
              real, llvm::Intrinsic::fmuladd,
              {corner, size, builder_.CreateFMul(size, llvm::ConstantFP::get(real, 0.5))});
        });
  }

  absl::StatusOr<Value*> Read() {
    uint32_t binding = Bind(Access::kRead);
    Value* coordinates = Coordinates(call_[call_.size() - 1]);
    const bool has_sampler = call_.size() == 3;
    if (has_sampler) {
      const bool are_integers = coordinates->getType()->isIntOrIntVectorTy();
      ASSIGN_OR_RETURN(const uint32_t sampler, BindSampler(call_[1], are_integers));
      binding = Intern(kernel_.pairs, {binding, sampler});
      if (are_integers) coordinates = CentreOfTexel(coordinates, kernel_.samplers[sampler]);
    }
    Type* type = call_.result_type();
    Value* texel =
        CreateOperation(builder_, has_sampler ? Operation::kImageSample : Operation::kImageLoad,
                        TexelType(type), {builder_.getInt32(binding), coordinates});
    if (!type->isVectorTy()) return library::Lane(builder_, texel, 0);
    return type == texel->getType() ? texel : builder_.CreateFPTrunc(texel, type);
  }

  Value* Store(uint32_t binding, Value* texel, bool is_signed) {
    return CreateOperation(
        builder_, Operation::kImageStore, builder_.getVoidTy(),
        {builder_.getInt32(binding), Coordinates(call_[1]), texel, builder_.getInt1(is_signed)});
  }

  Value* Write() {
    Value* texel = call_[2]->getType()->isVectorTy() ? call_[2] : Pad(call_[2], 1, 4);
    Type* type = TexelType(texel->getType());
    if (type != texel->getType()) texel = builder_.CreateFPExt(texel, type);
    return Store(Bind(Access::kWrite), texel, call_.name == "write_imagei");
  }

  // A write has its data at `data_position`.
  Value* Block(Value* coordinates, uint32_t width_bytes, uint32_t height, unsigned data_position) {
    const bool writes = call_.result_type()->isVoidTy();
    // Kernels for Beignet write blocks to images that they leave without a qualifier.
    Access& declared = kernel_.arguments[argument_].access;
    if (writes && declared == Access::kRead) declared = Access::kReadWrite;
    return library::ExpandBlockAccess(
        call_,
        {builder_.getInt32(
             Bind(writes ? Access::kWrite : Access::kRead, program::kMediaBlockBytes)),
         coordinates, builder_.getInt32(width_bytes), builder_.getInt32(height)},
        writes ? call_[data_position] : nullptr);
  }

  absl::StatusOr<Value*> MediaBlock() {
    // The extension stops at 32 bytes, and Beignet took 64 too.
    constexpr uint64_t kMostWidthBytes = 32, kBeignetWidthBytes = 64, kMostBytes = 256;
    const auto* width = llvm::dyn_cast<llvm::ConstantInt>(call_[1]);
    const auto* height = llvm::dyn_cast<llvm::ConstantInt>(call_[2]);
    if (width == nullptr || height == nullptr) {
      return Error("the width and height of a media block must be constants");
    }
    const Type* data = call_.result_type()->isVoidTy() ? call_[3]->getType() : call_.result_type();
    const uint64_t width_bytes = width->getZExtValue() * data->getScalarSizeInBits() / 8;
    if (width_bytes == 0 || width_bytes % 4 != 0 ||
        (width_bytes > kMostWidthBytes && width_bytes != kBeignetWidthBytes) || height->isZero() ||
        height->getZExtValue() >
            kMostBytes / llvm::PowerOf2Ceil(std::min(width_bytes, kMostWidthBytes))) {
      return Error("a media block is 4 to 32 bytes wide, in steps of 4, and has at most 256 bytes");
    }
    return Block(call_[0], width_bytes, height->getZExtValue(), 3);
  }

  absl::StatusOr<uint32_t> BindRaw(Access access) {
    const auto* block = llvm::dyn_cast<llvm::ConstantInt>(call_[call_.size() - 1]);
    if (block == nullptr || block->getZExtValue() > 16 || !block->getValue().isPowerOf2()) {
      return Error("the size of a raw block must be a constant: 1, 2, 4, 8 or 16");
    }
    return Bind(access, block->getZExtValue());
  }

  absl::StatusOr<Value*> LoadRaw() {
    ASSIGN_OR_RETURN(const uint32_t binding, BindRaw(Access::kRead));
    return CreateOperation(builder_, Operation::kImageLoad, call_.result_type(),
                           {builder_.getInt32(binding), Coordinates(call_[1])});
  }

  absl::StatusOr<Value*> StoreRaw() {
    ASSIGN_OR_RETURN(const uint32_t binding, BindRaw(Access::kWrite));
    return Store(binding, call_[2], /*is_signed=*/false);
  }

  BuiltinCall& call_;
  llvm::IRBuilderBase& builder_;
  const uint32_t argument_;
  program::Kernel& kernel_;
};

absl::Status LowerCall(llvm::CallInst& instruction, program::Kernel& kernel) {
  const auto* image = llvm::dyn_cast<llvm::Argument>(
      instruction.getArgOperand(*library::ImageParameter(*instruction.getCalledFunction())));
  if (image == nullptr) {
    return frontend::ErrorAt(*instruction.getFunction(), "an image must be a kernel argument");
  }
  const auto prototype = library::Prototype::Of(instruction.getCalledFunction()->getName());
  BuiltinCall call(instruction, prototype);
  ASSIGN_OR_RETURN(Value * result, ImageCall(call, image->getArgNo(), kernel).Lower());
  if (result == nullptr) return absl::OkStatus();
  if (!instruction.use_empty()) instruction.replaceAllUsesWith(result);
  instruction.eraseFromParent();
  return absl::OkStatus();
}

// An event carries nothing, and a sampler has no use left, so neither needs computing or storing.
void RemoveOpaqueValues(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    Type* type = store != nullptr ? store->getValueOperand()->getType() : instruction.getType();
    if (!type->isTargetExtTy()) continue;
    if (store == nullptr) {
      const bool is_unknown_call =
          llvm::isa<llvm::CallInst>(instruction) && !AsSamplerLiteral(&instruction);
      if (is_unknown_call) continue;
      instruction.replaceAllUsesWith(llvm::PoisonValue::get(type));
    }
    instruction.eraseFromParent();
  }
}

}  // namespace

absl::Status LowerImages(llvm::Function& function, program::Kernel& kernel) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && library::TakesImage(*call->getCalledFunction())) {
      RETURN_IF_ERROR(LowerCall(*call, kernel));
    }
  }
  RemoveOpaqueValues(function);
  return absl::OkStatus();
}

}  // namespace cruller::lowering
