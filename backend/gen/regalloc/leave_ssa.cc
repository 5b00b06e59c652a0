// Turns phis into copies, and coalesces copies: of phis, and into the rows of payloads.
#include <algorithm>
#include <map>
#include <utility>

#include "backend/gen/mir/builder.h"
#include "backend/gen/regalloc/liveness.h"
#include "backend/gen/regalloc/passes.h"

namespace cruller::gen {
namespace {

// Each phi gets a variable of its own, which every predecessor writes as it ends. Lanes that take
// another edge never read it, so no edge needs splitting.
void LowerPhis(Function& function) {
  std::vector<std::vector<Instruction>> copies(function.blocks.size());
  for (BlockId block = 0; block < function.blocks.size(); ++block) {
    for (Instruction& phi : function.blocks[block].instructions) {
      if (phi.kind != Instruction::Kind::kPhi) break;
      Variable variable = function.variables[phi.dst.variable];
      variable.is_phi = true;
      Operand carrier = phi.dst;
      carrier.variable = function.Add(variable);
      for (size_t i = 0; i < phi.sources.size(); ++i) {
        Builder builder(function, copies[function.flow.nodes[block].predecessors[i]]);
        if (phi.sources[i].kind == Operand::Kind::kNull) {
          builder.Undefine(carrier);
        } else {
          builder.Emit(Opcode::kMov, carrier, {phi.sources[i]});
        }
      }
      phi.kind = Instruction::Kind::kAlu;
      phi.opcode = Opcode::kMov;
      phi.sources = {carrier};
    }
  }
  for (BlockId block = 0; block < function.blocks.size(); ++block) {
    std::vector<Instruction>& code = function.blocks[block].instructions;
    code.insert(code.end(), copies[block].begin(), copies[block].end());
  }
}

// The segments of one register of a merged variable, by their starts.
class Life {
 public:
  Life() = default;
  explicit Life(std::span<const Segment> segments) {
    for (const Segment& segment : segments) {
      segments_.emplace_hint(segments_.end(), segment.start, segment);
    }
  }

  bool Conflicts(const Life& other) const {
    if (other.segments_.size() > segments_.size()) return other.Conflicts(*this);
    for (const auto& [start, segment] : other.segments_) {
      for (auto it = FirstAfter(start); it != segments_.end() && it->first < segment.end; ++it) {
        if (it->second.value != segment.value) return true;
      }
    }
    return false;
  }

  void Absorb(Life other) {
    if (other.segments_.size() > segments_.size()) std::swap(segments_, other.segments_);
    for (auto [start, segment] : other.segments_) {
      auto it = FirstAfter(start);
      while (it != segments_.end() && it->first < segment.end) {
        segment.start = std::min(segment.start, it->second.start);
        segment.end = std::max(segment.end, it->second.end);
        it = segments_.erase(it);
      }
      segments_.emplace_hint(it, segment.start, segment);
    }
  }

 private:
  // The first segment that ends after `position`.
  std::map<Position, Segment>::const_iterator FirstAfter(Position position) const {
    const auto it = segments_.upper_bound(position);
    return it != segments_.begin() && std::prev(it)->second.end > position ? std::prev(it) : it;
  }

  std::map<Position, Segment> segments_;
};

class Coalescer {
 public:
  explicit Coalescer(Function& function)
      : function_(function),
        liveness_(function, Scope::kLane),
        homes_(function.variables.size()),
        lives_(function.variables.size()) {}

  void Run() {
    // By loop depth, the deepest first.
    std::map<uint32_t, std::vector<const Instruction*>, std::greater<>> copies;
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        if (IsCandidate(instruction)) {
          copies[function_.flow.nodes[block].loop_depth].push_back(&instruction);
        }
      }
    }
    for (const auto& [depth, list] : copies) {
      for (const Instruction* copy : list) TryMerge(Resolve(copy->dst), Resolve(copy->sources[0]));
    }

    for (Block& block : function_.blocks) {
      for (Instruction& instruction : block.instructions) {
        instruction.dst = Resolve(instruction.dst);
        for (Operand& source : instruction.sources) source = Resolve(source);
      }
      std::erase_if(block.instructions, [](const Instruction& instruction) {
        return instruction.is_copy() &&
               instruction.dst == instruction.sources[0].As(instruction.dst.type);
      });
    }
  }

 private:
  // The variable that another has become part of.
  struct Home {
    VariableId variable = kNone;
    uint32_t offset_bytes = 0;
  };

  bool IsCandidate(const Instruction& copy) const {
    if (!copy.is_copy() || copy.partial) return false;
    const Operand& source = copy.sources[0];
    if (!source.is_variable() || source.stride_bytes != copy.dst.stride_bytes) return false;
    if (source.offset_bytes % kRegisterBytes != 0) return false;
    const Variable& from = function_.variables[source.variable];
    const Variable& to = function_.variables[copy.dst.variable];
    if (from.lane_bytes != 0) {
      return from.lane_bytes == to.lane_bytes && from.lane_bytes == source.type_bytes() &&
             copy.lanes == function_.simd_width;
    }
    if (static_cast<int>(from.size_bytes) != source.type_bytes()) return false;
    if (to.is_scalar()) return to.size_bytes == from.size_bytes;
    // A scalar that joins a payload holds a whole register, which only a short life is worth.
    constexpr Position kShortLife = 16;
    const std::span<const Segment> life = liveness_.Of(source.variable, 0);
    return life.back().end - life.front().start <= kShortLife;
  }

  Operand Resolve(Operand operand) {
    if (!operand.is_variable()) return operand;
    while (homes_[operand.variable].variable != kNone) {
      Home& home = homes_[operand.variable];
      if (const Home next = homes_[home.variable]; next.variable != kNone) {
        home = {next.variable, home.offset_bytes + next.offset_bytes};
      }
      operand.offset_bytes += home.offset_bytes;
      operand.variable = home.variable;
    }
    return operand;
  }

  std::vector<Life>& LivesOf(VariableId id) {
    std::vector<Life>& lives = lives_[id];
    for (uint32_t i = lives.size(); i < function_.variables[id].registers(); ++i) {
      lives.emplace_back(liveness_.Of(id, i));
    }
    return lives;
  }

  // Makes the smaller variable a part of the larger, so that the two operands coincide.
  void TryMerge(Operand whole, Operand part) {
    const std::vector<Variable>& variables = function_.variables;
    if (whole.variable == part.variable) return;
    if (variables[whole.variable].size_bytes < variables[part.variable].size_bytes) {
      std::swap(whole, part);
    }
    if (whole.offset_bytes < part.offset_bytes) return;
    const uint32_t offset_bytes = whole.offset_bytes - part.offset_bytes;
    if (offset_bytes + variables[part.variable].size_bytes > variables[whole.variable].size_bytes) {
      return;
    }
    const auto into = LivesOf(whole.variable).begin() + offset_bytes / kRegisterBytes;
    std::vector<Life>& from = LivesOf(part.variable);
    for (size_t i = 0; i < from.size(); ++i) {
      if (into[i].Conflicts(from[i])) return;
    }
    for (size_t i = 0; i < from.size(); ++i) into[i].Absorb(std::move(from[i]));
    homes_[part.variable] = {whole.variable, offset_bytes};
  }

  Function& function_;
  Liveness liveness_;
  std::vector<Home> homes_;
  std::vector<std::vector<Life>> lives_;
};

}  // namespace

void LeaveSsa(Function& function) {
  LowerPhis(function);
  Coalescer(function).Run();
}

}  // namespace cruller::gen
