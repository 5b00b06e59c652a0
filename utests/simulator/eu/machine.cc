// Lays out the machine's memory.
#include "utests/simulator/eu/machine.h"

#include <algorithm>

#include "hardware/isa/encoding.h"
#include "utests/hardware/isa/parse.h"

namespace cruller::simulator {

Machine::Machine(std::unique_ptr<Translator> translator, int host_threads)
    : executor_(std::move(translator), host_threads) {
  const Heap instructions = {0x10000, kCodeBytes};
  const Heap general_state = {0x100000, data.size() * sizeof data[0]};
  memory_ = AddressSpace(
      {{instructions.base, instructions.size_bytes, code.data()},
       {general_state.base, general_state.size_bytes, reinterpret_cast<std::byte*>(data.data())}});
  dispatch = {.memory = &memory_,
              .general_state = general_state,
              .instructions = instructions,
              .scratch_slots = 64,
              .threads_per_group = 1,
              .simd_width = 16,
              .last_thread_mask = 0xFFFF,
              .group_end = {1, 1, 1}};
}

void Machine::Load(const std::string& text) {
  const auto bytes =
      isa::Assemble(isa::ParseProgram(text), dispatch.gen->isa, isa::Compaction::kOn).value();
  std::fill(code.begin(), code.end(), std::byte{0});
  std::copy(bytes.begin(), bytes.end(), code.begin() + dispatch.kernel_offset);
}

std::string Machine::BrokenRule(const std::string& text) {
  Load(text + kEndOfThread);
  const std::string message(Run().message());
  return message.substr(0, message.find(':'));
}

}  // namespace cruller::simulator
