// Lays out a kernel's argument block.
#pragma once

#include <cstdint>

#include "backend/program/program.h"

namespace cruller::program {

// The size of a slot of `kernel`.
uint32_t SlotBytes(const Kernel& kernel, SlotKind kind, uint32_t index);

bool HasSlot(const Kernel& kernel, SlotKind kind);

// Returns a slot's offset in the argument block, and appends the slot on its first use. It is
// aligned to the largest power of two, up to 16, that divides its size.
uint32_t ReserveSlot(Kernel& kernel, SlotKind kind, uint32_t index);

}  // namespace cruller::program
