// An ordered stream of commands for one device.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "driver/hal/resources.h"

namespace cruller::hal {

inline constexpr uint64_t kMaxUpdateBytes = 32 << 10;

struct LocalBytes {
  uint64_t size_bytes = 0;
};

// The bytes of a value need to last only until `Queue::Record` returns.
using Argument = std::variant<std::span<const std::byte>, BufferRef, LocalBytes,
                              std::shared_ptr<Image>, program::Sampler>;

template <typename T>
Argument ByValue(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// One run of a kernel over a range. The caller has checked it against the device's limits.
struct Dispatch {
  std::shared_ptr<Executable> executable;
  uint32_t kernel_index = 0;
  std::span<const Argument> arguments;
  uint32_t dimensions = 1;
  Size3 global_offset = {0, 0, 0};
  Size3 global_size = {1, 1, 1};  // Need not be a multiple of the group size.
  std::array<uint32_t, 3> group_size = {1, 1, 1};
  std::span<const std::shared_ptr<Memory>> indirect;  // Reached through pointers in memory.
  BufferRef printf_buffer;
  BufferRef enqueue_log;
  bool is_user_kernel = false;  // Not a built-in kernel, so checks hold it to exact bounds.
};

// Dispatches in the form in which their device runs them again with the least work.
class Recording {
 public:
  virtual ~Recording() = default;
};

enum class Priority : int8_t { kLow = -1, kNormal = 0, kHigh = 1 };

struct QueueHints {
  Priority priority = Priority::kNormal;  // Among the device's queues in this process.
  bool saves_power = false;               // A wait sleeps, even if that delays its end.
};

// Chosen by the caller. They rise within a queue, and are never 0.
using CommandId = uint64_t;

// Signals when everything recorded before it has finished. Any thread may use it.
class Fence {
 public:
  virtual ~Fence() = default;
  virtual bool IsSignalled() = 0;
  // Returns the first error, if any, since the queue's previous fence.
  virtual absl::Status Wait() = 0;
  // Waits, and returns how one command ended, as far as it was recorded before this fence. The
  // default suits a device that loses all its work at a fault.
  virtual absl::Status StatusOf(CommandId) { return Wait(); }
};

// The moment at which the device reached a point in a queue.
class Timestamp {
 public:
  virtual ~Timestamp() = default;
  // On the host's steady clock. Valid once a later fence has signalled.
  virtual absl::StatusOr<uint64_t> Nanoseconds() = 0;
};

// Each command sees the results of all before it. Recording does not wait for the device, and work
// need not start before `Submit`. One thread uses a queue at a time.
//
// A fault fails only its own command, if the device can recover. Later commands still run, except
// that one whose prerequisite has failed is skipped, with kCancelled, unless it has run already.
class Queue {
 public:
  virtual ~Queue() = default;
  // What is recorded from here to the next call is one command. Its prerequisites are earlier
  // commands of this queue.
  virtual void BeginCommand(CommandId, std::span<const CommandId> /*prerequisites*/) {}
  virtual absl::Status Record(const Dispatch& dispatch) = 0;
  // As if each of its dispatches were recorded in turn.
  virtual absl::Status Replay(const std::shared_ptr<Recording>& recording) = 0;
  virtual absl::StatusOr<std::shared_ptr<Timestamp>> RecordTimestamp() = 0;
  virtual absl::StatusOr<std::shared_ptr<Fence>> Submit() = 0;

  // A discrete device has these two, which use its copy engines and leave it free for kernels.
  // The source may also be the memory of another discrete device, once that has written it.
  virtual absl::Status RecordTransfer(const BufferRef& /*source*/, const BufferRef& /*destination*/,
                                      uint64_t /*size_bytes*/) {
    return absl::UnimplementedError("the device has no copy engine");
  }
  // Takes the bytes, at most `kMaxUpdateBytes`, before it returns.
  virtual absl::Status RecordUpdate(std::span<const std::byte>, const BufferRef& /*destination*/) {
    return absl::UnimplementedError("the device has no copy engine");
  }
};

}  // namespace cruller::hal
