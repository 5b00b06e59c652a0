// The seed from which a test draws its random data.
#pragma once

#include <cstdint>

namespace cruller::conformance {

// The same whichever other tests run, so that a failure repeats alone.
uint64_t SeedOfRunningTest();

}  // namespace cruller::conformance
