// What a hardware context keeps from one batch to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "hardware/commands/commands.h"
#include "hardware/state/interface_descriptor.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/streamer/draw_state.h"
#include "simulator/streamer/hazards.h"
#include "simulator/streamer/registers.h"

namespace cruller::simulator {

struct ContextState {
  explicit ContextState(bool is_strict) : strict(is_strict), hazards(is_strict) {}

  bool strict;
  hardware::Pipeline pipeline = hardware::Pipeline::k3d;
  Registers registers;

  Heap general_state;
  Heap dynamic_state;
  Heap indirect_objects;
  Heap instructions;
  uint64_t surface_state_base = 0;

  std::optional<hardware::MediaVfeState> front_end;
  std::vector<hardware::InterfaceDescriptor> descriptors;
  std::vector<std::byte> curbe;

  DrawState draw;

  Hazards hazards;
};

}  // namespace cruller::simulator
