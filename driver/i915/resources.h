// Images and executables, and the buffer objects that hold them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/hal/queue.h"
#include "driver/hal/resources.h"
#include "driver/i915/buffer_object.h"
#include "driver/i915/gpu.h"

namespace cruller::i915 {

// The largest group that every kernel can have, on every part.
inline constexpr uint32_t kMaxGroupSize = program::kMaxGenGroupSize;

program::Target TargetOf(const Gpu& gpu);

// Whether the last entry of the kernel's binding table shows the general state heap, for its
// private memory.
bool BindsScratch(const hardware::GenInfo& gen, const program::Kernel& kernel);

class Image final : public hal::Image {
 public:
  static absl::StatusOr<std::shared_ptr<Image>> Create(const std::shared_ptr<Gpu>& gpu,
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

// Which of a kernel's two codes a dispatch runs.
struct Entry {
  bool is_general = false;  // It then has no bound buffers.
  uint32_t simd_width = 0;
  uint64_t offset = 0;  // From the start of the instruction heap.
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
  // The memory behind one of a kernel's `bound_buffers`.
  hal::BufferRef BoundBuffer(const hal::Dispatch& dispatch, uint32_t buffer) const;
  Entry EntryFor(const hal::Dispatch& dispatch) const;

 private:
  Executable() = default;
  bool IsShort(const hal::Dispatch& dispatch, const program::Kernel& kernel) const;

  static inline std::atomic<uint64_t> count_ = 0;
  const uint64_t serial_ = ++count_;
  std::shared_ptr<const program::Program> program_;
  uint32_t max_threads_per_group_ = 0;
  std::shared_ptr<BufferObject> code_;
  uint64_t heap_offset_ = 0;  // Of the code.
  std::shared_ptr<BufferObject> data_;
  std::vector<std::array<uint64_t, 2>> code_offsets_;  // By kernel, and then by `is_general`.
  bool is_checked_ = false;
};

inline const Executable& ExecutableOf(const hal::Dispatch& dispatch) {
  return static_cast<const Executable&>(*dispatch.executable);
}

}  // namespace cruller::i915
