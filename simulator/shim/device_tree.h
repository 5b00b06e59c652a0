// The files under /dev and /sys through which programs discover a GPU.
#pragma once

#include <sys/stat.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/configuration.h"

namespace cruller::simulator {

class DeviceTree {
 public:
  struct Entry {
    mode_t type = S_IFDIR;  // The one S_IFCHR is the render node.
    std::string text;       // A file's contents or a link's target.
  };
  using Item = std::pair<const std::string, Entry>;  // With its real path.

  // Whether the path is one that the tree answers for, which hides any real GPU there.
  static bool Covers(const char* path);
  static struct stat Describe(mode_t type, size_t size_bytes);

  // A machine with no GPU.
  DeviceTree() = default;
  explicit DeviceTree(const Configuration& configuration);

  // Null if there is no such file.
  const Item* Find(std::string_view path, bool follow_last_link) const;
  std::vector<const Item*> Children(const Item& directory) const;

 private:
  void Add(const std::string& path, mode_t type, std::string text = "");

  std::map<std::string, Entry> entries_;
};

}  // namespace cruller::simulator
