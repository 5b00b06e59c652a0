#include "driver/core/queue/printf.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "support/arithmetic.h"
#include "support/diagnostics.h"
#include "support/text.h"

namespace cruller::core {
namespace {

using program::PrintfArgument;

// Wide fields could otherwise turn a full buffer into gigabytes.
constexpr size_t kMaxFieldDigits = 4;
constexpr size_t kPieceBytes = 64 << 10;

// %[flags][width][.precision][vN][length]specifier
struct Conversion {
  std::string c_prefix;        // Up to the precision, which C spells the same.
  uint32_t integer_bytes = 0;  // From the length, if there is one.
  char specifier = 0;
};

std::string_view TakeAnyOf(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

bool Take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Consumes what follows a '%'. `next_integer` gives the argument that a '*' stands for.
std::optional<Conversion> TakeConversion(std::string_view& text,
                                         absl::FunctionRef<int32_t()> next_integer) {
  constexpr std::string_view kDigits = "0123456789";
  const auto take_number = [&] {
    return Take(text, "*") ? std::to_string(next_integer()) : std::string(TakeAnyOf(text, kDigits));
  };
  Conversion conversion = {"%" + std::string(TakeAnyOf(text, "-+ #0"))};
  const std::string width = take_number();  // A negative one reads as the flag that it means.
  conversion.c_prefix += width;
  const bool has_precision = Take(text, ".");
  const std::string precision = has_precision ? take_number() : "";
  if (has_precision && !precision.starts_with('-')) conversion.c_prefix += "." + precision;
  if (std::max(width.size(), precision.size()) > kMaxFieldDigits) return std::nullopt;
  if (Take(text, "v")) TakeAnyOf(text, kDigits);  // The argument knows its own length.
  if (Take(text, "hh")) {
    conversion.integer_bytes = 1;
  } else if (Take(text, "hl")) {
    conversion.integer_bytes = 4;
  } else if (Take(text, "h")) {
    conversion.integer_bytes = 2;
  } else if (!TakeAnyOf(text, "ljztL").empty()) {
    conversion.integer_bytes = 8;
  }
  if (text.empty()) return std::nullopt;
  conversion.specifier = text.front();
  text.remove_prefix(1);
  return conversion;
}

double HalfToDouble(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double magnitude = std::ldexp(fraction + (exponent ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction ? std::numeric_limits<double>::quiet_NaN() : HUGE_VAL;
  return bits >> 15 ? -magnitude : magnitude;
}

template <typename T>
bool AppendFormatted(std::string& out, const Conversion& conversion, const T& value) {
  const std::string format = conversion.c_prefix + conversion.specifier;
  TextSink sink;
  if (!absl::FormatUntyped(&sink, absl::UntypedFormatSpec(format), {absl::FormatArg(value)})) {
    return false;
  }
  out += std::move(sink).Take();
  return true;
}

bool AppendElement(std::string& out, const Conversion& conversion, const PrintfArgument& argument,
                   const std::byte* element) {
  if (argument.element_bytes == 0 || argument.element_bytes > sizeof(uint64_t)) return false;
  uint64_t bits = 0;
  std::memcpy(&bits, element, argument.element_bytes);
  const auto is_one_of = [&](std::string_view specifiers) {
    return specifiers.find(conversion.specifier) != std::string_view::npos;
  };
  if (is_one_of("aAeEfFgG")) {
    const double value = argument.element_bytes == 2   ? HalfToDouble(bits)
                         : argument.element_bytes == 4 ? std::bit_cast<float, uint32_t>(bits)
                                                       : std::bit_cast<double>(bits);
    return argument.is_float && AppendFormatted(out, conversion, value);
  }
  if (is_one_of("p")) return AppendFormatted(out, conversion, reinterpret_cast<void*>(bits));
  if (is_one_of("c")) return AppendFormatted(out, conversion, static_cast<char>(bits));
  const uint32_t size_bytes =
      std::min(conversion.integer_bytes ? conversion.integer_bytes : 8, argument.element_bytes);
  const int unused_bits = 64 - 8 * size_bytes;
  bits <<= unused_bits;
  if (is_one_of("di")) {
    return AppendFormatted(out, conversion, static_cast<int64_t>(bits) >> unused_bits);
  }
  return is_one_of("ouxX") && AppendFormatted(out, conversion, bits >> unused_bits);
}

bool AppendArgument(std::string& out, const Conversion& conversion, const PrintfArgument& argument,
                    const std::byte* elements) {
  if (argument.element_count == 0) return AppendFormatted(out, conversion, argument.literal);
  for (size_t i = 0; i < argument.element_count; ++i) {
    if (i > 0) out += ',';
    if (!AppendElement(out, conversion, argument, elements + i * argument.element_bytes)) {
      return false;
    }
  }
  return true;
}

uint64_t RecordBytes(const PrintfArgument& argument) {
  return AlignUp(uint64_t{argument.element_bytes} * argument.element_count, 4);
}

void AppendRecord(std::string& out, const program::PrintfFormat& format, const std::byte* values) {
  auto argument = format.arguments.begin();
  const auto next_integer = [&] {
    int32_t value = 0;
    if (argument == format.arguments.end()) return value;
    std::memcpy(&value, values, std::min<size_t>(RecordBytes(*argument), sizeof(value)));
    values += RecordBytes(*argument++);
    return value;
  };
  for (std::string_view text = format.text; !text.empty();) {
    const char* const start = text.data();
    if (Take(text, "%%")) {
      out += '%';
    } else if (!Take(text, "%")) {
      out += text.front();
      text.remove_prefix(1);
    } else {
      const std::optional<Conversion> conversion = TakeConversion(text, next_integer);
      bool is_printed = false;
      if (conversion && argument != format.arguments.end()) {
        is_printed = AppendArgument(out, *conversion, *argument, values);
        values += RecordBytes(*argument++);
      }
      if (!is_printed) out.append(start, text.data());
    }
  }
}

uint32_t UsedBytes(const std::byte* buffer) {
  program::PrintfHeader header;
  std::memcpy(&header, buffer, sizeof(header));
  return header.used_bytes;
}

}  // namespace

void ClearPrintfBuffer(std::byte* buffer) {
  const program::PrintfHeader fresh = {.capacity_bytes = kPrintfCapacityBytes};
  std::memset(buffer + sizeof(fresh), 0, std::min(UsedBytes(buffer), kPrintfCapacityBytes));
  std::memcpy(buffer, &fresh, sizeof(fresh));
}

void PrintRecords(std::span<const program::PrintfFormat> formats, const char* kernel_name,
                  const std::byte* buffer) {
  const uint32_t used_bytes = UsedBytes(buffer);
  if (used_bytes == 0) return;
  int error = 0;
  const bool is_whole = DecodePrintf(
      formats, {buffer + sizeof(program::PrintfHeader), std::min(used_bytes, kPrintfCapacityBytes)},
      [&](std::string_view text) {
        if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) error = errno;
      });
  if (std::fflush(stdout) != 0) error = errno;

  const auto report = [&](const std::string& reason) {
    Say(FormatText("printf output of kernel '%s' was lost: %s", kernel_name, reason));
  };
  if (used_bytes > kPrintfCapacityBytes) {
    report(FormatText("the buffer of %d MiB for one launch is full", kPrintfCapacityBytes >> 20));
  } else if (!is_whole) {
    report("the kernel left its buffer damaged");
  }
  // A program that has closed its standard output wants none.
  if (error != 0 && error != EBADF) report(std::strerror(error));
}

bool DecodePrintf(std::span<const program::PrintfFormat> formats,
                  std::span<const std::byte> records,
                  absl::FunctionRef<void(std::string_view)> write) {
  std::string text;
  for (uint32_t index; records.size() >= sizeof(index);) {
    std::memcpy(&index, records.data(), sizeof(index));
    if (index == 0 || index > formats.size()) break;
    const program::PrintfFormat& format = formats[index - 1];
    uint64_t record_bytes = sizeof(index);
    for (const PrintfArgument& argument : format.arguments) record_bytes += RecordBytes(argument);
    if (record_bytes > records.size()) break;
    AppendRecord(text, format, records.data() + sizeof(index));
    records = records.subspan(record_bytes);
    if (text.size() >= kPieceBytes) write(std::exchange(text, {}));
  }
  write(text);
  return records.empty();
}

}  // namespace cruller::core
