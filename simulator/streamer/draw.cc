// Turns a drawn rectangle into a dispatch of its pixel shader.
#include "simulator/streamer/draw.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "hardware/commands/draw.h"
#include "hardware/isa/instruction.h"
#include "hardware/surface/surface_layout.h"
#include "simulator/streamer/fault.h"
#include "simulator/streamer/walker.h"
#include "support/status.h"

namespace cruller::simulator {
namespace {

using namespace hardware;
using Vector = std::array<float, 4>;

constexpr uint32_t kRectangleVertices = 3;
constexpr uint32_t kPositionElement = 1;  // Element 0 is the vertex's header.
constexpr InstanceNumber kInstanceIsLayer = {.element = 0, .component = 1, .enable = true};
constexpr uint32_t kFirstSetupRegister = 2;

absl::Status CheckModelled(const Primitive& primitive, const DrawState& state) {
  const auto shader = state.Get<PixelShader>();
  const auto setup = state.Get<AttributeSetup>();
  const auto inputs = state.Get<PixelInputs>();
  const auto blend = state.Get<PixelBlend>();
  const std::pair<bool, const char*> features[] = {
      {primitive.predicated || primitive.indirect_parameters || primitive.indexed,
       "a predicated, indirect or indexed draw"},
      {state.Get<VertexTopology>().topology != PrimitiveTopology::kRectangleList ||
           primitive.vertices != kRectangleVertices,
       "a draw of anything but one rectangle"},
      {primitive.instances > 1 && state.Get<InstanceNumber>() != kInstanceIsLayer,
       "instances that are not layers"},
      {state.Get<VertexShader>().enable, "a vertex shader"},
      {setup.swizzle ||
           std::cmp_less(std::countr_one(setup.constant_attributes), setup.attributes) ||
           state.Get<Windower>().barycentric_modes != 0 || inputs.depth || inputs.w,
       "interpolation"},
      {!shader.simd16 || shader.push_constants, "a pixel shader with constants or without SIMD16"},
      {shader.fast_clear, "a fast clear"},
      {blend.alpha_test || blend.blend, "blending"},
      {state.Get<DepthAndStencil>().tests_and_writes != 0, "depth and stencil"},
  };
  for (const auto& [used, feature] : features) {
    if (used) return CommandFault("not-modelled", feature);
  }
  return absl::OkStatus();
}

absl::StatusOr<Vector> Fetch(const DrawState& state, const AddressSpace& memory, uint32_t vertex,
                             uint32_t element_index) {
  const auto elements = state.List<VertexElements, VertexElement>();
  const auto buffers = state.List<VertexBuffers, VertexBuffer>();
  if (element_index >= elements.size()) {
    return CommandFault("missing-state", "there is no vertex element ", element_index);
  }
  const VertexElement& element = elements[element_index];
  const auto buffer = std::ranges::find(buffers, element.buffer, &VertexBuffer::index);
  if (buffer == buffers.end()) {
    return CommandFault("missing-state", "there is no vertex buffer ", element.buffer);
  }
  if (element.format != VertexFormat::kFourFloats && element.format != VertexFormat::kThreeFloats) {
    return CommandFault("not-modelled", "a vertex element that is not three or four floats");
  }
  const size_t size_bytes = sizeof(float) * (element.format == VertexFormat::kFourFloats ? 4 : 3);
  ASSIGN_OR_RETURN(const auto bytes,
                   ReadHeap(memory, {buffer->address, buffer->size_bytes},
                            uint64_t{vertex} * buffer->pitch_bytes + element.offset_bytes,
                            size_bytes, "a vertex"));
  Vector value = {};
  std::memcpy(value.data(), bytes.data(), size_bytes);
  return value;
}

// The first pixel whose centre is not before the edge. A NaN gives 0.
uint32_t FirstPixelFrom(float edge) {
  return edge > 0 ? uint32_t(std::ceil(std::min<float>(edge, kMaxSurfaceExtent) - 0.5F)) : 0;
}

}  // namespace

absl::StatusOr<Dispatch> ResolveDraw(const Primitive& primitive, const ContextState& state,
                                     const AddressSpace& memory, const Part& part,
                                     std::vector<std::byte>& payload) {
  if (state.pipeline != Pipeline::k3d) {
    return CommandFault("missing-state", "the 3D pipeline has not been selected");
  }
  const DrawState& draw = state.draw;
  RETURN_IF_ERROR(CheckModelled(primitive, draw));
  // The vertices are the lower right, lower left and upper left corners.
  ASSIGN_OR_RETURN(const Vector end, Fetch(draw, memory, primitive.first_vertex, kPositionElement));
  ASSIGN_OR_RETURN(const Vector start,
                   Fetch(draw, memory, primitive.first_vertex + 2, kPositionElement));
  const PixelRectangle pixels = {.start = {FirstPixelFrom(start[0]), FirstPixelFrom(start[1])},
                                 .end = {FirstPixelFrom(end[0]), FirstPixelFrom(end[1])}};

  const auto shader = draw.Get<PixelShader>();
  const bool first = !shader.simd8 && !shader.simd32;
  const uint32_t setup_register = first ? shader.first_setup_register : shader.third_setup_register;
  if (setup_register < kFirstSetupRegister) {
    return CommandFault("indirect-data", "the attributes would overwrite the pixels' positions");
  }
  // The registers from r1 to the attributes are the thread's own. Each component of an attribute is
  // a plane of four floats, of which the last is the constant term.
  const size_t own_bytes = size_t{setup_register - 1} * isa::kRegisterBytes;
  payload.assign(own_bytes, {});
  const auto setup = draw.Get<AttributeSetup>();
  for (uint32_t attribute = 0; attribute < setup.attributes; ++attribute) {
    ASSIGN_OR_RETURN(const Vector value,
                     Fetch(draw, memory, primitive.first_vertex, 2 * setup.first_pair + attribute));
    for (const float component : value) {
      const auto plane =
          std::bit_cast<std::array<std::byte, sizeof(Vector)>>(Vector{0, 0, 0, component});
      payload.insert(payload.end(), plane.begin(), plane.end());
    }
  }

  Dispatch dispatch = DispatchWithHeaps(state, memory, part);
  dispatch.kernel_offset = first ? shader.first_kernel_offset : shader.third_kernel_offset;
  dispatch.binding_table_offset = draw.Get<PixelBindingTable>().offset;
  dispatch.sampler_state_offset = draw.Get<PixelSamplers>().offset;
  dispatch.threads_per_group = 1;
  dispatch.simd_width = PixelRectangle::kLanes;
  dispatch.pixels = pixels;
  dispatch.group_end[2] = primitive.instances;
  for (size_t axis = 0; axis < pixels.start.size(); ++axis) {
    const uint32_t block = PixelRectangle::kBlock[axis];
    dispatch.group_start[axis] = pixels.start[axis] / block;
    dispatch.group_end[axis] = (pixels.end[axis] + block - 1) / block;
  }
  dispatch.per_thread_data = std::span(payload).first(own_bytes);
  dispatch.cross_thread_data = std::span(payload).subspan(own_bytes);
  return dispatch;
}

}  // namespace cruller::simulator
