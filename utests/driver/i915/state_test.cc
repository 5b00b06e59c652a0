// The parts of the i915 device that need no render node.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "driver/i915/address_zone.h"
#include "driver/i915/image_state.h"
#include "driver/i915/queue/local_ids.h"
#include "hardware/pack.h"

namespace cruller::i915 {
namespace {

using hardware::SurfaceFormat;
using hardware::SurfaceState;
using program::Access;
using program::ChannelOrder;
using program::ChannelType;
using program::Geometry;

constexpr program::ImageFormat kR8 = {ChannelOrder::kR, ChannelType::kUnorm8};
constexpr program::ImageFormat kRgba32 = {ChannelOrder::kRgba, ChannelType::kFloat};

TEST(AddressZone, LeavesAPageAfterEachRange) {
  AddressZone zone(1 << 20, 1ull << 40);
  uint64_t end = 0;
  for (const uint64_t size : {4096ull, 4096ull, 8192ull, 12288ull, 2ull << 20, 5ull << 30}) {
    const uint64_t address = zone.Allocate(size).value();
    EXPECT_GE(address, end + kPageBytes);
    end = address + size;
  }
}

TEST(AddressZone, RunsOutAndReusesWhatIsFreed) {
  AddressZone zone(1 << 16, 1 << 17);
  EXPECT_EQ(zone.Allocate(~uint64_t{0}), std::nullopt);
  EXPECT_EQ(zone.Allocate(1 << 16), std::nullopt);
  const uint64_t first = zone.Allocate(1 << 14).value();
  EXPECT_TRUE(zone.Allocate(1 << 14).has_value());
  EXPECT_TRUE(zone.Allocate(1 << 14).has_value());
  EXPECT_EQ(zone.Allocate(1 << 14), std::nullopt);
  zone.Free(first, 1 << 14);
  EXPECT_EQ(zone.Allocate(1 << 14), first);
}

TEST(AddressZone, FreeNeighboursJoinInAnyOrder) {
  constexpr uint64_t kZoneBytes = 16 * kPageBytes;
  std::array order = {0, 1, 2, 3};
  do {
    AddressZone zone(kZoneBytes, 2 * kZoneBytes);
    std::array<uint64_t, 4> addresses;
    for (uint64_t& address : addresses) address = zone.Allocate(3 * kPageBytes).value();
    for (const int index : order) {
      EXPECT_EQ(zone.Allocate(kZoneBytes - kPageBytes), std::nullopt);
      zone.Free(addresses[index], 3 * kPageBytes);
    }
    EXPECT_EQ(zone.Allocate(kZoneBytes - kPageBytes), kZoneBytes);
  } while (std::ranges::next_permutation(order).found);
}

TEST(AddressZone, CanonicalAddressesRepeatBit47) {
  EXPECT_EQ(Canonical(0x7FFF'FFFF'F000), 0x7FFF'FFFF'F000);
  EXPECT_EQ(Canonical(0x8000'0000'1000), 0xFFFF'8000'0000'1000);
}

TEST(LocalIds, CountXFastestAndMaskTheLastThread) {
  LocalIds ids;
  for (const uint32_t width : {32, 16, 8}) {
    ids.Update({3, 5, 2}, width);
    ASSERT_EQ(ids.thread_count, (30 + width - 1) / width);
    EXPECT_EQ(ids.last_thread_mask, (1u << 30 % width) - 1);
    for (uint32_t item = 0; item < 30; ++item) {
      const uint32_t step = std::max(width, 16u);
      const uint16_t* const x = &ids.words[item / width * 3 * step + item % width];
      EXPECT_EQ(x[0] + 3 * x[step] + 15 * x[2 * step], item);
      EXPECT_TRUE(x[0] < 3 && x[step] < 5);
    }
  }
  ids.Update({32, 1, 1}, 16);
  EXPECT_EQ(ids.last_thread_mask, 0xFFFF);
  ids.Update({32, 1, 1}, 32);
  EXPECT_EQ(ids.last_thread_mask, 0xFFFFFFFF);
}

TEST(Formats, WritesAreOfferedOnlyWhereTheDataPortHasThem) {
  const auto write = [](ChannelOrder order, ChannelType type) {
    return SurfaceFormatOf({order, type}, Access::kWrite);
  };
  EXPECT_EQ(write(ChannelOrder::kLuminance, ChannelType::kHalf)->format, SurfaceFormat::kR16Float);
  EXPECT_EQ(write(ChannelOrder::kDepth, ChannelType::kUnorm16)->format, SurfaceFormat::kR16Unorm);
  EXPECT_EQ(write(ChannelOrder::kSrgba, ChannelType::kUnorm8), nullptr);
  EXPECT_EQ(write(ChannelOrder::kA, ChannelType::kFloat), nullptr);
  EXPECT_EQ(write(ChannelOrder::kDepth, ChannelType::kUint8), nullptr);
  EXPECT_EQ(write(ChannelOrder(0), ChannelType::kFloat), nullptr);
  // R, RG and RGBA in 12 types, BGRA, 4 each of A, L and I, 2 of depth, 2 of sRGB and 5 of YUV.
  EXPECT_EQ(SupportedFormats(Access::kRead).size(), 58);
  EXPECT_EQ(SupportedFormats(Access::kWrite).size(), 48);
}

TEST(SurfaceState, HoldsTheLargestImages) {
  for (const auto& [geometry, extent] : {std::pair(Geometry::k1d, hal::Size3{16384, 1, 1}),
                                         {Geometry::k1dArray, {16384, 2048, 1}},
                                         {Geometry::k2d, {16384, 16384, 1}},
                                         {Geometry::k2dArray, {16384, 16384, 2048}},
                                         {Geometry::k3d, {2048, 2048, 2048}}}) {
    for (const program::ImageFormat format : {kR8, kRgba32}) {
      std::array<uint32_t, SurfaceState::kDwords> dwords;
      EXPECT_EQ(hardware::Pack(SurfaceStateOf(hardware::kGen9, {geometry, format, extent}, {}),
                               dwords.data()),
                absl::OkStatus());
    }
  }
}

TEST(SurfaceState, Gen11KeepsEveryTapOfAFormatWithAlpha) {
  const auto keeps = [](const hardware::GenInfo& gen, program::ImageFormat format) {
    return SurfaceStateOf(gen, {Geometry::k2d, format, {8, 8, 1}}, {}).sample_tap_discard_disable;
  };
  EXPECT_TRUE(keeps(hardware::kGen11, kRgba32));
  EXPECT_FALSE(keeps(hardware::kGen11, kR8));
  EXPECT_FALSE(keeps(hardware::kGen9, kRgba32));
}

TEST(SurfaceState, RawBindingsCountBlocksOverTheSameBytes) {
  const hal::ImageDescription array = {Geometry::k1dArray, kR8, {37, 5, 1}};
  const SurfaceState texels = SurfaceStateOf(hardware::kGen9, array, {});
  const SurfaceState blocks = SurfaceStateOf(hardware::kGen9, array, {.raw_block_bytes = 16});
  EXPECT_EQ(blocks.format, SurfaceFormat::kRgba32Uint);
  EXPECT_EQ(blocks.width, 3);
  EXPECT_EQ(blocks.depth, 5);
  EXPECT_EQ(blocks.qpitch * 16, texels.qpitch);
}

TEST(SamplerState, NeverWrapsUnnormalisedCoordinates) {
  using program::Addressing;
  EXPECT_EQ(SamplerStateOf({true, Addressing::kRepeat}, 0).address_x, hardware::AddressMode::kWrap);
  EXPECT_EQ(SamplerStateOf({false, Addressing::kRepeat}, 0).address_x,
            hardware::AddressMode::kClamp);
}

}  // namespace
}  // namespace cruller::i915
