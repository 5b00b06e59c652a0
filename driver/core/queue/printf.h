// Turns the records that a kernel's printf calls leave into text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "backend/program/program.h"

namespace cruller::core {

// The room for one launch's records. Calls that do not fit print nothing.
inline constexpr uint32_t kPrintfCapacityBytes = 1 << 20;

// Decoding ends at a record that is cut short or names no format. A conversion that is malformed,
// or that lacks a suitable argument, is printed as it stands.
std::string DecodePrintf(std::span<const program::PrintfFormat> formats,
                         std::span<const std::byte> records);

}  // namespace cruller::core
