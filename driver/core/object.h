// The base of everything for which an application can hold a handle.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>
#include "support/mutex.h"

namespace cruller::core {

class Object : public std::enable_shared_from_this<Object> {
 public:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  // A handle is opaque here. It lasts as long as the object, whoever holds that.
  void* handle() const { return handle_.get(); }
  void set_handle(Handle handle) { handle_ = std::move(handle); }

 protected:
  Object() = default;
  ~Object() = default;

 private:
  Handle handle_{nullptr, nullptr};
};

template <typename T>
std::shared_ptr<T> Share(T& object) {
  return std::static_pointer_cast<T>(object.shared_from_this());
}

// Calls what was added, last first, when it is destroyed.
class DestructorCallbacks {
 public:
  ~DestructorCallbacks() {
    for (auto it = callbacks_.rbegin(); it != callbacks_.rend(); ++it) (*it)();
  }
  void Add(std::function<void()> callback) {
    const std::lock_guard lock(mutex_);
    callbacks_.push_back(std::move(callback));
  }

 private:
  Mutex mutex_;
  std::vector<std::function<void()>> callbacks_;
};

}  // namespace cruller::core
