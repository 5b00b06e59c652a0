// The part of the CUDA driver API that the device uses, declared here so that the build needs no
// toolkit. Every entry point is in drivers since CUDA 11.4.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace cruller::cuda {

enum class Result : int {
  kSuccess = 0,
  kOutOfMemory = 2,
  kDeinitialized = 4,
  kStubLibrary = 34,
  kNoDevice = 100,
  kEccUncorrectable = 214,
  kInvalidPtx = 218,
  kNvlinkUncorrectable = 220,
  kContained = 226,
  kNotReady = 600,
  kIllegalAddress = 700,
  kLaunchOutOfResources = 701,
  kLaunchTimeout = 702,
  kContextIsDestroyed = 709,
  kAssert = 710,
  kHostMemoryAlreadyRegistered = 712,
  kHardwareStackError = 714,
  kIllegalInstruction = 715,
  kMisalignedAddress = 716,
  kInvalidAddressSpace = 717,
  kInvalidPc = 718,
  kLaunchFailed = 719,
  kNotSupported = 801,
};

using DeviceHandle = int;
using DeviceAddress = uint64_t;
enum class ContextHandle : uintptr_t {};
enum class StreamHandle : uintptr_t {};
enum class GraphHandle : uintptr_t {};
enum class GraphExecHandle : uintptr_t {};
enum class NodeHandle : uintptr_t {};
enum class EventHandle : uintptr_t {};
enum class ModuleHandle : uintptr_t {};
enum class FunctionHandle : uintptr_t {};
enum class ArrayHandle : uintptr_t {};
enum class TextureHandle : uint64_t {};
enum class SurfaceHandle : uint64_t {};

enum class DeviceAttribute : int {
  kMaxThreadsPerBlock = 1,
  kMaxBlockX = 2,
  kMaxBlockY = 3,
  kMaxBlockZ = 4,
  kMaxGridX = 5,
  kMaxGridY = 6,
  kMaxGridZ = 7,
  kMaxSharedBytesPerBlock = 8,
  kMaxRegistersPerBlock = 12,
  kClockKhz = 13,
  kTextureAlignment = 14,
  kMultiprocessorCount = 16,
  kHasWatchdog = 17,
  kIsIntegrated = 18,
  kComputeMode = 20,
  kMaxTexture2dWidth = 22,
  kMaxTexture2dHeight = 23,
  kMaxTexture3dWidth = 24,
  kMaxTexture3dHeight = 25,
  kMaxTexture3dDepth = 26,
  kMaxTexture2dLayeredWidth = 27,
  kMaxTexture2dLayeredHeight = 28,
  kMaxTexture2dLayeredLayers = 29,
  kPciBus = 33,
  kPciDevice = 34,
  kL2CacheBytes = 38,
  kCopyEngineCount = 40,
  kPciDomain = 50,
  kTexturePitchAlignment = 51,
  kMaxSurface2dWidth = 56,
  kMaxSurface2dHeight = 57,
  kMaxSurface3dWidth = 58,
  kMaxSurface3dHeight = 59,
  kMaxSurface3dDepth = 60,
  kMaxSurface2dLayeredWidth = 63,
  kMaxSurface2dLayeredHeight = 64,
  kMaxSurface2dLayeredLayers = 65,
  kMaxTexture1dLinearWidth = 69,
  kMaxTexture2dLinearWidth = 70,
  kMaxTexture2dLinearHeight = 71,
  kComputeCapabilityMajor = 75,
  kComputeCapabilityMinor = 76,
  kMaxSharedBytesPerBlockOnRequest = 97,
};
inline constexpr int kComputeModeProhibited = 2;

enum class FunctionAttribute : int {
  kMaxThreadsPerBlock = 0,
  kStaticSharedBytes = 1,
  kLocalBytes = 3,
  kRegisters = 4,
  kMaxDynamicSharedBytes = 8,
};
enum class JitOption : int {
  kMaxRegisters = 0,
  kInfoLog = 3,
  kInfoLogBytes = 4,
  kErrorLog = 5,
  kErrorLogBytes = 6,
  kOptimizationLevel = 7,
  kVerbose = 12,
};

// CUDA's own waits sleep. They are then slower to end, but no command relies on one.
inline constexpr unsigned kContextBlockingWaits = 0x04;
inline constexpr unsigned kContextMapHost = 0x08;
// Keeps private memory once it has grown, where the default would reallocate it for each launch.
inline constexpr unsigned kContextKeepLocalMemory = 0x10;
inline constexpr unsigned kStreamNonBlocking = 0x01;
inline constexpr unsigned kEventDisableTiming = 0x02;
inline constexpr unsigned kPinnedPortable = 0x01;
inline constexpr unsigned kPinnedMapped = 0x02;

// The `extra` list of a launch that passes its parameters as one buffer.
struct LaunchParameters {
  uintptr_t buffer_key = 1;
  const void* buffer = nullptr;
  uintptr_t size_key = 2;
  const size_t* size_bytes = nullptr;
  uintptr_t end = 0;
};

// A launch in a graph. This is the first version of the structure.
struct KernelNode {
  FunctionHandle function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** parameters;
  LaunchParameters* extra;
};
static_assert(sizeof(KernelNode) == 56);

enum class ArrayFormat : int {
  kUint8 = 0x01,
  kUint16 = 0x02,
  kUint32 = 0x03,
  kSint8 = 0x08,
  kSint16 = 0x09,
  kSint32 = 0x0A,
  kHalf = 0x10,
  kFloat = 0x20,
};

struct ArrayDescriptor {
  static constexpr unsigned kLayered = 0x01;
  static constexpr unsigned kSurfaceAccess = 0x02;

  size_t width_texels;
  size_t height_texels;
  size_t depth_texels;  // Layers if layered; 0 for a 2D array.
  ArrayFormat format;
  unsigned channel_count;
  unsigned flags;
};

// A C union of one structure for each type. Their common start lets one structure stand for all.
struct ResourceDescriptor {
  enum class Type : int { kArray = 0, kLinear = 2, kPitched = 3 };

  Type type;
  uint64_t array_or_address;
  ArrayFormat format;
  unsigned channel_count;
  size_t width;  // Bytes if linear, texels if pitched.
  size_t height_texels;
  size_t row_pitch_bytes;
  std::array<int, 22> reserved;
  unsigned flags;
};
static_assert(sizeof(ResourceDescriptor) == 144);

struct TextureDescriptor {
  enum class AddressMode : int { kWrap = 0, kClamp = 1, kMirror = 2, kBorder = 3 };
  enum class Filter : int { kPoint = 0, kLinear = 1 };
  static constexpr unsigned kReadAsInteger = 0x01;
  static constexpr unsigned kNormalizedCoordinates = 0x02;
  static constexpr unsigned kSrgb = 0x10;

  std::array<AddressMode, 3> address_modes;
  Filter filter;
  unsigned flags;
  unsigned max_anisotropy;
  Filter mipmap_filter;
  float mipmap_bias;
  float min_mipmap_level;
  float max_mipmap_level;
  std::array<float, 4> border_color;
  std::array<int, 12> reserved;
};
static_assert(sizeof(TextureDescriptor) == 104);

// X(name, the suffix of the symbol with this signature, parameters...)
// clang-format off
#define CRULLER_CUDA_FUNCTIONS(X)                                                                  \
  X(cuInit, "", unsigned flags)                                                                    \
  X(cuDriverGetVersion, "", int*)                                                                  \
  X(cuGetErrorString, "", Result, const char**)                                                    \
  X(cuDeviceGetCount, "", int*)                                                                    \
  X(cuDeviceGet, "", DeviceHandle*, int ordinal)                                                   \
  X(cuDeviceGetName, "", char*, int size_bytes, DeviceHandle)                                      \
  X(cuDeviceGetUuid, "", std::array<uint8_t, 16>*, DeviceHandle)                                   \
  X(cuDeviceGetAttribute, "", int*, DeviceAttribute, DeviceHandle)                                 \
  X(cuDeviceTotalMem, "_v2", size_t*, DeviceHandle)                                                \
  X(cuCtxCreate, "_v2", ContextHandle*, unsigned flags, DeviceHandle)                              \
  X(cuCtxDestroy, "_v2", ContextHandle)                                                            \
  X(cuCtxPushCurrent, "_v2", ContextHandle)                                                        \
  X(cuCtxPopCurrent, "_v2", ContextHandle*)                                                        \
  X(cuCtxEnablePeerAccess, "", ContextHandle peer, unsigned flags)                                 \
  X(cuMemAlloc, "_v2", DeviceAddress*, size_t size_bytes)                                          \
  X(cuMemFree, "_v2", DeviceAddress)                                                               \
  X(cuMemHostAlloc, "", void**, size_t size_bytes, unsigned flags)                                 \
  X(cuMemFreeHost, "", void*)                                                                      \
  X(cuMemHostGetDevicePointer, "_v2", DeviceAddress*, void*, unsigned flags)                       \
  X(cuMemHostRegister, "_v2", void*, size_t size_bytes, unsigned flags)                            \
  X(cuMemHostUnregister, "", void*)                                                                \
  X(cuMemsetD8Async, "", DeviceAddress, unsigned char, size_t size_bytes, StreamHandle)            \
  X(cuMemcpyAsync, "", DeviceAddress to, DeviceAddress from, size_t size_bytes, StreamHandle)      \
  X(cuMemcpyHtoDAsync, "_v2", DeviceAddress, const void*, size_t size_bytes, StreamHandle)         \
  X(cuArray3DCreate, "_v2", ArrayHandle*, const ArrayDescriptor*)                                  \
  X(cuArrayDestroy, "", ArrayHandle)                                                               \
  X(cuSurfObjectCreate, "", SurfaceHandle*, const ResourceDescriptor*)                             \
  X(cuSurfObjectDestroy, "", SurfaceHandle)                                                        \
  X(cuTexObjectCreate, "", TextureHandle*, const ResourceDescriptor*, const TextureDescriptor*,    \
    const void* view)                                                                              \
  X(cuTexObjectDestroy, "", TextureHandle)                                                         \
  X(cuModuleLoadDataEx, "", ModuleHandle*, const void* image, unsigned option_count, JitOption*,   \
    uintptr_t* values)                                                                             \
  X(cuModuleUnload, "", ModuleHandle)                                                              \
  X(cuModuleGetFunction, "", FunctionHandle*, ModuleHandle, const char* name)                      \
  X(cuFuncGetAttribute, "", int*, FunctionAttribute, FunctionHandle)                               \
  X(cuFuncSetAttribute, "", FunctionHandle, FunctionAttribute, int)                                \
  X(cuStreamCreate, "", StreamHandle*, unsigned flags)                                             \
  X(cuStreamCreateWithPriority, "", StreamHandle*, unsigned flags, int priority)                   \
  X(cuGraphCreate, "", GraphHandle*, unsigned flags)                                               \
  X(cuGraphAddKernelNode, "", NodeHandle*, GraphHandle, const NodeHandle* dependencies,            \
    size_t dependency_count, const KernelNode*)                                                    \
  X(cuGraphExecKernelNodeSetParams, "", GraphExecHandle, NodeHandle, const KernelNode*)            \
  X(cuGraphInstantiateWithFlags, "", GraphExecHandle*, GraphHandle, uint64_t flags)                \
  X(cuGraphDestroy, "", GraphHandle)                                                               \
  X(cuGraphExecDestroy, "", GraphExecHandle)                                                       \
  X(cuGraphLaunch, "", GraphExecHandle, StreamHandle)                                              \
  X(cuStreamDestroy, "_v2", StreamHandle)                                                          \
  X(cuStreamSynchronize, "", StreamHandle)                                                         \
  X(cuStreamWaitEvent, "", StreamHandle, EventHandle, unsigned flags)                              \
  X(cuLaunchKernel, "", FunctionHandle, unsigned grid_x, unsigned grid_y, unsigned grid_z,         \
    unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, StreamHandle,     \
    void** parameters, LaunchParameters* extra)                                                    \
  X(cuEventCreate, "", EventHandle*, unsigned flags)                                               \
  X(cuEventDestroy, "_v2", EventHandle)                                                            \
  X(cuEventRecord, "", EventHandle, StreamHandle)                                                  \
  X(cuEventQuery, "", EventHandle)                                                                 \
  X(cuEventElapsedTime, "", float* milliseconds, EventHandle start, EventHandle end)
// clang-format on

struct Library {
  // Fails with kNotFound on a machine without NVIDIA's driver. The library is never unloaded.
  static absl::StatusOr<Library> Load();

  // libcuda tears itself down as the process exits, and crashes any thread that is still using it.
  // After this, an exit first waits for the calls in progress, and makes later ones fail. Call it
  // once a context exists, so that it comes before libcuda's own exit handlers.
  static void CloseAtExit();

  // The status that the device interface asks for, for a result of the function `name`.
  absl::Status ToStatus(Result result, const char* name) const;

  // The clock by which streams find bursts. A fake library has its own.
  std::chrono::steady_clock::time_point (*now)() = std::chrono::steady_clock::now;

#define CRULLER_DECLARE(name, suffix, ...) Result (*name)(__VA_ARGS__) = nullptr;
  CRULLER_CUDA_FUNCTIONS(CRULLER_DECLARE)
#undef CRULLER_DECLARE
};

// Calls a function of a `Library`, and gives an absl::Status.
#define CUDA_CALL(library, name, ...) (library).ToStatus((library).name(__VA_ARGS__), #name)

}  // namespace cruller::cuda
