// Abseil's formatting, in a form that survives a failed allocation. `absl::StrFormat` grows its
// string in a destructor, where an exception ends the process.
#pragma once

#include <new>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"

namespace cruller {

// A destination for `absl::Format` and `absl::FormatUntyped`.
class TextSink {
 public:
  // Throws `std::bad_alloc` if any of the text was lost.
  std::string Take() && {
    if (is_cut_) throw std::bad_alloc();
    return std::move(text_);
  }

 private:
  friend void AbslFormatFlush(TextSink* sink, absl::string_view piece) try {
    sink->text_.append(piece.data(), piece.size());
  } catch (const std::bad_alloc&) {
    sink->is_cut_ = true;
  }

  std::string text_;
  bool is_cut_ = false;
};

template <typename... Arguments>
std::string FormatText(const absl::FormatSpec<Arguments...>& format,
                       const Arguments&... arguments) {
  TextSink sink;
  absl::Format(&sink, format, arguments...);
  return std::move(sink).Take();
}

}  // namespace cruller
