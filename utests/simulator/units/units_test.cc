// The data port and the sampler, one message at a time.
#include "simulator/units/units.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>

#include "utests/simulator/units/bench.h"

namespace cruller::simulator {
namespace {

using hardware::AddressMode;
using hardware::AtomicOperation;
using hardware::Message;
using hardware::SamplerOperation;
using hardware::SurfaceState;
using hardware::SurfaceType;
using hardware::Tiling;
using Format = hardware::SurfaceFormat;
using enum hardware::MessageKind;
using Dwords = std::vector<uint32_t>;

constexpr uint32_t kUntouched = 0xCDCDCDCD;

uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }

Message Typed(bool write) {
  return {.kind = kTyped, .write = write, .channels = 15, .coordinates = 3};
}

Message Sampling(SamplerOperation operation, uint8_t coordinates = 3) {
  return {
      .kind = kSampler, .channels = 15, .coordinates = coordinates, .sampler_operation = operation};
}

class UnitsTest : public testing::Test, public Bench {
 protected:
  // Each of `registers` is the start of a payload register. Keeps the response and footprint.
  absl::Status Run(const Message& message, const std::vector<Dwords>& registers,
                   uint32_t lanes = 1) {
    const hardware::MessageLayout layout = hardware::LayoutOf(message);
    Dwords payload(layout.payload() * size_t{8});
    for (size_t i = 0; i < registers.size(); ++i) {
      std::copy(registers[i].begin(), registers[i].end(), &payload[i * 8]);
    }
    response_.assign(layout.response * size_t{8}, kUntouched);
    Units units(dispatch);
    const absl::Status status =
        units.Execute(message, {.payload = std::as_bytes(std::span(payload)),
                                .response = std::as_writable_bytes(std::span(response_)),
                                .lanes = lanes,
                                .local_memory = std::as_writable_bytes(std::span(local_))});
    footprint_ = units.footprint();
    faulting_lane_ = units.faulting_lane();
    return status;
  }

  // Lane 0 of each register of the response.
  Dwords Ask(const Message& message, const std::vector<Dwords>& registers) {
    EXPECT_EQ(Run(message, registers), absl::OkStatus());
    Dwords lane;
    for (size_t i = 0; i < response_.size(); i += 8) lane.push_back(response_[i]);
    return lane;
  }

  float SampleRed(float u, float v = 0, float r = 0) {
    return std::bit_cast<float>(
        Ask(Sampling(SamplerOperation::kSampleLodZero), {{Bits(u)}, {Bits(v)}, {Bits(r)}})[0]);
  }

  void BindSampler(AddressMode mode, bool normalized, bool linear) {
    const auto filter = linear ? hardware::MapFilter::kLinear : hardware::MapFilter::kNearest;
    Bind(0,
         {.min_filter = filter,
          .mag_filter = filter,
          .address_z = mode,
          .address_y = mode,
          .address_x = mode,
          .non_normalized = !normalized},
         {Bits(-8), Bits(-7), Bits(-6), Bits(-5)});
  }

  std::string FaultOf(const SurfaceState& state, const Message& message = Typed(true)) {
    Bind(0, state);
    return std::string(Run(message, {}).message());
  }

  Dwords response_;
  std::array<uint32_t, 256> local_ = {};
  Footprint footprint_;
  int faulting_lane_ = 0;
};

TEST_F(UnitsTest, GathersEachElementOfEveryEnabledLane) {
  Put(16, std::array<uint32_t, 4>{1, 2, 3, 4});
  const Message gather = {.kind = kScattered, .a64 = true, .elements = 2};
  ASSERT_TRUE(Run(gather, {{16, 1, 0, 0, 24, 0xFFFF0001}}, 0b101).ok());
  EXPECT_EQ(Dwords(&response_[0], &response_[3]), (Dwords{1, kUntouched, 3}));
  EXPECT_EQ(Dwords(&response_[8], &response_[11]), (Dwords{2, kUntouched, 4}));
  EXPECT_EQ(Ask({.kind = kUntyped, .a64 = true, .channels = 0b1010}, {{16, 1}}), (Dwords{2, 4}));
}

TEST_F(UnitsTest, ByteScatterMovesOnlyItsBytesAndCountsThem) {
  Put(0, ~uint64_t{0});
  Ask({.kind = kByteScattered, .write = true, .a64 = true, .element_bytes = 2},
      {{3, 1}, {}, {0x11223344}});
  EXPECT_EQ(Get<uint64_t>(0), 0xFFFFFF3344FFFFFF);
  EXPECT_EQ(footprint_.bytes_written, 2U);
  EXPECT_EQ(footprint_.written_mappings, std::vector<uint64_t>{kData});
}

TEST_F(UnitsTest, StrayReadsGiveZeroAndStrayWritesAreDropped) {
  const Message read = {.kind = kByteScattered, .a64 = true};
  const Message write = {.kind = kByteScattered, .write = true, .a64 = true};
  EXPECT_EQ(Ask(read, {{64, 2}}), Dwords{0});
  Ask(write, {{kDataBytes - 2, 1}, {}, {0x11223344}});
  EXPECT_EQ(Ask(read, {{kDataBytes - 2, 1}}), Dwords{0x77773344});

  dispatch.check_accesses = true;
  EXPECT_EQ(Run(write, {{0, 1, 64, 2}}, 3).message(),
            "stray write of 4 bytes at address 0x200000040");
  EXPECT_EQ(faulting_lane_, 1);
  EXPECT_EQ(Run({.kind = kScattered, .a64 = true}, {{2, 1}}).message(),
            "address 0x100000002 is not a multiple of 4");
}

TEST_F(UnitsTest, BuffersAndLocalMemoryEndAtTheirSize) {
  Put(0, std::array<uint32_t, 4>{1, 2, 3, 4});
  Bind(1, Buffer(Format::kRaw, 12));
  EXPECT_EQ(Ask({.kind = kUntyped, .surface = 1, .channels = 7}, {{4}}), (Dwords{2, 3, 0}));
  EXPECT_EQ(Ask({.kind = kScattered, .surface = 1}, {{2}}), Dwords{3});
  local_.back() = 9;
  EXPECT_EQ(Ask({.kind = kUntyped, .surface = hardware::kLocalMemory, .channels = 3},
                {{0x10000000 + 1020}}),
            (Dwords{9, 0}));
}

TEST_F(UnitsTest, BlocksCountOwordsUnlessUnaligned) {
  Put(32, std::array<uint32_t, 2>{5, 6});
  Message block = {
      .kind = kBlock, .header = true, .surface = hardware::kStateless, .block_bytes = 32};
  EXPECT_EQ(Ask(block, {{0, 0, 2}}), Dwords{5});
  block.unaligned = true;
  EXPECT_EQ(Ask(block, {{0, 0, 36}}), Dwords{6});
}

TEST_F(UnitsTest, ScratchStaysInTheThreadsSlot) {
  dispatch.scratch_bytes_per_thread = 1024;
  Message spill = {.kind = kScratch,
                   .write = true,
                   .header = true,
                   .block_bytes = 32,
                   .scratch_offset_bytes = 992,
                   .per_lane = true};
  const Dwords r0 = {0, 0, 0, 0, 0, 2048 + 7};
  ASSERT_TRUE(Run(spill, {r0, {1, 2}}, 0b10).ok());
  EXPECT_EQ(Get<uint64_t>(2048 + 992), uint64_t{2} << 32);
  EXPECT_EQ(footprint_.bytes_written, 0U);
  spill.scratch_offset_bytes = 1024;
  EXPECT_EQ(Run(spill, {r0}).message(), "a scratch access ends at byte 1056 of a slot of 1024");
}

TEST_F(UnitsTest, AtomicsTakeTheLanesInOrder) {
  Message atomic = {.kind = kAtomic, .surface = hardware::kLocalMemory, .returns = true};
  ASSERT_TRUE(Run(atomic, {{8, 8, 8}, {1, 10, 100}}, 7).ok());
  EXPECT_EQ(Dwords(&response_[0], &response_[3]), (Dwords{0, 1, 11}));
  atomic.atomic = AtomicOperation::kCompareExchange;
  EXPECT_EQ(Ask(atomic, {{8}, {111}, {Bits(-2)}}), Dwords{111});
  atomic.atomic = AtomicOperation::kFloatMax;
  Ask(atomic, {{8}, {Bits(-1)}});
  EXPECT_EQ(local_[2], Bits(-1));

  Put(8, uint64_t{0xFFFFFFFF});
  Ask({.kind = kAtomic, .a64 = true, .element_bytes = 8, .atomic = AtomicOperation::kIncrement},
      {{8, 1}});
  EXPECT_EQ(Get<uint64_t>(8), uint64_t{1} << 32);
}

TEST_F(UnitsTest, TypedWritesTileRoundAndSaturate) {
  Bind(0, Surface(Format::kBgra8Unorm, Tiling::kY, 100, 40));
  Ask(Typed(true), {{37}, {33}, {}, {Bits(0.5)}, {Bits(2)}, {Bits(NAN)}, {Bits(0.25)}});
  // The second row of tiles, the second tile, its second column, row 1, texel 1.
  EXPECT_EQ(Get<uint32_t>(32 * 512 + 4096 + 512 + 16 + 4), 0x4080FF00U);

  Bind(0, Surface(Format::kRg16Sint, Tiling::kLinear, 4, 4));
  Ask(Typed(true), {{1}, {}, {}, {100000}, {static_cast<uint32_t>(-100000)}});
  EXPECT_EQ(Ask(Typed(false), {{1}}), (Dwords{32767, static_cast<uint32_t>(-32768), 0, 1}));
  Ask(Typed(true), {{4}, {}, {}, {1}});
  EXPECT_EQ(footprint_.bytes_written, 0U);
}

TEST_F(UnitsTest, LoadsConvertEachKindOfFormat) {
  const auto load = [&](Format format, uint32_t texel) {
    Put(0, texel);
    Bind(0, Buffer(format, 1));
    return Ask(Sampling(SamplerOperation::kLoadLodZero), {});
  };
  EXPECT_EQ(load(Format::kRg8Snorm, 0x7F80), (Dwords{Bits(-1), Bits(1), 0, Bits(1)}));
  EXPECT_EQ(load(Format::kL16Float, 0xC100), (Dwords{Bits(-2.5), Bits(-2.5), Bits(-2.5), Bits(1)}));
  EXPECT_EQ(load(Format::kA8Unorm, 51), (Dwords{0, 0, 0, Bits(0.2F)}));
  const Dwords srgb = load(Format::kRgba8Srgb, 0x330000BC);
  EXPECT_NEAR(std::bit_cast<float>(srgb[0]), 0.502886, 1e-6);
  EXPECT_EQ(srgb[3], Bits(0.2F));
  EXPECT_EQ(footprint_.sampled, (std::vector<SampledSurface>{{kData, kData, 0x0C8}}));
}

TEST_F(UnitsTest, SelectsAndHeaderChooseTheChannels) {
  SurfaceState state = Surface(Format::kRgba8Uint, Tiling::kLinear, 5, 3);
  state.select_green = hardware::ChannelSelect::kOne;
  state.select_alpha = hardware::ChannelSelect::kBlue;
  Bind(0, state);
  Put(0, 0x40302010);
  Message load = Sampling(SamplerOperation::kLoadLodZero);
  load.header = true;
  load.channels = 3;
  EXPECT_EQ(Ask(load, {{0, 0, hardware::header::SamplerControl(0b1010)}}), (Dwords{1, 0x30}));
  EXPECT_EQ(Ask(Sampling(SamplerOperation::kResourceInfo, 1), {}), (Dwords{5, 3, 0, 1}));
}

TEST_F(UnitsTest, SamplesByEachAddressMode) {
  Put(0, std::array<float, 4>{10, 20, 30, 40});
  Bind(0, Surface(Format::kR32Float, Tiling::kLinear, 4, 1));
  BindSampler(AddressMode::kClamp, false, false);
  EXPECT_EQ(SampleRed(1.99F), 20);
  EXPECT_EQ(SampleRed(INFINITY), 40);
  BindSampler(AddressMode::kClampBorder, false, false);
  EXPECT_EQ(Ask(Sampling(SamplerOperation::kSample), {{Bits(-0.1F)}}),
            (Dwords{Bits(-8), 0, 0, Bits(1)}));
  BindSampler(AddressMode::kClampBorder, false, true);
  EXPECT_EQ(SampleRed(0.25, 0.5), 0.25 * -8 + 0.75 * 10);
  BindSampler(AddressMode::kWrap, true, true);
  EXPECT_EQ(SampleRed(-2), 25);
  BindSampler(AddressMode::kMirror, true, false);
  EXPECT_EQ(SampleRed(1.3F), 30);
}

TEST_F(UnitsTest, FiltersAcrossSlicesButNotLayers) {
  SurfaceState state = Surface(Format::kR32Float, Tiling::kY, 1, 1);
  state.depth = 2;
  state.is_array = true;
  Put(0, 10.0F);
  Put(size_t{64} * 512, 20.0F);
  BindSampler(AddressMode::kClamp, false, true);
  Bind(0, state);
  EXPECT_EQ(SampleRed(0, 0, 0.75), 20);
  state.type = SurfaceType::k3d;
  state.is_array = false;
  Bind(0, state);
  EXPECT_EQ(SampleRed(0, 0, 0.75), 12.5);
}

TEST_F(UnitsTest, MediaBlocksRepeatTheEdge) {
  Bind(0, Surface(Format::kR32Uint, Tiling::kY, 2, 2));
  Message block = {.kind = kMediaBlock, .write = true, .header = true, .block_bytes = 32};
  Ask(block, {{0, 0, 0x10007}, {1, 2, 3, 4}});
  block.write = false;
  Ask(block, {{static_cast<uint32_t>(-4), 1, 0x1000F}});
  EXPECT_EQ(response_, (Dwords{3, 3, 4, 4, 3, 3, 4, 4}));
}

TEST_F(UnitsTest, LdTakesTheLevelBeforeTheSlice) {
  SurfaceState state = Surface(Format::kR32Uint, Tiling::kY, 4, 33);
  state.type = SurfaceType::k3d;
  state.depth = 2;
  Bind(0, state);
  Put(size_t{64} * 512, 7);
  const Message ld = Sampling(SamplerOperation::kLoad, 4);
  EXPECT_EQ(Ask(ld, {{0}, {0}, {0}, {1}})[0], 7U);
  EXPECT_EQ(Run(ld, {{0}, {0}, {1}, {0}}).message(),
            "operand 2 of ld is the lod, and the surface has no level 1");
  state.qpitch = 32;
  EXPECT_EQ(FaultOf(state), "surface 0: QPitch is below the aligned height");
  state.qpitch = 36;
  EXPECT_EQ(FaultOf(state), "surface 0: QPitch is not an aligned height");
}

TEST_F(UnitsTest, MocsIsAnIndex) {
  SurfaceState state = Surface(Format::kR8Uint, Tiling::kY, 4, 4);
  state.mocs = 0x78;  // Broadwell's bits for write-back.
  EXPECT_EQ(FaultOf(state), "surface 0: MOCS is not a value that Linux promises");
}

TEST_F(UnitsTest, SurfacesHaveLimits) {
  EXPECT_EQ(FaultOf(Buffer(Format::kR8Uint, 1 << 27)), "");
  EXPECT_EQ(FaultOf(Buffer(Format::kR8Uint, (1 << 27) + 1)),
            "surface 0: a typed buffer holds at most 2^27 texels");
  EXPECT_EQ(FaultOf(Surface(Format::kRgba8Uint, Tiling::kY, 129, 1)),
            "surface 0: a row exceeds the pitch");
  const Message untyped = {.kind = kUntyped, .channels = 1};
  const SurfaceState huge = Buffer(Format::kRaw, (1 << 30) + 4);
  EXPECT_EQ(FaultOf(huge, untyped), "surface 0: a raw buffer holds at most 2^30 bytes");
  dispatch.strictness = Strictness::kHardware;
  EXPECT_EQ(FaultOf(huge, untyped), "");
}

TEST_F(UnitsTest, OneDimensionalLayersAreLinearAndCountTexels) {
  SurfaceState state = Surface(Format::kR32Uint, Tiling::kY, 50, 1);
  state.type = SurfaceType::k1d;
  state.is_array = true;
  state.depth = 3;
  EXPECT_EQ(FaultOf(state), "surface 0: a 1D surface must be linear");
  state.tiling = Tiling::kLinear;
  Bind(0, state);
  Ask(Typed(true), {{1}, {2}, {}, {9}});
  EXPECT_EQ(Get<uint32_t>(size_t{2 * 64 + 1} * 4), 9U);
  state.qpitch = 4;
  EXPECT_EQ(FaultOf(state), "surface 0: a 1D array's QPitch counts texels, and is below the width");
}

// Intel's driver passes on the height that the program gave a 1D image.
TEST_F(UnitsTest, TheFirstTierIgnoresTheHeightOfA1dSurface) {
  SurfaceState state = Surface(Format::kR32Uint, Tiling::kLinear, 50, 45);
  state.type = SurfaceType::k1d;
  state.is_array = true;
  state.depth = 3;
  state.qpitch = 64;
  EXPECT_EQ(FaultOf(state), "surface 0: a 1D surface has one row");
  dispatch.strictness = Strictness::kHardware;
  ASSERT_TRUE(Run(Typed(true), {{1, 1}, {2, 3}, {}, {9, 8}}, 3).ok());
  EXPECT_EQ(Get<uint32_t>(size_t{2 * 64 + 1} * 4), 9U);
  EXPECT_EQ(Get<uint32_t>(size_t{3 * 64 + 1} * 4), 0U);
}

TEST_F(UnitsTest, OnlyTheDepthOfA3dSurfaceStopsAt2048) {
  SurfaceState state = Surface(Format::kR8Uint, Tiling::kY, 8191, 8192);
  state.type = SurfaceType::k3d;
  state.depth = 2;
  state.pitch_bytes = state.qpitch = 8192;
  Bind(0, state);
  Ask(Typed(true), {{4096}, {0}, {0}, {9}});
  EXPECT_EQ(Get<uint8_t>(size_t{4096} / 128 * 4096), 9U);
}

TEST_F(UnitsTest, StateWithPlainAddressesIsRefusedOnlyByTheStrictTier) {
  const SurfaceState plain = Surface(Format::kR32Uint, Tiling::kY, 4, 8);
  std::array<SurfaceState, 6> states = {plain,
                                        plain,
                                        plain,
                                        plain,
                                        Buffer(Format::kR8Uint, (1 << 27) + 1),
                                        Buffer(Format::kR32Uint, 16)};
  states[0].width = plain.pitch_bytes;
  states[1].depth = states[2].depth = 2;
  states[2].is_array = true;
  states[2].qpitch = 4;
  states[3].auxiliary_mode = 5;
  states[5].pitch_bytes = 1;
  for (const SurfaceState& state : states) {
    dispatch.strictness = Strictness::kManual;
    EXPECT_NE(FaultOf(state), "") << &state - states.data();
    dispatch.strictness = Strictness::kHardware;
    EXPECT_EQ(FaultOf(state), "") << &state - states.data();
  }
}

// Mesa reads four floats at any byte of a constant buffer this way.
TEST_F(UnitsTest, ATypedBuffersPitchIsTheDistanceBetweenItsElements) {
  SurfaceState state = Buffer(Format::kRgba32Uint, 64);
  state.pitch_bytes = 1;
  Bind(0, state);
  Put(12, 7);
  dispatch.strictness = Strictness::kHardware;
  EXPECT_EQ(Ask(Sampling(SamplerOperation::kLoadLodZero), {{12}})[0], 7U);
}

TEST_F(UnitsTest, TheFirstTierTreatsMissingLevelsAndReadOnlyTexelsAsOutOfBounds) {
  dispatch.strictness = Strictness::kHardware;
  SurfaceState state = Surface(Format::kR32Uint, Tiling::kY, 4, 4);
  Bind(0, state);
  Put(0, 7);
  EXPECT_EQ(Ask(Sampling(SamplerOperation::kLoad), {{0}, {0}, {1}})[0], 0U);
  Message write = Typed(true);
  write.coordinates = 4;
  Ask(write, {{0}, {0}, {0}, {1}, {9}});
  EXPECT_EQ(Get<uint32_t>(0), 7U);

  state.base_address = kReadOnly;
  Bind(0, state);
  const uint32_t before = Ask(Typed(false), {})[0];
  Ask(Typed(true), {{0}, {0}, {0}, {before + 1}});
  EXPECT_EQ(Ask(Typed(false), {})[0], before);
  dispatch.strictness = Strictness::kManual;
  EXPECT_EQ(FaultOf(state), "surface 0: its memory is read-only");
}

TEST_F(UnitsTest, SomeFormatsHaveNoTypedAccess) {
  EXPECT_EQ(FaultOf(Buffer(Format::kRgba8Unorm, 1), Typed(false)),
            "surface 0: Rgba8Unorm has no typed read");
  EXPECT_EQ(FaultOf(Buffer(Format::kRgba8Srgb, 1)), "surface 0: Rgba8Srgb has no typed write");
  EXPECT_EQ(FaultOf(Buffer(Format::kL8Unorm, 1)), "surface 0: L8Unorm has no typed write");
  EXPECT_EQ(FaultOf(Buffer(Format::kI16Float, 1)), "surface 0: I16Float has no typed write");
}

}  // namespace
}  // namespace cruller::simulator
