#include "driver/core/trace.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "support/diagnostics.h"
#include "support/mutex.h"
#include "support/standard_streams.h"
#include "support/text.h"

namespace cruller::core {
namespace {

constexpr std::string_view kEnd = "\n]\n";

std::string Quoted(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class TraceFile {
 public:
  // Null if there is none. Never destroyed, since static destructors may call the driver.
  static TraceFile* Get() {
    static TraceFile* const file = [] {
      const char* const pattern = secure_getenv("CRULLER_TRACE");
      const StandardStreamGuard guard;
      return pattern && *pattern ? new TraceFile(ExpandPath(pattern)) : nullptr;
    }();
    return file;
  }

  void Add(const Track& track, const std::string& name, uint64_t start_ns, uint64_t end_ns) {
    if (getpid() != owner_) return;  // A forked child would write over its parent's events.
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] =
        rows_.try_emplace({track.identity, track.detail}, rows_.size() + 1);
    const int row = entry->second;
    if (is_new) {
      AppendName("thread_name", row, absl::StrCat(track.kind, " ", row, ": ", track.detail));
    }
    Append(FormatText(R"({"ph":"X","pid":%d,"tid":%d,"ts":%.3f,"dur":%.3f,"name":%s})", owner_, row,
                      start_ns / 1e3, (end_ns - start_ns) / 1e3, Quoted(name)));
  }

 private:
  explicit TraceFile(std::string path)
      : path_(std::move(path)),
        file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
    if (file_ < 0) Complain();
    AppendName("process_name", 0, program_invocation_short_name);
  }

  void AppendName(const char* kind, int row, const std::string& name) {
    Append(FormatText(R"({"ph":"M","pid":%d,"tid":%d,"name":"%s","args":{"name":%s}})", owner_, row,
                      kind, Quoted(name)));
  }

  void Append(const std::string& event) {
    if (has_failed_) return;
    const std::string text = FormatText("%s\n%s%s", size_ == 0 ? "[" : ",", event, kEnd);
    if (pwrite(file_, text.data(), text.size(), size_) != std::ssize(text)) Complain();
    size_ += text.size() - kEnd.size();
  }

  void Complain() {
    has_failed_ = true;
    Say(absl::StrCat("CRULLER_TRACE: cannot write ", path_, ": ", std::strerror(errno)));
  }

  const pid_t owner_ = getpid();
  const std::string path_;
  const int file_;
  Mutex mutex_;
  bool has_failed_ = false;
  off_t size_ = 0;  // Without the closing bracket.
  // A queue on another device may be given the address of one that is gone.
  std::map<std::pair<const void*, std::string>, int> rows_;
};

}  // namespace

bool IsTracing() { return TraceFile::Get() != nullptr; }

void Trace(const Track& track, const std::string& name, uint64_t start_ns, uint64_t end_ns) {
  if (TraceFile* const file = TraceFile::Get()) file->Add(track, name, start_ns, end_ns);
}

}  // namespace cruller::core
