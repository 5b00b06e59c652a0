#include "driver/core/queue/children.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "backend/program/shared_records.h"
#include "driver/core/device.h"
#include "driver/core/error.h"
#include "driver/core/queue/launch.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::core {
namespace {

using program::Request;

constexpr uint32_t kBlockAlignmentBytes = 128;

absl::Status Damaged() { return absl::AbortedError("a kernel has overwritten the device queue"); }

// What it takes to launch a block.
struct Child {
  uint32_t kernel_index = 0;
  Range range;
  std::vector<uint32_t> local_bytes;
  std::vector<std::byte> block;
};

// The commands that descend from one launch, which is the first of them.
class Family {
 public:
  Family(Stream& stream, const hal::Dispatch& parent, const std::shared_ptr<hal::Memory>& log)
      : stream_(stream),
        dispatch_(parent),
        kernels_(parent.executable->program().kernels),
        log_(log->host_pointer()),
        reached_(parent.indirect.begin(), parent.indirect.end()) {
    for (const hal::Argument& argument : parent.arguments) {
      const auto* buffer = std::get_if<hal::BufferRef>(&argument);
      if (buffer && buffer->memory) reached_.push_back(buffer->memory);
    }
    dispatch_.enqueue_log = {log};
  }

  absl::Status Run(uint32_t default_queue) {
    default_queue_ = default_queue;
    RETURN_IF_ERROR(ListLimits());
    commands_.emplace_back();
    RETURN_IF_ERROR(Launch(0, {}));
    EndOne(0);
    for (; !ready_.empty(); ready_.pop_front()) {
      const uint32_t id = ready_.front();
      const std::unique_ptr<Child> child = std::move(commands_[id].child);
      if (child && !child->range.is_empty()) RETURN_IF_ERROR(LaunchChild(id, *child));
      EndOne(id);
    }
    if (commands_[0].unfinished == 0) return absl::OkStatus();
    return Error(
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        "an enqueued block waits for a user event that has failed, or that no kernel sets");
  }

 private:
  struct Command {
    uint32_t parent = 0;
    uint32_t event = 0;
    uint32_t awaited = 0;     // The events that it has yet to see complete.
    uint32_t unfinished = 1;  // Itself, and its children that are not complete.
    uint64_t started_ns = 0, ended_ns = 0;
    std::unique_ptr<Child> child;  // Null for a marker.
  };

  struct Event {
    bool is_complete = false;
    program::EventTimes times = {};
    std::vector<uint32_t> waiters;
    std::vector<uint64_t> captures;
  };

  absl::Status ListLimits() {
    const uint64_t local_bytes = stream_.device().info().local_memory_bytes;
    for (uint32_t i = 0; i < kernels_.size(); ++i) {
      program::BlockLimits& limits = limits_.emplace_back();
      if (!kernels_[i].is_block) continue;
      ASSIGN_OR_RETURN(const hal::KernelLimits own, dispatch_.executable->Limits(i));
      limits = {own.max_group_size, kernels_[i].simd_width,
                uint32_t(local_bytes -
                         std::min<uint64_t>(AlignUp(kernels_[i].local_bytes, 16u), local_bytes))};
      if (kernels_[i].name == program::kTimesKernelName) times_kernel_ = i;
    }
    return absl::OkStatus();
  }

  size_t block_offset_bytes() const {
    return AlignUp<size_t>(sizeof(program::EnqueueLog) + std::span(limits_).size_bytes(),
                           kBlockAlignmentBytes);
  }

  // Lets kernels see the times of all events so far.
  absl::Status ShowTimes() {
    if (!times_kernel_ || events_.size() <= shown_times_.size()) return absl::OkStatus();
    const size_t count = 2 * events_.size();
    ASSIGN_OR_RETURN(const auto memory,
                     stream_.device().hal().Allocate(count * sizeof(program::EventTimes),
                                                     hal::Placement::kHost));
    reached_.push_back(memory);
    shown_times_address_ = memory->device_address();
    shown_times_ = {reinterpret_cast<program::EventTimes*>(memory->host_pointer()), count};
    std::ranges::transform(events_, shown_times_.begin(), &Event::times);
    return absl::OkStatus();
  }

  absl::Status LaunchChild(uint32_t id, const Child& child) {
    RETURN_IF_ERROR(ShowTimes());
    std::vector<hal::Argument> arguments = {
        hal::BufferRef{dispatch_.enqueue_log.memory, block_offset_bytes()}};
    for (const uint32_t size : child.local_bytes) arguments.emplace_back(hal::LocalBytes{size});
    dispatch_.kernel_index = child.kernel_index;
    dispatch_.arguments = arguments;
    dispatch_.indirect = reached_;
    dispatch_.dimensions = child.range.dimensions;
    dispatch_.global_offset = child.range.offset;
    dispatch_.global_size = child.range.size;
    dispatch_.group_size = child.range.group_size;
    return Launch(id, child.block);
  }

  // Runs `dispatch_` as that command, and takes in its requests.
  absl::Status Launch(uint32_t id, std::span<const std::byte> block) {
    const size_t first = AlignUp<size_t>(block_offset_bytes() + block.size(), kBlockAlignmentBytes);
    if (first > kEnqueueLogBytes) return absl::ResourceExhaustedError("a block is too large");
    program::EnqueueLog header = {
        first, kEnqueueLogBytes,     uint32_t(events_.size()), default_queue_,
        0,     shown_times_address_, shown_times_.size()};
    std::memcpy(log_, &header, sizeof(header));
    std::ranges::copy(std::as_bytes(std::span(limits_)), log_ + sizeof(header));
    std::ranges::copy(block, log_ + block_offset_bytes());

    ASSIGN_OR_RETURN(const auto start, stream_.RecordTimestamp());
    RETURN_IF_ERROR(stream_.Launch(dispatch_));
    ASSIGN_OR_RETURN(const auto end, stream_.RecordTimestamp());
    RETURN_IF_ERROR(stream_.Drain());
    ASSIGN_OR_RETURN(commands_[id].started_ns, start->Nanoseconds());
    ASSIGN_OR_RETURN(now_ns_, end->Nanoseconds());
    commands_[id].ended_ns = now_ns_;

    std::memcpy(&header, log_, sizeof(header));
    if (header.has_lost_request) return absl::ResourceExhaustedError("the device queue is full");
    if (header.event_count < events_.size() || header.used_bytes < first) return Damaged();
    if (header.event_count > kMaxDescendants) return TooMany();
    events_.resize(header.event_count);
    return ReadRequests(
        id, {log_ + first, log_ + std::min<uint64_t>(header.used_bytes, kEnqueueLogBytes)});
  }

  static absl::Status TooMany() {
    return absl::ResourceExhaustedError("one launch has led to more than 2^22 commands or events");
  }

  absl::Status ReadRequests(uint32_t parent, std::span<const std::byte> bytes) {
    while (bytes.size() >= sizeof(Request)) {
      Request request;
      std::memcpy(&request, bytes.data(), sizeof(request));
      if (request.kind == program::kNoMoreRequests) break;
      if (request.size_bytes < sizeof(request) || request.size_bytes > bytes.size())
        return Damaged();
      if (request.kind == program::kRunBlock || request.kind == program::kMarker) {
        RETURN_IF_ERROR(
            Add(parent, request, bytes.first(request.size_bytes).subspan(sizeof(request))));
      } else {
        RETURN_IF_ERROR(ActOnEvent(request));
      }
      bytes = bytes.subspan(request.size_bytes);
    }
    return absl::OkStatus();
  }

  bool IsEvent(uint32_t number) const { return number - 1 < events_.size(); }

  absl::Status ActOnEvent(const Request& request) {
    if (!IsEvent(request.event))
      return Error(CL_INVALID_EVENT, "a kernel has used an invalid event");
    if (request.kind == program::kSetStatus) {
      if (request.status == CL_COMPLETE) Complete(request.event, {});
      return absl::OkStatus();
    }
    if (request.kind != program::kCaptureTimes || !times_kernel_) return Damaged();
    Event& event = events_[request.event - 1];
    event.captures.push_back(request.address);
    if (event.is_complete) DeliverTimes(event);
    return absl::OkStatus();
  }

  static std::vector<uint32_t> TakeWords(std::span<const std::byte>& bytes, uint32_t count) {
    std::vector<uint32_t> words(count);
    std::ranges::copy(bytes.first(sizeof(uint32_t) * count),
                      std::as_writable_bytes(std::span(words)).begin());
    bytes = bytes.subspan(sizeof(uint32_t) * count);
    return words;
  }

  absl::Status Add(uint32_t parent, const Request& request, std::span<const std::byte> rest) {
    if (commands_.size() > kMaxDescendants) return TooMany();
    if (request.wait_count > rest.size() / sizeof(uint32_t) || request.event > events_.size())
      return Damaged();
    const uint32_t id = commands_.size();
    Command& command = commands_.emplace_back(Command{.parent = parent, .event = request.event});
    ++commands_[parent].unfinished;
    for (const uint32_t number : TakeWords(rest, request.wait_count)) {
      if (!IsEvent(number)) return Damaged();
      if (events_[number - 1].is_complete) continue;
      events_[number - 1].waiters.push_back(id);
      ++command.awaited;
    }
    if (request.kind == program::kRunBlock) {
      ASSIGN_OR_RETURN(command.child, ReadChild(request, rest));
    }
    if (command.awaited == 0) ready_.push_back(id);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Child>> ReadChild(const Request& request,
                                                   std::span<const std::byte> rest) const {
    const uint32_t index = request.kernel_index;
    if (index >= kernels_.size() || !kernels_[index].is_block || request.dimensions - 1 > 2 ||
        request.local_count != kernels_[index].arguments.size() - 1 ||
        sizeof(uint32_t) * request.local_count + request.block_bytes > rest.size()) {
      return Damaged();
    }
    auto child = std::make_unique<Child>(
        Child{index, {uint32_t(request.dimensions)}, TakeWords(rest, request.local_count)});
    child->block.assign(rest.begin(), rest.begin() + request.block_bytes);
    Range& range = child->range;
    std::ranges::copy(request.offset, range.offset.begin());
    std::ranges::copy(request.size, range.size.begin());
    if (range.is_empty()) return child;
    const GroupSize& max_extent = stream_.device().info().max_group_extent;
    if (std::ranges::count(request.group_size, 0) != 0) {
      range.group_size = ChooseGroupSize(range.size, {limits_[index].max_group_size}, max_extent);
      return child;
    }
    uint64_t room = limits_[index].max_group_size;
    for (const uint64_t side : request.group_size) room /= side;
    if (room == 0) return Damaged();
    std::ranges::copy(request.group_size, range.group_size.begin());
    return child;
  }

  // Notes that the command itself, or one of its children, has finished.
  void EndOne(uint32_t id) {
    while (--commands_[id].unfinished == 0 && id != 0) {
      const Command& command = commands_[id];
      const uint64_t started_ns = command.started_ns ? command.started_ns : now_ns_;
      if (command.event != 0) {
        Complete(command.event, {std::max<uint64_t>(command.ended_ns - command.started_ns, 1),
                                 std::max<uint64_t>(now_ns_ - started_ns, 1)});
      }
      id = command.parent;
    }
  }

  void Complete(uint32_t number, const program::EventTimes& times) {
    Event& event = events_[number - 1];
    if (std::exchange(event.is_complete, true)) return;
    event.times = times;
    if (number <= shown_times_.size()) shown_times_[number - 1] = times;
    DeliverTimes(event);
    for (const uint32_t id : std::exchange(event.waiters, {})) {
      if (--commands_[id].awaited == 0) ready_.push_back(id);
    }
  }

  // A kernel writes them, since the address may be in any memory.
  void DeliverTimes(Event& event) {
    for (const uint64_t address : std::exchange(event.captures, {})) {
      const program::CapturedTimes captured = {address, event.times};
      const std::span block = std::as_bytes(std::span(&captured, 1));
      ready_.push_back(commands_.size());
      commands_.push_back({.child = std::make_unique<Child>(
                               Child{*times_kernel_, {}, {}, {block.begin(), block.end()}})});
      ++commands_[0].unfinished;
    }
  }

  Stream& stream_;
  hal::Dispatch dispatch_;  // The parent's, and then each child's in turn.
  const std::span<const program::Kernel> kernels_;
  std::byte* const log_;
  std::vector<std::shared_ptr<hal::Memory>> reached_;
  std::vector<program::BlockLimits> limits_;
  std::optional<uint32_t> times_kernel_;
  std::span<program::EventTimes> shown_times_;
  uint64_t shown_times_address_ = 0;
  uint32_t default_queue_ = 0;
  uint64_t now_ns_ = 0;  // When the last kernel ended.
  std::deque<Command> commands_;
  std::deque<Event> events_;
  std::deque<uint32_t> ready_;
};

}  // namespace

absl::Status RunWithChildren(Stream& stream, const hal::Dispatch& parent, uint32_t default_queue) {
  ASSIGN_OR_RETURN(const StagingPool::Lease log, stream.device().enqueue_logs().Borrow());
  absl::Status status =
      CatchExceptions([&] { return Family(stream, parent, log.memory()).Run(default_queue); });
  status.Update(stream.Drain());  // The device must have finished with the log.
  return status;
}

}  // namespace cruller::core
