#include "simulator/checks/checks.h"

#include <algorithm>

#include "simulator/checks/bounds.h"
#include "simulator/checks/permissions.h"
#include "simulator/checks/races.h"
#include "support/status.h"

namespace cruller::simulator {

using Fault = hardware::BadAccess::Fault;

// An access is shown to each in this order, until one objects.
Checks::Checks(const Dispatch& dispatch) : dispatch_(dispatch) {
  observers_.push_back(std::make_unique<BoundsCheck>(dispatch));
  if (dispatch.bounds == nullptr) return;
  undefined_.emplace(*dispatch.bounds);
  if (!dispatch.bounds->is_thorough) return;
  observers_.push_back(std::make_unique<PermissionCheck>(*dispatch.bounds));
  observers_.push_back(std::make_unique<RaceCheck>(*dispatch.bounds));
}

void Checks::StartGroup(const std::array<uint32_t, 3>& id) {
  for (const auto& observer : observers_) observer->StartGroup(id);
  if (follows_values()) undefined_->StartGroup(dispatch_.local_memory_bytes);
}

absl::Status Checks::EndGroup() {
  for (const hardware::ThreadPlace& place : copies_.EndGroup()) {
    RETURN_IF_ERROR(Report(
        {"a copy that is not waited for", hardware::BadAccess{.fault = Fault::kUnwaitedCopy}},
        place, 0));
  }
  return absl::OkStatus();
}

void Checks::Fence() {
  const bool is_local_too = thread_without_local_fence_ != first_lane_.thread;
  for (const auto& observer : observers_) observer->Fence(first_lane_.thread, is_local_too);
}

void Checks::OpenBarrier() {
  for (const auto& observer : observers_) observer->OpenBarrier(!thread_without_local_fence_);
  thread_without_local_fence_.reset();
}

Actor Checks::ActorOf(int lane) const {
  Actor actor = first_lane_;
  if (!actor.is_whole_thread) actor.place.channel_in_group += lane;
  // A group's only work-item needs no barrier between its own accesses and its copy.
  const bool is_alone = dispatch_.threads_per_group == 1 && dispatch_.last_thread_mask == 1;
  actor.is_copying = !is_alone && copies_.IsCopying(actor.place.channel_in_group);
  return actor;
}

absl::Status Checks::Report(const Objection& objection, const hardware::ThreadPlace& place,
                            int lane) {
  const hardware::ThreadFault fault = {.place = place, .access = objection.access};
  if (!dispatch_.goes_on_after_findings || !objection.access) {
    fatal_ = fault;
    fatal_lane_ = lane;
    return absl::OutOfRangeError(objection.text);
  }
  const auto key = std::tuple(objection.access->fault, place.code_offset_bytes,
                              objection.access->other.code_offset_bytes);
  if (reported_.insert(key).second) findings_.push_back(fault);
  return absl::OkStatus();
}

absl::Status Checks::TakeNote(GroupNote note, int lane) {
  if (note.kind == GroupNote::Kind::kNoLocalFence) {
    thread_without_local_fence_ = first_lane_.thread;
    return absl::OkStatus();
  }
  const hardware::ThreadPlace place = ActorOf(lane).place;
  const std::optional<Objection> objection = copies_.Observe(note, place);
  return objection ? Report(*objection, place, lane) : absl::OkStatus();
}

absl::StatusOr<bool> Checks::Show(const MemoryAccess& access) {
  if (const std::optional<GroupNote> note = GroupNote::At(access.address);
      note && access.write && IsThorough(dispatch_)) {
    RETURN_IF_ERROR(TakeNote(*note, access.lane));
    return false;
  }
  const Actor actor = ActorOf(access.lane);
  for (const auto& observer : observers_) {
    const std::optional<Objection> objection = observer->Observe(access, actor);
    if (!objection) continue;
    RETURN_IF_ERROR(Report(*objection, actor.place, access.lane));
    return !access.write || objection->access->fault != Fault::kStray;
  }
  return true;
}

absl::Status Checks::FollowValue(const MemoryAccess& access, bool is_first_element,
                                 std::span<Origin> origins) {
  if (!undefined_) return absl::OkStatus();
  const Actor actor = ActorOf(access.lane);
  if (!access.write) {
    if (follows_values()) undefined_->Read(access, actor, origins);
    return absl::OkStatus();
  }
  undefined_->Write(access, actor, origins);
  const Origin origin = std::ranges::max(origins);
  if (access.space != MemoryAccess::Space::kGlobal || origin == 0) return absl::OkStatus();
  const bool may_be_padding =
      !(is_first_element && origins[0] != 0) && !undefined_->IsVariable(origin);
  return may_be_padding ? absl::OkStatus() : UseValue(origin, Fault::kUndefinedData, access.lane);
}

absl::Status Checks::UseValue(Origin origin, Fault use, int lane) {
  if (origin == 0) return absl::OkStatus();
  return Report(undefined_->ObjectTo(origin, use), ActorOf(lane).place, lane);
}

}  // namespace cruller::simulator
