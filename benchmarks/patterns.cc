// Measures what programs do around their kernels, as pattern/NAME/BYTES: temporaries, small and
// pinned transfers, maps and shared virtual memory. wait/processor_time/MICROSECONDS is the
// processor time that a wait of about so long takes.
#include <chrono>
#include <ctime>
#include <memory>
#include <stdexcept>

#include "benchmarks/measure.h"
#include "conformance/harness/model.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;
using benchmark::State;

constexpr size_t kSmallBytes = 4 << 10, kPictureBytes = 32 << 20, kLargeBytes = 256 << 20;

Kernel MakeStamp() {
  return MakeKernel(BuildProgram("kernel void stamp(global uint* p) { p[get_global_id(0)] = 1; }"),
                    "stamp");
}

void* Map(cl_mem buffer, cl_map_flags flags, size_t size_bytes) {
  cl_int error = CL_SUCCESS;
  void* const start = clEnqueueMapBuffer(TheQueue(), buffer, CL_TRUE, flags, 0, size_bytes, 0,
                                         nullptr, nullptr, &error);
  CHECK_CL(error);
  return start;
}

void Unmap(cl_mem buffer, void* start) {
  CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), buffer, start, 0, nullptr, nullptr));
}

// Made, written by a kernel, read and released, with no wait in between.
void TemporaryBuffer(State& state, size_t size_bytes) {
  const Kernel stamp = MakeStamp();
  const Memory kept = MakeBuffer(4);
  TimeCommand(state, [&] {
    const Memory temporary = MakeBuffer(size_bytes);
    SetArguments(stamp, temporary);
    Launch(stamp, {size_bytes / 4});
    CHECK_CL(clEnqueueCopyBuffer(TheQueue(), temporary, kept, size_bytes - 4, 0, 4, 0, nullptr,
                                 nullptr));
  });
}

void TemporaryImage(State& state, size_t size_bytes) {
  const Kernel paint = MakeKernel(BuildProgram(R"(
      kernel void paint(write_only image2d_t image) {
        write_imagef(image, (int2)(get_global_id(0), get_global_id(1)), 0.5f);
      })"),
                                  "paint");
  const cl_image_format format = {CL_RGBA, CL_FLOAT};
  const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 2048, size_bytes / 16 / 2048};
  TimeCommand(state, [&] {
    cl_int error = CL_SUCCESS;
    const Memory image(clCreateImage(TheContext(), 0, &format, &shape, nullptr, &error));
    CHECK_CL(error);
    SetArguments(paint, image);
    Launch(paint, {shape.image_width, shape.image_height});
  });
}

void TimeTransfer(State& state, bool writes, void* host, size_t size_bytes) {
  const Memory buffer = MakeBuffer(Bytes(size_bytes, 1));
  TimeCommand(state, [&] {
    CHECK_CL(writes ? clEnqueueWriteBuffer(TheQueue(), buffer, CL_TRUE, 0, size_bytes, host, 0,
                                           nullptr, nullptr)
                    : clEnqueueReadBuffer(TheQueue(), buffer, CL_TRUE, 0, size_bytes, host, 0,
                                          nullptr, nullptr));
  });
}

void RegisterTransfers(bool writes) {
  const std::string name = writes ? "write" : "read";
  RegisterCase("pattern/" + name, [=](State& state, size_t size_bytes) {
    TimeTransfer(state, writes, Bytes(size_bytes, 1).data(), size_bytes);
  })->Arg(kSmallBytes);
  RegisterCase("pattern/pinned_" + name, [=](State& state, size_t size_bytes) {
    cl_int error = CL_SUCCESS;
    const Memory pinned(
        clCreateBuffer(TheContext(), CL_MEM_ALLOC_HOST_PTR, size_bytes, nullptr, &error));
    CHECK_CL(error);
    void* const host = Map(pinned, CL_MAP_READ | CL_MAP_WRITE, size_bytes);
    TimeTransfer(state, writes, host, size_bytes);
    Unmap(pinned, host);
  })->Arg(kLargeBytes);
}

// New parameters for each launch, with no wait.
void WriteAndLaunch(State& state, size_t size_bytes) {
  const Kernel stamp = MakeStamp();
  const Bytes parameters(size_bytes, 1);
  const Memory buffer = MakeBuffer(parameters);
  SetArguments(stamp, buffer);
  TimeCommand(state, [&] {
    CHECK_CL(clEnqueueWriteBuffer(TheQueue(), buffer, CL_FALSE, 0, size_bytes, parameters.data(), 0,
                                  nullptr, nullptr));
    Launch(stamp, {size_bytes / 4});
  });
}

void MapResult(State& state, size_t size_bytes) {
  const Kernel stamp = MakeStamp();
  const Memory buffer = MakeBuffer(size_bytes);
  SetArguments(stamp, buffer);
  TimeCommand(state, [&] {
    Launch(stamp, {size_bytes / 4});
    Unmap(buffer, Map(buffer, CL_MAP_READ, size_bytes));
  });
}

void KernelOnSharedMemory(State& state, size_t size_bytes) {
  const auto free = [](void* start) { clSVMFree(TheContext(), start); };
  const std::unique_ptr<void, decltype(free)> shared(
      clSVMAlloc(TheContext(), CL_MEM_READ_WRITE, size_bytes, 0));
  if (shared == nullptr) throw std::runtime_error("clSVMAlloc failed");
  const Kernel stamp = MakeStamp();
  CHECK_CL(clSetKernelArgSVMPointer(stamp, 0, shared.get()));
  TimeCommand(state, [&] { Launch(stamp, {size_bytes / 4}); });
}

void ProcessorTimeOfWait(State& state, size_t microseconds) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
      kernel void dawdle(global float* p, int steps) {
        float x = *p;
        for (int i = 0; i < steps; ++i) x = x * x + 0.1f;
        *p = x;
      })"),
                                   "dawdle");
  const Memory buffer = MakeBuffer(std::vector<float>{0});
  const auto run = [&](int steps) {
    const auto start = std::chrono::steady_clock::now();
    SetArguments(kernel, buffer, steps);
    Launch(kernel, {1});
    CHECK_CL(clFinish(TheQueue()));
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start);
  };
  constexpr int kTrialSteps = 1 << 20;
  run(kTrialSteps);
  const int steps = kTrialSteps * (microseconds / run(kTrialSteps).count());
  for (auto _ : state) {
    const std::clock_t start = std::clock();
    run(steps);
    state.SetIterationTime(double(std::clock() - start) / CLOCKS_PER_SEC);
  }
}

}  // namespace

void RegisterCases() {
  RegisterCase("pattern/temporary_buffer", TemporaryBuffer)->Arg(kSmallBytes)->Arg(kPictureBytes);
  RegisterCase("pattern/temporary_image", TemporaryImage)->Arg(kPictureBytes);
  for (const bool writes : {false, true}) RegisterTransfers(writes);
  RegisterCase("pattern/write_and_launch", WriteAndLaunch)->Arg(kSmallBytes);
  RegisterCase("pattern/map_a_result", MapResult)->Arg(kLargeBytes);
  RegisterCase("pattern/kernel_on_shared_memory", KernelOnSharedMemory)->Arg(kLargeBytes);
  RegisterCase("wait/processor_time", ProcessorTimeOfWait)->Arg(100'000);
}

}  // namespace cruller::benchmarks
