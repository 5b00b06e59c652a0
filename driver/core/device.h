// A device, with the helpers that all contexts on it share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>

#include <list>
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "driver/blit/blitter.h"
#include "driver/core/memory/staging_pool.h"
#include "driver/core/object.h"
#include "driver/core/queue/children.h"
#include "driver/core/queue/printf.h"
#include "driver/core/queue/stream.h"
#include "driver/hal/device.h"
#include "support/mutex.h"

namespace cruller::core {

// It outlives every other object.
class Device final : public Object {
 public:
  explicit Device(std::unique_ptr<hal::Device> device)
      : hal_(std::move(device)),
        info_(hal_->info()),
        staging_(*hal_, StagingPool::kChunkBytes),
        printf_buffers_(*hal_, kPrintfBufferBytes),
        enqueue_logs_(*hal_, kEnqueueLogBytes) {}

  hal::Device& hal() const { return *hal_; }
  const hal::DeviceInfo& info() const { return info_; }
  bool is_discrete() const { return !info_.shares_host_memory; }
  StagingPool& staging() { return staging_; }
  StagingPool& printf_buffers() { return printf_buffers_; }
  StagingPool& enqueue_logs() { return enqueue_logs_; }

  // Where a sub-buffer may start: it must suit a long16, and a view as an image.
  uint32_t buffer_alignment_bytes() const {
    return std::max(128u, info_.view_offset_alignment_bytes);
  }

  // Loads the built-in kernels on first use.
  absl::StatusOr<blit::Blitter*> GetBlitter();

  // Runs `work` to its end, outside the application's queues.
  absl::Status RunNow(absl::FunctionRef<absl::Status(Stream&)> work);

 private:
  const std::unique_ptr<hal::Device> hal_;
  const hal::DeviceInfo& info_;
  StagingPool staging_;
  StagingPool printf_buffers_;
  StagingPool enqueue_logs_;

  Mutex blitter_mutex_;
  std::unique_ptr<blit::Blitter> blitter_;

  Mutex stream_mutex_;
  std::list<Stream> idle_streams_;
};

// The clock of profiling, which devices' timestamps share.
uint64_t HostNanoseconds();

}  // namespace cruller::core
