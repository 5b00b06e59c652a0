// The functions of cl_khr_extended_bit_ops.
#include "backend/library/builtin.h"

namespace cruller::library {

using llvm::Value;

// A shift by the whole width is poison, and only a count of 0 leads to one.
Value* ExpandBitField(BuiltinCall& call) {
  llvm::IRBuilderBase& builder = call.builder;
  llvm::StringRef name = call.name;
  if (name == "bit_reverse")
    return builder.CreateUnaryIntrinsic(llvm::Intrinsic::bitreverse, call[0]);
  const bool inserts = name == "bitfield_insert";
  if (!inserts && !name.consume_front("bitfield_extract_")) return nullptr;

  llvm::Type* type = call.result_type();
  const auto amount = [&](Value* number) {
    Value* narrow = builder.CreateZExtOrTrunc(number, type->getScalarType());
    return FromLanes(builder, type, [&](unsigned) { return narrow; });
  };
  Value* offset = amount(call[1 + inserts]);
  Value* count = call[2 + inserts];
  Value* spare =
      builder.CreateSub(llvm::ConstantInt::get(type, type->getScalarSizeInBits()), amount(count));
  Value* is_empty = builder.CreateIsNull(count);
  if (inserts) {
    Value* mask =
        builder.CreateShl(builder.CreateLShr(llvm::Constant::getAllOnesValue(type), spare), offset);
    Value* changes = builder.CreateXor(call[0], builder.CreateShl(call[1], offset));
    return builder.CreateSelect(is_empty, call[0],
                                builder.CreateXor(call[0], builder.CreateAnd(changes, mask)));
  }
  Value* raised = builder.CreateShl(call[0], builder.CreateSub(spare, offset));
  return builder.CreateSelect(
      is_empty, llvm::Constant::getNullValue(type),
      name == "signed" ? builder.CreateAShr(raised, spare) : builder.CreateLShr(raised, spare));
}

}  // namespace cruller::library
