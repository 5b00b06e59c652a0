#include "driver/cuda/context.h"

#include "support/status.h"

namespace cruller::cuda {

absl::StatusOr<std::unique_ptr<Context>> Context::Create(const Library& library,
                                                         DeviceHandle device) {
  std::unique_ptr<Context> context(new Context(library));
  RETURN_IF_ERROR(CUDA_CALL(library, cuCtxCreate, &context->handle_,
                            kContextBlockingWaits | kContextMapHost | kContextKeepLocalMemory,
                            device));
  Library::CloseAtExit();
  ContextHandle popped;  // Creating a context pushes it.
  RETURN_IF_ERROR(CUDA_CALL(library, cuCtxPopCurrent, &popped));
  const Scope scope(*context);
  RETURN_IF_ERROR(CUDA_CALL(library, cuStreamCreate, &context->setup_stream_, kStreamNonBlocking));
  return context;
}

Context::~Context() {
  if (handle_ != ContextHandle{}) library_.cuCtxDestroy(handle_);  // With its stream.
}

absl::StatusOr<OwnedEvent> RecordEvent(const Context& context, StreamHandle stream,
                                       unsigned flags) {
  OwnedEvent event(context);
  RETURN_IF_ERROR(CUDA_CALL(context.library(), cuEventCreate, event.receive(), flags));
  RETURN_IF_ERROR(CUDA_CALL(context.library(), cuEventRecord, event.get(), stream));
  return event;
}

}  // namespace cruller::cuda
