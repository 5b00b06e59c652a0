#include "backend/program/slots.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace cruller::program {

uint32_t SlotBytes(const Kernel& kernel, SlotKind kind, uint32_t index) {
  switch (kind) {
    case SlotKind::kValue:
      return kernel.arguments[index].size_bytes;
    case SlotKind::kAddress:
    case SlotKind::kGlobalOffset:
    case SlotKind::kGlobalSize:
    case SlotKind::kProgramData:
    case SlotKind::kPrintfBuffer:
    case SlotKind::kEnqueueLog:
    case SlotKind::kTextureObject:
    case SlotKind::kSurfaceObject:
      return sizeof(uint64_t);
    default:
      return sizeof(uint32_t);
  }
}

bool HasSlot(const Kernel& kernel, SlotKind kind) {
  return std::ranges::find(kernel.slots, kind, &Slot::kind) != kernel.slots.end();
}

uint32_t ReserveSlot(Kernel& kernel, SlotKind kind, uint32_t index) {
  for (const Slot& slot : kernel.slots) {
    if (slot.kind == kind && slot.index == index) return slot.offset_bytes;
  }
  const uint32_t size_bytes = SlotBytes(kernel, kind, index);
  const uint32_t alignment = std::clamp(size_bytes & -size_bytes, 1u, 16u);
  const uint32_t offset_bytes = AlignUp(kernel.argument_block_bytes, alignment);
  kernel.slots.push_back({kind, index, offset_bytes, size_bytes});
  kernel.argument_block_bytes = offset_bytes + size_bytes;
  return offset_bytes;
}

}  // namespace cruller::program
