// Gives the control flow graph proper loops, and orders its blocks.
#include "backend/gen/prepare/passes.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/DCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Utils/FixIrreducible.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/LowerSwitch.h"

namespace cruller::gen {
namespace {

using llvm::BasicBlock;

// Unrolling leaves pairs of phis that differ only where one is undefined.
void MergeTwinPhis(BasicBlock& block) {
  llvm::DenseMap<std::pair<const BasicBlock*, const llvm::Value*>, llvm::PHINode*> by_input;
  const auto is_undefined = [](const llvm::Value* value) {
    return llvm::isa<llvm::UndefValue>(value);
  };
  for (llvm::PHINode& phi : block.phis()) {
    if (phi.getNumIncomingValues() != 2 || llvm::any_of(phi.incoming_values(), is_undefined))
      continue;
    for (const llvm::Use& use : phi.incoming_values())
      by_input[{phi.getIncomingBlock(use), use}] = &phi;
  }
  for (llvm::PHINode& phi : block.phis()) {
    for (unsigned i = 0; i < 2 && phi.getNumIncomingValues() == 2; ++i) {
      llvm::PHINode* twin = by_input.lookup({phi.getIncomingBlock(i), phi.getIncomingValue(i)});
      if (twin == nullptr || !is_undefined(phi.getIncomingValue(1 - i))) continue;
      phi.replaceAllUsesWith(twin);
      break;
    }
  }
}

// Tidies what the earlier passes built, and leaves only reducible two-way branches.
void RunLlvmPasses(llvm::Function& function) {
  llvm::FunctionAnalysisManager analyses;
  analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return llvm::AssumptionAnalysis(); });
  analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  analyses.registerPass([] { return llvm::LoopAnalysis(); });
  analyses.registerPass([] { return llvm::LazyValueAnalysis(); });
  analyses.registerPass([] { return llvm::TargetIRAnalysis(); });
  analyses.registerPass([] { return llvm::TargetLibraryAnalysis(); });
  const auto run = [&](auto pass) { analyses.invalidate(function, pass.run(function, analyses)); };
  for (BasicBlock& block : function) MergeTwinPhis(block);
  run(llvm::EarlyCSEPass());
  run(llvm::DCEPass());
  run(llvm::LowerSwitchPass());
  for (BasicBlock& block : function) llvm::ConstantFoldTerminator(&block);
  llvm::removeUnreachableBlocks(function);
  analyses.invalidate(function, llvm::PreservedAnalyses::none());
  run(llvm::FixIrreduciblePass());
}

// The earlier passes take addresses and divisions apart, and some of the parts are invariant.
void HoistInvariants(const llvm::LoopInfo& loops) {
  const llvm::SmallVector<llvm::Loop*, 4> outermost_first = loops.getLoopsInPreorder();
  for (const llvm::Loop* loop : llvm::reverse(outermost_first)) {
    llvm::Instruction* before = loop->getLoopPreheader()->getTerminator();
    for (BasicBlock* block : loop->blocks()) {
      if (loops.getLoopFor(block) != loop) continue;
      for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block)) {
        if (loop->hasLoopInvariantOperands(&instruction) && !instruction.mayReadFromMemory() &&
            llvm::isSafeToSpeculativelyExecute(&instruction)) {
          instruction.moveBefore(before);
        }
      }
    }
  }
}

void SimplifyLoops(llvm::Function& function, bool optimize) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (llvm::Loop* loop : std::vector(loops.begin(), loops.end())) {
    llvm::simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
  }
  if (optimize) HoistInvariants(loops);
  // An exit block of the loop's own would only add a place for lanes to stop.
  llvm::SetVector<BasicBlock*> exits;
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    llvm::SmallVector<BasicBlock*> blocks;
    loop->getExitBlocks(blocks);
    exits.insert(blocks.begin(), blocks.end());
  }
  for (BasicBlock* exit : exits) {
    BasicBlock* next = exit->getSingleSuccessor();
    if (next != nullptr && !loops.isLoopHeader(next) && exit->getFirstNonPHI()->isTerminator() &&
        llvm::none_of(llvm::predecessors(exit), [&](BasicBlock* from) {
          return llvm::is_contained(llvm::successors(from), next);
        })) {
      llvm::TryToSimplifyUncondBranchFromEmptyBlock(exit);
    }
  }
}

// Returns the block, which nothing may lead to if the kernel never ends.
BasicBlock* UnifyReturns(llvm::Function& function) {
  std::vector<BasicBlock*> ends;
  for (BasicBlock& block : function) {
    if (llvm::succ_empty(&block)) ends.push_back(&block);
  }
  if (ends.size() == 1) return ends[0];
  BasicBlock* exit = BasicBlock::Create(function.getContext(), "", &function);
  llvm::ReturnInst::Create(function.getContext(), exit);
  for (BasicBlock* end : ends) {
    end->getTerminator()->eraseFromParent();
    llvm::BranchInst::Create(exit, end);
  }
  return exit;
}

// A block follows all that lead to it, except by a back edge, and a loop's blocks stay together.
std::vector<BasicBlock*> Order(llvm::Function& function, const llvm::LoopInfo& loops,
                               BasicBlock* exit) {
  llvm::DenseMap<const BasicBlock*, unsigned> edges_to_come;
  for (const BasicBlock& block : function) edges_to_come[&block] = llvm::pred_size(&block);
  // The blocks whose turn has come, by the loop among whose blocks they go.
  llvm::DenseMap<const llvm::Loop*, std::vector<BasicBlock*>> ready;
  ready[nullptr] = {&function.getEntryBlock()};
  std::vector<BasicBlock*> order;
  for (const llvm::Loop* open = nullptr; open != nullptr || !ready[open].empty();) {
    if (ready[open].empty()) {
      open = open->getParentLoop();
      continue;
    }
    BasicBlock* block = ready[open].back();
    ready[open].pop_back();
    open = loops.getLoopFor(block);
    if (block != exit) order.push_back(block);
    for (BasicBlock* next : llvm::reverse(llvm::successors(block))) {
      const llvm::Loop* loop = loops.getLoopFor(next);
      if (!loops.isLoopHeader(next)) {
        if (--edges_to_come[next] == 0) ready[loop].push_back(next);
      } else if (!loop->contains(block)) {
        ready[loop->getParentLoop()].push_back(next);
      }
    }
  }
  order.push_back(exit);
  return order;
}

}  // namespace

StructuredKernel Structure(llvm::Function& function, bool optimize) {
  RunLlvmPasses(function);
  SimplifyLoops(function, optimize);
  BasicBlock* exit = UnifyReturns(function);
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  for (llvm::Loop* loop : loops) llvm::formLCSSARecursively(*loop, dominators, &loops, nullptr);

  StructuredKernel structured;
  structured.blocks = Order(function, loops, exit);
  for (BlockId id = 0; id < structured.blocks.size(); ++id) {
    structured.block_ids[structured.blocks[id]] = id;
  }
  std::vector<std::vector<BlockId>> successors;
  for (BasicBlock* block : structured.blocks) {
    std::vector<BlockId>& ids = successors.emplace_back();
    for (BasicBlock* next : llvm::successors(block)) ids.push_back(structured.block_ids[next]);
    if (ids.size() == 2 && ids[0] == ids[1]) ids.pop_back();
  }
  structured.flow = MakeControlFlow(std::move(successors));
  return structured;
}

}  // namespace cruller::gen
