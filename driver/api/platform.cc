#include "driver/api/platform.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/extensions.h"
#include "driver/api/handles.h"
#include "driver/api/memory/external_memory.h"
#include "driver/core/program/compiler.h"
#include "support/mutex.h"
#include "support/standard_streams.h"
#include "support/status.h"
#include "support/version.h"

namespace cruller::api {
namespace {

hal::Discovery (*discover_devices)() = nullptr;

struct Inventory {
  std::vector<core::Device*> devices;
  std::string problems;
};

// Never destroyed, since static destructors may call the driver.
const Inventory& GetInventory() {
  static const Inventory* const inventory = [] {
    const StandardStreamGuard guard;
    hal::Discovery found = discover_devices();
    WatchForForks();
    auto result = std::make_unique<Inventory>();
    for (std::unique_ptr<hal::Device>& device : found.devices) {
      const auto published =
          Publish<cl_device_id>(std::make_shared<core::Device>(std::move(device)));
      result->devices.push_back(Find(published));
    }
    result->problems = absl::StrJoin(found.problems, "; ");
    return result.release();
  }();
  return *inventory;
}

// The specification leaves the meaning of null to the driver.
absl::Status CheckPlatform(cl_platform_id platform) {
  return !platform || platform == PlatformHandle()
             ? absl::OkStatus()
             : Error(CL_INVALID_PLATFORM, "the platform is not Cruller's");
}

// The driver prints nothing, so this is where clinfo shows why a GPU is missing.
std::string PlatformVersion() {
  const std::string& problems = GetInventory().problems;
  return absl::StrCat(std::string(kApiVersion), " ", kVersion,
                      problems.empty() ? "" : absl::StrCat(" (", problems, ")"));
}

absl::Status GetPlatformIds(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  if (platforms ? capacity == 0 : !count)
    return Error(CL_INVALID_VALUE, "there is nowhere to put the result");
  if (platforms) *platforms = PlatformHandle();
  if (count) *count = 1;
  return absl::OkStatus();
}

absl::Status GetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t capacity,
                             void* value, size_t* size) {
  RETURN_IF_ERROR(CheckPlatform(platform));
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_PLATFORM_PROFILE:
      return answer.Text(kProfile);
    case CL_PLATFORM_VERSION:
      return answer.Text(PlatformVersion());
    case CL_PLATFORM_NUMERIC_VERSION:
      return answer.Value<cl_version>(kNumericApiVersion);
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
      return answer.Text("Cruller");
    case CL_PLATFORM_EXTENSIONS:
      return answer.Text(JoinNames(Extensions(GetInventory().devices)));
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
      return answer.Array<cl_name_version>(Extensions(GetInventory().devices));
    case CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR:
      return answer.Array<cl_uint>(ImportableTypes(GetInventory().devices));
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
      return answer.Value<cl_ulong>(1);
    case CL_PLATFORM_ICD_SUFFIX_KHR:
      return answer.Text("CRULLER");
    default:
      return UnknownQuery(name);
  }
}

absl::Status GetDeviceIds(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                          cl_device_id* handles, cl_uint* count) {
  RETURN_IF_ERROR(CheckPlatform(platform));
  if (handles ? capacity == 0 : !count)
    return Error(CL_INVALID_VALUE, "there is nowhere to put the result");
  const auto devices = DevicesOfType(type);
  if (count && core::ToErrorCode(devices.status()) == CL_DEVICE_NOT_FOUND) *count = 0;
  RETURN_IF_ERROR(devices.status());
  for (size_t i = 0; handles && i < std::min<size_t>(capacity, devices->size()); ++i) {
    handles[i] = HandleOf<cl_device_id>((*devices)[i]);
  }
  if (count) *count = devices->size();
  return absl::OkStatus();
}

absl::Status UnloadCompiler() {
  core::UnloadCompiler();
  return absl::OkStatus();
}

absl::Status UnloadPlatformCompiler(cl_platform_id platform) {
  return platform == PlatformHandle() ? UnloadCompiler()
                                      : Error(CL_INVALID_PLATFORM, "the platform is not Cruller's");
}

void* CL_API_CALL GetExtensionFunctionAddress(const char* name) {
  for (const auto& [known, function] : AllEntries().extensions) {
    if (name && known == name) return function;
  }
  return nullptr;
}

void* CL_API_CALL GetExtensionFunctionAddressForPlatform(cl_platform_id platform,
                                                         const char* name) {
  return platform == PlatformHandle() ? GetExtensionFunctionAddress(name) : nullptr;
}

}  // namespace

void Initialize(hal::Discovery (*discover)(), std::string compiler_path) {
  discover_devices = discover;
  WatchForForks();
  core::SetCompilerPath(std::move(compiler_path));
}

cl_platform_id PlatformHandle() {
  static const cl_icd_dispatch* first_word = &DispatchTable();
  return reinterpret_cast<cl_platform_id>(&first_word);
}

absl::StatusOr<std::vector<core::Device*>> DevicesOfType(cl_device_type type) {
  constexpr cl_device_type kKnownTypes = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU |
                                         CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR |
                                         CL_DEVICE_TYPE_CUSTOM;
  // As on other drivers, unknown bits beside known ones mean nothing. Programs pass
  // CL_DEVICE_TYPE_ALL through an `int`, which extends its sign, and clear single bits of it.
  if (!(type & kKnownTypes)) {
    return Error(CL_INVALID_DEVICE_TYPE,
                 absl::StrCat("device type 0x", absl::Hex(type), " is unknown"));
  }
  if (!(type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT)))
    return Error(CL_DEVICE_NOT_FOUND, "all of Cruller's devices are GPUs");
  const Inventory& inventory = GetInventory();
  if (inventory.devices.empty()) {
    return core::WithErrorCode(absl::NotFoundError(inventory.problems), CL_DEVICE_NOT_FOUND);
  }
  if (type & CL_DEVICE_TYPE_GPU) return inventory.devices;
  return std::vector{inventory.devices.front()};
}

std::vector<cl_device_id> HandlesOf(std::span<core::Device* const> devices) {
  std::vector<cl_device_id> handles;
  for (const core::Device* device : devices) handles.push_back(HandleOf<cl_device_id>(device));
  return handles;
}

void AddPlatformEntries(Entries& table) {
  SET_ENTRY(table, clGetPlatformIDs, GetPlatformIds);
  SET_EXTENSION(table, clIcdGetPlatformIDsKHR, GetPlatformIds);
  SET_ENTRY(table, clGetPlatformInfo, GetPlatformInfo);
  SET_ENTRY(table, clGetDeviceIDs, GetDeviceIds);
  SET_ENTRY(table, clUnloadCompiler, UnloadCompiler);
  SET_ENTRY(table, clUnloadPlatformCompiler, UnloadPlatformCompiler);
  table.clGetExtensionFunctionAddress = GetExtensionFunctionAddress;
  table.clGetExtensionFunctionAddressForPlatform = GetExtensionFunctionAddressForPlatform;
}

}  // namespace cruller::api
