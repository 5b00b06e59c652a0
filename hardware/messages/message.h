// What a send instruction asks of a shared function, and the layout of its payload and response.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace cruller::hardware {

// Binding table indices that name no surface state.
inline constexpr uint8_t kBindingTableEntries = 240;  // Real entries are below this.
inline constexpr uint8_t kStatelessNonCoherent = 253;
inline constexpr uint8_t kLocalMemory = 254;
inline constexpr uint8_t kStateless = 255;

inline constexpr int kOwordBytes = 16;  // The unit of a block message.

// A payload is an optional one-register header, then address operands, then data operands. An
// operand holds one value for each of the message's `lanes` and fills whole registers. Data and
// responses hold the first element or channel of every lane, then the second, and so on.
enum class MessageKind : uint8_t {
  // 1, 2 or 4 `element_bytes` at any byte address, in the low end of a dword. With `a64` also 8.
  kByteScattered,
  // 1, 2, 4 or 8 consecutive aligned `elements` of 4 or 8 `element_bytes`. Without `a64` it moves
  // one dword, and addresses count dwords.
  kScattered,
  // The `channels` of four consecutive dwords at a dword-aligned byte address.
  kUntyped,
  // 16 to 128 `block_bytes` (256 with `a64`) at the address in the header. See BlockChannels.
  kBlock,
  // 32, 64, 128 or 256 `block_bytes` of the thread's scratch slot. The header is a copy of r0.
  kScratch,
  // An `atomic` of 4 `element_bytes`, or of 8 with `a64`. With `a64` it has 8 lanes.
  kAtomic,
  // The `channels` of a texel, for 8 lanes. The `coordinates` are the first of u, v, r, lod.
  kTyped,
  kTypedAtomic,
  // A rectangle of a 2D surface's bytes, named in the header; `block_bytes` counts whole registers.
  kMediaBlock,
  // The colours of a pixel shader's 16 pixels. Only Mesa sends it, when it draws a copy.
  kRenderTarget,
  // The header is any register. With `returns`, one register comes back when the fence is done.
  kFence,
  // The `coordinates` are the first of those that `sampler_operation` lists; the rest are zero.
  kSampler,
  // The payload is one register: see MessageSet.
  kBarrier,
  // The payload is a copy of r0.
  kEndOfThread,
};

// A compare-exchange's first operand is the expected value, and its second the new one.
enum class AtomicOperation : uint8_t {
  kAnd = 1,
  kOr = 2,
  kXor = 3,
  kExchange = 4,
  kIncrement = 5,
  kDecrement = 6,
  kAdd = 7,
  kSubtract = 8,
  kReverseSubtract = 9,
  kSignedMax = 10,
  kSignedMin = 11,
  kUnsignedMax = 12,
  kUnsignedMin = 13,
  kCompareExchange = 14,
  kPreDecrement = 15,  // The only one that returns the new value.
  kFloatMax = 17,
  kFloatMin = 18,
  kFloatCompareExchange = 19,
};

// An array's layer is the coordinate after the last spatial one.
enum class SamplerOperation : uint8_t {
  kSample = 0,          // u, v, r, ai, as floats
  kSampleLod = 2,       // lod, u, v, r, ai
  kLoad = 7,            // u, v and r, as integers, and the lod where MessageSet says
  kResourceInfo = 10,   // lod; returns width, height, depth and levels
  kSampleLodZero = 24,  // u, v, r, ai
  kLoadLodZero = 26,    // u, v, r
};

constexpr bool IsLoad(SamplerOperation operation) {
  return operation == SamplerOperation::kLoad || operation == SamplerOperation::kLoadLodZero;
}

// The cache that a read of a block, or of scattered dwords, goes through without `a64`.
enum class ReadCache : uint8_t { kData, kConstant, kSampler };

// Fields that a kind does not use keep their defaults.
struct Message {
  MessageKind kind = MessageKind::kEndOfThread;
  bool write = false;
  bool a64 = false;     // Addresses are 64-bit and absolute, and `surface` is a stateless index.
  bool header = false;  // Implied for blocks, scratch and fences.
  uint8_t surface = 0;  // The binding table index.
  uint8_t lanes = 8;    // 8 or 16. The instruction's execution size may be smaller.
  ReadCache cache = ReadCache::kData;

  uint8_t element_bytes = 4;
  uint8_t elements = 1;
  uint8_t channels = 0;  // Bit 0 enables x or red.
  uint8_t coordinates = 0;
  bool one_color = false;    // A render target write has one register, for all its pixels.
  bool upper_slots = false;  // A typed message's lanes are bits 8-15 of the header's pixel mask.

  uint16_t block_bytes = 0;
  // A block's address needs only dword alignment. Otherwise it needs 16 bytes, and without `a64`
  // it counts 16-byte units. Only reads can be unaligned.
  bool unaligned = false;
  bool upper_half = false;  // A 16-byte block is in the upper half of its register.
  uint32_t scratch_offset_bytes = 0;
  bool per_lane = false;  // Scratch dwords follow the execution mask.

  AtomicOperation atomic = AtomicOperation::kAdd;
  bool returns = false;
  bool flush_data = false;          // A fence also writes back the data cache.
  bool invalidate_sampler = false;  // A fence goes to the sampler, which drops its cached texels.

  SamplerOperation sampler_operation = SamplerOperation::kSample;
  uint8_t sampler = 0;        // 0 to 15, counted from the header's sampler state pointer.
  bool half_results = false;  // 16 bits a lane; each channel still starts a register.

  bool operator==(const Message&) const = default;
};

// Sizes in 32-byte registers.
struct MessageLayout {
  int header = 0;
  int address_operand = 0;  // One address or coordinate of every lane.
  int addresses = 0;        // All address operands.
  int data_operand = 0;     // One element or channel of every lane, sent or returned.
  int data = 0;             // All data operands sent.
  int response = 0;

  int payload() const { return header + addresses + data; }
};

MessageLayout LayoutOf(const Message& message);

// How many channels a block or scratch message needs to move all of its data. Each enables one
// dword of every second register, and NoMask enables only those of the execution size. Other
// messages, and unaligned reads, give 0.
int BlockChannels(const Message& message);

// How many data operands the operation takes.
int OperandCount(AtomicOperation operation);

// A send instruction's two descriptors. The extended one holds the shared function in bits 3:0,
// end-of-thread in bit 5, and the length of a split send's second payload in bits 9:6.
struct Descriptors {
  uint32_t descriptor = 0;
  uint32_t extended = 0;

  int first_payload_registers() const;
  int second_payload_registers() const;
  int response_registers() const;
  bool operator==(const Descriptors&) const = default;
};

// The last `second_payload_registers` of the payload are a split send's second source. Fails for
// a message that no generation has.
absl::StatusOr<Descriptors> Encode(const Message& message, int second_payload_registers = 0);

// Fails for an unknown message, and for lengths that do not suit the message.
absl::StatusOr<Message> Decode(Descriptors descriptors);

// The message's form in words, without its surface number, sampler or offset.
std::string Describe(const Message& message);

// Dwords of a message header.
namespace header {

inline constexpr int kA64AddressDword = 0;  // Two dwords.
inline constexpr int kMediaXBytesDword = 0;
inline constexpr int kMediaYDword = 1;
inline constexpr int kMediaSizeDword = 2;  // Height - 1 in bits 21:16; width - 1 in bits 5:0.
inline constexpr int kOffsetDword = 2;     // Of a block; added to scattered addresses.
inline constexpr int kBarrierDword = 2;
inline constexpr int kSamplerControlDword = 2;
inline constexpr int kSamplerStateDword = 3;  // From the dynamic state base, as in r0.
inline constexpr int kScratchSizeDword = 3;
inline constexpr int kStatelessBaseDword = 5;  // From the general state base; r0's is the scratch.
inline constexpr int kPixelMaskDword = 7;      // Of typed, untyped and atomic messages.

inline constexpr uint32_t kSamplerStateMask = ~uint32_t{31};
inline constexpr uint32_t kStatelessBaseMask = ~uint32_t{1023};

constexpr uint32_t ScratchBytes(uint32_t dword) { return 1024U << (dword & 15); }
constexpr uint32_t MediaWidthBytes(uint32_t dword) { return (dword & 63) + 1; }
constexpr uint32_t MediaHeight(uint32_t dword) { return (dword >> 16 & 63) + 1; }

// The sampler control dword: the channels that come back, and texel offsets for u, v and r.
inline constexpr uint32_t kTexelOffsetsMask = 0xFFF;
constexpr uint32_t SamplerControl(uint8_t channels) { return (~channels & 15U) << 12; }
constexpr uint8_t SamplerChannels(uint32_t dword) { return ~dword >> 12 & 15; }

}  // namespace header

}  // namespace cruller::hardware
