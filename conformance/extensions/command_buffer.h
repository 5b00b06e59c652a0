// Owns a command buffer of cl_khr_command_buffer 0.9.8, and records commands in it.
#pragma once

#include <CL/cl_ext_newer.h>

#include <vector>

#include "conformance/api/helpers.h"

namespace cruller::conformance {

class CommandBuffer {
 public:
  explicit CommandBuffer(cl_command_queue queue = TheQueue(), cl_properties flags = 0) {
    const cl_properties properties[] = {CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0};
    using Function =
        cl_command_buffer_khr(cl_uint, const cl_command_queue*, const cl_properties*, cl_int*);
    handle_ = Create(Extension<Function>("clCreateCommandBufferKHR"), 1, &queue, properties);
  }
  CommandBuffer(const CommandBuffer&) = delete;
  ~CommandBuffer() { release_(handle_); }

  cl_command_buffer_khr get() const { return handle_; }

  // Calls clCommandNAMEKHR with the arguments that are its own, which must have their exact types.
  template <typename... Arguments>
  cl_int TryRecord(const std::string& name, cl_mutable_command_khr* command,
                   Arguments... arguments) const {
    using Function =
        cl_int(cl_command_buffer_khr, cl_command_queue, const cl_properties*, Arguments..., cl_uint,
               const cl_sync_point_khr*, cl_sync_point_khr*, cl_mutable_command_khr*);
    return Extension<Function>(("clCommand" + name + "KHR").c_str())(
        handle_, nullptr, nullptr, arguments..., 0, nullptr, nullptr, command);
  }

  cl_mutable_command_khr Launch(cl_kernel kernel, const std::vector<size_t>& size) const {
    const size_t* const none = nullptr;
    cl_mutable_command_khr command = nullptr;
    CHECK_CL(TryRecord("NDRangeKernel", &command, kernel, cl_uint(size.size()), none, size.data(),
                       none));
    return command;
  }

  void Finalize() const {
    CHECK_CL(Extension<cl_int(cl_command_buffer_khr)>("clFinalizeCommandBufferKHR")(handle_));
  }

  cl_int TryEnqueue(const std::vector<cl_event>& after = {}, cl_event* event = nullptr) const {
    return enqueue_(0, nullptr, handle_, after.size(), after.empty() ? nullptr : after.data(),
                    event);
  }
  void Enqueue() const { CHECK_CL(TryEnqueue()); }

  cl_int TryUpdate(const std::vector<cruller_mutable_dispatch_config>& configs) const {
    std::vector<const void*> pointers;
    pointers.reserve(configs.size());
    for (const auto& config : configs) pointers.push_back(&config);
    const std::vector<cl_uint> types(configs.size());
    using Function = cl_int(cl_command_buffer_khr, cl_uint, const cl_uint*, const void**);
    return Extension<Function>("clUpdateMutableCommandsKHR")(handle_, types.size(), types.data(),
                                                             pointers.data());
  }

 private:
  using EnqueueFunction = cl_int(cl_uint, cl_command_queue*, cl_command_buffer_khr, cl_uint,
                                 const cl_event*, cl_event*);

  EnqueueFunction* const enqueue_ = Extension<EnqueueFunction>("clEnqueueCommandBufferKHR");
  cl_int (*const release_)(cl_command_buffer_khr) =
      Extension<cl_int(cl_command_buffer_khr)>("clReleaseCommandBufferKHR");
  cl_command_buffer_khr handle_;
};

}  // namespace cruller::conformance
