// The 3D pipeline's commands, as far as a copy drawn as a rectangle depends on them. Cruller sends
// none of these; Mesa does. Unlike the other layouts, these leave out the fields that nothing
// reads.
#pragma once

#include <cstdint>

#include "hardware/commands/commands.h"
#include "hardware/layout.h"

namespace cruller::hardware {

// Whether the command is one of the 3DSTATE family, which sets state that only a draw reads.
constexpr bool Is3dState(uint32_t header) {
  constexpr uint32_t kVertexStatistics = RenderOpcode(CommandPipeline::kSingleDword, 0, 11);
  return OpcodeOf(header) == kVertexStatistics ||
         (header >= RenderOpcode(CommandPipeline::k3d, 0, 0) && header < PipeControl::kHeader);
}

#define CRULLER_3D_STATE(Name, manual_name, dwords, sub_opcode)                                \
  CRULLER_LAYOUT(Name, manual_name, dwords, RenderOpcode(CommandPipeline::k3d, 0, sub_opcode), \
                 CRULLER_FIELDS)

// Each of these two is followed by a list of the structures below.
#define CRULLER_FIELDS(F)
CRULLER_3D_STATE(VertexBuffers, "3DSTATE_VERTEX_BUFFERS", 1, 8);
CRULLER_3D_STATE(VertexElements, "3DSTATE_VERTEX_ELEMENTS", 1, 9);
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F)                  \
  F(uint32_t, pitch_bytes, Bits(0, 11, 0)) \
  F(uint32_t, index, Bits(0, 31, 26))      \
  F(uint64_t, address, Address(1, 0))      \
  F(uint32_t, size_bytes, Bits(3, 31, 0))
CRULLER_LAYOUT(VertexBuffer, "VERTEX_BUFFER_STATE", 4, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

enum class VertexFormat : uint16_t { kFourFloats = 0x000, kThreeFloats = 0x040 };

#define CRULLER_FIELDS(F)                   \
  F(uint32_t, offset_bytes, Bits(0, 11, 0)) \
  F(VertexFormat, format, Bits(0, 24, 16))  \
  F(uint32_t, buffer, Bits(0, 31, 26))
CRULLER_LAYOUT(VertexElement, "VERTEX_ELEMENT_STATE", 2, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

enum class PrimitiveTopology : uint8_t { kRectangleList = 15 };

#define CRULLER_FIELDS(F) F(PrimitiveTopology, topology, Bits(1, 5, 0))
CRULLER_3D_STATE(VertexTopology, "3DSTATE_VF_TOPOLOGY", 2, 75);
#undef CRULLER_FIELDS

// Puts the number of the instance in one component of one vertex element.
#define CRULLER_FIELDS(F)                 \
  F(uint32_t, element, Bits(1, 21, 16))   \
  F(uint32_t, component, Bits(1, 30, 29)) \
  F(bool, enable, Bit(1, 31))
CRULLER_3D_STATE(InstanceNumber, "3DSTATE_VF_SGVS", 2, 74);
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F) F(bool, enable, Bit(7, 0))
CRULLER_3D_STATE(VertexShader, "3DSTATE_VS", 9, 16);
#undef CRULLER_FIELDS

// The pixel shader's attributes are the vertex elements from `first_pair` times two.
#define CRULLER_FIELDS(F)                  \
  F(uint32_t, first_pair, Bits(1, 10, 5))  \
  F(bool, swizzle, Bit(1, 21))             \
  F(uint32_t, attributes, Bits(1, 27, 22)) \
  F(uint32_t, constant_attributes, Bits(3, 31, 0))
CRULLER_3D_STATE(AttributeSetup, "3DSTATE_SBE", 6, 31);
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F) F(uint32_t, barycentric_modes, Bits(1, 16, 11))
CRULLER_3D_STATE(Windower, "3DSTATE_WM", 2, 20);
#undef CRULLER_FIELDS

// The SIMD16 kernel is the first if it is the only one, and otherwise the third.
#define CRULLER_FIELDS(F)                            \
  F(uint64_t, first_kernel_offset, Address(1, 6))    \
  F(bool, simd8, Bit(6, 0))                          \
  F(bool, simd16, Bit(6, 1))                         \
  F(bool, simd32, Bit(6, 2))                         \
  F(uint32_t, resolve, Bits(6, 7, 6))                \
  F(bool, fast_clear, Bit(6, 8))                     \
  F(bool, push_constants, Bit(6, 11))                \
  F(uint32_t, third_setup_register, Bits(7, 6, 0))   \
  F(uint32_t, first_setup_register, Bits(7, 22, 16)) \
  F(uint64_t, third_kernel_offset, Address(10, 6))
CRULLER_3D_STATE(PixelShader, "3DSTATE_PS", 12, 32);
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F) \
  F(bool, w, Bit(1, 23))  \
  F(bool, depth, Bit(1, 24))
CRULLER_3D_STATE(PixelInputs, "3DSTATE_PS_EXTRA", 2, 79);
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F)        \
  F(bool, alpha_test, Bit(1, 8)) \
  F(bool, blend, Bit(1, 29))
CRULLER_3D_STATE(PixelBlend, "3DSTATE_PS_BLEND", 2, 77);
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F) F(uint32_t, tests_and_writes, Bits(1, 3, 0))
CRULLER_3D_STATE(DepthAndStencil, "3DSTATE_WM_DEPTH_STENCIL", 4, 78);
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F) F(uint32_t, offset, Aligned(1, 15, 5))
CRULLER_3D_STATE(PixelBindingTable, "3DSTATE_BINDING_TABLE_POINTERS_PS", 2, 42);
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F) F(uint32_t, offset, Aligned(1, 31, 5))
CRULLER_3D_STATE(PixelSamplers, "3DSTATE_SAMPLER_STATE_POINTERS_PS", 2, 47);
#undef CRULLER_FIELDS

#undef CRULLER_3D_STATE

}  // namespace cruller::hardware
