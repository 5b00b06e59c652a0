#include "driver/cuda/queue.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "driver/cuda/launcher.h"
#include "driver/cuda/memory/image.h"
#include "driver/cuda/memory/memory.h"
#include "support/mutex.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

// CUDA's own waits either spin throughout, or need an interrupt that slows every submission. So a
// wait spins at first, and then sleeps for a small share of the time it has taken.
constexpr std::chrono::nanoseconds kSpinTime = std::chrono::milliseconds(1);
constexpr std::chrono::nanoseconds kLongestSleep = std::chrono::milliseconds(2);
constexpr int kWaitToSleepRatio = 128;
// Past this many submissions that nobody has waited for, the queue looks for finished ones itself.
constexpr size_t kMaxUncheckedSubmissions = 64;

using Resources = std::vector<std::shared_ptr<const void>>;

// Keeps what submitted commands use until a fence shows that they have finished.
class InFlight {
 public:
  // Returns the submission's serial number.
  uint64_t Add(Resources resources) {
    const std::lock_guard lock(mutex_);
    submissions_.push_back(std::move(resources));
    return released_count_ + submissions_.size();
  }

  void ReleaseThrough(uint64_t serial) {
    std::vector<Resources> finished;  // Freed outside the lock, since freeing waits for the GPU.
    const std::lock_guard lock(mutex_);
    for (; released_count_ < serial; ++released_count_) {
      finished.push_back(std::move(submissions_.front()));
      submissions_.pop_front();
    }
  }

 private:
  Mutex mutex_;
  std::deque<Resources> submissions_;
  uint64_t released_count_ = 0;
};

class Fence : public hal::Fence {
 public:
  Fence(const Context& context, OwnedEvent event, std::shared_ptr<InFlight> in_flight,
        uint64_t serial, std::chrono::nanoseconds spin_time)
      : context_(context),
        event_(std::move(event)),
        in_flight_(std::move(in_flight)),
        serial_(serial),
        spin_time_(spin_time) {}

  bool IsSignalled() override {
    const Context::Scope scope(context_);
    if (context_.library().cuEventQuery(event_.get()) == Result::kNotReady) return false;
    in_flight_->ReleaseThrough(serial_);
    return true;
  }

  absl::Status Wait() override {
    const Library& cuda = context_.library();
    const Context::Scope scope(context_);
    const auto start = std::chrono::steady_clock::now();
    Result result;
    while ((result = cuda.cuEventQuery(event_.get())) == Result::kNotReady) {
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited > spin_time_) {
        std::this_thread::sleep_for(std::min(waited / kWaitToSleepRatio, kLongestSleep));
      }
    }
    in_flight_->ReleaseThrough(serial_);
    return cuda.ToStatus(result, "waiting for the GPU");
  }

 private:
  const Context& context_;
  const OwnedEvent event_;
  const std::shared_ptr<InFlight> in_flight_;
  const uint64_t serial_;
  const std::chrono::nanoseconds spin_time_;
};

DeviceAddress AddressOf(const hal::BufferRef& buffer) {
  return buffer.memory->device_address() + buffer.offset_bytes;
}

class Queue : public hal::Queue {
 public:
  Queue(Pools& pools, Clock& clock, const std::array<uint32_t, 3>& max_grid, OwnedStream stream,
        hal::QueueHints hints)
      : context_(pools.context()),
        clock_(clock),
        launcher_(pools, max_grid),
        spin_time_(hints.saves_power ? std::chrono::nanoseconds(0) : kSpinTime),
        stream_(std::move(stream)) {}

  ~Queue() override {
    const Context::Scope scope(context_);
    context_.library().cuStreamSynchronize(stream_.get());
    in_flight_->ReleaseThrough(last_serial_);
  }

  absl::Status Record(const hal::Dispatch& dispatch) override {
    const Context::Scope scope(context_);
    RETURN_IF_ERROR(Use(dispatch));
    return launcher_.Launch(dispatch, stream_.get());
  }

  absl::Status Replay(const std::shared_ptr<hal::Recording>& recording) override {
    const auto& graph = static_cast<const Graph&>(*recording);
    const Context::Scope scope(context_);
    unsubmitted_.push_back(recording);
    RETURN_IF_ERROR(Use(graph.resources()));
    return CUDA_CALL(context_.library(), cuGraphLaunch, graph.handle(), stream_.get());
  }

  absl::Status RecordTransfer(const hal::BufferRef& source, const hal::BufferRef& destination,
                              uint64_t size_bytes) override {
    const auto* from = dynamic_cast<const Memory*>(source.memory.get());
    if (from == nullptr) return absl::UnimplementedError("the source is not on an NVIDIA GPU");
    const Library& cuda = context_.library();
    const Context::Scope scope(context_);
    if (&from->context() == &context_) {
      RETURN_IF_ERROR(Use(source.memory));
    } else {
      // Between GPUs that cannot reach each other, CUDA goes through the host.
      cuda.cuCtxEnablePeerAccess(from->context().handle(), 0);
      unsubmitted_.push_back(source.memory);
    }
    RETURN_IF_ERROR(Use(destination.memory));
    return CUDA_CALL(cuda, cuMemcpyAsync, AddressOf(destination), AddressOf(source), size_bytes,
                     stream_.get());
  }

  absl::Status RecordUpdate(std::span<const std::byte> bytes,
                            const hal::BufferRef& destination) override {
    const Context::Scope scope(context_);
    RETURN_IF_ERROR(Use(destination.memory));
    // CUDA would read pinned bytes only later, and would take a mirror's address for the GPU's.
    block_.assign(bytes.begin(), bytes.end());
    return CUDA_CALL(context_.library(), cuMemcpyHtoDAsync, AddressOf(destination), block_.data(),
                     block_.size(), stream_.get());
  }

  absl::StatusOr<std::shared_ptr<hal::Timestamp>> RecordTimestamp() override {
    return clock_.RecordTimestamp(stream_.get());
  }

  absl::StatusOr<std::shared_ptr<hal::Fence>> Submit() override {
    const Context::Scope scope(context_);
    ASSIGN_OR_RETURN(OwnedEvent event, RecordEvent(context_, stream_.get(), kEventDisableTiming));
    last_serial_ = in_flight_->Add(std::exchange(unsubmitted_, {}));
    auto fence =
        std::make_shared<Fence>(context_, std::move(event), in_flight_, last_serial_, spin_time_);
    if (last_serial_ % kMaxUncheckedSubmissions == 0 && (!watched_ || watched_->IsSignalled())) {
      watched_ = fence;
    }
    return fence;
  }

 private:
  // These ready resources for the next command, and keep them until it has finished.
  absl::Status Use(const std::shared_ptr<hal::Memory>& memory) {
    if (memory == nullptr) return absl::OkStatus();
    unsubmitted_.push_back(memory);
    return static_cast<Memory&>(*memory).PrepareFor(stream_.get());
  }

  absl::Status Use(std::span<const hal::Argument> arguments) {
    for (const hal::Argument& argument : arguments) {
      if (const auto* buffer = std::get_if<hal::BufferRef>(&argument)) {
        RETURN_IF_ERROR(Use(buffer->memory));
      } else if (const auto* image = std::get_if<std::shared_ptr<hal::Image>>(&argument)) {
        unsubmitted_.push_back(*image);
        RETURN_IF_ERROR(static_cast<Image&>(**image).PrepareFor(stream_.get()));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Use(const hal::Dispatch& dispatch) {
    unsubmitted_.push_back(dispatch.executable);
    RETURN_IF_ERROR(Use(dispatch.arguments));
    for (const auto& memory : dispatch.indirect) RETURN_IF_ERROR(Use(memory));
    RETURN_IF_ERROR(Use(dispatch.enqueue_log.memory));
    return Use(dispatch.printf_buffer.memory);
  }

  const Context& context_;
  Clock& clock_;
  Launcher launcher_;
  const std::chrono::nanoseconds spin_time_;
  const OwnedStream stream_;
  std::vector<std::byte> block_;

  Resources unsubmitted_;
  const std::shared_ptr<InFlight> in_flight_ = std::make_shared<InFlight>();
  uint64_t last_serial_ = 0;
  std::shared_ptr<Fence> watched_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<hal::Queue>> CreateQueue(Pools& pools, Clock& clock,
                                                        const std::array<uint32_t, 3>& max_grid,
                                                        hal::QueueHints hints) {
  const Context& context = pools.context();
  const Context::Scope scope(context);
  OwnedStream stream(context);
  // A lesser number is more urgent, and 0, the least urgent, is what other streams have.
  const int priority = -1 - static_cast<int>(hints.priority);
  RETURN_IF_ERROR(CUDA_CALL(context.library(), cuStreamCreateWithPriority, stream.receive(),
                            kStreamNonBlocking, priority));
  return std::make_unique<Queue>(pools, clock, max_grid, std::move(stream), hints);
}

}  // namespace cruller::cuda
