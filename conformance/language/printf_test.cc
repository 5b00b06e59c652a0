// What printf in a kernel writes to the standard output.
#include <gtest/gtest.h>

#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

// `body` has a work-item's ID as `id`, which keeps the compiler from folding it.
std::string Printed(const std::string& body, size_t items = 1) {
  const Kernel kernel = MakeKernel(
      BuildProgram("kernel void run() { const int id = get_global_id(0);\n" + body + "}", "-w"),
      "run");
  testing::internal::CaptureStdout();
  Launch(kernel, {items});
  const cl_int finished = clFinish(TheQueue());
  std::string text = testing::internal::GetCapturedStdout();
  CHECK_CL(finished);
  return text;
}

TEST(Printf, Integers) {
  EXPECT_EQ(
      Printed(R"(printf("%d|%5i|%-4u|%#x|%03o|%+ld|%lX|%hhd|%hu|%c|%%\n", id - 1, 42, 7u, 255, 8,
                              1L << 40, ~0UL, (char)-3, (ushort)65535, 'A' + id);)"),
      "-1|   42|7   |0xff|010|+1099511627776|FFFFFFFFFFFFFFFF|-3|65535|A|%\n");
}

TEST(Printf, TheLengthsAndStarsOfC) {
  EXPECT_EQ(Printed(R"(printf("%zu|%zx|%td|%jd|%llu|%s\n", get_global_size(0) << 40, sizeof(int16),
                              (ptrdiff_t)id - 2, -3L, 4UL, "end");
                       printf("%*d|%*d|%.*f|%.*f|%*.*s|%d\n", id + 3, 1, -3, 2, 1, 0.75f, -1, 0.5f,
                              4, 2, "xyz", 9);)"),
            "1099511627776|40|-2|-3|4|end\n  1|2  |0.8|0.500000|  xy|9\n");
}

TEST(Printf, Floats) {
  EXPECT_EQ(Printed(R"(printf("%f|%8.2f|%e|%G|%a|%f\n", id + 0.5f, -3.14159f, 1024.0f, 1e-10f, 1.5f,
                              INFINITY);)"),
            "0.500000|   -3.14|1.024000e+03|1E-10|0x1.8p+0|inf\n");
}

TEST(Printf, Vectors) {
  EXPECT_EQ(Printed(R"(printf("%v3hhd|%v2hx|%2v4hld|%v2lu|%.1v3hlf|%d\n", (char3)(id, -1, 2),
                              (ushort2)(10, 11), (int4)(1, 2, 3, 4), (ulong2)(5, 6),
                              (float3)(0.5f, 1, 2), 9);)"),
            "0,-1,2|a,b| 1, 2, 3, 4|5,6|0.5,1.0,2.0|9\n");
}

TEST(Printf, Strings) {
  EXPECT_EQ(Printed(R"(printf("%s|%5s|%.2s|%s\n", "100%d", "ab", "xyz", "");
                       printf("caf\xC3\xA9\t\"\\\n");)"),
            "100%d|   ab|xy|\ncaf\xC3\xA9\t\"\\\n");
}

TEST(Printf, StringsChosenAtRunTime) {
  EXPECT_EQ(Printed(R"(constant char* constant names[] = {"zero", "one", "two"};
                       for (int i = id; i < 3; ++i) printf("%s is %s\n", names[i], i & 1 ? "odd" : "even");)"),
            "zero is even\none is odd\ntwo is even\n");
}

TEST(Printf, AFormatChosenAtRunTime) {
  EXPECT_EQ(Printed(R"(for (int i = id; i < 3; ++i) printf(i == 0 ? "none" : " %d", i);)"),
            "none 1 2");
}

TEST(Printf, KeepsEachCallWholeAndReturnsZero) {
  const std::string text =
      Printed(R"(if (id % 2 == 0) printf("[%d]", printf("<%d %d>", id, -id));)", 100);
  size_t length = 0;
  for (int id = 0; id < 100; id += 2) {
    const std::string call = "<" + std::to_string(id) + " " + std::to_string(-id) + ">";
    EXPECT_NE(text.find(call), std::string::npos) << call;
    length += call.size() + 3;
  }
  EXPECT_EQ(text.size(), length);
  EXPECT_EQ(text.find("[-"), std::string::npos);
}

}  // namespace
}  // namespace cruller::conformance
