// A GEM object at a GPU address of our choice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "driver/hal/resources.h"
#include "driver/i915/gpu.h"
#include "hardware/state/mocs.h"

namespace cruller::i915 {

// Every mapping is cached, and coherent with the GPU once that has flushed its own caches.
class BufferObject final : public hal::Memory {
 public:
  enum class Use {
    kShared,   // Mapped.
    kCode,     // Mapped, and inside the instruction heap.
    kGpuOnly,  // Not mapped, so that the GPU never has to snoop for it.
  };

  static absl::StatusOr<std::shared_ptr<BufferObject>> Create(std::shared_ptr<Gpu> gpu,
                                                              uint64_t size_bytes, Use use);
  static absl::StatusOr<std::shared_ptr<BufferObject>> Import(std::shared_ptr<Gpu> gpu,
                                                              std::span<std::byte> host,
                                                              bool read_only);
  // The same at the host's own address.
  static absl::StatusOr<std::shared_ptr<BufferObject>> Share(std::shared_ptr<Gpu> gpu,
                                                             std::shared_ptr<std::byte> pages,
                                                             uint64_t size_bytes);
  static absl::StatusOr<std::shared_ptr<BufferObject>> ImportDmaBuffer(std::shared_ptr<Gpu> gpu,
                                                                       int descriptor);
  BufferObject(const BufferObject&) = delete;
  BufferObject& operator=(const BufferObject&) = delete;
  ~BufferObject() override;

  uint64_t size_bytes() const override { return size_bytes_; }
  uint64_t device_address() const override { return Canonical(address()); }
  std::byte* host_pointer() const override { return host_pointer_; }

  uint32_t handle() const { return handle_; }
  // In 48 bits: of the first byte, and of the page that holds it.
  uint64_t address() const { return page_address_ + offset_in_page_; }
  uint64_t page_address() const { return page_address_; }

  bool is_dma_buffer() const { return is_dma_buffer_; }
  // Whether its exporter has told Linux so.
  bool IsTiled() const;
  // The most caching that it allows. A lesser value allows less.
  uint32_t mocs() const { return mocs_; }

 private:
  BufferObject(std::shared_ptr<Gpu> gpu, uint64_t size_bytes, uint64_t offset_in_page)
      : gpu_(std::move(gpu)), size_bytes_(size_bytes), offset_in_page_(offset_in_page) {}

  uint64_t whole_pages_bytes() const;
  absl::Status Place(AddressZone& zone);
  absl::Status Map();
  absl::Status AdoptHostMemory(std::byte* start, bool read_only);
  void Close();

  const std::shared_ptr<Gpu> gpu_;
  uint64_t size_bytes_;
  const uint64_t offset_in_page_;
  AddressZone* zone_ = nullptr;
  uint64_t page_address_ = 0;
  uint32_t handle_ = 0;
  std::byte* host_pointer_ = nullptr;
  bool owns_pages_ = false;
  bool owns_mapping_ = false;
  bool is_dma_buffer_ = false;
  uint32_t mocs_ = hardware::kMocsCached;
  std::shared_ptr<std::byte> shared_pages_;
};

inline constexpr uint32_t kCacheLineBytes = 64;

// All memory that reaches an i915 device is its own.
inline std::shared_ptr<BufferObject> AsBufferObject(const std::shared_ptr<hal::Memory>& memory) {
  return std::static_pointer_cast<BufferObject>(memory);
}

}  // namespace cruller::i915
