// The registers of a context that commands may read and write, and the arithmetic on them.
#pragma once

#include <array>
#include <cstdint>

#include "absl/status/status.h"
#include "hardware/commands/commands.h"
#include "hardware/commands/registers.h"

namespace cruller::simulator {

class Registers {
 public:
  // Null for a register that the simulator does not keep.
  uint32_t* Find(uint32_t offset);
  uint32_t l3_control() const { return l3_control_; }
  uint32_t l3_sequencer() const { return l3_sequencer_; }
  hardware::Preemption preemption() const;

  absl::Status Calculate(const hardware::MiMath& program);

 private:
  static constexpr uint32_t kGeneralPurposeCount = 16;

  uint32_t l3_control_ = 0;
  uint32_t l3_sequencer_ = 0;
  uint32_t preemption_control_ = 0;
  uint32_t thread_arbitration_ = 0;
  uint32_t data_port_mode_ = 0;
  std::array<uint32_t, size_t{2} * kGeneralPurposeCount> general_purpose_ = {};
};

}  // namespace cruller::simulator
