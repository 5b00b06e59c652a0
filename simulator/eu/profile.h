// What the interpreter counts when a report is asked for.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "hardware/messages/message.h"
#include "simulator/eu/scoreboard.h"

namespace cruller::simulator {

// What has been seen in a message's header. Each member has a bit for each dword.
struct HeaderContents {
  static constexpr int kDwords = 8;

  uint8_t zero = 0;
  uint8_t as_in_r0 = 0;
  uint8_t other = 0;

  bool operator==(const HeaderContents&) const = default;
};

struct SentMessage {
  hardware::Message message;
  HeaderContents header;
};

// The distinct messages that each step has sent.
class SentMessages {
 public:
  // Whether the message, or anything in its header, is new for the step.
  bool Add(uint32_t step, const SentMessage& sent) {
    for (auto [known, end] = by_step_.equal_range(step); known != end; ++known) {
      if (known->second.message != sent.message) continue;
      HeaderContents& header = known->second.header;
      const HeaderContents before = header;
      header.zero |= sent.header.zero;
      header.as_in_r0 |= sent.header.as_in_r0;
      header.other |= sent.header.other;
      return header != before;
    }
    by_step_.emplace(step, sent);
    return true;
  }

  const std::multimap<uint32_t, SentMessage>& by_step() const { return by_step_; }

 private:
  std::multimap<uint32_t, SentMessage> by_step_;
};

struct Profile {
  struct Counts {
    uint64_t executions = 0;
    uint64_t idle_lanes = 0;
    uint64_t cache_lines = 0;
    uint64_t scratch_message_bytes = 0;
  };

  std::vector<Counts> steps;  // With one more, for running past the last.
  uint64_t messages = 0;
  uint64_t local_bank_turns = 0;
  std::vector<Scoreboard> scoreboards;  // Of the running group's threads.
  PathCycles critical_path = {};        // The sum over the threads that have ended.
  SentMessages sent;
};

}  // namespace cruller::simulator
