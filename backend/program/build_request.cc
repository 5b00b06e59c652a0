#include "backend/program/build_request.h"

#include "support/archive.h"

namespace cruller::program {

static void Fields(auto& archive, Header& header) { archive(header.name, header.text); }

static void Fields(auto& archive, BuildRequest& request) {
  archive(request.action, request.target, request.options, request.directory, request.source,
          request.headers, request.inputs, request.spirv, request.spirv_reader,
          request.compute_capability);
}

static void Fields(auto& archive, PathLookup& lookup) {
  archive(lookup.path, lookup.found, lookup.contents);
}

static void Fields(auto& archive, BuildReply& reply) {
  archive(reply.outcome, reply.log, reply.program, reply.dependencies.are_complete,
          reply.dependencies.lookups);
}

namespace {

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

}  // namespace

std::string Serialize(const BuildRequest& request) { return Write(request); }
std::string Serialize(const BuildReply& reply) { return Write(reply); }

absl::StatusOr<BuildRequest> DeserializeRequest(std::string_view bytes) {
  return Read<BuildRequest>(bytes);
}

absl::StatusOr<BuildReply> DeserializeReply(std::string_view bytes) {
  return Read<BuildReply>(bytes);
}

}  // namespace cruller::program
