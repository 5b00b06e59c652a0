// A failure is never silent and never spreads: what a failed command may have written cannot be
// read as good, and commands that do not depend on it run.
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"
#include "conformance/robustness/process.h"

namespace cruller::conformance {
namespace {

constexpr size_t kItems = 256;
constexpr size_t kBytes = kItems * sizeof(int);

// A barrier that half of the group never reaches hangs Gen, and a wild store is a fault on NVIDIA.
constexpr char kSource[] = R"(
    void fail(global int* out) {
      out[get_global_id(0)] = 1;
      if (get_local_id(0) >= 32) return;
      barrier(CLK_GLOBAL_MEM_FENCE);
      out[1L << 42] = 2;
    }
    kernel void fail_on(global int* out, global int* in) { fail(out + in[0]); }
    kernel void fail_through(global int* global* table) { fail(table[0]); }
    kernel void fail_on_image(write_only image2d_t image, global int* out) {
      write_imagei(image, (int2)0, 1);
      fail(out);
    }
    global int counter;
    kernel void fail_counting(global int* out) { ++counter; fail(out); }
    kernel void count(global int* out) { *out = counter; }
    kernel void copy(global int* out, global int* in) { out[get_global_id(0)] = in[get_global_id(0)]; }
    kernel void set_one(global int* out) { *out = 5; }
    kernel void copy_image(global int* out, read_only image2d_t in) {
      *out = read_imagei(in, (int2)0).x;
    })";

class Failure {
 public:
  template <typename... Arguments>
  Event Run(const char* name, const Arguments&... arguments) const {
    const Kernel kernel = MakeKernel(program_, name);
    SetArguments(kernel, arguments...);
    return Run(kernel);
  }

  Event Run(cl_kernel kernel) const {
    constexpr size_t kGroup = 64;
    Event event;
    CHECK_CL(clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &kItems, &kGroup, 0, nullptr,
                                    event.out()));
    return event;
  }

  void Spoil(const Memory& buffer) const {
    Run("fail_on", buffer, zeros_);
    EXPECT_EQ(clFinish(queue_), CL_OUT_OF_RESOURCES);
  }

  cl_int Read(cl_mem buffer, size_t offset_bytes = 0, size_t size_bytes = kBytes) {
    return clEnqueueReadBuffer(queue_, buffer, CL_TRUE, offset_bytes, size_bytes, host_.data(),
                               NO_EVENTS);
  }

  void Fill(cl_mem buffer, size_t offset_bytes, size_t size_bytes) const {
    const int pattern = 7;
    CHECK_CL(clEnqueueFillBuffer(queue_, buffer, &pattern, sizeof(pattern), offset_bytes,
                                 size_bytes, NO_EVENTS));
  }

  const Program program_ = BuildProgram(kSource, "-cl-std=CL3.0");
  const Queue queue_ = MakeQueue();
  const Memory out_ = MakeBuffer(kBytes), other_ = MakeBuffer(kBytes), zeros_ = MakeBuffer(kBytes);
  std::vector<int> host_ = std::vector<int>(kItems);
};

// A fault loses all of an NVIDIA GPU's memory, so this is the only test for every device.
TEST(AnyDevice, FailsEveryReadAndMapOfAFailedKernelsOutput) {
  InNewProcess(
      {},
      [] {
        Failure test;
        const Queue second_queue = MakeQueue();
        test.Run("fail_on", test.out_, test.zeros_);
        for (int attempt = 0; attempt < 3; ++attempt) {
          EXPECT_EQ(test.Read(test.out_), CL_OUT_OF_RESOURCES);
          for (const cl_command_queue queue : {test.queue_.get(), second_queue.get()}) {
            EXPECT_LT(CreationError(clEnqueueMapBuffer, queue, test.out_, CL_TRUE, CL_MAP_READ, 0,
                                    kBytes, NO_EVENTS),
                      0);
          }
          // No wait has seen the kernel's own failure.
          if (attempt == 0) EXPECT_EQ(clFinish(test.queue_), CL_OUT_OF_RESOURCES);
        }
      },
      "^(i915 shim: [^\n]*\n)?$");
}

class Simulated : public Failure, public testing::Test {
 protected:
  using Failure::Run;

  void SetUp() override {
    if (DeviceText(CL_DEVICE_NAME).find("simulated") == std::string::npos) {
      GTEST_SKIP() << "It needs a device that survives a fault at once";
    }
  }
};

TEST_F(Simulated, InputsAndOtherBuffersStayReadable) {
  Spoil(out_);
  EXPECT_EQ(Read(zeros_), CL_SUCCESS);
  Run("copy", other_, zeros_);
  EXPECT_EQ(Read(other_), CL_SUCCESS);
  EXPECT_EQ(clFinish(queue_), CL_SUCCESS);
}

TEST_F(Simulated, PoisonPassesThroughKernelsAndCopies) {
  const Memory last = MakeBuffer(kBytes);
  for (const bool is_known : {false, true}) {
    Run("fail_on", out_, zeros_);
    if (is_known) EXPECT_EQ(clFinish(queue_), CL_OUT_OF_RESOURCES);
    const Event copied = Run("copy", other_, out_);
    CHECK_CL(clEnqueueCopyBuffer(queue_, other_, last, 0, 16, 16, NO_EVENTS));
    EXPECT_EQ(Read(last), CL_OUT_OF_RESOURCES);
    EXPECT_EQ(StatusOf(copied), CL_OUT_OF_RESOURCES);
    EXPECT_EQ(Read(last, 0, 16), CL_SUCCESS);
    EXPECT_EQ(Read(last, 32, 16), CL_SUCCESS);
    Fill(other_, 0, kBytes);
    Fill(last, 0, kBytes);
    EXPECT_EQ(clFinish(queue_), CL_OUT_OF_RESOURCES);
  }
}

TEST_F(Simulated, OnlyBytesThatAreKnownToBeReplacedComeBack) {
  Spoil(out_);
  const Event partial = Run("set_one", out_);
  EXPECT_EQ(Read(out_), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(StatusOf(partial), CL_COMPLETE);

  Fill(out_, 0, 256);
  EXPECT_EQ(Read(out_, 0, 256), CL_SUCCESS);
  EXPECT_EQ(host_[63], 7);
  EXPECT_EQ(Read(out_, 0, 257), CL_OUT_OF_RESOURCES);

  constexpr Size3 kOrigin = {}, kSecondQuarter = {256, 0, 0}, kRows = {128, 2, 1};
  CHECK_CL(clEnqueueWriteBufferRect(queue_, out_, CL_TRUE, &kSecondQuarter[0], &kOrigin[0],
                                    &kRows[0], 256, 0, 0, 0, host_.data(), NO_EVENTS));
  EXPECT_EQ(Read(out_, 512, 128), CL_SUCCESS);
  EXPECT_EQ(Read(out_, 384, 4), CL_OUT_OF_RESOURCES);

  CHECK_CL(clEnqueueCopyBuffer(queue_, zeros_, out_, 0, 384, 384, NO_EVENTS));
  void* const mapped = Create(clEnqueueMapBuffer, queue_, out_, CL_TRUE,
                              CL_MAP_WRITE_INVALIDATE_REGION, 768, 256, NO_EVENTS);
  CHECK_CL(clEnqueueUnmapMemObject(queue_, out_, mapped, NO_EVENTS));
  Run("copy", other_, out_);
  EXPECT_EQ(Read(other_), CL_SUCCESS);
}

TEST_F(Simulated, TheUnmapOfAFailedMapRepairsNothing) {
  Spoil(out_);
  void* const mapped =
      Create(clEnqueueMapBuffer, queue_, out_, CL_FALSE, CL_MAP_WRITE, 0, kBytes, NO_EVENTS);
  CHECK_CL(clEnqueueUnmapMemObject(queue_, out_, mapped, NO_EVENTS));
  EXPECT_EQ(Read(out_), CL_OUT_OF_RESOURCES);
}

TEST_F(Simulated, ASubBufferSpoilsOnlyItsPartOfTheParent) {
  const Memory parent = MakeBuffer(3 * kBytes);
  const cl_buffer_region middle = {kBytes, kBytes};
  Spoil(Memory(Create(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &middle)));
  EXPECT_EQ(Read(parent, 0), CL_SUCCESS);
  EXPECT_EQ(Read(parent, 4), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(Read(parent, 2 * kBytes), CL_SUCCESS);
}

TEST_F(Simulated, AnImageIsSpoiledAndRepaired) {
  constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
  constexpr Size3 kOrigin = {}, kExtent = {3, 3, 1};
  const cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                     .image_width = 3,
                                     .image_height = 3,
                                     .image_row_pitch = 20};
  const Memory image(
      Create(clCreateImage, TheContext(), CL_MEM_COPY_HOST_PTR, &kFormat, &description, &host_[0]));
  Run("fail_on_image", image, out_);
  EXPECT_EQ(clEnqueueReadImage(queue_, image, CL_TRUE, &kOrigin[0], &kExtent[0], 0, 0, &host_[0],
                               NO_EVENTS),
            CL_OUT_OF_RESOURCES);
  const cl_int4 color = {{9}};
  CHECK_CL(clEnqueueFillImage(queue_, image, &color, &kOrigin[0], &kExtent[0], NO_EVENTS));
  Run("copy_image", other_, image);
  EXPECT_EQ(Read(other_), CL_SUCCESS);
  EXPECT_EQ(host_[0], 9);
}

TEST_F(Simulated, SharedMemoryIsSpoiledThroughAStoredPointer) {
  if (!HasSharedMemory()) GTEST_SKIP();
  void* const data = clSVMAlloc(TheContext(), 0, kBytes, 0);
  void* const table = clSVMAlloc(TheContext(), 0, sizeof(data), 0);
  CHECK_CL(clEnqueueSVMMemcpy(queue_, CL_TRUE, table, &data, sizeof(data), NO_EVENTS));
  const Kernel kernel = MakeKernel(program_, "fail_through");
  CHECK_CL(clSetKernelArgSVMPointer(kernel, 0, table));
  Run(kernel);
  EXPECT_EQ(clEnqueueSVMMap(queue_, CL_TRUE, CL_MAP_READ, data, 4, NO_EVENTS), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(clEnqueueSVMMemcpy(queue_, CL_TRUE, &host_[0], data, 4, NO_EVENTS),
            CL_OUT_OF_RESOURCES);
  EXPECT_EQ(Read(Memory(Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, kBytes, data))),
            CL_OUT_OF_RESOURCES);
  CHECK_CL(clEnqueueSVMMemcpy(queue_, CL_TRUE, data, &host_[0], 4, NO_EVENTS));
  EXPECT_EQ(clEnqueueSVMMap(queue_, CL_TRUE, CL_MAP_READ, data, 4, NO_EVENTS), CL_SUCCESS);
  clSVMFree(TheContext(), data);
  clSVMFree(TheContext(), table);
}

TEST_F(Simulated, ProgramVariablesAreSpoiledOnlyByAKernelThatWritesThem) {
  Spoil(out_);
  Run("count", other_);
  EXPECT_EQ(Read(other_), CL_SUCCESS);
  Run("fail_counting", out_);
  Run("count", other_);
  EXPECT_EQ(Read(other_), CL_OUT_OF_RESOURCES);
}

TEST_F(Simulated, ACommandThatNeverRanLeavesItsOutputSpoiled) {
  const Event failed = Run("fail_on", out_, zeros_);
  const Queue second_queue = MakeQueue();
  const Event skipped = Store(second_queue, other_, 0, 1, {failed});
  EXPECT_EQ(clFinish(second_queue), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(StatusOf(skipped), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(Read(other_, 0, 4), CL_OUT_OF_RESOURCES);
}

TEST_F(Simulated, AMarkerReportsAFailureThatNoWaitHas) {
  Spoil(out_);
  CHECK_CL(clEnqueueReadBuffer(queue_, out_, CL_FALSE, 0, kBytes, &host_[0], NO_EVENTS));
  for (const cl_int expected : {CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_SUCCESS}) {
    Event marker;
    CHECK_CL(clEnqueueMarkerWithWaitList(queue_, 0, nullptr, marker.out()));
    EXPECT_EQ(clWaitForEvents(1, marker.list()), expected);
  }
}

TEST_F(Simulated, AWaitForOneFailureDoesNotHideAnother) {
  Run("fail_on", out_, zeros_);
  const Event second = Run("fail_on", other_, zeros_);
  EXPECT_LT(clWaitForEvents(1, second.list()), 0);
  EXPECT_EQ(clFinish(queue_), CL_OUT_OF_RESOURCES);
  const Event third = Run("fail_on", other_, zeros_);
  EXPECT_LT(clWaitForEvents(1, third.list()), 0);
  EXPECT_EQ(clFinish(queue_), CL_SUCCESS);
}

}  // namespace
}  // namespace cruller::conformance
