// Packs a structure from layout.h, checking every field's range.
#pragma once

#include <cstdint>
#include <cstring>

#include "absl/status/status.h"
#include "hardware/layout.h"

namespace cruller::hardware {

absl::Status DoesNotFit(const char* layout_name, const char* field_name, uint64_t value);

// Writes `T::kBytes`, or nothing if a value does not fit its field (kOutOfRange).
template <typename T>
absl::Status Pack(const T& structure, void* packed) {
  uint32_t dwords[T::kDwords] = {T::kHeader};
  const char* misfit = nullptr;
  uint64_t misfit_value = 0;
  T::ForEachField(structure, [&](auto member, const Field& field) {
    const auto value = uint64_t(member);
    if (field.placement.Holds(value)) {
      field.placement.Write(value, dwords);
    } else {
      misfit = field.name;
      misfit_value = value;
    }
  });
  if (misfit) return DoesNotFit(T::kLayout.name, misfit, misfit_value);
  std::memcpy(packed, dwords, sizeof dwords);
  return absl::OkStatus();
}

}  // namespace cruller::hardware
