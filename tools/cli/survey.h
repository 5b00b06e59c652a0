// The machine's GPUs as Linux shows them, and why Cruller would not use one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cruller::cli {

struct PciGpu {
  std::string Name() const;
  // The word for it in CRULLER_DEVICES, or empty.
  std::string Kind() const;

  std::string address;  // As in 0000:00:02.0.
  uint16_t vendor_id = 0;
  uint16_t device_id = 0;
  std::string kernel_driver;  // Empty if none has it.
  std::filesystem::path render_node;
};

// `root` is the folder that holds `sys` and `dev`.
std::vector<PciGpu> FindPciGpus(const std::filesystem::path& root);

struct Obstacle {
  std::string reason;
  std::string remedy;
};

// Empty if the machine is set up as Cruller needs.
std::optional<Obstacle> FindObstacle(const PciGpu& gpu, bool has_libcuda);

}  // namespace cruller::cli
