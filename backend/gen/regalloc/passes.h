// The passes that give each variable its registers, in the order that they run.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

// Replaces phis with copies, then merges the two sides of every copy whose lives allow it.
void LeaveSsa(Function& function);

// Moves each load down to its first reader, so that less is live. Returns whether any moved.
bool SinkLoads(Function& function);

// Moves each load up its block, as long as no more than `registers` are then live. Returns whether
// any moved.
bool HoistLoads(Function& function, uint32_t registers);

// Moves variables to scratch memory until at most `registers` are live at once, not counting those
// that carry them for a single instruction.
void Spill(Function& function, uint32_t registers);

// Gives the function an assignment within the first `registers`. Returns false if none fits.
[[nodiscard]] bool Allocate(Function& function, uint32_t registers);

// Proves that every read finds its variable's bytes. Shares no analysis with Allocate.
absl::Status CheckAllocation(const Function& function);

}  // namespace cruller::gen
