#include "conformance/stress/painting.h"

#include <cstring>

namespace cruller::conformance {

const char kPaintSource[] = R"(
  kernel void paint(write_only image2d_t image, uint salt) {
    const uint x = get_global_id(0), y = get_global_id(1);
    write_imageui(image, (int2)(x, y), (uint4)(x, y, x * salt + y, salt ^ (x << 16 | y)));
  })";

void PaintModel(ModelImage& image, cl_uint salt) {
  uint8_t* at = image.model.data();
  for (cl_uint y = 0; y < image.extent[1]; ++y) {
    for (cl_uint x = 0; x < image.extent[0]; ++x, at += image.texel_bytes) {
      const cl_uint texel[] = {x, y, x * salt + y, salt ^ (x << 16 | y)};
      std::memcpy(at, texel, sizeof(texel));
    }
  }
}

}  // namespace cruller::conformance
