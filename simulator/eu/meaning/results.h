// The results of instructions that write more than their destination.
#pragma once

namespace cruller::simulator::meaning {

// With AccWrEn, the accumulator gets this in place of the result.
template <typename Value>
struct WithAccumulator {
  Value result;
  Value accumulator;
};

// The flag gets this in place of a test of the result.
template <typename Value, typename Truth>
struct WithFlag {
  Value result;
  Truth flag;
};

}  // namespace cruller::simulator::meaning
