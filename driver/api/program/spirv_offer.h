// What a device takes in a SPIR-V module, for cl_khr_spirv_queries.
#pragma once

#include <vector>

#include "backend/program/spirv_words.h"
#include "driver/hal/device.h"

namespace cruller::api {

// The names last as long as the process.
struct SpirvOffer {
  std::vector<const char*> instruction_sets;
  std::vector<const char*> extensions;
  std::vector<spv::Capability> capabilities;
};

SpirvOffer DescribeSpirv(const hal::DeviceInfo& info);

}  // namespace cruller::api
