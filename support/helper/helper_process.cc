#include "support/helper/helper_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <sys/stat.h>
#include "absl/strings/str_cat.h"
#include "support/helper/message.h"
#include "support/standard_streams.h"
#include "support/status.h"

// The C library's `clone`, under the name that ThreadSanitizer does not mistake for a fork.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __clone(int (*body)(void*), void* stack_top, int flags, void* argument, ...);

namespace cruller {
namespace {

constexpr size_t kMaxIdleHelpers = 2;
constexpr size_t kStarterStackBytes = 256 << 10;
// A killed process ends at once, unless it is stuck on a disk.
constexpr int kExitWaitMilliseconds = 2000;

// The arguments of one `posix_spawn`, and its result.
struct Spawn {
  Spawn(const std::vector<std::string>& command, int socket) {
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    is_prepared =
        posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) == 0;
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
  }
  Spawn(const Spawn&) = delete;
  ~Spawn() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
  }

  std::vector<char*> arguments;
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  bool is_prepared;
  pid_t id = 0;
};

// A starter process spawns the helper and exits, which orphans it. The starter shares the host's
// memory, so nothing is copied, and has no exit signal, which hides it from `wait`. Returns an
// error number, or 0.
int SpawnOrphan(Spawn& spawn) {
  if (!spawn.is_prepared) return ENOMEM;
  const auto start = [](void* argument) {
    Spawn& own = *static_cast<Spawn*>(argument);
    return posix_spawn(&own.id, own.arguments[0], &own.actions, &own.attributes,
                       own.arguments.data(), environ);
  };
  const auto stack = std::make_unique_for_overwrite<std::byte[]>(kStarterStackBytes);
  // None of the host's handlers may run in the starter.
  sigset_t all, saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  const pid_t starter =
      __clone(start, stack.get() + kStarterStackBytes, CLONE_VM | CLONE_VFORK, &spawn);
  const int error = errno;
  int status = 0;
  if (starter > 0) waitpid(starter, &status, __WCLONE);
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  return starter > 0 ? WEXITSTATUS(status) : error;
}

// 0 unless it is a socket.
ino_t InodeOf(int socket) {
  struct stat status;
  return fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

bool HangsUpWithin(int socket, int milliseconds) {
  pollfd connection = {.fd = socket};
  return TEMP_FAILURE_RETRY(poll(&connection, 1, milliseconds)) > 0;
}

}  // namespace

absl::StatusOr<HelperProcess> HelperProcess::Start(const std::vector<std::string>& command,
                                                   std::chrono::seconds time_limit) {
  const auto failure = [&](int error) {
    return absl::UnavailableError(
        absl::StrCat("cannot start ", command.front(), ": ", std::strerror(error)));
  };
  // So that no child of a fork has the helper's end, and hides from us that the helper has ended.
  static Mutex starting;
  const std::lock_guard lock(starting);
  const StandardStreamGuard guard;
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) return failure(errno);
  // The driver and the simulator each have their guards, and the other's may just have ended.
  for (int& end : sockets) {
    if (end > STDERR_FILENO) continue;
    close(std::exchange(end, fcntl(end, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));
  }
  HelperProcess helper(sockets[0]);
  const std::unique_ptr<int, void (*)(int*)> far_end(&sockets[1], [](int* end) { close(*end); });
  const timeval limit = {.tv_sec = time_limit.count()};
  setsockopt(helper.socket_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
  setsockopt(helper.socket_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));

  Spawn spawn(command, *far_end);
  if (const int error = SpawnOrphan(spawn)) return failure(error);
  helper.id_ = spawn.id;
  siginfo_t state;
  helper.is_adopted_ = waitid(P_PID, helper.id_, &state, WEXITED | WNOHANG | WNOWAIT) == 0;
  return helper;
}

HelperProcess::HelperProcess(int socket)
    : socket_(socket), socket_inode_(InodeOf(socket)), host_id_(getpid()) {}

HelperProcess::HelperProcess(HelperProcess&& other) noexcept
    : socket_(std::exchange(other.socket_, -1)),
      socket_inode_(other.socket_inode_),
      host_id_(other.host_id_),
      id_(other.id_),
      is_adopted_(other.is_adopted_) {}

HelperProcess::~HelperProcess() {
  if (!OwnsSocket()) return;
  if (id_ > 0 && host_id_ == getpid()) {
    // Once it has ended, its ID may be another's.
    if (IsRunning()) kill(-id_, SIGKILL);
    if (HangsUpWithin(socket_, kExitWaitMilliseconds) && is_adopted_) {
      TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
    }
  }
  close(socket_);
}

absl::StatusOr<std::string> HelperProcess::Call(std::string_view request) const {
  RETURN_IF_ERROR(SendMessage(socket_, request));
  return ReceiveMessage(socket_);
}

bool HelperProcess::OwnsSocket() const { return socket_ >= 0 && InodeOf(socket_) == socket_inode_; }

bool HelperProcess::IsRunning() const { return !HangsUpWithin(socket_, 0); }

bool HelperProcess::MayStay() const {
  return !is_adopted_ && host_id_ == getpid() && OwnsSocket() && IsRunning();
}

HelperPool::HelperPool(std::vector<std::string> command, std::chrono::seconds time_limit)
    : command_(std::move(command)), time_limit_(time_limit) {}

// A list of one, or of none.
std::list<HelperProcess> HelperPool::TakeIdle() {
  std::list<HelperProcess> taken;
  const std::lock_guard lock(mutex_);
  idle_.remove_if([](const HelperProcess& helper) { return !helper.MayStay(); });
  if (!idle_.empty()) taken.splice(taken.end(), idle_, idle_.begin());
  return taken;
}

absl::StatusOr<std::string> HelperPool::Call(std::string_view request) {
  std::list<HelperProcess> taken = TakeIdle();
  if (taken.empty()) {
    ASSIGN_OR_RETURN(HelperProcess helper, HelperProcess::Start(command_, time_limit_));
    taken.push_back(std::move(helper));
  }
  absl::StatusOr<std::string> reply = taken.front().Call(request);
  if (absl::IsDeadlineExceeded(reply.status())) return reply;
  if (!reply.ok()) return absl::AbortedError(reply.status().message());
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMaxIdleHelpers && taken.front().MayStay()) idle_.splice(idle_.begin(), taken);
  return reply;
}

void HelperPool::EndIdle() {
  std::list<HelperProcess> ending;  // After the lock is released.
  const std::lock_guard lock(mutex_);
  ending.swap(idle_);
}

void ExitWhenHostIsGone() {
  std::thread([] {
    HangsUpWithin(STDIN_FILENO, -1);
    // Started by hand, it may share its process group with others.
    if (getsid(0) == getpid()) kill(0, SIGKILL);
    _exit(EXIT_SUCCESS);
  }).detach();
}

}  // namespace cruller
