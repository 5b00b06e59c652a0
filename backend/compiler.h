// The whole compiler: a build request in, a program or a log out.
#pragma once

#include <string_view>

#include "backend/program/build_request.h"

namespace cruller::backend {

// What `BuildReply::program` holds.
enum class Output {
  kProgram,          // The serialized program.
  kStrippedProgram,  // The same without its portable IR.
  kLlvm,             // The portable IR, as text.
  kLowered,          // Each lowered kernel, as text.
  kCode,             // Each kernel's machine code or PTX, one after another.
};

// `source_name` is what the log calls `request.source`.
program::BuildReply Build(const program::BuildRequest& request, Output output = Output::kProgram,
                          std::string_view source_name = "<source>");

}  // namespace cruller::backend
