// Stands in for `clc --serve`. It also compiles every program for NVIDIA, and appends ptxas's
// verdict on each kernel to the file that PTX_VERDICTS names.
#include <cstdlib>
#include <fstream>

#include "absl/strings/match.h"
#include "backend/compiler.h"
#include "backend/process.h"
#include "backend/program/format.h"
#include "utests/backend/ptx/ptxas.h"

namespace cruller::ptx {
namespace {

void CheckAsPtx(program::BuildRequest request) {
  std::ofstream verdicts(std::getenv("PTX_VERDICTS"), std::ios::app);
  request.target = program::Target::kPtx;
  // On Gen, the suites ask for each of Gen's sub-group sizes.
  if (request.action != program::BuildAction::kLink) {
    request.options += " -Dintel_reqd_sub_group_size(size)=";
  }
  const program::BuildReply reply = backend::Build(request);
  const auto program = program::Deserialize(reply.program);
  if (!program.ok()) {
    // A program may need more memory than this target has.
    if (!absl::StrContains(reply.log, "NVIDIA GPUs allow")) verdicts << reply.log << "\n";
    return;
  }
  for (const program::Kernel& kernel : program->kernels) {
    const testing::AssertionResult result = Assembles(kernel.code);
    verdicts << (result ? "accepted" : result.message()) << "\n";
  }
}

}  // namespace
}  // namespace cruller::ptx

int main() {
  using namespace cruller;
  return !backend::Serve([](const program::BuildRequest& request) {
    program::BuildReply reply = backend::Build(request);
    if (reply.outcome == program::BuildOutcome::kSuccess) ptx::CheckAsPtx(request);
    return reply;
  });
}
