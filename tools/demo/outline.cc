#include "tools/demo/outline.h"

#include <algorithm>
#include <cstdlib>

namespace cruller::demo {

const char kOutlineSource[] = R"(
  int brightness(read_only image2d_t image, int2 at) {
    const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    const uint4 pixel = read_imageui(image, edge, at);
    return pixel.x + pixel.y + pixel.z;
  }

  kernel void outline(read_only image2d_t in, write_only image2d_t out) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    const int across = brightness(in, at + (int2)(1, 0)) - brightness(in, at - (int2)(1, 0));
    const int down = brightness(in, at + (int2)(0, 1)) - brightness(in, at - (int2)(0, 1));
    const uint kept = 256 - min(3 * (abs(across) + abs(down)), 256u);
    const uint4 pixel = read_imageui(in, at);
    write_imageui(out, at, (uint4)(pixel.xyz * kept / 256, pixel.w));
  })";

Picture OutlineOnHost(const Picture& picture) {
  const int width = picture.width, height = picture.height;
  const auto brightness = [&](int x, int y) {
    const Pixel& pixel =
        picture.pixels[std::clamp(y, 0, height - 1) * picture.width + std::clamp(x, 0, width - 1)];
    return pixel[0] + pixel[1] + pixel[2];
  };
  Picture result = picture;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int across = brightness(x + 1, y) - brightness(x - 1, y);
      const int down = brightness(x, y + 1) - brightness(x, y - 1);
      const int kept = 256 - std::min(3 * (std::abs(across) + std::abs(down)), 256);
      Pixel& pixel = result.pixels[y * picture.width + x];
      for (int channel = 0; channel < 3; ++channel) pixel[channel] = pixel[channel] * kept / 256;
    }
  }
  return result;
}

}  // namespace cruller::demo
