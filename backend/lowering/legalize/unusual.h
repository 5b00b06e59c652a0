// The integer types that no target has.
#pragma once

#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/Type.h"
#include "llvm/IR/Value.h"

namespace cruller::lowering {

inline unsigned Bits(const llvm::Value* value) {
  return value->getType()->getPrimitiveSizeInBits();
}

inline bool IsUnusualInteger(const llvm::Type* type) {
  return type->isIntegerTy() &&
         !llvm::is_contained({1u, 8u, 16u, 32u, 64u}, type->getIntegerBitWidth());
}

inline bool IsUnusual(const llvm::Value* value) { return IsUnusualInteger(value->getType()); }

inline bool HasUnusualInteger(const llvm::Instruction& instruction) {
  return IsUnusual(&instruction) || llvm::any_of(instruction.operand_values(), IsUnusual);
}

}  // namespace cruller::lowering
