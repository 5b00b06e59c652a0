// The sizes and names of messages.
#include <algorithm>
#include <bit>

#include "hardware/messages/message.h"
#include "support/text.h"

namespace cruller::hardware {
namespace {

constexpr int kRegisterBytes = 32;

int RegistersFor(int bytes) { return (bytes + kRegisterBytes - 1) / kRegisterBytes; }

const char* NameOf(AtomicOperation operation) {
  switch (operation) {
    case AtomicOperation::kAnd:
      return "and";
    case AtomicOperation::kOr:
      return "or";
    case AtomicOperation::kXor:
      return "xor";
    case AtomicOperation::kExchange:
      return "exchange";
    case AtomicOperation::kIncrement:
      return "increment";
    case AtomicOperation::kDecrement:
      return "decrement";
    case AtomicOperation::kAdd:
      return "add";
    case AtomicOperation::kSubtract:
      return "subtract";
    case AtomicOperation::kReverseSubtract:
      return "reverse subtract";
    case AtomicOperation::kSignedMax:
      return "signed max";
    case AtomicOperation::kSignedMin:
      return "signed min";
    case AtomicOperation::kUnsignedMax:
      return "unsigned max";
    case AtomicOperation::kUnsignedMin:
      return "unsigned min";
    case AtomicOperation::kCompareExchange:
      return "compare-exchange";
    case AtomicOperation::kPreDecrement:
      return "pre-decrement";
    case AtomicOperation::kFloatMax:
      return "float max";
    case AtomicOperation::kFloatMin:
      return "float min";
    case AtomicOperation::kFloatCompareExchange:
      return "float compare-exchange";
  }
  return "unknown";
}

const char* NameOf(SamplerOperation operation) {
  switch (operation) {
    case SamplerOperation::kSample:
      return "sample";
    case SamplerOperation::kSampleLod:
      return "sample_l";
    case SamplerOperation::kLoad:
      return "ld";
    case SamplerOperation::kResourceInfo:
      return "resinfo";
    case SamplerOperation::kSampleLodZero:
      return "sample_lz";
    case SamplerOperation::kLoadLodZero:
      return "ld_lz";
  }
  return "unknown";
}

const char* AddressModelOf(const Message& m) {
  if (m.a64) return "A64";
  if (m.cache == ReadCache::kConstant) return "constant-cache";
  if (m.cache == ReadCache::kSampler) return "sampler-cache";
  if (m.surface == kLocalMemory) return "local";
  return m.surface < kBindingTableEntries ? "surface" : "A32";
}

std::string ChannelsOf(const Message& m) {
  std::string letters;
  for (int channel = 0; channel < 4; ++channel) {
    if ((m.channels >> channel & 1) != 0) letters += "xyzw"[channel];
  }
  return letters;
}

}  // namespace

int OperandCount(AtomicOperation operation) {
  switch (operation) {
    case AtomicOperation::kIncrement:
    case AtomicOperation::kDecrement:
    case AtomicOperation::kPreDecrement:
      return 0;
    case AtomicOperation::kCompareExchange:
    case AtomicOperation::kFloatCompareExchange:
      return 2;
    default:
      return 1;
  }
}

int BlockChannels(const Message& m) {
  if ((m.kind != MessageKind::kBlock && m.kind != MessageKind::kScratch) || m.unaligned) return 0;
  return m.upper_half ? 8 : std::min(m.block_bytes / 4, 16);
}

MessageLayout LayoutOf(const Message& m) {
  MessageLayout layout = {.header = m.header ? 1 : 0};
  const auto per_lane = [&](int address_operands, int data_bytes) {
    layout.address_operand = RegistersFor(m.lanes * (m.a64 ? 8 : 4));
    layout.addresses = layout.address_operand * address_operands;
    layout.data_operand = RegistersFor(m.lanes * data_bytes);
  };
  const auto moves = [&](int operands) {
    (m.write ? layout.data : layout.response) = layout.data_operand * operands;
  };
  switch (m.kind) {
    case MessageKind::kByteScattered:
      per_lane(1, std::max<int>(m.element_bytes, 4));
      moves(1);
      break;
    case MessageKind::kScattered:
      per_lane(1, m.element_bytes);
      moves(m.elements);
      break;
    case MessageKind::kUntyped:
      per_lane(1, 4);
      moves(std::popcount(m.channels));
      break;
    case MessageKind::kTyped:
    case MessageKind::kSampler:
      per_lane(m.coordinates, m.half_results ? 2 : 4);
      moves(std::popcount(m.channels));
      break;
    case MessageKind::kAtomic:
    case MessageKind::kTypedAtomic:
      per_lane(m.kind == MessageKind::kAtomic ? 1 : m.coordinates, m.element_bytes);
      layout.data = layout.data_operand * OperandCount(m.atomic);
      layout.response = m.returns ? layout.data_operand : 0;
      break;
    case MessageKind::kBlock:
    case MessageKind::kScratch:
    case MessageKind::kMediaBlock:
      layout.header = 1;
      layout.data_operand = RegistersFor(m.block_bytes);
      moves(1);
      break;
    case MessageKind::kRenderTarget:
      per_lane(0, 4);
      layout.data = m.one_color ? 1 : 4 * layout.data_operand;
      break;
    case MessageKind::kFence:
    case MessageKind::kBarrier:
    case MessageKind::kEndOfThread:
      layout.header = 1;
      layout.response = m.returns ? 1 : 0;
      break;
  }
  return layout;
}

std::string Describe(const Message& m) {
  const char* access = m.write ? "write" : "read";
  const char* model = AddressModelOf(m);
  const char* returning = m.returns ? ", returning" : "";
  const std::string shape = FormatText("SIMD%d%s", m.lanes, m.header ? ", header" : "");
  switch (m.kind) {
    case MessageKind::kByteScattered:
      return FormatText("%s byte scattered %s of %d, %s", model, access, m.element_bytes, shape);
    case MessageKind::kScattered:
      return FormatText("%s %s scattered %s of %d, %s", model,
                        m.element_bytes == 8 ? "qword" : "dword", access, m.elements, shape);
    case MessageKind::kUntyped:
      return FormatText("%s untyped %s of %s, %s", model, access, ChannelsOf(m), shape);
    case MessageKind::kBlock:
      return FormatText("%s %sblock %s of %d bytes", model, m.unaligned ? "unaligned " : "", access,
                        m.block_bytes);
    case MessageKind::kScratch:
      return FormatText("scratch %s of %d bytes%s", access, m.block_bytes,
                        m.per_lane ? ", per lane" : "");
    case MessageKind::kAtomic:
      return FormatText("%s %d-bit atomic %s%s, %s", model, m.element_bytes * 8, NameOf(m.atomic),
                        returning, shape);
    case MessageKind::kTyped:
      return FormatText("typed %s of %s, %d coordinates%s, %s", access, ChannelsOf(m),
                        m.coordinates, m.upper_slots ? ", upper slots" : "", shape);
    case MessageKind::kTypedAtomic:
      return FormatText("typed atomic %s%s, %s", NameOf(m.atomic), returning, shape);
    case MessageKind::kMediaBlock:
      return FormatText("media block %s", access);
    case MessageKind::kRenderTarget:
      return "render target write";
    case MessageKind::kFence:
      if (m.invalidate_sampler) return "sampler cache flush";
      return FormatText("fence%s%s", returning, m.flush_data ? ", flushing data" : "");
    case MessageKind::kSampler:
      return FormatText("%s of %d%s channels, %d coordinates, %s", NameOf(m.sampler_operation),
                        std::popcount(m.channels), m.half_results ? " half" : "", m.coordinates,
                        shape);
    case MessageKind::kBarrier:
      return "barrier";
    case MessageKind::kEndOfThread:
      return "end of thread";
  }
  return "unknown message";
}

}  // namespace cruller::hardware
