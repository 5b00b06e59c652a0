// A kernel object: one function of a built program, and the arguments set so far.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "driver/core/memory/memory.h"
#include "driver/core/object.h"
#include "driver/core/program/program.h"

namespace cruller::core {

class Kernel final : public Object {
 public:
  // The kernel on one device.
  struct Code {
    Device* device;
    std::shared_ptr<hal::Executable> executable;
    uint32_t index;
    std::shared_ptr<Poison> variable_poison;

    const program::Kernel& definition() const { return executable->program().kernels[index]; }
  };

  struct Unset {};
  struct NullBuffer {};
  struct SharedPointer {
    const void* address;
  };
  // From cl_ext_buffer_device_address.
  struct DevicePointer {
    uint64_t address;
  };
  struct DeviceQueue {
    uint32_t number;
  };
  using Value = absl::InlinedVector<std::byte, 32>;
  // A kernel does not keep its memory objects alive.
  using Argument = std::variant<Unset, Value, NullBuffer, std::weak_ptr<Memory>, SharedPointer,
                                DevicePointer, DeviceQueue, hal::LocalBytes, program::Sampler>;

  // Fails with the error codes of clCreateKernel.
  static absl::StatusOr<std::shared_ptr<Kernel>> Create(Program& program, std::string_view name);
  Kernel(Program& program, Program::Pin pin, std::vector<Code> codes);
  std::shared_ptr<Kernel> Clone() const;

  Program& program() const { return *program_; }
  Context& context() const { return program_->context(); }
  // Its name and arguments are the same on every device.
  const program::Kernel& definition() const { return codes_.front().definition(); }
  bool has_argument_info() const { return codes_.front().executable->program().has_argument_info; }
  // Null if the program was not built for the device.
  const Code* CodeFor(const Device& device) const;

  std::span<const Argument> arguments() const { return arguments_; }
  bool has_all_arguments() const;
  void SetArgument(size_t index, Argument argument) { arguments_[index] = std::move(argument); }

  // A device may load the kernel only now, and the context hears why if that fails.
  absl::StatusOr<hal::KernelLimits> Limits(const Code& code) const;
  // Its own variables, and the local arguments that are set.
  uint64_t LocalMemoryBytes(const Code& code) const;

 private:
  const std::shared_ptr<Program> program_;
  const Program::Pin pin_;
  const std::vector<Code> codes_;
  std::vector<Argument> arguments_;
};

}  // namespace cruller::core
