// Coarse-grained shared virtual memory.
#include <gtest/gtest.h>

#include <cstring>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

template <typename T>
class Shared {
 public:
  explicit Shared(const std::vector<T>& values)
      : count_(values.size()),
        data_(static_cast<T*>(clSVMAlloc(TheContext(), CL_MEM_READ_WRITE, size_bytes(), 0))) {
    if (data_ == nullptr) throw std::runtime_error("clSVMAlloc failed");
    Write(values);
  }
  Shared(const Shared&) = delete;
  ~Shared() {
    clFinish(TheQueue());
    clSVMFree(TheContext(), data_);
  }

  T* data() const { return data_; }
  size_t size_bytes() const { return count_ * sizeof(T); }

  void Write(const std::vector<T>& values) const {
    CHECK_CL(clEnqueueSVMMap(TheQueue(), CL_TRUE, CL_MAP_WRITE, data_, size_bytes(), NO_EVENTS));
    std::copy(values.begin(), values.end(), data_);
    CHECK_CL(clEnqueueSVMUnmap(TheQueue(), data_, NO_EVENTS));
  }

  std::vector<T> Read() const {
    CHECK_CL(clEnqueueSVMMap(TheQueue(), CL_TRUE, CL_MAP_READ, data_, size_bytes(), NO_EVENTS));
    std::vector<T> values(data_, data_ + count_);
    CHECK_CL(clEnqueueSVMUnmap(TheQueue(), data_, NO_EVENTS));
    return values;
  }

 private:
  const size_t count_;
  T* const data_;
};

using Integers = std::vector<int>;

Kernel AddTo(const void* pointer, int amount) {
  Kernel add = MakeAddKernel();
  CHECK_CL(clSetKernelArgSVMPointer(add, 0, pointer));
  CHECK_CL(clSetKernelArg(add, 1, sizeof(amount), &amount));
  return add;
}

class SharedMemory : public testing::Test {
  void SetUp() override {
    if (HasSharedMemory()) return;
    int from = 1, to = 0;
    ASSERT_EQ(clSVMAlloc(TheContext(), 0, sizeof(int), 0), nullptr);
    ASSERT_EQ(clEnqueueSVMMemcpy(TheQueue(), CL_TRUE, &to, &from, sizeof(int), NO_EVENTS),
              CL_INVALID_OPERATION);
    GTEST_SKIP() << "The device has no shared virtual memory";
  }
};

TEST_F(SharedMemory, IsCoarseGrained) {
  EXPECT_TRUE(DeviceValue<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES) &
              CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
}

TEST_F(SharedMemory, HostAndKernelTakeTurns) {
  const Shared<int> shared({1, 2, 3, 4, 5});
  const Kernel add = AddTo(shared.data() + 1, 10);
  Launch(add, {3});
  EXPECT_EQ(shared.Read(), (Integers{1, 12, 13, 14, 5}));
  shared.Write({5, 4, 3, 2, 1});
  Launch(add, {4});
  EXPECT_EQ(shared.Read(), (Integers{5, 14, 13, 12, 11}));
}

TEST_F(SharedMemory, AKernelSeesTheHostsAddresses) {
  const Program program = BuildProgram(R"(
      kernel void k(global ulong* out, constant int* middle, global int* end, global int* none) {
        out[0] = (ulong)out, out[1] = (ulong)middle, out[2] = (ulong)end, out[3] = (ulong)none;
        out[4] = *middle + end[-1];
      })");
  const Kernel kernel = MakeKernel(program, "k");
  const Shared<uintptr_t> out({1, 1, 1, 1, 1});
  const Shared<int> first(Integers(1024, 3)), second(Integers(1024, 4));
  const void* const pointers[] = {out.data(), first.data() + 3, second.data() + 1024, nullptr};
  std::vector<uintptr_t> expected;
  for (const void* pointer : pointers) {
    CHECK_CL(clSetKernelArgSVMPointer(kernel, expected.size(), pointer));
    expected.push_back(reinterpret_cast<uintptr_t>(pointer));
  }
  expected.push_back(7);
  Launch(kernel, {1});
  EXPECT_EQ(out.Read(), expected);
}

TEST_F(SharedMemory, AClonedKernelFollowsAListAcrossAllocations) {
  struct Node {
    const Node* next;
    cl_long value;
  };
  const Program program = BuildProgram(R"(
      typedef struct Node { struct Node* next; long value; } Node;
      kernel void k(global Node* head) {
        Node own = {head, 1000};
        long sum = 0;
        for (Node* node = &own; node; node = node->next) sum += node->value * (to_global(node) ? 1 : 2);
        head->value = sum;
      })",
                                       "-cl-std=CL3.0");
  const Shared<Node> last({{}, {nullptr, 100}}), middle({{last.data() + 1, 20}}),
      head({{middle.data(), 3}});
  const Kernel kernel = MakeKernel(program, "k");
  const void* const others[] = {middle.data(), last.data() + 1};
  CHECK_CL(clSetKernelArgSVMPointer(kernel, 0, head.data()));
  CHECK_CL(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(others), others));
  Launch(Kernel(Create(clCloneKernel, kernel)), {1});
  EXPECT_EQ(head.Read()[0].value, 2123);
}

TEST_F(SharedMemory, CopiesBetweenEveryKindOfMemory) {
  constexpr size_t kBytes = 3 << 20;
  Random random;
  for (const int kinds : {0, 1, 2, 3}) {
    Bytes source = random.Data(kBytes), destination(kBytes), expected(kBytes);
    const Shared<uint8_t> shared_source(source), shared_destination(destination);
    const uint8_t* const from = kinds & 1 ? shared_source.data() : source.data();
    uint8_t* const to = kinds & 2 ? shared_destination.data() : destination.data();
    for (const size_t size : {size_t{2} << 20, size_t{4097}, size_t{1}, size_t{0}}) {
      const size_t x = random.Below(kBytes - size), y = random.Below(kBytes - size);
      CHECK_CL(clEnqueueSVMMemcpy(TheQueue(), CL_FALSE, to + y, from + x, size, NO_EVENTS));
      std::memcpy(&expected[y], &source[x], size);
    }
    CHECK_CL(clFinish(TheQueue()));
    EXPECT_TRUE((kinds & 2 ? shared_destination.Read() : destination) == expected) << kinds;
  }
}

TEST_F(SharedMemory, FillsWithEverySizeOfPattern) {
  Random random;
  Bytes expected = random.Data(20'000);
  const Shared<uint8_t> shared(expected);
  for (size_t size = 1; size <= 128; size *= 2) {
    const Bytes pattern = random.Data(size);
    const size_t begin = random.Below(50) * size, length = random.Between(1, 100) * size;
    CHECK_CL(clEnqueueSVMMemFill(TheQueue(), shared.data() + begin, pattern.data(), size, length,
                                 NO_EVENTS));
    for (size_t i = 0; i < length; ++i) expected[begin + i] = pattern[i % size];
    EXPECT_EQ(shared.Read(), expected) << size;
  }
}

TEST_F(SharedMemory, ABufferOfItIsTheSameMemory) {
  const Shared<int> shared(Integers(1024, 1));
  int* const start = shared.data() + 256;
  const Memory buffer(Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, 2048, start));
  const cl_buffer_region region = {1024, 8};
  const Memory part(Create(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region));
  EXPECT_TRUE(Query<cl_bool>(clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER));
  EXPECT_TRUE(Query<cl_bool>(clGetMemObjectInfo, part, CL_MEM_USES_SVM_POINTER));
  EXPECT_FALSE(Query<cl_bool>(clGetMemObjectInfo, MakeBuffer(4), CL_MEM_USES_SVM_POINTER));
  EXPECT_EQ(Query<size_t>(clGetMemObjectInfo, buffer, CL_MEM_OFFSET), 0);
  EXPECT_EQ(Query<size_t>(clGetMemObjectInfo, part, CL_MEM_OFFSET), 1024);

  const Kernel add = MakeAddKernel();
  SetArguments(add, part, 10);
  Launch(add, {2});
  Launch(AddTo(start + 257, 100), {1});
  EXPECT_EQ(ReadBuffer<int>(part, 2), (Integers{11, 111}));
  EXPECT_EQ(shared.Read()[512], 11);
  void* const mapped =
      Create(clEnqueueMapBuffer, TheQueue(), part, CL_TRUE, CL_MAP_READ, 4, 4, NO_EVENTS);
  EXPECT_EQ(mapped, start + 257);
  CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), part, mapped, NO_EVENTS));
  EXPECT_EQ(CreationError(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, 4097, shared.data()),
            CL_INVALID_BUFFER_SIZE);
}

TEST_F(SharedMemory, CommandsWaitTheirTurnAndHaveTheirTypes) {
  const Shared<int> shared({0, 0});
  void* start = shared.data();
  const void* range = start;
  const int value = 7;
  const Queue queue = MakeQueue(CL_QUEUE_PROFILING_ENABLE);
  const Event gate = MakeUserEvent();
  Event events[6];
  CHECK_CL(clEnqueueSVMMemFill(queue, start, &value, 4, 4, 1, gate.list(), events[0].out()));
  CHECK_CL(clEnqueueSVMMemcpy(queue, CL_FALSE, shared.data() + 1, start, 4, 0, nullptr,
                              events[1].out()));
  CHECK_CL(clEnqueueSVMMigrateMem(queue, 1, &range, nullptr, 0, 0, nullptr, events[2].out()));
  CHECK_CL(clEnqueueSVMMap(queue, CL_FALSE, CL_MAP_READ, start, 8, 0, nullptr, events[3].out()));
  CHECK_CL(clEnqueueSVMUnmap(queue, start, 0, nullptr, events[4].out()));
  int seen = 0;
  const auto look = [](cl_command_queue, cl_uint count, void* pointers[], void* result) {
    *static_cast<int*>(result) = static_cast<int*>(pointers[count - 1])[1];
  };
  CHECK_CL(clEnqueueSVMFree(queue, 1, &start, look, &seen, 0, nullptr, events[5].out()));
  start = nullptr;
  EXPECT_GT(StatusOf(events[5]), CL_COMPLETE);
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK_CL(clFinish(queue));
  EXPECT_EQ(seen, 7);
  EXPECT_EQ(shared.Read(), (Integers{7, 7}));  // It was the callback's to free.

  const cl_command_type types[] = {CL_COMMAND_SVM_MEMFILL,     CL_COMMAND_SVM_MEMCPY,
                                   CL_COMMAND_SVM_MIGRATE_MEM, CL_COMMAND_SVM_MAP,
                                   CL_COMMAND_SVM_UNMAP,       CL_COMMAND_SVM_FREE};
  for (size_t i = 0; i < std::size(types); ++i) {
    EXPECT_EQ(Query<cl_command_type>(clGetEventInfo, events[i], CL_EVENT_COMMAND_TYPE), types[i]);
  }
}

TEST_F(SharedMemory, AnEnqueuedFreeFollowsTheKernelThatUsesIt) {
  for (int round = 0; round < 20; ++round) {
    void* start = clSVMAlloc(TheContext(), 0, 1 << 16, 128);
    int result = 0;
    CHECK_CL(clEnqueueSVMMemFill(TheQueue(), start, &round, 4, 1 << 16, NO_EVENTS));
    const Kernel add = AddTo(start, 5);
    Launch(add, {1 << 14});
    CHECK_CL(clEnqueueSVMMemcpy(TheQueue(), CL_FALSE, &result, start, 4, NO_EVENTS));
    CHECK_CL(clEnqueueSVMFree(TheQueue(), 1, &start, nullptr, nullptr, NO_EVENTS));
    CHECK_CL(clFinish(TheQueue()));
    EXPECT_EQ(result, round + 5);
    EXPECT_EQ(clEnqueueTask(TheQueue(), add, NO_EVENTS), CL_INVALID_KERNEL_ARGS);
  }
}

TEST_F(SharedMemory, RefusesBadAllocations) {
  const auto largest = DeviceValue<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  EXPECT_EQ(clSVMAlloc(TheContext(), 0, 0, 0), nullptr);
  EXPECT_EQ(clSVMAlloc(TheContext(), 0, largest + 1, 0), nullptr);
  EXPECT_EQ(clSVMAlloc(TheContext(), 0, 64, 24), nullptr);
  EXPECT_EQ(clSVMAlloc(TheContext(), CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 64, 0), nullptr);
  EXPECT_EQ(clSVMAlloc(TheContext(), CL_MEM_SVM_ATOMICS, 64, 0), nullptr);
  EXPECT_EQ(clSVMAlloc(TheContext(), CL_MEM_USE_HOST_PTR, 64, 0), nullptr);
  clSVMFree(TheContext(), nullptr);
}

TEST_F(SharedMemory, RefusesBadCommandsAndChangesNothing) {
  const Shared<int> shared({1, 2, 3, 4});
  int* const p = shared.data();
  const cl_command_queue q = TheQueue();
  cl_long own[4] = {};
  const void* range = p;
  const size_t too_long = 17;
  EXPECT_EQ(clEnqueueSVMMemcpy(q, CL_TRUE, p + 1, p, 8, NO_EVENTS), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueSVMMemcpy(q, CL_TRUE, p, own, 17, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMMemcpy(q, CL_TRUE, p, nullptr, 4, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMMemFill(q, p + 1, own, 8, 8, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMMemFill(q, p, own, 3, 6, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMMemFill(q, p, own, 4, SIZE_MAX - 3, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMMap(q, CL_TRUE, CL_MAP_READ, p, 0, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMMap(q, CL_TRUE, 0x80, p, 4, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMUnmap(q, nullptr, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMMigrateMem(q, 1, &range, &too_long, 0, NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueSVMFree(q, 1, nullptr, nullptr, nullptr, NO_EVENTS), CL_INVALID_VALUE);

  const Kernel add = MakeAddKernel();
  const cl_bool yes = CL_TRUE;
  EXPECT_EQ(clSetKernelArgSVMPointer(add, 0, own), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArgSVMPointer(add, 1, p), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArgSVMPointer(add, 2, p), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(clSetKernelExecInfo(add, CL_KERNEL_EXEC_INFO_SVM_PTRS, 7, &range), CL_INVALID_VALUE);
  EXPECT_EQ(clSetKernelExecInfo(add, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, sizeof(yes), &yes),
            CL_INVALID_OPERATION);
  EXPECT_EQ(shared.Read(), (Integers{1, 2, 3, 4}));
}

}  // namespace
}  // namespace cruller::conformance
