// A CUDA stream that gathers a burst of launches into chains.
//
// A launch takes CUDA several microseconds, which is longer than many kernels run. So while
// commands arrive faster than that, launches are held back and started together. The first few of a
// burst are not, and the chains then double in length, so that the GPU has work meanwhile.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "driver/cuda/queue/chain.h"
#include "driver/cuda/queue/in_flight.h"
#include "driver/cuda/queue/poller.h"
#include "driver/hal/queue.h"
#include "support/mutex.h"

namespace cruller::cuda {

// Any thread may use it. The context must be current in the calls that return a status.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  // `poller` starts the end of a burst if no other call does.
  static absl::StatusOr<std::shared_ptr<Stream>> Create(Pools& pools, Poller& poller,
                                                        hal::Priority priority);

  absl::Status Launch(const KernelLaunch& launch);
  // Lets `call` put anything else in the stream, after all that came before.
  absl::Status Call(absl::FunctionRef<absl::Status(StreamHandle)> call);
  // Records an event, unless a launch that was held back has failed since the last call.
  absl::StatusOr<OwnedEvent> Submit();
  // Waits for all its work, and lets go of what that used. It takes no more.
  void Close();

  // Whether a launch would now be held back, and a `Call` would cut a chain short.
  bool IsInBurst() const;
  // Says that the application is waiting for the GPU, and so has no more commands at hand.
  void EndBurst() { burst_length_ = 0; }

  InFlight& in_flight() { return in_flight_; }

 private:
  using HostClock = std::chrono::steady_clock;

  Stream(Pools& pools, Poller& poller) : pools_(pools), poller_(poller), handle_(pools.context()) {}

  HostClock::time_point Now() const { return pools_.context().library().now(); }

  // These need the lock.
  void NoteArrival();
  absl::Status NoteOutcome(absl::Status status);
  bool MayHold(const KernelLaunch& launch);
  absl::Status LaunchAlone(const KernelLaunch& launch);
  absl::StatusOr<Chain*> ChainOfHeld();
  void StartHeld();

  // Returns whether to be called again.
  bool StartOverdue();

  Pools& pools_;
  Poller& poller_;
  InFlight in_flight_;
  std::atomic<size_t> burst_length_ = 0;

  Mutex mutex_;
  Owned<StreamHandle, &Library::cuStreamDestroy> handle_;
  HostClock::time_point last_return_;   // From a call that added to it.
  std::chrono::nanoseconds credit_{0};  // By how much the burst is ahead of the slowest pace.
  std::vector<KernelLaunch> held_;
  bool is_polled_ = false;
  absl::Status failure_;  // Of a launch that was held back.
  std::map<size_t, std::unique_ptr<Chain>> chains_by_length_;
};

}  // namespace cruller::cuda
