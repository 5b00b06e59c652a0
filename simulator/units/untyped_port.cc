// The data port's messages that address bytes: of buffers, local memory, scratch or all memory.
#include <algorithm>

#include "simulator/units/atomic.h"
#include "simulator/units/request.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using hardware::BadAccess;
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
      uint64_t address = LaneAddress(lane);
      RETURN_IF_ERROR(Align(address, alignment, lane));
      int operand = 0;
      for (uint32_t rest = elements; rest != 0; rest &= rest - 1, ++operand) {
        Stored value = write_ ? static_cast<Stored>(request_.Data<Held>(operand, lane)) : 0;
        RETURN_IF_ERROR(Move(address + std::countr_zero(rest) * sizeof value, value, lane));
        if (!write_) request_.Respond<Held>(operand, lane, value);
      }
      return absl::OkStatus();
    });
  }

  template <typename T>
  absl::Status Atomic() {
    const int operands = hardware::OperandCount(message_.atomic);
    return request_.ForEachLane([&](int lane) {
      uint64_t address = LaneAddress(lane);
      RETURN_IF_ERROR(Align(address, sizeof(T), lane));
      T result = 0;
      if (std::byte* host = Find(address, sizeof(T), lane)) {
        if (reinterpret_cast<uintptr_t>(host) % sizeof(T) != 0) {
          return bindings_.Fault(lane, "an atomic on a misaligned buffer");
        }
        result = ApplyAtomic(message_.atomic, host, operands > 0 ? request_.Data<T>(0, lane) : 0,
                             operands > 1 ? request_.Data<T>(1, lane) : 0);
        bytes_written_ += sizeof(T);
      } else {
        RETURN_IF_ERROR(Stray(address, sizeof(T), lane));
      }
      if (message_.returns) request_.Respond(0, lane, result);
      return absl::OkStatus();
    });
  }

  absl::Status Block() {
    uint64_t address = BlockAddress();
    RETURN_IF_ERROR(Align(address, message_.unaligned ? 4 : kOwordBytes, 0));
    const int first = message_.upper_half ? kOwordBytes / 4 : 0;
    for (int dword = 0; dword < message_.block_bytes / 4; ++dword) {
      if (!MovesDword(first + dword)) continue;
      uint32_t value = write_ ? request_.Data<uint32_t>(0, first + dword) : 0;
      RETURN_IF_ERROR(Move(address + dword * sizeof value, value, 0));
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

  // Silicon ignores the low bits.
  absl::Status Align(uint64_t& address, uint64_t alignment, int lane) {
    if ((address & (alignment - 1)) != 0 && bindings_.dispatch().check_accesses) {
      return bindings_.Fault(lane,
                             FormatText("%s is not a multiple of %d", Place(address), alignment),
                             Describe(address, alignment, lane, alignment));
    }
    address &= ~(alignment - 1);
    return absl::OkStatus();
  }

  // Nothing for spills and for buffers with a surface, which have bounds of their own.
  std::optional<BadAccess> Describe(uint64_t address, uint32_t bytes, int lane,
                                    uint32_t missed_alignment = 0) const {
    const auto at = [&](BadAccess::Memory memory, int64_t place) {
      return BadAccess{memory, write_, bytes, missed_alignment, place};
    };
    if (message_.a64) return at(BadAccess::Memory::kGlobal, address & AddressSpace::kAddressMask);
    if (message_.surface == hardware::kLocalMemory) return at(BadAccess::Memory::kLocal, address);
    if (extent_.is_scratch || message_.surface < hardware::kBindingTableEntries) return {};
    const auto [start, size_bytes] = request_.send.first_private;
    return at(BadAccess::Memory::kPrivate,
              static_cast<int32_t>(address - start - lane * size_bytes));
  }

  bool IsInBounds(const hardware::WalkerBounds& bounds, const BadAccess& access) const {
    const auto holds = [&](const hardware::Bound& bound) {
      return bound.Contains(access.address, access.size_bytes);
    };
    if (access.memory == BadAccess::Memory::kPrivate) {
      return holds({0, bounds.first_private.size_bytes});
    }
    return std::ranges::any_of(message_.a64 ? bounds.global : bounds.local, holds);
  }

  std::byte* Find(uint64_t address, uint64_t bytes, int lane) {
    if (const hardware::WalkerBounds* bounds = bindings_.dispatch().bounds) {
      const std::optional<BadAccess> access = Describe(address, bytes, lane);
      if (access && !IsInBounds(*bounds, *access)) return nullptr;
    }
    if (std::byte* host = window_.Find(address, bytes)) return host;
    window_ = bindings_.WindowAt(extent_, address, write_);
    return window_.Find(address, bytes);
  }

  // A stray read leaves `value` alone.
  template <typename T>
  absl::Status Move(uint64_t address, T& value, int lane) {
    if (std::byte* host = Find(address, sizeof value, lane)) {
      write_ ? std::memcpy(host, &value, sizeof value) : std::memcpy(&value, host, sizeof value);
      bytes_written_ += write_ ? sizeof value : 0;
      return absl::OkStatus();
    }
    if constexpr (sizeof value == 1) {
      return Stray(address, 1, lane);
    } else {
      // It may lie across the end of a mapping.
      auto bytes = std::bit_cast<std::array<uint8_t, sizeof value>>(value);
      for (size_t i = 0; i < bytes.size(); ++i) {
        if (!Move(address + i, bytes[i], lane).ok()) return Stray(address, sizeof value, lane);
      }
      value = std::bit_cast<T>(bytes);
      return absl::OkStatus();
    }
  }

  std::string Place(uint64_t address) const {
    if (message_.a64) return FormatText("address 0x%x", address & AddressSpace::kAddressMask);
    if (extent_.is_scratch) return FormatText("offset %d of scratch", address);
    if (message_.surface == hardware::kLocalMemory) {
      return FormatText("offset %d of local memory", address);
    }
    return FormatText("offset %d of surface %d", address, message_.surface);
  }

  absl::Status Stray(uint64_t address, uint64_t bytes, int lane) {
    const Dispatch& dispatch = bindings_.dispatch();
    if (!dispatch.check_accesses) return absl::OkStatus();
    // With no bounds, a kernel may read the withheld ends of its pages, and finds zeros there.
    if (!write_ && message_.a64 && !dispatch.bounds && dispatch.memory->Find(address)) {
      return absl::OkStatus();
    }
    return bindings_.Fault(
        lane,
        FormatText("stray %s of %d bytes at %s", write_ ? "write" : "read", bytes, Place(address)),
        Describe(address, bytes, lane));
  }

  const Request& request_;
  const Message& message_;
  Bindings& bindings_;
  const Extent& extent_;
  const bool write_;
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
