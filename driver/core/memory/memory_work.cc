#include "driver/core/memory/memory_work.h"

#include <algorithm>
#include <array>
#include <vector>

#include "driver/blit/texel.h"
#include "support/status.h"

namespace cruller::core {
namespace {

class Copy final : public Work {
 public:
  Copy(Memory& source, const Position& from, Memory& destination, const Position& to,
       const blit::Region& region, std::optional<blit::Conversion> conversion)
      : source_(source),
        destination_(destination),
        from_(from),
        to_(to),
        region_(region),
        conversion_(conversion) {
    AddUse(source, from, region, kReads);
    AddUse(destination, to, region, kReplaces);
  }

  bool is_replayable() const override { return true; }

  absl::Status Run(Stream& stream) override {
    ASSIGN_OR_RETURN(const blit::Box from, source_.BoxOn(stream.device(), from_));
    ASSIGN_OR_RETURN(const blit::Box to, destination_.BoxOn(stream.device(), to_));
    return conversion_ ? stream.Convert(from, to, region_, *conversion_)
                       : stream.Copy(from, to, region_);
  }

 private:
  Memory& source_;
  Memory& destination_;
  const Position from_, to_;
  const blit::Region region_;
  const std::optional<blit::Conversion> conversion_;
};

class Fill final : public Work {
 public:
  Fill(Memory& memory, const Position& position, const blit::Region& region,
       std::span<const std::byte> pattern)
      : memory_(memory), position_(position), region_(region), pattern_bytes_(pattern.size()) {
    AddUse(memory, position, region, kReplaces);
    std::copy(pattern.begin(), pattern.end(), pattern_.begin());
  }

  bool is_replayable() const override { return true; }

  absl::Status Run(Stream& stream) override {
    ASSIGN_OR_RETURN(const blit::Box box, memory_.BoxOn(stream.device(), position_));
    return stream.Fill(box, region_, std::span(pattern_).first(pattern_bytes_));
  }

 private:
  Memory& memory_;
  const Position position_;
  const blit::Region region_;
  const size_t pattern_bytes_;
  std::array<std::byte, kMaxPatternBytes> pattern_;
};

class HostTransfer final : public Work {
 public:
  HostTransfer(Direction direction, Memory& memory, const Position& position, const HostBox& host,
               const blit::Region& region)
      : direction_(direction), memory_(memory), position_(position), host_(host), region_(region) {
    AddUse(memory, position, region, direction == Direction::kToDevice ? kReplaces : kReads);
    // With more devices, it is not yet known which will run it.
    if (const auto devices = memory.context().devices(); devices.size() == 1) {
      direct_ = DirectTransfer::Find(*devices.front(), direction, memory.is_opaque(), host, region);
    }
  }

  uint64_t host_bytes() const override { return direct_ ? 0 : SizeBytes(region_); }

  absl::Status Run(Stream& stream) override {
    ASSIGN_OR_RETURN(const blit::Box box, memory_.BoxOn(stream.device(), position_));
    if (direct_) return direct_->Record(stream, box);
    return Transfer(stream, direction_, box, host_, region_);
  }

 private:
  const Direction direction_;
  Memory& memory_;
  const Position position_;
  const HostBox host_;
  const blit::Region region_;
  std::optional<DirectTransfer> direct_;
};

class Sequence final : public Work {
 public:
  void Add(std::unique_ptr<Work> step) {
    for (const Use& use : step->uses()) AddUse(*use.memory, use.writes);
    steps_.push_back(std::move(step));
  }

  absl::Status Run(Stream& stream) override {
    for (const std::unique_ptr<Work>& step : steps_) RETURN_IF_ERROR(step->Run(stream));
    return absl::OkStatus();
  }

 private:
  std::vector<std::unique_ptr<Work>> steps_;
};

class HostCall final : public Work {
 public:
  HostCall(std::function<void()> function, uint64_t size_bytes)
      : function_(std::move(function)), size_bytes_(size_bytes) {}

  uint64_t host_bytes() const override { return std::max<uint64_t>(size_bytes_, 1); }

  absl::Status Run(Stream& stream) override {
    RETURN_IF_ERROR(stream.Drain());
    function_();
    return absl::OkStatus();
  }

 private:
  const std::function<void()> function_;
  const uint64_t size_bytes_;
};

}  // namespace

std::unique_ptr<Work> CopyWork(Memory& source, const Position& from, Memory& destination,
                               const Position& to, const blit::Region& region,
                               std::optional<blit::Conversion> conversion) {
  return std::make_unique<Copy>(source, from, destination, to, region, conversion);
}

std::unique_ptr<Work> FillBufferWork(Memory& buffer, ByteRange range,
                                     std::span<const std::byte> pattern) {
  return std::make_unique<Fill>(buffer, Position{{range.begin}}, blit::Region{range.size()},
                                pattern);
}

std::unique_ptr<Work> FillImageWork(Memory& image, const Position& position,
                                    const blit::Region& region, const void* color) {
  const program::ImageFormat format = image.image()->format;
  const auto texel = blit::PackTexel(format, color);
  return std::make_unique<Fill>(image, position, region,
                                std::span(texel).first(format.texel_bytes()));
}

std::unique_ptr<Work> TransferWork(Direction direction, Memory& memory, const Position& position,
                                   const HostBox& host, const blit::Region& region) {
  return std::make_unique<HostTransfer>(direction, memory, position, host, region);
}

std::unique_ptr<Work> MapWork(Memory& memory, const Mapping& mapping) {
  if (mapping.flags & CL_MAP_WRITE_INVALIDATE_REGION) return MigrateWork(std::array{&memory});
  return TransferWork(Direction::kToHost, memory, mapping.position, mapping.host, mapping.region);
}

std::unique_ptr<Work> UnmapWork(Memory& memory, const Mapping& mapping) {
  if (mapping.flags == CL_MAP_READ) return MigrateWork(std::array{&memory});
  auto work =
      TransferWork(Direction::kToDevice, memory, mapping.position, mapping.host, mapping.region);
  // What the application did not write is what the map read, and that may have failed.
  if (!(mapping.flags & CL_MAP_WRITE_INVALIDATE_REGION)) {
    work->AddAccess(memory.poison(), memory.FootprintOf(mapping.position, mapping.region), kReads);
  }
  return work;
}

std::unique_ptr<Work> SharedMapWork(Memory& allocation, ByteRange range, cl_map_flags flags) {
  auto work = std::make_unique<Work>();
  work->AddUse(allocation, {{range.begin}}, {range.size()},
               flags & CL_MAP_WRITE_INVALIDATE_REGION ? kReplaces : kReads);
  return work;
}

std::unique_ptr<Work> MigrateWork(std::span<Memory* const> objects) {
  auto work = std::make_unique<Work>();
  for (Memory* memory : objects) work->AddUse(*memory, /*writes=*/false);
  return work;
}

std::unique_ptr<Work> HandoverWork(Handover handover, std::span<Memory* const> objects) {
  auto work = std::make_unique<Sequence>();
  for (Memory* memory : objects) {
    work->AddUse(*memory, /*writes=*/false);
    // Its other owner supplies the contents at an acquisition, and reads them after a release.
    work->AddAccess(memory->poison(), memory->WholeFootprint(),
                    handover == Handover::kAcquire ? kReplaces : kReads);
    Memory* const original = memory->original();
    if (!original) continue;
    const ImageLayout& layout = *memory->image();
    const Position rows = {{}, layout.row_pitch_bytes, layout.slice_pitch_bytes};
    const blit::Region region = WholeRegion({layout.geometry, layout.format, layout.extent});
    work->Add(handover == Handover::kAcquire ? CopyWork(*original, rows, *memory, {}, region)
                                             : CopyWork(*memory, {}, *original, rows, region));
  }
  return work;
}

std::unique_ptr<Work> HostWork(std::function<void()> function, uint64_t size_bytes) {
  return std::make_unique<HostCall>(std::move(function), size_bytes);
}

}  // namespace cruller::core
