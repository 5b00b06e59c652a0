// The generator's process. It answers the simulator's requests until the simulator is gone.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <utility>  // LLVM's thread.h needs it.

#include "llvm/Support/thread.h"
#include "simulator/translator/generator/compiler.h"
#include "support/helper/helper_process.h"
#include "support/helper/message.h"
#include "support/status.h"

namespace cruller::simulator::jit {
namespace {

// LLVM recurses deeply.
constexpr unsigned kStackBytes = 64 << 20;

absl::Status Serve() {
  const Compiler compiler;
  while (true) {
    ASSIGN_OR_RETURN(const std::string message, ReceiveMessage(STDIN_FILENO));
    const absl::StatusOr<Request> request = DeserializeRequest(message);
    RETURN_IF_ERROR(SendMessage(
        STDOUT_FILENO, Serialize(request.ok() ? compiler.Compile(*request) : request.status())));
  }
}

}  // namespace
}  // namespace cruller::simulator::jit

int main() {
  // Running out of memory ends this process, and is no reason to leave a core file.
  const rlimit none = {};
  setrlimit(RLIMIT_CORE, &none);
  cruller::ExitWhenHostIsGone();
  absl::Status ending;
  llvm::thread(std::optional(cruller::simulator::jit::kStackBytes), [&] {
    ending = cruller::simulator::jit::Serve();
  }).join();
  return absl::IsOutOfRange(ending) ? EXIT_SUCCESS : EXIT_FAILURE;
}
