// The ioctls on contexts. The caller counts as a user without privileges.
#include <cerrno>

#include "simulator/linux/file.h"

namespace cruller::simulator {
namespace {

bool IsKnown(const Gpu& gpu, uint64_t parameter) {
  switch (parameter) {
    case I915_CONTEXT_PARAM_GTT_SIZE:
      return gpu.Since({4, 5});
    case I915_CONTEXT_PARAM_NO_ERROR_CAPTURE:
      return gpu.Since({4, 8});
    case I915_CONTEXT_PARAM_BANNABLE:
      return gpu.Since({4, 11});
    case I915_CONTEXT_PARAM_PRIORITY:
      return gpu.Since({4, 15});
    case I915_CONTEXT_PARAM_RECOVERABLE:
      return gpu.Since({5, 1});
    case I915_CONTEXT_PARAM_PERSISTENCE:
      return gpu.Since({5, 5});
    default:
      return false;
  }
}

int SetParameter(const Gpu& gpu, Context& context, const drm_i915_gem_context_param& call) {
  if (!IsKnown(gpu, call.param) || call.size != 0) return EINVAL;
  switch (call.param) {
    case I915_CONTEXT_PARAM_NO_ERROR_CAPTURE:
      context.error_capture = call.value == 0;
      return 0;
    case I915_CONTEXT_PARAM_BANNABLE:
      return call.value == 0 ? EPERM : 0;
    case I915_CONTEXT_PARAM_RECOVERABLE:
      context.recoverable = call.value != 0;
      return 0;
    case I915_CONTEXT_PARAM_PERSISTENCE:
      context.persistent = call.value != 0;
      return 0;
    case I915_CONTEXT_PARAM_PRIORITY: {
      const auto priority = int64_t(call.value);
      if (priority < I915_CONTEXT_MIN_USER_PRIORITY || priority > I915_CONTEXT_MAX_USER_PRIORITY) {
        return EINVAL;
      }
      if (priority > I915_CONTEXT_DEFAULT_PRIORITY) return EPERM;
      context.priority = priority;
      return 0;
    }
    default:
      return EINVAL;
  }
}

int ApplyExtensions(const Gpu& gpu, Context& context, uint64_t chain) {
  constexpr int kLongestChain = 512;
  for (int length = 0; chain != 0; ++length) {
    if (length == kLongestChain) return E2BIG;
    const auto& extension = *UserPointer<drm_i915_gem_context_create_ext_setparam>(chain);
    if (extension.base.name != I915_CONTEXT_CREATE_EXT_SETPARAM || extension.base.flags != 0 ||
        extension.param.ctx_id != 0) {
      return EINVAL;
    }
    if (const int error = SetParameter(gpu, context, extension.param)) return error;
    chain = extension.base.next_extension;
  }
  return 0;
}

}  // namespace

std::shared_ptr<Context> File::FindContext(uint32_t id) const {
  const auto found = contexts_.find(id);
  return found == contexts_.end() ? nullptr : found->second;
}

int File::CreateContext(drm_i915_gem_context_create_ext& call, Lock&) {
  const uint32_t known = gpu_->Since({5, 3}) ? ~uint32_t(I915_CONTEXT_CREATE_FLAGS_UNKNOWN) : 0;
  if (call.flags & ~known) return EINVAL;
  if (ban_score_->bans_file() || gpu_->is_wedged()) return EIO;
  if (gpu_->InjectsEnomem()) return ENOMEM;
  auto context = std::make_shared<Context>(gpu_->configuration().strict, ban_score_);
  if (call.flags & I915_CONTEXT_CREATE_FLAGS_USE_EXTENSIONS) {
    if (const int error = ApplyExtensions(*gpu_, *context, call.extensions)) return error;
  }
  call.ctx_id = ++last_context_id_;
  contexts_[call.ctx_id] = std::move(context);
  return 0;
}

int File::DestroyContext(drm_i915_gem_context_destroy& call, Lock&) {
  if (call.pad != 0) return EINVAL;
  const std::shared_ptr<Context> context = call.ctx_id == 0 ? nullptr : FindContext(call.ctx_id);
  if (context == nullptr) return ENOENT;
  context->Close();
  contexts_.erase(call.ctx_id);
  return 0;
}

int File::GetContextParameter(drm_i915_gem_context_param& call, Lock&) {
  const std::shared_ptr<Context> context = FindContext(call.ctx_id);
  if (context == nullptr) return ENOENT;
  if (!IsKnown(*gpu_, call.param)) return EINVAL;
  call.size = 0;
  switch (call.param) {
    case I915_CONTEXT_PARAM_GTT_SIZE:
      call.value = gpu_->address_space_bytes();
      break;
    case I915_CONTEXT_PARAM_NO_ERROR_CAPTURE:
      call.value = !context->error_capture;
      break;
    case I915_CONTEXT_PARAM_BANNABLE:
      call.value = 1;
      break;
    case I915_CONTEXT_PARAM_PRIORITY:
      call.value = context->priority;
      break;
    case I915_CONTEXT_PARAM_RECOVERABLE:
      call.value = context->recoverable;
      break;
    case I915_CONTEXT_PARAM_PERSISTENCE:
      call.value = context->persistent;
      break;
  }
  return 0;
}

int File::SetContextParameter(drm_i915_gem_context_param& call, Lock&) {
  const std::shared_ptr<Context> context = FindContext(call.ctx_id);
  return context == nullptr ? ENOENT : SetParameter(*gpu_, *context, call);
}

int File::GetResetStats(drm_i915_reset_stats& call, Lock&) {
  if (call.flags != 0 || call.pad != 0) return EINVAL;
  const std::shared_ptr<Context> context = FindContext(call.ctx_id);
  if (context == nullptr) return ENOENT;
  call.reset_count = 0;  // Only a privileged user learns of other contexts' resets.
  call.batch_active = context->hangs();
  call.batch_pending = 0;
  return 0;
}

void File::AttachChecks(uint32_t context_id, std::shared_ptr<hardware::BatchChecks> checks) {
  const Lock lock(mutex_);
  if (const auto context = FindContext(context_id)) context->next_checks = std::move(checks);
}

std::string File::ExplainHang(uint32_t context_id) {
  const Lock lock(mutex_);
  const std::shared_ptr<Context> context = FindContext(context_id);
  return context == nullptr ? "" : context->last_hang();
}

}  // namespace cruller::simulator
