// Writes the stages of one build to the folder that CRULLER_DUMP names, if it names one.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "backend/program/build_request.h"

namespace cruller::backend {

class BuildDump {
 public:
  // Writes the source. A file that cannot be written adds a warning to `log`.
  BuildDump(const program::BuildRequest& request, std::string& log);

  bool is_on() const { return !name_.empty(); }

  void Write(const std::string& suffix, absl::FunctionRef<std::string()> text);

 private:
  std::string& log_;
  std::string name_;  // Empty when nothing is to be written.
};

}  // namespace cruller::backend
