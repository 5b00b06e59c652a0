// A thread of 32 lanes keeps each value's lanes together, but sends two messages that each hold
// half of every value. Arithmetic that is cut in two can use the messages' registers directly.
#include <algorithm>
#include <array>
#include <optional>

#include "backend/gen/optimize/passes.h"

namespace cruller::gen {
namespace {

constexpr int kHalfLanes = 16;

bool IsHalfCopy(const Instruction& copy) {
  return copy.is_copy() && copy.lanes == kHalfLanes && !copy.no_mask &&
         copy.sources[0].is_variable() && copy.dst.stride_bytes == 4 &&
         copy.sources[0].stride_bytes == 4 && copy.dst.type_bytes() == 4;
}

// Whether `operand` is exactly the instruction's own lanes of a variable that holds one value.
bool IsOwnHalf(const Function& function, const Instruction& copy, const Operand& operand) {
  const Variable& variable = function.variables[operand.variable];
  return variable.lane_bytes == 4 && variable.size_bytes == 4 * function.simd_width &&
         operand.offset_bytes == 4U * copy.first_lane;
}

class Folder {
 public:
  explicit Folder(Function& function) : function_(function), values_(function.variables.size()) {}

  void Run() {
    for (BlockId id = 0; id < function_.blocks.size(); ++id) {
      for (const Instruction& instruction : function_.blocks[id].instructions)
        Survey(instruction, id);
    }
    for (Block& block : function_.blocks) {
      std::vector<Instruction> code;
      for (Instruction& instruction : block.instructions) Rewrite(std::move(instruction), code);
      block.instructions = std::move(code);
    }
  }

 private:
  using Halves = std::array<std::optional<Operand>, 2>;

  struct Value {
    Halves responses;  // Where it is copied from,
    Halves payloads;   // and where to.
    int writes = 0;
    int reads = 0;
    bool has_whole_reader = false;  // One that cannot be cut.
    BlockId computed_in = kNone;    // By arithmetic that can.

    bool is_received() const {
      return responses[0] && responses[1] && writes == 2 && !has_whole_reader;
    }
    bool is_only_sent() const { return payloads[0] && payloads[1] && writes == 1 && reads == 2; }
  };

  void Survey(const Instruction& instruction, BlockId block) {
    const bool is_arithmetic = instruction.kind == Instruction::Kind::kAlu && !instruction.no_mask;
    const Operand& dst = instruction.dst;
    const int half = instruction.first_lane / kHalfLanes;
    for (const Operand& source : instruction.sources) {
      if (!source.is_variable()) continue;
      Value& value = values_[source.variable];
      ++value.reads;
      value.has_whole_reader |= !is_arithmetic || source.stride_bytes != 4;
    }
    if (!dst.is_variable()) return;
    Value& result = values_[dst.variable];
    ++result.writes;
    if (is_arithmetic && instruction.lanes == function_.simd_width && dst.offset_bytes == 0)
      result.computed_in = block;
    if (!IsHalfCopy(instruction)) return;
    const Operand& source = instruction.sources[0];
    if (IsOwnHalf(function_, instruction, dst)) {
      result.responses[half] = source;
    } else if (IsOwnHalf(function_, instruction, source) &&
               values_[source.variable].computed_in == block) {
      values_[source.variable].payloads[half] = dst;
    }
  }

  const Halves* HalvesOf(const Operand& operand) const {
    if (!operand.is_variable()) return nullptr;
    const Value& value = values_[operand.variable];
    return value.is_received()    ? &value.responses
           : value.is_only_sent() ? &value.payloads
                                  : nullptr;
  }

  void Redirect(Operand& operand) const {
    constexpr uint32_t kHalfBytes = 4 * kHalfLanes;
    const Halves* halves = HalvesOf(operand);
    if (halves == nullptr) return;
    const Operand& place = *(*halves)[operand.offset_bytes / kHalfBytes];
    operand.variable = place.variable;
    operand.offset_bytes = place.offset_bytes + operand.offset_bytes % kHalfBytes;
  }

  void Rewrite(Instruction instruction, std::vector<Instruction>& code) const {
    const auto is_moved = [&](const Operand& operand) { return HalvesOf(operand) != nullptr; };
    if (!is_moved(instruction.dst) && std::ranges::none_of(instruction.sources, is_moved)) {
      return code.push_back(std::move(instruction));
    }
    for (int lane = 0; lane < instruction.lanes; lane += kHalfLanes) {
      Instruction piece = instruction;
      piece.lanes = std::min<int>(instruction.lanes, kHalfLanes);
      piece.first_lane += lane;
      Redirect(piece.dst = piece.dst.FromLane(lane));
      piece.partial |= lane != 0 && instruction.dst.stride_bytes * lane < kRegisterBytes;
      for (Operand& source : piece.sources) Redirect(source = source.FromLane(lane));
      if (!piece.is_copy() || piece.dst != piece.sources[0].As(piece.dst.type))
        code.push_back(std::move(piece));
    }
  }

  Function& function_;
  std::vector<Value> values_;
};

}  // namespace

void FoldHalfCopies(Function& function) {
  if (function.simd_width > kHalfLanes) Folder(function).Run();
}

}  // namespace cruller::gen
