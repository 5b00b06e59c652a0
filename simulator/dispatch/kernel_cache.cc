// Fetches a dispatch's kernel from GPU memory, and decodes it unless the same bytes were seen.
#include "simulator/dispatch/kernel_cache.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string_view>

#include "simulator/eu/operation.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

constexpr size_t kPrefetchBytes = 512;

// The limits keep a search short, and the cache near 30 MB.
constexpr size_t kMaxEntries = 256;
constexpr size_t kMaxSteps = 64 * 1024;

}  // namespace

CachedKernel::CachedKernel(std::shared_ptr<const Kernel> decoded)
    : kernel(std::move(decoded)), interpreter(kernel), forms(*kernel) {
  const std::span<const std::byte> code = kernel->code();
  hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(code.data()), code.size()});
  for (const Step& step : kernel->steps()) {
    const isa::Instruction& in = step.instruction;
    has_loop |= std::min(in.jip, in.uip) < 0;
    if (!isa::IsSend(in.opcode)) continue;
    const auto message = hardware::Decode(DescriptorsOf(in.message, {}));
    if (!message.ok()) continue;
    using enum hardware::MessageKind;
    uses_scratch |= message->kind == kScratch;
    synchronizes |= message->kind == kFence ||
                    (message->kind == kAtomic && message->surface != hardware::kLocalMemory);
  }
}

absl::StatusOr<CachedKernel*> KernelCache::Get(const Dispatch& dispatch) {
  const uint64_t address = dispatch.instructions.base + dispatch.kernel_offset;
  const std::span<const std::byte> memory = dispatch.memory->From(address);
  if (memory.empty()) {
    return absl::InvalidArgumentError(
        FormatText("kernel-address: no buffer holds the kernel at %#x", address));
  }
  const bool is_strict = dispatch.strictness == Strictness::kManual;
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const CachedKernel& entry) {
    const std::span<const std::byte> code = entry.kernel->code();
    return &entry.kernel->gen() == dispatch.gen && entry.kernel->is_strict() == is_strict &&
           code.size() <= memory.size() &&
           std::memcmp(code.data(), memory.data(), code.size()) == 0;
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    ASSIGN_OR_RETURN(std::shared_ptr<const Kernel> kernel,
                     Kernel::Decode(memory, *dispatch.gen, is_strict));
    steps_ += entries_.emplace_front(std::move(kernel)).kernel->steps().size();
    while (entries_.size() > 1 && (entries_.size() > kMaxEntries || steps_ > kMaxSteps)) {
      steps_ -= entries_.back().kernel->steps().size();
      entries_.pop_back();
    }
  }

  const size_t code_bytes = entries_.front().kernel->code().size();
  if (dispatch.kernel_offset + code_bytes > dispatch.instructions.size_bytes) {
    return absl::InvalidArgumentError(
        "kernel-address: the kernel lies beyond the instruction heap");
  }
  // Linux backs every unbound page with a scratch page, which Mesa relies on.
  if (is_strict && code_bytes + kPrefetchBytes > memory.size()) {
    return absl::InvalidArgumentError(FormatText(
        "kernel-prefetch: the EU reads %d bytes past a kernel's end, and its buffer has %d",
        kPrefetchBytes, memory.size() - code_bytes));
  }
  return &entries_.front();
}

}  // namespace cruller::simulator
