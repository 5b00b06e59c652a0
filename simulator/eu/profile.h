// What the interpreter counts when a report is asked for.
#pragma once

#include <cstdint>
#include <vector>

#include "hardware/messages/message.h"

namespace cruller::simulator {

struct Profile {
  std::vector<uint64_t> executions;  // By step, and one more for running past the last.
  uint64_t messages = 0;
  uint64_t scratch_message_bytes = 0;
  std::vector<hardware::Message> distinct_messages;
};

}  // namespace cruller::simulator
