// Times 100 small kernels, enqueued one by one as replay/enqueue, and as one command buffer as
// replay/buffer. The counter own_us is the processor time of the program's own thread.
#include <ctime>
#include <functional>

#include "benchmarks/measure.h"
#include "conformance/extensions/command_buffer.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;

constexpr size_t kItems = 256;

double ThreadMicroseconds() {
  timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

// `run` adds 1 to each item `count` times.
void Measure(benchmark::State& state, cl_mem data, size_t count, const std::function<void()>& run) {
  int runs = 0;
  const double start_us = ThreadMicroseconds();
  TimeCommand(state, [&] {
    run();
    ++runs;
  });
  state.counters["own_us"] = (ThreadMicroseconds() - start_us) / runs;
  if (ReadBuffer<int>(data, kItems) != std::vector<int>(kItems, runs * count)) {
    throw std::runtime_error("the sums are wrong");
  }
}

}  // namespace

void RegisterCases() {
  RegisterCase("replay/enqueue", [](benchmark::State& state, size_t count) {
    const Memory data = MakeBuffer(std::vector<int>(kItems));
    const Kernel add = MakeAddKernel();
    SetArguments(add, data, 1);
    Measure(state, data, count, [&] {
      for (size_t i = 0; i < count; ++i)
        CHECK_CL(clEnqueueNDRangeKernel(TheQueue(), add, 1, nullptr, &kItems, nullptr, NO_EVENTS));
    });
  })->Arg(100);
  RegisterCase("replay/buffer", [](benchmark::State& state, size_t count) {
    const Memory data = MakeBuffer(std::vector<int>(kItems));
    const Kernel add = MakeAddKernel();
    SetArguments(add, data, 1);
    const CommandBuffer commands;
    for (size_t i = 0; i < count; ++i) commands.Launch(add, {kItems});
    commands.Finalize();
    Measure(state, data, count, [&] { commands.Enqueue(); });
  })->Arg(100);
}

}  // namespace cruller::benchmarks
