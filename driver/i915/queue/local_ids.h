// The per-thread part of a walker's indirect data: each lane's position in its group.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace cruller::i915 {

// Lanes take the group's work-items in order, x fastest.
struct LocalIds {
  static uint32_t ThreadBytes(uint32_t simd_width);

  std::array<uint32_t, 3> group_size = {};
  uint32_t simd_width = 0;
  uint32_t thread_count = 0;
  std::vector<uint16_t> words;  // For each thread, whole registers of x, of y and of z.
  uint32_t last_thread_mask = 0;

  // Does nothing if they are already those of this shape, as they usually are.
  void Update(const std::array<uint32_t, 3>& new_group_size, uint32_t new_simd_width);
};

}  // namespace cruller::i915
