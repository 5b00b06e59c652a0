// The data port's messages that address bytes: of buffers, local memory, scratch or all memory.
#include <algorithm>

#include "simulator/units/atomic.h"
#include "simulator/units/request.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using hardware::Message;
using hardware::MessageKind;
namespace header = hardware::header;

constexpr uint32_t kOwordBytes = 16;
constexpr uint32_t kUntaggedLocalMask = 0x0FFF'FFFF;

// One message's accesses to its extent.
class Port {
 public:
  Port(const Request& request, Bindings& bindings, const Extent& extent)
      : request_(request),
        message_(request.message),
        bindings_(bindings),
        extent_(extent),
        write_(message_.write || message_.kind == MessageKind::kAtomic) {}

  ~Port() {
    if (extent_.local_memory == nullptr && !extent_.is_scratch) {
      bindings_.footprint().bytes_written += bytes_written_;
    }
  }

  // `Stored` is an element in memory, and `Held` one in a register. Bit n of `elements` enables
  // the nth from each lane's address.
  template <typename Stored, typename Held = Stored>
  absl::Status Scatter(uint32_t elements, uint32_t alignment) {
    return request_.ForEachLane([&](int lane) {
      const uint64_t address = LaneAddress(lane);
      int operand = 0;
      for (uint32_t rest = elements; rest != 0; rest &= rest - 1, ++operand) {
        Stored value = write_ ? static_cast<Stored>(request_.Data<Held>(operand, lane)) : 0;
        RETURN_IF_ERROR(Move(address, alignment, std::countr_zero(rest), value, lane));
        if (!write_) request_.Respond<Held>(operand, lane, value);
      }
      return absl::OkStatus();
    });
  }

  template <typename T>
  absl::Status Atomic() {
    const int operands = hardware::OperandCount(message_.atomic);
    return request_.ForEachLane([&](int lane) {
      const uint64_t address = LaneAddress(lane);
      std::byte* host = Find(address & ~(sizeof(T) - 1), sizeof(T));
      if (observed_) RETURN_IF_ERROR(Show(address, sizeof(T), sizeof(T), host != nullptr, lane));
      T result = 0;
      if (host != nullptr) {
        if (reinterpret_cast<uintptr_t>(host) % sizeof(T) != 0) {
          return bindings_.Fault(lane, "an atomic on a misaligned buffer");
        }
        result = ApplyAtomic(message_.atomic, host, operands > 0 ? request_.Data<T>(0, lane) : 0,
                             operands > 1 ? request_.Data<T>(1, lane) : 0);
        bytes_written_ += sizeof(T);
      }
      if (message_.returns) request_.Respond(0, lane, result);
      return absl::OkStatus();
    });
  }

  absl::Status Block() {
    const uint64_t address = BlockAddress();
    const uint32_t alignment = message_.unaligned ? 4 : kOwordBytes;
    const int first = message_.upper_half ? kOwordBytes / 4 : 0;
    for (int dword = 0; dword < message_.block_bytes / 4; ++dword) {
      if (!MovesDword(first + dword)) continue;
      uint32_t value = write_ ? request_.Data<uint32_t>(0, first + dword) : 0;
      RETURN_IF_ERROR(Move(address, alignment, dword, value, 0));
      if (!write_) request_.Respond(0, first + dword, value);
    }
    return absl::OkStatus();
  }

 private:
  // Channels 0 to 7 enable the dwords of a block's first and third registers, and 8 to 15 those of
  // the second and fourth. Where whole owords move, any of an oword's four channels enables it.
  bool MovesDword(int dword) const {
    if (message_.unaligned) return true;
    const int channel = dword % 16;
    const bool by_dword = message_.kind == MessageKind::kScratch ? message_.per_lane : write_;
    const uint32_t lanes = request_.send.lanes;
    return (by_dword ? lanes >> channel & 1 : lanes >> (channel & ~3) & 15) != 0;
  }

  uint64_t LaneAddress(int lane) const {
    if (message_.a64) return request_.Address<uint64_t>(0, lane);
    uint32_t address = request_.Address<uint32_t>(0, lane);
    if (message_.kind == MessageKind::kByteScattered || message_.kind == MessageKind::kScattered) {
      address += request_.Header(header::kOffsetDword);
    }
    return Wrap(message_.kind == MessageKind::kScattered ? uint64_t{address} * 4 : address);
  }

  // Compilers set a high bit in local pointers, so that none is null. Checked accesses forgive only
  // that, and not an index that runs past 64 KB.
  uint64_t Wrap(uint64_t address) const {
    if (message_.surface != hardware::kLocalMemory) return address;
    return address & (bindings_.dispatch().check_accesses ? kUntaggedLocalMask : kLocalAddressMask);
  }

  uint64_t BlockAddress() const {
    if (message_.kind == MessageKind::kScratch) return message_.scratch_offset_bytes;
    if (message_.a64) {
      return request_.Header(header::kA64AddressDword) |
             uint64_t{request_.Header(header::kA64AddressDword + 1)} << 32;
    }
    return Wrap(uint64_t{request_.Header(header::kOffsetDword)} *
                (message_.unaligned ? 1 : kOwordBytes));
  }

  std::byte* Find(uint64_t address, uint64_t bytes) {
    if (std::byte* host = window_.Find(address, bytes)) return host;
    window_ = bindings_.WindowAt(extent_, address, write_);
    return window_.Find(address, bytes);
  }

  // Moves one element of those at `start`, whose low bits silicon ignores. A read of bytes with no
  // memory leaves them alone in `value`.
  template <typename T>
  absl::Status Move(uint64_t start, uint32_t alignment, int element, T& value, int lane) {
    const uint64_t address = (start & ~uint64_t{alignment - 1}) + element * sizeof value;
    std::byte* host = Find(address, sizeof value);
    if (observed_) {
      // An element may lie across the border of two mappings.
      const bool has_memory = host || (Find(address, 1) && Find(address + sizeof value - 1, 1));
      const bool aligned = start % alignment == 0;
      RETURN_IF_ERROR(aligned ? Show(address, sizeof value, 1, has_memory, lane)
                              : Show(start, sizeof value, alignment, has_memory, lane));
    }
    auto* bytes = reinterpret_cast<std::byte*>(&value);
    if (host != nullptr) {
      Copy(host, bytes, sizeof value);
      return absl::OkStatus();
    }
    for (size_t i = 0; i < sizeof value; ++i) {
      if (std::byte* one = Find(address + i, 1)) Copy(one, bytes + i, 1);
    }
    return absl::OkStatus();
  }

  void Copy(std::byte* memory, std::byte* value, size_t size_bytes) {
    write_ ? std::memcpy(memory, value, size_bytes) : std::memcpy(value, memory, size_bytes);
    bytes_written_ += write_ ? size_bytes : 0;
  }

  MemoryAccess::Space Space() const {
    using enum MemoryAccess::Space;
    if (message_.a64) return kGlobal;
    if (message_.surface == hardware::kLocalMemory) return kLocal;
    if (extent_.is_scratch) return kScratch;
    return message_.surface < hardware::kBindingTableEntries ? kBuffer : kPrivate;
  }

  absl::Status Show(uint64_t address, uint32_t bytes, uint32_t alignment, bool has_memory,
                    int lane) {
    const auto [first_own, own_bytes] = request_.send.first_private;
    return bindings_.Show({.space = Space(),
                           .write = write_,
                           .atomic = message_.kind == MessageKind::kAtomic,
                           .has_memory = has_memory,
                           .lane = lane,
                           .address = address & AddressSpace::kAddressMask,
                           .size_bytes = bytes,
                           .alignment_bytes = alignment,
                           .own_bytes = {first_own + lane * own_bytes, own_bytes},
                           .surface = message_.surface});
  }

  const Request& request_;
  const Message& message_;
  Bindings& bindings_;
  const Extent& extent_;
  const bool write_;
  const bool observed_ = bindings_.is_observed();
  Window window_;
  uint64_t bytes_written_ = 0;
};

absl::Status CheckScratch(const Request& request, const Dispatch& dispatch) {
  const uint32_t end = request.message.scratch_offset_bytes + request.message.block_bytes;
  const uint32_t size = std::min(dispatch.scratch_bytes_per_thread,
                                 header::ScratchBytes(request.Header(header::kScratchSizeDword)));
  if (end <= size) return absl::OkStatus();
  return absl::OutOfRangeError(
      FormatText("a scratch access ends at byte %d of a slot of %d", end, size));
}

}  // namespace

absl::Status RunUntyped(Request& request, Bindings& bindings) {
  const Message& m = request.message;
  const uint32_t base = request.Header(header::kStatelessBaseDword) & header::kStatelessBaseMask;
  ASSIGN_OR_RETURN(const Extent extent, bindings.ExtentOf(m, base, request.send.local_memory));
  Port port(request, bindings, extent);
  switch (m.kind) {
    case MessageKind::kByteScattered:
      if (m.element_bytes == 1) return port.Scatter<uint8_t, uint32_t>(1, 1);
      if (m.element_bytes == 2) return port.Scatter<uint16_t, uint32_t>(1, 1);
      return port.Scatter<uint32_t>(1, 1);
    case MessageKind::kScattered: {
      const uint32_t elements = (1U << m.elements) - 1;
      return m.element_bytes == 8 ? port.Scatter<uint64_t>(elements, 8)
                                  : port.Scatter<uint32_t>(elements, 4);
    }
    case MessageKind::kUntyped:
      request.ApplyPixelMask();
      return port.Scatter<uint32_t>(m.channels, 4);
    case MessageKind::kAtomic:
      request.ApplyPixelMask();
      return m.element_bytes == 8 ? port.Atomic<uint64_t>() : port.Atomic<uint32_t>();
    case MessageKind::kScratch:
      RETURN_IF_ERROR(CheckScratch(request, bindings.dispatch()));
      return port.Block();
    default:
      return port.Block();
  }
}

}  // namespace cruller::simulator
