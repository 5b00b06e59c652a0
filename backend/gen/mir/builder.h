// Appends ALU instructions to the machine IR, including the sequences for what Gen lacks.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

// The scalar that starts at a dword of a variable.
inline Operand FieldOf(VariableId variable, int dword, Type type = Type::kUD) {
  return Operand{.kind = Operand::Kind::kVariable, .variable = variable}.As(type, 4 * dword);
}

// A result is uniform where all its sources are. A returned reference lasts until the next call.
class Builder {
 public:
  Builder(Function& function, std::vector<Instruction>& code) : function_(function), code_(&code) {}

  Function& function() const { return function_; }
  void AppendTo(std::vector<Instruction>& code) { code_ = &code; }

  // A new variable for one value, of at least `lane_bytes` a lane.
  Operand NewValue(Type type, bool uniform, int lane_bytes = 4);
  // A new variable of whole registers.
  Operand NewBlock(int registers, int lane_bytes = 0);
  Operand ThreadHeader(int dword) const { return FieldOf(Function::kThreadHeader, dword); }

  Instruction& Append(Instruction instruction);
  // One lane without the mask if `dst` is uniform, else all of them.
  Instruction& Emit(Opcode opcode, const Operand& dst, Operands sources);
  // Writes each dword of the one register `dst`.
  void EmitRegister(Opcode opcode, const Operand& dst, Operands sources);
  void Undefine(const Operand& dst);

  // The instruction that puts its result in a new variable.
  Instruction& Define(Opcode opcode, Type type, Operands sources);
  Operand Compute(Opcode opcode, Type type, Operands sources) {
    return Define(opcode, type, std::move(sources)).dst;
  }
  Operand Math(isa::MathFunction math, Type type, Operands sources);
  Operand Convert(Type type, const Operand& source);
  // The minimum for kLess, and the maximum for kGreaterEqual.
  Operand Extreme(Condition condition, const Operand& a, const Operand& b);

  // An integer of 1, 8, 16, 32 or 64 `bits`, extended to all of its 4 or 8 bytes.
  Operand Extend(const Operand& value, int bits, bool is_signed);
  // A 64-bit value from its halves.
  Operand Pack(const Operand& low, const Operand& high);
  Operand Multiply32(Operand a, Operand b);
  // The flags say that the high half of an operand is zero.
  Operand Multiply64(const Operand& a, bool a_is_short, const Operand& b, bool b_is_short);
  // A correctly rounded quotient of two sources, or square root of one.
  Operand Exact(Operands sources, uint8_t flag);
  // A copy of r0 with one dword replaced, for a message's header.
  Operand CopyOfThreadHeader(int dword, const Operand& value);
  // The two parts of a message's payload, copied into one if the generation has no split sends.
  Operands SplitPayload(const Operand& first, const Operand& second);
  // 0, 1, 2 and so on, as words.
  Operand LaneNumbers();

 private:
  Function& function_;
  std::vector<Instruction>* code_;
};

}  // namespace cruller::gen
