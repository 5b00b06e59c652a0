// Memory objects: buffers, sub-buffers, pipes, opaque images and images that view a buffer.
#pragma once

#include <CL/cl.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/context.h"
#include "driver/core/memory/storage.h"
#include "driver/core/object.h"
#include "support/mutex.h"

namespace cruller::core {

// Where a box starts in a memory object. In an image, the origin is in texels and the pitches are
// not used. In a buffer, the origin's x is the offset in bytes.
struct Position {
  hal::Size3 origin = {};
  uint64_t row_pitch_bytes = 0;
  uint64_t slice_pitch_bytes = 0;
};

// A box that the application has mapped.
struct Mapping {
  Position position;
  blit::Region region;
  HostBox host;
  cl_map_flags flags = 0;
};

// The pitches are those of the host's memory or of the viewed buffer, else those of packed texels.
// As in `HostBox`, the layers of a 1D array are rows.
struct ImageLayout {
  program::Geometry geometry = {};
  program::ImageFormat format = {};
  hal::Size3 extent = {1, 1, 1};
  uint64_t row_pitch_bytes = 0;
  uint64_t slice_pitch_bytes = 0;
  uint64_t reported_row_pitch_bytes = 0;  // In a 1D array, it may be less than the layers' pitch.
  hal::Modifier modifier = hal::Modifier::kLinear;  // Of an imported 2D image.

  // With all of its planes.
  uint64_t size_bytes() const {
    return slice_pitch_bytes * extent[2] + (format.is_planar() ? slice_pitch_bytes / 2 : 0);
  }
};

// A plane of a VA-API surface.
struct MediaPlane {
  uint32_t* surface_pointer = nullptr;  // As the application gave it.
  uint32_t surface = 0;
  uint32_t plane = 0;
  std::atomic<bool> is_acquired = false;
};

struct PipeShape {
  uint32_t packet_bytes = 0;
  uint32_t capacity = 0;
};

// What the application said when it created a memory object.
struct MemoryOptions {
  cl_mem_flags flags = 0;  // With those that it inherits.
  void* host_pointer = nullptr;
  std::vector<cl_mem_properties> properties;
};

class Memory final : public Object {
  struct Private {};

 public:
  using Result = absl::StatusOr<std::shared_ptr<Memory>>;

  static Result CreateBuffer(Context& context, const MemoryOptions& options, uint64_t size_bytes);
  static Result CreatePipe(Context& context, const MemoryOptions& options, PipeShape shape);
  static Result CreateImage(Context& context, const MemoryOptions&, const ImageLayout& layout);
  // A buffer of bytes that the devices reach in place. Other objects of them share the poison.
  static std::shared_ptr<Memory> CreateAlias(
      Context& context, const MemoryOptions& options, const Aliases& aliases, ByteRange range,
      std::shared_ptr<Poison> poison = std::make_shared<Poison>());
  // An image of an imported buffer. It is a view if it is 2D, and otherwise a copy.
  static Result ImportImage(const MemoryOptions& options, const ImageLayout& layout,
                            const std::shared_ptr<Memory>& buffer);
  std::shared_ptr<Memory> CreateSubBuffer(MemoryOptions options, ByteRange range);
  // An image of the same bytes as this buffer, or as this 2D image. The format of an opaque image
  // cannot change.
  std::shared_ptr<Memory> CreateView(const MemoryOptions& options, const ImageLayout& layout);
  // The same for plane 0 or 1 of a planar image.
  std::shared_ptr<Memory> CreatePlaneView(const MemoryOptions& options, program::ImageFormat format,
                                          int plane);

  Memory(Private, Context& context, const MemoryOptions& options, ByteRange range);

  Context& context() const { return *context_; }
  cl_mem_flags flags() const { return options_.flags; }
  std::span<const cl_mem_properties> properties() const { return options_.properties; }
  // Null unless it uses the application's memory.
  void* host_pointer() const { return options_.host_pointer; }
  uint64_t size_bytes() const { return range_.size(); }
  // Within the storage, which sub-buffers and views share with their parent.
  ByteRange range() const { return range_; }
  bool SharesStorageWith(const Memory& other) const { return storage_ == other.storage_; }
  Memory* parent() const { return parent_.get(); }
  uint64_t offset_in_parent_bytes() const {
    return parent_ ? range_.begin - parent_->range_.begin : 0;
  }
  // The imported buffer that this image is a copy of while it is acquired, or null.
  Memory* original() const { return original_.get(); }
  // Null for a buffer.
  const ImageLayout* image() const { return image_ ? &*image_ : nullptr; }
  // Empty unless it is a pipe.
  const std::optional<PipeShape>& pipe() const { return pipe_; }
  bool is_buffer() const { return !image_ && !pipe_; }
  bool is_opaque() const { return is_opaque_; }
  bool is_tiled_view() const { return image_ && image_->modifier != hal::Modifier::kLinear; }
  // Empty unless it is of a VA-API surface.
  std::optional<MediaPlane>& media_plane() { return media_plane_; }
  DestructorCallbacks& destructor_callbacks() { return destructor_callbacks_; }

  // The same place in terms of a buffer over the whole storage, or over its mapping.
  Position Linearize(const Position& position) const;

  // Of the whole storage, in which the footprints lie.
  Poison& poison() const { return storage_->poison(); }
  Footprint FootprintOf(const Position& position, const blit::Region& region) const;
  // Every byte, but for the padding of an image's rows.
  Footprint WholeFootprint() const;

  // For a device that checks accesses.
  WrittenBytes* written() const { return storage_->written().get(); }
  std::shared_ptr<const hal::BufferRules> Rules();

  bool IsCurrent(const Device& device) const { return storage_->IsCurrent(device, range_); }
  absl::Status MakeCurrent(Device& device, bool writes) {
    return storage_->MakeCurrent(device, range_, writes);
  }

  // These need the object to have been made current on the device.
  hal::BufferRef BufferOn(const Device& device) const {
    return {storage_->On(device).memory, range_.begin, range_.size()};
  }
  uint64_t AddressOn(const Device& device) const {
    return storage_->On(device).memory->device_address() + range_.begin;
  }
  absl::StatusOr<std::shared_ptr<hal::Image>> ImageOn(Device& device);
  absl::StatusOr<blit::Box> BoxOn(Device& device, const Position& position);

  // These only keep the books. Commands move the bytes.
  absl::StatusOr<Mapping> AddMapping(Device& device, const Position& position,
                                     const blit::Region& region, cl_map_flags flags);
  // Takes the latest mapping at this address, if there is one. Putting it back cannot fail.
  using Mappings = std::multimap<const void*, Mapping>;
  Mappings::node_type RemoveMapping(const void* address);
  void RestoreMapping(Mappings::node_type mapping);
  size_t mapping_count();

 private:
  // The order matters: callbacks run after the storage is gone, and before the parent's do.
  const std::shared_ptr<Context> context_;
  std::shared_ptr<Memory> parent_;
  DestructorCallbacks destructor_callbacks_;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Memory> original_;

  MemoryOptions options_;
  const ByteRange range_;
  std::optional<ImageLayout> image_;
  std::optional<PipeShape> pipe_;
  bool is_opaque_ = false;
  std::optional<MediaPlane> media_plane_;

  Mutex mutex_;
  std::vector<std::shared_ptr<hal::Image>> views_;  // In the order of the context's devices.
  Mappings mappings_;
};

}  // namespace cruller::core
