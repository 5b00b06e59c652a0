#include "driver/api/handle_pool.h"

#include <cstdint>
#include <utility>

namespace cruller::api {
namespace {

// A released handle stays invalid for at least so many later creations.
constexpr size_t kQuarantineSlots = 128;

}  // namespace

void HandlePool::Attach(core::Object& object) {
  const std::lock_guard lock(mutex_);
  if (free_count_ <= kQuarantineSlots) Grow();
  Slot* const slot = std::exchange(oldest_free_, oldest_free_->next_free);
  --free_count_;
  object.set_handle({slot, [](void* handle) {
                       Slot& freed = *static_cast<Slot*>(handle);
                       freed.object.store(nullptr, std::memory_order_release);
                       const std::lock_guard lock(freed.pool->mutex_);
                       freed.pool->AppendFree(freed);
                     }});
  slot->object.store(&object, std::memory_order_release);
}

core::Object* HandlePool::Find(const void* handle) const {
  for (size_t i = chunk_count_.load(std::memory_order_acquire); i-- > 0;) {
    const uintptr_t offset_bytes =
        reinterpret_cast<uintptr_t>(handle) - reinterpret_cast<uintptr_t>(chunks_[i]);
    if (offset_bytes < sizeof(Slot) * (kFirstChunkSlots << i) && offset_bytes % sizeof(Slot) == 0) {
      return static_cast<const Slot*>(handle)->object.load(std::memory_order_acquire);
    }
  }
  return nullptr;
}

bool HandlePool::Retain(core::Object& object) {
  Slot& slot = *static_cast<Slot*>(object.handle());
  const std::lock_guard lock(mutex_);
  if (!slot.owner) slot.owner = object.weak_from_this().lock();
  if (!slot.owner) return false;
  ++slot.references;
  return true;
}

bool HandlePool::Release(core::Object& object) {
  Slot& slot = *static_cast<Slot*>(object.handle());
  std::shared_ptr<core::Object> last_owner;  // Dropped after the lock.
  const std::lock_guard lock(mutex_);
  if (slot.references == 0) return false;
  if (--slot.references == 0) last_owner = std::move(slot.owner);
  return true;
}

cl_uint HandlePool::ReferenceCount(const core::Object& object) {
  const std::lock_guard lock(mutex_);
  return static_cast<const Slot*>(object.handle())->references;
}

void HandlePool::Grow() {
  const size_t index = chunk_count_.load(std::memory_order_relaxed);
  const size_t slots = kFirstChunkSlots << index;
  chunks_[index] = new Slot[slots]();
  for (size_t i = 0; i < slots; ++i) {
    chunks_[index][i].dispatch = &dispatch_;
    chunks_[index][i].pool = this;
    AppendFree(chunks_[index][i]);
  }
  chunk_count_.store(index + 1, std::memory_order_release);
}

void HandlePool::AppendFree(Slot& slot) {
  slot.next_free = nullptr;
  (free_count_++ == 0 ? oldest_free_ : newest_free_->next_free) = &slot;
  newest_free_ = &slot;
}

}  // namespace cruller::api
