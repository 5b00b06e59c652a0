// Where each register of each variable holds something that will be read.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

// Each instruction reads at one position and writes at the next. Each block also has two positions
// of its own, ahead of its instructions.
using Position = uint32_t;

struct Segment {
  Position start = 0;
  Position end = 0;  // Exclusive.
  // Two segments with the same number hold the same bits wherever they overlap.
  uint32_t value = 0;
};

enum class Scope {
  // A variable of lanes is live where a running lane needs it. That decides whether two of them,
  // with the same layout, can be one.
  kLane,
  // A variable is also live where a waiting lane needs it. That decides who can share a register.
  kThread,
};

// Takes a function with no phis.
class Liveness {
 public:
  Liveness(const Function& function, Scope scope);

  // In order, and apart.
  std::span<const Segment> Of(VariableId variable, uint32_t register_index) const {
    const uint32_t unit = first_unit_[variable] + register_index;
    return std::span(segments_).subspan(first_segment_[unit],
                                        first_segment_[unit + 1] - first_segment_[unit]);
  }
  bool IsLive(VariableId variable, uint32_t register_index, Position position) const;

  Position ReadPosition(BlockId block, size_t index) const {
    return block_starts_[block] + 2 * (index + 1);
  }
  Position end() const { return block_starts_.back(); }

 private:
  class Analysis;

  // A unit is one register of one variable.
  std::vector<uint32_t> first_unit_;
  std::vector<uint32_t> first_segment_;
  std::vector<Segment> segments_;
  std::vector<Position> block_starts_;
};

}  // namespace cruller::gen
