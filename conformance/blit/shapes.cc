#include "conformance/blit/shapes.h"

namespace cruller::conformance {

std::vector<cl_image_format> FormatsOfEachSize(cl_mem_object_type type) {
  constexpr cl_image_format kPreferred[] = {{CL_R, CL_SNORM_INT8},    {CL_R, CL_UNORM_INT8},
                                            {CL_R, CL_HALF_FLOAT},    {CL_RGBA, CL_SNORM_INT8},
                                            {CL_RGBA, CL_UNORM_INT8}, {CL_RGBA, CL_HALF_FLOAT},
                                            {CL_RGBA, CL_FLOAT}};
  const std::vector<cl_image_format> supported = SupportedFormats(type);
  std::vector<cl_image_format> chosen;
  for (const cl_image_format wanted : kPreferred) {
    if (!chosen.empty() && TexelBytes(chosen.back()) == TexelBytes(wanted)) continue;
    for (const cl_image_format format : supported) {
      if (format.image_channel_order == wanted.image_channel_order &&
          format.image_channel_data_type == wanted.image_channel_data_type) {
        chosen.push_back(format);
        break;
      }
    }
  }
  return chosen;
}

Size3 RandomRegion(Random& random, int axes, size_t texel_bytes) {
  // A third of the widths are whole 16-byte blocks, and a third are less than two.
  const size_t block_texels = 16 / texel_bytes;
  const size_t widths[] = {random.Between(1, 20) * block_texels,
                           random.Between(1, 2 * block_texels),
                           random.Between(1, 20 * block_texels)};
  return {widths[random.Below(3)], axes > 1 ? random.Between(1, 37) : 1,
          axes > 2 ? random.Between(1, 4) : 1};
}

PlacedImage PlaceInRandomImage(Random& random, cl_mem_object_type type, cl_image_format format,
                               const Size3& region) {
  constexpr Size3 kMostMargin = {19, 9, 2};
  Size3 origin = {};
  Size3 extent = region;
  for (int axis = 0; axis < AxisCount(type); ++axis) {
    const auto margin = [&] { return random.Below(3) ? random.Below(kMostMargin[axis] + 1) : 0; };
    origin[axis] = margin();
    extent[axis] += origin[axis] + margin();
  }
  // The specification allows a driver to refuse a 3D image of one slice.
  if (type == CL_MEM_OBJECT_IMAGE3D && extent[2] == 1) extent[2] = 2;
  return {ModelImage(type, format, extent, random.Data(Volume(extent) * TexelBytes(format))),
          origin};
}

}  // namespace cruller::conformance
