// Entry points for devices: above all, their many queries.
#include <CL/cl_ext.h>

#include <algorithm>
#include <bit>
#include <iterator>
#include <vector>

#include "absl/strings/str_cat.h"
#include "backend/program/language.h"
#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/extensions.h"
#include "driver/api/handles.h"
#include "driver/api/memory/external_memory.h"
#include "driver/api/memory/pipe.h"
#include "driver/api/memory/unified_memory.h"
#include "driver/api/platform.h"
#include "driver/api/program/spirv_offer.h"
#include "driver/api/queue/mutable_commands.h"
#include "driver/core/program/compiler.h"
#include "driver/core/program/spirv_module.h"
#include "driver/core/program/spirv_reader.h"
#include "driver/core/queue/printf.h"
#include "support/build_id.h"
#include "support/version.h"

namespace cruller::api {
namespace {

// Program variables are plain global memory, so this bound is only nominal.
constexpr uint64_t kMaxGlobalVariableBytes = 16 << 20;

constexpr cl_device_fp_config kFloatConfig = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST |
                                             CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

constexpr cl_device_atomic_capabilities kAtomics =
    CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
    CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP |
    CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

constexpr cl_bitfield kFloatAtomics =
    CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT | CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT |
    CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT | CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT |
    CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT | CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT;

std::vector<cl_name_version> Features(program::Target target) {
  std::vector<cl_name_version> list;
  for (std::string_view name : program::LanguageFeatures(target)) {
    list.push_back(NameVersion(name, CL_MAKE_VERSION(3, 0, 0)));
  }
  return list;
}

std::vector<cl_name_version> LanguageVersions() {
  std::vector<cl_name_version> list;
  for (const auto& [major_version, minor_version] : program::kLanguageVersions) {
    list.push_back(NameVersion("OpenCL C", CL_MAKE_VERSION(major_version, minor_version, 0)));
  }
  return list;
}

std::vector<cl_name_version> SpirvVersions() {
  std::vector<cl_name_version> list;
  for (uint32_t minor_version = 0; core::ReadsSpirv(minor_version); ++minor_version) {
    list.push_back(NameVersion("SPIR-V", CL_MAKE_VERSION(1, minor_version, 0)));
  }
  return list;
}

std::string JoinWithVersions(std::span<const cl_name_version> list) {
  std::string text;
  for (const auto& [version, name] : list) {
    absl::StrAppend(&text, text.empty() ? "" : " ", name, "_", CL_VERSION_MAJOR(version), ".",
                    CL_VERSION_MINOR(version));
  }
  return text;
}

hal::Uuid DriverUuid() {
  const std::string text = "Cruller:" + OwnBuildId();
  hal::Uuid uuid = {};
  std::copy_n(text.begin(), std::min(text.size(), uuid.size()), uuid.begin());
  return uuid;
}

// The answers that are one number, by their type.
struct Number {
  cl_device_info name;
  size_t size_bytes;
  uint64_t value;
};

std::vector<Number> Numbers(const core::Device& device) {
  constexpr size_t kUint = sizeof(cl_uint), kBool = sizeof(cl_bool), kUlong = sizeof(cl_ulong),
                   kBits = sizeof(cl_bitfield), kSize = sizeof(size_t);
  const hal::DeviceInfo& info = device.info();
  using enum core::SharedOrigin::Kind;
  const bool has_doubles = Describe(info.target).has_doubles;
  return {
      {CL_DEVICE_TYPE, kBits, CL_DEVICE_TYPE_GPU},
      {CL_DEVICE_VENDOR_ID, kUint, info.vendor_id},
      {CL_DEVICE_NUMERIC_VERSION, kUint, kNumericApiVersion},
      {CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR, kUint, CL_MAKE_VERSION(1, 2, 0)},
      {CL_DEVICE_AVAILABLE, kBool, CL_TRUE},
      {CL_DEVICE_COMPILER_AVAILABLE, kBool, CL_TRUE},
      {CL_DEVICE_LINKER_AVAILABLE, kBool, CL_TRUE},
      {CL_DEVICE_REFERENCE_COUNT, kUint, 1},
      {CL_DEVICE_PREFERRED_INTEROP_USER_SYNC, kBool, CL_TRUE},

      {CL_DEVICE_MAX_COMPUTE_UNITS, kUint, info.compute_units},
      {CL_DEVICE_MAX_CLOCK_FREQUENCY, kUint, info.clock_mhz},
      {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, kUint, 3},
      {CL_DEVICE_MAX_WORK_GROUP_SIZE, kSize, info.max_group_size},
      {CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, kSize,
       Describe(info.target).sub_group_sizes.back()},
      {CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, kBool, CL_TRUE},
      {CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, kBool, CL_TRUE},
      {CL_DEVICE_MAX_NUM_SUB_GROUPS, kUint,
       info.max_group_size / Describe(info.target).sub_group_sizes.front()},
      {CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, kBool, CL_TRUE},
      {CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR, kBits,
       CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR |
           CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR},
      {CL_DEVICE_EXECUTION_CAPABILITIES, kBits, CL_EXEC_KERNEL},
      {CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, kBits,
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE},
      {CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR, kBits,
       CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR |
           CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR},
      {CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR, kBits,
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE},
      {CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR, kBits, 0},
      {CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR, kBits, kMutableFields},
      {CL_DEVICE_PROFILING_TIMER_RESOLUTION, kSize, info.timer_resolution_ns},
      {CL_DEVICE_MAX_PARAMETER_SIZE, kSize, info.max_argument_bytes},
      {CL_DEVICE_PRINTF_BUFFER_SIZE, kSize, core::kPrintfCapacityBytes},

      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, kUint, 1},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT, kUint, 1},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT, kUint, 1},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG, kUint, 1},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT, kUint, 1},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE, kUint, has_doubles},
      {CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF, kUint, 1},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR, kUint, 1},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT, kUint, 1},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_INT, kUint, 1},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, kUint, 1},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, kUint, 1},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE, kUint, has_doubles},
      {CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF, kUint, 1},
      {CL_DEVICE_SINGLE_FP_CONFIG, kBits, kFloatConfig | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT},
      {CL_DEVICE_DOUBLE_FP_CONFIG, kBits, has_doubles ? kFloatConfig : 0},
      {CL_DEVICE_HALF_FP_CONFIG, kBits, kFloatConfig},

      {CL_DEVICE_ADDRESS_BITS, kUint, 64},
      {CL_DEVICE_ENDIAN_LITTLE, kBool, CL_TRUE},
      {CL_DEVICE_ERROR_CORRECTION_SUPPORT, kBool, CL_FALSE},
      {CL_DEVICE_HOST_UNIFIED_MEMORY, kBool, info.shares_host_memory},
      {CL_DEVICE_SVM_CAPABILITIES, kBits,
       info.has_host_addresses ? CL_DEVICE_SVM_COARSE_GRAIN_BUFFER : 0U},
      {CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, kBits, UnifiedMemoryCapabilities(device, kHost)},
      {CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL, kBits, UnifiedMemoryCapabilities(device, kDevice)},
      {CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, kBits,
       UnifiedMemoryCapabilities(device, kShared)},
      {CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, kBits, 0},
      {CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, kBits, 0},
      {CL_DEVICE_GLOBAL_MEM_SIZE, kUlong, info.memory_bytes},
      {CL_DEVICE_MAX_MEM_ALLOC_SIZE, kUlong, info.max_allocation_bytes},
      {CL_DEVICE_MEM_BASE_ADDR_ALIGN, kUint, device.buffer_alignment_bytes() * 8},
      {CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE, kUint, sizeof(cl_long16)},
      {CL_DEVICE_GLOBAL_MEM_CACHE_TYPE, kUint, CL_READ_WRITE_CACHE},
      {CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, kUlong, info.cache_bytes},
      {CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, kUint, info.cache_line_bytes},
      {CL_DEVICE_LOCAL_MEM_TYPE, kUint, CL_LOCAL},
      {CL_DEVICE_LOCAL_MEM_SIZE, kUlong, info.local_memory_bytes},
      {CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, kUlong, info.max_allocation_bytes},
      {CL_DEVICE_MAX_CONSTANT_ARGS, kUint, 64},
      {CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, kSize, kMaxGlobalVariableBytes},
      {CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, kSize, kMaxGlobalVariableBytes},
      {CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, kBool, CL_TRUE},
      {CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, kBits, kAtomics},
      {CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, kBits, kAtomics | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM},
      {CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT, kBits, 0},
      {CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT, kBits, kFloatAtomics},
      {CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT, kBits, has_doubles ? kFloatAtomics : 0},
      {CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, kUint, 0},
      {CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, kUint, 0},
      {CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, kUint, 0},

      {CL_DEVICE_IMAGE_SUPPORT, kBool, CL_TRUE},
      {CL_DEVICE_MAX_READ_IMAGE_ARGS, kUint, 128},
      {CL_DEVICE_MAX_WRITE_IMAGE_ARGS, kUint, 128},
      {CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, kUint, 128},
      {CL_DEVICE_MAX_SAMPLERS, kUint, 16},
      {CL_DEVICE_IMAGE2D_MAX_WIDTH, kSize, info.max_image_2d_texels},
      {CL_DEVICE_IMAGE2D_MAX_HEIGHT, kSize, info.max_image_2d_texels},
      {CL_DEVICE_IMAGE3D_MAX_WIDTH, kSize, info.max_image_3d_texels},
      {CL_DEVICE_IMAGE3D_MAX_HEIGHT, kSize, info.max_image_3d_texels},
      {CL_DEVICE_IMAGE3D_MAX_DEPTH, kSize, info.max_image_3d_slices},
      {CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, kSize, info.max_image_layers},
      {CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, kSize, info.max_image_buffer_texels},
      // These are in texels, and must hold for texels of one byte.
      {CL_DEVICE_IMAGE_PITCH_ALIGNMENT, kUint, info.view_pitch_alignment_bytes},
      {CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, kUint, info.view_offset_alignment_bytes},

      {CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, kBits,
       CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT},
      {CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, kBits,
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE},
      {CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, kUint, core::kEnqueueLogBytes},
      {CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, kUint, core::kEnqueueLogBytes},
      {CL_DEVICE_MAX_ON_DEVICE_EVENTS, kUint, core::kMaxDescendants},
      {CL_DEVICE_PIPE_SUPPORT, kBool, CL_TRUE},
      {CL_DEVICE_PIPE_MAX_PACKET_SIZE, kUint, kMaxPipePacketBytes},
      // These three cost nothing, so their bounds are only nominal.
      {CL_DEVICE_MAX_ON_DEVICE_QUEUES, kUint, 16},
      {CL_DEVICE_MAX_PIPE_ARGS, kUint, 16},
      {CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, kUint, 16},

      // Features that no device has.
      {CL_DEVICE_PARTITION_MAX_SUB_DEVICES, kUint, 0},
      {CL_DEVICE_PARTITION_PROPERTIES, sizeof(cl_device_partition_property), 0},
      {CL_DEVICE_PARTITION_AFFINITY_DOMAIN, kBits, 0},
      {CL_DEVICE_PARENT_DEVICE, sizeof(void*), 0},
      {CL_DEVICE_LUID_VALID_KHR, kBool, CL_FALSE},
      {CL_DEVICE_LUID_KHR, CL_LUID_SIZE_KHR, 0},
      {CL_DEVICE_NODE_MASK_KHR, kUint, 0},
  };
}

// cl_intel_device_attribute_query and cl_intel_planar_yuv.
std::vector<Number> IntelNumbers(const hal::DeviceInfo& info) {
  if (!info.intel) return {};
  constexpr size_t kUint = sizeof(cl_uint);
  return {
      {CL_DEVICE_IP_VERSION_INTEL, kUint, info.intel->ip_version},
      {CL_DEVICE_ID_INTEL, kUint, info.intel->pci_id},
      {CL_DEVICE_NUM_SLICES_INTEL, kUint, info.intel->slices},
      {CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL, kUint, info.intel->subslices_per_slice},
      {CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, kUint, info.intel->eus_per_subslice},
      {CL_DEVICE_NUM_THREADS_PER_EU_INTEL, kUint, info.intel->threads_per_eu},
      {CL_DEVICE_FEATURE_CAPABILITIES_INTEL, sizeof(cl_bitfield), 0},
      {CL_DEVICE_PLANAR_YUV_MAX_WIDTH_INTEL, sizeof(size_t), info.max_planar_texels},
      {CL_DEVICE_PLANAR_YUV_MAX_HEIGHT_INTEL, sizeof(size_t), info.max_planar_texels},
  };
}

// cl_nv_device_attribute_query. The headers lack the names of the last four.
std::vector<Number> NvidiaNumbers(const hal::DeviceInfo& info) {
  if (!info.nvidia) return {};
  constexpr cl_device_info kCopyEngineCount = 0x4007, kPciBus = 0x4008, kPciSlot = 0x4009,
                           kPciDomain = 0x400A;
  constexpr size_t kUint = sizeof(cl_uint), kBool = sizeof(cl_bool);
  return {
      {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, kUint, info.compute_capability / 10},
      {CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, kUint, info.compute_capability % 10},
      {CL_DEVICE_REGISTERS_PER_BLOCK_NV, kUint, info.nvidia->registers_per_group},
      {CL_DEVICE_WARP_SIZE_NV, kUint, Describe(info.target).sub_group_sizes.back()},
      {CL_DEVICE_GPU_OVERLAP_NV, kBool, info.nvidia->copy_engines > 0},
      {CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, kBool, info.nvidia->has_watchdog},
      {CL_DEVICE_INTEGRATED_MEMORY_NV, kBool, info.nvidia->is_integrated},
      {kCopyEngineCount, kUint, info.nvidia->copy_engines},
      {kPciBus, kUint, info.pci_address.bus},
      {kPciSlot, kUint, info.pci_address.device * 8 + info.pci_address.function},
      {kPciDomain, kUint, info.pci_address.domain},
  };
}

cl_device_integer_dot_product_acceleration_properties_khr DotProductAcceleration(
    const hal::DeviceInfo& info) {
  const cl_bool has_instruction = program::HasDotInstruction(info.compute_capability);
  return {.signed_accelerated = has_instruction,
          .unsigned_accelerated = has_instruction,
          .mixed_signedness_accelerated = has_instruction};
}

absl::Status GetDeviceInfo(cl_device_id handle, cl_device_info name, size_t capacity, void* value,
                           size_t* size) {
  LOOK_UP(device, handle);
  const hal::DeviceInfo& info = device.info();
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_DEVICE_PLATFORM:
      return answer.Value<cl_platform_id>(PlatformHandle());
    case CL_DEVICE_NAME:
      return answer.Text(info.name);
    case CL_DEVICE_VENDOR:
      return answer.Text(info.vendor);
    case CL_DRIVER_VERSION:
      return answer.Text(kVersion);
    case CL_DEVICE_PROFILE:
      return answer.Text(kProfile);
    case CL_DEVICE_VERSION:
      return answer.Text(kApiVersion);
    case CL_DEVICE_OPENCL_C_VERSION:
      return answer.Text("OpenCL C 1.2 Cruller");
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
      return answer.Array<cl_name_version>(LanguageVersions());
    case CL_DEVICE_OPENCL_C_FEATURES:
      return answer.Array<cl_name_version>(Features(info.target));
    case CL_DEVICE_EXTENSIONS:
      return answer.Text(JoinNames(Extensions(std::array{&device})));
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
      return answer.Array<cl_name_version>(Extensions(std::array{&device}));
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED:
      return answer.Text("v0000-01-01-00");  // The form of a version, for a driver that has none.
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: {
      const auto [x, y, z] = info.max_group_extent;
      return answer.Value<std::array<size_t, 3>>({x, y, z});
    }
    case CL_DEVICE_UUID_KHR:
      return answer.Value<hal::Uuid>(info.uuid);
    case CL_DRIVER_UUID_KHR:
      return answer.Value<hal::Uuid>(DriverUuid());
    case CL_DEVICE_PCI_BUS_INFO_KHR: {
      const hal::PciAddress& at = info.pci_address;
      return answer.Value<cl_device_pci_bus_info_khr>({at.domain, at.bus, at.device, at.function});
    }
    case CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR:
    case CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR:
      return answer.Array<cl_uint>(ImportableTypes(std::array{&device}));
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL: {
      if (!Describe(info.target).has_intel_extensions) break;
      const std::span<const uint32_t> sizes = Describe(info.target).sub_group_sizes;
      return answer.Array<size_t>(std::vector<size_t>(sizes.begin(), sizes.end()));
    }
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR:
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR:
      return answer.Value<cl_device_integer_dot_product_acceleration_properties_khr>(
          DotProductAcceleration(info));
    case CL_DEVICE_IL_VERSION:
      return answer.Text(JoinWithVersions(SpirvVersions()));
    case CL_DEVICE_ILS_WITH_VERSION:
      return answer.Array<cl_name_version>(SpirvVersions());
    case CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR:
      return answer.Array<const char*>(DescribeSpirv(info).instruction_sets);
    case CL_DEVICE_SPIRV_EXTENSIONS_KHR:
      return answer.Array<const char*>(DescribeSpirv(info).extensions);
    case CL_DEVICE_SPIRV_CAPABILITIES_KHR:
      return answer.Array<spv::Capability>(DescribeSpirv(info).capabilities);
    case CL_DEVICE_BUILT_IN_KERNELS:
      return answer.Text("");
    case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION:
    case CL_DEVICE_PARTITION_TYPE:
      return answer.Bytes(nullptr, 0);
  }
  static_assert(std::endian::native == std::endian::little);
  for (const std::vector<Number>& numbers :
       {Numbers(device), IntelNumbers(info), NvidiaNumbers(info)}) {
    for (const Number& number : numbers) {
      if (number.name == name) return answer.Bytes(&number.value, number.size_bytes);
    }
  }
  return UnknownQuery(name);
}

// Root devices are not counted.
absl::Status RetainOrReleaseDevice(cl_device_id handle) {
  LOOK_UP(device, handle);
  return absl::OkStatus();
}

absl::Status GetHostTimer(cl_device_id handle, cl_ulong* host_ns) {
  LOOK_UP(device, handle);
  if (!host_ns) return Error(CL_INVALID_VALUE, "a timestamp's pointer is null");
  *host_ns = core::HostNanoseconds();
  return absl::OkStatus();
}

// Devices report their times on the host's clock.
absl::Status GetDeviceAndHostTimer(cl_device_id handle, cl_ulong* device_ns, cl_ulong* host_ns) {
  LOOK_UP(device, handle);
  if (!device_ns || !host_ns) return Error(CL_INVALID_VALUE, "a timestamp's pointer is null");
  *device_ns = *host_ns = core::HostNanoseconds();
  return absl::OkStatus();
}

}  // namespace

void AddDeviceEntries(Entries& table) {
  SET_ENTRY(table, clGetDeviceInfo, GetDeviceInfo);
  table.clRetainDevice = SET_ENTRY(table, clRetainDeviceEXT, RetainOrReleaseDevice);
  table.clReleaseDevice = SET_ENTRY(table, clReleaseDeviceEXT, RetainOrReleaseDevice);
  SET_ENTRY(table, clGetHostTimer, GetHostTimer);
  SET_ENTRY(table, clGetDeviceAndHostTimer, GetDeviceAndHostTimer);
}

}  // namespace cruller::api
