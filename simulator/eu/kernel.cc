// Finds where a kernel ends, and resolves its jumps.
#include "simulator/eu/kernel.h"

#include <algorithm>
#include <optional>

#include "hardware/isa/encoding.h"
#include "hardware/isa/restrictions.h"
#include "hardware/isa/text.h"
#include "hardware/workarounds/workarounds.h"
#include "simulator/eu/meaning/branch.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using isa::Opcode;

bool JumpsThroughRegister(const isa::Instruction& in) {
  return isa::Describe(in.opcode).has_jip && in.src[0].file == isa::RegisterFile::kGeneral;
}

bool NeverFallsThrough(const isa::Instruction& in) {
  return in.message.end_of_thread || (in.predicate == isa::Predicate::kNone &&
                                      (in.opcode == Opcode::kJmpi || in.opcode == Opcode::kRet));
}

// Marks the steps where a branch may leave channels waiting.
void MarkResumePoints(std::vector<Step>& steps, uint32_t index) {
  const auto mark = [&](uint32_t target) {
    if (target < steps.size()) steps[target].resumes_channels = true;
  };
  const std::optional<meaning::Branch> branch = meaning::BranchOf(steps[index], index);
  if (branch && branch->parks()) mark(branch->waits_at);
  if (steps[index].instruction.opcode == Opcode::kCall) mark(index + 1);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Kernel>> Kernel::Decode(std::span<const std::byte> memory,
                                                             const hardware::GenInfo& gen,
                                                             bool is_strict) {
  auto kernel = std::make_shared<Kernel>();
  kernel->gen_ = &gen;
  kernel->is_strict_ = is_strict;
  std::vector<Step>& steps = kernel->steps_;
  const auto fault = [&](uint32_t step, const char* rule, const char* explanation) {
    return absl::InvalidArgumentError(
        FormatText("%s: %s, %s", rule, explanation, kernel->Describe(step)));
  };

  hardware::CodeSoFar before = {gen};
  int64_t offset = 0;
  int64_t furthest_target = 0;
  bool has_unknown_targets = false;  // Then the code goes on to its padding.
  for (bool more = true; more;) {
    const absl::StatusOr<isa::Decoded> decoded = isa::Decode(memory.subspan(offset), gen.isa);
    if (!decoded.ok()) {
      return absl::InvalidArgumentError(
          FormatText("unknown-instruction: %s, at offset %d", decoded.status().message(), offset));
    }
    const isa::Instruction& in = decoded->instruction;
    std::optional<isa::Violation> violation = isa::FindViolation(in, {gen.isa, is_strict});
    if (!violation && is_strict) {
      violation = hardware::FindMissingWorkaround(before, in);
      before.Append(in);
    }
    steps.push_back({.instruction = in,
                     .gen = &gen,
                     .offset = static_cast<uint32_t>(offset),
                     .errs_most = is_strict});
    if (violation) return fault(steps.size() - 1, violation->rule, violation->explanation);
    if (in.opcode == Opcode::kCalla) {
      return fault(steps.size() - 1, "unknown-instruction", "absolute calls are not modelled");
    }
    has_unknown_targets |= JumpsThroughRegister(in);
    furthest_target = std::max(furthest_target, offset + std::max(in.jip, in.uip));
    more = offset < furthest_target ||
           (in.opcode != Opcode::kIllegal && (has_unknown_targets || !NeverFallsThrough(in)));
    offset += decoded->size_bytes;
  }
  kernel->code_.assign(memory.begin(), memory.begin() + offset);

  for (uint32_t i = 0; i < steps.size(); ++i) {
    Step& step = steps[i];
    if (!isa::Describe(step.instruction.opcode).has_jip) continue;
    step.jip = kernel->StepAt(step.offset + step.instruction.jip);
    step.uip = kernel->StepAt(step.offset + step.instruction.uip);
    if (std::max(step.jip, step.uip) == steps.size()) {
      return fault(i, "jump-target", "the target is not an instruction of the kernel");
    }
    MarkResumePoints(steps, i);
  }
  return kernel;
}

uint32_t Kernel::StepAt(uint32_t offset) const {
  const auto step = std::partition_point(steps_.begin(), steps_.end(),
                                         [&](const Step& s) { return s.offset < offset; });
  return step != steps_.end() && step->offset == offset ? step - steps_.begin() : steps_.size();
}

std::string Kernel::Describe(uint32_t step) const {
  if (step >= steps_.size()) return "after the last instruction";
  return FormatText("at offset %d: %s", steps_[step].offset,
                    isa::ToString(steps_[step].instruction));
}

}  // namespace cruller::simulator
