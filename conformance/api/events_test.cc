// The order of commands, and what their events tell: waits, callbacks, failures and times.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

constexpr cl_command_queue_properties kOutOfOrder = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

// The status with which a callback is called.
std::future<cl_int> Listen(cl_event event, cl_int trigger = CL_COMPLETE) {
  auto* const promise = new std::promise<cl_int>;
  std::future<cl_int> status = promise->get_future();
  CHECK_CL(clSetEventCallback(
      event, trigger,
      [](cl_event, cl_int given, void* data) {
        std::unique_ptr<std::promise<cl_int>>(static_cast<std::promise<cl_int>*>(data))
            ->set_value(given);
      },
      promise));
  return status;
}

TEST(Events, AUserEventHoldsBackAnInOrderQueue) {
  const Queue queue = MakeQueue();
  const Memory buffer = MakeBuffer(std::vector<int>{0, 0});
  const Event gate = MakeUserEvent();
  const Event first = Store(queue, buffer, 0, 1, {gate}), second = Store(queue, buffer, 1, 2);
  CHECK_CL(clFlush(queue));
  EXPECT_EQ(ReadBuffer<int>(buffer, 2), (std::vector{0, 0}));
  EXPECT_GT(StatusOf(second), CL_RUNNING);
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK_CL(clWaitForEvents(1, second.list()));
  EXPECT_EQ(StatusOf(first), CL_COMPLETE);
  EXPECT_EQ(ReadBuffer<int>(buffer, 2), (std::vector{1, 2}));
}

TEST(Events, AnOutOfOrderQueuePassesAMarkerButNotABarrier) {
  const Queue queue = MakeQueue(kOutOfOrder);
  const Memory buffer = MakeBuffer(std::vector<int>{0, 0, 0});
  const Event gate = MakeUserEvent();
  Store(queue, buffer, 0, 1, {gate});
  Event marker;
  CHECK_CL(clEnqueueMarkerWithWaitList(queue, 0, nullptr, marker.out()));
  const Event passing = Store(queue, buffer, 1, 2);
  CHECK_CL(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
  const Event held = Store(queue, buffer, 2, 3);
  CHECK_CL(clWaitForEvents(1, passing.list()));
  EXPECT_EQ(ReadBuffer<int>(buffer, 3), (std::vector{0, 2, 0}));
  EXPECT_GT(StatusOf(marker), CL_COMPLETE);
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK_CL(clFinish(queue));
  EXPECT_EQ(StatusOf(marker), CL_COMPLETE);
  EXPECT_EQ(ReadBuffer<int>(buffer, 3), (std::vector{1, 2, 3}));
}

TEST(Events, AFailedUserEventFailsWhatWaitsForIt) {
  const Queue queue = MakeQueue(), other_queue = MakeQueue();
  const Memory buffer = MakeBuffer(std::vector<int>{0, 0, 0});
  const Event gate = MakeUserEvent();
  int calls = 0;
  const auto count = [](cl_event, cl_int, void* data) { ++*static_cast<int*>(data); };
  CHECK_CL(clSetEventCallback(gate, CL_COMPLETE, count, &calls));
  const Event direct = Store(queue, buffer, 0, 1, {gate});
  const Event indirect = Store(queue, buffer, 1, 2, {direct});
  const Event remote = Store(other_queue, buffer, 2, 3, {indirect});
  std::future<cl_int> gate_status = Listen(gate), remote_status = Listen(remote);

  CHECK_CL(clSetUserEventStatus(gate, -77));
  EXPECT_EQ(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
  EXPECT_EQ(gate_status.get(), -77);
  EXPECT_LT(remote_status.get(), 0);
  for (const cl_event event : {gate.get(), direct.get(), indirect.get(), remote.get()}) {
    EXPECT_EQ(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    EXPECT_LT(StatusOf(event), 0);
  }
  int value = 9;
  EXPECT_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 1, gate.list(), nullptr),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(value, 9);
  EXPECT_EQ(calls, 1);
  Store(queue, buffer, 1, 5);
  CHECK_CL(clFinish(queue));
  EXPECT_EQ(ReadBuffer<int>(buffer, 3), (std::vector{0, 5, 0}));
}

TEST(Events, FlushedCommandsEndWithoutAWait) {
  const Queue queue = MakeQueue();
  const Memory buffer = MakeBuffer(4);
  const Event gate = MakeUserEvent();
  Store(queue, buffer, 0, 42, {gate});
  int value = 0;
  Event read;
  CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &value, 0, nullptr, read.out()));
  std::future<cl_int> submitted = Listen(read, CL_SUBMITTED), running = Listen(read, CL_RUNNING),
                      complete = Listen(read);
  CHECK_CL(clFlush(queue));
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(submitted.get(), CL_SUBMITTED);
  EXPECT_EQ(running.get(), CL_RUNNING);
  EXPECT_EQ(complete.get(), CL_COMPLETE);
  EXPECT_EQ(value, 42);
  EXPECT_EQ(Listen(read).get(), CL_COMPLETE);
}

TEST(Events, PollingSeesTheEnd) {
  const Memory buffer = MakeBuffer(4);
  const Event event = Store(TheQueue(), buffer, 0, 1);
  CHECK_CL(clFlush(TheQueue()));
  while (StatusOf(event) > CL_COMPLETE) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(StatusOf(event), CL_COMPLETE);
}

TEST(Events, ACallbackMayEnqueueAndRelease) {
  struct Chain {
    Queue queue = MakeQueue();
    Memory buffer = MakeBuffer(4);
    Event done = MakeUserEvent();
    int links = 0;

    static void Extend(cl_event ended, cl_int, void* data) {
      Chain& chain = *static_cast<Chain*>(data);
      clReleaseEvent(ended);
      if (chain.links == 100) {
        clSetUserEventStatus(chain.done, CL_COMPLETE);
        return;
      }
      const cl_command_queue queue = chain.queue;
      clRetainCommandQueue(queue);
      const Event next = Store(queue, chain.buffer, 0, ++chain.links);
      clRetainEvent(next);
      clSetEventCallback(next, CL_COMPLETE, Extend, data);
      clReleaseCommandQueue(queue);  // It flushes.
    }
  } chain;
  Chain::Extend(Create(clCreateUserEvent, TheContext()), CL_COMPLETE, &chain);
  CHECK_CL(clWaitForEvents(1, chain.done.list()));
  EXPECT_EQ(ReadBuffer<int>(chain.buffer, 1)[0], 100);
}

TEST(Events, ProfilingTimesAreInOrder) {
  const Queue queue = MakeQueue(CL_QUEUE_PROFILING_ENABLE);
  const Memory buffer = MakeBuffer(1 << 16);
  Bytes host(1 << 16);
  const Event gate = MakeUserEvent();
  Event events[3] = {Store(queue, buffer, 0, 1, {gate})};
  CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, host.size(), &host[0], 0, nullptr,
                               events[1].out()));
  CHECK_CL(clEnqueueMarkerWithWaitList(queue, 0, nullptr, events[2].out()));
  const Event unprofiled = Store(TheQueue(), buffer, 1, 1);
  CHECK_CL(clFinish(TheQueue()));
  for (const cl_event event : {events[0].get(), gate.get(), unprofiled.get()}) {
    EXPECT_EQ(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 0, nullptr, nullptr),
              CL_PROFILING_INFO_NOT_AVAILABLE);
  }
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK_CL(clFinish(queue));
  cl_ulong previous_end = 0;
  for (const Event& event : events) {
    std::vector<cl_ulong> times;
    for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE;
         ++name) {
      times.push_back(Query<cl_ulong>(clGetEventProfilingInfo, event, name));
    }
    EXPECT_GT(times[0], 0u);
    EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
    EXPECT_GE(times[2], previous_end);
    previous_end = times[3];
  }
}

// Each command moves a number from one cell to another, after the last commands to touch either.
TEST(Events, RandomGraphsOverSeveralQueues) {
  constexpr size_t kCells = 8;
  Random random;
  const Queue queues[] = {MakeQueue(), MakeQueue(), MakeQueue(kOutOfOrder), MakeQueue(kOutOfOrder)};
  std::vector<int> model(kCells);
  const Memory buffer = MakeBuffer(model);
  std::vector<Event> last(kCells), gates;
  std::vector<int> seen(600), expected(600);
  for (size_t i = 0; i < kCells; ++i) last[i] = Store(queues[0], buffer, i, model[i] = i);
  for (size_t step = 0; step < seen.size(); ++step) {
    const cl_command_queue queue = queues[random.Below(4)];
    const size_t from = random.Below(kCells), to = (from + random.Between(1, kCells - 1)) % kCells;
    std::vector<cl_event> after = {last[from], last[to]};
    if (random.Below(40) == 0) after.push_back(gates.emplace_back(MakeUserEvent()));
    Event event;
    if (const size_t kind = random.Below(4); kind == 0) {
      event = Store(queue, buffer, to, model[to] = 100 + step, after);
    } else if (kind == 1) {
      expected[step] = model[from];
      CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 4 * from, 4, &seen[step], after.size(),
                                   &after[0], event.out()));
    } else {
      model[to] = model[from];
      CHECK_CL(clEnqueueCopyBuffer(queue, buffer, buffer, 4 * from, 4 * to, 4, after.size(),
                                   &after[0], event.out()));
    }
    CHECK_CL(clRetainEvent(event));
    last[from] = Event(event.get());
    last[to] = std::move(event);
    if (random.Below(8) == 0) CHECK_CL(clFlush(queue));
  }
  std::jthread opener([&] {
    for (; !gates.empty(); gates.pop_back()) clSetUserEventStatus(gates.back(), CL_COMPLETE);
  });
  for (const Queue& queue : queues) CHECK_CL(clFlush(queue));
  for (const Queue& queue : queues) CHECK_CL(clFinish(queue));
  EXPECT_EQ(seen, expected);
  EXPECT_EQ(ReadBuffer<int>(buffer, kCells), model);
}

}  // namespace
}  // namespace cruller::conformance
