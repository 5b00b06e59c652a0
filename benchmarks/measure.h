// What the benchmarks of a driver share: `main`, and how a case is timed.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>

namespace cruller::benchmarks {

// Each program defines this, and `main` calls it.
void RegisterCases();

// `run` gets the case's size. If it throws, the case is reported as skipped.
benchmark::internal::Benchmark* RegisterCase(
    const std::string& name, const std::function<void(benchmark::State&, size_t)>& run);

// Times the command in batches of about 10 ms, so that a short one is not just the wait for it.
void TimeCommand(benchmark::State& state, const std::function<void()>& enqueue);

}  // namespace cruller::benchmarks
