// An entry is a header, its key and its value. It appears whole, by a rename.
#include "support/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "support/arithmetic.h"
#include "support/standard_streams.h"

namespace cruller {
namespace {

constexpr uint64_t kBlockBytes = 4096;

// This file has a byte for each block in use. Appending is atomic, and no content can be invalid.
constexpr std::string_view kLedgerName = "ledger";

std::string HeaderOf(std::string_view key, std::string_view value) {
  uLong checksum = 0;
  for (const std::string_view part : {key, value}) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return absl::StrCat(absl::Hex(key.size(), absl::kZeroPad16), " ",
                      absl::Hex(value.size(), absl::kZeroPad16), " ",
                      absl::Hex(checksum, absl::kZeroPad8), "\n");
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (written <= 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

void MakeFolders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

// A write beyond this limit would end the application with SIGXFSZ.
bool MayWrite(uint64_t size_bytes) {
  rlimit limit = {};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_bytes <= limit.rlim_cur;
}

constexpr uint32_t kDefaultLimitMebibytes = 256;

// The XDG specification has a relative path ignored.
std::optional<std::string> PathIn(const char* variable, const char* suffix) {
  const char* const path = secure_getenv(variable);
  if (path == nullptr || *path != '/') return std::nullopt;
  return std::string(path) + suffix;
}

}  // namespace

std::optional<CacheFolder> KernelCacheFolder() {
  uint32_t mebibytes = kDefaultLimitMebibytes;
  const char* const limit = std::getenv("CRULLER_CACHE_MIB");
  if (limit != nullptr && *limit != '\0' && !absl::SimpleAtoi(limit, &mebibytes)) mebibytes = 0;
  std::optional<std::string> home = PathIn("XDG_CACHE_HOME", "");
  if (!home) home = PathIn("HOME", "/.cache");
  if (!home || mebibytes == 0) return std::nullopt;
  return CacheFolder(*home + "/cruller/kernels", uint64_t{mebibytes} << 20);
}

std::optional<std::string> ReadRegularFile(const std::string& path, uint64_t max_bytes) {
  // Even opening a pipe or a device has effects.
  struct stat status;
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const StandardStreamGuard guard;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return std::nullopt;
  const absl::Cleanup closer = [&] { close(descriptor); };
  if (fstat(descriptor, &status) != 0 || uint64_t(status.st_size) > max_bytes) return std::nullopt;
  std::string bytes(status.st_size, '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, &bytes[done], bytes.size() - done));
    if (size <= 0) return std::nullopt;
    done += size;
  }
  return bytes;
}

std::string CacheFolder::PathOf(std::string_view key) const {
  return absl::StrCat(path_, "/", absl::Hex(std::hash<std::string_view>()(key), absl::kZeroPad16));
}

std::optional<std::string> CacheFolder::Find(std::string_view key) const {
  const std::string path = PathOf(key);
  std::optional<std::string> entry = ReadRegularFile(path, limit_bytes_);
  const size_t value_offset = HeaderOf("", "").size() + key.size();
  if (!entry || entry->size() < value_offset) return std::nullopt;
  const std::string_view value = std::string_view(*entry).substr(value_offset);
  if (!entry->starts_with(HeaderOf(key, value).append(key))) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  entry->erase(0, value_offset);
  return entry;
}

void CacheFolder::Store(std::string_view key, std::string_view value) const {
  const std::string entry = HeaderOf(key, value).append(key).append(value);
  if (entry.size() > limit_bytes_ / 2 || !MayWrite(limit_bytes_)) return;
  MakeFolders(path_);
  const StandardStreamGuard guard;
  std::string draft = path_ + "/draft-XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);
  if (descriptor < 0) return;
  const bool is_written = WriteAll(descriptor, entry);
  if (close(descriptor) == 0 && is_written && rename(draft.c_str(), PathOf(key).c_str()) == 0) {
    Account(entry.size());
  } else {
    unlink(draft.c_str());
  }
}

// A race with another process can only count an entry twice, until the next trim.
void CacheFolder::Account(uint64_t size_bytes) const {
  const int ledger =
      open((path_ + "/").append(kLedgerName).c_str(),
           O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  const absl::Cleanup closer = [&] {
    if (ledger >= 0) close(ledger);
  };
  const auto add = [&](uint64_t bytes) {
    return WriteAll(ledger, std::string(CeilDiv(bytes, kBlockBytes), '.'));
  };
  // An empty ledger may be one that was lost.
  if (lseek(ledger, 0, SEEK_END) > 0 && add(size_bytes)) {
    const uint64_t blocks = lseek(ledger, 0, SEEK_END);
    if (blocks * kBlockBytes + AlignUp(blocks, kBlockBytes) <= limit_bytes_) return;
  }
  std::ignore = ftruncate(ledger, 0);
  add(Trim());
}

uint64_t CacheFolder::Trim() const {
  struct File {
    std::pair<time_t, long> last_use;
    std::string name;
    uint64_t size_bytes;
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path_.c_str()), closedir);
  if (!folder) return 0;
  std::vector<File> files;
  uint64_t total_bytes = 0;
  while (const dirent* entry = readdir(folder.get())) {
    struct stat status;
    if (entry->d_name == kLedgerName ||
        fstatat(dirfd(folder.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode)) {
      continue;
    }
    files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                     entry->d_name,
                     AlignUp<uint64_t>(status.st_size, kBlockBytes)});
    total_bytes += files.back().size_bytes;
  }
  std::sort(files.begin(), files.end(),
            [](const File& a, const File& b) { return a.last_use < b.last_use; });
  // The room that this leaves makes trims rare.
  for (const File& file : files) {
    if (total_bytes <= limit_bytes_ / 4 * 3) break;
    unlinkat(dirfd(folder.get()), file.name.c_str(), 0);
    total_bytes -= file.size_bytes;
  }
  return total_bytes;
}

}  // namespace cruller
