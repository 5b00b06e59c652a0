#include "driver/cuda/queue/clock.h"

#include <chrono>
#include <utility>

#include "support/status.h"

namespace cruller::cuda {

using HostClock = std::chrono::steady_clock;

struct Clock::Anchor {
  OwnedEvent event;
  HostClock::time_point time;  // Just after the event, so that no timestamp is early.
};

namespace {

// The clocks drift apart, and CUDA gives the time since the anchor as a float.
constexpr std::chrono::seconds kAnchorLifetime(1);

class Timestamp : public hal::Timestamp {
 public:
  Timestamp(const Context& context, std::shared_ptr<const Clock::Anchor> anchor, OwnedEvent event)
      : context_(context), anchor_(std::move(anchor)), event_(std::move(event)) {}

  absl::StatusOr<uint64_t> Nanoseconds() override {
    const Context::Scope scope(context_);
    float milliseconds = 0;
    RETURN_IF_ERROR(CUDA_CALL(context_.library(), cuEventElapsedTime, &milliseconds,
                              anchor_->event.get(), event_.get()));
    const auto elapsed = std::chrono::round<std::chrono::nanoseconds>(
        std::chrono::duration<double, std::milli>(milliseconds));
    return (anchor_->time.time_since_epoch() + elapsed).count();
  }

 private:
  const Context& context_;
  const std::shared_ptr<const Clock::Anchor> anchor_;
  const OwnedEvent event_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Clock::Anchor>> Clock::RecentAnchor() {
  const std::lock_guard lock(mutex_);
  if (anchor_ == nullptr || HostClock::now() - anchor_->time > kAnchorLifetime) {
    ASSIGN_OR_RETURN(OwnedEvent event, RecordEvent(context_, context_.setup_stream(), 0));
    // Waking from one of CUDA's own waits would add to every timestamp.
    Result result;
    while ((result = context_.library().cuEventQuery(event.get())) == Result::kNotReady) {
    }
    RETURN_IF_ERROR(context_.library().ToStatus(result, "cuEventQuery"));
    anchor_ = std::make_shared<Anchor>(Anchor{std::move(event), HostClock::now()});
  }
  return anchor_;
}

absl::StatusOr<std::shared_ptr<hal::Timestamp>> Clock::RecordTimestamp(StreamHandle stream) {
  ASSIGN_OR_RETURN(auto anchor, RecentAnchor());
  ASSIGN_OR_RETURN(OwnedEvent event, RecordEvent(context_, stream, 0));
  return std::make_shared<Timestamp>(context_, std::move(anchor), std::move(event));
}

}  // namespace cruller::cuda
