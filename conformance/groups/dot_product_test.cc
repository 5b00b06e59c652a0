// cl_khr_integer_dot_product.
#include <CL/cl_ext.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "conformance/harness/features.h"
#include "conformance/language/numbers.h"

namespace cruller::conformance {
namespace {

void ExpectDotProducts(const Type& a, const Type& b, const std::string& options) {
  const Type& sum = a.is_signed || b.is_signed ? kInt : kUint;
  const std::string vectors = absl::StrFormat("as_%s4(x), as_%s4(y)", a.name, b.name);
  const std::string packed =
      absl::StrFormat("4x8packed_%c%c_%s", "us"[a.is_signed], "us"[b.is_signed], sum.name);
  const Expression expressions[] = {{sum, "dot(" + vectors + ")"},
                                    {sum, "dot_" + packed + "(x, y)"},
                                    {sum, "dot_acc_sat(" + vectors + ", z)"},
                                    {sum, "dot_acc_sat_" + packed + "(x, y, z)"}};
  Random random;
  const std::vector<Column> columns = Arguments({kUint, kUint, sum}, random);
  const std::vector<Numbers> got = Evaluate(columns, expressions, 1, options);
  for (size_t row = 0; row < got[0].size(); ++row) {
    Number dot = 0;
    for (int shift = 0; shift < 32; shift += 8) {
      dot += a.FromBits(uint64_t(columns[0].values[row]) >> shift) *
             b.FromBits(uint64_t(columns[1].values[row]) >> shift);
    }
    const Number saturated = std::clamp(dot + columns[2].values[row], sum.Least(), sum.Greatest());
    for (size_t i = 0; i < got.size(); ++i) {
      const Number want = i < 2 ? dot : saturated;
      ASSERT_EQ(got[i][row], want)
          << expressions[i].text << " " << Describe(columns, row, got[i][row], want);
    }
  }
}

TEST(DotProducts, OfBytesOfEitherSign) {
  REQUIRE_EXTENSION("cl_khr_integer_dot_product");
  EXPECT_EQ(DeviceValue<cl_bitfield>(CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR),
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR |
                CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR);
  for (const Type& a : {kChar, kUchar}) {
    ExpectDotProducts(a, kChar, "-cl-std=CL3.0");
    ExpectDotProducts(a, kUchar, "-cl-std=CL1.2");
  }
}

}  // namespace
}  // namespace cruller::conformance
