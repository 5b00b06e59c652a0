// Random SIMD16 code with well-defined results, on which the two engines must agree.
#pragma once

#include <cstdint>
#include <string>

namespace cruller::simulator {

// The code works on these registers, and on the flags. Each kind of float has registers of its own,
// so that the bits of a NaN, which the engines need not agree on, reach nothing else.
inline constexpr int kFirstInteger = 10;
inline constexpr int kFirstFloat = 26;
inline constexpr int kFirstDouble = 34;
inline constexpr int kFirstHalf = 42;
inline constexpr int kRandomRegistersEnd = 44;

// About `length` arithmetic instructions, in branches and loops nested up to `depth`.
std::string RandomKernel(uint64_t seed, int length, int depth);

}  // namespace cruller::simulator
