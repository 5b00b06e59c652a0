#include "driver/core/program/spirv_reader.h"

#include <unistd.h>

#include <atomic>

#include "absl/strings/numbers.h"
#include "driver/core/program/compiler.h"
#include "support/own_folder.h"

namespace cruller::core {
namespace {

// Those of the compiler's own LLVM and of older ones come first. Debian puts the version in the
// name, and other distributions do not.
constexpr const char* kReaderNames[] = {"llvm-spirv-19", "llvm-spirv-18", "llvm-spirv-17",
                                        "llvm-spirv-16", "llvm-spirv-15", "llvm-spirv-20",
                                        "llvm-spirv-21", "llvm-spirv"};

constexpr uint32_t kMinorVersionOfEveryReader = 4;

}  // namespace

const std::string& SpirvReaderPath() {
  static const std::string* const found = [] {
    for (const std::string& folder : {OwnFolder(), {"/usr/bin"}}) {
      for (const char* name : kReaderNames) {
        const std::string path = folder + "/" + name;
        if (access(path.c_str(), X_OK) == 0) return new std::string(path);
      }
    }
    return new std::string;
  }();
  return *found;
}

bool ReadsSpirv(uint32_t minor_version) {
  if (SpirvReaderPath().empty()) return false;
  if (minor_version <= kMinorVersionOfEveryReader) return true;
  static std::atomic<uint32_t> latest = 0;
  if (uint32_t answer = 0; latest == 0) {
    const program::BuildReply reply = Compile(
        {.action = program::BuildAction::kAskSpirvVersion, .spirv_reader = SpirvReaderPath()});
    if (absl::SimpleAtoi(reply.program, &answer)) latest = answer;
  }
  return minor_version <= latest;
}

}  // namespace cruller::core
