#include "driver/core/queue/launch.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "backend/program/slots.h"
#include "driver/core/error.h"
#include "driver/core/queue/children.h"
#include "driver/core/queue/printf.h"
#include "driver/core/queue/queue.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::core {
namespace {

// So many work-items fill the largest device several times.
constexpr uint64_t kBulkItems = 1 << 20;
// In two or three dimensions, neighbouring rows tend to share their data.
constexpr uint32_t kPreferredGroupWidth = 32;

uint32_t LargestDivisor(uint64_t value, uint32_t limit) {
  uint32_t divisor = std::min<uint64_t>(value, limit);
  while (value % divisor != 0) --divisor;
  return divisor;
}

bool MayWrite(const program::Argument& parameter, const Memory& memory) {
  if (parameter.kind == program::ArgumentKind::kImage) {
    return parameter.access != program::Access::kRead;
  }
  if (parameter.kind == program::ArgumentKind::kPipe) return true;
  return parameter.kind == program::ArgumentKind::kGlobal && !(memory.flags() & CL_MEM_READ_ONLY);
}

Access AccessOf(program::Effects effects) {
  return {.reads = effects.reads, .may_write = effects.writes};
}

absl::Status BadArgument(size_t index, const char* fault) {
  return Error(CL_INVALID_KERNEL_ARGS, absl::StrCat("argument ", index, " ", fault));
}

class Launch final : public Work {
 public:
  Launch(Context& context, const Kernel::Code& code, const Range& range)
      : context_(context), code_(code), range_(range) {}

  absl::Status Capture(const Kernel& kernel) {
    const std::span arguments = kernel.arguments();
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (std::holds_alternative<Kernel::Unset>(arguments[i])) {
        return BadArgument(i, "is not set");
      }
      if (const auto* weak = std::get_if<std::weak_ptr<Memory>>(&arguments[i])) {
        const std::shared_ptr<Memory> memory = weak->lock();
        if (!memory) return BadArgument(i, "has been destroyed");
        AddArgument(*memory, code_.definition().arguments[i]);
        if (code_.device->info().checks_accesses && memory->is_buffer() && !Enqueues()) {
          rules_.resize(uses().size());
          rules_.back() = memory->Rules();
        }
      } else if (const auto* place = std::get_if<Kernel::DevicePointer>(&arguments[i])) {
        // A kernel may be given any address, as long as it does not follow it.
        const auto memory = context_.addressed_buffers().Find(*code_.device, place->address);
        if (memory) AddArgument(*memory, code_.definition().arguments[i]);
        addressed_.push_back(memory.get());
      } else if (const auto* pointer = std::get_if<Kernel::SharedPointer>(&arguments[i])) {
        const std::optional<SharedPlace> place = context_.shared_memory().Find(pointer->address);
        if (!place) return BadArgument(i, "has been freed");
        AddShared(*place, code_.definition().arguments[i].effects);
      }
    }
    if (const program::Effects effects = code_.definition().indirect_effects; FollowsPointers()) {
      first_indirect_use_ = uses().size();
      for (const auto& memory : context_.addressed_buffers().All(*code_.device)) {
        AddArgument(*memory, {.kind = program::ArgumentKind::kGlobal, .effects = effects});
      }
    }
    if (code_.variable_poison) {
      AddAccess(*code_.variable_poison, {0, {code_.executable->program().variable_bytes}},
                AccessOf(code_.definition().variable_effects));
    }
    if (Enqueues()) {
      const std::shared_ptr<Queue> queue = context_.DefaultDeviceQueue(*code_.device);
      default_queue_ = queue ? queue->number() : 0;
    }
    arguments_.assign(arguments.begin(), arguments.end());
    return absl::OkStatus();
  }

  uint64_t host_bytes() const override { return Enqueues() ? kEnqueueLogBytes : 0; }
  bool holds_staging() const override { return Prints(); }

  bool is_replayable() const override { return !Prints() && !FollowsPointers(); }

  const char* name() const override { return code_.definition().name.c_str(); }

  absl::Status Run(Stream& stream) override {
    absl::InlinedVector<hal::Argument, 16> arguments;
    const Use* use = uses().data();
    const SharedPlace* shared = shared_.data();
    Memory* const* addressed = addressed_.data();
    for (const Kernel::Argument& argument : arguments_) {
      if (const auto* value = std::get_if<Kernel::Value>(&argument)) {
        arguments.emplace_back(std::span<const std::byte>(*value));
      } else if (const auto* local = std::get_if<hal::LocalBytes>(&argument)) {
        arguments.emplace_back(*local);
      } else if (const auto* sampler = std::get_if<program::Sampler>(&argument)) {
        arguments.emplace_back(*sampler);
      } else if (const auto* queue = std::get_if<Kernel::DeviceQueue>(&argument)) {
        arguments.emplace_back(hal::BufferRef{.offset_bytes = queue->number});
      } else if (std::holds_alternative<Kernel::NullBuffer>(argument)) {
        arguments.emplace_back(hal::BufferRef{});
      } else if (std::holds_alternative<Kernel::SharedPointer>(argument)) {
        arguments.emplace_back(BufferAt(*shared++));
      } else if (const auto* place = std::get_if<Kernel::DevicePointer>(&argument)) {
        hal::BufferRef buffer = {.offset_bytes = place->address};
        if (*addressed++) {
          buffer.memory = use++->memory->BufferOn(stream.device()).memory;
          buffer.offset_bytes -= buffer.memory->device_address();
        }
        arguments.emplace_back(std::move(buffer));
      } else if (Memory& memory = *use++->memory; memory.image()) {
        ASSIGN_OR_RETURN(auto image, memory.ImageOn(stream.device()));
        arguments.emplace_back(std::move(image));
      } else {
        hal::BufferRef buffer = memory.BufferOn(stream.device());
        buffer.rules = RulesOf(use - uses().data() - 1);
        arguments.emplace_back(std::move(buffer));
      }
    }
    // Only with rules does the device note what a kernel writes.
    for (size_t i = 0; i < uses().size(); ++i) {
      const Memory& memory = *uses()[i].memory;
      if (memory.written() != nullptr && uses()[i].writes && RulesOf(i) == nullptr) {
        memory.written()->Add(memory.range().begin, memory.range().end);
      }
    }
    const std::vector<std::shared_ptr<hal::Memory>> indirect = ReachIndirectMemory();
    if (Prints()) RETURN_IF_ERROR(PreparePrintfBuffer(stream.device()));
    const hal::Dispatch dispatch = {
        .executable = code_.executable,
        .kernel_index = code_.index,
        .arguments = arguments,
        .dimensions = range_.dimensions,
        .global_offset = range_.offset,
        .global_size = range_.size,
        .group_size = range_.group_size,
        .indirect = indirect,
        .printf_buffer = {printf_buffer_ ? printf_buffer_->memory() : nullptr},
        .is_user_kernel = true};
    return Enqueues() ? RunWithChildren(stream, dispatch, default_queue_) : stream.Launch(dispatch);
  }

  void Conclude() override {
    if (!printf_buffer_) return;
    PrintRecords(code_.executable->program().printf_formats, name(),
                 printf_buffer_->memory()->host_pointer());
  }

 private:
  void AddArgument(Memory& memory, const program::Argument& parameter) {
    AddUse(memory, MayWrite(parameter, memory));
    AddAccess(memory.poison(), memory.WholeFootprint(),
              {.reads = parameter.effects.reads,
               .may_write = parameter.effects.writes && uses().back().writes});
  }

  std::shared_ptr<const hal::BufferRules> RulesOf(size_t use) const {
    return use < rules_.size() ? rules_[use] : nullptr;
  }

  bool FollowsPointers() const {
    const program::Effects effects = code_.definition().indirect_effects;
    return effects.reads || effects.writes;
  }

  void AddShared(const SharedPlace& place, program::Effects effects) {
    shared_.push_back(place);
    AddAccess(*place.poison, place.whole_allocation(), AccessOf(effects));
  }

  hal::BufferRef BufferAt(const SharedPlace& place) const {
    return {(*place.allocation)[context_.IndexOf(*code_.device)], place.offset_bytes};
  }

  // Nothing, unless the kernel can follow a pointer that is not an argument.
  std::vector<std::shared_ptr<hal::Memory>> ReachIndirectMemory() {
    std::vector<std::shared_ptr<hal::Memory>> reached;
    if (!FollowsPointers()) return reached;
    for (const Use& use : std::span(uses()).subspan(first_indirect_use_)) {
      reached.push_back(use.memory->BufferOn(*code_.device).memory);
    }
    for (const SharedPlace& place : context_.shared_memory().All()) {
      AddShared(place, code_.definition().indirect_effects);
      reached.push_back(BufferAt(place).memory);
    }
    return reached;
  }

  bool Enqueues() const { return HasSlot(code_.definition(), program::SlotKind::kEnqueueLog); }

  // Its children share its buffer.
  bool Prints() const {
    return Enqueues() ? !code_.executable->program().printf_formats.empty()
                      : HasSlot(code_.definition(), program::SlotKind::kPrintfBuffer);
  }

  absl::Status PreparePrintfBuffer(Device& device) {
    ASSIGN_OR_RETURN(StagingPool::Lease lease, device.printf_buffers().Borrow());
    ClearPrintfBuffer(printf_buffer_.emplace(std::move(lease)).memory()->host_pointer());
    return absl::OkStatus();
  }

  Context& context_;
  const Kernel::Code code_;
  const Range range_;
  absl::InlinedVector<Kernel::Argument, 8> arguments_;
  // For each argument in shared virtual memory, then for each allocation reached otherwise.
  std::vector<SharedPlace> shared_;
  std::vector<Memory*> addressed_;  // For each device pointer: its buffer, or null.
  size_t first_indirect_use_ = 0;   // The uses before it are arguments.
  std::vector<std::shared_ptr<const hal::BufferRules>> rules_;  // By use, for checks.
  uint32_t default_queue_ = 0;
  std::optional<StagingPool::Lease> printf_buffer_;
};

}  // namespace

GroupSize ChooseGroupSize(const hal::Size3& global_size, const hal::KernelLimits& limits,
                          const GroupSize& max_group_extent) {
  const auto [width, height, depth] = global_size;
  const bool is_bulk = SaturatingMultiply(SaturatingMultiply(width, height), depth) >= kBulkItems;
  const uint32_t limit =
      std::min(limits.max_group_size, is_bulk ? limits.bulk_group_size : hal::kUsualGroupSize);
  const auto fit = [&](int axis, uint32_t room) {
    return LargestDivisor(global_size[axis], std::min(room, max_group_extent[axis]));
  };
  const uint32_t narrow_x = fit(0, std::min(limit, kPreferredGroupWidth));
  const uint32_t y = fit(1, limit / narrow_x);
  const uint32_t z = fit(2, limit / (narrow_x * y));
  return {fit(0, limit / (y * z)), y, z};
}

absl::StatusOr<std::unique_ptr<Work>> LaunchWork(const Kernel& kernel, const Kernel::Code& code,
                                                 const Range& range) {
  auto launch = std::make_unique<Launch>(kernel.context(), code, range);
  RETURN_IF_ERROR(launch->Capture(kernel));
  return launch;
}

}  // namespace cruller::core
