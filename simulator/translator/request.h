// What the simulator sends to the generator's process, and what it gets back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "simulator/translator/context.h"
#include "simulator/translator/specialization.h"

namespace cruller::simulator::jit {

inline constexpr char kAssistName[] = "Assist";

struct Request {
  std::string kernel_code;
  std::string gen_name;
  bool is_strict = false;  // The math unit then errs as much as it may.
  Specialization specialization;
  std::vector<std::string> host_functions;  // Those in the simulator's process that it may call.
};

// Code and constants that run at any page-aligned address, in any process.
struct LinkedImage {
  std::string bytes;
  uint64_t entry_offset = 0;
  // Each of these qwords holds 1 more than a host function's index, and is to get its address.
  uint64_t table_offset = 0;
  uint64_t table_entries = 0;
};

struct Reply {
  LinkedImage image;
  ContextLayout layout;
};

std::string Serialize(const Request& request);
std::string Serialize(const absl::StatusOr<Reply>& reply);
absl::StatusOr<Request> DeserializeRequest(std::string_view bytes);
absl::StatusOr<Reply> DeserializeReply(std::string_view bytes);

}  // namespace cruller::simulator::jit
