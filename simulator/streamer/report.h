// The counters that CRULLER_SIM_REPORT asks for, and the file that shows them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "hardware/layout.h"

namespace cruller::simulator {

// The file has one line of `name value` for each form, then one for each counter in order of name.
class Report {
 public:
  // "%p" in the path stands for the process ID.
  static absl::StatusOr<std::unique_ptr<Report>> Create(const std::string& path);

  // Spaces in the name become underscores.
  void Add(std::string name, uint64_t amount = 1);
  // Gives the form a line, whose value is 1, unless it has one.
  void AddForm(std::string name);
  // Counts the value of each field that chooses a behaviour, and whether each other field is zero.
  void AddFields(const hardware::Layout& layout, const void* packed);

  // Brings the file up to date.
  void Write();

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_ = {nullptr, std::fclose};
  std::map<std::string, uint64_t> counters_;
  std::set<std::string> forms_;
  std::string unwritten_forms_;
  off_t written_form_bytes_ = 0;  // There are thousands of forms, so each is written once.
  bool changed_ = false;
};

}  // namespace cruller::simulator
