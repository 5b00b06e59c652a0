// Control flow: which channels leave the thread's path, and where the thread goes next.
#include <bit>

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
    switch (in_.opcode) {
      case Opcode::kIf:
        return Leave(window_ & ~passing_, step_.jip);
      case Opcode::kElse:
        return Leave(window_, in_.branch_control ? step_.uip : step_.jip);
      case Opcode::kBreak:  // Its UIP is the loop's `while`.
        return Leave(passing_, step_.uip + 1);
      case Opcode::kContinue:
      case Opcode::kHalt:
        return Leave(passing_, step_.uip);
      case Opcode::kGoto:  // Forward, it is those that fail the predicate that go, as for `if`.
        return in_.branch_control ? Loop(step_.uip) : Leave(window_ & ~passing_, step_.uip);
      case Opcode::kWhile:
        return Loop(step_.jip);
      case Opcode::kJmpi:
        return GoTo(FirstPasses() ? Target(following_) : following_);
      case Opcode::kCall:
        return Call();
      case Opcode::kRet:
        return Return();
      default:  // endif, join
        return GoTo(thread_.active != 0 ? following_ : step_.jip);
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

  Stop Leave(uint32_t channels, uint32_t until) {
    Park(thread_, channels, until);
    ResumeChannels(thread_, following_);
    const uint32_t staying = (thread_.active & window_) | (Deciding() & ~channels);
    return GoTo(staying != 0 ? following_ : step_.jip);
  }

  Stop Loop(uint32_t head) {
    if ((Deciding() & passing_) == 0) return GoTo(following_);
    Park(thread_, window_ & ~passing_, following_);
    return GoTo(head);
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
