// Chooses each access's message, and lays out its payload.
#include "backend/gen/select/messages.h"

#include <algorithm>
#include <bit>

#include "backend/gen/mir/short_pointer.h"
#include "backend/gen/select/block_messages.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using hardware::Message;
using hardware::MessageKind;
namespace header = hardware::header;

constexpr int kOwordBytes = 16;
constexpr int kSamplersPerGroup = 16;
constexpr int kSamplerStateBytes = 16;

Message MessageFor(const Access& access, int lanes, bool write) {
  Message message = {
      .write = write,
      .a64 = access.memory == Memory::kGlobal,
      .surface = access.memory == Memory::kLocal ? hardware::kLocalMemory : hardware::kStateless,
      .lanes = static_cast<uint8_t>(std::max(lanes, 8)),
      .element_bytes = static_cast<uint8_t>(access.element_bytes)};
  if (!access.aligned || access.element_bytes < 4) {
    message.kind = MessageKind::kByteScattered;
  } else if (message.a64 && access.elements != 3) {
    message.kind = MessageKind::kScattered;
    message.elements = access.elements;
  } else {
    message.kind = MessageKind::kUntyped;
    message.channels = (1 << access.elements) - 1;
  }
  return message;
}

// The value that starts at a block's `offset_bytes`.
Operand ValueIn(const Operand& block, int offset_bytes, int lane_bytes, bool uniform) {
  return {.kind = Operand::Kind::kVariable,
          .type = IntegerType(lane_bytes, true),
          .stride_bytes = static_cast<uint8_t>(uniform ? 0 : lane_bytes),
          .offset_bytes = block.offset_bytes + offset_bytes,
          .variable = block.variable};
}

// The eight lanes from `first_lane` of a payload that holds one value.
Operand EightLanes(const Operand& payload, int first_lane, int lane_bytes) {
  return payload.Registers(first_lane * lane_bytes / kRegisterBytes, lane_bytes / 4);
}

}  // namespace

Operand MessageBuilder::AddressOf(const Access& access, const Operand& pointer) {
  if (access.memory == Memory::kGlobal) return pointer.As(kQ);
  if (access.memory == Memory::kLocal) return pointer.As(kD);
  if (!private_base_) {
    // The thread's scratch memory holds the spills, then each lane's private memory in turn.
    const Operand spills = prologue_.NewValue(kD, true);
    prologue_.Emit(kMov, spills, {}).kind = Instruction::Kind::kSpillBytes;
    Operand base = prologue_.Compute(kAnd, kD,
                                     {prologue_.ThreadHeader(header::kStatelessBaseDword).As(kD),
                                      Literal(kD, header::kStatelessBaseMask)});
    base = prologue_.Compute(kAdd, kD, {base, spills});
    base = prologue_.Compute(kAdd, kD, {base, Literal(kD, -kFirstShortPointer)});
    const Operand lane_offset = prologue_.Multiply32(prologue_.Convert(kD, prologue_.LaneNumbers()),
                                                     Literal(kD, private_bytes_));
    private_base_ = prologue_.Compute(kAdd, kD, {lane_offset, base});
  }
  return builder_.Compute(kAdd, kD, {*private_base_, pointer.As(kD)});
}

Operand MessageBuilder::Payload(const Operands& values, Lanes lanes) {
  const int lane_bytes = std::max(4, values[0].type_bytes());
  const int row_registers = std::max(lanes.count, 8) * lane_bytes / kRegisterBytes;
  const bool uniform = lanes.count == 1;
  const Operand payload = builder_.NewBlock(row_registers * values.size(),
                                            lanes.count == AllLanes().count ? lane_bytes : 0);
  for (size_t i = 0; i < values.size(); ++i) {
    const Operand row = payload.Registers(i * row_registers, row_registers);
    if (values[i].kind == Operand::Kind::kNull) {
      builder_.Undefine(row);
      continue;
    }
    const Operand dst = ValueIn(row, 0, lane_bytes, uniform);
    Instruction& copy = builder_.Emit(kMov, dst, {values[i].As(dst.type).FromLane(lanes.first)});
    copy.lanes = lanes.count;
    copy.first_lane = lanes.first;
    if (uniform && row_registers > 1) builder_.Undefine(row.Registers(1, row_registers - 1));
  }
  return payload;
}

void MessageBuilder::Send(const Message& message, Lanes lanes, const Operand& response,
                          Operands payloads) {
  builder_.Append({.kind = Instruction::Kind::kSend,
                   .lanes = static_cast<uint8_t>(lanes.count),
                   .first_lane = static_cast<uint8_t>(lanes.first),
                   .no_mask = lanes.count == 1,
                   .dst = response,
                   .sources = std::move(payloads),
                   .message = message});
}

Operands MessageBuilder::Receive(const Message& message, Lanes lanes, int count, int lane_bytes,
                                 Operands payloads) {
  const bool uniform = lanes.count == 1;
  const hardware::MessageLayout layout = hardware::LayoutOf(message);
  const Operand response = builder_.NewBlock(layout.response, uniform ? 0 : lane_bytes);
  Send(message, lanes, response, std::move(payloads));
  const bool is_dense = message.kind == MessageKind::kBlock;
  const int step_bytes = is_dense ? lane_bytes : layout.data_operand * kRegisterBytes;
  Operands values;
  for (int i = 0; i < count; ++i) {
    const Operand value = ValueIn(response, i * step_bytes, lane_bytes, uniform);
    // A scalar need not hold on to a register of its own.
    values.push_back(uniform && !is_dense ? builder_.Compute(kMov, value.type, {value}) : value);
  }
  return values;
}

Operands MessageBuilder::Load(const Access& access, Operand address) {
  address = AddressOf(access, address);
  const Lanes lanes = address.is_uniform() ? Lanes{0, 1} : AllLanes();
  const int lane_bytes = std::max(4, access.element_bytes);
  const int bytes = access.elements * access.element_bytes;
  if (lanes.count == 1 && access.memory == Memory::kGlobal && bytes >= kOwordBytes) {
    return Receive(BlockMessage(bytes, /*write=*/false), lanes, access.elements, lane_bytes,
                   {BlockHeader(builder_, address)});
  }
  return Receive(MessageFor(access, lanes.count, /*write=*/false), lanes, access.elements,
                 lane_bytes, {Payload({address}, lanes)});
}

void MessageBuilder::Store(const Access& access, Operand address, const Operands& values) {
  address = AddressOf(access, address);
  const bool uniform =
      address.is_uniform() && std::all_of(values.begin(), values.end(),
                                          [](const Operand& value) { return value.is_uniform(); });
  const Lanes lanes = uniform ? Lanes{0, 1} : AllLanes();
  Send(MessageFor(access, lanes.count, true), lanes, {},
       {Payload({address}, lanes), Payload(values, lanes)});
}

Operand MessageBuilder::Atomic(const Access& access, hardware::AtomicOperation operation,
                               const Operand& address, Operands values, bool needed) {
  using enum hardware::AtomicOperation;
  if ((operation == kAdd || operation == kSubtract) && values[0].is_immediate()) {
    const int64_t step = IntegerValue(values[0]);
    if (step == 1 || step == -1) {
      operation = (step == 1) == (operation == kAdd) ? kIncrement : kDecrement;
      values.clear();
    }
  }
  const bool a64 = access.memory == Memory::kGlobal;
  const int width = a64 ? 8 : AllLanes().count;
  const Message message = {.kind = MessageKind::kAtomic,
                           .a64 = a64,
                           .surface = a64 ? hardware::kStateless : hardware::kLocalMemory,
                           .lanes = static_cast<uint8_t>(width),
                           .element_bytes = static_cast<uint8_t>(access.element_bytes),
                           .atomic = operation,
                           .returns = needed};
  const Operand addresses = Payload({AddressOf(access, address)}, AllLanes());
  const Operand result =
      needed ? builder_.NewValue(IntegerType(access.element_bytes, true), false) : Operand{};
  for (Lanes lanes = {0, width}; lanes.first < AllLanes().count; lanes.first += width) {
    Operands payloads = {a64 ? EightLanes(addresses, lanes.first, 8) : addresses};
    if (!values.empty()) payloads.push_back(Payload(values, lanes));
    Send(message, lanes,
         result.FromLane(lanes.first).Registers(0, hardware::LayoutOf(message).response),
         std::move(payloads));
  }
  return result;
}

Operand MessageBuilder::SamplerHeader(int channels, uint32_t sampler_group) {
  const auto [entry, is_new] = sampler_headers_.try_emplace({channels, sampler_group});
  if (!is_new) return entry->second;
  entry->second = prologue_.CopyOfThreadHeader(
      header::kSamplerControlDword, Literal(kUD, header::SamplerControl((1 << channels) - 1)));
  if (sampler_group != 0) {
    const Operand states = FieldOf(entry->second.variable, header::kSamplerStateDword, kD);
    const Operand step = Literal(kD, sampler_group * kSamplersPerGroup * kSamplerStateBytes);
    prologue_.Emit(kAdd, states, {states, step}).partial = true;
  }
  return entry->second;
}

Operands MessageBuilder::Sample(hardware::SamplerOperation operation, uint32_t surface,
                                uint32_t sampler, const Operands& coordinates, int channels) {
  // WaSamplerResponseLengthMustBeGreaterThan1.
  if (AllLanes().count == 8) channels = std::max(channels, 2);
  const Message message = {.kind = MessageKind::kSampler,
                           .header = true,
                           .surface = static_cast<uint8_t>(surface),
                           .lanes = static_cast<uint8_t>(AllLanes().count),
                           .channels = static_cast<uint8_t>((1 << channels) - 1),
                           .coordinates = static_cast<uint8_t>(coordinates.size()),
                           .sampler_operation = operation,
                           .sampler = static_cast<uint8_t>(sampler % kSamplersPerGroup)};
  return Receive(
      message, AllLanes(), channels, 4,
      {SamplerHeader(channels, sampler / kSamplersPerGroup), Payload(coordinates, AllLanes())});
}

void MessageBuilder::WriteImage(uint32_t surface, const Operands& coordinates,
                                const Operands& texel) {
  const Message message = {.kind = MessageKind::kTyped,
                           .write = true,
                           .surface = static_cast<uint8_t>(surface),
                           .channels = 0b1111,
                           .coordinates = static_cast<uint8_t>(coordinates.size())};
  const Operand columns = Payload({coordinates[0]}, AllLanes());
  Operands rest(coordinates.begin() + 1, coordinates.end());
  rest.insert(rest.end(), texel.begin(), texel.end());
  for (Lanes lanes = {0, 8}; lanes.first < AllLanes().count; lanes.first += 8) {
    Send(message, lanes, {}, {EightLanes(columns, lanes.first, 4), Payload(rest, lanes)});
  }
}

void MessageBuilder::Fence(bool for_images) {
  const auto send = [&](Message fence) {
    fence.kind = MessageKind::kFence;
    fence.header = true;
    fence.returns = true;
    Send(fence, {0, 1}, builder_.NewBlock(1), {builder_.ThreadHeader(0).Registers(0, 1)});
  };
  send({.flush_data = for_images});
  // Images are read through the sampler, whose cache does not see writes.
  if (for_images) send({.invalidate_sampler = true});
}

void MessageBuilder::Barrier() {
  if (!barrier_payload_) {
    barrier_payload_ = prologue_.NewBlock(1);
    prologue_.EmitRegister(
        kAnd, *barrier_payload_,
        {prologue_.ThreadHeader(header::kBarrierDword), Literal(kUD, header::kBarrierIdMask)});
  }
  Send({.kind = MessageKind::kBarrier}, {0, 1}, {}, {*barrier_payload_});
}

}  // namespace cruller::gen
