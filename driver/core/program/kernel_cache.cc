#include "driver/core/program/kernel_cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "support/build_id.h"
#include "support/cache_folder.h"
#include "support/diagnostics.h"

namespace cruller::core {
namespace {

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
  const std::optional<CacheFolder> folder = KernelCacheFolder();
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
