// Appends the instructions that move values between a thread's lanes, which are one sub-group.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "backend/gen/mir/builder.h"

namespace cruller::gen {

// What one lane holds, as a scalar.
Operand ReadLane(Builder& builder, const Operand& value, int lane);

// Where each lane's source lies in a row of dwords, for `Shuffle`. Any `lane` stays in the row.
Operand ShuffleOffsets(Builder& builder, const Operand& lane);
// Each lane's dword of `value` from another lane. It is uniform if `offsets` is.
Operand Shuffle(Builder& builder, const Operand& value, const Operand& offsets);

// A scalar with a bit for each running lane where `condition` holds. Overwrites `flag`.
Operand Ballot(Builder& builder, const Operand& condition, uint8_t flag);

// An associative and commutative operation on the values of the running lanes.
struct Combination {
  Operand value;
  Operand identity;
  absl::FunctionRef<Operand(Builder&, const Operand&, const Operand&)> combine;
};

// The result is uniform.
Operand Reduce(Builder& builder, const Combination& combination);
Operand ReduceClusters(Builder& builder, const Combination& combination, int cluster_lanes);
Operand Scan(Builder& builder, const Combination& combination, bool is_exclusive);

}  // namespace cruller::gen
