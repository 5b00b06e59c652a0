// Finds the process in which Cruller compiles.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace cruller::conformance {

// The first child of this process, which starts no other, or 0.
inline pid_t CompilerProcess() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::ifstream stat(entry.path() / "stat");
    pid_t id = 0, parent = 0;
    std::string name, state;
    if (stat >> id >> name >> state >> parent && parent == getpid()) return id;
  }
  return 0;
}

}  // namespace cruller::conformance
