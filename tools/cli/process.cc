#include "tools/cli/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace cruller::cli {

std::string Finished::Ending() const {
  return WIFSIGNALED(wait_status) ? strsignal(WTERMSIG(wait_status))
                                  : absl::StrCat("exit status ", WEXITSTATUS(wait_status));
}

std::vector<char*> ArgumentVector(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

absl::StatusOr<Finished> RunProgram(const std::vector<std::string>& words, Errors errors,
                                    const std::function<void(const std::string&)>& on_line) {
  const auto failure = [&](int error) {
    return absl::UnavailableError(
        absl::StrCat("cannot run ", words[0], ": ", std::strerror(error)));
  };
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return failure(errno);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (errors == Errors::kWithOutput) {
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  } else if (errors == Errors::kDropped) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0].c_str(), &actions, nullptr,
                                 ArgumentVector(words).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  Finished finished;
  size_t line_start = 0;
  char chunk[4096];
  for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(ends[0], chunk, sizeof(chunk)))) > 0;) {
    finished.output.append(chunk, count);
    for (size_t end; on_line && (end = finished.output.find('\n', line_start)) != std::string::npos;
         line_start = end + 1) {
      on_line(finished.output.substr(line_start, end - line_start));
    }
  }
  close(ends[0]);
  if (error != 0) return failure(error);
  if (TEMP_FAILURE_RETRY(waitpid(child, &finished.wait_status, 0)) < 0) return failure(errno);
  return finished;
}

}  // namespace cruller::cli
