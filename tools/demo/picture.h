// RGBA pictures in host memory and in PNG files. A failure throws, naming the file and the cause.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace cruller::demo {

using Pixel = std::array<uint8_t, 4>;

struct Picture {
  size_t width = 0;
  size_t height = 0;
  std::vector<Pixel> pixels;
};

// Takes any kind of PNG that is at most `max_side` pixels wide and high.
Picture ReadPng(const std::string& path, size_t max_side);
void WritePng(const Picture& picture, const std::string& path);

// A tray of crullers.
Picture DrawSample();

}  // namespace cruller::demo
