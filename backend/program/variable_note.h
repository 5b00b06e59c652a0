// How code that was built with -cruller-check tells the simulator about a variable: by an access to
// an address that no memory has. A read gives the value of a variable that has not been set. A
// write stands for an access outside the variable, or outside an array that is a field of it.
#pragma once

#include <cstdint>

namespace cruller::program {

struct VariableNote {
  static constexpr int kOffsetBits = 28;
  static constexpr uint64_t kOffsetMask = (uint64_t{1} << kOffsetBits) - 1;
  static constexpr uint32_t kMaxVariables = 1 << 14;
  // The last sixteenth of the 48-bit addresses.
  static constexpr uint64_t kZoneBytes = uint64_t{kMaxVariables} << (kOffsetBits + 2);
  static constexpr uint64_t kZoneStart = -kZoneBytes;

  static constexpr VariableNote At(uint64_t address) {
    return {uint32_t(address % kZoneBytes >> (kOffsetBits + 2)), (address >> kOffsetBits & 1) != 0,
            (address >> kOffsetBits & 2) != 0,
            int32_t(address << (32 - kOffsetBits)) >> (32 - kOffsetBits)};
  }
  constexpr uint64_t address() const {
    return kZoneStart |
           (uint64_t{variable} << 2 | uint64_t{leaves_field} << 1 | is_write) << kOffsetBits |
           (offset_bytes & kOffsetMask);
  }

  uint32_t variable = 0;  // An index in `Program::checked_variables`.
  bool is_write = false;
  bool leaves_field = false;  // It stays inside the variable.
  int32_t offset_bytes = 0;
};

}  // namespace cruller::program
