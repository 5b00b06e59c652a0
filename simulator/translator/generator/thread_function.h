// Generates the function that runs one thread.
#pragma once

#include "absl/status/statusor.h"
#include "simulator/translator/generator/emitter.h"

namespace cruller::simulator::jit {

// The function's parameters. It returns the thread's word, as a Pass keeps it.
enum ThreadParameter : uint8_t {
  kContextParameter,
  kGoParameter,
  kGroupXParameter,
  kGroupYParameter,
  kGroupZParameter,
  kThreadsParameter,
  kThreadParameter,
  kFrameParameter,
};

// Where the thread must stop and later go on, the function calls this with kAtBarrier or kYielded.
inline constexpr char kSuspendName[] = "suspend";

absl::StatusOr<llvm::Function*> EmitThreadFunction(llvm::Module& module, Emitter& e,
                                                   const Flow& flow);

// Turns those calls into returns, and keeps in the frame what must outlive them. Returns the
// frame's size: 0 if there are no such calls.
size_t LowerSuspensions(llvm::Function& function);

}  // namespace cruller::simulator::jit
