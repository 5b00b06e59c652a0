// A stray address has no owner, so it is laid to the nearest region. Checked objects lie far apart.
#include "driver/i915/checks/walker.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_join.h"
#include "backend/program/variable_note.h"
#include "driver/i915/address_zone.h"
#include "driver/i915/resources.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

using hardware::BadAccess;
using hardware::Bound;
using program::VariableNote;
using Fault = BadAccess::Fault;
using Memory = BadAccess::Memory;

constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;

std::string NameArgument(const program::Kernel& kernel, size_t index) {
  const std::string& name = kernel.arguments[index].name;
  return FormatText("argument %d%s", index, name.empty() ? "" : " '" + name + "'");
}

// Negative before the start. An address just below null is so too.
int64_t OffsetIn(const Bound& bound, uint64_t address) { return Canonical(address - bound.start); }

uint64_t Distance(const Bound& bound, uint64_t address) {
  if (bound.Contains(address, 1)) return 0;
  const int64_t offset = OffsetIn(bound, address);
  return 1 + (offset < 0 ? -offset : offset - bound.size_bytes);
}

const char* KindOf(const hardware::ThreadFault& fault) {
  if (!fault.access) return fault.misses_barrier ? "barrier" : "fault";
  switch (fault.access->fault) {
    case Fault::kStray:
      return "out-of-bounds";
    case Fault::kMisaligned:
      return "misaligned";
    case Fault::kForbidden:
      return "forbidden";
    case Fault::kMapped:
      return "mapped";
    case Fault::kRace:
      return "race";
    case Fault::kDifferentCall:
    case Fault::kUnknownEvent:
    case Fault::kUnwaitedCopy:
      return "async-copy";
    default:
      return "undefined";
  }
}

}  // namespace

CheckedWalker::CheckedWalker(const hal::Dispatch& dispatch, const hal::Launch& launch)
    : executable_(dispatch.executable),
      kernel_index_(dispatch.kernel_index),
      is_general_(ExecutableOf(dispatch).EntryFor(dispatch).is_general),
      launch_(launch),
      enqueued_group_size_(dispatch.group_size) {
  const program::Kernel& code = kernel();
  for (size_t axis = 0; axis < first_item_.size(); ++axis) {
    first_item_[axis] = dispatch.global_offset[axis] +
                        uint64_t{launch.group_offset[axis]} * dispatch.group_size[axis];
  }
  for (const program::ImageBinding& binding : code.images) {
    const auto& image = std::get<std::shared_ptr<hal::Image>>(dispatch.arguments[binding.argument]);
    image_extents_.push_back(image->description().extent);
  }
  for (size_t i = 0; i < dispatch.arguments.size(); ++i) {
    if (const auto* buffer = std::get_if<hal::BufferRef>(&dispatch.arguments[i])) {
      const program::Argument& argument = code.arguments[i];
      AddGlobal(NameArgument(code, i), *buffer,
                argument.kind == program::ArgumentKind::kGlobal && argument.effects.writes);
    } else if (const auto* local = std::get_if<hal::LocalBytes>(&dispatch.arguments[i])) {
      const uint64_t end = hal::LocalMemoryBytes(code, dispatch.arguments.first(i + 1));
      AddLocal(NameArgument(code, i), {end - local->size_bytes, local->size_bytes});
    }
  }
  const auto add_if_any = [&](const char* name, const hal::BufferRef& buffer, bool is_output) {
    if (buffer.memory != nullptr) AddGlobal(name, buffer, is_output);
  };
  // libclc reads the last of a table's bytes as part of a whole vector.
  const uint64_t data_bytes = AlignUp(executable_->program().data.size(), 16);
  add_if_any("the program's global data", {ExecutableOf(dispatch).data(), 0, data_bytes},
             code.variable_effects.writes);
  add_if_any("the printf buffer", dispatch.printf_buffer, false);
  add_if_any("the device queue", dispatch.enqueue_log, false);
  for (const auto& memory : dispatch.indirect) {
    add_if_any("a shared allocation", {memory}, code.indirect_effects.writes);
  }
  for (const program::Variable& variable : code.local_variables) {
    AddLocal("local variable '" + variable.name + "'",
             {variable.offset_bytes, variable.size_bytes});
  }
  if (code.local_bytes != 0) AddLocal("the kernel's local memory", {0, code.local_bytes});
  regions_.push_back({"private memory", Memory::kPrivate, {0, code.private_bytes}});
  bounds_.first_private = {is_general_ ? code.general.spill_bytes : code.spill_bytes,
                           code.private_bytes};
  bounds_.is_thorough = code.is_checked;
  if (code.is_checked) {
    bounds_.variable_notes = {VariableNote::kZoneStart & kAddressMask, VariableNote::kZoneBytes};
  }
}

void CheckedWalker::AddGlobal(std::string name, const hal::BufferRef& buffer, bool is_output) {
  const uint64_t address = buffer.memory ? AsBufferObject(buffer.memory)->address() : 0;
  hardware::GlobalBound& bound = bounds_.global.emplace_back();
  if (buffer.memory != nullptr) {
    bound = {buffer.size_bytes == 0 ? Bound{address, buffer.memory->size_bytes()}
                                    : Bound{address + buffer.offset_bytes, buffer.size_bytes}};
  }
  bound.is_output = is_output;
  regions_.push_back({std::move(name), Memory::kGlobal, bound});
  if (buffer.rules == nullptr) return;
  bound.may_read = buffer.rules->may_read;
  bound.may_write = buffer.rules->may_write;
  bound.written = buffer.rules->written;
  bound.written_start = address;
  for (const hal::BufferRules::Mapped& mapped : buffer.rules->mapped) {
    bounds_.mapped.push_back(
        {{address + mapped.offset_bytes, mapped.size_bytes}, mapped.for_writing});
  }
}

void CheckedWalker::AddLocal(std::string name, Bound bound) {
  regions_.push_back({std::move(name), Memory::kLocal, bound});
  bounds_.local.push_back(bound);
}

const program::SourceLine* CheckedWalker::LineAt(uint32_t code_offset_bytes) const {
  const auto& lines = is_general_ ? kernel().general.lines : kernel().lines;
  const auto after = std::ranges::upper_bound(lines, code_offset_bytes, {},
                                              &program::SourceLine::code_offset_bytes);
  return after == lines.begin() || std::prev(after)->line == 0 ? nullptr : &*std::prev(after);
}

SourcePlace CheckedWalker::PlaceAt(uint32_t code_offset_bytes) const {
  const program::SourceLine* line = LineAt(code_offset_bytes);
  return line ? SourcePlace{kernel().source_files[line->file], line->line} : SourcePlace{};
}

std::string CheckedWalker::DescribeWorkItem(const hardware::ThreadPlace& place) const {
  hal::Size3 id = first_item_;
  uint32_t rest = place.channel_in_group;
  for (size_t axis = 0; axis < id.size(); ++axis) {
    id[axis] +=
        uint64_t{place.group[axis]} * enqueued_group_size_[axis] + rest % launch_.group_size[axis];
    rest /= launch_.group_size[axis];
  }
  const auto [file, line] = PlaceAt(place.code_offset_bytes);
  return FormatText("work-item (%s)%s", absl::StrJoin(id, ", "),
                    line == 0 ? "" : FormatText(", at %s:%d", file, line));
}

const program::Variable* CheckedWalker::NotedVariable(const BadAccess& access) const {
  const auto& variables = executable_->program().checked_variables;
  const uint32_t number = VariableNote::At(access.address).variable;
  const bool is_note =
      access.memory == Memory::kGlobal && bounds_.variable_notes.Contains(access.address, 1);
  return is_note && number < variables.size() ? &variables[number] : nullptr;
}

std::string CheckedWalker::DescribeMemory(const BadAccess& access, bool with_size) const {
  const auto nearest = std::ranges::min_element(regions_, {}, [&](const Region& region) {
    return region.memory == access.memory ? Distance(region.bound, access.address) : UINT64_MAX;
  });
  if (nearest->memory != access.memory) return FormatText("address %#x", access.address);
  const Bound& bound = nearest->bound;
  std::string place = FormatText("offset %d of %s", OffsetIn(bound, access.address), nearest->name);
  if (with_size) {
    place += access.memory == Memory::kGlobal && bound.start == 0
                 ? ", which is null"
                 : FormatText(", which has %d bytes", bound.size_bytes);
  }
  if (Distance(bound, access.address) < AddressZone::kSpreadBytes / 2) return place;
  return FormatText("address %#x, far from every buffer, and nearest as %s", access.address, place);
}

std::string CheckedWalker::DescribeAccess(const BadAccess& access) const {
  const auto verb = [](bool write) { return write ? "write" : "read"; };
  const program::Variable* const variable = NotedVariable(access);
  const auto what = [&](bool with_size) {
    return FormatText("%s of %d byte%s at %s", verb(access.write), access.size_bytes,
                      access.size_bytes == 1 ? "" : "s", DescribeMemory(access, with_size));
  };
  const auto undefined = [&](const char* use) {
    return FormatText(
        "%s a value that was never written, from %s", use,
        variable ? "variable '" + variable->name + "'" : DescribeMemory(access, false));
  };
  switch (access.fault) {
    case Fault::kStray:
      break;
    case Fault::kMisaligned:
      return "misaligned " + what(true);
    case Fault::kForbidden:
      return what(false) + ", which is " +
             (access.write ? "CL_MEM_READ_ONLY" : "CL_MEM_WRITE_ONLY");
    case Fault::kMapped:
      return what(false) + ", which the host has mapped";
    case Fault::kRace:
      return FormatText("data race: its %s is not ordered with a %s by %s", what(false),
                        verb(access.other_writes), DescribeWorkItem(access.other));
    case Fault::kUndefinedData:
      return undefined("a store depends on");
    case Fault::kUndefinedAddress:
      return undefined("an address depends on");
    case Fault::kUndefinedBranch:
      return undefined("a branch depends on");
    case Fault::kDifferentCall:
      return "its asynchronous copy or wait differs from that of " + DescribeWorkItem(access.other);
    case Fault::kUnknownEvent:
      return "it waits for an event that no copy has returned";
    case Fault::kUnwaitedCopy:
      return "it ends without waiting for this asynchronous copy";
  }
  if (variable != nullptr) {
    const VariableNote note = VariableNote::At(access.address);
    return FormatText("out-of-bounds %s at offset %d of variable '%s', %s", verb(note.is_write),
                      note.offset_bytes, variable->name,
                      note.leaves_field ? "outside the field that it indexes"
                                        : FormatText("which has %d bytes", variable->size_bytes));
  }
  if (access.memory == Memory::kImage && access.surface < image_extents_.size()) {
    return FormatText("out-of-bounds %s of texel (%s) of %s, which is %s", verb(access.write),
                      absl::StrJoin(access.texel, ", "),
                      NameArgument(kernel(), kernel().images[access.surface].argument),
                      absl::StrJoin(image_extents_[access.surface], " x "));
  }
  return "out-of-bounds " + what(true);
}

Finding CheckedWalker::Describe(const hardware::ThreadFault& fault,
                                const std::string& node_text) const {
  const bool has_other = fault.access && (fault.access->fault == Fault::kRace ||
                                          fault.access->fault == Fault::kDifferentCall);
  return {
      .kind = KindOf(fault),
      .kernel = kernel().name,
      .place = PlaceAt(fault.place.code_offset_bytes),
      .other_place = has_other ? PlaceAt(fault.access->other.code_offset_bytes) : SourcePlace{},
      .message = FormatText("kernel '%s', %s: %s", kernel().name, DescribeWorkItem(fault.place),
                            fault.access           ? DescribeAccess(*fault.access)
                            : fault.misses_barrier ? "it does not reach a barrier that others do"
                                                   : node_text)};
}

}  // namespace cruller::i915
