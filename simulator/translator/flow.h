// A kernel's blocks, where its channels may be waiting, and which bytes are still needed.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "simulator/eu/meaning/branch.h"
#include "simulator/translator/accesses.h"
#include "simulator/translator/specialization.h"

namespace cruller::simulator::jit {

using meaning::Branch;

// Whether a step's writes must keep the values of the channels that are not active.
struct MaskedWrites {
  bool destination = false;
  bool flags = false;
};

using ByteSet = std::bitset<kStateBytes>;

struct Block {
  static constexpr int kNone = -1;

  uint32_t first = 0;  // Steps.
  uint32_t last = 0;
  std::optional<Branch> branch;  // The last step's.
  int next = kNone;              // Successors, where the thread can go there.
  int taken = kNone;

  std::set<uint32_t> waiting;  // The steps where channels may wait as the thread arrives.
  ByteSet live;                // What any channel, active or waiting, may still read.
  // If a later block in Flow::order leads here, the blocks that may run in between.
  std::vector<int> loop;
};

struct Flow {
  // Unimplemented for calls, computed jumps, and code that the interpreter would fault on.
  static absl::StatusOr<Flow> Of(const Outline& outline, const Specialization& specialization);

  std::vector<Block> blocks;
  std::vector<int> order;            // Reverse postorder of the reachable blocks.
  std::vector<MaskedWrites> masked;  // By step.
};

}  // namespace cruller::simulator::jit
