#include "utests/backend/ptx/ptxas.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace cruller::ptx {
namespace {

constexpr char kSearchPath[] = "PATH=$PATH:/usr/local/cuda/bin; ";

bool Run(const std::string& command) { return std::system((kSearchPath + command).c_str()) == 0; }

}  // namespace

bool HasPtxas() {
  static const bool found = Run("command -v ptxas >/dev/null");
  return found;
}

testing::AssertionResult Assembles(const std::string& ptx) {
  const std::string path = testing::TempDir() + std::to_string(getpid()) + ".ptx";
  std::ofstream(path) << ptx;
  if (Run("ptxas -O0 -o /dev/null '" + path + "'")) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "ptxas rejects\n" << ptx;
}

}  // namespace cruller::ptx
