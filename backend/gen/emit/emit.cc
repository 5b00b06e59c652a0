// Walks the blocks, and hands each instruction to its expansion.
#include "backend/gen/emit/emit.h"

#include "backend/gen/emit/branches.h"
#include "backend/gen/emit/expansions.h"
#include "support/status.h"

namespace cruller::gen {
namespace {

absl::Status Expand(const Function& function, const Instruction& instruction, Instructions& code) {
  switch (instruction.kind) {
    case Instruction::Kind::kAlu:
      EmitAlu(function, instruction, code);
      break;
    case Instruction::Kind::kSend:
      return EmitSend(function, instruction, code);
    case Instruction::Kind::kExactDivide:
    case Instruction::Kind::kExactSquareRoot:
      EmitExact(function, instruction, code);
      break;
    case Instruction::Kind::kSpillBytes:
      AppendUnmasked(code, Opcode::kMov, 1,
                     Locate(function, instruction.dst, isa::Region::Destination()),
                     isa::Immediate(Type::kD, function.spill_bytes));
      break;
    case Instruction::Kind::kShuffle:
      EmitShuffle(function, instruction, code);
      break;
    case Instruction::Kind::kBallot:
      EmitBallot(function, instruction, code);
      break;
    case Instruction::Kind::kPhi:
      return absl::InternalError("a phi outlived SSA form");
    case Instruction::Kind::kUndefined:
      break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<MachineCode> Emit(const Function& function) {
  MachineCode result;
  Instructions& code = result.instructions;
  const auto attribute_new_code = [&](Origin origin) {
    result.origins.resize(code.size(), origin);
  };
  BranchEmitter branches(function, code);
  EmitFloatMode(function, code);
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    branches.StartBlock(id);
    attribute_new_code({});
    for (const Instruction& instruction : function.blocks[id].instructions) {
      RETURN_IF_ERROR(Expand(function, instruction, code));
      attribute_new_code(instruction.origin);
    }
    branches.EndBlock(id);
    attribute_new_code(function.blocks[id].branch_origin);
  }
  RETURN_IF_ERROR(EmitEndOfThread(code));
  attribute_new_code({});
  branches.Resolve();
  return result;
}

}  // namespace cruller::gen
