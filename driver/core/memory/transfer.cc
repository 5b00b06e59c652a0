#include "driver/core/memory/transfer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "driver/core/device.h"
#include "driver/core/error.h"
#include "driver/core/workers.h"
#include "support/arithmetic.h"
#include "support/mutex.h"
#include "support/status.h"

namespace cruller::core {
namespace {

// It takes about so many copying threads to fill a PCIe 5 bus.
constexpr int kMaxThreads = 16;
// Below this, waking a thread or importing memory costs more than copying.
constexpr uint64_t kMinPieceBytes = 512 << 10;
// The host copies this much in a few times what it takes to launch a kernel.
constexpr uint64_t kSmallPieceBytes = 256 << 10;
// More pieces than this overlap no better, and make threads queue for the stream.
constexpr uint64_t kPiecesToOverlap = 4;

// Cuts a region into boxes of at most `max_bytes`, a power of two, and deals them to threads.
class Pieces {
 public:
  struct Piece {
    uint64_t x_bytes, y, z;
    blit::Region region;
  };

  Pieces(const blit::Region& whole, uint64_t max_bytes) : whole_(whole) {
    step_.width_bytes = std::min(whole.width_bytes, max_bytes);
    // Rows of any length are padded for the widest accesses, unless that adds much.
    row_pitch_bytes_ = AlignUp(step_.width_bytes, step_.width_bytes < 256 ? 1 : 16);
    step_.rows = std::min(whole.rows, max_bytes / row_pitch_bytes_);
    step_.slices = std::min(whole.slices, max_bytes / slice_pitch_bytes());
    columns_ = CeilDiv(whole.width_bytes, step_.width_bytes);
    bands_ = CeilDiv(whole.rows, step_.rows);
    count_ = columns_ * bands_ * CeilDiv(whole.slices, step_.slices);
  }

  // The layout of a piece in a staging chunk.
  uint64_t row_pitch_bytes() const { return row_pitch_bytes_; }
  uint64_t slice_pitch_bytes() const { return row_pitch_bytes_ * step_.rows; }

  int ThreadCount(int available) const { return std::min<uint64_t>(count_, available); }

  std::optional<Piece> Take() {
    const uint64_t index = next_++;
    if (index >= count_) return std::nullopt;
    const uint64_t x_bytes = index % columns_ * step_.width_bytes;
    const uint64_t y = index / columns_ % bands_ * step_.rows;
    const uint64_t z = index / columns_ / bands_ * step_.slices;
    return Piece{
        x_bytes,
        y,
        z,
        {std::min(step_.width_bytes, whole_.width_bytes - x_bytes),
         std::min(step_.rows, whole_.rows - y), std::min(step_.slices, whole_.slices - z)}};
  }

 private:
  const blit::Region whole_;
  blit::Region step_;
  uint64_t row_pitch_bytes_, columns_, bands_, count_;
  std::atomic<uint64_t> next_ = 0;
};

blit::Box PartOf(blit::Box box, const Pieces::Piece& piece) {
  if (auto* linear = std::get_if<blit::LinearBox>(&box)) {
    linear->start.offset_bytes +=
        piece.x_bytes + piece.y * linear->row_pitch_bytes + piece.z * linear->slice_pitch_bytes;
  } else {
    auto& image = std::get<blit::ImageBox>(box);
    image.origin[0] += piece.x_bytes / image.image->description().format.texel_bytes();
    image.origin[1] += piece.y;
    image.origin[2] += piece.z;
  }
  return box;
}

void CopyOnHost(const HostBox& source, const HostBox& destination, const blit::Region& region) {
  for (uint64_t z = 0; z < region.slices; ++z) {
    for (uint64_t y = 0; y < region.rows; ++y) {
      std::memcpy(destination.At(0, y, z), source.At(0, y, z), region.width_bytes);
    }
  }
}

void CopyInParallel(const std::byte* source, std::byte* destination, const blit::Region& region) {
  const bool is_large = region.width_bytes >= kMaxThreads * StagingPool::kChunkBytes;
  Pieces pieces(region, 2 * (is_large ? StagingPool::kChunkBytes : kMinPieceBytes));
  RunInParallel(pieces.ThreadCount(std::min(ProcessorCount(), kMaxThreads)), [&] {
    while (const auto piece = pieces.Take()) {
      std::memmove(destination + piece->x_bytes, source + piece->x_bytes,
                   piece->region.width_bytes);
    }
  });
}

// Whether the region is one run of bytes in a buffer.
bool IsContiguous(const blit::Box& box, const blit::Region& region) {
  const auto* linear = std::get_if<blit::LinearBox>(&box);
  return linear && (region.rows == 1 || linear->row_pitch_bytes == region.width_bytes) &&
         (region.slices == 1 || linear->slice_pitch_bytes == region.width_bytes * region.rows);
}

// It does not throw, since the caller must wait for whatever part was recorded.
absl::Status RecordCopy(Stream& stream, Direction direction, const blit::Box& device,
                        const blit::Box& host, const blit::Region& region) {
  const blit::Box& from = direction == Direction::kToDevice ? host : device;
  const blit::Box& to = direction == Direction::kToDevice ? device : host;
  return CatchExceptions([&] {
    if (!stream.device().is_discrete() || !IsContiguous(from, region) ||
        !IsContiguous(to, region)) {
      return stream.Copy(from, to, region);
    }
    return stream.Transfer(std::get<blit::LinearBox>(from).start,
                           std::get<blit::LinearBox>(to).start, SizeBytes(region));
  });
}

// Each thread takes pieces through a chunk of its own. The chunk has room for several small pieces,
// so the thread copies one on the host while the device works on others.
class StagedTransfer {
 public:
  StagedTransfer(Stream& stream, Direction direction, const blit::Box& device, const HostBox& host,
                 const blit::Region& region)
      : stream_(stream),
        direction_(direction),
        device_(device),
        host_(host),
        size_bytes_(SizeBytes(region)),
        piece_bytes_(std::clamp(std::bit_floor(size_bytes_ / kPiecesToOverlap), kSmallPieceBytes,
                                StagingPool::kChunkBytes)),
        pieces_(region, piece_bytes_) {}

  absl::Status Run() {
    const int threads = std::min<uint64_t>(CeilDiv(size_bytes_, StagingPool::kChunkBytes),
                                           std::clamp(ProcessorCount(), 2, kMaxThreads));
    absl::Status result;
    RunInParallel(threads, [&] {
      const absl::Status status = CatchExceptions([this] { return MovePieces(); });
      const std::lock_guard lock(mutex_);
      result.Update(status);
    });
    stream_.NoteFinished();
    return result;
  }

 private:
  // A part of a chunk, and the piece that is on its way through it.
  struct Slot {
    HostBox staged;
    Pieces::Piece piece;
    std::shared_ptr<hal::Fence> fence;
  };

  absl::Status MovePieces() {
    ASSIGN_OR_RETURN(const StagingPool::Lease lease, stream_.device().staging().Borrow());
    std::array<Slot, StagingPool::kChunkBytes / kSmallPieceBytes> slots;
    const size_t count = StagingPool::kChunkBytes / piece_bytes_;
    size_t next = 0;
    absl::Status status;
    for (; status.Update(Finish(slots[next])), status.ok(); next = (next + 1) % count) {
      const auto piece = pieces_.Take();
      if (!piece) break;
      status = Start(*piece, {lease.memory(), next * piece_bytes_}, slots[next]);
    }
    for (size_t i = 0; i < count; ++i) status.Update(Finish(slots[(next + i) % count]));
    return status;
  }

  absl::Status Start(const Pieces::Piece& piece, const hal::BufferRef& room, Slot& slot) {
    const uint64_t row_pitch = pieces_.row_pitch_bytes(), slice_pitch = pieces_.slice_pitch_bytes();
    slot = {{room.memory->host_pointer() + room.offset_bytes, row_pitch, slice_pitch}, piece};
    if (direction_ == Direction::kToDevice) CopyOnHost(UserPart(piece), slot.staged, piece.region);
    const std::lock_guard lock(mutex_);
    absl::Status status = RecordCopy(stream_, direction_, PartOf(device_, piece),
                                     blit::LinearBox{room, row_pitch, slice_pitch}, piece.region);
    const auto fence = CatchExceptions([this] { return stream_.Submit(); });
    status.Update(fence.status());
    slot.fence = fence.value_or(nullptr);
    if (!status.ok())
      slot.piece.region.slices = 0;  // The slot has stale bytes, which must not be read.
    return status;
  }

  absl::Status Finish(Slot& slot) {
    if (!slot.fence) return absl::OkStatus();
    RETURN_IF_ERROR(
        CatchExceptions([&] { return stream_.Await(*std::exchange(slot.fence, nullptr)); }));
    if (direction_ == Direction::kToHost) {
      CopyOnHost(slot.staged, UserPart(slot.piece), slot.piece.region);
    }
    return absl::OkStatus();
  }

  HostBox UserPart(const Pieces::Piece& piece) const {
    return {host_.At(piece.x_bytes, piece.y, piece.z), host_.row_pitch_bytes,
            host_.slice_pitch_bytes};
  }

  Stream& stream_;
  const Direction direction_;
  const blit::Box& device_;
  const HostBox& host_;
  const uint64_t size_bytes_;
  const uint64_t piece_bytes_;
  Pieces pieces_;
  Mutex mutex_;  // Guards the stream.
};

// The application's memory as the device's, or null if staging it is the better or only way.
std::shared_ptr<hal::Memory> TryImport(Device& device, Direction direction, const HostBox& host,
                                       const blit::Region& region) {
  const std::span span(host.start, host.At(region.width_bytes, region.rows - 1, region.slices - 1));
  const uint64_t size_bytes = SizeBytes(region);
  const bool is_sparse = span.size() / 4 > size_bytes;
  // A discrete device only looks the memory up.
  if (!device.is_discrete() && (size_bytes < kMinPieceBytes || is_sparse)) return nullptr;
  // A GPU writes whole lines back, over whatever the application has put in the gaps meanwhile.
  if (!device.is_discrete() && direction == Direction::kToHost &&
      SharesLinesWithGaps(host, region, device.info().cache_line_bytes)) {
    return nullptr;
  }
  return device.hal().Import(span, direction == Direction::kToDevice).value_or(nullptr);
}

}  // namespace

bool SharesLinesWithGaps(const HostBox& host, const blit::Region& region, uint64_t line_bytes) {
  const std::byte* const end = host.At(region.width_bytes, region.rows - 1, region.slices - 1);
  const uint64_t edges = reinterpret_cast<uintptr_t>(host.start) | region.width_bytes |
                         (region.rows > 1 ? host.row_pitch_bytes : 0) |
                         (region.slices > 1 ? host.slice_pitch_bytes : 0);
  return host.start + SizeBytes(region) != end && edges % line_bytes != 0;
}

std::optional<DirectTransfer> DirectTransfer::Find(Device& device, Direction direction,
                                                   bool is_image, const HostBox& host,
                                                   const blit::Region& region) {
  if (!device.is_discrete()) return std::nullopt;
  std::shared_ptr<hal::Memory> pinned = TryImport(device, direction, host, region);
  const bool is_update = direction == Direction::kToDevice && !is_image &&
                         region.rows * region.slices == 1 &&
                         region.width_bytes <= hal::kMaxUpdateBytes;
  if (!pinned && !is_update) return std::nullopt;
  return DirectTransfer(direction, host, region, std::move(pinned));
}

absl::Status DirectTransfer::Record(Stream& stream, const blit::Box& device) const {
  if (!pinned_) {
    return stream.Update({host_.start, region_.width_bytes},
                         std::get<blit::LinearBox>(device).start);
  }
  return RecordCopy(stream, direction_, device,
                    blit::LinearBox{{pinned_}, host_.row_pitch_bytes, host_.slice_pitch_bytes},
                    region_);
}

absl::Status Transfer(Stream& stream, Direction direction, const blit::Box& device,
                      const HostBox& host, const blit::Region& region) {
  if (const auto* linear = std::get_if<blit::LinearBox>(&device);
      linear && linear->start.memory->host_pointer()) {
    const HostBox visible = {linear->start.memory->host_pointer() + linear->start.offset_bytes,
                             linear->row_pitch_bytes, linear->slice_pitch_bytes};
    const uint64_t y = region.rows - 1, z = region.slices - 1;
    if (visible.At(0, y, 0) == host.At(0, y, 0) && visible.At(0, 0, z) == host.At(0, 0, z) &&
        visible.start == host.start) {
      return stream.Drain();
    }
    if (y == 0 && z == 0) {
      RETURN_IF_ERROR(stream.Drain());
      const bool to_device = direction == Direction::kToDevice;
      CopyInParallel((to_device ? host : visible).start, (to_device ? visible : host).start,
                     region);
      return absl::OkStatus();
    }
  }
  if (auto imported = TryImport(stream.device(), direction, host, region)) {
    const blit::LinearBox box = {
        {std::move(imported)}, host.row_pitch_bytes, host.slice_pitch_bytes};
    absl::Status status = RecordCopy(stream, direction, device, box, region);
    status.Update(stream.Drain());
    return status;
  }
  return StagedTransfer(stream, direction, device, host, region).Run();
}

}  // namespace cruller::core
