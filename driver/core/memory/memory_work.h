// The work of commands that copy, fill, read, write, map and migrate memory objects.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "driver/core/memory/memory.h"
#include "driver/core/queue/work.h"

namespace cruller::core {

inline constexpr size_t kMaxPatternBytes = 128;

// Callers check bounds and overlap. A region is never empty.
std::unique_ptr<Work> CopyWork(Memory& source, const Position& from, Memory& destination,
                               const Position& to, const blit::Region& region,
                               std::optional<blit::Conversion> conversion = {});
std::unique_ptr<Work> FillBufferWork(Memory& buffer, ByteRange range,
                                     std::span<const std::byte> pattern);
// The colour is as clEnqueueFillImage takes it.
std::unique_ptr<Work> FillImageWork(Memory& image, const Position& position,
                                    const blit::Region& region, const void* color);
std::unique_ptr<Work> TransferWork(Direction direction, Memory& memory, const Position& position,
                                   const HostBox& host, const blit::Region& region);
std::unique_ptr<Work> MapWork(Memory& memory, const Mapping& mapping);
std::unique_ptr<Work> UnmapWork(Memory& memory, const Mapping& mapping);
// For shared virtual memory, which the host reaches in place.
std::unique_ptr<Work> SharedMapWork(Memory& allocation, ByteRange range, cl_map_flags flags);
std::unique_ptr<Work> MigrateWork(std::span<Memory* const> objects);

enum class Handover { kAcquire, kRelease };
// Brings the imported images that are copies up to date, or their originals.
std::unique_ptr<Work> HandoverWork(Handover handover, std::span<Memory* const> objects);

// Calls `function` when the device has finished what came before, with no lock held. It moves about
// `size_bytes`.
std::unique_ptr<Work> HostWork(std::function<void()> function, uint64_t size_bytes);

}  // namespace cruller::core
