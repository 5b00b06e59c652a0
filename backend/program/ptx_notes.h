// What the compiler tells the CUDA device about a PTX module, in comments that start the module.
#pragma once

#include <string_view>

namespace cruller::program {

// The application wrote some of the instructions, so they may be wrong or need a later GPU.
inline constexpr std::string_view kPtxNoteInlineAssembly = "//cruller inline-assembly\n";
// -cl-nv-verbose: what NVIDIA's compiler says of the module belongs in the build log.
inline constexpr std::string_view kPtxNoteVerbose = "//cruller verbose\n";
// -cl-nv-opt-level: a digit and a newline follow.
inline constexpr std::string_view kPtxNoteOptimizationLevel = "//cruller optimization-level ";

}  // namespace cruller::program
