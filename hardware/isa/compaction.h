// The 64-bit form of common instructions.
#pragma once

#include <cstdint>
#include <optional>

#include "hardware/isa/encoding.h"

namespace cruller::isa {

// The compact form that expands to exactly these bits, if there is one.
std::optional<uint64_t> Compact(const NativeInstruction& native);

NativeInstruction Expand(uint64_t compact);

}  // namespace cruller::isa
