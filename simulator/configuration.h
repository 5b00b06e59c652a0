// Which machine the simulator plays, and the environment variables that choose it.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace cruller::simulator {

// The stepping of production parts is above most early ones that drivers work around.
inline constexpr uint32_t kPciRevision = 7;

struct LinuxVersion {
  int series = 0;
  int release = 0;
  auto operator<=>(const LinuxVersion&) const = default;
};

// Failures to stage. A count starts at 1, and 0 means never.
struct Injection {
  uint64_t enomem_at = 0;        // enomem=N: the Nth call that needs memory fails.
  uint64_t hang_at = 0;          // hang=N: the Nth batch hangs, and its context is banned.
  bool interrupts = false;       // interrupts: ioctls give EINTR and EAGAIN before they succeed.
  bool no_userptr = false;       // no-userptr: the kernel was built without it.
  bool missing_node = false;     // missing-node: the shim shows no device.
  bool unreadable_node = false;  // unreadable-node: the shim's node gives EACCES.
};

struct Configuration {
  enum class Engine { kAutomatic, kInterpreter, kTranslator };

  bool check_accesses = false;          // CRULLER_CHECK=1
  uint16_t pci_id = 0x5916;             // CRULLER_SIM_PCI_ID=0x3185
  Engine engine = Engine::kAutomatic;   // CRULLER_SIM_ENGINE=auto, interpreter or translator
  bool strict = false;                  // CRULLER_SIM_STRICT=1: also what only the manual forbids.
  LinuxVersion linux_version = {6, 1};  // CRULLER_SIM_LINUX=4.9: later ioctls and flags are absent.
  Injection inject;                     // CRULLER_SIM_INJECT=interrupts,enomem=7
  double time_limit_seconds = 0;        // CRULLER_SIM_TIME_LIMIT=2.5: for one batch; 0 for none.
  double instruction_seconds = 0;       // CRULLER_SIM_INSTRUCTION_TIME=0.001: see `Clock`.
  uint32_t preempt_timeout_ms = 640;    // CRULLER_SIM_PREEMPT_TIMEOUT_MS=7500
  std::string report_path;              // CRULLER_SIM_REPORT=file
  std::string generator_path;  // The translator's program. Without one, kernels are interpreted.

  // As on Linux, a forked child shares its parent's files and objects. Otherwise it gets a copy.
  bool shares_with_children = false;
};

// An unset or empty variable leaves the default. A bad value's error names the variable. The
// generator is the one beside the caller's library.
absl::StatusOr<Configuration> ConfigurationFromEnvironment();

}  // namespace cruller::simulator
