// OpenCL C to a spir64 module, with Clang as a library.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "backend/frontend/options.h"
#include "backend/program/build_request.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::frontend {

struct Source {
  std::string_view name;  // For the log.
  std::string_view text;
  std::span<const program::Header> headers;
  std::string_view directory;  // What relative include paths start from.
  program::Target target;      // Decides the extensions.
};

// Adds to `dependencies`, and Clang's diagnostics to `log`. Returns null if one is an error. The
// module is not optimised, and only declares the built-in functions.
std::unique_ptr<llvm::Module> Compile(const Source& source, const Options& options,
                                      llvm::LLVMContext& context, std::string& log,
                                      program::Dependencies& dependencies);

}  // namespace cruller::frontend
