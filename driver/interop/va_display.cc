#include "driver/interop/va_display.h"

#include <dlfcn.h>
#include <unistd.h>
#include <va/va_backend.h>
#include <va/va_drmcommon.h>

#include <algorithm>
#include <mutex>
#include <span>

#include "absl/cleanup/cleanup.h"
#include "support/arithmetic.h"
#include "support/standard_streams.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::interop {
namespace {

using program::ChannelOrder;
using program::ChannelType;

// What is kept of surfaces that no image uses, and that may have been destroyed.
constexpr size_t kMaxKeptSurfaces = 64;
constexpr uint64_t kMaxKeptBytes = 256 << 20;

// With two planes, the second has pairs of chroma for two by two texels of the first.
struct SurfaceFormat {
  uint32_t fourcc;
  uint32_t bits_per_pixel;
  uint32_t planes;
  program::ImageFormat first_plane;
};

constexpr SurfaceFormat kFormats[] = {
    {VA_FOURCC_NV12, 12, 2, {ChannelOrder::kR, ChannelType::kUnorm8}},
    {VA_FOURCC_P010, 24, 2, {ChannelOrder::kR, ChannelType::kUnorm16}},
    {VA_FOURCC_P012, 24, 2, {ChannelOrder::kR, ChannelType::kUnorm16}},
    {VA_FOURCC_P016, 24, 2, {ChannelOrder::kR, ChannelType::kUnorm16}},
    {VA_FOURCC_Y800, 8, 1, {ChannelOrder::kR, ChannelType::kUnorm8}},
    {VA_FOURCC_RGBA, 32, 1, {ChannelOrder::kRgba, ChannelType::kUnorm8}},
    {VA_FOURCC_BGRA, 32, 1, {ChannelOrder::kBgra, ChannelType::kUnorm8}},
};

template <typename Function>
bool Resolve(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace

struct VaDisplay::Library {
  int (*is_valid)(VADisplay) = nullptr;
  decltype(&vaErrorStr) error_text = nullptr;
  decltype(&vaExportSurfaceHandle) export_surface = nullptr;
  decltype(&vaSyncSurface) sync_surface = nullptr;
};

std::vector<VAImageFormat> FormatsWithPlane(uint32_t plane) {
  std::vector<VAImageFormat> formats;
  for (const SurfaceFormat& format : kFormats) {
    if (plane < format.planes)
      formats.push_back({format.fourcc, VA_LSB_FIRST, format.bits_per_pixel});
  }
  return formats;
}

absl::StatusOr<std::shared_ptr<VaDisplay>> VaDisplay::Open(VADisplay display) {
  static Library library;
  static const bool is_loaded = [] {
    void* const handle = dlopen("libva.so.2", RTLD_NOW);
    return handle && Resolve(handle, "vaDisplayIsValid", library.is_valid) &&
           Resolve(handle, "vaErrorStr", library.error_text) &&
           Resolve(handle, "vaExportSurfaceHandle", library.export_surface) &&
           Resolve(handle, "vaSyncSurface", library.sync_surface);
  }();
  if (!is_loaded) return absl::UnavailableError("libva.so.2 is missing, or older than libva 2.1");
  const VADriverContext* const driver =
      library.is_valid(display) ? static_cast<VADisplayContextP>(display)->pDriverContext : nullptr;
  if (!driver || !driver->vtable || !driver->drm_state) {
    return absl::InvalidArgumentError("it is not an initialised VA-API display");
  }
  return std::shared_ptr<VaDisplay>(
      new VaDisplay(library, display, static_cast<const drm_state*>(driver->drm_state)->fd));
}

absl::StatusOr<hal::ImageDescription> VaDisplay::ImportPlane(hal::Device& device,
                                                             VASurfaceID surface, uint32_t plane) {
  const StandardStreamGuard guard;
  VADRMPRIMESurfaceDescriptor exported = {};
  if (const VAStatus status = library_.export_surface(
          display_, surface, VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2,
          VA_EXPORT_SURFACE_READ_WRITE | VA_EXPORT_SURFACE_SEPARATE_LAYERS, &exported)) {
    return absl::NotFoundError(
        FormatText("VA-API cannot export surface %d: %s", surface, library_.error_text(status)));
  }
  const absl::Cleanup close_all = [&] {
    for (const auto& object : std::span(exported.objects, exported.num_objects)) close(object.fd);
  };
  const SurfaceFormat* const format =
      std::ranges::find(kFormats, exported.fourcc, &SurfaceFormat::fourcc);
  if (format == std::end(kFormats) || exported.num_layers != format->planes) {
    return absl::UnimplementedError(FormatText(
        "surfaces of format '%s' cannot be shared",
        std::string(reinterpret_cast<const char*>(&exported.fourcc), sizeof(exported.fourcc))));
  }
  if (plane >= format->planes) return absl::OutOfRangeError("the surface has no such plane");

  const auto& layer = exported.layers[plane];
  const auto& object = exported.objects[layer.object_index[0]];
  ASSIGN_OR_RETURN(const auto memory, device.ImportDmaBuffer(object.fd, /*must_be_linear=*/false));
  Keep(memory);
  const uint32_t step = plane == 0 ? 1 : 2;
  return hal::ImageDescription{
      .format = {plane == 0 ? format->first_plane.order : ChannelOrder::kRg,
                 format->first_plane.type},
      .extent = {CeilDiv(exported.width, step), CeilDiv(exported.height, step), 1},
      .view = {memory, layer.offset[0]},
      .view_row_pitch_bytes = layer.pitch[0],
      .view_modifier = hal::Modifier(object.drm_format_modifier)};
}

absl::Status VaDisplay::Await(VASurfaceID surface) const {
  const VAStatus status = library_.sync_surface(display_, surface);
  // A damaged picture is still a picture, and the decoder reports it.
  if (status == VA_STATUS_SUCCESS || status == VA_STATUS_ERROR_DECODING_ERROR)
    return absl::OkStatus();
  return absl::AbortedError(
      FormatText("VA-API cannot wait for surface %d: %s", surface, library_.error_text(status)));
}

void VaDisplay::Keep(const std::shared_ptr<hal::Memory>& memory) {
  const std::lock_guard lock(mutex_);
  std::erase(recent_, memory);
  recent_.push_front(memory);
  uint64_t kept_bytes = 0;
  const auto first_too_many = std::ranges::find_if(recent_, [&](const auto& each) {
    return (kept_bytes += each->size_bytes()) > kMaxKeptBytes;
  });
  recent_.resize(std::min<size_t>(first_too_many - recent_.begin(), kMaxKeptSurfaces));
}

}  // namespace cruller::interop
