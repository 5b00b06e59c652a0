#include "hardware/devices/gen_info.h"

namespace cruller::hardware {
namespace {

constexpr MessageSet kGen8Messages = {.barrier_id_mask = 0x0F000000,
                                      .most_a64_lanes = 8,
                                      .has_float_atomics = false,
                                      .has_headerless_forms = false,
                                      .has_stateless_bytes = false,
                                      .has_lod_zero = false,
                                      .load_lod_operand = 1};
constexpr LocalMemoryCodes kGen8LocalMemory = {.smallest_bytes = 4096, .is_logarithm = false};
constexpr uint32_t kGen8BaseAddressDwords = 16;

constexpr Faults kGen9Faults = {.write_after_division = true,
                                .stale_notification = true,
                                .stale_read_only_cache = true,
                                .early_post_sync = true};

// L3's partitions are in proportions that the hardware validates. To change them drains the GPU, so
// local memory always has its part, as under Intel's driver since Kaby Lake.
constexpr RegisterValue kL3WithLocalMemory = {kL3ControlRegister,
                                              BitsOf(L3Control{.local_memory = true,
                                                               .urb_ways = 16,
                                                               .gpgpu_credit_mode = true,
                                                               .no_hang_on_error = true,
                                                               .shared_ways = 48})};

constexpr RegisterValue kGen8Registers[] = {kL3WithLocalMemory};

// As Mesa sets it.
constexpr RegisterValue kGen8LowPowerRegisters[] = {
    {kL3ControlRegister,
     BitsOf(L3Control{.local_memory = true, .urb_ways = 16, .shared_ways = 48})}};

// In turns, so that a thread that spins on an atomic does not starve the one that it waits for.
constexpr RegisterValue kGen9Registers[] = {
    kL3WithLocalMemory,
    {kThreadArbitrationRegister, BitsOf(ThreadArbitration{.round_robin = true})}};

constexpr RegisterValue kGen11Registers[] = {
    {kL3ControlRegister, BitsOf(L3Control{.urb_ways = 16,
                                          .gpgpu_credit_mode = true,
                                          .no_hang_on_error = true,
                                          .full_ways = true,
                                          .shared_ways = 80})},
    {kRowArbitrationRegister, BitsOf(RowArbitration{.round_robin = true, .policy_mask = 3})},
    // As Intel's driver sets it, and as Linux does on earlier parts.
    {kDataPortModeRegister,
     BitsOf(DataPortMode{.force_non_coherent = true, .force_non_coherent_mask = true})},
};

}  // namespace

const GenInfo kGen8 = {
    .name = "gen8",
    .architecture = 8,
    .isa = isa::kGen8,
    .messages = kGen8Messages,
    .faults = {.write_after_division = true, .stale_read_only_cache = true},
    .opening_registers = kGen8Registers,
    .local_memory = kGen8LocalMemory,
    .mocs = kDirectMocs,
    .base_address_dwords = kGen8BaseAddressDwords,
    .has_pipeline_select_masks = false,
    .has_preemption = false,
    .lays_out_in_rows = true,
    .timestamp_hz = 12'500'000,
    .scratch_slots = 6 * 8 * 7,
    .max_slices = 3,
    .max_subslices_per_slice = 3,
};

const GenInfo kGen8LowPower = {
    .name = "gen8lp",
    .architecture = 8,
    .isa = isa::kGen8LowPower,
    .messages = kGen8Messages,
    .faults = {.write_after_division = true},
    .has_fast_dword_multiply = false,
    .opening_registers = kGen8LowPowerRegisters,
    .local_memory = kGen8LocalMemory,
    .mocs = kDirectMocs,
    .base_address_dwords = kGen8BaseAddressDwords,
    .has_pipeline_select_masks = false,
    .has_preemption = false,
    .lays_out_in_rows = true,
    .shares_cache_with_processor = false,
    .timestamp_hz = 12'500'000,
    .scratch_slots = 2 * 8 * 7,
    .max_slices = 1,
    .max_subslices_per_slice = 2,
};

const GenInfo kGen9 = {
    .name = "gen9",
    .architecture = 9,
    .isa = isa::kGen9,
    .faults = kGen9Faults,
    .opening_registers = kGen9Registers,
    .timestamp_hz = 12'000'000,
    .scratch_slots = 9 * 8 * 7,
    .max_slices = 3,
    .max_subslices_per_slice = 4,
};

const GenInfo kGen9LowPower = {
    .name = "gen9lp",
    .architecture = 9,
    .isa = isa::kGen9LowPower,
    .faults = kGen9Faults,
    .has_fast_dword_multiply = false,
    .opening_registers = kGen9Registers,
    .shares_cache_with_processor = false,
    .threads_per_eu = 6,
    .timestamp_hz = 19'200'000,
    .scratch_slots = 3 * 6 * 6,
    .max_slices = 1,
    .max_subslices_per_slice = 3,
};

const GenInfo kGen11 = {
    .name = "gen11",
    .architecture = 11,
    .isa = isa::kGen11,
    .messages = {.barrier_id_mask = 0x7F000000, .orders_local_memory = false},
    .faults = {.preempted_send_from_r2 = true,
               .stale_address_register = true,
               .state_prefetch = true,
               .discarded_alpha_taps = true},
    .opening_registers = kGen11Registers,
    .has_local_memory_in_l3 = false,
    .base_address_dwords = 22,
    .has_yield_in_descriptor = true,
    .thread_numbers_per_eu = 8,
    .timestamp_hz = 19'200'000,
    .scratch_slots = 8 * 8 * 8,
    .max_slices = 1,
    .max_subslices_per_slice = 8,
};

const GenInfo* FindGen(std::string_view name) {
  for (const GenInfo* gen : {&kGen8, &kGen8LowPower, &kGen9, &kGen9LowPower, &kGen11}) {
    if (gen->name == name) return gen;
  }
  return nullptr;
}

}  // namespace cruller::hardware
