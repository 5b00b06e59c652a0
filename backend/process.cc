#include "backend/process.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "backend/deep_stack.h"
#include "llvm/Support/ErrorHandling.h"

namespace cruller::backend {
namespace {

std::string FatalLog(const char* reason) {
  return std::string("error: the compiler stopped: ") + reason + "\n";
}

// LLVM cannot go on after a fatal error, so the driver gets the reason and a fresh program takes
// over the socket. Exiting could lose a request that the driver had already sent.
[[noreturn]] void ReplyAndRestart(void*, const char* reason, bool) {
  const program::BuildReply reply = {.log = FatalLog(reason)};
  program::SendMessage(STDOUT_FILENO, Serialize(reply)).IgnoreError();
  execl("/proc/self/exe", "clc", "--serve", nullptr);
  _exit(EXIT_FAILURE);
}

[[noreturn]] void PrintAndExit(void*, const char* reason, bool) {
  std::fputs(FatalLog(reason).c_str(), stderr);
  _exit(EXIT_FAILURE);
}

void RunWithHandler(llvm::fatal_error_handler_t handler, absl::FunctionRef<void()> work) {
  llvm::install_fatal_error_handler(handler);
  if (!RunOnDeepStack([&] { work(); })) {
    llvm::report_fatal_error("the program nests too deeply", /*gen_crash_diag=*/false);
  }
}

}  // namespace

bool Serve(absl::FunctionRef<program::BuildReply(const program::BuildRequest&)> build) {
  const auto answer_one = [&]() -> absl::Status {
    const absl::StatusOr<std::string> message = program::ReceiveMessage(STDIN_FILENO);
    if (!message.ok()) return message.status();
    const absl::StatusOr<program::BuildRequest> request = program::DeserializeRequest(*message);
    const program::BuildReply reply =
        request.ok() ? build(*request)
                     : program::BuildReply{.log = "error: clc and the driver do not match\n"};
    return program::SendMessage(STDOUT_FILENO, Serialize(reply));
  };
  absl::Status status;
  RunWithHandler(ReplyAndRestart, [&] {
    while (status.ok()) status = answer_one();
  });
  return absl::IsOutOfRange(status);
}

void RunOffline(absl::FunctionRef<void()> work) { RunWithHandler(PrintAndExit, work); }

}  // namespace cruller::backend
