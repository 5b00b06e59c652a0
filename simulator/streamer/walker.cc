// Turns a walker into a dispatch.
#include "simulator/streamer/walker.h"

#include <algorithm>
#include <utility>

#include "hardware/commands/registers.h"
#include "hardware/isa/instruction.h"
#include "simulator/streamer/fault.h"
#include "support/status.h"

namespace cruller::simulator {
namespace {

using hardware::GpgpuWalker;
using hardware::InterfaceDescriptor;

absl::Status CheckModelled(const GpgpuWalker& walker, const InterfaceDescriptor& descriptor,
                           bool strict) {
  const std::pair<bool, const char*> features[] = {
      {walker.predicated, "a predicated walker"},
      {walker.indirect_parameters, "a walker with indirect parameters"},
      {walker.thread_height != 1 || walker.thread_depth != 1, "a group of several rows of threads"},
      {walker.bottom_mask != UINT32_MAX, "a bottom execution mask"},
      {descriptor.alternate_floating_point, "the alternate floating-point mode"},
      // Mesa leaves this clear, and sets the mode in cr0 all the same.
      {strict && !descriptor.denormals_set_by_kernel, "a denormal mode that the kernel cannot set"},
      {descriptor.single_program_flow, "single program flow"},
      {descriptor.global_barrier, "a global barrier"},
      {descriptor.rounding_mode != 0, "an initial rounding mode"},
      {descriptor.constant_read_offset != 0, "a constant URB read offset"},
  };
  for (const auto& [used, feature] : features) {
    if (used) return CommandFault("not-modelled", feature);
  }
  return absl::OkStatus();
}

absl::Status CheckGroup(const GpgpuWalker& walker, const InterfaceDescriptor& descriptor,
                        const hardware::Part& part) {
  if (walker.simd > hardware::WalkerSimd::k32) {
    return CommandFault("reserved-bits", "the SIMD size is a reserved value");
  }
  if (walker.thread_width != descriptor.threads_per_group) {
    return CommandFault("group-shape", "the walker starts ", walker.thread_width,
                        " threads a group, and its descriptor says ", descriptor.threads_per_group);
  }
  // Without a barrier or shared local memory, a group need not run all at once.
  const uint32_t capacity = part.topology.eus_per_subslice * part.gen().threads_per_eu;
  if ((descriptor.barrier || descriptor.local_memory_code != 0) && walker.thread_width > capacity) {
    return CommandFault("group-shape", "a group of ", walker.thread_width,
                        " threads does not fit a subslice, which holds ", capacity);
  }
  return absl::OkStatus();
}

absl::Status CheckLocalMemory(const InterfaceDescriptor& descriptor, const ContextState& state,
                              const hardware::GenInfo& gen) {
  if (!gen.local_memory.IsValid(descriptor.local_memory_code)) {
    return CommandFault("local-memory-size", descriptor.local_memory_code,
                        " is not a code for a size of shared local memory");
  }
  const uint32_t l3 = state.registers.l3_control();
  if (descriptor.local_memory_code != 0 && gen.has_local_memory_in_l3 &&
      !hardware::Unpack<hardware::L3Control>(&l3).local_memory) {
    return CommandFault("local-memory-partition", "L3 has no partition for shared local memory");
  }
  return absl::OkStatus();
}

// The cross-thread data, and then each thread's own.
absl::StatusOr<std::span<const std::byte>> FindPayload(const GpgpuWalker& walker,
                                                       const InterfaceDescriptor& descriptor,
                                                       const ContextState& state,
                                                       const AddressSpace& memory) {
  if (descriptor.cross_thread_registers + descriptor.per_thread_registers >= isa::kRegisterCount) {
    return CommandFault("indirect-data", "a thread's payload is larger than its registers");
  }
  const uint32_t registers =
      descriptor.cross_thread_registers + descriptor.per_thread_registers * walker.thread_width;
  const uint32_t data_bytes = registers * isa::kRegisterBytes;
  if (walker.indirect_data_bytes == 0 && state.curbe.size() >= data_bytes) {
    if (descriptor.cross_thread_registers != 0) {
      return CommandFault("not-modelled", "cross-thread data in the CURBE");
    }
    return std::span(state.curbe).first(data_bytes);
  }
  if (walker.indirect_data_bytes < data_bytes) {
    return CommandFault("indirect-data", "the threads read ", data_bytes,
                        " bytes, and the walker gives ", walker.indirect_data_bytes);
  }
  if (walker.indirect_data_bytes > state.front_end->urb_entry_registers * isa::kRegisterBytes) {
    return CommandFault("indirect-data", walker.indirect_data_bytes,
                        " bytes do not fit the URB entry that MEDIA_VFE_STATE allocates");
  }
  return ReadHeap(memory, state.indirect_objects, walker.indirect_data_offset, data_bytes,
                  "the indirect data");
}

// Intel's driver allots scratch for the platform's largest part, and Mesa for four subslices in
// each slice of this one. Both work on silicon, so only the strict tier asks for the larger.
uint32_t ScratchSlots(const hardware::Part& part, bool strict) {
  return strict ? part.gen().scratch_slots
                : std::min(part.NumberedThreads(), part.gen().scratch_slots);
}

}  // namespace

Dispatch DispatchWithHeaps(const ContextState& state, const AddressSpace& memory,
                           const hardware::Part& part) {
  return {.memory = &memory,
          .gen = &part.gen(),
          .strictness = state.strict ? Strictness::kManual : Strictness::kHardware,
          .general_state = state.general_state,
          .dynamic_state = state.dynamic_state,
          .instructions = state.instructions,
          .surface_state_base = state.surface_state_base,
          .scratch_slots = ScratchSlots(part, state.strict)};
}

absl::StatusOr<std::span<const std::byte>> ReadHeap(const AddressSpace& memory, const Heap& heap,
                                                    uint64_t offset, uint64_t size_bytes,
                                                    const char* what) {
  if (size_bytes == 0) return std::span<const std::byte>();
  if (offset + size_bytes > heap.size_bytes) {
    return CommandFault("heap-bound", what, " at offset ", offset, " ends beyond a heap of ",
                        heap.size_bytes, " bytes");
  }
  const std::span<const std::byte> bytes = memory.From(heap.base + offset);
  if (bytes.size() < size_bytes) {
    return CommandFault("unmapped-address", what, " at 0x", absl::Hex(heap.base + offset),
                        " is not within an object of the batch");
  }
  return bytes.first(size_bytes);
}

absl::StatusOr<Dispatch> ResolveWalker(const GpgpuWalker& walker, const ContextState& state,
                                       const AddressSpace& memory, const hardware::Part& part) {
  if (!state.front_end) return CommandFault("missing-state", "no MEDIA_VFE_STATE came before it");
  if (walker.descriptor_index >= state.descriptors.size()) {
    return CommandFault("missing-state", "interface descriptor ", walker.descriptor_index,
                        " has not been loaded");
  }
  const InterfaceDescriptor& descriptor = state.descriptors[walker.descriptor_index];
  RETURN_IF_ERROR(CheckModelled(walker, descriptor, state.strict));
  RETURN_IF_ERROR(CheckGroup(walker, descriptor, part));
  RETURN_IF_ERROR(CheckLocalMemory(descriptor, state, part.gen()));
  if (descriptor.threads_never_yield && !part.gen().has_yield_in_descriptor) {
    return CommandFault("reserved-bits", "this generation's descriptor has no bit for preemption");
  }
  if (state.strict && part.gen().faults.state_prefetch &&
      (descriptor.sampler_prefetch_count | descriptor.binding_table_prefetch_count) != 0) {
    return CommandFault("state-prefetch", "this generation may prefetch the wrong state");
  }

  ASSIGN_OR_RETURN(const auto data, FindPayload(walker, descriptor, state, memory));
  const size_t cross_thread_bytes = size_t{descriptor.cross_thread_registers} * isa::kRegisterBytes;
  Dispatch dispatch = DispatchWithHeaps(state, memory, part);
  dispatch.scratch_offset = state.front_end->scratch_offset;
  dispatch.scratch_bytes_per_thread = hardware::ScratchBytesOf(state.front_end->scratch_code);
  dispatch.kernel_offset = descriptor.kernel_offset;
  dispatch.binding_table_offset = descriptor.binding_table_offset;
  dispatch.sampler_state_offset = descriptor.sampler_state_offset;
  dispatch.local_memory_bytes = part.gen().local_memory.BytesOf(descriptor.local_memory_code);
  dispatch.barrier_enabled = descriptor.barrier;
  dispatch.threads_per_group = descriptor.threads_per_group;
  dispatch.simd_width = hardware::LanesOf(walker.simd);
  dispatch.last_thread_mask = walker.right_mask;
  dispatch.group_start = {walker.group_start_x, walker.group_start_y, walker.group_start_z};
  dispatch.group_end = {walker.group_end_x, walker.group_end_y, walker.group_end_z};
  dispatch.cross_thread_data = data.first(cross_thread_bytes);
  dispatch.per_thread_data = data.subspan(cross_thread_bytes);
  return dispatch;
}

}  // namespace cruller::simulator
