// The checks that watch one host thread's share of a dispatch, and what they have found.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "simulator/checks/async_copies.h"
#include "simulator/checks/memory_access.h"
#include "simulator/checks/undefined.h"
#include "simulator/dispatch/dispatch.h"

namespace cruller::simulator {

// An error from any function here stops the dispatch, and `fatal` then says what it was.
class Checks {
 public:
  // The dispatch must outlive it.
  explicit Checks(const Dispatch& dispatch);

  // Whether the checks look for races. They find those between the groups that they see.
  static bool IsThorough(const Dispatch& dispatch) {
    return dispatch.check_accesses && dispatch.bounds != nullptr && dispatch.bounds->is_thorough;
  }

  void StartGroup(const std::array<uint32_t, 3>& id);
  absl::Status EndGroup();
  // Names the instruction whose accesses follow, by its first channel.
  void StartInstruction(const Actor& actor) { first_lane_ = actor; }
  void Fence();
  void OpenBarrier();

  // Whether the access is to happen.
  absl::StatusOr<bool> Show(const MemoryAccess& access);

  // Whether registers' origins are worth following.
  bool follows_values() const { return IsThorough(dispatch_); }
  // Moves the origins of an access's bytes to or from memory. Storing undefined ones is a finding,
  // unless they may be padding, which never comes first.
  absl::Status FollowValue(const MemoryAccess& access, bool is_first_element,
                           std::span<Origin> origins);
  absl::Status UseValue(Origin origin, hardware::BadAccess::Fault use, int lane);

  const std::optional<hardware::ThreadFault>& fatal() const { return fatal_; }
  int fatal_lane() const { return fatal_lane_; }
  // One for each place in the code.
  const std::vector<hardware::ThreadFault>& findings() const { return findings_; }

 private:
  Actor ActorOf(int lane) const;
  absl::Status Report(const Objection& objection, const hardware::ThreadPlace& place, int lane);
  absl::Status TakeNote(GroupNote note, int lane);

  const Dispatch& dispatch_;
  std::vector<std::unique_ptr<AccessObserver>> observers_;
  std::optional<UndefinedMemory> undefined_;
  AsyncCopies copies_;
  // The last thread to say that the barrier ahead has no local fence.
  std::optional<uint32_t> thread_without_local_fence_;
  Actor first_lane_;
  std::optional<hardware::ThreadFault> fatal_;
  int fatal_lane_ = 0;
  std::vector<hardware::ThreadFault> findings_;
  std::set<std::tuple<hardware::BadAccess::Fault, uint32_t, uint32_t>> reported_;
};

}  // namespace cruller::simulator
