// A bad argument gets the specification's error code, and changes nothing.
#include <gtest/gtest.h>

#include <cstdint>

#include "conformance/api/helpers.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

constexpr cl_image_format kRgba8 = {CL_RGBA, CL_UNSIGNED_INT8};
constexpr Size3 kZero = {0, 0, 0};
constexpr size_t kHalf = size_t{1} << 63;

TEST(Errors, NullReleasedAndMistypedHandles) {
  const Memory buffer = MakeBuffer(64);
  const cl_mem released = MakeBuffer(64).get();
  const Memory newer = MakeBuffer(64);
  uint8_t byte;
  for (const cl_mem bad : {cl_mem{}, released, reinterpret_cast<cl_mem>(TheContext())}) {
    EXPECT_EQ(clRetainMemObject(bad), CL_INVALID_MEM_OBJECT);
    EXPECT_EQ(clReleaseMemObject(bad), CL_INVALID_MEM_OBJECT);
    EXPECT_EQ(clEnqueueReadBuffer(TheQueue(), bad, CL_TRUE, 0, 1, &byte, NO_EVENTS),
              CL_INVALID_MEM_OBJECT);
  }
  void* const other = buffer.get();
  EXPECT_EQ(clFinish(static_cast<cl_command_queue>(other)), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(clRetainContext(static_cast<cl_context>(other)), CL_INVALID_CONTEXT);
  EXPECT_EQ(clRetainDevice(static_cast<cl_device_id>(other)), CL_INVALID_DEVICE);
  EXPECT_EQ(clRetainEvent(static_cast<cl_event>(other)), CL_INVALID_EVENT);
  EXPECT_EQ(clRetainKernel(static_cast<cl_kernel>(other)), CL_INVALID_KERNEL);
  EXPECT_EQ(clRetainProgram(static_cast<cl_program>(other)), CL_INVALID_PROGRAM);
  EXPECT_EQ(clRetainSampler(static_cast<cl_sampler>(other)), CL_INVALID_SAMPLER);
}

TEST(Errors, BufferCreation) {
  const auto error = [](cl_mem_flags flags, size_t size, void* pointer) {
    return CreationError(clCreateBuffer, TheContext(), flags, size, pointer);
  };
  char byte;
  EXPECT_EQ(error(0, 0, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(error(0, DeviceValue<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) + 1, nullptr),
            CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(error(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 1, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(error(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 1, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(error(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 1, &byte), CL_INVALID_VALUE);
  EXPECT_EQ(error(cl_mem_flags{1} << 40, 1, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(error(CL_MEM_USE_HOST_PTR, 1, nullptr), CL_INVALID_HOST_PTR);
  EXPECT_EQ(error(0, 1, &byte), CL_INVALID_HOST_PTR);
}

TEST(Errors, RangesThatOverflowOrOverlap) {
  const ModelBuffer a(Random().Data(256)), b(Bytes(256, 7));
  Bytes host(256, 9);
  const std::pair<size_t, size_t> ranges[] = {
      {0, 257}, {256, 1}, {SIZE_MAX, 2}, {2, SIZE_MAX}, {kHalf, kHalf}};
  for (const auto& [offset, size] : ranges) {
    EXPECT_EQ(clEnqueueReadBuffer(TheQueue(), a.memory, CL_TRUE, offset, size, &host[0], NO_EVENTS),
              CL_INVALID_VALUE);
    EXPECT_EQ(
        clEnqueueWriteBuffer(TheQueue(), a.memory, CL_TRUE, offset, size, &host[0], NO_EVENTS),
        CL_INVALID_VALUE);
    EXPECT_EQ(clEnqueueCopyBuffer(TheQueue(), b.memory, a.memory, 0, offset, size, NO_EVENTS),
              CL_INVALID_VALUE);
    EXPECT_EQ(clEnqueueCopyBuffer(TheQueue(), b.memory, a.memory, offset, 0, size, NO_EVENTS),
              CL_INVALID_VALUE);
    EXPECT_EQ(clEnqueueFillBuffer(TheQueue(), a.memory, &host[0], 1, offset, size, NO_EVENTS),
              CL_INVALID_VALUE);
    EXPECT_EQ(CreationError(clEnqueueMapBuffer, TheQueue(), a.memory, CL_TRUE, CL_MAP_READ, offset,
                            size, NO_EVENTS),
              CL_INVALID_VALUE);
    const cl_buffer_region region = {offset, size};
    EXPECT_EQ(CreationError(clCreateSubBuffer, a.memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region),
              CL_INVALID_VALUE);
  }
  EXPECT_EQ(clEnqueueCopyBuffer(TheQueue(), a.memory, a.memory, 0, 63, 64, NO_EVENTS),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueFillBuffer(TheQueue(), a.memory, &host[0], 3, 0, 6, NO_EVENTS),
            CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueFillBuffer(TheQueue(), a.memory, &host[0], 4, 2, 8, NO_EVENTS),
            CL_INVALID_VALUE);
  EXPECT_EQ(a.Difference(), "");
  EXPECT_EQ(host, Bytes(256, 9));
}

TEST(Errors, RectanglesThatOverflow) {
  struct Rectangle {
    Size3 origin, region;
    size_t row_pitch, slice_pitch;
  };
  const Rectangle rectangles[] = {
      {{0, 2, 0}, {4, 1, 1}, kHalf, 0},
      {{0, 0, 0}, {4, 3, 1}, kHalf, 0},
      {{0, 0, 2}, {4, 1, 1}, 4, kHalf},
      {{SIZE_MAX, 0, 0}, {2, 1, 1}, 0, 0},
      {{0, SIZE_MAX, 0}, {1, 2, 1}, 0, 0},
      {kZero, {size_t{1} << 32, size_t{1} << 32, 1}, 0, 0},
      {kZero, {4, 0, 1}, 0, 0},
      {kZero, {4, 2, 1}, 3, 0},
      {kZero, {4, 2, 2}, 4, 4},
  };
  const ModelBuffer a(Random().Data(256)), b(Bytes(256, 7));
  Bytes host(256);
  for (const auto& [origin, region, row, slice] : rectangles) {
    SCOPED_TRACE(Describe(origin) + " " + Describe(region));
    EXPECT_EQ(clEnqueueWriteBufferRect(TheQueue(), a.memory, CL_TRUE, &origin[0], &kZero[0],
                                       &region[0], row, slice, 0, 0, &host[0], NO_EVENTS),
              CL_INVALID_VALUE);
    EXPECT_EQ(clEnqueueReadBufferRect(TheQueue(), a.memory, CL_TRUE, &kZero[0], &origin[0],
                                      &region[0], 0, 0, row, slice, &host[0], NO_EVENTS),
              CL_INVALID_VALUE);
    EXPECT_EQ(clEnqueueCopyBufferRect(TheQueue(), b.memory, a.memory, &kZero[0], &origin[0],
                                      &region[0], 0, 0, row, slice, NO_EVENTS),
              CL_INVALID_VALUE);
  }
  EXPECT_EQ(a.Difference(), "");
}

TEST(Errors, RectanglesOverlapOnlyWhereTheyShareAByte) {
  constexpr size_t kRow = 8, kSlice = 40;
  Random random;
  const Memory buffer = MakeBuffer(512);
  for (int i = 0; i < 200; ++i) {
    const Size3 region = {random.Between(1, kRow), random.Between(1, 5), random.Between(1, 3)};
    const Size3 from = {random.Below(120), 0, 0}, to = {random.Below(120), 0, 0};
    std::vector<int> uses(512);
    bool overlap = false;
    for (const size_t start : {from[0], to[0]}) {
      for (size_t at = 0; at < Volume(region); ++at) {
        const size_t row = at / region[0];
        overlap |=
            uses[start + at % region[0] + row % region[1] * kRow + row / region[1] * kSlice]++;
      }
    }
    ASSERT_EQ(clEnqueueCopyBufferRect(TheQueue(), buffer, buffer, &from[0], &to[0], &region[0],
                                      kRow, kSlice, kRow, kSlice, NO_EVENTS),
              overlap ? CL_MEM_COPY_OVERLAP : CL_SUCCESS)
        << Describe(region) << " from " << from[0] << " to " << to[0];
  }
}

TEST(Errors, ImageCreation) {
  const auto error = [](cl_image_format format, cl_image_desc description,
                        void* pointer = nullptr) {
    return CreationError(clCreateImage, TheContext(), pointer ? CL_MEM_COPY_HOST_PTR : 0, &format,
                         &description, pointer);
  };
  constexpr cl_mem_object_type k2d = CL_MEM_OBJECT_IMAGE2D;
  const size_t too_wide = DeviceValue<size_t>(CL_DEVICE_IMAGE2D_MAX_WIDTH) + 1;
  uint32_t texels[16];
  EXPECT_EQ(error({CL_RGB, CL_FLOAT}, {k2d, 4, 4}), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  EXPECT_EQ(error({CL_RGBA, 0}, {k2d, 4, 4}), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  EXPECT_EQ(error(kRgba8, {CL_MEM_OBJECT_BUFFER, 4, 4}), CL_INVALID_IMAGE_DESCRIPTOR);
  EXPECT_EQ(error(kRgba8, {k2d, 4, 0}), CL_INVALID_IMAGE_DESCRIPTOR);
  EXPECT_EQ(error(kRgba8, {k2d, too_wide, 1}), CL_INVALID_IMAGE_SIZE);
  EXPECT_EQ(error(kRgba8, {k2d, kHalf, kHalf}), CL_INVALID_IMAGE_SIZE);
  EXPECT_EQ(error(kRgba8, {k2d, 4, 4, 0, 0, 16}), CL_INVALID_IMAGE_DESCRIPTOR);
  for (const size_t pitch : {size_t{12}, size_t{18}, kHalf}) {
    EXPECT_EQ(error(kRgba8, {k2d, 4, 4, 0, 0, pitch}, texels), CL_INVALID_IMAGE_DESCRIPTOR);
  }
  EXPECT_EQ(error(kRgba8, {CL_MEM_OBJECT_IMAGE1D_BUFFER, 4}), CL_INVALID_IMAGE_DESCRIPTOR);
}

TEST(Errors, ImageRegions) {
  constexpr Size3 kExtent = {8, 4, 1}, kOne = {1, 1, 1};
  const ModelImage image(CL_MEM_OBJECT_IMAGE2D, kRgba8, kExtent, Random().Data(128));
  const ModelImage other(CL_MEM_OBJECT_IMAGE2D, {CL_RGBA, CL_UNORM_INT8}, kExtent);
  const Memory buffer = MakeBuffer(127);
  Bytes host(128);
  const std::pair<Size3, Size3> boxes[] = {{{1, 0, 0}, kExtent},
                                           {{0, 0, 1}, kOne},
                                           {kZero, {1, 1, 2}},
                                           {kZero, {0, 1, 1}},
                                           {{SIZE_MAX, 0, 0}, {2, 1, 1}},
                                           {{0, 2, 0}, {1, SIZE_MAX, 1}}};
  for (const auto& [origin, region] : boxes) {
    EXPECT_EQ(clEnqueueWriteImage(TheQueue(), image.memory, CL_TRUE, &origin[0], &region[0], 0, 0,
                                  &host[0], NO_EVENTS),
              CL_INVALID_VALUE);
    EXPECT_EQ(
        clEnqueueFillImage(TheQueue(), image.memory, &host[0], &origin[0], &region[0], NO_EVENTS),
        CL_INVALID_VALUE);
  }
  for (const size_t row_pitch : {size_t{31}, kHalf}) {
    EXPECT_EQ(clEnqueueWriteImage(TheQueue(), image.memory, CL_TRUE, &kZero[0], &kExtent[0],
                                  row_pitch, 0, &host[0], NO_EVENTS),
              CL_INVALID_VALUE);
  }
  EXPECT_EQ(clEnqueueCopyBufferToImage(TheQueue(), buffer, image.memory, 0, &kZero[0], &kExtent[0],
                                       NO_EVENTS),
            CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueCopyImage(TheQueue(), other.memory, image.memory, &kZero[0], &kZero[0],
                               &kOne[0], NO_EVENTS),
            CL_IMAGE_FORMAT_MISMATCH);
  const Size3 inset = {1, 1, 0}, square = {2, 2, 1};
  EXPECT_EQ(clEnqueueCopyImage(TheQueue(), image.memory, image.memory, &kZero[0], &inset[0],
                               &square[0], NO_EVENTS),
            CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueReadBuffer(TheQueue(), image.memory, CL_TRUE, 0, 1, &host[0], NO_EVENTS),
            CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(image.Difference(), "");
}

TEST(Errors, WaitListsAndOtherContexts) {
  const cl_device_id device = TheDevice();
  const Context context(Create(clCreateContext, nullptr, 1, &device, nullptr, nullptr));
  const Event foreign_event(Create(clCreateUserEvent, context));
  const Memory foreign_buffer(Create(clCreateBuffer, context, 0, 4, nullptr));
  const cl_event null_event = nullptr;
  cl_event untouched = nullptr;
  const auto marker = [&](cl_uint count, const cl_event* list) {
    return clEnqueueMarkerWithWaitList(TheQueue(), count, list, &untouched);
  };
  EXPECT_EQ(marker(1, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(marker(0, &null_event), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(marker(1, &null_event), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(marker(1, foreign_event.list()), CL_INVALID_CONTEXT);
  EXPECT_EQ(untouched, nullptr);
  EXPECT_EQ(clEnqueueMigrateMemObjects(TheQueue(), 1, foreign_buffer.list(), 0, NO_EVENTS),
            CL_INVALID_CONTEXT);
}

TEST(Errors, ArgumentsAndLinkInputsOfAnotherContext) {
  const cl_device_id device = TheDevice();
  const Context context(Create(clCreateContext, nullptr, 1, &device, nullptr, nullptr));
  const Sampler sampler(
      Create(clCreateSampler, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
  const Kernel kernel = MakeKernel(
      BuildProgram("kernel void run(global int* out, sampler_t how, image2d_t in) {}"), "run");
  EXPECT_EQ(clSetKernelArg(kernel, 1, sizeof(cl_sampler), sampler.list()), CL_INVALID_CONTEXT);
  EXPECT_EQ(clSetKernelArg(kernel, 1, sizeof(cl_sampler), nullptr), CL_INVALID_SAMPLER);
  EXPECT_EQ(clSetKernelArg(kernel, 2, sizeof(cl_mem), nullptr), CL_INVALID_MEM_OBJECT);

  const Program object = MakeProgram(kAddSource, context);
  CHECK_CL(clCompileProgram(object, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  EXPECT_EQ(CreationError(clLinkProgram, TheContext(), 0, nullptr, "", 1, object.list(), nullptr,
                          nullptr),
            CL_INVALID_CONTEXT);
}

TEST(Errors, QueriesThatNeedAnExecutable) {
  const Program source = MakeProgram(kAddSource), built = BuildProgram(kAddSource);
  for (const cl_program_info name :
       {CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_KERNEL_NAMES, CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT,
        CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT}) {
    size_t size = 0;
    EXPECT_EQ(clGetProgramInfo(source, name, 0, nullptr, &size), CL_INVALID_PROGRAM_EXECUTABLE);
    EXPECT_EQ(clGetProgramInfo(built, name, 0, nullptr, &size), CL_SUCCESS);
  }
  EXPECT_FALSE(Query<cl_bool>(clGetProgramInfo, built, CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT));
}

TEST(Errors, KernelArgumentsAndRanges) {
  const Program program = BuildProgram(
      "kernel void run(global int* out, local int* scratch, int value) { *out = value; }");
  const Kernel kernel = MakeKernel(program, "run");
  const Memory out = MakeBuffer(4);
  const auto launch = [&](cl_uint dimensions, Size3 offset, Size3 size, Size3 group) {
    return clEnqueueNDRangeKernel(TheQueue(), kernel, dimensions, &offset[0], &size[0], &group[0],
                                  NO_EVENTS);
  };
  EXPECT_EQ(launch(1, kZero, {1}, {1}), CL_INVALID_KERNEL_ARGS);
  SetArguments(kernel, out, LocalMemory{4}, 5);

  const cl_long wide = 6;
  EXPECT_EQ(clSetKernelArg(kernel, 3, 4, &wide), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(clSetKernelArg(kernel, 2, 8, &wide), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(clSetKernelArg(kernel, 2, 4, nullptr), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(kernel, 1, 4, &wide), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(kernel, 1, 0, nullptr), CL_SUCCESS) << "as OpenCL 3.1 allows";
  EXPECT_EQ(clSetKernelArg(kernel, 0, 8, &wide), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(launch(0, kZero, {1}, {1}), CL_INVALID_WORK_DIMENSION);
  EXPECT_EQ(launch(4, kZero, {1}, {1}), CL_INVALID_WORK_DIMENSION);
  EXPECT_EQ(launch(1, kZero, {7}, {2}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(launch(2, kZero, {kHalf, 2}, {kHalf, 2}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(launch(1, {SIZE_MAX}, {2}, {1}), CL_INVALID_GLOBAL_OFFSET);
  EXPECT_EQ(launch(1, kZero, {0}, {1}), CL_SUCCESS);
  EXPECT_EQ(ReadBuffer<int>(out, 1)[0], 0);
  Launch(kernel, {1});
  EXPECT_EQ(ReadBuffer<int>(out, 1)[0], 5);

  for (const size_t size : {DeviceValue<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) + 1, SIZE_MAX}) {
    CHECK_CL(clSetKernelArg(kernel, 1, size, nullptr));
    EXPECT_EQ(launch(1, kZero, {1}, {1}), CL_OUT_OF_RESOURCES);
  }
}

TEST(Errors, AnAnswerThatDoesNotFitIsNotWritten) {
  char text[2] = {'x', 'y'};
  EXPECT_EQ(clGetDeviceInfo(TheDevice(), CL_DEVICE_VERSION, 2, text, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clGetDeviceInfo(TheDevice(), 0, 2, text, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(std::string(text, 2), "xy");
}

TEST(Errors, AbsentFeatures) {
  const cl_device_id device = TheDevice();
  EXPECT_EQ(CreationError(clCreateProgramWithBuiltInKernels, TheContext(), 1, &device, "none"),
            CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueNativeKernel(
                TheQueue(), [](void*) {}, nullptr, 0, 0, nullptr, nullptr, NO_EVENTS),
            CL_INVALID_OPERATION);
}

}  // namespace
}  // namespace cruller::conformance
