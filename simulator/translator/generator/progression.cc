// Redoes vector address arithmetic on a scalar base and constant lane offsets.
#include "simulator/translator/generator/progression.h"

#include <algorithm>

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cruller::simulator::jit {
namespace {

using llvm::Instruction;
using llvm::Value;
using Result = std::optional<Progression>;

constexpr int kDeepest = 48;

bool IsUniform(const Progression& p) {
  return std::all_of(p.offsets.begin(), p.offsets.end(),
                     [](int64_t offset) { return offset == 0; });
}

Result Guess(Result p) {
  if (p) p->base = p->holds = nullptr;
  return p;
}

class Finder {
 public:
  // Behind a choice lie values that need not dominate the builder, so `guesser` emits no code.
  Finder(Builder& builder, Finder* guesser, int& depth)
      : b_(builder), guesser_(guesser), depth_(depth) {}

  Result Find(Value* value) {
    if (const auto known = found_.find(value); known != found_.end()) return known->second;
    if (depth_ == kDeepest) return {};
    found_[value] = {};  // Ends the walk round a loop.
    ++depth_;
    Result result = Derive(value);
    --depth_;
    if (result && value->getType()->isIntOrIntVectorTy()) {
      const unsigned bits = value->getType()->getScalarSizeInBits();
      for (int64_t& offset : result->offsets) offset = llvm::SignExtend64(offset, bits);
    }
    return found_[value] = result;
  }

 private:
  Progression Uniform(Value* scalar, int count) {
    return {llvm::SmallVector<int64_t, 16>(count, 0), scalar, b_.getTrue()};
  }

  bool CanCompute(const Progression& p) const {
    return p.base != nullptr && (guesser_ != nullptr || llvm::isa<llvm::Constant>(p.base));
  }

  Value* Both(Value* a, Value* c) {
    if (a == b_.getTrue() || a == c) return c;
    return c == b_.getTrue() ? a : b_.CreateAnd(a, c);
  }

  Result Derive(Value* value) {
    const int count = LaneCount(value);
    if (count == 1) return Uniform(value, 1);
    if (Value* scalar = llvm::getSplatValue(value)) return Uniform(scalar, count);
    if (!value->getType()->isIntOrIntVectorTy()) return {};
    if (auto* constant = llvm::dyn_cast<llvm::ConstantDataVector>(value)) {
      Progression p = Uniform(llvm::ConstantInt::get(constant->getElementType(), 0), count);
      for (int i = 0; i < count; ++i) p.offsets[i] = constant->getElementAsAPInt(i).getSExtValue();
      return p;
    }
    if (auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(value)) return Binary(*binary);
    if (auto* cast = llvm::dyn_cast<llvm::CastInst>(value)) return Cast(*cast);
    if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(value)) return Shuffle(*shuffle);
    if (auto* select = llvm::dyn_cast<llvm::SelectInst>(value)) {
      return OneOf({select->getTrueValue(), select->getFalseValue()});
    }
    if (auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(value)) {
      return OneOf({extreme->getLHS(), extreme->getRHS()});
    }
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      return OneOf(llvm::SmallVector<Value*>(phi->incoming_values()));
    }
    return {};
  }

  // Guesses at the first choice that is not uniform.
  Result OneOf(llvm::ArrayRef<Value*> choices) {
    Result p;
    for (Value* choice : choices) {
      p = (guesser_ ? guesser_ : this)->Find(choice);
      if (!p || !IsUniform(*p)) break;
    }
    return Guess(p);
  }

  Result Binary(const llvm::BinaryOperator& binary) {
    Result left = Find(binary.getOperand(0));
    Result right = left ? Find(binary.getOperand(1)) : Result();
    if (!right) return {};
    if (binary.isCommutative() && IsUniform(*left)) std::swap(left, right);
    const Instruction::BinaryOps opcode = binary.getOpcode();
    const auto* constant =
        IsUniform(*right) ? llvm::dyn_cast_or_null<llvm::ConstantInt>(right->base) : nullptr;
    const bool uniform = IsUniform(*left) && IsUniform(*right);
    const bool adds = opcode == Instruction::Add || opcode == Instruction::Sub;
    if (!uniform && !adds && opcode != Instruction::Or && constant == nullptr) return {};

    Progression p = {left->offsets};
    for (size_t i = 0; i < p.offsets.size() && !uniform; ++i) {
      const uint64_t a = left->offsets[i];
      const uint64_t c = right->offsets[i];
      const uint64_t k = constant ? constant->getZExtValue() : 0;
      switch (opcode) {
        case Instruction::Add:
        case Instruction::Or:
          p.offsets[i] = static_cast<int64_t>(a + c);
          break;
        case Instruction::Sub:
          p.offsets[i] = static_cast<int64_t>(a - c);
          break;
        case Instruction::Mul:
          p.offsets[i] = static_cast<int64_t>(a * k);
          break;
        case Instruction::Shl:
          p.offsets[i] = static_cast<int64_t>(a << k);
          break;
        case Instruction::And:
          p.offsets[i] = static_cast<int64_t>(a & k);
          break;
        case Instruction::LShr:
        case Instruction::AShr:
          p.offsets[i] = left->offsets[i] >> k;
          break;
        default:
          return {};
      }
    }
    const bool linear = adds || opcode == Instruction::Mul || opcode == Instruction::Shl;
    if ((uniform || linear) && !binary.isIntDivRem() && CanCompute(*left) && CanCompute(*right)) {
      p.base = b_.CreateBinOp(opcode, left->base, right->base);
      p.holds = Both(left->holds, right->holds);
    }
    return p;
  }

  Result Cast(const llvm::CastInst& cast) {
    const Instruction::CastOps opcode = cast.getOpcode();
    if (opcode != Instruction::ZExt && opcode != Instruction::SExt &&
        opcode != Instruction::Trunc) {
      return {};
    }
    Result p = Find(cast.getOperand(0));
    if (!p || !CanCompute(*p)) return Guess(p);
    if (opcode != Instruction::Trunc) {
      // Widening commutes with the offsets if no lane wraps round.
      const bool is_signed = opcode == Instruction::SExt;
      const unsigned bits = cast.getSrcTy()->getScalarSizeInBits();
      const auto [lowest, highest] = std::minmax_element(p->offsets.begin(), p->offsets.end());
      if (*highest > 0) {
        const auto most =
            is_signed ? llvm::APInt::getSignedMaxValue(bits) : llvm::APInt::getMaxValue(bits);
        Value* limit = b_.getInt(most - *highest);
        p->holds = Both(p->holds, is_signed ? b_.CreateICmpSLE(p->base, limit)
                                            : b_.CreateICmpULE(p->base, limit));
      }
      if (*lowest < 0) {
        const auto least =
            is_signed ? llvm::APInt::getSignedMinValue(bits) : llvm::APInt::getZero(bits);
        Value* limit = b_.getInt(least - *lowest);
        p->holds = Both(p->holds, is_signed ? b_.CreateICmpSGE(p->base, limit)
                                            : b_.CreateICmpUGE(p->base, limit));
      }
    }
    p->base = b_.CreateCast(opcode, p->base, cast.getDestTy()->getScalarType());
    return p;
  }

  Result Shuffle(const llvm::ShuffleVectorInst& shuffle) {
    const int width = LaneCount(shuffle.getOperand(0));
    Progression p;
    std::array<Result, 2> inputs;
    for (const int pick : shuffle.getShuffleMask()) {
      Result& input = inputs[pick < width ? 0 : 1];
      if (!input) input = Find(shuffle.getOperand(pick < width ? 0 : 1));
      if (!input) return {};
      p.offsets.push_back(pick < 0 ? 0 : input->offsets[pick % width]);
    }
    const Progression& first = inputs[0] ? *inputs[0] : *inputs[1];
    const Progression& second = inputs[1] ? *inputs[1] : first;
    if (CanCompute(first) && CanCompute(second)) {
      p.base = first.base;
      p.holds = Both(first.holds, second.holds);
      if (first.base != second.base)
        p.holds = Both(p.holds, b_.CreateICmpEQ(first.base, second.base));
    }
    return p;
  }

  Builder& b_;
  Finder* const guesser_;
  int& depth_;
  std::map<Value*, Result> found_;
};

}  // namespace

std::optional<int64_t> Progression::Stride() const {
  const uint64_t stride = offsets.size() > 1 ? uint64_t{0} + offsets[1] - offsets[0] : 0;
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (uint64_t{0} + offsets[i] - offsets[0] != stride * i) return std::nullopt;
  }
  return static_cast<int64_t>(stride);
}

std::optional<Progression> FindProgression(Builder& b, Value* lanes) {
  int depth = 0;
  Finder guesser(b, nullptr, depth);
  return Finder(b, &guesser, depth).Find(lanes);
}

}  // namespace cruller::simulator::jit
