// Spilling: where too much is live, the variable that is cheapest to reload moves to scratch
// memory.
#include <algorithm>
#include <bit>
#include <map>
#include <queue>
#include <set>
#include <utility>

#include "backend/gen/mir/builder.h"
#include "backend/gen/regalloc/liveness.h"
#include "backend/gen/regalloc/passes.h"

namespace cruller::gen {
namespace {

// A reloaded value serves readers this many instructions on.
constexpr size_t kReuseDistance = 3;
constexpr uint32_t kScratchMessageReachBytes = 4096 * kRegisterBytes;

// Reads or writes whole registers of the thread's scratch memory, whatever the lanes' masks.
void AppendScratchAccess(Builder& builder, bool write, const Operand& block,
                         uint32_t offset_bytes) {
  constexpr unsigned kMostRegisters = 4;
  const unsigned registers = block.block_bytes / kRegisterBytes;
  for (unsigned done = 0; done < registers;) {
    const unsigned count = std::bit_floor(std::min(registers - done, kMostRegisters));
    const Operand data = block.Registers(done, count);
    const uint32_t at_bytes = offset_bytes + done * kRegisterBytes;
    Instruction send = {
        .kind = Instruction::Kind::kSend,
        .lanes = 8,
        .no_mask = true,
        .dst = write ? Operand{} : data,
        .message = {.write = write, .header = true, .block_bytes = data.block_bytes}};
    if (at_bytes < kScratchMessageReachBytes) {
      send.message.kind = hardware::MessageKind::kScratch;
      send.message.scratch_offset_bytes = at_bytes;
      send.sources = {builder.ThreadHeader(0).Registers(0, 1)};
    } else {
      send.message.kind = hardware::MessageKind::kBlock;
      send.message.surface = hardware::kStateless;
      send.sources = {builder.CopyOfThreadHeader(
          hardware::header::kOffsetDword, Literal(Type::kUD, at_bytes / hardware::kOwordBytes))};
    }
    if (write) send.sources = builder.SplitPayload(send.sources[0], data);
    builder.Append(std::move(send));
    done += count;
  }
}

class Spiller {
 public:
  Spiller(Function& function, uint32_t registers)
      : function_(function),
        registers_(registers),
        liveness_(function, Scope::kThread),
        variables_(function.variables.size()),
        builder_(function, code_) {}

  void Run() {
    Measure();
    Choose();
    AssignSlots();
    for (BlockId block = 0; block < function_.blocks.size(); ++block) Rewrite(block);
  }

 private:
  struct State {
    double cost = 0;  // Of its reloads and stores.
    double area = 0;  // Its bytes times the positions they are live at.
    Position start = kNone;
    Position end = 0;
    uint32_t writes = 0;
    std::optional<Instruction> recipe;  // If one move of an immediate is all that writes it.
    uint32_t live_bytes = 0;
    bool spilled = false;
    uint32_t slot_bytes = 0;
  };

  // Registers of a spilled variable that are in a variable of their own for now.
  struct Carrier {
    VariableId spilled;
    RegisterSpan span;
    VariableId variable;
    size_t last_use;
  };

  uint32_t UnitBytes(VariableId id) const {
    return std::min<uint32_t>(function_.variables[id].size_bytes, kRegisterBytes);
  }

  void Measure() {
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      const double weight = AssumedExecutions(function_.flow.nodes[block]);
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        for (const Operand& source : instruction.sources) {
          if (source.is_variable()) variables_[source.variable].cost += weight;
        }
        if (!instruction.dst.is_variable()) continue;
        State& state = variables_[instruction.dst.variable];
        state.cost += weight;
        state.recipe.reset();
        if (++state.writes == 1 && instruction.is_move() && instruction.sources[0].is_immediate() &&
            function_.variables[instruction.dst.variable].is_scalar()) {
          state.recipe = instruction;
        }
      }
    }
  }

  void Choose() {
    struct Change {
      Position position;
      int32_t bytes;
      VariableId variable;
      auto operator<=>(const Change&) const = default;
    };
    std::vector<Change> changes;
    for (VariableId id = 0; id < variables_.size(); ++id) {
      State& state = variables_[id];
      const int32_t bytes = UnitBytes(id);
      for (uint32_t i = 0; i < function_.variables[id].registers(); ++i) {
        for (const Segment& segment : liveness_.Of(id, i)) {
          changes.push_back({segment.start, bytes, id});
          changes.push_back({segment.end, -bytes, id});
          state.area += static_cast<double>(bytes) * (segment.end - segment.start);
          state.start = std::min(state.start, segment.start);
          state.end = std::max(state.end, segment.end);
        }
      }
      if (state.recipe) state.cost /= 16;
    }
    std::sort(changes.begin(), changes.end());

    std::set<std::pair<double, VariableId>> candidates;
    uint32_t live_bytes = 0;
    for (const Change& change : changes) {
      State& state = variables_[change.variable];
      if (state.spilled) continue;
      live_bytes += change.bytes;
      state.live_bytes += change.bytes;
      if (function_.variables[change.variable].fixed_register == kNone) {
        const std::pair candidate = {state.cost / state.area, change.variable};
        if (state.live_bytes == 0) {
          candidates.erase(candidate);
        } else {
          candidates.insert(candidate);
        }
      }
      while (live_bytes > registers_ * kRegisterBytes && !candidates.empty()) {
        State& victim = variables_[candidates.begin()->second];
        candidates.erase(candidates.begin());
        victim.spilled = true;
        live_bytes -= victim.live_bytes;
      }
    }
  }

  // Variables of one size share a slot if their lives are apart.
  void AssignSlots() {
    std::vector<std::pair<Position, VariableId>> order;
    for (VariableId id = 0; id < variables_.size(); ++id) {
      if (variables_[id].spilled && !variables_[id].recipe) {
        order.emplace_back(variables_[id].start, id);
      }
    }
    std::sort(order.begin(), order.end());
    using Slot = std::pair<Position, uint32_t>;  // When it is free again, and its offset.
    std::map<uint32_t, std::priority_queue<Slot, std::vector<Slot>, std::greater<>>> slots_by_size;
    for (const auto& [start, id] : order) {
      const uint32_t registers = function_.variables[id].registers();
      auto& slots = slots_by_size[registers];
      State& state = variables_[id];
      if (!slots.empty() && slots.top().first <= start) {
        state.slot_bytes = slots.top().second;
        slots.pop();
      } else {
        state.slot_bytes = function_.spill_bytes;
        function_.spill_bytes += registers * kRegisterBytes;
      }
      slots.emplace(state.end, state.slot_bytes);
    }
  }

  bool IsSpilled(const Operand& operand) const {
    return operand.is_variable() && variables_[operand.variable].spilled;
  }

  Carrier NewCarrier(VariableId spilled, RegisterSpan span, size_t index) {
    const int lane_bytes = function_.variables[spilled].lane_bytes;
    return {spilled, span, builder_.NewBlock(span.count, lane_bytes).variable, index};
  }

  void Transfer(const Carrier& carrier, bool write) {
    const State& state = variables_[carrier.spilled];
    if (state.recipe) {
      builder_.Append(*state.recipe).dst.variable = carrier.variable;
      return;
    }
    const Operand whole = {.kind = Operand::Kind::kVariable, .variable = carrier.variable};
    AppendScratchAccess(builder_, write, whole.Registers(0, carrier.span.count),
                        state.slot_bytes + carrier.span.first * kRegisterBytes);
  }

  Carrier Reload(VariableId spilled, RegisterSpan span, size_t index) {
    for (Carrier& carrier : carriers_) {
      if (carrier.spilled != spilled || carrier.span != span) continue;
      carrier.last_use = index;
      return carrier;
    }
    carriers_.push_back(NewCarrier(spilled, span, index));
    Transfer(carriers_.back(), false);
    return carriers_.back();
  }

  static void Redirect(Operand& operand, const Carrier& carrier) {
    operand.variable = carrier.variable;
    operand.offset_bytes -= carrier.span.first * kRegisterBytes;
  }

  // Scratch messages move whole registers, so a write must first reload what it does not replace:
  // the rest of a partial write, and the values of lanes that wait elsewhere.
  bool KeepsOldContents(const Instruction& instruction, Position position) const {
    const RegisterSpan span = SpanOf(instruction, instruction.dst);
    if (instruction.partial) return true;
    if (instruction.no_mask) return false;
    for (uint32_t i = 0; i < span.count; ++i) {
      if (liveness_.IsLive(instruction.dst.variable, span.first + i, position)) return true;
    }
    return false;
  }

  void RewriteWrite(Instruction instruction, Position position, size_t index) {
    const VariableId spilled = instruction.dst.variable;
    if (instruction.kind == Instruction::Kind::kUndefined || variables_[spilled].recipe) return;
    const RegisterSpan span = SpanOf(instruction, instruction.dst);
    instruction.partial = KeepsOldContents(instruction, position);
    const Carrier carrier =
        instruction.partial ? Reload(spilled, span, index) : NewCarrier(spilled, span, index);
    Redirect(instruction.dst, carrier);
    code_.push_back(std::move(instruction));
    Transfer(carrier, true);
    std::erase_if(carriers_, [&](const Carrier& old) { return old.spilled == spilled; });
    carriers_.push_back(carrier);
  }

  void Rewrite(BlockId block) {
    // With no registers to spare, nothing may outlive its instruction.
    const size_t reuse_distance = registers_ == 0 ? 0 : kReuseDistance;
    std::vector<Instruction>& instructions = function_.blocks[block].instructions;
    carriers_.clear();
    for (size_t index = 0; index < instructions.size(); ++index) {
      std::erase_if(carriers_,
                    [&](const Carrier& c) { return index - c.last_use > reuse_distance; });
      Instruction& instruction = instructions[index];
      for (Operand& source : instruction.sources) {
        if (!IsSpilled(source)) continue;
        if (instruction.is_exact() && source.block_bytes != 0) {
          source = builder_.NewBlock(kExactWorkspaceRegisters);
          builder_.Undefine(source);
        } else {
          Redirect(source, Reload(source.variable, SpanOf(instruction, source), index));
        }
      }
      if (IsSpilled(instruction.dst)) {
        RewriteWrite(std::move(instruction), liveness_.ReadPosition(block, index), index);
      } else {
        code_.push_back(std::move(instruction));
      }
    }
    instructions = std::exchange(code_, {});
  }

  Function& function_;
  uint32_t registers_;
  Liveness liveness_;
  std::vector<State> variables_;
  std::vector<Instruction> code_;
  Builder builder_;
  std::vector<Carrier> carriers_;
};

}  // namespace

void Spill(Function& function, uint32_t registers) { Spiller(function, registers).Run(); }

}  // namespace cruller::gen
