// OpenCL C's scalar types on the host, and a way to evaluate expressions over columns of them.
#pragma once

#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "conformance/harness/harness.h"

namespace cruller::conformance {

// Holds every value of every scalar type exactly.
using Number = long double;
using Numbers = std::vector<Number>;

enum class Rounding { kNearestEven, kTowardZero, kUp, kDown };

struct RoundingMode {
  const char* suffix;
  Rounding rounding;
};
inline constexpr RoundingMode kRoundingModes[] = {{"_rte", Rounding::kNearestEven},
                                                  {"_rtz", Rounding::kTowardZero},
                                                  {"_rtp", Rounding::kUp},
                                                  {"_rtn", Rounding::kDown}};

struct Type {
  const char* name;
  int bits;
  bool is_signed;
  int precision = 0;  // The significant bits of a floating-point type.

  bool is_float() const { return precision != 0; }
  Number Greatest() const;  // Finite.
  Number Least() const;
  // For a floating-point type, the distance between the values around `x`.
  Number Ulp(Number x) const;
  // To a value of a floating-point type, or else to a whole number of any size.
  Number Round(Number x, Rounding rounding = Rounding::kNearestEven) const;
  Number FromBits(uint64_t pattern) const;
  uint64_t ToBits(Number x) const;
};

inline constexpr Type kChar = {"char", 8, true}, kUchar = {"uchar", 8, false};
inline constexpr Type kShort = {"short", 16, true}, kUshort = {"ushort", 16, false};
inline constexpr Type kInt = {"int", 32, true}, kUint = {"uint", 32, false};
inline constexpr Type kLong = {"long", 64, true}, kUlong = {"ulong", 64, false};
inline constexpr Type kHalf = {"half", 16, true, 11}, kFloat = {"float", 32, true, 24};
inline constexpr Type kDouble = {"double", 64, true, 53};

inline constexpr Type kIntegerTypes[] = {kChar, kUchar, kShort, kUshort,
                                         kInt,  kUint,  kLong,  kUlong};
inline constexpr Type kFloatTypes[] = {kHalf, kFloat, kDouble};
inline constexpr Type kAllTypes[] = {kChar, kUchar, kShort, kUshort, kInt,   kUint,
                                     kLong, kUlong, kHalf,  kFloat,  kDouble};

// Names a test by its type.
inline void PrintTo(const Type& type, std::ostream* out) { *out << type.name; }

const Type& IntegerType(int bits, bool is_signed);

// Whether the device has the extension that `type` needs, and the lines that enable those it has.
bool IsSupported(const Type& type);
std::string EnableTypes();

struct Column {
  Type type;
  Numbers values;
};

// A column of each type. The first two start with every pair of their edge values; the rest is
// random, over all magnitudes. The length is a multiple of every vector width.
std::vector<Column> Arguments(const std::vector<Type>& types, Random& random);

// `text` uses the columns as x, y and z. `T` is x's type, and a '#' is the vector width.
struct Expression {
  Type type;
  std::string text;
};

// The value of each expression for each row, from one kernel that takes `width` rows at a time.
std::vector<Numbers> Evaluate(std::span<const Column> columns,
                              std::span<const Expression> expressions, int width = 1,
                              const std::string& options = "");

// Equal, with the same sign if zero, or both NaN.
bool IsSame(Number got, Number want);

// For a failure's message.
std::string Describe(std::span<const Column> columns, size_t row, Number got, Number want);

}  // namespace cruller::conformance
