// All that varies between generations. Code outside `hardware/` asks for one of these properties,
// and never which generation it has.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "hardware/commands/commands.h"
#include "hardware/commands/registers.h"
#include "hardware/isa/instruction_set.h"
#include "hardware/messages/message_set.h"
#include "hardware/state/interface_descriptor.h"
#include "hardware/state/mocs.h"

namespace cruller::hardware {

// The faults that only some generations have. hardware/workarounds describes each.
struct Faults {
  bool write_after_division = false;
  bool stale_notification = false;
  bool preempted_send_from_r2 = false;
  bool stale_address_register = false;
  bool stale_read_only_cache = false;
  bool state_prefetch = false;
  bool early_post_sync = false;
  bool discarded_alpha_taps = false;
};

// A generation, or its low-power variant. All of its parts run the same machine code. The defaults
// are Skylake's.
struct GenInfo {
  const char* name;       // That of the compiler's target.
  uint32_t architecture;  // Only for programs that ask.
  const isa::InstructionSet& isa;
  MessageSet messages;
  Faults faults;
  // Whether a product of two dwords is quicker than two products by a word.
  bool has_fast_dword_multiply = true;

  // What a batch loads before its first kernel: L3's partitions, and the turns that threads take.
  std::span<const RegisterValue> opening_registers;
  // Whether local memory is a part of L3, which a batch must set aside for it.
  bool has_local_memory_in_l3 = true;
  LocalMemoryCodes local_memory;
  MocsValues mocs = kIndexedMocs;
  uint32_t base_address_dwords = StateBaseAddress::kDwords;
  bool has_pipeline_select_masks = true;
  // Otherwise Linux cannot interrupt a batch.
  bool has_preemption = true;
  // Whether an interface descriptor has `threads_never_yield`.
  bool has_yield_in_descriptor = false;
  // Whether the layers of a 1D surface and the slices of a 3D one are aligned rows, as in a 2D
  // array. A 3D surface then ignores its QPitch.
  bool lays_out_in_rows = false;

  // Without a last-level cache in common, the GPU sees the processor's writes only by snooping.
  bool shares_cache_with_processor = true;
  uint32_t threads_per_eu = 7;
  // What MEDIA_VFE_STATE and a thread's number count for each EU, which may be more than it has.
  uint32_t thread_numbers_per_eu = threads_per_eu;
  uint32_t timestamp_hz;
  // A thread's scratch slot is its position in the generation's largest part, so slots are sparse.
  // This is the number that Intel's driver allocates.
  uint32_t scratch_slots;
  // Linux sizes its masks of a part's units by these.
  uint16_t max_slices;
  uint16_t max_subslices_per_slice;
};

extern const GenInfo kGen8;
extern const GenInfo kGen8LowPower;  // Cherry View.
extern const GenInfo kGen9;
extern const GenInfo kGen9LowPower;  // Apollo and Gemini Lake.
extern const GenInfo kGen11;

// Null if no generation has that name.
const GenInfo* FindGen(std::string_view name);

}  // namespace cruller::hardware
