// Converts a fill colour to a texel's bytes.
#pragma once

#include <array>
#include <cstddef>

#include "backend/program/image_types.h"

namespace cruller::blit {

// `color` is four floats, ints or uints as the format's type requires, or one float for a depth
// format. The texel is the first `format.texel_bytes()` of the result.
std::array<std::byte, 16> PackTexel(program::ImageFormat format, const void* color);

}  // namespace cruller::blit
