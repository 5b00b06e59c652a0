// The commands of one queue that have not been issued, and which of them may be.
//
// A command is held up by one thing at a time, and is looked at again only when that has cleared.
// So the cost is linear in the commands and their wait lists, however many are blocked.
#pragma once

#include <cstddef>
#include <list>
#include <memory>

namespace cruller::core {

class Command;

using Commands = std::list<std::shared_ptr<Command>>;

// The queue's lock guards it. Nothing here allocates.
class Schedule {
  // A list that is linked through its commands, which can each be in only one.
  struct Chain {
    Command* first = nullptr;
    Command* last = nullptr;
  };

 public:
  // What each command keeps for the schedule.
  class Entry {
   public:
    bool is_issued() const { return state_ == State::kIssued; }

   private:
    friend class Schedule;
    enum class State { kNew, kBehindAll, kBehindCommand, kBehindOutsideEvent, kReady, kIssued };

    State state_ = State::kNew;
    size_t cleared_events_ = 0;  // At the start of its wait list.
    Commands::iterator position_;
    Command* next_ = nullptr;
    Chain followers_;  // Those that are behind it.
  };

  bool empty() const { return commands_.empty(); }
  size_t size() const { return commands_.size(); }
  // The next to issue, or null.
  Command* ready() const { return ready_.first; }

  // Takes the one command of `node`.
  void Add(Commands& node);
  // To be called when an event in its wait list has ended that is not of this queue.
  void NoteOutsideEvent(Command& command);
  // Moves `ready()` to the end of `issued`.
  void NoteIssued(Commands& issued);
  // Moves every command there, ready or not.
  void Abandon(Commands& issued);

 private:
  static void Append(Chain& chain, Command& command);
  void Examine(Command& command);

  Commands commands_;  // In the order of enqueueing.
  Chain ready_;
  Command* last_barrier_ = nullptr;
};

}  // namespace cruller::core
