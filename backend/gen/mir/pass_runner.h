// Runs passes on the machine IR. It verifies what each leaves, and can keep that as text.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

class PassRunner {
 public:
  // If `steps` is not null, each result is appended to it, under a line "// After NAME".
  explicit PassRunner(std::string* steps) : steps_(steps) {}

  absl::Status Run(const char* name, absl::FunctionRef<void(Function&)> pass,
                   Function& function) const {
    pass(function);
    return Accept(name, function);
  }

  // For a step that has run by itself, since it makes the function or can fail.
  absl::Status Accept(const char* name, const Function& function) const;

 private:
  std::string* steps_;
};

}  // namespace cruller::gen
