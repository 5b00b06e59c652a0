// The memory and state behind a Bench.
#include "utests/simulator/units/bench.h"

#include <cstdlib>

#include "hardware/pack.h"
#include "hardware/state/mocs.h"

namespace cruller::simulator {

using hardware::ChannelSelect;
using hardware::SurfaceState;

Bench::Bench() : data_(kDataBytes), read_only_(4096, std::byte{0x77}), state_(0x4000) {
  memory_ = AddressSpace({{kData, data_.size(), data_.data()},
                          {kReadOnly, read_only_.size(), read_only_.data(), false},
                          {kState, state_.size(), state_.data()}});
  dispatch.memory = &memory_;
  dispatch.strictness = Strictness::kManual;
  dispatch.general_state = {kData, kDataBytes};
  dispatch.dynamic_state = {kState, state_.size()};
  dispatch.surface_state_base = kState;
  dispatch.sampler_state_offset = kSamplerTable;
}

SurfaceState Bench::Surface(hardware::SurfaceFormat format, hardware::Tiling tiling, uint32_t width,
                            uint32_t height) {
  return {.tiling = tiling,
          .horizontal_alignment = hardware::SurfaceAlignment::k4,
          .vertical_alignment = hardware::SurfaceAlignment::k4,
          .format = format,
          .type = hardware::SurfaceType::k2d,
          .qpitch = 64,
          .mocs = hardware::kIndexedMocs.full,
          .width = width,
          .height = height,
          .pitch_bytes = 512,
          .select_alpha = ChannelSelect::kAlpha,
          .select_blue = ChannelSelect::kBlue,
          .select_green = ChannelSelect::kGreen,
          .select_red = ChannelSelect::kRed,
          .base_address = kData};
}

SurfaceState Bench::Buffer(hardware::SurfaceFormat format, uint64_t elements) {
  SurfaceState state = Surface(format, hardware::Tiling::kLinear, 1, 1);
  const hardware::FormatInfo* info = hardware::FindFormat(format);
  state.type = hardware::SurfaceType::kBuffer;
  state.pitch_bytes = info ? info->texel_bytes() : 1;
  hardware::SetBufferElements(state, elements);
  return state;
}

template <typename T>
void Bench::PutState(size_t offset, const T& state) {
  if (!hardware::Pack(state, &state_[offset]).ok()) std::abort();
}

void Bench::Bind(int index, const SurfaceState& state) {
  const uint32_t offset = 0x1000 + index * SurfaceState::kBytes;
  PutState(index * sizeof offset, hardware::BindingTableEntry{offset});
  PutState(offset, state);
}

void Bench::Bind(int index, hardware::SamplerState state, const hardware::BorderColor& border) {
  state.border_color_offset = 0x3000 + index * hardware::kBorderColorAlignmentBytes;
  PutState(state.border_color_offset, border);
  PutState(kSamplerTable + index * hardware::SamplerState::kBytes, state);
}

}  // namespace cruller::simulator
