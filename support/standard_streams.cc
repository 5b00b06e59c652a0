#include "support/standard_streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <utility>

#include "support/mutex.h"

namespace cruller {
namespace {

constexpr int kStreamCount = 3;

Mutex mutex;
int guard_count = 0;
std::array<bool, kStreamCount> has_placeholder;

}  // namespace

StandardStreamGuard::StandardStreamGuard() {
  const std::lock_guard lock(mutex);
  ++guard_count;
  for (int stream = 0; stream < kStreamCount; ++stream) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    const int placeholder = open("/", O_PATH | O_CLOEXEC);
    if (placeholder >= kStreamCount) {
      close(placeholder);  // Another thread has just opened the stream.
    } else if (placeholder >= 0) {
      has_placeholder[placeholder] = true;
    }
  }
}

StandardStreamGuard::~StandardStreamGuard() {
  const int error = errno;
  const std::lock_guard lock(mutex);
  if (--guard_count > 0) return;
  for (int stream = 0; stream < kStreamCount; ++stream) {
    if (!std::exchange(has_placeholder[stream], false)) continue;
    // The program may have put a file of its own there, with `dup2`.
    if (const int flags = fcntl(stream, F_GETFL); flags >= 0 && flags & O_PATH) close(stream);
  }
  errno = error;
}

}  // namespace cruller
