// Numbers the lanes of a thread group.
#include "driver/i915/queue/local_ids.h"

#include "support/arithmetic.h"

namespace cruller::i915 {

void LocalIds::Update(const std::array<uint32_t, 3>& new_group_size, uint32_t new_simd_width) {
  if (group_size == new_group_size && simd_width == new_simd_width) return;
  const uint32_t items = new_group_size[0] * new_group_size[1] * new_group_size[2];
  threads.assign(CeilDiv(items, new_simd_width), Thread{});
  group_size = new_group_size;
  simd_width = new_simd_width;

  Thread* thread = threads.data();
  uint32_t lane = 0;
  for (uint32_t z = 0; z < group_size[2]; ++z) {
    for (uint32_t y = 0; y < group_size[1]; ++y) {
      for (uint32_t x = 0; x < group_size[0]; ++x, ++lane) {
        if (lane == simd_width) {
          lane = 0;
          ++thread;
        }
        (*thread)[0][lane] = x;
        (*thread)[1][lane] = y;
        (*thread)[2][lane] = z;
      }
    }
  }
  last_thread_mask = (1u << lane) - 1;
}

}  // namespace cruller::i915
