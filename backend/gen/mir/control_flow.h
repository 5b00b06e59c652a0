// A kernel's blocks in the order that a thread runs them, and where its lanes part and meet.
//
// A thread walks the blocks in order. Lanes that branch further ahead than the others wait at their
// target until the thread gets there, so each block runs once per iteration of its loop, with every
// lane that reaches it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace cruller::gen {

using BlockId = uint32_t;
using LoopId = uint32_t;
inline constexpr uint32_t kNone = ~uint32_t{0};

struct FlowNode {
  std::vector<BlockId> successors;  // Of two, the first is taken where the condition holds.
  std::vector<BlockId> predecessors;
  LoopId loop = kNone;  // The innermost.
  uint32_t loop_depth = 0;
  bool diverges = false;  // Its lanes may take different successors.
  // If it diverges, and only it leads to the blocks before the one where its lanes meet again: that
  // block, and how many edges they come by.
  BlockId meeting = kNone;
  uint32_t edges_to_meeting = 0;

  // Filled by PlanBranches.
  std::array<bool, 2> parks = {};  // By successor: lanes wait there, so a jump will not do.
  BlockId waits_from = kNone;      // Lanes may wait here while the blocks from that one on run.
  BlockId next_join = kNone;       // The nearest block where lanes may wait as this one starts.
};

// The blocks from `header` to `latch`.
struct Loop {
  BlockId header = 0;
  BlockId latch = 0;
  LoopId parent = kNone;
  std::vector<BlockId> exits;
  bool diverges = false;  // Its lanes may leave in different iterations.

  bool Contains(BlockId block) const { return block >= header && block <= latch; }
};

struct ControlFlow {
  std::vector<FlowNode> nodes;
  std::vector<Loop> loops;
};

// Every edge must lead forward, except one for each loop from its last block to its first.
ControlFlow MakeControlFlow(std::vector<std::vector<BlockId>> successors);

// Records that the branch ending `block` diverges. Returns the blocks that lanes may therefore
// enter together by different edges or from different iterations: their phis differ by lane. It
// leaves out those that it has returned for later branches, and is quickest if those come first.
std::vector<BlockId> MarkDivergent(ControlFlow& flow, BlockId block);

// Decides which edges are jumps of the whole thread, once all divergence is marked.
void PlanBranches(ControlFlow& flow);

// How often a block may run for each run of the kernel, to weigh its costs by.
double AssumedExecutions(const FlowNode& node);

}  // namespace cruller::gen
