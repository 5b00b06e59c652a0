// How the code represents pointers to local and private memory.
#pragma once

#include <cstdint>

namespace cruller::gen {

// Local and private pointers are 32-bit offsets from this value, so that none is null. Local memory
// ignores the bit, which Intel's compiler sets too.
inline constexpr uint32_t kFirstShortPointer = 0x1000'0000;

}  // namespace cruller::gen
