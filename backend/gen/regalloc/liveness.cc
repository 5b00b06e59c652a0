// Walks back from each unit's reads to its writes, in time proportional to the blocks it lives in.
#include "backend/gen/regalloc/liveness.h"

#include <algorithm>
#include <numeric>

namespace cruller::gen {

class Liveness::Analysis {
 public:
  Analysis(const Function& function, Scope scope, Liveness& result)
      : function_(function), scope_(scope), result_(result), blocks_(function.blocks.size()) {}

  void Run() {
    result_.first_unit_ = {0};
    for (const Variable& variable : function_.variables) {
      result_.first_unit_.push_back(result_.first_unit_.back() + variable.registers());
    }
    result_.block_starts_ = {0};
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      result_.block_starts_.push_back(
          result_.ReadPosition(block, function_.blocks[block].instructions.size()));
    }
    NumberValues();
    GatherEvents();
    result_.first_segment_ = {0};
    for (VariableId id = 0; id < function_.variables.size(); ++id) {
      const bool with_waits = scope_ == Scope::kThread || function_.variables[id].lane_bytes == 0;
      for (uint32_t unit = result_.first_unit_[id]; unit < result_.first_unit_[id + 1]; ++unit) {
        FindSegments(unit, with_waits);
        AppendSegments(unit);
      }
    }
  }

 private:
  // A read that needs the unit until `position`, or a write that gives it `value` from there.
  struct Event {
    Position position;
    BlockId block;
    uint32_t value;  // kNone for a read.
  };

  // Each member holds the last unit for which it was true.
  struct BlockState {
    uint32_t live_in = kNone;
    uint32_t live_out = kNone;
    uint32_t written = kNone;
    uint32_t touched = kNone;
  };

  uint32_t unit_count() const { return result_.first_unit_.back(); }
  uint32_t FirstUnit(const Instruction& instruction, const Operand& operand) const {
    return result_.first_unit_[operand.variable] + SpanOf(instruction, operand).first;
  }

  // The value that an instruction gives to the register `index` of its destination.
  uint32_t WrittenValue(const Instruction& instruction, uint32_t index) const {
    if (scope_ == Scope::kLane && instruction.is_copy() && !instruction.partial) {
      const Operand& source = instruction.sources[0];
      const Operand& dst = instruction.dst;
      if (source.is_variable() && !function_.variables[source.variable].is_phi &&
          source.stride_bytes == dst.stride_bytes && source.offset_bytes % kRegisterBytes == 0 &&
          IsWhole(dst) && IsWhole(source)) {
        return values_[FirstUnit(instruction, source) + index];
      }
    }
    return FirstUnit(instruction, instruction.dst) + index;
  }

  // Whether the operand covers all the bytes of the units that it touches.
  bool IsWhole(const Operand& operand) const {
    const Variable& variable = function_.variables[operand.variable];
    return operand.type_bytes() ==
           static_cast<int>(variable.is_scalar() ? variable.size_bytes : variable.lane_bytes);
  }

  // Outside phis a unit has one value, and a copy has its source's.
  void NumberValues() {
    values_.resize(unit_count());
    std::iota(values_.begin(), values_.end(), 0);
    for (const Block& block : function_.blocks) {
      for (const Instruction& instruction : block.instructions) {
        const Operand& dst = instruction.dst;
        if (dst.is_variable() && !function_.variables[dst.variable].is_phi) {
          for (uint32_t i = 0; i < SpanOf(instruction, dst).count; ++i) {
            values_[FirstUnit(instruction, dst) + i] = WrittenValue(instruction, i);
          }
        }
        if (instruction.kind == Instruction::Kind::kSend && instruction.sources.size() == 2) {
          SeparatePayloads(instruction);
        }
      }
    }
  }

  // A split send's payloads must not overlap, even where they are equal.
  void SeparatePayloads(const Instruction& send) {
    const auto first = values_.begin() + FirstUnit(send, send.sources[0]);
    const auto first_end = first + SpanOf(send, send.sources[0]).count;
    for (uint32_t i = 0; i < SpanOf(send, send.sources[1]).count; ++i) {
      const uint32_t unit = FirstUnit(send, send.sources[1]) + i;
      if (std::find(first, first_end, values_[unit]) != first_end) values_[unit] = unit;
    }
  }

  template <typename Visit>
  void ForEachEvent(Visit visit) const {
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      Position position = result_.ReadPosition(block, 0);
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        const auto read = [&](const Operand& operand, Position until) {
          for (uint32_t i = 0; i < SpanOf(instruction, operand).count; ++i) {
            visit(FirstUnit(instruction, operand) + i, Event{until, block, kNone});
          }
        };
        for (const Operand& source : instruction.sources) {
          if (!source.is_variable()) continue;
          read(source, position + (MayClobber(function_, instruction, source) ? 2 : 1));
        }
        const Operand& dst = instruction.dst;
        if (dst.is_variable() && instruction.partial) {
          read(dst, position + 2);
        } else if (dst.is_variable()) {
          const bool is_phi = function_.variables[dst.variable].is_phi;
          for (uint32_t i = 0; i < SpanOf(instruction, dst).count; ++i) {
            const uint32_t unit = FirstUnit(instruction, dst) + i;
            visit(unit, Event{position + 1, block,
                              is_phi ? WrittenValue(instruction, i) : values_[unit]});
          }
        }
        position += 2;
      }
    }
  }

  void GatherEvents() {
    first_event_.assign(unit_count() + 1, 0);
    ForEachEvent([&](uint32_t unit, const Event&) { ++first_event_[unit + 1]; });
    std::partial_sum(first_event_.begin(), first_event_.end(), first_event_.begin());
    events_.resize(first_event_.back());
    std::vector<uint32_t> next = first_event_;
    ForEachEvent([&](uint32_t unit, const Event& event) { events_[next[unit]++] = event; });
  }

  void FindSegments(uint32_t unit, bool with_waits) {
    const std::span<const Event> events =
        std::span(events_).subspan(first_event_[unit], first_event_[unit + 1] - first_event_[unit]);
    const std::vector<Position>& starts = result_.block_starts_;
    found_.clear();
    live_in_.clear();
    for (const Event& event : events) {
      BlockState& state = blocks_[event.block];
      if (event.value != kNone) state.written = unit;
      if (state.touched != unit && event.value == kNone) {
        state.live_in = unit;
        live_in_.push_back(event.block);
      }
      state.touched = unit;
    }
    for (size_t i = 0; i < live_in_.size(); ++i) {
      const BlockId block = live_in_[i];
      const FlowNode& node = function_.flow.nodes[block];
      if (blocks_[block].touched != unit) {
        found_.push_back({starts[block], starts[block + 1], values_[unit]});
      }
      if (with_waits && node.waits_from < block) {
        found_.push_back({starts[node.waits_from], starts[block], values_[unit]});
      }
      for (BlockId predecessor : node.predecessors) {
        BlockState& state = blocks_[predecessor];
        state.live_out = unit;
        if (state.written == unit || state.live_in == unit) continue;
        state.live_in = unit;
        live_in_.push_back(predecessor);
      }
    }
    for (size_t i = 0; i < events.size(); ++i) {
      const Event& event = events[i];
      if (event.value != kNone) {
        found_.push_back({event.position, event.position + 1, event.value});
      } else if (i == 0 || events[i - 1].block != event.block) {
        found_.push_back({starts[event.block], event.position, values_[unit]});
      } else {
        found_.back().end = std::max(found_.back().end, event.position);
      }
      const bool is_last = i + 1 == events.size() || events[i + 1].block != event.block;
      if (is_last && blocks_[event.block].live_out == unit) {
        found_.back().end = starts[event.block + 1];
      }
    }
  }

  void AppendSegments(uint32_t unit) {
    std::sort(found_.begin(), found_.end(),
              [](const Segment& a, const Segment& b) { return a.start < b.start; });
    std::vector<Segment>& segments = result_.segments_;
    for (const Segment& segment : found_) {
      Segment* last = segments.size() > result_.first_segment_.back() ? &segments.back() : nullptr;
      if (last == nullptr || segment.start > last->end ||
          (segment.start == last->end && segment.value != last->value)) {
        segments.push_back(segment);
        continue;
      }
      last->end = std::max(last->end, segment.end);
      if (last->value != segment.value) last->value = unit_count() + unit;
    }
    result_.first_segment_.push_back(segments.size());
  }

  const Function& function_;
  Scope scope_;
  Liveness& result_;
  std::vector<BlockState> blocks_;
  std::vector<uint32_t> values_;
  std::vector<uint32_t> first_event_;
  std::vector<Event> events_;
  std::vector<BlockId> live_in_;
  std::vector<Segment> found_;
};

Liveness::Liveness(const Function& function, Scope scope) {
  Analysis(function, scope, *this).Run();
}

bool Liveness::IsLive(VariableId variable, uint32_t register_index, Position position) const {
  const std::span<const Segment> segments = Of(variable, register_index);
  const auto found = std::partition_point(segments.begin(), segments.end(),
                                          [&](const Segment& s) { return s.end <= position; });
  return found != segments.end() && found->start <= position;
}

}  // namespace cruller::gen
