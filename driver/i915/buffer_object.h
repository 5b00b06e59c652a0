// A GEM object at a GPU address of our choice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "driver/hal/resources.h"
#include "driver/i915/file.h"
#include "driver/i915/gpu.h"

namespace cruller::i915 {

// What the host can reach is cached, and coherent with the GPU once that has flushed its own
// caches.
//
// Such an object lies in the process's own memory wherever Linux has userptr. Linux's pages would
// be shared with a forked child, and would take a mapping each.
class BufferObject final : public hal::Memory {
 public:
  enum class Use {
    kShared,   // The host can reach it.
    kCode,     // The same, inside the instruction heap.
    kGpuOnly,  // The GPU never has to snoop for it.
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

  // Batches run in another file than the object's own after a ban, and in a forked child. One
  // thread calls this at a time, and has no batch left in the file that it named before.
  absl::StatusOr<uint32_t> HandleIn(const std::shared_ptr<File>& file);
  // In 48 bits: of the first byte, and of the page that holds it.
  uint64_t address() const { return page_address_ + offset_in_page_; }
  uint64_t page_address() const { return page_address_; }
  uint64_t BytesToLastPageEnd(uint64_t offset_bytes) const {
    return whole_pages_bytes() - offset_in_page_ - offset_bytes;
  }

  bool is_dma_buffer() const { return is_dma_buffer_; }
  // Whether its exporter has told Linux so.
  bool IsTiled() const;
  // The most that it allows.
  hardware::Caching caching() const { return caching_; }

 private:
  BufferObject(std::shared_ptr<Gpu> gpu, std::shared_ptr<File> home, uint64_t size_bytes);
  static absl::StatusOr<std::shared_ptr<BufferObject>> New(std::shared_ptr<Gpu> gpu,
                                                           uint64_t size_bytes);

  uint64_t whole_pages_bytes() const;
  absl::Status Place(AddressZone& zone);
  absl::Status AllocatePages(Use use);
  absl::Status Map();
  absl::Status AdoptHostMemory(std::byte* start);
  int CreateUserptr(const File& file, uint32_t* handle) const;
  absl::StatusOr<uint32_t> PassTo(const File& file) const;
  void CloseGuestHandle();

  const std::shared_ptr<Gpu> gpu_;
  const std::shared_ptr<File> home_;  // The file that made it.
  uint32_t handle_ = 0;
  std::weak_ptr<File> guest_file_;
  uint32_t guest_handle_ = 0;

  uint64_t size_bytes_;
  uint64_t offset_in_page_ = 0;
  AddressZone* zone_ = nullptr;
  uint64_t page_address_ = 0;
  hardware::Caching caching_;

  std::byte* host_pointer_ = nullptr;
  std::shared_ptr<std::byte> host_pages_;  // Null for the application's own memory.
  bool is_allocated_ = false;              // It counts toward `Gpu::allocated_bytes`.
  bool is_mapped_ = false;                 // `host_pointer_` is a mapping of Linux's pages.
  bool is_foreign_ = false;                // Its pages may hold the application's other data too.
  bool is_read_only_ = false;
  bool is_dma_buffer_ = false;
};

inline constexpr uint32_t kCacheLineBytes = 64;

// All memory that reaches an i915 device is its own.
inline std::shared_ptr<BufferObject> AsBufferObject(const std::shared_ptr<hal::Memory>& memory) {
  return std::static_pointer_cast<BufferObject>(memory);
}

}  // namespace cruller::i915
