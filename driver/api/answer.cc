#include "driver/api/answer.h"

#include <cstring>

#include "driver/core/error.h"
#include "support/text.h"

namespace cruller::api {

absl::Status Answer::Bytes(const void* data, size_t size) const {
  if (destination && capacity_bytes < size) {
    return core::Error(
        CL_INVALID_VALUE,
        FormatText("the answer has %d bytes, and there is room for %d", size, capacity_bytes));
  }
  if (destination && size > 0) std::memcpy(destination, data, size);
  if (size_bytes) *size_bytes = size;
  return absl::OkStatus();
}

absl::Status Answer::Text(std::string_view text) const {
  return Bytes(std::string(text).c_str(), text.size() + 1);
}

absl::Status UnknownQuery(uint32_t name) {
  return core::Error(CL_INVALID_VALUE, FormatText("query 0x%04X is unknown", name));
}

}  // namespace cruller::api
