// Cutting ranges into launches, and laying out local memory and program data.
#include "driver/hal/argument_block.h"

#include <gtest/gtest.h>

namespace cruller::hal {
namespace {

TEST(ForEachLaunch, CoversEachWorkItemOnceWithinTheLimits) {
  const Dispatch dispatch = {.global_size = {23, 8, 2}, .group_size = {4, 2, 3}};
  int visits[2][8][23] = {};
  const auto visit = [&](const Launch& launch) {
    uint32_t begin[3], end[3];
    for (int i = 0; i < 3; ++i) {
      EXPECT_LE(launch.group_count[i], 3u);
      begin[i] = launch.group_offset[i] * dispatch.group_size[i];
      end[i] = begin[i] + launch.group_count[i] * launch.group_size[i];
      if (end[i] > dispatch.global_size[i]) return absl::OutOfRangeError("past the range");
    }
    for (uint32_t z = begin[2]; z < end[2]; ++z) {
      for (uint32_t y = begin[1]; y < end[1]; ++y) {
        for (uint32_t x = begin[0]; x < end[0]; ++x) ++visits[z][y][x];
      }
    }
    return absl::OkStatus();
  };
  ASSERT_TRUE(ForEachLaunch(dispatch, {3, 3, 3}, visit).ok());
  for (const auto& slice : visits) {
    for (const auto& row : slice) {
      for (const int count : row) EXPECT_EQ(count, 1);
    }
  }
}

TEST(ForEachLaunch, RefusesGroupIdsPast32Bits) {
  const auto visit = [](const Launch&) { return absl::OkStatus(); };
  EXPECT_TRUE(absl::IsResourceExhausted(
      ForEachLaunch({.global_size = {uint64_t{1} << 32, 1, 1}}, {UINT32_MAX, 1, 1}, visit)));
}

TEST(LocalMemoryBytes, AlignsEachArgumentAndDoesNotWrap) {
  program::Kernel kernel = {.arguments = {{}, {}, {.alignment_bytes = 64}}, .local_bytes = 5};
  Argument arguments[] = {LocalBytes{3}, BufferRef{}, LocalBytes{10}};
  EXPECT_EQ(LocalMemoryBytes(kernel, arguments), 74u);
  arguments[0] = LocalBytes{UINT64_MAX - 8};
  EXPECT_GT(LocalMemoryBytes(kernel, arguments), UINT32_MAX);
}

TEST(RelocateProgramData, AddsTheAddressToPointersOnly) {
  const program::Program program = {.data = std::string("\7\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0", 16),
                                    .data_pointers = {8}};
  uint64_t words[2];
  RelocateProgramData(program, 0x100000000, std::as_writable_bytes(std::span(words)));
  EXPECT_EQ(words[0], 7u);
  EXPECT_EQ(words[1], 0x100000005u);
}

}  // namespace
}  // namespace cruller::hal
