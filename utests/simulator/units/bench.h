// A dispatch with a little GPU memory, a binding table and samplers, for tests of messages.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "hardware/state/sampler_state.h"
#include "hardware/state/surface_state.h"
#include "simulator/dispatch/dispatch.h"

namespace cruller::simulator {

class Bench {
 public:
  static constexpr uint64_t kData = 0x1'0000'0000;
  static constexpr uint64_t kDataBytes = 1 << 18;
  static constexpr uint64_t kReadOnly = kData + kDataBytes;  // One page, right after the data.
  static constexpr uint64_t kState = 0x10000;
  static constexpr uint32_t kSamplerTable = 0x2000;

  Bench();
  Bench(const Bench&) = delete;

  // A 2D surface at kData, with room in its pitch and QPitch for any type of that size.
  static hardware::SurfaceState Surface(hardware::SurfaceFormat format, hardware::Tiling tiling,
                                        uint32_t width, uint32_t height);
  static hardware::SurfaceState Buffer(hardware::SurfaceFormat format, uint64_t elements);

  void Bind(int index, const hardware::SurfaceState& state);
  void Bind(int index, hardware::SamplerState state, const hardware::BorderColor& border = {});

  std::span<std::byte> data() { return data_; }

  template <typename T>
  T Get(size_t offset) const {
    T value;
    std::memcpy(&value, &data_[offset], sizeof value);
    return value;
  }
  template <typename T>
  void Put(size_t offset, const T& value) {
    std::memcpy(&data_[offset], &value, sizeof value);
  }

  Dispatch dispatch;

 private:
  template <typename T>
  void PutState(size_t offset, const T& state);

  std::vector<std::byte> data_;
  std::vector<std::byte> read_only_;
  std::vector<std::byte> state_;
  AddressSpace memory_;
};

}  // namespace cruller::simulator
