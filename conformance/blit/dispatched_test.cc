// Proves from the simulator's counters that the GPU, not the host, does every copy and fill.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <functional>

#include "conformance/blit/shapes.h"

namespace cruller::conformance {
namespace {

// The simulator reads its variables when the driver loads, which is before any test starts.
const std::string report_path = [] {
  const std::string path = testing::TempDir() + "cruller_simulator_report";
  setenv("CRULLER_SIM_REPORT", path.c_str(), 1);
  setenv("CRULLER_DEVICES", "sim", 1);
  std::remove(path.c_str());
  return path;
}();

uint64_t Counter(const std::string& name) {
  CHECK_CL(clFinish(TheQueue()));
  std::ifstream report(report_path);
  for (std::string line; std::getline(report, line);) {
    if (line.starts_with(name + " ")) return std::stoull(line.substr(name.size()));
  }
  return 0;
}

// Shader threads must write exactly the bytes that the command changes.
void ExpectDispatched(const std::string& what, size_t bytes,
                      const std::function<cl_int()>& enqueue) {
  const uint64_t dispatches = Counter("dispatches"), bytes_written = Counter("bytes_written");
  CHECK_CL(enqueue());
  EXPECT_GT(Counter("dispatches"), dispatches) << what;
  EXPECT_EQ(Counter("bytes_written") - bytes_written, bytes) << what;
}

TEST(Dispatched, BufferCopiesAndFills) {
  const Memory source = MakeBuffer(4096), destination = MakeBuffer(4096);
  for (const size_t unit : {1, 4, 16}) {
    for (const size_t size : {unit, 101 * unit}) {
      ExpectDispatched("copy", size, [&] {
        return clEnqueueCopyBuffer(TheQueue(), source, destination, unit, 3 * unit, size, 0,
                                   nullptr, nullptr);
      });
    }
    const Size3 origin = {unit, 1, 0}, region = {3 * unit, 5, 2};
    ExpectDispatched("rectangle", Volume(region), [&] {
      return clEnqueueCopyBufferRect(TheQueue(), source, destination, origin.data(), origin.data(),
                                     region.data(), 80, 800, 96, 960, 0, nullptr, nullptr);
    });
  }
  for (size_t width = 1; width <= 128; width *= 2) {
    const Bytes pattern(width, 7);
    ExpectDispatched("fill", 5 * width, [&] {
      return clEnqueueFillBuffer(TheQueue(), destination, pattern.data(), width, width, 5 * width,
                                 0, nullptr, nullptr);
    });
  }
}

TEST(Dispatched, ImageCopiesAndFills) {
  constexpr cl_image_format kFormat = {CL_RGBA, CL_UNSIGNED_INT8};
  constexpr Size3 kRegion = {23, 1, 1};
  constexpr size_t kBytes = 23 * 4;
  Random random;
  const Memory buffer = MakeBuffer(kBytes);
  for (const cl_mem_object_type type : kImageTypes) {
    SCOPED_TRACE(TypeName(type));
    const auto [image, origin] = PlaceInRandomImage(random, type, kFormat, kRegion);
    for (const cl_mem_object_type other_type : kImageTypes) {
      const auto [other, to] = PlaceInRandomImage(random, other_type, kFormat, kRegion);
      ExpectDispatched("copy to " + TypeName(other_type), kBytes, [&] {
        return clEnqueueCopyImage(TheQueue(), image.memory, other.memory, origin.data(), to.data(),
                                  kRegion.data(), 0, nullptr, nullptr);
      });
    }
    ExpectDispatched("copy to a buffer", kBytes, [&] {
      return clEnqueueCopyImageToBuffer(TheQueue(), image.memory, buffer, origin.data(),
                                        kRegion.data(), 0, 0, nullptr, nullptr);
    });
    ExpectDispatched("copy from a buffer", kBytes, [&] {
      return clEnqueueCopyBufferToImage(TheQueue(), buffer, image.memory, 0, origin.data(),
                                        kRegion.data(), 0, nullptr, nullptr);
    });
    const cl_uint color[] = {1, 2, 3, 4};
    ExpectDispatched("fill", kBytes, [&] {
      return clEnqueueFillImage(TheQueue(), image.memory, color, origin.data(), kRegion.data(), 0,
                                nullptr, nullptr);
    });
    // A 1D buffer image is linear memory, which the host may reach as it does any buffer.
    if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER) continue;
    Bytes host(kBytes);
    ExpectDispatched("read", kBytes, [&] {
      return clEnqueueReadImage(TheQueue(), image.memory, CL_TRUE, origin.data(), kRegion.data(), 0,
                                0, host.data(), 0, nullptr, nullptr);
    });
    ExpectDispatched("write", kBytes, [&] {
      return clEnqueueWriteImage(TheQueue(), image.memory, CL_TRUE, origin.data(), kRegion.data(),
                                 0, 0, host.data(), 0, nullptr, nullptr);
    });
  }
}

}  // namespace
}  // namespace cruller::conformance
