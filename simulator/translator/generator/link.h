// Turns an object file into bytes that the simulator only has to map.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "llvm/ADT/StringRef.h"
#include "simulator/translator/request.h"

namespace cruller::simulator::jit {

// `object` is position-independent, and defines the function `entry`.
absl::StatusOr<LinkedImage> Link(llvm::StringRef object, llvm::StringRef entry,
                                 std::span<const std::string> host_functions);

}  // namespace cruller::simulator::jit
