// cruller register.
#include <cstdio>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "support/status.h"
#include "tools/cli/command.h"

namespace cruller::cli {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<ExitStatus> Run(const Arguments& arguments) {
  const fs::path file = fs::path(arguments.Get("folder", "/etc/OpenCL/vendors")) / "cruller.icd";
  const std::string driver = OwnFile("driver/libcruller.so");
  std::string registered;
  std::getline(std::ifstream(file), registered);
  if (registered != driver && fs::exists(registered)) {
    return absl::FailedPreconditionError(
        absl::StrCat(file.string(), " names another Cruller, ", registered, "; remove that first"));
  }
  if (arguments.Has("undo")) {
    std::printf(fs::remove(file) ? "Removed %s\n" : "There is no %s\n", file.c_str());
    return kSuccess;
  }
  fs::create_directories(file.parent_path());
  RETURN_IF_ERROR(WriteFile(file, driver + "\n"));
  // Root's umask may be one that would hide it from everyone else.
  fs::permissions(file, fs::perms::group_read | fs::perms::others_read, fs::perm_options::add);
  std::printf("Wrote %s\n", file.c_str());
  return kSuccess;
}

}  // namespace

const Command kRegister = {
    "register",
    "shows this Cruller to every OpenCL program",
    R"(usage: cruller register [--undo] [--folder FOLDER]

Writes the file that tells the ICD loader where this driver is. An unpacked tarball needs that, and
needs it again if it is moved. The Debian package has its own.

  --undo           remove the file
  --folder FOLDER  where it goes; the default is /etc/OpenCL/vendors, which needs root
)",
    {{"undo"}, {"folder", true}},
    Run,
};

}  // namespace cruller::cli
