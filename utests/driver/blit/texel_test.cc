// The corners of converting a fill colour; the conformance suite covers the ordinary values.
#include "driver/blit/texel.h"

#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <cstring>

namespace cruller::blit {
namespace {

using enum program::ChannelOrder;
using enum program::ChannelType;

uint64_t Pack(program::ImageFormat format, std::array<float, 4> color) {
  uint64_t bits = 0;
  std::memcpy(&bits, PackTexel(format, color.data()).data(), sizeof(bits));
  return bits;
}

TEST(PackTexel, TurnsNanIntoZeroAndSaturatesInfinity) {
  EXPECT_EQ(Pack({kRgba, kUnorm8}, {NAN, INFINITY, -INFINITY, 0.5f}), 0x8000FF00u);
  EXPECT_EQ(Pack({kRgba, kSnorm8}, {NAN, INFINITY, -INFINITY, -0.5f}), 0xC0817F00u);
}

TEST(PackTexel, EncodesSrgbButNotItsAlpha) {
  EXPECT_EQ(Pack({kSbgra, kUnorm8}, {0.25f, NAN, 2, 0.25f}), 0x408900FFu);
}

TEST(PackTexel, RoundsHalvesToNearestEven) {
  EXPECT_EQ(Pack({kRgba, kHalf}, {1 + 0x1p-11f, 1 + 0x3p-11f, 65520, 0x1p-24f}),
            0x00017C003C023C00u);
}

TEST(PackTexel, IgnoresTheRoundingMode) {
  std::fesetround(FE_TOWARDZERO);
  const uint64_t bits = Pack({kR, kUnorm16}, {0.25f});
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(bits, 16384u);
}

}  // namespace
}  // namespace cruller::blit
