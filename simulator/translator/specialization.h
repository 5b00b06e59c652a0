// The state of a dispatch that its translation is built for. All else is read at run time.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hardware/messages/message.h"
#include "simulator/eu/interpreter.h"
#include "simulator/eu/operation.h"
#include "simulator/units/bindings.h"

namespace cruller::simulator::jit {

// Messages to further images and samplers go to the units.
inline constexpr size_t kMostImages = 32;
inline constexpr size_t kMostSamplers = 16;

struct ImageUse {
  uint8_t surface = 0;
  ImageAccess access = ImageAccess::kSample;

  static std::optional<ImageUse> Of(const hardware::Message& message);
  bool operator==(const ImageUse&) const = default;
};

// What all translations of a kernel share.
struct Outline {
  explicit Outline(const std::shared_ptr<const Kernel>& decoded);

  std::shared_ptr<const Kernel> kernel;
  Interpreter interpreter;
  std::vector<Operation> operations;  // By step.
  std::vector<ImageUse> images;
  std::bitset<kMostSamplers> samplers;
};

// An image that lies whole in its mapping, within 4 GiB of its start.
struct ImageKind {
  const hardware::FormatInfo* format = nullptr;
  Swizzle swizzle;
  hardware::Tiling tiling = hardware::Tiling::kLinear;
  int spatial_axes = 0;
  int axes = 0;

  bool operator==(const ImageKind&) const = default;
};

struct SamplerKind {
  std::array<hardware::AddressMode, 3> address_modes = {};
  bool linear = false;
  bool normalized = false;

  bool operator==(const SamplerKind&) const = default;
};

// The words of a register, less the first. Local IDs have the same pattern in most threads.
using WordPattern = std::array<uint16_t, isa::kRegisterBytes / 2>;

struct Specialization {
  static Specialization Of(const Outline& outline, const Dispatch& dispatch);

  int simd_width = 0;
  bool full_threads = false;
  bool barrier_enabled = false;
  uint32_t local_memory_bytes = 0;
  size_t cross_thread_registers = 0;
  std::vector<std::optional<WordPattern>> per_thread_registers;
  // Those with no value are left to the units.
  std::vector<std::optional<ImageKind>> images;  // As in the outline.
  std::array<std::optional<SamplerKind>, kMostSamplers> samplers;

  bool operator==(const Specialization&) const = default;
};

uint32_t SamplerOffset(const Dispatch& dispatch, size_t index);

}  // namespace cruller::simulator::jit
