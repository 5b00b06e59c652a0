#include "driver/core/queue/schedule.h"

#include <iterator>
#include <utility>

#include "driver/core/queue/command.h"
#include "driver/core/queue/queue.h"

namespace cruller::core {

void Schedule::Append(Chain& chain, Command& command) {
  command.schedule_entry_.next_ = nullptr;
  (chain.first ? chain.last->schedule_entry_.next_ : chain.first) = &command;
  chain.last = &command;
}

void Schedule::Add(Commands& node) {
  Command& command = *node.front();
  Entry& entry = command.schedule_entry_;
  commands_.splice(commands_.end(), node);
  entry.position_ = std::prev(commands_.end());
  if (commands_.size() > 1 && (command.queue()->is_in_order() || command.waits_for_all())) {
    entry.state_ = Entry::State::kBehindAll;
  } else if (last_barrier_) {
    entry.state_ = Entry::State::kBehindCommand;
    Append(last_barrier_->schedule_entry_.followers_, command);
  } else {
    Examine(command);
  }
  if (command.type() == CL_COMMAND_BARRIER) last_barrier_ = &command;
}

// The stream keeps its commands in order, so those of the same queue need only have been issued.
void Schedule::Examine(Command& command) {
  Entry& entry = command.schedule_entry_;
  for (; entry.cleared_events_ < command.wait_list_.size(); ++entry.cleared_events_) {
    Event& event = *command.wait_list_[entry.cleared_events_];
    if (event.queue() != command.queue()) {
      if (event.has_ended()) continue;
      entry.state_ = Entry::State::kBehindOutsideEvent;
      return;
    }
    if (Entry& earlier = static_cast<Command&>(event).schedule_entry_; !earlier.is_issued()) {
      entry.state_ = Entry::State::kBehindCommand;
      return Append(earlier.followers_, command);
    }
  }
  entry.state_ = Entry::State::kReady;
  Append(ready_, command);
}

void Schedule::NoteOutsideEvent(Command& command) {
  if (command.schedule_entry_.state_ == Entry::State::kBehindOutsideEvent) Examine(command);
}

void Schedule::NoteIssued(Commands& issued) {
  Entry& entry = ready_.first->schedule_entry_;
  if (last_barrier_ == ready_.first) last_barrier_ = nullptr;
  ready_.first = entry.next_;
  entry.state_ = Entry::State::kIssued;
  issued.splice(issued.end(), commands_, entry.position_);
  for (Command* follower = entry.followers_.first; follower != nullptr;) {
    Examine(*std::exchange(follower, follower->schedule_entry_.next_));
  }
  if (!empty() && commands_.front()->schedule_entry_.state_ == Entry::State::kBehindAll) {
    Examine(*commands_.front());
  }
}

void Schedule::Abandon(Commands& issued) {
  for (const std::shared_ptr<Command>& command : commands_) {
    command->schedule_entry_.state_ = Entry::State::kIssued;
  }
  issued.splice(issued.end(), commands_);
  ready_ = {};
  last_barrier_ = nullptr;
}

}  // namespace cruller::core
