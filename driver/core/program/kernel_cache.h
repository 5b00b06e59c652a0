// The compiler's replies, kept on disk from one run of an application to the next.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "backend/program/build_request.h"

namespace cruller::core {

// The reply that the compiler with this build ID gave before, if all that it depended on is as it
// was. Otherwise, that of `compile`. The request's directory is the current one.
program::BuildReply CompileOrRecall(const program::BuildRequest& request,
                                    std::string_view compiler_id,
                                    absl::FunctionRef<program::BuildReply()> compile);

}  // namespace cruller::core
