// Finds the process in which Cruller compiles for this one.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace cruller::conformance {

// A compiler is not its host's child, but it does inherit its environment.
inline const bool kMarksCompilers = [] {
  const auto mark = [] { setenv("COMPILER_HOST", std::to_string(getpid()).c_str(), 1); };
  mark();
  return pthread_atfork(nullptr, nullptr, mark) == 0;
}();

// One of them, or 0.
inline pid_t CompilerProcess() {
  using namespace std::string_literals;
  const std::string mark = "COMPILER_HOST=" + std::to_string(getpid()) + '\0';
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto contents = [&](const char* name) {
      return (std::ostringstream() << std::ifstream(entry.path() / name).rdbuf()).str();
    };
    if (contents("cmdline").ends_with("clc\0--serve\0"s) &&
        contents("environ").find(mark) != std::string::npos) {
      return std::stoi(entry.path().filename());
    }
  }
  return 0;
}

}  // namespace cruller::conformance
