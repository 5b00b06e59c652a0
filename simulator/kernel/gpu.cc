// Runs requests, and resets a context whose batch faults as Linux does one that hangs.
#include "simulator/kernel/gpu.h"

#include <new>

#include "absl/strings/str_format.h"
#include "simulator/translator/translator.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::simulator {
namespace {

// Linux bans a recoverable context at its third hang in quick succession.
constexpr uint32_t kHangsBeforeBan = 3;

}  // namespace

std::string Context::last_hang() const {
  const std::lock_guard lock(mutex_);
  return last_hang_;
}

absl::StatusOr<std::shared_ptr<Gpu>> Gpu::Create(const Configuration& configuration,
                                                 FaultListener listener) {
  const hardware::Part* part = hardware::FindPart(configuration.pci_id);
  if (part == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrFormat("CRULLER_SIM_PCI_ID: %#06x is not a Gen9 part", configuration.pci_id));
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
      clock_(part.platform.timestamp_hz),
      listener_(std::move(listener)),
      report_(std::move(report)),
      scheduler_(std::chrono::nanoseconds(int64_t(configuration.time_limit_seconds * 1e9))) {}

Gpu::~Gpu() = default;

uint64_t Gpu::Submit(Request request) {
  return scheduler_.Submit([this, request = std::move(request)](const auto& cancelled) {
    Run(request, cancelled);
    if (report_) report_->Write();
  });
}

void Gpu::Run(const Request& request, const std::atomic<bool>& cancelled) {
  Context& context = *request.context;
  if (context.banned()) return;
  if (report_) report_->Add("batches");
  if (++batches_ == configuration_.inject.hang_at) {
    return Reset(context, absl::AbortedError("injected-hang: CRULLER_SIM_INJECT asked for it"),
                 /*ban=*/true);
  }
  absl::Status status = request.fault.ok() ? Execute(request, cancelled) : request.fault;
  if (absl::IsCancelled(status) && !scheduler_.abandoning()) {
    status = absl::AbortedError(absl::StrFormat(
        "time-limit: the batch ran for longer than CRULLER_SIM_TIME_LIMIT, %g seconds",
        configuration_.time_limit_seconds));
  }
  if (!status.ok()) Reset(context, status, /*ban=*/!context.recoverable);
}

absl::Status Gpu::Execute(const Request& request, const std::atomic<bool>& cancelled) try {
  if (!executor_) executor_ = std::make_unique<Executor>(CreateTranslator());
  const RenderEngine engine = {configuration_, part_, clock_, *executor_, report_.get()};
  return RunBatch(engine, request.context->hardware_state_, request.memory, request.start_address,
                  cancelled);
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("out of memory");
}

void Gpu::Reset(Context& context, const absl::Status& fault, bool ban) {
  const std::string text(fault.message());
  if (!absl::IsCancelled(fault)) {
    if (listener_) listener_(text);
    if (report_) report_->Add("faults");
  }
  if (report_) report_->Write();
  context.hardware_state_ = ContextState(configuration_.strict);
  const std::lock_guard lock(context.mutex_);
  context.last_hang_ = text;
  context.banned_ = ban || context.hangs_ + 1 >= kHangsBeforeBan;
  ++context.hangs_;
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
