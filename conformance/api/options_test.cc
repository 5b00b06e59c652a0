// Build options as shipped programs write them, and the directory that a build starts from.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

constexpr char kStoreValue[] =
    "#define S(x) #x\nkernel void store(global int* out) { *out = VALUE; }";

int StoredValue(cl_program program) {
  const Memory out = MakeBuffer(sizeof(cl_int));
  const Kernel kernel = MakeKernel(program, "store");
  SetArguments(kernel, out.get());
  Launch(kernel, {1});
  return ReadBuffer<cl_int>(out, 1)[0];
}

int ValueWith(const std::string& options) {
  return StoredValue(BuildProgram(kStoreValue, options));
}

std::string LogOfFailure(const std::string& source, const char* options) {
  const Program program = MakeProgram(source);
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr),
            CL_BUILD_PROGRAM_FAILURE);
  return BuildLog(program);
}

TEST(BuildOptions, KeepBackslashesAndSingleQuotes) {
  EXPECT_EQ(ValueWith(R"(-DVALUE=S(a\n)[1])"), '\n');
  EXPECT_EQ(ValueWith("-DVALUE='7'"), '7');
  EXPECT_EQ(ValueWith(R"(-DVALUE='\\')"), '\\');
  EXPECT_EQ(ValueWith(R"(-DVALUE="3 + 4")"), 7);
}

TEST(BuildOptions, IncludeThoseOfIntelsCompiler) {
  for (const std::string option : {"-gline-tables-only", "-s kernel.cl", "-cl-match-sincospi",
                                   "-dwarf-column-info", "-ze-opt-disable"}) {
    EXPECT_EQ(ValueWith(option + " -DVALUE=5"), 5) << option;
  }
}

TEST(BuildOptions, NameTheSource) {
  EXPECT_THAT(LogOfFailure("\n#error stop\n", "-s blur.cl"), HasSubstr("blur.cl:2"));
}

TEST(BuildOptions, MayBeGivenAgainToTheLinker) {
  const char* const options = "-D VALUE=9 -I . -cl-std=CL1.2 -cl-mad-enable -Werror -g";
  const Program object = MakeProgram(kStoreValue);
  CHECK_CL(clCompileProgram(object, 0, nullptr, options, 0, nullptr, nullptr, nullptr, nullptr));
  const Program linked(
      Create(clLinkProgram, TheContext(), 0, nullptr, options, 1, object.list(), nullptr, nullptr));
  EXPECT_EQ(StoredValue(linked), 9);
}

class DeletedDirectory : public ::testing::Test {
 protected:
  // The compiler starts in a folder that has the header, and the application then leaves it.
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "directory.XXXXXX";
    folder_ = mkdtemp(pattern.data());
    std::ofstream(folder_ / "value.h") << "#define VALUE 3\n";
    fs::current_path(folder_);
    CHECK_CL(clUnloadPlatformCompiler(ThePlatform()));
    ASSERT_EQ(StoredValue(BuildProgram(source_)), 3);
    fs::create_directory("gone");
    fs::current_path("gone");
    fs::remove(folder_ / "gone");
  }
  void TearDown() override {
    fs::current_path(original_);
    fs::remove_all(folder_);
  }

  const fs::path original_ = fs::current_path();
  const std::string source_ = std::string("#include \"value.h\"\n") + kStoreValue;
  fs::path folder_;
};

TEST_F(DeletedDirectory, DoesNotStopABuild) {
  EXPECT_EQ(ValueWith("-DVALUE=11"), 11);
  CHECK_CL(clUnloadPlatformCompiler(ThePlatform()));
  EXPECT_EQ(ValueWith("-DVALUE=12 -I relative"), 12);
  EXPECT_EQ(StoredValue(BuildProgram(source_, "-I \"" + folder_.string() + "\"")), 3);
}

TEST_F(DeletedDirectory, HoldsNoHeaders) {
  EXPECT_THAT(LogOfFailure(source_, ""), HasSubstr("'value.h' file not found"));
}

}  // namespace
}  // namespace cruller::conformance
