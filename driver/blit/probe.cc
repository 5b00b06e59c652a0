#include "driver/blit/probe.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "support/status.h"

namespace cruller::blit {

absl::StatusOr<bool> AgreeOnImages(hal::Device& device, Blitter& first, Blitter& second) {
  using enum program::ChannelOrder;
  using enum program::ChannelType;
  constexpr program::ImageFormat kFormats[] = {
      {kR, kUint8}, {kRg, kUint8}, {kRgba, kUint8}, {kRgba, kUint16}};
  constexpr Region kRegion = {.width_bytes = 256, .rows = 16};  // Several of the hardware's tiles.
  constexpr uint64_t kBytes = kRegion.width_bytes * kRegion.rows;
  constexpr uint64_t kPrime = 251;

  ASSIGN_OR_RETURN(const auto queue, device.CreateQueue({}));
  ASSIGN_OR_RETURN(const auto memory, device.Allocate(2 * kBytes, hal::Placement::kHost));
  std::byte *const written = memory->host_pointer(), *const read = written + kBytes;
  for (uint64_t i = 0; i < kBytes; ++i) written[i] = std::byte(1 + i % kPrime);

  for (const program::ImageFormat format : kFormats) {
    for (const auto& [writer, reader] : {std::pair{&first, &second}, {&second, &first}}) {
      const hal::Size3 extent = {kRegion.width_bytes / format.texel_bytes(), kRegion.rows, 1};
      ASSIGN_OR_RETURN(const auto image,
                       device.CreateImage({program::Geometry::k2d, format, extent}));
      std::fill_n(read, kBytes, std::byte{0});
      RETURN_IF_ERROR(writer->Copy(*queue, LinearBox{{memory, 0}, kRegion.width_bytes},
                                   ImageBox{image}, kRegion));
      RETURN_IF_ERROR(reader->Copy(*queue, ImageBox{image},
                                   LinearBox{{memory, kBytes}, kRegion.width_bytes}, kRegion));
      ASSIGN_OR_RETURN(const auto fence, queue->Submit());
      RETURN_IF_ERROR(fence->Wait());
      if (!std::equal(written, written + kBytes, read)) return false;
    }
  }
  return true;
}

}  // namespace cruller::blit
