// One GPGPU_WALKER with all its state resolved: what the command streamer hands to the EUs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "hardware/batch_checks.h"
#include "hardware/devices/gen_info.h"
#include "simulator/memory/address_space.h"

namespace cruller::simulator {

// How much the simulator objects to. Each level includes the one before.
enum class Strictness {
  kHardware,  // What would fail on silicon. Intel's driver passes this.
  kManual,    // What the manual forbids, even where Intel's driver is laxer. Cruller passes this.
};

struct Heap {
  uint64_t base = 0;
  uint64_t size_bytes = 0;
};

// The pixels of a draw. Each group is one thread, which shades a block of four 2 x 2 squares.
struct PixelRectangle {
  using Pixel = std::array<uint32_t, 2>;
  static constexpr Pixel kBlock = {8, 2};
  static constexpr uint32_t kLanes = 16;

  static constexpr Pixel PixelOf(const std::array<uint32_t, 3>& group, uint32_t lane) {
    return {group[0] * kBlock[0] + lane / 4 * 2 + lane % 2, group[1] * kBlock[1] + lane / 2 % 2};
  }
  constexpr bool Contains(Pixel pixel) const {
    return pixel[0] >= start[0] && pixel[0] < end[0] && pixel[1] >= start[1] && pixel[1] < end[1];
  }

  Pixel start = {};
  Pixel end = {};
};

struct Dispatch {
  // Whether an access that silicon quietly drops, but no right program makes, is a fault.
  bool objects_to_strays() const { return check_accesses || strictness == Strictness::kManual; }

  const AddressSpace* memory = nullptr;
  const hardware::GenInfo* gen = &hardware::kGen9;
  Strictness strictness = Strictness::kHardware;
  bool check_accesses = false;                     // A stray access is a fault.
  const hardware::WalkerBounds* bounds = nullptr;  // If the driver gave any for those checks.
  bool goes_on_after_findings = false;             // They are then only recorded.

  // STATE_BASE_ADDRESS.
  Heap general_state;  // Stateless 32-bit messages and scratch are relative to this.
  Heap dynamic_state;
  Heap instructions;
  uint64_t surface_state_base = 0;

  // MEDIA_VFE_STATE.
  uint64_t scratch_offset = 0;
  uint32_t scratch_bytes_per_thread = 0;
  uint32_t scratch_slots = 0;  // Slot numbers below this may be handed to a thread.

  // INTERFACE_DESCRIPTOR_DATA.
  uint64_t kernel_offset = 0;
  uint32_t binding_table_offset = 0;
  uint32_t sampler_state_offset = 0;
  uint32_t local_memory_bytes = 0;
  bool barrier_enabled = false;
  uint32_t threads_per_group = 0;

  // GPGPU_WALKER. Thread t's registers from r1 are its part of `per_thread_data`, then all of
  // `cross_thread_data`.
  uint32_t simd_width = 0;
  uint32_t last_thread_mask = 0;
  std::array<uint32_t, 3> group_start = {};
  std::array<uint32_t, 3> group_end = {};
  std::span<const std::byte> cross_thread_data;
  std::span<const std::byte> per_thread_data;

  std::optional<PixelRectangle> pixels;  // For a draw, in place of a walker.
};

}  // namespace cruller::simulator
