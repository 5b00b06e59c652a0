// Lowers the image operations. README.md says how the driver lays out each geometry.
#include <algorithm>
#include <string>
#include <vector>

#include "backend/lowering/operations.h"
#include "backend/ptx/builder.h"
#include "backend/ptx/passes.h"
#include "backend/ptx/texel_format.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace cruller::ptx {
namespace {

using llvm::Value;
using lowering::Operation;
using program::Geometry;
using program::SlotKind;
using Values = llvm::SmallVector<Value*, 4>;

constexpr uint32_t kTexelSizes[] = {4, 16, 8, 2, 1};
// The last stands for the rest, which are 2D arrays in CUDA.
constexpr uint32_t kSurfaceGeometries[] = {uint32_t(Geometry::k2dArray), uint32_t(Geometry::k3d),
                                           uint32_t(Geometry::k2d)};
// Above this, compiling a kernel twice costs much and its format code matters little.
constexpr size_t kMaxInstructionsToCopy = 1000;

template <typename T>
uint32_t FindOrAppend(std::vector<T>& list, const T& value) {
  const size_t index = std::find(list.begin(), list.end(), value) - list.begin();
  if (index == list.size()) list.push_back(value);
  return index;
}

// The registers `first` to `first + count - 1` of an instruction, as a PTX vector.
std::string RegisterList(size_t first, size_t count) {
  std::string list = "{";
  for (size_t i = 0; i < count; ++i) list += (i == 0 ? "$" : ", $") + std::to_string(first + i);
  return list + "}";
}

// The object and coordinates that a texture or surface instruction takes.
struct Location {
  std::string Text(size_t first_register) const {
    return "[$" + std::to_string(first_register) + ", " +
           RegisterList(first_register + 1, operands.size() - 1) + "]";
  }

  std::string shape;
  Values operands;
};

// `at` has x, y and z as the CUDA array sees them.
Location Locate(Geometry geometry, Value* object, const Values& at) {
  switch (geometry) {
    case Geometry::k1dBuffer:
      return {"1d", {object, at[0]}};
    case Geometry::k2dArray:
      return {"a2d", {object, at[2], at[0], at[1], at[1]}};
    case Geometry::k3d:
      return {"3d", {object, at[0], at[1], at[2], at[2]}};
    default:
      return {"2d", {object, at[0], at[1]}};
  }
}

size_t WordCount(uint32_t size_bytes) { return std::max(size_bytes / 4, 1u); }

std::string SurfaceType(uint32_t size_bytes) {
  if (size_bytes > 4) return "v" + std::to_string(WordCount(size_bytes)) + ".b32";
  return "b" + std::to_string(8 * size_bytes);
}

// Writes the code of one operation on one image binding. A plain image is RGBA and, where that
// matters and can be, opaque.
class ImageAccess {
 public:
  ImageAccess(llvm::CallInst& call, program::Kernel& kernel, uint32_t image, bool is_plain)
      : b_(&call),
        kernel_(kernel),
        image_(image),
        argument_(kernel.images[image].argument),
        geometry_(kernel.arguments[argument_].geometry),
        raw_block_bytes_(kernel.images[image].raw_block_bytes),
        is_plain_(is_plain),
        format_(b_, argument_, is_plain),
        at_(b_.CreateElements(call.getArgOperand(1))) {}

  Value* Sample(uint32_t pair, llvm::Type* color_type) {
    llvm::Type* channel = color_type->getScalarType();
    const bool is_filtered = geometry_ != Geometry::k1dBuffer;
    const Values at = is_filtered ? TextureCoordinates(pair) : at_;
    const Location location =
        Locate(geometry_, Slot(b_.getInt64Ty(), SlotKind::kTextureObject, pair), at);
    // Naming the only level is faster than leaving it out. The read is pure, because nothing may
    // write a sampled image during the kernel.
    Value* channels = b_.CreateInstruction(
        (is_filtered ? "tex.level." : "tex.") + location.shape +
            (channel->isFloatTy() ? ".v4.f32" : ".v4.u32") + (is_filtered ? ".f32 " : ".s32 ") +
            RegisterList(0, 4) + ", " + location.Text(4) + (is_filtered ? ", 0.0;" : ";"),
        llvm::StructType::get(channel, channel, channel, channel), location.operands,
        Builder::Effect::kPure);
    return format_.ColorFromChannels(channels);
  }

  Value* Load(llvm::Type* color_type) {
    if (raw_block_bytes_ != 0) {
      return b_.CreateCases(
          Property(SlotKind::kImageGeometry), kSurfaceGeometries,
          [&](uint32_t each) { return LoadSurface(Geometry(each), raw_block_bytes_); });
    }
    if (!IsReadWrite()) {
      const program::Sampler nearest = {.addressing = program::Addressing::kClamp};
      const uint32_t sampler = FindOrAppend(kernel_.samplers, {true, nearest.Bits()});
      return Sample(FindOrAppend(kernel_.pairs, {image_, sampler}), color_type);
    }
    // The texture cache would not see the kernel's own writes.
    Value* bits =
        AccessTexel([&](uint32_t size_bytes) { return LoadSurface(geometry_, size_bytes); },
                    [&](uint32_t size_bytes, Value* texel) { return LoadView(size_bytes, texel); },
                    llvm::Constant::getNullValue(llvm::FixedVectorType::get(b_.getInt32Ty(), 4)));
    return format_.ColorFromBits(bits, color_type);
  }

  void Store(Value* color, bool is_signed) {
    if (raw_block_bytes_ != 0) {
      b_.CreateCases(Property(SlotKind::kImageGeometry), kSurfaceGeometries, [&](uint32_t each) {
        StoreSurface(Geometry(each), raw_block_bytes_, color);
        return nullptr;
      });
      return;
    }
    if (is_plain_ && geometry_ != Geometry::k1dBuffer) {
      format_.BitsFromColor(color, is_signed, [&](Value* bits, program::ChannelType type) {
        StoreSurface(geometry_,
                     program::ImageFormat{program::ChannelOrder::kRgba, type}.texel_bytes(), bits);
        return nullptr;
      });
      return;
    }
    Value* bits = format_.BitsFromColor(color, is_signed, [](Value* bits, auto) { return bits; });
    AccessTexel(
        [&](uint32_t size_bytes) {
          StoreSurface(geometry_, size_bytes, bits);
          return nullptr;
        },
        [&](uint32_t size_bytes, Value* texel) {
          StoreView(size_bytes, texel, bits);
          return nullptr;
        },
        nullptr);
  }

 private:
  bool IsReadWrite() const {
    return kernel_.arguments[argument_].access == program::Access::kReadWrite;
  }

  Value* Slot(llvm::Type* type, SlotKind kind, uint32_t index) {
    return lowering::CreateSlotRead(b_, type, kind, index);
  }
  Value* Property(SlotKind kind) { return Slot(b_.getInt32Ty(), kind, argument_); }

  Value* IsNormalized(const program::SamplerBinding& sampler) {
    Value* bits = sampler.is_literal ? b_.getInt32(sampler.value)
                                     : Slot(b_.getInt32Ty(), SlotKind::kSamplerBits, sampler.value);
    return b_.CreateIsNotNull(b_.CreateAnd(bits, program::Sampler::kNormalizedBit));
  }

  Value* Layer(Value* coordinate, Value* layer_count) {
    if (coordinate->getType()->isFloatTy()) {
      coordinate = b_.CreateInstruction("cvt.rni.s32.f32 $0, $1;", b_.getInt32Ty(), coordinate,
                                        Builder::Effect::kPure);
    }
    return b_.CreateClamp(coordinate, b_.getInt32(0), b_.CreateSub(layer_count, b_.getInt32(1)));
  }

  // Floats, since a fetch at integer coordinates ignores the addressing mode.
  Values TextureCoordinates(uint32_t pair) {
    llvm::Type* real = b_.getFloatTy();
    Value* half = llvm::ConstantFP::get(real, 0.5);
    Values at = at_;
    for (Value*& coordinate : at) {
      if (coordinate->getType() != real) coordinate = b_.CreateSIToFP(coordinate, real);
    }
    if (geometry_ == Geometry::k1d) at[1] = half;
    if (geometry_ == Geometry::k2dArray) at[2] = Layer(at_[2], Property(SlotKind::kImageExtentZ));
    if (geometry_ == Geometry::k1dArray) {
      // At the centre of a row, filtering takes nothing from its neighbours.
      Value* rows = Property(SlotKind::kImageExtentY);
      Value* centre = b_.CreateFAdd(b_.CreateSIToFP(Layer(at_[1], rows), real), half);
      at[1] = b_.CreateSelect(IsNormalized(kernel_.samplers[kernel_.pairs[pair].sampler]),
                              b_.CreateFDiv(centre, b_.CreateSIToFP(rows, real)), centre);
    }
    return at;
  }

  Location LocateInSurface(Geometry geometry, uint32_t size_bytes) {
    Values at = at_;
    at[0] = b_.CreateMul(at[0], b_.getInt32(size_bytes));
    return Locate(geometry, Slot(b_.getInt64Ty(), SlotKind::kSurfaceObject, image_), at);
  }

  Value* WidenToBits(Values words) {
    words.resize(4, b_.getInt32(0));
    return b_.CreateVector(words);
  }

  Value* LoadSurface(Geometry geometry, uint32_t size_bytes) {
    const Location location = LocateInSurface(geometry, size_bytes);
    const size_t count = WordCount(size_bytes);
    llvm::Type* type = b_.getInt32Ty();
    if (count > 1) type = llvm::StructType::get(b_.getContext(), std::vector(count, type));
    Value* words = b_.CreateInstruction(
        "suld.b." + location.shape + (IsReadWrite() ? ".cv." : ".") + SurfaceType(size_bytes) +
            ".zero " + RegisterList(0, count) + ", " + location.Text(count) + ";",
        type, location.operands,
        IsReadWrite() ? Builder::Effect::kTouchesMemory : Builder::Effect::kPure);
    return WidenToBits(count > 1 ? b_.CreateElements(words) : Values{words});
  }

  void StoreSurface(Geometry geometry, uint32_t size_bytes, Value* bits) {
    const Location location = LocateInSurface(geometry, size_bytes);
    const size_t count = WordCount(size_bytes);
    Values operands = b_.CreateElements(bits);
    operands.truncate(count);
    operands.append(location.operands);
    b_.CreateInstruction("sust.b." + location.shape + "." + SurfaceType(size_bytes) + ".zero " +
                             location.Text(count) + ", " + RegisterList(0, count) + ";",
                         b_.getVoidTy(), operands, Builder::Effect::kTouchesMemory);
  }

  Value* LoadView(uint32_t size_bytes, Value* texel) {
    const llvm::Align alignment(size_bytes);
    if (size_bytes <= 4) {
      Value* word = b_.CreateAlignedLoad(b_.getIntNTy(8 * size_bytes), texel, alignment);
      return WidenToBits({b_.CreateZExt(word, b_.getInt32Ty())});
    }
    auto* type = llvm::FixedVectorType::get(b_.getInt32Ty(), WordCount(size_bytes));
    return WidenToBits(b_.CreateElements(b_.CreateAlignedLoad(type, texel, alignment)));
  }

  void StoreView(uint32_t size_bytes, Value* texel, Value* bits) {
    Values words = b_.CreateElements(bits);
    words.truncate(WordCount(size_bytes));
    Value* value = size_bytes <= 4 ? b_.CreateTrunc(words[0], b_.getIntNTy(8 * size_bytes))
                                   : b_.CreateVector(words);
    b_.CreateAlignedStore(value, texel, llvm::Align(size_bytes));
  }

  // Branches to the access that suits the image's storage and texel size. Like a surface, a view
  // ignores an access that is out of range, which then has the value `outside`.
  Value* AccessTexel(llvm::function_ref<Value*(uint32_t size_bytes)> in_surface,
                     llvm::function_ref<Value*(uint32_t size_bytes, Value* texel)> in_view,
                     Value* outside) {
    Value* texel_bytes = format_.TexelBytes();
    const auto surface = [&] { return b_.CreateCases(texel_bytes, kTexelSizes, in_surface); };
    if (geometry_ != Geometry::k2d && geometry_ != Geometry::k1dBuffer) return surface();

    Value* start = Slot(b_.getPtrTy(lowering::kGlobalSpace), SlotKind::kAddress, argument_);
    const auto view = [&] {
      const auto product = [&](Value* left, Value* right) {
        return b_.CreateMul(b_.CreateZExt(left, b_.getInt64Ty()),
                            b_.CreateZExt(right, b_.getInt64Ty()));
      };
      Value* texel =
          b_.CreatePtrAdd(start, b_.CreateAdd(product(at_[1], Property(SlotKind::kImageRowPitch)),
                                              product(at_[0], texel_bytes)));
      Value* in_range = b_.CreateAnd(b_.CreateICmpULT(at_[0], Property(SlotKind::kImageExtentX)),
                                     b_.CreateICmpULT(at_[1], Property(SlotKind::kImageExtentY)));
      const auto inside = [&] {
        return b_.CreateCases(texel_bytes, kTexelSizes,
                              [&](uint32_t size_bytes) { return in_view(size_bytes, texel); });
      };
      return b_.CreateIf(in_range, inside, [&] { return outside; });
    };
    if (geometry_ == Geometry::k1dBuffer) return view();
    return b_.CreateIf(b_.CreateIsNull(start), surface, view);
  }

  Builder b_;
  program::Kernel& kernel_;
  const uint32_t image_;
  const uint32_t argument_;
  const Geometry geometry_;
  const uint32_t raw_block_bytes_;
  const bool is_plain_;
  TexelFormat format_;
  const Values at_;
};

void LowerOperations(llvm::ArrayRef<llvm::BasicBlock*> blocks, program::Kernel& kernel,
                     bool are_plain) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::BasicBlock* block : blocks) {
    for (llvm::Instruction& instruction : *block) {
      const auto operation = lowering::OperationOf(instruction);
      if (operation == Operation::kImageSample || operation == Operation::kImageLoad ||
          operation == Operation::kImageStore) {
        calls.push_back(llvm::cast<llvm::CallInst>(&instruction));
      }
    }
  }
  for (llvm::CallInst* call : calls) {
    const auto operation = lowering::OperationOf(*call);
    const uint32_t index = lowering::ConstantArgument(*call, 0);
    const uint32_t image = operation == Operation::kImageSample ? kernel.pairs[index].image : index;
    ImageAccess access(*call, kernel, image, are_plain);
    if (operation == Operation::kImageSample) {
      call->replaceAllUsesWith(access.Sample(index, call->getType()));
    } else if (operation == Operation::kImageLoad) {
      call->replaceAllUsesWith(access.Load(call->getType()));
    } else {
      access.Store(call->getArgOperand(2), lowering::ConstantArgument(*call, 3) != 0);
    }
    call->eraseFromParent();
  }
}

Value* AreAllPlain(Builder& b, const program::Kernel& kernel) {
  Value* all = b.getTrue();
  for (const program::ImageBinding& image : kernel.images) {
    const auto require = [&](SlotKind kind, llvm::ConstantInt* value) {
      Value* slot = lowering::CreateSlotRead(b, value->getType(), kind, image.argument);
      all = b.CreateAnd(b.CreateICmpEQ(slot, value), all);
    };
    require(SlotKind::kImageChannelOrder, b.getInt32(uint32_t(program::ChannelOrder::kRgba)));
    if (image.access == program::Access::kWrite &&
        kernel.arguments[image.argument].geometry == Geometry::k2d) {
      require(SlotKind::kAddress, b.getInt64(0));
    }
  }
  return all;
}

using Blocks = llvm::SmallVector<llvm::BasicBlock*>;

// Splits the body from the allocas, and returns its blocks.
Blocks SeparateBody(llvm::Function& function) {
  llvm::BasicBlock& entry = function.getEntryBlock();
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::drop_begin(entry))) {
    if (llvm::isa<llvm::AllocaInst>(instruction)) instruction.moveBefore(&entry.front());
  }
  entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
  return Blocks(llvm::make_pointer_range(llvm::drop_begin(function)));
}

// Returns a copy of the body, which runs in its place when all the images are plain.
Blocks CopyForPlainImages(const Blocks& body, const program::Kernel& kernel) {
  llvm::Function& function = *body.front()->getParent();
  llvm::ValueToValueMapTy copies;
  Blocks copy;
  for (llvm::BasicBlock* block : body) {
    copy.push_back(llvm::CloneBasicBlock(block, copies, "", &function));
    copies[block] = copy.back();
  }
  llvm::remapInstructionsInBlocks(copy, copies);
  function.getEntryBlock().getTerminator()->eraseFromParent();
  Builder b(&function.getEntryBlock());
  b.CreateCondBr(AreAllPlain(b, kernel), copy.front(), body.front());
  return copy;
}

}  // namespace

void LowerImages(llvm::Function& function, program::Kernel& kernel) {
  if (kernel.images.empty()) return;
  const Blocks body = SeparateBody(function);
  const auto is_raw = [](const program::ImageBinding& image) { return image.raw_block_bytes != 0; };
  if (llvm::none_of(kernel.images, is_raw) &&
      function.getInstructionCount() <= kMaxInstructionsToCopy) {
    LowerOperations(CopyForPlainImages(body, kernel), kernel, /*are_plain=*/true);
  }
  LowerOperations(body, kernel, /*are_plain=*/false);
}

}  // namespace cruller::ptx
