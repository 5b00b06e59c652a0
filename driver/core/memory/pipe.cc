#include "driver/core/memory/pipe.h"

#include "driver/core/memory/memory_work.h"
#include "support/status.h"

namespace cruller::core {

Memory::Result Memory::CreatePipe(Context& context, const MemoryOptions& options, PipeShape shape) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Memory> pipe,
                   CreateBuffer(context, options, PipeBytes(shape)));
  pipe->pipe_ = shape;
  program::PipeHeader header = {};
  header.room = header.capacity = shape.capacity;
  header.ring_mask = std::bit_ceil(shape.capacity) - 1;
  header.packet_bytes = shape.packet_bytes;
  const auto fill =
      FillBufferWork(*pipe, {0, sizeof(header)}, std::as_bytes(std::span(&header, 1)));
  Device& device = *context.devices().front();
  RETURN_IF_ERROR(pipe->MakeCurrent(device, /*writes=*/true));
  RETURN_IF_ERROR(device.RunNow([&](Stream& stream) { return fill->Run(stream); }));
  return pipe;
}

}  // namespace cruller::core
