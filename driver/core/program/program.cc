#include "driver/core/program/program.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backend/program/format.h"
#include "driver/core/error.h"
#include "driver/core/program/compiler.h"
#include "driver/core/program/spirv_reader.h"
#include "driver/core/trace.h"
#include "support/status.h"

namespace cruller::core {
namespace {

using program::BuildAction;
using program::BuildOutcome;
using program::BuildRequest;

BuildOutcome Fail(Program::Build& build, const absl::Status& status) {
  absl::StrAppend(&build.log, "error: ", status.message(), "\n");
  build.binary = nullptr;
  return BuildOutcome::kFailure;
}

BuildOutcome Accept(Program::Build& build, const program::BuildReply& reply) {
  build.log = reply.log;
  if (reply.outcome != BuildOutcome::kSuccess) return reply.outcome;
  const auto binary = Program::ReadBinary(*build.device, reply.program);
  if (!binary.ok()) return Fail(build, binary.status());
  build.binary = *binary;
  return BuildOutcome::kSuccess;
}

BuildOutcome Load(Program::Build& build) {
  if (build.binary->kind != program::ProgramKind::kExecutable) return BuildOutcome::kSuccess;
  const auto executable = build.device->hal().Load(build.binary);
  if (!executable.ok()) return Fail(build, executable.status());
  if (build.binary->variable_bytes > 0) build.variable_poison = std::make_shared<Poison>();
  build.executable = *executable;
  return BuildOutcome::kSuccess;
}

std::string WithAddedOptions(std::string options, BuildAction action) {
  const char* const added = secure_getenv("CRULLER_BUILD_OPTIONS");
  if (added == nullptr) return options;
  if (action != BuildAction::kLink) return absl::StrCat(options, " ", added);
  // A link makes the machine code, so it needs the back end's settings. It would refuse the rest.
  for (const absl::string_view word : absl::StrSplit(added, absl::ByAnyChar(" \t\n"))) {
    if (absl::StartsWith(word, "-cruller-")) absl::StrAppend(&options, " ", word);
  }
  return options;
}

BuildOutcome LinkInputs(Program::Build& build, std::span<const Program::Binary> inputs,
                        const std::string& options) {
  BuildRequest request = {BuildAction::kLink, build.device->info().target,
                          WithAddedOptions(options, BuildAction::kLink)};
  request.compute_capability = build.device->info().compute_capability;
  for (const Program::Binary& input : inputs) request.inputs.push_back(input->portable_ir);
  return Accept(build, Compile(request));
}

// A stored binary's truth is its IR. Its code is only what some compiler once made of that.
BuildOutcome UseStoredBinary(Program::Build& build, const Program::Binary& stored) {
  const bool is_executable = stored->kind == program::ProgramKind::kExecutable;
  const bool is_current = !CompilerId().empty() && stored->compiler_id == CompilerId() &&
                          stored->target == build.device->info().target &&
                          stored->compute_capability == build.device->info().compute_capability;
  if (is_executable && (is_current || stored->portable_ir.empty())) {
    build.binary = stored;
    return BuildOutcome::kSuccess;
  }
  const uint32_t width = stored->forced_simd_width;
  return LinkInputs(build, {&stored, 1}, width ? absl::StrCat("-cruller-simd-width=", width) : "");
}

void TraceBuild(uint64_t start_ns) {
  static thread_local const char this_thread = 0;
  if (!IsTracing()) return;
  Trace({&this_thread, "Thread", "builds"}, "Build", start_ns, HostNanoseconds());
}

// Compiles one source or SPIR-V module, once for each target.
class SourceCompiler {
 public:
  explicit SourceCompiler(BuildRequest request) : request_(std::move(request)) {
    if (char directory[PATH_MAX]; getcwd(directory, sizeof(directory))) {
      request_.directory = directory;
    }
  }

  BuildOutcome Run(Program::Build& build) {
    request_.target = build.device->info().target;
    request_.compute_capability = build.device->info().compute_capability;
    const auto [reply, is_new] =
        replies_.try_emplace({request_.target, request_.compute_capability});
    if (is_new) reply->second = Compile(request_);
    return Accept(build, reply->second);
  }

 private:
  BuildRequest request_;
  std::map<std::pair<program::Target, uint32_t>, program::BuildReply> replies_;
};

}  // namespace

Program::Program(Context& context, std::string source)
    : context_(Share(context)),
      devices_(context.devices().begin(), context.devices().end()),
      source_(std::move(source)) {
  for (Device* device : devices_) builds_.push_back({device});
}

Program::Program(Context& context, SpirvModule spirv) : Program(context, context.devices(), {}) {
  spirv_ = std::move(spirv);
}

Program::Program(Context& context, std::span<Device* const> devices,
                 std::span<const Binary> binaries)
    : context_(Share(context)),
      devices_(devices.begin(), devices.end()),
      given_binaries_(binaries.begin(), binaries.end()) {
  for (size_t i = 0; i < devices.size(); ++i) {
    builds_.push_back({.device = devices[i], .binary = binaries.empty() ? nullptr : binaries[i]});
  }
}

absl::StatusOr<Program::Binary> Program::ReadBinary(const Device& device, std::string_view bytes) {
  absl::StatusOr<program::Program> binary = program::Deserialize(bytes);
  if (!binary.ok()) return WithErrorCode(binary.status(), CL_INVALID_BINARY);
  const program::Target target = device.info().target;
  if (Describe(binary->target).code != Describe(target).code)
    return Error(CL_INVALID_BINARY, "the binary is for another kind of device");
  if (binary->target != target && binary->portable_ir.empty())
    return Error(CL_INVALID_BINARY, "the binary is for another generation, and its IR is stripped");
  return std::make_shared<const program::Program>(*std::move(binary));
}

size_t Program::IndexOf(const Device& device) const {
  return std::find(devices_.begin(), devices_.end(), &device) - devices_.begin();
}

std::vector<Program::Build> Program::Builds() const {
  const std::lock_guard lock(mutex_);
  return builds_;
}

// Beignet and Mesa need no build of an executable binary, and some applications make none.
absl::Status Program::LoadUnbuiltExecutables() {
  const auto is_unbuilt = [](const Build& build) {
    return build.status == CL_BUILD_NONE && !build.executable && build.binary &&
           build.binary->kind == program::ProgramKind::kExecutable;
  };
  absl::Status result;
  for (size_t i = 0; i < given_binaries_.size(); ++i) {
    std::unique_lock lock(mutex_);
    if (!is_unbuilt(builds_[i])) continue;
    lock.unlock();
    Build build = {devices_[i]};
    if (UseStoredBinary(build, given_binaries_[i]) == BuildOutcome::kSuccess) Load(build);
    if (!build.executable) {
      result = Error(CL_INVALID_PROGRAM_EXECUTABLE, build.log);
      build.binary = given_binaries_[i];
    }
    lock.lock();
    if (is_unbuilt(builds_[i])) builds_[i] = std::move(build);
  }
  return result;
}

absl::StatusOr<Program::Pin> Program::PinExecutables() {
  const absl::Status loading = LoadUnbuiltExecutables();
  const std::lock_guard lock(mutex_);
  if (Pin pin = pin_.lock()) return pin;
  std::vector<Build> built;
  for (const Build& build : builds_) {
    if (build.executable) built.push_back(build);
  }
  if (built.empty() && !loading.ok()) return loading;
  if (built.empty()) return Error(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built");
  Pin pin = std::make_shared<const std::vector<Build>>(std::move(built));
  pin_ = pin;
  return pin;
}

absl::Status Program::Specialize(uint32_t id, size_t size_bytes, const void* value) {
  if (!spirv_) return Error(CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
  const std::lock_guard lock(mutex_);
  return spirv_->Specialize(id, size_bytes, value);
}

BuildRequest Program::Request(BuildAction action, const std::string& options) const {
  if (source_)
    return {.action = action, .options = WithAddedOptions(options, action), .source = *source_};
  const std::lock_guard lock(mutex_);
  return {.action = action,
          .options = WithAddedOptions(options, action),
          .spirv = spirv_->Specialized(),
          .spirv_reader = SpirvReaderPath()};
}

absl::Status Program::Run(std::span<Device* const> devices, const std::string& options,
                          ErrorCodes codes, Step step) {
  std::vector<Build> builds;
  for (Device* device : devices) builds.push_back({device, CL_BUILD_ERROR, options});
  {
    const std::lock_guard lock(mutex_);
    const bool is_building = std::any_of(devices.begin(), devices.end(), [&](Device* device) {
      return builds_[IndexOf(*device)].status == CL_BUILD_IN_PROGRESS;
    });
    if (is_building || !pin_.expired())
      return Error(CL_INVALID_OPERATION, "the program is being built, or has kernels");
    for (Device* device : devices) builds_[IndexOf(*device)] = {device, CL_BUILD_IN_PROGRESS};
  }
  absl::Status result;
  for (Build& build : builds) {
    result.Update(CatchExceptions([&] {
      const uint64_t start_ns = HostNanoseconds();
      BuildOutcome outcome = step(build);
      if (outcome == BuildOutcome::kSuccess) outcome = Load(build);
      TraceBuild(start_ns);
      if (outcome == BuildOutcome::kInvalidOptions) return Error(codes.invalid_options, build.log);
      if (outcome == BuildOutcome::kFailure) return Error(codes.failure, build.log);
      build.status = CL_BUILD_SUCCESS;
      return absl::OkStatus();
    }));
  }
  const std::lock_guard lock(mutex_);
  for (Build& build : builds) builds_[IndexOf(*build.device)] = std::move(build);
  return result;
}

size_t Program::kernel_count() const {
  const std::lock_guard lock(mutex_);
  return pin_.use_count();
}

absl::Status Program::BuildExecutable(std::span<Device* const> devices,
                                      const std::string& options) {
  constexpr ErrorCodes kCodes = {CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE};
  if (source_ || spirv_) {
    SourceCompiler compiler(Request(BuildAction::kBuild, options));
    return Run(devices, options, kCodes, [&](Build& build) { return compiler.Run(build); });
  }
  if (given_binaries_.empty())
    return Error(CL_INVALID_OPERATION, "a linked program cannot be built");
  return Run(devices, options, kCodes, [&](Build& build) {
    return UseStoredBinary(build, given_binaries_[IndexOf(*build.device)]);
  });
}

absl::Status Program::CompileObject(std::span<Device* const> devices, const std::string& options,
                                    std::vector<program::Header> headers) {
  if (!source_ && !spirv_)
    return Error(CL_INVALID_OPERATION, "the program has no source or SPIR-V");
  BuildRequest request = Request(BuildAction::kCompile, options);
  request.headers = std::move(headers);
  SourceCompiler compiler(std::move(request));
  return Run(devices, options, {CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE},
             [&](Build& build) { return compiler.Run(build); });
}

absl::Status Program::Link(std::span<const std::vector<Binary>> inputs,
                           const std::string& options) {
  std::vector<Device*> devices;
  for (size_t i = 0; i < devices_.size(); ++i) {
    if (!inputs[i].empty()) devices.push_back(devices_[i]);
  }
  return Run(
      devices, options, {CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE},
      [&](Build& build) { return LinkInputs(build, inputs[IndexOf(*build.device)], options); });
}

}  // namespace cruller::core
