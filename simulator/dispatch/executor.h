// Runs dispatches: picks an engine, and spreads the work-groups over the host's cores.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "hardware/isa/cost.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/units/footprint.h"

namespace cruller::simulator {

class Translator;

enum class EngineChoice { kAutomatic, kInterpreter, kTranslator };

struct RunOptions {
  // Checked accesses, and recorded forms or costs, need the interpreter, whatever this says.
  EngineChoice engine = EngineChoice::kAutomatic;
  bool record_forms = false;
  bool record_costs = false;
  // Read between groups and in loops. Once it is true, Run returns a Cancelled error.
  const std::atomic<bool>* cancel = nullptr;
  // So it does when the interpreter has run more than this for one group.
  double max_group_instructions = std::numeric_limits<double>::infinity();
};

// Run adds to this.
struct RunRecord {
  uint64_t threads = 0;
  bool translated = false;
  uint64_t code_hash = 0;  // Equal for equal machine code, within one process.
  Footprint footprint;
  uint64_t interpreted_instructions = 0;
  uint64_t longest_group_instructions = 0;            // Of those.
  std::optional<hardware::ThreadFault> thread_fault;  // If the interpreter found the fault.
  std::vector<hardware::ThreadFault> findings;

  // With record_forms or record_costs. An instruction may have an entry for each host thread.
  std::vector<hardware::InstructionCost> costs;
  uint64_t instructions = 0;
  uint64_t instruction_channels = 0;  // The sum of their execution sizes.
  uint64_t messages = 0;
  uint64_t local_bank_turns = 0;
  std::array<uint64_t, isa::kMemoryLatencies.size()> critical_path = {};
  std::set<std::string> new_forms;  // Those that an earlier run has given may be left out.
};

// Keeps a pool of host threads and the decoded kernels. One Run at a time.
class Executor {
 public:
  // Without a translator, everything is interpreted. `host_threads` 0 means one for each core.
  explicit Executor(std::unique_ptr<Translator> translator, int host_threads = 0);
  ~Executor();

  // Returns when every group has ended, or with the first fault. Leaves the caller's
  // floating-point environment as it was. Checks that prefetch stays in mapped memory.
  absl::Status Run(const Dispatch& dispatch, const RunOptions& options, RunRecord& record);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cruller::simulator
