// What a dispatch wrote and sampled, from which the command streamer models the caches.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <vector>

namespace cruller::simulator {

// A surface that was read through the sampler's cache.
struct SampledSurface {
  uint64_t mapping_address = 0;  // The GPU address of the mapping that holds it.
  uint64_t address = 0;
  uint32_t format = 0;

  bool operator==(const SampledSurface&) const = default;
};

struct Footprint {
  std::vector<uint64_t> written_mappings;  // Their GPU addresses. Scratch is left out.
  std::vector<uint64_t> read_mappings;     // Through the data port.
  std::vector<SampledSurface> sampled;
  uint64_t bytes_written = 0;      // To buffers and images, through the data port.
  std::bitset<256> surfaces_used;  // By binding table index.
  std::bitset<16> samplers_used;

  void AddWritten(uint64_t mapping_address) { AddOnce(written_mappings, mapping_address); }
  void AddRead(uint64_t mapping_address) { AddOnce(read_mappings, mapping_address); }
  void AddSampled(const SampledSurface& surface) { AddOnce(sampled, surface); }

  void Merge(const Footprint& other) {
    for (uint64_t address : other.written_mappings) AddWritten(address);
    for (uint64_t address : other.read_mappings) AddRead(address);
    for (const SampledSurface& surface : other.sampled) AddSampled(surface);
    samplers_used |= other.samplers_used;
    surfaces_used |= other.surfaces_used;
    bytes_written += other.bytes_written;
  }

 private:
  template <typename T>
  static void AddOnce(std::vector<T>& list, const T& value) {
    if (std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
  }
};

}  // namespace cruller::simulator
