// An instruction made ready for the interpreter, and the parts of the interpreter that run one.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "hardware/messages/message.h"
#include "simulator/checks/memory_access.h"
#include "simulator/eu/kernel.h"
#include "simulator/eu/thread.h"

namespace cruller::simulator {

// Where an operand's elements lie, in bytes from the start of the Thread.
struct Access {
  enum class Kind : uint8_t { kNone, kLinear, kRegion, kIndirect, kImmediate };

  Kind kind = Kind::kNone;
  isa::Type type = isa::Type::kUD;  // As stored, which may differ from the operand's.
  uint8_t size_bytes = 0;
  uint8_t unit_bytes = 0;  // What the region's strides count.
  uint8_t step_bytes = 0;  // From one channel to the next, if linear.
  uint8_t address_subregister = 0;
  isa::Region region;
  int16_t base = 0;

  using Offsets = std::array<uint16_t, isa::kMaxChannels>;
  Offsets Locate(const Thread& thread, int channels) const;
};

// The host type that an arithmetic instruction computes in: the cheapest that gives exact results.
enum class Domain : uint8_t { kWrapping32, kInteger64, kInteger128, kFloat, kDouble };

struct Operation {
  enum class Kind : uint8_t { kArithmetic, kBranch, kSend, kWait, kNop, kIllegal };

  explicit Operation(const Step& step);

  Step step;
  Kind kind = Kind::kIllegal;
  uint32_t all_lanes = 0;  // A lane is a channel counted from the instruction's first.

  Domain domain = Domain::kInteger64;
  uint8_t sources = 0;
  bool writes_flag = false;
  bool uses_float_modes = false;  // Rounding and denormal control apply.
  bool reads_clock_or_ip = false;
  Access dst;
  Access accumulator;  // The implicit one.
  std::array<Access, 3> src;
  // The elements, after a vector is expanded. A first source has the upper half if there are three.
  std::array<std::byte, 16> immediate = {};

  std::optional<hardware::Message> message;  // Unless it is malformed or comes from a register.
};

// The bits of a flag register, counted from the subregister that the instruction names.
inline uint32_t FlagBits(const isa::Instruction& in, const std::array<uint32_t, 2>& flags) {
  return flags[in.flag / 2] >> (in.flag % 2 * 16);
}

inline void SetFlagLanes(const isa::Instruction& in, uint32_t lanes, uint32_t values,
                         std::array<uint32_t, 2>& flags) {
  const int shift = in.flag % 2 * 16 + in.first_channel;
  uint32_t& flag = flags[in.flag / 2];
  flag = (flag & ~(lanes << shift)) | (values & lanes) << shift;
}

// The lanes for which `predicate` holds over the instruction's flags.
uint32_t CombineFlags(const isa::Instruction& in, isa::Predicate predicate,
                      const std::array<uint32_t, 2>& flags);

// The lanes that pass the predicate.
inline uint32_t PredicateLanes(const Operation& op, const Thread& thread) {
  const isa::Instruction& in = op.step.instruction;
  if (in.predicate == isa::Predicate::kNone) return op.all_lanes;
  const uint32_t lanes = CombineFlags(in, in.predicate, thread.flags);
  return (in.invert_predicate ? ~lanes : lanes) & op.all_lanes;
}

// The lanes that pass the execution mask.
inline uint32_t ActiveLanes(const Operation& op, const Thread& thread) {
  const isa::Instruction& in = op.step.instruction;
  return in.no_mask ? op.all_lanes : thread.active >> in.first_channel & op.all_lanes;
}

// The lanes that an instruction other than a branch writes.
inline uint32_t EnabledLanes(const Operation& op, const Thread& thread) {
  const isa::Instruction& in = op.step.instruction;
  uint32_t lanes = ActiveLanes(op, thread);
  if (in.opcode == isa::Opcode::kSmov) lanes &= in.src[1].immediate;
  return in.opcode == isa::Opcode::kSel ? lanes : lanes & PredicateLanes(op, thread);
}

// A send's descriptors, wherever they come from.
hardware::Descriptors DescriptorsOf(const isa::Message& message,
                                    const std::array<uint16_t, 16>& address);

// For checks: the operation's first lane.
Actor ActorOf(const Operation& op, const Thread& thread, const Group& group);

// Records a broken rule as the group's fault.
Stop Fault(Group& group, const char* rule, const std::string& explanation);

// Turns on the channels that wait for this step.
void ResumeChannels(Thread& thread, uint32_t step);

void ExecuteArithmetic(const Operation& op, Thread& thread, uint32_t lanes);
Stop ExecuteBranch(const Kernel& kernel, const Operation& op, Thread& thread, Group& group);
Stop ExecuteSend(const Operation& op, Thread& thread, Group& group);
Stop ExecuteWait(Thread& thread);

}  // namespace cruller::simulator
