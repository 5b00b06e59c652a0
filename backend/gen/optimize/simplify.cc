// Copy propagation and dead code removal, on SSA form.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "backend/gen/optimize/operand_rules.h"
#include "backend/gen/optimize/passes.h"

namespace cruller::gen {
namespace {

using enum Opcode;

// Reading through a copy of a small part keeps the whole alive, so it is done only this near.
constexpr uint32_t kNearInstructions = 24;
// Or anywhere in the block, if so many scalars come from the whole that they would take room too.
constexpr uint32_t kManyScalars = 4;

// Whether the low bits of the result are the same however the sources' signs are read.
bool IgnoresSigns(const Instruction& reader) {
  switch (reader.opcode) {
    case kAdd:
    case kAnd:
    case kOr:
    case kXor:
    case kShl:
    case kMul:
      return true;
    case kMov:
      return !isa::IsFloat(reader.dst.type);
    case kSel:
      return reader.predicated;
    default:
      return false;
  }
}

// What `use`, which reads the destination of `move`, is in terms of the move's source.
std::optional<Operand> ReadThrough(const Instruction& move, const Instruction& reader,
                                   const Operand& use) {
  const Operand& dst = move.dst;
  const int lane = dst.is_uniform() ? 0 : use.offset_bytes / dst.stride_bytes;
  const int byte = use.offset_bytes - lane * dst.stride_bytes;
  if (use.block_bytes != 0 || (use.stride_bytes != dst.stride_bytes && !use.is_uniform()))
    return std::nullopt;
  Operand source = move.sources[0].FromLane(lane);
  if (use.is_uniform()) source.stride_bytes = 0;
  const bool integers = !isa::IsFloat(source.type) && !isa::IsFloat(dst.type) &&
                        !source.has_modifier() && !isa::IsVectorImmediate(source.type);
  const bool reads_all = byte == 0 && use.type_bytes() == dst.type_bytes();

  if (move.is_copy() || integers) {
    if (byte + use.type_bytes() <= std::min(source.type_bytes(), dst.type_bytes())) {
      source = source.As(use.type, byte);
      if (source.is_immediate() && use.has_modifier()) return std::nullopt;
      source.negate = use.negate;
      source.absolute = use.absolute;
      return source;
    }
    if (!integers || !reads_all || isa::IsFloat(use.type) || use.has_modifier()) {
      return std::nullopt;
    }
    const bool same_value = !isa::IsSignedInteger(source.type) || isa::IsSignedInteger(use.type);
    const bool same_bits =
        IgnoresSigns(reader) && !reader.saturate && reader.dst.type_bytes() == use.type_bytes();
    if (same_value || same_bits) return source;
    return std::nullopt;
  }
  if (!isa::IsFloat(dst.type) || source.type != dst.type || use.type != dst.type || !reads_all) {
    return std::nullopt;
  }
  source.negate = use.absolute ? use.negate : source.negate != use.negate;
  source.absolute |= use.absolute;
  return source;
}

class Propagator {
 public:
  explicit Propagator(Function& function)
      : function_(function), definitions_(function.variables.size()) {}

  void Run() {
    ForEachInstruction([&](Instruction& instruction) {
      if (!instruction.dst.is_variable()) return;
      Definition& definition = definitions_[instruction.dst.variable];
      const bool is_whole =
          instruction.dst.offset_bytes == 0 &&
          function_.variables[instruction.dst.variable].size_bytes <=
              std::max<uint32_t>(instruction.lanes == function_.simd_width && !instruction.no_mask
                                     ? kRegisterBytes
                                     : 8,
                                 instruction.lanes * instruction.dst.stride_bytes);
      const bool is_first = !std::exchange(definition.seen, true);
      definition.move = is_first && is_whole && instruction.is_move() ? &instruction : nullptr;
      definition.block = block_;
      definition.index = index_;
    });
    ForEachInstruction([&](Instruction& instruction) {
      for (size_t i = 0; i < instruction.sources.size();) {
        // Canonicalize may swap the sources, so any change starts again. A phi's are independent.
        if (!Propagate(instruction, i)) {
          ++i;
        } else if (instruction.kind != Instruction::Kind::kPhi) {
          i = 0;
        }
      }
      if (instruction.is_move() && instruction.dst.is_uniform() &&
          instruction.sources[0].is_variable()) {
        ++definitions_[instruction.sources[0].variable].scalars_taken;
      }
    });
  }

 private:
  struct Definition {
    bool seen = false;
    const Instruction* move = nullptr;  // If one move is all that writes the variable.
    BlockId block = 0;
    uint32_t index = 0;
    uint32_t scalars_taken = 0;  // So far.
  };

  template <typename Visit>
  void ForEachInstruction(Visit visit) {
    for (block_ = 0; block_ < function_.blocks.size(); ++block_) {
      index_ = 0;
      for (Instruction& instruction : function_.blocks[block_].instructions) {
        visit(instruction);
        ++index_;
      }
    }
  }

  bool TakesSmallPart(const Instruction& move) const {
    const Operand& source = move.sources[0];
    if (!source.is_variable()) return false;
    const Variable& whole = function_.variables[source.variable];
    if (whole.fixed_register != kNone) return false;
    return source.is_uniform() ? !whole.is_scalar() : source.stride_bytes > move.dst.stride_bytes;
  }

  bool Propagate(Instruction& reader, size_t index) {
    const Operand use = reader.sources[index];
    if (!use.is_variable()) return false;
    const Definition& definition = definitions_[use.variable];
    if (definition.move == nullptr) return false;
    const Operand& whole = definition.move->sources[0];
    const bool is_one_of_many =
        whole.is_variable() && definitions_[whole.variable].scalars_taken >= kManyScalars;
    const bool is_near = definition.block == block_ &&
                         (is_one_of_many || index_ - definition.index < kNearInstructions);
    if (!is_near && TakesSmallPart(*definition.move)) return false;
    const std::optional<Operand> source = ReadThrough(*definition.move, reader, use);
    if (!source) return false;

    if (reader.kind == Instruction::Kind::kPhi) {
      reader.sources[index] = *source;
      if (AcceptsSource(function_, reader, index)) return true;
      reader.sources[index] = use;
      return false;
    }
    Instruction changed = reader;
    changed.sources[index] = *source;
    Canonicalize(changed);
    for (size_t i = 0; i < changed.sources.size(); ++i) {
      if (!AcceptsSource(function_, changed, i)) return false;
    }
    reader = std::move(changed);
    return true;
  }

  Function& function_;
  std::vector<Definition> definitions_;
  BlockId block_ = 0;
  uint32_t index_ = 0;
};

}  // namespace

void PropagateCopies(Function& function) { Propagator(function).Run(); }

void RemoveDeadCode(Function& function) {
  struct Node {
    const Instruction* instruction;
    uint32_t flag_writer = kNone;
    uint32_t previous_writer = kNone;  // Of the same variable.
    bool live = false;
  };
  std::vector<Node> nodes;
  std::vector<uint32_t> last_writer(function.variables.size(), kNone);
  std::vector<uint32_t> work;
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    const Block& block = function.blocks[id];
    std::array<uint32_t, kFlagCount> flag_writers = {};
    for (const Instruction& instruction : block.instructions) {
      const uint32_t index = nodes.size();
      Node& node = nodes.emplace_back(Node{&instruction});
      if (instruction.predicated) node.flag_writer = flag_writers[instruction.flag];
      if (instruction.writes_flag()) flag_writers[instruction.flag] = index;
      if (instruction.dst.is_variable()) {
        node.previous_writer = std::exchange(last_writer[instruction.dst.variable], index);
      }
      if (instruction.has_side_effects()) work.push_back(index);
    }
    if (function.flow.nodes[id].successors.size() == 2) work.push_back(flag_writers[block.flag]);
  }

  std::vector<bool> is_read(function.variables.size());
  while (!work.empty()) {
    Node& node = nodes[work.back()];
    work.pop_back();
    if (std::exchange(node.live, true)) continue;
    if (node.flag_writer != kNone) work.push_back(node.flag_writer);
    for (const Operand& source : node.instruction->sources) {
      if (!source.is_variable() || is_read[source.variable]) continue;
      is_read[source.variable] = true;
      for (uint32_t i = last_writer[source.variable]; i != kNone; i = nodes[i].previous_writer) {
        work.push_back(i);
      }
    }
  }

  size_t index = 0;
  for (Block& block : function.blocks) {
    std::vector<Instruction> kept;
    kept.reserve(block.instructions.size());
    for (Instruction& instruction : block.instructions) {
      if (!nodes[index++].live) continue;
      Operand& dst = instruction.dst;
      if (instruction.kind == Instruction::Kind::kAlu && dst.is_variable() &&
          !is_read[dst.variable]) {
        dst = {.type = dst.type, .stride_bytes = dst.stride_bytes};
      }
      kept.push_back(std::move(instruction));
    }
    block.instructions = std::move(kept);
  }
}

}  // namespace cruller::gen
