// Looks up surface formats.
#include "hardware/surface/format.h"

namespace cruller::hardware {
namespace {

#define CRULLER_ENTRY(name, code, channels, channel_bytes, numeric) \
  {SurfaceFormat::k##name, #name, Channels::channels, channel_bytes, Numeric::numeric},
constexpr FormatInfo kFormats[] = {CRULLER_SURFACE_FORMATS(CRULLER_ENTRY)};
#undef CRULLER_ENTRY

}  // namespace

std::span<const FormatInfo> AllFormats() { return kFormats; }

const FormatInfo* FindFormat(SurfaceFormat format) {
  for (const FormatInfo& info : kFormats) {
    if (info.format == format) return &info;
  }
  return nullptr;
}

const FormatInfo* FindFormat(Channels channels, uint32_t channel_bytes, Numeric numeric) {
  for (const FormatInfo& info : kFormats) {
    if (info.channels == channels && info.channel_bytes == channel_bytes && info.numeric == numeric)
      return &info;
  }
  return nullptr;
}

}  // namespace cruller::hardware
