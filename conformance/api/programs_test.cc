// Programs and kernels: builds, binaries, linking, arguments and printf.
#include <gtest/gtest.h>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

Bytes BinaryOf(cl_program program) {
  Bytes binary(Query<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
  uint8_t* pointer = binary.data();
  CHECK_CL(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(pointer), &pointer, nullptr));
  return binary;
}

// Null, with an error in `status`, if the binary is refused.
Program FromBinary(const Bytes& binary, cl_int* status = nullptr) {
  const cl_device_id device = TheDevice();
  const size_t size = binary.size();
  const uint8_t* pointer = binary.data();
  return Program(
      clCreateProgramWithBinary(TheContext(), 1, &device, &size, &pointer, status, nullptr));
}

cl_uint BinaryType(cl_program program) {
  return Query<cl_uint>(clGetProgramBuildInfo, program, TheDevice(), CL_PROGRAM_BINARY_TYPE);
}

cl_int Build(cl_program program, const char* options = nullptr) {
  return clBuildProgram(program, 0, nullptr, options, nullptr, nullptr);
}

// What the program's `add` makes of 1 and 2.
int RunAdd(cl_program program) {
  const Memory data = MakeBuffer(std::vector{1});
  const Kernel add = MakeKernel(program, "add");
  SetArguments(add, data, 2);
  Launch(add, {1});
  return ReadBuffer<int>(data, 1)[0];
}

TEST(Programs, ABinaryRunsLikeItsSource) {
  const Bytes binary = BinaryOf(BuildProgram(kAddSource));
  const Program program = FromBinary(binary);
  EXPECT_EQ(BinaryType(program), cl_uint{CL_PROGRAM_BINARY_TYPE_EXECUTABLE});
  CHECK_CL(Build(program));
  EXPECT_EQ(RunAdd(program), 3);
  EXPECT_EQ(BinaryOf(program), binary);
}

TEST(Programs, ADamagedBinaryIsRefused) {
  const Bytes binary = BinaryOf(BuildProgram(kAddSource));
  Random random;
  for (int i = 0; i < 90; ++i) {
    Bytes damaged = binary;
    if (i % 3 == 0) damaged.resize(random.Between(1, binary.size() - 1));
    if (i % 3 == 1) damaged[random.Below(binary.size())] ^= 1 << random.Below(8);
    if (i % 3 == 2) damaged = random.Data(random.Between(1, 200));
    cl_int status = CL_SUCCESS;
    EXPECT_EQ(FromBinary(damaged, &status).get(), nullptr);
    EXPECT_EQ(status, CL_INVALID_BINARY);
  }
}

TEST(Programs, ObjectsAndLibrariesLinkThroughTheirBinaries) {
  const Program header = MakeProgram("int scaled(int x);");
  const Program callee = MakeProgram("int scaled(int x) { return FACTOR * x; }");
  const Program caller = MakeProgram(R"(
      #include "maths/scaled.h"
      kernel void add(global int* data, int amount) { *data += scaled(amount); })");
  const char* name = "maths/scaled.h";
  CHECK_CL(
      clCompileProgram(callee, 0, nullptr, "-DFACTOR=7", 0, nullptr, nullptr, nullptr, nullptr));
  CHECK_CL(clCompileProgram(caller, 0, nullptr, "", 1, header.list(), &name, nullptr, nullptr));
  const auto link = [](const char* options, std::vector<cl_program> inputs, cl_int want) {
    cl_int code = CL_SUCCESS;
    Program linked(clLinkProgram(TheContext(), 0, nullptr, options, inputs.size(), &inputs[0],
                                 nullptr, nullptr, &code));
    EXPECT_EQ(code, want);
    return linked;
  };
  const Program library = FromBinary(BinaryOf(link("-create-library", {callee}, CL_SUCCESS)));
  const Program object = FromBinary(BinaryOf(caller));
  EXPECT_EQ(BinaryType(library), cl_uint{CL_PROGRAM_BINARY_TYPE_LIBRARY});
  EXPECT_EQ(BinaryType(object), cl_uint{CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT});
  EXPECT_EQ(RunAdd(link("", {object, library}, CL_SUCCESS)), 15);
  EXPECT_NE(BuildLog(link("", {object}, CL_LINK_PROGRAM_FAILURE)).find("scaled"),
            std::string::npos);
  link("", {header}, CL_INVALID_OPERATION);
}

TEST(Programs, ARebuildReplacesTheLastOnceItsKernelsAreGone) {
  const Program program =
      MakeProgram("kernel void add(global int* d, int a) { *d += a * FACTOR; }");
  int calls = 0;
  const auto count = [](cl_program, void* data) { ++*static_cast<int*>(data); };
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", count, &calls), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_EQ(calls, 1);
  EXPECT_NE(BuildLog(program).find("FACTOR"), std::string::npos);
  EXPECT_EQ(Query<cl_int>(clGetProgramBuildInfo, program, TheDevice(), CL_PROGRAM_BUILD_STATUS),
            CL_BUILD_ERROR);
  EXPECT_EQ(CreationError(clCreateKernel, program, "add"), CL_INVALID_PROGRAM_EXECUTABLE);
  EXPECT_EQ(Build(program, "-no-such-option"), CL_INVALID_BUILD_OPTIONS);
  CHECK_CL(Build(program, "-DFACTOR=2"));
  EXPECT_EQ(RunAdd(program), 5);
  {
    const Kernel kernel = MakeKernel(program, "add");
    EXPECT_EQ(Build(program, "-DFACTOR=3"), CL_INVALID_OPERATION);
  }
  CHECK_CL(Build(program, "-DFACTOR=4"));
  EXPECT_EQ(RunAdd(program), 9);
}

TEST(Programs, OrdinaryWordsAreFreeForMacros) {
  const Program program =
      BuildProgram("kernel void add(global int* d, int a) { *d = function(a) + push + pop; }",
                   "-Dfunction=abs -Dpush=10 -Dpop=100 -Dattribute=1 -Dapply_to=1 -DT=1 -DNAME=1");
  EXPECT_EQ(RunAdd(program), 112);
}

TEST(Programs, SourceIsJoinedFromItsPieces) {
  const char* pieces[] = {"kernel void add(global int* d, int a) {ignored", "*d -= a;", "}"};
  const size_t lengths[] = {39, 0, 2};  // The last counts its terminator.
  const Program program(Create(clCreateProgramWithSource, TheContext(), 3, &pieces[0], lengths));
  CHECK_CL(Build(program));
  EXPECT_EQ(RunAdd(program), -1);
}

TEST(Kernels, ALaunchAndACloneKeepTheArgumentsOfTheirTime) {
  const Memory data = MakeBuffer(std::vector{0});
  const Kernel add = MakeAddKernel();
  const Event gate = MakeUserEvent();
  SetArguments(add, data, 1);
  CHECK_CL(clEnqueueTask(TheQueue(), add, 1, gate.list(), nullptr));
  SetArguments(add, data, 20);
  const Kernel clone(Create(clCloneKernel, add));
  SetArguments(add, data, 300);
  Launch(clone, {1});
  Launch(add, {1});
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(ReadBuffer<int>(data, 1)[0], 321);
}

TEST(Kernels, TheDriversGroupSizeCoversAnyRangeOnce) {
  const Program program = BuildProgram(R"(
      kernel void count(global int* visits) {
        size_t row = get_global_id(2) * get_global_size(1) + get_global_id(1);
        atomic_inc(&visits[row * get_global_size(0) + get_global_id(0)]);
      })");
  const Kernel count = MakeKernel(program, "count");
  for (const Size3 size : {Size3{1, 1, 1}, {1021, 1, 1}, {1, 1, 300}, {96, 35, 1}, {7, 11, 13}}) {
    const size_t items = size[0] * size[1] * size[2];
    const Memory visits = MakeBuffer(std::vector<int>(items));
    SetArguments(count, visits);
    Launch(count, {size[0], size[1], size[2]});
    EXPECT_EQ(ReadBuffer<int>(visits, items), std::vector<int>(items, 1));
  }
}

TEST(Kernels, PrintfAppearsByTheEndOfItsCommandAndAFloodIsCut) {
  const Program program = BuildProgram(R"(
      kernel void once(int n) { printf("%s %+05d %.2v2hlf\n", "got", n, (float2)(1, 2.5f)); }
      kernel void flood(long16 wide) { printf("%v16ld\n", wide); })");
  const Kernel once = MakeKernel(program, "once"), flood = MakeKernel(program, "flood");
  const auto output = [](cl_kernel kernel, size_t items) {
    testing::internal::CaptureStdout();
    Launch(kernel, {items});
    clFinish(TheQueue());
    return testing::internal::GetCapturedStdout();
  };
  SetArguments(once, 42);
  SetArguments(flood, cl_long16{});
  const size_t items = DeviceValue<size_t>(CL_DEVICE_PRINTF_BUFFER_SIZE) / 64;
  const std::string line = "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0\n", cut = output(flood, items);
  EXPECT_TRUE(cut.starts_with(line));
  EXPECT_EQ(cut.size() % line.size(), 0u);
  EXPECT_LT(cut.size(), items * line.size());
  EXPECT_EQ(output(once, 1), "got +0042 1.00,2.50\n");
}

}  // namespace
}  // namespace cruller::conformance
