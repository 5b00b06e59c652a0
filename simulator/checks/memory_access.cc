#include "simulator/checks/memory_access.h"

namespace cruller::simulator {

std::optional<hardware::BadAccess> MemoryAccess::ForDriver(hardware::BadAccess::Fault fault) const {
  using Memory = hardware::BadAccess::Memory;
  hardware::BadAccess bad = {
      .fault = fault, .write = write, .size_bytes = size_bytes, .address = int64_t(address)};
  switch (space) {
    case Space::kGlobal:
      return bad;
    case Space::kLocal:
      bad.memory = Memory::kLocal;
      return bad;
    case Space::kPrivate:
      bad.memory = Memory::kPrivate;
      bad.address = int32_t(address - own_bytes.start);
      return bad;
    case Space::kImage:
      bad.memory = Memory::kImage;
      bad.surface = surface;
      bad.texel = texel;
      return bad;
    default:
      return std::nullopt;
  }
}

}  // namespace cruller::simulator
