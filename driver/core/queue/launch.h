// The work of a command that runs a kernel.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "driver/core/program/kernel.h"
#include "driver/core/queue/work.h"

namespace cruller::core {

using GroupSize = std::array<uint32_t, 3>;

struct Range {
  uint32_t dimensions = 1;
  hal::Size3 offset = {0, 0, 0};
  hal::Size3 size = {1, 1, 1};
  GroupSize group_size = {1, 1, 1};

  bool is_empty() const { return size[0] == 0 || size[1] == 0 || size[2] == 0; }
};

// A size for an application that names none. It divides `global_size`, which has no zeros.
GroupSize ChooseGroupSize(const hal::Size3& global_size, const hal::KernelLimits& limits,
                          const GroupSize& max_group_extent);

// Takes the kernel's arguments as they are now. Fails if one is not set or no longer exists.
absl::StatusOr<std::unique_ptr<Work>> LaunchWork(const Kernel& kernel, const Kernel::Code& code,
                                                 const Range& range);

}  // namespace cruller::core
