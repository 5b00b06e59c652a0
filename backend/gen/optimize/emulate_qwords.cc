// Rewrites each instruction on 64-bit integers as instructions on their halves. A value that only
// arithmetic touches becomes two variables; a message's halves stay side by side.
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "backend/gen/mir/builder.h"
#include "backend/gen/optimize/passes.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;

using Halves = std::array<Operand, 2>;  // The low one first.

Operand Dword(int32_t value) { return Literal(kD, value); }

bool Equals(const Operand& operand, int32_t value) {
  return operand.is_immediate() && operand.As(kD) == Dword(value);
}

class Emulator {
 public:
  explicit Emulator(Function& function)
      : function_(function), builder_(function, code_), values_(function.variables.size()) {}

  void Run() {
    SplitVariables();
    for (Block& block : function_.blocks) {
      for (Instruction& instruction : block.instructions) Rewrite(std::move(instruction));
      block.instructions = std::exchange(code_, {});
    }
  }

 private:
  struct Half {
    VariableId variable = kNone;
    bool is_written = false;
    std::optional<Operand> constant;
  };
  using Value = std::array<Half, 2>;

  void SplitVariables() {
    std::vector<bool> stays_whole(values_.size());
    for (const Block& block : function_.blocks) {
      for (const Instruction& instruction : block.instructions) {
        const auto survey = [&](const Operand& operand) {
          if (operand.is_variable() && (operand.block_bytes != 0 || operand.stride_bytes % 8 != 0))
            stays_whole[operand.variable] = true;
        };
        survey(instruction.dst);
        for (const Operand& source : instruction.sources) survey(source);
        // Its halves would fill only a part of a register.
        if (instruction.dst.is_variable() && !instruction.dst.is_uniform() && instruction.lanes < 8)
          stays_whole[instruction.dst.variable] = true;
      }
    }
    for (VariableId id = 0; id < values_.size(); ++id) {
      const Variable whole = function_.variables[id];
      const bool is_one_value =
          whole.size_bytes == 8 ||
          (whole.lane_bytes == 8 && whole.size_bytes == 8 * function_.simd_width);
      if (stays_whole[id] || !is_one_value) continue;
      for (Half& half : values_[id])
        half.variable = builder_.NewValue(kD, whole.is_scalar()).variable;
    }
  }

  // The variable that now holds an operand of at most 4 bytes, or null if it is where it was.
  Half* HalfOf(const Operand& operand) {
    if (!operand.is_variable() || operand.variable >= values_.size()) return nullptr;
    Half& half = values_[operand.variable][operand.offset_bytes % 8 / 4];
    return half.variable == kNone ? nullptr : &half;
  }

  Operand Relocate(Operand operand) {
    if (const Half* half = HalfOf(operand)) {
      operand.variable = half->variable;
      operand.offset_bytes = operand.offset_bytes / 8 * 4 + operand.offset_bytes % 4;
      operand.stride_bytes /= 2;
    }
    return operand;
  }

  // A narrower source is extended as its type says. The halves have no modifier.
  Halves Read(Operand source) {
    if (source.kind == Operand::Kind::kNull) return {};
    if (source.is_immediate()) source = Literal(kQ, IntegerValue(source));
    source.negate = false;
    const auto half = [&](const Operand& operand) {
      const Half* known = HalfOf(operand);
      return known != nullptr && known->constant ? *known->constant : Relocate(operand);
    };
    if (source.type_bytes() == 8) return {half(source.As(kD)), half(source.As(kD, 4))};
    const Operand low =
        source.type_bytes() == 4 ? half(source).As(kD) : builder_.Convert(kD, Relocate(source));
    return {low, isa::IsSignedInteger(source.type) ? Do(kAsr, low, Dword(31)) : Dword(0)};
  }

  // An operation on dwords. Constants are common in one half, so it leaves out what they settle.
  Operand Do(Opcode opcode, Operand a, Operand b) {
    const bool shifts = opcode == kShl || opcode == kShr || opcode == kAsr;
    if (!shifts && a.is_immediate()) std::swap(a, b);
    if (opcode == kAnd ? Equals(b, -1) : Equals(b, 0)) return a;
    if (opcode == kAnd ? Equals(b, 0) : shifts && Equals(a, 0)) return Dword(0);
    const Type type = opcode == kShr ? kUD : kD;
    return builder_.Compute(opcode, type, {a.As(type), b}).As(kD);
  }

  // All ones where the condition holds, which it also leaves in the last flag.
  Operand Test(Condition condition, Type type, const Operand& a, const Operand& b) {
    Instruction& test = builder_.Define(kCmp, type, {a.As(type), b.As(type)});
    test.condition = condition;
    test.flag = function_.last_flag();
    return test.dst.As(kD);
  }

  // Sets the last flag for the lanes of `dst`, though the operands may be uniform.
  void SetFlag(const Operand& dst, Condition condition, const Operand& a, const Operand& b) {
    Instruction& test = builder_.Emit(
        kCmp, {.type = kD, .stride_bytes = uint8_t(dst.is_uniform() ? 0 : 4)}, {a, b});
    test.condition = condition;
    test.flag = function_.last_flag();
  }

  Operand Choose(const Operand& dst, uint8_t flag, const Operand& a, const Operand& b) {
    if (a == b) return a;
    Instruction& choice = builder_.Emit(kSel, builder_.NewValue(kD, dst.is_uniform()), {a, b});
    choice.predicated = true;
    choice.flag = flag;
    return choice.dst;
  }

  Halves Choose(const Operand& dst, uint8_t flag, const Halves& a, const Halves& b) {
    return {Choose(dst, flag, a[0], b[0]), Choose(dst, flag, a[1], b[1])};
  }

  Halves Add(const Halves& a, const Halves& b, bool subtracts) {
    const auto term = [&](const Operand& half) { return subtracts ? half.Negated() : half; };
    const Operand low = Do(kAdd, a[0], term(b[0]));
    const Operand high = Do(kAdd, a[1], term(b[1]));
    if (Equals(b[0], 0) || (!subtracts && Equals(a[0], 0))) return {low, high};
    const Operand carry = subtracts ? Test(Condition::kLess, kUD, a[0], b[0])
                                    : Test(Condition::kLess, kUD, low, b[0]).Negated();
    return {low, builder_.Compute(kAdd, kD, {carry, high})};
  }

  // The hardware takes a dword's count modulo 32.
  Halves Shift(const Operand& dst, Opcode opcode, const Halves& value, Operand count) {
    const bool is_left = opcode == kShl;
    const Operand &giver = value[!is_left], &taker = value[is_left];
    const Opcode inward = is_left ? kShl : kShr, outward = is_left ? kShr : kShl;
    const auto arrange = [&](const Operand& given, const Operand& taken) {
      return is_left ? Halves{given, taken} : Halves{taken, given};
    };
    const auto fill = [&] { return opcode == kAsr ? Do(kAsr, giver, Dword(31)) : Dword(0); };
    if (count.is_immediate()) {
      const int32_t bits = count.bits % 64;
      if (bits == 0) return value;
      const Operand rest = Do(opcode, giver, Dword(bits % 32));
      if (bits >= 32) return arrange(fill(), rest);
      const Operand crossing = Do(outward, giver, Dword(32 - bits));
      return arrange(rest, Do(kOr, Do(inward, taker, Dword(bits)), crossing));
    }
    const Operand rest = Do(opcode, giver, count);
    const Operand halfway = Do(outward, giver, Dword(1));
    const Operand crossing = Do(outward, halfway, Do(kXor, count, Dword(-1)));
    const Halves near = arrange(rest, Do(kOr, Do(inward, taker, count), crossing));
    const Halves far = arrange(fill(), rest);
    SetFlag(dst, Condition::kNotEqual, Do(kAnd, count, Dword(32)), Dword(0));
    return Choose(dst, function_.last_flag(), far, near);
  }

  // A comparison of dwords with the same outcome.
  struct Comparison {
    Condition condition;
    Operand a, b;
  };
  Comparison Compare(const Instruction& instruction, const Halves& a, const Halves& b) {
    using enum Condition;
    const Condition condition = instruction.condition;
    if (condition == kEqual || condition == kNotEqual) {
      const Operand low = Do(kXor, a[0], b[0]);
      return {condition, Do(kOr, low, Do(kXor, a[1], b[1])), Dword(0)};
    }
    const Type type = IntegerType(4, isa::IsSignedInteger(instruction.sources[0].type));
    if (Equals(b[0], condition == kLess || condition == kGreaterEqual ? 0 : -1))
      return {condition, a[1].As(type), b[1].As(type)};
    const Operand low = Test(condition, kUD, a[0], b[0]);
    const Operand high = Test(condition, type, a[1], b[1]);
    const Operand& lanes = low.is_uniform() ? high : low;
    SetFlag(lanes, kEqual, a[1], b[1]);
    return {kNotEqual, Choose(lanes, function_.last_flag(), low, high), Dword(0)};
  }

  Halves Compute(const Instruction& instruction) {
    const Operands& sources = instruction.sources;
    const Opcode opcode = instruction.opcode;
    if (opcode == kMul) {
      const Operand a = Relocate(sources[0]), b = Relocate(sources[1]);
      return {builder_.Multiply32(a, b), builder_.Compute(kMach, a.type, {a, b}).As(kD)};
    }
    const Halves a = Read(sources[0]);
    if (opcode == kMov) return a;
    if (opcode == kShl || opcode == kShr || opcode == kAsr)
      return Shift(instruction.dst, opcode, a, Relocate(sources[1]));
    const Halves b = Read(sources[1]);
    if (opcode == kAdd) return Add(a, b, sources[1].negate);
    if (opcode != kSel) return {Do(opcode, a[0], b[0]), Do(opcode, a[1], b[1])};
    if (instruction.predicated) {
      return instruction.invert_predicate ? Choose(instruction.dst, instruction.flag, b, a)
                                          : Choose(instruction.dst, instruction.flag, a, b);
    }
    const Comparison test = Compare(instruction, a, b);
    SetFlag(instruction.dst, test.condition, test.a, test.b);
    return Choose(instruction.dst, function_.last_flag(), a, b);
  }

  // Its sources are in place already.
  void Append(Instruction instruction) {
    if (Half* half = HalfOf(instruction.dst)) {
      const bool is_first = !std::exchange(half->is_written, true);
      instruction.partial &= !is_first;
      half->constant.reset();
      if (is_first && instruction.is_copy() && instruction.dst.type_bytes() == 4 &&
          instruction.sources[0].is_immediate())
        half->constant = instruction.sources[0].As(kD);
    }
    instruction.dst = Relocate(instruction.dst);
    code_.push_back(std::move(instruction));
  }

  void Rewrite(Instruction instruction) {
    if (instruction.dst.type_bytes() < 8) {
      for (Operand& source : instruction.sources) source = Relocate(source);
      return Append(std::move(instruction));
    }
    if (instruction.kind == Instruction::Kind::kPhi) {
      for (const int half : {0, 1}) {
        Instruction phi = instruction;
        phi.dst = phi.dst.As(kD, 4 * half);
        for (Operand& source : phi.sources) source = Read(source)[half];
        Append(std::move(phi));
      }
      return;
    }
    const size_t first = code_.size();
    const VariableId first_variable = function_.variables.size();
    if (instruction.opcode == kCmp) {
      const Halves a = Read(instruction.sources[0]);
      const Comparison test = Compare(instruction, a, Read(instruction.sources[1]));
      MatchLanes(instruction, first, first_variable);
      instruction.condition = test.condition;
      instruction.sources = {test.a, test.b};
      instruction.dst.type = test.a.type;  // Only the low half of its result is read.
      if (!instruction.dst.is_variable()) instruction.dst.stride_bytes /= 2;
      return Append(std::move(instruction));
    }
    const Halves result = Compute(instruction);
    MatchLanes(instruction, first, first_variable);
    for (const int half : {0, 1}) {
      Append({.lanes = instruction.lanes,
              .first_lane = instruction.first_lane,
              .no_mask = instruction.no_mask,
              .partial = instruction.partial || (half == 1 && HalfOf(instruction.dst) == nullptr),
              .dst = instruction.dst.As(kD, 4 * half),
              .sources = {result[half]},
              .origin = instruction.origin});
    }
  }

  // Gives the new instructions and variables the lanes and the mask of the one that they stand for.
  void MatchLanes(const Instruction& original, size_t first, VariableId first_variable) {
    for (size_t i = first; i < code_.size(); ++i) {
      code_[i].origin = original.origin;
      if (code_[i].lanes == 1) continue;
      code_[i].lanes = original.lanes;
      code_[i].first_lane = original.first_lane;
      code_[i].no_mask = original.no_mask;
    }
    for (VariableId id = first_variable; original.no_mask && id < function_.variables.size(); ++id)
      function_.variables[id].lane_bytes = 0;
  }

  Function& function_;
  std::vector<Instruction> code_;
  Builder builder_;
  std::vector<Value> values_;  // By the variables that selection made.
};

}  // namespace

void EmulateQwords(Function& function) { Emulator(function).Run(); }

}  // namespace cruller::gen
