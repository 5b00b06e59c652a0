// Hands each message to its unit.
#include "simulator/units/units.h"

#include <atomic>

#include "simulator/units/bindings.h"
#include "simulator/units/request.h"

namespace cruller::simulator {

Units::Units(const Dispatch& dispatch) : bindings_(std::make_unique<Bindings>(dispatch)) {}
Units::~Units() = default;

absl::Status Units::Execute(const hardware::Message& message, const Send& send) {
  using enum hardware::MessageKind;
  Request request(message, send);
  switch (message.kind) {
    case kByteScattered:
    case kScattered:
    case kUntyped:
    case kBlock:
    case kScratch:
    case kAtomic:
      return RunUntyped(request, *bindings_);
    default:
      break;
  }
  // Texels are always defined.
  if (send.origins != nullptr) std::ranges::fill(send.origins->response, std::byte{0});
  switch (message.kind) {
    case kTyped:
    case kTypedAtomic:
      return RunTyped(request, *bindings_);
    case kRenderTarget:
      return RunRenderTarget(request, *bindings_);
    case kMediaBlock:
      return RunMediaBlock(request, *bindings_);
    case kSampler:
      return RunSampler(request, *bindings_);
    case kFence:
      if (checks() != nullptr) checks()->Fence();
      std::atomic_thread_fence(std::memory_order_seq_cst);
      return absl::OkStatus();
    default:
      break;
  }
  return absl::InternalError("no memory unit takes this message: " + hardware::Describe(message));
}

int Units::faulting_lane() const {
  return checks() && checks()->fatal() ? checks()->fatal_lane() : bindings_->faulting_lane();
}

Checks* Units::checks() const { return bindings_->checks(); }
const Footprint& Units::footprint() const { return bindings_->footprint(); }

}  // namespace cruller::simulator
