// Compiles OpenCL C for each generation of GPU, looks at the instructions, and has ptxas check
// them.
#include <regex>
#include <string>

#include "absl/strings/match.h"
#include "backend/compiler.h"
#include "backend/program/ptx_notes.h"
#include "gtest/gtest.h"
#include "utests/backend/ptx/ptxas.h"

namespace cruller::ptx {
namespace {

program::BuildReply Build(const std::string& source, uint32_t compute_capability,
                          const std::string& options = "",
                          program::Target target = program::Target::kPtx) {
  return backend::Build({.target = target,
                         .options = options,
                         .directory = ".",
                         .source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" + source,
                         .compute_capability = compute_capability},
                        backend::Output::kCode);
}

std::string Ptx(const std::string& source, uint32_t compute_capability = 90,
                const std::string& options = "") {
  const program::BuildReply reply = Build(source, compute_capability, options);
  EXPECT_EQ(reply.log, "");
  if (HasPtxas()) EXPECT_TRUE(Assembles(reply.program));
  return reply.program;
}

int Count(std::string_view text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

constexpr char kHalfLoop[] = R"(
    kernel void k(global half4* p, int n) {
      half4 sum = p[0];
      #pragma nounroll
      for (int i = 0; i < n; ++i) sum = fma(sum, p[i].x, p[i]);
      p[0] = sum;
    })";

TEST(Source, EveryGpuGetsABaselineThatKeepsWarpsInLockstep) {
  for (const auto& [capability, target] : {std::pair{0, "sm_35"},
                                           {52, "sm_35"},
                                           {60, "sm_53"},
                                           {61, "sm_35"},
                                           {75, "sm_61"},
                                           {120, "sm_61"}}) {
    EXPECT_EQ(Count(Ptx(kHalfLoop, capability), std::string(".target ") + target), 1) << capability;
  }
}

TEST(Source, HalvesStayInPairsRoundALoop) {
  const std::string ptx = Ptx(kHalfLoop);
  EXPECT_EQ(Count(ptx, "fma.rn.f16x2"), 2) << ptx;
  EXPECT_EQ(Count(ptx, "fma.rn.f16 ") + Count(ptx, "cvt.f32.f16"), 0) << ptx;
  EXPECT_EQ(Count(Ptx(kHalfLoop, 61), "fma.rn.f16"), 0);
}

TEST(Source, HalvesThatDependOnEachOtherAreNotPaired) {
  const std::string ptx = Ptx("kernel void k(global half* p) { half a = *p; *p = (a + a) + a; }");
  EXPECT_EQ(Count(ptx, "f16x2"), 0) << ptx;
}

TEST(Source, ADotProductIsOneInstructionWhereTheGpuHasIt) {
  constexpr char kSource[] = R"(
      kernel void k(global int* p) { p[0] += dot(as_char4(p[1]), as_uchar4(p[2])); })";
  const std::string ptx = Ptx(kSource);
  EXPECT_EQ(Count(ptx, "dp4a.s32.u32"), 1) << ptx;
  EXPECT_EQ(Count(ptx, "add.s32") + Count(ptx, program::kPtxNoteInlineAssembly), 0) << ptx;
  EXPECT_EQ(Count(Ptx(kSource, 60), "dp4a"), 0);
  // Its baseline lacks the instruction, so the driver must name the GPU itself.
  EXPECT_TRUE(Build(kSource, 61).program.starts_with(program::kPtxNoteInlineAssembly));
}

TEST(Source, OnlyRelaxedMathematicsIsApproximate) {
  constexpr char kSource[] =
      "kernel void k(global float2* p) { p[0] = sin(p[0]) + pow(p[1], p[2]); }";
  const std::string relaxed = Ptx(kSource, 90, "-cl-fast-relaxed-math");
  EXPECT_EQ(Count(relaxed, "sin.approx"), 2) << relaxed;
  EXPECT_EQ(Count(relaxed, "ex2.approx"), 2) << relaxed;
  EXPECT_EQ(Count(Ptx(kSource), "sin.approx"), 0);
}

TEST(Source, OnlyWhatMayBeSubnormalIsScaled) {
  const auto count = [](const std::string& value, const char* instruction) {
    return Count(Ptx("kernel void k(global float* p, float x, int n) { *p = " + value + "; }"),
                 instruction);
  };
  EXPECT_EQ(count("rsqrt(x * x + 1e-6f)", "rsqrt.approx.ftz"), 1);
  EXPECT_EQ(count("sqrt(x - 1)", "sqrt.approx.ftz"), 1);
  EXPECT_EQ(count("x / n", "rcp.approx.ftz"), 1);
  EXPECT_EQ(count("x / sqrt(p[1])", "rcp.approx.ftz"), 1);
  for (const char* value : {"rsqrt(x)", "sqrt(x + 1e-37f)", "sqrt(x * 2)", "p[1] / (x + 1)"}) {
    EXPECT_EQ(count(value, ".ftz"), 0) << value;
  }
}

// The library's table for large doubles is of bytes, and follows the one for floats.
TEST(Source, VectorsAreReadFromAlignedPlacesInTables) {
  const std::string ptx =
      Ptx("kernel void k(global double* p) { p[0] = sin((float)p[0]) + sin(p[1]); }");
  const std::regex load(R"(ld\.global\.nc\.v4.*\+(\d+)\])");
  int loads = 0;
  for (auto at = std::sregex_iterator(ptx.begin(), ptx.end(), load); at != decltype(at)(); ++at) {
    EXPECT_EQ(std::stoi((*at)[1]) % 16, 0) << at->str();
    ++loads;
  }
  EXPECT_GT(loads, 0) << ptx;
}

TEST(Source, ACountedLoopThatMayEndEarlyIsUnrolled) {
  const std::string ptx = Ptx(R"(
      kernel void k(global float* p) {
        float x = *p;
        for (int i = 0; i < 1000 && x < 5; ++i) x = x * x + 0.25f;
        *p = x;
      })");
  EXPECT_GE(Count(ptx, "fma.rn.f32"), 4) << ptx;
}

TEST(Source, InlinePtxIsKeptAndNoted) {
  constexpr char kSource[] = R"(
      static float pass(float x, constant float* p, const int n) {
        asm volatile("ld.global.f32 %0, [%1+%2];" : "+f"(x) : "l"(p), "n"(8));
        return x;
      }
      kernel void k(global uint2* p, constant float* c, local uint* shared) {
        uint low, high, unused;
        __asm__("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(as_ulong(*p)));
        asm("mov.u32 %0, %%smid;" : "=r"(unused));
        asm volatile("st.shared.u32 [%0], %1;" : : "l"(shared), "r"(low) : "memory");
        *p = (uint2)(high, pass(low, c, 8));
      })";
  const std::string ptx = Ptx(kSource);
  EXPECT_TRUE(ptx.starts_with(program::kPtxNoteInlineAssembly));
  EXPECT_EQ(Count(ptx, "+8];"), 1) << ptx;
  EXPECT_EQ(Count(ptx, "st.shared.u32 ["), 1) << ptx;
  EXPECT_EQ(Build(kSource, 0, "", program::Target::kGen9).outcome, program::BuildOutcome::kFailure);
}

TEST(Source, AnOperandThatPtxLacksIsAnError) {
  for (const std::string operand : {R"("m"(*p))", R"("x"(*p))", R"("n"(*p))"}) {
    const program::BuildReply reply =
        Build("kernel void k(global int* p) { asm volatile(\"// %0\" : : " + operand + "); }", 90);
    EXPECT_EQ(reply.outcome, program::BuildOutcome::kFailure) << operand;
    EXPECT_TRUE(absl::StrContains(reply.log, "error: ")) << reply.log;
  }
}

TEST(Source, NvidiasOptionsReachTheModule) {
  const std::string ptx = Ptx(
      "kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(global int* p) { *p = 1; }",
      90, "-cl-nv-maxrregcount=40 -cl-nv-opt-level 2 -cl-nv-verbose -cl-nv-arch sm_70");
  EXPECT_EQ(Count(ptx, ".maxnreg 40"), 1) << ptx;
  EXPECT_EQ(Count(ptx, program::kPtxNoteVerbose), 1);
  EXPECT_EQ(Count(ptx, std::string(program::kPtxNoteOptimizationLevel) + "2\n"), 1);
}

}  // namespace
}  // namespace cruller::ptx
