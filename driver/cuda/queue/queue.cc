#include "driver/cuda/queue/queue.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#include "driver/cuda/memory/image.h"
#include "driver/cuda/memory/memory.h"
#include "driver/cuda/queue/recording.h"
#include "driver/cuda/queue/stream.h"
#include "support/arithmetic.h"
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
// The pinned memory from which kernels deliver small writes is taken in blocks of this size.
constexpr uint64_t kUpdateBlockBytes = 8 * hal::kMaxUpdateBytes;
constexpr uint64_t kUpdateAlignmentBytes = 128;

class Fence : public hal::Fence {
 public:
  Fence(const Context& context, OwnedEvent event, std::shared_ptr<Stream> stream, uint64_t serial,
        std::chrono::nanoseconds spin_time)
      : context_(context),
        event_(std::move(event)),
        stream_(std::move(stream)),
        serial_(serial),
        spin_time_(spin_time) {}

  bool IsSignalled() override {
    const Context::Scope scope(context_);
    if (context_.library().cuEventQuery(event_.get()) == Result::kNotReady) return false;
    stream_->in_flight().ReleaseThrough(serial_);
    return true;
  }

  absl::Status Wait() override {
    const Library& cuda = context_.library();
    const Context::Scope scope(context_);
    const auto start = std::chrono::steady_clock::now();
    Result result;
    while ((result = cuda.cuEventQuery(event_.get())) == Result::kNotReady) {
      stream_->EndBurst();
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited > spin_time_) {
        std::this_thread::sleep_for(std::min(waited / kWaitToSleepRatio, kLongestSleep));
      }
    }
    stream_->in_flight().ReleaseThrough(serial_);
    return cuda.ToStatus(result, "waiting for the GPU");
  }

 private:
  const Context& context_;
  const OwnedEvent event_;
  const std::shared_ptr<Stream> stream_;
  const uint64_t serial_;
  const std::chrono::nanoseconds spin_time_;
};

DeviceAddress AddressOf(const hal::BufferRef& buffer) {
  return buffer.memory->device_address() + buffer.offset_bytes;
}

class Queue : public hal::Queue {
 public:
  Queue(const QueueServices& services, std::shared_ptr<Stream> stream, hal::QueueHints hints)
      : services_(services),
        context_(services.pools.context()),
        spin_time_(hints.saves_power ? std::chrono::nanoseconds(0) : kSpinTime),
        stream_(std::move(stream)) {}

  ~Queue() override { stream_->Close(); }

  absl::Status Record(const hal::Dispatch& dispatch) override {
    const Context::Scope scope(context_);
    RETURN_IF_ERROR(Use(dispatch));
    return ForEachKernelLaunch(dispatch, services_.max_grid,
                               [&](const KernelLaunch& launch) { return stream_->Launch(launch); });
  }

  absl::Status Replay(const std::shared_ptr<hal::Recording>& recording) override {
    const auto& own = static_cast<const Recording&>(*recording);
    const Context::Scope scope(context_);
    unsubmitted_.push_back(recording);
    RETURN_IF_ERROR(Use(own.resources()));
    return stream_->Call([&](StreamHandle stream) { return own.chain().Start(stream); });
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
    return stream_->Call([&](StreamHandle stream) {
      return CUDA_CALL(cuda, cuMemcpyAsync, AddressOf(destination), AddressOf(source), size_bytes,
                       stream);
    });
  }

  absl::Status RecordUpdate(std::span<const std::byte> bytes,
                            const hal::BufferRef& destination) override {
    const Context::Scope scope(context_);
    RETURN_IF_ERROR(Use(destination.memory));
    if (stream_->IsInBurst()) return UpdateByKernel(bytes, AddressOf(destination));
    // CUDA would read pinned bytes only later, and would take a mirror's address for the GPU's.
    pageable_.assign(bytes.begin(), bytes.end());
    return stream_->Call([&](StreamHandle stream) {
      return CUDA_CALL(context_.library(), cuMemcpyHtoDAsync, AddressOf(destination),
                       pageable_.data(), pageable_.size(), stream);
    });
  }

  absl::StatusOr<std::shared_ptr<hal::Timestamp>> RecordTimestamp() override {
    const Context::Scope scope(context_);
    std::shared_ptr<hal::Timestamp> timestamp;
    RETURN_IF_ERROR(stream_->Call([&](StreamHandle stream) -> absl::Status {
      ASSIGN_OR_RETURN(timestamp, services_.clock.RecordTimestamp(stream));
      return absl::OkStatus();
    }));
    return timestamp;
  }

  absl::StatusOr<std::shared_ptr<hal::Fence>> Submit() override {
    const Context::Scope scope(context_);
    ASSIGN_OR_RETURN(OwnedEvent event, stream_->Submit());
    const uint64_t serial = stream_->in_flight().Add(std::exchange(unsubmitted_, {}));
    auto fence = std::make_shared<Fence>(context_, std::move(event), stream_, serial, spin_time_);
    if (serial % kMaxUncheckedSubmissions == 0 && (!watched_ || watched_->IsSignalled())) {
      watched_ = fence;
    }
    return fence;
  }

 private:
  // Slower than CUDA's own copy when it is alone, but it need not end a chain.
  absl::Status UpdateByKernel(std::span<const std::byte> bytes, DeviceAddress destination) {
    if (!updates_ || updates_used_bytes_ + bytes.size() > kUpdateBlockBytes) {
      ASSIGN_OR_RETURN(updates_, services_.pools.TakePinnedBlock(kUpdateBlockBytes));
      updates_used_bytes_ = 0;
    }
    unsubmitted_.push_back(updates_);
    const uint64_t offset_bytes = updates_used_bytes_;
    updates_used_bytes_ += AlignUp(bytes.size(), kUpdateAlignmentBytes);
    std::memcpy(updates_->start() + offset_bytes, bytes.data(), bytes.size());
    return services_.chores.Copy(updates_->address + offset_bytes, destination, bytes.size(),
                                 *stream_);
  }

  // These ready resources for the next command, and keep them until it has finished.
  absl::Status Use(const std::shared_ptr<hal::Memory>& memory) {
    if (memory == nullptr) return absl::OkStatus();
    unsubmitted_.push_back(memory);
    DeferredClear* const clear = static_cast<Memory&>(*memory).deferred_clear();
    if (clear == nullptr) return absl::OkStatus();
    return clear->Precede(*stream_, [&] { return services_.chores.Clear(memory, *stream_); });
  }

  absl::Status Use(const std::shared_ptr<hal::Image>& image) {
    unsubmitted_.push_back(image);
    if (image->description().is_view()) return Use(image->description().view.memory);
    return static_cast<Image&>(*image).deferred_clear().Precede(
        *stream_, [&] { return services_.chores.Clear(image, *stream_); });
  }

  absl::Status Use(std::span<const hal::Argument> arguments) {
    for (const hal::Argument& argument : arguments) {
      if (const auto* buffer = std::get_if<hal::BufferRef>(&argument)) {
        RETURN_IF_ERROR(Use(buffer->memory));
      } else if (const auto* image = std::get_if<std::shared_ptr<hal::Image>>(&argument)) {
        RETURN_IF_ERROR(Use(*image));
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

  const QueueServices services_;
  const Context& context_;
  const std::chrono::nanoseconds spin_time_;
  const std::shared_ptr<Stream> stream_;
  InFlight::Resources unsubmitted_;
  std::shared_ptr<Fence> watched_;

  // The bytes of small writes.
  std::vector<std::byte> pageable_;
  std::shared_ptr<PinnedBlock> updates_;
  uint64_t updates_used_bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<hal::Queue>> CreateQueue(const QueueServices& services,
                                                        hal::QueueHints hints) {
  const Context::Scope scope(services.pools.context());
  ASSIGN_OR_RETURN(auto stream, Stream::Create(services.pools, services.poller, hints.priority));
  return std::make_unique<Queue>(services, std::move(stream), hints);
}

}  // namespace cruller::cuda
