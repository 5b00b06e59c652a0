// The least of a driver: enough ioctls to run a batch on a simulated GPU.
#pragma once

#include <i915_drm.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hardware/render_node.h"
#include "simulator/configuration.h"

namespace cruller::simulator {

inline constexpr uint16_t kGeminiLakeId = 0x3185;

class Client {
 public:
  struct Object {
    uint32_t handle = 0;
    uint64_t address = 0;
    std::byte* bytes = nullptr;  // A write-combining mapping.

    uint32_t* dwords() const { return reinterpret_cast<uint32_t*>(bytes); }
    drm_i915_gem_exec_object2 entry() const {
      return {.handle = handle,
              .offset = address,
              .flags = EXEC_OBJECT_PINNED | EXEC_OBJECT_SUPPORTS_48B_ADDRESS};
    }
  };

  explicit Client(const Configuration& configuration = {});

  hardware::RenderNode& node() { return *node_; }
  template <typename T>
  int Call(unsigned long request, T&& argument) {
    return node_->Ioctl(request, &argument);
  }

  Object Create(uint64_t size_bytes);
  // The batch is last. Returns the ioctl's error.
  int Submit(std::vector<drm_i915_gem_exec_object2> entries, uint32_t context = 0);
  // Waits, and returns the text of the fault, if there was one.
  std::string Run(const std::vector<Object>& objects, uint32_t context = 0);
  uint32_t Hangs(uint32_t context = 0);

 private:
  std::unique_ptr<hardware::RenderNode> node_;
  uint64_t next_address_ = uint64_t{1} << 40;
};

}  // namespace cruller::simulator
