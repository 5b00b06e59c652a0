// A SPIR-V module, as far as the API must understand it: its shape and its specialization
// constants.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace cruller::core {

class SpirvModule {
 public:
  // Fails with CL_INVALID_VALUE unless it is a sequence of whole instructions for a 64-bit OpenCL
  // device. Their meaning is left to the build.
  static absl::StatusOr<SpirvModule> Read(std::string_view bytes);

  // As the application gave it.
  const std::string& bytes() const { return bytes_; }
  uint32_t minor_version() const { return minor_version_; }
  // Fails with the error codes of clSetProgramSpecializationConstant.
  absl::Status Specialize(uint32_t id, size_t size_bytes, const void* value);
  // With the values set so far as its defaults, in the host's byte order.
  std::string Specialized() const;

 private:
  struct Constant {
    size_t position = 0;  // Of its instruction, in words.
    size_t size_bytes = 0;
  };

  absl::Status Scan();

  std::string bytes_;
  std::vector<uint32_t> words_;
  uint32_t minor_version_ = 0;
  std::multimap<uint32_t, Constant> constants_;  // By specialization ID.
};

}  // namespace cruller::core
