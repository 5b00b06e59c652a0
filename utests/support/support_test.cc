// Rounding, status propagation and embedded files.
#include <gtest/gtest.h>

#include <cstdint>

#include "support/arithmetic.h"
#include "support/status.h"
#include "utests/support/sample.h"

namespace cruller {
namespace {

TEST(Arithmetic, RoundsWithoutOverflow) {
  EXPECT_EQ(CeilDiv(UINT32_MAX, 2), 1u << 31);
  EXPECT_EQ(AlignUp(13u, 12), 24u);
  EXPECT_EQ(AlignUp(12u, 12), 12u);
  EXPECT_EQ(AlignDown(23u, 12), 12u);
}

absl::StatusOr<int> Twice(const absl::StatusOr<int>& input) {
  ASSIGN_OR_RETURN(const int value, input);
  return 2 * value;
}

TEST(Status, PassesValuesAndErrorsUp) {
  EXPECT_EQ(*Twice(4), 8);
  EXPECT_EQ(Twice(absl::NotFoundError("gone")).status(), absl::NotFoundError("gone"));
}

TEST(Embed, KeepsTheBytesAndEndsWithNul) {
  EXPECT_EQ(Sample(), "embedded");
  EXPECT_EQ(*Sample().end(), '\0');
}

}  // namespace
}  // namespace cruller
