// To LLVM, the statements before a `break` are not part of their loop, since they never lead back
// to its start. A target would run them after the loop, for the lanes of every iteration at once.
// Where a program can tell, this gives them a branch back to the start that is never taken.
#include <algorithm>
#include <utility>
#include <vector>

#include "backend/frontend/annotations.h"
#include "backend/library/builtin.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace cruller::lowering {
namespace {

using llvm::BasicBlock;
using llvm::Function;
using llvm::Instruction;

constexpr uint32_t kMaxWorkDimensions = 3;

// The blocks that do a certain thing, themselves or in a function that they call.
class BlocksThat {
 public:
  BlocksThat(llvm::Module& module, llvm::function_ref<bool(llvm::StringRef)> is_builtin,
             llvm::function_ref<bool(const Instruction&)> is_instruction) {
    for (Function& function : module) {
      if (function.isDeclaration() && is_builtin(library::Prototype::Of(function.getName()).name)) {
        functions_.insert(&function);
      }
      for (const Instruction& instruction : llvm::instructions(function)) {
        if (is_instruction(instruction)) Add(instruction);
      }
    }
    for (size_t i = 0; i < functions_.size(); ++i) {
      for (const llvm::User* user : functions_[i]->users()) {
        if (const auto* call = llvm::dyn_cast<llvm::CallInst>(user)) Add(*call);
      }
    }
  }

  bool Include(const BasicBlock* block) const { return blocks_.contains(block); }
  bool AreIn(const Function& function) const { return functions_.contains(&function); }

 private:
  void Add(const Instruction& instruction) {
    blocks_.insert(instruction.getParent());
    functions_.insert(instruction.getFunction());
  }

  llvm::SetVector<const Function*> functions_;
  llvm::DenseSet<const BasicBlock*> blocks_;
};

bool IsExchange(llvm::StringRef name) {
  return name.starts_with("sub_group_") || name.starts_with("intel_sub_group_");
}

bool Signals(const Instruction& instruction) {
  const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  return instruction.isAtomic() || (instruction.isVolatile() && pointer != nullptr &&
                                    pointer->getType()->getPointerAddressSpace() != kPrivateSpace);
}

void AddBranchNeverTaken(BasicBlock& from, BasicBlock& to) {
  BasicBlock* rest = from.splitBasicBlock(from.getTerminator());
  from.getTerminator()->eraseFromParent();
  llvm::IRBuilder<> builder(&from);
  builder.CreateCondBr(CreateOperation(builder, Operation::kNever, builder.getInt1Ty(), {}), &to,
                       rest);
}

// Clang lays out blocks in the order of the source, so a loop's statement is all that lies between
// its header and its last block.
void KeepInLoops(Function& function, const BlocksThat& exchange, const BlocksThat& signal) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  std::vector<BasicBlock*> blocks;
  llvm::DenseMap<const BasicBlock*, size_t> positions;
  for (BasicBlock& block : function) {
    positions[&block] = blocks.size();
    blocks.push_back(&block);
  }
  std::vector<std::pair<BasicBlock*, BasicBlock*>> branches;
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    BasicBlock* header = loop->getHeader();
    size_t end = 0;
    bool may_wait = false;  // For a lock, say, which the lane that leaves must first give back.
    for (const BasicBlock* block : loop->blocks()) {
      end = std::max(end, positions[block]);
      may_wait |= signal.Include(block);
    }
    for (size_t i = positions[header]; i < end; ++i) {
      BasicBlock* block = blocks[i];
      if ((exchange.Include(block) || (may_wait && signal.Include(block))) &&
          !loop->contains(block) && dominators.isReachableFromEntry(block) &&
          dominators.dominates(header, block)) {
        branches.emplace_back(block, header);
      }
    }
  }
  for (const auto& [block, header] : branches) AddBranchNeverTaken(*block, *header);
}

}  // namespace

void KeepExitsInLoops(llvm::Module& module) {
  const BlocksThat exchange(module, IsExchange, [](const Instruction&) { return false; });
  const BlocksThat signal(
      module, [](llvm::StringRef name) { return name.starts_with("atom"); }, Signals);
  for (Function& function : module) {
    if (!function.isDeclaration() && frontend::IsFromSource(function) &&
        (exchange.AreIn(function) || signal.AreIn(function))) {
      KeepInLoops(function, exchange, signal);
    }
  }
}

// Each gets a test of its own, or the outcome of one would tell a target that of the next.
void ReplaceNever(Function& function) {
  uint32_t impossible = kMaxWorkDimensions;
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (OperationOf(instruction) != Operation::kNever) continue;
    llvm::IRBuilder<> builder(&instruction);
    llvm::Value* dimensions =
        CreateSlotRead(builder, builder.getInt32Ty(), program::SlotKind::kWorkDimensions);
    instruction.replaceAllUsesWith(
        builder.CreateICmpEQ(dimensions, builder.getInt32(++impossible)));
    instruction.eraseFromParent();
  }
}

}  // namespace cruller::lowering
