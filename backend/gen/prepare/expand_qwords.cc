// Conversions between floats and 64-bit integers, for a generation that has no 64-bit types.
#include "backend/gen/prepare/ir_rewriter.h"
#include "backend/gen/prepare/passes.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cruller::gen {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

class ConversionExpander {
 public:
  explicit ConversionExpander(Rewriter& builder) : b_(builder) {}

  // The top 32 bits round as the whole does, once their lowest says whether any other is set.
  Value* ToFloat(Value* value, bool is_signed) {
    Value* sign = is_signed ? b_.CreateAShr(value, 63) : Integer(value, 0);
    Value* size = b_.CreateSub(b_.CreateXor(value, sign), sign);
    Value* low = Low(size);
    Value* high = Low(b_.CreateLShr(size, 32));
    Value* zeros = b_.CreateBinaryIntrinsic(intrinsic::ctlz, high, b_.getFalse());
    Value* count = b_.CreateAnd(zeros, 31);
    Value* top = b_.CreateOr(b_.CreateShl(high, count),
                             b_.CreateLShr(b_.CreateLShr(low, 1), b_.CreateXor(count, 31)));
    top = b_.CreateOr(
        top, b_.CreateBinaryIntrinsic(intrinsic::umin, b_.CreateShl(low, count), b_.getInt32(1)));
    Value* rounded =
        b_.CreateUIToFP(b_.CreateSelect(b_.CreateIsNull(high), low, top), b_.getFloatTy());
    constexpr uint32_t kExponentBias = 127, kFractionBits = 23;
    Value* scale =
        b_.CreateShl(b_.CreateSub(b_.getInt32(kExponentBias + 32), zeros), kFractionBits);
    scale = b_.CreateOr(scale, b_.CreateShl(Low(sign), 31));
    return b_.CreateFMul(rounded, b_.CreateBitCast(scale, b_.getFloatTy()));
  }

  // It saturates, as the hardware's conversions do.
  Value* ToInteger(Value* x, bool is_signed) {
    Value* size = is_signed ? b_.CreateUnaryIntrinsic(intrinsic::fabs, x) : x;
    Value* high = ToDword(b_.CreateFMul(size, Real(x, 0x1p-32)));
    Value* low =
        ToDword(b_.CreateIntrinsic(intrinsic::fma, {x->getType()},
                                   {b_.CreateUIToFP(high, x->getType()), Real(x, -0x1p32), size}));
    Value* whole = b_.CreateOr(b_.CreateZExt(low, b_.getInt64Ty()),
                               b_.CreateShl(b_.CreateZExt(high, b_.getInt64Ty()), 32));
    Value* overflows = b_.CreateFCmpOGE(size, Real(x, is_signed ? 0x1p63 : 0x1p64));
    if (!is_signed) return b_.CreateSelect(overflows, b_.getInt64(UINT64_MAX), whole);
    Value* sign = b_.CreateSExt(b_.CreateFCmpOLT(x, Real(x, 0)), b_.getInt64Ty());
    return b_.CreateSelect(overflows, b_.CreateXor(sign, INT64_MAX),
                           b_.CreateSub(b_.CreateXor(whole, sign), sign));
  }

 private:
  Value* Low(Value* value) { return b_.CreateTrunc(value, b_.getInt32Ty()); }
  Value* ToDword(Value* x) {
    return b_.CreateIntrinsic(intrinsic::fptoui_sat, {b_.getInt32Ty(), x->getType()}, {x});
  }

  Rewriter& b_;
};

}  // namespace

void ExpandQwordConversions(llvm::Function& function) {
  Rewriter builder(function);
  ConversionExpander expander(builder);
  builder.RewriteAll([&](llvm::Instruction& instruction) -> Value* {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    const auto calls = [&](intrinsic::ID id) {
      return call != nullptr && call->getIntrinsicID() == id;
    };
    if (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(instruction)) {
      Value* value = instruction.getOperand(0);
      if (!instruction.getType()->isFloatTy() || WidthOf(value) != 64) return nullptr;
      return expander.ToFloat(value, llvm::isa<llvm::SIToFPInst>(instruction));
    }
    const bool is_signed = llvm::isa<llvm::FPToSIInst>(instruction) || calls(intrinsic::fptosi_sat);
    if (!is_signed && !llvm::isa<llvm::FPToUIInst>(instruction) && !calls(intrinsic::fptoui_sat))
      return nullptr;
    Value* x = instruction.getOperand(0);
    if (!x->getType()->isFloatTy() || WidthOf(&instruction) != 64) return nullptr;
    return expander.ToInteger(x, is_signed);
  });
}

bool UsesDoubles(const llvm::Function& function) {
  const auto is_double = [](const Value* value) {
    return value->getType()->getScalarType()->isDoubleTy();
  };
  return llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
    return is_double(&instruction) || llvm::any_of(instruction.operands(), is_double);
  });
}

}  // namespace cruller::gen
