// The memory, surfaces and samplers that a dispatch's messages name, each resolved and checked
// once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hardware/messages/message.h"
#include "hardware/state/sampler_state.h"
#include "hardware/state/surface_state.h"
#include "simulator/checks/checks.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/units/footprint.h"
#include "simulator/units/texel.h"

namespace cruller::simulator {

// Local memory ignores the other bits of an address.
inline constexpr uint32_t kLocalAddressMask = 0xFFFF;

// The addresses that an untyped message can use: from 0 to `size_bytes`.
struct Extent {
  uint64_t gpu_address = 0;  // Of address 0.
  uint64_t size_bytes = 0;
  std::byte* local_memory = nullptr;  // In place of `gpu_address`.
  bool is_scratch = false;
};

// A run of an extent's addresses that is consecutive in host memory.
struct Window {
  uint64_t begin = 0;
  uint64_t size_bytes = 0;
  std::byte* host = nullptr;

  // Null unless all the bytes are inside.
  std::byte* Find(uint64_t address, uint64_t bytes) const {
    const uint64_t offset = address - begin;
    return offset < size_bytes && bytes <= size_bytes - offset ? host + offset : nullptr;
  }
};

using TexelPosition = std::array<int32_t, 3>;

// A surface of texels. A 1D array's layers are its rows.
struct Image {
  const hardware::FormatInfo* format = nullptr;  // Null for a null surface.
  Swizzle swizzle;
  hardware::Tiling tiling = hardware::Tiling::kLinear;
  int spatial_axes = 1;
  int axes = 1;  // With the layer of an array. Further coordinates are ignored.
  std::array<uint32_t, 3> size = {};
  std::array<uint32_t, 3> origin = {};
  uint32_t stride_bytes = 0;  // From one texel of a row to the next. In a buffer they may overlap.
  uint32_t pitch_bytes = 0;
  uint32_t layer_rows = 0;
  uint32_t chroma_row = 0;   // Of a planar surface.
  uint32_t drawn_slice = 0;  // The first that a draw to a 3D surface writes.
  uint64_t gpu_address = 0;
  std::span<std::byte> memory;  // From `gpu_address` to the end of its mapping.

  bool Contains(const TexelPosition& at) const {
    for (int axis = 0; axis < axes; ++axis) {
      if (static_cast<uint32_t>(at[axis]) >= size[axis]) return false;
    }
    return true;
  }

  uint64_t OffsetBytes(const TexelPosition& at) const {
    uint64_t row = origin[1];
    if (axes > 1) row += at[1];
    if (axes > 2) row += uint64_t{origin[2] + at[2]} * layer_rows;
    return hardware::TiledOffset(tiling, pitch_bytes, uint64_t{origin[0] + at[0]} * stride_bytes,
                                 row);
  }

  // Zeros outside the surface or its memory.
  Places Read(const TexelPosition& at) const;

  // Null outside the surface or its memory.
  std::byte* Find(const TexelPosition& at) const {
    if (!Contains(at)) return nullptr;
    const uint64_t offset = OffsetBytes(at);
    return offset + format->texel_bytes() <= memory.size() ? &memory[offset] : nullptr;
  }
};

// Sampling limits a coordinate to this many texels either way, so that it converts to an integer.
inline constexpr float kCoordinateLimit = 1 << 28;

struct Sampler {
  uint32_t offset = 0;  // From the dynamic state base.
  std::array<hardware::AddressMode, 3> address_modes = {};
  bool linear_magnify = false;
  bool linear_minify = false;
  bool normalized = false;
  Color border = {};
};

enum class ImageAccess : uint8_t { kSample, kTypedRead, kTypedWrite, kBlockRead, kBlockWrite };

// Belongs to one host thread. Whatever it hands out for writing or sampling is in its footprint.
class Bindings {
 public:
  explicit Bindings(const Dispatch& dispatch);
  ~Bindings();

  const Dispatch& dispatch() const { return dispatch_; }
  Footprint& footprint() { return footprint_; }

  // `base_offset` is what the message's header adds to a 32-bit stateless address.
  absl::StatusOr<Extent> ExtentOf(const hardware::Message& message, uint32_t base_offset,
                                  std::span<std::byte> local_memory);

  // The largest window around `address`; empty if the access would be stray.
  Window WindowAt(const Extent& extent, uint64_t address, bool write);

  absl::StatusOr<const Image*> ImageAt(uint8_t index, ImageAccess access);

  // `offset` is from the dynamic state base.
  absl::StatusOr<const Sampler*> SamplerAt(uint32_t offset);

  // Null unless the dispatch has its accesses checked.
  Checks* checks() const { return checks_.get(); }

  // Notes the lane, and returns the fault.
  absl::Status Fault(int lane, const std::string& text);
  int faulting_lane() const { return faulting_lane_; }

 private:
  struct Surface;

  absl::StatusOr<Surface*> SurfaceAt(uint8_t index);

  const Dispatch& dispatch_;
  const std::unique_ptr<Checks> checks_;
  Footprint footprint_;
  std::vector<std::unique_ptr<Surface>> surfaces_;  // By binding table index.
  std::vector<std::unique_ptr<Sampler>> samplers_;
  int faulting_lane_ = 0;
};

}  // namespace cruller::simulator
