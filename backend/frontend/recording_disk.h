// The real file system, as one that notes what each lookup finds.
#pragma once

#include "backend/program/build_request.h"
#include "llvm/Support/VirtualFileSystem.h"

namespace cruller::frontend {

// `dependencies` must outlive it.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> MakeRecordingDisk(
    program::Dependencies& dependencies);

}  // namespace cruller::frontend
