// Runs kernels written in assembly language, with a little GPU memory.
#pragma once

#include <string>
#include <vector>

#include "simulator/dispatch/executor.h"
#include "simulator/eu/engine.h"

namespace cruller::simulator {

inline constexpr char kEndOfThread[] = R"(
  (W) mov (8) r127:ud r0:ud
  (W) send (8) null r127 0x7 0x02000010 {EOT}
)";

// At first, the dispatch is one group of one SIMD16 thread. Stateless messages reach `data`.
class Machine {
 public:
  static constexpr uint64_t kCodeBytes = 4096;

  explicit Machine(std::unique_ptr<Translator> translator = nullptr, int host_threads = 1);

  // Puts the kernel at the dispatch's kernel offset.
  void Load(const std::string& text);
  absl::Status Run() { return executor_.Run(dispatch, options, record); }

  // Runs the text followed by kEndOfThread. Returns the rule that it breaks, or nothing.
  std::string BrokenRule(const std::string& text);

  Dispatch dispatch;
  RunOptions options;
  RunRecord record;
  std::vector<std::byte> code = std::vector<std::byte>(kCodeBytes);
  std::vector<uint32_t> data = std::vector<uint32_t>(16384);

 private:
  AddressSpace memory_;
  Executor executor_;
};

}  // namespace cruller::simulator
