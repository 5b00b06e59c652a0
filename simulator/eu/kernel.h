// A kernel's machine code, decoded and checked once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hardware/devices/gen_info.h"
#include "hardware/isa/instruction.h"

namespace cruller::simulator {

// Control flow works as if each channel had an instruction pointer of its own. A branch turns off
// the channels that leave the thread's path, each until the thread arrives at the step it went to.
struct Step {
  isa::Instruction instruction;
  const hardware::GenInfo* gen = &hardware::kGen9;
  uint32_t offset = 0;  // In bytes, from the entry.
  uint32_t jip = 0;     // The instruction's jump targets, as indices of steps.
  uint32_t uip = 0;
  bool resumes_channels = false;  // Channels may be waiting for the thread to arrive here.
  bool errs_most = false;         // A math function is as wrong as the manual allows.
};

class Kernel {
 public:
  // Decodes from the start of `memory` up to the last instruction that jumps can reach. An
  // instruction that is unknown or breaks a restriction is an error that names it.
  static absl::StatusOr<std::shared_ptr<const Kernel>> Decode(std::span<const std::byte> memory,
                                                              const hardware::GenInfo& gen,
                                                              bool is_strict);

  const hardware::GenInfo& gen() const { return *gen_; }
  bool is_strict() const { return is_strict_; }

  std::span<const Step> steps() const { return steps_; }

  // A copy of the bytes that were decoded. Equal code gives equal steps.
  std::span<const std::byte> code() const { return code_; }

  // The index of the step at a byte offset, such as a return address; steps().size() if none.
  uint32_t StepAt(uint32_t offset) const;

  // The step's offset and text, for a fault message.
  std::string Describe(uint32_t step) const;

 private:
  const hardware::GenInfo* gen_ = nullptr;
  bool is_strict_ = false;
  std::vector<Step> steps_;
  std::vector<std::byte> code_;
};

}  // namespace cruller::simulator
