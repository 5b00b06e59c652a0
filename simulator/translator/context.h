// What translated code and the run-time library share.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "simulator/eu/thread.h"
#include "simulator/translator/specialization.h"

namespace cruller::simulator::jit {

class Worker;

inline constexpr int kCacheLineBytes = 64;

struct ImageParameters {
  std::byte* host;
  std::array<uint32_t, 3> size;
  uint32_t pitch_bytes;
  uint32_t layer_rows;
};

// The mapping that a message last used. An access may start at `begin` plus less than `starts`.
struct CachedWindow {
  uint64_t begin;
  uint64_t starts;
  std::byte* host;
};

// One host thread's. In memory it is followed by the group's local memory, a CachedWindow for each
// site, and a frame for each thread of the group.
struct alignas(kCacheLineBytes) Context {
  std::array<std::byte, 1024> payload;  // Of a message that is left to Assist.
  std::array<std::byte, 1024> response;
  std::array<uint64_t, isa::kMaxChannels> lanes;  // Takes a vector of addresses apart.
  std::array<std::byte, 64> zeros;                // What disabled and stray lanes read.
  std::array<std::byte, 64> trash;                // Where they write.

  const Thread* threads;  // As each starts.
  const Thread* threads_end;
  const std::atomic<bool>* stop;
  uint64_t bytes_written;
  uint64_t streaming;  // 1 if whole cache lines are to be stored past the cache; else 0.
  Worker* worker;
  std::array<ImageParameters, kMostImages> images;
  std::array<Color, kMostSamplers> borders;
  Thread stored_registers;  // The registers of an instruction that is left to Assist.
};

inline constexpr size_t kLocalMemoryOffset = sizeof(Context);

constexpr size_t WindowOffset(uint32_t local_memory_bytes, size_t site) {
  return kLocalMemoryOffset + local_memory_bytes + site * sizeof(CachedWindow);
}

// An instruction for which translated code may call Assist.
struct Site {
  uint32_t step = 0;
  // If not zero, the site has a CachedWindow, and this is the size of an access to it.
  uint32_t span_bytes = 0;
  // If not zero, the size of a lane's data, which is lane-major: all of the first lane's, then all
  // of the second's, and so on.
  uint32_t lane_bytes = 0;
};

// Runs a site with the interpreter or the units. `lanes` are the enabled ones: of the thread for
// the interpreter, and of the message for the units.
void Assist(Context* context, uint32_t site, uint32_t lanes);

// A frame starts with a word that says where its thread goes on, with one of these bits.
inline constexpr uint32_t kEnded = 1U << 31;
inline constexpr uint32_t kAtBarrier = 1U << 30;
inline constexpr uint32_t kYielded = 1U << 29;

// Runs each thread of a group whose word, masked by `go`, has none of those bits, until it stops.
// With `go` zero, all start afresh. Returns the OR of all the words.
using Pass = uint32_t (*)(Context* context, uint32_t go, uint32_t group_x, uint32_t group_y,
                          uint32_t group_z);

// What follows the Context, for one translation.
struct ContextLayout {
  std::vector<Site> sites;
  size_t frames_offset = 0;
  size_t frame_bytes = 0;
};

struct Code : ContextLayout {
  Pass pass = nullptr;
  std::shared_ptr<void> memory;  // Frees the machine code.
};

}  // namespace cruller::simulator::jit
