// The data port's messages that address bytes: of buffers, local memory, scratch or all memory.
#include <algorithm>

#include "hardware/isa/cost.h"
#include "simulator/units/atomic.h"
#include "simulator/units/request.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using hardware::kOwordBytes;
using hardware::Message;
using hardware::MessageKind;
namespace header = hardware::header;

using Fault = hardware::BadAccess::Fault;

constexpr uint32_t kCacheLineBytes = 64;
constexpr uint32_t kUntaggedLocalMask = 0x0FFF'FFFF;

template <typename T>
std::span<Origin> BytesOf(T& origins) {
  return {reinterpret_cast<Origin*>(&origins), sizeof origins};
}

// One message's accesses to its extent.
class Port {
 public:
  Port(const Request& request, Bindings& bindings, const Extent& extent)
      : request_(request),
        message_(request.message),
        bindings_(bindings),
        extent_(extent),
        write_(message_.write || message_.kind == MessageKind::kAtomic) {
    if (request.send.origins != nullptr)
      origins_ = std::make_unique<Request>(message_, *request.send.origins);
  }

  ~Port() {
    if (extent_.local_memory == nullptr && !extent_.is_scratch) {
      bindings_.footprint().bytes_written += bytes_written_;
    }
    if (request_.send.cache_lines == nullptr) return;
    if (extent_.local_memory == nullptr) {
      *request_.send.cache_lines += touched_.size();
      return;
    }
    std::array<uint32_t, isa::kLocalMemoryBanks> turns = {};
    for (const uint64_t dword : touched_) ++turns[dword % turns.size()];
    *request_.send.local_bank_turns += std::ranges::max(turns);
  }

  // `Stored` is an element in memory, and `Held` one in a register. Bit n of `elements` enables
  // the nth from each lane's address.
  template <typename Stored, typename Held = Stored>
  absl::Status Scatter(uint32_t elements, uint32_t alignment) {
    return request_.ForEachLane([&](int lane) {
      const uint64_t address = LaneAddress(lane);
      if (origins_) RETURN_IF_ERROR(UseAddress(lane));
      int operand = 0;
      for (uint32_t rest = elements; rest != 0; rest &= rest - 1, ++operand) {
        Stored value = write_ ? static_cast<Stored>(request_.Data<Held>(operand, lane)) : 0;
        Stored origins =
            write_ && origins_ ? static_cast<Stored>(origins_->Data<Held>(operand, lane)) : 0;
        RETURN_IF_ERROR(Move(address, alignment, std::countr_zero(rest), value, origins, lane));
        if (!write_) request_.Respond<Held>(operand, lane, value);
        if (!write_ && origins_) origins_->Respond<Held>(operand, lane, origins);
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
      Touch(address);
      const auto apply = [&](std::byte* memory) {
        return ApplyAtomic(message_.atomic, memory, operands > 0 ? request_.Data<T>(0, lane) : 0,
                           operands > 1 ? request_.Data<T>(1, lane) : 0);
      };
      if (checks_ != nullptr) {
        MemoryAccess access = Describe(address, sizeof(T), sizeof(T), host != nullptr, lane);
        T trial = 0;
        if (host != nullptr) std::memcpy(&trial, host, sizeof trial);
        const T before = apply(reinterpret_cast<std::byte*>(&trial));
        access.changes_nothing = trial == before;
        ASSIGN_OR_RETURN(const bool happens, CheckAtomic<T>(access));
        if (!happens) host = nullptr;
      }
      T result = 0;
      if (host != nullptr) {
        if (reinterpret_cast<uintptr_t>(host) % sizeof(T) != 0) {
          return bindings_.Fault(lane, "an atomic on a misaligned buffer");
        }
        result = apply(host);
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
      uint32_t origins = write_ && origins_ ? origins_->Data<uint32_t>(0, first + dword) : 0;
      RETURN_IF_ERROR(Move(address, alignment, dword, value, origins, 0));
      if (!write_) request_.Respond(0, first + dword, value);
      if (!write_ && origins_) origins_->Respond(0, first + dword, origins);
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
  absl::Status Move(uint64_t start, uint32_t alignment, int element, T& value, T& origins,
                    int lane) {
    const uint64_t address = (start & ~uint64_t{alignment - 1}) + element * sizeof value;
    std::byte* host = Find(address, sizeof value);
    Touch(address);
    if (checks_ != nullptr) {
      // An element may lie across the border of two mappings.
      const bool has_memory = host || (Find(address, 1) && Find(address + sizeof value - 1, 1));
      const bool aligned = start % alignment == 0;
      MemoryAccess access = aligned ? Describe(address, sizeof value, 1, has_memory, lane)
                                    : Describe(start, sizeof value, alignment, has_memory, lane);
      access.changes_nothing = write_ && host && std::memcmp(host, &value, sizeof value) == 0;
      ASSIGN_OR_RETURN(const bool happens, checks_->Show(access));
      if (!happens) return absl::OkStatus();
      RETURN_IF_ERROR(checks_->FollowValue(access, element == 0, BytesOf(origins)));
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

  void Touch(uint64_t address) {
    if (request_.send.cache_lines == nullptr) return;
    const uint64_t unit =
        address / (extent_.local_memory != nullptr ? sizeof(uint32_t) : kCacheLineBytes);
    if (std::ranges::find(touched_, unit) == touched_.end()) touched_.push_back(unit);
  }

  absl::Status UseAddress(int lane) {
    uint64_t origins =
        message_.a64 ? origins_->Address<uint64_t>(0, lane) : origins_->Address<uint32_t>(0, lane);
    return checks_->UseValue(std::ranges::max(BytesOf(origins)), Fault::kUndefinedAddress, lane);
  }

  // Whether it is to happen. All but an exchange store what depends on the old value.
  template <typename T>
  absl::StatusOr<bool> CheckAtomic(const MemoryAccess& access) {
    const int lane = access.lane;
    MemoryAccess read = access;
    read.write = false;
    ASSIGN_OR_RETURN(const bool happens, checks_->Show(access));
    T old = 0, fresh = 0;
    RETURN_IF_ERROR(checks_->FollowValue(read, true, BytesOf(old)));
    RETURN_IF_ERROR(checks_->FollowValue(access, true, BytesOf(fresh)));
    if (!origins_) return happens;
    RETURN_IF_ERROR(UseAddress(lane));
    if (message_.returns) origins_->Respond(0, lane, old);
    if (message_.atomic == hardware::AtomicOperation::kExchange) return happens;
    RETURN_IF_ERROR(checks_->UseValue(BytesOf(old)[0], Fault::kUndefinedData, lane));
    return happens;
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
    // A surface at the general state base shows what a stateless message would.
    const Dispatch& dispatch = bindings_.dispatch();
    const bool is_stateless =
        dispatch.scratch_offset != 0 && extent_.gpu_address == dispatch.general_state.base;
    return message_.surface < hardware::kBindingTableEntries && !is_stateless ? kBuffer : kPrivate;
  }

  MemoryAccess Describe(uint64_t address, uint32_t bytes, uint32_t alignment, bool has_memory,
                        int lane) const {
    const auto [first_own, own_bytes] = request_.send.first_private;
    return {.space = Space(),
            .write = write_,
            .atomic = message_.kind == MessageKind::kAtomic,
            .has_memory = has_memory,
            .lane = lane,
            .address = address & AddressSpace::kAddressMask,
            .size_bytes = bytes,
            .alignment_bytes = alignment,
            .own_bytes = {first_own + lane * own_bytes, own_bytes},
            .surface = message_.surface};
  }

  const Request& request_;
  const Message& message_;
  Bindings& bindings_;
  const Extent& extent_;
  const bool write_;
  Checks* const checks_ = bindings_.checks();
  std::unique_ptr<Request> origins_;
  std::vector<uint64_t> touched_;  // Cache lines, or dwords of local memory.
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
      return m.element_bytes == 8 ? port.Scatter<uint64_t>(1, 1) : port.Scatter<uint32_t>(1, 1);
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
