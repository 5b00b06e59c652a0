// Works out how a vector of addresses steps from lane to lane, from the code that computed it.
#pragma once

#include <cstdint>
#include <optional>

#include "simulator/translator/generator/register_map.h"

namespace cruller::simulator::jit {

// Lane n is expected to hold some scalar plus offsets[n].
struct Progression {
  llvm::SmallVector<int64_t, 16> offsets;
  // That scalar, which is right whenever `holds` is true. Null if the offsets are only a guess,
  // which the lanes themselves must confirm.
  llvm::Value* base = nullptr;
  llvm::Value* holds = nullptr;

  // The distance between neighbouring lanes, if it is the same for all.
  std::optional<int64_t> Stride() const;
};

// Emits scalar code for `base` and `holds`.
std::optional<Progression> FindProgression(Builder& b, llvm::Value* lanes);

}  // namespace cruller::simulator::jit
