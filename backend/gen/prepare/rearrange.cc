// Regroups and moves arithmetic, so that less of it is done by every lane and less stays live.
#include "backend/gen/prepare/passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

namespace cruller::gen {
namespace {

using llvm::dyn_cast;
using llvm::Value;
using namespace llvm::PatternMatch;

// A varying value plus a uniform one.
struct Sum {
  Value* varying;
  Value* uniform;
};

std::optional<Sum> AsSum(const StructuredKernel& structured, Value* value) {
  Sum sum = {};
  if (!match(value, m_Add(m_Value(sum.varying), m_Value(sum.uniform)))) return std::nullopt;
  if (structured.varying.contains(sum.uniform)) std::swap(sum.varying, sum.uniform);
  if (!structured.varying.contains(sum.varying) || structured.varying.contains(sum.uniform)) {
    return std::nullopt;
  }
  return sum;
}

class Regrouper {
 public:
  explicit Regrouper(StructuredKernel& structured)
      : structured_(structured), b_(structured.blocks[0]->getContext()) {}

  void Run(llvm::BasicBlock& block) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(block)) {
      b_.SetInsertPoint(&instruction);
      if (const std::optional<Sum> sum = AsSum(structured_, &instruction)) {
        if (OnlyGainsUniformTerms(sum->varying)) {
          if (const std::optional<Sum> inner = Split(sum->varying)) {
            instruction.setOperand(0, inner->varying);
            instruction.setOperand(1, b_.CreateAdd(inner->uniform, sum->uniform));
          }
        }
      }
    }
    split_.clear();
  }

 private:
  // Each user costs a scalar addition, to save one for all lanes.
  static constexpr unsigned kMostUsers = 4;

  bool IsLocal(const Value* value) const {
    const auto* instruction = dyn_cast<llvm::Instruction>(value);
    return instruction != nullptr && instruction->getParent() == b_.GetInsertBlock();
  }

  bool OnlyGainsUniformTerms(Value* value) const {
    return IsLocal(value) && !value->hasNUsesOrMore(kMostUsers + 1) &&
           llvm::all_of(value->users(), [&](llvm::User* user) {
             return IsLocal(user) && AsSum(structured_, user);
           });
  }

  Value* Varying(Value* value) {
    structured_.varying.insert(value);
    return value;
  }

  // The value as a sum, with the uniform term taken out through additions and left shifts.
  std::optional<Sum> Split(Value* value, int depth = 4) {
    if (const std::optional<Sum> sum = AsSum(structured_, value)) return sum;
    if (const auto found = split_.find(value); found != split_.end()) return found->second;
    const auto split_operand = [&](Value* operand) {
      return depth > 0 && IsLocal(operand) && operand->hasOneUse() ? Split(operand, depth - 1)
                                                                   : std::nullopt;
    };
    std::optional<Sum> result;
    Value* a = nullptr;
    Value* c = nullptr;
    if (match(value, m_Shl(m_Value(a), m_Value(c))) && llvm::isa<llvm::Constant>(c)) {
      if (const std::optional<Sum> sum = split_operand(a)) {
        result = {Varying(b_.CreateShl(sum->varying, c)), b_.CreateShl(sum->uniform, c)};
      }
    } else if (match(value, m_Add(m_Value(a), m_Value(c)))) {
      for (int side = 0; side < 2 && !result; ++side, std::swap(a, c)) {
        if (const std::optional<Sum> sum = split_operand(a)) {
          result = {Varying(b_.CreateAdd(sum->varying, c)), sum->uniform};
        }
      }
    }
    return split_[value] = result;
  }

  StructuredKernel& structured_;
  llvm::IRBuilder<> b_;
  llvm::DenseMap<const Value*, std::optional<Sum>> split_;
};

// A phi's next value can take its register if it is computed after the phi's last use.
void DelayNextValues(llvm::BasicBlock& header, const llvm::BasicBlock& latch) {
  for (llvm::PHINode& phi : header.phis()) {
    auto* next = dyn_cast<llvm::BinaryOperator>(phi.getIncomingValueForBlock(&latch));
    if (next == nullptr || !llvm::is_contained(next->operands(), &phi)) continue;
    llvm::Instruction* last_use = next;
    llvm::Instruction* at = next->getNextNode();
    constexpr int kMostSteps = 64;
    for (int step = 0;
         step < kMostSteps && !at->isTerminator() && !llvm::is_contained(at->operands(), next);
         ++step) {
      if (llvm::is_contained(at->operands(), &phi)) last_use = at;
      at = at->getNextNode();
    }
    if (last_use != next) next->moveAfter(last_use);
  }
}

}  // namespace

void Rearrange(StructuredKernel& structured) {
  Regrouper regrouper(structured);
  for (llvm::BasicBlock* block : structured.blocks) regrouper.Run(*block);
  for (const Loop& loop : structured.flow.loops) {
    DelayNextValues(*structured.blocks[loop.header], *structured.blocks[loop.latch]);
  }
}

bool RecomputeAddresses(StructuredKernel& structured) {
  bool changed = false;
  for (llvm::BasicBlock* block : structured.blocks) {
    for (llvm::Instruction& access : *block) {
      auto* pointer =
          llvm::dyn_cast_or_null<llvm::IntToPtrInst>(llvm::getLoadStorePointerOperand(&access));
      const std::optional<Sum> sum =
          pointer ? AsSum(structured, pointer->getOperand(0)) : std::nullopt;
      if (!sum || sum->varying->hasOneUse() || pointer->getNextNode() == &access) continue;
      llvm::IRBuilder<> builder(&access);
      Value* address = builder.CreateAdd(sum->varying, sum->uniform);
      Value* copy = builder.CreateIntToPtr(address, pointer->getType());
      structured.varying.insert(address);
      structured.varying.insert(copy);
      access.setOperand(llvm::isa<llvm::StoreInst>(access) ? 1 : 0, copy);
      changed = true;
    }
  }
  return changed;
}

}  // namespace cruller::gen
