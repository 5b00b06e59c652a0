// Sends and waits: the barrier and the end of a thread here, and all else through the units.
#include <algorithm>
#include <bit>

#include "simulator/checks/checks.h"
#include "simulator/eu/operation.h"
#include "simulator/eu/origins.h"
#include "simulator/eu/profile.h"
#include "simulator/units/units.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

// In the extended descriptor.
constexpr uint32_t kEndOfThreadBit = 1 << 5;

uint32_t PayloadDword(const Operation& op, const Thread& thread, int dword) {
  return thread.Read<uint32_t>(op.step.instruction.src[0].number * isa::kRegisterBytes + 4 * dword);
}

HeaderContents ContentsOfHeader(const Operation& op, const Thread& thread,
                                const hardware::Message& message) {
  HeaderContents contents;
  if (hardware::LayoutOf(message).header == 0) return contents;
  for (int dword = 0; dword < HeaderContents::kDwords; ++dword) {
    const uint32_t value = PayloadDword(op, thread, dword);
    const bool as_in_r0 = value == thread.Read<uint32_t>(4 * dword);
    (value == 0 ? contents.zero : as_in_r0 ? contents.as_in_r0 : contents.other) |= 1 << dword;
  }
  return contents;
}

Stop SignalBarrier(const Operation& op, Thread& thread, Group& group) {
  const Dispatch& dispatch = *group.dispatch;
  if (!dispatch.barrier_enabled) {
    return Fault(group, "barrier-disabled", "the interface descriptor gives the group no barrier");
  }
  uint32_t id = PayloadDword(op, thread, hardware::header::kBarrierDword);
  if (dispatch.strictness == Strictness::kHardware) id &= dispatch.gen->messages.barrier_id_mask;
  if (id != group.barrier_id) {
    return Fault(
        group, "barrier-id",
        FormatText("the message names barrier %#x, and the group's is %#x", id, group.barrier_id));
  }
  if (thread.at_barrier) {
    return Fault(group, "barrier-without-wait", "the thread has not waited for its last barrier");
  }
  if (group.barrier_arrivals == 0) group.barrier_step = thread.next;
  const uint32_t present = thread.next == group.barrier_step ? thread.active : 0;
  if (const uint32_t absent = thread.dispatch_mask & ~present;
      dispatch.check_accesses && absent != 0) {
    group.faulting_channel = std::countr_zero(absent);
    group.misses_barrier = true;
    return Fault(group, "divergent-barrier", "a work-item does not reach a barrier that others do");
  }
  thread.at_barrier = true;
  if (++group.barrier_arrivals == group.threads.size()) {
    group.barrier_arrivals = 0;
    if (group.checks != nullptr) group.checks->OpenBarrier();
    for (Thread& member : group.threads) ++member.notification[0];
  }
  return Stop::kNone;
}

// The thread spawner frees the resources that the payload names.
Stop EndThread(const Operation& op, Thread& thread, Group& group) {
  if ((PayloadDword(op, thread, Thread::kScratchDword) & Thread::kThreadIdMask) !=
      thread.scratch_slot) {
    return Fault(group, "end-of-thread-header", "the payload is not a whole copy of r0");
  }
  if (thread.at_barrier) {
    return Fault(group, "barrier-without-wait", "the thread has not waited for its last barrier");
  }
  if (group.dispatch->strictness == Strictness::kManual && thread.waiting != 0) {
    group.faulting_channel = std::countr_zero(thread.waiting);
    return Fault(group, "channel-left-waiting", "the thread jumped over a channel's resume point");
  }
  return Stop::kEnded;
}

hardware::Bound PrivateMemoryOf(const Dispatch& dispatch, const Thread& thread, int channel) {
  if (dispatch.bounds == nullptr) return {};
  const auto [start, size_bytes] = dispatch.bounds->first_private;
  const uint64_t slot =
      dispatch.scratch_offset + uint64_t{thread.scratch_slot} * dispatch.scratch_bytes_per_thread;
  return {slot + start + channel * size_bytes, size_bytes};
}

Stop SendToUnits(const Operation& op, const hardware::Message& message,
                 hardware::Descriptors descriptors, uint32_t lanes, Thread& thread, Group& group) {
  const isa::Instruction& in = op.step.instruction;
  bool fits = true;
  const auto registers = [&](const isa::Operand& operand, int count) -> std::span<std::byte> {
    fits &= operand.number + count <= isa::kRegisterCount;
    if (!fits) return {};
    return std::span(thread.grf)
        .subspan(operand.number * isa::kRegisterBytes, count * isa::kRegisterBytes);
  };
  Send send = {.payload = registers(in.src[0], descriptors.first_payload_registers()),
               .second_payload = registers(in.src[1], descriptors.second_payload_registers()),
               .response = registers(in.dst, descriptors.response_registers()),
               .lanes = lanes,
               .local_memory = group.local_memory,
               .first_private = PrivateMemoryOf(*group.dispatch, thread, in.first_channel),
               .group = group.id};
  if (!fits) return Fault(group, "message-registers", "a payload or response runs past r127");
  Send origins;
  if (thread.origins != nullptr) {
    origins = {thread.origins->Of(send.payload, thread),
               thread.origins->Of(send.second_payload, thread),
               thread.origins->Of(send.response, thread)};
    send.origins = &origins;
  }
  std::array<std::byte, isa::ResponseLength(~0U) * isa::kRegisterBytes> discarded;
  if (in.dst.file == isa::RegisterFile::kNull) {
    origins.response = send.response = std::span(discarded).first(send.response.size());
  }
  if (group.profile != nullptr) {
    send.cache_lines = &group.profile->steps[thread.next].cache_lines;
    send.local_bank_turns = &group.profile->local_bank_turns;
  }
  if (group.checks != nullptr) group.checks->StartInstruction(ActorOf(op, thread, group));

  absl::Status status = group.functions->Execute(message, send);
  if (thread.origins != nullptr) thread.origins->NoteResponse(origins.response);
  if (status.ok()) return in.message.end_of_thread ? Stop::kEnded : Stop::kNone;
  group.fault = std::move(status);
  // A message with no mask is sent for all the active channels.
  group.faulting_channel = in.no_mask && thread.active != 0
                               ? std::countr_zero(thread.active)
                               : in.first_channel + group.functions->faulting_lane();
  return Stop::kFaulted;
}

}  // namespace

Actor ActorOf(const Operation& op, const Thread& thread, const Group& group) {
  const isa::Instruction& in = op.step.instruction;
  const uint32_t channel =
      in.no_mask && thread.active != 0 ? std::countr_zero(thread.active) : in.first_channel;
  return {.place = {group.id, thread.index * group.dispatch->simd_width + channel, op.step.offset},
          .thread = thread.index,
          .is_whole_thread =
              in.no_mask || (op.message && op.message->kind == hardware::MessageKind::kBlock)};
}

hardware::Descriptors DescriptorsOf(const isa::Message& message,
                                    const std::array<uint16_t, 16>& address) {
  const auto dword = [&](int index) {
    return address[2 * index] | uint32_t{address[2 * index + 1]} << 16;
  };
  const auto& subregister = message.extended_descriptor_subregister;
  const uint32_t extended =
      subregister ? dword(*subregister)
                  : message.extended_descriptor | static_cast<uint32_t>(message.function);
  return {message.descriptor_in_register ? dword(0) : message.descriptor,
          extended | (message.end_of_thread ? kEndOfThreadBit : 0)};
}

Stop ExecuteSend(const Operation& op, Thread& thread, Group& group) {
  const isa::Instruction& in = op.step.instruction;
  const uint32_t lanes = EnabledLanes(op, thread);
  if (lanes == 0 && !in.message.end_of_thread) return Stop::kNone;

  const hardware::Descriptors descriptors = DescriptorsOf(in.message, thread.address);
  const absl::StatusOr<hardware::Message> message =
      op.message ? *op.message : hardware::Decode(descriptors);
  if (!message.ok())
    return Fault(group, "unknown-message", std::string(message.status().message()));
  if (const char* reason = op.message ? nullptr : op.step.gen->messages.WhyNot(*message))
    return Fault(group, "message-lacking", reason);
  if (group.profile != nullptr) {
    ++group.profile->messages;
    if (message->kind == hardware::MessageKind::kScratch) {
      group.profile->steps[thread.next].scratch_message_bytes += message->block_bytes;
    }
    group.profile->sent.Add(thread.next, {*message, ContentsOfHeader(op, thread, *message)});
  }
  if (message->kind == hardware::MessageKind::kBarrier) return SignalBarrier(op, thread, group);
  if (message->kind == hardware::MessageKind::kEndOfThread) return EndThread(op, thread, group);
  return SendToUnits(op, *message, descriptors, lanes, thread, group);
}

Stop ExecuteWait(Thread& thread) {
  if (thread.notification[0] == 0) return Stop::kWaiting;
  --thread.notification[0];
  thread.at_barrier = false;
  return Stop::kNone;
}

}  // namespace cruller::simulator
