// The run-time library: schedules a group's passes, and takes the rare paths of its instructions.
#include "simulator/translator/worker.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <thread>

#include "simulator/units/atomic.h"
#include "simulator/units/units.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace cruller::simulator::jit {
namespace {

using hardware::Message;
using hardware::MessageKind;
using hardware::MessageLayout;
using isa::kRegisterBytes;

constexpr uint32_t kTurnsBeforeYielding = 256;
constexpr uint64_t kStreamingBytes = uint64_t{16} << 20;

template <typename T>
T ElementOf(const std::byte* array, size_t index) {
  T value;
  std::memcpy(&value, array + index * sizeof value, sizeof value);
  return value;
}

// Reorders a message's data from lane-major to the units' order, or back.
void Transpose(std::byte* data, size_t operands, size_t lanes, size_t element_bytes,
               bool to_lane_major) {
  std::array<std::byte, sizeof(Context::response)> before;
  std::memcpy(before.data(), data, operands * lanes * element_bytes);
  for (size_t operand = 0; operand < operands; ++operand) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      const size_t by_lane = (lane * operands + operand) * element_bytes;
      const size_t by_operand = (operand * lanes + lane) * element_bytes;
      std::memcpy(data + (to_lane_major ? by_lane : by_operand),
                  &before[to_lane_major ? by_operand : by_lane], element_bytes);
    }
  }
}

// A lane's size is 1, 2 or a multiple of 4: too small to be worth a call to memcpy.
void CopyLane(std::byte* to, const std::byte* from, size_t bytes) {
  if (bytes < sizeof(uint32_t)) {
    to[0] = from[0];
    to[bytes - 1] = from[bytes - 1];
    return;
  }
#pragma clang loop vectorize(disable) unroll(disable)
  for (size_t i = 0; i < bytes; i += sizeof(uint32_t))
    std::memcpy(to + i, from + i, sizeof(uint32_t));
}

// An x86-64 processor that lacks the instruction ignores it.
void PrefetchToWrite(const std::byte* memory) { asm("prefetchw %0" : : "m"(*memory)); }

}  // namespace

void Assist(Context* context, uint32_t site, uint32_t lanes) {
  context->worker->Assist(site, lanes);
}

Worker::Worker(const Outline& outline, const Specialization& specialization, const Code& code,
               Group& group)
    : outline_(outline),
      specialization_(specialization),
      code_(code),
      group_(group),
      bindings_(group.functions->bindings()),
      context_(static_cast<Context*>(std::aligned_alloc(
          alignof(Context), AlignUp(code.frames_offset + code.frame_bytes * group.threads.size(),
                                    alignof(Context))))),
      windows_(code.sites.size()) {}

std::span<std::byte> Worker::LocalMemory() const {
  return {At(kLocalMemoryOffset), specialization_.local_memory_bytes};
}

// The specialization has made sure of the images and samplers that it lists.
void Worker::Bind() {
  std::memset(At(0), 0, code_.frames_offset + code_.frame_bytes * group_.threads.size());
  context_->threads = group_.threads.data();
  context_->threads_end = group_.threads.data() + group_.threads.size();
  context_->worker = this;
  for (size_t i = 0; i < outline_.images.size(); ++i) {
    if (!specialization_.images[i]) continue;
    const Image& image = **bindings_.ImageAt(outline_.images[i].surface, outline_.images[i].access);
    context_->images[i] = {image.memory.data(), image.size, image.pitch_bytes, image.layer_rows};
  }
  for (size_t i = 0; i < kMostSamplers; ++i) {
    if (!specialization_.samplers[i]) continue;
    context_->borders[i] = (*bindings_.SamplerAt(SamplerOffset(*group_.dispatch, i)))->border;
  }
}

absl::Status Worker::Run(absl::FunctionRef<GroupRange()> next, const std::atomic<bool>* cancel) {
  if (context_ == nullptr) return absl::ResourceExhaustedError("the simulator is out of memory");
  Bind();
  context_->stop = cancel ? cancel : &faulted_;
  const std::array<uint32_t, 3>& start = group_.dispatch->group_start;
  const std::array<uint32_t, 3>& end = group_.dispatch->group_end;
  std::array<uint32_t, 3>& id = group_.id;
  for (GroupRange range = next(); range.count != 0; range = next()) {
    for (size_t axis = 0; axis < id.size(); ++axis) {
      id[axis] = start[axis] + range.first % (end[axis] - start[axis]);
      range.first /= end[axis] - start[axis];
    }
    for (; range.count != 0 && !*context_->stop; --range.count) {
      RunGroup();
      if (context_->bytes_written >= next_review_bytes_) ReviewStreaming();
      for (size_t axis = 0; axis < id.size() && ++id[axis] == end[axis]; ++axis)
        id[axis] = start[axis];
    }
    if (*context_->stop) {
      if (fault_.ok()) fault_ = absl::CancelledError("the dispatch was cancelled");
      break;
    }
  }
  // Stores past the cache are weakly ordered.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  bindings_.footprint().bytes_written += context_->bytes_written;
  return fault_;
}

// The cache only slows a kernel that writes, once, more than it can hold, and reads none of it.
void Worker::ReviewStreaming() {
  const Footprint& footprint = bindings_.footprint();
  uint64_t output_bytes = 0;
  bool reads_output = false;
  for (const uint64_t address : footprint.written_mappings) {
    output_bytes += group_.dispatch->memory->Find(address)->size_bytes;
    const std::vector<uint64_t>& read = footprint.read_mappings;
    reads_output = reads_output || std::find(read.begin(), read.end(), address) != read.end();
  }
  const bool streams =
      !reads_output && output_bytes >= kStreamingBytes && context_->bytes_written <= output_bytes;
  context_->streaming = streams ? 1 : 0;
  next_review_bytes_ = 2 * context_->bytes_written;
}

void Worker::RunGroup() {
  for (uint32_t go = 0, turns = 0;;) {
    const uint32_t seen = code_.pass(context_.get(), go, group_.id[0], group_.id[1], group_.id[2]);
    if (seen == kEnded || *context_->stop) return;
    const bool all_at_barrier = (seen & kYielded) == 0;
    if (all_at_barrier && (seen & kEnded) != 0) {
      return Fail(absl::InvalidArgumentError(
          "divergent-barrier: some threads wait for a barrier that the others never reach"));
    }
    // The group that it waits for may need this core.
    if (!all_at_barrier && ++turns % kTurnsBeforeYielding == 0) std::this_thread::yield();
    go = all_at_barrier ? ~kAtBarrier : ~kYielded;
  }
}

// The code runs on, harmlessly, to its next back edge or to the end of the pass.
void Worker::Fail(const absl::Status& fault) {
  if (faulted_.exchange(true)) return;
  fault_ = {fault.code(), FormatText("%s; in group (%d, %d, %d)", fault.message(), group_.id[0],
                                     group_.id[1], group_.id[2])};
  context_->stop = &faulted_;
}

// No exception can pass through the translated code that calls it.
void Worker::Assist(uint32_t site, uint32_t lanes) try {
  const uint32_t step = code_.sites[site].step;
  absl::Status status;
  if (outline_.operations[step].message) {
    if (lanes != 0) status = Send(site, lanes);
  } else {
    context_->stored_registers.active = lanes;
    if (outline_.interpreter.Execute(step, context_->stored_registers, group_) == Stop::kFaulted)
      status = group_.fault;
  }
  if (!status.ok()) {
    Fail({status.code(), FormatText("%s, %s", status.message(), outline_.kernel->Describe(step))});
  }
} catch (const std::bad_alloc&) {
  faulted_ = true;
  fault_ = absl::ResourceExhaustedError("");
  context_->stop = &faulted_;
}

uint64_t Worker::LaneAddress(const Message& message, int lane) const {
  if (message.a64) return ElementOf<uint64_t>(context_->payload.data(), lane);
  const auto address = ElementOf<uint32_t>(context_->payload.data(), lane);
  return message.surface == hardware::kLocalMemory ? address & kLocalAddressMask : address;
}

// Points the site's window at the mapping that holds the lane's address.
Window Worker::Refill(uint32_t site, int lane) {
  namespace header = hardware::header;
  const Message& message = *outline_.operations[code_.sites[site].step].message;
  const auto dword = [&](int index) {
    return uint64_t{ElementOf<uint32_t>(context_->payload.data(), index)};
  };
  uint64_t address = LaneAddress(message, lane);
  if (message.kind == MessageKind::kScratch) {
    address = (dword(header::kStatelessBaseDword) & header::kStatelessBaseMask) +
              message.scratch_offset_bytes;
    // The units must fault on this every time.
    if (message.scratch_offset_bytes + message.block_bytes >
        group_.dispatch->scratch_bytes_per_thread)
      return {};
  } else if (message.kind == MessageKind::kBlock) {
    address = message.a64 ? LaneAddress(message, 0)
                          : dword(header::kOffsetDword) << (message.unaligned ? 0 : 4);
  }
  Window& window = windows_[site];
  if (window.Find(address, 1) != nullptr) return window;
  absl::StatusOr<Extent> extent = bindings_.ExtentOf(message, 0, LocalMemory());
  if (!extent.ok()) return {};
  // So that 32-bit addresses cannot wrap round inside a window.
  if (!message.a64) extent->size_bytes = std::min<uint64_t>(extent->size_bytes, UINT32_MAX);
  window =
      bindings_.WindowAt(*extent, address, message.write || message.kind == MessageKind::kAtomic);
  const uint32_t span = code_.sites[site].span_bytes;
  const CachedWindow cached = {
      window.begin, window.size_bytes < span ? 0 : window.size_bytes - span + 1, window.host};
  std::memcpy(At(WindowOffset(specialization_.local_memory_bytes, site)), &cached, sizeof cached);
  return window;
}

// False unless every enabled lane is aligned and inside the window.
bool Worker::FindLanes(const Message& message, const Window& window, uint32_t lanes,
                       uint32_t lane_bytes, Hosts& hosts) const {
  const uint64_t misaligned =
      message.kind == MessageKind::kByteScattered ? 0 : message.element_bytes - 1;
  for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    const uint64_t address = LaneAddress(message, lane);
    hosts[lane] = window.Find(address, lane_bytes);
    if (hosts[lane] == nullptr || (address & misaligned) != 0) return false;
  }
  return true;
}

// Neighbouring lanes that have one address share an exchange, since host threads contend for it.
template <typename T>
bool Worker::UpdateLanes(const Message& message, const Window& window, uint32_t lanes) {
  Hosts hosts;
  if (!FindLanes(message, window, lanes, sizeof(T), hosts) ||
      reinterpret_cast<uintptr_t>(hosts[std::countr_zero(lanes)]) % sizeof(T) != 0) {
    return false;
  }
  // Otherwise each line would come twice from another core, and only one at a time.
  for (uint32_t rest = lanes; rest != 0; rest &= rest - 1)
    PrefetchToWrite(hosts[std::countr_zero(rest)]);
  const MessageLayout layout = hardware::LayoutOf(message);
  const std::byte* first = &context_->payload[size_t{kRegisterBytes} * layout.addresses];
  const std::byte* second = first + size_t{kRegisterBytes} * layout.data_operand;
  const bool is_local = message.surface == hardware::kLocalMemory;
  if (!is_local) context_->bytes_written += sizeof(T) * std::popcount(lanes);
  while (lanes != 0) {
    std::byte* host = hosts[std::countr_zero(lanes)];
    const std::atomic_ref<T> target(*reinterpret_cast<T*>(host));
    T old = target.load(std::memory_order_relaxed);
    T value;
    uint32_t rest;
    do {
      value = old;
      for (rest = lanes; rest != 0 && hosts[std::countr_zero(rest)] == host; rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        const T response = AtomicResponse(message.atomic, value);
        std::memcpy(&context_->response[lane * sizeof(T)], &response, sizeof(T));
        value = AtomicResult(message.atomic, value, ElementOf<T>(first, lane),
                             ElementOf<T>(second, lane));
      }
      if (is_local) target.store(value, std::memory_order_relaxed);
    } while (!is_local && !target.compare_exchange_weak(old, value));
    lanes = rest;
  }
  return true;
}

// Moves lane-major data.
bool Worker::CopyLanes(const Site& site, const Window& window, uint32_t lanes) {
  const Message& message = *outline_.operations[site.step].message;
  Hosts hosts;
  if (!FindLanes(message, window, lanes, site.lane_bytes, hosts)) return false;
  const size_t held_bytes = std::max(site.lane_bytes, 4U);
  std::byte* data = message.write
                        ? &context_->payload[message.lanes * size_t{message.a64 ? 8U : 4U}]
                        : context_->response.data();
  for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
    const int lane = std::countr_zero(rest);
    std::byte* held = data + lane * held_bytes;
    if (message.write) {
      CopyLane(hosts[lane], held, site.lane_bytes);
    } else {
      std::memset(held, 0, sizeof(uint32_t));
      CopyLane(held, hosts[lane], site.lane_bytes);
    }
  }
  if (message.write && message.surface != hardware::kLocalMemory) {
    context_->bytes_written += uint64_t{site.lane_bytes} * std::popcount(lanes);
  }
  return true;
}

absl::Status Worker::Send(uint32_t index, uint32_t lanes) {
  const Site& site = code_.sites[index];
  const Operation& op = outline_.operations[site.step];
  const Message& message = *op.message;
  if (message.kind == MessageKind::kAtomic && !message.header) {
    const Window window = Refill(index, std::countr_zero(lanes));
    if (message.element_bytes == 8 ? UpdateLanes<uint64_t>(message, window, lanes)
                                   : UpdateLanes<uint32_t>(message, window, lanes)) {
      return absl::OkStatus();
    }
  } else if (site.span_bytes != 0) {
    const Window window = Refill(index, std::countr_zero(lanes));
    if (site.lane_bytes != 0 && CopyLanes(site, window, lanes)) return absl::OkStatus();
  }
  const MessageLayout layout = hardware::LayoutOf(message);
  const size_t operands = site.lane_bytes / message.element_bytes;
  if (operands > 1 && message.write) {
    Transpose(&context_->payload[size_t{kRegisterBytes} * layout.addresses], operands,
              message.lanes, message.element_bytes, false);
  }
  const absl::Status status = group_.functions->Execute(
      message,
      {.payload = std::span(context_->payload).first(size_t{kRegisterBytes} * layout.payload()),
       .response = std::span(context_->response).first(size_t{kRegisterBytes} * layout.response),
       .lanes = lanes,
       .local_memory = LocalMemory()});
  if (operands > 1 && !message.write) {
    Transpose(context_->response.data(), operands, message.lanes, message.element_bytes, true);
  }
  return status;
}

}  // namespace cruller::simulator::jit
