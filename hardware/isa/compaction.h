// The 64-bit form of common instructions.
#pragma once

#include <cstdint>
#include <optional>

#include "hardware/isa/encoding.h"
#include "hardware/isa/tables.h"

namespace cruller::isa {

// The compact form that expands to exactly these bits, if there is one.
std::optional<uint64_t> Compact(const NativeInstruction& native, const EncodingTables& tables);

std::optional<NativeInstruction> Expand(uint64_t compact, const EncodingTables& tables);

}  // namespace cruller::isa
