// Parses the machine IR a line at a time, and then works out its control flow.
#include "backend/gen/mir/parser.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backend/gen/mir/syntax.h"
#include "hardware/isa/text.h"

namespace cruller::gen {
namespace {

constexpr uint32_t kMostVariables = 1 << 24;

// What is left of a line. After the first failure nothing is left, so its callers need not check.
class Cursor {
 public:
  explicit Cursor(std::string_view line) : rest_(line.substr(0, line.find("//"))) {}

  const std::string& error() const { return error_; }

  void Fail(const std::string& wanted) {
    if (error_.empty()) error_ = "expected " + wanted + " at '" + std::string(rest_) + "'";
    rest_ = {};
  }

  bool AtEnd() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r"), rest_.size()));
    return rest_.empty();
  }

  bool Sees(std::string_view text) { return !AtEnd() && rest_.starts_with(text); }

  bool Take(std::string_view text) {
    if (!Sees(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void Expect(std::string_view text) {
    if (!Take(text)) Fail("'" + std::string(text) + "'");
  }

  // Letters, digits, dots and underscores.
  std::string_view PeekWord() {
    if (AtEnd()) return {};
    return {rest_.begin(), std::ranges::find_if_not(rest_, [](char c) {
              return absl::ascii_isalnum(c) || c == '_' || c == '.';
            })};
  }

  bool TakeWord(std::string_view word) { return PeekWord() == word && Take(word); }

  // The value up to `last` that the next word names.
  template <typename Enum>
  Enum Named(Enum last, const char* wanted) {
    for (int value = 0; value <= static_cast<int>(last); ++value) {
      if (TakeWord(isa::Name(static_cast<Enum>(value)))) return static_cast<Enum>(value);
    }
    Fail(wanted);
    return last;
  }

  uint64_t Number(uint64_t most) {
    const int base = Take("0x") ? 16 : 10;
    uint64_t value = 0;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
    if (error != std::errc() || value > most) {
      Fail(absl::StrCat("a number up to ", most));
      return 0;
    }
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  uint8_t Flag() {
    Expect("f");
    const uint64_t number = Number(1);
    Expect(".");
    return 2 * number + Number(1);
  }

  // A visitor that reads the option of `object` which comes next, if any does.
  template <typename Object>
  auto OptionOf(Object& object) {
    return [this, &object]<typename T>(const char* name, T Object::* member) {
      if (!TakeWord(name)) return;
      ++options_;
      object.*member = static_cast<T>(Take("=") ? Number(~uint64_t{0} >> (64 - 8 * sizeof(T))) : 1);
    };
  }

  // `try_each` offers the cursor to each option with OptionOf.
  void Options(auto try_each) {
    if (!Take("{")) return;
    while (error_.empty() && !Take("}")) {
      const int before = options_;
      try_each();
      if (options_ == before) Fail("an option");
    }
  }

 private:
  std::string_view rest_;
  std::string error_;
  int options_ = 0;  // Read so far.
};

class Parser {
 public:
  void ParseLine(Cursor& in) {
    const std::string label = absl::StrCat("b", function_.blocks.size(), ":");
    if (in.AtEnd()) return;
    if (in.TakeWord("function")) {
      in.Options([&] { syntax::ForEachFunctionOption(in.OptionOf(function_)); });
    } else if (in.TakeWord("variable")) {
      Variable& variable = function_.variables[ParseVariable(in)];
      in.Options([&] { syntax::ForEachVariableOption(in.OptionOf(variable)); });
    } else if (in.Take(label)) {
      function_.blocks.emplace_back();
      successors_.emplace_back();
    } else if (successors_.empty() || !successors_.back().empty()) {
      in.Fail(label);
    } else if (in.Sees("jump ") || in.Sees("branch")) {
      ParseBranch(in);
    } else {
      function_.blocks.back().instructions.push_back(ParseInstruction(in));
    }
    if (!in.AtEnd()) in.Fail("the end of the line");
  }

  absl::StatusOr<Function> Finish() {
    for (const std::vector<BlockId>& targets : successors_) {
      if (std::ranges::any_of(targets, [&](BlockId id) { return id >= successors_.size(); })) {
        return absl::InvalidArgumentError("a branch names a block that is missing");
      }
    }
    function_.flow = MakeControlFlow(std::move(successors_));
    for (BlockId block : divergent_) MarkDivergent(function_.flow, block);
    PlanBranches(function_.flow);
    for (Variable& variable : function_.variables) {
      if (variable.size_bytes == 0) variable.size_bytes = 4;  // No operand names it.
    }
    if (!function_.assignment.empty())
      function_.assignment.resize(function_.variables.size(), kNone);
    return std::move(function_);
  }

 private:
  VariableId ParseVariable(Cursor& in) {
    in.Expect("v");
    const VariableId id = in.Number(kMostVariables);
    if (id >= function_.variables.size()) function_.variables.resize(id + 1);
    if (in.Take("@r")) {
      if (id >= function_.assignment.size()) function_.assignment.resize(id + 1, kNone);
      function_.assignment[id] = in.Number(isa::kRegisterCount - 1) * kRegisterBytes;
      if (in.Take(".")) function_.assignment[id] += in.Number(kRegisterBytes - 1);
    }
    return id;
  }

  static Type ParseType(Cursor& in) {
    in.Expect(":");
    return in.Named(Type::kVF, "a type");
  }

  static void ParseLanes(Cursor& in, Operand& operand) {
    const bool has_stride = in.Take("<");
    if (has_stride) {
      operand.stride_bytes = in.Number(UINT8_MAX);
      in.Expect(">");
    }
    operand.type = ParseType(in);
    if (!has_stride) operand.stride_bytes = syntax::ImpliedStrideBytes(operand.type);
  }

  Operand ParseOperand(Cursor& in) {
    Operand operand = {.negate = in.Take("-"), .absolute = in.Take("(abs)")};
    if (in.TakeWord("null")) {
      if (in.Sees("<") || in.Sees(":")) ParseLanes(in, operand);
      return operand;
    }
    if (!in.Sees("v")) {
      const uint64_t bits = in.Number(UINT64_MAX);
      const Operand literal = Literal(ParseType(in), bits);
      return operand.negate ? literal.Negated() : literal;
    }
    operand.kind = Operand::Kind::kVariable;
    operand.variable = ParseVariable(in);
    if (in.Take("+")) operand.offset_bytes = in.Number(UINT16_MAX);
    if (in.Take("[")) {
      operand.block_bytes = in.Number(UINT16_MAX);
      in.Expect("]");
    } else {
      ParseLanes(in, operand);
    }
    Variable& variable = function_.variables[operand.variable];
    if (variable.size_bytes == 0) variable = syntax::ImpliedVariable(operand, function_.simd_width);
    return operand;
  }

  static void ParseMnemonic(Cursor& in, Instruction& instruction) {
    for (const syntax::MessageName& message : syntax::kMessageNames) {
      if (!in.TakeWord("send." + std::string(message.name))) continue;
      instruction.kind = Instruction::Kind::kSend;
      instruction.message.kind = message.kind;
      return;
    }
    for (const syntax::Pseudo& pseudo : syntax::kPseudos) {
      if (!in.TakeWord(pseudo.name)) continue;
      instruction.kind = pseudo.kind;
      instruction.opcode = pseudo.opcode;
      return;
    }
    const bool is_math = in.Sees("math.");
    const int last =
        is_math ? static_cast<int>(isa::MathFunction::kRemainder) : static_cast<int>(Opcode::kNop);
    for (int value = 1; value <= last; ++value) {
      instruction.opcode = is_math ? Opcode::kMath : static_cast<Opcode>(value);
      instruction.math = static_cast<isa::MathFunction>(is_math ? value : 0);
      if (in.TakeWord(isa::Mnemonic({.opcode = instruction.opcode, .math = instruction.math})))
        return;
    }
    in.Fail("an instruction");
  }

  Instruction ParseInstruction(Cursor& in) {
    Instruction instruction;
    if (in.Take("(")) {
      instruction.no_mask = in.Take("W");
      instruction.predicated = !instruction.no_mask || in.Take("&");
      instruction.invert_predicate = in.Take("~");
      if (instruction.predicated) instruction.flag = in.Flag();
      in.Expect(")");
    }
    ParseMnemonic(in, instruction);
    in.Expect("(");
    instruction.lanes = in.Number(isa::kMaxChannels);
    if (in.Take("|M")) instruction.first_lane = in.Number(isa::kMaxChannels);
    in.Expect(")");
    if (in.Take("(")) {
      if (!in.TakeWord("eo"))
        instruction.condition = in.Named(Condition::kUnordered, "a condition");
      in.Expect(")");
      instruction.flag = in.Flag();
    }
    instruction.dst = ParseOperand(in);
    while (!in.AtEnd() && !in.Sees("{")) instruction.sources.push_back(ParseOperand(in));
    in.Options([&] {
      syntax::ForEachMessageOption(in.OptionOf(instruction.message));
      syntax::ForEachInstructionOption(in.OptionOf(instruction));
      syntax::ForEachOriginOption(in.OptionOf(instruction.origin));
    });
    return instruction;
  }

  void ParseBranch(Cursor& in) {
    Block& block = function_.blocks.back();
    const auto take_target = [&] {
      in.Expect("b");
      successors_.back().push_back(in.Number(kNone));
    };
    if (!in.TakeWord("jump")) {
      in.Expect("branch");
      if (in.Take(".divergent")) divergent_.push_back(function_.blocks.size() - 1);
      block.invert_flag = in.Take("~");
      block.flag = in.Flag();
      take_target();
    }
    take_target();
    in.Options([&] { syntax::ForEachOriginOption(in.OptionOf(block.branch_origin)); });
  }

  Function function_;
  std::vector<std::vector<BlockId>> successors_;
  std::vector<BlockId> divergent_;
};

}  // namespace

absl::StatusOr<Function> ParseFunction(std::string_view text) {
  Parser parser;
  int number = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    Cursor cursor({line.data(), line.size()});
    parser.ParseLine(cursor);
    ++number;
    if (!cursor.error().empty()) {
      return absl::InvalidArgumentError(absl::StrCat("line ", number, ": ", cursor.error()));
    }
  }
  return parser.Finish();
}

}  // namespace cruller::gen
