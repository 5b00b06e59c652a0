// Runs translated code on one host thread for one dispatch, and does what that code leaves to it.
#pragma once

#include <atomic>
#include <cstdlib>
#include <memory>
#include <vector>

#include "simulator/eu/engine.h"
#include "simulator/eu/interpreter.h"
#include "simulator/translator/context.h"

namespace cruller::simulator::jit {

class Worker {
 public:
  Worker(const Outline& outline, const Specialization& specialization, const Code& code,
         Group& group);

  absl::Status Run(absl::FunctionRef<GroupRange()> next, const std::atomic<bool>* cancel);
  void Assist(uint32_t site, uint32_t lanes);

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  using Hosts = std::array<std::byte*, isa::kMaxChannels>;  // By lane.

  void Bind();
  void RunGroup();
  void ReviewStreaming();
  absl::Status Send(uint32_t site, uint32_t lanes);
  bool FindLanes(const hardware::Message& message, const Window& window, uint32_t lanes,
                 uint32_t lane_bytes, Hosts& hosts) const;
  // These two do nothing and return false if the units must run the message.
  template <typename T>
  bool UpdateLanes(const hardware::Message& message, const Window& window, uint32_t lanes);
  bool CopyLanes(const Site& site, const Window& window, uint32_t lanes);
  Window Refill(uint32_t site, int lane);
  uint64_t LaneAddress(const hardware::Message& message, int lane) const;
  std::byte* At(size_t offset) const {
    return reinterpret_cast<std::byte*>(context_.get()) + offset;
  }
  std::span<std::byte> LocalMemory() const;
  void Fail(const absl::Status& fault);

  const Outline& outline_;
  const Specialization& specialization_;
  const Code& code_;
  Group& group_;
  Bindings& bindings_;
  std::unique_ptr<Context, Free> context_;
  std::vector<Window> windows_;  // By site.
  uint64_t next_review_bytes_ = uint64_t{1} << 19;
  absl::Status fault_;
  std::atomic<bool> faulted_ = false;
};

}  // namespace cruller::simulator::jit
