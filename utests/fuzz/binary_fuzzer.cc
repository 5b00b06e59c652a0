// Any bytes as a program binary with a right checksum. One that is accepted must survive a round
// trip, and is then loaded and run on the simulator, machine code and all.
#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "backend/program/format.h"
#include "driver/i915/i915.h"
#include "simulator/simulator.h"

namespace cruller {
namespace {

constexpr size_t kChecksumOffset = 12, kBodyOffset = 16;

hal::Device& TheDevice() {
  static hal::Device* const device = [] {
    using Engine = simulator::Configuration::Engine;
    simulator::Configuration configuration = simulator::ConfigurationFromEnvironment().value();
    if (configuration.engine == Engine::kAutomatic) configuration.engine = Engine::kInterpreter;
    if (configuration.time_limit_seconds == 0) configuration.time_limit_seconds = 0.02;
    return i915::CreateDevice(simulator::OpenSimulator(configuration).value(), {})->release();
  }();
  return *device;
}

void Run(hal::Queue& queue, const std::shared_ptr<hal::Executable>& executable, uint32_t index) {
  static const std::byte zeros[4096] = {};
  static const auto memory = TheDevice().Allocate(4096, hal::Placement::kDevice).value();
  std::vector<hal::Argument> arguments;
  for (const program::Argument& argument : executable->program().kernels[index].arguments) {
    using enum program::ArgumentKind;
    if (argument.kind == kValue) {
      if (argument.size_bytes > sizeof zeros) return;
      arguments.emplace_back(std::span(zeros).first(argument.size_bytes));
    } else if (argument.kind == kLocal) {
      arguments.emplace_back(hal::LocalBytes{256});
    } else if (argument.kind == kSampler) {
      arguments.emplace_back(program::Sampler{});
    } else if (argument.kind == kImage) {
      const program::ImageFormat format = {program::ChannelOrder::kRgba,
                                           program::ChannelType::kUnorm8};
      arguments.emplace_back(
          TheDevice().CreateImage({argument.geometry, format, {8, 1, 1}}).value());
    } else {
      arguments.emplace_back(hal::BufferRef{memory});
    }
  }
  queue
      .Record({.executable = executable,
               .kernel_index = index,
               .arguments = arguments,
               .global_size = {20, 1, 1},
               .group_size = {20, 1, 1},
               .printf_buffer = {memory},
               .enqueue_log = {memory},
               .is_user_kernel = true})
      .IgnoreError();
  if (const auto fence = queue.Submit(); fence.ok()) (*fence)->Wait().IgnoreError();
}

void Fuzz(std::string bytes) {
  if (bytes.size() >= kBodyOffset) {
    const uint32_t checksum =
        crc32_z(0, reinterpret_cast<const Bytef*>(&bytes[kBodyOffset]), bytes.size() - kBodyOffset);
    std::memcpy(&bytes[kChecksumOffset], &checksum, sizeof checksum);
  }
  const absl::StatusOr<program::Program> program = program::Deserialize(bytes);
  if (!program.ok()) return;
  if (program::Deserialize(program::Serialize(*program)).value() != *program) std::abort();
  const auto executable = TheDevice().Load(std::make_shared<program::Program>(*program));
  if (!executable.ok()) return;
  static hal::Queue* const queue = TheDevice().CreateQueue({})->release();
  for (uint32_t i = 0; i < program->kernels.size(); ++i) Run(*queue, *executable, i);
}

}  // namespace
}  // namespace cruller

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  cruller::Fuzz({data, size});
  return 0;
}
