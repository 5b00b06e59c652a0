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
  kGen8 = 3,    // Broadwell.
  kGen8Lp = 4,  // Cherry View.
  kGen11 = 5,   // Ice, Jasper and Elkhart Lake.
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
  bool has_doubles = true;
};

inline constexpr uint32_t kGenSubGroupSizes[] = {8, 16, 32};
inline constexpr uint32_t kPtxSubGroupSizes[] = {32};

constexpr TargetDescription GenTarget(std::string_view name, bool has_doubles = true) {
  return {.name = name,
          .code = CodeKind::kGen,
          .sub_group_sizes = kGenSubGroupSizes,
          .has_intel_extensions = true,
          .has_doubles = has_doubles};
}

// By number.
inline constexpr TargetDescription kTargets[] = {
    GenTarget("gen9"),
    GenTarget("gen9lp"),
    {.name = "ptx",
     .code = CodeKind::kPtx,
     .sub_group_sizes = kPtxSubGroupSizes,
     .has_inline_ptx = true},
    GenTarget("gen8"),
    GenTarget("gen8lp"),
    GenTarget("gen11", /*has_doubles=*/false),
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
