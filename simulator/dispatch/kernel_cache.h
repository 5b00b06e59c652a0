// Decoded kernels, kept from one dispatch to the next.
#pragma once

#include <cstdint>
#include <list>
#include <memory>

#include "absl/status/statusor.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/dispatch/forms.h"
#include "simulator/eu/interpreter.h"
#include "simulator/eu/kernel.h"

namespace cruller::simulator {

struct CachedKernel {
  explicit CachedKernel(std::shared_ptr<const Kernel> decoded);

  std::shared_ptr<const Kernel> kernel;
  Interpreter interpreter;
  FormRecorder forms;
  uint64_t hash = 0;
  bool has_loop = false;
  bool uses_scratch = false;
  bool synchronizes = false;  // It has a fence, or an atomic outside local memory.

  uint64_t interpreted_instructions = 0;  // Over all its dispatches.
  bool untranslatable = false;
};

// A kernel is found by its bytes, never by its address, since drivers reuse kernel memory.
class KernelCache {
 public:
  // The kernel that the dispatch starts. It is valid until the next call.
  absl::StatusOr<CachedKernel*> Get(const Dispatch& dispatch);

 private:
  std::list<CachedKernel> entries_;  // The most recently used first.
  size_t steps_ = 0;
};

}  // namespace cruller::simulator
