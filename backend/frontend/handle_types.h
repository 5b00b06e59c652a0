// Makes ordinary values of pipes, reservations, queues and device events.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class Module;
}

namespace cruller::frontend {

// Clang gives them opaque types, which can be neither compared nor defined by the library. Here
// they become the pointers that SPIR has. Returns null, and adds to `log`, if that fails.
std::unique_ptr<llvm::Module> MakeHandlesPointers(std::unique_ptr<llvm::Module> module,
                                                  std::string& log);

}  // namespace cruller::frontend
