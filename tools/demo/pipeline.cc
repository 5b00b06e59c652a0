#include "tools/demo/pipeline.h"

#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <memory>
#include <stdexcept>

#include "tools/demo/outline.h"

namespace cruller::demo {
namespace {

using Size3 = std::array<size_t, 3>;
constexpr Size3 kOrigin = {};

void Check(cl_int code, const char* function) {
  if (code == CL_SUCCESS) return;
  throw std::runtime_error(std::string(function) + " failed with error " + std::to_string(code));
}
#define CALL(function, ...) Check(function(__VA_ARGS__), #function)

// Calls a function that returns a handle, and owns the handle.
template <typename T, typename... Parameters>
std::unique_ptr<T, cl_int (*)(T*)> Create(const char* name, T* (*create)(Parameters...),
                                          cl_int (*release)(T*), auto... arguments) {
  cl_int error = CL_SUCCESS;
  T* handle = create(arguments..., &error);
  Check(error, name);
  return {handle, release};
}
#define CREATE(function, release, ...) Create(#function, function, release, __VA_ARGS__)

cl_device_id FirstDevice() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  CALL(clGetPlatformIDs, 1, &platform, nullptr);
  const cl_int code = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  if (code == CL_DEVICE_NOT_FOUND)
    throw std::runtime_error("there is no device; `cruller devices` says why");
  Check(code, "clGetDeviceIDs");
  return device;
}

auto CreateImage(cl_context context, cl_mem_object_type type, const Size3& size) {
  const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc description = {.image_type = type,
                                     .image_width = size[0],
                                     .image_height = size[1],
                                     .image_depth = size[2],
                                     .image_array_size = size[2]};
  return CREATE(clCreateImage, clReleaseMemObject, context, CL_MEM_READ_WRITE, &format,
                &description, nullptr);
}

// A piece of the picture, and the layer or slice that holds it.
struct Tile {
  Size3 in_picture;
  Size3 in_stack;
  Size3 size;
};

std::vector<Tile> CutIntoTiles(const Picture& picture, size_t side) {
  std::vector<Tile> tiles;
  for (size_t y = 0; y < picture.height; y += side) {
    for (size_t x = 0; x < picture.width; x += side) {
      tiles.push_back({{x, y, 0},
                       {0, 0, tiles.size()},
                       {std::min(side, picture.width - x), std::min(side, picture.height - y), 1}});
    }
  }
  return tiles;
}

double Seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Reports the fastest of three runs, since the first pays for loading code and touching memory.
void Step(cl_command_queue queue, const char* name, size_t bytes_moved,
          const std::function<void()>& enqueue) {
  const auto run = [&] {
    enqueue();
    CALL(clFinish, queue);
  };
  const double seconds = std::min({Seconds(run), Seconds(run), Seconds(run)});
  std::printf("  %-28s %9.3f ms %9.1f GB/s\n", name, seconds * 1e3, bytes_moved / seconds / 1e9);
}

}  // namespace

std::string DeviceName() {
  char name[256] = {};
  CALL(clGetDeviceInfo, FirstDevice(), CL_DEVICE_NAME, sizeof(name), name, nullptr);
  return name;
}

size_t MaxPictureSide() {
  size_t width = 0, height = 0;
  CALL(clGetDeviceInfo, FirstDevice(), CL_DEVICE_IMAGE2D_MAX_WIDTH, sizeof(width), &width, nullptr);
  CALL(clGetDeviceInfo, FirstDevice(), CL_DEVICE_IMAGE2D_MAX_HEIGHT, sizeof(height), &height,
       nullptr);
  return std::min({width, height, size_t{16384}});  // No more tiles than any device has layers.
}

Picture RunPipeline(const Picture& picture) {
  cl_device_id device = FirstDevice();
  const auto context =
      CREATE(clCreateContext, clReleaseContext, nullptr, 1, &device, nullptr, nullptr);
  const auto owned_queue =
      CREATE(clCreateCommandQueue, clReleaseCommandQueue, context.get(), device, 0);
  cl_command_queue queue = owned_queue.get();

  const char* source = kOutlineSource;
  const auto program =
      CREATE(clCreateProgramWithSource, clReleaseProgram, context.get(), 1, &source, nullptr);
  const double build_seconds =
      Seconds([&] { CALL(clBuildProgram, program.get(), 1, &device, "", nullptr, nullptr); });
  std::printf("  %-28s %9.3f ms\n", "build the kernel", build_seconds * 1e3);
  const auto kernel = CREATE(clCreateKernel, clReleaseKernel, program.get(), "outline");

  constexpr size_t kTileSide = 512;
  const std::vector<Tile> tiles = CutIntoTiles(picture, kTileSide);
  const Size3 size = {picture.width, picture.height, 1};
  const Size3 stack = {tiles[0].size[0], tiles[0].size[1], std::max<size_t>(tiles.size(), 2)};
  const auto flat = CreateImage(context.get(), CL_MEM_OBJECT_IMAGE2D, size);
  const auto filtered = CreateImage(context.get(), CL_MEM_OBJECT_IMAGE2D, size);
  const auto array = CreateImage(context.get(), CL_MEM_OBJECT_IMAGE2D_ARRAY, stack);
  const auto volume = CreateImage(context.get(), CL_MEM_OBJECT_IMAGE3D, stack);
  const cl_mem arguments[] = {flat.get(), filtered.get()};
  for (cl_uint i = 0; i < 2; ++i) {
    CALL(clSetKernelArg, kernel.get(), i, sizeof(cl_mem), &arguments[i]);
  }

  // Bandwidth counts the bytes read and the bytes written.
  const size_t picture_bytes = picture.pixels.size() * sizeof(Pixel);
  const size_t stack_bytes = stack[0] * stack[1] * stack[2] * sizeof(Pixel);
  Picture result = {picture.width, picture.height, std::vector<Pixel>(picture.pixels.size())};
  const auto copy = [&](cl_mem from, cl_mem to, const Size3& at, const Size3& into, Size3 region) {
    CALL(clEnqueueCopyImage, queue, from, to, at.data(), into.data(), region.data(), 0, nullptr,
         nullptr);
  };
  Step(queue, "host -> 2D image", 2 * picture_bytes, [&] {
    CALL(clEnqueueWriteImage, queue, flat.get(), CL_TRUE, kOrigin.data(), size.data(), 0, 0,
         picture.pixels.data(), 0, nullptr, nullptr);
  });
  Step(queue, "filter", 2 * picture_bytes, [&] {
    CALL(clEnqueueNDRangeKernel, queue, kernel.get(), 2, nullptr, size.data(), nullptr, 0, nullptr,
         nullptr);
  });
  Step(queue, "fill the 2D array", stack_bytes, [&] {
    const cl_uint magenta[] = {255, 0, 255, 255};
    CALL(clEnqueueFillImage, queue, array.get(), magenta, kOrigin.data(), stack.data(), 0, nullptr,
         nullptr);
  });
  Step(queue, "2D image -> 2D array", 2 * picture_bytes, [&] {
    for (const Tile& tile : tiles) {
      copy(filtered.get(), array.get(), tile.in_picture, tile.in_stack, tile.size);
    }
  });
  Step(queue, "2D array -> 3D image", 2 * stack_bytes,
       [&] { copy(array.get(), volume.get(), kOrigin, kOrigin, stack); });
  Step(queue, "3D image -> 2D image", 2 * picture_bytes, [&] {
    for (const Tile& tile : tiles) {
      copy(volume.get(), flat.get(), tile.in_stack, tile.in_picture, tile.size);
    }
  });
  Step(queue, "2D image -> host", 2 * picture_bytes, [&] {
    CALL(clEnqueueReadImage, queue, flat.get(), CL_TRUE, kOrigin.data(), size.data(), 0, 0,
         result.pixels.data(), 0, nullptr, nullptr);
  });
  return result;
}

}  // namespace cruller::demo
