// Finds loops, the reach of a divergent branch, and the blocks where lanes wait.
#include "backend/gen/mir/control_flow.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace cruller::gen {

ControlFlow MakeControlFlow(std::vector<std::vector<BlockId>> successors) {
  ControlFlow flow;
  flow.nodes.resize(successors.size());
  std::vector<BlockId> latch_of(successors.size(), kNone);
  for (BlockId block = 0; block < successors.size(); ++block) {
    for (BlockId successor : successors[block]) {
      flow.nodes[successor].predecessors.push_back(block);
      if (successor <= block) latch_of[successor] = block;
    }
    flow.nodes[block].successors = std::move(successors[block]);
  }
  LoopId open = kNone;
  for (BlockId block = 0; block < flow.nodes.size(); ++block) {
    while (open != kNone && !flow.loops[open].Contains(block)) open = flow.loops[open].parent;
    if (latch_of[block] != kNone) {
      flow.loops.push_back({.header = block, .latch = latch_of[block], .parent = open});
      open = flow.loops.size() - 1;
    }
    FlowNode& node = flow.nodes[block];
    node.loop = open;
    for (LoopId id = open; id != kNone; id = flow.loops[id].parent) {
      ++node.loop_depth;
      for (BlockId successor : node.successors) {
        if (!flow.loops[id].Contains(successor)) flow.loops[id].exits.push_back(successor);
      }
    }
  }
  return flow;
}

std::vector<BlockId> MarkDivergent(ControlFlow& flow, BlockId block) {
  flow.nodes[block].diverges = true;
  std::vector<BlockId> joins;
  struct Arrival {
    BlockId origin = kNone;  // The last block that all of those lanes went through.
    uint32_t edges = 0;
  };
  std::map<BlockId, Arrival> pending;  // Where the parted lanes are.
  bool has_one_entry = true;
  const auto join_at = [&](BlockId target) {
    pending[target].origin = target;
    joins.push_back(target);
  };
  const auto follow = [&](BlockId from, BlockId target, BlockId origin, uint32_t edges = 1) {
    if (target > from) {
      Arrival& arrival = pending.try_emplace(target, Arrival{origin}).first->second;
      arrival.edges += edges;
      if (arrival.origin != origin) join_at(target);
    } else if (Loop& loop = flow.loops[flow.nodes[target].loop]; loop.Contains(block)) {
      loop.diverges = true;
      has_one_entry = false;
      for (BlockId exit : loop.exits) join_at(exit);
    }
  };
  for (BlockId successor : flow.nodes[block].successors) follow(block, successor, successor);
  while (pending.size() > 1) {
    const auto [next, arrival] = *pending.begin();
    pending.erase(pending.begin());
    const FlowNode& node = flow.nodes[next];
    has_one_entry &= arrival.edges == std::ranges::count_if(node.predecessors, [&](BlockId from) {
                       return from < next;
                     });
    if (node.meeting != kNone) {
      follow(next, node.meeting, arrival.origin, node.edges_to_meeting);
      continue;
    }
    for (BlockId successor : node.successors) follow(next, successor, arrival.origin);
  }
  if (has_one_entry && !pending.empty()) {
    flow.nodes[block].meeting = pending.begin()->first;
    flow.nodes[block].edges_to_meeting = pending.begin()->second.edges;
  }
  return joins;
}

void PlanBranches(ControlFlow& flow) {
  std::set<BlockId> waiting;
  const auto wait_at = [&](BlockId target, BlockId from) {
    waiting.insert(target);
    flow.nodes[target].waits_from = std::min(flow.nodes[target].waits_from, from);
  };
  for (BlockId block = 0; block < flow.nodes.size(); ++block) {
    FlowNode& node = flow.nodes[block];
    waiting.erase(block);
    if (node.loop != kNone) {
      const Loop& loop = flow.loops[node.loop];
      if (loop.header == block && loop.diverges) {
        for (BlockId exit : loop.exits) wait_at(exit, block);
      }
    }
    if (!waiting.empty()) node.next_join = *waiting.begin();
    for (size_t i = 0; i < node.successors.size(); ++i) {
      const BlockId target = node.successors[i];
      const bool leaves_others = node.diverges && target > node.successors[1 - i];
      node.parks[i] = leaves_others || (target > block && node.next_join < target);
      if (node.parks[i]) wait_at(target, block + 1);
    }
  }
}

double AssumedExecutions(const FlowNode& node) {
  constexpr double kIterations = 8;
  constexpr uint32_t kDeepestCountedLoop = 8;
  return std::pow(kIterations, std::min(node.loop_depth, kDeepestCountedLoop));
}

}  // namespace cruller::gen
