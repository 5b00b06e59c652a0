// The demo reads PNG files as people save them, and names the cause when it cannot.
#include "tools/demo/picture.h"

#include <gtest/gtest.h>
#include <png.h>
#include <unistd.h>

#include <fstream>

namespace cruller::demo {
namespace {

std::string Path(const std::string& name) { return testing::TempDir() + name; }

std::string Failure(const std::string& path, size_t max_side = 100) {
  try {
    ReadPng(path, max_side);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

Pixel ReadBack(png_uint_32 format, const void* pixel, const void* palette = nullptr) {
  png_image png = {.version = PNG_IMAGE_VERSION, .width = 1, .height = 1, .format = format};
  png.colormap_entries = 2;
  EXPECT_TRUE(png_image_write_to_file(&png, Path("one.png").c_str(), false, pixel, 0, palette));
  return ReadPng(Path("one.png"), 1).pixels.at(0);
}

TEST(ReadPng, TakesEveryColourType) {
  const uint8_t bytes[] = {10, 20, 30, 40, 50, 60}, index = 1;
  const uint16_t white = 65535;
  EXPECT_EQ(ReadBack(PNG_FORMAT_GRAY, bytes), (Pixel{10, 10, 10, 255}));
  EXPECT_EQ(ReadBack(PNG_FORMAT_GA, bytes), (Pixel{10, 10, 10, 20}));
  EXPECT_EQ(ReadBack(PNG_FORMAT_RGB, bytes), (Pixel{10, 20, 30, 255}));
  EXPECT_EQ(ReadBack(PNG_FORMAT_RGBA, bytes), (Pixel{10, 20, 30, 40}));
  EXPECT_EQ(ReadBack(PNG_FORMAT_RGB_COLORMAP, &index, bytes), (Pixel{40, 50, 60, 255}));
  EXPECT_EQ(ReadBack(PNG_FORMAT_LINEAR_Y, &white), (Pixel{255, 255, 255, 255}));
}

TEST(ReadPng, NamesTheCauseOfAFailure) {
  const std::string path = Path("bad.png"), prefix = "cannot read " + path + ": ";
  EXPECT_EQ(Failure(path), prefix + "No such file or directory");
  EXPECT_EQ(Failure("/"), "cannot read /: Is a directory");
  std::ofstream(path) << "This is text, not a picture.";
  EXPECT_EQ(Failure(path), prefix + "Not a PNG file");
  WritePng({9, 2, std::vector<Pixel>(18)}, path);
  EXPECT_EQ(Failure(path, 8), prefix + "it is 9 by 2 pixels, and the device's limit is 8");
  ASSERT_EQ(truncate(path.c_str(), 56), 0);
  EXPECT_EQ(Failure(path), prefix + "the file ends too soon");
}

}  // namespace
}  // namespace cruller::demo
