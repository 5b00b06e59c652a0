#include "backend/lowering/long_functions.h"

#include <vector>

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

namespace cruller::lowering {
namespace {

using llvm::BasicBlock;
using llvm::Function;
using llvm::Value;

bool IsLong(const Function& function) { return function.getInstructionCount() > 10'000; }

// A nest alone knows nothing of where its pointers point, so this many loops stay together.
constexpr size_t kMaxLoops = 64;
constexpr unsigned kManyUses = 512;

// A loop, with those in it. Only it leads to its exits, and only their phis read its values.
class Nest {
 public:
  explicit Nest(const llvm::Loop& loop)
      : preheader_(loop.getLoopPreheader()), blocks_(loop.block_begin(), loop.block_end()) {
    loop.getUniqueExitBlocks(exits_);
  }

  // `leave` takes the number of an exit and the values of its phis, and does not return.
  void Optimize(Function& leave, NestOptimizer optimize) {
    for (size_t i = 0; i < exits_.size(); ++i) CutExit(i, leave);
    const llvm::SetVector<Value*> inputs = FindInputs();
    Function& alone = MoveOut(inputs);
    optimize(alone, inputs.getArrayRef());
    for (llvm::Argument& parameter : alone.args()) {
      parameter.replaceAllUsesWith(inputs[parameter.getArgNo()]);
    }
    preheader_->getTerminator()->setSuccessor(0, &alone.getEntryBlock());
    preheader_->getParent()->splice(std::next(preheader_->getIterator()), &alone);
    alone.eraseFromParent();
    while (!leave.use_empty()) MendExit(*llvm::cast<llvm::CallInst>(leave.user_back()));
  }

 private:
  // Leaves the exit with no predecessors, and its phis empty.
  void CutExit(size_t number, Function& leave) {
    BasicBlock* exit = exits_[number];
    BasicBlock* stub = BasicBlock::Create(exit->getContext(), "", exit->getParent());
    llvm::IRBuilder<> builder(stub);
    llvm::SmallVector<Value*> arguments = {builder.getInt32(number)};
    for (llvm::PHINode& phi : exit->phis()) {
      arguments.push_back(builder.Insert(phi.clone()));
      phi.removeIncomingValueIf([](unsigned) { return true; }, /*DeletePHIIfEmpty=*/false);
    }
    builder.CreateCall(&leave, arguments);
    builder.CreateUnreachable();
    // Unlike replaceAllUsesWith, this leaves the phis of the exit's successors alone.
    exit->replaceUsesWithIf(stub, [](llvm::Use&) { return true; });
    blocks_.insert(stub);
  }

  void MendExit(llvm::CallInst& leaving) const {
    BasicBlock* from = leaving.getParent();
    BasicBlock* exit = exits_[llvm::cast<llvm::ConstantInt>(leaving.getOperand(0))->getZExtValue()];
    unsigned position = 0;
    for (llvm::PHINode& phi : exit->phis()) phi.addIncoming(leaving.getOperand(++position), from);
    from->erase(leaving.getIterator(), from->end());
    llvm::BranchInst::Create(exit, from);
  }

  bool IsInput(Value* value) const {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    return instruction != nullptr ? !blocks_.contains(instruction->getParent())
                                  : llvm::isa<llvm::Argument>(value);
  }

  llvm::SetVector<Value*> FindInputs() const {
    llvm::SetVector<Value*> inputs;
    for (BasicBlock* block : blocks_) {
      for (llvm::Instruction& instruction : *block) {
        for (Value* operand : instruction.operand_values()) {
          if (IsInput(operand)) inputs.insert(operand);
        }
      }
    }
    return inputs;
  }

  Function& MoveOut(const llvm::SetVector<Value*>& inputs) {
    Function& whole = *preheader_->getParent();
    llvm::LLVMContext& context = whole.getContext();
    const auto types = llvm::map_to_vector(inputs, [](Value* input) { return input->getType(); });
    Function& alone =
        *Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), types, false),
                          Function::ExternalLinkage, "", whole.getParent());
    alone.setConvergent();
    llvm::DenseMap<const Value*, Value*> parameters;
    for (llvm::Argument& parameter : alone.args()) {
      parameters[inputs[parameter.getArgNo()]] = &parameter;
    }
    BasicBlock* header = blocks_.front();
    BasicBlock* entry = BasicBlock::Create(context, "", &alone);
    llvm::BranchInst::Create(header, entry);
    header->replacePhiUsesWith(preheader_, entry);
    preheader_->getTerminator()->setSuccessor(0, preheader_);
    for (BasicBlock* block : blocks_) {
      alone.splice(alone.end(), &whole, block->getIterator());
      for (llvm::Instruction& instruction : *block) {
        for (llvm::Use& use : instruction.operands()) {
          if (Value* parameter = parameters.lookup(use)) use.set(parameter);
        }
      }
    }
    return alone;
  }

  BasicBlock* preheader_;
  llvm::SetVector<BasicBlock*> blocks_;  // The header first.
  llvm::SmallVector<BasicBlock*> exits_;
};

// LLVM's work on a loop is repeated for each loop around it, and for each value that it carries.
bool IsUnwieldy(const llvm::Loop* loop) {
  return loop->getLoopDepth() > kMaxLoops ||
         llvm::hasNItemsOrMore(loop->getHeader()->phis(), kManyUses);
}

// A loop around too many others stays as it is, and so does one that carries too much.
void AddNests(const llvm::Loop& loop, std::vector<Nest>& nests) {
  if (loop.getLoopsInPreorder().size() <= kMaxLoops &&
      !llvm::hasNItemsOrMore(loop.getHeader()->phis(), kManyUses)) {
    nests.emplace_back(loop);
    return;
  }
  for (const llvm::Loop* inner : loop) AddNests(*inner, nests);
}

// Empty unless `variable` has few accesses, and stores in several blocks. LLVM is quick with those
// that have them in one.
llvm::SmallVector<llvm::Instruction*> AccessesToPromote(llvm::AllocaInst& variable) {
  constexpr unsigned kMaxAccesses = 32;
  if (variable.hasNUsesOrMore(kMaxAccesses + 1)) return {};
  llvm::SmallVector<llvm::Instruction*> accesses;
  llvm::SmallPtrSet<const BasicBlock*, 4> storing_blocks;
  for (llvm::User* user : variable.users()) {
    if (llvm::getLoadStorePointerOperand(user) == nullptr) return {};
    accesses.push_back(llvm::cast<llvm::Instruction>(user));
    if (llvm::isa<llvm::StoreInst>(user)) storing_blocks.insert(accesses.back()->getParent());
  }
  if (storing_blocks.size() < 2 || !llvm::isAllocaPromotable(&variable)) return {};
  return accesses;
}

}  // namespace

void PromoteShortLivedVariables(Function& function) {
  if (!IsLong(function)) return;
  llvm::removeUnreachableBlocks(function);
  BasicBlock& entry = function.getEntryBlock();
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& instruction : entry) {
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
      variables.push_back(variable);
  }
  for (llvm::AllocaInst* variable : variables) {
    const llvm::SmallVector<llvm::Instruction*> accesses = AccessesToPromote(*variable);
    if (accesses.empty()) continue;
    llvm::SSAUpdater updater;
    llvm::LoadAndStorePromoter promoter(accesses, updater);
    // Otherwise a read before any store would be poison.
    updater.AddAvailableValue(&entry, llvm::UndefValue::get(variable->getAllocatedType()));
    promoter.run(accesses);
    variable->eraseFromParent();
  }
}

HiddenOperands::HiddenOperands(Function& function) {
  constexpr size_t kComparisonsPerAlias = 64;
  std::vector<Value*> busy;
  for (llvm::Argument& parameter : function.args()) busy.push_back(&parameter);
  for (llvm::Instruction& instruction : llvm::instructions(function)) busy.push_back(&instruction);
  llvm::erase_if(busy, [](const Value* value) { return !value->hasNUsesOrMore(kManyUses); });
  for (Value* value : busy) {
    auto* definition = llvm::dyn_cast<llvm::Instruction>(value);
    llvm::Instruction* before = definition && !llvm::isa<llvm::AllocaInst>(value)
                                    ? &**definition->getInsertionPointAfterDef()
                                    : &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
    if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(value)) {
      // A smaller one may yet move to registers.
      if (function.getDataLayout().getTypeAllocSize(array->getAllocatedType()) < 4 * kManyUses)
        continue;
      llvm::Instruction* alias =
          AddAlias(*array, array->comesBefore(before) ? before : array->getNextNode());
      array->replaceUsesWithIf(alias, [&](llvm::Use& use) {
        return use.getUser() != alias &&
               !llvm::cast<llvm::Instruction>(use.getUser())->isLifetimeStartOrEnd();
      });
      continue;
    }
    std::vector<llvm::Use*> comparisons;
    for (llvm::Use& use : value->uses()) {
      if (value->getType()->isIntegerTy() && llvm::isa<llvm::ICmpInst>(use.getUser()))
        comparisons.push_back(&use);
    }
    // Each alias is of the last, since equal calls would be merged.
    for (size_t i = 0; i < comparisons.size() && comparisons.size() >= kManyUses; ++i) {
      if (i % kComparisonsPerAlias == 0) value = AddAlias(*value, before);
      comparisons[i]->set(value);
    }
  }
}

llvm::Instruction* HiddenOperands::AddAlias(Value& value, llvm::Instruction* before) {
  Function*& identity = identities_[value.getType()];
  if (identity == nullptr) {
    identity = Function::Create(llvm::FunctionType::get(value.getType(), {value.getType()}, false),
                                Function::ExternalLinkage, "", before->getModule());
    identity->setDoesNotAccessMemory();
    identity->setDoesNotThrow();
    identity->setWillReturn();
  }
  return llvm::IRBuilder<>(before).CreateCall(identity, {&value});
}

HiddenOperands::~HiddenOperands() {
  for (const auto& [type, identity] : identities_) {
    while (!identity->use_empty()) {
      auto* alias = llvm::cast<llvm::CallInst>(identity->user_back());
      alias->replaceAllUsesWith(alias->getArgOperand(0));
      alias->eraseFromParent();
    }
    identity->eraseFromParent();
  }
}

bool OptimizeNestsApart(Function& function, NestOptimizer optimize) {
  if (function.getInstructionCount() < kManyUses) return false;
  llvm::EliminateUnreachableBlocks(function);
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  const llvm::SmallVector<llvm::Loop*, 4> all = loops.getLoopsInPreorder();
  if (!(IsLong(function) && all.size() > kMaxLoops) && llvm::none_of(all, IsUnwieldy)) return false;

  for (llvm::Loop* loop : std::vector(loops.begin(), loops.end())) {
    llvm::simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
  }
  std::vector<Nest> nests;
  for (llvm::Loop* loop : loops) {
    llvm::formLCSSARecursively(*loop, dominators, &loops, nullptr);
    AddNests(*loop, nests);
  }
  Function& leave = *Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(function.getContext()), /*isVarArg=*/true),
      Function::ExternalLinkage, "", function.getParent());
  leave.addFnAttr(llvm::Attribute::NoMerge);
  for (Nest& nest : nests) nest.Optimize(leave, optimize);
  leave.eraseFromParent();
  llvm::removeUnreachableBlocks(function);
  return true;
}

}  // namespace cruller::lowering
