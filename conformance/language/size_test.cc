// Programs that are large, or that take all that the device offers.
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

using absl::StrCat;
using absl::Substitute;
using Words = std::vector<uint32_t>;

Words RandomWords(size_t count) {
  Random random;
  Words words(count);
  for (uint32_t& word : words) word = random.Next();
  return words;
}

Words RunOn(const Words& data, cl_kernel kernel, size_t global_size, size_t group_size) {
  const Memory buffer = MakeBuffer(data);
  SetArguments(kernel, buffer);
  Launch(kernel, {global_size}, {group_size});
  return ReadBuffer<uint32_t>(buffer, data.size());
}

TEST(Size, ManyLongKernelsShareAProgram) {
  constexpr int kKernels = 24;
  constexpr int kRounds = 200;
  std::string source = "uint Mix(uint x, uint key) { return (x ^ x >> 7) * 77 + key; }\n";
  for (int k = 0; k < kKernels; ++k) {
    source += StrCat("kernel void k", k, "(global uint* data) { uint x = data[get_global_id(0)];");
    for (int i = 0; i < kRounds; ++i) source += StrCat("x = Mix(x, ", k * i, ");\n");
    source += "data[get_global_id(0)] = x; }\n";
  }
  const Program program = BuildProgram(source);
  const Words data = RandomWords(16);
  for (int k = 0; k < kKernels; ++k) {
    Words want = data;
    for (uint32_t& x : want) {
      for (int i = 0; i < kRounds; ++i) x = (x ^ x >> 7) * 77 + k * i;
    }
    EXPECT_EQ(RunOn(data, MakeKernel(program, StrCat("k", k)), 16, 16), want) << k;
  }
}

// Its loops are nested, unrolled, left in several ways and never entered.
#define STEP                                                             \
  for (uint i = 0; i < 4; ++i) small[i] += x >> i;                       \
  for (uint i = 0; i < x % 5; ++i) {                                     \
    for (uint j = i; j < y % 4; ++j) x += (small[j] ^ y) + j * (y >> 3); \
    if (x % 7 == 0) break;                                               \
    if (x % 997 == 1) return x + i;                                      \
    y += x ^ i;                                                          \
  }                                                                      \
  for (uint i = 5; i < 3; ++i) ++y;
#define FIVE(PART) PART PART PART PART PART
#define TEXT(...) #__VA_ARGS__
#define ON_BOTH_SIDES(...) \
  __VA_ARGS__              \
  constexpr char kManyLoops[] = TEXT(__VA_ARGS__);

// clang-format off
ON_BOTH_SIDES(
  uint ManyLoops(uint x) {
    uint y = ~x, small[4] = {1, 2, 3, 4};
    FIVE(FIVE(FIVE(STEP)))
    for (uint round = x % 3; round > 0; --round) { FIVE(FIVE(STEP STEP)) }
    return x ^ y;
  })
// clang-format on

TEST(Size, AKernelMayHaveHundredsOfLoops) {
  const Program program = BuildProgram(std::string(kManyLoops) + R"(
    kernel void run(global uint* data) {
      data[get_global_id(0)] = ManyLoops(data[get_global_id(0)]);
    })");
  const Words data = RandomWords(48);
  Words want = data;
  for (uint32_t& x : want) x = ManyLoops(x);
  EXPECT_EQ(RunOn(data, MakeKernel(program, "run"), 48, 24), want);
}

TEST(Size, AKernelThatSpillsRunsInGroupsOf256) {
  constexpr size_t kGroup = 256;
  constexpr size_t kLive = 300;
  std::string source = "kernel void run(global uint* data) { const size_t id = get_local_id(0);\n";
  for (size_t i = 0; i < kLive; ++i) source += Substitute("uint v$0 = data[id + $0 * 256];\n", i);
  source += "barrier(CLK_GLOBAL_MEM_FENCE);\n";
  for (size_t i = 0; i < kLive; ++i) {
    source += Substitute("data[255 - id + $0 * 256] = v$1;\n", kLive - 1 - i, i);
  }
  const Kernel kernel = MakeKernel(BuildProgram(source + "}"), "run");
  const Words data = RandomWords(kGroup * kLive);
  EXPECT_EQ(RunOn(data, kernel, kGroup, kGroup), Words(data.rbegin(), data.rend()));
}

// The kernel adds up `read` images, and adds the sum to each of `changed` more.
void UseImages(size_t read, size_t changed, const std::string& access) {
  std::string parameters = "int2 at";
  std::string body = "uint4 sum = 0;\n";
  std::vector<ModelImage> images;
  for (size_t i = 0; i < read + changed; ++i) {
    images.emplace_back(CL_MEM_OBJECT_IMAGE2D, cl_image_format{CL_R, CL_UNSIGNED_INT16},
                        Size3{1, 1, 1}, Bytes{static_cast<uint8_t>(i), 0});
    parameters += Substitute(", $0 image2d_t i$1", i < read ? "read_only" : access, i);
    body += Substitute(i < read ? "sum += read_imageui(i$0, at);\n"
                       : access == "read_write"
                           ? "write_imageui(i$0, at, sum + read_imageui(i$0, at));\n"
                           : "write_imageui(i$0, at, sum + $0);\n",
                       i);
  }
  const Kernel kernel = MakeKernel(
      BuildProgram(StrCat("kernel void run(", parameters, ") {", body, "}"), "-cl-std=CL3.0"),
      "run");
  SetArguments(kernel, cl_int2{});
  for (size_t i = 0; i < images.size(); ++i) {
    CHECK_CL(clSetKernelArg(kernel, i + 1, sizeof(cl_mem), images[i].memory.list()));
  }
  Launch(kernel, {1});
  for (size_t i = read; i < images.size(); ++i) {
    const size_t want = read * (read - 1) / 2 + i;
    images[i].model = {static_cast<uint8_t>(want), static_cast<uint8_t>(want >> 8)};
    ASSERT_EQ(images[i].Difference(), "") << i;
  }
}

TEST(Size, AKernelReads128ImagesAndWrites64) { UseImages(128, 64, "write_only"); }

// On Gen this fills the binding table, since an image that is read and written takes two entries.
TEST(Size, AKernelReads112ImagesAndUpdates64) { UseImages(112, 64, "read_write"); }

}  // namespace
}  // namespace cruller::conformance
