// Programs made from SPIR-V, which SPIRV-Tools assembles here.
#include <CL/cl_ext.h>
#include <gtest/gtest.h>

#include <bit>
#include <cstdlib>
#include <spirv-tools/libspirv.hpp>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

using Words = std::vector<uint32_t>;
using Integers = std::vector<int>;

// A module around the kernel `k`. Its first parameter is %out, a global pointer to int, and %o0 to
// %o3 point to the first elements.
struct Module {
  std::string needs, modes, decorations, declarations, functions;
  std::string parameter_types, parameters, variables, body;
  spv_target_env version = SPV_ENV_UNIVERSAL_1_0;

  Words Assemble() const {
    std::string text;
    for (const char* name :
         {"Addresses", "Kernel", "Linkage", "Int8", "Int16", "Int64", "Float64", "ImageBasic",
          "LiteralSampler", "GenericPointer", "Groups", "GroupNonUniformShuffle"}) {
      text += std::string("OpCapability ") + name + "\n";
    }
    text += needs + R"(
        %cl = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k" %id_variable )" +
            modes + R"(
        OpName %out "out"
        OpDecorate %id_variable BuiltIn GlobalInvocationId )" +
            decorations + R"(
        %void = OpTypeVoid  %bool = OpTypeBool  %float = OpTypeFloat 32  %double = OpTypeFloat 64
        %char = OpTypeInt 8 0  %short = OpTypeInt 16 0  %int = OpTypeInt 32 0  %long = OpTypeInt 64 0
        %int2 = OpTypeVector %int 2  %int4 = OpTypeVector %int 4  %long3 = OpTypeVector %long 3
        %ints = OpTypePointer CrossWorkgroup %int  %input = OpTypePointer Input %long3
        %n0 = OpConstant %int 0  %n1 = OpConstant %int 1  %n2 = OpConstant %int 2
        %n3 = OpConstant %int 3  %id_variable = OpVariable %input Input )" +
            declarations + R"(
        %k_type = OpTypeFunction %void %ints )" +
            parameter_types + " " + functions + R"(
        %k = OpFunction %void None %k_type
        %out = OpFunctionParameter %ints )" +
            parameters + R"(
        %entry = OpLabel )" +
            variables + R"(
        %ids = OpLoad %long3 %id_variable  %id = OpCompositeExtract %long %ids 0
        %o0 = OpPtrAccessChain %ints %out %n0  %o1 = OpPtrAccessChain %ints %out %n1
        %o2 = OpPtrAccessChain %ints %out %n2  %o3 = OpPtrAccessChain %ints %out %n3 )" +
            body + R"(
        OpReturn
        OpFunctionEnd)";
    spvtools::SpirvTools tools(version);
    std::string log;
    tools.SetMessageConsumer([&](auto, auto, auto, const char* message) { log += message; });
    Words words;
    if (!tools.Assemble(text, &words)) throw std::runtime_error(log);
    return words;
  }
};

Program Load(const Words& words) {
  return Program(Create(clCreateProgramWithIL, TheContext(), words.data(), words.size() * 4));
}

cl_int TryBuild(cl_program program, const char* options = "") {
  return clBuildProgram(program, 0, nullptr, options, nullptr, nullptr);
}

Program Build(const Module& module, const char* options = "") {
  Program program = Load(module.Assemble());
  if (TryBuild(program, options) != CL_SUCCESS) throw std::runtime_error(BuildLog(program));
  return program;
}

// What %out holds afterwards.
template <typename... Arguments>
Integers RunOn(cl_program program, const Integers& data, size_t items, const Arguments&... rest) {
  const Kernel kernel = MakeKernel(program, "k");
  const Memory out = MakeBuffer(data);
  SetArguments(kernel, out, rest...);
  Launch(kernel, {items}, {items});
  return ReadBuffer<int>(out, data.size());
}

const Module kTriple = {.body = R"(
    %at = OpInBoundsPtrAccessChain %ints %out %id  %x = OpLoad %int %at
    %y = OpIMul %int %x %n3  OpStore %at %y)"};

class Spirv : public testing::Test {
 protected:
  // Bazel's machine has the translator. One that runs the bundle may not.
  void SetUp() override {
    if (HasExtension("cl_khr_il_program")) return;
    ASSERT_EQ(std::getenv("TEST_WORKSPACE"), nullptr) << "llvm-spirv is not installed";
    GTEST_SKIP() << "The device reads no SPIR-V. Cruller needs llvm-spirv for that.";
  }
};

TEST_F(Spirv, EveryListedVersionRunsAndNoOther) {
  const spv_target_env versions[] = {
      SPV_ENV_UNIVERSAL_1_0, SPV_ENV_UNIVERSAL_1_1, SPV_ENV_UNIVERSAL_1_2, SPV_ENV_UNIVERSAL_1_3,
      SPV_ENV_UNIVERSAL_1_4, SPV_ENV_UNIVERSAL_1_5, SPV_ENV_UNIVERSAL_1_6};
  for (size_t i = 0; i < std::size(versions); ++i) {
    Module module = kTriple;
    module.version = versions[i];
    if (DeviceText(CL_DEVICE_IL_VERSION).find("SPIR-V_1." + std::to_string(i)) !=
        std::string::npos) {
      EXPECT_EQ(RunOn(Build(module), {1, 2, 3}, 3), (Integers{3, 6, 9}));
      continue;
    }
    EXPECT_GT(i, 4);
    const Words words = module.Assemble();
    EXPECT_EQ(CreationError(clCreateProgramWithIL, TheContext(), words.data(), words.size() * 4),
              CL_INVALID_VALUE);
  }
}

TEST_F(Spirv, EitherByteOrderRunsAndIsGivenBack) {
  Words words = kTriple.Assemble();
  for (uint32_t& word : words) word = __builtin_bswap32(word);
  const Program program(Create(EXTENSION_FUNCTION(clCreateProgramWithILKHR), TheContext(),
                               words.data(), words.size() * 4));
  CHECK_CL(TryBuild(program));
  EXPECT_EQ(RunOn(program, {5}, 1), Integers{15});
  Words given_back(words.size());
  size_t size = 0;
  CHECK_CL(clGetProgramInfo(program, CL_PROGRAM_IL, words.size() * 4, given_back.data(), &size));
  EXPECT_EQ(given_back, words);
  EXPECT_EQ(size, words.size() * 4);
  CHECK_CL(clGetProgramInfo(MakeProgram(kAddSource), CL_PROGRAM_IL, 0, nullptr, &size));
  EXPECT_EQ(size, 0);
}

TEST_F(Spirv, ModesAndOptionsReachTheKernel) {
  Module module = kTriple;
  module.modes = "OpExecutionMode %k LocalSize 4 1 1";
  const Memory out = MakeBuffer(Integers(6, 1));
  const size_t size = 6, group = 4;
  const auto launch = [&](cl_kernel kernel) {
    SetArguments(kernel, out);
    return clEnqueueNDRangeKernel(TheQueue(), kernel, 1, nullptr, &size, &group, NO_EVENTS);
  };
  const Kernel kernel = MakeKernel(Build(module, "-cl-kernel-arg-info -cl-fast-relaxed-math"), "k");
  EXPECT_EQ(Query<Size3>(clGetKernelWorkGroupInfo, kernel, TheDevice(),
                         CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
            (Size3{4, 1, 1}));
  EXPECT_STREQ(
      (Query<std::array<char, 8>>(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME).data()),
      "out");
  EXPECT_EQ(launch(kernel), CL_SUCCESS);
  EXPECT_EQ(ReadBuffer<int>(out, 6), Integers(6, 3));
  EXPECT_EQ(launch(MakeKernel(Build(module, "-cl-uniform-work-group-size"), "k")),
            CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(TryBuild(Load(module.Assemble()), "-no-such-option"), CL_INVALID_BUILD_OPTIONS);
}

TEST_F(Spirv, SpecializationConstantsApplyToLaterBuilds) {
  const Program program = Build({.decorations = R"(
      OpDecorate %a SpecId 10  OpDecorate %b SpecId 11  OpDecorate %c SpecId 12
      OpDecorate %d SpecId 13)",
                                 .declarations = R"(
      %a = OpSpecConstantFalse %bool  %b = OpSpecConstant %short 2  %c = OpSpecConstant %double 3
      %d = OpSpecConstant %int 4  %e = OpSpecConstantOp %int IAdd %d %n1)",
                                 .body = R"(
      %x = OpSelect %int %a %n1 %n0  OpStore %o0 %x  %y = OpSConvert %int %b  OpStore %o1 %y
      %z = OpConvertFToS %int %c  OpStore %o2 %z  OpStore %o3 %e)"});
  const auto set = [&](cl_uint id, auto value) {
    return clSetProgramSpecializationConstant(program, id, sizeof(value), &value);
  };
  CHECK_CL(set(10, cl_uchar{200}));
  CHECK_CL(set(11, cl_short{-7}));
  CHECK_CL(set(12, 1e9 + 1));
  CHECK_CL(set(13, 1));
  CHECK_CL(set(13, 40));
  EXPECT_EQ(set(14, 0), CL_INVALID_SPEC_ID);
  EXPECT_EQ(set(13, cl_long{}), CL_INVALID_VALUE);
  EXPECT_EQ(clSetProgramSpecializationConstant(program, 13, 4, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clSetProgramSpecializationConstant(MakeProgram(kAddSource), 13, 4, "abc"),
            CL_INVALID_PROGRAM);
  EXPECT_EQ(RunOn(program, Integers(4), 1), (Integers{0, 2, 3, 5}));
  CHECK_CL(TryBuild(program));
  EXPECT_EQ(RunOn(program, Integers(4), 1), (Integers{1, -7, 1'000'000'001, 41}));
}

constexpr char kImageTypes[] = R"(
    %read = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
    %write = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
    %sampler = OpTypeSampler  %sampled = OpTypeSampledImage %read
    %edge = OpConstantSampler %sampler ClampToEdge 0 Nearest
    %origin = OpConstantNull %int2  %outside = OpConstantComposite %int2 %n3 %n0
    %level = OpConstant %float 0 )";

Memory MakeTexel(cl_channel_type type, uint8_t value) {
  const cl_image_format format = {CL_R, type};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 1, 1};
  return Memory(
      Create(clCreateImage, TheContext(), CL_MEM_COPY_HOST_PTR, &format, &description, &value));
}

TEST_F(Spirv, AnImageTakesItsSignFromItsFormat) {
  const Program program = Build({.declarations = kImageTypes + std::string(R"(
      %holder = OpTypePointer Function %read)"),
                                 .parameter_types = "%read %write",
                                 .parameters = R"(
      %from = OpFunctionParameter %read  %to = OpFunctionParameter %write)",
                                 .variables = "%held = OpVariable %holder Function",
                                 .body = R"(
      OpStore %held %from  %image = OpLoad %read %held
      %pair = OpSampledImage %sampled %image %edge
      %texel = OpImageSampleExplicitLod %int4 %pair %outside Lod %level
      %red = OpCompositeExtract %int %texel 0  OpStore %o0 %red
      %twice = OpIAdd %int4 %texel %texel  OpImageWrite %to %origin %twice)"});
  struct Case {
    cl_channel_type type;
    int read;
    uint8_t written;
  };
  for (const auto [type, read, written] :
       {Case{CL_UNSIGNED_INT8, 100, 200}, Case{CL_UNSIGNED_INT8, 200, 255},
        Case{CL_SIGNED_INT8, 100, 127}, Case{CL_SIGNED_INT8, -3, uint8_t(-6)}}) {
    const Memory from = MakeTexel(type, read), to = MakeTexel(type, 0);
    EXPECT_EQ(RunOn(program, {0}, 1, from, to), Integers{read});
    constexpr Size3 kOrigin = {}, kExtent = {1, 1, 1};
    uint8_t texel = 0;
    CHECK_CL(clEnqueueReadImage(TheQueue(), to, CL_TRUE, kOrigin.data(), kExtent.data(), 0, 0,
                                &texel, NO_EVENTS));
    EXPECT_EQ(texel, written);
  }
}

TEST_F(Spirv, LinksWithSourceAcrossImagesAndSamplers) {
  const Module module = {.decorations = R"(OpDecorate %red LinkageAttributes "red" Import)",
                         .declarations = kImageTypes + std::string(R"(
      %red_type = OpTypeFunction %int %read %sampler)"),
                         .functions = R"(
      %red = OpFunction %int None %red_type
      %p = OpFunctionParameter %read  %q = OpFunctionParameter %sampler  OpFunctionEnd)",
                         .parameter_types = "%read",
                         .parameters = "%from = OpFunctionParameter %read",
                         .body = "%x = OpFunctionCall %int %red %from %edge  OpStore %o0 %x"};
  const Program parts[] = {Load(module.Assemble()), MakeProgram(R"(
      int red(image2d_t image, sampler_t s) { return read_imagei(image, s, (int2)(9, 9)).x; })")};
  EXPECT_EQ(TryBuild(parts[0]), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_NE(BuildLog(parts[0]).find("'red'"), std::string::npos) << BuildLog(parts[0]);
  for (const Program& part : parts) {
    CHECK_CL(clCompileProgram(part, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  }
  const cl_program inputs[] = {parts[0], parts[1]};
  const Program linked(
      Create(clLinkProgram, TheContext(), 0, nullptr, "", 2, inputs, nullptr, nullptr));
  EXPECT_EQ(RunOn(linked, {0}, 1, MakeTexel(CL_SIGNED_INT8, 42)), Integers{42});
}

TEST_F(Spirv, AGroupCopiesWaitsAndCounts) {
  const Program program = Build({.declarations = R"(
      %event = OpTypeEvent  %none = OpConstantNull %event  %holder = OpTypePointer Function %event
      %shared = OpTypePointer Workgroup %int  %n64 = OpConstant %long 64  %step = OpConstant %long 1
      %fences = OpConstant %int 0x310)",
                                 .parameter_types = "%shared",
                                 .parameters = "%local = OpFunctionParameter %shared",
                                 .variables = "%events = OpVariable %holder Function",
                                 .body = R"(
      %copy = OpGroupAsyncCopy %event %n2 %local %out %n64 %step %none
      OpStore %events %copy  OpGroupWaitEvents %n2 %n1 %events
      %own = OpPtrAccessChain %shared %local %id  %x = OpLoad %int %own
      OpControlBarrier %n2 %n2 %fences
      %before = OpAtomicIAdd %int %o1 %n1 %n0 %x)"});
  EXPECT_EQ(RunOn(program, Integers(64, 2), 64, LocalMemory{256})[1], 2 + 64 * 2);
}

TEST_F(Spirv, GroupsAndSubGroupsExchangeValues) {
  const Program program = Build({.body = R"(
      %at = OpPtrAccessChain %ints %out %id  %x = OpLoad %int %at
      %scan = OpGroupIAdd %int %n2 InclusiveScan %x
      %second = OpGroupNonUniformShuffle %int %n3 %x %n1
      %least = OpGroupSMin %int %n3 Reduce %x
      %product = OpIMul %int %scan %second  %y = OpIAdd %int %product %least  OpStore %at %y)",
                                 .version = SPV_ENV_UNIVERSAL_1_3});
  EXPECT_EQ(RunOn(program, {1, 10, -3, 4}, 4), (Integers{7, 107, 77, 117}));
}

TEST_F(Spirv, ArithmeticHasTwoHalves) {
  const auto halves = [](const std::string& opcode, int a, int b) {
    const Program program = Build({.declarations = "%pair = OpTypeStruct %int2 %int2", .body = R"(
        %a = OpLoad %int %o0  %b = OpLoad %int %o1
        %x = OpCompositeConstruct %int2 %a %n3  %y = OpCompositeConstruct %int2 %b %n2
        %r = )" + opcode + R"( %pair %x %y
        %r0 = OpCompositeExtract %int %r 0 0  OpStore %o0 %r0
        %r1 = OpCompositeExtract %int %r 1 0  OpStore %o1 %r1
        %r2 = OpCompositeExtract %int %r 0 1  OpStore %o2 %r2
        %r3 = OpCompositeExtract %int %r 1 1  OpStore %o3 %r3)"});
    return RunOn(program, {a, b, 9, 9}, 1);
  };
  EXPECT_EQ(halves("OpIAddCarry", -1, 5), (Integers{4, 1, 5, 0}));
  EXPECT_EQ(halves("OpISubBorrow", 4, 5), (Integers{-1, 1, 1, 0}));
  EXPECT_EQ(halves("OpUMulExtended", -1, 5), (Integers{-5, 4, 6, 0}));
  EXPECT_EQ(halves("OpSMulExtended", -1, 5), (Integers{-5, -1, 6, 0}));
}

TEST_F(Spirv, RemaindersAndDotProducts) {
  const Program program = Build({.body = R"(
      %a = OpLoad %int %o0  %b = OpLoad %int %o1  %c = OpLoad %int %o2  %d = OpLoad %int %o3
      %x = OpConvertSToF %float %a  %y = OpConvertSToF %float %b
      %rem = OpFRem %float %x %y  %r0 = OpConvertFToS %int %rem  OpStore %o0 %r0
      %mod = OpFMod %float %x %y  %r1 = OpConvertFToS %int %mod  OpStore %o1 %r1
      %r2 = OpSUDot %int %c %c PackedVectorFormat4x8Bit  OpStore %o2 %r2
      %r3 = OpSDotAccSat %int %c %c %d PackedVectorFormat4x8Bit  OpStore %o3 %r3)"});
  EXPECT_EQ(RunOn(program, {-17, 5, 0x0102'03FF, INT32_MAX - 3}, 1),
            (Integers{-2, 3, 14 - 255, INT32_MAX}));
}

TEST_F(Spirv, BitInstructions) {
  const Module module = {
      .needs = R"(OpCapability BitInstructions OpExtension "SPV_KHR_bit_instructions")", .body = R"(
      %x = OpLoad %int %o0  %a = OpBitFieldInsert %int %x %n1 %n2 %n3  OpStore %o0 %a
      %b = OpBitFieldSExtract %int %x %n1 %n3  OpStore %o1 %b
      %c = OpBitFieldUExtract %int %x %n1 %n3  OpStore %o2 %c
      %d = OpBitReverse %int %x  OpStore %o3 %d)"};
  EXPECT_EQ(RunOn(Build(module), {0x7A, 0, 0, 0}, 1), (Integers{0x66, -3, 5, 0x5E000000}));
}

TEST_F(Spirv, FloatAtomicsAndHints) {
  const Module module = {.needs = R"(
      OpCapability AtomicFloat32AddEXT  OpCapability AtomicFloat32MinMaxEXT  OpCapability ExpectAssumeKHR
      OpExtension "SPV_EXT_shader_atomic_float_add"  OpExtension "SPV_EXT_shader_atomic_float_min_max"
      OpExtension "SPV_KHR_expect_assume")",
                         .declarations = "%floats = OpTypePointer CrossWorkgroup %float",
                         .body = R"(
      %i = OpUConvert %int %id  %likely = OpExpectKHR %int %i %n1  %x = OpConvertSToF %float %likely
      %small = OpULessThanEqual %bool %i %n3  OpAssumeTrueKHR %small
      %f0 = OpBitcast %floats %o0  %a = OpAtomicFAddEXT %float %f0 %n1 %n0 %x
      %f1 = OpBitcast %floats %o1  %b = OpAtomicFMaxEXT %float %f1 %n1 %n0 %x)"};
  EXPECT_EQ(RunOn(Build(module), {0, 0}, 4),
            (Integers{std::bit_cast<int>(6.0f), std::bit_cast<int>(3.0f)}));
}

TEST_F(Spirv, SubGroupsRotate) {
  const Module module = {
      .needs = R"(OpCapability GroupNonUniformRotateKHR OpExtension "SPV_KHR_subgroup_rotate")",
      .declarations = "%n4 = OpConstant %int 4",
      .body = R"(
      %at = OpInBoundsPtrAccessChain %ints %out %id  %x = OpLoad %int %at
      %y = OpGroupNonUniformRotateKHR %int %n3 %x %n1 %n4  OpStore %at %y)",
      .version = SPV_ENV_UNIVERSAL_1_3};
  EXPECT_EQ(RunOn(Build(module), {5, 6, 7, 8}, 4), (Integers{6, 7, 8, 5}));
}

TEST_F(Spirv, IntelsShufflesBlocksAndBarriers) {
  if (!HasExtension("cl_intel_spirv_subgroups")) GTEST_SKIP() << "It is not Intel's GPU";
  const Module module = {.needs = R"(
      OpCapability SubgroupShuffleINTEL  OpCapability SubgroupBufferBlockIOINTEL  OpCapability SubgroupDispatch
      OpCapability SubgroupImageMediaBlockIOINTEL  OpCapability SplitBarrierINTEL
      OpExtension "SPV_INTEL_subgroups"  OpExtension "SPV_INTEL_media_block_io"
      OpExtension "SPV_INTEL_split_barrier")",
                         .modes = "OpExecutionMode %k SubgroupSize 8",
                         .declarations = R"(
      %image = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly  %corner = OpConstantNull %int2
      %n4 = OpConstant %int 4  %release = OpConstant %int 0x204  %acquire = OpConstant %int 0x202)",
                         .parameter_types = "%image",
                         .parameters = "%picture = OpFunctionParameter %image",
                         .body = R"(
      %x = OpSubgroupBlockReadINTEL %int %out  OpControlBarrierArriveINTEL %n2 %n2 %release
      %y = OpSubgroupShuffleXorINTEL %int %x %n1  OpControlBarrierWaitINTEL %n2 %n2 %acquire
      %texel = OpSubgroupImageMediaBlockReadINTEL %int %picture %corner %n2 %n4
      %z = OpIAdd %int %y %texel  OpSubgroupBlockWriteINTEL %out %z)",
                         .version = SPV_ENV_UNIVERSAL_1_1};
  Integers texels = {10, 20, 30, 40, 50, 60, 70, 80};
  const cl_image_format format = {CL_R, CL_SIGNED_INT32};
  const Memory picture(
      Create(clCreateImage2D, TheContext(), CL_MEM_COPY_HOST_PTR, &format, 2, 4, 0, texels.data()));
  EXPECT_EQ(RunOn(Build(module), {0, 1, 2, 3, 4, 5, 6, 7}, 8, picture),
            (Integers{11, 20, 33, 42, 55, 64, 77, 86}));
}

TEST_F(Spirv, APacketPassesThroughAPipe) {
  const auto end = [](const std::string& access, const std::string& body) {
    return Build(
        {.needs = "OpCapability Pipes",
         .declarations = "%generic = OpTypePointer Generic %int  %reservation = OpTypeReserveId  "
                         "%n4 = OpConstant %int 4  %pipe = OpTypePipe " +
                         access,
         .parameter_types = "%pipe",
         .parameters = "%end = OpFunctionParameter %pipe",
         .body = "%packet = OpPtrCastToGeneric %generic %o0 " + body + " OpStore %o1 %status"});
  };
  const Memory pipe(Create(clCreatePipe, TheContext(), 0, 4, 1, nullptr));
  EXPECT_EQ(
      RunOn(end("WriteOnly", "%status = OpWritePipe %int %end %packet %n4 %n4"), {42, 9}, 1, pipe),
      (Integers{42, 0}));
  EXPECT_EQ(RunOn(end("ReadOnly", R"(
      %place = OpReserveReadPipePackets %reservation %end %n1 %n4 %n4
      %status = OpReservedReadPipe %int %end %place %n0 %packet %n4 %n4
      OpCommitReadPipe %end %place %n4 %n4)"),
                  {0, 9}, 1, pipe),
            (Integers{42, 0}));
}

TEST_F(Spirv, AKernelEnqueuesAnother) {
  const cl_queue_properties properties[] = {
      CL_QUEUE_PROPERTIES,
      CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  const Queue queue(
      Create(clCreateCommandQueueWithProperties, TheContext(), TheDevice(), properties));
  const Module module = {
      .needs = "OpCapability DeviceEnqueue",
      .modes = R"(OpEntryPoint Kernel %child "child")",
      .declarations = R"(
      %queue = OpTypeQueue  %event = OpTypeDeviceEvent  %events = OpTypePointer Generic %event
      %none = OpConstantNull %events  %sizes = OpTypeArray %long %n3  %n8 = OpConstant %int 8
      %n16 = OpConstant %int 16  %zero = OpConstant %long 0  %five = OpConstant %long 5
      %range = OpTypeStruct %int %sizes %sizes %sizes  %range_pointer = OpTypePointer Function %range
      %block = OpTypeStruct %int %int %ints  %own = OpTypePointer Function %block
      %any = OpTypePointer Generic %block  %bytes = OpTypePointer Generic %char
      %child_type = OpTypeFunction %void %bytes)",
      .functions = R"(
      %child = OpFunction %void None %child_type  %given = OpFunctionParameter %bytes  %start = OpLabel
      %typed = OpBitcast %any %given  %copy = OpLoad %block %typed  %to = OpCompositeExtract %ints %copy 2
      %old = OpAtomicIIncrement %int %to %n1 %n0  OpReturn  OpFunctionEnd)",
      .variables =
          "%literal = OpVariable %own Function  %where = OpVariable %range_pointer Function",
      .body = R"(
      %filled = OpCompositeConstruct %block %n16 %n8 %out  OpStore %literal %filled
      %wide = OpPtrCastToGeneric %any %literal  %raw = OpBitcast %bytes %wide
      %built = OpBuildNDRange %range %five %zero %zero  OpStore %where %built  %q = OpGetDefaultQueue %queue
      %status = OpEnqueueKernel %int %q %n1 %where %n0 %none %none %child %raw %n16 %n8  OpStore %o1 %status)"};
  EXPECT_EQ(RunOn(Build(module), {0, 9}, 1), (Integers{5, 0}));
}

TEST_F(Spirv, PointersCompareSubtractAndCopy) {
  const Program program = Build({.declarations = R"(
      %two = OpTypeArray %int %n2  %other_two = OpTypeArray %int %n2
      %box = OpTypeStruct %char %two  %other_box = OpTypeStruct %char %other_two
      %empty = OpConstantNull %box)",
                                 .body = R"(
      OpCopyMemory %o0 %o3 Aligned 4 Volatile  OpNoLine  OpNop
      %back = OpPtrDiff %int %o0 %o3  OpStore %o1 %back
      %same = OpPtrEqual %bool %o0 %out  %size = OpSizeOf %int %out
      %x = OpSelect %int %same %size %n0
      %full = OpCompositeInsert %box %x %empty 1 1  %copy = OpCopyLogical %other_box %full
      %y = OpCompositeExtract %int %copy 1 1  OpStore %o2 %y)",
                                 .version = SPV_ENV_UNIVERSAL_1_4});
  EXPECT_EQ(RunOn(program, {0, 0, 0, 8}, 1), (Integers{8, -3, 4, 8}));
}

TEST_F(Spirv, CompositesAreBuiltFromParts) {
  const Program program = Build({.declarations = R"(
      %vectors = OpTypePointer CrossWorkgroup %int4
      %box = OpTypeStruct %char %int4  %nothing = OpConstantNull %char)",
                                 .body = R"(
      %a = OpLoad %int %o0  %pair = OpCompositeConstruct %int2 %a %n2
      %four = OpCompositeConstruct %int4 %n3 %pair %n1
      %mixed = OpVectorShuffle %int4 %pair %four 5 0 2 0xFFFFFFFF
      %first = OpCompositeConstruct %box %nothing %mixed
      %second = OpCompositeInsert %box %n2 %first 1 3  %all = OpCompositeExtract %int4 %second 1
      %address = OpBitcast %int2 %out  %wide = OpBitcast %vectors %address  OpStore %wide %all)"});
  EXPECT_EQ(RunOn(program, {7, 0, 0, 0}, 1), (Integers{1, 7, 3, 2}));
}

TEST_F(Spirv, StructuresAreValuesAcrossBranches) {
  const Program program = Build({.declarations = R"(
      %box = OpTypeStruct %int %int  %boxes = OpTypePointer CrossWorkgroup %box
      %fixed = OpConstantComposite %box %n1 %n2  %empty = OpConstantNull %box
      %make_type = OpTypeFunction %box %bool %box)",
                                 .functions = R"(
      %make = OpFunction %box None %make_type
      %keep = OpFunctionParameter %bool  %given = OpFunctionParameter %box
      %start = OpLabel  OpBranchConditional %keep %yes %no
      %yes = OpLabel  OpReturnValue %given
      %no = OpLabel  OpReturnValue %empty  OpFunctionEnd)",
                                 .body = R"(
      %all = OpBitcast %boxes %out  %own = OpPtrAccessChain %boxes %all %id
      %old = OpLoad %box %own  %key = OpCompositeExtract %int %old 0
      OpSwitch %key %other 5 %join 6 %join
      %other = OpLabel  %copy = OpCopyObject %box %old  %big = OpSGreaterThan %bool %key %n3
      %made = OpFunctionCall %box %make %big %copy
      %zero = OpIEqual %bool %key %n0  %chosen = OpSelect %box %zero %old %made  OpBranch %join
      %join = OpLabel  %new = OpPhi %box %fixed %entry %chosen %other  OpStore %own %new)",
                                 .version = SPV_ENV_UNIVERSAL_1_4});
  EXPECT_EQ(RunOn(program, {5, 9, 6, 9, 7, 9, 2, 9, 0, 9}, 5),
            (Integers{1, 2, 1, 2, 7, 9, 0, 0, 0, 9}));
}

TEST_F(Spirv, EachItemHasItsOwnInitializedVariables) {
  const Program program = Build({.declarations = R"(
      %two = OpTypeArray %int %n2  %values = OpConstantComposite %two %n2 %n3
      %own_two = OpTypePointer Function %two  %own_int = OpTypePointer Function %int)",
                                 .variables = R"(
      %table = OpVariable %own_two Function %values  %count = OpVariable %own_int Function %n1)",
                                 .body = R"(
      %at = OpPtrAccessChain %ints %out %id  %index = OpLoad %int %at
      %a = OpLoad %int %count  %b = OpIAdd %int %a %index  OpStore %count %b
      %entry_at = OpAccessChain %own_int %table %index  %c = OpLoad %int %entry_at
      %d = OpLoad %int %count  %e = OpIMul %int %c %d  OpStore %at %e)"});
  EXPECT_EQ(RunOn(program, {0, 1, 1, 0}, 4), (Integers{2, 6, 6, 2}));
}

TEST_F(Spirv, PrintsWithAConstantFormat) {
  const Program program = Build({.declarations = R"(
      %percent = OpConstant %char 37  %d = OpConstant %char 100  %end = OpConstant %char 0
      %three = OpTypeArray %char %n3  %text = OpConstantComposite %three %percent %d %end
      %array = OpTypePointer UniformConstant %three  %chars = OpTypePointer UniformConstant %char
      %format = OpVariable %array UniformConstant %text)",
                                 .body = R"(
      %start = OpBitcast %chars %format  %x = OpLoad %int %o0
      %result = OpExtInst %int %cl printf %start %x)"});
  testing::internal::CaptureStdout();
  RunOn(program, {-12}, 1);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "-12");
}

TEST_F(Spirv, AGroupSizeCanBeSpecialized) {
  Module module = kTriple;
  module.modes = "OpExecutionModeId %k LocalSizeId %width %n2 %n1";
  module.decorations = "OpDecorate %width SpecId 0  OpDecorateId %out AlignmentId %width";
  module.declarations = "%width = OpSpecConstant %int 4";
  module.version = SPV_ENV_UNIVERSAL_1_2;
  const Program program = Load(module.Assemble());
  const int width = 8;
  CHECK_CL(clSetProgramSpecializationConstant(program, 0, sizeof(width), &width));
  ASSERT_EQ(TryBuild(program), CL_SUCCESS) << BuildLog(program);
  EXPECT_EQ(Query<Size3>(clGetKernelWorkGroupInfo, MakeKernel(program, "k"), TheDevice(),
                         CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
            (Size3{8, 2, 1}));
}

// This is how Khronos's translator writes the initial value of a private array.
TEST_F(Spirv, AnAlignedCopyMayComeFromBytesThatStateNoAlignment) {
  for (const int count : {1, 2, 4, 24}) {
    std::string bytes;
    for (int i = 0; i < count; ++i) bytes += " %b2 %b0 %b0 %b0";
    const Module module = {.declarations = R"(
        %b0 = OpConstant %char 0  %b1 = OpConstant %char 1  %b2 = OpConstant %char 2
        %size = OpConstant %long )" + std::to_string(4 * count) +
                                           R"(
        %count = OpConstant %long )" + std::to_string(count) +
                                           R"(
        %three = OpTypeArray %char %n3  %many = OpTypeArray %char %size
        %array = OpTypeArray %int %count  %own = OpTypePointer Function %array
        %own_int = OpTypePointer Function %int  %own_char = OpTypePointer Function %char
        %to_three = OpTypePointer UniformConstant %three  %to_many = OpTypePointer UniformConstant %many
        %to_char = OpTypePointer UniformConstant %char
        %ones = OpConstantComposite %three %b1 %b1 %b1  %twos = OpConstantComposite %many)" +
                                           bytes + R"(
        %table = OpVariable %to_three UniformConstant %ones
        %initial = OpVariable %to_many UniformConstant %twos)",
                           .variables = "%a = OpVariable %own Function",
                           .body = R"(
        %at = OpInBoundsPtrAccessChain %to_char %table %n0 %id  %one = OpLoad %char %at Volatile
        %wide = OpUConvert %int %one  OpStore %o1 %wide
        %to = OpBitcast %own_char %a  %from = OpBitcast %to_char %initial
        OpCopyMemorySized %to %from %size Volatile|Aligned 4
        %first = OpInBoundsPtrAccessChain %own_int %a %n0 %id  %x = OpLoad %int %first Volatile
        OpStore %o0 %x)"};
    EXPECT_EQ(RunOn(Build(module), {0, 0}, 1), (Integers{2, 1})) << count;
  }
}

TEST_F(Spirv, WhatIsNoModuleIsRefused) {
  const Words good = kTriple.Assemble();
  const auto code = [](const void* bytes, size_t size) {
    return CreationError(clCreateProgramWithIL, TheContext(), bytes, size);
  };
  EXPECT_EQ(code(nullptr, 4), CL_INVALID_VALUE);
  EXPECT_EQ(code(kAddSource, 40), CL_INVALID_VALUE);
  for (const size_t size : {size_t{0}, size_t{20}, good.size() * 4 - 1, good.size() * 4 - 4}) {
    EXPECT_EQ(code(good.data(), size), CL_INVALID_VALUE) << size;
  }
  Words future = good;
  future[1] = 0x0002'0000;
  EXPECT_EQ(code(future.data(), future.size() * 4), CL_INVALID_VALUE);
}

TEST_F(Spirv, ADamagedModuleGivesAnErrorOrALogOrAProgram) {
  const Words good = kTriple.Assemble();
  Random random;
  int logs = 0;
  for (int i = 0; i < 24; ++i) {
    Words words = good;
    words[random.Between(3, words.size() - 1)] ^= 1u << random.Below(i % 2 ? 6 : 32);
    cl_int code = CL_SUCCESS;
    const Program program(clCreateProgramWithIL(TheContext(), &words[0], words.size() * 4, &code));
    if (code == CL_INVALID_VALUE) continue;
    CHECK_CL(code);
    code = TryBuild(program);
    if (code == CL_SUCCESS) continue;
    EXPECT_EQ(code, CL_BUILD_PROGRAM_FAILURE);
    EXPECT_NE(BuildLog(program).find("error"), std::string::npos);
    ++logs;
  }
  EXPECT_GT(logs, 0);
  EXPECT_EQ(RunOn(Build(kTriple), {2}, 1), Integers{6});
}

}  // namespace
}  // namespace cruller::conformance
