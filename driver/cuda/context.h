// A CUDA context, and ownership of the objects in it.
#pragma once

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "driver/cuda/libcuda.h"

namespace cruller::cuda {

// The device's own context, so that an application that also uses CUDA cannot reset it.
class Context {
 public:
  static absl::StatusOr<std::unique_ptr<Context>> Create(const Library& library,
                                                         DeviceHandle device);
  Context(const Context&) = delete;
  ~Context();

  // Makes the context current on this thread, and restores the application's when it ends.
  class Scope {
   public:
    explicit Scope(const Context& context)
        : library_(context.library_),
          is_pushed_(library_.cuCtxPushCurrent(context.handle_) == Result::kSuccess) {}
    Scope(const Scope&) = delete;
    ~Scope() {
      ContextHandle popped;
      if (is_pushed_) library_.cuCtxPopCurrent(&popped);
    }

   private:
    const Library& library_;
    const bool is_pushed_;
  };

  const Library& library() const { return library_; }
  ContextHandle handle() const { return handle_; }
  // For preparing new resources, without waiting behind a queue's commands.
  StreamHandle setup_stream() const { return setup_stream_; }

 private:
  explicit Context(const Library& library) : library_(library) {}

  const Library library_;
  ContextHandle handle_ = {};
  StreamHandle setup_stream_ = {};
};

// Owns a handle, which the library's function `kDestroy` releases.
template <typename Handle, Result (*Library::*kDestroy)(Handle)>
class Owned {
 public:
  explicit Owned(const Context& context) : context_(context) {}
  Owned(Owned&& other) noexcept
      : context_(other.context_), handle_(std::exchange(other.handle_, {})) {}
  ~Owned() {
    if (handle_ == Handle{}) return;
    const Context::Scope scope(context_);
    (context_.library().*kDestroy)(handle_);
  }

  Handle get() const { return handle_; }
  // Where the function that creates the object stores its handle.
  Handle* receive() { return &handle_; }

 private:
  const Context& context_;
  Handle handle_ = {};
};

using OwnedEvent = Owned<EventHandle, &Library::cuEventDestroy>;

// Records a new event in `stream`. The context must be current.
absl::StatusOr<OwnedEvent> RecordEvent(const Context& context, StreamHandle stream, unsigned flags);

}  // namespace cruller::cuda
