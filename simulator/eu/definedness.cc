// Follows junk through each kind of instruction.
#include "simulator/eu/definedness.h"

#include <algorithm>
#include <bit>

#include "simulator/eu/operation.h"

namespace cruller::simulator {
namespace {

using isa::Opcode;
using isa::Predicate;

constexpr int kFlagsOffset = offsetof(Thread, flags);

bool IsInFlags(int offset) {
  return offset >= kFlagsOffset && offset < kFlagsOffset + static_cast<int>(sizeof(Thread::flags));
}

// The bits of its flag register that an element covers.
uint32_t FlagBitsAt(int offset, int bytes) {
  return ~uint32_t{0} >> (32 - 8 * bytes) << (offset - kFlagsOffset) % 4 * 8;
}

int StartOf(const isa::Operand& operand) {
  return operand.number * isa::kRegisterBytes + operand.byte_offset;
}

// Whether one defined source can settle the result, as in a mask or a selection.
bool MayIgnoreSources(Opcode opcode) {
  return opcode == Opcode::kAnd || opcode == Opcode::kOr || opcode == Opcode::kSel ||
         opcode == Opcode::kCsel || opcode == Opcode::kBfi2;
}

}  // namespace

void Definedness::Reset(int payload_bytes) {
  bytes_.fill(true);
  Set(payload_bytes, Thread::kGrfBytes - payload_bytes, false);
  Set(offsetof(Thread, address), sizeof(Thread::address), false);
  Set(offsetof(Thread, accumulator), sizeof(Thread::accumulator), false);
  flags_ = {};
  flag_is_unread_ = {};
  mme_owners_.fill(-1);
}

int Definedness::CountDefined(int offset, int bytes) const {
  if (IsInFlags(offset))
    return (flags_[(offset - kFlagsOffset) / 4] & FlagBitsAt(offset, bytes)) != 0;
  return std::count(&bytes_[offset], &bytes_[offset] + bytes, true);
}

void Definedness::Set(int offset, int bytes, bool defined) {
  if (IsInFlags(offset)) {
    uint32_t& flag = flags_[(offset - kFlagsOffset) / 4];
    flag = defined ? flag | FlagBitsAt(offset, bytes) : flag & ~FlagBitsAt(offset, bytes);
  } else {
    std::fill_n(&bytes_[offset], bytes, defined);
  }
}

uint32_t Definedness::DefinedLanes(const Operation& op, const Access& access,
                                   const Thread& thread) const {
  if (access.kind == Access::Kind::kImmediate) return op.all_lanes;
  const int count = op.step.instruction.execution_size;
  const Access::Offsets offsets = access.Locate(thread, count);
  uint32_t lanes = 0;
  for (int i = 0; i < count; ++i)
    lanes |= uint32_t{CountDefined(offsets[i], access.size_bytes) != 0} << i;
  return lanes;
}

void Definedness::Define(const Operation& op, const Access& access, const Thread& thread,
                         uint32_t lanes, uint32_t defined) {
  if (access.kind == Access::Kind::kNone) return;
  const Access::Offsets offsets = access.Locate(thread, op.step.instruction.execution_size);
  for (; lanes != 0; lanes &= lanes - 1) {
    const int i = std::countr_zero(lanes);
    Set(offsets[i], access.size_bytes, (defined >> i & 1) != 0);
  }
}

Stop Definedness::FollowFlags(const isa::Instruction& in, bool writes_flag, Group& group) {
  if (in.predicate != Predicate::kNone) flag_is_unread_[in.flag / 2] = false;
  for (const isa::Operand& source : in.src) {
    if (source.file == isa::RegisterFile::kFlag) flag_is_unread_[source.number] = false;
  }
  if (writes_flag) flag_is_unread_[in.flag / 2] = true;
  if (in.dst.file == isa::RegisterFile::kFlag) flag_is_unread_[in.dst.number] = true;
  if (!in.message.end_of_thread || !(flag_is_unread_[0] || flag_is_unread_[1])) return Stop::kNone;
  return Fault(group, "flag-unread-at-end", "a flag may still be in flight when the thread ends");
}

Stop Definedness::CheckPredicate(const Operation& op, const Thread& thread, Group& group) const {
  const isa::Instruction& in = op.step.instruction;
  const bool grouped = in.predicate > Predicate::kNormal;
  if (in.predicate == Predicate::kNone || (op.kind == Operation::Kind::kArithmetic && !grouped)) {
    return Stop::kNone;
  }
  // Each "all" predicate comes right after its "any".
  const auto all = static_cast<Predicate>(static_cast<int>(in.predicate) | 1);
  const uint32_t junk = ActiveLanes(op, thread) & ~CombineFlags(in, all, flags_);
  if (junk == 0) return Stop::kNone;
  if (grouped) {
    return Fault(group, "undefined-flag",
                 "any and all read the flags of disabled channels too, and some were never set");
  }
  group.faulting_channel = in.first_channel + std::countr_zero(junk);
  return Fault(group, "undefined-flag", "the predicate depends on a value that was never set");
}

Stop Definedness::CheckMacro(const Operation& op, Group& group) {
  const isa::Instruction& in = op.step.instruction;
  for (int i = 0; i < op.sources; ++i) {
    const isa::Operand& source = in.src[i];
    if (source.mme != isa::Operand::kNoMme && mme_owners_[source.mme] != source.number) {
      return Fault(group, "undefined-mme",
                   "the mme register was last written with another register");
    }
  }
  if (in.dst.mme != isa::Operand::kNoMme) mme_owners_[in.dst.mme] = in.dst.number;
  return Stop::kNone;
}

Stop Definedness::CheckArithmetic(const Operation& op, const Thread& thread, Group& group) {
  const isa::Instruction& in = op.step.instruction;
  const uint32_t lanes = EnabledLanes(op, thread);
  if (lanes == 0) return Stop::kNone;
  uint32_t defined = DefinedLanes(op, op.src[0], thread);
  for (int i = 1; i < op.sources; ++i) {
    const uint32_t source = DefinedLanes(op, op.src[i], thread);
    defined = MayIgnoreSources(in.opcode) ? defined | source : defined & source;
  }
  if (in.opcode == Opcode::kMac || in.opcode == Opcode::kMach) {
    defined &= DefinedLanes(op, op.accumulator, thread);
  }

  Define(op, op.dst, thread, lanes, defined);
  if (in.math == isa::MathFunction::kDivideBoth) {
    Access remainders = op.dst;
    remainders.base += isa::kRegisterBytes;
    Define(op, remainders, thread, lanes, defined);
  }
  if (in.write_accumulator) Define(op, op.accumulator, thread, lanes, defined);
  if (op.writes_flag) SetFlagLanes(in, lanes, defined, flags_);
  return isa::IsMacro(in) ? CheckMacro(op, group) : Stop::kNone;
}

Stop Definedness::CheckSend(const Operation& op, const Thread& thread, Group& group) {
  const isa::Instruction& in = op.step.instruction;
  const int header_bytes = CountDefined(StartOf(in.src[0]), isa::kRegisterBytes);
  if (in.message.end_of_thread && header_bytes != isa::kRegisterBytes) {
    return Fault(group, "end-of-thread-header", "the payload is not a whole copy of r0");
  }
  const uint32_t lanes = EnabledLanes(op, thread);
  if (lanes == 0) return Stop::kNone;
  if (in.message.descriptor_in_register && CountDefined(offsetof(Thread, address), 4) != 4) {
    return Fault(group, "undefined-register", "the descriptor in a0 was never set");
  }
  // The first register is a header, or has the first lane's address.
  const bool ignores_payload = op.message && op.message->kind == hardware::MessageKind::kFence;
  if (header_bytes == 0 && (lanes & 1) != 0 && !ignores_payload) {
    return Fault(group, "undefined-register", "the message's header or address was never set");
  }
  if (in.dst.file == isa::RegisterFile::kGeneral) {
    const int registers = DescriptorsOf(in.message, thread.address).response_registers();
    Set(StartOf(in.dst),
        std::min(registers, isa::kRegisterCount - in.dst.number) * isa::kRegisterBytes, true);
  }
  return Stop::kNone;
}

Stop Definedness::Check(const Operation& op, const Thread& thread, Group& group) {
  const isa::Instruction& in = op.step.instruction;
  if (CheckPredicate(op, thread, group) == Stop::kFaulted ||
      FollowFlags(in, op.writes_flag, group) == Stop::kFaulted) {
    return Stop::kFaulted;
  }
  if (op.kind == Operation::Kind::kArithmetic) return CheckArithmetic(op, thread, group);
  if (op.kind == Operation::Kind::kSend) return CheckSend(op, thread, group);
  if (in.opcode == Opcode::kCall) Set(StartOf(in.dst), sizeof(uint64_t), true);
  return Stop::kNone;
}

}  // namespace cruller::simulator
