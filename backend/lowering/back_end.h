// What the compiler asks of a target's code generator.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "backend/lowering/lowered_kernel.h"
#include "backend/lowering/target_info.h"

namespace cruller::lowering {

// One serves one program.
class BackEnd {
 public:
  struct Listing {
    const char* suffix;  // For a file that holds it.
    std::string text;
  };

  virtual ~BackEnd() = default;
  virtual TargetInfo info() const = 0;
  // Readies the linked module for lowering, which knows nothing of the target's own features.
  virtual void Prepare(llvm::Module&) {}
  // Completes `lowered.kernel` with code. The IR is consumed. `steps`, if not null, gets what the
  // back end has to show of its passes.
  virtual absl::Status Compile(LoweredKernel& lowered, std::string* steps) = 0;
  // A compiled kernel's code, for people.
  virtual Listing List(const program::Kernel& kernel) const = 0;
};

}  // namespace cruller::lowering
