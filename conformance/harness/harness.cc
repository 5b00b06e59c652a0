#include "conformance/harness/harness.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace cruller::conformance {

void Check(cl_int code, const char* call, const char* file, int line) {
  if (code == CL_SUCCESS) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + call + " gave " +
                           std::to_string(code));
}

std::vector<cl_device_id> AllDevices() {
  cl_uint count = 0;
  CHECK_CL(clGetPlatformIDs(0, nullptr, &count));
  std::vector<cl_platform_id> platforms(count);
  CHECK_CL(clGetPlatformIDs(count, platforms.data(), nullptr));
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    devices.resize(devices.size() + count);
    CHECK_CL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, &devices.end()[-ptrdiff_t{count}],
                            nullptr));
  }
  return devices;
}

static size_t selected_index = 0;

void SelectDevice(size_t index) { selected_index = index; }

cl_platform_id ThePlatform() { return DeviceValue<cl_platform_id>(CL_DEVICE_PLATFORM); }

cl_device_id TheDevice() {
  const std::vector<cl_device_id> devices = AllDevices();
  if (selected_index < devices.size()) return devices[selected_index];
  throw std::runtime_error("the drivers list " + std::to_string(devices.size()) + " devices");
}

cl_context TheContext() {
  static const cl_context context = [] {
    const cl_device_id device = TheDevice();
    cl_int creating_context = CL_SUCCESS;
    cl_context made = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &creating_context);
    CHECK_CL(creating_context);
    return made;
  }();
  return context;
}

cl_command_queue TheQueue() {
  static const cl_command_queue queue = [] {
    cl_int creating_queue = CL_SUCCESS;
    cl_command_queue made = clCreateCommandQueue(TheContext(), TheDevice(), 0, &creating_queue);
    CHECK_CL(creating_queue);
    return made;
  }();
  return queue;
}

std::string DeviceText(cl_device_info name) {
  size_t size = 0;
  CHECK_CL(clGetDeviceInfo(TheDevice(), name, 0, nullptr, &size));
  std::string text(size, '\0');
  CHECK_CL(clGetDeviceInfo(TheDevice(), name, size, text.data(), nullptr));
  return text.c_str();
}

bool HasExtension(const std::string& name) {
  return (" " + DeviceText(CL_DEVICE_EXTENSIONS) + " ").find(" " + name + " ") != std::string::npos;
}

// SplitMix64.
uint64_t Random::Next() {
  uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
  return mixed ^ mixed >> 31;
}

float Random::Real(float lowest, float highest) {
  return lowest + (highest - lowest) * (static_cast<float>(Next() >> 40) * 0x1p-24f);
}

Bytes Random::Data(size_t size_bytes) {
  Bytes data(size_bytes + sizeof(uint64_t));
  for (size_t at = 0; at < size_bytes; at += sizeof(uint64_t)) {
    const uint64_t word = Next();
    std::memcpy(&data[at], &word, sizeof(word));
  }
  data.resize(size_bytes);
  return data;
}

Memory MakeBuffer(size_t size_bytes, const void* data) {
  cl_int creating_buffer = CL_SUCCESS;
  Memory buffer(clCreateBuffer(TheContext(), data ? CL_MEM_COPY_HOST_PTR : 0, size_bytes,
                               const_cast<void*>(data), &creating_buffer));
  CHECK_CL(creating_buffer);
  return buffer;
}

std::string BuildLog(cl_program program) {
  size_t size = 0;
  CHECK_CL(clGetProgramBuildInfo(program, TheDevice(), CL_PROGRAM_BUILD_LOG, 0, nullptr, &size));
  std::string log(size, '\0');
  CHECK_CL(
      clGetProgramBuildInfo(program, TheDevice(), CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr));
  return log.c_str();
}

Program BuildProgram(const std::string& source, const std::string& options) {
  const char* text = source.c_str();
  cl_int creating_program = CL_SUCCESS;
  Program program(clCreateProgramWithSource(TheContext(), 1, &text, nullptr, &creating_program));
  CHECK_CL(creating_program);
  if (const cl_int code = clBuildProgram(program, 0, nullptr, options.c_str(), nullptr, nullptr)) {
    throw std::runtime_error("the build gave " + std::to_string(code) + ":\n" + BuildLog(program));
  }
  return program;
}

Kernel MakeKernel(cl_program program, const std::string& name) {
  cl_int creating_kernel = CL_SUCCESS;
  Kernel kernel(clCreateKernel(program, name.c_str(), &creating_kernel));
  CHECK_CL(creating_kernel);
  return kernel;
}

void Launch(cl_kernel kernel, const std::vector<size_t>& global_size,
            const std::vector<size_t>& group_size, const std::vector<size_t>& global_offset) {
  const auto or_null = [](const std::vector<size_t>& sizes) {
    return sizes.empty() ? nullptr : sizes.data();
  };
  CHECK_CL(clEnqueueNDRangeKernel(TheQueue(), kernel, global_size.size(), or_null(global_offset),
                                  global_size.data(), or_null(group_size), 0, nullptr, nullptr));
}

}  // namespace cruller::conformance
