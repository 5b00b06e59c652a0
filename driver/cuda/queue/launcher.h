// Turns dispatches into kernel launches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "driver/cuda/libcuda.h"
#include "driver/hal/queue.h"

namespace cruller::cuda {

// The most groups that one launch may have along each axis.
using GridLimit = std::array<uint32_t, 3>;

struct KernelLaunch {
  std::shared_ptr<const hal::Executable> executable;  // Keeps the function loaded.
  FunctionHandle function = {};
  bool has_private_memory = false;
  std::array<uint32_t, 3> grid = {};
  std::array<uint32_t, 3> group = {};
  uint32_t local_bytes = 0;
  absl::InlinedVector<std::byte, 256> argument_block;

  bool operator==(const KernelLaunch&) const = default;

  // Describes it to `call` in CUDA's terms.
  absl::Status Describe(absl::FunctionRef<absl::Status(const KernelNode&)> call) const;
};

// The context must be current.
absl::Status ForEachKernelLaunch(const hal::Dispatch& dispatch, const GridLimit& max_grid,
                                 absl::FunctionRef<absl::Status(const KernelLaunch&)> visit);

}  // namespace cruller::cuda
