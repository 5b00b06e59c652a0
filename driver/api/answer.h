// Writes the answer to a clGet*Info query.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/status/status.h"

namespace cruller::api {

// Each method writes nothing, and fails with CL_INVALID_VALUE, if the answer does not fit.
struct Answer {
  size_t capacity_bytes;
  void* destination;  // Null to ask only for the size.
  size_t* size_bytes;

  absl::Status Bytes(const void* data, size_t size) const;
  absl::Status Text(std::string_view text) const;

  // The caller names the type that the specification gives.
  template <typename T>
  absl::Status Value(std::type_identity_t<T> value) const {
    return Bytes(&value, sizeof(T));
  }
  template <typename T>
  absl::Status Array(std::type_identity_t<std::span<const T>> values) const {
    return Bytes(values.data(), values.size_bytes());
  }
};

// The error for a query that the object does not answer.
absl::Status UnknownQuery(uint32_t name);

}  // namespace cruller::api
