// Every part from Gen8 to Gen11, by PCI device ID.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "hardware/devices/gen_info.h"

namespace cruller::hardware {

inline constexpr uint16_t kIntelVendorId = 0x8086;

// What the parts of one design share.
struct Platform {
  const char* name;
  const GenInfo& gen;
  uint32_t ip_release;  // In Intel's numbering of the generation's designs.
  // Before this PCI revision, a kernel that reads back an image it writes must not be preempted
  // between its groups (WaDisableLSQCROPERFforOCL).
  uint32_t first_revision_to_preempt_read_write_images = 0;
  uint32_t address_bits = 48;
};

// The units of a part with nothing fused off. Linux reports those that one machine really has.
struct Topology {
  uint32_t slices;
  uint32_t subslices_per_slice;
  uint32_t eus_per_subslice;
  uint32_t l3_bytes;

  constexpr uint32_t subslices() const { return slices * subslices_per_slice; }
  constexpr uint32_t eus() const { return subslices() * eus_per_subslice; }
};

struct Part {
  uint16_t pci_id;
  const Platform& platform;
  const Topology& topology;
  const char* name;  // Without the maker's.

  // As Intel's driver reports it, and as oneDNN and OpenVINO read it.
  uint32_t IpVersion(uint32_t revision) const {
    return gen().architecture << 22 | platform.ip_release << 14 | revision % 64;
  }
  const GenInfo& gen() const { return platform.gen; }

  // The scratch slots that Mesa allocates: for at least four subslices in each slice.
  // Intel's driver allocates `GenInfo::scratch_slots`. Either may be the larger.
  uint32_t NumberedThreads() const {
    return topology.slices * std::max(topology.subslices_per_slice, 4u) *
           topology.eus_per_subslice * gen().thread_numbers_per_eu;
  }
};

std::span<const Part> AllParts();

// Null for a part of another generation.
const Part* FindPart(uint16_t pci_id);

}  // namespace cruller::hardware
