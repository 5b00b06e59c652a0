// Stands in for `clc --serve`, and appends every kernel's code to the file that RECORDED_CODE
// names.
#include <cstdlib>
#include <fstream>

#include "backend/compiler.h"
#include "backend/process.h"
#include "backend/program/format.h"

int main() {
  using namespace cruller;
  return !backend::Serve([](const program::BuildRequest& request) {
    program::BuildReply reply = backend::Build(request);
    if (const auto program = program::Deserialize(reply.program); program.ok()) {
      std::ofstream file(std::getenv("RECORDED_CODE"), std::ios::binary | std::ios::app);
      for (const program::Kernel& kernel : program->kernels) file << kernel.code;
    }
    return reply;
  });
}
