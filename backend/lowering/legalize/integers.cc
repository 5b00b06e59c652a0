// Rewrites integers of unusual widths, which come from parts of structs and vectors, from LLVM's
// idioms and from _BitInt, as 32-bit words.
#include "backend/frontend/annotations.h"
#include "backend/library/builtin.h"
#include "backend/lowering/legalize/legalize.h"
#include "backend/lowering/legalize/unusual.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"

namespace cruller::lowering {
namespace {

using llvm::Instruction;
using llvm::Type;
using llvm::Value;

constexpr unsigned kWordBits = 32;

// The least significant first. The bits past the integer's width are zero.
using Words = llvm::SmallVector<Value*, 4>;

unsigned WordCount(unsigned bits) { return llvm::divideCeil(bits, kWordBits); }

class WordArithmetic {
 public:
  explicit WordArithmetic(llvm::IRBuilderBase& builder) : builder_(builder) {}

  // The bits of a scalar or vector of an ordinary type.
  Words Split(Value* value) {
    const unsigned lane_bits = value->getType()->getScalarSizeInBits();
    Words words(WordCount(Bits(value)), Zero());
    for (unsigned at = 0; at < Bits(value); at += std::min(lane_bits, kWordBits)) {
      Value* lane = builder_.CreateBitCast(library::Lane(builder_, value, at / lane_bits),
                                           builder_.getIntNTy(lane_bits));
      Value* part = Narrow(builder_.CreateLShr(lane, at % lane_bits));
      Value*& word = words[at / kWordBits];
      word = builder_.CreateOr(word, builder_.CreateShl(part, at % kWordBits));
    }
    return words;
  }

  Value* Join(const Words& words, Type* type) {
    const unsigned lane_bits = type->getScalarSizeInBits();
    return library::FromLanes(builder_, type, [&](unsigned lane) {
      const unsigned at = lane * lane_bits;
      Value* bits = builder_.CreateLShr(words[at / kWordBits], at % kWordBits);
      if (lane_bits > kWordBits) {
        bits = builder_.CreateOr(Widen(bits),
                                 builder_.CreateShl(Widen(words[at / kWordBits + 1]), kWordBits));
      }
      return builder_.CreateBitCast(builder_.CreateTrunc(bits, builder_.getIntNTy(lane_bits)),
                                    type->getScalarType());
    });
  }

  Words Truncate(Words words, unsigned bits) {
    words.resize(WordCount(bits), Zero());
    if (const unsigned used = bits % kWordBits) {
      words.back() = builder_.CreateAnd(words.back(), llvm::maskTrailingOnes<uint32_t>(used));
    }
    return words;
  }

  Words Resize(Words words, unsigned from_bits, unsigned to_bits, bool is_signed) {
    if (is_signed && to_bits > from_bits) {
      const unsigned unused = -from_bits % kWordBits;
      words.back() = builder_.CreateAShr(builder_.CreateShl(words.back(), unused), unused);
      words.resize(WordCount(to_bits), builder_.CreateAShr(words.back(), kWordBits - 1));
    }
    return Truncate(std::move(words), to_bits);
  }

  Words Select(Value* condition, Words first, const Words& second) {
    for (size_t i = 0; i < first.size(); ++i) {
      first[i] = builder_.CreateSelect(condition, first[i], second[i]);
    }
    return first;
  }

  Words Bitwise(Instruction::BinaryOps opcode, Words left, const Words& right) {
    for (size_t i = 0; i < left.size(); ++i)
      left[i] = builder_.CreateBinOp(opcode, left[i], right[i]);
    return left;
  }

  Words AddOrSubtract(Instruction::BinaryOps opcode, const Words& left, const Words& right) {
    Words result;
    Value* carry = builder_.getInt64(0);
    for (size_t i = 0; i < left.size(); ++i) {
      Value* sum =
          builder_.CreateAdd(builder_.CreateBinOp(opcode, Widen(left[i]), Widen(right[i])), carry);
      result.push_back(Narrow(sum));
      carry = builder_.CreateAShr(sum, kWordBits);
    }
    return result;
  }

  Words Multiply(const Words& left, const Words& right) {
    Words product(left.size(), Zero());
    for (size_t i = 0; i < left.size(); ++i) {
      Value* carry = builder_.getInt64(0);
      for (size_t j = 0; i + j < product.size(); ++j) {
        Value* sum = builder_.CreateAdd(builder_.CreateMul(Widen(left[i]), Widen(right[j])), carry);
        sum = builder_.CreateAdd(sum, Widen(product[i + j]));
        product[i + j] = Narrow(sum);
        carry = builder_.CreateLShr(sum, kWordBits);
      }
    }
    return product;
  }

  // One shift by a constant for each bit of `amount`.
  Words Shift(Words words, Value* amount, unsigned bits, bool is_left) {
    for (int step = 1; step < int(bits); step *= 2) {
      Value* is_set = builder_.CreateIsNotNull(builder_.CreateAnd(amount, step));
      if (is_set == builder_.getFalse()) continue;
      Words shifted;
      for (int at = 0; at < int(words.size() * kWordBits); at += kWordBits) {
        shifted.push_back(WordAtBit(words, is_left ? at - step : at + step));
      }
      words = Select(is_set, shifted, words);
    }
    return words;
  }

  // `left` and `right` have been extended to whole words.
  Value* Compare(llvm::CmpInst::Predicate predicate, const Words& left, const Words& right) {
    const auto low_predicate = llvm::ICmpInst::getUnsignedPredicate(predicate);
    Value* result = builder_.getInt1(llvm::CmpInst::isTrueWhenEqual(predicate));
    for (size_t i = 0; i < left.size(); ++i) {
      Value* decision =
          builder_.CreateICmp(i + 1 == left.size() ? predicate : low_predicate, left[i], right[i]);
      result = builder_.CreateSelect(builder_.CreateICmpEQ(left[i], right[i]), result, decision);
    }
    return result;
  }

 private:
  Value* Zero() { return builder_.getInt32(0); }
  Value* Widen(Value* word) { return builder_.CreateZExt(word, builder_.getInt64Ty()); }
  Value* Narrow(Value* value) { return builder_.CreateZExtOrTrunc(value, builder_.getInt32Ty()); }

  Value* WordAtBit(const Words& words, int at) {
    const auto word = [&](size_t index) { return index < words.size() ? words[index] : Zero(); };
    const unsigned offset = unsigned(at) % kWordBits;
    const int index = (at - int(offset)) / int(kWordBits);
    if (offset == 0) return word(index);
    return builder_.CreateOr(builder_.CreateLShr(word(index), offset),
                             builder_.CreateShl(word(index + 1), kWordBits - offset));
  }

  llvm::IRBuilderBase& builder_;
};

class Rewriter {
 public:
  explicit Rewriter(llvm::LLVMContext& context) : builder_(context), math_(builder_) {}

  // The instruction's operands, unless it is a phi, must have been rewritten.
  bool Rewrite(Instruction& instruction) {
    builder_.SetInsertPoint(&instruction);
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      const Value* value = store->getValueOperand();
      const Words words = Get(store->getValueOperand());
      builder_.CreateAlignedStore(math_.Join(words, MemoryType(value)), store->getPointerOperand(),
                                  store->getAlign(), store->isVolatile());
    } else if (const Words words = Compute(instruction); words.empty()) {
      return false;
    } else if (IsUnusual(&instruction)) {
      words_[&instruction] = math_.Truncate(words, Bits(&instruction));
    } else {
      instruction.replaceAllUsesWith(math_.Join(words, instruction.getType()));
    }
    replaced_.push_back(&instruction);
    return true;
  }

  void Finish() {
    for (const auto& [phi, parts] : phis_) {
      for (const llvm::Use& incoming : phi->incoming_values()) {
        const Words words = Get(incoming);
        for (size_t i = 0; i < parts.size(); ++i) {
          llvm::cast<llvm::PHINode>(parts[i])->addIncoming(words[i],
                                                           phi->getIncomingBlock(incoming));
        }
      }
    }
    for (Instruction* instruction : replaced_) instruction->dropAllReferences();
    for (Instruction* instruction : replaced_) instruction->eraseFromParent();
  }

 private:
  Words Get(Value* value) {
    if (!IsUnusual(value)) return math_.Split(value);
    if (llvm::isa<Instruction>(value)) return words_.lookup(value);
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value);  // Else undefined.
    Words words;
    for (unsigned at = 0; at < Bits(value); at += kWordBits) {
      words.push_back(builder_.getInt32(
          number ? number->getValue().lshr(at).getLoBits(kWordBits).getZExtValue() : 0));
    }
    return words;
  }

  Words Extended(Value* value, unsigned bits, bool is_signed) {
    return math_.Resize(Get(value), Bits(value), bits, is_signed);
  }

  Value* AsLong(Value* value, bool is_signed) {
    return math_.Join(Extended(value, 64, is_signed), builder_.getInt64Ty());
  }

  Type* MemoryType(const Value* value) {
    const unsigned lane_bits = Bits(value) % kWordBits == 0 ? kWordBits : 8;
    return llvm::FixedVectorType::get(builder_.getIntNTy(lane_bits),
                                      llvm::divideCeil(Bits(value), lane_bits));
  }

  Words ComputeBinary(llvm::BinaryOperator& instruction) {
    const Instruction::BinaryOps opcode = instruction.getOpcode();
    Value* left = instruction.getOperand(0);
    Value* right = instruction.getOperand(1);
    const unsigned bits = Bits(left);
    if (instruction.isBitwiseLogicOp()) return math_.Bitwise(opcode, Get(left), Get(right));
    if (opcode == Instruction::Mul) return math_.Multiply(Get(left), Get(right));
    if (instruction.isShift()) {
      return math_.Shift(Extended(left, 2 * bits, opcode == Instruction::AShr), Get(right)[0], bits,
                         opcode == Instruction::Shl);
    }
    if (!instruction.isIntDivRem()) return math_.AddOrSubtract(opcode, Get(left), Get(right));
    const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
    return math_.Split(
        builder_.CreateBinOp(opcode, AsLong(left, is_signed), AsLong(right, is_signed)));
  }

  // Empty for what only a program's own use of Clang's extensions can make, such as an atomic.
  Words Compute(Instruction& instruction) {
    if (auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&instruction))
      return ComputeBinary(*binary);
    Value* first = instruction.getOperand(0);
    switch (instruction.getOpcode()) {
      case Instruction::BitCast:
      case Instruction::Freeze:
        return Get(first);
      case Instruction::Trunc:
      case Instruction::ZExt:
      case Instruction::SExt:
        return Extended(first, Bits(&instruction), llvm::isa<llvm::SExtInst>(instruction));
      case Instruction::Select:
        return math_.Select(first, Get(instruction.getOperand(1)), Get(instruction.getOperand(2)));
      case Instruction::ICmp: {
        const auto& comparison = llvm::cast<llvm::ICmpInst>(instruction);
        const unsigned bits = WordCount(Bits(first)) * kWordBits;
        const Words left = Extended(first, bits, comparison.isSigned());
        const Words right = Extended(comparison.getOperand(1), bits, comparison.isSigned());
        return math_.Split(math_.Compare(comparison.getPredicate(), left, right));
      }
      case Instruction::Load: {
        const auto& load = llvm::cast<llvm::LoadInst>(instruction);
        return math_.Split(builder_.CreateAlignedLoad(MemoryType(&load), first, load.getAlign(),
                                                      load.isVolatile()));
      }
      case Instruction::PHI:
        return StartPhi(llvm::cast<llvm::PHINode>(instruction));
      default:
        return {};
    }
  }

  Words StartPhi(llvm::PHINode& phi) {
    Words parts;
    for (unsigned i = 0; i < WordCount(Bits(&phi)); ++i) {
      parts.push_back(builder_.CreatePHI(builder_.getInt32Ty(), phi.getNumIncomingValues()));
    }
    phis_.emplace_back(&phi, parts);
    builder_.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
    return parts;
  }

  llvm::IRBuilder<> builder_;
  WordArithmetic math_;
  llvm::DenseMap<Value*, Words> words_;
  std::vector<std::pair<llvm::PHINode*, Words>> phis_;
  std::vector<Instruction*> replaced_;
};

}  // namespace

absl::Status SplitUnusualIntegers(llvm::Function& function) {
  std::vector<Instruction*> unusual;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (Instruction& instruction : *block) {
      if (HasUnusualInteger(instruction)) unusual.push_back(&instruction);
    }
  }
  Rewriter rewriter(function.getContext());
  for (Instruction* instruction : unusual) {
    if (!rewriter.Rewrite(*instruction)) {
      return frontend::ErrorAt(function, std::string("'") + instruction->getOpcodeName() +
                                             "' is supported only on 8, 16, 32 and 64 bits");
    }
  }
  rewriter.Finish();
  return absl::OkStatus();
}

}  // namespace cruller::lowering
