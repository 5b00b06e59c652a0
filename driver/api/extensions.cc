#include "driver/api/extensions.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "backend/program/language.h"
#include "driver/core/program/spirv_reader.h"

namespace cruller::api {
namespace {

using Info = hal::DeviceInfo;

constexpr cl_version kFirst = CL_MAKE_VERSION(1, 0, 0);

bool ImportsDmaBuffers(const Info& info) { return info.imports_dma_buffers; }
bool HasHostAddresses(const Info& info) { return info.has_host_addresses; }
bool HasYuv(const Info& info) { return info.max_planar_texels != 0; }
bool IsIntel(const Info& info) { return info.intel.has_value(); }
bool ReadsSpirv(const Info&) { return !core::SpirvReaderPath().empty(); }
bool ReadsIntelSpirv(const Info& info) { return IsIntel(info) && ReadsSpirv(info); }

// One that adds to the API. Those of the language are the compiler's to list.
struct Extension {
  const char* name;
  bool (*condition)(const Info&) = nullptr;
  cl_version version = kFirst;
};

constexpr Extension kExtensions[] = {
    {"cl_cruller_dma_buf_layout", ImportsDmaBuffers},
    {"cl_cruller_image_copy"},
    {"cl_ext_buffer_device_address", nullptr, CL_MAKE_VERSION(1, 0, 2)},
    {"cl_intel_device_attribute_query", IsIntel},
    {"cl_intel_packed_yuv", HasYuv},
    {"cl_intel_planar_yuv", HasYuv},
    {"cl_intel_sharing_format_query", ImportsDmaBuffers},
    {"cl_intel_spirv_media_block_io", ReadsIntelSpirv},
    {"cl_intel_spirv_subgroups", ReadsIntelSpirv},
    {"cl_intel_unified_shared_memory", HasHostAddresses},
    {"cl_intel_va_api_media_sharing", ImportsDmaBuffers},
    {"cl_khr_command_buffer", nullptr, CL_MAKE_VERSION(0, 9, 8)},
    {"cl_khr_command_buffer_mutable_dispatch", nullptr, CL_MAKE_VERSION(0, 9, 5)},
    {"cl_khr_create_command_queue"},
    {"cl_khr_device_uuid"},
    {"cl_khr_expect_assume", ReadsSpirv},
    {"cl_khr_extended_versioning"},
    {"cl_khr_external_memory", ImportsDmaBuffers, CL_MAKE_VERSION(1, 0, 1)},
    {"cl_khr_external_memory_dma_buf", ImportsDmaBuffers},
    {"cl_khr_icd"},
    {"cl_khr_il_program", ReadsSpirv},
    {"cl_khr_image2d_from_buffer"},
    {"cl_khr_pci_bus_info"},
    {"cl_khr_priority_hints"},
    {"cl_khr_spirv_linkonce_odr", ReadsSpirv},
    {"cl_khr_spirv_no_integer_wrap_decoration", ReadsSpirv},
    {"cl_khr_spirv_queries", ReadsSpirv},
    {"cl_khr_suggested_local_work_size"},
    {"cl_khr_throttle_hints"},
};

std::vector<cl_name_version> ExtensionsOf(const Info& info) {
  std::vector<cl_name_version> list;
  for (const auto& [name, condition, version] : kExtensions) {
    if (!condition || condition(info)) list.push_back(NameVersion(name, version));
  }
  for (const std::string_view name : program::LanguageExtensions(info.target)) {
    list.push_back(NameVersion(
        name, name == "cl_khr_integer_dot_product" ? CL_MAKE_VERSION(2, 0, 0) : kFirst));
  }
  return list;
}

}  // namespace

cl_name_version NameVersion(std::string_view name, cl_version version) {
  cl_name_version result = {.version = version};
  name.copy(result.name, sizeof(result.name) - 1);
  return result;
}

std::string JoinNames(std::span<const cl_name_version> list) {
  std::string names;
  for (const cl_name_version& item : list) {
    absl::StrAppend(&names, names.empty() ? "" : " ", item.name);
  }
  return names;
}

std::vector<cl_name_version> Extensions(std::span<core::Device* const> devices) {
  if (devices.empty()) return {NameVersion("cl_khr_icd", kFirst)};
  std::vector<cl_name_version> list = ExtensionsOf(devices.front()->info());
  for (const core::Device* device : devices.subspan(1)) {
    const std::vector<cl_name_version> own = ExtensionsOf(device->info());
    std::erase_if(list, [&](const cl_name_version& wanted) {
      return std::ranges::none_of(own, [&](const cl_name_version& each) {
        return std::strcmp(each.name, wanted.name) == 0;
      });
    });
  }
  return list;
}

}  // namespace cruller::api
