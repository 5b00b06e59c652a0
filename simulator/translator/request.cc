#include "simulator/translator/request.h"

#include <array>
#include <bit>
#include <optional>
#include <type_traits>
#include <utility>

#include "support/archive.h"

namespace cruller {

template <typename Archive, typename T>
void Fields(Archive& archive, std::optional<T>& optional) {
  bool has_value = optional.has_value();
  archive(has_value);
  if (has_value) archive(optional ? *optional : optional.emplace());
}

namespace simulator::jit {

template <typename Archive>
void Fields(Archive& archive, ImageKind& kind) {
  hardware::SurfaceFormat format = kind.format ? kind.format->format : hardware::SurfaceFormat{};
  auto swizzle = std::bit_cast<std::array<int8_t, 4>>(kind.swizzle);
  archive(format, swizzle, kind.tiling, kind.spatial_axes, kind.axes);
  if constexpr (std::is_same_v<Archive, Reader>) {
    kind.format = hardware::FindFormat(format);
    kind.swizzle = std::bit_cast<Swizzle>(swizzle);
  }
}

template <typename Archive>
void Fields(Archive& archive, SamplerKind& kind) {
  archive(kind.address_modes, kind.linear, kind.normalized);
}

// Each structure is taken apart whole, so that a new field cannot be left out.
template <typename Archive>
void Fields(Archive& archive, Specialization& specialization) {
  auto& [width, full, barrier, local_bytes, cross_thread, per_thread, images, samplers] =
      specialization;
  archive(width, full, barrier, local_bytes, cross_thread, per_thread, images, samplers);
}

template <typename Archive>
void Fields(Archive& archive, Site& site) {
  auto& [step, span_bytes, lane_bytes] = site;
  archive(step, span_bytes, lane_bytes);
}

template <typename Archive>
void Fields(Archive& archive, Request& request) {
  archive(request.kernel_code, request.gen_name, request.is_strict, request.specialization,
          request.host_functions);
}

template <typename Archive>
void Fields(Archive& archive, Reply& reply) {
  auto& [sites, frames_offset, frame_bytes] = reply.layout;
  archive(reply.image.bytes, reply.image.entry_offset, reply.image.table_offset,
          reply.image.table_entries, sites, frames_offset, frame_bytes);
}

namespace {

absl::Status Mismatch() {
  return absl::InternalError("the simulator and its code generator are of different versions");
}

}  // namespace

std::string Serialize(const Request& request) {
  Writer writer;
  writer(request);
  return std::move(writer).Finish();
}

std::string Serialize(const absl::StatusOr<Reply>& reply) {
  Writer writer;
  writer(reply.status().code(), std::string(reply.status().message()));
  if (reply.ok()) writer(*reply);
  return std::move(writer).Finish();
}

absl::StatusOr<Request> DeserializeRequest(std::string_view bytes) {
  Reader reader(bytes);
  Request request;
  reader(request);
  if (!reader.Finish()) return Mismatch();
  return request;
}

absl::StatusOr<Reply> DeserializeReply(std::string_view bytes) {
  Reader reader(bytes);
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string message;
  reader(code, message);
  if (code != absl::StatusCode::kOk) return absl::Status(code, message);
  Reply reply;
  reader(reply);
  if (!reader.Finish()) return Mismatch();
  return reply;
}

}  // namespace simulator::jit
}  // namespace cruller
