// Each function here returns what is wrong, or null.
#include "backend/gen/mir/verifier.h"

#include <bit>
#include <bitset>
#include <cstddef>
#include <vector>

#include "absl/strings/str_cat.h"
#include "backend/gen/mir/text.h"
#include "support/status.h"

namespace cruller::gen {
namespace {

using Kind = Instruction::Kind;

const char* OperandProblem(const Function& function, const Instruction& instruction,
                           const Operand& operand) {
  if (!operand.is_variable()) return nullptr;
  if (operand.variable >= function.variables.size()) return "names no variable";
  if (operand.offset_bytes + SpanBytes(instruction, operand) >
      function.variables[operand.variable].size_bytes) {
    return "runs past the end of a variable";
  }
  const bool is_whole_registers =
      (operand.offset_bytes | operand.block_bytes) % kRegisterBytes == 0;
  if (operand.block_bytes != 0 && !is_whole_registers)
    return "has a block that is not whole registers";
  if (!function.assignment.empty() && function.assignment[operand.variable] == kNone) {
    return "names a variable that has no register";
  }
  return nullptr;
}

const char* MessageProblem(const Instruction& send) {
  if (send.sources.empty() || send.sources.size() > 2) return "needs one or two payloads";
  int payload_bytes = 0;
  for (const Operand& payload : send.sources) payload_bytes += payload.block_bytes;
  const hardware::MessageLayout layout = hardware::LayoutOf(send.message);
  if (payload_bytes != layout.payload() * kRegisterBytes) return "has a payload of the wrong size";
  const int response_bytes = send.dst.is_variable() ? send.dst.block_bytes : 0;
  return response_bytes == layout.response * kRegisterBytes ? nullptr
                                                            : "has a response of the wrong size";
}

size_t SourceCount(const Instruction& instruction, const FlowNode& node) {
  switch (instruction.kind) {
    case Kind::kAlu:
      return isa::SourceCount({.opcode = instruction.opcode, .math = instruction.math});
    case Kind::kSend:
      return instruction.sources.size();
    case Kind::kPhi:
      return node.predecessors.size();
    case Kind::kUndefined:
    case Kind::kSpillBytes:
      return 0;
    case Kind::kExactDivide:
      return 3;
    case Kind::kExactSquareRoot:
    case Kind::kShuffle:
    case Kind::kBallot:
      return 2;
  }
  return 0;
}

class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_(function), is_written_(function.variables.size()) {
    for (VariableId id = 0; id < is_written_.size(); ++id) {
      is_written_[id] = function.variables[id].fixed_register != kNone;
    }
    for (const Block& block : function.blocks) {
      for (const Instruction& instruction : block.instructions) {
        const Operand& dst = instruction.dst;
        if (dst.is_variable() && dst.variable < is_written_.size())
          is_written_[dst.variable] = true;
      }
    }
  }

  absl::Status CheckBlock(BlockId id) {
    const Block& block = function_.blocks[id];
    const FlowNode& node = function_.flow.nodes[id];
    flags_.reset();
    may_have_phi_ = function_.assignment.empty();
    for (const Instruction& instruction : block.instructions) {
      if (const char* problem = Problem(instruction, node)) {
        return absl::InternalError(
            absl::StrCat("in b", id, ", '", ToString(function_, instruction), "' ", problem));
      }
    }
    if (node.successors.empty() != (id + 1 == function_.blocks.size())) {
      return absl::InternalError(
          absl::StrCat("b", id, " must end the thread if, and only if, it is the last"));
    }
    if (node.successors.size() == 2 && (block.flag >= kFlagCount || !flags_[block.flag])) {
      return absl::InternalError(absl::StrCat("b", id, " branches on a flag that it has not set"));
    }
    return absl::OkStatus();
  }

 private:
  const char* Problem(const Instruction& instruction, const FlowNode& node) {
    if (!std::has_single_bit(instruction.lanes) ||
        instruction.first_lane + instruction.lanes > function_.simd_width) {
      return "has lanes that the thread lacks";
    }
    if (instruction.kind == Kind::kPhi && !may_have_phi_) {
      return "must start its block, and be gone before allocation";
    }
    may_have_phi_ &= instruction.kind == Kind::kPhi;

    if (instruction.flag >= kFlagCount || instruction.flag % function_.flag_words() != 0)
      return "names no flag";
    if (instruction.predicated && !flags_[instruction.flag]) {
      return "reads a flag that its block has not set";
    }
    // An exact operation leaves junk in its flag.
    if (instruction.writes_flag()) flags_[instruction.flag] = !instruction.is_exact();

    if (instruction.dst.is_immediate() || instruction.dst.has_modifier())
      return "cannot write its destination";
    if (const char* problem = OperandProblem(function_, instruction, instruction.dst))
      return problem;
    if (instruction.sources.size() != SourceCount(instruction, node))
      return "has the wrong number of sources";
    for (const Operand& source : instruction.sources) {
      if (const char* problem = OperandProblem(function_, instruction, source)) return problem;
      if (source.is_variable() && !is_written_[source.variable])
        return "reads a variable that nothing writes";
      if (source.kind == Operand::Kind::kNull && instruction.kind != Kind::kPhi)
        return "has a null source";
    }
    return instruction.kind == Kind::kSend ? MessageProblem(instruction) : nullptr;
  }

  const Function& function_;
  std::vector<bool> is_written_;
  // So far in the block.
  std::bitset<kFlagCount> flags_;
  bool may_have_phi_ = true;
};

}  // namespace

absl::Status Verify(const Function& function) {
  const size_t assigned = function.assignment.size();
  if (function.blocks.empty() || function.blocks.size() != function.flow.nodes.size() ||
      (assigned != 0 && assigned != function.variables.size())) {
    return absl::InternalError("the function's tables do not match its blocks and variables");
  }
  Verifier verifier(function);
  for (BlockId id = 0; id < function.blocks.size(); ++id) RETURN_IF_ERROR(verifier.CheckBlock(id));
  return absl::OkStatus();
}

}  // namespace cruller::gen
