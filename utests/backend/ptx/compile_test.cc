// Compiles lowered IR, looks at the instructions chosen, and has ptxas check them.
#include "backend/ptx/compile.h"

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include "utests/backend/ptx/ptxas.h"

namespace cruller::ptx {
namespace {

using program::Access;
using program::ArgumentKind;
using program::Geometry;
using program::SlotKind;

// Argument 0 is a buffer, at %p and, as constant memory, at %c. %id is the local ID.
constexpr char kModule[] = R"(
  declare ptr addrspace(1) @cruller.slot.p1(i32, i32, i32)
  declare ptr addrspace(2) @cruller.slot.p2(i32, i32, i32)
  declare i8 @cruller.slot.i8(i32, i32, i32)
  declare i32 @cruller.local_id(i32)
  declare ptr addrspace(3) @cruller.local_base()
  declare i1 @cruller.is_in_space(ptr addrspace(4), i32)
  declare void @cruller.barrier(i32)
  declare <4 x float> @cruller.image.sample.float(i32, <3 x float>)
  declare <4 x i32> @cruller.image.sample.i32(i32, <3 x i32>)
  declare <4 x float> @cruller.image.load.float(i32, <3 x i32>)
  declare <4 x i32> @cruller.image.load.i32(i32, <3 x i32>)
  declare void @cruller.image.store.float(i32, <3 x i32>, <4 x float>, i1)
  declare void @cruller.image.store.i32(i32, <3 x i32>, <4 x i32>, i1)
  define spir_kernel void @cruller_kernel() {
    %p = call ptr addrspace(1) @cruller.slot.p1(i32 1, i32 0, i32 0)
    %c = call ptr addrspace(2) @cruller.slot.p2(i32 1, i32 0, i32 0)
    %id = call i32 @cruller.local_id(i32 0)
    %at = load <3 x i32>, ptr addrspace(1) %p
    %real = load <3 x float>, ptr addrspace(1) %p
    BODY
    ret void
  }
  !0 = !{float 2.5}
  !1 = !{float 3.0}
)";

class CompileTest : public testing::Test {
 protected:
  CompileTest() { kernel_.arguments = {{.kind = ArgumentKind::kGlobal}}; }

  void TearDown() override {
    if (!HasPtxas()) GTEST_SKIP() << "ptxas is not installed, so it has not checked the PTX";
    for (const std::string& module : modules_) EXPECT_TRUE(Assembles(module));
  }

  absl::Status TryCompile(const std::string& body) {
    llvm::LLVMContext context;
    llvm::SMDiagnostic error;
    lowering::LoweredKernel lowered = {
        .module = llvm::parseAssemblyString(absl::StrReplaceAll(kModule, {{"BODY", body}}), error,
                                            context),
        .kernel = kernel_};
    if (lowered.module == nullptr) return absl::InvalidArgumentError(error.getMessage().str());
    lowered.function = lowered.module->getFunction("cruller_kernel");
    const absl::Status status = MakeBackEnd(0)->Compile(lowered, nullptr);
    compiled_ = lowered.kernel;
    if (status.ok()) modules_.push_back(compiled_.code);
    return status;
  }

  void ExpectCode(const std::string& body, const std::vector<std::string>& present,
                  const std::vector<std::string>& absent = {}) {
    ASSERT_EQ(TryCompile(body), absl::OkStatus());
    const std::string& code = compiled_.code;
    for (const auto& text : present) EXPECT_TRUE(absl::StrContains(code, text)) << text << code;
    for (const auto& text : absent) EXPECT_FALSE(absl::StrContains(code, text)) << text << code;
  }

  // Makes argument 1 an image, with binding 0 to read it and binding 1 to write it.
  void UseImage(Geometry geometry, Access access, uint32_t raw_block_bytes = 0) {
    kernel_.arguments.resize(2);
    kernel_.arguments[1] = {.kind = ArgumentKind::kImage, .geometry = geometry, .access = access};
    kernel_.images = {{1, Access::kRead, raw_block_bytes}, {1, Access::kWrite, raw_block_bytes}};
  }

  program::Kernel kernel_;
  program::Kernel compiled_;
  std::vector<std::string> modules_;
};

constexpr char kCopyIntegers[] = R"(
  %texel = call <4 x i32> @cruller.image.load.i32(i32 0, <3 x i32> %at)
  call void @cruller.image.store.i32(i32 1, <3 x i32> %at, <4 x i32> %texel, i1 true))";

TEST_F(CompileTest, TheArgumentBlockIsTheOnlyParameter) {
  kernel_.arguments.push_back({.size_bytes = 3});
  kernel_.required_group_size = {8, 4, 2};
  ExpectCode(R"(%v = call i8 @cruller.slot.i8(i32 0, i32 1, i32 2)
                store i8 %v, ptr addrspace(1) %p)",
             {".entry cruller_kernel(", "param_0[11]", "param_0+10]", ".maxntid 64"}, {".local"});
  EXPECT_EQ(compiled_.slots, (std::vector<program::Slot>{{SlotKind::kAddress, 0, 0, 8},
                                                         {SlotKind::kValue, 1, 8, 3}}));
}

TEST_F(CompileTest, RefusesWhatNoLaunchCanHold) {
  EXPECT_TRUE(absl::IsResourceExhausted(TryCompile("%big = alloca [524289 x i8]")));
  kernel_.local_bytes = (227 << 10) + 1;
  EXPECT_TRUE(absl::IsResourceExhausted(TryCompile("")));
  kernel_.local_bytes = 0;
  kernel_.arguments.push_back({.size_bytes = 32764});
  EXPECT_TRUE(
      absl::IsResourceExhausted(TryCompile("%v = call i8 @cruller.slot.i8(i32 0, i32 1, i32 0)")));
}

TEST_F(CompileTest, AClampThatMakesNanOneTestsForIt) {
  ExpectCode(R"(%x = load float, ptr addrspace(1) %p
                %low = call float @llvm.minnum.f32(float %x, float 1.0)
                %clamped = call float @llvm.maxnum.f32(float %low, float 0.0)
                store float %clamped, ptr addrspace(1) %p)",
             {"setp.nan.f32", "selp.f32"});
}

TEST_F(CompileTest, AGenericPointerReachesEverySpace) {
  ExpectCode(R"(
    %table = alloca [3 x ptr addrspace(4)]
    %local = call ptr addrspace(3) @cruller.local_base()
    %a = addrspacecast ptr addrspace(3) %local to ptr addrspace(4)
    %b = addrspacecast ptr %table to ptr addrspace(4)
    %second = getelementptr [3 x ptr addrspace(4)], ptr %table, i32 0, i32 1
    %third = getelementptr [3 x ptr addrspace(4)], ptr %table, i32 0, i32 2
    store ptr addrspace(4) %a, ptr %table
    store ptr addrspace(4) %b, ptr %second
    store ptr addrspace(4) null, ptr %third
    %entry = getelementptr ptr addrspace(4), ptr %table, i32 %id
    %any = load ptr addrspace(4), ptr %entry
    call void @cruller.barrier(i32 1)
    %is_local = call i1 @cruller.is_in_space(ptr addrspace(4) %any, i32 3)
    %flag = zext i1 %is_local to i32
    store i32 %flag, ptr addrspace(4) %any)",
             {".extern .shared", "cvta.shared", "isspacep.shared", "bar.sync", "st.u32"},
             {".const"});
  EXPECT_EQ(compiled_.private_bytes, 24);
}

TEST_F(CompileTest, LocalMemoryAvoidsAddressZeroOnlyWhereNullIsUsed) {
  constexpr char kBody[] = R"(%local = call ptr addrspace(3) @cruller.local_base()
                              %other = load ptr addrspace(3), ptr addrspace(3) %local
                              %same = icmp eq ptr addrspace(3) %other, WHAT
                              store i1 %same, ptr addrspace(1) %p)";
  ExpectCode(absl::StrReplaceAll(kBody, {{"WHAT", "%local"}}), {"[cruller_local_memory]"});
  EXPECT_EQ(compiled_.local_bytes, 0);
  ExpectCode(absl::StrReplaceAll(kBody, {{"WHAT", "null"}}), {"[cruller_local_memory+128]"});
  EXPECT_EQ(compiled_.local_bytes, 128);
}

TEST_F(CompileTest, ConstantMemoryOfAnyTypeUsesTheReadOnlyCache) {
  std::string body;
  int count = 0;
  for (const std::string element : {"i8", "i16", "i32", "i64", "half", "float", "double"}) {
    for (const std::string length : {"1", "2", "3", "4", "8", "16"}) {
      body += absl::StrReplaceAll(
          R"(%fromN = getelementptr [128 x i8], ptr addrspace(2) %c, i32 N
             %toN = getelementptr [128 x i8], ptr addrspace(1) %p, i32 -N
             %valueN = load TYPE, ptr addrspace(2) %fromN, align 128
             store TYPE %valueN, ptr addrspace(1) %toN, align 128
          )",
          {{"N", std::to_string(++count)},
           {"TYPE", length == "1" ? element : "<" + length + " x " + element + ">"}});
    }
  }
  ExpectCode(body, {"ld.global.nc"}, {"ld.const"});
}

TEST_F(CompileTest, AnUnalignedVectorIsMovedInAlignedParts) {
  std::string body;
  int count = 0;
  for (const char* type :
       {"<2 x i8>", "<4 x i8>", "<8 x i8>", "<16 x i8>", "<2 x i16>", "<8 x half>"}) {
    body += absl::StrReplaceAll(R"(%fromN = getelementptr [32 x i8], ptr addrspace(2) %c, i32 N
                                   %toN = getelementptr [32 x i8], ptr addrspace(1) %p, i32 -N
                                   %valueN = load TYPE, ptr addrspace(2) %fromN, align 1
                                   store TYPE %valueN, ptr addrspace(1) %toN, align 1
                                )",
                                {{"N", std::to_string(++count)}, {"TYPE", type}});
  }
  ExpectCode(body, {"ld.global.nc.u8"}, {".v2.u32", ".v4.", "nc.u32", "global.u32", "global.u16"});
}

TEST_F(CompileTest, ASignOperationKeepsTheBitsOfANanWhereTheyShow) {
  for (const auto& [type, bits] :
       {std::pair<std::string, std::string>{"half", "16"}, {"float", "32"}, {"double", "64"}}) {
    const std::string start = absl::StrReplaceAll(R"(%x = load TYPE, ptr addrspace(1) %p
                                                     %a = call TYPE @llvm.fabs.fBITS(TYPE %x)
                                                     %n = fneg TYPE %x
                                                  )",
                                                  {{"TYPE", type}, {"BITS", bits}});
    ExpectCode(start + "store volatile " + type + " %a, ptr addrspace(1) %p\n" + "store volatile " +
                   type + " %n, ptr addrspace(1) %p",
               {"and.b" + bits, "xor.b" + bits}, {"abs.", "neg."});
    ExpectCode(start + "%r = fmul " + type + " %a, %x\n store " + type + " %r, ptr addrspace(1) %p",
               {"abs."});
  }
}

TEST_F(CompileTest, ADoubleNanConvertsToZero) {
  ExpectCode(R"(%x = load double, ptr addrspace(1) %p
                %i = fptosi double %x to i32
                store i32 %i, ptr addrspace(1) %p)",
             {"setp.nan.f64", "selp.b32"});
}

TEST_F(CompileTest, OnlyAMarkedDivisionOrRootIsApproximate) {
  constexpr char kBody[] =
      R"(%x = bitcast i32 %id to float
                              %q = fdiv float 3.0, %x DIVISION
                              %r = call float @llvm.sqrt.f32(float %q) ROOT
                              store float %r, ptr addrspace(1) %p)";
  ExpectCode(absl::StrReplaceAll(kBody, {{"DIVISION", ""}, {"ROOT", ""}}),
             {"div.rn.f32", "sqrt.rn.f32"}, {"approx", "full"});
  ExpectCode(absl::StrReplaceAll(kBody, {{"DIVISION", ", !fpmath !0"}, {"ROOT", ", !fpmath !1"}}),
             {"div.full.f32", "sqrt.approx.f32"}, {"div.rn", "sqrt.rn"});
}

TEST_F(CompileTest, OnlyAnOrderedAtomicIsFenced) {
  constexpr char kBody[] = R"(%old = load atomic i32, ptr addrspace(1) %p ORDER, align 4
                              %sum = atomicrmw add ptr addrspace(1) %p, i32 %old ORDER
                              %swap = cmpxchg ptr addrspace(1) %p, i32 %sum, i32 %id ORDER ORDER
                              store atomic i32 %sum, ptr addrspace(1) %p ORDER, align 4)";
  ExpectCode(absl::StrReplaceAll(kBody, {{"ORDER", "monotonic"}}),
             {"ld.volatile.global", "atom.global.add", "atom.global.cas", "st.volatile.global"},
             {"membar"});
  ExpectCode(absl::StrReplaceAll(kBody, {{"ORDER", "seq_cst"}}), {"membar.gl"});
}

TEST_F(CompileTest, EveryGeometryHasItsShape) {
  const std::pair<Geometry, std::string> kShapes[] = {{Geometry::k1d, "2d"},
                                                      {Geometry::k1dArray, "2d"},
                                                      {Geometry::k2d, "2d"},
                                                      {Geometry::k2dArray, "a2d"},
                                                      {Geometry::k3d, "3d"}};
  kernel_.samplers = {{true, program::Sampler{.normalized = true}.Bits()}};
  kernel_.pairs = {{0, 0}};
  for (const auto& [geometry, shape] : kShapes) {
    UseImage(geometry, Access::kRead);
    ExpectCode(R"(%f = call <4 x float> @cruller.image.sample.float(i32 0, <3 x float> %real)
                  %i = call <4 x i32> @cruller.image.sample.i32(i32 0, <3 x i32> %at)
                  call void @cruller.image.store.float(i32 1, <3 x i32> %at, <4 x float> %f, i1 0)
                  call void @cruller.image.store.i32(i32 1, <3 x i32> %at, <4 x i32> %i, i1 0))",
               {"tex.level." + shape + ".v4.f32.f32", "tex.level." + shape + ".v4.u32.f32",
                "sust.b." + shape + ".b8", "sust.b." + shape + ".v4.b32"});
    EXPECT_EQ(absl::StrContains(compiled_.code, "st.global"), geometry == Geometry::k2d);
  }
}

TEST_F(CompileTest, ASamplerlessReadAddsAPair) {
  UseImage(Geometry::k1dBuffer, Access::kRead);
  ExpectCode(kCopyIntegers, {"tex.1d.v4.u32.s32", "st.global"}, {"sust"});
  ASSERT_EQ(compiled_.pairs.size(), 1);
  EXPECT_TRUE(compiled_.samplers[compiled_.pairs[0].sampler].is_literal);
}

TEST_F(CompileTest, AReadWriteImageAvoidsTheTextureCache) {
  UseImage(Geometry::k2d, Access::kReadWrite);
  ExpectCode(kCopyIntegers, {"suld.b.2d.cv.b16"}, {"tex."});
  ExpectCode(R"(%texel = call <4 x float> @cruller.image.load.float(i32 0, <3 x i32> %at)
                store <4 x float> %texel, ptr addrspace(1) %p)",
             {"suld.b.2d.cv.v2.b32"}, {"tex."});
}

TEST_F(CompileTest, ARawBindingDependsOnTheGeometryAndNotTheFormat) {
  UseImage(Geometry::k3d, Access::kRead, 8);
  ExpectCode(kCopyIntegers, {"suld.b.2d.v2.b32", "suld.b.a2d.v2.b32", "sust.b.3d.v2.b32"},
             {"v4.b32", "tex."});
  for (const program::Slot& slot : compiled_.slots) {
    EXPECT_NE(slot.kind, SlotKind::kImageChannelOrder);
    EXPECT_NE(slot.kind, SlotKind::kImageChannelType);
  }
}

}  // namespace
}  // namespace cruller::ptx
