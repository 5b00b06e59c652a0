// Parses a batch and carries out its commands.
#include "simulator/streamer/streamer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include "hardware/commands/draw.h"
#include "hardware/commands/registers.h"
#include "hardware/state/mocs.h"
#include "hardware/state/sampler_state.h"
#include "hardware/state/surface_state.h"
#include "simulator/memory/pages.h"
#include "simulator/streamer/draw.h"
#include "simulator/streamer/fault.h"
#include "simulator/streamer/walker.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using namespace hardware;

// How far the streamer may read ahead of the command that it runs. Intel's driver allows this much.
// Mesa allows nothing, and relies on the scratch page that Linux maps wherever no object is.
constexpr uint64_t kStrictPrefetchBytes = kPageBytes;

constexpr uint32_t kDwordBytes = sizeof(uint32_t);
constexpr uint32_t kLongestCommandDwords = StateBaseAddress::kDwords;

absl::Status NotModelled(const char* feature) { return CommandFault("not-modelled", feature); }

// Linux fills the rest of the table with a safe setting but does not promise to. Intel's driver
// relies on that.
absl::Status CheckMocs(uint32_t mocs, const GenInfo& gen, bool strict) {
  if (gen.mocs.Has(mocs) || (!strict && (mocs & gen.mocs.reserved_bits) == 0))
    return absl::OkStatus();
  return CommandFault("mocs-index", "0x", absl::Hex(mocs), " is not a value that Linux promises");
}

EngineChoice ChoiceOf(Configuration::Engine engine) {
  if (engine == Configuration::Engine::kInterpreter) return EngineChoice::kInterpreter;
  if (engine == Configuration::Engine::kTranslator) return EngineChoice::kTranslator;
  return EngineChoice::kAutomatic;
}

class BatchRun {
 public:
  BatchRun(const RenderEngine& engine, ContextState& state, const AddressSpace& memory,
           uint64_t start_address, BatchChecks* checks, BatchTimer& timer,
           const std::atomic<bool>& cancelled)
      : engine_(engine),
        state_(state),
        memory_(memory),
        checks_(checks),
        timer_(timer),
        cancelled_(cancelled),
        next_(start_address) {}

  absl::Status Run() {
    while (!ended_) {
      if (cancelled_) return absl::CancelledError("the batch was cancelled");
      const uint64_t address = next_;
      layout_ = nullptr;
      if (const absl::Status status = Step(); !status.ok()) {
        return {status.code(),
                absl::StrCat(status.message(), " (", layout_ ? layout_->name : "command", " at 0x",
                             absl::Hex(address), ")")};
      }
    }
    return state_.hazards.EndBatch();
  }

 private:
  const GenInfo& gen() const { return engine_.part.gen(); }
  bool strict() const { return engine_.configuration.strict; }
  // Recording every form is slow, so it comes with the slow engine.
  bool records_forms() const {
    return engine_.report && engine_.configuration.engine == Configuration::Engine::kInterpreter;
  }

  absl::Status Step() {
    const std::span<const std::byte> rest = memory_.From(next_);
    if (rest.empty()) return CommandFault("unmapped-address", "no object holds the command");
    uint32_t header;
    std::memcpy(&header, rest.data(), sizeof header);
    layout_ = FindCommand(header);
    if (layout_ == nullptr && !Is3dState(header)) {
      return CommandFault("unknown-command", "0x", absl::Hex(header, absl::kZeroPad8));
    }
    const uint32_t dwords = CommandDwords(header);
    const uint64_t size_bytes = uint64_t{dwords} * kDwordBytes;
    if (rest.size() < size_bytes) {
      return CommandFault("unmapped-address", "the command runs past the end of its object");
    }
    if (strict() && rest.size() < size_bytes + kStrictPrefetchBytes) {
      return CommandFault("batch-prefetch", "the object must extend ", kStrictPrefetchBytes,
                          " bytes past every command");
    }
    next_ += size_bytes;
    if (engine_.report) {
      engine_.report->Add(absl::StrCat("command:", layout_ ? layout_->name : "3DSTATE"));
    }
    if (layout_ == nullptr) {
      state_.draw.Load(header, rest.first(size_bytes));
      return absl::OkStatus();
    }

    // These two have longer forms, which are taken apart into the shortest.
    const uint32_t opcode = OpcodeOf(header);
    const bool many_registers = opcode == OpcodeOf(MiLoadRegisterImm::kHeader) && dwords % 2 == 1;
    const bool qword = opcode == OpcodeOf(MiStoreDataImm::kHeader) && dwords == layout_->dwords + 1;
    const uint32_t due =
        layout_ == &StateBaseAddress::kLayout ? gen().base_address_dwords : layout_->dwords;
    if (dwords != due && !many_registers && !qword) {
      return CommandFault("command-length", dwords, " dwords, where ", due, " are due");
    }
    command_ = rest.first(size_bytes);
    std::array<uint32_t, kLongestCommandDwords> shortest = {};
    std::memcpy(shortest.data(), rest.data(),
                size_t{std::min(dwords, layout_->dwords)} * kDwordBytes);
    shortest[0] -= dwords - layout_->dwords;
    if (!many_registers) return Execute(shortest.data());
    for (size_t pair = kDwordBytes; pair < size_bytes; pair += 2 * kDwordBytes) {
      std::memcpy(&shortest[1], &rest[pair], 2 * kDwordBytes);
      RETURN_IF_ERROR(Execute(shortest.data()));
    }
    return absl::OkStatus();
  }

  template <typename... Commands>
  absl::Status ExecuteOneOf(const uint32_t* packed) {
    std::optional<absl::Status> status;
    ((layout_ == &Commands::kLayout ? void(status = Do(Unpack<Commands>(packed))) : void()), ...);
    return status ? *std::move(status) : NotModelled("this command");
  }

  absl::Status Execute(const uint32_t* packed) {
    RETURN_IF_ERROR(Inspect(*layout_, packed));
    return ExecuteOneOf<MiNoop, MiArbCheck, MiBatchBufferEnd, MiBatchBufferStart, MiLoadRegisterImm,
                        MiLoadRegisterReg, MiMath, MiStoreRegisterMem, MiStoreDataImm, PipeControl,
                        PipelineSelect, StateBaseAddress, StateSip, GpgpuCsrBaseAddress,
                        MediaVfeState, MediaCurbeLoad, MediaInterfaceDescriptorLoad,
                        MediaStateFlush, GpgpuWalker, Primitive>(packed);
  }

  absl::Status Inspect(const Layout& layout, const void* packed) {
    if (HasReservedBits(layout, packed)) {
      return CommandFault("reserved-bits", "one is set in ", Describe(layout, packed));
    }
    if (records_forms()) engine_.report->AddFields(layout, packed);
    return absl::OkStatus();
  }

  // The host polls such writes, so each is atomic and follows everything before it.
  template <typename T>
  absl::Status Store(uint64_t address, T value) {
    const Mapping* mapping = memory_.Find(address);
    if (mapping == nullptr || !mapping->writable) {
      return CommandFault("unmapped-address", "0x", absl::Hex(address), " is not writable");
    }
    if (address % sizeof(T) != 0) {
      return CommandFault("alignment", "a qword is written at 0x", absl::Hex(address));
    }
    if (engine_.report) engine_.report->Write();
    __atomic_store_n(reinterpret_cast<T*>(memory_.From(address).data()), value, __ATOMIC_RELEASE);
    return absl::OkStatus();
  }

  absl::Status RequireGpgpu() const {
    if (state_.pipeline == Pipeline::kGpgpu) return absl::OkStatus();
    return CommandFault("missing-state", "the GPGPU pipeline has not been selected");
  }

  absl::Status RequireFlushedPipeline() const {
    RETURN_IF_ERROR(state_.hazards.RequireIdle());
    return state_.pipeline == Pipeline::kGpgpu ? state_.hazards.RequireRenderTargetFlush()
                                               : absl::OkStatus();
  }

  // No batch is really preempted, so the state for that is accepted and not kept.
  absl::Status Do(const MiNoop&) { return absl::OkStatus(); }
  absl::Status Do(const MiArbCheck&) { return absl::OkStatus(); }
  absl::Status Do(const StateSip&) { return absl::OkStatus(); }
  absl::Status Do(const GpgpuCsrBaseAddress&) { return RequireFlushedPipeline(); }

  absl::Status Do(const MiBatchBufferStart& command) {
    if (!command.per_process) return CommandFault("privileged", "a batch in the global GTT");
    if (command.predicated || command.add_offset || command.resource_streamer) {
      return NotModelled("a predicate, an offset or the resource streamer");
    }
    if (command.second_level) {
      if (return_address_) return CommandFault("batch-nesting", "there are only two levels");
      return_address_ = next_;
    }
    next_ = command.address;
    return absl::OkStatus();
  }

  absl::Status Do(const MiBatchBufferEnd&) {
    ended_ = !return_address_;
    next_ = std::exchange(return_address_, std::nullopt).value_or(0);
    return absl::OkStatus();
  }

  absl::StatusOr<uint32_t> ReadRegister(uint32_t offset) {
    if (records_forms()) engine_.report->Add(FormatText("field:register.read=%#x", offset));
    const auto [low, high] = std::bit_cast<std::array<uint32_t, 2>>(engine_.clock.Ticks());
    if (offset == kTimestampRegister || offset == kContextTimestampRegister) return low;
    if (offset == kTimestampRegister + kDwordBytes) return high;
    if (const uint32_t* value = state_.registers.Find(offset)) return *value;
    return CommandFault("unknown-register", "a read of 0x", absl::Hex(offset));
  }

  // Of the registers that only some generations have.
  bool Has(uint32_t offset) const {
    if (offset == kPreemptionControlRegister) return gen().has_preemption;
    if (offset != kThreadArbitrationRegister && offset != kRowArbitrationRegister &&
        offset != kDataPortModeRegister)
      return true;
    return std::ranges::count(gen().opening_registers, offset, &RegisterValue::offset) != 0;
  }

  absl::Status WriteRegister(uint32_t offset, uint32_t value) {
    if (records_forms()) engine_.report->Add(FormatText("field:register.written=%#x", offset));
    if (std::ranges::count(kDrawTuningRegisters, offset) != 0) return absl::OkStatus();
    if (offset == kUnusedPreemptionRegister && !gen().has_preemption) return absl::OkStatus();
    uint32_t* target = state_.registers.Find(offset);
    if (target == nullptr || !Has(offset))
      return CommandFault("unknown-register", "a write to 0x", absl::Hex(offset));
    *target = value;
    switch (offset) {
      case kL3ControlRegister:
        RETURN_IF_ERROR(state_.hazards.RequireIdle());
        return Inspect(L3Control::kLayout, &value);
      case kPreemptionControlRegister:
        return Inspect(PreemptionControl::kLayout, &value);
      case kThreadArbitrationRegister:
        return Inspect(ThreadArbitration::kLayout, &value);
      case kRowArbitrationRegister:
        return Inspect(RowArbitration::kLayout, &value);
      case kDataPortModeRegister:
        return Inspect(DataPortMode::kLayout, &value);
      default:
        return absl::OkStatus();
    }
  }

  absl::Status Do(const MiLoadRegisterImm& command) {
    if (command.byte_write_disables != 0) return NotModelled("a partial register write");
    return WriteRegister(command.register_offset, command.value);
  }

  absl::Status Do(const MiLoadRegisterReg& command) {
    ASSIGN_OR_RETURN(const uint32_t value, ReadRegister(command.source_offset));
    return WriteRegister(command.destination_offset, value);
  }

  absl::Status Do(const MiMath& command) { return state_.registers.Calculate(command); }

  absl::Status Do(const MiStoreRegisterMem& command) {
    if (command.global_address) return CommandFault("privileged", "a write to the global GTT");
    if (command.predicated) return NotModelled("a predicate");
    ASSIGN_OR_RETURN(const uint32_t value, ReadRegister(command.register_offset));
    return Store(command.address, value);
  }

  absl::Status Do(const MiStoreDataImm& command) {
    if (command.global_address) return CommandFault("privileged", "a write to the global GTT");
    if (command.core_mode) return NotModelled("core mode");
    if (command.store_qword != (command_.size() > MiStoreDataImm::kBytes)) {
      return CommandFault("command-length", "it does not match the size of the data");
    }
    if (!command.store_qword) return Store(command.address, command.value);
    uint64_t value;
    std::memcpy(&value, command_.last(sizeof value).data(), sizeof value);
    return Store(command.address, value);
  }

  absl::Status Do(const PipeControl& command) {
    RETURN_IF_ERROR(state_.hazards.PipeControl(command, gen().faults));
    if (command.media_state_clear) state_.front_end.reset();
    if (command.post_sync_to_register) return NotModelled("a post-sync write to a register");
    if (command.post_sync == PostSync::kNone) return absl::OkStatus();
    if (command.global_address || command.store_data_index) {
      return CommandFault("privileged", "a write to the global GTT or the status page");
    }
    if (command.post_sync == PostSync::kWriteDepthCount) return NotModelled("the depth count");
    const bool timestamp = command.post_sync == PostSync::kWriteTimestamp;
    return Store(command.address, timestamp ? engine_.clock.Ticks() : command.immediate);
  }

  absl::Status Do(const PipelineSelect& command) {
    if (gen().has_pipeline_select_masks && command.pipeline_mask != kWholePipelineMask) {
      if (command.pipeline == state_.pipeline) return absl::OkStatus();
      return CommandFault("pipeline-select-mask", "without its mask bits the selection is ignored");
    }
    if (command.pipeline != Pipeline::kGpgpu && command.pipeline != Pipeline::k3d) {
      return NotModelled("the media pipeline");
    }
    RETURN_IF_ERROR(RequireFlushedPipeline());
    state_.pipeline = command.pipeline;
    return absl::OkStatus();
  }

  absl::Status Do(const StateBaseAddress& command) {
    RETURN_IF_ERROR(RequireFlushedPipeline());
    for (uint32_t mocs : {command.general_mocs, command.stateless_mocs, command.surface_mocs,
                          command.dynamic_mocs, command.indirect_mocs, command.instruction_mocs}) {
      RETURN_IF_ERROR(CheckMocs(mocs, gen(), strict()));
    }
    if (command.bindless_modify) RETURN_IF_ERROR(CheckMocs(command.bindless_mocs, gen(), strict()));
    if (strict() && !gen().shares_cache_with_processor &&
        command.stateless_mocs == gen().mocs.full) {
      return CommandFault("mocs-snooping",
                          "on this part, full caching ignores that a page is snooped");
    }
    const std::pair before(state_.surface_state_base, state_.dynamic_state.base);
    if (command.general_modify) state_.general_state.base = command.general_base;
    if (command.surface_modify) state_.surface_state_base = command.surface_base;
    if (command.dynamic_modify) state_.dynamic_state.base = command.dynamic_base;
    if (command.indirect_modify) state_.indirect_objects.base = command.indirect_base;
    if (command.instruction_modify) state_.instructions.base = command.instruction_base;
    if (command.general_size_modify) state_.general_state.size_bytes = command.general_size_bytes;
    if (command.dynamic_size_modify) state_.dynamic_state.size_bytes = command.dynamic_size_bytes;
    if (command.indirect_size_modify) {
      state_.indirect_objects.size_bytes = command.indirect_size_bytes;
    }
    if (command.instruction_size_modify) {
      state_.instructions.size_bytes = command.instruction_size_bytes;
    }
    if (before != std::pair(state_.surface_state_base, state_.dynamic_state.base)) {
      state_.hazards.MoveStateHeaps();
    }
    return absl::OkStatus();
  }

  absl::Status Do(const MediaVfeState& command) {
    RETURN_IF_ERROR(RequireGpgpu());
    RETURN_IF_ERROR(state_.hazards.RequireStall());
    if (command.scoreboard) return NotModelled("the scoreboard");
    if (ScratchBytesOf(command.scratch_code) > kMaxScratchBytes) {
      return CommandFault("front-end-limit", "a thread's scratch space is over 2 MB");
    }
    const uint32_t threads = engine_.part.topology.eus() * gen().thread_numbers_per_eu;
    if (strict() && command.max_threads > threads) {
      return CommandFault("front-end-limit", command.max_threads, " threads on a part with ",
                          threads);
    }
    if (command.urb_entries == 0) return CommandFault("front-end-limit", "there is no URB entry");
    state_.front_end = command;
    return absl::OkStatus();
  }

  absl::Status Do(const MediaCurbeLoad& command) {
    RETURN_IF_ERROR(RequireGpgpu());
    if (!state_.front_end ||
        command.length_bytes > state_.front_end->curbe_registers * kPayloadRegisterBytes) {
      return CommandFault("indirect-data", command.length_bytes,
                          " bytes do not fit the CURBE that MEDIA_VFE_STATE allocates");
    }
    ASSIGN_OR_RETURN(const auto data, ReadHeap(memory_, state_.dynamic_state, command.offset,
                                               command.length_bytes, "the CURBE's data"));
    state_.curbe.assign(data.begin(), data.end());
    return absl::OkStatus();
  }

  absl::Status Do(const MediaInterfaceDescriptorLoad& command) {
    RETURN_IF_ERROR(RequireGpgpu());
    RETURN_IF_ERROR(state_.hazards.LoadDescriptors());
    if (command.offset % kInterfaceDescriptorAlignmentBytes != 0 ||
        command.length_bytes % InterfaceDescriptor::kBytes != 0) {
      return CommandFault("alignment", command.length_bytes, " bytes of descriptors at offset ",
                          command.offset);
    }
    ASSIGN_OR_RETURN(const auto table, ReadHeap(memory_, state_.dynamic_state, command.offset,
                                                command.length_bytes, "the descriptor table"));
    state_.descriptors.clear();
    for (size_t offset = 0; offset < table.size(); offset += InterfaceDescriptor::kBytes) {
      RETURN_IF_ERROR(Inspect(InterfaceDescriptor::kLayout, &table[offset]));
      state_.descriptors.push_back(Unpack<InterfaceDescriptor>(&table[offset]));
    }
    return absl::OkStatus();
  }

  absl::Status Do(const MediaStateFlush&) {
    state_.hazards.MediaStateFlush();
    return RequireGpgpu();
  }

  absl::Status Do(const GpgpuWalker& command) {
    RETURN_IF_ERROR(RequireGpgpu());
    ASSIGN_OR_RETURN(Dispatch dispatch, ResolveWalker(command, state_, memory_, engine_.part));
    if (strict()) RETURN_IF_ERROR(CheckPreemption());
    dispatch.check_accesses = engine_.configuration.check_accesses;
    RunRecord record;
    RETURN_IF_ERROR(RunWalker(dispatch, record));
    if (engine_.report) Count(record);
    RETURN_IF_ERROR(InspectSurfaces(dispatch, record.footprint));
    RETURN_IF_ERROR(InspectSamplers(dispatch, record.footprint));
    return state_.hazards.Walker(dispatch.instructions.base + dispatch.kernel_offset,
                                 record.code_hash, record.footprint);
  }

  // The rules on stalls and caches are the GPGPU pipeline's, so a draw is not held to them.
  absl::Status Do(const Primitive& command) {
    // Nothing here is ever compressed, so there is nothing to resolve.
    if (state_.draw.Get<PixelShader>().resolve != 0) return absl::OkStatus();
    std::vector<std::byte> payload;
    ASSIGN_OR_RETURN(const Dispatch dispatch,
                     ResolveDraw(command, state_, memory_, engine_.part, payload));
    RunRecord record;
    RETURN_IF_ERROR(engine_.executor.Run(dispatch, Options(), record));
    if (engine_.report) Count(record);
    return InspectSurfaces(dispatch, record.footprint);
  }

  RunOptions Options() const {
    return {.engine = ChoiceOf(engine_.configuration.engine),
            .record_forms = records_forms(),
            .cancel = &cancelled_};
  }

  absl::Status CheckPreemption() const {
    if (state_.registers.preemption() != Preemption::kThreadGroup ||
        !(state_.registers.l3_sequencer() & kL3ReadOnlyPerformanceDisable) ||
        kPciRevision >= engine_.part.platform.first_revision_to_preempt_read_write_images) {
      return absl::OkStatus();
    }
    return CommandFault(
        "preemption-level",
        "this part cannot yield between the groups of a kernel that rereads an image");
  }

  absl::Status RunWalker(Dispatch& dispatch, RunRecord& record) {
    const size_t place = walkers_++;
    const bool is_checked = checks_ != nullptr && place < checks_->walkers.size();
    hardware::WalkerChecks* const checks = is_checked ? &checks_->walkers[place] : nullptr;
    RunOptions options = Options();
    if (is_checked) {
      if (checks->bounds) dispatch.bounds = &*checks->bounds;
      dispatch.goes_on_after_findings = checks->goes_on_after_findings;
      options.record_costs = checks->wants_costs;
    }
    const Preemption preemption = state_.registers.preemption();
    timer_.Prepare(dispatch, preemption, options);
    absl::Status status = engine_.executor.Run(dispatch, options, record);
    status = timer_.Charge(dispatch, preemption, record, std::move(status));
    if (is_checked) checks->findings = std::move(record.findings);
    if (options.record_costs) checks->costs = record.costs;
    if (is_checked && !status.ok()) {
      checks_->faulting_walker = place;
      checks_->thread_fault = record.thread_fault;
    }
    return status;
  }

  // Only the run tells which entries of these tables are in use.
  absl::Status InspectSurfaces(const Dispatch& dispatch, const Footprint& footprint) {
    const Heap heap = {dispatch.surface_state_base, kMaxHeapBytes};
    auto left = footprint.surfaces_used;
    for (size_t index = 0; left.any(); ++index, left >>= 1) {
      if (!left[0]) continue;
      ASSIGN_OR_RETURN(
          const auto entry,
          ReadHeap(memory_, heap, dispatch.binding_table_offset + index * BindingTableEntry::kBytes,
                   BindingTableEntry::kBytes, "the binding table"));
      ASSIGN_OR_RETURN(
          const auto packed,
          ReadHeap(memory_, heap, Unpack<BindingTableEntry>(entry.data()).surface_state_offset,
                   SurfaceState::kBytes, "a surface's state"));
      RETURN_IF_ERROR(Inspect(SurfaceState::kLayout, packed.data()));
    }
    return absl::OkStatus();
  }

  absl::Status InspectSamplers(const Dispatch& dispatch, const Footprint& footprint) {
    for (size_t index = 0; index < footprint.samplers_used.size(); ++index) {
      if (!footprint.samplers_used[index]) continue;
      ASSIGN_OR_RETURN(const auto packed,
                       ReadHeap(memory_, dispatch.dynamic_state,
                                dispatch.sampler_state_offset + index * SamplerState::kBytes,
                                SamplerState::kBytes, "a sampler's state"));
      RETURN_IF_ERROR(Inspect(SamplerState::kLayout, packed.data()));
    }
    return absl::OkStatus();
  }

  void Count(const RunRecord& record) {
    Report& report = *engine_.report;
    report.Add("dispatches");
    report.Add("translated_dispatches", record.translated);
    report.Add("threads", record.threads);
    report.Add("bytes_written", record.footprint.bytes_written);
    if (!records_forms()) return;
    report.Add("instructions", record.instructions);
    report.Add("instruction_channels", record.instruction_channels);
    report.Add("messages", record.messages);
    hardware::InstructionCost total;
    for (const hardware::InstructionCost& cost : record.costs) {
      total.issue_cycles += cost.issue_cycles;
      total.cache_lines += cost.cache_lines;
      total.spill_bytes += cost.spill_bytes;
    }
    report.Add("issue_cycles", total.issue_cycles);
    report.Add("cache_lines", total.cache_lines);
    report.Add("local_bank_turns", record.local_bank_turns);
    for (size_t i = 0; i < record.critical_path.size(); ++i) {
      report.Add(FormatText("critical_path_%d", isa::kMemoryLatencies[i]), record.critical_path[i]);
    }
    report.Add("scratch_message_bytes", total.spill_bytes);
    for (const std::string& form : record.new_forms) report.AddForm(form);
  }

  const RenderEngine& engine_;
  ContextState& state_;
  const AddressSpace& memory_;
  BatchChecks* const checks_;
  BatchTimer& timer_;
  size_t walkers_ = 0;
  const std::atomic<bool>& cancelled_;
  uint64_t next_;
  std::optional<uint64_t> return_address_;
  bool ended_ = false;
  const Layout* layout_ = nullptr;  // Of the command that is running.
  std::span<const std::byte> command_;
};

}  // namespace

absl::Status RunBatch(const RenderEngine& engine, ContextState& state, const AddressSpace& memory,
                      uint64_t start_address, BatchChecks* checks, BatchTimer& timer,
                      const std::atomic<bool>& cancelled) {
  return BatchRun(engine, state, memory, start_address, checks, timer, cancelled).Run();
}

}  // namespace cruller::simulator
