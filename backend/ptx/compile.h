// The PTX back end's entry point.
#pragma once

#include <cstdint>
#include <memory>

#include "backend/lowering/back_end.h"

namespace cruller::ptx {

// A compute capability is 10 * major + minor. With 0, the code suits every GPU.
std::unique_ptr<lowering::BackEnd> MakeBackEnd(uint32_t compute_capability);

}  // namespace cruller::ptx
