// The kinds of `ImageBinding`.
#pragma once

#include <cstdint>

#include "backend/program/program.h"

namespace cruller::program {

// As `raw_block_bytes`, on Gen: the code moves media blocks, whose rows have up to this many bytes.
// The image keeps its own format, and may be a view.
inline constexpr uint32_t kMediaBlockBytes = 32;

inline bool IsForMediaBlocks(const ImageBinding& binding) {
  return binding.raw_block_bytes == kMediaBlockBytes;
}

inline bool IsRaw(const ImageBinding& binding) {
  return binding.raw_block_bytes != 0 && !IsForMediaBlocks(binding);
}

}  // namespace cruller::program
