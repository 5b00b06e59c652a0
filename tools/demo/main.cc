// An ordinary OpenCL client: filters a picture, moves it through an array and a volume, checks it.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>

#include "tools/demo/outline.h"
#include "tools/demo/picture.h"
#include "tools/demo/pipeline.h"

namespace cruller::demo {
namespace {

void Run(const char* input, const std::string& output) {
  if (std::error_code absent; input && std::filesystem::equivalent(input, output, absent)) {
    throw std::runtime_error("the result would replace " + output + "; name another file after it");
  }
  const Picture picture = input ? ReadPng(input, MaxPictureSide()) : DrawSample();
  std::printf("Device:  %s\nPicture: %zu x %zu\n", DeviceName().c_str(), picture.width,
              picture.height);

  const Picture got = RunPipeline(picture);
  const Picture want = OutlineOnHost(picture);
  const size_t at = std::ranges::mismatch(got.pixels, want.pixels).in1 - got.pixels.begin();
  if (at < got.pixels.size()) {
    throw std::runtime_error("pixel (" + std::to_string(at % got.width) + ", " +
                             std::to_string(at / got.width) + ") differs from the host's result");
  }
  WritePng(got, output);
  std::printf("Every pixel matches the host's result. Wrote %s\n", output.c_str());
}

}  // namespace
}  // namespace cruller::demo

int main(int argc, char** argv) {
  if (argc > 3 || (argc > 1 && argv[1] == std::string("--help"))) {
    std::fprintf(stderr, "usage: demo [PICTURE.png [OUT.png]]\n");
    return 2;
  }
  try {
    cruller::demo::Run(argc > 1 ? argv[1] : nullptr, argc > 2 ? argv[2] : "cruller-demo.png");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "demo: %s\n", error.what());
    return 1;
  }
}
