// Programs that earlier releases wrote still load and run. README.md says how they were made.
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

struct Stored {
  int version;
  std::string kind;
};

// Of the files for the three targets, the device must take exactly one.
Program Load(const Stored& stored) {
  const cl_device_id device = TheDevice();
  Program taken;
  for (const char* target : {"gen9", "gen9lp", "ptx"}) {
    std::ifstream file("conformance/binaries/version" + std::to_string(stored.version) + "/" +
                       target + "." + stored.kind);
    const Bytes bytes(std::istreambuf_iterator<char>(file), {});
    const uint8_t* data = bytes.data();
    const size_t size = bytes.size();
    cl_int code = CL_SUCCESS;
    Program program(
        clCreateProgramWithBinary(TheContext(), 1, &device, &size, &data, nullptr, &code));
    if (code == CL_INVALID_BINARY) continue;
    CHECK_CL(code);
    EXPECT_EQ(taken.get(), nullptr) << target;
    taken = std::move(program);
  }
  return taken;
}

class StoredBinaryTest : public testing::TestWithParam<Stored> {
 protected:
  void SetUp() override {
    program_ = Load(GetParam());
    if (GetParam().kind == "executable") {
      CHECK_CL(clBuildProgram(program_, 0, nullptr, nullptr, nullptr, nullptr));
      return;
    }
    cl_int linking = CL_SUCCESS;
    program_ = Program(clLinkProgram(TheContext(), 0, nullptr, nullptr, 1, program_.list(), nullptr,
                                     nullptr, &linking));
    CHECK_CL(linking);
  }

  Program program_;
};

TEST_P(StoredBinaryTest, TakesEveryKindOfArgument) {
  const struct {
    cl_char small;
    cl_long large;
    cl_float4 vector;
  } mixed = {-1, 1L << 40, {{0, 0, 0, 101}}};
  const Memory out = MakeBuffer(std::vector<int64_t>(4));
  const Memory table = MakeBuffer(std::vector<int32_t>{10, 21, 32, 43});
  const Kernel kernel = MakeKernel(program_, "arguments");
  SetArguments(kernel, out, mixed, table, LocalMemory{16});
  Launch(kernel, {4}, {4});
  const int64_t base = (1L << 40) + 100 + 5;
  EXPECT_EQ(ReadBuffer<int64_t>(out, 4), (std::vector{base + 7 + 43 * 43, base + 5 + 32 * 10,
                                                      base + 3 + 21 * 21, base + 2 + 10 * 32}));
}

TEST_P(StoredBinaryTest, KnowsItsRangeKeepsVariablesAndPrints) {
  const Memory out = MakeBuffer(std::vector<uint64_t>(8));
  const Kernel kernel = MakeKernel(program_, "range");
  SetArguments(kernel, out);
  testing::internal::CaptureStdout();
  for (int i = 0; i < 2; ++i) Launch(kernel, {11, 2}, {4, 1}, {3, 9});
  const std::vector<uint64_t> result = ReadBuffer<uint64_t>(out, 8);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "launch 41\nlaunch 42\n");
  EXPECT_EQ(result, (std::vector<uint64_t>{2, 9, 11, 3, 3, 4, 2, 42}));
}

TEST_P(StoredBinaryTest, ReadsAndWritesImages) {
  const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  const ModelImage in(CL_MEM_OBJECT_IMAGE2D, format, {2, 1, 1}, {1, 2, 3, 4, 5, 6, 7, 8});
  ModelImage out(CL_MEM_OBJECT_IMAGE2D, format, {2, 1, 1});
  const Sampler border(
      clCreateSampler(TheContext(), CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, nullptr));
  const Kernel kernel = MakeKernel(program_, "images");
  SetArguments(kernel, in.memory, border, out.memory);
  Launch(kernel, {2});
  out.model = {5, 0, 3, 2, 5, 2, 7, 2};
  EXPECT_EQ(out.Difference(), "");
}

INSTANTIATE_TEST_SUITE_P(Format, StoredBinaryTest,
                         testing::Values(Stored{1, "executable"}, Stored{1, "object"},
                                         Stored{2, "executable"}, Stored{2, "object"}),
                         [](const auto& stored) {
                           return stored.param.kind + std::to_string(stored.param.version);
                         });

}  // namespace
}  // namespace cruller::conformance
