// LLVM's function passes, in pipelines made for a GPU.
#pragma once

#include <memory>

namespace llvm {
class Function;
}  // namespace llvm

namespace cruller::lowering {

enum class Pipeline {
  kPromote,    // Variables to SSA values.
  kPropagate,  // Also folds constants and branches on them. It merges no images or samplers.
  kSimplify,   // Address spaces, vectors to scalars, and local algebra.
  kOptimize,   // Loops, redundancy and dead stores.
  kTidy,       // Cheap, and adds no instruction.
};

class Optimizer {
 public:
  Optimizer();
  ~Optimizer();

  void Run(Pipeline pipeline, llvm::Function& function);

 private:
  struct Managers;
  std::unique_ptr<Managers> managers_;
};

}  // namespace cruller::lowering
