#include "tools/demo/picture.h"

#include <png.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace cruller::demo {

Picture ReadPng(const std::string& path, size_t max_side) {
  const auto failure = [&](const std::string& cause) {
    return std::runtime_error("cannot read " + path + ": " + cause);
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw failure(std::strerror(errno));
  png_image png = {.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, void (*)(png_image*)> release(&png, png_image_free);
  // libpng says only "Read Error" for both of the first two.
  const auto cause = [&]() -> std::string {
    if (std::ferror(file.get())) return std::strerror(errno);
    return std::feof(file.get()) ? "the file ends too soon" : png.message;
  };
  if (!png_image_begin_read_from_stdio(&png, file.get())) throw failure(cause());
  if (png.width > max_side || png.height > max_side) {
    throw failure("it is " + std::to_string(png.width) + " by " + std::to_string(png.height) +
                  " pixels, and the device's limit is " + std::to_string(max_side));
  }
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;  // As viewers assume; libpng's default is linear.
  Picture picture = {png.width, png.height, std::vector<Pixel>(size_t{png.width} * png.height)};
  if (!png_image_finish_read(&png, nullptr, picture.pixels.data(), 0, nullptr)) {
    throw failure(cause());
  }
  return picture;
}

void WritePng(const Picture& picture, const std::string& path) {
  png_image png = {.version = PNG_IMAGE_VERSION,
                   .width = png_uint_32(picture.width),
                   .height = png_uint_32(picture.height),
                   .format = PNG_FORMAT_RGBA};
  if (!png_image_write_to_file(&png, path.c_str(), false, picture.pixels.data(), 0, nullptr)) {
    throw std::runtime_error("cannot write " + path + ": " + png.message);
  }
}

Picture DrawSample() {
  constexpr size_t kCell = 512, kColumns = 4, kRows = 3;
  Picture picture = {kColumns * kCell, kRows * kCell};
  for (size_t y = 0; y < picture.height; ++y) {
    for (size_t x = 0; x < picture.width; ++x) {
      const float across = float(x % kCell) / kCell * 2 - 1,
                  down = float(y % kCell) / kCell * 2 - 1;
      const float from_ring = (std::hypot(across, down) - 0.55f) / 0.28f;
      const float ridge = std::abs(std::sin(6 * std::atan2(down, across) + 2 * from_ring));
      if (std::abs(from_ring) > 0.9f + 0.15f * ridge) {
        picture.pixels.push_back({uint8_t(170 + x / 40), uint8_t(205 + y / 60), 235, 255});
        continue;
      }
      const float light = (0.7f + 0.3f * std::sqrt(ridge)) * (1 - 0.25f * from_ring * from_ring);
      const size_t glaze = (x / kCell + y / kCell) % 3;
      picture.pixels.push_back({uint8_t(250 * light), uint8_t((195 - 30 * glaze) * light),
                                uint8_t((glaze == 2 ? 160 : 95) * light), 255});
    }
  }
  return picture;
}

}  // namespace cruller::demo
