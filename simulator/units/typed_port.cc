// The data port's messages that address texels: typed reads, writes and atomics, media blocks, and
// writes to a render target.
#include <algorithm>

#include "simulator/units/atomic.h"
#include "simulator/units/request.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using hardware::Message;
namespace header = hardware::header;

constexpr int kLodOperand = 3;

void ReadTexel(const Request& request, const Image& image, const std::byte* texel, int lane) {
  const Color color =
      texel ? Select(*image.format, image.swizzle, DecodeTexel(*image.format, texel)) : Color{};
  int operand = 0;
  for (uint32_t rest = request.message.channels; rest != 0; rest &= rest - 1) {
    request.Respond(operand++, lane, color[std::countr_zero(rest)]);
  }
}

void WriteTexel(const Request& request, const Image& image, std::byte* texel, int lane) {
  Color color = {};
  int operand = 0;
  for (uint32_t rest = request.message.channels; rest != 0; rest &= rest - 1) {
    const int channel = std::countr_zero(rest);
    color[channel] = request.message.one_color ? request.Data<uint32_t>(0, channel)
                                               : request.Data<uint32_t>(operand++, lane);
  }
  EncodeTexel(*image.format, image.swizzle, color, request.message.channels, texel);
}

void UpdateTexel(const Request& request, std::byte* texel, int lane) {
  const hardware::AtomicOperation operation = request.message.atomic;
  std::array<uint32_t, 2> operands = {};
  for (int i = 0; i < hardware::OperandCount(operation); ++i) {
    operands[i] = request.Data<uint32_t>(i, lane);
  }
  const uint32_t result = texel ? ApplyAtomic(operation, texel, operands[0], operands[1]) : 0;
  if (request.message.returns) request.Respond(0, lane, result);
}

bool AllowsAtomics(const Image& image) {
  return image.format->is_integer() && image.format->channel_count() == 1 &&
         image.format->channel_bytes == 4 && (image.gpu_address | image.pitch_bytes) % 4 == 0;
}

// The texel, or null if there is none.
absl::StatusOr<std::byte*> FindTexel(const Request& request, Bindings& bindings, const Image& image,
                                     const TexelPosition& at, int lane) {
  std::byte* texel = image.Find(at);
  if (bindings.checks() == nullptr) return texel;
  const bool atomic = request.message.kind == hardware::MessageKind::kTypedAtomic;
  RETURN_IF_ERROR(bindings.checks()
                      ->Show({.space = MemoryAccess::Space::kImage,
                              .write = request.message.write || atomic,
                              .atomic = atomic,
                              .has_memory = texel != nullptr,
                              .lane = lane,
                              .size_bytes = image.format ? image.format->texel_bytes() : 0,
                              .surface = request.message.surface,
                              .texel = at,
                              .image_size = image.size})
                      .status());
  return texel;
}

}  // namespace

absl::Status RunTyped(Request& request, Bindings& bindings) {
  const Message& m = request.message;
  const bool atomic = m.kind == hardware::MessageKind::kTypedAtomic;
  const bool write = m.write || atomic;
  ASSIGN_OR_RETURN(
      const Image* image,
      bindings.ImageAt(m.surface, write ? ImageAccess::kTypedWrite : ImageAccess::kTypedRead));
  if (atomic && image->format != nullptr && !AllowsAtomics(*image)) {
    return absl::FailedPreconditionError("a typed atomic needs aligned 32-bit integer texels");
  }
  request.ApplyPixelMask();
  return request.ForEachLane([&](int lane) -> absl::Status {
    const auto lod = request.Address<int32_t>(kLodOperand, lane);
    if (lod != 0 && bindings.dispatch().objects_to_strays()) {
      return bindings.Fault(lane, FormatText("a typed message names missing level %d", lod));
    }
    const TexelPosition at = {request.Address<int32_t>(0, lane), request.Address<int32_t>(1, lane),
                              request.Address<int32_t>(2, lane)};
    ASSIGN_OR_RETURN(std::byte * texel, FindTexel(request, bindings, *image, at, lane));
    if (lod != 0) texel = nullptr;
    if (atomic) {
      UpdateTexel(request, texel, lane);
    } else if (!write) {
      ReadTexel(request, *image, texel, lane);
    } else if (texel != nullptr) {
      WriteTexel(request, *image, texel, lane);
    }
    if (write && texel != nullptr)
      bindings.footprint().bytes_written += image->format->texel_bytes();
    return absl::OkStatus();
  });
}

absl::Status RunRenderTarget(Request& request, Bindings& bindings) {
  if (!bindings.dispatch().pixels) {
    return absl::FailedPreconditionError("only a pixel shader has a render target");
  }
  ASSIGN_OR_RETURN(const Image* image,
                   bindings.ImageAt(request.message.surface, ImageAccess::kTypedWrite));
  if (image->format == nullptr) return absl::OkStatus();
  return request.ForEachLane([&](int lane) {
    const auto [x, y] = PixelRectangle::PixelOf(request.send.group, lane);
    TexelPosition at = {int32_t(x), int32_t(y), 0};
    // The group's third coordinate is the layer or slice.
    if (image->axes > std::min(image->spatial_axes, 2)) {
      at[image->axes - 1] = int32_t(image->drawn_slice + request.send.group[2]);
    }
    if (std::byte* texel = image->Find(at)) {
      WriteTexel(request, *image, texel, lane);
      bindings.footprint().bytes_written += image->format->texel_bytes();
    }
    return absl::OkStatus();
  });
}

absl::Status RunMediaBlock(Request& request, Bindings& bindings) {
  const Message& m = request.message;
  ASSIGN_OR_RETURN(
      const Image* bound,
      bindings.ImageAt(m.surface, m.write ? ImageAccess::kBlockWrite : ImageAccess::kBlockRead));
  if (bound->axes != 2) return absl::FailedPreconditionError("a media block needs a 2D surface");
  // These messages count the surface's width in dwords, and Intel's driver sets it so.
  Image image = *bound;
  const uint32_t texel_bytes = image.format->texel_bytes();
  image.size[0] = std::max(image.size[0] * 4 / texel_bytes, 1U);
  const uint32_t width = header::MediaWidthBytes(request.Header(header::kMediaSizeDword));
  const uint32_t height = header::MediaHeight(request.Header(header::kMediaSizeDword));
  const uint32_t register_pitch = std::max(std::bit_ceil(width), 4U);
  if (register_pitch * height > m.block_bytes) {
    return absl::InvalidArgumentError(
        FormatText("a media block of %d x %d does not fit %d bytes", width, height, m.block_bytes));
  }
  for (uint32_t row = 0; row < height; ++row) {
    for (uint32_t column = 0; column < width; ++column) {
      const auto x = static_cast<int32_t>(request.Header(header::kMediaXBytesDword) + column);
      TexelPosition at = {x >> std::countr_zero(texel_bytes),
                          static_cast<int32_t>(request.Header(header::kMediaYDword) + row), 0};
      // A read repeats the texels at the edges.
      for (int axis = 0; axis < 2 && !m.write; ++axis) {
        at[axis] = std::clamp(at[axis], 0, static_cast<int32_t>(image.size[axis]) - 1);
      }
      std::byte* texel = image.Find(at);
      const auto index = static_cast<int>(row * register_pitch + column);
      const uint32_t part = x & (texel_bytes - 1);
      if (!m.write) {
        request.Respond(0, index, texel ? texel[part] : std::byte{0});
      } else if (texel != nullptr) {
        texel[part] = request.Data<std::byte>(0, index);
        ++bindings.footprint().bytes_written;
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace cruller::simulator
