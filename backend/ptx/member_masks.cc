// From Volta on, lanes that have parted need not meet again, so `activemask` may lack some that a
// program expects. Instead each branch votes, and the `.sync` instructions wait for those lanes.
#include "backend/ptx/member_masks.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Transforms/Scalar.h"
#include "llvm/Transforms/Utils.h"
#include "llvm/Transforms/Utils/UnifyFunctionExitNodes.h"

namespace cruller::ptx {
namespace {

using llvm::BasicBlock;
using llvm::Value;

Value* WholeWarp(llvm::LLVMContext& context) {
  return llvm::Constant::getAllOnesValue(llvm::Type::getInt32Ty(context));
}

bool EveryLaneRunsOnce(llvm::Function& function, llvm::ArrayRef<llvm::Instruction*> instructions) {
  llvm::DenseSet<const BasicBlock*> in_cycles;
  for (auto component = llvm::scc_begin(&function); !component.isAtEnd(); ++component) {
    if (component.hasCycle()) in_cycles.insert(component->begin(), component->end());
  }
  const llvm::PostDominatorTree post_dominators(function);
  return llvm::all_of(instructions, [&](const llvm::Instruction* instruction) {
    const BasicBlock* block = instruction->getParent();
    return !in_cycles.contains(block) && post_dominators.dominates(block, &function.front());
  });
}

void RunPasses(llvm::Function& function, std::initializer_list<llvm::Pass*> list) {
  llvm::legacy::FunctionPassManager passes(function.getParent());
  for (llvm::Pass* pass : list) passes.add(pass);
  passes.doInitialization();
  passes.run(function);
  passes.doFinalization();
}

// Afterwards a loop is left only from its end, and all the lanes that pass a block's immediate
// dominator meet in the block if it has several predecessors.
void Structurize(llvm::Function& function) {
  RunPasses(function, {llvm::createLowerSwitchPass()});
  for (BasicBlock& block : function) {
    if (!llvm::isa<llvm::UnreachableInst>(block.getTerminator())) continue;
    block.getTerminator()->eraseFromParent();
    llvm::ReturnInst::Create(function.getContext(), &block);
  }
  llvm::FunctionAnalysisManager no_analyses;
  llvm::UnifyFunctionExitNodesPass().run(function, no_analyses);
  RunPasses(function, {llvm::createFixIrreduciblePass(), llvm::createUnifyLoopExitsPass(),
                       llvm::createStructurizeCFGPass()});
}

// Adds votes only to the branches that lead to the blocks it is asked about.
class MaskBuilder {
 public:
  explicit MaskBuilder(llvm::Function& function) : dominators_(function), loops_(dominators_) {}

  Value* Of(BasicBlock* block) {
    if (!loops_.isLoopHeader(block)) return OnEntry(block);
    if (Value* known = iteration_masks_.lookup(block)) return known;
    const llvm::SmallVector<BasicBlock*> predecessors(llvm::predecessors(block));
    llvm::PHINode* mask = llvm::PHINode::Create(llvm::Type::getInt32Ty(block->getContext()),
                                                predecessors.size(), "", block->begin());
    iteration_masks_[block] = mask;
    for (BasicBlock* from : predecessors) {
      const bool repeats = dominators_.dominates(block, from);
      mask->addIncoming(repeats ? Along(from, block) : OnEntry(block), from);
    }
    return mask;
  }

 private:
  // The lanes that come to a block other than by a back edge.
  Value* OnEntry(BasicBlock* block) {
    if (Value* known = entry_masks_.lookup(block)) return known;
    Value* mask = ComputeOnEntry(block);
    return entry_masks_[block] = mask;
  }

  Value* ComputeOnEntry(BasicBlock* block) {
    const llvm::DomTreeNode* node = dominators_.getNode(block);
    if (node == nullptr || node->getIDom() == nullptr) return WholeWarp(block->getContext());
    BasicBlock* dominator = node->getIDom()->getBlock();
    const llvm::Loop* left = nullptr;
    for (const llvm::Loop* loop = loops_.getLoopFor(dominator); loop && !loop->contains(block);
         loop = loop->getParentLoop()) {
      left = loop;
    }
    if (left != nullptr) return OnEntry(left->getHeader());
    const bool is_join = llvm::any_of(llvm::predecessors(block), [&](BasicBlock* from) {
      return from != dominator && !dominators_.dominates(block, from);
    });
    return is_join ? Of(dominator) : Along(dominator, block);
  }

  Value* Along(BasicBlock* from, BasicBlock* to) {
    Value* before = Of(from);
    auto* branch = llvm::cast<llvm::BranchInst>(from->getTerminator());
    if (from->getUniqueSuccessor() != nullptr) return before;
    llvm::IRBuilder<> builder(branch);
    Value* condition = branch->getCondition();
    return CreateBallot(builder, before,
                        branch->getSuccessor(0) == to ? condition : builder.CreateNot(condition));
  }

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::DenseMap<BasicBlock*, Value*> entry_masks_;
  llvm::DenseMap<BasicBlock*, Value*> iteration_masks_;
};

}  // namespace

llvm::SmallVector<Value*> CreateMemberMasks(llvm::Function& function,
                                            llvm::ArrayRef<llvm::Instruction*> instructions) {
  llvm::SmallVector<Value*> masks(instructions.size(), WholeWarp(function.getContext()));
  if (instructions.empty() || EveryLaneRunsOnce(function, instructions)) return masks;
  Structurize(function);
  MaskBuilder builder(function);
  for (size_t i = 0; i < masks.size(); ++i) masks[i] = builder.Of(instructions[i]->getParent());
  return masks;
}

Value* CreateBallot(llvm::IRBuilderBase& builder, Value* members, Value* condition) {
  return builder.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync, {}, {members, condition});
}

}  // namespace cruller::ptx
