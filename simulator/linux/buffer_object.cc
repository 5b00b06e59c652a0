// Backs buffer objects, and models the processor's cache for those that the GPU does not snoop.
#include "simulator/linux/buffer_object.h"

#include <cstring>
#include <functional>
#include <string_view>

namespace cruller::simulator {
namespace {

constexpr size_t kMaxProbedBytes = 64 << 20;

size_t Hash(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

std::shared_ptr<BufferObject> BufferObject::Create(size_t size_bytes, bool coherent,
                                                   PageSharing sharing) {
  auto object = std::make_shared<BufferObject>();
  object->owned_ = AllocatePages(size_bytes, sharing);
  if (object->owned_ == nullptr) return nullptr;
  object->memory_ = {object->owned_.get(), size_bytes};
  object->pinned_ = true;
  object->coherent_ = coherent;
  return object;
}

std::shared_ptr<BufferObject> BufferObject::FromUser(std::span<std::byte> pages,
                                                     PageAccess access) {
  auto object = std::make_shared<BufferObject>();
  object->memory_ = pages;
  object->access_ = access;
  return object;
}

bool BufferObject::Pin(bool every_page) {
  if (pinned_) return true;
  // To probe for writing uses memory, which a large object's untouched pages should not.
  if (memory_.size() <= (every_page ? kMaxProbedBytes : 4 * kPageBytes)) {
    pinned_ = IsAccessible(memory_, access_);
  } else {
    pinned_ = (every_page ? IsAccessible(memory_, PageAccess::kRead) : IsMapped(memory_)) &&
              IsAccessible(memory_.first(kPageBytes), access_) &&
              IsAccessible(memory_.last(kPageBytes), access_);
  }
  return pinned_;
}

std::byte* BufferObject::CachedView() {
  if (cache_ == nullptr && coherent_) return memory_.data();
  if (cache_ == nullptr) {
    cache_ = AllocatePages(memory_.size());
    if (cache_ != nullptr) FillCache();
  }
  return cache_.get();
}

void BufferObject::SetCoherent(bool coherent) {
  coherent_ = coherent;
  if (!coherent || cache_ == nullptr) return;
  // The copy is mapped already, so it becomes the object.
  MoveToCpuDomain(PageAccess::kRead);
  memory_ = cache();
  owned_.swap(cache_);
  retired_ = std::move(cache_);
  if (dma_buffer != nullptr) dma_buffer->Replace(memory_, /*keep=*/true);
}

void BufferObject::MoveToCpuDomain(PageAccess access) {
  if (domain_ == Domain::kOther) {
    if (cache_ != nullptr) FillCache();
    domain_ = Domain::kCpuRead;
  }
  if (access == PageAccess::kWrite) domain_ = Domain::kCpuWrite;
}

bool BufferObject::LeaveCpuDomain() {
  const bool flushes = domain_ == Domain::kCpuWrite;
  domain_ = Domain::kOther;
  if (cache_ == nullptr || Hash(cache()) == clean_cache_hash_) return true;
  if (flushes) FlushCache();
  return flushes;
}

void BufferObject::FillCache() {
  std::memcpy(cache_.get(), memory_.data(), memory_.size());
  clean_cache_hash_ = Hash(cache());
}

void BufferObject::FlushCache() {
  std::memcpy(memory_.data(), cache_.get(), memory_.size());
  clean_cache_hash_ = Hash(cache());
}

}  // namespace cruller::simulator
