// One host thread's share of a dispatch: the EU threads and local memory of one group at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/eu/definedness.h"
#include "simulator/eu/interpreter.h"
#include "simulator/eu/origins.h"
#include "simulator/eu/profile.h"
#include "simulator/units/units.h"

namespace cruller::simulator {

// Outlives dispatches, so that its memory is allocated once.
class Worker {
 public:
  // Joins a dispatch. Workers with different numbers use different scratch slots.
  void Begin(const Dispatch& dispatch, int number, Profile* profile);
  bool has_begun() const { return units_.has_value(); }
  // What it has written and sampled since it began.
  const Footprint& footprint() const { return units_->footprint(); }
  // Null unless accesses are checked.
  const Checks* checks() const { return units_->checks(); }
  void End() { units_.reset(); }

  // Makes the threads ready to start the group with this linear index.
  Group& StartGroup(uint64_t index);

  // Runs the threads of the started group in turn, until all have ended or `stopped` says so.
  absl::Status Interpret(const Kernel& kernel, const Interpreter& interpreter,
                         absl::FunctionRef<bool()> stopped);
  // Where `Interpret` found a fault.
  const std::optional<hardware::ThreadFault>& thread_fault() const { return thread_fault_; }

 private:
  void StartThread(Thread& thread);
  absl::Status Locate(const absl::Status& fault, const Kernel& kernel, const Thread& thread);

  Group group_;
  std::optional<hardware::ThreadFault> thread_fault_;
  std::optional<Units> units_;
  std::vector<Thread> threads_;
  std::vector<Definedness> definedness_;
  std::vector<Origins> origins_;
  std::vector<std::byte> local_memory_;
  std::vector<Thread*> running_;
};

}  // namespace cruller::simulator
