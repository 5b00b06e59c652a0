// An i915 device on the simulator, for tests through hal::Device.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "backend/program/format.h"
#include "driver/i915/i915.h"
#include "simulator/simulator.h"
#include "utests/driver/i915/batch_spy.h"
#include "utests/driver/i915/programs.h"

namespace cruller::i915 {

using Words = std::vector<uint32_t>;

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

#define EXPECT_OK(...) EXPECT_EQ((__VA_ARGS__), absl::OkStatus())

// The simulator, watched, and with answers that a test may replace.
class Node final : public hardware::RenderNode {
 public:
  explicit Node(const simulator::Configuration& configuration)
      : simulator_(Must(simulator::OpenSimulator(configuration))) {}

  int Ioctl(unsigned long request, void* argument) override {
    if (const int error = refuse ? refuse(request) : 0) return error;
    const int error = simulator_->Ioctl(request, argument);
    if (error == 0 && amend) amend(request, argument);
    if (error == 0 && spying) spy.Observe(request, argument);
    return error;
  }
  int Map(uint64_t offset, size_t size_bytes, void** address) override {
    return simulator_->Map(offset, size_bytes, address);
  }
  int Unmap(void* address, size_t size_bytes) override {
    return simulator_->Unmap(address, size_bytes);
  }
  int Reopen(std::unique_ptr<RenderNode>* file) override { return simulator_->Reopen(file); }
  std::string ExplainHang(uint32_t context_id) override {
    return simulator_->ExplainHang(context_id);
  }

  std::function<int(unsigned long)> refuse;
  std::function<void(unsigned long, void*)> amend;
  bool spying = false;
  BatchSpy spy;

 private:
  const std::unique_ptr<hardware::RenderNode> simulator_;
};

inline simulator::Configuration Strict(uint16_t pci_id = 0x5916,
                                       simulator::LinuxVersion version = {6, 1},
                                       simulator::Injection inject = {}) {
  return {.check_accesses = true,
          .pci_id = pci_id,
          .strict = true,
          .linux_version = version,
          .inject = inject};
}

// A device, a queue and the test's kernels.
struct Rig {
  explicit Rig(const simulator::Configuration& configuration) {
    auto owned = std::make_unique<Node>(configuration);
    node = owned.get();
    node->spying = configuration.linux_version == kSpiedLinux;
    const std::chrono::milliseconds timeout(configuration.preempt_timeout_ms);
    device =
        Must(CreateDevice(std::move(owned), {.simulated = true, .preemption_timeout = {timeout}}));
    const bool low_power = device->info().target == program::Target::kGen9Lp;
    code = std::make_shared<program::Program>(
        Must(program::Deserialize(low_power ? KernelsForGen9Lp() : KernelsForGen9())));
    executable = Must(device->Load(code));
    queue = Must(device->CreateQueue({}));
  }

  std::shared_ptr<hal::Memory> Buffer(const Words& words) {
    auto memory = Must(device->Allocate(words.size() * 4, hal::Placement::kDevice));
    std::memcpy(memory->host_pointer(), words.data(), words.size() * 4);
    return memory;
  }

  absl::Status Record(const std::string& kernel, const std::vector<hal::Argument>& arguments,
                      hal::Size3 size, std::array<uint32_t, 3> group = {1, 1, 1},
                      hal::Size3 offset = {}) {
    const auto found = std::ranges::find(code->kernels, kernel, &program::Kernel::name);
    return queue->Record({.executable = executable,
                          .kernel_index = uint32_t(found - code->kernels.begin()),
                          .arguments = arguments,
                          .dimensions = 3,
                          .global_offset = offset,
                          .global_size = size,
                          .group_size = group,
                          .is_user_kernel = is_user_kernel});
  }

  absl::Status Add(const hal::BufferRef& data, uint32_t amount, uint64_t count) {
    return Record("add", {data, std::as_bytes(std::span(&amount, 1))}, {count, 1, 1});
  }

  absl::Status Finish() {
    const absl::StatusOr<std::shared_ptr<hal::Fence>> fence = queue->Submit();
    return fence.ok() ? (*fence)->Wait() : fence.status();
  }

  Words Read(const std::shared_ptr<hal::Memory>& memory) {
    EXPECT_OK(Finish());
    Words words(memory->size_bytes() / 4);
    std::memcpy(words.data(), memory->host_pointer(), words.size() * 4);
    return words;
  }

  static constexpr simulator::LinuxVersion kSpiedLinux = {5, 4};

  bool is_user_kernel = true;
  Node* node;
  std::unique_ptr<hal::Device> device;
  std::shared_ptr<program::Program> code;
  std::shared_ptr<hal::Executable> executable;
  std::unique_ptr<hal::Queue> queue;
};

inline const std::map<std::string, simulator::Configuration> kMachines = {
    {"KabyLake", Strict()},
    {"GeminiLake", Strict(0x3185)},
    {"SkylakeGt4OnLinux49", Strict(0x193B, {4, 9})},
    {"ApolloLakeOnLinux49Interrupted", Strict(0x5A84, {4, 9}, {.interrupts = true})},
};

}  // namespace cruller::i915
