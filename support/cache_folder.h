// A folder of files that is bounded in size, and that processes share without locks. Every failure
// is a miss.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cruller {

// Nothing unless it is a regular file of at most `max_bytes`.
std::optional<std::string> ReadRegularFile(const std::string& path, uint64_t max_bytes);

class CacheFolder {
 public:
  CacheFolder(std::string path, uint64_t limit_bytes)
      : path_(std::move(path)), limit_bytes_(limit_bytes) {}

  // Exactly what was stored under exactly this key.
  std::optional<std::string> Find(std::string_view key) const;
  // Makes room by removing the entries that were found or stored longest ago.
  void Store(std::string_view key, std::string_view value) const;

 private:
  std::string PathOf(std::string_view key) const;
  void Account(uint64_t size_bytes) const;
  // Returns the bytes that remain.
  uint64_t Trim() const;

  const std::string path_;
  const uint64_t limit_bytes_;
};

// The one for compiled programs and the simulator's translations, unless the user has turned it
// off.
std::optional<CacheFolder> KernelCacheFolder();

}  // namespace cruller
