// Kernels that enqueue blocks.
#include <gtest/gtest.h>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

using Integers = std::vector<int>;

Queue MakeDeviceQueue(cl_command_queue_properties more) {
  const cl_queue_properties properties[] = {
      CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | more, 0};
  return Queue(Create(clCreateCommandQueueWithProperties, TheContext(), TheDevice(), properties));
}

class DeviceEnqueue : public testing::Test {
 protected:
  void SetUp() override {
    if (!IsCruller() && DeviceValue<cl_bitfield>(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES) == 0) {
      GTEST_SKIP() << "No device queues";
    }
    queue_ = MakeDeviceQueue(CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_PROFILING_ENABLE);
  }

  // Runs one work-item of `k`, whose arguments are `out` and a queue.
  Integers Run(const std::string& source, size_t count, const char* options = "-cl-std=CL3.0") {
    const Kernel kernel = MakeKernel(
        BuildProgram("#define LATER CLK_ENQUEUE_FLAGS_WAIT_KERNEL\n" + source, options), "k");
    const Memory out = MakeBuffer(Integers(count));
    SetArguments(kernel, out, queue_);
    Launch(kernel, {1});
    return ReadBuffer<int>(out, count);
  }

  Queue queue_;
};

TEST_F(DeviceEnqueue, ABlockHasItsCapturesItsRangeAndLocalMemory) {
  EXPECT_EQ(Run(R"(kernel void k(global int* out, queue_t queue) {
    const char scale = 10;
    const long4 more = out[0] + 1;
    const size_t offset[] = {0, 5}, size[] = {3, 2}, group[] = {2, 2};
    out[6] = enqueue_kernel(queue, LATER, ndrange_2D(offset, size, group), ^(local void* shared) {
      local int* sums = shared;
      sums[get_local_linear_id()] = get_global_id(1);
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_linear_id()] = scale * get_local_size(0) + sums[0] + more.w;
    }, 16u);
    out[7] = queue == get_default_queue();
  })",
                8),
            (Integers{26, 26, 16, 26, 26, 16, 0, 1}));
}

TEST_F(DeviceEnqueue, AGroupMayBeLongAlongAnyAxis) {
  EXPECT_EQ(Run(R"(kernel void k(global int* out, queue_t queue) {
    const size_t size[] = {2, 1, 100};
    enqueue_kernel(queue, LATER, ndrange_3D(size, size), ^{
      atomic_add(out + get_local_id(0), get_local_id(2) + get_local_id(1));
    });
  })",
                2),
            (Integers{4950, 4950}));
}

TEST_F(DeviceEnqueue, AnEventWaitsForDescendants) {
  EXPECT_EQ(Run(R"(
    void descend(global int* out, int depth) {
      atomic_inc(out);
      if (depth == 0) return;
      enqueue_kernel(get_default_queue(), LATER, ndrange_1D(2), ^{ descend(out, depth - 1); });
    }
    kernel void k(global int* out, queue_t queue) {
      clk_event_t gate = create_user_event(), tree, marker;
      enqueue_kernel(queue, LATER, ndrange_1D(1), 1, &gate, &tree, ^{ descend(out, 4); });
      enqueue_marker(queue, 1, &tree, &marker);
      enqueue_kernel(queue, LATER, ndrange_1D(1), 1, &marker, 0, ^{ out[1] = out[0]; });
      enqueue_kernel(queue, LATER, ndrange_1D(1), ^{
        out[2] = out[0] + 100;
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
      });
      out[3] = is_valid_event(tree) + 2 * is_valid_event(CLK_NULL_EVENT);
      release_event(tree);
      release_event(marker);
    })",
                4, "-cl-std=CL2.0"),
            (Integers{31, 31, 100, 1}));
}

TEST_F(DeviceEnqueue, TimesAreCapturedBeforeWaitersRun) {
  EXPECT_EQ(Run(R"(
    global ulong times[2] = {ULONG_MAX, 0};
    kernel void k(global int* out, queue_t queue) {
      clk_event_t done;
      enqueue_kernel(queue, LATER, ndrange_1D(64), 0, 0, &done, ^{ atomic_inc(out); });
      capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, times);
      enqueue_kernel(queue, LATER, ndrange_1D(1), 1, &done, 0, ^{
        out[1] = times[0] <= times[1];
        times[0] = 0;
        capture_event_profiling_info(done, CLK_PROFILING_COMMAND_EXEC_TIME, times);
        out[2] = times[0] != 0;
      });
    })",
                3),
            (Integers{64, 1, 1}));
}

TEST_F(DeviceEnqueue, AMistakeIsNamedOnlyWhenDebugging) {
  constexpr char kSource[] = R"(kernel void k(global int* out, queue_t queue) {
    void (^block)(void) = ^{ out[0] = 1; };
    const size_t too_many = get_kernel_work_group_size(block) + 1;
    out[1] = enqueue_kernel(queue, LATER, ndrange_1D(too_many, too_many), block);
    queue_t none = CLK_NULL_QUEUE;
    out[2] = enqueue_kernel(none, LATER, ndrange_1D(1), block);
    out[3] = enqueue_kernel(queue, LATER, ndrange_1D(1), ^(local void* p) { out[0] = 1; }, 1u << 30);
  })";
  EXPECT_EQ(Run(kSource, 4), (Integers{0, -101, -101, -101}));
  EXPECT_EQ(Run(kSource, 4, "-cl-std=CL3.0 -g"), (Integers{0, -160, -102, -5}));
}

TEST_F(DeviceEnqueue, NeedsNoDefaultQueue) {
  if (!IsCruller()) GTEST_SKIP() << "Only Cruller and Beignet accept this";
  queue_ = MakeDeviceQueue(0);
  EXPECT_EQ(Run(R"(kernel void k(global int* out, queue_t unused) {
    out[0] = enqueue_kernel(get_default_queue(), LATER, ndrange_1D(1), ^{ out[1] = 7; });
  })",
                2),
            (Integers{0, 7}));
}

TEST_F(DeviceEnqueue, AFullQueueRefusesTheRestAndRunsWhatItTook) {
  const Integers counts = Run(R"(
    typedef struct { int words[1000]; } Large;
    kernel void k(global int* out, queue_t queue) {
      Large large = {0};
      large.words[999] = 1;
      while (enqueue_kernel(queue, LATER, ndrange_1D(1), ^{ out[1] += large.words[999]; }) == 0) ++out[0];
    })",
                              2);
  EXPECT_GT(counts[0], 60);
  EXPECT_EQ(counts[1], counts[0]);
}

TEST_F(DeviceEnqueue, ABlockThatCanNeverRunFailsItsParent) {
  EXPECT_ANY_THROW(Run(R"(kernel void k(global int* out, queue_t queue) {
    clk_event_t never = create_user_event();
    enqueue_kernel(queue, LATER, ndrange_1D(1), 1, &never, 0, ^{ out[0] = 1; });
  })",
                       1));
  clFinish(TheQueue());
}

TEST_F(DeviceEnqueue, TheHostSeesNoBlockAndEnqueuesNothing) {
  const Program program = BuildProgram(
      "kernel void k() { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{}); }",
      "-cl-std=CL2.0");
  EXPECT_EQ(Query<size_t>(clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS), 1);
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue_, NO_EVENTS), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(MakeDeviceQueue(CL_QUEUE_ON_DEVICE_DEFAULT).get(), queue_.get());
  const Queue other = MakeDeviceQueue(0);
  CHECK_CL(clSetDefaultDeviceCommandQueue(TheContext(), TheDevice(), other));
  EXPECT_EQ(Query<void*>(clGetCommandQueueInfo, TheQueue(), CL_QUEUE_DEVICE_DEFAULT), other.get());
}

}  // namespace
}  // namespace cruller::conformance
