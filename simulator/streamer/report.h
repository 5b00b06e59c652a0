// The counters that CRULLER_SIM_REPORT asks for, and the file that shows them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "hardware/layout.h"

namespace cruller::simulator {

// The file has one line of `name value` for each counter, in order of name.
class Report {
 public:
  // "%p" in the path stands for the process ID.
  static absl::StatusOr<std::unique_ptr<Report>> Create(const std::string& path);

  // Spaces in the name become underscores.
  void Add(std::string name, uint64_t amount = 1);
  // Counts the value of each field that chooses a behaviour, and whether each other field is zero.
  void AddFields(const hardware::Layout& layout, const void* packed);

  // Brings the file up to date.
  void Write();

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_ = {nullptr, std::fclose};
  std::map<std::string, uint64_t> counters_;
  bool changed_ = false;
};

}  // namespace cruller::simulator
