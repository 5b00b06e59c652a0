#include "driver/core/program/compiler.h"

#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "driver/core/program/kernel_cache.h"
#include "support/build_id.h"
#include "support/helper/helper_process.h"
#include "support/mutex.h"
#include "support/status.h"

namespace cruller::core {
namespace {

constexpr std::chrono::seconds kTimeLimit{300};

// Never destroyed, since static destructors may call the driver.
const std::string* compiler_path = nullptr;
HelperPool* compilers = nullptr;

std::string Explain(const absl::Status& failure) {
  if (absl::IsDeadlineExceeded(failure)) {
    return absl::StrCat("the compiler took more than ", kTimeLimit.count(), " seconds");
  }
  if (absl::IsAborted(failure)) return "the compiler crashed, or was ended by a signal";
  return std::string(failure.message());
}

absl::StatusOr<program::BuildReply> Ask(const program::BuildRequest& request) {
  ASSIGN_OR_RETURN(const std::string reply, compilers->Call(program::Serialize(request)));
  return program::DeserializeReply(reply);
}

// It runs after the application's own static destructors, which may still build. A compiler that is
// at work ends by itself.
__attribute__((destructor)) void EndCompilersAtExit() {
  if (compilers && !InheritedHeldLock()) compilers->EndIdle();
}

}  // namespace

void SetCompilerPath(std::string path) {
  compilers = new HelperPool({path, "--serve"}, kTimeLimit);
  compiler_path = new std::string(std::move(path));
}

const std::string& CompilerId() {
  static const std::string* const id = new std::string(ReadBuildId(*compiler_path));
  return *id;
}

program::BuildReply Compile(const program::BuildRequest& request) {
  return CompileOrRecall(request, CompilerId(), [&]() -> program::BuildReply {
    absl::StatusOr<program::BuildReply> reply = Ask(request);
    if (reply.ok()) return *std::move(reply);
    return {.log = absl::StrCat("error: ", Explain(reply.status()), "\n")};
  });
}

void UnloadCompiler() { compilers->EndIdle(); }

}  // namespace cruller::core
