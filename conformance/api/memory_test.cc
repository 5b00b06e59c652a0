// Memory objects as the host sees them: pointers, maps, pitches, sub-buffers and views.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "conformance/api/helpers.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

constexpr cl_image_format kRgba8 = {CL_RGBA, CL_UNSIGNED_INT8};
constexpr Size3 kZero = {0, 0, 0};

size_t SubBufferAlignment() { return DeviceValue<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8; }

Memory MakeSubBuffer(cl_mem parent, size_t origin, size_t size, cl_mem_flags flags = 0) {
  const cl_buffer_region region = {origin, size};
  return Memory(Create(clCreateSubBuffer, parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region));
}

uint8_t* Map(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size) {
  return static_cast<uint8_t*>(
      Create(clEnqueueMapBuffer, TheQueue(), buffer, CL_TRUE, flags, offset, size, NO_EVENTS));
}

void Unmap(cl_mem memory, void* pointer) {
  CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), memory, pointer, NO_EVENTS));
}

// The first address in `bytes` that is `offset` past the start of a page.
uint8_t* PastPage(Bytes& bytes, size_t offset) {
  return bytes.data() + (-reinterpret_cast<uintptr_t>(bytes.data()) & 4095) + offset;
}

TEST(Buffers, MapsSeeKernelsAndKernelsSeeMaps) {
  constexpr size_t kCount = 1000;
  const Kernel add = MakeAddKernel();
  Bytes room(3 * 4096);
  for (const cl_mem_flags flags :
       {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR}) {
    for (const size_t misalignment : {0, 4, 64}) {
      int* const host = reinterpret_cast<int*>(PastPage(room, misalignment));
      std::fill_n(host, kCount, 1);
      const Memory buffer(Create(clCreateBuffer, TheContext(), flags, 4 * kCount, host));
      SetArguments(add, buffer, 10);
      Launch(add, {kCount});
      int* const mapped = reinterpret_cast<int*>(Map(buffer, CL_MAP_READ | CL_MAP_WRITE, 40, 400));
      EXPECT_EQ(mapped == host + 10, flags == CL_MEM_USE_HOST_PTR);
      EXPECT_EQ(std::count(mapped, mapped + 100, 11), 100);
      mapped[99] = 500;
      Unmap(buffer, mapped);
      Launch(add, {kCount});
      std::vector<int> expected(kCount, 21);
      expected[109] = 510;
      EXPECT_EQ(ReadBuffer<int>(buffer, kCount), expected) << flags << " at " << misalignment;
    }
  }
}

TEST(Buffers, AlignedHostMemoryIsUsedInPlace) {
  if (!DeviceValue<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY)) GTEST_SKIP() << "separate memories";
  Bytes room(2 * 4096);
  uint8_t* const host = PastPage(room, 0);
  const Memory buffer(Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, 4096, host));
  Store(TheQueue(), buffer, 0, 7);
  CHECK_CL(clFinish(TheQueue()));
  EXPECT_EQ(host[0], 7);
}

TEST(Buffers, MapsAreCountedAndChecked) {
  ModelBuffer buffer(Random().Data(4096));
  uint8_t* const read = Map(buffer.memory, CL_MAP_READ, 0, 100);
  uint8_t* const written = Map(buffer.memory, CL_MAP_WRITE_INVALIDATE_REGION, 1001, 77);
  EXPECT_EQ(Query<cl_uint>(clGetMemObjectInfo, buffer.memory, CL_MEM_MAP_COUNT), 2u);
  EXPECT_TRUE(std::equal(read, read + 100, buffer.model.begin()));
  std::fill_n(written, 77, 3);
  std::fill_n(&buffer.model[1001], 77, 3);
  EXPECT_EQ(clEnqueueUnmapMemObject(TheQueue(), buffer.memory, read + 1, NO_EVENTS),
            CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueUnmapMemObject(TheQueue(), buffer.memory, read, 1, nullptr, nullptr),
            CL_INVALID_EVENT_WAIT_LIST);
  Unmap(buffer.memory, read);
  Unmap(buffer.memory, written);
  EXPECT_EQ(buffer.Difference(), "");
  EXPECT_EQ(clEnqueueUnmapMemObject(TheQueue(), buffer.memory, read, NO_EVENTS), CL_INVALID_VALUE);
}

TEST(Buffers, HostAccessFlagsAreKeptAndInherited) {
  for (const cl_mem_flags flag :
       {CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_NO_ACCESS}) {
    const Memory parent(Create(clCreateBuffer, TheContext(), flag, 64, nullptr));
    const Memory child = MakeSubBuffer(parent, 0, 32);
    uint8_t byte = 0;
    for (const cl_mem buffer : {parent.get(), child.get()}) {
      EXPECT_EQ(clEnqueueReadBuffer(TheQueue(), buffer, CL_TRUE, 0, 1, &byte, NO_EVENTS),
                flag == CL_MEM_HOST_READ_ONLY ? CL_SUCCESS : CL_INVALID_OPERATION);
      EXPECT_EQ(clEnqueueWriteBuffer(TheQueue(), buffer, CL_TRUE, 0, 1, &byte, NO_EVENTS),
                flag == CL_MEM_HOST_WRITE_ONLY ? CL_SUCCESS : CL_INVALID_OPERATION);
      EXPECT_EQ(CreationError(clEnqueueMapBuffer, TheQueue(), buffer, CL_TRUE,
                              CL_MAP_READ | CL_MAP_WRITE, 0, 1, NO_EVENTS),
                CL_INVALID_OPERATION);
    }
  }
}

TEST(Buffers, SubBuffersShareTheirParentsBytes) {
  const size_t step = SubBufferAlignment();
  std::vector<int> model(step);
  const Memory parent(
      Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, 4 * step, &model[0]));
  const Memory first = MakeSubBuffer(parent, step, 2 * step);
  const Memory second = MakeSubBuffer(parent, 2 * step, step);
  EXPECT_EQ(Query<void*>(clGetMemObjectInfo, first, CL_MEM_HOST_PTR), &model[step / 4]);
  EXPECT_EQ(Query<size_t>(clGetMemObjectInfo, second, CL_MEM_OFFSET), 2 * step);
  EXPECT_EQ(clEnqueueCopyBuffer(TheQueue(), first, second, step + 2, 0, 4, NO_EVENTS),
            CL_MEM_COPY_OVERLAP);
  const cl_buffer_region odd = {step / 2, 4};
  EXPECT_EQ(CreationError(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &odd),
            CL_MISALIGNED_SUB_BUFFER_OFFSET);

  const Kernel add = MakeAddKernel();
  SetArguments(add, first, 1);
  Launch(add, {step / 2});
  SetArguments(add, second, 10);
  Launch(add, {step / 4});
  std::vector<int> expected(step);
  std::fill_n(&expected[step / 4], step / 4, 1);
  std::fill_n(&expected[step / 2], step / 4, 11);
  EXPECT_EQ(ReadBuffer<int>(parent, step), expected);
}

// The sizes run from one piece of a staged transfer to many, along each axis.
TEST(Buffers, RectanglesMoveToAndFromPitchedHostMemory) {
  Random random;
  const std::pair<Size3, size_t> cases[] = {{{5, 3, 2}, 2},
                                            {{1021, 700, 1}, 3},
                                            {{300, 900, 2}, 1500},
                                            {{70, 50, 170}, 400},
                                            {{600001, 2, 1}, 2000000}};
  for (const auto& [region, host_padding] : cases) {
    const Size3 origin = {3, 1, 1};
    const size_t row = region[0] + 9, slice = row * (region[1] + 1);
    const size_t host_row = region[0] + host_padding, host_slice = host_row * (region[1] + 1);
    ModelBuffer buffer(random.Data(slice * (region[2] + 2)));
    Bytes source = random.Data(host_slice * region[2]), got(source.size()), want(source.size());
    CHECK_CL(clEnqueueWriteBufferRect(TheQueue(), buffer.memory, CL_FALSE, &origin[0], &kZero[0],
                                      &region[0], row, slice, host_row, host_slice, &source[0],
                                      NO_EVENTS));
    CHECK_CL(clEnqueueReadBufferRect(TheQueue(), buffer.memory, CL_TRUE, &origin[0], &kZero[0],
                                     &region[0], row, slice, host_row, host_slice, &got[0],
                                     NO_EVENTS));
    const HostBox from = {&source[0], host_row, host_slice};
    CopyBox(from, {&buffer.model[3 + row + slice], row, slice}, region);
    CopyBox(from, {&want[0], host_row, host_slice}, region);
    EXPECT_EQ(buffer.Difference(), "") << Describe(region);
    EXPECT_EQ(Difference(got, want), "") << Describe(region);
  }
}

TEST(Images, ZeroPitchesComeFromTheRegionAndTheOriginLeavesThePointer) {
  Random random;
  for (const cl_mem_object_type type : kImageTypes) {
    const Size3 extent = Clip({19, 11, 7}, type, 1), origin = Clip({5, 3, 2}, type, 0),
                region = Clip({9, 4, 3}, type, 1);
    ModelImage image(type, kRgba8, extent, random.Data(4 * Volume(extent)));
    Bytes data = random.Data(4 * Volume(region)), got(data.size());
    CHECK_CL(clEnqueueWriteImage(TheQueue(), image.memory, CL_TRUE, &origin[0], &region[0], 0, 0,
                                 &data[0], NO_EVENTS));
    CHECK_CL(clEnqueueReadImage(TheQueue(), image.memory, CL_TRUE, &origin[0], &region[0], 0, 0,
                                &got[0], NO_EVENTS));
    CopyBox({&data[0], 36, 36 * region[1]}, image.At(origin), image.InBytes(region));
    EXPECT_EQ(image.Difference(), "") << TypeName(type);
    EXPECT_EQ(Difference(got, data), "") << TypeName(type);
  }
}

TEST(Images, AMapGivesBackTheCallersPointerAndPitches) {
  struct Case {
    cl_mem_object_type type;
    size_t row_pitch, slice_pitch, misalignment;
  };
  const Case cases[] = {
      {CL_MEM_OBJECT_IMAGE1D, 148, 0, 0},         {CL_MEM_OBJECT_IMAGE2D, 148, 0, 0},
      {CL_MEM_OBJECT_IMAGE2D, 256, 0, 0},         {CL_MEM_OBJECT_IMAGE2D, 160, 0, 4},
      {CL_MEM_OBJECT_IMAGE1D_ARRAY, 152, 304, 4}, {CL_MEM_OBJECT_IMAGE2D_ARRAY, 152, 152 * 23, 0},
      {CL_MEM_OBJECT_IMAGE3D, 148, 148 * 21, 4}};
  Random random;
  for (const auto& [type, row_pitch, slice_pitch, misalignment] : cases) {
    SCOPED_TRACE(TypeName(type) + " with a row pitch of " + std::to_string(row_pitch));
    const bool is_1d_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    const Size3 extent = Clip({37, 21, 3}, type, 1), origin = Clip({5, 3, 1}, type, 0),
                region = Clip({9, 4, 2}, type, 1);
    Bytes room = random.Data(20000);
    const HostBox host = {PastPage(room, misalignment), is_1d_array ? slice_pitch : row_pitch,
                          slice_pitch};
    const cl_image_desc description = {type,      37,         21, 3, is_1d_array ? 21u : 3u,
                                       row_pitch, slice_pitch};
    const Memory image(Create(clCreateImage, TheContext(), CL_MEM_USE_HOST_PTR, &kRgba8,
                              &description, host.start));
    ModelImage copy(type, kRgba8, extent);
    CopyBox(host, copy.At(kZero), copy.InBytes(extent));
    const cl_uint color[] = {1, 2, 3, 4};
    CHECK_CL(clEnqueueFillImage(TheQueue(), image, color, &origin[0], &region[0], NO_EVENTS));
    copy.FillModel(origin, region, {1, 2, 3, 4});

    size_t mapped_row = 1, mapped_slice = 1;
    auto* const mapped = static_cast<uint8_t*>(
        Create(clEnqueueMapImage, TheQueue(), image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
               &origin[0], &region[0], &mapped_row, &mapped_slice, NO_EVENTS));
    ASSERT_EQ(mapped, host.start + 20 + origin[1] * host.row_pitch_bytes + origin[2] * slice_pitch);
    EXPECT_EQ(mapped_row, row_pitch);
    EXPECT_EQ(mapped_slice, slice_pitch);
    EXPECT_EQ(mapped[7], 4);
    mapped[6] = copy.At(origin).start[6] = 99;
    Unmap(image, mapped);
    CHECK_CL(clEnqueueCopyImage(TheQueue(), image, copy.memory, &kZero[0], &kZero[0], &extent[0],
                                NO_EVENTS));
    EXPECT_EQ(copy.Difference(), "");
  }
}

TEST(Images, AViewOfASubBufferSharesItsBytesWithKernels) {
  if (!HasExtension("cl_khr_image2d_from_buffer")) GTEST_SKIP() << "no 2D views";
  const size_t pitch = 4 * std::max(DeviceValue<cl_uint>(CL_DEVICE_IMAGE_PITCH_ALIGNMENT), 16u);
  const size_t offset = 4 * SubBufferAlignment();
  ModelBuffer buffer(Random().Data(offset + 5 * pitch));
  const Memory part = MakeSubBuffer(buffer.memory, offset, 5 * pitch);
  cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 7, 5, 0, 0, pitch};
  description.buffer = part;
  const Memory view(Create(clCreateImage, TheContext(), 0, &kRgba8, &description, nullptr));
  EXPECT_EQ(Query<cl_mem>(clGetMemObjectInfo, view, CL_MEM_ASSOCIATED_MEMOBJECT), part.get());
  const Program program = BuildProgram(R"(
      kernel void paint(write_only image2d_t image) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(image, at, (uint4)(at.x, at.y, 8, 9));
      })");
  const Kernel paint = MakeKernel(program, "paint");
  SetArguments(paint, view);
  Launch(paint, {7, 5});
  for (uint8_t y = 0; y < 5; ++y) {
    for (uint8_t x = 0; x < 7; ++x) {
      const uint8_t texel[] = {x, y, 8, 9};
      std::memcpy(&buffer.model[offset + y * pitch + 4 * x], texel, 4);
    }
  }
  EXPECT_EQ(buffer.Difference(), "");
}

TEST(Contexts, AKernelTakesABufferOfAnotherOnTheSameDevice) {
  const cl_device_id device = TheDevice();
  const Context other(Create(clCreateContext, nullptr, 1, &device, nullptr, nullptr));
  const Queue queue(Create(clCreateCommandQueue, other, device, 0));
  int value = 40;
  const Memory buffer(Create(clCreateBuffer, other, CL_MEM_COPY_HOST_PTR, sizeof(value), &value));
  const Kernel kernel = MakeAddKernel();
  SetArguments(kernel, buffer, 2);
  Launch(kernel, {1});
  CHECK_CL(clFinish(TheQueue()));
  CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(value), &value, NO_EVENTS));
  EXPECT_EQ(value, 42);
}

}  // namespace
}  // namespace cruller::conformance
