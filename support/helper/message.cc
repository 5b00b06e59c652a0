#include "support/helper/message.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "support/status.h"

namespace cruller {
namespace {

constexpr uint64_t kMaxMessageBytes = uint64_t{1} << 32;

absl::Status Failure(const char* action) {
  return errno == EAGAIN ? absl::DeadlineExceededError("the other process took too long")
                         : absl::ErrnoToStatus(errno, action);
}

absl::Status ReceiveExactly(int socket, char* data, size_t size) {
  while (size > 0) {
    const ssize_t received = TEMP_FAILURE_RETRY(read(socket, data, size));
    if (received == 0) return absl::OutOfRangeError("the connection has ended");
    if (received < 0) return Failure("receiving a message");
    data += received;
    size -= received;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SendMessage(int socket, std::string_view bytes) {
  const uint64_t size = bytes.size();
  std::string message(reinterpret_cast<const char*>(&size), sizeof(size));
  message += bytes;
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return Failure("sending a message");
    rest.remove_prefix(sent);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReceiveMessage(int socket) {
  uint64_t size = 0;
  RETURN_IF_ERROR(ReceiveExactly(socket, reinterpret_cast<char*>(&size), sizeof(size)));
  if (size > kMaxMessageBytes) return absl::InvalidArgumentError("a message is too long");
  std::string bytes(size, '\0');
  RETURN_IF_ERROR(ReceiveExactly(socket, bytes.data(), size));
  return bytes;
}

}  // namespace cruller
