// What the API tests share beyond the harness.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "conformance/harness/harness.h"
#include "conformance/harness/model.h"

// The last three arguments of an enqueue that waits for nothing and gives no event.
#define NO_EVENTS 0, nullptr, nullptr

// A function that an extension's header declares, or null.
#define EXTENSION_FUNCTION(name)       \
  reinterpret_cast<decltype(&(name))>( \
      clGetExtensionFunctionAddressForPlatform(ThePlatform(), #name))

namespace cruller::conformance {

// An extension's function whose declaration differs between versions of the headers.
template <typename Signature>
Signature* Extension(const char* name) {
  void* const function = clGetExtensionFunctionAddressForPlatform(ThePlatform(), name);
  if (function == nullptr) throw std::runtime_error(std::string("the driver lacks ") + name);
  return reinterpret_cast<Signature*>(function);
}

// Calls a function that creates an object, with its error code as the last argument.
template <typename Function, typename... Arguments>
auto Create(Function function, const Arguments&... arguments) {
  cl_int creating = CL_SUCCESS;
  const auto result = function(arguments..., &creating);
  CHECK_CL(creating);
  return result;
}

// The error code of such a call, which must then give null.
template <typename Function, typename... Arguments>
cl_int CreationError(Function function, const Arguments&... arguments) {
  cl_int code = CL_SUCCESS;
  if (function(arguments..., &code) != nullptr) throw std::runtime_error("the call succeeded");
  return code;
}

template <typename T, typename Function, typename... Arguments>
T Query(Function function, const Arguments&... arguments) {
  T value{};
  CHECK_CL(function(arguments..., sizeof(T), &value, nullptr));
  return value;
}

inline cl_int StatusOf(cl_event event) {
  return Query<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

inline Queue MakeQueue(cl_command_queue_properties flags = 0) {
  return Queue(Create(clCreateCommandQueue, TheContext(), TheDevice(), flags));
}

inline Event MakeUserEvent() { return Event(Create(clCreateUserEvent, TheContext())); }

inline Program MakeProgram(const std::string& source, cl_context context = TheContext()) {
  const char* text = source.c_str();
  return Program(Create(clCreateProgramWithSource, context, 1, &text, nullptr));
}

// Enqueues a fill of one integer.
inline Event Store(cl_command_queue queue, cl_mem buffer, size_t index, cl_int value,
                   const std::vector<cl_event>& after = {}) {
  Event event;
  CHECK_CL(clEnqueueFillBuffer(queue, buffer, &value, sizeof(value), index * sizeof(value),
                               sizeof(value), after.size(), after.empty() ? nullptr : after.data(),
                               event.out()));
  return event;
}

// Puts `absent` along the axes that an image of this type lacks.
inline Size3 Clip(Size3 size, cl_mem_object_type type, size_t absent) {
  std::fill(size.begin() + AxisCount(type), size.end(), absent);
  return size;
}

inline constexpr cl_mem_properties kDeviceListProperty = 0x2051;  // Headers differ on its name.

inline constexpr char kAddSource[] =
    "kernel void add(global int* data, int amount) { data[get_global_id(0)] += amount; }";

// A kernel of `kAddSource`, from a program that is built once.
inline Kernel MakeAddKernel() {
  static const cl_program program = [] {
    const Program built = BuildProgram(kAddSource);
    CHECK_CL(clRetainProgram(built));
    return built.get();
  }();
  return MakeKernel(program, "add");
}

}  // namespace cruller::conformance
