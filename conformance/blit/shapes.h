// Random images and boxes for the copy and fill suites.
#pragma once

#include <vector>

#include "conformance/harness/model.h"

namespace cruller::conformance {

// One format of each texel size. Those that a conversion would damage (NaNs, denormals, SNORM's
// -128) are preferred, where the device has them.
std::vector<cl_image_format> FormatsOfEachSize(cl_mem_object_type type);

// A region of mostly odd sizes, with 1 beyond the first `axes`. It crosses tile boundaries.
Size3 RandomRegion(Random& random, int axes, size_t texel_bytes);

// An image of random texels with room for `region` at `origin`, and perhaps for more.
struct PlacedImage {
  ModelImage image;
  Size3 origin;
};
PlacedImage PlaceInRandomImage(Random& random, cl_mem_object_type type, cl_image_format format,
                               const Size3& region);

}  // namespace cruller::conformance
