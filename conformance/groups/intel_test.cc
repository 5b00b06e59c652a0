// Intel's extensions for sub-groups, media blocks and split barriers.
#include <CL/cl_ext.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "conformance/groups/collective.h"
#include "conformance/harness/features.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

class IntelTest : public testing::Test {
 protected:
  void SetUp() override {
    constexpr cl_uint kIntel = 0x8086;
    if (DeviceValue<cl_uint>(CL_DEVICE_VENDOR_ID) != kIntel) GTEST_SKIP() << "Not Intel's GPU";
    for (const char* name :
         {"cl_intel_subgroups", "cl_intel_subgroups_short", "cl_intel_required_subgroup_size"}) {
      REQUIRE_EXTENSION(name);
    }
  }
};

TEST_F(IntelTest, Shuffles) {
  const std::vector<Case> cases = {
      {"intel_sub_group_shuffle(x, n % size)",
       [](const Team& team, const Item& own) { return ValueOf(team, own.n % own.size); }},
      {"intel_sub_group_shuffle_xor(x, n % 8)",
       [](const Team& team, const Item& own) { return ValueOf(team, own.lane ^ own.n % 8); }},
      {"intel_sub_group_shuffle_down(x, y, n % width)",
       [](const Team& team, const Item& own) {
         const uint32_t lane = own.lane + own.n % own.width;
         return ValueOf(team, lane % own.width, lane < own.width ? &Item::x : &Item::y);
       }},
      {"intel_sub_group_shuffle_up(y, x, 3)", [](const Team& team, const Item& own) {
         return ValueOf(team, (own.lane - 3) % own.width, own.lane < 3 ? &Item::y : &Item::x);
       }}};
  for (const Type& type : {kChar, kShort, kUint, kLong, kHalf, kFloat, kDouble}) {
    if (!IsSupported(type)) continue;
    ExpectModelled(type, Teams::kSubGroups, cases);
  }
}

TEST_F(IntelTest, ShufflesVectorsAndCombinesShorts) {
  std::vector<Case> cases = Combinations(kUshort, "intel_sub_group_", {"add", "min", "max"});
  cases.push_back({"intel_sub_group_broadcast((ushort2)(y, x), 4).y",
                   [](const Team& team, const Item&) { return team[4].x; }});
  cases.push_back(
      {"({ uint4 v = intel_sub_group_shuffle((uint4)(x, 1, y, 2), n % size); v.x ^ v.z; })",
       [](const Team& team, const Item& own) {
         const Item& source = team[own.n % own.size];
         return uint32_t(source.x) ^ uint32_t(source.y);
       }});
  ExpectModelled(kUshort, Teams::kSubGroups, cases);
}

struct Shape {
  size_t element_bytes;
  size_t rows;
  const char* suffix;

  // Defines READ and WRITE, and the types T of an element and V of a work-item's elements.
  std::string Definitions() const {
    return absl::StrFormat(
        "#define READ intel_sub_group_block_read%1$s%2$s\n"
        "#define WRITE intel_sub_group_block_write%1$s%2$s\n"
        "typedef %3$s T; typedef %3$s%2$s V;\n",
        suffix, rows == 1 ? "" : std::to_string(rows),
        std::array{"uchar", "ushort", "uint", "ulong"}[std::countr_zero(element_bytes)]);
  }
};

constexpr Shape kShapes[] = {{4, 1, ""},    {4, 2, "_ui"}, {4, 4, ""},     {4, 8, ""},
                             {2, 1, "_us"}, {2, 2, "_us"}, {2, 4, "_us"},  {2, 8, "_us"},
                             {1, 1, "_uc"}, {1, 2, "_uc"}, {1, 16, "_uc"}, {8, 1, "_ul"},
                             {8, 4, "_ul"}};
constexpr size_t kItems = 64;

// Each kernel reads a block and gives it back by work-item, and writes a block that it is given so.
class BlockTest : public IntelTest {
 protected:
  // Where a work-item's element of a row lies, in the memory that is read and that is written.
  using Offsets = std::function<std::pair<size_t, size_t>(size_t width, size_t item, size_t row)>;

  template <typename... Others>
  void Run(cl_kernel kernel, const Shape& shape, const Bytes& source, Bytes& destination,
           const Offsets& offsets, const Others&... others) {
    const size_t size = shape.element_bytes;
    ModelBuffer items(random_.Data(kItems * shape.rows * size));
    SetArguments(kernel, items.memory, others...);
    Launch(kernel, {kItems}, {kItems});
    const size_t width = SubGroupInfo(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, {kItems});
    for (size_t i = 0; i < kItems * shape.rows; ++i) {
      const auto [from, to] = offsets(width, i / shape.rows, i % shape.rows);
      std::memcpy(&destination.at(to), &items.model[i * size], size);
      std::memcpy(&items.model[i * size], &source.at(from), size);
    }
    EXPECT_EQ(items.Difference(), "");
  }

  Random random_;
};

TEST_F(BlockTest, Buffers) {
  for (const Variant& variant : Variants()) {
    for (const Shape& shape : kShapes) {
      SCOPED_TRACE(shape.Definitions() + variant.Name());
      // The first address is uniform, and the second only happens to be.
      const Kernel kernel = variant.Build(shape.Definitions() + R"(
        KERNEL void run(global V* items, global T* from, global T* to) {
          const uint i = get_local_id(0), rows = sizeof(V) / sizeof(T);
          const V given = items[i];
          items[i] = READ(from + get_sub_group_id() * get_max_sub_group_size() * rows + 4);
          WRITE(to + (i - get_sub_group_local_id()) * rows + 16, given);
        })");
      const ModelBuffer from(random_.Data(4096));
      ModelBuffer to(random_.Data(4096));
      const auto offsets = [&](size_t width, size_t item, size_t row) {
        const size_t index = (item / width * shape.rows + row) * width + item % width;
        return std::pair{(index + 4) * shape.element_bytes, (index + 16) * shape.element_bytes};
      };
      Run(kernel, shape, from.model, to.model, offsets, from.memory, to.memory);
      EXPECT_EQ(to.Difference(), "");
    }
  }
}

TEST_F(BlockTest, Images) {
  constexpr size_t kRowBytes = 576, kRows = 20;
  for (const Variant& variant : Variants()) {
    for (const Shape& shape : kShapes) {
      SCOPED_TRACE(shape.Definitions() + variant.Name());
      const Kernel kernel = variant.Build(shape.Definitions() + R"(
        KERNEL void run(global V* items, read_only image2d_t from, write_only image2d_t to) {
          const uint i = get_local_id(0), x = (i - get_sub_group_local_id()) * sizeof(T);
          const V given = items[i];
          items[i] = READ(from, (int2)(x + 8, 15));
          WRITE(to, (int2)(x + 4, 1), given);
        })");
      const ModelImage from(CL_MEM_OBJECT_IMAGE2D, {CL_RGBA, CL_UNORM_INT8},
                            {kRowBytes / 4, kRows, 1}, random_.Data(kRowBytes * kRows));
      ModelImage to(CL_MEM_OBJECT_IMAGE2D, {CL_R, CL_UNSIGNED_INT8}, {kRowBytes, kRows, 1},
                    random_.Data(kRowBytes * kRows));
      // A read repeats the last row.
      const auto offsets = [&](size_t, size_t item, size_t row) {
        const size_t x = item * shape.element_bytes;
        return std::pair{std::min(row + 15, kRows - 1) * kRowBytes + x + 8,
                         (row + 1) * kRowBytes + x + 4};
      };
      Run(kernel, shape, from.model, to.model, offsets, from.memory, to.memory);
      EXPECT_EQ(to.Difference(), "");
    }
  }
}

TEST_F(BlockTest, MediaBlocksFillTheRowsInOrder) {
  REQUIRE_EXTENSION("cl_intel_media_block_io");
  constexpr size_t kRowBytes = 80, kRows = 70, kWidth = 8;
  struct Block {
    Shape shape;
    size_t width, height;
  };
  for (const auto& [shape, width, height] : {Block{{4, 2, "_ui"}, 1, 16},
                                             {{4, 4, "_ui"}, 8, 4},
                                             {{4, 2, "_ui"}, 3, 4},
                                             {{4, 1, "_ui"}, 2, 2},
                                             {{4, 8, "_ui"}, IsCruller() ? 16u : 8u, 3},
                                             {{2, 4, "_us"}, 16, 2},
                                             {{2, 16, "_us"}, 2, 64},
                                             {{1, 1, "_uc"}, 4, 2},
                                             {{1, 16, "_uc"}, 16, 8}}) {
    const std::string source =
        absl::StrReplaceAll(shape.Definitions(), {{"_block", "_media_block"}}) +
        absl::StrFormat(R"(
        KERNEL void run(global V* items, read_only image2d_t from, write_only image2d_t to) {
          const V given = items[get_local_id(0)];
          items[get_local_id(0)] = READ((int2)(8, 3), %1$d, %2$d, from);
          WRITE((int2)(4, 1), %1$d, %2$d, given, to);
        })",
                        width, height);
    SCOPED_TRACE(source);
    const Kernel kernel = Variant{kWidth}.Build(source);
    const ModelImage from(CL_MEM_OBJECT_IMAGE2D, {CL_R, CL_UNSIGNED_INT8}, {kRowBytes, kRows, 1},
                          random_.Data(kRowBytes * kRows));
    ModelImage to(CL_MEM_OBJECT_IMAGE2D, {CL_R, CL_UNSIGNED_INT8}, {kRowBytes, kRows, 1},
                  random_.Data(kRowBytes * kRows));
    const size_t size = shape.element_bytes;
    const Bytes given = random_.Data(kWidth * shape.rows * size);
    const Memory items = MakeBuffer(given);
    SetArguments(kernel, items, from.memory, to.memory);
    Launch(kernel, {kWidth}, {kWidth});
    const Bytes got = ReadBuffer(items, given.size());
    for (size_t y = 0; y < height; ++y) {
      for (size_t x = 0; x < width * size; ++x) {
        const size_t element = y * std::bit_ceil(width) + x / size;
        const size_t at = (element % kWidth * shape.rows + element / kWidth) * size + x % size;
        ASSERT_EQ(got.at(at), from.model[(y + 3) * kRowBytes + x + 8]) << x << ", " << y;
        to.model[(y + 1) * kRowBytes + x + 4] = given[at];
      }
    }
    EXPECT_EQ(to.Difference(), "");
  }
}

TEST_F(BlockTest, MediaBlocksOfBytesStopAtTheRightEdge) {
  REQUIRE_EXTENSION("cl_intel_media_block_io");
  const Kernel kernel = Variant{8}.Build(R"(
      KERNEL void run(global uchar* out, read_only image2d_t from, write_only image2d_t to) {
        out[get_local_id(0)] = intel_sub_group_media_block_read_uc((int2)(12, 0), 8, 1, from);
        intel_sub_group_media_block_write_uc((int2)(12, 0), 8, 1, (uchar)7, to);
      })");
  const cl_image_format format = {CL_R, CL_UNSIGNED_INT8};
  const ModelImage from(CL_MEM_OBJECT_IMAGE2D, format, {16, 2, 1}, random_.Data(32));
  ModelImage to(CL_MEM_OBJECT_IMAGE2D, format, {16, 2, 1}, random_.Data(32));
  const Memory out = MakeBuffer(8);
  SetArguments(kernel, out, from.memory, to.memory);
  Launch(kernel, {8}, {8});
  Bytes wanted(8, from.model[15]);
  std::copy_n(&from.model[12], 4, wanted.begin());
  EXPECT_EQ(ReadBuffer(out, 8), wanted);
  std::fill_n(&to.model[12], 4, 7);
  EXPECT_EQ(to.Difference(), "");
}

TEST_F(BlockTest, AnImageWithNoQualifierMayBeWrittenAsOnBeignet) {
  if (!IsCruller()) GTEST_SKIP() << "It is Cruller's choice";
  const Kernel kernel = Variant{8}.Build(
      "KERNEL void run(image2d_t to) { intel_sub_group_block_write(to, (int2)0, 0x07070707u); }");
  ModelImage to(CL_MEM_OBJECT_IMAGE2D, {CL_R, CL_UNSIGNED_INT8}, {64, 1, 1}, random_.Data(64));
  SetArguments(kernel, to.memory);
  Launch(kernel, {8}, {8});
  std::fill_n(to.model.begin(), 32, 7);
  EXPECT_EQ(to.Difference(), "");
}

// ggml's softmax is such a kernel.
TEST_F(IntelTest, ASmallKernelReducesAGroupOf32InOneStep) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
      #pragma OPENCL EXTENSION cl_khr_subgroups : enable
      kernel void run(global int* out) { out[get_global_id(0)] = sub_group_reduce_add(2); })"),
                                   "run");
  const Memory out = MakeBuffer(32 * sizeof(int));
  SetArguments(kernel, out);
  Launch(kernel, {32}, {32});
  EXPECT_EQ(ReadBuffer<int>(out, 32), std::vector(32, 64));
}

// The matrix products of OpenCV and CLBlast are such kernels.
TEST_F(IntelTest, AKernelWithRowsOf8ShufflesAlongEachRow) {
  for (const size_t rows : {1, 2, 8}) {
    const Kernel kernel = MakeKernel(BuildProgram(R"(
        kernel __attribute__((reqd_work_group_size(8, ROWS, 1))) void run(global int* out) {
          const int row = get_local_id(1);
          out[8 * row + get_local_id(0)] = intel_sub_group_shuffle(row, 3) - row;
        })",
                                                  "-DROWS=" + std::to_string(rows)),
                                     "run");
    const Memory out = MakeBuffer(std::vector(8 * rows, 1));
    SetArguments(kernel, out);
    Launch(kernel, {8, rows}, {8, rows});
    EXPECT_EQ(ReadBuffer<int>(out, 8 * rows), std::vector(8 * rows, 0)) << rows;
  }
}

TEST_F(IntelTest, ASplitBarrierOrdersWhatCameBeforeTheArrival) {
  REQUIRE_EXTENSION("cl_intel_split_work_group_barrier");
  const Kernel kernel = Variant{8}.Build(R"(
    KERNEL void run(global uint* out) {
      local uint shared[64];
      const uint i = get_local_id(0);
      shared[i] = 3 * i;
      intel_work_group_barrier_arrive(CLK_LOCAL_MEM_FENCE);
      out[i] = 1;
      intel_work_group_barrier_wait(CLK_LOCAL_MEM_FENCE);
      out[i] += shared[63 - i];
    })");
  const Memory out = MakeBuffer(kItems * sizeof(uint32_t));
  SetArguments(kernel, out);
  Launch(kernel, {kItems}, {kItems});
  const std::vector<uint32_t> got = ReadBuffer<uint32_t>(out, kItems);
  for (size_t i = 0; i < kItems; ++i) EXPECT_EQ(got[i], 1 + 3 * (63 - i));
}

TEST_F(IntelTest, ABlockReadSeesEarlierStoresAndNotLaterOnes) {
  const Kernel kernel = Variant{8}.Build(R"(
    KERNEL void run(global uint* data) {
      global uint* pair = data + 2 * get_local_id(0);
      pair[0] = 5;
      const uint first = intel_sub_group_block_read(data);
      pair[1] = 7;
      data[16 + get_local_id(0)] = first + 10 * intel_sub_group_block_read(data);
    })");
  const Memory data = MakeBuffer(std::vector<uint32_t>(24, 1));
  SetArguments(kernel, data);
  Launch(kernel, {8}, {8});
  const std::vector<uint32_t> got = ReadBuffer<uint32_t>(data, 24);
  for (size_t i = 16; i < 24; ++i) EXPECT_EQ(got[i], i % 2 == 0 ? 55 : 71);
}

TEST_F(IntelTest, AKernelReportsItsRequiredSize) {
  const char* source = "KERNEL void run(global uint* p) { *p = get_max_sub_group_size(); }";
  for (const Variant& variant : Variants()) {
    const Kernel kernel = variant.Build(source);
    EXPECT_EQ(SubGroupInfo(kernel, CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL), variant.required_size);
    cl_ulong spill_bytes = 1;
    CHECK_CL(clGetKernelWorkGroupInfo(kernel, TheDevice(), CL_KERNEL_SPILL_MEM_SIZE_INTEL,
                                      sizeof(spill_bytes), &spill_bytes, nullptr));
    EXPECT_EQ(spill_bytes, 0);
    if (variant.required_size == 0) continue;
    EXPECT_EQ(SubGroupInfo(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, {64}),
              variant.required_size);
    char attributes[256] = {};
    CHECK_CL(
        clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES, sizeof(attributes), attributes, nullptr));
    EXPECT_EQ(attributes, absl::StrFormat("intel_reqd_sub_group_size(%d)", variant.required_size));
  }
  EXPECT_ANY_THROW(Variant{64}.Build(source));
}

}  // namespace
}  // namespace cruller::conformance
