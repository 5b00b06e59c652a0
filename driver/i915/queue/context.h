// A GEM context: an address space, and the unit that Linux blames and bans for a hang.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "driver/i915/file.h"

namespace cruller::i915 {

class Context {
 public:
  // Linux bans a whole file at about its third hang. The context is then made in a new one, which
  // replaces `file`.
  static absl::StatusOr<std::unique_ptr<Context>> Create(std::shared_ptr<File>& file);
  Context(const Context&) = delete;
  ~Context();

  const std::shared_ptr<File>& file() const { return file_; }
  uint32_t id() const { return id_; }

  // Whether Linux blames the context for a hang that no earlier call has told of.
  bool TakeHang();

  bool has_run = false;  // Linux has accepted one of its batches.

 private:
  Context() = default;
  void Clear(uint64_t parameter) const;

  std::shared_ptr<File> file_;
  uint32_t id_ = 0;
  uint32_t hangs_taken_ = 0;
};

}  // namespace cruller::i915
