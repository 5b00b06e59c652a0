// Encodes each message's descriptors, and chooses its channels.
#include <cstddef>
#include <cstdint>

#include "backend/gen/emit/expansions.h"
#include "hardware/messages/message.h"
#include "support/status.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using hardware::MessageKind;
using isa::Region;

// A message of whole registers has no lanes, but each half of 16 channels enables every second one.
// The rest, here and below, is what Intel's compiler emits.
uint8_t ChannelsOf(const Instruction& send) {
  const hardware::Message& message = send.message;
  if (message.kind == MessageKind::kBlock || message.kind == MessageKind::kScratch) {
    if (message.block_bytes < kRegisterBytes && !(message.a64 && message.write)) return 4;
    return message.block_bytes > kRegisterBytes ? 16 : 8;
  }
  return message.kind == MessageKind::kFence ? 8 : send.lanes;
}

absl::Status SetMessage(isa::Instruction& send, const hardware::Message& message,
                        int second_payload_registers) {
  ASSIGN_OR_RETURN(const hardware::Descriptors descriptors,
                   hardware::Encode(message, second_payload_registers));
  constexpr uint32_t kFunctionMask = 0xF;
  send.opcode = second_payload_registers == 0 ? kSend : kSends;
  send.message = {
      .function = static_cast<isa::SharedFunction>(descriptors.extended & kFunctionMask),
      .end_of_thread = message.kind == MessageKind::kEndOfThread,
      .descriptor = descriptors.descriptor,
      .extended_descriptor = isa::ExtendedDescriptor(second_payload_registers)};
  return absl::OkStatus();
}

}  // namespace

absl::Status EmitSend(const Function& function, const Instruction& instruction,
                      Instructions& code) {
  const MessageKind kind = instruction.message.kind;
  isa::Instruction send = {.execution_size = ChannelsOf(instruction),
                           .first_channel = instruction.first_lane,
                           .no_mask = instruction.no_mask,
                           .dst = Locate(function, instruction.dst, Region::Destination())};
  // The destination's type takes part in forming the channel enables, which fit one register.
  if (send.execution_size == 16) {
    const bool writes_block = kind == MessageKind::kBlock && instruction.message.write;
    send.dst.type = writes_block && !instruction.message.a64 ? kUW : kW;
  }
  for (size_t i = 0; i < instruction.sources.size(); ++i) {
    send.src[i] = Locate(function, instruction.sources[i], Region::Scalar());
  }
  const bool is_split = instruction.sources.size() == 2;
  RETURN_IF_ERROR(SetMessage(send, instruction.message,
                             is_split ? instruction.sources[1].block_bytes / kRegisterBytes : 0));
  code.push_back(send);
  if (kind == MessageKind::kFence) {
    // Reading the response stalls the thread until the fence is done.
    AppendUnmasked(code, kMov, 8, isa::NullDestination(),
                   Locate(function, instruction.dst, {8, 8, 1}));
  } else if (kind == MessageKind::kBarrier) {
    AppendUnmasked(code, kWait, 1, {},
                   isa::Register(isa::RegisterFile::kNotification, 0, 0, kUD, Region::Scalar()));
  }
  return absl::OkStatus();
}

absl::Status EmitEndOfThread(Instructions& code) {
  constexpr int kPayload = isa::kRegisterCount - 1;
  AppendUnmasked(code, kMov, 8, isa::Grf(kPayload, 0, kUD, Region::Destination()),
                 isa::Grf(0, 0, kUD, {8, 8, 1}));
  return SetMessage(AppendUnmasked(code, kSend, 8, isa::NullDestination(),
                                   isa::Grf(kPayload, 0, kUD, Region::Scalar())),
                    {.kind = MessageKind::kEndOfThread}, 0);
}

}  // namespace cruller::gen
