// Writes the timeline that CRULLER_TRACE asks for, in Chrome's trace format. The file is whole JSON
// after each event, so a crash loses nothing.
#pragma once

#include <cstdint>
#include <string>

namespace cruller::core {

bool IsTracing();

// A row of the timeline. It is named at its first use, with a number after `kind`.
struct Track {
  const void* identity;
  const char* kind;
  std::string detail;
};

// The times are those of `HostNanoseconds`.
void Trace(const Track& track, const std::string& name, uint64_t start_ns, uint64_t end_ns);

}  // namespace cruller::core
