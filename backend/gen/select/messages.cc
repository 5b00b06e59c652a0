// Chooses each access's message, and lays out its payload.
#include "backend/gen/select/messages.h"

#include <algorithm>
#include <bit>

#include "backend/gen/select/block_messages.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using hardware::Message;
using hardware::MessageKind;
namespace header = hardware::header;

constexpr int kSamplersPerGroup = 16;
constexpr int kSamplerStateBytes = 16;

Operands Prefixed(const Operand& first, Operands rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

// The value that starts at a block's `offset_bytes`.
Operand ValueIn(const Operand& block, int offset_bytes, int lane_bytes, bool uniform) {
  return {.kind = Operand::Kind::kVariable,
          .type = IntegerType(lane_bytes, true),
          .stride_bytes = static_cast<uint8_t>(uniform ? 0 : lane_bytes),
          .offset_bytes = block.offset_bytes + offset_bytes,
          .variable = block.variable};
}

}  // namespace

Message MessageBuilder::MessageFor(const Access& access, int lanes, bool write) const {
  const int most_lanes = access.memory == Memory::kGlobal ? gen().messages.most_a64_lanes : 16;
  Message message = {.write = write,
                     .a64 = access.memory == Memory::kGlobal,
                     .surface = access.surface,
                     .lanes = static_cast<uint8_t>(std::clamp(lanes, 8, most_lanes)),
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

Operand MessageBuilder::AddressOf(const Access& access, const Operand& pointer) {
  if (access.memory == Memory::kGlobal) return pointer.As(kQ);
  if (access.memory != Memory::kPrivate) return pointer.As(kD);
  const uint32_t granule_bytes = private_memory_.granule_bytes;
  const uint32_t spread = granule_bytes != 0 ? AllLanes().count : 1;
  if (!private_base_) {
    const Operand spills = prologue_.NewValue(kD, true);
    prologue_.Emit(kMov, spills, {}).kind = Instruction::Kind::kSpillBytes;
    Operand base = prologue_.Compute(kAnd, kD,
                                     {prologue_.ThreadHeader(header::kStatelessBaseDword).As(kD),
                                      Literal(kD, header::kStatelessBaseMask)});
    base = prologue_.Compute(kAdd, kD, {base, spills});
    base = prologue_.Compute(kAdd, kD, {base, Literal(kD, -kFirstShortPointer * spread)});
    const Operand lane_offset = prologue_.Multiply32(
        prologue_.Convert(kD, prologue_.LaneNumbers()),
        Literal(kD, granule_bytes != 0 ? granule_bytes : private_memory_.size_bytes));
    private_base_ = prologue_.Compute(kAdd, kD, {lane_offset, base});
  }
  Operand offset = pointer.As(kD);
  if (offset.is_immediate() && granule_bytes != 0) {
    const uint64_t within = offset.bits % granule_bytes;
    offset = Literal(kD, (offset.bits - within) * spread + within);
  } else if (granule_bytes != 0) {
    const Operand linear = offset;
    offset = builder_.Compute(kShl, kD, {linear, Literal(kD, std::countr_zero(spread))});
    if (access.element_bytes * access.elements < static_cast<int>(granule_bytes)) {
      const Operand within = builder_.Compute(kAnd, kD, {linear, Literal(kD, granule_bytes - 1)});
      offset = builder_.Compute(kAdd, kD,
                                {offset, builder_.Multiply32(within, Literal(kD, 1 - spread))});
    }
  }
  return builder_.Compute(kAdd, kD, {*private_base_, offset});
}

Operand MessageBuilder::Payload(const Operands& values, Lanes lanes) {
  const auto lane_bytes = [](const Operand& value) {
    return value.block_bytes != 0 ? 0 : std::max(4, value.type_bytes());
  };
  const auto registers_of = [&](const Operand& value) {
    return std::max(1, std::max(lanes.count, 8) * lane_bytes(value) / kRegisterBytes);
  };
  const bool uniform = lanes.count == 1;
  int registers = 0;
  bool has_like_rows = lanes.count == AllLanes().count;
  for (const Operand& value : values) {
    registers += registers_of(value);
    has_like_rows &= lane_bytes(value) == lane_bytes(values[0]);
  }
  const Operand payload = builder_.NewBlock(registers, has_like_rows ? lane_bytes(values[0]) : 0);
  int next = 0;
  for (const Operand& value : values) {
    const int count = registers_of(value);
    const Operand row = payload.Registers(std::exchange(next, next + count), count);
    if (value.kind == Operand::Kind::kNull) {
      builder_.Undefine(row);
    } else if (value.block_bytes != 0) {
      builder_.EmitRegister(kMov, row, {value});
    } else {
      const Operand dst = ValueIn(row, 0, lane_bytes(value), uniform);
      Instruction& copy = builder_.Emit(kMov, dst, {value.As(dst.type).FromLane(lanes.first)});
      copy.lanes = lanes.count;
      copy.first_lane = lanes.first;
      if (uniform && count > 1) builder_.Undefine(row.Registers(1, count - 1));
    }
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

absl::InlinedVector<MessageBuilder::Lanes, 4> MessageBuilder::Split(Lanes all, int most_lanes) {
  absl::InlinedVector<Lanes, 4> parts;
  for (int first = 0; first < all.count; first += most_lanes) {
    parts.push_back({first, std::min(all.count, most_lanes)});
  }
  return parts;
}

Operand MessageBuilder::Slice(const Operand& payload, Lanes all, Lanes lanes) {
  const int registers = payload.block_bytes / kRegisterBytes;
  return payload.Registers(registers * lanes.first / all.count,
                           registers * lanes.count / all.count);
}

Operands MessageBuilder::Receive(const Message& message, Lanes all, int count, int lane_bytes,
                                 absl::FunctionRef<Operands(Lanes)> payloads) {
  const bool uniform = all.count == 1;
  const hardware::MessageLayout layout = hardware::LayoutOf(message);
  const bool is_dense = message.kind == MessageKind::kBlock;
  const int step_bytes = is_dense ? lane_bytes : layout.data_operand * kRegisterBytes;
  const auto parts = Split(all, message.lanes);
  Operands values;
  // The responses hold the values as they are needed, unless there are several of both.
  if (parts.size() == 1 || count == 1) {
    const Operand response =
        builder_.NewBlock(parts.size() * layout.response, uniform ? 0 : lane_bytes);
    for (const Lanes lanes : parts) {
      Send(message, lanes, Slice(response, all, lanes), payloads(lanes));
    }
    for (int i = 0; i < count; ++i) {
      const Operand value = ValueIn(response, i * step_bytes, lane_bytes, uniform);
      // A scalar need not hold on to a register of its own.
      values.push_back(uniform && !is_dense ? builder_.Compute(kMov, value.type, {value}) : value);
    }
    return values;
  }
  for (int i = 0; i < count; ++i) {
    values.push_back(builder_.NewValue(IntegerType(lane_bytes, true), false));
  }
  for (const Lanes lanes : parts) {
    const Operand response = builder_.NewBlock(layout.response);
    Send(message, lanes, response, payloads(lanes));
    for (int i = 0; i < count; ++i) {
      Instruction& copy = builder_.Emit(kMov, values[i].FromLane(lanes.first),
                                        {ValueIn(response, i * step_bytes, lane_bytes, false)});
      copy.lanes = lanes.count;
      copy.first_lane = lanes.first;
    }
  }
  return values;
}

Operands MessageBuilder::Load(const Access& access, Operand address) {
  address = AddressOf(access, address);
  const Lanes lanes = address.is_uniform() && !accesses_by_lane_ ? Lanes{0, 1} : AllLanes();
  const int lane_bytes = std::max(4, access.element_bytes);
  const int bytes = access.elements * access.element_bytes;
  if (lanes.count == 1 && access.memory != Memory::kLocal && bytes >= hardware::kOwordBytes) {
    const Message message = BlockMessage(access.surface, bytes, /*write=*/false);
    return Receive(message, lanes, access.elements, lane_bytes,
                   [&](Lanes) { return Operands{BlockHeader(builder_, message, address)}; });
  }
  const Operand addresses = Payload({address}, lanes);
  return Receive(MessageFor(access, lanes.count, /*write=*/false), lanes, access.elements,
                 lane_bytes, [&](Lanes part) { return Operands{Slice(addresses, lanes, part)}; });
}

void MessageBuilder::Store(const Access& access, Operand address, const Operands& values) {
  address = AddressOf(access, address);
  const bool uniform =
      address.is_uniform() && std::all_of(values.begin(), values.end(),
                                          [](const Operand& value) { return value.is_uniform(); });
  const Lanes lanes = uniform && !accesses_by_lane_ ? Lanes{0, 1} : AllLanes();
  const Message message = MessageFor(access, lanes.count, /*write=*/true);
  if (!gen().isa.has_split_sends) {
    for (const Lanes part : Split(lanes, message.lanes))
      Send(message, part, {}, {Payload(Prefixed(address, values), part)});
    return;
  }
  const Operand addresses = Payload({address}, lanes);
  const Operand only_value = values.size() == 1 ? Payload(values, lanes) : Operand{};
  for (const Lanes part : Split(lanes, message.lanes)) {
    Send(message, part, {},
         {Slice(addresses, lanes, part),
          values.size() == 1 ? Slice(only_value, lanes, part) : Payload(values, part)});
  }
}

Operand MessageBuilder::Atomic(const Access& access, hardware::AtomicOperation operation,
                               const Operand& address, Operands values, bool needed, bool once) {
  using enum hardware::AtomicOperation;
  if ((operation == kAdd || operation == kSubtract) && values[0].is_immediate()) {
    const int64_t step = IntegerValue(values[0]);
    if (step == 1 || step == -1) {
      operation = (step == 1) == (operation == kAdd) ? kIncrement : kDecrement;
      values.clear();
    }
  }
  const bool a64 = access.memory == Memory::kGlobal;
  const Lanes all = once ? Lanes{0, 1} : AllLanes();
  const int width = a64 ? 8 : std::clamp(all.count, 8, 16);
  const Message message = {.kind = MessageKind::kAtomic,
                           .a64 = a64,
                           .surface = access.surface,
                           .lanes = static_cast<uint8_t>(width),
                           .element_bytes = static_cast<uint8_t>(access.element_bytes),
                           .atomic = operation,
                           .returns = needed};
  const int response_registers = hardware::LayoutOf(message).response;
  const Operand addresses = Payload({AddressOf(access, address)}, all);
  const Operand result =
      !needed ? Operand{}
      : once  ? ValueIn(builder_.NewBlock(response_registers), 0, access.element_bytes, true)
              : builder_.NewValue(IntegerType(access.element_bytes, true), false);
  for (const Lanes lanes : Split(all, width)) {
    Operands payloads = {Slice(addresses, all, lanes)};
    if (!values.empty()) payloads = builder_.SplitPayload(payloads[0], Payload(values, lanes));
    Send(message, lanes, result.FromLane(lanes.first).Registers(0, response_registers),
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
                                uint32_t sampler, Operands coordinates, int channels) {
  using enum hardware::SamplerOperation;
  if (!gen().messages.has_lod_zero) {
    const size_t lod = IsLoad(operation) ? gen().messages.load_lod_operand : 0;
    if (lod < coordinates.size()) coordinates.insert(coordinates.begin() + lod, Literal(kD, 0));
    operation = IsLoad(operation) ? kLoad : kSampleLod;
  }
  // WaSamplerResponseLengthMustBeGreaterThan1.
  if (AllLanes().count == 8) channels = std::max(channels, 2);
  const Message message = {.kind = MessageKind::kSampler,
                           .header = true,
                           .surface = static_cast<uint8_t>(surface),
                           .lanes = static_cast<uint8_t>(std::min(AllLanes().count, 16)),
                           .channels = static_cast<uint8_t>((1 << channels) - 1),
                           .coordinates = static_cast<uint8_t>(coordinates.size()),
                           .sampler_operation = operation,
                           .sampler = static_cast<uint8_t>(sampler % kSamplersPerGroup)};
  return Receive(message, AllLanes(), channels, 4, [&](Lanes lanes) {
    const Operand first = SamplerHeader(channels, sampler / kSamplersPerGroup);
    if (gen().isa.has_split_sends) return Operands{first, Payload(coordinates, lanes)};
    return Operands{Payload(Prefixed(first, coordinates), lanes)};
  });
}

void MessageBuilder::WriteImage(uint32_t surface, const Operands& coordinates,
                                const Operands& texel) {
  const Message message = {.kind = MessageKind::kTyped,
                           .write = true,
                           .header = !gen().messages.has_headerless_forms,
                           .surface = static_cast<uint8_t>(surface),
                           .channels = 0b1111,
                           .coordinates = static_cast<uint8_t>(coordinates.size())};
  Operands rest = coordinates;
  rest.insert(rest.end(), texel.begin(), texel.end());
  if (message.header) {
    if (!typed_header_) {
      typed_header_ = prologue_.NewBlock(1);
      prologue_.EmitRegister(kMov, *typed_header_, {Literal(kUD, 0)});
      prologue_
          .Emit(kMov, FieldOf(typed_header_->variable, header::kPixelMaskDword),
                {Literal(kUD, UINT16_MAX)})
          .partial = true;
    }
    for (const Lanes lanes : Split(AllLanes(), 8))
      Send(message, lanes, {}, {Payload(Prefixed(*typed_header_, rest), lanes)});
    return;
  }
  const Operand columns = Payload({coordinates[0]}, AllLanes());
  rest.erase(rest.begin());
  for (const Lanes lanes : Split(AllLanes(), 8)) {
    Send(message, lanes, {}, {Slice(columns, AllLanes(), lanes), Payload(rest, lanes)});
  }
}

void MessageBuilder::SendFence(Message fence) {
  fence.kind = MessageKind::kFence;
  fence.header = true;
  fence.returns = true;
  Send(fence, {0, 1}, builder_.NewBlock(1), {builder_.ThreadHeader(0).Registers(0, 1)});
}

void MessageBuilder::Fence(bool for_images) {
  SendFence({.flush_data = for_images});
  // Images are read through the sampler, whose cache does not see writes.
  if (for_images) SendFence({.invalidate_sampler = true});
}

void MessageBuilder::LocalFence() {
  if (!gen().messages.orders_local_memory) SendFence({.surface = hardware::kLocalMemory});
}

void MessageBuilder::Barrier() {
  if (!barrier_payload_) {
    barrier_payload_ = prologue_.NewBlock(1);
    prologue_.EmitRegister(kAnd, *barrier_payload_,
                           {prologue_.ThreadHeader(header::kBarrierDword),
                            Literal(kUD, gen().messages.barrier_id_mask)});
  }
  Send({.kind = MessageKind::kBarrier}, {0, 1}, {}, {*barrier_payload_});
}

}  // namespace cruller::gen
