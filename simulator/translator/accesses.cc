// Lists the bytes behind operands, flags and message payloads.
#include "simulator/translator/accesses.h"

#include <algorithm>

namespace cruller::simulator::jit {
namespace {

using hardware::MessageKind;
using isa::kRegisterBytes;
using isa::Opcode;

constexpr int kFlagBitsByte = offsetof(Thread, flags);
constexpr int kFlagsPerRegister = 32;

Elements Flags(int first, int count) { return Consecutive(kFlagsByte + 4 * first, 4, count); }

// `first` counts from the subregister that the instruction names.
Elements NamedFlags(const isa::Instruction& in, int first, int count) {
  return Flags(std::min(16 * in.flag + first, kFlagCount - count), count);
}

class Collector {
 public:
  explicit Collector(const Operation& operation)
      : op_(operation), in_(operation.step.instruction) {}

  Touches Run() {
    if (in_.predicate != isa::Predicate::kNone) {
      const int group = PredicateGroup(in_.predicate);
      if (group == 1) AddByChannel(touches_.reads, PredicateElements(in_));
      if (group != 1)
        AddWhole(touches_.reads, group == 0 ? Flags(0, kFlagCount) : PredicateElements(in_));
      touches_.certain = in_.opcode == Opcode::kSel;
    }
    if (op_.kind == Operation::Kind::kArithmetic) Arithmetic();
    if (op_.kind == Operation::Kind::kSend) Send();
    return std::move(touches_);
  }

 private:
  void Add(std::vector<Touch>& list, const Elements& elements, bool by_channel) const {
    int channel = in_.first_channel;
    for (const int first : elements.first_bytes) {
      list.push_back({static_cast<uint16_t>(first), static_cast<uint16_t>(elements.size_bytes),
                      by_channel ? static_cast<uint8_t>(channel++) : Touch::kAnyChannel});
    }
  }
  void AddWhole(std::vector<Touch>& list, const Elements& elements) const {
    Add(list, elements, false);
  }
  void AddByChannel(std::vector<Touch>& list, const Elements& elements) const {
    Add(list, elements, !in_.no_mask);
  }

  void AddOperand(std::vector<Touch>& list, const Access& access) {
    if (access.kind == Access::Kind::kNone || access.kind == Access::Kind::kImmediate) return;
    const bool write = &list == &touches_.writes;
    if (access.kind == Access::Kind::kIndirect) {
      AddWhole(touches_.reads, Consecutive(offsetof(Thread, address), sizeof(Thread::address), 1));
      AddWhole(list, Consecutive(0, Thread::kGrfBytes, 1));
      if (write) touches_.certain = false;
    } else if (IsFlags(access)) {
      for (const int first : ElementsOf(access, in_.execution_size).first_bytes) {
        AddWhole(list, FlagsAt(first, access.size_bytes));
      }
      if (write && !in_.no_mask) touches_.certain = false;
    } else if (access.base < kThreadBytes) {
      AddByChannel(list, ElementsOf(access, in_.execution_size));
    }
  }

  void Arithmetic() {
    for (int i = 0; i < op_.sources; ++i) AddOperand(touches_.reads, op_.src[i]);
    if (in_.opcode == Opcode::kMac || in_.opcode == Opcode::kMach)
      AddOperand(touches_.reads, op_.accumulator);
    if (in_.write_accumulator) AddOperand(touches_.writes, op_.accumulator);
    AddOperand(touches_.writes, op_.dst);
    if (in_.math == isa::MathFunction::kDivideBoth && in_.dst.number + 1 < isa::kRegisterCount) {
      Access remainders = op_.dst;
      remainders.base += kRegisterBytes;
      AddOperand(touches_.writes, remainders);
    }
    if (op_.writes_flag) AddByChannel(touches_.flag_writes, ConditionElements(in_));
    if (in_.opcode == Opcode::kSmov) touches_.certain = false;
  }

  void Send() {
    const MessageKind kind = op_.message->kind;
    if (kind == MessageKind::kBarrier || kind == MessageKind::kEndOfThread ||
        kind == MessageKind::kFence) {
      return;
    }
    const SendOperands operands(op_);
    const hardware::MessageLayout layout = hardware::LayoutOf(*op_.message);
    const int responses = operands.has_response() ? layout.response : 0;
    if (layout.addresses == 0) {
      for (int number = 0; number < layout.payload(); ++number) {
        AddWhole(touches_.reads, Consecutive(operands.PayloadByte(number), kRegisterBytes, 1));
      }
      const int bytes = std::min<int>(responses * kRegisterBytes, op_.message->block_bytes);
      const bool upper = op_.message->upper_half && bytes != 0;
      AddWhole(touches_.writes,
               Consecutive(operands.ResponseByte(0) + (upper ? bytes : 0), bytes, 1));
      touches_.certain = touches_.certain && in_.no_mask && kind != MessageKind::kMediaBlock &&
                         in_.execution_size >= hardware::BlockChannels(*op_.message);
      return;
    }
    if (layout.header != 0)
      AddWhole(touches_.reads, Consecutive(operands.PayloadByte(0), kRegisterBytes, 1));
    for (int i = 0; i < layout.addresses / layout.address_operand; ++i)
      AddByChannel(touches_.reads, operands.Address(i));
    for (int i = 0; i < layout.data / layout.data_operand; ++i)
      AddByChannel(touches_.reads, operands.Data(i));
    for (int i = 0; i < responses / layout.data_operand; ++i)
      AddByChannel(touches_.writes, operands.Response(i));
    // A header has a pixel mask.
    if (layout.header != 0 && kind != MessageKind::kSampler) touches_.certain = false;
  }

  const Operation& op_;
  const isa::Instruction& in_;
  Touches touches_;
};

}  // namespace

Elements Consecutive(int first_byte, int size_bytes, int count) {
  Elements elements = {size_bytes};
  for (int i = 0; i < count; ++i) elements.first_bytes.push_back(first_byte + i * size_bytes);
  return elements;
}

Elements ElementsOf(const Access& access, int channels) {
  Elements elements = {access.size_bytes};
  for (int channel = 0; channel < channels; ++channel) {
    elements.first_bytes.push_back(access.base +
                                   (access.kind == Access::Kind::kLinear
                                        ? channel * access.step_bytes
                                        : access.region.Element(channel) * access.unit_bytes));
  }
  return elements;
}

bool IsFlags(const Access& access) {
  const bool direct = access.kind == Access::Kind::kLinear || access.kind == Access::Kind::kRegion;
  return direct && access.base >= kFlagBitsByte && access.base < kFlagBitsByte + kFlagCount / 8;
}

Elements FlagsAt(int thread_byte, int size_bytes) {
  const int count = std::min(8 * size_bytes, kFlagsPerRegister);
  return Flags(std::min(8 * (thread_byte - kFlagBitsByte), kFlagCount - count), count);
}

Elements ConditionElements(const isa::Instruction& instruction) {
  return NamedFlags(instruction, instruction.first_channel, instruction.execution_size);
}

Elements PredicateElements(const isa::Instruction& instruction) {
  const int group = PredicateGroup(instruction.predicate);
  return NamedFlags(instruction, instruction.first_channel / group * group,
                    std::max<int>(group, instruction.execution_size));
}

int PredicateGroup(isa::Predicate predicate) {
  if (predicate == isa::Predicate::kNormal) return 1;
  const int code = static_cast<int>(predicate) - static_cast<int>(isa::Predicate::kAny2);
  return code < 0 ? 0 : 2 << code / 2;
}

Touches TouchesOf(const Operation& operation) { return Collector(operation).Run(); }

SendOperands::SendOperands(const Operation& operation)
    : instruction_(operation.step.instruction),
      message_(*operation.message),
      layout_(hardware::LayoutOf(message_)),
      lanes_(std::min(instruction_.execution_size, message_.lanes)) {}

bool SendOperands::fits_registers() const {
  for (int number = 0; number < layout_.payload(); ++number) {
    if (PayloadByte(number) >= Thread::kGrfBytes) return false;
  }
  return ResponseByte(layout_.response) <= Thread::kGrfBytes;
}

int SendOperands::PayloadByte(int register_index) const {
  const int first_length = isa::PayloadLength(instruction_.message.descriptor);
  return kRegisterBytes * (register_index < first_length
                               ? instruction_.src[0].number + register_index
                               : instruction_.src[1].number + register_index - first_length);
}

int SendOperands::ResponseByte(int register_index) const {
  return kRegisterBytes * (instruction_.dst.number + register_index);
}

Elements SendOperands::InPayload(int first_register, int size_bytes) const {
  Elements elements = Consecutive(first_register * kRegisterBytes, size_bytes, lanes_);
  for (int& byte : elements.first_bytes)
    byte = PayloadByte(byte / kRegisterBytes) + byte % kRegisterBytes;
  return elements;
}

int SendOperands::DataBytes() const {
  return message_.half_results ? 2 : std::max<int>(message_.element_bytes, 4);
}

Elements SendOperands::Address(int operand) const {
  return InPayload(layout_.header + operand * layout_.address_operand, message_.a64 ? 8 : 4);
}

Elements SendOperands::Data(int operand) const {
  return InPayload(layout_.header + layout_.addresses + operand * layout_.data_operand,
                   DataBytes());
}

Elements SendOperands::Response(int operand) const {
  return Consecutive(ResponseByte(operand * layout_.data_operand), DataBytes(), lanes_);
}

}  // namespace cruller::simulator::jit
