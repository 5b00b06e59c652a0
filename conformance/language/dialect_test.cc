// What programs use beside the standard's own language: their overloads of built-in functions,
// `inline`, Clang's mathematics, OpenCL C 2.0 and Beignet's functions.
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "conformance/language/numbers.h"

namespace cruller::conformance {
namespace {

using Floats = std::vector<float>;

// What work-items store from `o` on. `x` is 0.5, unknown to the compiler.
Floats Stored(cl_program program, size_t count, size_t items = 1) {
  const Kernel kernel = MakeKernel(program, "run");
  const Memory out = MakeBuffer(Floats(count));
  SetArguments(kernel, out, 0.5f);
  Launch(kernel, {items}, {items});
  return ReadBuffer<float>(out, count);
}

std::string KernelOf(const std::string& body) {
  return "\nkernel void run(global float* o, float x) {" + body + "}";
}

float ValueOf(const std::string& declarations, const std::string& expression,
              const std::string& options = "") {
  return Stored(BuildProgram(declarations + KernelOf("*o = " + expression + ";"), options), 1)[0];
}

TEST(Overloads, OfOneBuiltInFunctionChangeNoOther) {
  const std::string own = R"(
    __attribute__((overloadable)) float fma(float a, float b, float c) { return 88; }
    __attribute__((overloadable)) float mad(float a, float b, float c) { return 89; }
    __attribute__((overloadable)) float fabs(float a) { return 90; }
    __attribute__((overloadable)) float cos(float a) { return 91; }
    __attribute__((overloadable)) size_t get_local_size(uint dimension) { return 92; })";
  EXPECT_EQ(ValueOf(own, "fma(x, x, x) + cos(x)"), 179);
  EXPECT_FLOAT_EQ(ValueOf(own, "sin(x)"), std::sin(0.5f));
  EXPECT_FLOAT_EQ(ValueOf(own, "atan2(x, 2.0f)"), std::atan2(0.5f, 2.0f));
  EXPECT_FLOAT_EQ(ValueOf(own, "__builtin_cosf(x)"), std::cos(0.5f));
  EXPECT_NEAR(ValueOf(own, "half_cos(x)"), std::cos(0.5f), 1e-3);
  EXPECT_EQ(ValueOf(own, "get_sub_group_size()"), 1);
}

TEST(Overloads, HideNoOtherOfTheSameName) {
  const std::string own = R"(
    typedef struct { float real, imaginary; } Complex;
    __attribute__((overloadable)) float exp(Complex z) { return exp(z.real) * cos(z.imaginary); }
    __attribute__((overloadable)) float sin(float a) { return 88; }
    __attribute__((overloadable)) int max(int a, int b, int c) { return max(a, max(b, c)); }
    __attribute__((overloadable)) int max(int a, int b) { return 7; })";
  EXPECT_FLOAT_EQ(ValueOf(own, "exp((Complex){x, 0}) + exp(x)"), 2 * std::exp(0.5f));
  EXPECT_FLOAT_EQ(ValueOf(own, "sin((float2)x).y"), std::sin(0.5f));
  EXPECT_EQ(ValueOf(own, "sin(x) + max(x, 0.25f) + max(1, 2, 3)"), 95.5f);
}

TEST(Inline, FunctionsNeedNoOtherDefinition) {
  for (const char* source :
       {"inline __attribute__((noinline)) float f(float x) { return 6 * x; }",
        "inline __attribute__((optnone)) float f(float x) { return 6 * x; }",
        "inline float f(float); inline float f(float x) { return 6 * x; }"
        "__attribute__((noinline)) inline float f(float);",
        "extern inline __attribute__((gnu_inline, noinline)) float f(float x) { return 6 * x; }"}) {
    EXPECT_EQ(ValueOf(source, "f(x)"), 3) << source;
    EXPECT_EQ(ValueOf(source, "f(x)", "-cl-opt-disable"), 3) << source;
  }
  EXPECT_EQ(Stored(BuildProgram("inline " + KernelOf("*o = x;")), 1)[0], 0.5f);
}

TEST(Inline, FunctionsOfOneNameMayDifferBetweenFiles) {
  const auto compile = [](const std::string& source) {
    const char* text = source.c_str();
    Program program(clCreateProgramWithSource(TheContext(), 1, &text, nullptr, nullptr));
    CHECK_CL(clCompileProgram(program, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
    return program;
  };
  const Program first =
      compile("inline int f() { return 1; } int g();" + KernelOf("*o = f() + g();"));
  const Program second = compile("inline int f() { return 20; } int g() { return f(); }");
  const cl_program both[] = {first, second};
  cl_int linking = CL_SUCCESS;
  const Program linked(
      clLinkProgram(TheContext(), 0, nullptr, "", 2, both, nullptr, nullptr, &linking));
  CHECK_CL(linking);
  EXPECT_EQ(Stored(linked, 1)[0], 21);
}

// Each pair of expressions must agree. A '@' is the suffix of C's function for the type.
void ExpectSame(const Type& type, const std::vector<std::pair<std::string, std::string>>& pairs,
                int width = 1) {
  if (!IsSupported(type)) return;
  Random random;
  std::vector<Column> columns = Arguments({type, type}, random);
  for (Column& column : columns) column.values.resize(192);
  std::vector<Expression> expressions;
  for (auto [clangs, standard] : pairs) {
    if (const size_t at = clangs.find('@'); at != std::string::npos) {
      clangs.replace(at, 1, type.bits == 16 ? "f16" : type.bits == 32 ? "f" : "");
    }
    expressions.insert(expressions.end(), {{type, clangs}, {type, standard}});
  }
  const std::vector<Numbers> results = Evaluate(columns, expressions, width);
  for (size_t i = 0; i < results.size(); i += 2) {
    for (size_t row = 0; row < results[i].size(); ++row) {
      ASSERT_TRUE(IsSame(results[i][row], results[i + 1][row]))
          << expressions[i].text << " "
          << Describe(columns, row, results[i][row], results[i + 1][row]);
    }
  }
}

TEST(ClangsMathematics, IsOpenCls) {
  std::vector<std::pair<std::string, std::string>> pairs = {
      {"__builtin_ldexp@(x, y < 0 ? -3 : 9)", "ldexp(x, y < 0 ? -3 : 9)"},
      {"({ int e; T f = __builtin_frexp@(x, &e); f + e; })",
       "({ int e; T f = frexp(x, &e); f + e; })"}};
  const auto add = [&](std::initializer_list<std::string> names, const std::string& arguments) {
    for (const std::string& name : names) {
      pairs.emplace_back("__builtin_" + name + "@" + arguments, name + arguments);
    }
  };
  add({"sin", "cos", "exp", "exp2", "exp10", "log", "log2", "log10", "round", "trunc"}, "(x)");
  add({"pow", "fmod"}, "(x, y)");
  ExpectSame(kHalf, pairs);
  add({"tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "cbrt",
       "erf", "erfc", "expm1", "log1p", "logb", "lgamma", "tgamma"},
      "(x)");
  add({"atan2", "hypot", "fdim", "nextafter", "remainder"}, "(x, y)");
  pairs.insert(
      pairs.end(),
      {{"__builtin_powi@(x, y < 0 ? -3 : 9)", "pown(x, y < 0 ? -3 : 9)"},
       {"__builtin_scalbln@(x, y < 0 ? -3 : 1L << 40)", "ldexp(x, y < 0 ? -3 : 9999)"},
       {"(T)__builtin_ilogb@(x)", "(T)ilogb(x)"},
       {"(T)__builtin_lround@(fmin(fmax(x, -99), 99))", "(T)(int)round(fmin(fmax(x, -99), 99))"},
       {"(T)__builtin_llrint@(fmin(fmax(x, -99), 99))", "(T)(int)rint(fmin(fmax(x, -99), 99))"},
       {"({ T w; __builtin_modf@(x, &w); w; })", "trunc(x)"},
       {"({ int q; __builtin_remquo@(x, y, &q); })", "({ int q; remquo(x, y, &q); })"},
       {"__builtin_canonicalize@(x)", "x"}});
  ExpectSame(kFloat, pairs);
  ExpectSame(kDouble, pairs);
}

TEST(ClangsMathematics, TakesVectors) {
  ExpectSame(kFloat,
             {{"__builtin_elementwise_sin(x)", "sin(x)"},
              {"__builtin_elementwise_pow(x, y)", "pow(x, y)"},
              {"__builtin_elementwise_roundeven(x)", "rint(x)"},
              {"(float4)__builtin_reduce_max(fabs(x))",
               "(float4)fmax(fmax(fabs(x.x), fabs(x.y)), fmax(fabs(x.z), fabs(x.w)))"}},
             4);
}

TEST(OpenClC20, HasGenericPointersVariablesAndCollectives) {
  const Program program = BuildProgram(R"(
    global atomic_int calls;
    void Add(float* to, float x) { *to += x; })" +
                                           KernelOf(R"(
      float own = __OPENCL_C_VERSION__;
      Add(&own, work_group_reduce_add(x) + sub_group_broadcast(x, 0));
      Add(o + get_local_linear_id(), own + work_group_reduce_max(atomic_fetch_add(&calls, 1)));)"),
                                       "-cl-std=CL2.0");
  EXPECT_EQ(Stored(program, 4, 4), Floats(4, 205.5f));
}

TEST(BeignetsFunctions, NeedNoOption) {
  const Program program = BuildProgram(KernelOf(R"(
      const int id = get_local_linear_id();
      o[get_global_linear_id()] = ctz(8 << id) + 10 * work_group_scan_inclusive_add(id) +
          100 * work_group_broadcast(id, 2) + 1000 * work_group_any(id == 1);
      work_group_barrier(CLK_GLOBAL_MEM_FENCE);
      o[3] = get_simd_size() == get_max_sub_group_size();)"),
                                       "-Werror");
  EXPECT_EQ(Stored(program, 4, 3), (Floats{1203, 1214, 1235, 1}));
}

TEST(BeignetsFunctions, GiveWayToTheProgramsOwn) {
  EXPECT_EQ(
      ValueOf(
          "int Earlier(int n) { int ctz = n; { int get_simd_size = ctz; return get_simd_size; } }"
          "static float ctz(float a, float b) { return a + b; }"
          "int get_local_linear_id(void) { return 10; }"
          "constant int get_simd_size = 100;"
          "typedef int work_group_any;",
          "ctz(x, x) + get_local_linear_id() + (work_group_any)get_simd_size"),
      111);
}

}  // namespace
}  // namespace cruller::conformance
