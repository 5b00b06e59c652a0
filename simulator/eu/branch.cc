// Control flow: which channels leave the thread's path, and where the thread goes next.
#include "simulator/eu/meaning/branch.h"

#include <bit>
#include <optional>

#include "simulator/eu/operation.h"

namespace cruller::simulator {
namespace {

using isa::Opcode;

// Turns channels off until the thread arrives at `step`.
void Park(Thread& thread, uint32_t channels, uint32_t step) {
  channels &= thread.active;
  thread.active &= ~channels;
  thread.waiting |= channels;
  for (; channels != 0; channels &= channels - 1) thread.resume[std::countr_zero(channels)] = step;
}

class Branch {
 public:
  Branch(const Kernel& kernel, const Operation& op, Thread& thread, Group& group)
      : kernel_(kernel),
        step_(op.step),
        in_(op.step.instruction),
        thread_(thread),
        group_(group),
        following_(thread.next + 1),
        window_(op.all_lanes << in_.first_channel),
        passing_(PredicateLanes(op, thread) << in_.first_channel) {}

  Stop Run() {
    const std::optional<meaning::Branch> branch = meaning::BranchOf(step_, thread_.next);
    if (!branch) return FollowRegister();
    using enum meaning::Branch::Leaving;
    const uint32_t leaving = branch->leaving == kAll       ? window_
                             : branch->leaving == kPassing ? passing_
                                                           : window_ & ~passing_;
    switch (branch->kind) {
      case meaning::Branch::Kind::kLeave:
        return Leave(leaving, *branch);
      case meaning::Branch::Kind::kLoop:
        if ((Deciding() & passing_) == 0) return GoTo(following_);
        Park(thread_, leaving, branch->waits_at);
        return GoTo(branch->target);
      case meaning::Branch::Kind::kJoin:
        return GoTo(thread_.active != 0 ? following_ : branch->target);
      default:
        return GoTo(FirstPasses() ? branch->target : following_);
    }
  }

 private:
  Stop GoTo(uint32_t step) {
    if (step != following_ && step >= kernel_.steps().size()) {
      return Fault(group_, "jump-target", "the target is not an instruction of the kernel");
    }
    thread_.next = step;
    return Stop::kNone;
  }

  bool FirstPasses() const { return (passing_ >> in_.first_channel & 1) != 0; }

  // The channels that have a say. Those outside the instruction's window follow the thread.
  uint32_t Deciding() const { return in_.no_mask ? window_ : thread_.active & window_; }

  Stop Leave(uint32_t channels, const meaning::Branch& branch) {
    Park(thread_, channels, branch.waits_at);
    ResumeChannels(thread_, following_);
    const uint32_t staying = (thread_.active & window_) | (Deciding() & ~channels);
    return GoTo(staying != 0 ? following_ : branch.target);
  }

  Stop FollowRegister() {
    if (in_.opcode == Opcode::kCall) return Call();
    if (in_.opcode == Opcode::kRet) return Return();
    return GoTo(FirstPasses() ? Target(following_) : following_);
  }

  static int ByteOf(const isa::Operand& operand) {
    return operand.number * isa::kRegisterBytes + operand.byte_offset;
  }

  uint32_t OffsetOf(uint32_t step) const {
    return step < kernel_.steps().size() ? kernel_.steps()[step].offset : kernel_.code().size();
  }

  // The JIP, or a distance in a register, which counts from the step `origin`.
  uint32_t Target(uint32_t origin) const {
    if (in_.src[0].file != isa::RegisterFile::kGeneral) return step_.jip;
    return kernel_.StepAt(OffsetOf(origin) + thread_.Read<uint32_t>(ByteOf(in_.src[0])));
  }

  // A scalar call or return takes all the active channels with it.
  bool IsScalar() const { return in_.no_mask || in_.execution_size == 1; }
  uint32_t Moving() const { return IsScalar() ? (FirstPasses() ? ~0U : 0) : Deciding() & passing_; }

  // The destination gets the return address, then the channels that have yet to return.
  Stop Call() {
    const uint32_t calling = Moving();
    if (calling == 0) return GoTo(following_);
    const uint32_t target = Target(thread_.next);
    Park(thread_, window_ & ~calling, following_);
    thread_.Write<uint32_t>(ByteOf(in_.dst), group_.dispatch->kernel_offset + OffsetOf(following_));
    thread_.Write<uint32_t>(ByteOf(in_.dst) + 4, thread_.active & calling);
    return GoTo(target);
  }

  Stop Return() {
    const int link = ByteOf(in_.src[0]);
    const uint32_t caller =
        kernel_.StepAt(thread_.Read<uint32_t>(link) - group_.dispatch->kernel_offset);
    const uint32_t returning = Moving();
    const uint32_t remaining = thread_.Read<uint32_t>(link + 4) & ~returning;
    if (remaining == 0) return GoTo(caller);
    thread_.Write(link + 4, remaining);
    Park(thread_, returning, caller);
    return GoTo(following_);
  }

  const Kernel& kernel_;
  const Step& step_;
  const isa::Instruction& in_;
  Thread& thread_;
  Group& group_;
  const uint32_t following_;
  const uint32_t window_;   // The instruction's channels.
  const uint32_t passing_;  // Those of them that pass the predicate.
};

}  // namespace

void ResumeChannels(Thread& thread, uint32_t step) {
  uint32_t resumed = 0;
  for (uint32_t rest = thread.waiting; rest != 0; rest &= rest - 1) {
    const int channel = std::countr_zero(rest);
    resumed |= uint32_t{thread.resume[channel] == step} << channel;
  }
  thread.active |= resumed;
  thread.waiting &= ~resumed;
}

Stop ExecuteBranch(const Kernel& kernel, const Operation& op, Thread& thread, Group& group) {
  return Branch(kernel, op, thread, group).Run();
}

}  // namespace cruller::simulator
