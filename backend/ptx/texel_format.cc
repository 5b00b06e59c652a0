#include "backend/ptx/texel_format.h"

#include <initializer_list>

#include "backend/lowering/operations.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace cruller::ptx {
namespace {

using llvm::Value;
using program::ChannelOrder;
using program::ChannelType;
using enum ChannelOrder;
using enum ChannelType;

constexpr unsigned kChannels = 4;

template <typename... Types>
llvm::SmallVector<uint32_t> Cases(Types... types) {
  return {uint32_t(types)...};
}

// Tests one bit of a mask, whatever the number of choices. The values of either enumeration differ
// in their low five bits.
template <typename Enum>
Value* IsOneOf(Builder& b, Value* value, std::initializer_list<Enum> choices) {
  constexpr uint32_t kLowBits = 31;
  uint32_t mask = 0;
  for (const Enum choice : choices) mask |= 1u << (uint32_t(choice) & kLowBits);
  return b.CreateIsNotNull(
      b.CreateAnd(b.CreateShl(b.getInt32(1), b.CreateAnd(value, kLowBits)), mask));
}

Value* HasFourChannels(Builder& b, Value* order) {
  return IsOneOf(b, order, {kRgba, kBgra, kSrgba, kSbgra});
}

unsigned ChannelBits(ChannelType type) {
  return 8 * program::ImageFormat{kR, type}.channel_bytes();
}

bool IsSigned(ChannelType type) {
  return type == kSnorm8 || type == kSnorm16 || type == kSint8 || type == kSint16;
}

// The largest integer that a channel of fewer than 32 bits holds.
int32_t Largest(ChannelType type) { return (1 << (ChannelBits(type) - IsSigned(type))) - 1; }

llvm::VectorType* FourOf(llvm::Type* element) {
  return llvm::FixedVectorType::get(element, kChannels);
}

// Each channel as an integer whose low bits are those to store.
Value* Encode(Builder& b, Value* channels, ChannelType type) {
  llvm::Type* given = channels->getType();
  llvm::Type* words = FourOf(b.getInt32Ty());
  if (ChannelBits(type) == 32) return b.CreateBitCast(channels, words);
  if (type == kHalf) {
    Value* halves = b.CreateFPTrunc(channels, FourOf(b.getHalfTy()));
    return b.CreateZExt(b.CreateBitCast(halves, FourOf(b.getInt16Ty())), words);
  }
  if (given == words) {
    Value* high = llvm::ConstantInt::get(words, Largest(type));
    if (!IsSigned(type)) return b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, channels, high);
    return b.CreateClamp(channels, b.CreateNot(high), high);
  }
  const auto number = [&](double value) { return llvm::ConstantFP::get(given, value); };
  if (IsSigned(type)) {
    channels = b.CreateSelect(b.CreateFCmpUNO(channels, channels), number(0), channels);
    channels = b.CreateClamp(channels, number(-1), number(1));
  } else {
    auto elements = b.CreateElements(channels);
    for (Value*& element : elements) {
      element = b.CreateIntrinsic(llvm::Intrinsic::nvvm_saturate_f, {}, {element});
    }
    channels = b.CreateVector(elements);
  }
  // Adding this leaves the nearest integer in the low bits, faster than a conversion would.
  constexpr double kRoundingBias = 0x1.8p23;
  return b.CreateBitCast(
      b.CreateIntrinsic(llvm::Intrinsic::fma, {given},
                        {channels, number(Largest(type)), number(kRoundingBias)}),
      words);
}

// The inverse of `Encode`, from integers that are extended to 32 bits.
Value* Decode(Builder& b, Value* integers, ChannelType type, llvm::Type* color_type) {
  if (ChannelBits(type) == 32 || color_type == integers->getType()) {
    return b.CreateBitCast(integers, color_type);
  }
  if (type == kHalf) {
    Value* halves = b.CreateTrunc(integers, FourOf(b.getInt16Ty()));
    return b.CreateFPExt(b.CreateBitCast(halves, FourOf(b.getHalfTy())), color_type);
  }
  Value* fractions = b.CreateFDiv(b.CreateSIToFP(integers, color_type),
                                  llvm::ConstantFP::get(color_type, Largest(type)));
  return b.CreateMaxNum(fractions, llvm::ConstantFP::get(color_type, -1));
}

Value* Pack(Builder& b, Value* integers, ChannelType type) {
  const unsigned width = ChannelBits(type);
  if (width == 32) return integers;
  llvm::SmallVector<Value*, kChannels> words(kChannels, b.getInt32(0));
  unsigned at = 0;
  for (Value* integer : b.CreateElements(integers)) {
    Value* field = b.CreateShl(b.CreateAnd(integer, (1u << width) - 1), at % 32);
    words[at / 32] = b.CreateOr(field, words[at / 32]);
    at += width;
  }
  return b.CreateVector(words);
}

Value* Unpack(Builder& b, Value* bits, ChannelType type) {
  const unsigned width = ChannelBits(type);
  if (width == 32) return bits;
  llvm::SmallVector<Value*, kChannels> integers;
  for (unsigned at = 0; at < kChannels * width; at += width) {
    Value* top = b.CreateShl(b.CreateExtractElement(bits, at / 32), 32 - width - at % 32);
    integers.push_back(IsSigned(type) ? b.CreateAShr(top, 32 - width)
                                      : b.CreateLShr(top, 32 - width));
  }
  return b.CreateVector(integers);
}

llvm::SmallVector<uint32_t> FloatTypes() {
  return Cases(kUnorm8, kFloat, kHalf, kUnorm16, kSnorm8, kSnorm16);
}

}  // namespace

Value* TexelFormat::Order() {
  if (is_known_rgba_) return builder_.getInt32(uint32_t(kRgba));
  return lowering::CreateSlotRead(builder_, builder_.getInt32Ty(),
                                  program::SlotKind::kImageChannelOrder, argument_);
}

Value* TexelFormat::Type() {
  return lowering::CreateSlotRead(builder_, builder_.getInt32Ty(),
                                  program::SlotKind::kImageChannelType, argument_);
}

Value* TexelFormat::TexelBytes() {
  Builder& b = builder_;
  const auto one_two_or_four = [&](Value* is_two, Value* is_four) {
    return b.CreateSelect(is_four, b.getInt32(4),
                          b.CreateSelect(is_two, b.getInt32(2), b.getInt32(1)));
  };
  Value* order = Order();
  Value* type = Type();
  Value* channels = one_two_or_four(IsOneOf(b, order, {kRg}), HasFourChannels(b, order));
  Value* is_16 = IsOneOf(b, type, {kSnorm16, kUnorm16, kSint16, kUint16, kHalf});
  Value* is_32 = IsOneOf(b, type, {kSint32, kUint32, kFloat});
  return b.CreateMul(channels, one_two_or_four(is_16, is_32));
}

// Selects, not branches, so that a kernel's reads stay in flight together.
Value* TexelFormat::ColorFromChannels(Value* channels) {
  Builder& b = builder_;
  const auto c = b.CreateElements(channels);
  llvm::Type* type = c[0]->getType();
  Value* one = type->isFloatTy() ? llvm::ConstantFP::get(type, 1) : b.getInt32(1);
  Value* order = Order();
  const auto pick = [&](std::initializer_list<ChannelOrder> orders, Value* then, Value* otherwise) {
    return b.CreateSelect(IsOneOf(b, order, orders), then, otherwise);
  };
  // The third channel of CL_A is the 0 that its red must be.
  Value* red = pick({kBgra, kSbgra, kA}, c[2], c[0]);
  Value* green = pick({kIntensity, kLuminance}, c[0], c[1]);
  Value* blue = pick({kBgra, kSbgra, kIntensity, kLuminance}, c[0], c[2]);
  Value* alpha = b.CreateSelect(HasFourChannels(b, order), c[3], pick({kA, kIntensity}, c[0], one));
  return b.CreateVector({red, green, blue, alpha});
}

Value* TexelFormat::ColorFromBits(Value* bits, llvm::Type* color_type) {
  const auto types = color_type->isFPOrFPVectorTy()
                         ? FloatTypes()
                         : Cases(kUint8, kUint16, kSint8, kSint16, kUint32);
  return ColorFromChannels(builder_.CreateCases(Type(), types, [&](uint32_t each) {
    const auto type = ChannelType(each);
    return Decode(builder_, Unpack(builder_, bits, type), type, color_type);
  }));
}

Value* TexelFormat::BitsFromColor(Value* color, bool is_signed, BitsUser use) {
  Builder& b = builder_;
  const auto c = b.CreateElements(color);
  Value* order = Order();
  Value* is_reversed = IsOneOf(b, order, {kBgra, kSbgra});
  Value* first =
      b.CreateSelect(IsOneOf(b, order, {kA}), c[3], b.CreateSelect(is_reversed, c[2], c[0]));
  Value* channels = b.CreateVector({first, c[1], b.CreateSelect(is_reversed, c[0], c[2]), c[3]});

  const auto types = color->getType()->isFPOrFPVectorTy() ? FloatTypes()
                     : is_signed                          ? Cases(kSint8, kSint16, kSint32)
                                                          : Cases(kUint8, kUint16, kUint32);
  return b.CreateCases(Type(), types, [&](uint32_t each) {
    const auto type = ChannelType(each);
    return use(Pack(b, Encode(b, channels, type), type), type);
  });
}

}  // namespace cruller::ptx
