// A stray address has no owner, so it is laid to the nearest region. Checked objects lie far apart.
#include "driver/i915/queue/checks.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_join.h"
#include "driver/i915/address_zone.h"
#include "driver/i915/resources.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

using hardware::BadAccess;
using hardware::Bound;
using Memory = BadAccess::Memory;

std::string NameArgument(const program::Kernel& kernel, size_t index) {
  const std::string& name = kernel.arguments[index].name;
  return FormatText("argument %d%s", index, name.empty() ? "" : " '" + name + "'");
}

Bound BoundOf(const hal::BufferRef& buffer) {
  if (buffer.memory == nullptr) return {};
  const uint64_t address = AsBufferObject(buffer.memory)->address();
  if (buffer.size_bytes == 0) return {address, buffer.memory->size_bytes()};
  return {address + buffer.offset_bytes, buffer.size_bytes};
}

// Negative before the start. An address just below null is so too.
int64_t OffsetIn(const Bound& bound, uint64_t address) { return Canonical(address - bound.start); }

uint64_t Distance(const Bound& bound, uint64_t address) {
  const int64_t offset = OffsetIn(bound, address);
  return offset < 0 ? -offset : offset - std::min<int64_t>(offset, bound.size_bytes);
}

// Empty unless the program was built with -g.
std::string DescribeSource(const program::Kernel& kernel, uint32_t code_offset_bytes) {
  const auto after = std::find_if(kernel.lines.begin(), kernel.lines.end(), [&](const auto& line) {
    return line.code_offset_bytes > code_offset_bytes;
  });
  if (after == kernel.lines.begin() || std::prev(after)->line == 0) return "";
  const program::SourceLine& line = *std::prev(after);
  return FormatText(", at %s:%d", kernel.source_files[line.file], line.line);
}

}  // namespace

std::vector<Checks::Region> Checks::RegionsOf(const hal::Dispatch& dispatch) {
  const auto& executable = static_cast<const Executable&>(*dispatch.executable);
  const program::Kernel& kernel = executable.program().kernels[dispatch.kernel_index];
  std::vector<Region> regions;
  for (size_t i = 0; i < dispatch.arguments.size(); ++i) {
    if (const auto* buffer = std::get_if<hal::BufferRef>(&dispatch.arguments[i])) {
      regions.push_back({NameArgument(kernel, i), Memory::kGlobal, BoundOf(*buffer)});
    } else if (const auto* local = std::get_if<hal::LocalBytes>(&dispatch.arguments[i])) {
      const uint64_t end = hal::LocalMemoryBytes(kernel, dispatch.arguments.first(i + 1));
      regions.push_back(
          {NameArgument(kernel, i), Memory::kLocal, {end - local->size_bytes, local->size_bytes}});
    }
  }
  const auto add_global = [&](const char* name, const hal::BufferRef& buffer) {
    if (buffer.memory != nullptr) regions.push_back({name, Memory::kGlobal, BoundOf(buffer)});
  };
  add_global("the program's global data", {executable.data()});
  add_global("the printf buffer", dispatch.printf_buffer);
  add_global("the device queue", dispatch.enqueue_log);
  for (const auto& memory : dispatch.indirect) add_global("a shared allocation", {memory});
  if (kernel.local_bytes != 0) {
    regions.push_back({"the kernel's local memory", Memory::kLocal, {0, kernel.local_bytes}});
  }
  regions.push_back({"private memory", Memory::kPrivate, {0, kernel.private_bytes}});
  return regions;
}

void Checks::SetWalker(size_t place, const hal::Dispatch& dispatch, const hal::Launch& launch) {
  walkers_.resize(place + 1);
  shared_->walkers.resize(place + 1);
  Walker& walker = walkers_[place] = {.executable = dispatch.executable,
                                      .kernel_index = dispatch.kernel_index,
                                      .launch = launch,
                                      .enqueued_group_size = dispatch.group_size,
                                      .regions = RegionsOf(dispatch)};
  for (size_t axis = 0; axis < walker.first_item.size(); ++axis) {
    walker.first_item[axis] = dispatch.global_offset[axis] +
                              uint64_t{launch.group_offset[axis]} * dispatch.group_size[axis];
  }
  const program::Kernel& kernel = walker.kernel();
  for (const program::ImageBinding& binding : kernel.images) {
    const auto& image = std::get<std::shared_ptr<hal::Image>>(dispatch.arguments[binding.argument]);
    walker.image_extents.push_back(image->description().extent);
  }

  shared_->walkers[place].reset();
  if (!dispatch.is_user_kernel) return;
  hardware::WalkerBounds& bounds = shared_->walkers[place].emplace();
  bounds.first_private = {kernel.spill_bytes, kernel.private_bytes};
  for (const Region& region : walker.regions) {
    if (region.memory == Memory::kGlobal) bounds.global.push_back(region.bound);
    if (region.memory == Memory::kLocal) bounds.local.push_back(region.bound);
  }
}

std::string Checks::Walker::DescribeAccess(const BadAccess& access) const {
  const char* const verb = access.write ? "write" : "read";
  if (access.memory == Memory::kImage && access.surface < image_extents.size()) {
    return FormatText("out-of-bounds %s of texel (%s) of %s, which is %s", verb,
                      absl::StrJoin(access.texel, ", "),
                      NameArgument(kernel(), kernel().images[access.surface].argument),
                      absl::StrJoin(image_extents[access.surface], " x "));
  }
  const std::string what = FormatText(
      "%s %s of %d byte%s", access.missed_alignment_bytes != 0 ? "misaligned" : "out-of-bounds",
      verb, access.size_bytes, access.size_bytes == 1 ? "" : "s");
  const auto nearest = std::ranges::min_element(regions, {}, [&](const Region& region) {
    return region.memory == access.memory ? Distance(region.bound, access.address) : UINT64_MAX;
  });
  if (nearest->memory != access.memory) {
    return FormatText("%s at address %#x", what, access.address);
  }
  const Bound& bound = nearest->bound;
  const std::string place =
      FormatText("offset %d of %s, which %s", OffsetIn(bound, access.address), nearest->name,
                 access.memory == Memory::kGlobal && bound.start == 0
                     ? "is null"
                     : FormatText("has %d bytes", bound.size_bytes));
  if (Distance(bound, access.address) < AddressZone::kSpreadBytes / 2) return what + " at " + place;
  return FormatText("%s at address %#x, far from every buffer, and nearest as %s", what,
                    access.address, place);
}

std::string Checks::Walker::DescribeWorkItem(const hardware::ThreadFault& fault) const {
  hal::Size3 id = first_item;
  uint32_t rest = fault.channel_in_group;
  for (size_t axis = 0; axis < id.size(); ++axis) {
    id[axis] +=
        uint64_t{fault.group[axis]} * enqueued_group_size[axis] + rest % launch.group_size[axis];
    rest /= launch.group_size[axis];
  }
  return FormatText("work-item (%s)%s", absl::StrJoin(id, ", "),
                    DescribeSource(kernel(), fault.code_offset_bytes));
}

std::string Checks::Explain() const {
  if (shared_->fault.empty() || !shared_->faulting_walker) return shared_->fault;
  const Walker& walker = walkers_[*shared_->faulting_walker];
  const std::string kernel = FormatText("kernel '%s'", walker.kernel().name);
  const std::optional<hardware::ThreadFault>& fault = shared_->thread_fault;
  if (!fault) return kernel + ": " + shared_->fault;
  return FormatText("%s, %s: %s", kernel, walker.DescribeWorkItem(*fault),
                    fault->access           ? walker.DescribeAccess(*fault->access)
                    : fault->misses_barrier ? "it does not reach a barrier that others do"
                                            : shared_->fault);
}

}  // namespace cruller::i915
