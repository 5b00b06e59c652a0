// A program object: its source, SPIR-V or binaries, and its latest build for each device.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backend/program/build_request.h"
#include "backend/program/program.h"
#include "driver/core/context.h"
#include "driver/core/memory/poison.h"
#include "driver/core/object.h"
#include "driver/core/program/spirv_module.h"
#include "support/mutex.h"

namespace cruller::core {

class Program final : public Object {
 public:
  using Binary = std::shared_ptr<const program::Program>;

  struct Build {
    Device* device = nullptr;
    cl_build_status status = CL_BUILD_NONE;
    std::string options;
    std::string log;
    Binary binary;
    std::shared_ptr<hal::Executable> executable;
    std::shared_ptr<Poison> variable_poison;  // Null if it has no program-scope variables.
  };

  // While one exists, the program cannot be built again.
  using Pin = std::shared_ptr<const std::vector<Build>>;

  // From source or SPIR-V, for all the context's devices.
  Program(Context& context, std::string source);
  Program(Context& context, SpirvModule spirv);
  // From a binary for each device. With none, it awaits `Link`.
  Program(Context& context, std::span<Device* const> devices, std::span<const Binary> binaries);

  // Fails with CL_INVALID_BINARY unless the bytes are a program for the device.
  static absl::StatusOr<Binary> ReadBinary(const Device& device, std::string_view bytes);

  Context& context() const { return *context_; }
  std::span<Device* const> devices() const { return devices_; }
  const std::optional<std::string>& source() const { return source_; }
  // Empty unless the program was made from SPIR-V.
  std::string_view spirv() const { return spirv_ ? spirv_->bytes() : std::string_view(); }
  std::vector<Build> Builds() const;
  // The builds that have an executable, for kernels to hold.
  absl::StatusOr<Pin> PinExecutables();
  // How many kernel objects there are of it.
  size_t kernel_count() const;

  // These return the error codes of the calls that they serve. The devices are the program's.
  absl::Status Specialize(uint32_t id, size_t size_bytes, const void* value);
  absl::Status BuildExecutable(std::span<Device* const> devices, const std::string& options);
  absl::Status CompileObject(std::span<Device* const> devices, const std::string& options,
                             std::vector<program::Header> headers);
  // Each device has a list of inputs, and is passed over if that is empty.
  absl::Status Link(std::span<const std::vector<Binary>> inputs, const std::string& options);

 private:
  struct ErrorCodes {
    cl_int invalid_options;
    cl_int failure;
  };
  // Fills in a build's binary and log.
  using Step = absl::FunctionRef<program::BuildOutcome(Build&)>;

  size_t IndexOf(const Device& device) const;
  absl::Status LoadUnbuiltExecutables();
  // Of the source or the SPIR-V.
  program::BuildRequest Request(program::BuildAction action, const std::string& options) const;
  absl::Status Run(std::span<Device* const> devices, const std::string& options, ErrorCodes codes,
                   Step step);

  const std::shared_ptr<Context> context_;
  const std::vector<Device*> devices_;
  const std::optional<std::string> source_;
  const std::vector<Binary> given_binaries_;

  mutable Mutex mutex_;
  std::optional<SpirvModule> spirv_;  // The lock guards its constants.
  std::vector<Build> builds_;         // One for each device.
  Pin::weak_type pin_;
};

}  // namespace cruller::core
