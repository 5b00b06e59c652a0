// Blocking transfers of whole messages over a socket. A message is a u64 length, then its bytes.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace cruller {

// Both fail with kDeadlineExceeded when the socket's time limit passes. Neither raises SIGPIPE.
absl::Status SendMessage(int socket, std::string_view bytes);
// Fails with kOutOfRange at the end of the input.
absl::StatusOr<std::string> ReceiveMessage(int socket);

}  // namespace cruller
