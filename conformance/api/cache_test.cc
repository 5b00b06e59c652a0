// Cruller's kernel cache. A build was recalled if it started no compiler.
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "conformance/api/compiler_process.h"
#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

namespace fs = std::filesystem;

struct Outcome {
  bool compiled = false;
  int value = -1;  // What the kernel stored, if it was built.
  std::string log;
};

class KernelCache : public testing::Test {
 protected:
  KernelCache() {
    std::string pattern = testing::TempDir() + "cruller cache XXXXXX";
    root_ = mkdtemp(pattern.data());
    fs::current_path(root_);
    setenv("XDG_CACHE_HOME", (root_ / "cache").c_str(), 1);
    unsetenv("CRULLER_CACHE_MIB");
  }
  ~KernelCache() override {
    fs::current_path(first_directory_);
    fs::remove_all(root_);
  }

  static void Write(const fs::path& path, const std::string& text) {
    fs::create_directories(fs::absolute(path).parent_path());
    std::ofstream(path) << text;
  }

  // `prelude` defines VALUE.
  static Outcome Build(const std::string& prelude, const std::string& options = "") {
    CHECK_CL(clUnloadPlatformCompiler(ThePlatform()));
    const Program program =
        MakeProgram(prelude + "\nkernel void k(global int* out) { *out = VALUE; }");
    const cl_int code = clBuildProgram(program, 0, nullptr, options.c_str(), nullptr, nullptr);
    Outcome outcome = {.compiled = CompilerProcess() != 0, .log = BuildLog(program)};
    if (code != CL_SUCCESS) return outcome;
    const Kernel kernel = MakeKernel(program, "k");
    const Memory out = MakeBuffer(sizeof(int));
    SetArguments(kernel, out);
    Launch(kernel, {1});
    outcome.value = ReadBuffer<int>(out, 1)[0];
    return outcome;
  }

  static void ExpectCompiledOnce(int value, const std::string& prelude,
                                 const std::string& options = "") {
    const Outcome first = Build(prelude, options), second = Build(prelude, options);
    EXPECT_TRUE(first.compiled);
    EXPECT_FALSE(second.compiled);
    EXPECT_EQ(first.value, value) << first.log;
    EXPECT_EQ(second.value, value);
    EXPECT_EQ(second.log, first.log);
  }

  static void ExpectCompiledEachTime(int value, const std::string& prelude) {
    for (int i = 0; i < 2; ++i) {
      const Outcome outcome = Build(prelude);
      EXPECT_TRUE(outcome.compiled);
      EXPECT_EQ(outcome.value, value) << outcome.log;
    }
  }

  static std::vector<fs::path> Files() {
    return {fs::directory_iterator("cache/cruller/kernels"), fs::directory_iterator()};
  }

  const fs::path first_directory_ = fs::current_path();
  fs::path root_;
};

constexpr char kOne[] = "#define VALUE 1";
constexpr char kIncludes[] = "#include \"value.h\"";

TEST_F(KernelCache, IsKeyedOnSourceAndOptions) {
  ExpectCompiledOnce(1, kOne);
  ExpectCompiledOnce(2, "#define VALUE 2");
  ExpectCompiledOnce(3, "", "-DVALUE=3");
  ExpectCompiledOnce(4, "", "-DVALUE=4");
  EXPECT_FALSE(Build(kOne).compiled);
}

TEST_F(KernelCache, RecallsWarningsAndErrors) {
  ExpectCompiledOnce(1, "#warning careful\n#define VALUE 1");
  EXPECT_NE(Build("#warning careful\n#define VALUE 1").log.find("careful"), std::string::npos);
  ExpectCompiledOnce(-1, kIncludes);
  Write("value.h", kOne);
  ExpectCompiledOnce(1, kIncludes);
}

TEST_F(KernelCache, SeesAHeaderChangeThatKeepsItsSizeAndTime) {
  Write("value.h", "#include \"inner/value.h\"");
  Write("inner/value.h", kOne);
  ExpectCompiledOnce(1, kIncludes);
  const auto time = fs::last_write_time("inner/value.h");
  Write("inner/value.h", "#define VALUE 2");
  fs::last_write_time("inner/value.h", time);
  ExpectCompiledOnce(2, kIncludes);
  fs::remove("inner/value.h");
  ExpectCompiledOnce(-1, kIncludes);
}

TEST_F(KernelCache, SeesANewHeaderThatShadowsTheOld) {
  const std::string options = "-I absent -I empty -I last";
  fs::create_directory("empty");
  Write("last/value.h", kOne);
  ExpectCompiledOnce(1, kIncludes, options);
  Write("empty/value.h", "#define VALUE 2");
  ExpectCompiledOnce(2, kIncludes, options);
  Write("absent/value.h", "#define VALUE 3");
  ExpectCompiledOnce(3, kIncludes, options);
}

TEST_F(KernelCache, SeesWhetherAHeaderExists) {
  const std::string prelude =
      "#if __has_include(\"flag.h\")\n#define VALUE 1\n#else\n#define VALUE 0\n#endif";
  ExpectCompiledOnce(0, prelude);
  Write("flag.h", "");
  ExpectCompiledOnce(1, prelude);
  fs::remove("flag.h");
  ExpectCompiledOnce(0, prelude);
}

TEST_F(KernelCache, DependsOnTheDirectoryOnlyThroughItsHeaders) {
  Write("value.h", kOne);
  Write("other/value.h", "#define VALUE 2");
  ExpectCompiledOnce(1, kIncludes);
  ExpectCompiledOnce(1, kOne);
  fs::current_path("other");
  ExpectCompiledOnce(2, kIncludes);
  EXPECT_FALSE(Build(kOne).compiled);
}

TEST_F(KernelCache, KeepsNothingThatReadTheClock) {
  ExpectCompiledEachTime(9, "#define VALUE sizeof(__TIME__)");
  ExpectCompiledEachTime(12, "#define JOIN(a, b) a##b\n#define VALUE sizeof(JOIN(__DA, TE__))");
}

TEST_F(KernelCache, ServesCompilationAndLinking) {
  const auto compiles = [](const std::string& header_text) {
    CHECK_CL(clUnloadPlatformCompiler(ThePlatform()));
    const Program header = MakeProgram(header_text);
    const Program object =
        MakeProgram("#include \"h\"\nkernel void k(global int* out) { *out = VALUE; }");
    const char* name = "h";
    CHECK_CL(clCompileProgram(object, 0, nullptr, "", 1, header.list(), &name, nullptr, nullptr));
    const Program linked(
        Create(clLinkProgram, TheContext(), 0, nullptr, "", 1, object.list(), nullptr, nullptr));
    return CompilerProcess() != 0;
  };
  EXPECT_TRUE(compiles(kOne));
  EXPECT_FALSE(compiles(kOne));
  EXPECT_TRUE(compiles("#define VALUE 2"));
}

TEST_F(KernelCache, ReplacesADamagedEntry) {
  const std::function<void(const fs::path&)> damages[] = {
      [](const fs::path& file) { fs::resize_file(file, 0); },
      [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) / 2); },
      [](const fs::path& file) { std::ofstream(file, std::ios::app) << 'x'; },
      [](const fs::path& file) { std::fstream(file).seekp(fs::file_size(file) / 2) << "damage"; },
      [](const fs::path& file) { fs::remove(file), mkfifo(file.c_str(), 0600); },
  };
  ExpectCompiledOnce(1, kOne);
  for (const auto& damage : damages) {
    for (const fs::path& file : Files()) damage(file);
    ExpectCompiledOnce(1, kOne);
  }
}

TEST_F(KernelCache, AFolderThatCannotBeMadeCostsOnlyTime) {
  Write("cache", "This is a file.");
  ExpectCompiledEachTime(1, kOne);
}

TEST_F(KernelCache, ALimitOnFileSizesRaisesNoSignal) {
  rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small = {100, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const int value = Build(kOne).value;
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(value, 1);
}

TEST_F(KernelCache, CanBeTurnedOff) {
  setenv("CRULLER_CACHE_MIB", "0", 1);
  ExpectCompiledEachTime(1, kOne);
  EXPECT_FALSE(fs::exists("cache"));
}

TEST_F(KernelCache, IsInTheHomeFolderByDefault) {
  setenv("XDG_CACHE_HOME", "", 1);
  setenv("HOME", root_.c_str(), 1);
  ExpectCompiledOnce(1, kOne);
  EXPECT_EQ(fs::status(".cache/cruller/kernels").permissions(), fs::perms::owner_all);
}

TEST_F(KernelCache, StaysWithinItsLimitAndKeepsWhatIsUsed) {
  setenv("CRULLER_CACHE_MIB", "1", 1);
  const auto large = [](int value) {
    return "// " + std::string(150'000, 'x') + "\n#define VALUE " + std::to_string(value);
  };
  Build(kOne);
  for (int i = 0; i < 16; ++i) {
    EXPECT_EQ(Build(large(i)).value, i);
    EXPECT_FALSE(Build(kOne).compiled);
    uintmax_t total_bytes = 0;
    for (const fs::path& file : Files()) total_bytes += fs::file_size(file);
    EXPECT_LE(total_bytes, 1 << 20);
  }
  EXPECT_FALSE(Build(large(15)).compiled);
  EXPECT_TRUE(Build(large(0)).compiled);
}

}  // namespace
}  // namespace cruller::conformance
