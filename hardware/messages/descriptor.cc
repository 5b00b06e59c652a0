// The bits of each message's descriptors. One description of each form serves both directions.
#include <algorithm>
#include <bit>
#include <initializer_list>
#include <type_traits>

#include "hardware/messages/message.h"
#include "support/text.h"

namespace cruller::hardware {
namespace {

struct Bits {
  int high;
  int low;

  constexpr uint32_t limit() const { return (uint32_t{2} << (high - low)) - 1; }
  constexpr uint32_t Get(uint32_t word) const { return word >> low & limit(); }
  constexpr uint32_t Put(uint32_t value) const { return (value & limit()) << low; }
};

// The extended descriptor.
constexpr Bits kFunction = {3, 0};
constexpr Bits kEndOfThread = {5, 5};
constexpr Bits kSecondLength = {9, 6};

// The descriptor.
constexpr Bits kSurface = {7, 0};
constexpr Bits kType = {18, 14};
constexpr Bits kHeader = {19, 19};
constexpr Bits kResponseLength = {24, 20};
constexpr Bits kFirstLength = {28, 25};

enum SharedFunction : uint8_t {
  kSamplerEngine = 2,
  kGateway = 3,
  kSamplerCache = 4,
  kRenderCache = 5,
  kThreadSpawner = 7,
  kConstantCache = 9,
  kDataPort0 = 10,
  kDataPort1 = 12,
};

// Copies fields from a message to descriptors, or back, and notes whether they all fitted.
class Codec {
 public:
  Codec() = default;
  explicit Codec(Descriptors descriptors) : decoding_(true), descriptors_(descriptors) {}

  bool ok() const { return ok_; }
  Descriptors descriptors() const { return descriptors_; }

  void Require(bool condition) { ok_ = ok_ && condition; }

  void Function(SharedFunction function) {
    if (!decoding_) descriptors_.extended = kFunction.Put(function);
    Require(kFunction.Get(descriptors_.extended) == function);
  }

  // A field that the form fixes.
  void Constant(Bits bits, uint32_t expected) {
    uint32_t code = expected;
    Code(bits, code);
    Require(code == expected);
  }

  // A member that the form fixes.
  template <typename T>
  void Implies(T& member, std::type_identity_t<T> value) {
    if (decoding_) member = value;
    Require(member == value);
  }

  // The field holds (member - base) / unit.
  template <typename T>
  void Number(Bits bits, T& member, uint32_t unit = 1, uint32_t base = 0) {
    uint32_t code = (static_cast<uint32_t>(member) - base) / unit;
    Code(bits, code);
    Implies(member, static_cast<T>(code * unit + base));
  }

  // The field holds `first` plus the member's place among `values`.
  template <typename T>
  void Choice(Bits bits, T& member, std::initializer_list<int> values, uint32_t first = 0) {
    uint32_t code = first + std::find(values.begin(), values.end(), member) - values.begin();
    Code(bits, code);
    Require(code - first < values.size());
    if (ok_) Implies(member, static_cast<T>(values.begin()[code - first]));
  }

  // The field has a bit set for each channel that is off.
  void Channels(Bits bits, uint8_t& channels) {
    uint32_t code = channels ^ bits.limit();
    Code(bits, code);
    Implies(channels, code ^ bits.limit());
    Require(channels != 0);
  }

 private:
  void Code(Bits bits, uint32_t& code) {
    if (decoding_) {
      code = bits.Get(descriptors_.descriptor);
    } else {
      Require(code <= bits.limit());
      descriptors_.descriptor |= bits.Put(code);
    }
  }

  bool decoding_ = false;
  bool ok_ = true;
  Descriptors descriptors_;
};

void ByteScatteredFields(Codec& c, Message& m) {
  if (m.a64) c.Constant({9, 8}, 0);
  c.Choice(m.a64 ? Bits{12, 12} : Bits{8, 8}, m.lanes, {8, 16});
  if (m.a64) return c.Choice({11, 10}, m.element_bytes, {1, 2, 4, 8});
  c.Choice({11, 10}, m.element_bytes, {1, 2, 4});
}

void ScatteredFields(Codec& c, Message& m) {
  if (m.a64) {
    c.Choice({9, 8}, m.element_bytes, {4, 8}, 1);
    c.Choice({11, 10}, m.elements, {1, 2, 4, 8});
    c.Choice({12, 12}, m.lanes, {8, 16});
  } else {
    c.Choice({11, 8}, m.lanes, {8, 16}, 2);
    c.Implies(m.element_bytes, 4);
    c.Implies(m.elements, 1);
  }
}

void UntypedFields(Codec& c, Message& m) {
  c.Channels({11, 8}, m.channels);
  c.Choice({13, 12}, m.lanes, {16, 8}, 1);
  // A write's channels are x, xy, xyz or xyzw.
  c.Require(!m.write || std::has_single_bit(m.channels + 1U));
}

template <bool kUnaligned, bool kUpperHalf>
void OwordFields(Codec& c, Message& m) {
  c.Implies(m.unaligned, kUnaligned);
  c.Implies(m.upper_half, kUpperHalf);
  if (m.a64) c.Constant({12, 11}, kUnaligned ? 1 : 0);
  if (kUpperHalf) {
    c.Choice({10, 8}, m.block_bytes, {16}, 1);
  } else {
    c.Choice({10, 8}, m.block_bytes, {16, -1, 32, 64, 128});
    c.Require(m.block_bytes <= 128);
  }
}

void HwordFields(Codec& c, Message& m) {
  c.Constant({12, 11}, 3);
  c.Choice({10, 8}, m.block_bytes, {32, 64, 128, 256});
}

void AtomicWidth(Codec& c, Message& m) {
  c.Number({13, 13}, m.returns);
  if (m.a64) {
    c.Choice({12, 12}, m.element_bytes, {4, 8});
    c.Implies(m.lanes, 8);
  } else {
    c.Choice({12, 12}, m.lanes, {16, 8});
    c.Implies(m.element_bytes, 4);
  }
}

void IntegerAtomicFields(Codec& c, Message& m) {
  c.Number({11, 8}, m.atomic);
  c.Require(m.atomic >= AtomicOperation::kAnd);
  AtomicWidth(c, m);
}

void FloatAtomicFields(Codec& c, Message& m) {
  c.Number({11, 8}, m.atomic, 1, static_cast<uint32_t>(AtomicOperation::kFloatMax) - 1);
  AtomicWidth(c, m);
  c.Require(m.atomic >= AtomicOperation::kFloatMax &&
            m.atomic <= AtomicOperation::kFloatCompareExchange && m.element_bytes == 4);
}

void TypedFields(Codec& c, Message& m) {
  c.Channels({11, 8}, m.channels);
  c.Choice({13, 12}, m.upper_slots, {0, 1}, 1);
  c.Implies(m.lanes, 8);
}

void TypedAtomicFields(Codec& c, Message& m) {
  c.Number({11, 8}, m.atomic);
  c.Require(m.atomic >= AtomicOperation::kAnd);
  c.Number({12, 12}, m.upper_slots);
  c.Number({13, 13}, m.returns);
  c.Implies(m.lanes, 8);
}

void MediaBlockFields(Codec& c, Message& /*m*/) { c.Constant({10, 8}, 0); }

void RenderTargetFields(Codec& c, Message& m) {
  c.Choice({11, 8}, m.one_color, {0, 1});
  c.Constant({12, 12}, 1);  // The thread's last render target.
  c.Implies(m.lanes, 16);
  c.Implies(m.channels, 15);
  c.Require(!m.header);
}

void FenceFields(Codec& c, Message& m) {
  c.Implies(m.invalidate_sampler, false);
  c.Number({12, 12}, m.flush_data);
  c.Number({13, 13}, m.returns);
}

// A data port message that has a type field and a binding table index.
struct PortForm {
  MessageKind kind;
  SharedFunction function;
  uint8_t type;
  bool write;
  bool a64;
  void (*fields)(Codec&, Message&);
};

constexpr bool kRead = false, kWrite = true, kA32 = false, kA64 = true;
constexpr auto kAlignedOwords = OwordFields<false, false>;
constexpr auto kUnalignedOwords = OwordFields<true, false>;
constexpr auto kUpperOword = OwordFields<false, true>;

constexpr PortForm kPortForms[] = {
    {MessageKind::kUntyped, kDataPort1, 0x01, kRead, kA32, UntypedFields},
    {MessageKind::kUntyped, kDataPort1, 0x09, kWrite, kA32, UntypedFields},
    {MessageKind::kUntyped, kDataPort1, 0x11, kRead, kA64, UntypedFields},
    {MessageKind::kUntyped, kDataPort1, 0x19, kWrite, kA64, UntypedFields},
    {MessageKind::kByteScattered, kDataPort0, 0x04, kRead, kA32, ByteScatteredFields},
    {MessageKind::kByteScattered, kDataPort0, 0x0C, kWrite, kA32, ByteScatteredFields},
    {MessageKind::kByteScattered, kDataPort1, 0x10, kRead, kA64, ByteScatteredFields},
    {MessageKind::kByteScattered, kDataPort1, 0x1A, kWrite, kA64, ByteScatteredFields},
    {MessageKind::kScattered, kDataPort0, 0x03, kRead, kA32, ScatteredFields},
    {MessageKind::kScattered, kConstantCache, 0x03, kRead, kA32, ScatteredFields},
    {MessageKind::kScattered, kDataPort0, 0x0B, kWrite, kA32, ScatteredFields},
    {MessageKind::kScattered, kDataPort1, 0x10, kRead, kA64, ScatteredFields},
    {MessageKind::kScattered, kDataPort1, 0x1A, kWrite, kA64, ScatteredFields},
    {MessageKind::kBlock, kDataPort0, 0x00, kRead, kA32, kAlignedOwords},
    {MessageKind::kBlock, kDataPort0, 0x00, kRead, kA32, kUpperOword},
    {MessageKind::kBlock, kDataPort0, 0x01, kRead, kA32, kUnalignedOwords},
    {MessageKind::kBlock, kDataPort0, 0x08, kWrite, kA32, kAlignedOwords},
    {MessageKind::kBlock, kDataPort0, 0x08, kWrite, kA32, kUpperOword},
    {MessageKind::kBlock, kConstantCache, 0x00, kRead, kA32, kAlignedOwords},
    {MessageKind::kBlock, kConstantCache, 0x01, kRead, kA32, kUnalignedOwords},
    {MessageKind::kBlock, kSamplerCache, 0x01, kRead, kA32, kUnalignedOwords},
    {MessageKind::kBlock, kDataPort1, 0x14, kRead, kA64, kAlignedOwords},
    {MessageKind::kBlock, kDataPort1, 0x14, kRead, kA64, kUnalignedOwords},
    {MessageKind::kBlock, kDataPort1, 0x14, kRead, kA64, HwordFields},
    {MessageKind::kBlock, kDataPort1, 0x15, kWrite, kA64, kAlignedOwords},
    {MessageKind::kBlock, kDataPort1, 0x15, kWrite, kA64, HwordFields},
    {MessageKind::kAtomic, kDataPort1, 0x02, kRead, kA32, IntegerAtomicFields},
    {MessageKind::kAtomic, kDataPort1, 0x12, kRead, kA64, IntegerAtomicFields},
    {MessageKind::kAtomic, kDataPort1, 0x1B, kRead, kA32, FloatAtomicFields},
    {MessageKind::kAtomic, kDataPort1, 0x1D, kRead, kA64, FloatAtomicFields},
    {MessageKind::kTyped, kDataPort1, 0x05, kRead, kA32, TypedFields},
    {MessageKind::kTyped, kDataPort1, 0x0D, kWrite, kA32, TypedFields},
    {MessageKind::kTypedAtomic, kDataPort1, 0x06, kRead, kA32, TypedAtomicFields},
    {MessageKind::kMediaBlock, kDataPort1, 0x04, kRead, kA32, MediaBlockFields},
    {MessageKind::kMediaBlock, kDataPort1, 0x0A, kWrite, kA32, MediaBlockFields},
    {MessageKind::kMediaBlock, kSamplerCache, 0x05, kRead, kA32, MediaBlockFields},
    {MessageKind::kRenderTarget, kRenderCache, 0x0C, kWrite, kA32, RenderTargetFields},
    {MessageKind::kFence, kDataPort0, 0x07, kRead, kA32, FenceFields},
};

bool NeedsHeader(MessageKind kind) {
  return kind == MessageKind::kBlock || kind == MessageKind::kScratch ||
         kind == MessageKind::kMediaBlock || kind == MessageKind::kFence;
}

void PortMessage(const PortForm& form, Codec& c, Message& m) {
  c.Function(form.function);
  c.Constant(kType, form.type);
  c.Implies(m.kind, form.kind);
  if (!c.ok()) return;
  c.Implies(m.write, form.write);
  c.Implies(m.a64, form.a64);
  c.Implies(m.cache, form.function == kConstantCache  ? ReadCache::kConstant
                     : form.function == kSamplerCache ? ReadCache::kSampler
                                                      : ReadCache::kData);
  c.Number(kSurface, m.surface);
  c.Number(kHeader, m.header);
  form.fields(c, m);
  if (NeedsHeader(m.kind)) c.Require(m.header);
  if (m.a64) {
    c.Require(m.surface == kStateless || m.surface == kStatelessNonCoherent);
    c.Require(m.header == NeedsHeader(m.kind));
  }
}

void ScratchMessage(Codec& c, Message& m) {
  c.Function(kDataPort0);
  c.Implies(m.kind, MessageKind::kScratch);
  c.Number({11, 0}, m.scratch_offset_bytes, 32);
  c.Choice({13, 12}, m.block_bytes, {32, 64, 128, 256});
  c.Number({16, 16}, m.per_lane);
  c.Number({17, 17}, m.write);
  c.Constant({18, 18}, 1);
  c.Number(kHeader, m.header);
  c.Require(m.header);
}

int MostCoordinates(const Message& m) {
  if (m.kind != MessageKind::kSampler) return 4;
  switch (m.sampler_operation) {
    case SamplerOperation::kResourceInfo:
      return 1;
    case SamplerOperation::kLoadLodZero:
      return 3;
    case SamplerOperation::kSample:
    case SamplerOperation::kSampleLodZero:
    case SamplerOperation::kLoad:
      return 4;
    case SamplerOperation::kSampleLod:
      return 5;
  }
  return 0;
}

void SamplerMessage(Codec& c, Message& m) {
  c.Function(kSamplerEngine);
  c.Implies(m.kind, MessageKind::kSampler);
  c.Number(kSurface, m.surface);
  c.Number({11, 8}, m.sampler);
  c.Number({16, 12}, m.sampler_operation);
  c.Choice({18, 17}, m.lanes, {8, 16}, 1);
  c.Number(kHeader, m.header);
  c.Constant({29, 29}, 0);
  c.Number({30, 30}, m.half_results);
  c.Require(MostCoordinates(m) != 0);
}

void SamplerFlushMessage(Codec& c, Message& m) {
  c.Function(kSamplerEngine);
  c.Implies(m.kind, MessageKind::kFence);
  c.Implies(m.invalidate_sampler, true);
  c.Implies(m.returns, true);
  c.Constant({18, 12}, 0x7F);
  c.Number(kHeader, m.header);
  c.Require(m.header);
}

void BarrierMessage(Codec& c, Message& m) {
  c.Function(kGateway);
  c.Implies(m.kind, MessageKind::kBarrier);
  c.Constant({2, 0}, 4);
}

void EndOfThreadMessage(Codec& c, Message& m) {
  c.Function(kThreadSpawner);
  c.Implies(m.kind, MessageKind::kEndOfThread);
  c.Constant({1, 0}, 0);  // A root thread dereferences its resources.
  c.Constant({4, 4}, 1);  // It has no URB handle.
}

// Runs the first form that fits, and returns whether there is one.
bool Transcribe(Codec& codec, Message& message) {
  const auto attempt = [&](const auto& form) {
    Codec c = codec;
    Message m = message;
    form(c, m);
    if (!c.ok()) return false;
    codec = c;
    message = m;
    return true;
  };
  for (const PortForm& form : kPortForms) {
    if (attempt([&](Codec& c, Message& m) { PortMessage(form, c, m); })) return true;
  }
  return attempt(SamplerMessage) || attempt(SamplerFlushMessage) || attempt(ScratchMessage) ||
         attempt(BarrierMessage) || attempt(EndOfThreadMessage);
}

bool HasCoordinates(MessageKind kind) {
  return kind == MessageKind::kTyped || kind == MessageKind::kTypedAtomic ||
         kind == MessageKind::kSampler;
}

// Whether the members that only the descriptor's lengths express are in range.
bool CountsFit(const Message& m) {
  if (HasCoordinates(m.kind) && (m.coordinates < 1 || m.coordinates > MostCoordinates(m))) {
    return false;
  }
  if (m.kind == MessageKind::kSampler && (m.channels == 0 || m.channels > 15)) return false;
  return m.kind != MessageKind::kScattered || LayoutOf(m).data_operand * m.elements <= 8;
}

}  // namespace

int Descriptors::first_payload_registers() const {
  return static_cast<int>(kFirstLength.Get(descriptor));
}
int Descriptors::second_payload_registers() const {
  return static_cast<int>(kSecondLength.Get(extended));
}
int Descriptors::response_registers() const {
  return static_cast<int>(kResponseLength.Get(descriptor));
}

absl::StatusOr<Descriptors> Encode(const Message& message, int second_payload_registers) {
  Message m = message;
  m.header = m.header || NeedsHeader(m.kind);
  if (m.a64 && m.surface == 0) m.surface = kStateless;
  Codec codec;
  const MessageLayout layout = LayoutOf(m);
  const int first = layout.payload() - second_payload_registers;
  // Without a header, the sampler can leave out only the last channels.
  const bool channels_fit =
      m.kind != MessageKind::kSampler || m.header || std::has_single_bit(m.channels + 1U);
  if (!Transcribe(codec, m) || !CountsFit(m) || !channels_fit || first < 1 ||
      first > static_cast<int>(kFirstLength.limit()) ||
      static_cast<uint32_t>(second_payload_registers) > kSecondLength.limit()) {
    return absl::InvalidArgumentError("there is no such message: " + Describe(message));
  }
  Descriptors result = codec.descriptors();
  result.descriptor |= kFirstLength.Put(first) | kResponseLength.Put(layout.response);
  result.extended |= kSecondLength.Put(second_payload_registers) |
                     kEndOfThread.Put(m.kind == MessageKind::kEndOfThread ? 1 : 0);
  return result;
}

absl::StatusOr<Message> Decode(Descriptors descriptors) {
  Codec codec(descriptors);
  Message m;
  if (!Transcribe(codec, m)) {
    return absl::UnimplementedError(FormatText("unknown message 0x%08x to shared function %d",
                                               descriptors.descriptor,
                                               kFunction.Get(descriptors.extended)));
  }
  const int sent = descriptors.first_payload_registers() + descriptors.second_payload_registers();
  const int returned = descriptors.response_registers();
  const MessageLayout fixed = LayoutOf(m);
  if (HasCoordinates(m.kind)) m.coordinates = (sent - fixed.payload()) / fixed.address_operand;
  if (m.kind == MessageKind::kSampler) {
    m.channels = (1 << std::min(returned / fixed.data_operand, 4)) - 1;
  }
  if (m.kind == MessageKind::kMediaBlock) m.block_bytes = 32 * (m.write ? sent - 1 : returned);
  const MessageLayout layout = LayoutOf(m);
  if (!CountsFit(m) || layout.payload() != sent || layout.response != returned) {
    return absl::InvalidArgumentError(
        FormatText("message 0x%08x (%s) cannot send %d registers and receive %d",
                   descriptors.descriptor, Describe(m), sent, returned));
  }
  return m;
}

}  // namespace cruller::hardware
