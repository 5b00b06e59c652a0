#include "driver/hal/recorded_dispatch.h"

#include <span>
#include <variant>

namespace cruller::hal {

RecordedDispatch::RecordedDispatch(const Dispatch& dispatch)
    : dispatch_(dispatch),
      arguments_(dispatch.arguments.begin(), dispatch.arguments.end()),
      indirect_(dispatch.indirect.begin(), dispatch.indirect.end()) {
  using Value = std::span<const std::byte>;
  for (const Argument& argument : arguments_) {
    if (const auto* value = std::get_if<Value>(&argument)) {
      values_.insert(values_.end(), value->begin(), value->end());
    }
  }
  // Only now do the bytes stay where they are.
  const std::byte* next = values_.data();
  for (Argument& argument : arguments_) {
    if (auto* value = std::get_if<Value>(&argument)) {
      *value = {next, value->size()};
      next += value->size();
    }
  }
  dispatch_.arguments = arguments_;
  dispatch_.indirect = indirect_;
}

}  // namespace cruller::hal
