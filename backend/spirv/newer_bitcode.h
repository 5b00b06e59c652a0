// Makes the bitcode of a translator that is built on a newer LLVM readable by ours.
#pragma once

#include <cstdint>
#include <string>

namespace cruller::spirv {

// The bitcode's number for the last kind of attribute that our LLVM knows.
extern const uint64_t kLastKnownAttribute;

// LLVM refuses a module with an attribute that it does not know, though all that the translator
// adds are promises to the optimiser. Bitcode that cannot be followed is left for LLVM to report.
void DropUnknownAttributes(std::string& bitcode, uint64_t last_known = kLastKnownAttribute);

}  // namespace cruller::spirv
