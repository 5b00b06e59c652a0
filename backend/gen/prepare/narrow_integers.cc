// Computes in 32 bits the 64-bit arithmetic whose high half nothing needs.
#include "backend/gen/prepare/ir_rewriter.h"
#include "backend/gen/prepare/passes.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/DemandedBits.h"
#include "llvm/IR/Dominators.h"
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

bool LowHalfNeedsOnlyLowHalves(const llvm::Instruction& instruction) {
  const unsigned opcode = instruction.getOpcode();
  uint64_t count = 0;
  return opcode == Op::Add || opcode == Op::Sub || opcode == Op::Mul ||
         instruction.isBitwiseLogicOp() ||
         (match(&instruction, m_Shl(m_Value(), m_ConstantInt(count))) && count < 32);
}

}  // namespace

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
  std::vector<llvm::Instruction*> narrow;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (llvm::Instruction& instruction : *block) {
      if (instruction.getType()->isIntegerTy(64) && LowHalfNeedsOnlyLowHalves(instruction) &&
          demanded.getDemandedBits(&instruction).getActiveBits() <= 32) {
        narrow.push_back(&instruction);
      }
    }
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
