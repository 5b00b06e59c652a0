// Inserts the extra instructions that keep the hardware's known faults away.
#include <algorithm>
#include <bitset>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "backend/gen/emit/emit.h"
#include "hardware/workarounds/workarounds.h"

namespace cruller::gen {
namespace {

using isa::Region;
using isa::RegisterFile;

int FlagOf(const isa::Operand& operand) { return 2 * operand.number + operand.byte_offset / 2; }

// The flags that the code writes somewhere and does not read by the next branch.
std::bitset<kFlagCount> UnreadFlags(std::span<const isa::Instruction> code) {
  std::bitset<kFlagCount> anywhere;
  std::bitset<kFlagCount> unread;
  for (const isa::Instruction& in : code) {
    if (in.predicate != isa::Predicate::kNone) unread.reset(in.flag);
    if (in.src[0].file == RegisterFile::kFlag) unread.reset(FlagOf(in.src[0]));
    if (in.condition != Condition::kNone && in.opcode != Opcode::kSel) unread.set(in.flag);
    if (in.dst.file == RegisterFile::kFlag) unread.set(FlagOf(in.dst));
    if (isa::Describe(in.opcode).has_jip) anywhere |= std::exchange(unread, {});
  }
  return anywhere | unread;
}

isa::Instruction ScalarMove(const isa::Operand& dst, const isa::Operand& source) {
  return {.opcode = Opcode::kMov, .no_mask = true, .dst = dst, .src = {source}};
}

// Appends what must come between the last of `code` and `next`.
void AppendBefore(const hardware::GenInfo& gen, const isa::Instruction& next,
                  std::bitset<kFlagCount> unread_flags, std::vector<isa::Instruction>& code) {
  if (!code.empty() && hardware::NeedsGapAfterMath(gen, code.back(), next)) {
    code.push_back({.opcode = Opcode::kNop});
  }
  if (hardware::NeedsClearNotification(gen, next)) code.push_back(hardware::kClearNotification);
  for (int number = 0; next.message.end_of_thread && number < kFlagCount / 2; ++number) {
    if (!unread_flags[2 * number] && !unread_flags[2 * number + 1]) continue;
    code.push_back(ScalarMove(isa::NullDestination(), isa::Register(RegisterFile::kFlag, number, 0,
                                                                    Type::kUD, Region::Scalar())));
  }
}

}  // namespace

MachineCode ApplyWorkarounds(const MachineCode& original, const hardware::GenInfo& gen) {
  const size_t count = original.instructions.size();
  const std::bitset<kFlagCount> unread_flags = UnreadFlags(original.instructions);
  MachineCode result;
  std::vector<isa::Instruction>& code = result.instructions;
  code.reserve(count);
  if (std::ranges::any_of(original.instructions, [&](const isa::Instruction& in) {
        return hardware::NeedsClearAddresses(gen, in);
      })) {
    code.push_back(hardware::kClearAddresses);
  }
  // A jump to an instruction now goes to the first of those inserted before it.
  std::vector<int32_t> entries;
  for (size_t i = 0; i < count; ++i) {
    entries.push_back(code.size());
    AppendBefore(gen, original.instructions[i], unread_flags, code);
    code.push_back(original.instructions[i]);
    if (hardware::NeedsNoPreempt(gen, code.back()))
      code.back().thread_control = isa::ThreadControl::kNoPreempt;
    result.origins.resize(code.size(), original.origins[i]);
  }
  entries.push_back(code.size());
  for (size_t i = 0; i < count; ++i) {
    const int32_t index = entries[i + 1] - 1;
    for (int32_t* distance : {&code[index].jip, &code[index].uip}) {
      if (*distance == 0) continue;
      *distance =
          (entries[i + *distance / isa::kInstructionBytes] - index) * isa::kInstructionBytes;
    }
  }
  return result;
}

}  // namespace cruller::gen
