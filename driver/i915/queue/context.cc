// Creates contexts, in a new file if need be.
#include "driver/i915/queue/context.h"

#include <i915_drm.h>

#include <cerrno>

#include "support/status.h"

namespace cruller::i915 {

absl::StatusOr<std::unique_ptr<Context>> Context::Create(std::shared_ptr<File>& file) {
  std::unique_ptr<Context> context(new Context);
  drm_i915_gem_context_create create = {};
  int error = file->TryIoctl(DRM_IOCTL_I915_GEM_CONTEXT_CREATE, &create);
  if (error == EIO) {
    ASSIGN_OR_RETURN(file, file->Reopen());
    error = file->TryIoctl(DRM_IOCTL_I915_GEM_CONTEXT_CREATE, &create);
  }
  if (error != 0) return ErrnoStatus(error, "create a context");
  context->file_ = file;
  context->id_ = create.ctx_id;
  // Since Linux 5.1 this keeps the batches behind a hang from running, so they can run again later.
  context->Clear(I915_CONTEXT_PARAM_RECOVERABLE);
  // Since Linux 5.5 this stops the kernels of a process that is killed.
  context->Clear(I915_CONTEXT_PARAM_PERSISTENCE);
  return context;
}

Context::~Context() {
  if (file_ == nullptr) return;
  drm_i915_gem_context_destroy destroy = {.ctx_id = id_};
  file_->TryIoctl(DRM_IOCTL_I915_GEM_CONTEXT_DESTROY, &destroy);
}

bool Context::TakeHang() {
  drm_i915_reset_stats stats = {.ctx_id = id_};
  file_->TryIoctl(DRM_IOCTL_I915_GET_RESET_STATS, &stats);
  if (stats.batch_active <= hangs_taken_) return false;
  ++hangs_taken_;
  return true;
}

void Context::Clear(uint64_t parameter) const {
  drm_i915_gem_context_param call = {.ctx_id = id_, .param = parameter, .value = 0};
  file_->TryIoctl(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM, &call);
}

}  // namespace cruller::i915
