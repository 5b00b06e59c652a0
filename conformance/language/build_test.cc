// Build options, separate compilation, and the errors of both.
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/substitute.h"
#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

using absl::StrContains;

Program FromSource(const std::string& source) {
  const char* text = source.data();
  const size_t length = source.size();
  cl_int error = CL_SUCCESS;
  Program program(clCreateProgramWithSource(TheContext(), 1, &text, &length, &error));
  CHECK_CL(error);
  return program;
}

// What the program's kernel `run` stores.
int Result(cl_program program) {
  const Kernel kernel = MakeKernel(program, "run");
  const Memory out = MakeBuffer(sizeof(int));
  SetArguments(kernel, out);
  Launch(kernel, {1});
  return ReadBuffer<int>(out, 1)[0];
}

std::string Storing(const std::string& expression) {
  return "kernel void run(global int* out) { *out = " + expression + "; }";
}

int Value(const std::string& expression, const std::string& options) {
  return Result(BuildProgram(Storing(expression), options));
}

std::string FailureLog(const std::string& source, const char* options = "",
                       cl_int want = CL_BUILD_PROGRAM_FAILURE) {
  const Program program = FromSource(source);
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr), want);
  return BuildLog(program);
}

Program Compiled(const std::string& source, std::vector<const char*> names = {},
                 const std::vector<cl_program>& headers = {}) {
  Program program = FromSource(source);
  CHECK_CL(clCompileProgram(program, 0, nullptr, "", names.size(),
                            names.empty() ? nullptr : headers.data(),
                            names.empty() ? nullptr : names.data(), nullptr, nullptr));
  return program;
}

Program Linked(const std::vector<cl_program>& inputs, const char* options = "",
               cl_int want = CL_SUCCESS) {
  cl_int error = CL_SUCCESS;
  Program program(clLinkProgram(TheContext(), 0, nullptr, options, inputs.size(), inputs.data(),
                                nullptr, nullptr, &error));
  EXPECT_EQ(error, want);
  return program;
}

TEST(Options, DefineMacros) {
  EXPECT_EQ(Value("A + B + (C) + F(4)", R"(-DA -D B=20 -D C="100 + 200" "-DF(x)=x * 1000")"), 4321);
}

TEST(Options, FindHeadersInAFolderWithSpaces) {
  const std::string folder = testing::TempDir() + "/my headers";
  mkdir(folder.c_str(), 0700);
  std::ofstream(folder + "/answer.h") << "\xEF\xBB\xBF#define ANSWER 42\r\n";
  EXPECT_EQ(
      Result(BuildProgram("#include \"answer.h\"\n" + Storing("ANSWER"), "-I \"" + folder + "\"")),
      42);
}

TEST(Options, SelectTheLanguageVersion) {
  EXPECT_EQ(Value("__OPENCL_C_VERSION__", ""), 120);
  EXPECT_EQ(Value("__OPENCL_C_VERSION__", "-cl-std=CL1.1"), 110);
  EXPECT_EQ(Value("__OPENCL_C_VERSION__", "-cl-std=CL2.0"), 200);
  EXPECT_EQ(
      Value("__OPENCL_C_VERSION__ + __OPENCL_VERSION__ + __IMAGE_SUPPORT__ + __ENDIAN_LITTLE__",
            "-cl-std=CL3.0"),
      602);
}

TEST(Options, ChangeConstantsAndMacros) {
  EXPECT_EQ(Value("sizeof(1.0)", "-cl-single-precision-constant"), 4);
  EXPECT_EQ(Value("__FAST_RELAXED_MATH__", "-cl-fast-relaxed-math"), 1);
}

TEST(Options, EveryStandardOneIsAccepted) {
  EXPECT_EQ(Value("exp2(get_work_dim() * 3.0f) + 0.5f",
                  "-g -w -Werror -cl-opt-disable -cl-mad-enable -cl-no-signed-zeros "
                  "-cl-unsafe-math-optimizations -cl-finite-math-only -cl-denorms-are-zero "
                  "-cl-kernel-arg-info -cl-uniform-work-group-size -cl-strict-aliasing"),
            8);
}

TEST(Options, AnUnknownOneIsNamed) {
  EXPECT_TRUE(
      StrContains(FailureLog(Storing("1"), "-cl-hurry", CL_INVALID_BUILD_OPTIONS), "-cl-hurry"));
}

TEST(Options, ControlWarnings) {
  const std::string source = R"(
    __attribute__((no_such_attribute)) int First(global float* p) { return as_int(*p); }
    kernel void run(global int* out) { *out = 5; *out += First(out); })";
  const Program program = BuildProgram(source);
  EXPECT_EQ(Result(program), 10);
  EXPECT_TRUE(StrContains(BuildLog(program), "warning"));
  EXPECT_FALSE(StrContains(BuildLog(BuildProgram(source, "-w")), "warning"));
  EXPECT_TRUE(StrContains(FailureLog(source, "-Werror"), "error"));
}

TEST(Macros, NameExactlyTheDevicesExtensions) {
  for (const std::string name :
       {"cl_khr_fp16", "cl_khr_fp64", "cl_khr_3d_image_writes", "cl_khr_int64_base_atomics",
        "cl_khr_subgroups", "cl_khr_subgroup_ballot", "cl_khr_mipmap_image"}) {
    const std::string source =
        "#ifndef " + name + "\n#define " + name + " 0\n#endif\n" + Storing(name);
    EXPECT_EQ(Result(BuildProgram(source, "-cl-std=CL3.0")), HasExtension(name)) << name;
  }
}

TEST(Source, AsEditorsSaveItBuildsWithoutAWarning) {
  const std::string mark = "\xEF\xBB\xBF";
  const std::string source = mark + "// Caf\xE9 \xA9\r\n#define SUM 1 + \\\r\n 2\r\n" + mark +
                             "/* \xFF\xFE */ " + Storing("SUM") + " // No final newline." + '\0';
  const Program program = FromSource(source);
  CHECK_CL(clBuildProgram(program, 0, nullptr, "-Werror", nullptr, nullptr));
  EXPECT_EQ(Result(program), 3);
}

TEST(Source, MayNestDeeply) { EXPECT_EQ(Value(std::string(3001, '~') + "get_work_dim()", ""), -2); }

TEST(Errors, GiveTheLineAndColumn) {
  const std::pair<const char*, const char*> cases[] = {
      {"kernel void run() {\n  int x = missing;\n}", ":2:11: error: use of undeclared"},
      {"\n#include \"absent.h\"\n", ":2:10: fatal error: 'absent.h'"},
      {"\nint f(int);\nkernel void run(global int* p) { *p = f(1); }",
       ":2:5: error: undefined function 'f'"},
      {"\nextern constant int c;\nkernel void run(global int* p) { *p = c; }",
       ":2:21: error: undefined variable 'c'"},
      {"int g(int);\nint f(int n) { return n ? g(n) : 0; }\nint g(int n) { return f(n - 1); }\n"
       "kernel void run(global int* p) { *p = f(*p); }",
       ":2:5: error: 'f' is recursive"},
  };
  for (const auto& [source, message] : cases) {
    const std::string log = FailureLog(source);
    EXPECT_TRUE(StrContains(log, message)) << log;
  }
}

TEST(Errors, NestingWithoutEndIsNamedAndTheNextBuildWorks) {
  const std::string log = FailureLog(Storing(std::string(1000000, '~') + "1"));
  EXPECT_TRUE(StrContains(log, "nests too deeply")) << log;
  EXPECT_EQ(Value("~~1", ""), 1);
}

TEST(Errors, MacrosThatMultiplyAreRefused) {
  std::string chain = "#define M0\n", nest = "1";
  for (int i = 1; i <= 40; ++i) {
    chain += absl::Substitute("#define M$0 M$1 M$1\n", i, i - 1);
    nest = "TWICE(" + nest + ")";
  }
  for (const std::string& source :
       {chain + Storing("1 M40"), "#define TWICE(x) x + x\n" + Storing(nest),
        "#define JOIN(x) x##x\n#define TWICE(x) JOIN(x)\n" + Storing(nest)}) {
    const std::string log = FailureLog(source);
    EXPECT_TRUE(StrContains(log, "macros expand to more than 10000000 tokens")) << log;
  }
  EXPECT_EQ(Value("1", ""), 1);
}

TEST(Errors, TooMuchMemoryNamesItsKind) {
  for (const std::string space : {"local", "private"}) {
    const std::string log = FailureLog("kernel void run(global int* p) { volatile " + space +
                                       " int a[1 << 25]; a[*p] = 1; }");
    EXPECT_TRUE(StrContains(log, space)) << log;
  }
}

TEST(Linking, JoinsObjectsLibrariesAndEmbeddedHeaders) {
  const Program outer = FromSource("#include \"inner.h\"\nint Scale(int);");
  const Program inner = FromSource("extern constant int base;");
  const Program main = Compiled(
      "#include <lib/outer.h>\nstatic int own() { return 1; }\n" + Storing("Scale(base) + own()"),
      {"lib/outer.h", "lib/inner.h"}, {outer, inner});
  const Program scale =
      Compiled("static int own() { return 10; } int Scale(int x) { return x * own(); }");
  const Program base = Compiled("constant int base = 4;");
  const Program library = Linked({scale, base}, "-create-library -enable-link-options");
  EXPECT_EQ(Result(Linked({main, library}, "-cl-fast-relaxed-math")), 41);
}

TEST(Linking, FailsOnAMissingRepeatedOrMismatchedDefinition) {
  const Program main = Compiled("int f(int);" + Storing("f(1)"));
  const Program right = Compiled("int f(int x) { return x; }");
  const Program wrong = Compiled("float f(float x, float y) { return x; }");
  Linked({main}, "", CL_LINK_PROGRAM_FAILURE);
  Linked({main, right, right}, "", CL_LINK_PROGRAM_FAILURE);
  Linked({main, wrong}, "", CL_LINK_PROGRAM_FAILURE);
}

TEST(Attributes, AreReported) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(ushort4))) void run() {})"),
                                   "run");
  char text[100] = {};
  CHECK_CL(clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES, sizeof(text), text, nullptr));
  EXPECT_TRUE(StrContains(text, "reqd_work_group_size(4,2,1)")) << text;
  EXPECT_TRUE(StrContains(text, "vec_type_hint(ushort4)")) << text;
}

}  // namespace
}  // namespace cruller::conformance
