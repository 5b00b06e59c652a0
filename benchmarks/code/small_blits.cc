// Copies and fills from one byte to 256 KiB, once each, for the counting layer to count.
#include <cstdio>
#include <exception>

#include "conformance/harness/model.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;

constexpr size_t kBufferBytes = 1 << 20;
constexpr Size3 kZero = {};

void BlitBuffers(cl_mem from, cl_mem to) {
  const Bytes pattern(128, 0x5A);
  for (const size_t size :
       {1, 4, 16, 28, 64, 100, 256, 320, 512, 1000, 1024, 4096, 36864, 100000}) {
    for (const auto& [at, into] : {std::pair{0, 0}, {16, 48}, {4, 12}, {1, 3}}) {
      CHECK_CL(clEnqueueCopyBuffer(TheQueue(), from, to, at, into, size, 0, nullptr, nullptr));
    }
    for (const size_t width : {1, 4, 16, 128}) {
      if (size % width != 0) continue;
      CHECK_CL(clEnqueueFillBuffer(TheQueue(), to, pattern.data(), width, width, size, 0, nullptr,
                                   nullptr));
    }
  }
  for (const Size3& region : {Size3{1, 64, 1}, {4, 4, 1}, {16, 16, 1}, {33, 7, 3}, {200, 50, 1}}) {
    for (const Size3& origin : {kZero, Size3{3, 1, 0}}) {
      CHECK_CL(clEnqueueCopyBufferRect(TheQueue(), from, to, kZero.data(), origin.data(),
                                       region.data(), 256, 0, 320, 0, 0, nullptr, nullptr));
    }
  }
}

void BlitImages(cl_mem buffer, cl_image_format format) {
  constexpr Size3 kExtent = {136, 136, 1};
  const ModelImage from(CL_MEM_OBJECT_IMAGE2D, format, kExtent);
  const ModelImage to(CL_MEM_OBJECT_IMAGE2D, format, kExtent);
  const cl_uint color[] = {1, 2, 3, 4};
  for (const Size3& region : {Size3{1, 1, 1},
                              {4, 4, 1},
                              {100, 1, 1},
                              {1, 100, 1},
                              {16, 16, 1},
                              {37, 21, 1},
                              {128, 128, 1}}) {
    for (const Size3& at : {kZero, Size3{3, 5, 0}}) {
      CHECK_CL(clEnqueueCopyImage(TheQueue(), from.memory, to.memory, kZero.data(), at.data(),
                                  region.data(), 0, nullptr, nullptr));
      CHECK_CL(clEnqueueCopyImageToBuffer(TheQueue(), from.memory, buffer, at.data(), region.data(),
                                          0, 0, nullptr, nullptr));
      CHECK_CL(clEnqueueCopyBufferToImage(TheQueue(), buffer, to.memory, 0, at.data(),
                                          region.data(), 0, nullptr, nullptr));
      CHECK_CL(clEnqueueFillImage(TheQueue(), to.memory, color, at.data(), region.data(), 0,
                                  nullptr, nullptr));
    }
  }
}

}  // namespace
}  // namespace cruller::benchmarks

int main() try {
  using namespace cruller::benchmarks;
  const Memory from = MakeBuffer(kBufferBytes), to = MakeBuffer(kBufferBytes);
  BlitBuffers(from, to);
  for (const cl_image_format& format : {cl_image_format{CL_R, CL_UNSIGNED_INT8},
                                        {CL_RGBA, CL_UNSIGNED_INT8},
                                        {CL_RGBA, CL_UNSIGNED_INT32}}) {
    BlitImages(to, format);
  }
  CHECK_CL(clFinish(TheQueue()));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
