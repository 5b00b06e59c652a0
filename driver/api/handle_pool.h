// The memory that handles point to. The ICD loader jumps through a handle's first word before the
// driver can check it, so that word outlives the object, and a handle is reused as late as can be.
#pragma once

#include <CL/cl_icd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>

#include "driver/core/object.h"
#include "support/mutex.h"

namespace cruller::api {

// Holds the handles of one type. It is never destroyed.
class HandlePool {
 public:
  explicit HandlePool(const cl_icd_dispatch& dispatch) : dispatch_(dispatch) {}

  // Gives `object` a handle that the application does not hold yet.
  void Attach(core::Object& object);
  // Null unless `handle` is a live one of this pool. It reads through no other pointer.
  core::Object* Find(const void* handle) const;

  // The application's references, which together keep the object alive. Others may keep it longer,
  // and meanwhile its handle can be retained again. They return false if there is none to be had.
  bool Retain(core::Object& object);
  bool Release(core::Object& object);
  cl_uint ReferenceCount(const core::Object& object);

 private:
  struct Slot {
    const cl_icd_dispatch* dispatch;
    std::atomic<core::Object*> object;
    HandlePool* pool;
    Slot* next_free;
    cl_uint references;
    std::shared_ptr<core::Object> owner;
  };

  static constexpr size_t kFirstChunkSlots = 256;  // Each later chunk is twice the one before.

  void Grow();
  void AppendFree(Slot& slot);

  const cl_icd_dispatch& dispatch_;
  std::array<Slot*, 40> chunks_ = {};
  std::atomic<size_t> chunk_count_ = 0;

  Mutex mutex_;
  Slot* oldest_free_ = nullptr;
  Slot* newest_free_ = nullptr;
  size_t free_count_ = 0;
};

}  // namespace cruller::api
