// Builds ALU instructions and short sequences of them.
#include "backend/gen/mir/builder.h"

#include <algorithm>

namespace cruller::gen {

using enum Opcode;
using enum Type;

Operand Builder::NewValue(Type type, bool uniform, int lane_bytes) {
  const uint8_t bytes = std::max(lane_bytes, SizeBytes(type));
  const uint8_t stride = uniform ? 0 : bytes;
  const uint32_t size_bytes =
      uniform ? std::max<uint32_t>(bytes, 4)
              : std::max<uint32_t>(bytes * function_.simd_width, kRegisterBytes);
  return {.kind = Operand::Kind::kVariable,
          .type = type,
          .stride_bytes = stride,
          .variable = function_.Add({.size_bytes = size_bytes, .lane_bytes = stride})};
}

Operand Builder::NewBlock(int registers, int lane_bytes) {
  const VariableId id =
      function_.Add({.size_bytes = static_cast<uint32_t>(registers * kRegisterBytes),
                     .lane_bytes = static_cast<uint8_t>(lane_bytes)});
  return Operand{.kind = Operand::Kind::kVariable, .variable = id}.Registers(0, registers);
}

Instruction& Builder::Append(Instruction instruction) {
  return code_->emplace_back(std::move(instruction));
}

Instruction& Builder::Emit(Opcode opcode, const Operand& dst, Operands sources) {
  return Append({.opcode = opcode,
                 .lanes = static_cast<uint8_t>(dst.is_uniform() ? 1 : function_.simd_width),
                 .no_mask = dst.is_uniform(),
                 .dst = dst,
                 .sources = std::move(sources)});
}

void Builder::EmitRegister(Opcode opcode, const Operand& dst, Operands sources) {
  Instruction& instruction = Append(
      {.opcode = opcode, .lanes = 8, .no_mask = true, .dst = dst, .sources = std::move(sources)});
  const auto by_dword = [](Operand& operand) {
    if (std::exchange(operand.block_bytes, 0) != 0) operand.stride_bytes = 4;
  };
  by_dword(instruction.dst);
  for (Operand& source : instruction.sources) by_dword(source);
}

void Builder::Undefine(const Operand& dst) {
  Emit(kNop, dst, {}).kind = Instruction::Kind::kUndefined;
}

Instruction& Builder::Define(Opcode opcode, Type type, Operands sources) {
  bool uniform = true;
  int lane_bytes = 4;
  for (const Operand& source : sources) {
    uniform &= source.is_uniform();
    lane_bytes = std::max(lane_bytes, source.type_bytes());
  }
  return Emit(opcode, NewValue(type, uniform, type == kHF ? 2 : lane_bytes), std::move(sources));
}

Operand Builder::Math(isa::MathFunction math, Type type, Operands sources) {
  Instruction& instruction = Define(kMath, type, std::move(sources));
  instruction.math = math;
  return instruction.dst;
}

Operand Builder::Convert(Type type, const Operand& source) {
  if (source.is_immediate() && !isa::IsFloat(type) && !isa::IsFloat(source.type)) {
    return Literal(type, IntegerValue(source));
  }
  const Operand result = Compute(kMov, type, {source});
  if (source.type_bytes() <= std::max(4, SizeBytes(type))) return result;
  // A narrowing conversion leaves gaps between the lanes.
  return Compute(kMov, kD, {result.As(kD)}).As(type);
}

Operand Builder::Extreme(Condition condition, const Operand& a, const Operand& b) {
  Instruction& choice = Define(kSel, a.type, {a, b});
  choice.condition = condition;
  return choice.dst;
}

Operand Builder::Extend(const Operand& value, int bits, bool is_signed) {
  if (bits >= 32) return value.As(IntegerType(bits / 8, is_signed));
  const Type type = IntegerType(4, is_signed);
  if (bits > 1) return Convert(type, value.As(IntegerType(bits / 8, is_signed)));
  // A boolean is 0 or all ones.
  return is_signed ? value.As(type) : Compute(kAnd, type, {value.As(type), Literal(type, 1)});
}

Operand Builder::Pack(const Operand& low, const Operand& high) {
  if (low.is_variable() && low.is_uniform() && low.offset_bytes % 8 == 0 &&
      low.As(kD, 4) == high.As(kD)) {
    return low.As(kQ);
  }
  const Operand result = NewValue(kQ, low.is_uniform() && high.is_uniform());
  Emit(kMov, result.As(kD), {low.As(kD)});
  Emit(kMov, result.As(kD, 4), {high.As(kD)}).partial = true;
  return result;
}

Operand Builder::Multiply32(Operand a, Operand b) {
  if (a.is_immediate()) std::swap(a, b);
  a = a.As(kD);
  b = b.As(kD);
  if (b.is_immediate()) {
    for (Type word : {kW, kUW}) {
      if (IntegerValue(b.As(word)) == IntegerValue(b)) return Compute(kMul, kD, {a, b.As(word)});
    }
  }
  if (function_.gen->has_fast_dword_multiply) return Compute(kMul, kD, {a, b});
  // The low-power parts multiply 32 by 16 bits at full rate and without their region rules.
  const Operand low = Compute(kMul, kD, {a, b.As(kUW)});
  const Operand high = Compute(kMul, kD, {a, b.As(kUW, 2)});
  return Compute(kAdd, kD, {low, Compute(kShl, kD, {high, Literal(kD, 16)})});
}

Operand Builder::Multiply64(const Operand& a, bool a_is_short, const Operand& b, bool b_is_short) {
  const bool uniform = a.is_uniform() && b.is_uniform();
  Operands cross_terms;
  if (!a_is_short) cross_terms.push_back(Multiply32(a.As(kD, 4), b.As(kD)));
  if (!b_is_short) cross_terms.push_back(Multiply32(b.As(kD, 4), a.As(kD)));
  if (cross_terms.size() == 2) cross_terms = {Compute(kAdd, kD, cross_terms)};
  if (!function_.gen->isa.has_qwords) {
    Operand high = Compute(kMach, kUD, {a.As(kUD), b.As(kUD)}).As(kD);
    for (const Operand& term : cross_terms) high = Compute(kAdd, kD, {high, term});
    return Pack(Multiply32(a, b), high);
  }
  const Operand product = NewValue(kUQ, uniform);
  Emit(kMul, product, {a.As(kUD), b.As(kUD)});
  for (const Operand& term : cross_terms) {
    Emit(kAdd, product.As(kD, 4), {product.As(kD, 4), term}).partial = true;
  }
  return product;
}

Operand Builder::Exact(Operands sources, uint8_t flag) {
  const Operand result = NewValue(sources[0].type, false);
  const bool divides = sources.size() == 2;
  sources.push_back(NewBlock(kExactWorkspaceRegisters));
  Undefine(sources.back());
  Instruction& instruction = Emit(kMath, result, std::move(sources));
  instruction.kind =
      divides ? Instruction::Kind::kExactDivide : Instruction::Kind::kExactSquareRoot;
  instruction.flag = flag;
  return result;
}

Operand Builder::CopyOfThreadHeader(int dword, const Operand& value) {
  const Operand copy = NewBlock(1);
  EmitRegister(kMov, copy, {ThreadHeader(0).Registers(0, 1)});
  Emit(kMov, FieldOf(copy.variable, dword), {value}).partial = true;
  return copy;
}

Operands Builder::SplitPayload(const Operand& first, const Operand& second) {
  if (function_.gen->isa.has_split_sends) return {first, second};
  const Operand whole = NewBlock((first.block_bytes + second.block_bytes) / kRegisterBytes);
  int next = 0;
  for (const Operand& part : {first, second}) {
    for (int i = 0; i < part.block_bytes / kRegisterBytes; ++i)
      EmitRegister(kMov, whole.Registers(next++, 1), {part.Registers(i, 1)});
  }
  return {whole};
}

Operand Builder::LaneNumbers() {
  const Operand words = {.kind = Operand::Kind::kVariable,
                         .type = kUW,
                         .stride_bytes = 2,
                         .variable = NewBlock(function_.simd_width > 16 ? 2 : 1).variable};
  EmitRegister(kMov, words, {Literal(kV, 0x76543210)});
  for (uint32_t lane = 8; lane < function_.simd_width; lane += 8) {
    EmitRegister(kAdd, words.FromLane(lane), {words, Literal(kUW, lane)});
    code_->back().partial = 2 * lane % kRegisterBytes != 0;
  }
  return words;
}

}  // namespace cruller::gen
