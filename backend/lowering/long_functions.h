// Keeps a long function from the places where LLVM's time would grow as the square of its length.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace llvm {
class Function;
class Instruction;
class Type;
class Value;
}  // namespace llvm

namespace cruller::lowering {

// LLVM places a variable's phis by walking all that follows its stores. In a long function, this
// turns the variables with few accesses into SSA values by walking back from their loads.
void PromoteShortLivedVariables(llvm::Function& function);

// LLVM looks at all of a variable's users whenever one changes, and at all comparisons of a value
// for each of them. While this lives, it cannot tell that so many have the same operand.
class HiddenOperands {
 public:
  explicit HiddenOperands(llvm::Function& function);
  HiddenOperands(const HiddenOperands&) = delete;
  ~HiddenOperands();

 private:
  llvm::Instruction* AddAlias(llvm::Value& value, llvm::Instruction* before);

  llvm::SmallDenseMap<llvm::Type*, llvm::Function*> identities_;
};

// Gets a function that holds one loop nest, and the values that its parameters stand for.
using NestOptimizer = llvm::function_ref<void(llvm::Function&, llvm::ArrayRef<llvm::Value*>)>;

// LLVM's work on a loop also walks all that follows it. In a long function with many loops, or one
// with an unwieldy loop, this moves each nest to a function of its own and back, with `optimize` in
// between. In any other it returns false.
bool OptimizeNestsApart(llvm::Function& function, NestOptimizer optimize);

}  // namespace cruller::lowering
