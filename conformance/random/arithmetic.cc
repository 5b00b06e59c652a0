// Tables of operations on integers and floats, with their text and their meaning.
#include "conformance/random/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace cruller::conformance {
namespace {

using Wide = __int128;
using T = const ScalarType&;

int BitCount(T type) { return 8 * type.bytes; }
uint64_t Mask(T type) { return ~uint64_t{0} >> (64 - BitCount(type)); }
Wide Highest(T type) { return Mask(type) >> type.is_signed; }
Wide Lowest(T type) { return type.is_signed ? -Highest(type) - 1 : 0; }
Wide Number(T type, Value value) {
  return type.is_signed ? Wide{static_cast<int64_t>(value)} : value;
}
Wide Saturate(T type, Wide number) { return std::clamp(number, Lowest(type), Highest(type)); }
Wide Divisor(T type, Wide a, Wide b) { return b == 0 || (a == Lowest(type) && b == -1) ? 1 : b; }
uint64_t Unsigned(T type, Wide number) { return static_cast<uint64_t>(number) & Mask(type); }
int Count(T type, Wide number) { return number & (BitCount(type) - 1); }

double Real(Value value) { return std::bit_cast<double>(value); }

// A long double holds every integer exactly.
Value Round(T type, long double number) {
  if (type.bytes == 8) return std::bit_cast<Value>(static_cast<double>(number));
  if (type.bytes == 4) return std::bit_cast<Value>(double{static_cast<float>(number)});
  return std::bit_cast<Value>(
      static_cast<double>(static_cast<_Float16>(static_cast<double>(number))));
}

struct IntegerOperation {
  const char* text;
  Wide (*compute)(T, Wide, Wide, Wide);
};

#define OPERATION(NUMBER, TEXT, ...)                             \
  {TEXT,                                                         \
   []([[maybe_unused]] T t, NUMBER a, [[maybe_unused]] NUMBER b, \
      [[maybe_unused]] NUMBER c) -> NUMBER { return __VA_ARGS__; }}

// A scalar is promoted to int, so these cast and mask.
constexpr IntegerOperation kScalarOperations[] = {
    OPERATION(Wide, "($W)$0 + ($W)$1", a + b),
    OPERATION(Wide, "($W)$0 + ($W)$1 + ($W)$2", a + b + c),
    OPERATION(Wide, "($W)$0 - ($W)$1", a - b),
    OPERATION(Wide, "-($W)$0", -a),
    OPERATION(Wide, "($W)$0 * ($W)$1", Unsigned(t, a) * Unsigned(t, b)),
    OPERATION(Wide, "($W)$0 << ($1 & (8 * sizeof($T) - 1))", Unsigned(t, a) << Count(t, b)),
    OPERATION(Wide, "$0 >> ($1 & (8 * sizeof($T) - 1))", a >> Count(t, b)),
    OPERATION(Wide, "$0 >> 4 * sizeof($T)", a >> BitCount(t) / 2),
    OPERATION(Wide, "quotient($0, $1)", a / Divisor(t, a, b)),
    OPERATION(Wide, "modulo($0, $1)", a % Divisor(t, a, b)),
    OPERATION(Wide, "abs($0)", a < 0 ? -a : a),
};

constexpr IntegerOperation kUnsignedVectorOperations[] = {
    OPERATION(Wide, "$0 + $1", a + b),
    OPERATION(Wide, "$0 - $1", a - b),
    OPERATION(Wide, "$0 * $1", Unsigned(t, a) * Unsigned(t, b)),
    OPERATION(Wide, "$0 << $1", Unsigned(t, a) << Count(t, b)),
    OPERATION(Wide, "$0 >> $1", a >> Count(t, b)),
    OPERATION(Wide, "abs_diff($0, $1)", a < b ? b - a : a - b),
};

// For scalars and vectors alike.
constexpr IntegerOperation kIntegerOperations[] = {
    OPERATION(Wide, "$0 & $1", a& b),
    OPERATION(Wide, "$0 | $1", a | b),
    OPERATION(Wide, "$0 ^ $1", a ^ b),
    OPERATION(Wide, "~$0 ^ $1", ~a ^ b),
    OPERATION(Wide, "~$0 & $1", ~a& b),
    OPERATION(Wide, "min($0, $1)", std::min(a, b)),
    OPERATION(Wide, "max($0, $1)", std::max(a, b)),
    OPERATION(Wide, "add_sat($0, $1)", Saturate(t, a + b)),
    OPERATION(Wide, "sub_sat($0, $1)", Saturate(t, a - b)),
    OPERATION(Wide, "hadd($0, $1)", (a + b) >> 1),
    OPERATION(Wide, "mul_hi($0, $1)", static_cast<unsigned __int128>(a) * b >> BitCount(t)),
    OPERATION(Wide, "clz($0)", BitCount(t) - std::bit_width(Unsigned(t, a))),
    OPERATION(Wide, "ctz($0)", std::min(BitCount(t), std::countr_zero(Unsigned(t, a)))),
    OPERATION(Wide, "popcount($0)", std::popcount(Unsigned(t, a))),
    OPERATION(Wide, "rotate($0, $1)",
              Unsigned(t, a) << Count(t, b) | Wide{Unsigned(t, a)} >> (BitCount(t) - Count(t, b))),
};

struct FloatOperation {
  const char* text;
  double (*compute)(T, double, double, double);
};

// A double has enough bits that rounding its result again is harmless. Adding zero hides which zero
// fmin and fmax chose.
constexpr FloatOperation kFloatOperations[] = {
    OPERATION(double, "$0 + $1", a + b),
    OPERATION(double, "$0 - $1", a - b),
    OPERATION(double, "$0 * $1", a* b),
    OPERATION(double, "$0 / $1", a / b),
    OPERATION(double, "-$0", -a),
    OPERATION(double, "fabs($0)", std::fabs(a)),
    OPERATION(double, "sqrt($0)", std::sqrt(a)),
    OPERATION(double, "fma($0, $1, $2)", t.bytes == 4 ? std::fmaf(a, b, c) : std::fma(a, b, c)),
    OPERATION(double, "fmin($0, $1) + ($T)0", std::fmin(a, b) + 0.0),
    OPERATION(double, "fmax($0, $1) + ($T)0", std::fmax(a, b) + 0.0),
    OPERATION(double, "floor($0)", std::floor(a)),
    OPERATION(double, "ceil($0)", std::ceil(a)),
    OPERATION(double, "trunc($0)", std::trunc(a)),
    OPERATION(double, "rint($0)", std::rint(a)),
    OPERATION(double, "round($0)", std::round(a)),
};

// The host compares long doubles, which hold every value of every type.
struct Comparison {
  const char* text;
  long double (*compute)(T, long double, long double, long double);
};

constexpr Comparison kComparisons[] = {
    OPERATION(long double, "$0 < $1", a < b),
    OPERATION(long double, "$0 <= $1", a <= b),
    OPERATION(long double, "$0 > $1", a > b),
    OPERATION(long double, "!($0 < $1)", !(a < b)),
    OPERATION(long double, "$0 == $1", a == b),
    OPERATION(long double, "$0 != $1", a != b),
    OPERATION(long double, "!($0 >= $1)", !(a >= b)),
};

long double Exactly(T type, Value value) {
  return type.is_float ? Real(value) : static_cast<long double>(Number(type, value));
}

// Fills the operands that `text` names, and gives `compute` their values.
template <typename Compute>
Expression Apply(const std::string& text, T type, const OperandSource& operand, Compute compute) {
  std::vector<std::string> parts;
  std::vector<std::function<Value(const Variables&)>> operands;
  for (const char* name : {"$0", "$1", "$2"}) {
    if (text.find(name) == std::string::npos) break;
    Expression part = operand(type);
    parts.push_back(std::move(part.text));
    operands.push_back(std::move(part.evaluate));
  }
  return {Substitute(text, type, parts), [=](const Variables& variables) {
            std::array<Value, 3> values = {};
            for (size_t i = 0; i < operands.size(); ++i) values[i] = operands[i](variables);
            return compute(values[0], values[1], values[2]);
          }};
}

// An integer's may also be one of `others`.
Expression AnyOperation(Random& random, T type, const OperandSource& operand,
                        std::span<const IntegerOperation> others) {
  const auto bracketed = [](const char* text) { return std::string("(") + text + ")"; };
  if (type.is_float) {
    const FloatOperation& operation = kFloatOperations[random.Below(std::size(kFloatOperations))];
    return Apply(bracketed(operation.text), type, operand, [&](Value a, Value b, Value c) {
      return Round(type, operation.compute(type, Real(a), Real(b), Real(c)));
    });
  }
  const size_t choice = random.Below(others.size() + std::size(kIntegerOperations));
  const IntegerOperation& operation =
      choice < others.size() ? others[choice] : kIntegerOperations[choice - others.size()];
  return Apply(bracketed(operation.text), type, operand, [&](Value a, Value b, Value c) {
    return FromBits(type,
                    operation.compute(type, Number(type, a), Number(type, b), Number(type, c)));
  });
}

}  // namespace

uint64_t BitsOf(T type, Value value) {
  if (!type.is_float) return value & Mask(type);
  if (std::isnan(Real(value))) return 0;
  if (type.bytes == 2) return std::bit_cast<uint16_t>(static_cast<_Float16>(Real(value)));
  return type.bytes == 4 ? std::bit_cast<uint32_t>(static_cast<float>(Real(value))) : value;
}

Value FromBits(T type, uint64_t bits) {
  if (!type.is_float) {
    const bool negative = type.is_signed && (bits >> (BitCount(type) - 1) & 1) != 0;
    return negative ? bits | ~Mask(type) : bits & Mask(type);
  }
  if (type.bytes == 2) return Round(type, std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
  return Round(type,
               type.bytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : Real(bits));
}

std::string Substitute(std::string_view pattern, T type, const std::vector<std::string>& parts) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
    } else if (const char key = pattern[++i]; key == 'T') {
      text += type.name;
    } else if (key == 'U' || key == 'W') {
      const int bytes = std::max(type.bytes, key == 'W' ? 4 : 1);
      text += bytes == 1 ? "uchar" : bytes == 2 ? "ushort" : bytes == 4 ? "uint" : "ulong";
    } else {
      text += parts[key - '0'];
    }
  }
  return text;
}

std::string ArithmeticPrelude(bool has_doubles) {
  std::string text = R"(#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF
#define F static __attribute__((overloadable))
)";
  for (T type : kScalarTypes) {
    if (&type == &kDouble && !has_doubles) continue;
    if (type.is_float) {
      text += Substitute(R"(F ulong bits($T x) { return x != x ? 0 : as_$U(x); }
F $T quiet($T x) { return x != x ? ($T)NAN : x; }
)",
                         type);
      continue;
    }
    text += Substitute(R"(F ulong bits($T x) { return ($U)x; }
F $T divisor($T a, $T b) { return b == 0 || (a == ($T)$0ul && b == ($T)-1 && b < 0) ? 1 : b; }
F $T quotient($T a, $T b) { return a / divisor(a, b); }
F $T modulo($T a, $T b) { return a % divisor(a, b); }
)",
                       type, {std::to_string(Unsigned(type, Lowest(type)))});
  }
  return text;
}

Expression RandomConstant(Random& random, T type) {
  const uint64_t power = uint64_t{1} << random.Below(BitCount(type));
  const uint64_t small = random.Below(40) - 8;
  const uint64_t choices[] = {small,        small, power, power - 1, -power, random.Next() % power,
                              random.Next()};
  uint64_t bits = choices[random.Below(std::size(choices))];
  if (type.is_float) {
    bits = BitsOf(type, random.Below(2) == 0 ? FromBits(type, bits)
                                             : Round(type, static_cast<int64_t>(small) / 4.0));
  }
  const Value value = FromBits(type, bits);
  return {Substitute("as_$T(($U)$0ul)", type, {std::to_string(bits & Mask(type))}),
          [value](const Variables&) { return value; }};
}

Expression Converted(Expression source, T from, T to) {
  if (&from == &to) return source;
  const bool saturates = from.is_float && !to.is_float;
  return {Substitute(saturates ? "convert_$T_sat($0)" : "(($T)$0)", to, {source.text}),
          [&from, &to, saturates, evaluate = source.evaluate](const Variables& variables) -> Value {
            const Value value = evaluate(variables);
            if (to.is_float) return Round(to, Exactly(from, value));
            if (!saturates) return FromBits(to, value);
            if (std::isnan(Real(value))) return 0;
            return Saturate(to, static_cast<Wide>(std::clamp(Real(value), -0x1p70, 0x1p70)));
          }};
}

Expression RandomOperation(Random& random, T type, const OperandSource& operand) {
  Expression result = AnyOperation(random, type, operand, kScalarOperations);
  result.text = Substitute("(($T)$0)", type, {result.text});
  return result;
}

Expression RandomVectorOperation(Random& random, T type, const OperandSource& operand) {
  return AnyOperation(random, type, operand,
                      std::span(kUnsignedVectorOperations)
                          .first(type.is_signed ? 0 : std::size(kUnsignedVectorOperations)));
}

Expression RandomComparison(Random& random, T type, const OperandSource& operand) {
  const Comparison& comparison = kComparisons[random.Below(std::size(kComparisons))];
  return Apply(
      std::string("(") + comparison.text + ")", type, operand, [&](Value a, Value b, Value) {
        return static_cast<Value>(comparison.compute(type, Exactly(type, a), Exactly(type, b), 0));
      });
}

}  // namespace cruller::conformance
