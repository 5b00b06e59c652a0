// Finds the lanes of a warp that run each block together.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

namespace llvm {
class Function;
class IRBuilderBase;
class Instruction;
class Value;
}  // namespace llvm

namespace cruller::ptx {

// For each instruction, the `membermask` of the lanes that reach it by the same branches and in the
// same iteration. A mask is either exact, or the constant with all 32 bits where every lane that
// exists gets there. This may restructure the function's control flow.
llvm::SmallVector<llvm::Value*> CreateMemberMasks(llvm::Function& function,
                                                  llvm::ArrayRef<llvm::Instruction*> instructions);

// The lanes of `members` where `condition` holds. They all must make this call.
llvm::Value* CreateBallot(llvm::IRBuilderBase& builder, llvm::Value* members,
                          llvm::Value* condition);

}  // namespace cruller::ptx
