// Computes in 32 bits the 64-bit arithmetic whose high half follows from its low one, or is not
// needed.
#include "backend/gen/prepare/ir_rewriter.h"
#include "backend/gen/prepare/passes.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/DemandedBits.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

namespace cruller::gen {
namespace {

using llvm::Value;
using Op = llvm::Instruction;
using namespace llvm::PatternMatch;

// The low half of a qword, without the extension that it may be.
Value* LowHalf(Rewriter& b, Value* value) {
  if (llvm::isa<llvm::ZExtInst, llvm::SExtInst>(value)) {
    return b.CreateIntCast(llvm::cast<llvm::CastInst>(value)->getOperand(0), b.getInt32Ty(),
                           llvm::isa<llvm::SExtInst>(value));
  }
  return b.CreateTrunc(value, b.getInt32Ty());
}

// The optimiser spells the extension of a qword's low half with masks and shifts.
Value* AsExtension(Rewriter& b, llvm::Instruction& instruction) {
  Value* source = nullptr;
  uint64_t count = 0;
  if (!instruction.getType()->isIntegerTy(64)) return nullptr;
  if (match(&instruction, m_And(m_Value(source), m_SpecificInt(0xFFFF'FFFF)))) {
    return b.CreateZExt(LowHalf(b, source), b.getInt64Ty());
  }
  if (match(&instruction,
            m_AShr(m_Shl(m_Value(source), m_SpecificInt(32)), m_ConstantInt(count))) &&
      count <= 32) {
    return b.CreateShl(b.CreateSExt(LowHalf(b, source), b.getInt64Ty()), 32 - count);
  }
  return nullptr;
}

// It also spells a sum as an or, which addresses could not be taken apart at.
Value* AsSum(Rewriter& b, llvm::Instruction& instruction) {
  Value* x = nullptr;
  Value* y = nullptr;
  const bool joins_dwords =
      match(&instruction, m_c_Or(m_Value(), m_Shl(m_Value(), m_SpecificInt(32))));
  if (!match(&instruction, m_DisjointOr(m_Value(x), m_Value(y))) || WidthOf(x) < 32 || joins_dwords)
    return nullptr;
  return b.CreateAdd(x, y);
}

bool LowHalfNeedsOnlyLowHalves(const llvm::Instruction& instruction) {
  const unsigned opcode = instruction.getOpcode();
  uint64_t count = 0;
  return opcode == Op::Add || opcode == Op::Sub || opcode == Op::Mul ||
         instruction.isBitwiseLogicOp() ||
         (match(&instruction, m_Shl(m_Value(), m_ConstantInt(count))) && count < 32);
}

// Follows the ranges of integers forward. What comes round a loop may be anything.
class RangeNarrower {
 public:
  explicit RangeNarrower(llvm::Function& function) : b_(function) {}

  void Visit(llvm::Instruction& instruction) {
    Value* result = &instruction;
    const bool is_integer = instruction.getType()->isIntegerTy();
    const Range range = is_integer ? Derive(instruction) : Range::getFull(1);
    b_.SetInsertPoint(&instruction);
    if (Value* narrow = Narrow(instruction, range)) {
      instruction.replaceAllUsesWith(narrow);
      instruction.eraseFromParent();
      result = narrow;
    }
    if (is_integer && !range.isFullSet()) ranges_.try_emplace(result, range);
  }

 private:
  using Range = llvm::ConstantRange;

  static bool Fits(const Range& range, bool is_signed) {
    return (is_signed ? range.getMinSignedBits() : range.getActiveBits()) <= 32;
  }

  Range RangeOf(const Value* value) const {
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value))
      return constant->getValue();
    const auto found = ranges_.find(value);
    return found != ranges_.end() ? found->second : Range::getFull(WidthOf(value));
  }

  Range Derive(const llvm::Instruction& instruction) const {
    const auto operand = [&](unsigned i) { return RangeOf(instruction.getOperand(i)); };
    if (const llvm::MDNode* stated = instruction.getMetadata(llvm::LLVMContext::MD_range)) {
      return llvm::getConstantRangeFromMetadata(*stated);
    }
    if (const auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&instruction)) {
      return operand(0).binaryOp(binary->getOpcode(), operand(1));
    }
    if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction);
        cast && cast->isIntegerCast() && cast->getSrcTy()->isIntegerTy()) {
      return operand(0).castOp(cast->getOpcode(), WidthOf(cast));
    }
    if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction)) {
      return Range::intrinsic(extreme->getIntrinsicID(), {operand(0), operand(1)});
    }
    if (llvm::isa<llvm::SelectInst>(instruction)) return operand(1).unionWith(operand(2));
    return llvm::isa<llvm::FreezeInst>(instruction) ? operand(0)
                                                    : Range::getFull(WidthOf(&instruction));
  }

  Value* Narrow(llvm::Instruction& instruction, const Range& range) {
    const bool is_choice = llvm::isa<llvm::SelectInst>(instruction);
    if (instruction.getNumOperands() == 0 ||
        !instruction.getOperand(is_choice ? 1 : 0)->getType()->isIntegerTy(64)) {
      return nullptr;
    }
    const auto low = [&](unsigned i) { return LowHalf(b_, instruction.getOperand(i)); };
    const auto fits = [&](unsigned i, bool is_signed) {
      return Fits(RangeOf(instruction.getOperand(i)), is_signed);
    };
    const auto binary = [&] {
      return b_.CreateBinOp(static_cast<Op::BinaryOps>(instruction.getOpcode()), low(0), low(1));
    };
    for (const bool is_signed : {false, true}) {
      const auto widen = [&](Value* value) {
        return b_.CreateIntCast(value, b_.getInt64Ty(), is_signed);
      };
      if (Fits(range, is_signed)) {
        if (is_choice) return widen(b_.CreateSelect(instruction.getOperand(0), low(1), low(2)));
        if (LowHalfNeedsOnlyLowHalves(instruction)) return widen(binary());
      }
      if (is_choice || !fits(0, is_signed)) continue;
      if (llvm::isa<llvm::SIToFPInst>(instruction) ||
          (llvm::isa<llvm::UIToFPInst>(instruction) && !is_signed)) {
        return b_.CreateCast(is_signed ? Op::SIToFP : Op::UIToFP, low(0), instruction.getType());
      }
      if (const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
          comparison && fits(1, is_signed)) {
        return b_.CreateICmp(
            is_signed ? comparison->getPredicate() : comparison->getUnsignedPredicate(), low(0),
            low(1));
      }
      if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction);
          extreme && extreme->isSigned() == is_signed && fits(1, is_signed)) {
        return widen(b_.CreateBinaryIntrinsic(extreme->getIntrinsicID(), low(0), low(1)));
      }
      const unsigned opcode = instruction.getOpcode();
      if ((opcode == (is_signed ? Op::AShr : Op::LShr) &&
           RangeOf(instruction.getOperand(1)).getUnsignedMax().ult(32)) ||
          ((opcode == Op::UDiv || opcode == Op::URem) && !is_signed && fits(1, false))) {
        return widen(binary());
      }
    }
    return nullptr;
  }

  Rewriter b_;
  llvm::DenseMap<const Value*, Range> ranges_;
};

}  // namespace

void NarrowByRange(llvm::Function& function) {
  Rewriter b(function);
  b.RewriteAll([&](llvm::Instruction& instruction) {
    Value* sum = AsSum(b, instruction);
    return sum != nullptr ? sum : AsExtension(b, instruction);
  });
  RangeNarrower narrower(function);
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block))
      narrower.Visit(instruction);
  }
}

void NarrowIntegers(llvm::Function& function) {
  Rewriter b(function);
  b.RewriteAll([&](llvm::Instruction& instruction) { return AsExtension(b, instruction); });
  // Promises about overflow would no longer hold for the high halves.
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::FPMathOperator>(instruction)) instruction.dropPoisonGeneratingFlags();
  }
  llvm::DominatorTree dominators(function);
  llvm::AssumptionCache assumptions(function);
  llvm::DemandedBits demanded(function, assumptions, dominators);
  std::vector<llvm::Instruction*> narrow, dead;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (llvm::Instruction& instruction : *block) {
      if (demanded.isInstructionDead(&instruction)) {
        dead.push_back(&instruction);
      } else if (instruction.getType()->isIntegerTy(64) && LowHalfNeedsOnlyLowHalves(instruction) &&
                 demanded.getDemandedBits(&instruction).getActiveBits() <= 32) {
        narrow.push_back(&instruction);
      }
    }
  }
  for (llvm::Instruction* instruction : dead) {
    if (!instruction->use_empty())
      instruction->replaceAllUsesWith(llvm::PoisonValue::get(instruction->getType()));
    instruction->eraseFromParent();
  }
  for (llvm::Instruction* instruction : narrow) {
    b.SetInsertPoint(instruction);
    Value* low = b.CreateBinOp(static_cast<Op::BinaryOps>(instruction->getOpcode()),
                               LowHalf(b, instruction->getOperand(0)),
                               LowHalf(b, instruction->getOperand(1)));
    instruction->replaceAllUsesWith(b.CreateZExt(low, b.getInt64Ty()));
    instruction->eraseFromParent();
  }
}

}  // namespace cruller::gen
