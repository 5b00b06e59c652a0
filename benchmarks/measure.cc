#include "benchmarks/measure.h"

#include <charconv>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string_view>

#include "conformance/harness/harness.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;

// Takes --device=N, the device's place among all that the ICD loader finds.
bool ApplyFlag(std::string_view flag) {
  if (!flag.starts_with("--device=")) return false;
  size_t index = 0;
  const auto [end, error] = std::from_chars(flag.begin() + flag.find('=') + 1, flag.end(), index);
  SelectDevice(index);
  return error == std::errc() && end == flag.end();
}

void DescribeDevice() {
  char platform[256] = {};
  CHECK_CL(clGetPlatformInfo(ThePlatform(), CL_PLATFORM_NAME, sizeof(platform), platform, nullptr));
  benchmark::AddCustomContext("platform", platform);
  benchmark::AddCustomContext("device", DeviceText(CL_DEVICE_NAME));
}

}  // namespace

benchmark::internal::Benchmark* RegisterCase(
    const std::string& name, const std::function<void(benchmark::State&, size_t)>& run) {
  const auto run_or_skip = [run](benchmark::State& state) {
    try {
      run(state, state.range(0));
    } catch (const std::runtime_error& error) {
      state.SkipWithError(error.what());
    }
  };
  return benchmark::RegisterBenchmark(name.c_str(), run_or_skip)
      ->Iterations(5)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

void TimeCommand(benchmark::State& state, const std::function<void()>& enqueue) {
  const auto seconds_each = [&](int count) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) enqueue();
    CHECK_CL(clFinish(TheQueue()));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
  };
  seconds_each(1);
  const int count = 1 + static_cast<int>(0.01 / seconds_each(1));
  for (auto _ : state) state.SetIterationTime(seconds_each(count));
}

}  // namespace cruller::benchmarks

int main(int argc, char** argv) {
  using namespace cruller::benchmarks;
  benchmark::Initialize(&argc, argv);
  for (int i = 1; i < argc; ++i) {
    if (ApplyFlag(argv[i])) continue;
    std::fprintf(stderr, "'%s' is not --device=N or a Google Benchmark flag\n", argv[i]);
    return 2;
  }
  try {
    DescribeDevice();
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "There is no OpenCL device to measure: %s\n", error.what());
    return 1;
  }
  RegisterCases();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
