// Random OpenCL C expressions, each with the host's way to compute it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "conformance/harness/harness.h"

namespace cruller::conformance {

struct ScalarType {
  const char* name;
  int bytes;
  bool is_signed;
  bool is_float;
};

inline constexpr std::array<ScalarType, 11> kScalarTypes = {{
    {"int", 4, true, false},
    {"uint", 4, false, false},
    {"char", 1, true, false},
    {"uchar", 1, false, false},
    {"short", 2, true, false},
    {"ushort", 2, false, false},
    {"long", 8, true, false},
    {"ulong", 8, false, false},
    {"float", 4, true, true},
    {"double", 8, true, true},
    {"half", 2, true, true},
}};
inline constexpr const ScalarType& kInt = kScalarTypes[0];
inline constexpr const ScalarType& kUint = kScalarTypes[1];
inline constexpr const ScalarType& kUchar = kScalarTypes[3];
inline constexpr const ScalarType& kUlong = kScalarTypes[7];
inline constexpr const ScalarType& kFloat = kScalarTypes[8];
inline constexpr const ScalarType& kDouble = kScalarTypes[9];

// An integer extended to 64 bits as its type says, or the bits of a double.
using Value = uint64_t;

// The bytes of a value in memory, and back. Every NaN is stored as zero.
uint64_t BitsOf(const ScalarType& type, Value value);
Value FromBits(const ScalarType& type, uint64_t bits);

// A work-item's variables on the host.
using Variables = std::vector<Value>;

// Free of undefined and implementation-defined behaviour, whatever its operands.
struct Expression {
  std::string text;
  std::function<Value(const Variables&)> evaluate;
};

// The functions that expressions call. `bits(x)` is BitsOf, and `quiet(x)` quiets a NaN.
std::string ArithmeticPrelude(bool has_doubles);

Expression RandomConstant(Random& random, const ScalarType& type);
Expression Converted(Expression source, const ScalarType& from, const ScalarType& to);

using OperandSource = std::function<Expression(const ScalarType&)>;
Expression RandomOperation(Random& random, const ScalarType& type, const OperandSource& operand);
// The same for operands that are vectors of `type`.
Expression RandomVectorOperation(Random& random, const ScalarType& type,
                                 const OperandSource& operand);
// On the host it is 0 or 1.
Expression RandomComparison(Random& random, const ScalarType& type, const OperandSource& operand);

// Replaces $T with the type, $U with the unsigned type of its size, $W with the unsigned type that
// its arithmetic wraps in, and $0 to $9 with the parts.
std::string Substitute(std::string_view pattern, const ScalarType& type,
                       const std::vector<std::string>& parts = {});

}  // namespace cruller::conformance
