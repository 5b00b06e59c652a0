// Intercepts the calls that take a path, for those paths that the device tree covers.
#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "simulator/shim/interpose.h"
#include "simulator/shim/machine.h"

// Fortified programs call this in place of realpath, but only their headers declare it.
extern "C" char* __realpath_chk(const char* path, char* resolved, size_t size_bytes) noexcept;

namespace cruller::simulator {
namespace {

using Item = DeviceTree::Item;

const Item* Find(const char* path, bool follow_last_link = true) {
  return Machine::Get().tree().Find(path, follow_last_link);
}

int OpenInTree(const char* path, int flags) {
  const Item* item = Find(path);
  if (item == nullptr) return Fail(ENOENT);
  const auto& [type, text] = item->second;
  if (type == S_IFCHR) return Machine::Get().OpenNode(flags);
  if (type != S_IFREG || (flags & O_ACCMODE) != O_RDONLY) return Fail(EACCES);
  const int descriptor = memfd_create("sysfs", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
  if (descriptor < 0 || pwrite(descriptor, text.data(), text.size(), 0) >= 0) return descriptor;
  CRULLER_NEXT(close)(descriptor);
  return Fail(ENOMEM);
}

int Describe(const Item* item, struct stat* status) {
  if (item == nullptr) return Fail(ENOENT);
  *status = DeviceTree::Describe(item->second.type, item->second.text.size());
  return 0;
}

// The entries of each open directory of the tree. Its DIR is a real one, of the root, so that the
// calls that we do not intercept do no harm.
class Listings {
 public:
  struct Listing {
    std::vector<dirent> entries;
    size_t next = 0;
  };

  static Listings& Get() {
    static auto* const listings = new Listings;
    return *listings;
  }

  void Add(DIR* directory, const std::vector<const Item*>& items) {
    const std::lock_guard lock(mutex_);
    for (Listing& listing = listings_[directory]; const Item* item : items) {
      dirent& entry = listing.entries.emplace_back();
      entry.d_ino = listing.entries.size();
      entry.d_reclen = sizeof entry;
      entry.d_type = IFTODT(item->second.type);
      item->first.copy(entry.d_name, NAME_MAX, item->first.rfind('/') + 1);
    }
  }

  Listing* Find(DIR* directory) {
    const std::lock_guard lock(mutex_);
    const auto found = listings_.find(directory);
    return found == listings_.end() ? nullptr : &found->second;
  }

  void Remove(DIR* directory) {
    const std::lock_guard lock(mutex_);
    listings_.erase(directory);
  }

 private:
  std::mutex mutex_;
  std::map<DIR*, Listing> listings_;
};

}  // namespace

// On x86-64 an optional argument arrives where a declared one would.
extern "C" int ShimOpen(const char* path, int flags, mode_t mode) {
  return DeviceTree::Covers(path) ? OpenInTree(path, flags) : CRULLER_NEXT(open)(path, flags, mode);
}
CRULLER_EXPORT(open, ShimOpen);
CRULLER_EXPORT(open64, ShimOpen);

extern "C" int ShimOpenFortified(const char* path, int flags) { return ShimOpen(path, flags, 0); }
CRULLER_EXPORT(__open_2, ShimOpenFortified);
CRULLER_EXPORT(__open64_2, ShimOpenFortified);

extern "C" int ShimOpenat(int directory, const char* path, int flags, mode_t mode) {
  if (DeviceTree::Covers(path)) return OpenInTree(path, flags);
  return CRULLER_NEXT_AS(int(int, const char*, int, ...), openat)(directory, path, flags, mode);
}
CRULLER_EXPORT(openat, ShimOpenat);
CRULLER_EXPORT(openat64, ShimOpenat);

extern "C" FILE* ShimFopen(const char* path, const char* mode) {
  if (!DeviceTree::Covers(path)) return CRULLER_NEXT(fopen)(path, mode);
  const bool reads_only = mode[0] == 'r' && std::strchr(mode, '+') == nullptr;
  const int descriptor = OpenInTree(path, O_CLOEXEC | (reads_only ? O_RDONLY : O_RDWR));
  return descriptor < 0 ? nullptr : fdopen(descriptor, "r");
}
CRULLER_EXPORT(fopen, ShimFopen);
CRULLER_EXPORT(fopen64, ShimFopen);

extern "C" int ShimStat(const char* path, struct stat* status) {
  return DeviceTree::Covers(path) ? Describe(Find(path), status) : CRULLER_NEXT(stat)(path, status);
}
CRULLER_EXPORT(stat, ShimStat);
CRULLER_EXPORT(stat64, ShimStat);

extern "C" int ShimLstat(const char* path, struct stat* status) {
  if (!DeviceTree::Covers(path)) return CRULLER_NEXT(lstat)(path, status);
  return Describe(Find(path, /*follow_last_link=*/false), status);
}
CRULLER_EXPORT(lstat, ShimLstat);
CRULLER_EXPORT(lstat64, ShimLstat);

extern "C" int ShimAccess(const char* path, int wanted) {
  if (!DeviceTree::Covers(path)) return CRULLER_NEXT(access)(path, wanted);
  struct stat status;
  if (Describe(Find(path), &status) != 0) return -1;
  const bool denied = S_ISCHR(status.st_mode) && !Machine::Get().node_is_readable();
  const int allowed = denied ? 0 : status.st_mode & S_IRWXO;
  return wanted & ~allowed ? Fail(EACCES) : 0;
}
CRULLER_EXPORT(access, ShimAccess);

extern "C" ssize_t ShimReadlink(const char* path, char* target, size_t size_bytes) {
  if (!DeviceTree::Covers(path)) return CRULLER_NEXT(readlink)(path, target, size_bytes);
  const Item* item = Find(path, /*follow_last_link=*/false);
  if (item == nullptr) return Fail(ENOENT);
  if (item->second.type != S_IFLNK) return Fail(EINVAL);
  return ssize_t(item->second.text.copy(target, size_bytes));
}
CRULLER_EXPORT(readlink, ShimReadlink);

extern "C" char* ShimRealpath(const char* path, char* resolved) {
  if (!DeviceTree::Covers(path)) return CRULLER_NEXT(realpath)(path, resolved);
  const Item* item = Find(path);
  if (item == nullptr) return Fail<char*>(ENOENT, nullptr);
  const char* real_path = item->first.c_str();
  return resolved == nullptr ? strdup(real_path) : std::strcpy(resolved, real_path);
}
CRULLER_EXPORT(realpath, ShimRealpath);

extern "C" char* ShimRealpathFortified(const char* path, char* resolved, size_t size_bytes) {
  if (DeviceTree::Covers(path) && size_bytes >= PATH_MAX) return ShimRealpath(path, resolved);
  return CRULLER_NEXT(__realpath_chk)(path, resolved, size_bytes);
}
CRULLER_EXPORT(__realpath_chk, ShimRealpathFortified);

extern "C" DIR* ShimOpendir(const char* path) {
  if (!DeviceTree::Covers(path)) return CRULLER_NEXT(opendir)(path);
  const Item* item = Find(path);
  if (item == nullptr) return Fail<DIR*>(ENOENT, nullptr);
  if (item->second.type != S_IFDIR) return Fail<DIR*>(ENOTDIR, nullptr);
  DIR* directory = CRULLER_NEXT(opendir)("/");
  if (directory != nullptr) Listings::Get().Add(directory, Machine::Get().tree().Children(*item));
  return directory;
}
CRULLER_EXPORT(opendir, ShimOpendir);

extern "C" dirent* ShimReaddir(DIR* directory) {
  Listings::Listing* listing = Listings::Get().Find(directory);
  if (listing == nullptr) return CRULLER_NEXT(readdir)(directory);
  return listing->next < listing->entries.size() ? &listing->entries[listing->next++] : nullptr;
}
CRULLER_EXPORT(readdir, ShimReaddir);
CRULLER_EXPORT(readdir64, ShimReaddir);

extern "C" int ShimClosedir(DIR* directory) {
  Listings::Get().Remove(directory);
  return CRULLER_NEXT(closedir)(directory);
}
CRULLER_EXPORT(closedir, ShimClosedir);

}  // namespace cruller::simulator
