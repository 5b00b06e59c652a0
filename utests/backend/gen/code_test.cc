// What the Gen back end makes of whole kernels, as the driver's program binaries hold it.
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "backend/gen/emit/emit.h"
#include "backend/gen/mir/parser.h"
#include "backend/gen/mir/text.h"
#include "backend/program/format.h"
#include "conformance/harness/harness.h"
#include "conformance/random/generator.h"
#include "hardware/isa/cost.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/text.h"
#include "kernels/blobs.h"

namespace cruller::gen {
namespace {

using isa::Opcode;
using Code = std::vector<isa::Instruction>;

program::Kernel Compile(const std::string& source, const std::string& options = "") {
  const conformance::Program built = conformance::BuildProgram(source, "-cl-std=CL3.0 " + options);
  size_t size = 0;
  CHECK_CL(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  std::string binary(size, 0);
  char* data = binary.data();
  CHECK_CL(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof data, &data, nullptr));
  return program::Deserialize(binary).value().kernels.at(0);
}

// So that each operation is one instruction.
program::Kernel CompileAt16(const std::string& source, const std::string& options = "") {
  return Compile(source, "-cruller-simd-width=16 " + options);
}

// Jump distances count instructions, so that compaction makes no difference.
Code Decode(const std::string& bytes, const hardware::GenInfo& gen = hardware::kGen9) {
  Code code;
  std::map<int32_t, int32_t> index_at;
  for (size_t offset = 0; offset < bytes.size();) {
    const isa::Decoded decoded =
        isa::Decode(std::as_bytes(std::span(bytes)).subspan(offset), gen.isa).value();
    index_at[offset] = code.size();
    code.push_back(decoded.instruction);
    offset += decoded.size_bytes;
  }
  for (const auto [offset, index] : index_at) {
    for (int32_t* distance : {&code[index].jip, &code[index].uip}) {
      *distance = index_at.at(offset + *distance) - index;
    }
  }
  return code;
}

int Count(const program::Kernel& kernel, std::initializer_list<Opcode> opcodes) {
  const Code code = Decode(kernel.code);
  return std::count_if(code.begin(), code.end(), [&](const isa::Instruction& instruction) {
    return std::count(opcodes.begin(), opcodes.end(), instruction.opcode) != 0;
  });
}

int CountMessages(const program::Kernel& kernel) {
  return Count(kernel, {Opcode::kSend, Opcode::kSends}) - 1;  // One ends the thread.
}

// A kernel with `count` values that are all live in a loop.
std::string WithLiveValues(int count) {
  return "#define EACH _Pragma(\"unroll\") for (int i = 0; i < " + std::to_string(count) + R"(; ++i)
    #define N )" +
         std::to_string(count) + R"(
    kernel void k(global uint* out, int n) {
      uint v[N], sum = 0;
      EACH v[i] = get_local_id(0) * (2 * i + 3);
      _Pragma("nounroll") for (int j = 0; j < n; ++j) EACH v[i] *= v[(i + 1) % N] | 1;
      EACH sum ^= v[i];
      out[get_local_id(0)] = sum;
    })";
}

TEST(CodeTest, PressureTakesAwaySimd16AndOnlyThenSpills) {
  for (const auto& [count, width, spills] :
       {std::tuple{48, 16U, false}, {100, 8U, false}, {160, 8U, true}}) {
    const program::Kernel kernel = Compile(WithLiveValues(count));
    EXPECT_EQ(kernel.simd_width, width) << count;
    EXPECT_EQ(kernel.spill_bytes != 0, spills) << count;
  }
}

TEST(CodeTest, OnlyDivergentBranchesPartTheLanes) {
  const std::string source = R"(kernel void k(global int* a, int n) {
    for (int i = 0; i < LIMIT; ++i) if (a[i] == 3) a[a[i + 9]] = 1;
  })";
  EXPECT_EQ(Count(Compile(source, "-DLIMIT=n"), {Opcode::kGoto, Opcode::kJoin}), 0);
  EXPECT_GT(Count(Compile(source, "-DLIMIT=get_local_id(0)"), {Opcode::kGoto}), 0);
}

TEST(CodeTest, SixteenBytesMoveInTwoMessagesAndNoMoves) {
  const program::Kernel kernel =
      CompileAt16(R"(kernel void k(global uint4* in, global uchar16* out) {
    out[get_local_id(0)] = as_uchar16(in[get_local_id(0)]);
  })");
  EXPECT_EQ(CountMessages(kernel), 2);
  EXPECT_EQ(Count(kernel, {Opcode::kMov}), 1);  // The end of the thread.
}

TEST(CodeTest, NeighbouringAccessesShareMessages) {
  EXPECT_EQ(CountMessages(CompileAt16(R"(kernel void k(global int* a, constant int* c) {
    global int* p = a + 4 * get_local_id(0);
    const int x = p[0] * c[0] + c[4], y = p[1] * c[1] + c[5], z = p[2] * c[2] + c[6], w = p[3] * c[3] + c[7];
    p[3] = x, p[2] = y, p[1] = z, p[0] = w;
  })")),
            3);
}

TEST(CodeTest, UpdatesInPlaceAndTriplesShareMessages) {
  EXPECT_EQ(CountMessages(CompileAt16(R"(kernel void k(global int* a) {
    global int* p = a + 3 * get_local_id(0);
    p[0] *= 3, p[1] *= 5, p[2] *= 7;
  })")),
            2);
}

TEST(CodeTest, AUniformWalkReadsFourStepsAtOnce) {
  const program::Kernel kernel =
      CompileAt16(R"(kernel void k(global float* out, constant float* c) {
    float sum = 0;
    for (int i = 0; i < 1000; ++i) sum = mad(sum, get_local_id(0), c[i]);
    out[get_local_id(0)] = sum;
  })");
  EXPECT_EQ(Count(kernel, {Opcode::kMad}), 4);
  EXPECT_EQ(CountMessages(kernel), 2);
}

// A kernel that stores `value`, which may use the floats x and y and the bytes a and b.
program::Kernel CompileValue(const std::string& value, const std::string& options = "") {
  return CompileAt16(
      R"(kernel void k(global float2* floats, global uchar2* bytes, global float* out) {
    const size_t i = get_local_id(0);
    const float x = floats[i].x, y = floats[i].y, product = x * y;
    const uchar a = bytes[i].x, b = bytes[i].y;
    out[i] = )" +
          value + ";}",
      options);
}

TEST(CodeTest, BuffersAreBoundAndTheGeneralCodeIsKept) {
  const program::Kernel kernel =
      Compile(R"(kernel void k(global int* unused, global float* y, global float* x) {
    y[get_global_id(0)] += x[get_global_id(0)];
  })");
  const auto has_qwords = [](const std::string& code) {
    return std::ranges::any_of(
        Decode(code), [](const isa::Instruction& in) { return SizeBytes(in.dst.type) == 8; });
  };
  EXPECT_EQ(kernel.simd_width, 32);
  EXPECT_EQ(std::set(kernel.bound_buffers.begin(), kernel.bound_buffers.end()),
            (std::set<uint32_t>{1, 2}));
  EXPECT_FALSE(has_qwords(kernel.code));
  EXPECT_TRUE(has_qwords(kernel.general.code));
}

TEST(CodeTest, AddressesShareTheirVaryingPart) {
  const program::Kernel kernel = CompileAt16(R"(kernel void k(global float* p, int w) {
    const int i = get_local_id(0);
    p[i] = p[i + w] * p[i - w] * p[i + 3 * w];
  })");
  EXPECT_EQ(std::ranges::count_if(Decode(kernel.code),
                                  [](const isa::Instruction& in) {
                                    return in.opcode == Opcode::kShl && in.execution_size == 16;
                                  }),
            1);
}

TEST(CodeTest, HalvesArePackedAndProductsAvoidConflicts) {
  const program::Kernel kernel = CompileAt16(R"(#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half4* a, global half4* b, int n) {
    half4 sum = 0;
    for (int i = get_local_id(0); i < n; i += 99) sum = fma(a[i], b[i].xxxx, fma(a[i].wzyx, b[i].yyyy, sum));
    a[get_local_id(0)] = sum;
  })");
  EXPECT_EQ(Count(kernel, {Opcode::kMad}), 8);
  for (const isa::Instruction& in : Decode(kernel.code)) {
    if (in.opcode == Opcode::kMad)
      EXPECT_EQ(isa::IssueCycles(in, isa::kGen9), 2) << isa::ToString(in);
  }
}

TEST(CodeTest, OneLaneUpdatesAUniformAddress) {
  const program::Kernel kernel =
      Compile("kernel void k(global int* p) { atomic_max(p, get_local_id(0)); }");
  EXPECT_EQ(CountMessages(kernel), 1);
  for (const isa::Instruction& in : Decode(kernel.code)) {
    if (in.opcode == Opcode::kSends) EXPECT_EQ(in.execution_size, 1);
  }
}

TEST(CodeTest, ARequiredGroupChoosesTheWidth) {
  for (const auto& [group, width] :
       {std::pair{"4, 2, 1", 8U}, {"8, 4, 1", 8U}, {"16, 4, 1", 16U}}) {
    EXPECT_EQ(Compile(R"(__attribute__((reqd_work_group_size()" + std::string(group) + R"()))
      kernel void k(global int* p) { p[get_local_id(0)] = intel_sub_group_shuffle(p[get_local_id(0)], 1); })")
                  .simd_width,
              width)
        << group;
  }
}

TEST(CodeTest, SaturationNeedsNoSelections) {
  for (const char* value : {"clamp(x, 0.0f, 1.0f)", "convert_int_sat(x)", "convert_uchar_sat(x)",
                            "convert_char_sat(a * b - (int)x)", "add_sat(a, b)"}) {
    EXPECT_EQ(Count(CompileValue(value), {Opcode::kSel, Opcode::kCmp}), 0) << value;
  }
}

TEST(CodeTest, TwoComparisonsShareAFlag) {
  EXPECT_EQ(Count(CompileValue("x < 3 && y > 5 ? x : y"), {Opcode::kAnd}), 0);
}

TEST(CodeTest, OnlyAnOptionFusesStatementsOrMakesDivisionExact) {
  EXPECT_EQ(Count(CompileValue("product - x"), {Opcode::kMad}), 0);
  EXPECT_EQ(Count(CompileValue("product - 3", "-cl-fast-relaxed-math"), {Opcode::kMad}), 1);
  EXPECT_EQ(Count(CompileValue("x - y / 9"), {Opcode::kMadm}), 0);
  EXPECT_GT(
      Count(CompileValue("x - y / 9", "-cl-fp32-correctly-rounded-divide-sqrt"), {Opcode::kMadm}),
      0);
}

TEST(CodeTest, EveryStepOfADumpReadsBack) {
  const std::filesystem::path folder = testing::TempDir() + "dump";
  std::filesystem::create_directories(folder);
  conformance::Random random;
  std::ofstream(folder / "random.cl") << conformance::MakeRandomKernel(random).source;
  std::ofstream(folder / "messages.cl") << R"(
    kernel void k(read_only image2d_t in, sampler_t sampler, write_only image2d_t out, global uint* counts) {
      const int2 at = (int2)(get_global_id(0), sub_group_reduce_add(counts[get_local_id(0)]));
      write_imagef(out, at, read_imagef(in, sampler, convert_float2(at)) / at.y);
      barrier(CLK_IMAGE_MEM_FENCE);
      const uint old = atomic_max(counts, intel_sub_group_shuffle(at.x, at.x * 3));
      intel_sub_group_block_write2(counts, (uint2)(old, sub_group_any(old)));
    })";
  for (const std::string name : {"random", "messages"}) {
    const std::string path = (folder / name).string();
    ASSERT_EQ(std::system(("CRULLER_DUMP=" + path + " driver/clc --target=gen9 --emit=code -o " +
                           path + ".bin " + path +
                           ".cl -- -w -g -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt "
                           "-cruller-registers=40")
                              .c_str()),
              0);
    const auto read = [](const std::filesystem::path& file) {
      std::ifstream stream(file, std::ios::binary);
      return std::string(std::istreambuf_iterator<char>(stream), {});
    };
    Function last;
    for (const auto& file : std::filesystem::directory_iterator(path)) {
      if (file.path().extension() != ".mir") continue;
      for (const absl::string_view part :
           absl::StrSplit(read(file.path()), "\n\n", absl::SkipEmpty())) {
        const std::string step(part);
        last = ParseFunction(step).value();
        ASSERT_EQ(ToString(last), step.substr(step.find('\n') + 1) + "\n");
      }
    }
    // The text form loses nothing, so the last step gives the same code again.
    const std::vector<std::byte> code =
        isa::Assemble(ApplyWorkarounds(Emit(last).value(), *last.gen).instructions, isa::kGen9,
                      isa::Compaction::kOn)
            .value();
    EXPECT_TRUE(std::ranges::equal(code, std::as_bytes(std::span<const char>(read(path + ".bin")))))
        << name;
  }
}

// Intel's assembler reads the code and writes the same instructions back.
class RoundTripTest : public testing::Test {
 protected:
  void SetUp() override {
    constexpr int kNotFound = 127;
    if (WEXITSTATUS(Run("--version")) == kNotFound) GTEST_SKIP() << "iga64 is not installed";
  }

  static std::string Read(const char* name) {
    std::ifstream file(testing::TempDir() + name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  // A warning is three lines: the problem, the instruction and a caret. iga64 does not know that
  // invm and rsqtm take doubles, nor that Gen8 multiplies dwords, and says the same of Intel's own
  // code.
  static std::string Warnings(const hardware::GenInfo& gen) {
    std::istringstream log(Read("iga.log"));
    std::string warnings;
    for (std::string problem, instruction, caret; std::getline(log, problem);) {
      std::getline(std::getline(log, instruction), caret);
      const bool is_macro =
          absl::StrContains(instruction, "math.") && absl::StrContains(instruction, ".mme0:df");
      const bool multiplies_dwords =
          gen.architecture == 8 &&
          std::regex_search(instruction, std::regex(R"( mul .*:u?[dq] .*:u?d .*:u?d\b)"));
      if (!problem.ends_with("invalid operand type combination for instruction") ||
          !(is_macro || multiplies_dwords)) {
        warnings += problem + "\n" + instruction + "\n";
      }
    }
    return warnings;
  }

  static int Run(const std::string& arguments) {
    setenv("WORK", testing::TempDir().c_str(), 1);
    return std::system(("cd \"$WORK\" && iga64 " + arguments + " >iga.log 2>&1").c_str());
  }

  // Clears the fields that the hardware ignores.
  static isa::Instruction Meaning(isa::Instruction instruction) {
    if (isa::IsSend(instruction.opcode)) {
      for (isa::Operand* operand : {&instruction.dst, &instruction.src[0], &instruction.src[1]}) {
        *operand = {.file = operand->file, .number = operand->number};
      }
    }
    const bool sets_flag =
        instruction.condition != isa::Condition::kNone && instruction.opcode != Opcode::kSel;
    if (!sets_flag && instruction.predicate == isa::Predicate::kNone &&
        !isa::IsMacro(instruction)) {
      instruction.flag = 0;
    }
    return instruction;
  }

  static void Check(const std::string& bytes, const hardware::GenInfo& gen = hardware::kGen9) {
    std::ofstream(testing::TempDir() + "ours.bin", std::ios::binary) << bytes;
    for (const char* step : {"-d ours.bin -o ours.asm", "-a -Wall ours.asm -o theirs.bin"}) {
      const int status = Run("-p=" + std::to_string(gen.architecture) + " " + step);
      ASSERT_EQ(Warnings(gen), "");
      ASSERT_EQ(status, 0);
    }
    const Code ours = Decode(bytes, gen);
    Code theirs = Decode(Read("theirs.bin"), gen);
    // On Gen8, Mesa marks each source of a mad as half, and iga64 only the first.
    for (isa::Instruction& in : theirs) {
      if (gen.architecture == 8 && in.opcode == Opcode::kMad)
        in.src[1].type = in.src[2].type = in.src[0].type;
    }
    ASSERT_EQ(ours.size(), theirs.size());
    for (size_t i = 0; i < ours.size(); ++i) {
      ASSERT_TRUE(Meaning(ours[i]) == Meaning(theirs[i]))
          << isa::ToString(ours[i]) << " came back as " << isa::ToString(theirs[i]);
    }
  }
};

TEST_F(RoundTripTest, BuiltInKernels) {
  for (const auto blob : {kernels::BlitForGen8(), kernels::BlitForGen8Lp(), kernels::BlitForGen9(),
                          kernels::BlitForGen9Lp(), kernels::BlitForGen11()}) {
    const program::Program program = program::Deserialize(blob).value();
    std::string code;
    for (const program::Kernel& kernel : program.kernels) code += kernel.code;
    Check(code, *hardware::FindGen(program::Describe(program.target).name));
  }
}

TEST_F(RoundTripTest, RandomKernels) {
  conformance::Random random;
  for (int i = 0; i < 12; ++i) {
    Check(Compile(conformance::MakeRandomKernel(random).source,
                  std::string("-w -cl-fp32-correctly-rounded-divide-sqrt -cruller-registers=48 ") +
                      (i % 2 == 0 ? "-cruller-simd-width=8" : "-cruller-simd-width=16"))
              .code);
  }
}

TEST_F(RoundTripTest, RandomKernelsOfOtherGenerations) {
  conformance::Random random;
  for (const hardware::GenInfo* gen :
       {&hardware::kGen8, &hardware::kGen8LowPower, &hardware::kGen11}) {
    for (const std::string width : {"8", "16", "32"}) {
      std::ofstream(testing::TempDir() + "k.cl")
          << conformance::MakeRandomKernel(random, gen->isa.has_qwords).source;
      setenv("WORK", testing::TempDir().c_str(), 1);
      ASSERT_EQ(
          std::system(
              (std::string("driver/clc --emit=code --target=") + gen->name +
               R"( -o "$WORK/k.bin" "$WORK/k.cl" -- -w -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt -cruller-simd-width=)" +
               width)
                  .c_str()),
          0);
      Check(Read("k.bin"), *gen);
    }
  }
}

// The driver starts whichever `clc` lies beside it.
TEST_F(RoundTripTest, KernelsOfTheConformanceSuites) {
  ASSERT_EQ(std::system(R"(
    mkdir "$TEST_TMPDIR/driver" && ln -s "$PWD/simulator" "$TEST_TMPDIR/" &&
    ln -s "$PWD/driver/libcruller.so" "$TEST_TMPDIR/driver/" &&
    ln -s "$PWD/utests/backend/gen/recording_clc" "$TEST_TMPDIR/driver/clc" &&
    unset TEST_PREMATURE_EXIT_FILE &&
    for suite in api groups images language; do
      CRULLER_DEVICES=sim RECORDED_CODE="$TEST_TMPDIR/recorded.bin" conformance/$suite/${suite}_test \
        --driver="$TEST_TMPDIR/driver/libcruller.so" --gtest_filter='*' --gtest_brief=1 --gtest_output= || exit
    done)"),
            0);
  const std::string code = Read("recorded.bin");
  ASSERT_FALSE(code.empty());
  Check(code);
}

TEST_F(RoundTripTest, ImagesAtomicsAndMathematics) {
  for (const char* options : {"-cruller-simd-width=8", "-cruller-simd-width=16"}) {
    Check(Compile(
              R"(kernel void k(read_only image3d_t in, sampler_t sampler, read_write image2d_t both,
                                   global int* counts, global double* d, float scale) {
      local int shared;
      const int2 at = (int2)(get_global_id(0), get_global_id(1));
      const float4 texel = read_imagef(in, sampler, (float4)(convert_float2(at), scale, 0));
      write_imagef(both, at, (float4)(sin(texel.x), native_exp(texel.y), pow(texel.z, scale), fma(scale, scale, 2)));
      work_group_barrier(CLK_IMAGE_MEM_FENCE);
      atomic_cmpxchg(counts + at.x, atomic_max(&shared, at.y), read_imagei(both, at.yx).x);
      d[at.x] = log(d[at.y]) / sqrt(d[0]);
    })",
              options)
              .code);
  }
}

}  // namespace
}  // namespace cruller::gen
