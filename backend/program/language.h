// The parts of OpenCL C that the compiler enables, which a device reports as its own.
#pragma once

#include <cstdint>
#include <string_view>

namespace cruller::program {

struct LanguageVersion {
  uint32_t major_version;
  uint32_t minor_version;
};

// What -cl-std may select. Without that option it is 1.2.
inline constexpr LanguageVersion kLanguageVersions[] = {{1, 0}, {1, 1}, {1, 2}, {3, 0}};

inline constexpr std::string_view kLanguageExtensions[] = {
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_depth_images",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
};

// OpenCL C 3.0's optional features.
inline constexpr std::string_view kLanguageFeatures[] = {
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
};

}  // namespace cruller::program
