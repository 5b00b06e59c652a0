// Measures how the driver's own work grows with the number of commands, events, maps and queues.
// The time is the processor's, over all threads. A case is named growth/WHAT/COUNT.
#include <fstream>
#include <string>
#include <vector>

#include "benchmarks/measure.h"
#include "conformance/harness/harness.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;

Queue MakeQueue(cl_command_queue_properties flags) {
  cl_int creating = CL_SUCCESS;
  Queue queue(clCreateCommandQueue(TheContext(), TheDevice(), flags, &creating));
  CHECK_CL(creating);
  return queue;
}

std::vector<Event> MakeGates(size_t count) {
  std::vector<Event> gates;
  while (gates.size() < count) gates.emplace_back(clCreateUserEvent(TheContext(), nullptr));
  return gates;
}

void Fill(cl_command_queue queue, cl_mem buffer, const std::vector<cl_event>& after = {}) {
  const int pattern = 1;
  CHECK_CL(clEnqueueFillBuffer(queue, buffer, &pattern, sizeof(pattern), 0, sizeof(pattern),
                               after.size(), after.empty() ? nullptr : after.data(), nullptr));
}

// Each command has a gate of its own, and the last opens first.
void BlockedCommands(benchmark::State&, size_t count) {
  const Queue queue = MakeQueue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Memory buffer = MakeBuffer(4);
  std::vector<Event> gates = MakeGates(count);
  for (const Event& gate : gates) Fill(queue, buffer, {gate});
  for (; !gates.empty(); gates.pop_back())
    CHECK_CL(clSetUserEventStatus(gates.back(), CL_COMPLETE));
  CHECK_CL(clFinish(queue));
}

void LongWaitList(benchmark::State&, size_t count) {
  const Memory buffer = MakeBuffer(4);
  const std::vector<Event> gates = MakeGates(count);
  Fill(TheQueue(), buffer, {gates.begin(), gates.end()});
  for (const Event& gate : gates) CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK_CL(clFinish(TheQueue()));
}

void OpenMaps(benchmark::State&, size_t count) {
  const Memory buffer = MakeBuffer(count);
  std::vector<void*> maps;
  for (size_t i = 0; i < count; ++i) {
    maps.push_back(clEnqueueMapBuffer(TheQueue(), buffer, CL_TRUE, CL_MAP_READ, i, 1, 0, nullptr,
                                      nullptr, nullptr));
  }
  for (void* const map : maps) {
    CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), buffer, map, 0, nullptr, nullptr));
  }
  CHECK_CL(clFinish(TheQueue()));
}

int ThreadCount() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "Threads:";) continue;
  int count = 0;
  status >> count;
  return count;
}

// A first kernel keeps the device busy meanwhile.
void FlushedQueues(benchmark::State& state, size_t count) {
  static const cl_kernel busy = [] {
    const Program program = BuildProgram(
        "kernel void run(volatile global int* p) { for (int i = 0; i < 100000; ++i) *p = i; }");
    return clCreateKernel(program, "run", nullptr);
  }();
  const Memory buffer = MakeBuffer(4);
  std::vector<Queue> queues;
  while (queues.size() < count) queues.push_back(MakeQueue(0));
  SetArguments(busy, buffer);
  Launch(busy, {count});
  CHECK_CL(clFlush(TheQueue()));
  for (const Queue& queue : queues) {
    Fill(queue, buffer);
    CHECK_CL(clFlush(queue));
  }
  state.counters["threads"] = ThreadCount();
  for (const Queue& queue : queues) CHECK_CL(clFinish(queue));
  CHECK_CL(clFinish(TheQueue()));
}

void RegisterGrowth(const std::string& name, void (*run)(benchmark::State&, size_t), int count) {
  RegisterCase("growth/" + name,
               [run](benchmark::State& state, size_t size) {
                 run(state, 1);  // What is done only once is not growth.
                 for (auto _ : state) run(state, size);
               })
      ->Arg(count)
      ->Arg(10 * count)
      ->Iterations(1)
      ->MeasureProcessCPUTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace

void RegisterCases() {
  RegisterGrowth("blocked_commands", BlockedCommands, 4000);
  RegisterGrowth("wait_list", LongWaitList, 4000);
  RegisterGrowth("open_maps", OpenMaps, 4000);
  RegisterGrowth("flushed_queues", FlushedQueues, 100);
}

}  // namespace cruller::benchmarks
