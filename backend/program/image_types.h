// The vocabulary of images and samplers that compiled code and the driver share.
// The numbers are part of the program format.
#pragma once

#include <cstdint>

namespace cruller::program {

// Coordinates are (x, y, z) everywhere; an array's layer follows its last spatial axis.
enum class Geometry : uint8_t {
  k1d = 0,
  k1dBuffer = 1,
  k1dArray = 2,
  k2d = 3,
  k2dArray = 4,
  k3d = 5,
};

constexpr int CoordinateCount(Geometry geometry) {
  if (geometry == Geometry::k1d || geometry == Geometry::k1dBuffer) return 1;
  return geometry == Geometry::k1dArray || geometry == Geometry::k2d ? 2 : 3;
}

constexpr bool IsArray(Geometry geometry) {
  return geometry == Geometry::k1dArray || geometry == Geometry::k2dArray;
}

// The values are those that get_image_channel_order returns.
enum class ChannelOrder : uint16_t {
  kR = 0x10B0,
  kA = 0x10B1,
  kRg = 0x10B2,
  kRgba = 0x10B5,
  kBgra = 0x10B6,
  kIntensity = 0x10B8,
  kLuminance = 0x10B9,
  kDepth = 0x10BD,
  kSrgba = 0x10C1,
  kSbgra = 0x10C2,
  // Two texels side by side share their chroma. Kernels read (V, Y, U, 1).
  kYuyv = 0x4076,
  kUyvy = 0x4077,
  kYvyu = 0x4078,
  kVyuy = 0x4079,
  // A plane of luma, and below it one of chroma pairs, each for two by two texels.
  kNv12 = 0x410E,
};

// The values are those that get_image_channel_data_type returns.
enum class ChannelType : uint16_t {
  kSnorm8 = 0x10D0,
  kSnorm16 = 0x10D1,
  kUnorm8 = 0x10D2,
  kUnorm16 = 0x10D3,
  kSint8 = 0x10D7,
  kSint16 = 0x10D8,
  kSint32 = 0x10D9,
  kUint8 = 0x10DA,
  kUint16 = 0x10DB,
  kUint32 = 0x10DC,
  kHalf = 0x10DD,
  kFloat = 0x10DE,
};

struct ImageFormat {
  ChannelOrder order;
  ChannelType type;

  constexpr bool is_packed_yuv() const {
    return order >= ChannelOrder::kYuyv && order <= ChannelOrder::kVyuy;
  }
  constexpr bool is_planar() const { return order == ChannelOrder::kNv12; }
  // Of a planar format, those of its first plane.
  constexpr uint32_t channel_count() const {
    using enum ChannelOrder;
    if (order == kRgba || order == kBgra || order == kSrgba || order == kSbgra) return 4;
    return order == kRg || is_packed_yuv() ? 2 : 1;
  }
  constexpr uint32_t channel_bytes() const {
    using enum ChannelType;
    if (type == kSnorm8 || type == kUnorm8 || type == kSint8 || type == kUint8) return 1;
    return type == kSint32 || type == kUint32 || type == kFloat ? 4 : 2;
  }
  constexpr uint32_t texel_bytes() const { return channel_count() * channel_bytes(); }
  bool operator==(const ImageFormat&) const = default;
};

// The values are OpenCL C's CLK_ADDRESS_* constants.
enum class Addressing : uint8_t {
  kNone = 0,
  kClampToEdge = 2,
  kClamp = 4,
  kRepeat = 6,
  kMirroredRepeat = 8,
};

// A sampler is a value. `Bits` is its spelling in OpenCL C.
struct Sampler {
  static constexpr uint32_t kNormalizedBit = 0x01;
  static constexpr uint32_t kAddressingMask = 0x0E;
  static constexpr uint32_t kNearestBit = 0x10;
  static constexpr uint32_t kLinearBit = 0x20;

  bool normalized = false;
  Addressing addressing = Addressing::kNone;
  bool linear = false;

  static constexpr Sampler FromBits(uint32_t bits) {
    return {(bits & kNormalizedBit) != 0, Addressing(bits & kAddressingMask),
            (bits & kLinearBit) != 0};
  }
  constexpr uint32_t Bits() const {
    return (normalized ? kNormalizedBit : 0) | uint32_t(addressing) |
           (linear ? kLinearBit : kNearestBit);
  }
  bool operator==(const Sampler&) const = default;
};

}  // namespace cruller::program
