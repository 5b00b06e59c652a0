// Measures every kind of copy, fill and host transfer, from 4 KiB to 1 GiB. A case is named
// KIND/SHAPE/BYTES.
#include <bit>
#include <functional>

#include "benchmarks/measure.h"
#include "conformance/harness/model.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;
using benchmark::State;
constexpr Size3 kOrigin = {};

// Memory that was never written may all be one page, and so too fast to read.
Bytes Touched(size_t size_bytes) { return Bytes(size_bytes, 0x5A); }

void Measure(State& state, size_t bytes_moved, const std::function<cl_int()>& enqueue) {
  TimeCommand(state, [&] { CHECK_CL(enqueue()); });
  state.SetBytesProcessed(state.iterations() * bytes_moved);
}

void Register(const std::string& name, const std::function<void(State&, size_t)>& run) {
  RegisterCase(name, run)->RangeMultiplier(16)->Range(4 << 10, 1 << 30);
}

void RegisterBuffers() {
  for (const size_t alignment : {16, 4, 1}) {
    Register("copy/buffer_align" + std::to_string(alignment), [=](State& state, size_t size) {
      const Memory from = MakeBuffer(Touched(size)), to = MakeBuffer(Touched(size));
      const size_t copied = size - 3 * alignment;
      Measure(state, 2 * copied, [&] {
        return clEnqueueCopyBuffer(TheQueue(), from, to, alignment, 3 * alignment, copied, 0,
                                   nullptr, nullptr);
      });
    });
  }
  for (const size_t width : {48, 1021}) {
    Register("copy/rectangle_of_width_" + std::to_string(width), [=](State& state, size_t size) {
      const size_t pitch = std::bit_ceil(width);
      const Memory from = MakeBuffer(Touched(size)), to = MakeBuffer(Touched(size));
      const Size3 origin = {pitch - width, 0, 0}, region = {width, size / pitch, 1};
      Measure(state, 2 * Volume(region), [&] {
        return clEnqueueCopyBufferRect(TheQueue(), from, to, origin.data(), kOrigin.data(),
                                       region.data(), pitch, 0, 0, 0, 0, nullptr, nullptr);
      });
    });
  }
  for (const size_t width : {1, 4, 16, 128}) {
    Register("fill/buffer_pattern" + std::to_string(width), [=](State& state, size_t size) {
      const Memory buffer = MakeBuffer(Touched(size));
      Bytes pattern(width);
      for (size_t i = 0; i < width; ++i) pattern[i] = i + 1;
      Measure(state, size, [&] {
        return clEnqueueFillBuffer(TheQueue(), buffer, pattern.data(), width, 0, size, 0, nullptr,
                                   nullptr);
      });
    });
  }
  for (const bool write : {true, false}) {
    Register(write ? "host/write_buffer" : "host/read_buffer", [=](State& state, size_t size) {
      ModelBuffer buffer(Touched(size));
      void* host = buffer.model.data();
      Measure(state, size, [&] {
        return write ? clEnqueueWriteBuffer(TheQueue(), buffer.memory, CL_TRUE, 0, size, host, 0,
                                            nullptr, nullptr)
                     : clEnqueueReadBuffer(TheQueue(), buffer.memory, CL_TRUE, 0, size, host, 0,
                                           nullptr, nullptr);
      });
    });
  }
}

// An image of `size_bytes`, a power of two, as near to a square or cube as its type allows.
ModelImage MakeImage(cl_mem_object_type type, size_t size_bytes) {
  // Only the widest texels let a 1D array hold this much.
  const bool is_1d_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  const cl_image_format format = {
      CL_RGBA, cl_channel_type(is_1d_array ? CL_UNSIGNED_INT32 : CL_UNSIGNED_INT8)};
  int bits = std::countr_zero(size_bytes / TexelBytes(format));
  Size3 extent = {1, 1, 1};
  for (int axis = AxisCount(type) - 1; axis >= 0; --axis) {
    const int share = is_1d_array && axis == 1 ? std::min(bits / 2, 11) : bits / (axis + 1);
    extent[axis] = size_t{1} << share;
    bits -= share;
  }
  return ModelImage(type, format, extent, Touched(size_bytes));
}

// With an inset, the origins are odd and differ.
void RegisterImageCopy(cl_mem_object_type from_type, cl_mem_object_type to_type,
                       bool inset = false) {
  const std::string name = TypeName(from_type) + "_to_" + TypeName(to_type);
  Register("copy/" + name + (inset ? "_inset" : ""), [=](State& state, size_t size) {
    const ModelImage from = MakeImage(from_type, size), to = MakeImage(to_type, size);
    const size_t odd = inset;
    const Size3 at = {odd, odd, 0}, into = {3 * odd, 3 * odd, 0};
    const Size3 region = {to.extent[0] - into[0], to.extent[1] - into[1], to.extent[2]};
    Measure(state, 2 * Volume(to.InBytes(region)), [&] {
      return clEnqueueCopyImage(TheQueue(), from.memory, to.memory, at.data(), into.data(),
                                region.data(), 0, nullptr, nullptr);
    });
  });
}

// Up to 2,048 layers of 128 by 256 texels, less a border. Every row has two ragged ends.
void CopySmallLayers(State& state, size_t size_bytes) {
  const Size3 extent = {128, 256, size_bytes / (128 * 256 * 4)};
  const auto make = [&] {
    return ModelImage(CL_MEM_OBJECT_IMAGE2D_ARRAY, {CL_RGBA, CL_UNSIGNED_INT8}, extent,
                      Touched(size_bytes));
  };
  const ModelImage from = make(), to = make();
  const Size3 at = {5, 5, 0}, into = {7, 7, 0}, region = {116, 244, extent[2]};
  Measure(state, 2 * Volume(to.InBytes(region)), [&] {
    return clEnqueueCopyImage(TheQueue(), from.memory, to.memory, at.data(), into.data(),
                              region.data(), 0, nullptr, nullptr);
  });
}

void RegisterImages(cl_mem_object_type type) {
  const std::string name = TypeName(type);
  RegisterImageCopy(type, type);
  Register("copy/" + name + "_to_buffer", [=](State& state, size_t size) {
    const ModelImage image = MakeImage(type, size);
    const Memory buffer = MakeBuffer(image.model);
    Measure(state, 2 * size, [&] {
      return clEnqueueCopyImageToBuffer(TheQueue(), image.memory, buffer, kOrigin.data(),
                                        image.extent.data(), 0, 0, nullptr, nullptr);
    });
  });
  Register("copy/buffer_to_" + name, [=](State& state, size_t size) {
    const ModelImage image = MakeImage(type, size);
    const Memory buffer = MakeBuffer(image.model);
    Measure(state, 2 * size, [&] {
      return clEnqueueCopyBufferToImage(TheQueue(), buffer, image.memory, 0, kOrigin.data(),
                                        image.extent.data(), 0, nullptr, nullptr);
    });
  });
  Register("fill/" + name, [=](State& state, size_t size) {
    const ModelImage image = MakeImage(type, size);
    const cl_uint color[] = {1, 2, 3, 4};
    Measure(state, size, [&] {
      return clEnqueueFillImage(TheQueue(), image.memory, color, kOrigin.data(),
                                image.extent.data(), 0, nullptr, nullptr);
    });
  });
}

void RegisterHostImages() {
  for (const bool write : {true, false}) {
    Register(write ? "host/write_2D" : "host/read_2D", [=](State& state, size_t size) {
      ModelImage image = MakeImage(CL_MEM_OBJECT_IMAGE2D, size);
      const size_t* region = image.extent.data();
      Measure(state, size, [&] {
        return write ? clEnqueueWriteImage(TheQueue(), image.memory, CL_TRUE, kOrigin.data(),
                                           region, 0, 0, image.model.data(), 0, nullptr, nullptr)
                     : clEnqueueReadImage(TheQueue(), image.memory, CL_TRUE, kOrigin.data(), region,
                                          0, 0, image.model.data(), 0, nullptr, nullptr);
      });
    });
  }
}

}  // namespace

void RegisterCases() {
  RegisterBuffers();
  for (const cl_mem_object_type type : kImageTypes) {
    if (AxisCount(type) > 1) RegisterImages(type);
  }
  RegisterImageCopy(CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D, true);
  RegisterImageCopy(CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D);
  RegisterImageCopy(CL_MEM_OBJECT_IMAGE3D, CL_MEM_OBJECT_IMAGE2D_ARRAY);
  RegisterCase("layers/small_and_inset", CopySmallLayers)->Arg(256 << 20);
  RegisterHostImages();
}

}  // namespace cruller::benchmarks
