#include "driver/cuda/module.h"

#include <chrono>
#include <vector>

#include "absl/strings/str_cat.h"
#include "backend/program/ptx_notes.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

constexpr size_t kLogBytes = 16 << 10;

// The comments before the module's first directive.
std::string_view NotesOf(std::string_view ptx) { return ptx.substr(0, ptx.find("\n.version") + 1); }

bool HasNote(std::string_view ptx, std::string_view note) {
  return NotesOf(ptx).find(note) != std::string_view::npos;
}

// The latest version of PTX that a driver of CUDA `version`, 1000 * major + 10 * minor, must know.
std::string PtxVersion(int version) {
  const int major = version / 1000, minor = version % 1000 / 10;
  if (major == 9) return absl::StrCat("6.", minor);
  if (major == 10) return absl::StrCat("6.", minor + 3);
  if (major == 11) return absl::StrCat("7.", minor);
  if (major == 12) return absl::StrCat("8.", minor <= 5 ? minor : minor - 1);
  return "9.0";
}

void ReplaceDirective(std::string& ptx, const std::string& directive, const std::string& value) {
  const size_t start = ptx.find("\n" + directive + " ");
  if (start == std::string::npos) return;
  ptx.replace(start, ptx.find('\n', start + 1) - start, absl::StrCat("\n", directive, " ", value));
}

absl::Status Load(Pools& pools, const std::string& ptx, uint32_t max_registers, OwnedModule& module,
                  std::string& report) {
  std::string errors(kLogBytes, '\0'), remarks(kLogBytes, '\0');
  std::vector<JitOption> options;
  std::vector<uintptr_t> values;
  const auto add = [&](JitOption option, uintptr_t value) {
    options.push_back(option);
    values.push_back(value);
  };
  add(JitOption::kErrorLog, reinterpret_cast<uintptr_t>(errors.data()));
  add(JitOption::kErrorLogBytes, kLogBytes - 1);
  if (max_registers != 0) add(JitOption::kMaxRegisters, max_registers);
  if (HasNote(ptx, program::kPtxNoteVerbose)) {
    add(JitOption::kInfoLog, reinterpret_cast<uintptr_t>(remarks.data()));
    add(JitOption::kInfoLogBytes, kLogBytes - 1);
    add(JitOption::kVerbose, 1);
  }
  if (const size_t at = NotesOf(ptx).find(program::kPtxNoteOptimizationLevel);
      at != std::string_view::npos) {
    add(JitOption::kOptimizationLevel, ptx[at + program::kPtxNoteOptimizationLevel.size()] - '0');
  }
  const absl::Status status = pools.MakingRoom([&] {
    std::vector<uintptr_t> results = values;  // The call overwrites the sizes.
    return CUDA_CALL(pools.context().library(), cuModuleLoadDataEx, module.receive(), ptx.c_str(),
                     options.size(), options.data(), results.data());
  });
  if (status.ok()) {
    report = remarks.c_str();
    return status;
  }
  return absl::Status(status.code(), absl::StrCat(status.message(), "\n", errors.c_str()));
}

}  // namespace

bool NeedsLoadingAtBuild(std::string_view ptx) {
  return HasNote(ptx, program::kPtxNoteInlineAssembly) || HasNote(ptx, program::kPtxNoteVerbose);
}

absl::Status LoadModule(Pools& pools, uint32_t compute_capability, const std::string& code,
                        OwnedModule& module, std::string& report, uint32_t max_registers) {
  // NVIDIA's cache keeps no report, so code that wants one must be new to it.
  const std::string ptx =
      HasNote(code, program::kPtxNoteVerbose)
          ? absl::StrCat(code, "// ", std::chrono::system_clock::now().time_since_epoch().count(),
                         "\n")
          : code;
  absl::Status status = Load(pools, ptx, max_registers, module, report);
  if (!absl::IsInternal(status) || !HasNote(ptx, program::kPtxNoteInlineAssembly)) return status;

  // The compiler names the oldest GPU that it can, which keeps a warp in lockstep. Only NVIDIA's
  // assembler knows whether the application's instructions need a later one.
  int version = 0;
  RETURN_IF_ERROR(CUDA_CALL(pools.context().library(), cuDriverGetVersion, &version));
  std::string for_this_gpu = ptx;
  ReplaceDirective(for_this_gpu, ".version", PtxVersion(version));
  ReplaceDirective(for_this_gpu, ".target", absl::StrCat("sm_", compute_capability));
  return Load(pools, for_this_gpu, max_registers, module, report);
}

}  // namespace cruller::cuda
