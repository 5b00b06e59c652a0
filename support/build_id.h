// The identity that the linker gives a program or library.
#pragma once

#include <string>

namespace cruller {

// The GNU build ID of an ELF file, or nothing if it cannot be read or has none.
std::string ReadBuildId(const std::string& path);

// That of the file that holds this code.
const std::string& OwnBuildId();

}  // namespace cruller
