// Programs that answer a library's requests, without the host program's noticing them.
//
// A helper is not the host's child, so `wait` does not see it and it raises no SIGCHLD. It has none
// of the host's descriptors, signal settings or keyboard interrupts. It reads requests from its
// descriptor 0 and writes replies to descriptor 1, as support/helper/message.h frames them.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "support/mutex.h"

namespace cruller {

class HelperProcess {
 public:
  // `command` is a path and its arguments. The limit is on each wait for the helper.
  static absl::StatusOr<HelperProcess> Start(const std::vector<std::string>& command,
                                             std::chrono::seconds time_limit);
  HelperProcess(HelperProcess&& other) noexcept;
  // Ends the helper, and whatever it has started. In a forked child, leaves them to the parent.
  ~HelperProcess();

  // Fails with kDeadlineExceeded past the time limit. After any failure, the helper is of no use.
  absl::StatusOr<std::string> Call(std::string_view request) const;

  // Whether it is still running, and may be left to wait for another request. Linux makes it the
  // host's child after all if the host adopts orphans, as a container's first process does. Such a
  // helper must not stay, or the host's loop of `wait` would never end.
  bool MayStay() const;

 private:
  explicit HelperProcess(int socket);
  // The host may have closed all its descriptors, as a daemon does, and opened others since.
  bool OwnsSocket() const;
  bool IsRunning() const;

  int socket_;
  ino_t socket_inode_;
  pid_t host_id_;
  pid_t id_ = 0;
  bool is_adopted_ = false;
};

// Helpers of one kind. Threads that call at the same time each get their own, and a few idle ones
// are kept. One that has died is replaced, and a forked child starts its own.
class HelperPool {
 public:
  HelperPool(std::vector<std::string> command, std::chrono::seconds time_limit);

  // Fails with kUnavailable if no helper can be started, with kDeadlineExceeded past the time
  // limit, and with kAborted if the helper ends without a reply.
  absl::StatusOr<std::string> Call(std::string_view request);
  void EndIdle();

 private:
  std::list<HelperProcess> TakeIdle();

  const std::vector<std::string> command_;
  const std::chrono::seconds time_limit_;
  Mutex mutex_;
  std::list<HelperProcess> idle_;
};

// For a helper's `main`: ends it, and whatever it has started, as soon as the host is gone. A host
// that is killed cannot do that, and the helper may be deep in a request.
void ExitWhenHostIsGone();

}  // namespace cruller
