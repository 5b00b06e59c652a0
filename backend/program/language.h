// The parts of OpenCL C that the compiler enables, which a device reports as its own.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "backend/program/program.h"

namespace cruller::program {

struct LanguageVersion {
  uint32_t major_version;
  uint32_t minor_version;
};

// What -cl-std may select. Without that option it is 1.2.
inline constexpr LanguageVersion kLanguageVersions[] = {{1, 0}, {1, 1}, {1, 2}, {2, 0}, {3, 0}};

inline constexpr std::string_view kLanguageExtensions[] = {
    "cl_ext_float_atomics",
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_integer_dot_product",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroups",
};

// Whether one instruction does a dot product of four bytes.
constexpr bool HasDotInstruction(uint32_t compute_capability) { return compute_capability >= 61; }

// Those of every target, and then its own.
inline std::vector<std::string_view> LanguageExtensions(Target target) {
  std::vector<std::string_view> names(std::begin(kLanguageExtensions),
                                      std::end(kLanguageExtensions));
  if (Describe(target).has_doubles) names.emplace_back("cl_khr_fp64");
  if (Describe(target).has_intel_extensions) {
    names.insert(names.end(), {"cl_intel_media_block_io", "cl_intel_required_subgroup_size",
                               "cl_intel_split_work_group_barrier", "cl_intel_subgroups",
                               "cl_intel_subgroups_char", "cl_intel_subgroups_long",
                               "cl_intel_subgroups_short"});
  }
  // Programs that see these use inline PTX too.
  if (Describe(target).has_inline_ptx) {
    names.insert(names.end(),
                 {"cl_nv_compiler_options", "cl_nv_device_attribute_query", "cl_nv_pragma_unroll"});
  }
  return names;
}

// OpenCL C 3.0's optional features.
inline constexpr std::string_view kLanguageFeatures[] = {
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_device_enqueue",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_pipes",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
};

inline std::vector<std::string_view> LanguageFeatures(Target target) {
  std::vector<std::string_view> names;
  for (const std::string_view name : kLanguageFeatures) {
    if (Describe(target).has_doubles || name.find("fp64") == name.npos) names.push_back(name);
  }
  return names;
}

}  // namespace cruller::program
