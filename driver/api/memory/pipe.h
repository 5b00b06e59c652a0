// The limits of pipes.
#pragma once

#include <cstdint>

namespace cruller::api {

inline constexpr uint32_t kMaxPipePacketBytes = 1 << 16;

}  // namespace cruller::api
