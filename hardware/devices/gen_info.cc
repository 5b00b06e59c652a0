#include "hardware/devices/gen_info.h"

namespace cruller::hardware {

const GenInfo kGen9 = {
    .name = "gen9",
    .architecture = 9,
    .isa = isa::kGen9,
    .has_fast_dword_multiply = true,
    .shares_cache_with_processor = true,
    .threads_per_eu = 7,
    .timestamp_hz = 12'000'000,
    .scratch_slots = 9 * 8 * 7,
    .max_slices = 3,
    .max_subslices_per_slice = 4,
};

const GenInfo kGen9LowPower = {
    .name = "gen9lp",
    .architecture = 9,
    .isa = isa::kGen9LowPower,
    .has_fast_dword_multiply = false,
    .shares_cache_with_processor = false,
    .threads_per_eu = 6,
    .timestamp_hz = 19'200'000,
    .scratch_slots = 3 * 6 * 6,
    .max_slices = 1,
    .max_subslices_per_slice = 3,
};

const GenInfo* FindGen(std::string_view name) {
  for (const GenInfo* gen : {&kGen9, &kGen9LowPower}) {
    if (gen->name == name) return gen;
  }
  return nullptr;
}

}  // namespace cruller::hardware
