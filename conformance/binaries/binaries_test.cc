// Programs that earlier releases wrote still load and run. README.md says how they were made.
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include <zlib.h>
#include <cstring>
#include "absl/strings/string_view.h"
#include "conformance/harness/features.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

constexpr int kLatestVersion = 2;

struct Stored {
  int version;
  std::string kind;
};

// Null if the device refuses it.
Program FromBinary(const Bytes& bytes) {
  const cl_device_id device = TheDevice();
  const uint8_t* data = bytes.data();
  const size_t size = bytes.size();
  cl_int code = CL_SUCCESS;
  Program program(
      clCreateProgramWithBinary(TheContext(), 1, &device, &size, &data, nullptr, &code));
  if (code != CL_INVALID_BINARY) CHECK_CL(code);
  return program;
}

Bytes BinaryOf(cl_program program) {
  size_t size = 0;
  CHECK_CL(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr));
  Bytes bytes(size);
  uint8_t* data = bytes.data();
  CHECK_CL(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(data), &data, nullptr));
  return bytes;
}

// A device takes the files of its own kind, and a stripped one only of its own generation. Returns
// that of its own generation, or else another that it takes.
Bytes Read(const Stored& stored) {
  const bool is_gen = DeviceValue<cl_uint>(CL_DEVICE_VENDOR_ID) == 0x8086;
  const std::string own = !is_gen                                                  ? "ptx"
                          : IsOneOf({"Apollo Lake", "Gemini Lake"})                ? "gen9lp"
                          : HasDoubles() && !IsOneOf({"Broadwell", "Cherry View"}) ? "gen9"
                                                                                   : "";
  Bytes taken;
  for (const std::string target : {"gen9", "gen9lp", "ptx"}) {
    std::ifstream file("conformance/binaries/version" + std::to_string(stored.version) + "/" +
                       target + "." + stored.kind);
    const Bytes bytes(std::istreambuf_iterator<char>(file), {});
    const bool is_taken = FromBinary(bytes) != nullptr;
    EXPECT_EQ(is_taken, target == own || (is_gen && target != "ptx" && stored.kind != "stripped"))
        << target;
    if (is_taken && (taken.empty() || target == own)) taken = bytes;
  }
  return taken;
}

// `binary` with the IR of `donor`, and its own code. backend/program/README.md has the layout.
Bytes WithIrOf(const Bytes& donor, Bytes binary) {
  constexpr size_t kChecksumOffset = 12, kBodyOffset = 16, kIrOffset = 19;
  const auto end_of_ir = [](const Bytes& bytes) {
    uint64_t size = 0;
    std::memcpy(&size, &bytes[kIrOffset], sizeof(size));
    return bytes.begin() + kIrOffset + sizeof(size) + size;
  };
  binary.erase(binary.begin() + kIrOffset, end_of_ir(binary));
  binary.insert(binary.begin() + kIrOffset, donor.begin() + kIrOffset, end_of_ir(donor));
  const uint32_t checksum = crc32_z(0, &binary[kBodyOffset], binary.size() - kBodyOffset);
  std::memcpy(&binary[kChecksumOffset], &checksum, sizeof(checksum));
  return binary;
}

Bytes BinaryThatStores(int value) {
  return BinaryOf(BuildProgram("kernel void store(global int* out) { *out = VALUE; }",
                               "-DVALUE=" + std::to_string(value)));
}

int StoredValue(cl_program program) {
  const Memory out = MakeBuffer(sizeof(int));
  const Kernel kernel = MakeKernel(program, "store");
  SetArguments(kernel, out);
  Launch(kernel, {1});
  return ReadBuffer<int>(out, 1)[0];
}

TEST(StoredCode, IsUsedIfThisCompilerMadeIt) {
  const Program program = FromBinary(WithIrOf(BinaryThatStores(2), BinaryThatStores(1)));
  CHECK_CL(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  EXPECT_EQ(StoredValue(program), 1);
}

TEST(StoredCode, IsMadeAgainFromTheIrIfAnotherDid) {
  const Bytes fresh = BinaryThatStores(2);
  for (int version = 1; version <= kLatestVersion; ++version) {
    const Bytes stale = WithIrOf(fresh, Read({version, "executable"}));
    const Program program = FromBinary(stale);
    CHECK_CL(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
    EXPECT_EQ(StoredValue(program), 2) << version;
    // An application that stores it again stores the new code.
    EXPECT_EQ(StoredValue(FromBinary(WithIrOf(BinaryThatStores(3), BinaryOf(program)))), 2);
    // Neither a missing build nor a copy made before the build passes the old code off as new.
    EXPECT_EQ(StoredValue(FromBinary(BinaryOf(FromBinary(stale)))), 2) << version;
  }
}

class StoredBinaryTest : public testing::TestWithParam<Stored> {
 protected:
  void SetUp() override {
    if (GetParam().kind == "stripped" &&
        absl::NullSafeStringView(getenv("CRULLER_SIM_STRICT")) == "1") {
      GTEST_SKIP() << "Its code is frozen, and lacks workarounds that the strict tier requires";
    }
    const Bytes binary = Read(GetParam());
    if (binary.empty()) GTEST_SKIP() << "No release has written code for this generation";
    program_ = FromBinary(binary);
    if (GetParam().kind != "object") {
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

std::vector<Stored> AllStored() {
  std::vector<Stored> all;
  for (int version = 1; version <= kLatestVersion; ++version) {
    for (const char* kind : {"executable", "stripped", "object"}) all.push_back({version, kind});
  }
  return all;
}

INSTANTIATE_TEST_SUITE_P(Format, StoredBinaryTest, testing::ValuesIn(AllStored()),
                         [](const auto& stored) {
                           return stored.param.kind + std::to_string(stored.param.version);
                         });

}  // namespace
}  // namespace cruller::conformance
