// Checks PTX with NVIDIA's assembler, which needs no GPU.
#pragma once

#include <string>

#include "gtest/gtest.h"

namespace cruller::ptx {

bool HasPtxas();
testing::AssertionResult Assembles(const std::string& ptx);

}  // namespace cruller::ptx
