// The per-thread part of a walker's indirect data: each lane's position in its group.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace cruller::i915 {

// Lanes take the group's work-items in order, x fastest.
struct LocalIds {
  // A register for each axis, whatever the SIMD width.
  using Thread = std::array<std::array<uint16_t, 16>, 3>;

  std::array<uint32_t, 3> group_size = {};
  uint32_t simd_width = 0;
  std::vector<Thread> threads;
  uint32_t last_thread_mask = 0;

  // Does nothing if they are already those of this shape, as they usually are.
  void Update(const std::array<uint32_t, 3>& new_group_size, uint32_t new_simd_width);
};

}  // namespace cruller::i915
