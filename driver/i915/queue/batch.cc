// Hands a batch to the kernel, with every object soft-pinned and no relocations.
#include "driver/i915/queue/batch.h"

#include <i915_drm.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "hardware/commands/commands.h"
#include "support/arithmetic.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

// The clock has only 36 bits.
constexpr uint64_t kUnwrittenMark = ~uint64_t{0};

}  // namespace

absl::StatusOr<std::shared_ptr<Batch>> Batch::Create(const std::shared_ptr<Gpu>& gpu) {
  std::shared_ptr<Batch> batch(new Batch);
  // The command streamer prefetches up to a page past the end.
  ASSIGN_OR_RETURN(batch->commands_, BufferObject::Create(gpu, kCommandBytes + kPageBytes,
                                                          BufferObject::Use::kShared));
  ASSIGN_OR_RETURN(batch->heap_, BufferObject::Create(gpu, kHeapBytes, BufferObject::Use::kShared));
  return batch;
}

uint32_t Batch::Reserve(uint32_t size_bytes) {
  const uint32_t offset = heap_bytes_;
  heap_bytes_ += AlignUp(size_bytes, kHeapAlignmentBytes);
  return offset;
}

uint32_t Batch::ReserveMark() {
  const uint32_t offset = Reserve(sizeof kUnwrittenMark);
  EraseMark(offset);
  return offset;
}

void Batch::EraseMark(uint32_t offset) {
  std::memcpy(heap(offset), &kUnwrittenMark, sizeof kUnwrittenMark);
}

std::optional<uint64_t> Batch::ReadMark(uint32_t offset) const {
  uint64_t ticks = 0;
  std::memcpy(&ticks, heap(offset), sizeof ticks);
  return ticks == kUnwrittenMark ? std::nullopt : std::optional(ticks);
}

std::string Batch::Decode() const {
  std::string text = FormatText("Batch at %#x\n", commands_->address());
  for (uint32_t offset = 0, header; offset < command_bytes_;
       offset += sizeof(header) * hardware::CommandDwords(header)) {
    const std::byte* const command = commands_->host_pointer() + offset;
    std::memcpy(&header, command, sizeof(header));
    const hardware::Layout& layout = *hardware::FindCommand(header);
    std::vector<uint32_t> dwords(layout.dwords);
    std::memcpy(dwords.data(), command,
                sizeof(header) * std::min(layout.dwords, hardware::CommandDwords(header)));
    text += FormatText("  %04x  %s\n", offset, Describe(layout, dwords.data()));
  }
  text += FormatText("Heap at %#x\n", heap_address());
  for (const auto& [offset, layout] : states_) {
    text += FormatText("  %04x  %s\n", offset, Describe(*layout, heap(offset)));
  }
  return text + "\n";
}

absl::Status Batch::Execute(const Context& context) {
  RETURN_IF_ERROR(status_);
  if (IsDumping()) {
    static std::atomic_flag has_complained;
    const absl::Status dumped = Dump(ExpandPath("batches.%p.txt"), Decode(), DumpMode::kAppend);
    if (!dumped.ok() && !has_complained.test_and_set()) Say(dumped.message());
  }
  std::sort(used_.begin(), used_.end());
  used_.erase(std::unique(used_.begin(), used_.end()), used_.end());

  // To mark an object as written only orders its users. Our own batches run in order anyway.
  std::vector<drm_i915_gem_exec_object2> objects;
  objects.reserve(used_.size() + 2);
  const auto list = [&](BufferObject& object) -> absl::Status {
    ASSIGN_OR_RETURN(const uint32_t handle, object.HandleIn(context.file()));
    objects.push_back({.handle = handle,
                       .offset = Canonical(object.page_address()),
                       .flags = EXEC_OBJECT_PINNED | EXEC_OBJECT_SUPPORTS_48B_ADDRESS |
                                (object.is_dma_buffer() ? EXEC_OBJECT_WRITE : 0u)});
    return absl::OkStatus();
  };
  for (const std::shared_ptr<BufferObject>& object : used_) RETURN_IF_ERROR(list(*object));
  RETURN_IF_ERROR(list(*heap_));
  RETURN_IF_ERROR(list(*commands_));  // The batch is the last.

  drm_i915_gem_execbuffer2 request = {
      .buffers_ptr = reinterpret_cast<uintptr_t>(objects.data()),
      .buffer_count = uint32_t(objects.size()),
      .batch_len = AlignDown(command_bytes_, sizeof(uint64_t)),
      .flags = I915_EXEC_RENDER | I915_EXEC_NO_RELOC,
  };
  i915_execbuffer2_set_context_id(request, context.id());
  file_ = context.file();
  handle_ = objects.back().handle;
  return file_->Ioctl(DRM_IOCTL_I915_GEM_EXECBUFFER2, &request, "submit a batch");
}

int Batch::Wait(int64_t timeout_ns) const {
  drm_i915_gem_wait wait = {.bo_handle = handle_, .timeout_ns = timeout_ns};
  return file_->TryIoctl(DRM_IOCTL_I915_GEM_WAIT, &wait);
}

bool Batch::IsIdle() const { return Wait(0) != ETIME; }

void Batch::WaitUntilIdle() const { Wait(-1); }

void Batch::Clear() {
  command_bytes_ = heap_bytes_ = 0;
  used_.clear();
  states_.clear();
  status_ = absl::OkStatus();
}

}  // namespace cruller::i915
