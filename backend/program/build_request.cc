#include "backend/program/build_request.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "backend/program/archive.h"
#include "support/status.h"

namespace cruller::program {

static void Fields(auto& archive, Header& header) { archive(header.name, header.text); }

static void Fields(auto& archive, BuildRequest& request) {
  archive(request.action, request.target, request.options, request.directory, request.source,
          request.headers, request.inputs, request.spirv, request.spirv_reader);
}

static void Fields(auto& archive, PathLookup& lookup) {
  archive(lookup.path, lookup.found, lookup.contents);
}

static void Fields(auto& archive, BuildReply& reply) {
  archive(reply.outcome, reply.log, reply.program, reply.dependencies.are_complete,
          reply.dependencies.lookups);
}

namespace {

constexpr uint64_t kMaxMessageBytes = uint64_t{1} << 32;

template <typename T>
std::string Write(const T& message) {
  Writer writer;
  writer(message);
  return std::move(writer).Finish();
}

template <typename T>
absl::StatusOr<T> Read(std::string_view bytes) {
  Reader reader(bytes);
  T message;
  reader(message);
  if (!reader.Finish()) return absl::InvalidArgumentError("a compiler message is malformed");
  return message;
}

absl::Status ReceiveExactly(int socket, char* data, size_t size) {
  while (size > 0) {
    const ssize_t received = TEMP_FAILURE_RETRY(read(socket, data, size));
    if (received == 0) return absl::OutOfRangeError("the connection has ended");
    if (received < 0 && errno == EAGAIN)
      return absl::DeadlineExceededError("no reply came in time");
    if (received < 0) return absl::ErrnoToStatus(errno, "receiving a compiler message");
    data += received;
    size -= received;
  }
  return absl::OkStatus();
}

}  // namespace

std::string Serialize(const BuildRequest& request) { return Write(request); }
std::string Serialize(const BuildReply& reply) { return Write(reply); }

absl::StatusOr<BuildRequest> DeserializeRequest(std::string_view bytes) {
  return Read<BuildRequest>(bytes);
}

absl::StatusOr<BuildReply> DeserializeReply(std::string_view bytes) {
  return Read<BuildReply>(bytes);
}

absl::Status SendMessage(int socket, std::string_view bytes) {
  const std::string message = Write(std::string(bytes));
  for (std::string_view rest = message; !rest.empty();) {
    // A dead peer must not raise SIGPIPE in the application.
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return absl::ErrnoToStatus(errno, "sending a compiler message");
    rest.remove_prefix(sent);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReceiveMessage(int socket) {
  uint64_t size = 0;
  RETURN_IF_ERROR(ReceiveExactly(socket, reinterpret_cast<char*>(&size), sizeof(size)));
  if (size > kMaxMessageBytes) return absl::InvalidArgumentError("a compiler message is too long");
  std::string bytes(size, '\0');
  RETURN_IF_ERROR(ReceiveExactly(socket, bytes.data(), size));
  return bytes;
}

}  // namespace cruller::program
