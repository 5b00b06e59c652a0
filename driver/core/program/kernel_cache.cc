#include "driver/core/program/kernel_cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <optional>

#include "absl/strings/numbers.h"
#include "driver/core/program/cache_folder.h"
#include "support/build_id.h"
#include "support/diagnostics.h"

namespace cruller::core {
namespace {

constexpr uint32_t kDefaultLimitMebibytes = 256;

// The XDG specification has a relative path ignored.
std::optional<std::string> PathIn(const char* variable, const char* suffix) {
  const char* const path = secure_getenv(variable);
  if (path == nullptr || *path != '/') return std::nullopt;
  return std::string(path) + suffix;
}

std::optional<CacheFolder> ChooseFolder() {
  uint32_t mebibytes = kDefaultLimitMebibytes;
  const char* const limit = std::getenv("CRULLER_CACHE_MIB");
  if (limit != nullptr && *limit != '\0' && !absl::SimpleAtoi(limit, &mebibytes)) mebibytes = 0;
  std::optional<std::string> home = PathIn("XDG_CACHE_HOME", "");
  if (!home) home = PathIn("HOME", "/.cache");
  if (!home || mebibytes == 0) return std::nullopt;
  return CacheFolder(*home + "/cruller/kernels", uint64_t{mebibytes} << 20);
}

// The directory is left out: it matters only through what relative paths lead to.
std::string KeyOf(program::BuildRequest request, std::string_view compiler_id) {
  request.directory.clear();
  return Serialize(request).append(compiler_id).append(OwnBuildId());
}

bool StillHolds(const program::PathLookup& lookup) {
  using enum program::PathLookup::Found;
  if (lookup.found == kFile) {
    return ReadRegularFile(lookup.path, lookup.contents.size()) == lookup.contents;
  }
  struct stat status;
  if (stat(lookup.path.c_str(), &status) != 0) {
    return lookup.found == kNothing && (errno == ENOENT || errno == ENOTDIR);
  }
  return lookup.found == kFolder ? S_ISDIR(status.st_mode)
                                 : lookup.found == kUnreadFile && S_ISREG(status.st_mode);
}

}  // namespace

program::BuildReply CompileOrRecall(const program::BuildRequest& request,
                                    std::string_view compiler_id,
                                    absl::FunctionRef<program::BuildReply()> compile) {
  const std::optional<CacheFolder> folder = ChooseFolder();
  if (!folder || compiler_id.empty() || IsDumping()) return compile();
  const std::string key = KeyOf(request, compiler_id);
  if (const std::optional<std::string> entry = folder->Find(key)) {
    absl::StatusOr<program::BuildReply> reply = program::DeserializeReply(*entry);
    if (reply.ok() && std::ranges::all_of(reply->dependencies.lookups, StillHolds)) {
      return *std::move(reply);
    }
  }
  program::BuildReply reply = compile();
  if (reply.dependencies.are_complete) folder->Store(key, Serialize(reply));
  return reply;
}

}  // namespace cruller::core
