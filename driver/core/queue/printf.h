// Turns the records that a kernel's printf calls leave into text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <string_view>
#include "absl/functional/function_ref.h"
#include "backend/program/program.h"

namespace cruller::core {

// The room for one launch's records. Calls that do not fit print nothing, and return -1.
inline constexpr uint32_t kPrintfCapacityBytes = 4 << 20;
inline constexpr uint64_t kPrintfBufferBytes = sizeof(program::PrintfHeader) + kPrintfCapacityBytes;

// Readies a buffer that is all zeros, or as a launch has left it.
void ClearPrintfBuffer(std::byte* buffer);

// Prints what a launch has left on the standard output, and reports any loss on the standard error.
void PrintRecords(std::span<const program::PrintfFormat> formats, const char* kernel_name,
                  const std::byte* buffer);

// Passes the text to `write` in pieces. Returns false if it stops early, at a record that is cut
// short or names no format. A conversion that is malformed, or that lacks a suitable argument, is
// printed as it stands.
bool DecodePrintf(std::span<const program::PrintfFormat> formats,
                  std::span<const std::byte> records,
                  absl::FunctionRef<void(std::string_view)> write);

}  // namespace cruller::core
