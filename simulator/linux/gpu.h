// What every open file of one simulated GPU shares.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hardware/devices/devices.h"
#include "simulator/configuration.h"
#include "simulator/linux/buffer_object.h"
#include "simulator/linux/scheduler.h"
#include "simulator/streamer/streamer.h"
#include "support/mutex.h"

namespace cruller::simulator {

// What the hangs of a file's contexts count against it.
class BanScore {
 public:
  void AddHang(Seconds now, bool bans_context);
  bool bans_file() const;

 private:
  std::atomic<uint32_t> score_ = 0;
  std::optional<Seconds> last_hang_;
};

// A GEM context.
class Context {
 public:
  Context(bool strict, std::shared_ptr<BanScore> file_score)
      : hardware_state_(strict), file_score_(std::move(file_score)) {}

  std::atomic<bool> recoverable = true;
  std::atomic<bool> persistent = true;
  std::atomic<bool> error_capture = true;
  std::atomic<int64_t> priority = 0;  // Kept, but batches run in the order of submission.
  std::shared_ptr<hardware::BatchChecks> next_checks;  // Under the file's lock.

  // The batches of one that is not persistent do not outlive it.
  void Close() { banned_ = banned_ || !persistent; }
  bool banned() const { return banned_; }
  uint32_t hangs() const { return hangs_; }
  std::string last_hang() const;

 private:
  friend class Gpu;

  ContextState hardware_state_;
  const std::shared_ptr<BanScore> file_score_;
  std::atomic<bool> banned_ = false;
  std::atomic<uint32_t> hangs_ = 0;
  mutable Mutex mutex_;
  std::string last_hang_;
};

struct Request {
  std::shared_ptr<Context> context;
  std::vector<std::shared_ptr<BufferObject>> objects;
  AddressSpace memory;
  uint64_t start_address = 0;
  absl::Status fault;  // One that was found on submission.
  std::shared_ptr<hardware::BatchChecks> checks;
  Seconds submitted_at = {};
};

class Gpu {
 public:
  using FaultListener = std::function<void(const std::string& text)>;

  static absl::StatusOr<std::shared_ptr<Gpu>> Create(const Configuration& configuration,
                                                     FaultListener listener = nullptr);
  Gpu(const Configuration& configuration, const hardware::Part& part,
      std::unique_ptr<Report> report, FaultListener listener);
  ~Gpu();

  const Configuration& configuration() const { return configuration_; }
  const hardware::Part& part() const { return part_; }
  // Checks tell a stray access by its address, so they need room to keep objects far apart.
  uint64_t address_space_bytes() const {
    return configuration_.check_accesses ? AddressSpace::kAddressMask + 1
                                         : uint64_t{1} << part().platform.address_bits;
  }
  const Clock& clock() const { return clock_; }
  bool Since(LinuxVersion version) const { return configuration_.linux_version >= version; }
  // Counts a call that needs memory, and says whether it is the one that should fail.
  bool InjectsEnomem() { return ++allocations_ == configuration_.inject.enomem_at; }

  // Work had to be given up as the process exits. A driver must not bring more of it.
  bool is_wedged() const { return is_wedged_; }
  void Log(const std::string& fault) const;

  // Returns the number to wait for.
  uint64_t Submit(Request request);
  Scheduler& scheduler() { return scheduler_; }

  // A mapping keeps its object alive, even after the file has closed. Every mapping of an object
  // has the same address, and it ends when as many bytes have been unmapped as were mapped.
  void AddMapping(std::shared_ptr<BufferObject> object, std::byte* view, size_t size_bytes);
  bool RemoveMapping(void* address, size_t size_bytes);

 private:
  struct View {
    std::shared_ptr<BufferObject> object;
    size_t object_bytes = 0;
    size_t mapped_bytes = 0;
  };

  void Run(const Request& request, const std::atomic<bool>& cancelled);
  absl::Status Execute(const Request& request, const std::atomic<bool>& cancelled);
  void Announce(const Request& request, const std::string& fault);
  void Reset(Context& context, std::string fault, bool ban);
  void ForgetInterruptedExecutor();

  const Configuration configuration_;
  const hardware::Part& part_;
  Clock clock_;
  const FaultListener listener_;
  std::atomic<uint64_t> allocations_ = 0;
  std::atomic<bool> is_wedged_ = false;

  Mutex views_mutex_;
  std::map<uintptr_t, View> views_;

  // Only the batch that is running uses these.
  std::unique_ptr<Report> report_;
  std::unique_ptr<Executor> executor_;
  bool executing_ = false;
  uint64_t batches_ = 0;

  Scheduler scheduler_;
};

}  // namespace cruller::simulator
