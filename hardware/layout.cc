// Inspects packed structures through their tables of fields.
#include "hardware/layout.h"

#include "absl/container/inlined_vector.h"
#include "hardware/pack.h"
#include "support/text.h"

namespace cruller::hardware {
namespace {

using Dwords = absl::InlinedVector<uint32_t, 20>;

Dwords CopyDwords(const Layout& layout, const void* packed) {
  Dwords dwords(layout.dwords);
  std::memcpy(dwords.data(), packed, dwords.size() * sizeof(uint32_t));
  return dwords;
}

}  // namespace

std::string Describe(const Layout& layout, const void* packed) {
  constexpr uint64_t kLargestDecimal = 1024;
  const Dwords dwords = CopyDwords(layout, packed);
  std::string text = layout.name;
  for (const Field& field : layout.fields) {
    const uint64_t value = field.placement.Read(dwords.data());
    if (value == field.placement.Decode(0)) continue;
    text += value <= kLargestDecimal ? FormatText(" %s=%d", field.name, value)
                                     : FormatText(" %s=%#x", field.name, value);
  }
  return text;
}

bool HasReservedBits(const Layout& layout, const void* packed) {
  Dwords dwords = CopyDwords(layout, packed);
  dwords[0] ^= layout.header;
  for (const Field& field : layout.fields) {
    const Placement& placement = field.placement;
    const uint64_t mask =
        Bits(0, placement.high + placement.ignored_bits, placement.low).max_stored()
        << placement.low;
    dwords[placement.dword] &= ~uint32_t(mask);
    if (placement.high > 31) dwords[placement.dword + 1] &= ~uint32_t(mask >> 32);
  }
  return dwords != Dwords(layout.dwords);
}

absl::Status DoesNotFit(const char* layout_name, const char* field_name, uint64_t value) {
  return absl::OutOfRangeError(
      FormatText("%#x does not fit %s.%s", value, layout_name, field_name));
}

}  // namespace cruller::hardware
