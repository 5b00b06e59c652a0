// The Gen back end's entry point.
#pragma once

#include <cstdint>
#include <memory>

#include "backend/lowering/back_end.h"
#include "backend/program/target.h"

namespace cruller::gen {

struct Options {
  uint32_t simd_width = 0;        // 0 lets costs and register pressure decide.
  uint32_t register_count = 128;  // Fewer forces spills.
};

// The target's code is `CodeKind::kGen`.
std::unique_ptr<lowering::BackEnd> MakeBackEnd(program::Target target, const Options& options);

}  // namespace cruller::gen
