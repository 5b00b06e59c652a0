// Holds a group's asynchronous copies to their rules: all work-items make the same copies and
// waits, each wait is for a copy, and each copy is waited for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "simulator/checks/memory_access.h"
#include "support/checks/group_note.h"

namespace cruller::simulator {

class AsyncCopies {
 public:
  std::optional<Objection> Observe(GroupNote note, const hardware::ThreadPlace& place);

  // Whether the work-item is doing its share of a copy.
  bool IsCopying(uint32_t channel_in_group) const {
    return channel_in_group < items_.size() && items_[channel_in_group].is_copying;
  }

  // Forgets the group, and gives the copies that a work-item has not waited for.
  std::vector<hardware::ThreadPlace> EndGroup();

 private:
  struct WorkItem {
    size_t notes = 0;
    bool is_copying = false;
    bool has_differed = false;  // Its later notes then say nothing new.
    std::map<uint32_t, std::optional<hardware::ThreadPlace>> events;  // With a place until a wait.
  };

  std::vector<WorkItem> items_;
  // Each note as the first work-item to get that far has made it.
  std::vector<std::pair<GroupNote, hardware::ThreadPlace>> sequence_;
};

}  // namespace cruller::simulator
