// Decides how a blit runs: which kernel, over what range, in how many dispatches.
#pragma once

#include <array>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "backend/program/program.h"
#include "driver/blit/blitter.h"
#include "kernels/parameters.h"

namespace cruller::blit {

// One side of a blit: a buffer, an image or a pattern.
struct Side {
  hal::BufferRef buffer;
  std::shared_ptr<hal::Image> image;  // Opaque: a view counts as its buffer.
  kernels::Place place = {};
  uint32_t pattern_bytes = 0;  // Of a fill's source.
  uint32_t access_bytes = 0;   // PTX: if not 0, the one size at which the image may be accessed.
};

Side ToSide(const Box& box);

// The last two are leaner, and only Gen has them.
enum class Loop { kGeneral, kNarrow, kOneRow };

// One dispatch.
struct Step {
  Side source;
  Side destination;
  // What names the kernel. A pattern's grain is the length to which it is repeated.
  uint32_t source_grain_bytes = 0;
  uint32_t destination_grain_bytes = 0;
  Loop loop = Loop::kGeneral;
  kernels::Walk walk = {};
  hal::Size3 global_size = {};
  std::array<uint32_t, 3> group_size = {};
};

// No dispatch moves more: about a tenth of a second on the slowest part, far from the kernel's
// hang check. It also keeps offsets within a row in 31 bits.
inline constexpr uint64_t kMaxStepBytes = uint64_t{1} << 29;

// Visits the steps of a blit, stopping at the first error. `max_step_bytes` is a multiple of the
// longest pattern.
absl::Status Plan(program::Target target, Side source, Side destination, Region region,
                  absl::FunctionRef<absl::Status(const Step&)> visit,
                  uint64_t max_step_bytes = kMaxStepBytes);

}  // namespace cruller::blit
