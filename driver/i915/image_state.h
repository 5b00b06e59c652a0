// Translates images and samplers into the hardware's state. It makes no call to the kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backend/program/program.h"
#include "driver/hal/resources.h"
#include "hardware/devices/gen_info.h"
#include "hardware/state/sampler_state.h"
#include "hardware/state/surface_state.h"
#include "hardware/surface/surface_layout.h"

namespace cruller::i915 {

// The format in which kernels read (kRead) or write (kWrite) such an image, or null if they cannot.
const hardware::FormatInfo* SurfaceFormatOf(program::ImageFormat format, program::Access access);
std::vector<program::ImageFormat> SupportedFormats(program::Access access);

// Nothing for a modifier that is compressed or unknown.
std::optional<hardware::Tiling> TilingOf(hal::Modifier modifier);

// An opaque image is Y-tiled, unless it is 1D. A view has its memory's layout.
hardware::SurfaceLayout LayoutOf(const hardware::GenInfo& gen, const hal::ImageDescription& image);

// The state through which a binding sees an image, less its address and cache policy. The
// binding is raw, or the image's format allows its access.
hardware::SurfaceState SurfaceStateOf(const hardware::GenInfo& gen,
                                      const hal::ImageDescription& image,
                                      const program::ImageBinding& binding);

// The same for a bound buffer.
hardware::SurfaceState RawBufferState(uint64_t size_bytes);

hardware::SamplerState SamplerStateOf(program::Sampler sampler, uint32_t border_color_offset);

}  // namespace cruller::i915
