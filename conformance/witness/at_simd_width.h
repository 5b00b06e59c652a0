// The fixture for kernels that lead a witness's compiler to emit the forms that Cruller's does.
// Left alone, Intel's compiler prefers binding tables and one SIMD width.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <string>

#include "conformance/harness/features.h"
#include "conformance/harness/harness.h"

namespace cruller::conformance {

inline constexpr size_t kItems = 32;

// Neighbouring work-items are apart in memory, or the compiler would move blocks.
inline size_t Scattered(size_t item) { return item * 5 % kItems; }

struct Shape {
  int width;
  bool binds_buffers;

  friend void PrintTo(const Shape& shape, std::ostream* out) {
    *out << (shape.binds_buffers ? "Bound" : "Addressed") << shape.width;
  }
};

// Mesa chooses its own width, and always uses 64-bit addresses.
class AtSimdWidth : public testing::TestWithParam<Shape> {
 protected:
  void SetUp() override {
    if (GetParam().binds_buffers || GetParam().width == 32)
      REQUIRE_EXTENSION("cl_intel_required_subgroup_size");
  }

  Program Build(const std::string& source, const std::string& options = "") {
    const std::string preamble = "#define WIDTH " + std::to_string(GetParam().width) + R"(
      #define KERNEL kernel __attribute__((intel_reqd_sub_group_size(WIDTH)))
      #define ID get_local_id(0)
      #define SCATTERED (ID * 5 % 32)
      #pragma OPENCL EXTENSION cl_khr_fp64 : enable
    )";
    const bool is_intels = HasExtension("cl_intel_required_subgroup_size");
    return BuildProgram(preamble + source,
                        is_intels && !GetParam().binds_buffers
                            ? options + " -cl-intel-greater-than-4GB-buffer-required"
                            : options);
  }

  template <typename... Arguments>
  void Run(cl_program program, const std::string& name, const Arguments&... arguments) {
    const Kernel kernel = MakeKernel(program, name);
    SetArguments(kernel, arguments...);
    Launch(kernel, {kItems}, {kItems});
  }

  Random random_;
};

}  // namespace cruller::conformance
