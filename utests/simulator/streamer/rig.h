// Builds batches that keep every rule, from parts that a test can spoil or leave out.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hardware/commands/commands.h"
#include "hardware/commands/registers.h"
#include "hardware/devices/devices.h"
#include "hardware/pack.h"
#include "hardware/state/interface_descriptor.h"
#include "utests/simulator/linux/client.h"

namespace cruller::simulator {

// All of them work on the rig's `data`. kWrite stores kWrittenValue in its first dword.
enum class TestKernel { kIdle, kWrite, kRead, kSample, kSampleOtherFormat };
inline constexpr uint32_t kWrittenValue = 0xC0FFEE;

class Rig {
 public:
  static constexpr uint64_t kBatchBytes = 4 * 4096;

  explicit Rig(const Configuration& configuration);

  template <typename Command>
  void Emit(const Command& command) {
    Put(command, &batch.dwords()[used_dwords]);
    used_dwords += Command::kDwords;
  }
  void EmitDwords(const std::vector<uint32_t>& dwords);
  void LoadL3(const hardware::L3Control& partitions);

  // Selects the pipeline, and sends `bases` and `front_end`.
  void Start();
  // Loads `descriptor` for the kernel, and sends `walker`.
  void Walk(TestKernel kernel);
  void Stall() { Emit(hardware::PipeControl{.command_streamer_stall = true}); }
  void Drain();
  // Ends the batch and runs it. Returns the text of its fault, if any.
  std::string Run();

  void Install(TestKernel slot, TestKernel code);

  Client client;
  const Client::Object heap, data, batch;
  size_t used_dwords = 0;
  hardware::StateBaseAddress bases;
  hardware::MediaVfeState front_end = {
      .urb_entries = 1, .max_threads = 8, .urb_entry_registers = 8};
  hardware::InterfaceDescriptor descriptor = {.denormals_set_by_kernel = true,
                                              .threads_per_group = 1};
  hardware::GpgpuWalker walker = {.group_end_x = 1,
                                  .group_end_y = 1,
                                  .group_end_z = 1,
                                  .right_mask = 1,
                                  .bottom_mask = UINT32_MAX};

 private:
  template <typename T>
  static void Put(const T& structure, void* packed) {
    Require(hardware::Pack(structure, packed));
  }
  static void Require(const absl::Status& status);

  const hardware::GenInfo& gen_;
  uint32_t next_descriptor_offset_;
};

}  // namespace cruller::simulator
