// Finds two work-items that use the same bytes, where one writes and nothing orders them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "simulator/checks/memory_access.h"

namespace cruller::simulator {

// It must see every group of the dispatch, one after another. A clock ticks at each event that can
// order accesses, and each dword remembers its last write, and the last two work-items that read it
// and that changed it atomically.
class RaceCheck final : public AccessObserver {
 public:
  explicit RaceCheck(const hardware::WalkerBounds& bounds) : bounds_(bounds) {}

  std::optional<Objection> Observe(const MemoryAccess& access, const Actor& actor) override;
  void StartGroup(const std::array<uint32_t, 3>& id) override;
  void Fence(uint32_t thread, bool is_local_too) override;
  void OpenBarrier(bool has_local_fence) override;

 private:
  using Time = uint64_t;

  struct Visit {
    Time time = 0;
    uint32_t code_offset_bytes = 0;
    uint16_t channel = 0;
    uint8_t thread = 0;
    uint8_t bytes : 4 = 0;  // A bit for each byte of the dword.
    bool atomic : 1 = false;
    bool is_whole_thread : 1 = false;
    bool is_copying : 1 = false;
  };
  struct Dword {
    Visit write;
    std::array<Visit, 2> reads, updates;
  };
  static constexpr uint64_t kPageDwords = 1024;
  using Page = std::array<Dword, kPageDwords>;

  struct GroupHistory {
    std::array<uint32_t, 3> id;
    Time start;
    Time released = 0;  // What it did before this, it has published with a fence and an atomic.
  };

  bool MayBeWritten(uint64_t address) const;
  Dword& DwordAt(bool is_local, uint64_t index);
  const GroupHistory& GroupAt(Time time) const;
  bool Races(const Visit& earlier, const Visit& visit, bool is_local) const;
  std::optional<Objection> Record(const MemoryAccess& access, Dword& dword, const Visit& visit);

  const hardware::WalkerBounds& bounds_;
  std::unordered_map<uint64_t, std::unique_ptr<Page>> pages_;
  std::vector<GroupHistory> groups_;
  Time now_ = 0;

  // Of the running group.
  Time last_barrier_ = 0;
  Time last_local_barrier_ = 0;
  Time last_global_barrier_ = 0;  // The last that came with a fence message.
  Time last_fence_ = 0;
  Time last_atomic_ = 0;
  Time acquired_ = 0;  // The last atomic that a fence or a barrier has followed.
  std::array<Time, 256> thread_fences_ = {};
  std::array<Time, 256> thread_local_fences_ = {};
};

}  // namespace cruller::simulator
