// A picture in which every texel differs, as a kernel and as the host's model of it.
#pragma once

#include "conformance/harness/model.h"

namespace cruller::conformance {

extern const char kPaintSource[];

// Does what the kernel `paint(image, salt)` does to an RGBA UINT32 image.
void PaintModel(ModelImage& image, cl_uint salt);

}  // namespace cruller::conformance
