// Translates between the application's handles and the core's objects.
#pragma once

#include <CL/cl_ext_newer.h>
#include <CL/cl_icd.h>

#include <memory>
#include <type_traits>

#include "absl/status/statusor.h"
#include "driver/api/handle_pool.h"
#include "driver/core/error.h"

namespace cruller::core {
class CommandBuffer;
class Context;
class Device;
class Event;
class Kernel;
class Memory;
class Program;
class Queue;
class Sampler;
struct RecordedLaunch;
}  // namespace cruller::core

namespace cruller::api {

using core::Error;

const cl_icd_dispatch& DispatchTable();

template <typename T, cl_int kCode>
struct HandleKindOf {
  using Object = T;
  static constexpr cl_int kInvalid = kCode;
};

template <typename Handle>
struct HandleKind;
// clang-format off
template <> struct HandleKind<cl_device_id> : HandleKindOf<core::Device, CL_INVALID_DEVICE> {};
template <> struct HandleKind<cl_context> : HandleKindOf<core::Context, CL_INVALID_CONTEXT> {};
template <> struct HandleKind<cl_command_queue> : HandleKindOf<core::Queue, CL_INVALID_COMMAND_QUEUE> {};
template <> struct HandleKind<cl_mem> : HandleKindOf<core::Memory, CL_INVALID_MEM_OBJECT> {};
template <> struct HandleKind<cl_sampler> : HandleKindOf<core::Sampler, CL_INVALID_SAMPLER> {};
template <> struct HandleKind<cl_program> : HandleKindOf<core::Program, CL_INVALID_PROGRAM> {};
template <> struct HandleKind<cl_kernel> : HandleKindOf<core::Kernel, CL_INVALID_KERNEL> {};
template <> struct HandleKind<cl_event> : HandleKindOf<core::Event, CL_INVALID_EVENT> {};
template <> struct HandleKind<cl_command_buffer_khr> : HandleKindOf<core::CommandBuffer, CL_INVALID_COMMAND_BUFFER_KHR> {};
template <> struct HandleKind<cl_mutable_command_khr> : HandleKindOf<core::RecordedLaunch, CL_INVALID_MUTABLE_COMMAND_KHR> {};
// clang-format on

template <typename Handle>
using ObjectOf = typename HandleKind<Handle>::Object;

template <typename Handle>
HandlePool& Pool() {
  static HandlePool* const pool = new HandlePool(DispatchTable());
  return *pool;
}

// Null for a handle that is null, released or of another type.
template <typename Handle>
ObjectOf<Handle>* Find(Handle handle) {
  return static_cast<ObjectOf<Handle>*>(Pool<Handle>().Find(handle));
}

inline constexpr char kBadHandle[] = "the handle is null, released or of another type";

// Declares `name`, a reference to the handle's object, or returns the error for its type.
#define LOOK_UP(name, handle)                                                       \
  auto* const name##_or_null = ::cruller::api::Find(handle);                        \
  if (!name##_or_null)                                                              \
    return Error(HandleKind<std::decay_t<decltype(handle)>>::kInvalid, kBadHandle); \
  [[maybe_unused]] auto& name = *name##_or_null

// Null for null.
template <typename Handle>
Handle HandleOf(const ObjectOf<Handle>* object) {
  return object ? static_cast<Handle>(object->handle()) : nullptr;
}

// Hands a new object to the application.
template <typename Handle>
Handle Publish(const std::shared_ptr<ObjectOf<Handle>>& object) {
  Pool<Handle>().Attach(*object);
  Pool<Handle>().Retain(*object);
  return HandleOf<Handle>(object.get());
}

template <typename Handle>
absl::Status Retain(Handle handle) {
  LOOK_UP(object, handle);
  return Pool<Handle>().Retain(object)
             ? absl::OkStatus()
             : Error(HandleKind<Handle>::kInvalid, "the handle is released");
}

template <typename Handle>
absl::Status Release(Handle handle) {
  LOOK_UP(object, handle);
  return Pool<Handle>().Release(object)
             ? absl::OkStatus()
             : Error(HandleKind<Handle>::kInvalid, "the handle is released");
}

// For a handle that has been looked up.
template <typename Handle>
cl_uint ReferenceCount(Handle handle) {
  return Pool<Handle>().ReferenceCount(*Find(handle));
}

}  // namespace cruller::api
