// Emits the joins, gotos and jumps that the function's ControlFlow has planned.
#pragma once

#include <cstdint>
#include <vector>

#include "backend/gen/emit/expansions.h"
#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

class BranchEmitter {
 public:
  BranchEmitter(const Function& function, Instructions& code) : function_(function), code_(code) {}

  // Call these around the code of each block, in order.
  void StartBlock(BlockId id);
  void EndBlock(BlockId id);

  // Fills in the distances, once every block has started.
  void Resolve();

 private:
  // A JIP of kNone is the next instruction.
  struct Branch {
    int32_t index;
    BlockId jip;
    BlockId uip;
  };

  isa::Instruction& AppendBranch(Opcode opcode, BlockId jip, BlockId uip = kNone);

  const Function& function_;
  Instructions& code_;
  std::vector<int32_t> block_starts_;
  std::vector<Branch> branches_;
};

}  // namespace cruller::gen
