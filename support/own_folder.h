// Lets a library find the files that were installed beside it.
#pragma once

#include <string>

namespace cruller {

// The folder of the library that the caller is linked into. It is absolute, and is found as the
// library loads, since the application may change its directory later.
const std::string& OwnFolder();

}  // namespace cruller
