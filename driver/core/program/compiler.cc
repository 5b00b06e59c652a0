#include "driver/core/program/compiler.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "driver/core/program/kernel_cache.h"
#include "support/build_id.h"
#include "support/status.h"

namespace cruller::core {
namespace {

constexpr int kTimeLimitSeconds = 300;
constexpr long kMaxIdleProcesses = 2;

struct Process {
  pid_t id = 0;
  int socket = -1;
  bool is_busy = true;
};

absl::StatusOr<Process> Spawn(const std::string& path) {
  const auto failure = [&](int error) {
    return absl::UnavailableError(absl::StrCat("cannot start ", path, ": ", std::strerror(error)));
  };
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) return failure(errno);
  const timeval time_limit = {.tv_sec = kTimeLimitSeconds};
  setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &time_limit, sizeof(time_limit));
  setsockopt(sockets[0], SOL_SOCKET, SO_SNDTIMEO, &time_limit, sizeof(time_limit));

  // It gets none of the application's files, signal mask or keyboard interrupts.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, sockets[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t no_signals;
  sigemptyset(&no_signals);
  posix_spawnattr_setsigmask(&attributes, &no_signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  Process process = {.socket = sockets[0]};
  const char* const arguments[] = {path.c_str(), "--serve", nullptr};
  const int error = posix_spawn(&process.id, path.c_str(), &actions, &attributes,
                                const_cast<char* const*>(arguments), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(sockets[1]);
  if (error == 0) return process;
  close(sockets[0]);
  return failure(error);
}

// Kills the process and its helper, reaps it, and returns its wait status.
int Terminate(Process& process) {
  const pid_t id = std::exchange(process.id, 0);
  int status = 0;
  // If the application has reaped it already, the ID may be another's by now.
  if (id != 0 && waitpid(id, &status, WNOHANG) == 0) {
    kill(-id, SIGKILL);
    while (waitpid(id, &status, 0) < 0 && errno == EINTR) {
    }
  }
  return status;
}

std::string Explain(const absl::Status& failure, int wait_status) {
  if (absl::IsDeadlineExceeded(failure)) {
    return absl::StrCat("the compiler took more than ", kTimeLimitSeconds, " seconds");
  }
  if (WIFSIGNALED(wait_status)) {
    return absl::StrCat("the compiler was ended by a signal: ", strsignal(WTERMSIG(wait_status)));
  }
  return absl::StrCat("the compiler exited with status ", WEXITSTATUS(wait_status));
}

class Compilers {
 public:
  // Never destroyed, since static destructors may call the driver.
  static Compilers& Get() {
    static Compilers* const compilers = [] {
      pthread_atfork([] { Get().mutex_.lock(); }, [] { Get().mutex_.unlock(); },
                     [] { Get().ForgetParentsProcesses(); });
      return new Compilers;
    }();
    return *compilers;
  }

  void set_path(std::string path) { path_ = std::move(path); }
  const std::string& path() const { return path_; }

  absl::StatusOr<program::BuildReply> Run(const program::BuildRequest& request) {
    const std::string message = program::Serialize(request);
    ASSIGN_OR_RETURN(const auto process, Acquire());
    bool is_healthy = false;
    const absl::Cleanup release = [&] { Release(process, is_healthy); };
    const auto reply = [&]() -> absl::StatusOr<program::BuildReply> {
      RETURN_IF_ERROR(program::SendMessage(process->socket, message));
      ASSIGN_OR_RETURN(const std::string bytes, program::ReceiveMessage(process->socket));
      return program::DeserializeReply(bytes);
    }();
    is_healthy = reply.ok();
    if (is_healthy) return reply;
    const std::lock_guard lock(mutex_);
    return absl::AbortedError(Explain(reply.status(), Terminate(*process)));
  }

  void EndIdle() {
    const std::lock_guard lock(mutex_);
    for (auto it = processes_.begin(); it != processes_.end();) {
      it = it->is_busy ? std::next(it) : Remove(it);
    }
  }

  void TerminateAll() {
    const std::lock_guard lock(mutex_);
    for (Process& process : processes_) Terminate(process);
  }

 private:
  using Iterator = std::list<Process>::iterator;

  absl::StatusOr<Iterator> Acquire() {
    const std::lock_guard lock(mutex_);
    for (auto it = processes_.begin(); it != processes_.end();) {
      if (it->is_busy) {
        ++it;
      } else if (char byte; recv(it->socket, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN) {
        it->is_busy = true;
        return it;
      } else {
        it = Remove(it);  // It died while idle.
      }
    }
    std::list<Process> node(1);
    ASSIGN_OR_RETURN(node.front(), Spawn(path_));
    processes_.splice(processes_.end(), node);
    return std::prev(processes_.end());
  }

  void Release(Iterator process, bool is_healthy) {
    const std::lock_guard lock(mutex_);
    const long idle = std::count_if(processes_.begin(), processes_.end(),
                                    [](const Process& other) { return !other.is_busy; });
    process->is_busy = false;
    if (!is_healthy || idle >= kMaxIdleProcesses) Remove(process);
  }

  Iterator Remove(Iterator process) {
    Terminate(*process);
    close(process->socket);
    return processes_.erase(process);
  }

  void ForgetParentsProcesses() {
    for (const Process& process : processes_) close(process.socket);
    processes_.clear();
    mutex_.unlock();
  }

  std::string path_;
  std::mutex mutex_;
  std::list<Process> processes_;
};

// It runs after the application's own static destructors, which may still build.
__attribute__((destructor)) void TerminateAtExit() { Compilers::Get().TerminateAll(); }

}  // namespace

void SetCompilerPath(std::string path) { Compilers::Get().set_path(std::move(path)); }

const std::string& SpirvReaderPath() {
  static const std::string* const found = [] {
    const std::string& compiler = Compilers::Get().path();
    for (const std::string& folder : {compiler.substr(0, compiler.rfind('/')), {"/usr/bin"}}) {
      const std::string path = folder + "/llvm-spirv-15";
      if (access(path.c_str(), X_OK) == 0) return new std::string(path);
    }
    return new std::string;
  }();
  return *found;
}

program::BuildReply Compile(const program::BuildRequest& request) {
  Compilers& compilers = Compilers::Get();
  static const std::string* const compiler_id = new std::string(ReadBuildId(compilers.path()));
  return CompileOrRecall(request, *compiler_id, [&]() -> program::BuildReply {
    absl::StatusOr<program::BuildReply> reply = compilers.Run(request);
    if (reply.ok()) return *std::move(reply);
    return {.log = absl::StrCat("error: ", reply.status().message(), "\n")};
  });
}

void UnloadCompiler() { Compilers::Get().EndIdle(); }

}  // namespace cruller::core
