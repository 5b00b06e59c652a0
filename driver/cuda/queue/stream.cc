#include "driver/cuda/queue/stream.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "support/status.h"

namespace cruller::cuda {
namespace {

// A burst lasts while the mean gap between commands is at most this, about two of CUDA's launches.
constexpr std::chrono::nanoseconds kBurstGap = std::chrono::microseconds(8);
// Short gaps make up for a long one, up to this: the driver pauses to retire finished commands.
constexpr std::chrono::nanoseconds kMaxCredit = std::chrono::microseconds(200);
// After this gap, what is held back starts.
constexpr std::chrono::microseconds kIdleGap(50);
// Polling goes on through shorter pauses, since starting it again is a system call.
constexpr std::chrono::milliseconds kPollingGap(2);

constexpr size_t kShortestBurst = 4;
constexpr size_t kShortestChain = 3;
constexpr size_t kLongestChain = 32;

}  // namespace

absl::StatusOr<std::shared_ptr<Stream>> Stream::Create(Pools& pools, Poller& poller,
                                                       hal::Priority priority) {
  std::shared_ptr<Stream> stream(new Stream(pools, poller));
  // A lesser number is more urgent, and 0, the least urgent, is what other streams have.
  RETURN_IF_ERROR(CUDA_CALL(pools.context().library(), cuStreamCreateWithPriority,
                            stream->handle_.receive(), kStreamNonBlocking,
                            -1 - static_cast<int>(priority)));
  return stream;
}

absl::Status Stream::Launch(const KernelLaunch& launch) {
  const std::lock_guard lock(mutex_);
  NoteArrival();
  if (!MayHold(launch)) {
    StartHeld();
    return NoteOutcome(LaunchAlone(launch));
  }
  held_.push_back(launch);
  if (held_.size() >= burst_length_ / 2) StartHeld();
  return NoteOutcome(absl::OkStatus());
}

absl::Status Stream::Call(absl::FunctionRef<absl::Status(StreamHandle)> call) {
  const std::lock_guard lock(mutex_);
  NoteArrival();
  StartHeld();
  return NoteOutcome(call(handle_.get()));
}

absl::StatusOr<OwnedEvent> Stream::Submit() {
  const std::lock_guard lock(mutex_);
  StartHeld();
  RETURN_IF_ERROR(std::exchange(failure_, absl::OkStatus()));
  auto event = RecordEvent(pools_.context(), handle_.get(), kEventDisableTiming);
  last_return_ = Now();
  return event;
}

void Stream::Close() {
  const Context::Scope scope(pools_.context());
  std::unique_lock lock(mutex_);
  StartHeld();
  const auto chains = std::exchange(chains_by_length_, {});
  lock.unlock();
  pools_.context().library().cuStreamSynchronize(handle_.get());
  in_flight_.ReleaseThrough(in_flight_.NextSerial() - 1);
}

bool Stream::IsInBurst() const { return burst_length_ >= kShortestBurst; }

void Stream::NoteArrival() {
  const size_t length = burst_length_;
  if (length == 0) credit_ = {};
  credit_ = std::min(credit_ + kBurstGap - (Now() - last_return_), kMaxCredit);
  burst_length_ = credit_.count() < 0 ? 0 : std::min(length + 1, 2 * kLongestChain);
}

absl::Status Stream::NoteOutcome(absl::Status status) {
  if (!status.ok()) EndBurst();
  last_return_ = Now();
  return status;
}

// Private memory is allocated by the launch, and a lack of it is that command's own error.
bool Stream::MayHold(const KernelLaunch& launch) {
  if (!IsInBurst() || launch.has_private_memory) return false;
  is_polled_ = is_polled_ || poller_.Add([weak = weak_from_this()] {
    const std::shared_ptr<Stream> stream = weak.lock();
    return stream && stream->StartOverdue();
  });
  return is_polled_;
}

absl::Status Stream::LaunchAlone(const KernelLaunch& launch) {
  return launch.Describe([&](const KernelNode& node) {
    return pools_.MakingRoom([&] {
      return CUDA_CALL(pools_.context().library(), cuLaunchKernel, node.function, node.grid[0],
                       node.grid[1], node.grid[2], node.block[0], node.block[1], node.block[2],
                       node.shared_bytes, handle_.get(), node.parameters, node.extra);
    });
  });
}

absl::StatusOr<Chain*> Stream::ChainOfHeld() {
  std::unique_ptr<Chain>& chain = chains_by_length_[held_.size()];
  if (chain) {
    RETURN_IF_ERROR(chain->Replace(held_));
  } else {
    ASSIGN_OR_RETURN(chain, Chain::Create(pools_, held_));
  }
  return chain.get();
}

// A chain takes memory on the GPU, which the application may have used up.
void Stream::StartHeld() {
  try {
    if (Chain* chain = held_.size() >= kShortestChain ? ChainOfHeld().value_or(nullptr) : nullptr) {
      failure_.Update(chain->Start(handle_.get()));
    } else {
      for (const KernelLaunch& launch : held_) failure_.Update(LaunchAlone(launch));
    }
  } catch (const std::bad_alloc&) {
    failure_.Update(absl::ResourceExhaustedError(""));  // A message would need memory.
  }
  held_.clear();
}

bool Stream::StartOverdue() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return true;
  const HostClock::duration gap = Now() - last_return_;
  if (gap > kIdleGap && !held_.empty()) {
    const Context::Scope scope(pools_.context());
    StartHeld();
  }
  return is_polled_ = gap < kPollingGap;
}

}  // namespace cruller::cuda
