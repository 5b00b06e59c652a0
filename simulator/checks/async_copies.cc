#include "simulator/checks/async_copies.h"

namespace cruller::simulator {

using Fault = hardware::BadAccess::Fault;
using Kind = GroupNote::Kind;

std::optional<Objection> AsyncCopies::Observe(GroupNote note, const hardware::ThreadPlace& place) {
  if (items_.size() <= place.channel_in_group) items_.resize(place.channel_in_group + 1);
  WorkItem& item = items_[place.channel_in_group];
  item.is_copying = note.kind == Kind::kCopyStarts;
  if (item.has_differed) return std::nullopt;
  if (item.notes == sequence_.size()) sequence_.emplace_back(note, place);
  if (const auto& [first, other] = sequence_[item.notes++]; first != note) {
    item.has_differed = true;
    item.events.clear();
    return Objection{"a copy or a wait that differs within the group",
                     hardware::BadAccess{.fault = Fault::kDifferentCall, .other = other}};
  }
  if (note.kind == Kind::kCopyEnds) item.events[note.value] = place;
  if (note.kind != Kind::kWait) return std::nullopt;
  const auto event = item.events.find(note.value);
  if (event == item.events.end())
    return Objection{"a wait for no copy", hardware::BadAccess{.fault = Fault::kUnknownEvent}};
  event->second.reset();
  return std::nullopt;
}

std::vector<hardware::ThreadPlace> AsyncCopies::EndGroup() {
  std::vector<hardware::ThreadPlace> unwaited;
  for (const WorkItem& item : items_) {
    for (const auto& [event, place] : item.events) {
      if (place) unwaited.push_back(*place);
    }
  }
  *this = {};
  return unwaited;
}

}  // namespace cruller::simulator
