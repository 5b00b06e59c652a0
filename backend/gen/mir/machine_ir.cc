// Views of operands, and what an instruction touches.
#include "backend/gen/mir/machine_ir.h"

#include <algorithm>

namespace cruller::gen {
Operand Literal(Type type, uint64_t bits) {
  Operand operand = {.kind = Operand::Kind::kImmediate,
                     .type = type,
                     .bits = isa::Immediate(type, bits).immediate};
  if (SizeBytes(type) > 1) return operand;
  // Gen has no byte immediates.
  return Literal(IntegerType(2, type == Type::kB), IntegerValue(operand));
}

int64_t IntegerValue(const Operand& immediate) {
  const int spare_bits = isa::IsSignedInteger(immediate.type) ? 64 - 8 * immediate.type_bytes() : 0;
  return static_cast<int64_t>(immediate.bits << spare_bits) >> spare_bits;
}

Type IntegerType(int bytes, bool is_signed) {
  if (bytes == 1) return is_signed ? Type::kB : Type::kUB;
  if (bytes == 2) return is_signed ? Type::kW : Type::kUW;
  if (bytes == 4) return is_signed ? Type::kD : Type::kUD;
  return is_signed ? Type::kQ : Type::kUQ;
}

Operand Operand::As(Type view, int byte) const {
  if (is_immediate()) return Literal(view, bits >> 8 * byte);
  Operand result = *this;
  result.type = view;
  result.offset_bytes += byte;
  return result;
}

Operand Operand::FromLane(int lane) const {
  Operand result = *this;
  result.offset_bytes += lane * stride_bytes;
  return result;
}

Operand Operand::Negated() const {
  if (is_immediate()) {
    return Literal(type, isa::IsFloat(type) ? bits ^ uint64_t{1} << (8 * type_bytes() - 1) : -bits);
  }
  Operand result = *this;
  result.negate = !negate;
  return result;
}

Operand Operand::Registers(int first, int count) const {
  return {.kind = kind,
          .block_bytes = static_cast<uint16_t>(count * kRegisterBytes),
          .offset_bytes = offset_bytes + first * kRegisterBytes,
          .variable = variable};
}

bool Instruction::is_copy() const {
  if (!is_move()) return false;
  const Operand& source = sources[0];
  if (source.has_modifier() || isa::IsVectorImmediate(source.type)) return false;
  return source.type == dst.type || (source.type_bytes() == dst.type_bytes() &&
                                     !isa::IsFloat(source.type) && !isa::IsFloat(dst.type));
}

bool Instruction::has_side_effects() const {
  using enum hardware::MessageKind;
  return kind == Kind::kSend && (message.write || message.kind == kAtomic ||
                                 message.kind == kFence || message.kind == kBarrier);
}

bool Instruction::waits() const {
  using enum hardware::MessageKind;
  return kind == Kind::kSend && (message.kind == kBarrier || message.kind == kFence);
}

MemoryKind MemoryOf(const hardware::Message& message) {
  if (message.surface == hardware::kLocalMemory) return MemoryKind::kLocal;
  const bool is_scratch = message.kind == hardware::MessageKind::kScratch ||
                          (message.surface == hardware::kStateless && !message.a64);
  return is_scratch ? MemoryKind::kScratch : MemoryKind::kGlobal;
}

VariableId Function::Add(const Variable& variable) {
  variables.push_back(variable);
  return variables.size() - 1;
}

uint32_t SpanBytes(const Instruction& instruction, const Operand& operand) {
  if (operand.block_bytes != 0) return operand.block_bytes;
  return (instruction.lanes - 1) * operand.stride_bytes + operand.type_bytes();
}

RegisterSpan SpanOf(const Instruction& instruction, const Operand& operand) {
  const uint32_t bytes = SpanBytes(instruction, operand);
  const uint32_t first = operand.offset_bytes / kRegisterBytes;
  return {first, (operand.offset_bytes + bytes - 1) / kRegisterBytes - first + 1};
}

int LanesPerPiece(const Instruction& instruction) {
  // An operand spans at most two registers. Integer division, and conversions between half and
  // float, have at most eight lanes.
  const auto any_operand = [&](auto test) {
    return test(instruction.dst) || std::ranges::any_of(instruction.sources, test);
  };
  const bool halved =
      any_operand([](const Operand& operand) {
        return operand.stride_bytes == 8 || operand.type_bytes() == 8;
      }) ||
      (any_operand([](const Operand& operand) { return operand.type == Type::kHF; }) &&
       any_operand([](const Operand& operand) { return operand.type == Type::kF; })) ||
      (instruction.Is(Opcode::kMath) && !isa::IsFloat(instruction.dst.type));
  return std::min<int>(instruction.lanes, halved ? 8 : 16);
}

bool MayClobber(const Function& function, const Instruction& instruction, const Operand& source) {
  if (!instruction.dst.is_variable()) return false;
  if (instruction.kind != Instruction::Kind::kAlu) return true;
  if (instruction.lanes == 1) return false;
  if (source.is_uniform()) return true;  // It may be one lane of a row.
  // Rows are aligned to their size, so two of one kind coincide or are apart.
  const int lane_bytes = function.variables[source.variable].lane_bytes;
  return lane_bytes == 0 || lane_bytes != function.variables[instruction.dst.variable].lane_bytes;
}

}  // namespace cruller::gen
