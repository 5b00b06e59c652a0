// Each rule of the command streamer is broken here, and its fault seen in the right tier.
#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "hardware/state/mocs.h"
#include "utests/simulator/streamer/rig.h"

namespace cruller::simulator {
namespace {

using namespace hardware;
using enum TestKernel;
using Script = void (*)(Rig&);

constexpr PipeControl kInvalidateTextures = {.texture_cache_invalidate = true,
                                             .command_streamer_stall = true};

PipeControl Signal(const Rig& rig) {
  return {.post_sync = PostSync::kWriteImmediate,
          .command_streamer_stall = true,
          .address = rig.data.address + 8,
          .immediate = 5};
}

// The rule that the script's last batch breaks.
std::string BrokenRule(bool strict, Script script) {
  Rig rig({.strict = strict});
  script(rig);
  rig.Drain();
  const std::string fault = rig.Run();
  return fault.substr(0, fault.find(':'));
}

#define EXPECT_RULES(lenient_rule, strict_rule, ...)               \
  do {                                                             \
    const Script script = [](Rig& rig) { __VA_ARGS__; };           \
    EXPECT_EQ(BrokenRule(/*strict=*/false, script), lenient_rule); \
    EXPECT_EQ(BrokenRule(/*strict=*/true, script), strict_rule);   \
  } while (false)
#define EXPECT_FAULT(rule, ...) EXPECT_RULES(rule, rule, __VA_ARGS__)
#define EXPECT_STRICT_FAULT(rule, ...) EXPECT_RULES("", rule, __VA_ARGS__)
#define EXPECT_NO_FAULT(...) EXPECT_RULES("", "", __VA_ARGS__)

TEST(Streamer, RunsAWalkerAndSignals) {
  Rig rig({.strict = true});
  rig.Start();
  rig.Walk(kWrite);
  rig.Drain();
  rig.Emit(Signal(rig));
  ASSERT_EQ(rig.Run(), "");
  EXPECT_EQ(rig.data.dwords()[0], kWrittenValue);
  EXPECT_EQ(rig.data.dwords()[2], 5u);
}

TEST(Streamer, StateLastsUntilAFault) {
  Rig rig({});
  rig.Start();
  ASSERT_EQ(rig.Run(), "");
  rig.Walk(kIdle);
  ASSERT_EQ(rig.Run(), "");
  rig.EmitDwords({0x7F000000});
  ASSERT_EQ(rig.Run().find("unknown-command: 0x7f000000"), 0u);
  rig.Walk(kIdle);
  EXPECT_EQ(rig.Run().find("missing-state"), 0u);
}

TEST(Streamer, ASecondLevelBatchReturns) {
  Rig rig({});
  constexpr size_t kCalleeDword = 256;
  rig.used_dwords = kCalleeDword;
  rig.Emit(MiStoreDataImm{.address = rig.data.address, .value = 1});
  rig.Emit(MiBatchBufferEnd{});
  rig.used_dwords = 0;
  rig.Emit(MiBatchBufferStart{
      .per_process = true, .second_level = true, .address = rig.batch.address + 4 * kCalleeDword});
  rig.Emit(MiStoreDataImm{.address = rig.data.address + 4, .value = 2});
  ASSERT_EQ(rig.Run(), "");
  EXPECT_EQ(rig.data.dwords()[0], 1u);
  EXPECT_EQ(rig.data.dwords()[1], 2u);
}

TEST(Streamer, ABatchCanSetOneBitOfARegister) {
  Rig rig({});
  using enum AluOpcode;
  using enum AluOperand;
  rig.Emit(MiLoadRegisterImm{.register_offset = kL3SequencerRegister, .value = 5});
  rig.Emit(MiLoadRegisterReg{kL3SequencerRegister, GeneralPurposeRegister(0)});
  rig.Emit(MiLoadRegisterImm{.register_offset = GeneralPurposeRegister(1), .value = 8});
  rig.Emit(MiMath{kLoad, kA, kR0, kLoad, kB, kR1, kOr, {}, {}, kStore, kR0, kAccumulator});
  rig.Emit(MiLoadRegisterReg{GeneralPurposeRegister(0), kL3SequencerRegister});
  rig.Emit(
      MiStoreRegisterMem{.register_offset = kL3SequencerRegister, .address = rig.data.address});
  ASSERT_EQ(rig.Run(), "");
  EXPECT_EQ(rig.data.dwords()[0], 13u);
}

TEST(Streamer, TimestampsLieBetweenReadsOfTheRegister) {
  Rig rig({});
  const auto now = [&] {
    drm_i915_reg_read read = {.offset = kTimestampRegister | I915_REG_READ_8B_WA};
    EXPECT_EQ(rig.client.Call(DRM_IOCTL_I915_REG_READ, read), 0);
    return read.val;
  };
  rig.Emit(PipeControl{.post_sync = PostSync::kWriteTimestamp, .address = rig.data.address});
  rig.Emit(
      MiStoreRegisterMem{.register_offset = kTimestampRegister, .address = rig.data.address + 8});
  const uint64_t before = now();
  ASSERT_EQ(rig.Run(), "");
  EXPECT_LE(before, rig.data.dwords()[0]);
  EXPECT_LE(rig.data.dwords()[0], rig.data.dwords()[2]);
  EXPECT_LE(rig.data.dwords()[2], now());
}

TEST(Streamer, TheReportCountsWorkCommandsAndFields) {
  const std::string path = testing::TempDir() + "report";
  Rig rig({.engine = Configuration::Engine::kInterpreter, .report_path = path});
  rig.Start();
  rig.Walk(kWrite);
  rig.Walk(kIdle);
  ASSERT_EQ(rig.Run(), "");
  std::map<std::string, uint64_t> counters;
  std::ifstream file(path);
  for (std::string name; file >> name;) file >> counters[name];
  EXPECT_EQ(counters["dispatches"], 2u);
  EXPECT_EQ(counters["bytes_written"], 4u);
  EXPECT_EQ(counters["command:GPGPU_WALKER"], 2u);
  EXPECT_EQ(counters["field:PIPELINE_SELECT.pipeline=2"], 1u);
  EXPECT_EQ(counters["instruction:mov_(8)_ud_ud"], 1u);
  EXPECT_EQ(counters["field:RENDER_SURFACE_STATE.format=511"], 1u);
}

TEST(Rules, Parsing) {
  EXPECT_FAULT("unknown-command", rig.EmitDwords({0x71000005}));
  EXPECT_FAULT("command-length", rig.EmitDwords({PipeControl::kHeader - 1, 0, 0, 0, 0}));
  EXPECT_FAULT("reserved-bits", rig.EmitDwords({PipeControl::kHeader, 1u << 31, 0, 0, 0, 0}));
  EXPECT_FAULT("unknown-register", rig.Emit(MiLoadRegisterImm{.register_offset = 0x2000}));
  EXPECT_FAULT("unknown-register",
               rig.EmitDwords({MiLoadRegisterImm::kHeader + 2, kL3ControlRegister, 0, 0x2000, 0}));
  EXPECT_FAULT("privileged", rig.Emit(MiStoreDataImm{.global_address = true}));
  EXPECT_FAULT("unmapped-address", rig.Emit(MiStoreDataImm{.address = 4096}));
  EXPECT_FAULT("unmapped-address", rig.Emit(MiBatchBufferStart{.per_process = true}));
  EXPECT_FAULT("batch-nesting",
               rig.Emit(MiBatchBufferStart{
                   .per_process = true, .second_level = true, .address = rig.batch.address}));
  EXPECT_FAULT("alignment", auto signal = Signal(rig); signal.address += 4; rig.Emit(signal));
  EXPECT_FAULT("not-modelled", rig.walker.predicated = true; rig.Start(); rig.Walk(kIdle));
}

TEST(Rules, Prefetch) {
  EXPECT_STRICT_FAULT("batch-prefetch", rig.used_dwords = (Rig::kBatchBytes - 256) / 4);
  EXPECT_STRICT_FAULT("batch-prefetch", rig.used_dwords = (Rig::kBatchBytes - 1024) / 4);
}

TEST(Rules, OnlySomePartsHave) {
  const auto fault_on = [](uint16_t pci_id, Script script) {
    Rig rig({.pci_id = pci_id, .strict = true});
    script(rig);
    rig.Drain();
    const std::string fault = rig.Run();
    return fault.substr(0, fault.find(':'));
  };
  const Script caches = [](Rig& rig) {
    rig.bases.stateless_mocs = kIndexedMocs.full;
    rig.Start();
  };
  EXPECT_EQ(fault_on(0x5916, caches), "");
  EXPECT_EQ(fault_on(kGeminiLakeId, caches), "mocs-snooping");

  const Script rereads_and_yields = [](Rig& rig) {
    rig.Start();
    MiLoadRegisterImm load = {.register_offset = kPreemptionControlRegister};
    const PreemptionControl control = {.preemption = Preemption::kThreadGroup,
                                       .preemption_mask = kWholePreemptionMask};
    EXPECT_TRUE(Pack(control, &load.value).ok());
    rig.Emit(load);
    rig.Emit(MiLoadRegisterImm{.register_offset = kL3SequencerRegister,
                               .value = kL3ReadOnlyPerformanceDisable});
    rig.Walk(kIdle);
  };
  EXPECT_EQ(fault_on(0x5916, rereads_and_yields), "");
  EXPECT_EQ(fault_on(0x1912, rereads_and_yields), "preemption-level");

  const Script prefetches = [](Rig& rig) {
    rig.descriptor.binding_table_prefetch_count = 1;
    rig.Start();
    rig.Walk(kIdle);
  };
  EXPECT_EQ(fault_on(0x5916, prefetches), "");
  EXPECT_EQ(fault_on(0x8A52, prefetches), "state-prefetch");

  const Script sends_gen9s_bases = [](Rig& rig) { rig.Emit(rig.bases); };
  EXPECT_EQ(fault_on(0x1616, sends_gen9s_bases), "command-length");
  EXPECT_EQ(fault_on(0x8A52, sends_gen9s_bases), "command-length");

  const Script yields = [](Rig& rig) {
    rig.Emit(MiLoadRegisterImm{.register_offset = kPreemptionControlRegister});
  };
  EXPECT_EQ(fault_on(0x5916, yields), "");
  EXPECT_EQ(fault_on(0x1616, yields), "unknown-register");
}

TEST(Rules, APartHasOnlyItsOwnAddresses) {
  for (const uint16_t pci_id : {0x22B0, 0x4E61}) {
    Client client({.pci_id = pci_id});
    EXPECT_EQ(client.Submit({client.Create(4096).entry()}, 0), EINVAL) << pci_id;
  }
}

TEST(Rules, State) {
  EXPECT_FAULT("pipeline-select-mask", rig.Emit(PipelineSelect{.pipeline = Pipeline::kGpgpu}));
  EXPECT_FAULT("missing-state", rig.Emit(rig.front_end));
  EXPECT_FAULT("missing-state", rig.Start(); rig.Emit(rig.walker));
  EXPECT_FAULT("mocs-index", rig.bases.stateless_mocs = 1; rig.Start());
  EXPECT_STRICT_FAULT("mocs-index", rig.bases.stateless_mocs = 0x78; rig.Start());
  EXPECT_STRICT_FAULT("front-end-limit", rig.front_end.max_threads = 169; rig.Start());
  EXPECT_FAULT("front-end-limit", rig.front_end.urb_entries = 0; rig.Start());
  EXPECT_FAULT("heap-bound", rig.bases.dynamic_size_bytes = 4096; rig.Start(); rig.Walk(kIdle));
  EXPECT_FAULT("group-shape", rig.walker.thread_width = 2; rig.Start(); rig.Walk(kIdle));
  EXPECT_FAULT("group-shape", rig.walker.thread_width = rig.descriptor.threads_per_group = 57;
               rig.descriptor.barrier = true; rig.Start(); rig.Walk(kIdle));
  EXPECT_FAULT("indirect-data", rig.descriptor.cross_thread_registers = 1; rig.Start();
               rig.Walk(kIdle));
}

void LoadCurbe(Rig& rig, uint32_t registers) {
  rig.descriptor.per_thread_registers = rig.front_end.curbe_registers = 2;
  rig.Start();
  rig.Emit(MediaCurbeLoad{.length_bytes = registers * kPayloadRegisterBytes});
}

TEST(Rules, TheCurbeStandsInForIndirectData) {
  EXPECT_NO_FAULT(LoadCurbe(rig, 2); rig.Walk(kIdle));
  EXPECT_FAULT("indirect-data", LoadCurbe(rig, 1); rig.Walk(kIdle));
  EXPECT_FAULT("indirect-data", LoadCurbe(rig, 3));
}

TEST(Rules, LocalMemory) {
  static constexpr L3Control kWithLocalMemory = {
      .local_memory = true, .urb_ways = 16, .shared_ways = 48};
  EXPECT_NO_FAULT(rig.descriptor.local_memory_code = 7; rig.LoadL3(kWithLocalMemory); rig.Start();
                  rig.Walk(kIdle));
  EXPECT_FAULT("local-memory-partition", rig.descriptor.local_memory_code = 7; rig.Start();
               rig.Walk(kIdle));
  EXPECT_FAULT("local-memory-size", rig.descriptor.local_memory_code = 16;
               rig.LoadL3(kWithLocalMemory); rig.Start(); rig.Walk(kIdle));
  EXPECT_FAULT("stall-before-state", rig.Start(); rig.Walk(kIdle); rig.LoadL3(kWithLocalMemory));
}

TEST(Rules, StallsAndFlushes) {
  EXPECT_NO_FAULT(rig.Start(); rig.Walk(kWrite); rig.Drain(); rig.Start());
  EXPECT_FAULT("stall-before-state", rig.Start(); rig.Walk(kIdle); rig.Emit(rig.front_end));
  EXPECT_FAULT("stall-before-state", rig.Start(); rig.Walk(kIdle); rig.Emit(rig.bases));
  EXPECT_FAULT("flush-before-state", rig.Start(); rig.Walk(kWrite); rig.Stall();
               rig.Emit(rig.bases));
  EXPECT_STRICT_FAULT("flush-before-state", rig.Start(); rig.Walk(kWrite); rig.Stall();
                      rig.Emit(rig.front_end));
  EXPECT_FAULT("stall-before-post-sync", rig.Start(); rig.Walk(kIdle); rig.Emit(Signal(rig)));
  EXPECT_STRICT_FAULT("flush-before-signal", rig.Start(); rig.Walk(kWrite); rig.Stall();
                      rig.Emit(Signal(rig)));
  EXPECT_STRICT_FAULT("render-target-flush", rig.Start(); rig.Walk(kIdle); rig.Stall();
                      rig.Emit(rig.bases));
  EXPECT_STRICT_FAULT("media-state-flush", rig.Start(); rig.Walk(kIdle);
                      rig.Emit(MediaInterfaceDescriptorLoad{32, 4096}));
  EXPECT_STRICT_FAULT("flush-before-end", rig.Start(); rig.Walk(kWrite);
                      rig.Emit(MiBatchBufferEnd{}));
  EXPECT_NO_FAULT(rig.Start(); rig.Walk(kWrite); rig.Stall(); rig.Walk(kRead));
  EXPECT_STRICT_FAULT("stall-between-walkers", rig.Start(); rig.Walk(kWrite); rig.Walk(kRead));
}

void ReplaceAKernelThatRan(Rig& rig) {
  rig.Start();
  rig.Walk(kIdle);
  rig.Drain();
  EXPECT_EQ(rig.Run(), "");
  rig.Install(kIdle, kRead);
}

void MoveTheSurfaceHeap(Rig& rig) {
  rig.Start();
  rig.Walk(kIdle);
  rig.Drain();
  rig.bases.surface_base += 4096;
  rig.Emit(rig.bases);
}

TEST(Rules, InstructionAndStateCaches) {
  EXPECT_STRICT_FAULT("instruction-cache", ReplaceAKernelThatRan(rig); rig.Walk(kIdle));
  EXPECT_NO_FAULT(ReplaceAKernelThatRan(rig);
                  rig.Emit(PipeControl{.instruction_cache_invalidate = true}); rig.Walk(kIdle));
  EXPECT_STRICT_FAULT("state-cache", MoveTheSurfaceHeap(rig); rig.Walk(kIdle));
  EXPECT_NO_FAULT(MoveTheSurfaceHeap(rig); rig.Emit(PipeControl{.state_cache_invalidate = true});
                  rig.Walk(kIdle));
}

void SampleThenWrite(Rig& rig) {
  rig.Start();
  rig.Walk(kSample);
  rig.Stall();
  rig.Walk(kWrite);
}

TEST(Rules, SamplerCache) {
  EXPECT_NO_FAULT(SampleThenWrite(rig); rig.Drain(); rig.Emit(kInvalidateTextures);
                  rig.Walk(kSample));
  EXPECT_FAULT("sampler-cache", SampleThenWrite(rig); rig.Drain(); rig.Walk(kSample));
  EXPECT_STRICT_FAULT("sampler-cache", SampleThenWrite(rig); rig.Emit(kInvalidateTextures);
                      rig.Drain(); rig.Walk(kSample));
  EXPECT_FAULT("sampler-cache-format", rig.Start(); rig.Walk(kSample); rig.Drain();
               rig.Walk(kSampleOtherFormat));
  EXPECT_NO_FAULT(rig.Start(); rig.Walk(kSample); rig.Drain(); rig.Emit(kInvalidateTextures);
                  rig.Walk(kSampleOtherFormat));
  EXPECT_STRICT_FAULT("stall-with-texture-invalidation",
                      rig.Emit(PipeControl{.texture_cache_invalidate = true}));
}

}  // namespace
}  // namespace cruller::simulator
