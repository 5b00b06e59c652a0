// Finds registers by offset, and runs MI_MATH.
#include "simulator/streamer/registers.h"

#include <cstring>

#include "hardware/commands/registers.h"
#include "simulator/streamer/fault.h"

namespace cruller::simulator {

using namespace hardware;

uint32_t* Registers::Find(uint32_t offset) {
  switch (offset) {
    case kL3ControlRegister:
      return &l3_control_;
    case kL3SequencerRegister:
      return &l3_sequencer_;
    case kPreemptionControlRegister:
      return &preemption_control_;
    case kThreadArbitrationRegister:
    case kRowArbitrationRegister:
      return &thread_arbitration_;
    case kDataPortModeRegister:
      return &data_port_mode_;
    default:
      const uint32_t dword = (offset - GeneralPurposeRegister(0)) / sizeof(uint32_t);
      return dword < general_purpose_.size() ? &general_purpose_[dword] : nullptr;
  }
}

// Until a batch chooses, Linux has the context yield only between commands.
Preemption Registers::preemption() const {
  const auto control = Unpack<PreemptionControl>(&preemption_control_);
  return control.preemption_mask == kWholePreemptionMask ? control.preemption
                                                         : Preemption::kCommand;
}

absl::Status Registers::Calculate(const MiMath& program) {
  const struct {
    AluOpcode opcode;
    AluOperand to, from;
  } steps[] = {{program.first, program.first_to, program.first_from},
               {program.second, program.second_to, program.second_from},
               {program.third, program.third_to, program.third_from},
               {program.fourth, program.fourth_to, program.fourth_from}};
  const auto general = [&](AluOperand operand) {
    return uint32_t(operand) < kGeneralPurposeCount ? &general_purpose_[2 * size_t(operand)]
                                                    : nullptr;
  };
  uint64_t a = 0, b = 0, accumulator = 0;
  for (const auto& [opcode, to, from] : steps) {
    if (opcode == AluOpcode::kLoad && general(from) &&
        (to == AluOperand::kA || to == AluOperand::kB)) {
      std::memcpy(to == AluOperand::kA ? &a : &b, general(from), sizeof a);
    } else if (opcode == AluOpcode::kStore && general(to) && from == AluOperand::kAccumulator) {
      std::memcpy(general(to), &accumulator, sizeof accumulator);
    } else if (opcode == AluOpcode::kAnd || opcode == AluOpcode::kOr) {
      accumulator = opcode == AluOpcode::kAnd ? a & b : a | b;
    } else {
      return CommandFault("not-modelled", "ALU operation 0x", absl::Hex(uint32_t(opcode)),
                          " with these operands");
    }
  }
  return absl::OkStatus();
}

}  // namespace cruller::simulator
