// Lists each tier's rules for surface state.
#include "simulator/units/surface_rules.h"

#include <algorithm>
#include <cstdint>

#include "hardware/state/mocs.h"
#include "hardware/surface/format.h"
#include "hardware/surface/surface_layout.h"
#include "hardware/surface/tiling.h"

namespace cruller::simulator {
namespace {

using hardware::FormatInfo;
using hardware::SurfaceState;
using hardware::SurfaceType;
using hardware::Tiling;

// `format` is null for a raw buffer.
const char* WhyNotSimulated(const SurfaceState& state, const FormatInfo* format) {
  if (state.type == SurfaceType::kBuffer) {
    if (format == nullptr && state.format != hardware::SurfaceFormat::kRaw) return "unknown format";
    return state.tiling == Tiling::kLinear ? nullptr : "a buffer must be linear";
  }
  if (format == nullptr) return "unknown format";
  if (format->is_yuv() && state.type != SurfaceType::k2d) return "a YUV surface must be 2D";
  if (state.type > SurfaceType::k3d) return "unknown type";
  if (state.mip_count != 0 || state.min_lod != 0) return "mipmaps are not simulated";
  if (state.multisample_count_log2 != 0) return "multisampling is not simulated";
  if (state.tiling == Tiling::kLinear) return nullptr;
  if (state.tiling == Tiling::kW || state.tiled_resource_mode != 0) return "unknown tiling";
  if (state.type == SurfaceType::k1d) return "a 1D surface must be linear";
  if (state.pitch_bytes % hardware::ShapeOf(state.tiling).width_bytes != 0) {
    return "the pitch is not a whole number of tiles";
  }
  if (state.base_address % hardware::kTileBytes != 0)
    return "a tiled surface does not start a page";
  return nullptr;
}

const char* BrokenBufferRule(const SurfaceState& state, const FormatInfo* format) {
  const uint64_t elements = hardware::BufferElements(state);
  if (format == nullptr && elements > hardware::kMaxRawBufferBytes) {
    return "a raw buffer holds at most 2^30 bytes";
  }
  if (format != nullptr && elements > hardware::kMaxTypedBufferTexels) {
    return "a typed buffer holds at most 2^27 texels";
  }
  if (format != nullptr && state.pitch_bytes != format->texel_bytes()) {
    return "a typed buffer's pitch is not its texel";
  }
  return nullptr;
}

const char* Broken1dRule(const SurfaceState& state) {
  if (state.height != 1) return "a 1D surface has one row";
  if (state.depth == 1) return nullptr;
  if (state.qpitch < state.width) {
    return "a 1D array's QPitch counts texels, and is below the width";
  }
  if (state.qpitch % hardware::kLayerAlignment1dTexels != 0) {
    return "a 1D array's QPitch is not a multiple of 64 texels";
  }
  return nullptr;
}

const char* BrokenImageRule(const SurfaceState& state, const FormatInfo& format,
                            const hardware::GenInfo& gen) {
  if (state.width * format.texel_bytes() > state.pitch_bytes) return "a row exceeds the pitch";
  if ((state.pitch_bytes | state.base_address) % format.texel_bytes() != 0) {
    return "the pitch or address is not a multiple of the texel";
  }
  if (state.depth == 1 || (state.type == SurfaceType::k3d && gen.lays_out_in_rows)) return nullptr;
  if (state.qpitch < state.height) return "QPitch is below the aligned height";
  const uint32_t alignment_rows = hardware::TexelsOf(state.vertical_alignment);
  const uint32_t tile_rows =
      state.type == SurfaceType::k3d ? hardware::ShapeOf(state.tiling).rows : 1;
  if (state.qpitch % std::max(alignment_rows, tile_rows) != 0) {
    return "QPitch is not an aligned height";
  }
  return nullptr;
}

const char* BrokenManualRule(const SurfaceState& state, const FormatInfo* format,
                             const hardware::GenInfo& gen) {
  // Linux fills the rest of the table with a safe value, and Intel's driver uses one such entry.
  if (!gen.mocs.Has(state.mocs)) {
    return "MOCS is not a value that Linux promises";
  }
  // Compression is the hardware's choice, and the simulator always declines. That forgives a
  // missing resolve, so the strict tier does not offer it.
  if (state.auxiliary_mode != 0 && state.format != hardware::SurfaceFormat::kPlanar420)
    return "compression is not simulated";
  if (state.type == SurfaceType::kBuffer) return BrokenBufferRule(state, format);
  if (state.depth != 1 && !state.is_array && state.type != SurfaceType::k3d) {
    return "only an array or a 3D surface has depth";
  }
  return state.type == SurfaceType::k1d && !gen.lays_out_in_rows
             ? Broken1dRule(state)
             : BrokenImageRule(state, *format, gen);
}

}  // namespace

const char* BrokenSurfaceRule(const SurfaceState& state, const hardware::GenInfo& gen,
                              Strictness strictness) {
  if (state.type == SurfaceType::kNull) return nullptr;
  const FormatInfo* format = hardware::FindFormat(state.format);
  if (const char* reason = WhyNotSimulated(state, format)) return reason;
  return strictness == Strictness::kManual ? BrokenManualRule(state, format, gen) : nullptr;
}

}  // namespace cruller::simulator
