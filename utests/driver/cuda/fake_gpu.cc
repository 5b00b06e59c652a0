#include "utests/driver/cuda/fake_gpu.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iterator>
#include <type_traits>

#include "absl/strings/match.h"
#include "gtest/gtest.h"

namespace cruller::cuda {
namespace {

FakeGpu* gpu = nullptr;

Result Call(const std::string& name) {
  const std::lock_guard lock(gpu->mutex);
  if (name != "cuInit" && !absl::StartsWith(name, "cuDevice") && !absl::StartsWith(name, "cuCtx")) {
    EXPECT_GT(gpu->context_depth, 0) << name;
  }
  ++gpu->calls[name];
  return gpu->results[name];
}

// A function whose first parameter points to a number makes a handle.
template <typename First, typename... Rest>
Result CallWith(const char* name, First first, Rest...) {
  const std::lock_guard lock(gpu->mutex);
  const Result result = Call(name);
  using Handle = std::remove_pointer_t<First>;
  if constexpr (std::is_pointer_v<First> &&
                (std::is_enum_v<Handle> || std::is_integral_v<Handle>)) {
    if (result == Result::kSuccess) *first = Handle(gpu->calls[name]);
  }
  return result;
}

FakeGpu::Launch LaunchOf(const KernelNode& node) {
  FakeGpu::Launch launch = {node.grid, node.shared_bytes, "", node.function};
  if (node.extra != nullptr) {
    launch.parameters.assign(static_cast<const char*>(node.extra->buffer), *node.extra->size_bytes);
  }
  return launch;
}

void FakeLaunches(Library& library) {
  library.cuLaunchKernel = [](FunctionHandle function, unsigned x, unsigned y, unsigned z, unsigned,
                              unsigned, unsigned, unsigned shared_bytes, StreamHandle, void**,
                              LaunchParameters* extra) {
    const std::lock_guard lock(gpu->mutex);
    gpu->launches.push_back(LaunchOf({function, {x, y, z}, {}, shared_bytes, nullptr, extra}));
    return Call("cuLaunchKernel");
  };
  library.cuGraphAddKernelNode = [](NodeHandle* node, GraphHandle graph, const NodeHandle* after,
                                    size_t count, const KernelNode* kernel) {
    const std::lock_guard lock(gpu->mutex);
    auto& nodes = gpu->graphs[uintptr_t(graph)];
    EXPECT_EQ(count == 0 ? 0 : uintptr_t(*after), nodes.size()) << "it must follow the last node";
    nodes.push_back(LaunchOf(*kernel));
    *node = NodeHandle(nodes.size());
    return Call("cuGraphAddKernelNode");
  };
  library.cuGraphInstantiateWithFlags = [](GraphExecHandle* instance, GraphHandle graph, uint64_t) {
    const Result result = Call("cuGraphInstantiateWithFlags");
    if (result == Result::kSuccess) *instance = GraphExecHandle(graph);
    return result;
  };
  library.cuGraphExecKernelNodeSetParams = [](GraphExecHandle instance, NodeHandle node,
                                              const KernelNode* kernel) {
    const std::lock_guard lock(gpu->mutex);
    gpu->graphs.at(uintptr_t(instance)).at(uintptr_t(node) - 1) = LaunchOf(*kernel);
    return Call("cuGraphExecKernelNodeSetParams");
  };
  library.cuGraphLaunch = [](GraphExecHandle instance, StreamHandle) {
    const std::lock_guard lock(gpu->mutex);
    std::ranges::copy(gpu->graphs.at(uintptr_t(instance)), std::back_inserter(gpu->launches));
    return Call("cuGraphLaunch");
  };
}

}  // namespace

FakeGpu::FakeGpu() {
  gpu = this;
  attributes = {{DeviceAttribute::kComputeCapabilityMajor, 5},
                {DeviceAttribute::kMaxGridX, 1000},
                {DeviceAttribute::kMaxGridY, 10},
                {DeviceAttribute::kMaxGridZ, 10}};
#define CRULLER_FAKE(name, ...) \
  library.name = [](auto... arguments) { return CallWith(#name, arguments...); };
  CRULLER_CUDA_FUNCTIONS(CRULLER_FAKE)
#undef CRULLER_FAKE

  library.cuGetErrorString = [](Result, const char** text) {
    *text = "injected";
    return Result::kSuccess;
  };
  library.cuDeviceGetCount = [](int* count) {
    *count = gpu->device_count;
    return Result::kSuccess;
  };
  library.cuDeviceGetAttribute = [](int* value, DeviceAttribute attribute, DeviceHandle) {
    *value = gpu->attributes[attribute];
    return Result::kSuccess;
  };
  library.cuDriverGetVersion = [](int* version) {
    *version = 12080;
    return Result::kSuccess;
  };
  library.cuDeviceTotalMem = [](size_t* size_bytes, DeviceHandle) {
    *size_bytes = kMemoryBytes;
    return Result::kSuccess;
  };
  library.cuMemHostAlloc = [](void** start, size_t size_bytes, unsigned) {
    *start = gpu->last_pinned = static_cast<char*>(std::malloc(size_bytes));
    return Call("cuMemHostAlloc");
  };
  library.cuMemFreeHost = [](void* start) {
    std::free(start);
    return Call("cuMemFreeHost");
  };
  library.cuModuleLoadDataEx = [](ModuleHandle* module, const void* ptx, unsigned count,
                                  JitOption* options, uintptr_t* values) {
    gpu->modules.emplace_back(static_cast<const char*>(ptx));
    const size_t log = std::find(options, options + count, JitOption::kErrorLog) - options;
    std::ranges::copy(kCompilerError, std::bit_cast<char*>(values[log]));
    return CallWith("cuModuleLoadDataEx", module);
  };
  library.cuCtxCreate = [](ContextHandle* context, unsigned, DeviceHandle) {
    const Result result = CallWith("cuCtxCreate", context);
    gpu->context_depth += result == Result::kSuccess;
    return result;
  };
  library.cuCtxPushCurrent = [](ContextHandle) {
    ++gpu->context_depth;
    return Result::kSuccess;
  };
  library.cuCtxPopCurrent = [](ContextHandle*) {
    --gpu->context_depth;
    return Result::kSuccess;
  };
  library.cuTexObjectCreate = [](TextureHandle* texture, const ResourceDescriptor*,
                                 const TextureDescriptor* descriptor, const void*) {
    gpu->textures.push_back(*descriptor);
    return CallWith("cuTexObjectCreate", texture);
  };
  library.cuFuncGetAttribute = [](int* value, FunctionAttribute attribute, FunctionHandle) {
    *value = attribute == FunctionAttribute::kLocalBytes ? gpu->private_bytes : 1;
    return Call("cuFuncGetAttribute");
  };
  library.now = [] {
    const std::lock_guard lock(gpu->mutex);
    return std::chrono::steady_clock::time_point(gpu->time += gpu->tick);
  };
  FakeLaunches(library);
}

}  // namespace cruller::cuda
