// Checks an assignment by following which variable last wrote each dword of the register file.
#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "backend/gen/mir/text.h"
#include "backend/gen/regalloc/passes.h"
#include "support/status.h"

namespace cruller::gen {
namespace {

constexpr uint32_t kDwords = isa::kRegisterCount * kRegisterBytes / 4;

// By dword, the variable that a lane finds there on every path, or kNone.
using Owners = std::vector<VariableId>;

class Checker {
 public:
  explicit Checker(const Function& function)
      : function_(function), exits_(function.blocks.size()) {}

  // Owners only ever turn to kNone, so a read that fails in an early sweep fails in the last.
  absl::Status Run() {
    do {
      repeat_ = false;
      history_.fill({});
      for (BlockId block = 0; block < function_.blocks.size(); ++block) {
        RETURN_IF_ERROR(Sweep(block));
      }
    } while (repeat_);
    return absl::OkStatus();
  }

 private:
  struct Dwords {
    uint32_t first;
    uint32_t end;
  };

  // The latest writes to a dword in block order, whichever lanes made them.
  struct History {
    VariableId writer = kNone;
    int64_t block = -1;
    int64_t block_of_another = -1;  // The last write by any other variable.
  };

  Dwords DwordsOf(const Instruction& instruction, const Operand& operand) const {
    const Variable& variable = function_.variables[operand.variable];
    const RegisterSpan span = SpanOf(instruction, operand);
    const uint32_t first =
        function_.assignment[operand.variable] / 4 + span.first * kRegisterBytes / 4;
    return {first, first + std::min(variable.size_bytes, span.count * kRegisterBytes) / 4};
  }

  Owners OwnersOnEntry(BlockId block) const {
    Owners owners;
    if (block == 0) {
      owners.assign(kDwords, kNone);
      for (VariableId id = 0; id < function_.variables.size(); ++id) {
        const Variable& variable = function_.variables[id];
        if (variable.fixed_register == kNone) continue;
        std::fill_n(&owners[variable.fixed_register * kRegisterBytes / 4], variable.size_bytes / 4,
                    id);
      }
    }
    const FlowNode& node = function_.flow.nodes[block];
    for (BlockId predecessor : node.predecessors) {
      const Owners& exit = exits_[predecessor];
      if (owners.empty()) owners = exit;
      for (uint32_t i = 0; i < exit.size(); ++i) {
        if (owners[i] != exit[i]) owners[i] = kNone;
      }
    }
    owners.resize(kDwords, kNone);
    // Other lanes run, and write, while these wait.
    for (uint32_t i = 0; node.waits_from != kNone && i < kDwords; ++i) {
      const History& history = history_[i];
      const int64_t last = history.writer == owners[i] ? history.block_of_another : history.block;
      if (last >= node.waits_from) owners[i] = kNone;
    }
    return owners;
  }

  absl::Status CheckRead(const Owners& owners, const Instruction& instruction,
                         const Operand& operand) const {
    const auto [first, end] = DwordsOf(instruction, operand);
    if (end <= kDwords &&
        std::all_of(owners.begin() + first, owners.begin() + end,
                    [&](VariableId owner) { return owner == operand.variable; })) {
      return absl::OkStatus();
    }
    return Failure(instruction, "finds another variable in its registers");
  }

  absl::Status Write(Owners& owners, const Instruction& instruction, BlockId block) {
    const VariableId variable = instruction.dst.variable;
    const auto [first, end] = DwordsOf(instruction, instruction.dst);
    if (end > kDwords) return Failure(instruction, "writes outside the register file");
    if (instruction.partial) RETURN_IF_ERROR(CheckRead(owners, instruction, instruction.dst));
    for (const Operand& source : instruction.sources) {
      if (!source.is_variable() || source.variable == variable) continue;
      const Dwords read = DwordsOf(instruction, source);
      const bool in_step = instruction.kind == Instruction::Kind::kAlu &&
                           (instruction.lanes == 1 || (read.first == first && read.end == end));
      if (read.first < end && first < read.end && !in_step) {
        return Failure(instruction, "overwrites a source before it is read");
      }
    }
    for (uint32_t i = first; i < end; ++i) {
      owners[i] = variable;
      History& history = history_[i];
      history = {variable, block,
                 history.writer == variable ? history.block_of_another : history.block};
    }
    return absl::OkStatus();
  }

  absl::Status Sweep(BlockId block) {
    Owners owners = OwnersOnEntry(block);
    for (const Instruction& instruction : function_.blocks[block].instructions) {
      for (const Operand& source : instruction.sources) {
        if (source.is_variable()) RETURN_IF_ERROR(CheckRead(owners, instruction, source));
      }
      if (instruction.dst.is_variable()) RETURN_IF_ERROR(Write(owners, instruction, block));
    }
    for (BlockId successor : function_.flow.nodes[block].successors) {
      repeat_ |= successor <= block && owners != exits_[block];
    }
    exits_[block] = std::move(owners);
    return absl::OkStatus();
  }

  absl::Status Failure(const Instruction& instruction, const char* problem) const {
    return absl::InternalError(absl::StrFormat("register allocation is wrong: %s %s",
                                               ToString(function_, instruction), problem));
  }

  const Function& function_;
  std::vector<Owners> exits_;
  std::array<History, kDwords> history_;
  bool repeat_ = false;
};

}  // namespace

absl::Status CheckAllocation(const Function& function) { return Checker(function).Run(); }

}  // namespace cruller::gen
