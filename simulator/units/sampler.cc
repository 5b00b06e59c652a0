// The sampler. It addresses and filters by the OpenCL specification's formulas in single precision,
// where silicon uses fixed point. The translator's sampling code gives the same bits.
#include <algorithm>
#include <cmath>

#include "simulator/units/request.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using hardware::AddressMode;
using hardware::Message;
using hardware::SamplerOperation;
namespace header = hardware::header;

// The two texels around a coordinate on one axis. They are outside the image only for a border.
struct Neighbours {
  int32_t low = 0;
  int32_t high = 0;
  float weight = 0;  // Of `high`.
};

// Also turns NaN into the lower limit.
float Limit(float value) {
  return value > -kCoordinateLimit ? std::min(value, kCoordinateLimit) : -kCoordinateLimit;
}

// Turns the coordinate into texels, folding it into the image if the mode repeats.
float ToTexels(float coordinate, AddressMode mode, bool normalized, int32_t size) {
  if (!normalized) return coordinate;
  if (mode == AddressMode::kWrap) coordinate -= std::floor(coordinate);
  if (mode == AddressMode::kMirror) {
    coordinate = std::fabs(coordinate - 2 * std::nearbyint(0.5F * coordinate));
  }
  return coordinate * static_cast<float>(size);
}

int32_t Confine(int32_t index, AddressMode mode, int32_t size) {
  if (mode == AddressMode::kClampBorder) return index;
  if (mode == AddressMode::kWrap) index += index < 0 ? size : index >= size ? -size : 0;
  return std::clamp(index, 0, size - 1);
}

class Sampling {
 public:
  Sampling(const Image& image, const Sampler& sampler) : image_(image), sampler_(sampler) {}

  Places At(const std::array<float, 3>& coordinates, bool linear) {
    for (int axis = 0; axis < image_.axes; ++axis) {
      const auto size = static_cast<int32_t>(image_.size[axis]);
      if (axis == image_.spatial_axes) {
        const auto layer = static_cast<int32_t>(std::nearbyint(Limit(coordinates[axis])));
        at_[axis] = std::clamp(layer, 0, size - 1);
        break;
      }
      const AddressMode mode = sampler_.address_modes[axis];
      const float texels = ToTexels(coordinates[axis], mode, sampler_.normalized, size);
      const float position = Limit(linear ? texels - 0.5F : texels);
      const float whole = std::floor(position);
      const auto index = static_cast<int32_t>(whole);
      around_[axis] = {Confine(index, mode, size), Confine(index + 1, mode, size),
                       position - whole};
      at_[axis] = around_[axis].low;
    }
    return Filter(linear ? image_.spatial_axes : 0);
  }

 private:
  // Interpolates along the first `axes` axes.
  Places Filter(int axes) {
    if (axes == 0) return Fetch();
    const Neighbours& around = around_[axes - 1];
    at_[axes - 1] = around.low;
    Places result = Filter(axes - 1);
    at_[axes - 1] = around.high;
    const Places high = Filter(axes - 1);
    for (size_t place = 0; place < result.size(); ++place) {
      const float from_low = std::bit_cast<float>(result[place]) * (1 - around.weight);
      const float from_high = std::bit_cast<float>(high[place]) * around.weight;
      result[place] = std::bit_cast<uint32_t>(from_low + from_high);
    }
    return result;
  }

  Places Fetch() const {
    return image_.Contains(at_) ? image_.Read(at_) : BorderOf(*image_.format, sampler_.border);
  }

  const Image& image_;
  const Sampler& sampler_;
  std::array<Neighbours, 3> around_;
  TexelPosition at_ = {};
};

void Respond(const Request& request, uint32_t channels, int lane, const Color& color,
             bool integer) {
  const int operands = std::popcount(request.message.channels);
  for (int operand = 0; operand < operands && channels != 0; ++operand, channels &= channels - 1) {
    const uint32_t bits = color[std::countr_zero(channels)];
    if (!request.message.half_results) {
      request.Respond(operand, lane, bits);
    } else if (integer) {
      request.Respond(operand, lane, static_cast<uint16_t>(bits));
    } else {
      request.Respond(operand, lane, static_cast<_Float16>(std::bit_cast<float>(bits)));
    }
  }
}

absl::StatusOr<Places> Load(const Request& request, Bindings& bindings, const Image& image,
                            int lane) {
  const bool has_lod = request.message.sampler_operation == SamplerOperation::kLoad;
  const hardware::MessageSet& set = bindings.dispatch().gen->messages;
  if (const auto lod = request.Address<int32_t>(set.load_lod_operand, lane); has_lod && lod != 0) {
    if (!bindings.dispatch().objects_to_strays()) return Places{};
    return bindings.Fault(lane,
                          FormatText("operand %d of ld is the lod, and the surface has no level %d",
                                     set.load_lod_operand, lod));
  }
  const auto along = [&](int axis) {
    return request.Address<int32_t>(has_lod ? set.LoadOperand(axis) : axis, lane);
  };
  const TexelPosition at = {along(0), along(1), along(2)};
  // A compiler may count on zeros from outside the surface, so this is never stray.
  return image.Read(at);
}

Places Sample(const Request& request, const Image& image, const Sampler& sampler, int lane) {
  const bool has_lod = request.message.sampler_operation == SamplerOperation::kSampleLod;
  const int first = has_lod ? 1 : 0;
  const bool minify = has_lod && request.Address<float>(0, lane) > 0;
  const bool linear = minify ? sampler.linear_minify : sampler.linear_magnify;
  // Filtering integers is undefined, in OpenCL as on silicon.
  return Sampling(image, sampler)
      .At({request.Address<float>(first, lane), request.Address<float>(first + 1, lane),
           request.Address<float>(first + 2, lane)},
          linear && !image.format->is_integer());
}

}  // namespace

absl::Status RunSampler(Request& request, Bindings& bindings) {
  const Message& m = request.message;
  ASSIGN_OR_RETURN(const Image* image, bindings.ImageAt(m.surface, ImageAccess::kSample));
  const uint32_t control = request.Header(header::kSamplerControlDword);
  if ((control & header::kTexelOffsetsMask) != 0) {
    return absl::UnimplementedError("a sampler header's texel offsets are not simulated");
  }
  const uint32_t channels = header::SamplerChannels(control);
  if (image->format == nullptr || m.sampler_operation == SamplerOperation::kResourceInfo) {
    Color sizes = {};
    if (image->format != nullptr) sizes[3] = 1;
    std::copy_n(image->size.begin(), image->axes, sizes.begin());
    return request.ForEachLane([&](int lane) {
      Respond(request, channels, lane, sizes, true);
      return absl::OkStatus();
    });
  }
  const Sampler* sampler = nullptr;
  if (!hardware::IsLoad(m.sampler_operation)) {
    const uint32_t table =
        m.header ? request.Header(header::kSamplerStateDword) & header::kSamplerStateMask
                 : bindings.dispatch().sampler_state_offset;
    ASSIGN_OR_RETURN(sampler,
                     bindings.SamplerAt(table + m.sampler * hardware::SamplerState::kBytes));
  }
  return request.ForEachLane([&](int lane) -> absl::Status {
    ASSIGN_OR_RETURN(const Places places, sampler ? Sample(request, *image, *sampler, lane)
                                                  : Load(request, bindings, *image, lane));
    Respond(request, channels, lane, Select(*image->format, image->swizzle, places),
            image->format->is_integer());
    return absl::OkStatus();
  });
}

}  // namespace cruller::simulator
