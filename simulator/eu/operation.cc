// Works out, once for each instruction, where its operands lie and how to compute it.
#include "simulator/eu/operation.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace cruller::simulator {
namespace {

using isa::Opcode;
using isa::Operand;
using isa::RegisterFile;
using isa::SizeBytes;
using isa::Type;

constexpr int kAccumulatorElementBytes = sizeof(Thread::accumulator[0]);

int StartOf(const Operand& operand) {
  switch (operand.file) {
    case RegisterFile::kAddress:
      return offsetof(Thread, address);
    case RegisterFile::kFlag:
      return offsetof(Thread, flags) + operand.number * sizeof(uint32_t);
    case RegisterFile::kChannelEnable:
      return offsetof(Thread, active);
    case RegisterFile::kState:
      return offsetof(Thread, state);
    case RegisterFile::kControl:
      return offsetof(Thread, control);
    case RegisterFile::kNotification:
      return offsetof(Thread, notification);
    case RegisterFile::kInstructionPointer:
      return offsetof(Thread, instruction_pointer);
    case RegisterFile::kTimestamp:
      return offsetof(Thread, timestamp);
    default:
      return offsetof(Thread, grf) + operand.number * isa::kRegisterBytes;
  }
}

Access AccessTo(const Operand& operand, isa::Region region, int channels) {
  Access access = {.type = operand.type, .region = region};
  access.size_bytes = access.unit_bytes = SizeBytes(operand.type);
  if (operand.file == RegisterFile::kNull) return access;
  if (operand.indirect) {
    access.kind = Access::Kind::kIndirect;
    access.address_subregister = operand.address_subregister;
    access.base = operand.address_offset;
    return access;
  }

  access.base = StartOf(operand) + operand.byte_offset;
  if (operand.file == RegisterFile::kAccumulator) {
    const int element =
        (operand.number * isa::kRegisterBytes + operand.byte_offset) / access.size_bytes;
    access.base = offsetof(Thread, accumulator) + element * kAccumulatorElementBytes;
    access.unit_bytes = kAccumulatorElementBytes;
    if (!isa::IsFloat(operand.type)) access.type = Type::kQ;
    access.size_bytes = SizeBytes(access.type);
  }
  const int step = channels > 1 ? region.Element(1) : 0;
  access.step_bytes = step * access.unit_bytes;
  access.kind = Access::Kind::kLinear;
  for (int channel = 0; channel < channels; ++channel) {
    if (region.Element(channel) * access.unit_bytes != channel * access.step_bytes) {
      access.kind = Access::Kind::kRegion;
    }
  }
  return access;
}

// A restricted float has a sign, 3 bits of exponent and 4 of mantissa, and no denormals.
float RestrictedFloat(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7F;
  constexpr uint32_t kRebias = (127 - 3) << 23;
  return std::bit_cast<float>((bits & 0x80) << 24 |
                              (magnitude == 0 ? 0 : (magnitude << 19) + kRebias));
}

// An integer vector is expanded to eight words that line up with the destination's bytes. So a
// destination of dwords gets every second one, which Intel's compiler relies on.
Access ExpandImmediate(const Operand& operand, const Operand& dst, int16_t base,
                       std::array<std::byte, 16>& elements) {
  Access access = {.kind = Access::Kind::kImmediate, .type = operand.type};
  if (operand.type == Type::kVF) {
    access.type = Type::kF;
    access.region = {0, 4, 1};
    for (int i = 0; i < 4; ++i) {
      const float value = RestrictedFloat(operand.immediate >> 8 * i);
      std::memcpy(&elements[i * sizeof value], &value, sizeof value);
    }
  } else if (isa::IsVectorImmediate(operand.type)) {
    access.type = Type::kW;
    access.region = {0, 8, 1};
    const int sign = operand.type == Type::kV ? 8 : 0;
    const int step = std::max(1, dst.region.stride * SizeBytes(dst.type) / 2);
    for (int i = 0; i < 8; ++i) {
      const int nibble = operand.immediate >> 4 * (i * step % 8) & 15;
      const auto value = static_cast<int16_t>((nibble ^ sign) - sign);
      std::memcpy(&elements[i * sizeof value], &value, sizeof value);
    }
  } else {
    access.base = base;
    std::memcpy(&elements[base], &operand.immediate, sizeof operand.immediate);
  }
  access.size_bytes = access.unit_bytes = SizeBytes(access.type);
  return access;
}

// The implicit accumulator's elements line up with the destination's. Floats whose channels would
// fill an odd register use acc1.
Access ImplicitAccumulator(const isa::Instruction& in) {
  const Type type = isa::ExecutionType(in);
  const bool second = (type == Type::kF || type == Type::kHF) &&
                      in.first_channel * SizeBytes(type) / isa::kRegisterBytes % 2 != 0;
  const int element =
      in.dst.byte_offset / SizeBytes(in.dst.type) % (isa::kRegisterBytes / SizeBytes(type));
  const int stride = std::max(1, in.dst.region.stride * SizeBytes(in.dst.type) / SizeBytes(type));
  const isa::Region region = isa::Region::Strided(stride);
  Access access = AccessTo(
      isa::Register(RegisterFile::kAccumulator, second, element * SizeBytes(type), type, region),
      region, in.execution_size);
  const int end = access.base + (in.execution_size - 1) * access.step_bytes;
  // No legal instruction gets here, but no instruction may leave the accumulators.
  if (end >= static_cast<int>(offsetof(Thread, accumulator) + sizeof(Thread::accumulator))) {
    access.base = offsetof(Thread, accumulator);
    access.step_bytes = kAccumulatorElementBytes;
  }
  return access;
}

// Whether the instruction only copies floats, and so keeps denormals and the bits of NaNs.
bool CopiesFloats(const Operation& op) {
  const isa::Instruction& in = op.step.instruction;
  const bool copies =
      in.opcode == Opcode::kMov || in.opcode == Opcode::kSmov || in.opcode == Opcode::kSel;
  if (!copies || in.saturate || in.condition != isa::Condition::kNone || in.write_accumulator) {
    return false;
  }
  for (int i = 0; i < op.sources; ++i) {
    if (op.src[i].type != op.dst.type || in.src[i].negate || in.src[i].absolute) return false;
  }
  return isa::IsFloat(op.dst.type);
}

Domain ChooseDomain(const Operation& op) {
  const isa::Instruction& in = op.step.instruction;
  bool any_single = op.dst.type == Type::kF;
  bool any_qword = false;
  bool any_absolute = false;
  for (int i = 0; i < op.sources; ++i) {
    any_single |= op.src[i].type == Type::kF;
    any_qword |= op.src[i].size_bytes == 8;
    any_absolute |= in.src[i].absolute;
  }
  // Doubles hold the results of half arithmetic well enough to round only once.
  const Type first = op.src[0].type;
  if (isa::IsFloat(first))
    return any_single && first != Type::kDF ? Domain::kFloat : Domain::kDouble;

  // Whether the low bits of the result depend on the low bits of the sources alone.
  const bool modular =
      (isa::IsLogic(in.opcode) || in.opcode == Opcode::kMov || in.opcode == Opcode::kSmov ||
       in.opcode == Opcode::kAdd || in.opcode == Opcode::kMul || in.opcode == Opcode::kMad ||
       in.opcode == Opcode::kShl ||
       (in.opcode == Opcode::kSel && in.condition == isa::Condition::kNone)) &&
      !in.saturate && !any_absolute && !isa::IsFloat(op.dst.type) &&
      in.condition != isa::Condition::kOverflow;
  if (modular) {
    const bool wide = any_qword || op.dst.size_bytes == 8 || in.write_accumulator;
    return wide ? Domain::kInteger64 : Domain::kWrapping32;
  }
  const bool grows = in.opcode == Opcode::kMul || in.opcode == Opcode::kShl;
  return any_qword || grows ? Domain::kInteger128 : Domain::kInteger64;
}

void PrepareArithmetic(Operation& op) {
  const isa::Instruction& in = op.step.instruction;
  op.sources = in.opcode == Opcode::kSmov ? 1 : isa::SourceCount(in);
  op.dst = AccessTo(in.dst, isa::Region::Strided(in.dst.region.stride), in.execution_size);
  for (int i = 0; i < op.sources; ++i) {
    const Operand& source = in.src[i];
    op.src[i] =
        source.file == RegisterFile::kImmediate
            ? ExpandImmediate(source, in.dst, op.sources == 3 && i == 0 ? sizeof(uint64_t) : 0,
                              op.immediate)
            : AccessTo(source, source.region, in.execution_size);
    op.reads_clock_or_ip |=
        source.file == RegisterFile::kTimestamp || source.file == RegisterFile::kInstructionPointer;
  }
  if (in.write_accumulator || in.opcode == Opcode::kMac || in.opcode == Opcode::kMach) {
    op.accumulator = ImplicitAccumulator(in);
  }
  if (CopiesFloats(op)) {
    const int size = op.dst.size_bytes;
    op.dst.type = op.src[0].type = op.src[1].type =
        size == 2 ? Type::kUW : (size == 4 ? Type::kUD : Type::kUQ);
  }
  op.domain = ChooseDomain(op);
  op.uses_float_modes = isa::IsFloat(op.src[0].type) || isa::IsFloat(op.dst.type);
  const bool selects = in.opcode == Opcode::kSel || in.opcode == Opcode::kCsel;
  op.writes_flag = (in.condition != isa::Condition::kNone && !selects) ||
                   (in.opcode == Opcode::kMath && isa::IsMacro(in));
}

}  // namespace

Access::Offsets Access::Locate(const Thread& thread, int channels) const {
  Offsets offsets;
  const bool per_row = region.vertical_stride == isa::Region::kAddressPerRow;
  for (int channel = 0; channel < channels; ++channel) {
    const int element = per_row ? channel % region.width * region.stride : region.Element(channel);
    offsets[channel] = base + element * unit_bytes;
    if (kind != Kind::kIndirect) continue;
    // Any address stays in the general registers, as on silicon.
    offsets[channel] +=
        thread.address[address_subregister + (per_row ? channel / region.width : 0)];
    offsets[channel] &= Thread::kGrfBytes - size_bytes;
  }
  return offsets;
}

Operation::Operation(const Step& source) : step(source) {
  const isa::Instruction& in = step.instruction;
  all_lanes = ~uint32_t{0} >> (isa::kMaxChannels - in.execution_size);
  switch (isa::Describe(in.opcode).format) {
    case isa::Format::kBasic:
    case isa::Format::kThreeSource:
      kind = Kind::kArithmetic;
      PrepareArithmetic(*this);
      break;
    case isa::Format::kMessage:
    case isa::Format::kSplitMessage:
      kind = Kind::kSend;
      if (!in.message.descriptor_in_register && !in.message.extended_descriptor_subregister) {
        const auto decoded = hardware::Decode(DescriptorsOf(in.message, {}));
        if (decoded.ok() && step.gen->messages.WhyNot(*decoded) == nullptr) message = *decoded;
      }
      break;
    case isa::Format::kBranch:
    case isa::Format::kJump:
      kind = Kind::kBranch;
      break;
    case isa::Format::kNotification:
      kind = Kind::kWait;
      break;
    default:
      kind = in.opcode == Opcode::kNop ? Kind::kNop : Kind::kIllegal;
  }
}

uint32_t CombineFlags(const isa::Instruction& in, isa::Predicate predicate,
                      const std::array<uint32_t, 2>& flags) {
  uint32_t bits = FlagBits(in, flags);
  if (predicate == isa::Predicate::kAnyVertical) {
    bits = (flags[0] | flags[1]) >> (in.flag % 2 * 16);
  } else if (predicate == isa::Predicate::kAllVertical) {
    bits = (flags[0] & flags[1]) >> (in.flag % 2 * 16);
  } else if (predicate >= isa::Predicate::kAny2) {
    const int code = static_cast<int>(predicate) - static_cast<int>(isa::Predicate::kAny2);
    const int size = 2 << code / 2;
    for (int first = 0; first < isa::kMaxChannels; first += size) {
      const uint32_t group = ~uint32_t{0} >> (isa::kMaxChannels - size) << first;
      const bool holds = code % 2 == 0 ? (bits & group) != 0 : (bits & group) == group;
      bits = holds ? bits | group : bits & ~group;
    }
  }
  return bits >> in.first_channel;
}

}  // namespace cruller::simulator
