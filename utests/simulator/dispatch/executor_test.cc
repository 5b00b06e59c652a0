// Whole dispatches: payloads, barriers, host threads, the choice of engine, and the EU's rules.
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <thread>

#include "gtest/gtest.h"
#include "utests/simulator/eu/machine.h"

namespace cruller::simulator {
namespace {

// Each moves one dword, at the byte address in r20, to or from r21.
const std::string kStore = "\n (W) sends (1) null r20 r21 0x4C 0x02026EFF \n";
const std::string kStoreLocal = "\n (W) sends (1) null r20 r21 0x4C 0x02026EFE \n";
const std::string kLoadLocal = "\n (W) send (1) r21 r20 0xC 0x02106EFE \n";

const std::string kSignal = R"(
  (W) and (8) r9:ud r0.2<0;1,0>:ud 0x8F000000:ud
  (W) mov (1) n0:ud 0:ud {Switch}
  (W) send (1) null r9 0x3 0x02000004
)";
const std::string kBarrier = kSignal + "(W) wait (1) n0:ud \n";
const std::string kEndless = "top: \n (W) jmpi (1) top";

class ExecutorTest : public testing::Test, protected Machine {
 protected:
  using Machine::Run;

  ExecutorTest() : Machine(nullptr, 4) {}

  // Thread t has t in r1.0.
  void UseThreads(uint32_t count) {
    per_thread_.assign(count * 8, 0);
    for (uint32_t t = 0; t < count; ++t) per_thread_[t * 8] = t;
    dispatch.threads_per_group = count;
    dispatch.per_thread_data = std::as_bytes(std::span(per_thread_));
    dispatch.barrier_enabled = true;
    dispatch.local_memory_bytes = 1024;
  }

  std::vector<uint32_t> Data(int count) const { return {data.begin(), data.begin() + count}; }

  // For a kernel that only the manual objects to.
  void ExpectStrictFault(const std::string& text, const std::string& rule) {
    dispatch.strictness = Strictness::kHardware;
    EXPECT_EQ(BrokenRule(text), "");
    dispatch.strictness = Strictness::kManual;
    EXPECT_EQ(BrokenRule(text), rule);
  }

  std::vector<uint32_t> per_thread_;
};

TEST_F(ExecutorTest, EveryGroupRunsOnceWithItsIds) {
  dispatch.group_start = {1, 2, 3};
  dispatch.group_end = {21, 12, 13};
  ASSERT_EQ(BrokenRule(R"(
    (W) shl (1) r20:ud r0.7:ud 4:uw
    (W) add (1) r20:ud r20:ud r0.6:ud
    (W) shl (1) r20:ud r20:ud 5:uw
    (W) add (1) r20:ud r20:ud r0.1:ud
    (W) shl (1) r20:ud r20:ud 2:uw
    (W) send (1) null r20 0xC 0x020095FF)"),
            "");
  for (uint32_t i = 0; i < data.size(); ++i) {
    const uint32_t x = i % 32;
    const uint32_t y = i / 32 % 16;
    const uint32_t z = i / 512;
    ASSERT_EQ(data[i], x >= 1 && x < 21 && y >= 2 && y < 12 && z >= 3 && z < 13) << i;
  }
  EXPECT_EQ(record.threads, 2000);
}

TEST_F(ExecutorTest, PayloadAndMasks) {
  UseThreads(3);
  const std::vector<uint32_t> shared(8, 0x10000);
  dispatch.cross_thread_data = std::as_bytes(std::span(shared));
  dispatch.last_thread_mask = 0x7;
  ASSERT_EQ(BrokenRule("(W) shl (1) r20:ud r1:ud 2:uw \n (W) add (1) r21:ud ce0:ud r2:ud" + kStore),
            "");
  EXPECT_EQ(Data(3), (std::vector<uint32_t>{0x1FFFF, 0x1FFFF, 0x10007}));
}

TEST_F(ExecutorTest, BarrierOrdersLocalMemory) {
  UseThreads(4);
  dispatch.strictness = Strictness::kManual;
  ASSERT_EQ(BrokenRule("(W) shl (1) r20:ud r1:ud 2:uw \n (W) add (1) r21:ud r1:ud 10:uw" +
                       kStoreLocal + kBarrier + "(W) xor (1) r20:ud r20:ud 12:uw" + kLoadLocal +
                       kBarrier + "(W) xor (1) r20:ud r20:ud 12:uw" + kStore),
            "");
  EXPECT_EQ(Data(4), (std::vector<uint32_t>{13, 12, 11, 10}));
}

TEST_F(ExecutorTest, AThreadMaySpinOnALaterOne) {
  UseThreads(2);
  ASSERT_EQ(BrokenRule("(W) mov (1) r20:ud 0:uw \n (W) mov (1) r21:ud r1:ud" + kStoreLocal +
                       "spin:" + kLoadLocal +
                       "(W) cmp (1) (eq)f0.0 null:d r21:d 0:w \n (W&f0.0) jmpi (1) spin" + kStore),
            "");
  EXPECT_EQ(data[0], 1);
}

TEST_F(ExecutorTest, ReusedKernelMemoryRunsTheNewCode) {
  for (uint32_t value : {1, 2, 1}) {
    const uint64_t last_hash = record.code_hash;
    ASSERT_EQ(BrokenRule("(W) mov (1) r20:ud 0:uw \n (W) mov (1) r21:ud " + std::to_string(value) +
                         ":ud" + kStore),
              "");
    EXPECT_EQ(data[0], value);
    EXPECT_NE(record.code_hash, last_hash);
  }
}

TEST_F(ExecutorTest, CancellationEndsAnEndlessKernel) {
  std::atomic<bool> cancel = false;
  options.cancel = &cancel;
  dispatch.group_end = {100, 1, 1};
  Load(kEndless);
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    cancel = true;
  });
  EXPECT_TRUE(absl::IsCancelled(Run()));
}

TEST_F(ExecutorTest, IgnoresAndKeepsTheCallersFloatModes) {
  constexpr unsigned kFlushAndRoundUp = _MM_FLUSH_ZERO_ON | _MM_ROUND_UP;
  const unsigned normal = _mm_getcsr();
  _mm_setcsr(normal | kFlushAndRoundUp);
  EXPECT_EQ(BrokenRule("(W) or (1) cr0.0:ud cr0.0:ud 0x80:uw {Switch} \n"
                       "(W) mov (1) r20:ud 0:uw \n (W) mov (1) r21:f 0x00800001:f \n"
                       "(W) mul (1) r21:f r21:f 0.5:f" +
                       kStore),
            "");
  EXPECT_EQ(_mm_getcsr() & kFlushAndRoundUp, kFlushAndRoundUp);
  _mm_setcsr(normal);
  EXPECT_EQ(data[0], 0x00400000);
}

TEST_F(ExecutorTest, RunsInTheChildOfAFork) {
  dispatch.group_end = {5000, 1, 1};
  ASSERT_EQ(BrokenRule(""), "");
  const pid_t child = fork();
  if (child == 0) _exit(Run().ok() && record.threads == 10000 ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(ExecutorTest, CountsWhatRan) {
  options.record_forms = true;
  dispatch.group_end = {3, 1, 1};
  ASSERT_EQ(BrokenRule("(W) jmpi (1) end \n mul (8) r2:f r2:f r2:f \n end:"), "");
  EXPECT_EQ(record.instructions, 9);
  EXPECT_EQ(record.instruction_channels, 3 * 17);
  EXPECT_EQ(record.messages, 3);
}

TEST_F(ExecutorTest, TheCriticalPathWaitsForOperands) {
  options.record_forms = true;
  dispatch.group_end = {1, 1, 1};
  const auto path_with = [&](const std::string& source) {
    record = {};
    EXPECT_EQ(BrokenRule("mul (8) r2:f r0:f r0:f \n mul (8) r3:f r0:f " + source + ":f"), "");
    return record.critical_path[0];
  };
  const uint64_t apart = path_with("r0");
  EXPECT_EQ(path_with("r2"), apart + 14 - 2);
}

TEST_F(ExecutorTest, UnknownCodeIsAFault) {
  Load("nop");
  EXPECT_TRUE(Run().message().find("illegal-instruction") == 0);
  code[0] = std::byte{0x7D};
  EXPECT_TRUE(Run().message().find("unknown-instruction") == 0);
  EXPECT_EQ(BrokenRule("send (8) null r0 0xC 0x0207C000"), "unknown-message");
  EXPECT_EQ(BrokenRule("(W) mov (1) r2:d 4:w \n (W) jmpi (1) r2:d"), "jump-target");
}

TEST_F(ExecutorTest, RestrictionsFollowThePartAndTheTier) {
  ExpectStrictFault("mov (16) r2:d r2:uw", "halves-overlap");
  EXPECT_EQ(BrokenRule("mov (4) r2:q r3:d"), "");
  dispatch.gen = &hardware::kGen9LowPower;
  EXPECT_EQ(BrokenRule("mov (4) r2:q r3:d"), "low-power-wide-region");
}

TEST_F(ExecutorTest, EndOfThreadPayloadMustBeWrittenUnmasked) {
  const std::string masked = "mov (8) r126:ud r0:ud \n (W) send (8) null r126 0x7 0x02000010 {EOT}";
  dispatch.last_thread_mask = 0x1;
  EXPECT_EQ(BrokenRule(masked), "end-of-thread-header");
  dispatch.last_thread_mask = 0x7F;
  ExpectStrictFault(masked, "end-of-thread-header");
}

TEST_F(ExecutorTest, RegistersStartAsJunk) {
  ASSERT_EQ(BrokenRule("(W) mov (1) r20:ud 0:uw" + kStore), "");
  EXPECT_NE(data[0], 0);
  ExpectStrictFault("(W) add (1) r20:ud r50:ud 4:uw" + kStore, "undefined-register");
  ExpectStrictFault("cmp (16) (eq)f0.0 null:d r50:d 0:w \n (f0.0) if (16) 16 16 \n endif (16) 16",
                    "undefined-flag");
  ExpectStrictFault("madm (8) r2:f r0:f r0:f r0.mme1:f", "undefined-mme");
}

TEST_F(ExecutorTest, AnyAndAllSeeDisabledChannels) {
  dispatch.last_thread_mask = 0xFF;
  const std::string test =
      "cmp (16) (eq)f0.0 null:d r0<0;1,0>:d 0:w \n (W&f0.0.any16h) jmpi (1) 16";
  ExpectStrictFault(test, "undefined-flag");
  EXPECT_EQ(BrokenRule("(W) mov (1) f0:uw 0:uw \n" + test), "");
}

TEST_F(ExecutorTest, JumpingOverAJoinLosesChannels) {
  ExpectStrictFault(R"(
    (W) mov (1) f0:uw 1:uw
    (f0.0) goto (16) join join
    (W) jmpi (1) 32
    join:
    join (16) 16)",
                    "channel-left-waiting");
}

TEST_F(ExecutorTest, BarrierRules) {
  EXPECT_EQ(BrokenRule(kBarrier), "barrier-disabled");
  UseThreads(2);
  const std::string send_and_wait =
      "\n (W) mov (1) n0:ud 0:ud {Switch} \n (W) send (1) null r9 0x3 0x02000004 \n (W) wait (1) "
      "n0:ud";
  EXPECT_EQ(BrokenRule("(W) and (8) r9:ud r0.2<0;1,0>:ud 0x0F000000:ud" + send_and_wait),
            "barrier-id");
  EXPECT_EQ(BrokenRule(kSignal), "barrier-without-wait");
  EXPECT_EQ(BrokenRule(kSignal + kBarrier), "barrier-without-wait");
  EXPECT_EQ(BrokenRule("(W) cmp (1) (eq)f0.0 null:d r1:d 0:w \n (W&f0.0) jmpi (1) end" + kBarrier +
                       "end:"),
            "divergent-barrier");
  ExpectStrictFault("(W) mov (8) r9:ud r0:ud" + send_and_wait, "barrier-id");
}

TEST_F(ExecutorTest, CheckedModeNamesTheWorkItemThatMissesABarrier) {
  UseThreads(1);
  Load("(W) mov (1) f0:uw 0xFFDF:uw \n (f0.0) if (16) end end" + kBarrier +
       "end: \n endif (16) 16" + kEndOfThread);
  EXPECT_TRUE(Run().ok());
  dispatch.check_accesses = true;
  EXPECT_NE(Run().message().find("work-item 5 of group (0, 0, 0)"), std::string::npos);
}

TEST_F(ExecutorTest, PrefetchMustStayInTheBuffer) {
  dispatch.kernel_offset = kCodeBytes - 512 - 64;
  EXPECT_EQ(BrokenRule(""), "");
  dispatch.kernel_offset = kCodeBytes - 512;
  EXPECT_EQ(BrokenRule(""), "");
  dispatch.strictness = Strictness::kManual;
  EXPECT_EQ(BrokenRule(""), "kernel-prefetch");
}

TEST_F(ExecutorTest, ThreadsUseTheHighestScratchSlots) {
  const std::string spill = "(W) mov (8) r3:ud 7:uw \n (W) sends (8) null r0 r3 0x4A 0x020E0000";
  dispatch.scratch_bytes_per_thread = 1024;
  ASSERT_EQ(BrokenRule(spill), "");
  EXPECT_EQ(data[63 * 256], 7);
  dispatch.scratch_slots = 65;
  EXPECT_EQ(BrokenRule(spill), "scratch-slots");
}

TEST_F(ExecutorTest, ImpossibleShapesAreFaults) {
  const std::vector<std::byte> too_much(4096);
  dispatch.cross_thread_data = too_much;
  EXPECT_EQ(BrokenRule(""), "payload-size");
  dispatch.threads_per_group = 65;
  EXPECT_EQ(BrokenRule(""), "group-shape");
}

// Counts the groups that it is given, and runs none.
class CountingTranslator : public Translator {
 public:
  struct Counter : Translation {
    absl::Status Run(Group&, absl::FunctionRef<GroupRange()> next,
                     const std::atomic<bool>*) const override {
      for (GroupRange range = next(); range.count != 0; range = next()) groups += range.count;
      return absl::OkStatus();
    }
    mutable std::atomic<uint64_t> groups = 0;
  };

  std::shared_ptr<const Translation> Find(const std::shared_ptr<const Kernel>&,
                                          const Dispatch&) override {
    return translations > 0 && refusal.ok() ? counter : nullptr;
  }
  absl::StatusOr<std::shared_ptr<const Translation>> Translate(const std::shared_ptr<const Kernel>&,
                                                               const Dispatch&) override {
    ++translations;
    if (!refusal.ok()) return refusal;
    return counter;
  }

  std::shared_ptr<Counter> counter = std::make_shared<Counter>();
  int translations = 0;
  absl::Status refusal;
};

class EngineChoiceTest : public testing::Test {
 protected:
  bool Translated(uint32_t groups) {
    machine_.record = {};
    machine_.dispatch.group_end[0] = groups;
    EXPECT_EQ(machine_.BrokenRule(""), "");
    EXPECT_EQ(machine_.record.threads, groups);
    return machine_.record.translated;
  }

  CountingTranslator* translator_ = new CountingTranslator;
  Machine machine_{std::unique_ptr<Translator>(translator_), 2};
};

TEST_F(EngineChoiceTest, LargeDispatchesAreTranslated) {
  EXPECT_FALSE(Translated(10));
  EXPECT_TRUE(Translated(10'000'000));
  EXPECT_EQ(translator_->counter->groups, 10'000'000 - 1) << "the first group measures the work";
  EXPECT_TRUE(Translated(10));
  EXPECT_EQ(translator_->translations, 1);
}

TEST_F(EngineChoiceTest, ALargeDispatchWithALoopIsNotMeasuredFirst) {
  machine_.dispatch.group_end[0] = 1'000'000;
  EXPECT_EQ(machine_.BrokenRule("top: \n (W&f0.0) jmpi (1) 16 \n (W) jmpi (1) top"), "");
  EXPECT_EQ(translator_->counter->groups, 1'000'000);
}

TEST_F(EngineChoiceTest, ManySmallDispatchesAddUp) {
  int dispatches = 1;
  while (dispatches < 1000 && !Translated(500)) ++dispatches;
  EXPECT_GT(dispatches, 2);
  EXPECT_LT(dispatches, 1000);
}

TEST_F(EngineChoiceTest, AKernelThatRunsAgainIsTranslatedSooner) {
  EXPECT_FALSE(Translated(10'000));
  EXPECT_TRUE(Translated(10'000));
}

TEST_F(EngineChoiceTest, AForcedChoiceYieldsToChecks) {
  machine_.options.engine = EngineChoice::kTranslator;
  EXPECT_TRUE(Translated(1));
  machine_.dispatch.check_accesses = true;
  EXPECT_FALSE(Translated(1));
  machine_.dispatch.check_accesses = false;
  machine_.options.engine = EngineChoice::kInterpreter;
  EXPECT_FALSE(Translated(1));
}

TEST_F(EngineChoiceTest, WhatCannotBeTranslatedIsInterpreted) {
  machine_.options.engine = EngineChoice::kTranslator;
  translator_->refusal = absl::UnimplementedError("");
  EXPECT_FALSE(Translated(3));
  EXPECT_FALSE(Translated(3));
  EXPECT_EQ(translator_->translations, 1);
}

}  // namespace
}  // namespace cruller::simulator
