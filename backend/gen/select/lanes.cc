// Shuffles go through the address register. Reductions and scans give the lanes that are not
// running the identity, and then work on whole registers without the mask.
#include "backend/gen/select/lanes.h"

#include <algorithm>
#include <utility>

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;

int WidthOf(const Builder& builder) { return builder.function().simd_width; }

Type RawType(const Operand& value) { return IntegerType(value.type_bytes(), true); }

Operand Uniform(Operand lanes) {
  lanes.stride_bytes = 0;
  return lanes;
}

// Runs the code of `build` on the first `lanes`, whether or not they are running. Its operands must
// be legal as they stand, since a copy made later would follow the mask.
Operand Unmasked(Builder& builder, int lanes, absl::FunctionRef<Operand(Builder&)> build) {
  std::vector<Variable>& variables = builder.function().variables;
  const size_t first_variable = variables.size();
  std::vector<Instruction> code;
  Builder inner(builder.function(), code);
  const Operand result = build(inner);
  for (size_t i = first_variable; i < variables.size(); ++i) variables[i].lane_bytes = 0;
  for (Instruction& instruction : code) {
    instruction.no_mask = true;
    instruction.lanes = std::min<int>(instruction.lanes, lanes);
    builder.Append(std::move(instruction));
  }
  return result;
}

Operand Combine(Builder& builder, const Combination& combination, int lanes, const Operand& a,
                const Operand& b) {
  const Type type = combination.value.type;
  return Unmasked(builder, lanes, [&](Builder& inner) {
    return combination.combine(inner, a.As(type), b.As(type));
  });
}

// The value in the running lanes, and the identity in the others.
Operand AllLanes(Builder& builder, const Combination& combination) {
  const Type type = RawType(combination.value);
  const Operand row = Unmasked(builder, WidthOf(builder), [&](Builder& inner) {
    return inner.Emit(kMov, inner.NewValue(type, false), {combination.identity.As(type)}).dst;
  });
  builder.Emit(kMov, row, {combination.value.As(type)}).partial = true;
  return row;
}

// The low-power parts cannot move a qword across lanes, so these move dwords.
Operand Dwords(const Operand& row, int first_byte) {
  Operand dwords = row.As(kD, first_byte);
  dwords.stride_bytes = 4;
  return dwords;
}

// Each lane gets the value from `distance` lanes below it, or else the identity.
Operand ShiftUp(Builder& builder, const Combination& combination, const Operand& row,
                int distance) {
  constexpr int kRegisterDwords = kRegisterBytes / 4;
  const int row_bytes = WidthOf(builder) * row.stride_bytes;
  const int shift_bytes = distance * row.stride_bytes;
  // What the last move pushes out of the row lands in a register of its own.
  const Operand block =
      builder.NewBlock(row_bytes / kRegisterBytes + (shift_bytes % kRegisterBytes != 0));
  builder.Undefine(block);
  const Operand shifted = {.kind = Operand::Kind::kVariable,
                           .type = RawType(row),
                           .stride_bytes = row.stride_bytes,
                           .variable = block.variable};
  Unmasked(builder, distance, [&](Builder& inner) {
    return inner.Emit(kMov, shifted, {combination.identity.As(shifted.type)}).dst;
  });
  return Unmasked(builder, kRegisterDwords, [&](Builder& inner) {
    for (int byte = 0; byte + shift_bytes < row_bytes; byte += kRegisterBytes) {
      inner.Emit(kMov, Dwords(shifted, byte + shift_bytes), {Dwords(row, byte)}).partial = true;
    }
    return shifted;
  });
}

}  // namespace

Operand ReadLane(Builder& builder, const Operand& value, int lane) {
  if (value.is_uniform()) return value;
  return builder.Compute(kMov, RawType(value), {Uniform(value.As(RawType(value)).FromLane(lane))});
}

Operand ShuffleOffsets(Builder& builder, const Operand& lane) {
  const Operand in_row = builder.Compute(kAnd, kD, {lane, Literal(kD, WidthOf(builder) - 1)});
  return builder.Compute(kShl, kD, {in_row, Literal(kD, 2)});
}

Operand Shuffle(Builder& builder, const Operand& value, const Operand& offsets) {
  const Operand row = builder.NewValue(kD, false);
  builder.Emit(kMov, row, {value.As(kD)}).no_mask = true;  // It may read lanes that wait.
  Instruction& shuffle =
      builder.Emit(kMov, builder.NewValue(kD, offsets.is_uniform()),
                   {row.Registers(0, WidthOf(builder) * 4 / kRegisterBytes), offsets});
  shuffle.kind = Instruction::Kind::kShuffle;
  return shuffle.dst;
}

Operand Ballot(Builder& builder, const Operand& condition, uint8_t flag) {
  return builder
      .Append({.kind = Instruction::Kind::kBallot,
               .opcode = kCmp,
               .lanes = static_cast<uint8_t>(WidthOf(builder)),
               .no_mask = true,
               .condition = Condition::kNotEqual,
               .flag = flag,
               .dst = builder.NewValue(kD, true),
               .sources = {condition, Literal(kD, 0)}})
      .dst;
}

Operand Reduce(Builder& builder, const Combination& combination) {
  Operand row = AllLanes(builder, combination);
  for (int lanes = WidthOf(builder) / 2; lanes > 1; lanes /= 2) {
    Operand upper = row.FromLane(lanes);
    if (row.stride_bytes == 8 && upper.offset_bytes % kRegisterBytes != 0) {
      upper = Unmasked(builder, 2 * lanes, [&](Builder& inner) {
        const Operand aligned = inner.NewValue(kQ, false);
        inner.Emit(kMov, Dwords(aligned, 0), {Dwords(upper, 0)});
        return aligned;
      });
    }
    row = Combine(builder, combination, lanes, row, upper);
  }
  return Combine(builder, combination, 1, Uniform(row), Uniform(row.FromLane(1)));
}

Operand ReduceClusters(Builder& builder, const Combination& combination, int cluster_lanes) {
  const int width = WidthOf(builder);
  Operand row = AllLanes(builder, combination);
  const Operand lanes = builder.LaneNumbers();
  for (int distance = 1; distance < std::min(cluster_lanes, width); distance *= 2) {
    const Operand partner = Unmasked(builder, width, [&](Builder& inner) {
      const Operand offsets = ShuffleOffsets(
          inner, inner.Compute(kXor, kD, {inner.Convert(kD, lanes), Literal(kD, distance)}));
      const Operand low = Shuffle(inner, row, offsets);
      return row.stride_bytes == 8 ? inner.Pack(low, Shuffle(inner, row.As(kD, 4), offsets)) : low;
    });
    row = Combine(builder, combination, width, row, partner);
  }
  return row;
}

Operand Scan(Builder& builder, const Combination& combination, bool is_exclusive) {
  const int width = WidthOf(builder);
  Operand row = AllLanes(builder, combination);
  if (is_exclusive) row = ShiftUp(builder, combination, row, 1);
  for (int distance = 1; distance < width; distance *= 2) {
    row = Combine(builder, combination, width, ShiftUp(builder, combination, row, distance), row);
  }
  return row;
}

}  // namespace cruller::gen
