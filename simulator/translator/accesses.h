// Which bytes of a thread's state an instruction reads and writes, and for which channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "simulator/eu/operation.h"

namespace cruller::simulator::jit {

// The state is the Thread's registers, as they lie in it. The flags are apart: each bit has four
// bytes of its own, which hold it as a mask.
inline constexpr int kThreadBytes = offsetof(Thread, next);
inline constexpr int kFlagCount = 8 * sizeof(Thread::flags);
inline constexpr int kFlagsByte = (kThreadBytes / isa::kRegisterBytes + 1) * isa::kRegisterBytes;
inline constexpr int kStateBytes = kFlagsByte + 4 * kFlagCount;
inline constexpr int kControlByte = offsetof(Thread, control);

struct Elements {
  int size_bytes = 0;
  std::vector<int> first_bytes;

  int count() const { return static_cast<int>(first_bytes.size()); }
  Elements Slice(int first, int count) const {
    return {size_bytes, {first_bytes.begin() + first, first_bytes.begin() + first + count}};
  }
};

Elements Consecutive(int first_byte, int size_bytes, int count);

// Of a direct operand, by channel. An immediate's are offsets in Operation::immediate.
Elements ElementsOf(const Access& access, int channels);

// Whether the operand is a flag register, and which flags one of its elements holds.
bool IsFlags(const Access& access);
Elements FlagsAt(int thread_byte, int size_bytes);

// The flags that the instruction's condition sets, and those that its predicate tests.
Elements ConditionElements(const isa::Instruction& instruction);
Elements PredicateElements(const isa::Instruction& instruction);
// How many flags decide each channel; 0 for the vertical predicates.
int PredicateGroup(isa::Predicate predicate);

// Where the parts of a message lie. An operand has an element for each of `lanes()`.
class SendOperands {
 public:
  explicit SendOperands(const Operation& operation);

  int lanes() const { return lanes_; }
  bool has_response() const { return instruction_.dst.file != isa::RegisterFile::kNull; }
  bool fits_registers() const;

  int PayloadByte(int register_index) const;
  int ResponseByte(int register_index) const;
  Elements Address(int operand) const;
  Elements Data(int operand) const;
  Elements Response(int operand) const;

 private:
  Elements InPayload(int first_register, int size_bytes) const;
  int DataBytes() const;

  const isa::Instruction& instruction_;
  const hardware::Message& message_;
  const hardware::MessageLayout layout_;
  const int lanes_;
};

// Bytes that one channel touches while it is active, or that are touched whatever is active.
struct Touch {
  static constexpr uint8_t kAnyChannel = 0xFF;

  uint16_t first_byte;
  uint16_t size_bytes;
  uint8_t channel;
};

struct Touches {
  std::vector<Touch> reads;
  std::vector<Touch> writes;
  std::vector<Touch> flag_writes;  // By the condition.
  bool certain = true;             // No predicate or address can make a write miss.
};

Touches TouchesOf(const Operation& operation);

}  // namespace cruller::simulator::jit
