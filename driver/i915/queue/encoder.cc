// The sequences are those of Intel's driver, with the stalls that the manual adds. Numbers in
// comments are workarounds in volume 16 of the Skylake manual.
#include "driver/i915/queue/encoder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "driver/i915/image_state.h"
#include "driver/i915/resources.h"
#include "hardware/commands/commands.h"
#include "hardware/commands/registers.h"
#include "hardware/state/interface_descriptor.h"
#include "support/arithmetic.h"

namespace cruller::i915 {
namespace {

using hardware::kPayloadRegisterBytes;
using hardware::PipeControl;

// More than any launch and the batch's end need together.
constexpr uint32_t kCommandReserveBytes = 1024;

// One URB entry, nearly as large as the VFE can have, holds a walker's indirect data.
constexpr uint32_t kUrbEntryRegisters = 0x782;
// A scratch offset of 0 means none, so the general state heap starts this far below the scratch.
constexpr uint64_t kScratchOffset = kPageBytes;

static_assert(
    Batch::kHeapAlignmentBytes >=
    std::max({hardware::kBindingTableAlignmentBytes, hardware::kBorderColorAlignmentBytes,
              hardware::kIndirectDataAlignmentBytes, hardware::kInterfaceDescriptorAlignmentBytes,
              hardware::kSamplerTableAlignmentBytes, hardware::kSurfaceStateAlignmentBytes}));

constexpr uint32_t kSamplersPerPrefetch = 4;
constexpr uint32_t kMaxSamplerPrefetches = 4;
constexpr uint32_t kMaxBindingTablePrefetches = 31;

uint32_t CrossThreadBytes(const program::Kernel& kernel) {
  return AlignUp(kernel.argument_block_bytes, kPayloadRegisterBytes);
}

const program::Kernel& KernelOf(const hal::Dispatch& dispatch) {
  return dispatch.executable->program().kernels[dispatch.kernel_index];
}

uint32_t IndirectDataBytes(const program::Kernel& kernel, uint32_t threads, uint32_t simd_width) {
  return AlignUp<uint32_t>(CrossThreadBytes(kernel) + threads * LocalIds::ThreadBytes(simd_width),
                           hardware::kIndirectDataAlignmentBytes);
}

const Image& ImageOf(const hal::Argument& argument) {
  return static_cast<const Image&>(*std::get<std::shared_ptr<hal::Image>>(argument));
}

bool HasReadWriteImage(const program::Kernel& kernel) {
  return std::ranges::any_of(kernel.images, [&](const program::ImageBinding& binding) {
    return kernel.arguments[binding.argument].access == program::Access::kReadWrite;
  });
}

bool ReadsImages(const program::Kernel& kernel) {
  return std::ranges::any_of(kernel.images, [](const program::ImageBinding& binding) {
    return binding.access == program::Access::kRead;
  });
}

}  // namespace

bool YieldsBetweenGroups(const Gpu& gpu, const program::Kernel& kernel) {
  if (!gpu.gen().has_preemption) return false;
  return gpu.revision() >= gpu.part().platform.first_revision_to_preempt_read_write_images ||
         !HasReadWriteImage(kernel);
}

Encoder::Encoder(const Gpu& gpu, Batch& batch) : gpu_(gpu), batch_(batch) {
  Drain();
  InvalidateCaches();
  Drain();  // 0290.
  hardware::PipelineSelect select = {.pipeline = hardware::Pipeline::kGpgpu};
  if (gen_.has_pipeline_select_masks) {
    select.pipeline_mask = hardware::kWholePipelineMask;
    select.media_sampler_clock_gate = select.media_sampler_clock_gate_mask = true;
  }
  batch_.Emit(select);
  Drain();
  for (const auto& [offset, value] : gen_.opening_registers) {
    batch_.Emit(hardware::MiLoadRegisterImm{.register_offset = offset, .value = value});
  }
  // Linux resets a context that does not yield in time. This one yields between groups, which
  // needs no system routine to save its threads.
  SetPreemption(hardware::Preemption::kThreadGroup);
}

bool Encoder::HasRoomFor(const hal::Dispatch& dispatch, const hal::Launch& launch) const {
  const program::Kernel& kernel = KernelOf(dispatch);
  const uint32_t width = ExecutableOf(dispatch).EntryFor(dispatch).simd_width;
  // Each is padded: two tables, the border colour, the descriptor and the mark.
  constexpr uint32_t kPieces = 5;
  const uint32_t items = launch.group_size[0] * launch.group_size[1] * launch.group_size[2];
  const uint32_t heap_bytes =
      IndirectDataBytes(kernel, CeilDiv(items, width), width) +
      (kernel.images.size() + kernel.bound_buffers.size() + BindsScratch(gen_, kernel)) *
          (hardware::SurfaceState::kBytes + hardware::BindingTableEntry::kBytes) +
      kernel.samplers.size() * hardware::SamplerState::kBytes +
      kPieces * Batch::kHeapAlignmentBytes;
  return batch_.HasRoom(kCommandReserveBytes, heap_bytes);
}

// `operation` joins the register's value with `bits`.
void Encoder::ChangeRegister(uint32_t offset, hardware::AluOpcode operation, uint32_t bits) {
  using enum hardware::AluOpcode;
  using enum hardware::AluOperand;
  using hardware::GeneralPurposeRegister;
  batch_.Emit(hardware::MiLoadRegisterReg{.source_offset = offset,
                                          .destination_offset = GeneralPurposeRegister(0)});
  batch_.Emit(
      hardware::MiLoadRegisterImm{.register_offset = GeneralPurposeRegister(1), .value = bits});
  batch_.Emit(hardware::MiMath{.first = kLoad,
                               .first_to = kA,
                               .first_from = kR0,
                               .second = kLoad,
                               .second_to = kB,
                               .second_from = kR1,
                               .third = operation,
                               .fourth = kStore,
                               .fourth_to = kR0,
                               .fourth_from = kAccumulator});
  batch_.Emit(hardware::MiLoadRegisterReg{.source_offset = GeneralPurposeRegister(0),
                                          .destination_offset = offset});
}

void Encoder::Stall() { batch_.Emit(PipeControl{.command_streamer_stall = true}); }

void Encoder::Drain() {
  batch_.Emit(PipeControl{.depth_cache_flush = true,
                          .data_cache_flush = true,
                          .render_target_cache_flush = true,
                          .command_streamer_stall = true});
}

// An invalidation takes effect when it is parsed, so it cannot share a command with its drain.
void Encoder::InvalidateCaches() {
  batch_.Emit(PipeControl{.state_cache_invalidate = true,
                          .texture_cache_invalidate = true,
                          .instruction_cache_invalidate = true,
                          .command_streamer_stall = true});
  sampler_cache_is_stale_ = false;
}

void Encoder::Configure(const Configuration& configuration) {
  if (configuration_ == configuration) return;
  configuration_ = configuration;
  const bool has_scratch = configuration.scratch_bytes_per_thread != 0;

  Drain();
  const uint32_t scratch_code = hardware::ScratchCode(configuration.scratch_bytes_per_thread);
  batch_.Emit(hardware::MediaVfeState{.scratch_code = scratch_code,
                                      .stack_code = scratch_code,
                                      .scratch_offset = has_scratch ? kScratchOffset : 0,
                                      .urb_entries = 1,
                                      .max_threads = gpu_.eu_count() * gen_.thread_numbers_per_eu,
                                      .urb_entry_registers = kUrbEntryRegisters});
  Drain();  // 0290.
  const uint64_t heap = batch_.heap_address();
  const uint32_t mocs = gen_.mocs.Of(gpu_.caching());
  batch_.Emit(
      hardware::StateBaseAddress{
          .general_modify = true,
          .general_mocs = mocs,
          .general_base = has_scratch ? configuration.scratch_address - kScratchOffset : 0,
          .stateless_mocs = gen_.mocs.Of(configuration.stateless_caching),
          .surface_modify = true,
          .surface_mocs = mocs,
          .surface_base = heap,
          .dynamic_modify = true,
          .dynamic_mocs = mocs,
          .dynamic_base = heap,
          .indirect_modify = true,
          .indirect_mocs = mocs,
          .indirect_base = heap,
          .instruction_modify = true,
          .instruction_mocs = mocs,
          .instruction_base = gpu_.code_zone().start(),
          .general_size_modify = true,
          .general_size_bytes = hardware::kMaxHeapBytes,
          .dynamic_size_modify = true,
          .dynamic_size_bytes = Batch::kHeapBytes,
          .indirect_size_modify = true,
          .indirect_size_bytes = Batch::kHeapBytes,
          .instruction_size_modify = true,
          .instruction_size_bytes = hardware::kMaxHeapBytes,
          .bindless_modify = true,  // 0696.
          .bindless_base = heap,
      },
      gen_.base_address_dwords);
  InvalidateCaches();
}

void Encoder::SetPreemption(hardware::Preemption preemption) {
  if (!gen_.has_preemption) return;
  hardware::MiLoadRegisterImm load = {.register_offset = hardware::kPreemptionControlRegister};
  batch_.Check(
      hardware::Pack(hardware::PreemptionControl{.preemption = preemption,
                                                 .preemption_mask = hardware::kWholePreemptionMask},
                     &load.value));
  batch_.Emit(load);
}

// Returns the most caching that all of it allows.
hardware::Caching Encoder::UseMemory(const hal::Dispatch& dispatch) {
  hardware::Caching caching = gpu_.caching();
  const auto use = [&](std::shared_ptr<BufferObject> object) {
    if (object == nullptr) return;
    caching = std::min(caching, object->caching());
    batch_.Use(std::move(object));
  };
  const Executable& executable = ExecutableOf(dispatch);
  use(executable.code());
  use(executable.data());
  use(AsBufferObject(dispatch.printf_buffer.memory));
  use(AsBufferObject(dispatch.enqueue_log.memory));
  for (const std::shared_ptr<hal::Memory>& memory : dispatch.indirect) use(AsBufferObject(memory));
  for (const hal::Argument& argument : dispatch.arguments) {
    if (const auto* buffer = std::get_if<hal::BufferRef>(&argument)) {
      use(AsBufferObject(buffer->memory));
    } else if (std::holds_alternative<std::shared_ptr<hal::Image>>(argument)) {
      use(ImageOf(argument).storage());
    }
  }
  return caching;
}

uint32_t Encoder::AppendBindingTable(const hal::Dispatch& dispatch,
                                     std::span<const uint32_t> buffers) {
  using hardware::BindingTableEntry;
  const std::vector<program::ImageBinding>& images = KernelOf(dispatch).images;
  const bool binds_scratch = BindsScratch(gen_, KernelOf(dispatch));
  const uint32_t count = images.size() + buffers.size() + binds_scratch;
  if (count == 0) return 0;
  const uint32_t table = batch_.Reserve(count * BindingTableEntry::kBytes);
  uint32_t next = table;
  const auto bind = [&](hardware::SurfaceState state, uint64_t address, hardware::Caching caching) {
    state.base_address = address;
    state.mocs = gen_.mocs.Of(caching);
    batch_.Store(BindingTableEntry{batch_.Append(state)}, next);
    next += BindingTableEntry::kBytes;
  };
  for (const program::ImageBinding& binding : images) {
    const Image& image = ImageOf(dispatch.arguments[binding.argument]);
    bind(SurfaceStateOf(gen_, image.description(), binding), image.address(),
         image.storage()->caching());
  }
  for (const uint32_t index : buffers) {
    const hal::BufferRef buffer = ExecutableOf(dispatch).BoundBuffer(dispatch, index);
    const BufferObject& object = *AsBufferObject(buffer.memory);
    // The kernel may reach the same bytes by their address too, so both ways are cached alike.
    bind(RawBufferState(object.BytesToLastPageEnd(buffer.offset_bytes)),
         object.address() + buffer.offset_bytes, configuration_->stateless_caching);
  }
  if (binds_scratch) {
    bind(RawBufferState(kScratchOffset +
                        uint64_t{gpu_.scratch_slots()} * configuration_->scratch_bytes_per_thread),
         configuration_->scratch_address - kScratchOffset, configuration_->stateless_caching);
  }
  return table;
}

uint32_t Encoder::AppendSamplers(const program::Kernel& kernel,
                                 std::span<const hal::Argument> arguments) {
  if (kernel.samplers.empty()) return 0;
  // The sampler gives alpha 1 where the format has none, so zeros are OpenCL's border for all.
  const uint32_t border_color = batch_.Append(hardware::BorderColor{});
  const uint32_t table = batch_.Reserve(kernel.samplers.size() * hardware::SamplerState::kBytes);
  for (uint32_t i = 0; i < kernel.samplers.size(); ++i) {
    batch_.Store(SamplerStateOf(hal::ResolveSampler(kernel.samplers[i], arguments), border_color),
                 table + i * hardware::SamplerState::kBytes);
  }
  return table;
}

uint32_t Encoder::Launch(const hal::Dispatch& dispatch, const hal::Launch& launch,
                         const Scratch& scratch, LocalIds& local_ids) {
  const Executable& executable = ExecutableOf(dispatch);
  const program::Kernel& kernel = KernelOf(dispatch);
  const Entry entry = executable.EntryFor(dispatch);
  const auto buffers = entry.is_general ? std::span<const uint32_t>() : kernel.bound_buffers;
  local_ids.Update(launch.group_size, entry.simd_width);
  const uint32_t local_memory_bytes = hal::LocalMemoryBytes(kernel, dispatch.arguments);
  const uint32_t threads = local_ids.thread_count;

  // Scratch stays until the batch ends: taking it away would cost a drain.
  Configuration configuration = configuration_.value_or(Configuration{});
  configuration.stateless_caching = UseMemory(dispatch);
  if (kernel.scratch_bytes > configuration.scratch_bytes_per_thread) {
    configuration.scratch_address = scratch.memory->address();
    configuration.scratch_bytes_per_thread = scratch.bytes_per_thread;
    batch_.Use(scratch.memory);
  }
  Configure(configuration);
  // The data port is coherent through L3, but the sampler is not.
  if (ReadsImages(kernel) && std::exchange(sampler_cache_is_stale_, false)) {
    batch_.Emit(PipeControl{.texture_cache_invalidate = true, .command_streamer_stall = true});
  }

  const uint32_t indirect_bytes = IndirectDataBytes(kernel, threads, entry.simd_width);
  const uint32_t indirect_data = batch_.Reserve(indirect_bytes);
  const std::span<std::byte> cross_thread(batch_.heap(indirect_data), CrossThreadBytes(kernel));
  std::memset(cross_thread.data(), 0, cross_thread.size());
  hal::FillArgumentBlock(dispatch, launch,
                         executable.data() ? executable.data()->device_address() : 0, cross_thread);
  std::memcpy(cross_thread.data() + cross_thread.size(), local_ids.words.data(),
              threads * LocalIds::ThreadBytes(entry.simd_width));

  const bool prefetches = !gen_.faults.state_prefetch;
  const uint32_t descriptor = batch_.Append(hardware::InterfaceDescriptor{
      .kernel_offset = entry.offset,
      .denormals_set_by_kernel = true,
      .threads_never_yield = gen_.has_yield_in_descriptor,
      .sampler_prefetch_count =
          std::min(CeilDiv<uint32_t>(kernel.samplers.size(), kSamplersPerPrefetch),
                   prefetches ? kMaxSamplerPrefetches : 0),
      .sampler_state_offset = AppendSamplers(kernel, dispatch.arguments),
      .binding_table_prefetch_count = std::min<uint32_t>(
          kernel.images.size() + buffers.size(), prefetches ? kMaxBindingTablePrefetches : 0),
      .binding_table_offset = AppendBindingTable(dispatch, buffers),
      .per_thread_registers = LocalIds::ThreadBytes(entry.simd_width) / kPayloadRegisterBytes,
      .threads_per_group = threads,
      .local_memory_code = gen_.local_memory.CodeOf(local_memory_bytes),
      .barrier = kernel.uses_barrier,
      .cross_thread_registers = uint32_t(cross_thread.size() / kPayloadRegisterBytes),
  });

  const bool yields = YieldsBetweenGroups(gpu_, kernel);
  if (!yields) SetPreemption(hardware::Preemption::kCommand);
  const bool rereads_writes = gen_.faults.stale_read_only_cache && HasReadWriteImage(kernel);
  if (rereads_writes) {
    ChangeRegister(hardware::kL3SequencerRegister, hardware::AluOpcode::kOr,
                   hardware::kL3ReadOnlyPerformanceDisable);
  }
  batch_.Emit(hardware::MediaStateFlush{});  // With the one after the last walker, 0240.
  batch_.Emit(hardware::MediaInterfaceDescriptorLoad{
      .length_bytes = hardware::InterfaceDescriptor::kBytes, .offset = descriptor});
  batch_.Emit(hardware::GpgpuWalker{
      .indirect_data_bytes = indirect_bytes,
      .indirect_data_offset = indirect_data,
      .thread_width = threads,
      .simd = hardware::WalkerSimdOf(entry.simd_width),
      .group_end_x = launch.group_count[0],
      .group_end_y = launch.group_count[1],
      .group_end_z = launch.group_count[2],
      .right_mask = local_ids.last_thread_mask,
      .bottom_mask = ~0u,
  });
  batch_.Emit(hardware::MediaStateFlush{});  // 0243.
  sampler_cache_is_stale_ = true;
  const uint32_t mark = Mark();
  if (rereads_writes) {
    ChangeRegister(hardware::kL3SequencerRegister, hardware::AluOpcode::kAnd,
                   ~hardware::kL3ReadOnlyPerformanceDisable);
  }
  if (!yields) SetPreemption(hardware::Preemption::kThreadGroup);
  return mark;
}

uint32_t Encoder::Mark() {
  const uint32_t mark = batch_.ReserveMark();
  Stall();  // 0673.
  batch_.Emit(PipeControl{.data_cache_flush = true,
                          .post_sync = hardware::PostSync::kWriteTimestamp,
                          .command_streamer_stall = true,
                          .address = batch_.heap_address() + mark});
  return mark;
}

void Encoder::End() {
  batch_.Emit(hardware::MiBatchBufferEnd{});
  batch_.Emit(hardware::MiNoop{});  // A batch's length is cut to a multiple of 8 bytes.
}

}  // namespace cruller::i915
