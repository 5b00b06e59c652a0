// The planner's choice of tier, its flattening of rectangles and its splitting of large blits.
#include "driver/blit/plan.h"

#include <gtest/gtest.h>

namespace cruller::blit {
namespace {

class Unbacked : public hal::Memory {
 public:
  uint64_t size_bytes() const override { return uint64_t{1} << 40; }
  uint64_t device_address() const override { return 0x10000; }
  std::byte* host_pointer() const override { return nullptr; }
};

Side Buffer(uint64_t offset, uint64_t row_pitch = 0, uint64_t slice_pitch = 0) {
  return ToSide(LinearBox{{std::make_shared<Unbacked>(), offset}, row_pitch, slice_pitch});
}

const Side kOneByte = {.pattern_bytes = 1};

std::vector<Step> Steps(const Side& source, const Side& destination, const Region& region,
                        uint64_t max_step_bytes = kMaxStepBytes) {
  std::vector<Step> steps;
  const auto collect = [&](const Step& step) {
    steps.push_back(step);
    return absl::OkStatus();
  };
  EXPECT_TRUE(
      Plan(program::Target::kGen9, source, destination, region, collect, max_step_bytes).ok());
  return steps;
}

TEST(Plan, PicksTheWidestTierThatEverythingAllows) {
  const auto grain = [](const Side& source, const Region& region) {
    return Steps(source, Buffer(0, 256), region).at(0).source_grain_bytes;
  };
  EXPECT_EQ(grain(Buffer(48, 7), {160}), 16u);
  EXPECT_EQ(grain(Buffer(40), {160}), 4u);
  EXPECT_EQ(grain(Buffer(48), {164}), 4u);
  EXPECT_EQ(grain(Buffer(48, 260), {160, 2}), 4u);
  EXPECT_EQ(grain(Buffer(50), {160}), 1u);
}

TEST(Plan, RepeatsAPatternTo128BytesUnlessItDividesTheAlignment) {
  const auto grains = [](uint32_t pattern_bytes, uint64_t offset) {
    const Step step = Steps({.pattern_bytes = pattern_bytes}, Buffer(offset), {1024}).at(0);
    return std::pair<int, int>(step.source_grain_bytes, step.destination_grain_bytes);
  };
  EXPECT_EQ(grains(1, 2), std::pair(16, 1));
  EXPECT_EQ(grains(2, 2), std::pair(16, 2));
  EXPECT_EQ(grains(8, 8), std::pair(16, 8));
  EXPECT_EQ(grains(8, 4), std::pair(128, 4));
  EXPECT_EQ(grains(32, 32), std::pair(128, 16));
}

TEST(Plan, GivesOneRowAndNarrowBoxesLoopsOfTheirOwn) {
  const auto loop = [](const Region& region) {
    return Steps(Buffer(0, 512), Buffer(0, 512), region).at(0).loop;
  };
  EXPECT_EQ(loop({5}), Loop::kOneRow);
  EXPECT_EQ(loop({512, 900}), Loop::kOneRow);
  EXPECT_EQ(loop({47, 900}), Loop::kNarrow);
  EXPECT_EQ(loop({256, 9}), Loop::kNarrow);
  EXPECT_EQ(loop({256, 900}), Loop::kGeneral);
  EXPECT_EQ(loop({255, 9}), Loop::kGeneral);
}

TEST(Plan, TakesRowsOneByOneIfTheirPitchHasMoreThan32Bits) {
  constexpr uint64_t kPitch = (uint64_t{1} << 32) + 64;
  const std::vector<Step> steps = Steps(Buffer(0, 64), Buffer(0, kPitch), {60, 3});
  ASSERT_EQ(steps.size(), 3u);
  EXPECT_EQ(steps[2].source.buffer.offset_bytes, 128u);
  EXPECT_EQ(steps[2].destination.buffer.offset_bytes, 2 * kPitch);
}

TEST(Plan, JoinsRowsAndSlicesThatAreContiguousOnBothSides) {
  const Step whole = Steps(Buffer(0, 10, 50), Buffer(0, 10, 50), {10, 5, 3}).at(0);
  EXPECT_EQ(whole.walk.width_bytes, 150);
  const Step slices = Steps(Buffer(0, 10, 50), Buffer(0, 10, 70), {10, 5, 3}).at(0);
  EXPECT_EQ(slices.walk.width_bytes, 50);
  EXPECT_EQ(slices.walk.rows, 3u);
  EXPECT_EQ(slices.destination.place.row_pitch_bytes, 70u);
  EXPECT_EQ(Steps(Buffer(0, 11, 55), Buffer(0, 10, 50), {10, 5, 3}).at(0).walk.width_bytes, 10);
}

TEST(Plan, SplitsARowOfGigabytesWith64BitOffsets) {
  const uint64_t size = (uint64_t{5} << 30) + 3;
  uint64_t covered = 0;
  for (const Step& step : Steps(kOneByte, Buffer(1), {size})) {
    EXPECT_EQ(step.destination.buffer.offset_bytes, 1 + covered);
    EXPECT_LE(uint64_t(step.walk.width_bytes), kMaxStepBytes);
    covered += step.walk.width_bytes;
  }
  EXPECT_EQ(covered, size);
}

TEST(Plan, AlignsGroupsWithTheDestinationOnNvidia) {
  std::vector<Step> steps;
  const auto collect = [&](const Step& step) {
    steps.push_back(step);
    return absl::OkStatus();
  };
  ASSERT_TRUE(Plan(program::Target::kPtx, kOneByte, Buffer(128 + 53), {4060}, collect).ok());
  EXPECT_EQ(steps.at(0).walk.margin_bytes, 48);
  EXPECT_GE(steps.at(0).global_size[0] * 16, 53u + 4060);
}

TEST(Plan, KeepsToTheOneSizeOfAccessThatAnImageAllows) {
  struct Picture : hal::Image {
    const hal::ImageDescription& description() const override { return shape; }
    hal::ImageDescription shape = {
        .format = {program::ChannelOrder::kRg, program::ChannelType::kUint8}, .extent = {64, 8, 1}};
  };
  for (const uint32_t access_bytes : {0, 2}) {
    const Side image = {.image = std::make_shared<Picture>(), .access_bytes = access_bytes};
    Step planned;
    const auto keep = [&](const Step& step) { return planned = step, absl::OkStatus(); };
    ASSERT_TRUE(Plan(program::Target::kPtx, Buffer(0, 128), image, {128, 8}, keep).ok());
    EXPECT_EQ(planned.destination_grain_bytes, access_bytes == 0 ? 16 : 2);
    EXPECT_EQ(planned.walk.block_limit_bytes == 0, access_bytes != 0);
  }
}

TEST(Plan, AlignsGroupsWithRowsOnlyIfOneMarginSuitsThemAll) {
  const auto margin = [](const Side& destination, const Region& region) {
    return Steps(kOneByte, destination, region).at(0).walk.margin_bytes;
  };
  EXPECT_EQ(margin(Buffer(16, 1024, 8208), {1000, 8}), 16);
  EXPECT_EQ(margin(Buffer(16, 1024, 8208), {1000, 8, 2}), 0);
  EXPECT_EQ(margin(Buffer(16, 1040), {1000, 8}), 0);
}

TEST(Plan, SplitsAlongEveryAxisAndCoversEachByteOnce) {
  constexpr uint64_t kRowPitch = 401, kSlicePitch = 4010;
  for (const uint64_t most_bytes : {128, 1024, 8192}) {
    std::vector<int> visits(5 * kSlicePitch);
    for (const Step& step :
         Steps(kOneByte, Buffer(0, kRowPitch, kSlicePitch), {333, 7, 5}, most_bytes)) {
      const kernels::Walk& walk = step.walk;
      EXPECT_LE(step.global_size[2] * walk.rows * walk.width_bytes, most_bytes);
      EXPECT_GE(step.global_size[1] * walk.row_steps, walk.rows);
      for (uint64_t z = 0; z < step.global_size[2]; ++z) {
        for (uint64_t y = 0; y < walk.rows; ++y) {
          const uint64_t row =
              step.destination.buffer.offset_bytes + z * kSlicePitch + y * kRowPitch;
          ASSERT_GE(step.global_size[0] * walk.block_steps * 16, row % 16 + walk.width_bytes);
          for (int x = 0; x < walk.width_bytes; ++x) ++visits.at(row + x);
        }
      }
    }
    for (uint64_t at = 0; at < visits.size(); ++at) {
      ASSERT_EQ(visits[at], at % kRowPitch < 333 && at % kSlicePitch / kRowPitch < 7) << at;
    }
  }
}

}  // namespace
}  // namespace cruller::blit
