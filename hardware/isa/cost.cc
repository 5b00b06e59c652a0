// The weights are Mesa's for Gen8 and Gen9, which it fitted to timings on silicon. They are in
// `instruction_desc` of its *_ir_performance.cpp, and the banks in its *_bank_conflicts.cpp.
#include "hardware/isa/cost.h"

#include <algorithm>

namespace cruller::isa {
namespace {

// For each register that is written or computed.
constexpr uint32_t kPlainCycles = 2;
constexpr uint32_t kWideCycles = 4;  // 64-bit operations, and products of two dwords.
constexpr uint32_t kMathCycles = 4;
constexpr uint32_t kPowerCycles = 8;  // Mesa has no `fdiv`, which also takes two operands.
constexpr uint32_t kConflictCycles = 1;
// For each instruction.
constexpr uint32_t kIntegerDivisionCycles = 26;  // For eight channels, as Mesa always splits it.
constexpr uint32_t kBranchCycles = 8;
constexpr uint32_t kOtherCycles = 2;  // A send, a wait or a nop.

// These are Intel's compiler's, from the legacy values of its LatencyTable.h.
constexpr uint32_t kPlainLatency = 14;
constexpr uint32_t kMathLatency = 22;
constexpr uint32_t kPowerLatency = 30;
constexpr uint32_t kSamplerLatency = 300;

uint32_t Registers(int bytes) { return (bytes + kRegisterBytes - 1) / kRegisterBytes; }

bool MultipliesDwords(const Instruction& in) {
  return in.opcode == Opcode::kMul && !IsFloat(in.src[0].type) && SizeBytes(in.src[0].type) == 4 &&
         SizeBytes(in.src[1].type) == 4;
}

}  // namespace

bool HasBankConflict(const Instruction& in) {
  if (Describe(in.opcode).format != Format::kThreeSource) return false;
  const int a = in.src[0].number, b = in.src[1].number, c = in.src[2].number;
  // A register that is named twice is read once, which leaves time for the other.
  return BankOf(b) == BankOf(c) && a != b && a != c && b != c;
}

uint32_t IssueCycles(const Instruction& in, const InstructionSet& set) {
  const Format format = Describe(in.opcode).format;
  if (format == Format::kBranch || format == Format::kJump) return kBranchCycles;
  if (format != Format::kBasic && format != Format::kThreeSource) return kOtherCycles;

  const int element_bytes = SizeBytes(ExecutionType(in));
  const uint32_t computed = Registers(in.execution_size * element_bytes);
  const uint32_t written =
      in.dst.file == RegisterFile::kNull
          ? 0
          : Registers(in.execution_size * in.dst.region.stride * SizeBytes(in.dst.type));
  if (in.opcode == Opcode::kMath) {
    using enum MathFunction;
    if (in.math == kQuotient || in.math == kRemainder || in.math == kDivideBoth) {
      return kIntegerDivisionCycles * computed;
    }
    return (in.math == kPow || in.math == kFdiv ? kPowerCycles : kMathCycles) * computed;
  }
  const bool is_wide = element_bytes == 8 || MultipliesDwords(in) || in.opcode == Opcode::kLrp;
  return (is_wide ? kWideCycles : kPlainCycles) *
             (element_bytes == 8 && set.has_slow_qwords ? 2 : 1) * std::max(computed, written) +
         (HasBankConflict(in) ? kConflictCycles * written : 0);
}

uint32_t LatencyCycles(const Instruction& in, uint32_t memory_latency) {
  if (IsSend(in.opcode))
    return in.message.function == SharedFunction::kSampler ? kSamplerLatency : memory_latency;
  if (in.opcode != Opcode::kMath) return kPlainLatency;
  return in.math == MathFunction::kPow || in.math == MathFunction::kFdiv ? kPowerLatency
                                                                         : kMathLatency;
}

}  // namespace cruller::isa
