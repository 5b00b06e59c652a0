// Built-in functions that are one intrinsic, comparison or selection, at any vector width.
#include "backend/library/builtin.h"
#include "backend/lowering/operations.h"

namespace cruller::library {
namespace {

namespace Intrinsic = llvm::Intrinsic;
using llvm::CmpInst;
using llvm::Type;
using llvm::Value;
using lowering::Operation;

template <typename Entry, size_t kCount>
const Entry* Find(const Entry (&table)[kCount], llvm::StringRef name) {
  const Entry* entry = llvm::find_if(table, [&](const Entry& each) { return each.name == name; });
  return entry == std::end(table) ? nullptr : entry;
}

// Which intrinsic a function is, by the class of its arguments.
struct IntrinsicFunction {
  llvm::StringLiteral name;
  Intrinsic::ID floating = Intrinsic::not_intrinsic;
  Intrinsic::ID signed_integer = Intrinsic::not_intrinsic;
  Intrinsic::ID unsigned_integer = Intrinsic::not_intrinsic;
};

constexpr IntrinsicFunction kMin = {"min", Intrinsic::minnum, Intrinsic::smin, Intrinsic::umin};
constexpr IntrinsicFunction kMax = {"max", Intrinsic::maxnum, Intrinsic::smax, Intrinsic::umax};

constexpr IntrinsicFunction kIntrinsicFunctions[] = {
    kMin,
    kMax,
    {"add_sat", Intrinsic::not_intrinsic, Intrinsic::sadd_sat, Intrinsic::uadd_sat},
    {"ceil", Intrinsic::ceil},
    {"copysign", Intrinsic::copysign},
    {"fabs", Intrinsic::fabs},
    {"floor", Intrinsic::floor},
    {"fma", Intrinsic::fma},
    {"fmax", Intrinsic::maxnum},
    {"fmin", Intrinsic::minnum},
    {"mad", Intrinsic::fmuladd},
    {"popcount", Intrinsic::not_intrinsic, Intrinsic::ctpop, Intrinsic::ctpop},
    {"rint", Intrinsic::rint},
    {"sqrt", Intrinsic::sqrt},
    {"sub_sat", Intrinsic::not_intrinsic, Intrinsic::ssub_sat, Intrinsic::usub_sat},
    {"trunc", Intrinsic::trunc},
};

struct NativeFunction {
  llvm::StringLiteral name;
  Operation operation;
};

constexpr NativeFunction kNativeFunctions[] = {
    {"native_cos", Operation::kNativeCos},     {"native_exp2", Operation::kNativeExp2},
    {"native_log2", Operation::kNativeLog2},   {"native_recip", Operation::kNativeRecip},
    {"native_rsqrt", Operation::kNativeRsqrt}, {"native_sin", Operation::kNativeSin},
    {"native_sqrt", Operation::kNativeSqrt},
};

struct Comparison {
  llvm::StringLiteral name;
  CmpInst::Predicate predicate;
};

constexpr Comparison kComparisons[] = {
    {"isequal", CmpInst::FCMP_OEQ},        {"isgreater", CmpInst::FCMP_OGT},
    {"isgreaterequal", CmpInst::FCMP_OGE}, {"isless", CmpInst::FCMP_OLT},
    {"islessequal", CmpInst::FCMP_OLE},    {"islessgreater", CmpInst::FCMP_ONE},
    {"isnotequal", CmpInst::FCMP_UNE},     {"isordered", CmpInst::FCMP_ORD},
    {"isunordered", CmpInst::FCMP_UNO},
};

Value* Bits(llvm::IRBuilderBase& builder, Value* value) {
  Type* type = value->getType();
  return builder.CreateBitCast(
      value, type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits())));
}

Value* CallIntrinsic(BuiltinCall& call, const IntrinsicFunction& function,
                     llvm::ArrayRef<Value*> arguments) {
  Type* type = call.result_type();
  const Intrinsic::ID id = type->isFPOrFPVectorTy()     ? function.floating
                           : call.prototype.IsSigned(0) ? function.signed_integer
                                                        : function.unsigned_integer;
  if (id == Intrinsic::not_intrinsic) return nullptr;
  llvm::SmallVector<Value*> widened;
  for (Value* argument : arguments) {
    widened.push_back(argument->getType() == type
                          ? argument
                          : call.builder.CreateVectorSplat(LaneCount(type), argument));
  }
  llvm::CallInst* result = call.builder.CreateIntrinsic(id, {type}, widened);
  if (type->isFPOrFPVectorTy()) {
    result->copyFastMathFlags(&call.call);
    result->copyMetadata(call.call, {llvm::LLVMContext::MD_fpmath});
  }
  return result;
}

Value* ExpandIntrinsic(BuiltinCall& call) {
  llvm::IRBuilderBase& builder = call.builder;
  const llvm::StringRef name = call.name;
  if (const IntrinsicFunction* function = Find(kIntrinsicFunctions, name)) {
    return CallIntrinsic(call, *function, llvm::SmallVector<Value*>(call.call.args()));
  }
  if (name == "clamp") {
    return CallIntrinsic(call, kMin, {CallIntrinsic(call, kMax, {call[0], call[1]}), call[2]});
  }
  if (name == "abs" && !call.prototype.IsSigned(0)) return call[0];
  if (name == "abs" || name == "clz" || name == "ctz") {
    const Intrinsic::ID id = name == "abs"   ? Intrinsic::abs
                             : name == "clz" ? Intrinsic::ctlz
                                             : Intrinsic::cttz;
    // False: the least value, or zero, has a defined result.
    return builder.CreateBinaryIntrinsic(id, call[0], builder.getFalse());
  }
  if (name == "rotate") {
    return builder.CreateIntrinsic(Intrinsic::fshl, {call.result_type()},
                                   {call[0], call[0], call[1]});
  }
  const auto of_each_lane = [&](Operation operation) {
    return FromLanes(builder, call.result_type(), [&](unsigned lane) {
      return CreateOperation(builder, operation, builder.getFloatTy(),
                             {Lane(builder, call[0], lane)});
    });
  };
  if (const NativeFunction* function = Find(kNativeFunctions, name))
    return of_each_lane(function->operation);
  if (name == "rsqrt" && call.result_type()->getScalarType()->isFloatTy()) {
    return of_each_lane(call.call.hasApproxFunc() ? Operation::kNativeRsqrt : Operation::kRsqrt);
  }
  return nullptr;
}

// The truth of a relational function, in lanes of one bit.
Value* Test(BuiltinCall& call) {
  llvm::IRBuilderBase& builder = call.builder;
  const llvm::StringRef name = call.name;
  if (const Comparison* comparison = Find(kComparisons, name)) {
    return builder.CreateFCmp(comparison->predicate, call[0], call[1]);
  }
  if (name == "isnan") return builder.CreateFCmpUNO(call[0], call[0]);
  if (name == "signbit") return builder.CreateIsNeg(Bits(builder, call[0]));
  if (name == "isinf" || name == "isfinite" || name == "isnormal") {
    Type* type = call[0]->getType();
    Value* magnitude = builder.CreateUnaryIntrinsic(Intrinsic::fabs, call[0]);
    Value* infinity = llvm::ConstantFP::getInfinity(type);
    if (name == "isinf") return builder.CreateFCmpOEQ(magnitude, infinity);
    Value* finite = builder.CreateFCmpOLT(magnitude, infinity);
    if (name == "isfinite") return finite;
    Value* least = llvm::ConstantFP::get(
        type, llvm::APFloat::getSmallestNormalized(type->getScalarType()->getFltSemantics()));
    return builder.CreateAnd(finite, builder.CreateFCmpOGE(magnitude, least));
  }
  if (name == "any" || name == "all") {
    const auto combine = name == "any" ? llvm::Instruction::Or : llvm::Instruction::And;
    Value* bits = Lane(builder, call[0], 0);
    for (unsigned lane = 1; lane < LaneCount(call[0]->getType()); ++lane) {
      bits = builder.CreateBinOp(combine, bits, Lane(builder, call[0], lane));
    }
    return builder.CreateIsNeg(bits);
  }
  return nullptr;
}

Value* ExpandRelational(BuiltinCall& call) {
  Value* truth = Test(call);
  if (truth == nullptr) return nullptr;
  // True is 1 in a scalar, and all ones in a vector.
  return call.builder.CreateIntCast(truth, call.result_type(), call.result_type()->isVectorTy());
}

Value* Shuffle(BuiltinCall& call) {
  llvm::IRBuilderBase& builder = call.builder;
  Value* source = call[0];
  if (call.size() == 3) {
    source = builder.CreateShuffleVector(
        call[0], call[1], llvm::to_vector(llvm::seq<int>(2 * LaneCount(source->getType()))));
  }
  Value* mask = builder.CreateAnd(call[call.size() - 1], LaneCount(source->getType()) - 1);
  return FromLanes(builder, call.result_type(), [&](unsigned lane) {
    return builder.CreateExtractElement(
        source, builder.CreateZExtOrTrunc(Lane(builder, mask, lane), builder.getInt32Ty()));
  });
}

Value* ExpandSelection(BuiltinCall& call) {
  llvm::IRBuilderBase& builder = call.builder;
  if (call.name == "select") {
    Value* second = call.result_type()->isVectorTy() ? builder.CreateIsNeg(call[2])
                                                     : builder.CreateIsNotNull(call[2]);
    return builder.CreateSelect(second, call[1], call[0]);
  }
  if (call.name == "bitselect") {
    Value* first = Bits(builder, call[0]);
    Value* difference = builder.CreateXor(first, Bits(builder, call[1]));
    Value* taken = builder.CreateAnd(difference, Bits(builder, call[2]));
    return builder.CreateBitCast(builder.CreateXor(first, taken), call.result_type());
  }
  return call.name == "shuffle" || call.name == "shuffle2" ? Shuffle(call) : nullptr;
}

}  // namespace

Value* ExpandArithmetic(BuiltinCall& call) {
  if (Value* result = ExpandIntrinsic(call)) return result;
  if (Value* result = ExpandRelational(call)) return result;
  return ExpandSelection(call);
}

}  // namespace cruller::library
