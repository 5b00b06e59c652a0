// Commands, state, surfaces and parts, against values from the manuals and Intel's batches.
#include <gtest/gtest.h>

#include <array>
#include <set>
#include <vector>

#include "hardware/commands/commands.h"
#include "hardware/commands/registers.h"
#include "hardware/devices/devices.h"
#include "hardware/pack.h"
#include "hardware/state/interface_descriptor.h"
#include "hardware/state/sampler_state.h"
#include "hardware/state/surface_state.h"
#include "hardware/surface/surface_layout.h"

namespace cruller::hardware {
namespace {

using Dwords = std::vector<uint32_t>;

template <typename T>
Dwords Packed(const T& structure) {
  Dwords dwords(T::kDwords);
  EXPECT_EQ(Pack(structure, dwords.data()), absl::OkStatus());
  EXPECT_EQ(Unpack<T>(dwords.data()), structure);
  return dwords;
}

TEST(Layout, FieldsStayInsideAndDoNotOverlap) {
  std::vector<const Layout*> layouts(AllCommands().begin(), AllCommands().end());
  layouts.insert(layouts.end(),
                 {&SurfaceState::kLayout, &SamplerState::kLayout, &InterfaceDescriptor::kLayout,
                  &BorderColor::kLayout, &L3Control::kLayout, &PreemptionControl::kLayout});
  for (const Layout* layout : layouts) {
    std::set<uint32_t> taken;
    for (const Field& field : layout->fields) {
      const Placement& place = field.placement;
      for (uint32_t bit = place.dword * 32 + place.low; bit <= place.dword * 32 + place.high;
           ++bit) {
        ASSERT_LT(bit, layout->dwords * 32) << layout->name << "." << field.name;
        ASSERT_TRUE(taken.insert(bit).second) << layout->name << "." << field.name;
        ASSERT_FALSE(bit < 32 && (layout->header >> bit & 1)) << layout->name << "." << field.name;
      }
    }
  }
}

TEST(Layout, RefusesWhatDoesNotFitAndWritesNothing) {
  for (const SurfaceState& state :
       {SurfaceState{.width = 16385}, SurfaceState{.width = 0}, SurfaceState{.qpitch = 6},
        SurfaceState{.base_address = uint64_t{1} << 48},
        SurfaceState{.auxiliary_base_address = 64}}) {
    Dwords dwords(SurfaceState::kDwords, 7);
    EXPECT_TRUE(absl::IsOutOfRange(Pack(state, dwords.data())));
    EXPECT_EQ(dwords, Dwords(SurfaceState::kDwords, 7));
  }
  std::array<uint32_t, SurfaceState::kDwords> dwords;
  EXPECT_EQ(Pack(SurfaceState{.depth = 2049}, dwords.data()).message(),
            "0x801 does not fit RENDER_SURFACE_STATE.depth");
}

TEST(Layout, DescribesFieldsThatAreSet) {
  const Dwords dwords = Packed(PipeControl{.data_cache_flush = true, .address = 0x12340});
  EXPECT_EQ(Describe(PipeControl::kLayout, dwords.data()),
            "PIPE_CONTROL data_cache_flush=1 address=0x12340");
}

TEST(Layout, IgnoresSignExtensionButNotReservedBits) {
  Dwords dwords = {0x18800101, 0x1000, 0xFFFF8000};
  EXPECT_EQ(Unpack<MiBatchBufferStart>(dwords.data()).address, 0x8000'0000'1000);
  EXPECT_FALSE(HasReservedBits(MiBatchBufferStart::kLayout, dwords.data()));
  dwords[1] |= 1;
  EXPECT_TRUE(HasReservedBits(MiBatchBufferStart::kLayout, dwords.data()));
}

TEST(Commands, AreKnownByTheirHeaders) {
  const std::pair<uint32_t, std::string> kKnown[] = {
      {0x00000000, "MI_NOOP"},
      {0x05000000, "MI_BATCH_BUFFER_END"},
      {0x11000001, "MI_LOAD_REGISTER_IMM"},
      {0x12000002, "MI_STORE_REGISTER_MEM"},
      {0x15000001, "MI_LOAD_REGISTER_REG"},
      {0x0D000003, "MI_MATH"},
      {0x18800101, "MI_BATCH_BUFFER_START"},
      {0x61010011, "STATE_BASE_ADDRESS"},
      {0x61020001, "STATE_SIP"},
      {0x61040001, "GPGPU_CSR_BASE_ADDRESS"},
      {0x69041312, "PIPELINE_SELECT"},
      {0x70000007, "MEDIA_VFE_STATE"},
      {0x70020002, "MEDIA_INTERFACE_DESCRIPTOR_LOAD"},
      {0x70040000, "MEDIA_STATE_FLUSH"},
      {0x7105000D, "GPGPU_WALKER"},
      {0x7A000004, "PIPE_CONTROL"},
  };
  for (const auto& [header, name] : kKnown) {
    const Layout* layout = FindCommand(header);
    ASSERT_NE(layout, nullptr) << name;
    EXPECT_EQ(layout->name, name);
    EXPECT_EQ(CommandDwords(header), layout->dwords) << name;
  }
  EXPECT_EQ(FindCommand(0x71000005), nullptr);  // MEDIA_OBJECT.
}

TEST(Commands, PackAsIntelsDriverWritesThem) {
  EXPECT_EQ(Packed(PipelineSelect{.pipeline = Pipeline::kGpgpu,
                                  .media_sampler_clock_gate = true,
                                  .pipeline_mask = kWholePipelineMask,
                                  .media_sampler_clock_gate_mask = true}),
            Dwords{0x69041312});
  EXPECT_EQ(Packed(PipeControl{.data_cache_flush = true,
                               .post_sync = PostSync::kWriteImmediate,
                               .command_streamer_stall = true,
                               .address = 0x7F12'3456'7000,
                               .immediate = 0x1'0000'0002}),
            (Dwords{0x7A000004, 0x00104020, 0x34567000, 0x7F12, 2, 1}));
  EXPECT_EQ(Packed(L3Control{true, 16, true, true, false, 0, 0, 48}), Dwords{0x60000321});
  EXPECT_EQ(Packed(L3Control{false, 32, true, true, false, 0, 0, 64}), Dwords{0x80000340});
}

TEST(Sizes, RoundUpToWhatTheirCodesHold) {
  for (const auto [bytes, code] :
       {std::pair(0u, 0u), {1, 1}, {1024, 1}, {1025, 2}, {4096, 3}, {4097, 4}, {65536, 7}}) {
    EXPECT_EQ(kGen9.local_memory.CodeOf(bytes), code);
    EXPECT_GE(kGen9.local_memory.BytesOf(code), bytes);
  }
  for (const auto [bytes, code] : {std::pair(0u, 0u), {1, 1}, {4097, 2}, {8193, 4}, {65536, 16}}) {
    EXPECT_EQ(kGen8.local_memory.CodeOf(bytes), code);
    EXPECT_GE(kGen8.local_memory.BytesOf(code), bytes);
  }
  EXPECT_FALSE(kGen8.local_memory.IsValid(3));
  for (const auto [bytes, code] : {std::pair(1u, 0u), {1024, 0}, {1025, 1}, {2 << 20, 11}}) {
    EXPECT_EQ(ScratchCode(bytes), code);
    EXPECT_GE(ScratchBytesOf(code), bytes);
  }
}

TEST(SurfaceState, SpreadsABuffersSize) {
  for (const uint64_t count : {1, 128, 129, 1 << 21, (1 << 21) + 1, 1 << 27, 1 << 30}) {
    SurfaceState state;
    SetBufferElements(state, count);
    EXPECT_EQ(BufferElements(state), count);
    const Dwords dwords = Packed(state);
    EXPECT_EQ((dwords[2] & 0x7F) | dwords[2] >> 16 << 7 | dwords[3] >> 21 << 21, count - 1);
  }
}

TEST(Formats, AreFoundByCodeAndByShape) {
  for (const FormatInfo& info : AllFormats()) {
    EXPECT_EQ(FindFormat(info.format), &info);
    EXPECT_EQ(FindFormat(info.channels, info.channel_bytes, info.numeric), &info);
  }
  EXPECT_EQ(FindFormat(SurfaceFormat::kRaw), nullptr);
  EXPECT_TRUE(FindFormat(SurfaceFormat::kRgba8Uint)->has_typed_read());
  EXPECT_FALSE(FindFormat(SurfaceFormat::kRgba8Unorm)->has_typed_read());
  EXPECT_TRUE(FindFormat(SurfaceFormat::kA8Unorm)->has_typed_write());
  for (const SurfaceFormat format : {SurfaceFormat::kRgba8Srgb, SurfaceFormat::kL8Unorm,
                                     SurfaceFormat::kI32Float, SurfaceFormat::kA16Unorm}) {
    EXPECT_FALSE(FindFormat(format)->has_typed_write());
  }
}

TEST(Tiling, InterleavesAddressBitsAsTheManualShows) {
  constexpr uint64_t kPitch = 1024;
  for (uint64_t y = 0; y < 70; ++y) {
    for (uint64_t x = 0; x < kPitch; x += 7) {
      ASSERT_EQ(TiledOffset(Tiling::kLinear, kPitch, x, y), y * kPitch + x);
      ASSERT_EQ(TiledOffset(Tiling::kX, kPitch, x, y),
                (y / 8 * 2 + x / 512) << 12 | (y & 7) << 9 | (x & 511));
      ASSERT_EQ(TiledOffset(Tiling::kY, kPitch, x, y),
                (y / 32 * 8 + x / 128) << 12 | (x >> 4 & 7) << 9 | (y & 31) << 4 | (x & 15));
    }
  }
}

TEST(SurfaceLayout, PadsRowsAndLayers) {
  const SurfaceLayout array = LayOutSurface(Dimensions::k2d, Tiling::kY, 148, 21, 3, false);
  EXPECT_EQ(array.pitch_bytes, 256);
  EXPECT_EQ(array.layer_rows, 24);
  EXPECT_EQ(array.size_bytes, 256 * 96);
  EXPECT_EQ(LayOutSurface(Dimensions::k3d, Tiling::kY, 148, 21, 3, false).layer_rows, 32);
  EXPECT_EQ(LayOutSurface(Dimensions::k3d, Tiling::kLinear, 148, 21, 3, false).layer_rows, 24);

  const SurfaceLayout line = LayOutSurface(Dimensions::k1d, Tiling::kY, 37, 1, 5, false);
  EXPECT_EQ(line.tiling, Tiling::kLinear);
  EXPECT_EQ(line.pitch_bytes / kMaxTexelBytes % kLayerAlignment1dTexels, 0);
  EXPECT_EQ(line.size_bytes, 5 * line.pitch_bytes);

  EXPECT_EQ(LayOutSurface(Dimensions::k2d, Tiling::kY, 1 << 18, 16384, 2, false).size_bytes,
            1ull << 33);
}

TEST(SurfaceLayout, InRowsPadsSlicesAndLinesAsLayers) {
  EXPECT_EQ(LayOutSurface(Dimensions::k3d, Tiling::kY, 148, 21, 3, true).layer_rows, 24);
  const SurfaceLayout lines = LayOutSurface(Dimensions::k1d, Tiling::kY, 37, 1, 5, true);
  EXPECT_EQ(lines.layer_rows, 4);
  EXPECT_EQ(lines.size_bytes, 20 * lines.pitch_bytes);
}

TEST(Parts, AreListedOnce) {
  for (const Part& part : AllParts()) EXPECT_EQ(FindPart(part.pci_id), &part);
  EXPECT_EQ(FindPart(0x5916)->topology.eus() * FindPart(0x5916)->gen().threads_per_eu, 168);
  EXPECT_EQ(FindPart(0x5916)->gen().scratch_slots, 504);
  EXPECT_EQ(&FindPart(0x3185)->gen(), &kGen9LowPower);
  EXPECT_EQ(FindPart(0x3185)->topology.eus(), 12);
  EXPECT_EQ(&FindPart(0x22B0)->gen(), &kGen8LowPower);
  EXPECT_EQ(FindPart(0x4E61)->topology.eus(), 24);
  EXPECT_EQ(FindPart(0x0412), nullptr);  // Haswell.
  EXPECT_EQ(FindPart(0x9A49), nullptr);  // Tiger Lake.
}

}  // namespace
}  // namespace cruller::hardware
