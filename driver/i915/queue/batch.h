// The memory of one submission: its commands, the state that they point to, and what they use.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "driver/i915/buffer_object.h"
#include "driver/i915/file.h"
#include "driver/i915/gpu.h"
#include "driver/i915/queue/context.h"
#include "hardware/pack.h"
#include "support/diagnostics.h"

namespace cruller::i915 {

// One heap serves for surface state, dynamic state and indirect data, and the GPU reports into it.
// Callers ask `HasRoom` before they write. A value that does not fit its field spoils the batch,
// which `Execute` then refuses.
class Batch {
 public:
  static constexpr uint32_t kCommandBytes = 16 * 1024;
  static constexpr uint32_t kHeapBytes = 64 * 1024;  // As far as a binding table pointer reaches.
  static constexpr uint32_t kHeapAlignmentBytes = 64;

  static absl::StatusOr<std::shared_ptr<Batch>> Create(const std::shared_ptr<Gpu>& gpu);

  bool HasRoom(uint32_t command_bytes, uint32_t heap_bytes) const {
    return command_bytes <= kCommandBytes - command_bytes_ &&
           heap_bytes <= kHeapBytes - heap_bytes_;
  }

  void Check(const absl::Status& packed) {
    if (!packed.ok()) status_.Update(packed);
  }

  template <typename Command>
  void Emit(const Command& command) {
    Check(hardware::Pack(command, commands_->host_pointer() + command_bytes_));
    command_bytes_ += Command::kBytes;
  }

  // For a command whose length depends on the generation. It is cut short, or ends in zeros.
  template <typename Command>
  void Emit(const Command& command, uint32_t dwords) {
    std::array<uint32_t, Command::kDwords> packed;
    Check(hardware::Pack(command, packed.data()));
    packed[0] += dwords - Command::kDwords;
    const std::span<uint32_t> to(
        reinterpret_cast<uint32_t*>(commands_->host_pointer() + command_bytes_), dwords);
    std::fill(std::copy_n(packed.begin(), std::min(dwords, Command::kDwords), to.begin()), to.end(),
              0);
    command_bytes_ += to.size_bytes();
  }

  // Returns an offset in the heap, aligned for any kind of state.
  uint32_t Reserve(uint32_t size_bytes);
  template <typename State>
  void Store(const State& state, uint32_t offset) {
    Check(hardware::Pack(state, heap(offset)));
    if (IsDumping()) states_.push_back({offset, &State::kLayout});
  }
  template <typename State>
  uint32_t Append(const State& state) {
    const uint32_t offset = Reserve(State::kBytes);
    Store(state, offset);
    return offset;
  }
  std::byte* heap(uint32_t offset) const { return heap_->host_pointer() + offset; }
  uint64_t heap_address() const { return heap_->address(); }

  // A word of the heap for the GPU to write its clock to, and the clock if it has.
  uint32_t ReserveMark();
  void EraseMark(uint32_t offset);
  std::optional<uint64_t> ReadMark(uint32_t offset) const;

  // Keeps an object alive until `Clear`, and resident while the batch runs.
  void Use(std::shared_ptr<BufferObject> object) { used_.push_back(std::move(object)); }

  absl::Status Execute(const Context& context);
  // Whether the kernel is done with the batch, which is also so after a hang. Any thread may call.
  bool IsIdle() const;
  void WaitUntilIdle() const;
  void Clear();

 private:
  Batch() = default;
  std::string Decode() const;
  int Wait(int64_t timeout_ns) const;

  std::shared_ptr<File> file_;  // Where it last ran, and the handle of its commands there.
  uint32_t handle_ = 0;
  std::shared_ptr<BufferObject> commands_;
  std::shared_ptr<BufferObject> heap_;
  uint32_t command_bytes_ = 0;
  uint32_t heap_bytes_ = 0;
  std::vector<std::shared_ptr<BufferObject>> used_;
  absl::Status status_;
  std::vector<std::pair<uint32_t, const hardware::Layout*>> states_;  // By offset, for dumps.
};

}  // namespace cruller::i915
