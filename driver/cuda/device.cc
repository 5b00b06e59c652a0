// The CUDA device, and the search for it.
#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "driver/cuda/context.h"
#include "driver/cuda/discovery.h"
#include "driver/cuda/executable.h"
#include "driver/cuda/memory/image.h"
#include "driver/cuda/memory/memory.h"
#include "driver/cuda/memory/pools.h"
#include "driver/cuda/properties.h"
#include "driver/cuda/queue/clock.h"
#include "driver/cuda/queue/queue.h"
#include "driver/cuda/queue/recording.h"
#include "support/mutex.h"
#include "support/standard_streams.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

// A context, and what all its resources share.
struct Session {
  Session(std::unique_ptr<Context> created, uint64_t memory_bytes)
      : context(std::move(created)),
        pools(*context, memory_bytes),
        allocator(pools),
        clock(*context) {}

  const std::unique_ptr<Context> context;
  Pools pools;
  Allocator allocator;
  Clock clock;
  std::unique_ptr<Chores> chores;
  Poller poller;  // Its thread ends before the rest go.
};

class Device : public hal::Device {
 public:
  Device(const Library& library, DeviceHandle handle, Properties properties)
      : library_(library), handle_(handle), properties_(std::move(properties)) {}

  const hal::DeviceInfo& info() const override { return properties_.info; }

  absl::StatusOr<std::shared_ptr<hal::Memory>> Allocate(uint64_t size_bytes,
                                                        hal::Placement placement) override {
    ASSIGN_OR_RETURN(Session * session, Start());
    if (placement == hal::Placement::kDevice) return session->allocator.OnDevice(size_bytes);
    if (placement == hal::Placement::kMirrored) return session->allocator.Mirrored(size_bytes);
    return session->allocator.OnHost(size_bytes, placement == hal::Placement::kHost);
  }

  absl::StatusOr<std::shared_ptr<hal::Image>> CreateImage(
      const hal::ImageDescription& description) override {
    ASSIGN_OR_RETURN(Session * session, Start());
    return Image::Create(session->pools, description);
  }

  absl::StatusOr<std::shared_ptr<hal::Memory>> Import(std::span<std::byte> host, bool) override {
    ASSIGN_OR_RETURN(Session * session, Start());
    if (auto pinned = session->allocator.FindPinned(host)) return pinned;
    return absl::UnimplementedError("");  // Pinning it would take longer than staging it.
  }

  absl::StatusOr<std::shared_ptr<hal::Memory>> Share(std::shared_ptr<std::byte> pages,
                                                     uint64_t size_bytes) override {
    ASSIGN_OR_RETURN(Session * session, Start());
    return session->allocator.Share(std::move(pages), size_bytes);
  }

  absl::StatusOr<std::shared_ptr<hal::Memory>> ImportDmaBuffer(int, bool) override {
    return absl::UnimplementedError("an NVIDIA GPU cannot import a dma-buf");
  }

  void FreeSpareMemory() override {
    if (Session* const session = started_) session->pools.FreeSpares();
  }

  absl::StatusOr<std::shared_ptr<hal::Executable>> Load(
      std::shared_ptr<const program::Program> program) override {
    ASSIGN_OR_RETURN(Session * session, Start());
    return Executable::Create(session->pools, info(), std::move(program));
  }

  absl::StatusOr<std::unique_ptr<hal::Queue>> CreateQueue(hal::QueueHints hints) override {
    ASSIGN_OR_RETURN(Session * session, Start());
    return cuda::CreateQueue(
        {session->pools, session->clock, session->poller, *session->chores, properties_.max_grid},
        hints);
  }

  absl::StatusOr<std::shared_ptr<hal::Recording>> Prepare(
      hal::RecordedDispatches dispatches) override {
    ASSIGN_OR_RETURN(Session * session, Start());
    return Recording::Create(session->pools, properties_.max_grid, dispatches);
  }

 private:
  // A context takes time and much of the GPU's memory, so a GPU that is only listed has none.
  absl::StatusOr<Session*> Start() {
    if (Session* const session = started_) return session;
    const std::lock_guard lock(mutex_);
    if (session_ != nullptr) return session_.get();
    const StandardStreamGuard guard;  // NVIDIA's library opens its devices now.
    ASSIGN_OR_RETURN(auto context, Context::Create(library_, handle_));
    auto session = std::make_unique<Session>(std::move(context), info().memory_bytes);
    ASSIGN_OR_RETURN(session->chores, Chores::Create(session->pools, info(), properties_.max_grid));
    session_ = std::move(session);
    return started_ = session_.get();
  }

  const Library library_;
  const DeviceHandle handle_;
  const Properties properties_;

  Mutex mutex_;
  std::unique_ptr<Session> session_;
  std::atomic<Session*> started_ = nullptr;  // The same, for reading without the lock.
};

absl::StatusOr<int> CountDevices(const Library& library) {
  const Result result = library.cuInit(0);
  if (result == Result::kNoDevice || result == Result::kStubLibrary) return 0;
  RETURN_IF_ERROR(library.ToStatus(result, "cuInit"));
  int count = 0;
  RETURN_IF_ERROR(CUDA_CALL(library, cuDeviceGetCount, &count));
  return count;
}

absl::StatusOr<std::unique_ptr<hal::Device>> Open(const Library& library, int ordinal) {
  DeviceHandle handle = 0;
  RETURN_IF_ERROR(CUDA_CALL(library, cuDeviceGet, &handle, ordinal));
  ASSIGN_OR_RETURN(Properties properties, QueryProperties(library, handle));
  return std::make_unique<Device>(library, handle, std::move(properties));
}

}  // namespace

hal::Discovery Discover() {
  const absl::StatusOr<Library> library = Library::Load();
  if (library.ok()) return Discover(*library);
  if (absl::IsNotFound(library.status())) return {};
  return {.problems = {std::string(library.status().message())}};
}

hal::Discovery Discover(const Library& library) {
  const absl::StatusOr<int> count = CountDevices(library);
  if (!count.ok())
    return {.problems = {absl::StrCat("NVIDIA's driver: ", count.status().message())}};
  hal::Discovery discovery;
  for (int ordinal = 0; ordinal < *count; ++ordinal) {
    auto device = Open(library, ordinal);
    if (device.ok()) {
      discovery.devices.push_back(*std::move(device));
    } else {
      discovery.problems.push_back(
          absl::StrCat("NVIDIA GPU ", ordinal, ": ", device.status().message()));
    }
  }
  return discovery;
}

}  // namespace cruller::cuda
