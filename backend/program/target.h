// What the compiler can make code for, and what the rest of the project needs to know of each.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace cruller::program {

// The numbers are part of the program format.
enum class Target : uint8_t {
  kGen9 = 0,    // Skylake to Comet Lake.
  kGen9Lp = 1,  // Apollo and Gemini Lake.
  kPtx = 2,     // Any NVIDIA GPU; its driver finishes the compilation.
};

// The form of a kernel's code. Each has its back end.
enum class CodeKind : uint8_t { kGen, kPtx };

struct TargetDescription {
  std::string_view name;  // As `clc --target` takes it. On Gen, that of a `GenInfo`.
  CodeKind code;
  // In rising order. A kernel's sub-groups have its `simd_width`.
  std::span<const uint32_t> sub_group_sizes;
  bool has_intel_extensions = false;
  bool has_inline_ptx = false;
};

inline constexpr uint32_t kGenSubGroupSizes[] = {8, 16, 32};
inline constexpr uint32_t kPtxSubGroupSizes[] = {32};

// By number.
inline constexpr TargetDescription kTargets[] = {
    {"gen9", CodeKind::kGen, kGenSubGroupSizes, /*has_intel_extensions=*/true},
    {"gen9lp", CodeKind::kGen, kGenSubGroupSizes, /*has_intel_extensions=*/true},
    {"ptx", CodeKind::kPtx, kPtxSubGroupSizes, /*has_intel_extensions=*/false,
     /*has_inline_ptx=*/true},
};

constexpr const TargetDescription& Describe(Target target) {
  return kTargets[static_cast<size_t>(target)];
}

constexpr std::optional<Target> FindTarget(std::string_view name) {
  for (const TargetDescription& target : kTargets) {
    if (target.name == name) return static_cast<Target>(&target - kTargets);
  }
  return std::nullopt;
}

}  // namespace cruller::program
