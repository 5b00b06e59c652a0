// Joins `half` operations in twos, since one instruction does both in the time of one.
//
// Lowering leaves scalars, with the lanes of a vector next to each other, and programs that unroll
// by hand write the same. So an operation looks for its partner among the last few of its kind. A
// joined pair becomes a vector operation and two extractions, which later pairs see through.
#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "backend/ptx/passes.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ValueHandle.h"

namespace cruller::ptx {
namespace {

using llvm::Instruction;
using llvm::Value;

// How many operations wait for a partner.
constexpr size_t kWindow = 16;
// Putting two unrelated values side by side takes an instruction, which is all that a pair saves.
// One is allowed, since the pairs that use the result need none.
constexpr int kMaxGathers = 1;

bool CanBePaired(const Instruction& instruction) {
  if (!instruction.getType()->isHalfTy()) return false;
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return call->getIntrinsicID() == llvm::Intrinsic::fma ||
           call->getIntrinsicID() == llvm::Intrinsic::fmuladd;
  }
  return llvm::is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FMul},
                            instruction.getOpcode());
}

bool AreAlike(const Instruction& a, const Instruction& b) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&a);
  return a.getOpcode() == b.getOpcode() &&
         (!call || call->getCalledOperand() == llvm::cast<llvm::CallInst>(b).getCalledOperand());
}

unsigned OperandCount(const Instruction& instruction) {
  return llvm::isa<llvm::CallInst>(instruction) ? 3 : 2;
}

struct Lane {
  Value* vector = nullptr;
  uint64_t index = 0;
};

std::optional<Lane> FindLane(Value* value) {
  using namespace llvm::PatternMatch;
  Lane lane;
  if (!match(value, m_ExtractElt(m_Value(lane.vector), m_ConstantInt(lane.index)))) return {};
  return lane;
}

bool AreOneRegister(Value* low, Value* high) {
  const std::optional<Lane> first = FindLane(low), second = FindLane(high);
  return first && second && first->vector == second->vector && first->index % 2 == 0 &&
         second->index == first->index + 1;
}

bool ArePhisOfOneBlock(Value* low, Value* high) {
  const auto *a = llvm::dyn_cast<llvm::PHINode>(low), *b = llvm::dyn_cast<llvm::PHINode>(high);
  return a && b && a != b && a->getParent() == b->getParent();
}

class Pairing {
 public:
  explicit Pairing(llvm::LLVMContext& context)
      : b_(context), pair_type_(llvm::FixedVectorType::get(b_.getHalfTy(), 2)) {}

  void Visit(llvm::BasicBlock& block) {
    gathered_.clear();
    std::vector<Instruction*> waiting;
    for (Instruction& instruction : llvm::make_early_inc_range(block)) {
      // The first of a pair moves down to the second, so nothing between them may use it.
      std::erase_if(waiting, [&](Instruction* earlier) {
        return llvm::is_contained(instruction.operand_values(), earlier);
      });
      if (!CanBePaired(instruction)) continue;
      const auto partner = std::ranges::min_element(
          waiting, {}, [&](Instruction* earlier) { return CountGathers(*earlier, instruction); });
      if (partner != waiting.end() && CountGathers(**partner, instruction) <= kMaxGathers) {
        Join(**partner, instruction);
        waiting.erase(partner);
      } else {
        if (waiting.size() == kWindow) waiting.erase(waiting.begin());
        waiting.push_back(&instruction);
      }
    }
  }

  // Joins the phis that take the two halves of one register, so that it is not split for them.
  void JoinPhisOfRegisters(llvm::BasicBlock& block) {
    llvm::DenseMap<std::tuple<llvm::BasicBlock*, Value*, uint64_t>, llvm::PHINode*> by_lane;
    const llvm::SmallVector<llvm::PHINode*> phis(llvm::make_pointer_range(block.phis()));
    for (llvm::PHINode* phi : phis) {
      for (unsigned i = 0; phi->getType()->isHalfTy() && i < phi->getNumIncomingValues(); ++i) {
        const std::optional<Lane> lane = FindLane(phi->getIncomingValue(i));
        if (!lane) continue;
        llvm::BasicBlock* from = phi->getIncomingBlock(i);
        by_lane[{from, lane->vector, lane->index}] = phi;
        llvm::PHINode* other = by_lane.lookup({from, lane->vector, lane->index ^ 1});
        if (other == nullptr || other->getParent() == nullptr) continue;
        lane->index % 2 == 0 ? JoinPhis(*phi, *other) : JoinPhis(*other, *phi);
        break;
      }
    }
  }

  // Gives the joined phis their inputs. Those that come round a loop were not known before.
  void Finish() {
    while (!phi_inputs_.empty()) {
      const auto [phi, from, low, high] = phi_inputs_.back();
      phi_inputs_.pop_back();
      gathered_.clear();
      // A block that comes twice must bring the same value.
      const int known = phi->getBasicBlockIndex(from);
      phi->addIncoming(
          known >= 0 ? phi->getIncomingValue(known) : Pack(low, high, *from->getTerminator()),
          from);
    }
  }

 private:
  struct PhiInput {
    llvm::PHINode* phi;
    llvm::BasicBlock* from;
    llvm::WeakTrackingVH low, high;
  };

  // An instruction can read either half of a register for both of its lanes.
  bool IsFree(Value* low, Value* high) const {
    return low == high || (llvm::isa<llvm::Constant>(low) && llvm::isa<llvm::Constant>(high)) ||
           AreOneRegister(low, high) || ArePhisOfOneBlock(low, high) ||
           gathered_.contains({low, high});
  }

  int CountGathers(const Instruction& low, const Instruction& high) const {
    if (!AreAlike(low, high)) return kMaxGathers + 1;
    int count = 0;
    for (unsigned i = 0; i < OperandCount(low); ++i) {
      count += !IsFree(low.getOperand(i), high.getOperand(i));
    }
    return count;
  }

  Value* Pack(Value* low, Value* high, Instruction& user) {
    if (ArePhisOfOneBlock(low, high)) {
      return JoinPhis(*llvm::cast<llvm::PHINode>(low), *llvm::cast<llvm::PHINode>(high));
    }
    b_.SetInsertPoint(&user);
    if (AreOneRegister(low, high)) {
      const auto [vector, lane] = *FindLane(low);
      return vector->getType() == pair_type_
                 ? vector
                 : b_.CreateShuffleVector(vector, {int(lane), int(lane + 1)});
    }
    Value*& pair = gathered_[{low, high}];
    if (pair == nullptr) {
      pair = b_.CreateInsertElement(b_.CreateInsertElement(pair_type_, low, uint64_t{0}), high, 1);
    }
    return pair;
  }

  void Join(Instruction& low, Instruction& high) {
    llvm::SmallVector<Value*, 3> operands;
    for (unsigned i = 0; i < OperandCount(low); ++i) {
      operands.push_back(Pack(low.getOperand(i), high.getOperand(i), high));
    }
    b_.SetInsertPoint(&high);
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&low);
    Instruction* pair =
        call ? b_.CreateIntrinsic(call->getIntrinsicID(), {pair_type_}, operands)
             : static_cast<Instruction*>(b_.Insert(llvm::BinaryOperator::Create(
                   Instruction::BinaryOps(low.getOpcode()), operands[0], operands[1])));
    pair->copyIRFlags(&low);
    pair->andIRFlags(&high);
    ReplaceWithLanes(low, high, pair);
  }

  Value* JoinPhis(llvm::PHINode& low, llvm::PHINode& high) {
    llvm::BasicBlock& block = *low.getParent();
    auto* pair = llvm::PHINode::Create(pair_type_, low.getNumIncomingValues(), "", block.begin());
    for (llvm::BasicBlock* from : low.blocks()) {
      phi_inputs_.push_back(
          {pair, from, low.getIncomingValueForBlock(from), high.getIncomingValueForBlock(from)});
    }
    b_.SetInsertPoint(&block, block.getFirstInsertionPt());
    ReplaceWithLanes(low, high, pair);
    return pair;
  }

  // The scalars are erased last, so that no new value takes an address that `gathered_` holds.
  void ReplaceWithLanes(Instruction& low, Instruction& high, Value* pair) {
    low.replaceAllUsesWith(b_.CreateExtractElement(pair, uint64_t{0}));
    high.replaceAllUsesWith(b_.CreateExtractElement(pair, 1));
    for (Instruction* scalar : {&low, &high}) {
      scalar->dropAllReferences();
      scalar->removeFromParent();
      replaced_.emplace_back(scalar);
    }
  }

  llvm::IRBuilder<> b_;
  llvm::Type* const pair_type_;
  llvm::DenseMap<std::pair<Value*, Value*>, Value*> gathered_;  // So far in this block.
  std::vector<PhiInput> phi_inputs_;
  std::vector<llvm::unique_value> replaced_;
};

}  // namespace

void PairHalves(llvm::Function& function) {
  Pairing pairing(function.getContext());
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    pairing.JoinPhisOfRegisters(*block);
    pairing.Visit(*block);
  }
  pairing.Finish();
}

}  // namespace cruller::ptx
