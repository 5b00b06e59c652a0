// The interpreter's loop over a thread's steps.
#include "simulator/eu/interpreter.h"

#include <bit>
#include <cfenv>

#include "absl/strings/str_cat.h"
#include "simulator/eu/definedness.h"
#include "simulator/eu/operation.h"
#include "simulator/eu/origins.h"
#include "simulator/eu/profile.h"

namespace cruller::simulator {
namespace {

// Few enough that a thread which spins on another soon lets it run.
constexpr int kBackEdgesPerTurn = 256;

Stop Compute(const Operation& op, Thread& thread, Group& group) {
  const uint32_t lanes = EnabledLanes(op, thread);
  if (lanes == 0) return Stop::kNone;
  if (op.reads_clock_or_ip) {
    thread.instruction_pointer = group.dispatch->kernel_offset + op.step.offset;
    thread.timestamp = {static_cast<uint32_t>(group.instructions),
                        static_cast<uint32_t>(group.instructions >> 32)};
  }
  const uint32_t modes =
      thread.control[0] & (isa::kControlRoundingMask | isa::kControlAlternateFloatMode);
  if (modes == 0 || !op.uses_float_modes) {
    ExecuteArithmetic(op, thread, lanes);
    return Stop::kNone;
  }
  if ((modes & isa::kControlAlternateFloatMode) != 0) {
    return Fault(group, "unknown-instruction", "the alternate floating-point mode is not modelled");
  }
  constexpr int kHostRounding[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::fesetround(kHostRounding[modes >> isa::kControlRoundingShift]);
  ExecuteArithmetic(op, thread, lanes);
  std::fesetround(FE_TONEAREST);
  return Stop::kNone;
}

void EndPath(Profile& profile, const Thread& thread) {
  Scoreboard& scoreboard = profile.scoreboards[thread.index];
  for (size_t i = 0; i < profile.critical_path.size(); ++i)
    profile.critical_path[i] += scoreboard.now()[i];
  scoreboard = {};
}

}  // namespace

Stop Fault(Group& group, const char* rule, const std::string& explanation) {
  group.fault = absl::InvalidArgumentError(absl::StrCat(rule, ": ", explanation));
  return Stop::kFaulted;
}

Interpreter::Interpreter(std::shared_ptr<const Kernel> kernel) : kernel_(std::move(kernel)) {
  operations_.reserve(kernel_->steps().size() + 1);
  for (const Step& step : kernel_->steps()) operations_.emplace_back(step);
  operations_.emplace_back(Step{.instruction = {.opcode = isa::Opcode::kIllegal}});
}

Interpreter::~Interpreter() = default;

Stop Interpreter::Execute(uint32_t step, Thread& thread, Group& group) const {
  const Operation& op = operations_[step];
  switch (op.kind) {
    case Operation::Kind::kArithmetic:
      return Compute(op, thread, group);
    case Operation::Kind::kSend:
      return ExecuteSend(op, thread, group);
    case Operation::Kind::kWait:
      return ExecuteWait(thread);
    case Operation::Kind::kNop:
      return Stop::kNone;
    default:
      return Fault(group, "illegal-instruction", "the thread ran out of its code");
  }
}

Stop Interpreter::Run(Thread& thread, Group& group) const {
  for (int back_edges = 0; back_edges < kBackEdgesPerTurn;) {
    const uint32_t step = thread.next;
    const Operation& op = operations_[step];
    if (op.step.resumes_channels) ResumeChannels(thread, step);
    if (thread.definedness != nullptr &&
        thread.definedness->Check(op, thread, group) == Stop::kFaulted) {
      return Stop::kFaulted;
    }
    if (thread.origins != nullptr && thread.origins->Follow(op, thread, group) == Stop::kFaulted) {
      return Stop::kFaulted;
    }

    const uint32_t idle_lanes = op.all_lanes & ~ActiveLanes(op, thread);
    if (group.profile != nullptr && op.kind != Operation::Kind::kWait) {
      group.profile->scoreboards[thread.index].Issue(op, thread, kernel_->gen().isa);
    }
    const bool is_branch = op.kind == Operation::Kind::kBranch;
    const Stop stop =
        is_branch ? ExecuteBranch(*kernel_, op, thread, group) : Execute(step, thread, group);
    if (stop == Stop::kWaiting) return stop;
    ++group.instructions;
    if (group.profile != nullptr) {
      ++group.profile->steps[step].executions;
      group.profile->steps[step].idle_lanes += std::popcount(idle_lanes);
      if (stop == Stop::kEnded) EndPath(*group.profile, thread);
    }
    if (stop != Stop::kNone) return stop;
    if (!is_branch) ++thread.next;
    back_edges += thread.next <= step;
  }
  return Stop::kYielded;
}

}  // namespace cruller::simulator
