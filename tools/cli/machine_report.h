// What Linux says of the machine and its GPUs, for the report of `cruller selftest`.
#pragma once

#include <filesystem>
#include <string>

namespace cruller::cli {

// The distribution, the processor, each GPU's identity and the settings of its driver. `root` holds
// `etc`, `proc` and `sys`. It leaves out the machine's name and serial numbers.
std::string DescribeSystem(const std::filesystem::path& root);

// What the GPU drivers have recorded of hangs and faults, as far as this user may read it.
std::string DescribeGpuErrors(const std::filesystem::path& root);

}  // namespace cruller::cli
