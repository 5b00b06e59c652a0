// The real file system, as one that notes what each lookup finds.
#pragma once

#include <string_view>

#include "backend/program/build_request.h"
#include "llvm/Support/VirtualFileSystem.h"

namespace cruller::frontend {

// Relative paths start at `directory`, and lead nowhere if it is empty or gone. `dependencies` must
// outlive the result.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> MakeRecordingDisk(
    std::string_view directory, program::Dependencies& dependencies);

}  // namespace cruller::frontend
