// Makes ioctls, and keeps a forked child from making them on its parent's file.
#include "driver/i915/file.h"

#include <i915_drm.h>

#include <cerrno>
#include <system_error>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace cruller::i915 {

absl::Status ErrnoStatus(int error, const char* action) {
  absl::StatusCode code = absl::StatusCode::kInternal;
  if (error == ENOMEM || error == ENOSPC || error == E2BIG) {
    code = absl::StatusCode::kResourceExhausted;
  } else if (error == EIO) {
    code = absl::StatusCode::kAborted;
  }
  return {code, absl::StrCat("cannot ", action, ": ", std::generic_category().message(error))};
}

// A child may have closed the descriptor, and have another file under its number by now.
File::~File() {
  if (is_inherited()) std::ignore = node_.release();
}

absl::StatusOr<std::shared_ptr<File>> File::Reopen() const {
  std::unique_ptr<hardware::RenderNode> node;
  if (const int error = node_->Reopen(&node)) return ErrnoStatus(error, "open the GPU again");
  return std::make_shared<File>(std::move(node));
}

int File::TryIoctl(unsigned long request, void* argument) const {
  if (is_inherited()) return EBADF;
  int error = 0;
  do {
    error = node_->Ioctl(request, argument);
  } while (error == EINTR || error == EAGAIN);
  return error;
}

absl::Status File::Ioctl(unsigned long request, void* argument, const char* action) const {
  const int error = TryIoctl(request, argument);
  return error == 0 ? absl::OkStatus() : ErrnoStatus(error, action);
}

void File::CloseHandle(uint32_t handle) const {
  drm_gem_close close = {.handle = handle};
  TryIoctl(DRM_IOCTL_GEM_CLOSE, &close);
}

}  // namespace cruller::i915
