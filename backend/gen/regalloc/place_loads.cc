// Moves loads within their blocks: up to hide their latency, or down to free their registers.
#include <algorithm>
#include <list>

#include "backend/gen/regalloc/liveness.h"
#include "backend/gen/regalloc/passes.h"

namespace cruller::gen {
namespace {

// No latency is worth a longer way.
constexpr int kMostSteps = 256;
constexpr size_t kMostCompanions = 12;

bool IsLoad(const Instruction& instruction) {
  return instruction.kind == Instruction::Kind::kSend && !instruction.has_side_effects();
}

// Whether only its operands tie it to its place.
bool IsPlain(const Instruction& instruction) {
  return (instruction.kind == Instruction::Kind::kAlu ||
          instruction.kind == Instruction::Kind::kUndefined) &&
         !instruction.predicated && !instruction.writes_flag();
}

bool Writes(const Instruction& writer, const Instruction& other, const Operand& operand) {
  if (!operand.is_variable() || !writer.dst.is_variable() ||
      writer.dst.variable != operand.variable)
    return false;
  const RegisterSpan a = SpanOf(writer, writer.dst), b = SpanOf(other, operand);
  return a.first < b.first + b.count && b.first < a.first + a.count;
}

bool Feeds(const Instruction& writer, const Instruction& reader) {
  return (reader.partial && Writes(writer, reader, reader.dst)) ||
         std::ranges::any_of(reader.sources,
                             [&](const Operand& source) { return Writes(writer, reader, source); });
}

// `moving` is a load, or plain.
bool MayPass(const Instruction& moving, const Instruction& other) {
  const bool shares_memory = IsLoad(moving) && other.has_side_effects() &&
                             MemoryOf(moving.message) == MemoryOf(other.message);
  return !shares_memory && !other.waits() && !Feeds(moving, other) && !Feeds(other, moving) &&
         !Writes(moving, other, other.dst);
}

int32_t ResultBytes(const Function& function, const Instruction& instruction) {
  if (!instruction.dst.is_variable() || instruction.partial) return 0;
  return std::min(function.variables[instruction.dst.variable].size_bytes,
                  SpanOf(instruction, instruction.dst).count * kRegisterBytes);
}

std::vector<int32_t> LiveBytes(const Function& function, const Liveness& liveness) {
  std::vector<int32_t> bytes(liveness.end() + 1);
  for (VariableId id = 0; id < function.variables.size(); ++id) {
    const Variable& variable = function.variables[id];
    const int32_t unit_bytes = std::min<uint32_t>(variable.size_bytes, kRegisterBytes);
    for (uint32_t i = 0; i < variable.registers(); ++i) {
      for (const Segment& segment : liveness.Of(id, i)) {
        bytes[segment.start] += unit_bytes;
        bytes[segment.end] -= unit_bytes;
      }
    }
  }
  for (size_t i = 1; i < bytes.size(); ++i) bytes[i] += bytes[i - 1];
  return bytes;
}

struct Entry {
  Instruction instruction;
  int32_t live_bytes;  // After it.
};
using Entries = std::list<Entry>;

// Moves the last of `code` up, with the arithmetic that it needs from on the way.
bool Hoist(const Function& function, Entries& code, int32_t most_bytes) {
  const int32_t bytes = ResultBytes(function, code.back().instruction);
  Entries moving;
  moving.splice(moving.begin(), code, std::prev(code.end()));
  auto place = code.end();
  int passed = 0;
  while (place != code.begin() && passed < kMostSteps) {
    const auto other = std::prev(place);
    const auto may_pass = [&](const Entry& entry) {
      return MayPass(entry.instruction, other->instruction);
    };
    if (std::ranges::all_of(moving, may_pass)) {
      if (other->live_bytes + bytes > most_bytes) break;
      other->live_bytes += bytes;
      place = other;
      ++passed;
    } else if (IsPlain(other->instruction) && moving.size() < kMostCompanions) {
      moving.splice(moving.begin(), code, other);
    } else {
      break;
    }
  }
  for (Entry& entry : moving) {
    if (place != code.begin() && passed != 0)
      entry.live_bytes = std::prev(place)->live_bytes + bytes;
  }
  code.splice(place, moving);
  return passed != 0;
}

}  // namespace

bool HoistLoads(Function& function, uint32_t registers) {
  const Liveness liveness(function, Scope::kThread);
  const std::vector<int32_t> live_bytes = LiveBytes(function, liveness);
  bool changed = false;
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    std::vector<Instruction>& instructions = function.blocks[id].instructions;
    Entries code;
    for (size_t i = 0; i < instructions.size(); ++i) {
      code.push_back({std::move(instructions[i]), live_bytes[liveness.ReadPosition(id, i) + 1]});
      if (IsLoad(code.back().instruction))
        changed |= Hoist(function, code, registers * kRegisterBytes);
    }
    std::ranges::transform(code, instructions.begin(),
                           [](Entry& entry) { return std::move(entry.instruction); });
  }
  return changed;
}

bool SinkLoads(Function& function) {
  bool changed = false;
  for (Block& block : function.blocks) {
    std::list<Instruction> code;
    for (auto next = block.instructions.rbegin(); next != block.instructions.rend(); ++next) {
      Instruction& moving = *next;
      // Its result must take more room than its sources do meanwhile.
      const bool is_from_scalars =
          IsPlain(moving) && std::ranges::all_of(moving.sources, [&](const Operand& source) {
            return !source.is_variable() || function.variables[source.variable].is_scalar();
          });
      const bool is_address = moving.Is(Opcode::kAdd) && IsPlain(moving) &&
                              !isa::IsFloat(moving.dst.type) &&
                              std::ranges::any_of(moving.sources, &Operand::is_uniform);
      auto place = code.begin();
      if (IsLoad(moving) || is_from_scalars || is_address) {
        for (int step = 0; step < kMostSteps && place != code.end() && MayPass(moving, *place);
             ++step)
          ++place;
      }
      changed |= place != code.begin();
      code.insert(place, std::move(moving));
    }
    std::ranges::move(code, block.instructions.begin());
  }
  return changed;
}

}  // namespace cruller::gen
