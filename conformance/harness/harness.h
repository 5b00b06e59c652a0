// What every suite needs: the device under test, owned handles, checked calls and random data.
//
// A helper that fails throws, which fails the running test with the call and its error code.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace cruller::conformance {

using Bytes = std::vector<uint8_t>;
using Size3 = std::array<size_t, 3>;

void Check(cl_int code, const char* call, const char* file, int line);
#define CHECK_CL(...) ::cruller::conformance::Check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

// Owns one reference, and converts to the raw handle.
template <typename T, cl_int (*Release)(T)>
class Handle {
 public:
  Handle() = default;
  explicit Handle(T handle) : handle_(handle) {}
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Handle() {
    if (handle_ != nullptr) Release(handle_);
  }

  operator T() const { return handle_; }
  T get() const { return handle_; }
  // For a call that takes a list of one.
  const T* list() const { return &handle_; }
  // For a call that returns a handle through a pointer.
  T* out() { return &(*this = Handle()).handle_; }

 private:
  T handle_ = nullptr;
};

using Context = Handle<cl_context, clReleaseContext>;
using Event = Handle<cl_event, clReleaseEvent>;
using Kernel = Handle<cl_kernel, clReleaseKernel>;
using Memory = Handle<cl_mem, clReleaseMemObject>;
using Program = Handle<cl_program, clReleaseProgram>;
using Queue = Handle<cl_command_queue, clReleaseCommandQueue>;
using Sampler = Handle<cl_sampler, clReleaseSampler>;

// The devices of every platform, in the ICD loader's order.
std::vector<cl_device_id> AllDevices();
// Makes another than the first of those the device under test, before anything has used it.
void SelectDevice(size_t index);

// The device under test, with one context and one in-order queue for all tests.
cl_platform_id ThePlatform();
cl_device_id TheDevice();
cl_context TheContext();
cl_command_queue TheQueue();

std::string DeviceText(cl_device_info name);
bool HasExtension(const std::string& name);
template <typename T>
T DeviceValue(cl_device_info name) {
  T value{};
  CHECK_CL(clGetDeviceInfo(TheDevice(), name, sizeof(T), &value, nullptr));
  return value;
}

// A sequence that depends only on `--seed` and the running test's name.
class Random {
 public:
  Random();
  uint64_t Next();
  size_t Below(size_t bound) { return Next() % bound; }
  size_t Between(size_t lowest, size_t highest) { return lowest + Below(highest - lowest + 1); }
  float Real(float lowest, float highest);
  Bytes Data(size_t size_bytes);

 private:
  uint64_t state_;
};

Memory MakeBuffer(size_t size_bytes, const void* data = nullptr);
template <typename T>
Memory MakeBuffer(const std::vector<T>& data) {
  return MakeBuffer(data.size() * sizeof(T), data.data());
}
template <typename T = uint8_t>
std::vector<T> ReadBuffer(cl_mem buffer, size_t count) {
  std::vector<T> data(count);
  CHECK_CL(clEnqueueReadBuffer(TheQueue(), buffer, CL_TRUE, 0, count * sizeof(T), data.data(), 0,
                               nullptr, nullptr));
  return data;
}

// A failure carries the build log.
Program BuildProgram(const std::string& source, const std::string& options = "");
std::string BuildLog(cl_program program);
Kernel MakeKernel(cl_program program, const std::string& name);

// As an argument, this many bytes of local memory.
struct LocalMemory {
  size_t size_bytes;
};

// Sets all the arguments from values, handles and `LocalMemory`.
template <typename... Arguments>
void SetArguments(cl_kernel kernel, const Arguments&... arguments) {
  cl_uint index = 0;
  const auto set = [&]<typename T>(const T& argument) {
    if constexpr (std::is_same_v<T, LocalMemory>) {
      CHECK_CL(clSetKernelArg(kernel, index++, argument.size_bytes, nullptr));
    } else {
      CHECK_CL(clSetKernelArg(kernel, index++, sizeof(T), &argument));
    }
  };
  (set(arguments), ...);
}

void Launch(cl_kernel kernel, const std::vector<size_t>& global_size,
            const std::vector<size_t>& group_size = {},
            const std::vector<size_t>& global_offset = {});

}  // namespace cruller::conformance
