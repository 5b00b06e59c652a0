// The kernels of kernels/chores.cl, which clear new resources and deliver small writes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "driver/cuda/queue/stream.h"
#include "driver/hal/device.h"

namespace cruller::cuda {

// Any thread may use it, with the context current. The caller keeps the resources alive.
class Chores {
 public:
  static absl::StatusOr<std::unique_ptr<Chores>> Create(Pools& pools, const hal::DeviceInfo& device,
                                                        const GridLimit& max_grid);

  // Up to the end of its last block of 16 bytes, which kernels may read whole.
  absl::Status Clear(const std::shared_ptr<hal::Memory>& memory, Stream& stream) const;
  absl::Status Clear(const std::shared_ptr<hal::Image>& image, Stream& stream) const;
  absl::Status Copy(DeviceAddress from, DeviceAddress to, uint32_t size_bytes,
                    Stream& stream) const;

 private:
  Chores(std::shared_ptr<hal::Executable> executable, const GridLimit& max_grid)
      : executable_(std::move(executable)), max_grid_(max_grid) {}

  // In whole groups.
  absl::Status Run(std::string_view name, std::span<const hal::Argument> arguments,
                   const hal::Size3& size, const std::array<uint32_t, 3>& group_size,
                   Stream& stream) const;

  const std::shared_ptr<hal::Executable> executable_;
  const GridLimit max_grid_;
};

}  // namespace cruller::cuda
