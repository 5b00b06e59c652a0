#include "backend/process.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "backend/deep_stack.h"
#include "llvm/Support/ErrorHandling.h"
#include "support/helper/helper_process.h"
#include "support/helper/message.h"

namespace cruller::backend {
namespace {

constexpr rlim_t kMaxMemoryBytes = rlim_t{4} << 30;

std::string FatalLog(const char* reason) {
  return std::string("error: the compiler stopped: ") + reason + "\n";
}

// LLVM cannot go on after a fatal error, so the driver gets the reason and a fresh program takes
// over the socket. Exiting could lose a request that the driver had already sent.
[[noreturn]] void ReplyAndRestart(void*, const char* reason, bool) {
  const program::BuildReply reply = {.log = FatalLog(reason)};
  SendMessage(STDOUT_FILENO, Serialize(reply)).IgnoreError();
  execl("/proc/self/exe", "clc", "--serve", nullptr);
  _exit(EXIT_FAILURE);
}

[[noreturn]] void PrintAndExit(void*, const char* reason, bool) {
  std::fputs(FatalLog(reason).c_str(), stderr);
  _exit(EXIT_FAILURE);
}

// A short program can ask for any amount, and the system might end the application to provide it.
void LimitMemory() {
  static rlimit inherited;
  getrlimit(RLIMIT_AS, &inherited);
  rlim_t pages_at_start = 0;  // A sanitizer has reserved terabytes by now.
  std::ifstream("/proc/self/statm") >> pages_at_start;
  const rlimit limit = {
      std::min(inherited.rlim_cur, pages_at_start * getpagesize() + kMaxMemoryBytes),
      inherited.rlim_max};
  setrlimit(RLIMIT_AS, &limit);
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) {
    setrlimit(RLIMIT_AS, &inherited);
    llvm::report_fatal_error("the program needs more than 4 GiB of memory, or more than is free",
                             /*gen_crash_diag=*/false);
  });
  llvm::install_out_of_memory_new_handler();
}

void RunWithHandler(llvm::fatal_error_handler_t handler, absl::FunctionRef<void()> work) {
  llvm::install_fatal_error_handler(handler);
  LimitMemory();
  if (!RunOnDeepStack([&] { work(); })) {
    llvm::report_fatal_error("the program nests too deeply", /*gen_crash_diag=*/false);
  }
}

}  // namespace

bool Serve(absl::FunctionRef<program::BuildReply(const program::BuildRequest&)> build) {
  const auto answer_one = [&]() -> absl::Status {
    const absl::StatusOr<std::string> message = ReceiveMessage(STDIN_FILENO);
    if (!message.ok()) return message.status();
    const absl::StatusOr<program::BuildRequest> request = program::DeserializeRequest(*message);
    const program::BuildReply reply =
        request.ok() ? build(*request)
                     : program::BuildReply{.log = "error: clc and the driver do not match\n"};
    return SendMessage(STDOUT_FILENO, Serialize(reply));
  };
  ExitWhenHostIsGone();
  absl::Status status;
  RunWithHandler(ReplyAndRestart, [&] {
    while (status.ok()) status = answer_one();
  });
  return absl::IsOutOfRange(status);
}

void RunOffline(absl::FunctionRef<void()> work) { RunWithHandler(PrintAndExit, work); }

}  // namespace cruller::backend
