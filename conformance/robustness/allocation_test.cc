// Fails each of the driver's allocations in turn, on whichever thread makes it.
#include <gtest/gtest.h>

#include <numeric>
#include <sstream>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"
#include "conformance/robustness/shortage.h"

namespace cruller::conformance {
namespace {

// Outlive a scenario, as its commands may.
struct Lasting {
  const cl_device_id device = TheDevice();
  Queue queues[2] = {MakeQueue(CL_QUEUE_PROFILING_ENABLE), MakeQueue()};
  Event gate;
  std::array<int, 64> data;
  Bytes binary;
};

// Shows that no call claims a success that it did not have: each command waits for the one before.
cl_int RunCommands(Lasting& lasting) {
  auto& [device, queues, gate, data, binary] = lasting;
  constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
  constexpr Size3 kOrigin = {}, kExtent = {8, 8, 1};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 8, 8};
  const cl_buffer_region region = {0, sizeof data};
  std::iota(data.begin(), data.end(), 0);
  static const Kernel original = MakeAddKernel();
  TRY_CREATE(Kernel, add, clCloneKernel, original);
  TRY_CREATE(Memory, image, clCreateImage, TheContext(), CL_MEM_COPY_HOST_PTR, &kFormat,
             &description, data.data());
  TRY_CREATE(Memory, whole, clCreateBuffer, TheContext(), 0, 4096, nullptr);
  TRY_CREATE(Memory, part, clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  TRY(clSetMemObjectDestructorCallback(whole, [](cl_mem, void*) {}, nullptr));
  const int amount = 100, first = -1;
  TRY(clSetKernelArg(add, 0, sizeof part, part.list()));
  TRY(clSetKernelArg(add, 1, sizeof amount, &amount));

  Event copied, filled, added, returned;
  const size_t size = data.size(), group = 16;
  TRY(clEnqueueCopyImageToBuffer(queues[0], image, part, &kOrigin[0], &kExtent[0], 0, 1,
                                 gate.list(), copied.out()));
  TRY(clEnqueueFillBuffer(queues[0], part, &first, 4, 0, 4, 1, copied.list(), filled.out()));
  TRY(clEnqueueNDRangeKernel(queues[1], add, 1, nullptr, &size, &group, 1, filled.list(),
                             added.out()));
  TRY(clSetEventCallback(added, CL_COMPLETE, [](cl_event, cl_int, void*) {}, nullptr));
  TRY(clEnqueueCopyBufferToImage(queues[1], part, image, 0, &kOrigin[0], &kExtent[0], 1,
                                 added.list(), returned.out()));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  // With no thread to be had, each queue moves only when it is waited for.
  TRY(clWaitForEvents(1, filled.list()));
  size_t pitch = 0;
  cl_int mapping = CL_SUCCESS;
  void* const texels =
      clEnqueueMapImage(queues[1], image, CL_TRUE, CL_MAP_READ, &kOrigin[0], &kExtent[0], &pitch,
                        nullptr, 1, returned.list(), nullptr, &mapping);
  TRY(mapping);
  for (int i = 0; i < 8; ++i) {
    if (static_cast<int*>(texels)[i] != (i == 0 ? first : i) + amount) return kWrongResult;
  }
  if (clEnqueueUnmapMemObject(queues[1], image, texels, NO_EVENTS) == CL_SUCCESS) return CL_SUCCESS;
  cl_uint maps = 0;
  TRY(clGetMemObjectInfo(image, CL_MEM_MAP_COUNT, sizeof maps, &maps, nullptr));
  return maps == 1 ? CL_OUT_OF_HOST_MEMORY : kWrongResult;
}

cl_int MakeObjects(Lasting& lasting) {
  const cl_device_id device = lasting.device;
  TRY(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, nullptr, nullptr));
  TRY_CREATE(Context, context, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  TRY_CREATE(Queue, queue, clCreateCommandQueue, context, device, 0);
  TRY_CREATE(Sampler, sampler, clCreateSampler, context, 0, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
  const size_t length = lasting.binary.size();
  const unsigned char* bytes = lasting.binary.data();
  TRY_CREATE(Program, loaded, clCreateProgramWithBinary, context, 1, &device, &length, &bytes,
             nullptr);
  TRY(clBuildProgram(loaded, 0, nullptr, "", nullptr, nullptr));
  Kernel add;
  TRY(clCreateKernelsInProgram(loaded, 1, add.out(), nullptr));
  int value = 5;
  TRY_CREATE(Memory, buffer, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, &value);
  TRY(clSetKernelArg(add, 0, sizeof buffer, buffer.list()));
  TRY(clSetKernelArg(add, 1, sizeof value, &value));
  Event added;
  TRY(clEnqueueTask(queue, add, 0, nullptr, added.out()));
  const cl_int read =
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 1, added.list(), nullptr);
  clFinish(queue);
  return read == CL_SUCCESS && value != 10 ? kWrongResult : read;
}

cl_int BuildFromSource(Lasting&) {
  const char* text = "kernel void run() {}";
  TRY_CREATE(Program, program, clCreateProgramWithSource, TheContext(), 1, &text, nullptr);
  TRY(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  TRY_CREATE(Kernel, kernel, clCreateKernel, program, "run");
  return CL_SUCCESS;
}

cl_int CompileAndLink(Lasting& lasting) {
  const char *header_text = "int Five(void);", *header_name = "five.h";
  const char* texts[] = {"#include \"five.h\"\nkernel void run(global int* p) { *p = Five(); }",
                         "int Five(void) { return 5; }"};
  TRY_CREATE(Program, header, clCreateProgramWithSource, TheContext(), 1, &header_text, nullptr);
  TRY_CREATE(Program, object, clCreateProgramWithSource, TheContext(), 2, texts, nullptr);
  TRY(clCompileProgram(object, 0, nullptr, "-cl-kernel-arg-info", 1, header.list(), &header_name,
                       nullptr, nullptr));
  TRY_CREATE(Program, linked, clLinkProgram, TheContext(), 0, nullptr, "", 1, object.list(),
             nullptr, nullptr);
  size_t size = 0;
  TRY(clGetProgramInfo(linked, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  TRY(clGetProgramInfo(linked, CL_PROGRAM_KERNEL_NAMES, 0, nullptr, &size));
  TRY(clGetProgramBuildInfo(object, lasting.device, CL_PROGRAM_BUILD_OPTIONS, 0, nullptr, &size));
  TRY_CREATE(Kernel, kernel, clCreateKernel, linked, "run");
  return clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, 0, nullptr, &size);
}

// Each command waits for the one before.
class Chain {
 public:
  explicit Chain(Lasting& lasting) : queue_(lasting.queues[0]) {}

  template <typename Function, typename... Arguments>
  cl_int operator()(Function function, const Arguments&... arguments) {
    Event event;
    TRY(function(queue_, arguments..., last_ ? 1 : 0, last_ ? last_.list() : nullptr, event.out()));
    last_ = std::move(event);
    return CL_SUCCESS;
  }

 private:
  const cl_command_queue queue_;
  Event last_;
};

cl_int TransferEveryWay(Lasting& lasting) {
  constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
  constexpr Size3 kZero = {}, kOne = {1, 1, 1}, kSecond = {1, 0, 0}, kDword = {4, 1, 1};
  constexpr cl_int kColor[4] = {9};
  auto& data = lasting.data;
  data = {7};
  alignas(4096) static int page[1024];
  TRY_CREATE(Memory, in_place, clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, 4096, &page[0]);
  TRY_CREATE(Memory, skewed, clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, 8, &data[9]);
  cl_image_desc description = {CL_MEM_OBJECT_IMAGE3D, 2, 2, 2};
  TRY_CREATE(Memory, image, clCreateImage, TheContext(), 0, &kFormat, &description, nullptr);
  description = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 2, .buffer = in_place};
  TRY_CREATE(Memory, view, clCreateImage, TheContext(), 0, &kFormat, &description, nullptr);
  Chain enqueue(lasting);
  TRY(enqueue(clEnqueueWriteImage, image, CL_FALSE, &kZero[0], &kOne[0], 0, 0, &data[0]));
  TRY(enqueue(clEnqueueFillImage, view, &kColor[0], &kSecond[0], &kOne[0]));
  TRY(enqueue(clEnqueueCopyImage, image, view, &kZero[0], &kZero[0], &kOne[0]));
  TRY(enqueue(clEnqueueMigrateMemObjects, 1, image.list(), 0));
  TRY(enqueue(clEnqueueCopyBuffer, in_place, skewed, 0, 0, 8));
  TRY(enqueue(clEnqueueBarrierWithWaitList));
  TRY(enqueue(clEnqueueReadBufferRect, skewed, CL_FALSE, &kZero[0], &kZero[0], &kDword[0], 0, 0, 0,
              0, &data[1]));
  TRY(enqueue(clEnqueueMarkerWithWaitList));
  TRY(enqueue(clEnqueueReadImage, view, CL_TRUE, &kSecond[0], &kOne[0], 0, 0, &data[2]));
  return data[1] == 7 && data[2] == 9 ? CL_SUCCESS : kWrongResult;
}

cl_int ShareMemory(Lasting& lasting) {
  static const Kernel original = MakeAddKernel();
  TRY_CREATE(Kernel, add, clCloneKernel, original);
  void* shared = clSVMAlloc(TheContext(), 0, 8, 0);
  if (shared == nullptr) return CL_OUT_OF_HOST_MEMORY;
  const cl_int result = [&] {
    const int five = 5;
    const void* migrated = shared;
    Chain enqueue(lasting);
    TRY(clSetKernelArgSVMPointer(add, 0, shared));
    TRY(clSetKernelArg(add, 1, sizeof five, &five));
    TRY(clSetKernelExecInfo(add, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
    TRY(enqueue(clEnqueueSVMMemFill, shared, &five, 4, 8));
    TRY(enqueue(clEnqueueSVMMigrateMem, 1, &migrated, nullptr, 0));
    TRY(enqueue(clEnqueueTask, add));
    TRY(enqueue(clEnqueueSVMMap, CL_FALSE, CL_MAP_READ, shared, 4));
    TRY(enqueue(clEnqueueSVMUnmap, shared));
    lasting.data[0] = 0;
    TRY(enqueue(clEnqueueSVMMemcpy, CL_TRUE, &lasting.data[0], shared, 4));
    return lasting.data[0] == 10 ? CL_SUCCESS : kWrongResult;
  }();
  clFinish(lasting.queues[0]);
  clSVMFree(TheContext(), shared);
  return result;
}

// A kernel with every resource that the driver supplies. What it prints may be lost.
cl_int SampleAndPrint(Lasting& lasting) {
  static const Program program = BuildProgram(R"(
      constant int table[] = {1, 2, 3};
      kernel void run(read_only image2d_t in, sampler_t sampler, local int* shared, global int* out) {
        int own[64];
        const int texel = read_imagei(in, sampler, (int2)0).x;
        for (int i = 0; i < 64; ++i) own[(i + texel) % 64] = i;
        *shared = table[texel] + own[3 * texel];
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = *shared;
        printf("%+20d\n", texel);
      })");
  constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 1, 1};
  lasting.data[0] = 2;
  TRY_CREATE(Kernel, kernel, clCreateKernel, program, "run");
  TRY_CREATE(Memory, image, clCreateImage, TheContext(), CL_MEM_COPY_HOST_PTR, &kFormat,
             &description, &lasting.data[0]);
  TRY_CREATE(Sampler, sampler, clCreateSampler, TheContext(), 0, CL_ADDRESS_NONE,
             CL_FILTER_NEAREST);
  TRY_CREATE(Memory, out, clCreateBuffer, TheContext(), 0, 4, nullptr);
  TRY(clSetKernelArg(kernel, 0, sizeof image, image.list()));
  TRY(clSetKernelArg(kernel, 1, sizeof sampler, sampler.list()));
  TRY(clSetKernelArg(kernel, 2, 4, nullptr));
  TRY(clSetKernelArg(kernel, 3, sizeof out, out.list()));
  Chain enqueue(lasting);
  TRY(enqueue(clEnqueueTask, kernel));
  TRY(enqueue(clEnqueueReadBuffer, out, CL_TRUE, 0, 4, &lasting.data[0]));
  return lasting.data[0] == 7 ? CL_SUCCESS : kWrongResult;
}

// The driver and the simulator word a reason for each of these.
cl_int MakeMistakes(Lasting& lasting) {
  static const Program program =
      BuildProgram("kernel void run() { if (get_local_id(0) < 32) barrier(CLK_LOCAL_MEM_FENCE); }");
  size_t length = lasting.binary.size() / 2;
  const unsigned char* bytes = lasting.binary.data();
  const cl_device_id device = lasting.device;
  cl_int refusal = CL_SUCCESS;
  clCreateProgramWithBinary(TheContext(), 1, &device, &length, &bytes, nullptr, &refusal);
  if (refusal != CL_INVALID_BINARY) return refusal == CL_SUCCESS ? kWrongResult : refusal;

  const size_t size = 64;
  TRY_CREATE(Kernel, kernel, clCreateKernel, program, "run");
  TRY_CREATE(Queue, queue, clCreateCommandQueue, TheContext(), device, 0);
  TRY(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, &size, NO_EVENTS));
  const cl_int finished = clFinish(queue);
  return finished == CL_OUT_OF_RESOURCES ? CL_SUCCESS : finished ? finished : kWrongResult;
}

void FailEachAllocation(cl_int (*scenario)(Lasting&)) {
  Lasting lasting;
  const Program program = BuildProgram(kAddSource);
  lasting.binary.resize(Query<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
  uint8_t* destination = lasting.binary.data();
  CHECK_CL(
      clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof destination, &destination, nullptr));

  // Returns the result, and whether the scenario got as far as the failure.
  const auto run = [&](int64_t failing, bool lasts = false) {
    lasting.gate = MakeUserEvent();
    BeginShortage(failing, lasts);
    const cl_int result = scenario(lasting);
    const bool failed = EndShortage();
    clSetUserEventStatus(lasting.gate, CL_COMPLETE);
    for (const Queue& queue : lasting.queues) clFinish(queue);
    return std::pair(result, failed);
  };
  ASSERT_EQ(run(INT64_MAX).first, CL_SUCCESS);
  for (const bool lasts : {false, true}) {
    int errors = 0;
    for (int64_t failing = 1;; ++failing) {
      const auto [result, failed] = run(failing, lasts);
      ASSERT_TRUE(result == CL_SUCCESS || IsLackOfMemory(result))
          << "allocation " << failing << " gave " << result;
      ASSERT_EQ(run(INT64_MAX).first, CL_SUCCESS) << "after allocation " << failing;
      errors += result != CL_SUCCESS;
      if (!failed) break;
    }
    std::printf("%d failures gave an error\n", errors);
    EXPECT_GT(errors, 10);
  }
}

TEST(FailedAllocations, InCommands) { FailEachAllocation(RunCommands); }
TEST(FailedAllocations, InTransfers) { FailEachAllocation(TransferEveryWay); }
TEST(FailedAllocations, InSharedMemory) {
  if (!HasSharedMemory()) GTEST_SKIP();
  FailEachAllocation(ShareMemory);
}
TEST(FailedAllocations, InCreation) { FailEachAllocation(MakeObjects); }
TEST(FailedAllocations, InABuild) { FailEachAllocation(BuildFromSource); }
TEST(FailedAllocations, InCompilingAndLinking) { FailEachAllocation(CompileAndLink); }
TEST(FailedAllocations, InReportingMistakes) { FailEachAllocation(MakeMistakes); }

TEST(FailedAllocations, InAKernelsResources) {
  testing::internal::CaptureStdout();
  FailEachAllocation(SampleAndPrint);
  std::istringstream printed(testing::internal::GetCapturedStdout());
  int whole_lines = 0;
  for (std::string line; std::getline(printed, line);) {
    line == std::string(18, ' ') + "+2" ? ++whole_lines : std::puts(line.c_str());
  }
  EXPECT_GT(whole_lines, 0);
}

}  // namespace
}  // namespace cruller::conformance
