// All that varies between generations. Code outside `hardware/` asks for one of these properties,
// and never which generation it has.
#pragma once

#include <cstdint>
#include <string_view>

#include "hardware/isa/instruction_set.h"

namespace cruller::hardware {

// A generation, or its low-power variant. All of its parts run the same machine code.
struct GenInfo {
  const char* name;       // That of the compiler's target.
  uint32_t architecture;  // Only for programs that ask.
  const isa::InstructionSet& isa;
  // Whether one `mul` of two dwords runs at full rate. Otherwise it is made of two, by words.
  bool has_fast_dword_multiply;

  // Without a last-level cache in common, the GPU sees the processor's writes only by snooping.
  bool shares_cache_with_processor;
  uint32_t threads_per_eu;
  uint32_t timestamp_hz;
  // A thread's scratch slot is its position in the generation's largest part, so slots are sparse.
  // This is the number that Intel's driver allocates.
  uint32_t scratch_slots;
  // Linux sizes its masks of a part's units by these.
  uint16_t max_slices;
  uint16_t max_subslices_per_slice;
};

extern const GenInfo kGen9;
extern const GenInfo kGen9LowPower;  // Apollo and Gemini Lake.

// Null if no generation has that name.
const GenInfo* FindGen(std::string_view name);

}  // namespace cruller::hardware
