// All that lowering knows of a target. It asks for a property, and never which target it has.
#pragma once

#include <cstdint>
#include <span>

namespace cruller::lowering {

struct TargetInfo {
  // In rising order. Where there are several, the back end chooses one for each kernel.
  std::span<const uint32_t> sub_group_sizes;
  // Whether its code can run on the simulator, which makes use of -g and -cruller-check.
  bool records_lines = false;
  // Whether a shuffle can read from a lane that waits elsewhere, and does not take part in it.
  bool shuffles_read_waiting_lanes = false;
  // Whether `native_exp2` is within 2 ulps wherever its result is normal.
  bool has_accurate_exp2 = false;
};

}  // namespace cruller::lowering
