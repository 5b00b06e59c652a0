// What the driver asks of `clc --serve`, which reads requests from descriptor 0 and writes one
// reply for each to descriptor 1 until its input ends. support/helper/message.h frames them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "backend/program/program.h"

namespace cruller::program {

enum class BuildAction : uint8_t {
  kBuild = 0,            // `source` or `spirv` to an executable.
  kCompile = 1,          // `source` and `headers`, or `spirv`, to an object.
  kLink = 2,             // `inputs` to an executable, or to a library under -create-library.
  kAskSpirvVersion = 3,  // The latest minor version that `spirv_reader` takes, in digits.
};

struct Header {
  std::string name;
  std::string text;
};

struct BuildRequest {
  BuildAction action = BuildAction::kBuild;
  Target target = Target::kGen9;
  std::string options;    // As the application gave them.
  std::string directory;  // What relative include paths start from.
  std::string source;
  std::vector<Header> headers;
  std::vector<std::string> inputs;  // Each a `Program::portable_ir`.
  std::string spirv;                // A specialized module, in the host's byte order.
  std::string spirv_reader;         // The path of the program that translates it.
  uint32_t compute_capability = 0;  // As in `Program`.
};

enum class BuildOutcome : uint8_t { kSuccess = 0, kInvalidOptions = 1, kFailure = 2 };

// What the compiler found at a path, which may be relative to the request's directory.
struct PathLookup {
  enum class Found : uint8_t { kNothing = 0, kFolder = 1, kUnreadFile = 2, kFile = 3 };

  std::string path;
  Found found = Found::kNothing;
  std::string contents;  // kFile.
};

// All that a reply depends on, beside its request and the compiler.
struct Dependencies {
  bool are_complete = false;  // Not so after a use of the clock, a pipe or a failing disk.
  std::vector<PathLookup> lookups;
};

struct BuildReply {
  BuildOutcome outcome = BuildOutcome::kFailure;
  std::string log;
  std::string program;  // Serialized; empty unless the build succeeded.
  Dependencies dependencies;
};

std::string Serialize(const BuildRequest& request);
std::string Serialize(const BuildReply& reply);
absl::StatusOr<BuildRequest> DeserializeRequest(std::string_view bytes);
absl::StatusOr<BuildReply> DeserializeReply(std::string_view bytes);

}  // namespace cruller::program
