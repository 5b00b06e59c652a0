// What a device allocates: memory, images and executables.
//
// A resource may be dropped while submitted work still uses it, because a queue shares ownership of
// whatever its commands name. Its device outlives it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backend/program/image_types.h"
#include "backend/program/program.h"
#include "support/checks/written_bytes.h"

namespace cruller::hal {

using Size3 = std::array<uint64_t, 3>;

// Bytes that kernels can address. They start at a multiple of 256 unless they are imported. Kernels
// may read, but not write, up to the multiples of 16 that enclose them.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual uint64_t size_bytes() const = 0;
  virtual uint64_t device_address() const = 0;
  // Null if the host cannot reach it. The host sees a command's writes once a later fence has
  // signalled, and a command sees what the host wrote before the command was recorded.
  virtual std::byte* host_pointer() const = 0;
  // Null, or whole pages of the host's own at `device_address()`. They are a separate copy.
  virtual std::byte* mirror() const { return nullptr; }
};

// For checks: what a kernel may do with a buffer. Offsets are from the start of its memory.
struct BufferRules {
  struct Mapped {
    uint64_t offset_bytes = 0;
    uint64_t size_bytes = 0;
    bool for_writing = false;
  };

  bool may_read = true;
  bool may_write = true;
  std::vector<Mapped> mapped;
  std::shared_ptr<WrittenBytes> written;  // Null if all of it counts as written.
};

// A place in memory. With null memory the offset is the address, as a rule 0.
struct BufferRef {
  std::shared_ptr<Memory> memory;
  uint64_t offset_bytes = 0;
  // For checks: how much a kernel may use from there on. With 0, it may use all of the memory.
  uint64_t size_bytes = 0;
  std::shared_ptr<const BufferRules> rules;  // May be null.
};

// How texels lie in memory that others use too. The values are Linux's DRM format modifiers.
enum class Modifier : uint64_t {
  kLinear = 0,
  kXTiled = 0x0100000000000001,
  kYTiled = 0x0100000000000002,
};

struct ImageDescription {
  program::Geometry geometry = program::Geometry::k2d;
  program::ImageFormat format = {};
  Size3 extent = {1, 1, 1};  // Texels or layers along each coordinate.
  // An image is opaque, or a 1D-buffer or 2D view of this memory. A planar one is a view, and
  // its second plane follows the last row of the first.
  BufferRef view;
  uint64_t view_row_pitch_bytes = 0;
  Modifier view_modifier = Modifier::kLinear;  // Any value, which the device checks.

  bool is_view() const { return view.memory != nullptr; }
  bool is_linear_view() const { return is_view() && view_modifier == Modifier::kLinear; }
};

class Image {
 public:
  virtual ~Image() = default;
  virtual const ImageDescription& description() const = 0;
};

// Enough to hide latency, and few enough that several groups share a compute unit.
inline constexpr uint32_t kUsualGroupSize = 256;

struct KernelLimits {
  uint32_t max_group_size = 0;
  uint64_t private_bytes = 0;
  // The fastest for a range that fills the device many times over.
  uint32_t bulk_group_size = kUsualGroupSize;
};

// A program on one device, with its own copy of the program's data.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual const program::Program& program() const = 0;
  // A device may finish loading a kernel here, or at its first dispatch.
  virtual absl::StatusOr<KernelLimits> Limits(uint32_t kernel_index) = 0;
  // What the device has had to say so far in loading kernels, for the build log.
  virtual std::string Log() { return {}; }
};

}  // namespace cruller::hal
