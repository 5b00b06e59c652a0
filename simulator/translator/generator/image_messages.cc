// Code for sampler and typed messages, specialised on format, tiling and sampler state. It gives
// the same bits as the units, and never calls them.
#include <algorithm>
#include <bit>

#include "simulator/translator/generator/message_site.h"

namespace cruller::simulator::jit {
namespace {

using hardware::AddressMode;
using hardware::FormatInfo;
using hardware::Message;
using hardware::MessageKind;
using hardware::Numeric;
using hardware::SamplerOperation;
using llvm::Value;
using Position = std::array<Value*, 3>;
namespace header = hardware::header;
namespace intrinsic = llvm::Intrinsic;

// Works on one group of lanes. Channels are 32-bit integers, which may hold the bits of floats.
class Texels {
 public:
  Texels(Emitter& e, size_t image, int lanes)
      : e_(e),
        b_(e.b),
        kind_(*e.specialization.images[image]),
        format_(*kind_.format),
        parameters_(offsetof(Context, images) + image * sizeof(ImageParameters)),
        lanes_(lanes),

        integers_(LanesOf(b_.getInt32Ty(), lanes)),
        floats_(LanesOf(b_.getFloatTy(), lanes)) {}

  Values Load(const Position& at, bool zero_outside, Value* enabled) {
    const auto gather = [&] {
      return Values{
          Gather(e_, PointersTo(at, Inside(at), offsetof(Context, zeros)), StoredType(), Dwords())};
    };
    const std::optional<Run> run = FindRun(at, enabled);
    const auto load = [&] {
      return LoadRun(e_, Start(*run), LanesOf(StoredType(), lanes_ * Dwords()), 1, AheadBytes());
    };
    Values color = Select(Unpack((run ? e_.Choose(run->holds, load, gather) : gather())[0]));
    for (int channel = 0; channel < 4 && zero_outside; ++channel) {
      if (kind_.swizzle.Source(channel) == Swizzle::kOne)
        color[channel] = b_.CreateAnd(color[channel], Inside(at));
    }
    return color;
  }

  // `color` has a value for each of `channels`, and those reach every place in the texel.
  void Store(const Position& at, const Values& color, uint32_t channels, Value* enabled) {
    Values dwords(Dwords(), nullptr);
    const uint32_t bits = 8 * format_.channel_bytes;
    for (uint32_t place = 0; place < format_.channel_count(); ++place) {
      Value* stored = Encode(color[kind_.swizzle.Writer(static_cast<int>(place), channels)]);
      Value*& dword = dwords[place * bits / 32];
      dword = dword ? b_.CreateOr(dword, b_.CreateShl(stored, place * bits % 32)) : stored;
    }

    Value* texels = Join(e_, dwords);
    texels = b_.CreateTrunc(texels, texels->getType()->getWithNewType(StoredType()));
    const auto scatter = [&] {
      Value* mask = e_.And(Inside(at), enabled);
      Scatter(e_, PointersTo(at, mask, offsetof(Context, trash)), texels);
      e_.CountWritten(mask, lanes_, format_.texel_bytes());
      return Values();
    };
    const std::optional<Run> run = FindRun(at, nullptr);
    const auto store = [&] {
      StoreRun(e_, Start(*run), texels, AheadBytes());
      e_.CountWritten(nullptr, lanes_, format_.texel_bytes());
      return Values();
    };
    run ? e_.Choose(b_.CreateAnd(run->holds, e_.All(enabled)), store, scatter) : scatter();
  }

  Values Sample(const Position& coordinates, size_t sampler) {
    sampler_ = &*e_.specialization.samplers[sampler];
    border_ = offsetof(Context, borders) + sampler * sizeof(Color);
    const bool linear = sampler_->linear && !format_.is_integer();
    Position at = {};
    for (int axis = 0; axis < kind_.axes; ++axis) {
      Value* coordinate = b_.CreateBitCast(coordinates[axis], floats_);
      if (axis == kind_.spatial_axes) {
        Value* layer = b_.CreateUnaryIntrinsic(intrinsic::roundeven, Limit(coordinate));
        at[axis] = Confine(b_.CreateFPToSI(layer, integers_), AddressMode::kClamp, axis);
        break;
      }
      const AddressMode mode = sampler_->address_modes[axis];
      Value* texels = ToTexels(coordinate, mode, axis);
      Value* position = Limit(linear ? b_.CreateFSub(texels, Float(0.5)) : texels);
      Value* whole = b_.CreateUnaryIntrinsic(intrinsic::floor, position);
      Value* index = b_.CreateFPToSI(whole, integers_);
      at[axis] = Confine(index, mode, axis);
      high_[axis] = Confine(b_.CreateAdd(index, Integer(1)), mode, axis);
      weight_[axis] = b_.CreateFSub(position, whole);
    }
    return Select(Filter(at, linear ? kind_.spatial_axes : 0));
  }

 private:
  // Texels that are next to each other in memory.
  struct Run {
    Position first = {};
    Value* holds = nullptr;
  };

  Value* Integer(int64_t value) {
    return llvm::ConstantInt::get(integers_, static_cast<uint32_t>(value));
  }
  Value* Float(double value) { return llvm::ConstantFP::get(floats_, value); }
  Value* BitsOf(Value* floats) { return b_.CreateBitCast(floats, integers_); }
  Value* Parameter(size_t offset) {
    return Splat(b_, e_.LoadInvariant(b_.getInt32Ty(), parameters_ + offset), lanes_);
  }
  Value* Size(int axis) {
    return Parameter(offsetof(ImageParameters, size) + axis * sizeof(uint32_t));
  }
  Value* Host() {
    return e_.LoadInvariant(b_.getPtrTy(), parameters_ + offsetof(ImageParameters, host));
  }
  int Dwords() const { return std::max(static_cast<int>(format_.texel_bytes()) / 4, 1); }
  llvm::Type* StoredType() { return b_.getIntNTy(8 * std::min(format_.texel_bytes(), 4U)); }

  // A NaN gives the bound.
  Value* AtLeast(Value* x, double bound) {
    return b_.CreateSelect(b_.CreateFCmpOGT(x, Float(bound)), x, Float(bound));
  }
  Value* AtMost(Value* x, double bound) {
    return b_.CreateSelect(b_.CreateFCmpOLT(x, Float(bound)), x, Float(bound));
  }
  Value* Limit(Value* x) { return AtMost(AtLeast(x, -kCoordinateLimit), kCoordinateLimit); }
  Value* Clamp(Value* x, Value* low, Value* high) {
    return b_.CreateBinaryIntrinsic(intrinsic::smin,
                                    b_.CreateBinaryIntrinsic(intrinsic::smax, x, low), high);
  }

  Value* InsideOn(const Position& at, int axis) {
    return e_.MaskOf(b_.CreateICmpULT(at[axis], Size(axis)));
  }
  Value* Inside(const Position& at) {
    Value* mask = nullptr;
    for (int axis = 0; axis < kind_.axes; ++axis) mask = e_.And(mask, InsideOn(at, axis));
    return mask;
  }

  // As hardware::TiledOffset, for one position or for all lanes.
  Value* Offsets(const Position& at) {
    const hardware::TileShape tile = hardware::ShapeOf(kind_.tiling);
    const auto split = [&](Value* value, uint32_t unit) {
      return std::pair(b_.CreateAnd(value, ~(unit - 1)), b_.CreateAnd(value, unit - 1));
    };
    const auto times = [&](Value* value, uint32_t factor) {
      return b_.CreateShl(value, std::countr_zero(factor));
    };
    const auto parameter = [&](size_t offset) {
      return Slice(b_, Parameter(offset), 0, LaneCount(at[0]));
    };
    const auto [column, in_column] = split(times(at[0], format_.texel_bytes()), tile.column_bytes);
    Value* offsets = b_.CreateAdd(times(column, tile.rows), in_column);
    if (kind_.axes == 1) return offsets;
    Value* row = at[1];
    if (kind_.axes == 3)
      row =
          b_.CreateAdd(row, b_.CreateMul(at[2], parameter(offsetof(ImageParameters, layer_rows))));
    const auto [top, in_tile] = split(row, tile.rows);
    return b_.CreateAdd(
        offsets, b_.CreateAdd(b_.CreateMul(top, parameter(offsetof(ImageParameters, pitch_bytes))),
                              times(in_tile, tile.column_bytes)));
  }

  // Lanes are expected to make a run if they step along a linear row, or down a tile's column.
  std::optional<Run> FindRun(const Position& at, Value* mask) {
    const hardware::TileShape tile = hardware::ShapeOf(kind_.tiling);
    const int along = kind_.tiling == hardware::Tiling::kLinear ? 0 : 1;
    if (along == 1 && tile.column_bytes != format_.texel_bytes()) return std::nullopt;
    Run run = {.holds = b_.getTrue()};
    for (int axis = 0; axis < kind_.axes; ++axis) {
      const std::optional<Progression> progression = FindProgression(b_, at[axis]);
      if (!progression || progression->Stride() != (axis == along ? 1 : 0)) return std::nullopt;
      const auto [first, confirmed] = Confirm(e_, at[axis], *progression, mask);
      Value* last = b_.CreateAdd(b_.CreateZExt(first, b_.getInt64Ty()),
                                 b_.getInt64(axis == along ? lanes_ - 1 : 0));
      Value* inside =
          b_.CreateICmpULT(last, b_.CreateZExt(Lane(b_, Size(axis), 0), b_.getInt64Ty()));
      run.first[axis] = first;
      run.holds = b_.CreateAnd(run.holds, b_.CreateAnd(confirmed, inside));
    }
    if (along == 1) {
      const uint32_t column_bytes = tile.column_bytes * tile.rows;
      Value* in_column = b_.CreateAnd(Offsets(run.first), column_bytes - 1);
      run.holds = b_.CreateAnd(
          run.holds,
          b_.CreateICmpULE(in_column, b_.getInt32(column_bytes - lanes_ * tile.column_bytes)));
    }
    return run;
  }

  Value* Start(const Run& run) {
    return b_.CreateGEP(b_.getInt8Ty(), Host(), b_.CreateZExt(Offsets(run.first), b_.getInt64Ty()));
  }

  int AheadBytes() const {
    return kind_.tiling == hardware::Tiling::kLinear ? kLinearAheadBytes : kTiledAheadBytes;
  }

  Values PointersTo(const Position& at, Value* mask, size_t otherwise_offset) {
    Values pointers = Pointers(e_, Host(), Offsets(at), mask, otherwise_offset);
    if (format_.texel_bytes() == kWideLaneBytes && sampler_ == nullptr)
      PrefetchLanes(e_, pointers, AheadBytes());
    return pointers;
  }

  // The places of lane-major texels.
  Values Unpack(Value* texels) {
    const Values dwords =
        Split(e_, b_.CreateZExt(texels, texels->getType()->getWithNewBitWidth(32)), Dwords());
    const uint32_t bits = 8 * format_.channel_bytes;
    Values places;
    for (uint32_t place = 0; place < format_.channel_count(); ++place) {
      Value* stored = dwords[place * bits / 32];
      const bool is_signed =
          format_.numeric == Numeric::kSint || format_.numeric == Numeric::kSnorm;
      if (bits < 32 && is_signed) {
        stored = b_.CreateAShr(b_.CreateShl(stored, 32 - bits - place * bits % 32), 32 - bits);
      } else if (bits < 32) {
        stored = b_.CreateAnd(b_.CreateLShr(stored, place * bits % 32), (1U << bits) - 1);
      }
      const bool linear_alpha = format_.numeric == Numeric::kSrgb && place == 3;
      places.push_back(Decode(linear_alpha ? Numeric::kUnorm : format_.numeric, stored));
    }
    return places;
  }

  // With the reciprocal in two parts, this is correctly rounded for all 8- and 16-bit values.
  Value* Divide(Value* stored, uint32_t divisor) {
    const double reciprocal = 1.0 / divisor;
    const auto high = static_cast<float>(reciprocal);
    Value* x = b_.CreateSIToFP(stored, floats_);
    return b_.CreateIntrinsic(
        intrinsic::fma, floats_,
        {x, Float(high), b_.CreateFMul(x, Float(static_cast<float>(reciprocal - high)))});
  }

  uint32_t AllOnes() const { return ~uint32_t{0} >> (32 - 8 * format_.channel_bytes); }

  Value* Decode(Numeric numeric, Value* stored) {
    switch (numeric) {
      case Numeric::kUnorm:
        return BitsOf(Divide(stored, AllOnes()));
      case Numeric::kSnorm:
        return BitsOf(AtLeast(Divide(stored, AllOnes() >> 1), -1));
      case Numeric::kSrgb: {
        Value* table = e_.ConstantTable("srgb", SrgbTable());
        return Gather(e_, Pointers(e_, table, b_.CreateShl(stored, 2), nullptr, 0), b_.getInt32Ty(),
                      1);
      }
      case Numeric::kFloat:
        if (format_.channel_bytes == 4) return stored;
        stored = b_.CreateTrunc(stored, LanesOf(b_.getInt16Ty(), lanes_));
        return BitsOf(
            b_.CreateFPExt(b_.CreateBitCast(stored, LanesOf(b_.getHalfTy(), lanes_)), floats_));
      default:
        return stored;
    }
  }

  Value* Encode(Value* channel) {
    if (format_.channel_bytes == 4) return channel;
    const int64_t signed_max = AllOnes() >> 1;
    Value* x = b_.CreateBitCast(channel, floats_);
    const auto scale = [&](Value* low_bounded, int64_t factor) {
      Value* scaled = b_.CreateFMul(AtMost(low_bounded, 1), Float(static_cast<double>(factor)));
      return b_.CreateFPToSI(b_.CreateUnaryIntrinsic(intrinsic::roundeven, scaled), integers_);
    };
    switch (format_.numeric) {
      case Numeric::kUint:
        return b_.CreateBinaryIntrinsic(intrinsic::umin, channel, Integer(AllOnes()));
      case Numeric::kSint:
        return b_.CreateAnd(Clamp(channel, Integer(-signed_max - 1), Integer(signed_max)),
                            AllOnes());
      case Numeric::kUnorm:
        return scale(AtLeast(x, 0), AllOnes());
      case Numeric::kSnorm:
        x = b_.CreateSelect(b_.CreateFCmpORD(x, x), x, Float(0));
        return b_.CreateAnd(scale(AtLeast(x, -1), signed_max), AllOnes());
      default:
        x = b_.CreateFPTrunc(x, LanesOf(b_.getHalfTy(), lanes_));
        return b_.CreateZExt(b_.CreateBitCast(x, LanesOf(b_.getInt16Ty(), lanes_)), integers_);
    }
  }

  Values Select(const Values& places) {
    Values color;
    for (int channel = 0; channel < 4; ++channel) {
      const int source = kind_.swizzle.Source(channel);
      Value* one = format_.is_integer() ? Integer(1) : BitsOf(Float(1));
      color.push_back(source >= 0 ? places[source] : source == Swizzle::kOne ? one : Integer(0));
    }
    return color;
  }

  Value* ToTexels(Value* x, AddressMode mode, int axis) {
    if (!sampler_->normalized) return x;
    if (mode == AddressMode::kWrap)
      x = b_.CreateFSub(x, b_.CreateUnaryIntrinsic(intrinsic::floor, x));
    if (mode == AddressMode::kMirror) {
      Value* turns = b_.CreateUnaryIntrinsic(intrinsic::roundeven, b_.CreateFMul(x, Float(0.5)));
      x = b_.CreateUnaryIntrinsic(intrinsic::fabs,
                                  b_.CreateFSub(x, b_.CreateFMul(turns, Float(2))));
    }
    return b_.CreateFMul(x, b_.CreateSIToFP(Size(axis), floats_));
  }

  Value* Confine(Value* index, AddressMode mode, int axis) {
    if (mode == AddressMode::kClampBorder) return index;
    Value* size = Size(axis);
    if (mode == AddressMode::kWrap) {
      Value* down =
          b_.CreateSelect(b_.CreateICmpSGE(index, size), b_.CreateSub(index, size), index);
      index = b_.CreateSelect(b_.CreateIsNeg(index), b_.CreateAdd(index, size), down);
    }
    return Clamp(index, Integer(0), b_.CreateSub(size, Integer(1)));
  }

  Values FetchOrBorder(const Position& at) {
    Value* inside = nullptr;
    for (int axis = 0; axis < kind_.spatial_axes; ++axis) {
      if (sampler_->address_modes[axis] == AddressMode::kClampBorder)
        inside = e_.And(inside, InsideOn(at, axis));
    }
    Values places = Unpack(
        Gather(e_, PointersTo(at, inside, offsetof(Context, zeros)), StoredType(), Dwords()));
    const Places channels = BorderOf(format_, {0, 1, 2, 3});
    for (size_t place = 0; place < places.size() && inside != nullptr; ++place) {
      Value* border =
          e_.LoadInvariant(b_.getInt32Ty(), border_ + channels[place] * sizeof(uint32_t));
      places[place] =
          b_.CreateSelect(e_.Conditions(inside), places[place], Splat(b_, border, lanes_));
    }
    return places;
  }

  // Interpolates along the first `axes` axes.
  Values Filter(Position at, int axes) {
    if (axes == 0) return FetchOrBorder(at);
    Values places = Filter(at, axes - 1);
    at[axes - 1] = high_[axes - 1];
    const Values high = Filter(at, axes - 1);
    Value* weight = weight_[axes - 1];
    for (size_t place = 0; place < places.size(); ++place) {
      Value* from_low =
          b_.CreateFMul(b_.CreateBitCast(places[place], floats_), b_.CreateFSub(Float(1), weight));
      places[place] = BitsOf(
          b_.CreateFAdd(from_low, b_.CreateFMul(b_.CreateBitCast(high[place], floats_), weight)));
    }
    return places;
  }

  Emitter& e_;
  Builder& b_;
  const ImageKind& kind_;
  const FormatInfo& format_;
  const size_t parameters_;
  const int lanes_;

  llvm::Type* const integers_;
  llvm::Type* const floats_;

  const SamplerKind* sampler_ = nullptr;
  size_t border_ = 0;
  Position high_ = {};
  Position weight_ = {};
};

bool IsZero(Value* value) {
  auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  return constant != nullptr && constant->isNullValue();
}

// Which operands are u, v and r; nothing if the message may name another level than the first.
std::optional<std::array<int, 3>> CoordinateOperands(MessageSite& site) {
  const Message& m = site.message;
  if (m.kind == MessageKind::kTyped) {
    if (IsZero(site.Address(3))) return {{0, 1, 2}};
    return std::nullopt;
  }
  const hardware::MessageSet& set = site.e.outline.operations[site.step].step.gen->messages;
  switch (m.sampler_operation) {
    case SamplerOperation::kLoad:
      if (IsZero(site.Address(set.load_lod_operand)))
        return {{set.LoadOperand(0), set.LoadOperand(1), set.LoadOperand(2)}};
      return std::nullopt;
    case SamplerOperation::kSampleLod:
      return {{1, 2, 3}};
    case SamplerOperation::kResourceInfo:
      return std::nullopt;
    default:
      return {{0, 1, 2}};
  }
}

// The channels that the message moves; nothing if its header is not known to be a plain one.
std::optional<uint32_t> ChannelsOf(MessageSite& site, bool samples) {
  const Message& m = site.message;
  if (!m.header) return m.channels;
  if (m.kind != MessageKind::kSampler) return std::nullopt;
  auto* control = llvm::dyn_cast<llvm::ConstantInt>(site.Header(header::kSamplerControlDword));
  const Origin table =
      site.e.registers.contents()[site.operands.PayloadByte(0) + 4 * header::kSamplerStateDword];
  if (control == nullptr || (control->getZExtValue() & header::kTexelOffsetsMask) != 0 ||
      (samples && table != site.e.sampler_table)) {
    return std::nullopt;
  }
  return header::SamplerChannels(control->getZExtValue());
}

bool WritesWholeTexels(const ImageKind& kind, uint32_t channels) {
  for (uint32_t place = 0; place < kind.format->channel_count(); ++place) {
    if (kind.swizzle.Writer(static_cast<int>(place), channels) < 0) return false;
  }
  return true;
}

}  // namespace

bool EmitImageMessage(MessageSite& site) {
  Emitter& e = site.e;
  const Message& m = site.message;
  const std::vector<ImageUse>& uses = e.outline.images;
  const size_t image = std::find(uses.begin(), uses.end(), ImageUse::Of(m)) - uses.begin();
  if (image == uses.size() || !e.specialization.images[image] || m.half_results ||
      site.instruction.execution_size != site.lanes) {
    return false;
  }
  const bool samples = m.kind == MessageKind::kSampler && !hardware::IsLoad(m.sampler_operation);
  const auto operands = CoordinateOperands(site);
  const std::optional<uint32_t> channels = ChannelsOf(site, samples);
  if (!operands || !channels || (samples && !e.specialization.samplers[m.sampler]) ||
      (m.write && !WritesWholeTexels(*e.specialization.images[image], *channels))) {
    return false;
  }

  // The response may overwrite the payload.
  const Position coordinates = {site.Address((*operands)[0]), site.Address((*operands)[1]),
                                site.Address((*operands)[2])};
  const int count = site.group_lanes;
  for (int first = 0; first < site.lanes; first += count) {
    Texels texels(e, image, count);
    Position at;
    for (size_t axis = 0; axis < at.size(); ++axis)
      at[axis] = Slice(e.b, coordinates[axis], first, count);
    Values color(4);
    if (!m.write)
      color = samples
                  ? texels.Sample(at, m.sampler)
                  : texels.Load(at, m.kind == MessageKind::kTyped,
                                site.enabled ? Slice(e.b, site.enabled, first, count) : nullptr);
    uint32_t rest = *channels;
    for (int operand = 0; operand < std::popcount(m.channels) && rest != 0;
         ++operand, rest &= rest - 1) {
      Value*& channel = color[std::countr_zero(rest)];
      if (m.write) {
        channel = site.Data(operand, first, count);
      } else {
        site.Respond(operand, first, channel);
      }
    }
    if (m.write) texels.Store(at, color, *channels, site.enabled);
  }
  return true;
}

}  // namespace cruller::simulator::jit
