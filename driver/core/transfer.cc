#include "driver/core/transfer.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>

#include "driver/core/device.h"
#include "driver/core/error.h"
#include "driver/core/workers.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::core {
namespace {

// It takes about so many copying threads to fill a PCIe 5 bus.
constexpr int kMaxThreads = 16;
// Below this, waking a thread or importing memory costs more than copying.
constexpr uint64_t kMinPieceBytes = 512 << 10;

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

uint64_t PieceBytes(const blit::Region& region) {
  const bool is_large = SizeBytes(region) >= kMaxThreads * StagingPool::kChunkBytes;
  return is_large ? StagingPool::kChunkBytes : kMinPieceBytes;
}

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
  Pieces pieces(region, 2 * PieceBytes(region));
  RunInParallel(pieces.ThreadCount(std::min(ProcessorCount(), kMaxThreads)), [&] {
    while (const auto piece = pieces.Take()) {
      std::memmove(destination + piece->x_bytes, source + piece->x_bytes,
                   piece->region.width_bytes);
    }
  });
}

// It does not throw, since the caller must wait for whatever part was recorded.
absl::Status RecordCopy(Stream& stream, Direction direction, const blit::Box& device,
                        const blit::Box& host, const blit::Region& region) {
  return CatchExceptions([&] {
    return direction == Direction::kToDevice ? stream.Copy(host, device, region)
                                             : stream.Copy(device, host, region);
  });
}

// Each thread takes pieces through a chunk of its own, so some copy on the host while the device
// works for others.
absl::Status TransferStaged(Stream& stream, Direction direction, const blit::Box& device,
                            const HostBox& host, const blit::Region& region) {
  Pieces pieces(region, PieceBytes(region));
  std::mutex mutex;  // Guards the stream and the result.
  absl::Status result;

  const auto cross = [&](const blit::Box& part, const blit::Box& chunk, const blit::Region& size) {
    std::unique_lock lock(mutex);
    absl::Status status = RecordCopy(stream, direction, part, chunk, size);
    const auto fence = stream.Submit();
    lock.unlock();
    status.Update(fence.ok() && *fence ? (*fence)->Wait() : fence.status());
    return status;
  };
  const auto move_pieces = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const StagingPool::Lease lease, stream.device().staging().Borrow());
    const uint64_t row_pitch = pieces.row_pitch_bytes(), slice_pitch = pieces.slice_pitch_bytes();
    const blit::Box chunk = blit::LinearBox{{lease.memory()}, row_pitch, slice_pitch};
    const HostBox staged = {lease.memory()->host_pointer(), row_pitch, slice_pitch};
    while (const auto piece = pieces.Take()) {
      HostBox user = host;
      user.start = host.At(piece->x_bytes, piece->y, piece->z);
      if (direction == Direction::kToDevice) CopyOnHost(user, staged, piece->region);
      RETURN_IF_ERROR(cross(PartOf(device, *piece), chunk, piece->region));
      if (direction == Direction::kToHost) CopyOnHost(staged, user, piece->region);
    }
    return absl::OkStatus();
  };
  RunInParallel(pieces.ThreadCount(std::clamp(ProcessorCount(), 2, kMaxThreads)), [&] {
    const absl::Status status = CatchExceptions(move_pieces);
    const std::lock_guard lock(mutex);
    result.Update(status);
  });
  stream.NoteFinished();
  return result;
}

// The application's memory as the device's, or null if staging it is the better or only way.
std::shared_ptr<hal::Memory> TryImport(Device& device, Direction direction, const HostBox& host,
                                       const blit::Region& region) {
  const std::span span(host.start, host.At(region.width_bytes, region.rows - 1, region.slices - 1));
  const uint64_t size_bytes = SizeBytes(region);
  const bool is_sparse = span.size() / 4 > size_bytes;
  if (!device.info().shares_host_memory || size_bytes < kMinPieceBytes || is_sparse) return nullptr;
  return device.hal().Import(span, direction == Direction::kToDevice).value_or(nullptr);
}

}  // namespace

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
  return TransferStaged(stream, direction, device, host, region);
}

}  // namespace cruller::core
