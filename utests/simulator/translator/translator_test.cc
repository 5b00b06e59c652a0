// Runs the same code on both engines, and compares all of memory.
#include "simulator/translator/translator.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>
#include <thread>

#include "absl/strings/str_format.h"
#include "hardware/isa/encoding.h"
#include "hardware/messages/message.h"
#include "simulator/dispatch/executor.h"
#include "utests/hardware/isa/parse.h"
#include "utests/simulator/translator/random_kernel.h"
#include "utests/simulator/units/bench.h"

namespace cruller::simulator {
namespace {

using absl::StrFormat;
using hardware::AddressMode;
using hardware::kLocalMemory;
using hardware::kStateless;
using hardware::Message;
using hardware::SamplerOperation;
using hardware::SurfaceType;
using hardware::Tiling;
using enum hardware::MessageKind;

constexpr uint32_t kOutput = 0x20000;  // Offsets in the bench's data.
constexpr uint32_t kCode = 0x38000;

// The payload's addresses are in `payload`, and its data in `data`.
std::string Send(const Message& message, int response, int payload, int data = 0,
                 const char* prefix = "") {
  const int data_registers = hardware::LayoutOf(message).data;
  const hardware::Descriptors descriptors = hardware::Encode(message, data_registers).value();
  return StrFormat("%s %s (%d) %s:w r%d %s 0x%x 0x%x\n", prefix,
                   data_registers != 0 ? "sends" : "send", message.lanes,
                   response != 0 ? StrFormat("r%d", response) : "null", payload,
                   data_registers != 0 ? StrFormat("r%d", data) : "", descriptors.extended,
                   descriptors.descriptor);
}

Message Dwords(bool write, uint8_t surface = kStateless) {
  return {.kind = kUntyped, .write = write, .surface = surface, .lanes = 16, .channels = 1};
}

// Each work-item moves a dword of each pair of registers, from or to a plane of its own.
std::string Transfer(bool write, int first, int end, uint32_t offset) {
  std::string text;
  for (int number = first; number < end; number += 2) {
    text += StrFormat("add (16) r8:ud r6:ud %d:ud\n", offset + 512 * number) +
            Send(Dwords(write), write ? 0 : number, 8, number);
  }
  return text;
}
std::string Load(int first, int end) { return Transfer(false, first, end, 0); }
std::string Save(int first, int end) { return Transfer(true, first, end, kOutput); }

// Replaces the NaNs in a pair of registers, whose bits the engines need not agree on.
std::string WithoutNans(int number, const char* type, int lanes) {
  return StrFormat(
      "(W) cmp (%1$d) (ne)f0.0 null:%2$s r%3$d:%2$s r%3$d:%2$s\n(W&f0.0) mov (%1$d) r%3$d:%2$s "
      "r5.0<0;1,0>:%2$s\n",
      lanes, type, number);
}

constexpr char kMeet[] = R"(
  (W) and (8) r9:ud r0.2<0;1,0>:ud 0x8F000000:ud
  (W) send (1) null r9 0x3 0x02000004
  (W) wait (1) n0:ud
)";

class Engines : public testing::Test, public Bench {
 protected:
  // Two groups of four SIMD16 threads. r2 gets the global ID, r6 four times that, and r5 zeros.
  Engines() {
    for (size_t i = 0; i < local_ids_.size(); ++i) local_ids_[i] = i;
    dispatch.strictness = Strictness::kHardware;
    dispatch.instructions = {kData + kCode, kDataBytes - kCode};
    dispatch.scratch_slots = 8;
    dispatch.local_memory_bytes = 1024;
    dispatch.barrier_enabled = true;
    dispatch.threads_per_group = 4;
    dispatch.simd_width = 16;
    dispatch.last_thread_mask = 0xFFFF;
    dispatch.group_end = {2, 1, 1};
    dispatch.per_thread_data = std::as_bytes(std::span(local_ids_));
    for (size_t offset = 0; offset < kCode; offset += 4) Put(offset, RandomDword());
  }

  uint32_t RandomDword() {
    constexpr uint32_t kEdges[] = {0,          1,          ~0U,        0x80000000,
                                   0x7FFFFFFF, 0x7F800000, 0x4F000000, 0x3F000000};
    const uint64_t bits = random_();
    if (bits % 4 == 0) return kEdges[bits / 4 % std::size(kEdges)];
    return bits % 4 == 1
               ? std::bit_cast<uint32_t>(static_cast<float>(static_cast<int16_t>(bits >> 8)) / 64)
               : bits >> 32;
  }

  absl::Status Run(const std::string& text, EngineChoice engine, RunRecord& record) {
    const std::string whole = R"(
      (W) mov (8) r5:ud 0:ud
      (W) shl (1) r4:ud r0.1:ud 6:uw
      add (16) r2:ud r4.0<0;1,0>:ud r1:uw
      shl (16) r6:ud r2:ud 2:uw
    )" + text + R"(
      (W) mov (8) r127:ud r0:ud
      (W) send (8) null r127 0x7 0x02000010 {EOT})";
    const absl::StatusOr<std::vector<std::byte>> code =
        isa::Assemble(isa::ParseProgram(whole), isa::kGen9, isa::Compaction::kOff);
    if (!code.ok()) return code.status();
    std::copy(code->begin(), code->end(), &data()[kCode]);
    return executor_.Run(dispatch, {.engine = engine, .cancel = &cancel_}, record);
  }

  // Code that spins writes a number of bytes that depends on the engine.
  testing::AssertionResult Agree(const std::string& text, bool spins = false) {
    const std::vector<std::byte> before(data().begin(), data().end());
    std::array<RunRecord, 2> records;
    std::array<std::vector<uint32_t>, 2> results;
    for (const int translate : {0, 1}) {
      const absl::Status status =
          Run(text, translate ? EngineChoice::kTranslator : EngineChoice::kInterpreter,
              records[translate]);
      if (!status.ok()) return testing::AssertionFailure() << status << "\n" << text;
      results[translate].resize(kCode / 4);
      std::memcpy(results[translate].data(), data().data(), kCode);
      std::copy(before.begin(), before.end(), data().begin());
    }
    if (!records[1].translated)
      return testing::AssertionFailure() << "it was not translated\n" << text;
    const auto [expected, got] =
        std::mismatch(results[0].begin(), results[0].end(), results[1].begin());
    if (expected != results[0].end()) {
      const size_t offset = 4 * (expected - results[0].begin());
      return testing::AssertionFailure() << StrFormat(
                 "at %#x (r%d of item %d, if saved): interpreted %#x, translated %#x\n%s", offset,
                 offset % kOutput / 1024 * 2, offset % 512 / 4, *expected, *got, text);
    }
    const uint64_t written = records[0].footprint.bytes_written;
    if (written != 0 && (spins || written == records[1].footprint.bytes_written))
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << written << " and " << records[1].footprint.bytes_written << " bytes written\n"
           << text;
  }

  void CompareRandomKernels(int count, int length, int depth) {
    // --gtest_shuffle and --gtest_repeat try others.
    const uint64_t first =
        uint64_t{1000} *
        (GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0);
    for (uint64_t seed = first; seed < first + count; ++seed) {
      dispatch.last_thread_mask = seed % 3 == 0 ? 0x07FF : 0xFFFF;
      // Channels that are not dispatched start with junk, which the engines need not agree on.
      std::string text = seed % 4 == 0 ? "" : "(W) or (1) cr0:ud cr0:ud 0x4C0:uw {Switch}\n";
      for (int number = kFirstInteger; number < kRandomRegistersEnd && seed % 3 == 0; number += 2) {
        text += StrFormat("(W) mov (16) r%d:ud 7:ud\n", number);
      }
      text += Load(kFirstInteger, kRandomRegistersEnd) +
              "(W) mov (1) f0:ud r10.0:ud\n(W) mov (1) f1:ud r12.1:ud\n" +
              RandomKernel(seed, length, depth) +
              "(f0.1) not (16) r10:ud r10:ud\n(f1.0) not (16) r12:ud r12:ud\n";
      // Registers that are not saved die early, which is what lets the translator drop masks.
      text += Save(kFirstInteger, seed % 2 == 0 ? kFirstFloat : kFirstInteger + 4);
      for (int number = kFirstFloat; number < kRandomRegistersEnd && seed % 2 == 0; number += 2) {
        text += number >= kFirstHalf
                    ? WithoutNans(number, "hf", 16) + WithoutNans(number + 1, "hf", 16)
                : number >= kFirstDouble ? WithoutNans(number, "df", 8)
                                         : WithoutNans(number, "f", 16);
        text += Save(number, number + 2);
      }
      EXPECT_TRUE(Agree(text)) << "seed " << seed;
    }
  }

  std::array<uint16_t, 64> local_ids_ = {};
  std::mt19937_64 random_{1};
  std::atomic<bool> cancel_ = false;
  Executor executor_{CreateTranslator("simulator/code_generator"), 1};
};

TEST_F(Engines, AgreeOnRandomArithmetic) { CompareRandomKernels(12, 40, 0); }
TEST_F(Engines, AgreeOnRandomControlFlow) { CompareRandomKernels(12, 30, 3); }

TEST_F(Engines, AgreeOnIndirectOperandsAndRoundingModes) {
  EXPECT_TRUE(Agree(Load(10, 14) + R"(
    and (16) r20:ud r12:ud 0x3C:uw
    add (16) a0:uw r20<2;1,0>:uw 320:uw
    mov (16) r14:ud r[a0.0]<1,0>:ud
    (W) xor (1) cr0:ud cr0:ud 0x30:uw {Switch}
    mov (16) r16:f r10:d
    (W) xor (1) cr0:ud cr0:ud 0x30:uw {Switch}
    mov (16) r18:f r10:d
  )" + Save(14, 20)));
}

TEST_F(Engines, AgreeOnIndirectSourcesOfAnyRange) {
  // The first address has no known bound. The second starts constant, and moves in a loop.
  EXPECT_TRUE(Agree(Load(10, 20) + R"(
      and (16) r20:ud r12:ud 0x3C:uw
      add (16) r20:ud r20:ud 0x1140:uw
      mov (16) a0:uw r20<2;1,0>:uw
      add (16) r22:d -r[a0.0]<1,0>:w r14:d
      (W) mov (1) r4:ud 320:uw
    top:
      (W) mov (1) a0:uw r4:uw
      xor (8) r16:ud r[a0.0]<8;8,1>:ud r16:ud
      (W) add (1) r4:ud r4:ud 32:uw
      (W) cmp (1) (lt)f0.0 null:ud r4:ud 480:uw
      (W&f0.0) jmpi (1) top
    )" + Save(16, 18) +
                    Save(22, 24)));
}

TEST_F(Engines, AgreeOnMathFunctions) {
  std::string text = Load(10, 18);
  int number = 20;
  for (const char* function : {"exp", "log", "sin", "cos"}) {
    for (int source = 10; source < 18; source += 2, number += 2) {
      text += StrFormat("math.%s (16) r%d:f r%d:f\n", function, number, source) +
              WithoutNans(number, "f", 16);
    }
  }
  EXPECT_TRUE(Agree(text + Save(20, number)));
  EXPECT_TRUE(Agree("(W) or (1) cr0:ud cr0:ud 0x4C0:uw {Switch}\n" + text + Save(20, number)));
}

TEST_F(Engines, AgreeOnTheErrorsOfTheStrictTier) {
  dispatch.strictness = Strictness::kManual;
  std::string text = "(W) or (1) cr0:ud cr0:ud 0x4C0:uw {Switch}\n" + Load(10, 18);
  int number = 20;
  for (const std::string function : {"inv", "sqt", "rsqt", "exp", "log", "sin", "cos", "fdiv"}) {
    for (int source = 10; source < 16; source += 2, number += 2) {
      text += StrFormat("math.%s (16) r%d:f r%d:f %s\nnop\n", function, number, source,
                        function == "fdiv" ? "r16:f" : "") +
              WithoutNans(number, "f", 16);
    }
  }
  EXPECT_TRUE(Agree(text + Save(20, number)));
}

TEST_F(Engines, AgreeOnEstimatesAndEarlyOuts) {
  // Divisors whose fractions are all ones, among those that the work-items load.
  Put<uint32_t>(size_t{512} * 12, 0x3FFFFFFF);
  Put<uint64_t>(size_t{512} * 12 + 8, 0x3FFFFFFFFFFFFFFF);
  for (const auto& [type, lanes] : {std::pair("f", 8), std::pair("df", 4)}) {
    EXPECT_TRUE(Agree(Load(10, 28) +
                      StrFormat(R"(
        math.invm (%2$d) (eo)f0.0 r20.mme0:%1$s r10:%1$s r12:%1$s
        (f0.0) mov (%2$d) r24:ud 1:uw
        math.rsqtm (%2$d) (eo)f0.0 r22.mme0:%1$s r14:%1$s
        (f0.0) mov (%2$d) r26:ud 1:uw
      )",
                                type, lanes) +
                      WithoutNans(20, type, lanes) + WithoutNans(22, type, lanes) + Save(20, 28)));
  }
}

TEST_F(Engines, AgreeOnEveryIntegerAtomic) {
  using hardware::AtomicOperation;
  const Message forms[] = {
      {.kind = kAtomic, .surface = kStateless, .lanes = 16},
      {.kind = kAtomic, .surface = kLocalMemory, .lanes = 16},
      {.kind = kAtomic, .a64 = true, .surface = kStateless, .lanes = 8, .element_bytes = 8},
  };
  for (Message atomic : forms) {
    // Each thread has four places of its own, so lanes often collide. Operands of 0 to 3 make
    // comparisons succeed. Outside local memory, a few lanes are unmapped.
    const bool local = atomic.surface == kLocalMemory;
    std::string text = Load(10, 30) + Send(Dwords(true, kLocalMemory), 0, 6, 10) + kMeet + R"(
      and (16) r30:ud r6:ud 0x1C0:uw
      and (16) r32:ud r10:ud 0x18:uw
      or (16) r30:ud r30:ud r32:ud
      and (16) r16:ud r16:ud 3:uw
      and (16) r18:ud r18:ud 3:uw
      cmp (16) (ne)f0.0 null:d r12:d 0:w
      cmp (16) (eq)f1.0 null:d r14:d 1:w
      (W) mov (1) r4:uq 0x100000000:uq
    )";
    if (!local) text += "(f1.0) or (16) r30:ud r30:ud 0x100000:ud\n";
    text += "add (8) r32:uq r4.0<0;1,0>:uq r30:ud\n";
    atomic.returns = true;
    for (int code = 1; code <= static_cast<int>(AtomicOperation::kPreDecrement); ++code) {
      atomic.atomic = static_cast<AtomicOperation>(code);
      text += Send(atomic, 24, atomic.a64 ? 32 : 30, code % 3 == 0 ? 20 : 16, "(f0.0)") +
              Transfer(true, 24, 26, kOutput + 512 * code);
    }
    EXPECT_TRUE(Agree(text));
  }
}

TEST_F(Engines, AgreeWhereLanesBelieAGuess) {
  // The addresses start as equal and as contiguous, and the loop scatters them.
  const Message pairs = {.kind = kUntyped, .surface = kStateless, .lanes = 16, .channels = 3};
  EXPECT_TRUE(Agree(Load(10, 12) + R"(
      mov (16) r12:ud 64:uw
      mov (16) r14:ud r6:ud
      (W) mov (1) r4:ud 4:uw
    top:
    )" + Send(pairs, 16, 12) +
                    Send(Dwords(false), 20, 14) + R"(
      add (16) r10:ud r10:ud r16:ud
      xor (16) r10:ud r10:ud r18:ud
      and (16) r12:ud r10:ud 0x3FFC:uw
      and (16) r14:ud r20:ud 0x3FFC:uw
      (W) shr (1) (ne)f0.0 r4:ud r4:ud 1:uw
      (W&f0.0) jmpi (1) top
    )" + Save(10, 22)));
}

TEST_F(Engines, AgreeOnEveryBufferAccess) {
  const Message forms[] = {
      {.kind = kByteScattered, .a64 = true, .lanes = 16, .element_bytes = 1},
      {.kind = kByteScattered, .surface = 1, .lanes = 16, .element_bytes = 2},
      {.kind = kScattered, .a64 = true, .lanes = 16, .elements = 4},
      {.kind = kScattered, .a64 = true, .lanes = 8, .elements = 8},
      {.kind = kScattered, .a64 = true, .lanes = 16, .element_bytes = 8, .elements = 2},
      {.kind = kUntyped, .surface = 1, .lanes = 16, .channels = 7},
      {.kind = kUntyped, .surface = kStateless, .lanes = 8, .channels = 3},
  };
  Bind(1, Buffer(hardware::SurfaceFormat::kRaw, 0x8100));
  for (const Message& read : forms) {
    Message write = read;
    write.write = true;
    const int lane_bytes =
        read.element_bytes * std::max<int>(read.elements, std::popcount(read.channels));
    std::string text =
        Load(10, 26) + "cmp (16) (lt)f0.0 null:d r10:d r12:d\n(W) mov (1) r4:uq 0x100000000:uq\n";
    // Contiguous and running off the surface; uniform; scattered; misaligned; and unmapped.
    const std::string offsets[] = {
        StrFormat("mul (16) r30:ud r2:ud %d:uw\nadd (16) r30:ud r30:ud 0x8040:uw\n", lane_bytes),
        "mov (16) r30:ud 64:uw\n",
        "and (16) r30:ud r14:ud 0x3FE0:uw\n",
        StrFormat("mul (16) r30:ud r2:ud %d:uw\nadd (16) r30:ud r30:ud 0x4001:uw\n", lane_bytes),
        "and (16) r30:ud r16:ud 0x103FE0:ud\n",
    };
    uint32_t output = kOutput;
    for (const std::string& offset : offsets) {
      text += offset +
              "add (8|M0) r32:uq r4.0<0;1,0>:uq r30:ud\nadd (8|M8) r34:uq r4.0<0;1,0>:uq r31:ud\n";
      const int address = read.a64 ? 32 : 30;
      text += Send(read, 18, address, 0, "(f0.0)") + Transfer(true, 18, 26, output) +
              Send(write, 0, address, 10, &offset == offsets ? "" : "(~f0.0)");
      output += 0x1000;
    }
    EXPECT_TRUE(Agree(text));
  }
}

TEST_F(Engines, AgreeOnBlocksAndScratch) {
  dispatch.scratch_offset = 0x10000;
  dispatch.scratch_bytes_per_thread = 1024;
  // With 8 channels, the second register is left out.
  for (const uint8_t channels : {8, 16}) {
    const Message block = {
        .kind = kBlock, .a64 = true, .lanes = channels, .block_bytes = 64, .unaligned = true};
    const Message spill = {.kind = kScratch,
                           .write = true,
                           .lanes = channels,
                           .block_bytes = 64,
                           .scratch_offset_bytes = 96};
    const Message fill = {
        .kind = kScratch, .lanes = channels, .block_bytes = 64, .scratch_offset_bytes = 96};
    EXPECT_TRUE(
        Agree("(W) mov (16) r12:ud 7:ud\n(W) mov (8) r9:ud 1:ud\n(W) mov (1) r9:ud r6:ud\n" +
              Send(block, 10, 9, 0, "(W)") + Send(spill, 0, 0, 10, "(W)") + kMeet +
              Send(fill, 12, 0, 0, "(W)") + Save(12, 14)));
  }
}

TEST_F(Engines, AgreeAcrossBarriersInALoop) {
  const Message add = {.kind = kAtomic, .surface = kLocalMemory, .lanes = 16};
  EXPECT_TRUE(Agree(Load(10, 12) + R"(
      shl (16) r12:ud r1:uw 2:uw
      or (16) r12:ud r12:ud 0x10000000:ud
      (W) mov (1) r4:ud 128:uw
    top:
    )" + Send(Dwords(true, kLocalMemory), 0, 12, 10) +
                    kMeet + "and (16) r14:ud r10:ud 0xFC:uw\n" + Send(add, 0, 14, 2) + kMeet +
                    "xor (16) r14:ud r12:ud r4.0<0;1,0>:ud\n" +
                    Send(Dwords(false, kLocalMemory), 16, 14) + kMeet + R"(
      add (16) r10:ud r10:ud r16:ud
      (W) shr (1) (ne)f0.0 r4:ud r4:ud 2:uw
      (W&f0.0) jmpi (1) top
    )" + Save(10, 12)));
}

TEST_F(Engines, LetAThreadWaitForAnotherThroughAtomics) {
  const Message read = {.kind = kAtomic,
                        .surface = kStateless,
                        .lanes = 16,
                        .atomic = hardware::AtomicOperation::kOr,
                        .returns = true};
  // Each thread waits until the next has set its flag.
  for (size_t item = 0; item < 128; ++item) Put<uint32_t>(4 * item, item % 64 >= 48 ? 1 : 0);
  EXPECT_TRUE(Agree("mov (16) r12:ud 0:uw\ntop:\n" + Send(read, 10, 6, 12) + R"(
    cmp (16) (eq)f0.0 null:d r10:d 0:w
    (f0.0) while (16) top
    add (16) r10:d r10:d 1:w
    add (16) r14:d r6:d -64:w
  )" + Send(Dwords(true), 0, 14, 10),
                    true));
}

std::string ImageKernel(const hardware::FormatInfo& format, SamplerOperation operation) {
  const Message read = {.kind = kSampler,
                        .lanes = 16,
                        .channels = 15,
                        .coordinates = 3,
                        .sampler_operation = operation};
  std::string text = Load(10, 16) + Load(30, 38);
  for (const int number : {10, 12, 14}) {
    text += StrFormat("asr (16) r%1$d:d r%1$d:d 24:w\n", number);
    text += hardware::IsLoad(operation)
                ? StrFormat("asr (16) r%1$d:d r%1$d:d 4:w\n", number)
                : StrFormat("mov (16) r%1$d:f r%1$d:d\nmul (16) r%1$d:f r%1$d:f 0.037:f\n", number);
  }
  text += Send(read, 20, 10);
  for (int number = 20; number < 28 && !format.is_integer(); number += 2)
    text += WithoutNans(number, "f", 16);
  text += Save(20, 28);
  if (!hardware::IsLoad(operation) || !format.has_typed_write()) return text;
  const Message write = {
      .kind = kTyped, .write = true, .surface = 1, .channels = 15, .coordinates = 3};
  if (!format.is_integer()) text += WithoutNans(30, "f", 16) + WithoutNans(32, "f", 16);
  return text + "mov (8) r16:ud r10:ud\nmov (8) r17:ud r12:ud\nmov (8) r18:ud r14:ud\n" +
         Send(write, 0, 16, 30);
}

hardware::SurfaceState ImageOf(const hardware::FormatInfo& format, size_t variant) {
  constexpr Tiling kTilings[] = {Tiling::kY, Tiling::kLinear, Tiling::kX};
  hardware::SurfaceState state = Bench::Surface(format.format, kTilings[variant % 3], 7, 5);
  state.qpitch = 8;
  state.depth = 4;
  state.type = static_cast<SurfaceType>(variant % 5 / 2);
  state.is_array = variant % 5 % 2 != 0;
  if (format.is_yuv()) return Bench::Surface(format.format, Tiling::kY, 8, 6);  // Always 2D.
  if (state.type == SurfaceType::k1d) {
    state.tiling = Tiling::kLinear;
    state.height = 1;
  }
  return state;
}

TEST_F(Engines, AgreeOnLoadsAndStoresOfEveryFormat) {
  size_t variant = 0;
  for (const hardware::FormatInfo& format : hardware::AllFormats()) {
    if (format.is_yuv()) continue;  // Only the sampler reads them.
    hardware::SurfaceState state = ImageOf(format, ++variant);
    Bind(0, state);
    state.base_address += 0x10000;
    Bind(1, state);
    EXPECT_TRUE(Agree(ImageKernel(format, SamplerOperation::kLoadLodZero))) << format.name;
  }
}

TEST_F(Engines, AgreeOnRunsOfTexelsThatCrossTilesAndEdges) {
  const Message read = {.kind = kSampler,
                        .lanes = 16,
                        .channels = 15,
                        .coordinates = 2,
                        .sampler_operation = SamplerOperation::kLoadLodZero};
  const Message write = {
      .kind = kTyped, .write = true, .surface = 1, .channels = 15, .coordinates = 2};
  for (const Tiling tiling : {Tiling::kY, Tiling::kLinear}) {
    hardware::SurfaceState state = Surface(hardware::SurfaceFormat::kRgba32Uint, tiling, 30, 100);
    Bind(0, state);
    state.base_address += 0x10000;
    Bind(1, state);
    const int along = tiling == Tiling::kY ? 1 : 0;
    std::string text = StrFormat("add (16) r%d:d r2:d -5:w\nmov (16) r%d:d 9:w\n", 10 + 2 * along,
                                 12 - 2 * along) +
                       Send(read, 20, 10) + Save(20, 28) +
                       "mov (8) r16:d r10:d\nmov (8) r17:d r12:d\n" +
                       "cmp (8) (ne)f0.0 null:d r2:d 18:w\n";
    EXPECT_TRUE(Agree(text + Send(write, 0, 16, 20, "(f0.0)")));
  }
}

TEST_F(Engines, AgreeOnContiguousLanesWithSomeTurnedOff) {
  const Message read = {.kind = kUntyped, .surface = kStateless, .lanes = 16, .channels = 15};
  Message write = read;
  write.write = true;
  // The blend hides the stride from the translator, and leaves other addresses in the lanes that
  // are off.
  EXPECT_TRUE(Agree(Load(10, 22) + "cmp (16) (lt)f0.0 null:d r10:d r12:d\n" +
                    "mov (16) r12:d 0x7000:w\n(f0.0) shl (16) r12:d r2:d 4:w\n" +
                    Send(read, 14, 12, 0, "(f0.0)") + Save(10, 22) +
                    "shl (16) r12:d r2:d 4:w\nadd (16) r12:d r12:d 0x1000:w\n" +
                    Send(write, 0, 12, 14, "(~f0.0)")));
}

TEST_F(Engines, AgreeOnEveryWayOfSampling) {
  size_t variant = 0;
  for (const AddressMode mode :
       {AddressMode::kWrap, AddressMode::kMirror, AddressMode::kClamp, AddressMode::kClampBorder}) {
    for (const auto filter : {hardware::MapFilter::kNearest, hardware::MapFilter::kLinear}) {
      for (const bool normalized : {true, mode < AddressMode::kClamp}) {
        const hardware::FormatInfo& format =
            hardware::AllFormats()[++variant * 11 % hardware::AllFormats().size()];
        Bind(0, ImageOf(format, variant));
        Bind(0,
             {.min_filter = filter,
              .mag_filter = filter,
              .address_z = mode,
              .address_y = mode,
              .address_x = mode,
              .non_normalized = !normalized},
             {0x3F000000, 0x3E000000, 0x3D000000, 0x3C000000});
        EXPECT_TRUE(Agree(ImageKernel(format, SamplerOperation::kSampleLodZero))) << variant;
      }
    }
  }
}

TEST_F(Engines, AgreeOnEveryNormalizedValue) {
  using enum hardware::SurfaceFormat;
  const Message load = {.kind = kSampler,
                        .lanes = 16,
                        .channels = 1,
                        .coordinates = 1,
                        .sampler_operation = SamplerOperation::kLoadLodZero};
  dispatch.group_end[0] = 256;
  for (const auto format : {kR8Unorm, kR8Snorm, kR16Unorm, kR16Snorm}) {
    const uint32_t bytes = hardware::FindFormat(format)->texel_bytes();
    Bind(0, Buffer(format, 1 << 14));
    for (uint32_t first = 0; first < 1U << 8 * bytes; first += 1 << 14) {
      for (uint32_t i = 0; i < 1 << 14; ++i) Put(size_t{i} * bytes, first + i);
      EXPECT_TRUE(Agree(Send(load, 10, 2) + Save(10, 12)));
    }
  }
}

TEST_F(Engines, TranslationsReportFaults) {
  RunRecord record;
  const auto fault = [&](const std::string& text) {
    const std::string message(Run(text, EngineChoice::kTranslator, record).message());
    return message.substr(0, message.find_first_of(",;"));
  };
  Bind(0, Buffer(hardware::SurfaceFormat::kRgba8Srgb, 1));
  EXPECT_EQ(fault(Send({.kind = kTyped, .write = true, .channels = 1, .coordinates = 1}, 0, 2, 6)),
            "surface 0: Rgba8Srgb has no typed write");
  EXPECT_EQ(fault(std::string("(W) cmp (1) (eq)f0.0 null:uw r1:uw 0:uw\n(W&f0.0) jmpi (1) end\n") +
                  kMeet + "end:"),
            "divergent-barrier: some threads wait for a barrier that the others never reach");
  EXPECT_TRUE(record.translated);
}

TEST_F(Engines, AnEndlessTranslationCanBeCancelled) {
  const std::jthread canceller([&] {
    while (std::atomic_ref(*reinterpret_cast<uint32_t*>(data().data())) != 77)
      std::this_thread::yield();
    cancel_ = true;
  });
  RunRecord record;
  EXPECT_TRUE(absl::IsCancelled(
      Run("mov (16) r10:ud 77:uw\n" + Send(Dwords(true), 0, 6, 10) + "top:\nwhile (16) top",
          EngineChoice::kTranslator, record)));
  EXPECT_TRUE(record.translated);
}

}  // namespace
}  // namespace cruller::simulator
