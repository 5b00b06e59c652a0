// A context's table from GPU addresses to host memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cruller::simulator {

// One bound buffer object.
struct Mapping {
  uint64_t gpu_address = 0;
  uint64_t size_bytes = 0;
  std::byte* host = nullptr;
  bool writable = true;
  // The bytes at each end that are not the GPU's, though they share its pages.
  uint32_t withheld_head_bytes = 0;
  uint32_t withheld_tail_bytes = 0;

  bool Contains(uint64_t address, uint64_t bytes) const {
    const uint64_t offset = address - gpu_address;
    return offset < size_bytes && bytes <= size_bytes - offset;
  }
};

// It does not change while a batch runs, so threads read it without a lock.
class AddressSpace {
 public:
  // The hardware ignores an address's upper 16 bits, which software sign-extends.
  static constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;

  AddressSpace() = default;
  // The mappings do not overlap.
  explicit AddressSpace(std::vector<Mapping> mappings) : mappings_(std::move(mappings)) {
    std::ranges::sort(mappings_, {}, &Mapping::gpu_address);
  }

  // The mapping that holds the byte at `address`, or null.
  const Mapping* Find(uint64_t address) const {
    address &= kAddressMask;
    auto after = std::ranges::upper_bound(mappings_, address, {}, &Mapping::gpu_address);
    return after != mappings_.begin() && (--after)->Contains(address, 1) ? &*after : nullptr;
  }

  // The host bytes from `address` to the end of its mapping; empty if there is none.
  std::span<std::byte> From(uint64_t address) const {
    const Mapping* mapping = Find(address);
    if (mapping == nullptr) return {};
    return std::span(mapping->host, mapping->size_bytes)
        .subspan((address & kAddressMask) - mapping->gpu_address);
  }

  std::span<const Mapping> mappings() const { return mappings_; }

 private:
  std::vector<Mapping> mappings_;
};

}  // namespace cruller::simulator
