// Numbers the lanes of a thread group.
#include "driver/i915/queue/local_ids.h"

#include "backend/program/program.h"
#include "hardware/state/interface_descriptor.h"
#include "support/arithmetic.h"

namespace cruller::i915 {

uint32_t LocalIds::ThreadBytes(uint32_t simd_width) {
  return 3 * program::GenRegistersPerLocalId(simd_width) * hardware::kPayloadRegisterBytes;
}

void LocalIds::Update(const std::array<uint32_t, 3>& new_group_size, uint32_t new_simd_width) {
  if (group_size == new_group_size && simd_width == new_simd_width) return;
  const uint32_t items = new_group_size[0] * new_group_size[1] * new_group_size[2];
  const size_t axis_words = ThreadBytes(new_simd_width) / 3 / sizeof(uint16_t);
  words.assign(3 * axis_words * CeilDiv(items, new_simd_width), 0);
  thread_count = CeilDiv(items, new_simd_width);
  group_size = new_group_size;
  simd_width = new_simd_width;

  uint16_t* thread = words.data();
  uint32_t lane = 0;
  for (uint32_t z = 0; z < group_size[2]; ++z) {
    for (uint32_t y = 0; y < group_size[1]; ++y) {
      for (uint32_t x = 0; x < group_size[0]; ++x, ++lane) {
        if (lane == simd_width) {
          lane = 0;
          thread += 3 * axis_words;
        }
        thread[lane] = x;
        thread[axis_words + lane] = y;
        thread[2 * axis_words + lane] = z;
      }
    }
  }
  last_thread_mask = (uint64_t{1} << lane) - 1;
}

}  // namespace cruller::i915
