// Rectangles drawn with a pixel shader, as Mesa copies memory.
#include "hardware/commands/draw.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string>
#include <vector>

#include "hardware/isa/encoding.h"
#include "hardware/state/surface_state.h"
#include "utests/hardware/isa/parse.h"
#include "utests/simulator/streamer/rig.h"

namespace cruller::simulator {
namespace {

using namespace hardware;

constexpr uint32_t kWidth = 16, kHeight = 8;
constexpr uint32_t kTableOffset = 0x8000, kSurfaceOffset = 0x8040, kVerticesOffset = 0x9000;
constexpr uint32_t kShaderOffset = 0xA000;

// Gives each pixel x + 256 y, plus the second component of the first attribute.
constexpr char kShader[] = R"(
  (W) add (32) r10:uw r1.4<1;4,0>:uw 0x11001010:v
  mul (16) r112:ud r10.4<8;4,1>:uw 256:uw
  add (16) r112:ud r112:ud r10<8;4,1>:uw
  add (16) r112:ud r112:ud r2.7<0;1,0>:ud
  sendc (16) null r112 0x5 0x10031000 {EOT}
)";

class DrawTest : public testing::Test {
 protected:
  template <typename T>
  static std::vector<uint32_t> Packed(const T& structure) {
    std::vector<uint32_t> dwords(T::kDwords);
    EXPECT_TRUE(Pack(structure, dwords.data()).ok());
    return dwords;
  }

  template <typename Command, typename... Entries>
  void EmitState(const Command& command, const Entries&... entries) {
    std::vector<uint32_t> dwords = Packed(command);
    (std::ranges::copy(Packed(entries), std::back_inserter(dwords)), ...);
    dwords[0] += dwords.size() - 2;
    rig_.EmitDwords(dwords);
  }

  template <typename T>
  void Put(uint32_t offset, const std::vector<T>& values) {
    std::memcpy(rig_.heap.bytes + offset, values.data(), values.size() * sizeof(T));
  }

  // Sets up a draw of the pixels from (3, 1) up to (13, 4).
  DrawTest() {
    Put(kTableOffset, Packed(BindingTableEntry{kSurfaceOffset}));
    Put(kSurfaceOffset, Packed(SurfaceState{.format = SurfaceFormat::kR32Uint,
                                            .type = SurfaceType::k2d,
                                            .width = kWidth,
                                            .height = kHeight,
                                            .pitch_bytes = 4 * kWidth,
                                            .select_red = ChannelSelect::kRed,
                                            .base_address = rig_.data.address}));
    Put(kShaderOffset,
        isa::Assemble(isa::ParseProgram(kShader), isa::kGen9, isa::Compaction::kOff).value());
    Put(kVerticesOffset, std::vector<float>{13, 4, 0, 3, 4, 0, 3, 1, 0});
    Put(kVerticesOffset + 64, std::vector<uint32_t>{1, 0x10000, 3, 4});

    rig_.Emit(PipelineSelect{.pipeline = Pipeline::k3d, .pipeline_mask = kWholePipelineMask});
    rig_.Emit(rig_.bases);
    const uint64_t vertices = rig_.heap.address + kVerticesOffset;
    EmitState(VertexBuffers{}, VertexBuffer{12, 0, vertices, 36},
              VertexBuffer{0, 1, vertices + 64, 16});
    EmitState(VertexElements{}, VertexElement{.buffer = 1},
              VertexElement{.format = VertexFormat::kThreeFloats}, VertexElement{.buffer = 1});
    EmitState(VertexTopology{PrimitiveTopology::kRectangleList});
    EmitState(AttributeSetup{.first_pair = 1, .attributes = 1, .constant_attributes = 1});
    EmitState(PixelShader{
        .first_kernel_offset = kShaderOffset, .simd16 = true, .first_setup_register = 2});
    EmitState(PixelBindingTable{kTableOffset});
  }

  std::string Draw(uint32_t instances = 1) {
    rig_.Emit(Primitive{.vertices = 3, .instances = instances});
    const std::string fault = rig_.Run();
    return fault.substr(0, fault.find(" ("));
  }

  Rig rig_{{}};
};

TEST_F(DrawTest, ShadesExactlyThePixelsOfTheRectangle) {
  rig_.EmitDwords({RenderOpcode(CommandPipeline::k3d, 1, 6), UINT32_MAX});  // Stepped over.
  ASSERT_EQ(Draw(), "");
  for (uint32_t y = 0; y < kHeight; ++y) {
    for (uint32_t x = 0; x < kWidth; ++x) {
      const bool inside = x >= 3 && x < 13 && y >= 1 && y < 4;
      EXPECT_EQ(rig_.data.dwords()[y * kWidth + x], inside ? 0x10000 + 256 * y + x : 0);
    }
  }
}

TEST_F(DrawTest, EachInstanceFillsALayerWithOneColour) {
  Put(kShaderOffset, isa::Assemble(isa::ParseProgram(R"(
    (W) mov (4) r127:ud r2.3<4;1,0>:ud
    sendc (16) null r127 0x5 0x02031100 {EOT})"),
                                   isa::kGen9, isa::Compaction::kOff)
                         .value());
  auto surface = Unpack<SurfaceState>(rig_.heap.bytes + kSurfaceOffset);
  surface.is_array = true;
  surface.qpitch = kHeight;
  surface.depth = 3;
  Put(kSurfaceOffset, Packed(surface));
  EmitState(InstanceNumber{.component = 1, .enable = true});
  ASSERT_EQ(Draw(/*instances=*/2), "");
  for (uint32_t layer = 0; layer < surface.depth; ++layer) {
    const uint32_t* texels = &rig_.data.dwords()[size_t{layer} * kWidth * kHeight];
    EXPECT_EQ(std::count(texels, texels + size_t{kWidth} * kHeight, 1), layer < 2 ? 10 * 3 : 0);
  }
}

TEST_F(DrawTest, StateThatWouldChangeThePixelsIsNotIgnored) {
  EmitState(PixelBlend{.blend = true});
  EXPECT_EQ(Draw(), "not-modelled: blending");
}

TEST_F(DrawTest, AVertexOutsideItsBufferIsAFault) {
  EmitState(VertexBuffers{}, VertexBuffer{12, 0, rig_.heap.address, 24});
  EXPECT_EQ(Draw(), "heap-bound: a vertex at offset 24 ends beyond a heap of 24 bytes");
}

}  // namespace
}  // namespace cruller::simulator
