// Pipes, with each kind of reservation.
#include <gtest/gtest.h>

#include <numeric>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

constexpr char kSource[] = R"(
  typedef struct { char bytes[3]; } Odd;
  kernel void put(write_only pipe int to, global int* done, int first) {
    const int value = first + get_global_id(0);
    if (write_pipe(to, &value) == 0) atomic_inc(done);
  }
  kernel void get(read_only pipe int from, global int* out) {
    int value;
    out[get_global_id(0)] = read_pipe(from, &value) == 0 ? value : -1;
  }
  kernel void measure(read_only pipe int from, global int* out) {
    out[0] = get_pipe_num_packets(from);
    out[1] = get_pipe_max_packets(from);
    out[2] = is_valid_reserve_id(CLK_NULL_RESERVE_ID);
    out[3] = is_valid_reserve_id(reserve_read_pipe(from, out[0] + 1));
  }
  kernel void put_runs(write_only pipe Odd to) {
    local reserve_id_t shared;
    const reserve_id_t own = work_group_reserve_write_pipe(to, get_local_size(0));
    if (get_local_id(0) == 0) shared = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    const Odd packet = {{get_group_id(0), get_local_id(0), 7}};
    write_pipe(to, shared, get_local_id(0), &packet);
    work_group_commit_write_pipe(to, shared);
  }
  kernel void get_runs(read_only pipe Odd from, global Odd* out) {
    const reserve_id_t run = sub_group_reserve_read_pipe(from, get_sub_group_size());
    Odd packet;
    if (is_valid_reserve_id(run)) read_pipe(from, run, get_sub_group_local_id(), &packet);
    sub_group_commit_read_pipe(from, run);
    if (packet.bytes[1] % get_sub_group_size() == get_sub_group_local_id()) {
      out[packet.bytes[0] * 64 + packet.bytes[1]] = packet;
    }
  })";

class Pipes : public testing::Test {
 protected:
  void SetUp() override {
    if (!IsCruller() && !DeviceValue<cl_bool>(CL_DEVICE_PIPE_SUPPORT)) GTEST_SKIP() << "No pipes";
    program_ = BuildProgram(kSource, "-cl-std=CL2.0");
  }

  static Memory MakePipe(cl_uint packet_bytes, cl_uint capacity) {
    return Memory(Create(clCreatePipe, TheContext(), 0, packet_bytes, capacity, nullptr));
  }

  // Returns the first `items` integers of the kernel's second argument.
  template <typename... Rest>
  std::vector<int> Run(const char* name, size_t items, size_t count, const Memory& pipe,
                       Rest... rest) {
    const Kernel kernel = MakeKernel(program_, name);
    const Memory out = MakeBuffer(std::vector<int>(count));
    SetArguments(kernel, pipe, out, rest...);
    Launch(kernel, {items});
    return ReadBuffer<int>(out, count);
  }

  Program program_;
};

TEST_F(Pipes, HoldExactlyTheirCapacityEachTimeRound) {
  constexpr int kCapacity = 300;
  const Memory pipe = MakePipe(4, kCapacity);
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(Run("put", 200, 1, pipe, 0)[0], 200);
    EXPECT_EQ(Run("measure", 1, 4, pipe), (std::vector{200, kCapacity, 0, 0}));
    EXPECT_EQ(Run("put", 2048, 1, pipe, 1000)[0], 100);

    std::vector<int> first = Run("get", 200, 200, pipe), wanted(200);
    std::ranges::sort(first);
    std::iota(wanted.begin(), wanted.end(), 0);
    EXPECT_EQ(first, wanted);
    const std::vector<int> rest = Run("get", 2048, 2048, pipe);
    EXPECT_EQ(std::ranges::count_if(rest, [](int each) { return each >= 1000; }), 100);
    EXPECT_EQ(std::ranges::count(rest, -1), 1948);
  }
}

TEST_F(Pipes, AGroupsPacketsStayTogether) {
  constexpr size_t kItems = 320;
  const Memory pipe = MakePipe(3, kItems), out = MakeBuffer(Bytes(3 * kItems));
  const Kernel put = MakeKernel(program_, "put_runs"), get = MakeKernel(program_, "get_runs");
  SetArguments(put, pipe);
  SetArguments(get, pipe, out);
  Launch(put, {kItems}, {64});
  Launch(get, {kItems}, {64});
  Bytes wanted;
  for (size_t i = 0; i < kItems; ++i)
    wanted.insert(wanted.end(), {uint8_t(i / 64), uint8_t(i % 64), 7});
  EXPECT_EQ(ReadBuffer(out, wanted.size()), wanted);
}

TEST_F(Pipes, AreNoBuffers) {
  const Memory pipe = MakePipe(4, 5), buffer = MakeBuffer(4);
  EXPECT_EQ(Query<cl_uint>(clGetPipeInfo, pipe, CL_PIPE_MAX_PACKETS), 5);
  EXPECT_EQ(Query<cl_uint>(clGetMemObjectInfo, pipe, CL_MEM_TYPE), CL_MEM_OBJECT_PIPE);
  EXPECT_EQ(clGetPipeInfo(buffer, CL_PIPE_PACKET_SIZE, 0, nullptr, nullptr), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(CreationError(clCreatePipe, TheContext(), 0, 0, 4, nullptr), CL_INVALID_PIPE_SIZE);
  const Kernel kernel = MakeKernel(program_, "get");
  EXPECT_EQ(clSetKernelArg(kernel, 0, sizeof(void*), buffer.list()), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(clSetKernelArg(kernel, 1, sizeof(void*), pipe.list()), CL_INVALID_MEM_OBJECT);
  const int zero = 0;
  EXPECT_EQ(clEnqueueFillBuffer(TheQueue(), pipe, &zero, 4, 0, 4, NO_EVENTS),
            CL_INVALID_MEM_OBJECT);
}

}  // namespace
}  // namespace cruller::conformance
