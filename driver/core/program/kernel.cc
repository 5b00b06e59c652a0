#include "driver/core/program/kernel.h"

#include <algorithm>
#include <utility>

#include "driver/core/error.h"
#include "driver/hal/argument_block.h"
#include "support/status.h"

namespace cruller::core {
namespace {

bool HaveSameSignature(const program::Kernel& a, const program::Kernel& b) {
  return std::equal(a.arguments.begin(), a.arguments.end(), b.arguments.begin(), b.arguments.end(),
                    [](const program::Argument& x, const program::Argument& y) {
                      return x.kind == y.kind && x.size_bytes == y.size_bytes &&
                             x.geometry == y.geometry && x.type_name == y.type_name;
                    });
}

}  // namespace

absl::StatusOr<std::shared_ptr<Kernel>> Kernel::Create(Program& program, std::string_view name) {
  ASSIGN_OR_RETURN(Program::Pin pin, program.PinExecutables());
  std::vector<Code> codes;
  for (const Program::Build& build : *pin) {
    for (uint32_t index = 0; index < build.binary->kernels.size(); ++index) {
      const program::Kernel& each = build.binary->kernels[index];
      if (each.name != name || each.is_block) continue;
      codes.push_back({build.device, build.executable, index, build.variable_poison});
      break;
    }
  }
  if (codes.empty())
    return Error(CL_INVALID_KERNEL_NAME, "the program has no kernel '" + std::string(name) + "'");
  const bool agree = std::all_of(codes.begin(), codes.end(), [&](const Code& code) {
    return HaveSameSignature(code.definition(), codes.front().definition());
  });
  if (!agree || codes.size() != pin->size())
    return Error(CL_INVALID_KERNEL_DEFINITION, "the kernel differs between the program's devices");
  return std::make_shared<Kernel>(program, std::move(pin), std::move(codes));
}

Kernel::Kernel(Program& program, Program::Pin pin, std::vector<Code> codes)
    : program_(Share(program)),
      pin_(std::move(pin)),
      codes_(std::move(codes)),
      arguments_(definition().arguments.size()) {}

std::shared_ptr<Kernel> Kernel::Clone() const {
  auto clone = std::make_shared<Kernel>(*program_, pin_, codes_);
  clone->arguments_ = arguments_;
  return clone;
}

bool Kernel::has_all_arguments() const {
  return std::ranges::none_of(
      arguments_, [](const Argument& each) { return std::holds_alternative<Unset>(each); });
}

const Kernel::Code* Kernel::CodeFor(const Device& device) const {
  for (const Code& code : codes_) {
    if (code.device == &device) return &code;
  }
  return nullptr;
}

absl::StatusOr<hal::KernelLimits> Kernel::Limits(const Code& code) const {
  absl::StatusOr<hal::KernelLimits> limits = code.executable->Limits(code.index);
  context().Report(limits.status());
  return limits;
}

uint64_t Kernel::LocalMemoryBytes(const Code& code) const {
  absl::InlinedVector<hal::Argument, 16> sizes(arguments_.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (const auto* local = std::get_if<hal::LocalBytes>(&arguments_[i])) sizes[i] = *local;
  }
  return hal::LocalMemoryBytes(code.definition(), sizes);
}

}  // namespace cruller::core
