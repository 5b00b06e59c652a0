// Reads the lists of names and values, ended by a zero, that several calls take.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/error.h"
#include "support/text.h"

namespace cruller::api {

// The list with its end, or nothing for null. A name that is unknown or repeated gives `error`.
template <typename T>
absl::StatusOr<std::vector<T>> CopyProperties(const T* list,
                                              std::initializer_list<std::type_identity_t<T>> names,
                                              cl_int error) {
  if (!list) return std::vector<T>();
  size_t end = 0;
  for (; list[end] != 0; end += 2) {
    bool is_valid = std::find(names.begin(), names.end(), list[end]) != names.end();
    for (size_t i = 0; i < end; i += 2) is_valid &= list[i] != list[end];
    if (!is_valid)
      return core::Error(error, FormatText("property 0x%04X is unknown or repeated", list[end]));
  }
  return std::vector<T>(list, list + end + 1);
}

template <typename T>
std::optional<T> FindProperty(const std::vector<T>& list, std::type_identity_t<T> name) {
  for (size_t i = 0; i + 1 < list.size(); i += 2) {
    if (list[i] == name) return list[i + 1];
  }
  return std::nullopt;
}

}  // namespace cruller::api
