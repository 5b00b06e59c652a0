// Reads a GPU's settings through the C library, whose calls the simulator's shim answers too.
#include "hardware/linux_limits.h"

#include <dirent.h>

#include <cstdio>
#include <memory>
#include <string_view>

namespace cruller::hardware {
namespace {

// The path of a file in the folder of the GPU's primary node. Empty if there is no such node.
std::string CardPath(const std::string& pci_address, const char* file) {
  const std::string nodes = "/sys/bus/pci/devices/" + pci_address + "/drm";
  const std::unique_ptr<DIR, decltype([](DIR* open) { closedir(open); })> folder(
      opendir(nodes.c_str()));
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (std::string_view(entry->d_name).starts_with("card")) {
      return std::string("/sys/class/drm/") + entry->d_name + "/" + file;
    }
  }
  return "";
}

std::optional<unsigned> ReadNumber(const std::string& path) {
  std::FILE* const file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return std::nullopt;
  unsigned number = 0;
  const bool is_read = std::fscanf(file, "%u", &number) == 1;
  std::fclose(file);
  return is_read ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<PreemptionTimeout> ReadPreemptionTimeout(const std::string& pci_address) {
  const std::string path = CardPath(pci_address, "engine/rcs0/preempt_timeout_ms");
  const std::optional<unsigned> milliseconds = ReadNumber(path);
  if (!milliseconds) return std::nullopt;
  return PreemptionTimeout{std::chrono::milliseconds(*milliseconds), path};
}

std::optional<unsigned> ReadMaxClockMhz(const std::string& pci_address) {
  return ReadNumber(CardPath(pci_address, "gt_max_freq_mhz"));
}

}  // namespace cruller::hardware
