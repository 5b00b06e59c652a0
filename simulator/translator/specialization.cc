// Finds what a kernel's messages name, and what a dispatch binds to those names.
#include "simulator/translator/specialization.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace cruller::simulator::jit {
namespace {

using hardware::MessageKind;

std::optional<ImageKind> KindOf(const absl::StatusOr<const Image*>& found) {
  if (!found.ok()) return std::nullopt;
  const Image& image = **found;
  if (image.format == nullptr || image.origin != decltype(image.origin){}) return std::nullopt;
  if (image.stride_bytes != image.format->texel_bytes() || image.format->is_yuv())
    return std::nullopt;
  TexelPosition last = {};
  for (int axis = 0; axis < image.axes; ++axis)
    last[axis] = static_cast<int32_t>(image.size[axis] - 1);
  if (image.Find(last) == nullptr || image.OffsetBytes(last) > UINT32_MAX) return std::nullopt;
  return ImageKind{image.format, image.swizzle, image.tiling, image.spatial_axes, image.axes};
}

std::optional<SamplerKind> KindOf(const absl::StatusOr<const Sampler*>& found) {
  if (!found.ok() || (*found)->linear_magnify != (*found)->linear_minify) return std::nullopt;
  return SamplerKind{(*found)->address_modes, (*found)->linear_magnify, (*found)->normalized};
}

// Only the words of dispatched lanes count: the rest are padding.
std::optional<WordPattern> PatternOf(const Dispatch& dispatch, size_t number) {
  const size_t thread_bytes = dispatch.per_thread_data.size() / dispatch.threads_per_group;
  WordPattern pattern = {};
  for (size_t thread = 0; thread < dispatch.threads_per_group; ++thread) {
    WordPattern words;
    std::memcpy(&words, &dispatch.per_thread_data[thread * thread_bytes + number * sizeof words],
                sizeof words);
    for (size_t i = 0; i < std::min<size_t>(words.size(), dispatch.simd_width); ++i) {
      const auto offset = static_cast<uint16_t>(words[i] - words[0]);
      if (thread == 0) pattern[i] = offset;
      if (pattern[i] != offset) return std::nullopt;
    }
  }
  // Each pattern costs a translation, so only the one of a single row of work-items is kept.
  for (size_t i = 0; i < std::min<size_t>(pattern.size(), dispatch.simd_width); ++i) {
    if (pattern[1] > 1 || pattern[i] != pattern[1] * i) return std::nullopt;
  }
  return pattern;
}

}  // namespace

std::optional<ImageUse> ImageUse::Of(const hardware::Message& message) {
  if (message.kind == MessageKind::kSampler) return ImageUse{message.surface, ImageAccess::kSample};
  if (message.kind != MessageKind::kTyped) return std::nullopt;
  return ImageUse{message.surface,
                  message.write ? ImageAccess::kTypedWrite : ImageAccess::kTypedRead};
}

Outline::Outline(const std::shared_ptr<const Kernel>& decoded)
    : kernel(decoded), interpreter(decoded) {
  for (const Step& step : kernel->steps()) {
    const std::optional<hardware::Message>& message = operations.emplace_back(step).message;
    if (!message) continue;
    const std::optional<ImageUse> use = ImageUse::Of(*message);
    if (use && images.size() < kMostImages && std::count(images.begin(), images.end(), *use) == 0) {
      images.push_back(*use);
    }
    if (message->kind == MessageKind::kSampler && !hardware::IsLoad(message->sampler_operation)) {
      samplers.set(message->sampler);
    }
  }
}

uint32_t SamplerOffset(const Dispatch& dispatch, size_t index) {
  return dispatch.sampler_state_offset + index * hardware::SamplerState::kBytes;
}

Specialization Specialization::Of(const Outline& outline, const Dispatch& dispatch) {
  const auto width = static_cast<int>(dispatch.simd_width);
  Specialization result = {
      .simd_width = width,
      .full_threads = std::countr_one(dispatch.last_thread_mask) >= width,
      .barrier_enabled = dispatch.barrier_enabled,
      .local_memory_bytes = dispatch.local_memory_bytes,
      .cross_thread_registers = dispatch.cross_thread_data.size() / isa::kRegisterBytes};
  const size_t registers =
      dispatch.per_thread_data.size() / dispatch.threads_per_group / isa::kRegisterBytes;
  for (size_t number = 0; number < registers; ++number) {
    result.per_thread_registers.push_back(PatternOf(dispatch, number));
  }
  Bindings bindings(dispatch);
  for (const ImageUse& use : outline.images) {
    result.images.push_back(KindOf(bindings.ImageAt(use.surface, use.access)));
  }
  for (size_t index = 0; index < kMostSamplers; ++index) {
    if (!outline.samplers[index]) continue;
    result.samplers[index] = KindOf(bindings.SamplerAt(SamplerOffset(dispatch, index)));
  }
  return result;
}

}  // namespace cruller::simulator::jit
