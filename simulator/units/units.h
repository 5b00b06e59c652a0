// The shared functions that reach memory: the data port and the sampler.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/status.h"
#include "hardware/messages/message.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/units/footprint.h"

namespace cruller::simulator {

class Bindings;
class Checks;

// The operands of one send. The spans have the lengths that the descriptors give, and the
// response may overlap the payloads. Disabled lanes of the response keep their values.
struct Send {
  std::span<const std::byte> payload;
  std::span<const std::byte> second_payload;
  std::span<std::byte> response;
  uint32_t lanes = 0;  // Bit 0 is the instruction's first channel, after masks and predicate.
  std::span<std::byte> local_memory;   // The thread's group's.
  hardware::Bound first_private;       // Lane 0's stateless addresses, if the dispatch has bounds.
  std::array<uint32_t, 3> group = {};  // The thread's, which says where a pixel shader writes.
  // The same operands, with each byte's origin in place of its value. Null unless those are
  // followed.
  const Send* origins = nullptr;
  uint64_t* cache_lines = nullptr;  // If given, gains the lines that the message touches.
  // Given with it, and gains the most dwords that the message needs of one bank of local memory.
  uint64_t* local_bank_turns = nullptr;
};

// Each host thread makes its own for a dispatch, which must outlive it.
class Units {
 public:
  explicit Units(const Dispatch& dispatch);
  ~Units();

  // Runs any message but a barrier or an end of thread. An error is a fault of the dispatch.
  absl::Status Execute(const hardware::Message& message, const Send& send);

  // The lane of the message that the last fault belongs to.
  int faulting_lane() const;
  // Null unless the dispatch has its accesses checked.
  Checks* checks() const;

  const Footprint& footprint() const;
  Bindings& bindings() { return *bindings_; }

 private:
  std::unique_ptr<Bindings> bindings_;
};

}  // namespace cruller::simulator
