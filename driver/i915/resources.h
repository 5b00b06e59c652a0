// Images and executables, and the buffer objects that hold them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/hal/resources.h"
#include "driver/i915/buffer_object.h"
#include "driver/i915/gpu.h"

namespace cruller::i915 {

// The largest group that every kernel can have, on every part.
inline constexpr uint32_t kMaxGroupSize = 256;

program::Target TargetOf(const Gpu& gpu);

class Image final : public hal::Image {
 public:
  static absl::StatusOr<std::shared_ptr<Image>> Create(std::shared_ptr<Gpu> gpu,
                                                       const hal::ImageDescription& description);

  const hal::ImageDescription& description() const override { return description_; }
  const std::shared_ptr<BufferObject>& storage() const { return storage_; }
  uint64_t address() const { return storage_->address() + description_.view.offset_bytes; }

 private:
  Image(const hal::ImageDescription& description, std::shared_ptr<BufferObject> storage)
      : description_(description), storage_(std::move(storage)) {}

  const hal::ImageDescription description_;
  const std::shared_ptr<BufferObject> storage_;
};

class Executable final : public hal::Executable {
 public:
  static absl::StatusOr<std::shared_ptr<Executable>> Load(
      std::shared_ptr<Gpu> gpu, std::shared_ptr<const program::Program> program);

  const program::Program& program() const override { return *program_; }
  absl::StatusOr<hal::KernelLimits> Limits(uint32_t kernel_index) override;

  // No other executable of the process has had it.
  uint64_t serial() const { return serial_; }
  const std::shared_ptr<BufferObject>& code() const { return code_; }
  const std::shared_ptr<BufferObject>& data() const { return data_; }  // Null if there is none.
  // From the start of the instruction heap.
  uint64_t KernelOffset(uint32_t kernel_index) const {
    return code_->address() - kCodeZoneStart + kernel_offsets_[kernel_index];
  }

 private:
  Executable() = default;

  static inline std::atomic<uint64_t> count_ = 0;
  const uint64_t serial_ = ++count_;
  std::shared_ptr<const program::Program> program_;
  uint32_t max_threads_per_group_ = 0;
  std::shared_ptr<BufferObject> code_;
  std::shared_ptr<BufferObject> data_;
  std::vector<uint64_t> kernel_offsets_;
};

}  // namespace cruller::i915
