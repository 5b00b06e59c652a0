// Chooses between a goto, which parts the lanes, and a jump of the whole thread.
#include "backend/gen/emit/branches.h"

#include <algorithm>
#include <cstddef>

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using isa::Region;

void Predicate(isa::Instruction& branch, uint8_t flag, bool invert) {
  branch.predicate = isa::Predicate::kNormal;
  branch.flag = flag;
  branch.invert_predicate = invert;
}

}  // namespace

isa::Instruction& BranchEmitter::AppendBranch(Opcode opcode, BlockId jip, BlockId uip) {
  branches_.push_back({static_cast<int32_t>(code_.size()), jip, uip});
  const bool whole_thread = opcode == kJmpi;
  return code_.emplace_back(isa::Instruction{
      .opcode = opcode,
      .execution_size = static_cast<uint8_t>(whole_thread ? 1 : function_.simd_width),
      .no_mask = whole_thread});
}

void BranchEmitter::StartBlock(BlockId id) {
  block_starts_.push_back(code_.size());
  const FlowNode& node = function_.flow.nodes[id];
  if (node.waits_from != kNone) AppendBranch(kJoin, node.next_join);
}

// The lanes that take a forward goto wait at its UIP. If none is left, the thread goes to its JIP.
void BranchEmitter::EndBlock(BlockId id) {
  const bool takes_passing = function_.gen->isa.goto_takes_passing;
  const FlowNode& node = function_.flow.nodes[id];
  const Block& block = function_.blocks[id];
  if (node.successors.empty()) return;
  size_t last = 0;  // The edge that the remaining lanes take.
  if (node.successors.size() == 2) {
    size_t taken = node.successors[0] > node.successors[1] ? 0 : 1;
    const bool is_latch = node.successors[1 - taken] <= id;
    if (is_latch && (!node.diverges || node.successors[taken] == id + 1)) taken = 1 - taken;
    const BlockId target = node.successors[taken];
    const bool invert = block.invert_flag != (taken == 1);
    if (target <= id && node.diverges) {
      isa::Instruction& branch = AppendBranch(kGoto, id + 1, target);
      branch.branch_control = true;
      Predicate(branch, block.flag, invert);
    } else if (node.parks[taken]) {
      Predicate(AppendBranch(kGoto, std::min(node.next_join, target), target), block.flag,
                invert == takes_passing);
    } else {
      Predicate(AppendBranch(kJmpi, target), block.flag, invert);
    }
    last = 1 - taken;
  }
  const BlockId target = node.successors[last];
  if (target == id + 1) return;
  if (!node.parks[last]) {
    AppendBranch(kJmpi, target);
    return;
  }
  if (takes_passing) {
    AppendBranch(kGoto, std::min(node.next_join, target), target);
    return;
  }
  const isa::Operand flag = LocateFlag(function_, 0, Region::Destination());
  AppendUnmasked(code_, kMov, 1, flag, isa::Immediate(flag.type, 0));
  Predicate(AppendBranch(kGoto, std::min(node.next_join, target), target), 0, false);
}

void BranchEmitter::Resolve() {
  for (const Branch& branch : branches_) {
    const auto distance = [&](BlockId target) {
      const int32_t to = target == kNone ? branch.index + 1 : block_starts_[target];
      return (to - branch.index) * isa::kInstructionBytes;
    };
    code_[branch.index].jip = distance(branch.jip);
    if (branch.uip != kNone) code_[branch.index].uip = distance(branch.uip);
  }
}

}  // namespace cruller::gen
