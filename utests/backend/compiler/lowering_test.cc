// What lowering promises to the targets and to the driver.
#include <gtest/gtest.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "backend/program/format.h"
#include "utests/backend/compiler/build.h"

namespace cruller::backend {
namespace {

using absl::StrContains;
using program::Access;
using program::ArgumentKind;

program::Program Built(const std::string& source, const std::string& options = "") {
  const program::BuildReply reply = BuildSource(source, options);
  EXPECT_EQ(reply.log, "");
  return program::Deserialize(reply.program).value();
}

std::string Lowered(const std::string& source, const std::string& options = "") {
  const program::BuildReply reply = BuildSource(source, options, Output::kLowered);
  EXPECT_EQ(reply.outcome, program::BuildOutcome::kSuccess) << reply.log;
  return reply.program;
}

std::string Failure(const std::string& source, const std::string& options = "") {
  const program::BuildReply reply = BuildSource(source, options);
  EXPECT_EQ(reply.outcome, program::BuildOutcome::kFailure);
  return reply.log;
}

TEST(Signature, DescribesEachKindOfArgument) {
  const program::Kernel kernel = Built(R"(
    typedef struct { char c; float4 v; } Pair;
    typedef image2d_array_t Layers;
    kernel void k(float3 a, Pair b, global const int* restrict c, constant int* d, local long16* e,
                  Layers f, sampler_t g, write_only image2d_depth_t h) {})")
                                     .kernels.at(0);
  const auto& arguments = kernel.arguments;
  ASSERT_EQ(arguments.size(), 8);
  EXPECT_EQ(arguments[0].size_bytes, 16);
  EXPECT_EQ(arguments[1].size_bytes, 32);
  EXPECT_EQ(arguments[2], (program::Argument{.kind = ArgumentKind::kGlobal,
                                             .is_const = true,
                                             .is_restrict = true,
                                             .name = "c",
                                             .type_name = "int*",
                                             .effects = {.reads = false, .writes = false}}));
  EXPECT_EQ(arguments[3].kind, ArgumentKind::kConstant);
  EXPECT_EQ(arguments[4].alignment_bytes, 128);
  EXPECT_EQ(arguments[5].geometry, program::Geometry::k2dArray);
  EXPECT_EQ(arguments[5].access, Access::kRead);
  EXPECT_EQ(arguments[6].kind, ArgumentKind::kSampler);
  EXPECT_TRUE(arguments[7].is_depth);
  EXPECT_EQ(arguments[7].access, Access::kWrite);
}

TEST(Signature, OnlyOpenClC30AllowsNonUniformGroups) {
  const auto is_uniform = [](const std::string& options) {
    return Built("kernel void k() {}", options).kernels.at(0).requires_uniform_groups;
  };
  EXPECT_TRUE(is_uniform(""));
  EXPECT_FALSE(is_uniform("-cl-std=CL3.0"));
  EXPECT_TRUE(is_uniform("-cl-std=CL3.0 -cl-uniform-work-group-size"));
}

TEST(Images, AreBoundOnceForEachUseThroughHelpers) {
  const program::Kernel kernel = Built(R"(
    constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    float4 read(image2d_t image, sampler_t sampler, int x) {
      return read_imagef(image, sampler, (int2)(x, 0));
    }
    kernel void k(image2d_t unused, image2d_t in, sampler_t given, read_write image2d_t both) {
      float4 sum = read(in, edge, 0);
      sum += read(in, given, 1);
      sum += read(in, edge, 2);
      sum += read_imagef(both, (int2)0);
      write_imagef(both, (int2)0, sum);
    })",
                                       "-cl-std=CL3.0")
                                     .kernels.at(0);
  EXPECT_EQ(kernel.images, (std::vector<program::ImageBinding>{
                               {1, Access::kRead}, {3, Access::kRead}, {3, Access::kWrite}}));
  EXPECT_EQ(kernel.samplers, (std::vector<program::SamplerBinding>{{true, 0x12}, {false, 2}}));
  EXPECT_EQ(kernel.pairs, (std::vector<program::ImageSamplerPair>{{0, 0}, {0, 1}}));
}

TEST(Images, ReadsInTwoBranchesKeepTheirConstantBindings) {
  const std::string ir = Lowered(R"(
    kernel void k(image2d_t a, image2d_t b, global float4* out, int which) {
      if (which) *out = read_imagef(a, (int2)0); else *out = read_imagef(b, (int2)0);
    })");
  EXPECT_TRUE(StrContains(ir, "v3i32(i32 0, ") && StrContains(ir, "v3i32(i32 1, ")) << ir;
}

TEST(Variables, ProgramDataHoldsInitialValuesAndPointers) {
  const program::Program program = Built(R"(
    global short numbers[3] = {1, 2, 3};
    global short* global last = &numbers[2];
    constant int unused[1000] = {4};
    kernel void k(global short* out) { *out = *last; })",
                                         "-cl-std=CL3.0");
  EXPECT_EQ(program.data, std::string("\1\0\2\0\3\0\0\0\4\0\0\0\0\0\0\0", 16));
  EXPECT_EQ(program.data_pointers, std::vector<uint64_t>{8});
  EXPECT_EQ(program.variable_bytes, 16);
}

TEST(Variables, EachKernelHasItsOwnLocalMemory) {
  const program::Program program = Built(R"(
    kernel void small(global int* out) { volatile local int a[3]; a[*out] = 1; }
    kernel void large(global int* out) {
      volatile local char a;
      volatile local int4 b[10];
      a = 1;
      barrier(CLK_LOCAL_MEM_FENCE);
      b[*out] = 1;
    })");
  EXPECT_EQ(program.kernels.at(0).local_bytes, 12);
  EXPECT_FALSE(program.kernels.at(0).uses_barrier);
  EXPECT_EQ(program.kernels.at(1).local_bytes, 176);
  EXPECT_TRUE(program.kernels.at(1).uses_barrier);
}

TEST(Printf, HasAFormatForEachChoiceOfStrings) {
  const program::Program program =
      Built(R"(kernel void k(int x) { printf("%s %v2hd%%", x ? "yes" : "no", (short2)x); })");
  const program::PrintfArgument pair = {.element_bytes = 2, .element_count = 2};
  EXPECT_EQ(program.printf_formats,
            (std::vector<program::PrintfFormat>{{"%s %v2hd%%", {{.literal = "yes"}, pair}},
                                                {"%s %v2hd%%", {{.literal = "no"}, pair}}}));
}

TEST(Contract, NothingOpaqueOrSymbolicRemains) {
  const std::string source = R"(
    typedef struct { int values[300]; } Big;
    constant Big table = {{1, 2}};
    int first(const int* p) { return *p; }
    kernel void k(global Big* out, int n) {
      local int shared[8];
      event_t events[4];
      for (int i = 0; i < n; ++i) events[i] = async_work_group_copy(shared, out->values, 8, 0);
      wait_group_events(n, events);
      Big zeros = {0};
      zeros.values[n] = first(shared) + first(out->values);
      out[0] = zeros;
      out[1] = table;
    })";
  for (const char* options : {"-cl-std=CL3.0", "-cl-std=CL3.0 -cl-opt-disable"}) {
    const std::string ir = Lowered(source, options);
    for (const char* banned : {"target(", "\n@", "@llvm.mem", "@_Z", "@first", "addrspace(4)"}) {
      EXPECT_FALSE(StrContains(ir, banned)) << banned << " with " << options << " in\n" << ir;
    }
  }
}

TEST(Contract, NoIntegerHasAnUnusualWidth) {
  const std::string source = R"(
    kernel void k(global ulong* out, _BitInt(32) n) {
      unsigned _BitInt(100) product = *out;
      for (_BitInt(24) i = 1; i < n; ++i) product = product * i >> 3;
      *out = product >> 30;
    })";
  ASSERT_TRUE(StrContains(BuildSource(source, "", Output::kLlvm).program, " i100"));
  const std::string ir = Lowered(source);
  EXPECT_FALSE(StrContains(ir, " i24") || StrContains(ir, " i100")) << ir;
}

TEST(Optimizer, UnrollsToKeepASmallArrayInRegisters) {
  const std::string ir = Lowered(R"(
    kernel void k(global float* out, int n) {
      float sums[64] = {0};
      for (int j = 0; j < n; ++j)
        for (int i = 0; i < 64; ++i) sums[i] += out[64 * j + i] * j;
      for (int i = 0; i < 64; ++i) out[i] = sums[i];
    })");
  EXPECT_FALSE(StrContains(ir, "alloca")) << ir;
}

TEST(Optimizer, AlsoUnrollsAmongHundredsOfLoops) {
  std::string source = "kernel void k(global float* out, int n) { float sums[40] = {0};";
  for (int i = 0; i < 40; ++i) absl::StrAppend(&source, "sums[", i, "] = out[", i, "];");
  for (int i = 0; i < 700; ++i) source += "for (int j = 0; j < n; ++j) out[j] *= out[n - j] + 1;";
  source += "for (int i = 0; i < 40; ++i) out[i] += sums[i] / out[i + 50] - out[3 * i] * n; }";
  EXPECT_FALSE(StrContains(Lowered(source), "alloca"));
}

TEST(Limits, GenHas240ImageBindings) {
  std::string parameters = "global float4* out";
  std::string body;
  for (int i = 0; i < 120; ++i) {
    absl::StrAppend(&parameters, ", read_write image1d_t i", i);
    absl::StrAppend(&body, "write_imagef(i", i, ", 0, read_imagef(i", i, ", 1));");
  }
  const program::BuildReply reply =
      Build({.options = "-cl-std=CL3.0",
             .directory = ".",
             .source = absl::StrCat("kernel void k(", parameters, ", image1d_t last) {", body,
                                    "*out = read_imagef(last, 0); }")});
  EXPECT_TRUE(StrContains(reply.log, "needs 241 image bindings, and the device has 240"))
      << reply.log;
}

TEST(Limits, CallsThatMultiplyFailBeforeInlining) {
  std::string source = "int f0(int x) { return x * x + 1; }\n";
  for (int i = 1; i <= 40; ++i) {
    absl::StrAppend(&source, "int f", i, "(int x) { return f", i - 1, "(f", i - 1, "(x)); }\n");
  }
  source += "kernel void k(global int* p) { *p = f40(*p); }";
  EXPECT_TRUE(StrContains(Failure(source), "instructions once inlined"));
}

TEST(Limits, UnsupportedConstructsNameTheirCause) {
  const program::BuildReply assembly = BuildSource(R"(kernel void k() { __asm__("nop"); })", "",
                                                   Output::kProgram, program::Target::kGen9);
  EXPECT_EQ(assembly.outcome, program::BuildOutcome::kFailure);
  EXPECT_TRUE(StrContains(assembly.log, "<source>:1:13: error: inline assembly"));
  EXPECT_TRUE(StrContains(Failure("kernel void k(constant char* s) { printf(\"%s\", s); }"),
                          "must be a string literal"));
  EXPECT_TRUE(StrContains(Failure("global char huge[1L << 40];", "-cl-std=CL3.0"), "'huge'"));
  EXPECT_TRUE(StrContains(Failure("typedef int V __attribute__((vector_size(1 << 20)));"
                                  "kernel void k(global V* p) { p[0] *= p[1]; }"),
                          "more than 1024 elements"));
}

TEST(Link, RejectsBytesThatAreNotIr) {
  const program::BuildReply reply =
      Build({.action = program::BuildAction::kLink, .inputs = {"BC\xC0\xDE nonsense"}});
  EXPECT_EQ(reply.outcome, program::BuildOutcome::kFailure);
  EXPECT_TRUE(StrContains(reply.log, "not a compiled program")) << reply.log;
}

}  // namespace
}  // namespace cruller::backend
