// The entry points of a VA-API driver that has surfaces and images, and no codecs.
#include <drm_fourcc.h>
#include <va/va_backend.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <stdexcept>

#include "conformance/va/surface.h"

namespace cruller::conformance::va {
namespace {

constexpr VAImageFormat kFormats[] = {{VA_FOURCC_NV12, VA_LSB_FIRST, 12},
                                      {VA_FOURCC_P010, VA_LSB_FIRST, 24}};

// An image's buffer has the same ID.
struct Image {
  Picture picture;
  std::vector<uint8_t> bytes;
};

struct Driver {
  int node;
  std::mutex mutex;
  VAGenericID last_id = 0;
  std::map<VASurfaceID, Surface> surfaces;
  std::map<VAImageID, Image> images;
};

template <auto kFunction>
struct Entry;

template <typename... Parameters, void (*kFunction)(Driver&, Parameters...)>
struct Entry<kFunction> {
  static VAStatus Call(VADriverContextP context, Parameters... arguments) try {
    Driver& driver = *static_cast<Driver*>(context->pDriverData);
    const std::lock_guard lock(driver.mutex);
    kFunction(driver, arguments...);
    return VA_STATUS_SUCCESS;
  } catch (const std::out_of_range&) {
    return VA_STATUS_ERROR_INVALID_SURFACE;
  } catch (const std::exception&) {
    return VA_STATUS_ERROR_OPERATION_FAILED;
  }
};

void Require(bool is_supported) {
  if (!is_supported) throw std::invalid_argument("the test driver cannot do that");
}

void QueryProfiles(Driver&, VAProfile*, int* count) { *count = 0; }

void QueryImageFormats(Driver&, VAImageFormat* formats, int* count) {
  *count = std::ranges::copy(kFormats, formats).out - formats;
}

void CreateSurfaces(Driver& driver, unsigned format, unsigned width, unsigned height,
                    VASurfaceID* ids, unsigned count, VASurfaceAttrib* attributes,
                    unsigned attribute_count) {
  Require(format == VA_RT_FORMAT_YUV420 || format == VA_RT_FORMAT_YUV420_10);
  const Picture picture = {kFormats[format == VA_RT_FORMAT_YUV420_10].fourcc, width, height};
  uint64_t modifier = I915_FORMAT_MOD_Y_TILED;
  for (const VASurfaceAttrib& attribute : std::span(attributes, attribute_count)) {
    if (attribute.type != VASurfaceAttribDRMFormatModifiers) continue;
    modifier = *static_cast<const VADRMFormatModifierList*>(attribute.value.value.p)->modifiers;
  }
  for (VASurfaceID& id : std::span(ids, count)) {
    driver.surfaces.try_emplace(id = ++driver.last_id, driver.node, picture, modifier);
  }
}

void DestroySurfaces(Driver& driver, VASurfaceID* ids, int count) {
  for (const VASurfaceID id : std::span(ids, count)) driver.surfaces.erase(id);
}

void SyncSurface(Driver& driver, VASurfaceID id) { driver.surfaces.at(id).Sync(); }

void ExportSurface(Driver& driver, VASurfaceID id, uint32_t type, uint32_t flags, void* result) {
  Require(type == VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2 &&
          flags & VA_EXPORT_SURFACE_SEPARATE_LAYERS);
  *static_cast<VADRMPRIMESurfaceDescriptor*>(result) = driver.surfaces.at(id).Export();
}

void CreateImage(Driver& driver, VAImageFormat* format, int width, int height, VAImage* image) {
  const Picture picture = {format->fourcc, uint32_t(width), uint32_t(height)};
  const VAImageID id = ++driver.last_id;
  driver.images[id] = {picture, std::vector<uint8_t>(picture.size_bytes())};
  *image = {.image_id = id,
            .format = *format,
            .buf = id,
            .width = uint16_t(width),
            .height = uint16_t(height),
            .data_size = picture.size_bytes(),
            .num_planes = 2,
            .pitches = {picture.row_bytes(), picture.row_bytes()},
            .offsets = {0, picture.row_bytes() * picture.height}};
}

void DestroyImage(Driver& driver, VAImageID id) { driver.images.erase(id); }
void MapBuffer(Driver& driver, VABufferID id, void** bytes) {
  *bytes = driver.images.at(id).bytes.data();
}
void UnmapBuffer(Driver& driver, VABufferID id) { Require(driver.images.contains(id)); }

void RequireWhole(const Surface& surface, const Image& image, int x, int y) {
  Require(x == 0 && y == 0 && surface.picture().fourcc == image.picture.fourcc &&
          surface.picture().size_bytes() == image.picture.size_bytes());
}

void GetImage(Driver& driver, VASurfaceID id, int x, int y, unsigned, unsigned, VAImageID image) {
  RequireWhole(driver.surfaces.at(id), driver.images.at(image), x, y);
  std::ranges::copy(driver.surfaces.at(id).Download(), driver.images.at(image).bytes.begin());
}

void PutImage(Driver& driver, VASurfaceID id, VAImageID image, int, int, unsigned, unsigned, int x,
              int y, unsigned, unsigned) {
  RequireWhole(driver.surfaces.at(id), driver.images.at(image), x, y);
  driver.surfaces.at(id).Upload(driver.images.at(image).bytes);
}

// libva refuses a driver that leaves these out.
template <typename... Functions>
void Refuse(Functions&... entries) {
  ((entries = [](auto...) { return VA_STATUS_ERROR_UNIMPLEMENTED; }), ...);
}

void FillTable(VADriverVTable& table) {
  table.vaTerminate = [](VADriverContextP context) {
    delete static_cast<Driver*>(context->pDriverData);
    return VA_STATUS_SUCCESS;
  };
  table.vaQueryConfigProfiles = Entry<QueryProfiles>::Call;
  table.vaQueryImageFormats = Entry<QueryImageFormats>::Call;
  table.vaCreateSurfaces2 = Entry<CreateSurfaces>::Call;
  table.vaDestroySurfaces = Entry<DestroySurfaces>::Call;
  table.vaSyncSurface = Entry<SyncSurface>::Call;
  table.vaExportSurfaceHandle = Entry<ExportSurface>::Call;
  table.vaCreateImage = Entry<CreateImage>::Call;
  table.vaDestroyImage = Entry<DestroyImage>::Call;
  table.vaMapBuffer = Entry<MapBuffer>::Call;
  table.vaUnmapBuffer = Entry<UnmapBuffer>::Call;
  table.vaGetImage = Entry<GetImage>::Call;
  table.vaPutImage = Entry<PutImage>::Call;
  Refuse(table.vaQueryConfigEntrypoints, table.vaQueryConfigAttributes, table.vaCreateConfig,
         table.vaDestroyConfig, table.vaGetConfigAttributes, table.vaCreateSurfaces,
         table.vaCreateContext, table.vaDestroyContext, table.vaCreateBuffer,
         table.vaBufferSetNumElements, table.vaDestroyBuffer, table.vaBeginPicture,
         table.vaRenderPicture, table.vaEndPicture, table.vaQuerySurfaceStatus, table.vaDeriveImage,
         table.vaSetImagePalette, table.vaQuerySubpictureFormats, table.vaCreateSubpicture,
         table.vaDestroySubpicture, table.vaSetSubpictureImage, table.vaSetSubpictureChromakey,
         table.vaSetSubpictureGlobalAlpha, table.vaAssociateSubpicture,
         table.vaDeassociateSubpicture, table.vaQueryDisplayAttributes,
         table.vaGetDisplayAttributes, table.vaSetDisplayAttributes);
}

}  // namespace

// libva tries the names of its own version and of every earlier one.
extern "C" [[gnu::visibility("default")]] VAStatus Initialize(VADriverContextP context) __asm__(
    "__vaDriverInit_1_0");

VAStatus Initialize(VADriverContextP context) {
  context->pDriverData = new Driver{static_cast<const drm_state*>(context->drm_state)->fd};
  context->max_profiles = context->max_entrypoints = context->max_attributes = 1;
  context->max_subpic_formats = context->max_display_attributes = 1;
  context->max_image_formats = std::size(kFormats);
  context->str_vendor = "Cruller's driver for tests";
  FillTable(*context->vtable);
  return VA_STATUS_SUCCESS;
}

}  // namespace cruller::conformance::va
