#include "conformance/language/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace cruller::conformance {
namespace {

constexpr size_t kRandomRows = 400;
constexpr size_t kAllWidths = 48;  // The least common multiple.

int MaxExponent(const Type& type) { return (1 << (type.bits - type.precision - 1)) - 1; }

Numbers EdgeValues(const Type& type) {
  if (!type.is_float()) {
    return {0,
            1,
            2,
            7,
            type.FromBits(-1),
            type.FromBits(-2),
            type.Greatest(),
            type.Least(),
            type.Least() + 1,
            Number(type.bits),
            type.FromBits(1ull << (type.bits / 2))};
  }
  Numbers values = {NAN};
  for (const Number x : {0.0L, 0.5L, 1.0L, 2.0L, 2.5L, 3.0L, type.Ulp(0),
                         std::ldexp(1.0L, 1 - MaxExponent(type)), type.Greatest(), HUGE_VALL}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

Number RandomValue(const Type& type, Random& random) {
  const Number unit = Number(int64_t(random.Next())) * 0x1p-63L;
  switch (random.Below(4)) {
    case 0:
      return type.FromBits(random.Next());
    case 1: {  // Near a power of two, where types end and roundings carry.
      const Number x = std::copysign(std::ldexp(1.0L, random.Below(65)), unit) + unit * 3;
      return std::clamp(type.Round(x), type.Least(), type.Greatest());
    }
    case 2:
      return type.is_float() ? type.Round(unit * 1.5L)
                             : type.FromBits(int64_t(random.Next()) >> random.Below(64));
    default:
      return type.is_float() ? type.Round(unit * 40) : type.FromBits(int64_t(unit * 40));
  }
}

// Where each of the columns and the results starts in the kernel's one buffer.
size_t Offset(size_t position, size_t rows) { return position * rows * sizeof(uint64_t); }

std::string Source(std::span<const Column> columns, std::span<const Expression> expressions,
                   int width) {
  const size_t rows = columns[0].values.size();
  const auto at = [&](const Type& type, size_t position) {
    return absl::StrFormat("(global %s*)(data + %d)", type.name, Offset(position, rows));
  };
  std::string source = absl::StrFormat(
      "typedef %s# T;\nkernel void run(global char* data) {\n  size_t i = get_global_id(0);\n",
      columns[0].type.name);
  size_t position = 0;
  for (const Column& column : columns) {
    const std::string from = at(column.type, position);
    absl::StrAppendFormat(&source, "  const %s# %c = %s;\n", column.type.name, "xyz"[position++],
                          width == 1 ? "(" + from + ")[i]" : "vload#(i, " + from + ")");
  }
  for (const Expression& expression : expressions) {
    const std::string to = at(expression.type, position++);
    source += width == 1 ? absl::StrFormat("  (%s)[i] = %s;\n", to, expression.text)
                         : absl::StrFormat("  vstore#(%s, i, %s);\n", expression.text, to);
  }
  return EnableTypes() +
         absl::StrReplaceAll(source + "}", {{"#", width == 1 ? "" : std::to_string(width)}});
}

}  // namespace

Number Type::Greatest() const {
  return is_float() ? std::ldexp(2 - std::ldexp(1.0L, 1 - precision), MaxExponent(*this))
                    : std::ldexp(1.0L, bits - is_signed) - 1;
}

Number Type::Least() const { return is_float() ? -Greatest() : is_signed ? -Greatest() - 1 : 0; }

Number Type::Ulp(Number x) const {
  const int exponent = std::clamp(std::ilogb(x), 1 - MaxExponent(*this), MaxExponent(*this));
  return std::ldexp(1.0L, exponent + 1 - precision);
}

Number Type::Round(Number x, Rounding rounding) const {
  if (!std::isfinite(x)) return x;
  const Number unit = is_float() ? Ulp(x) : 1;
  const Number units = x / unit;
  const bool is_inward =
      rounding == Rounding::kTowardZero || rounding == (x < 0 ? Rounding::kUp : Rounding::kDown);
  const Number magnitude = unit * (rounding == Rounding::kNearestEven ? std::rint(std::abs(units))
                                   : is_inward                        ? std::floor(std::abs(units))
                                                                      : std::ceil(std::abs(units)));
  if (!is_float()) return std::copysign(magnitude, x) + 0;
  return std::copysign(magnitude <= Greatest() ? magnitude : is_inward ? Greatest() : HUGE_VALL, x);
}

Number Type::FromBits(uint64_t pattern) const {
  const uint64_t high = pattern << (64 - bits);
  if (!is_signed) return high >> (64 - bits);
  if (!is_float()) return int64_t(high) >> (64 - bits);
  const uint64_t hidden = 1ull << (precision - 1);
  const uint64_t fraction = pattern % hidden;
  const int field = (high << 1) >> (64 - bits + precision);
  Number magnitude = std::ldexp((fraction + hidden) * Ulp(0), field - 1);
  if (field == 0) magnitude = fraction * Ulp(0);
  if (field > 2 * MaxExponent(*this)) magnitude = fraction == 0 ? HUGE_VALL : NAN;
  return int64_t(high) < 0 ? -magnitude : magnitude;
}

uint64_t Type::ToBits(Number x) const {
  if (!is_float())
    return (is_signed ? uint64_t(int64_t(x)) : uint64_t(x)) << (64 - bits) >> (64 - bits);
  const uint64_t sign = uint64_t{std::signbit(x)} << (bits - 1);
  const uint64_t hidden = 1ull << (precision - 1);
  if (!std::isfinite(x))
    return sign + (2 * MaxExponent(*this) + 1) * hidden + std::isnan(x) * hidden / 2;
  return sign + std::ilogb(Ulp(x) / Ulp(0)) * hidden + uint64_t(std::abs(x) / Ulp(x));
}

const Type& IntegerType(int bits, bool is_signed) {
  return *std::find_if(std::begin(kIntegerTypes), std::end(kIntegerTypes), [&](const Type& type) {
    return type.bits == bits && type.is_signed == is_signed;
  });
}

bool IsSupported(const Type& type) {
  return !type.is_float() || type.bits == 32 ||
         HasExtension("cl_khr_fp" + std::to_string(type.bits));
}

std::string EnableTypes() {
  std::string lines;
  for (const Type& type : {kHalf, kDouble}) {
    if (!IsSupported(type)) continue;
    absl::StrAppendFormat(&lines, "#pragma OPENCL EXTENSION cl_khr_fp%d : enable\n", type.bits);
  }
  return lines;
}

std::vector<Column> Arguments(const std::vector<Type>& types, Random& random) {
  std::vector<Column> columns;
  for (const Type& type : types) columns.push_back({type, {}});
  for (const Number x : EdgeValues(types[0])) {
    if (types.size() == 1) {
      columns[0].values.push_back(x);
      continue;
    }
    for (const Number y : EdgeValues(types[1])) {
      columns[0].values.push_back(x);
      columns[1].values.push_back(y);
    }
  }
  const size_t rows = (columns[0].values.size() + kRandomRows) / kAllWidths * kAllWidths;
  for (Column& column : columns) {
    while (column.values.size() < rows) column.values.push_back(RandomValue(column.type, random));
  }
  return columns;
}

std::vector<Numbers> Evaluate(std::span<const Column> columns,
                              std::span<const Expression> expressions, int width,
                              const std::string& options) {
  const size_t rows = columns[0].values.size();
  Bytes data(Offset(columns.size() + expressions.size(), rows));
  const auto element = [&](const Type& type, size_t position, size_t row) {
    return &data[Offset(position, rows) + row * type.bits / 8];
  };
  for (size_t position = 0; position < columns.size(); ++position) {
    const Type& type = columns[position].type;
    for (size_t row = 0; row < rows; ++row) {
      const uint64_t pattern = type.ToBits(columns[position].values[row]);
      std::memcpy(element(type, position, row), &pattern, type.bits / 8);
    }
  }

  const Kernel kernel =
      MakeKernel(BuildProgram(Source(columns, expressions, width), options), "run");
  const Memory buffer = MakeBuffer(data);
  SetArguments(kernel, buffer);
  Launch(kernel, {rows / width});
  data = ReadBuffer(buffer, data.size());

  std::vector<Numbers> results(expressions.size());
  for (size_t i = 0; i < expressions.size(); ++i) {
    const Type& type = expressions[i].type;
    for (size_t row = 0; row < rows; ++row) {
      uint64_t pattern = 0;
      std::memcpy(&pattern, element(type, columns.size() + i, row), type.bits / 8);
      results[i].push_back(type.FromBits(pattern));
    }
  }
  return results;
}

bool IsSame(Number got, Number want) {
  return std::isnan(want) ? std::isnan(got)
                          : got == want && std::signbit(got) == std::signbit(want);
}

std::string Describe(std::span<const Column> columns, size_t row, Number got, Number want) {
  std::string text = absl::StrFormat("is %.20Lg, not %.20Lg, for", got, want);
  for (size_t i = 0; i < columns.size(); ++i) {
    absl::StrAppendFormat(&text, " %c = %.20Lg", "xyz"[i], columns[i].values[row]);
  }
  return text;
}

}  // namespace cruller::conformance
