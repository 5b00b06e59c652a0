// Runs requests, and resets a context whose batch faults as Linux does one that hangs.
#include "simulator/linux/gpu.h"

#include <unistd.h>

#include <new>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "simulator/translator/translator.h"
#include "support/arithmetic.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

// Linux bans a recoverable context at its third hang in quick succession.
constexpr uint32_t kHangsBeforeBan = 3;

// From i915_file_private.h.
constexpr uint32_t kContextBanScore = 3;
constexpr uint32_t kFastHangScore = 1;
constexpr uint32_t kFileBanScore = 9;
constexpr Seconds kFastHangInterval(60);

}  // namespace

void BanScore::AddHang(Seconds now, bool bans_context) {
  if (bans_context) score_ += kContextBanScore;
  if (last_hang_ && now < *last_hang_ + kFastHangInterval) score_ += kFastHangScore;
  last_hang_ = now;
}

bool BanScore::bans_file() const { return score_ >= kFileBanScore; }

std::string Context::last_hang() const {
  const std::lock_guard lock(mutex_);
  return last_hang_;
}

absl::StatusOr<std::shared_ptr<Gpu>> Gpu::Create(const Configuration& configuration,
                                                 FaultListener listener) {
  const hardware::Part* part = hardware::FindPart(configuration.pci_id);
  if (part == nullptr) {
    return absl::InvalidArgumentError(FormatText(
        "CRULLER_SIM_PCI_ID: %#06x is not a Gen8, Gen9 or Gen11 part", configuration.pci_id));
  }
  if (const std::string& path = configuration.generator_path;
      !path.empty() && access(path.c_str(), X_OK) != 0) {
    return absl::NotFoundError("the simulator lacks its program " + path);
  }
  std::unique_ptr<Report> report;
  if (!configuration.report_path.empty()) {
    ASSIGN_OR_RETURN(report, Report::Create(configuration.report_path));
  }
  return std::make_shared<Gpu>(configuration, *part, std::move(report), std::move(listener));
}

Gpu::Gpu(const Configuration& configuration, const hardware::Part& part,
         std::unique_ptr<Report> report, FaultListener listener)
    : configuration_(configuration),
      part_(part),
      clock_(configuration, part.gen().timestamp_hz),
      listener_(std::move(listener)),
      report_(std::move(report)),
      scheduler_(std::chrono::nanoseconds(int64_t(configuration.time_limit_seconds * 1e9))) {}

Gpu::~Gpu() {
  scheduler_.Stop(std::chrono::seconds(0));
  ForgetInterruptedExecutor();
}

uint64_t Gpu::Submit(Request request) {
  request.submitted_at = clock_.Now();
  return scheduler_.Submit(
      [this, request = std::move(request)](const auto& cancelled) { Run(request, cancelled); });
}

void Gpu::Run(const Request& request, const std::atomic<bool>& cancelled) {
  Context& context = *request.context;
  if (context.banned()) return;
  const bool hangs = ++batches_ == configuration_.inject.hang_at;
  std::string fault = "out of memory";  // So short that it needs none.
  try {
    if (report_) report_->Add("batches");
    const absl::Status status =
        hangs ? absl::AbortedError("injected-hang: CRULLER_SIM_INJECT asked for it")
              : Execute(request, cancelled);
    if (report_) report_->Write();
    if (status.ok()) return;
    if (!absl::IsResourceExhausted(status)) fault = std::string(status.message());
    if (absl::IsCancelled(status)) {
      is_wedged_ = true;
    } else if (absl::IsDeadlineExceeded(status)) {
      // The watchdog blames nobody, and the context's later batches run.
      context.hardware_state_ = ContextState(configuration_.strict);
      return Log(fault);
    } else {
      Announce(request, fault);
    }
  } catch (const std::bad_alloc&) {
  }
  Reset(context, std::move(fault), /*ban=*/hangs || !context.recoverable);
}

absl::Status Gpu::Execute(const Request& request, const std::atomic<bool>& cancelled) {
  RETURN_IF_ERROR(request.fault);
  BatchTimer timer(configuration_, part_, clock_, request.submitted_at);
  RETURN_IF_ERROR(timer.CheckWatchdog());
  ForgetInterruptedExecutor();
  executing_ = true;
  const absl::Cleanup done = [this] { executing_ = false; };
  if (!executor_) {
    const std::string& generator = configuration_.generator_path;
    executor_ =
        std::make_unique<Executor>(generator.empty() ? nullptr : CreateTranslator(generator));
  }
  const RenderEngine engine = {configuration_, part_, clock_, *executor_, report_.get()};
  absl::Status status = RunBatch(engine, request.context->hardware_state_, request.memory,
                                 request.start_address, request.checks.get(), timer, cancelled);
  if (!absl::IsCancelled(status) || scheduler_.abandoning()) return status;
  return absl::AbortedError(
      FormatText("time-limit: the batch ran for longer than CRULLER_SIM_TIME_LIMIT, %g seconds",
                 configuration_.time_limit_seconds));
}

// A fork that came during a batch left the child's executor in the middle of it.
void Gpu::ForgetInterruptedExecutor() {
  if (executing_) std::ignore = executor_.release();
}

void Gpu::Log(const std::string& fault) const {
  if (listener_) listener_(fault);
}

void Gpu::Announce(const Request& request, const std::string& fault) {
  if (request.checks) request.checks->fault = fault;
  Log(fault);
  if (!report_) return;
  report_->Add("faults");
  report_->Write();
}

void Gpu::Reset(Context& context, std::string fault, bool ban) {
  context.hardware_state_ = ContextState(configuration_.strict);
  const std::lock_guard lock(context.mutex_);
  context.last_hang_ = std::move(fault);
  context.banned_ = ban || context.hangs_ + 1 >= kHangsBeforeBan;
  ++context.hangs_;
  if (Since({4, 18})) context.file_score_->AddHang(clock_.Now(), context.banned_);
}

void Gpu::AddMapping(std::shared_ptr<BufferObject> object, std::byte* view, size_t size_bytes) {
  const std::lock_guard lock(views_mutex_);
  View& entry = views_[reinterpret_cast<uintptr_t>(view)];
  entry.object_bytes = object->memory().size();
  entry.object = std::move(object);
  entry.mapped_bytes += AlignUp(size_bytes, kPageBytes);
}

bool Gpu::RemoveMapping(void* address, size_t size_bytes) {
  std::shared_ptr<BufferObject> released;  // Freed after the lock, since that calls munmap.
  const std::lock_guard lock(views_mutex_);
  const auto start = reinterpret_cast<uintptr_t>(address);
  auto found = views_.upper_bound(start);
  if (found == views_.begin()) return false;
  auto& [base, view] = *--found;
  if (start - base >= view.object_bytes) return false;
  view.mapped_bytes -= std::min(view.mapped_bytes, AlignUp(size_bytes, kPageBytes));
  if (view.mapped_bytes == 0) {
    released = std::move(view.object);
    views_.erase(found);
  }
  return true;
}

}  // namespace cruller::simulator
