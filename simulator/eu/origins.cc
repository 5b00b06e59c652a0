#include "simulator/eu/origins.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "simulator/checks/checks.h"
#include "simulator/eu/operation.h"

namespace cruller::simulator {
namespace {

using isa::Opcode;

constexpr int kMaxBytes = 8;
using Bytes = std::array<Origin, kMaxBytes>;

// One lane's source, widened to 64 bits as its type says.
struct Element {
  Bytes origins = {};
  uint64_t bits = 0;
  int size_bytes = 0;

  uint8_t byte(int index) const { return bits >> 8 * index; }
};

Origin Any(const Bytes& origins, int size_bytes = kMaxBytes) {
  return *std::max_element(origins.begin(), origins.begin() + std::max(size_bytes, 1));
}

Bytes All(Origin origin) {
  Bytes origins;
  origins.fill(origin);
  return origins;
}

// A byte of `and` or `or` is undefined only if the other operand lets every bit through.
Bytes Logic(Opcode opcode, const Element& a, const Element& b) {
  const uint8_t passes = opcode == Opcode::kAnd ? 0xFF : 0;
  Bytes result;
  for (int i = 0; i < kMaxBytes; ++i) {
    const bool is_settled =
        (a.origins[i] == 0 && a.byte(i) != passes) || (b.origins[i] == 0 && b.byte(i) != passes);
    result[i] = is_settled && opcode != Opcode::kXor ? 0 : std::max(a.origins[i], b.origins[i]);
  }
  return result;
}

// A byte is undefined if its bits come from undefined ones, or are the zeros that were shifted in.
Bytes Shift(Opcode opcode, const Element& value, const Element& amount) {
  if (amount.origins[0] != 0) return All(amount.origins[0]);
  const int distance = amount.bits % (value.size_bytes == 8 ? 64 : 32);
  const int last_bit = opcode == Opcode::kShr ? 8 * value.size_bytes - 1 : 8 * kMaxBytes - 1;
  Bytes result = {};
  for (int i = 0; i < kMaxBytes; ++i) {
    const int low = 8 * i + (opcode == Opcode::kShl ? -distance : distance), high = low + 7;
    if (high < 0 || (low > last_bit && opcode == Opcode::kShr)) continue;
    const auto origin_at = [&](int bit) { return value.origins[std::clamp(bit, 0, last_bit) / 8]; };
    result[i] = origin_at(high) != 0 ? origin_at(low) : 0;
  }
  return result;
}

Bytes Combine(const Operation& op, const std::array<Element, 3>& source, bool predicate) {
  const isa::Instruction& in = op.step.instruction;
  const bool converts = op.uses_float_modes || in.saturate;
  switch (in.opcode) {
    case Opcode::kMov:
    case Opcode::kNot:
      if (!converts) return source[0].origins;
      break;
    case Opcode::kSel:
      if (in.predicate != isa::Predicate::kNone) return source[predicate ? 0 : 1].origins;
      break;
    case Opcode::kAnd:
    case Opcode::kOr:
    case Opcode::kXor:
      return Logic(in.opcode, source[0], source[1]);
    case Opcode::kShl:
    case Opcode::kShr:
    case Opcode::kAsr:
      return Shift(in.opcode, source[0], source[1]);
    case Opcode::kCsel:
      return All(Any(source[2].origins));
    case Opcode::kBfe:
    case Opcode::kBfi2:
      return {};
    default:
      break;
  }
  return All(std::max({Any(source[0].origins), Any(source[1].origins), Any(source[2].origins)}));
}

}  // namespace

void Origins::Reset() {
  if (has_any_) *this = {};
}

std::span<std::byte> Origins::Of(std::span<const std::byte> registers, const Thread& thread) {
  if (registers.empty()) return {};
  return std::as_writable_bytes(
      std::span(bytes_).subspan(registers.data() - thread.grf.data(), registers.size()));
}

void Origins::NoteResponse(std::span<const std::byte> origins) {
  has_any_ |= std::ranges::any_of(origins, [](std::byte each) { return each != std::byte{0}; });
}

Origin& Origins::OfFlag(const isa::Instruction& in, int lane) {
  return flags_[(in.flag * 16 + in.first_channel + lane) % flags_.size()];
}

void Origins::FollowArithmetic(const Operation& op, const Thread& thread) {
  const isa::Instruction& in = op.step.instruction;
  const int count = in.execution_size;
  std::array<Access::Offsets, 3> offsets;
  for (int i = 0; i < op.sources; ++i) offsets[i] = op.src[i].Locate(thread, count);
  const auto read = [&](int index, int lane) {
    const Access& access = op.src[index];
    Element element = {.size_bytes = access.size_bytes};
    if (access.kind == Access::Kind::kNone) return element;
    const bool is_immediate = access.kind == Access::Kind::kImmediate;
    const int offset = offsets[index][lane];
    const auto* base =
        is_immediate ? op.immediate.data() : reinterpret_cast<const std::byte*>(&thread);
    std::memcpy(&element.bits, base + offset, access.size_bytes);
    if (!is_immediate) std::copy_n(&bytes_[offset], access.size_bytes, element.origins.begin());
    if (isa::IsSignedInteger(access.type)) {
      const int spare_bits = 64 - 8 * access.size_bytes;
      element.bits = int64_t(element.bits << spare_bits) >> spare_bits;
      std::fill(element.origins.begin() + access.size_bytes, element.origins.end(),
                element.origins[access.size_bytes - 1]);
    }
    if (in.src[index].negate && isa::IsLogic(in.opcode)) element.bits = ~element.bits;
    return element;
  };

  // All are computed first, since the destination may overlap the sources.
  std::array<Bytes, isa::kMaxChannels> results;
  const uint32_t predicates = PredicateLanes(op, thread);
  uint32_t lanes = EnabledLanes(op, thread);
  for (uint32_t rest = ActiveLanes(op, thread); rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    std::array<Element, 3> sources;
    for (int i = 0; i < op.sources; ++i) sources[i] = read(i, lane);
    results[lane] = Combine(op, sources, (predicates >> lane & 1) != 0);
    if (in.predicate == isa::Predicate::kNormal && OfFlag(in, lane) != 0) {
      results[lane] = All(OfFlag(in, lane));
      lanes |= 1U << lane;
    }
  }

  const bool is_to_flag = in.dst.file == isa::RegisterFile::kFlag;
  if (is_to_flag) {
    std::fill_n(&flags_[in.dst.number * 32 + in.dst.byte_offset * 8], 8 * op.dst.size_bytes, 0);
  }
  const Access::Offsets destinations = op.dst.Locate(thread, count);
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    if (op.writes_flag) OfFlag(in, lane) = Any(results[lane], isa::SizeBytes(in.dst.type));
    if (op.dst.kind == Access::Kind::kNone || is_to_flag) continue;
    std::copy_n(results[lane].begin(), op.dst.size_bytes, &bytes_[destinations[lane]]);
  }
}

Stop Origins::FollowSlowly(const Operation& op, const Thread& thread, Group& group) {
  const isa::Instruction& in = op.step.instruction;
  if (op.kind == Operation::Kind::kArithmetic) {
    FollowArithmetic(op, thread);
    return Stop::kNone;
  }
  if (in.predicate != isa::Predicate::kNormal) return Stop::kNone;
  group.checks->StartInstruction(ActorOf(op, thread, group));
  for (uint32_t rest = ActiveLanes(op, thread); rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    group.fault = group.checks->UseValue(OfFlag(in, lane),
                                         hardware::BadAccess::Fault::kUndefinedBranch, lane);
    if (!group.fault.ok()) return Stop::kFaulted;
  }
  return Stop::kNone;
}

}  // namespace cruller::simulator
