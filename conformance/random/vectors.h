// Random OpenCL C expressions on vectors. The host computes them one lane at a time.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "conformance/random/arithmetic.h"

namespace cruller::conformance {

struct VectorVariable {
  std::string name;
  const ScalarType* type;
  size_t width;
  size_t index;  // Of its first lane, in Variables.
};

// As in `v.s31`.
std::string Swizzle(const VectorVariable& variable, std::span<const size_t> lanes);

struct VectorExpressions {
  // Evaluates to the lane whose number is in Variables at `lane_index`.
  Expression Make(const ScalarType& type, size_t width, int depth) const;

  Random& random;
  std::span<const VectorVariable> variables;  // At least one.
  OperandSource scalar;
  size_t lane_index;
};

}  // namespace cruller::conformance
