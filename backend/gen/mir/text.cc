// Prints the machine IR, leaving out whatever has its default.
#include "backend/gen/mir/text.h"

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "backend/gen/mir/syntax.h"
#include "hardware/isa/text.h"

namespace cruller::gen {
namespace {

class Options {
 public:
  // A visitor that adds each member of `object` which differs from its default.
  template <typename Object>
  auto Of(const Object& object) {
    return [this, &object]<typename T>(const char* name, T Object::* member) {
      static const Object kDefault;
      if (object.*member == kDefault.*member) return;
      words_.push_back(std::is_same_v<T, bool>
                           ? name
                           : absl::StrCat(name, "=", static_cast<uint32_t>(object.*member)));
    };
  }

  std::string Text() const {
    return words_.empty() ? "" : absl::StrCat(" {", absl::StrJoin(words_, " "), "}");
  }

 private:
  std::vector<std::string> words_;
};

std::string FlagText(int flag) { return absl::StrCat("f", flag / 2, ".", flag % 2); }

std::string VariableText(const Function& function, VariableId id) {
  std::string text = absl::StrCat("v", id);
  if (id >= function.assignment.size() || function.assignment[id] == kNone) return text;
  const uint32_t address = function.assignment[id];
  absl::StrAppend(&text, "@r", address / kRegisterBytes);
  if (address % kRegisterBytes != 0) absl::StrAppend(&text, ".", address % kRegisterBytes);
  return text;
}

std::string OperandText(const Function& function, const Operand& operand) {
  const char* type = isa::Name(operand.type);
  if (operand.is_immediate()) {
    const bool is_number = !isa::IsFloat(operand.type) && !isa::IsVectorImmediate(operand.type) &&
                           operand.type != Type::kUQ;
    return is_number ? absl::StrCat(IntegerValue(operand), ":", type)
                     : absl::StrFormat("0x%X:%s", operand.bits, type);
  }
  std::string text = absl::StrCat(operand.negate ? "-" : "", operand.absolute ? "(abs)" : "");
  if (operand.is_variable()) {
    text += VariableText(function, operand.variable);
    if (operand.offset_bytes != 0) absl::StrAppend(&text, "+", operand.offset_bytes);
    if (operand.block_bytes != 0) return absl::StrCat(text, "[", operand.block_bytes, "]");
  } else {
    text += "null";
    if (operand.type == Type::kUD && operand.is_uniform()) return text;
  }
  if (operand.stride_bytes != syntax::ImpliedStrideBytes(operand.type)) {
    absl::StrAppend(&text, "<", operand.stride_bytes, ">");
  }
  return absl::StrCat(text, ":", type);
}

std::string Mnemonic(const Instruction& instruction) {
  std::string text = isa::Mnemonic({.opcode = instruction.opcode, .math = instruction.math});
  for (const syntax::Pseudo& pseudo : syntax::kPseudos) {
    if (pseudo.kind == instruction.kind) text = pseudo.name;
  }
  if (instruction.kind != Instruction::Kind::kSend) return text;
  for (const syntax::MessageName& message : syntax::kMessageNames) {
    if (message.kind == instruction.message.kind) (text += ".") += message.name;
  }
  return text;
}

std::string PredicateText(const Instruction& instruction) {
  std::string text = instruction.no_mask ? "W" : "";
  if (instruction.predicated) {
    absl::StrAppend(&text, instruction.no_mask ? "&" : "", instruction.invert_predicate ? "~" : "",
                    FlagText(instruction.flag));
  }
  return text.empty() ? text : absl::StrCat("(", text, ") ");
}

// Declares the variables that are not as their first operands imply.
std::string Declarations(const Function& function) {
  std::vector<const Operand*> first(function.variables.size());
  const auto note = [&](const Operand& operand) {
    if (!operand.is_variable() || operand.variable >= first.size()) return;
    if (first[operand.variable] == nullptr) first[operand.variable] = &operand;
  };
  for (const Block& block : function.blocks) {
    for (const Instruction& instruction : block.instructions) {
      note(instruction.dst);
      for (const Operand& source : instruction.sources) note(source);
    }
  }
  std::string text;
  for (VariableId id = Function::kThreadHeader + 1; id < first.size(); ++id) {
    const Variable& variable = function.variables[id];
    if (first[id] == nullptr ||
        variable == syntax::ImpliedVariable(*first[id], function.simd_width)) {
      continue;
    }
    Options options;
    syntax::ForEachVariableOption(options.Of(variable));
    absl::StrAppend(&text, "variable v", id, options.Text(), "\n");
  }
  return text;
}

std::string BranchText(const FlowNode& node, const Block& block) {
  if (node.successors.empty()) return "";
  Options options;
  syntax::ForEachOriginOption(options.Of(block.branch_origin));
  if (node.successors.size() == 1) {
    return absl::StrCat("  jump b", node.successors[0], options.Text(), "\n");
  }
  return absl::StrCat("  branch", node.diverges ? ".divergent " : " ", block.invert_flag ? "~" : "",
                      FlagText(block.flag), " b", node.successors[0], " b", node.successors[1],
                      options.Text(), "\n");
}

}  // namespace

std::string ToString(const Function& function, const Instruction& instruction) {
  std::string text =
      absl::StrCat(PredicateText(instruction), Mnemonic(instruction), " (", instruction.lanes);
  if (instruction.first_lane != 0) absl::StrAppend(&text, "|M", instruction.first_lane);
  text += ")";
  if (instruction.condition != Condition::kNone || instruction.is_exact()) {
    absl::StrAppend(&text, " (", instruction.is_exact() ? "eo" : isa::Name(instruction.condition),
                    ")", FlagText(instruction.flag));
  }
  absl::StrAppend(&text, " ", OperandText(function, instruction.dst));
  for (const Operand& source : instruction.sources) {
    absl::StrAppend(&text, " ", OperandText(function, source));
  }
  Options options;
  syntax::ForEachMessageOption(options.Of(instruction.message));
  syntax::ForEachInstructionOption(options.Of(instruction));
  syntax::ForEachOriginOption(options.Of(instruction.origin));
  return text + options.Text();
}

std::string ToString(const Function& function) {
  Options options;
  syntax::ForEachFunctionOption(options.Of(function));
  std::string text = absl::StrCat("function", options.Text(), "\n", Declarations(function));
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    absl::StrAppend(&text, "b", id, ":\n");
    for (const Instruction& instruction : function.blocks[id].instructions) {
      absl::StrAppend(&text, "  ", ToString(function, instruction), "\n");
    }
    text += BranchText(function.flow.nodes[id], function.blocks[id]);
  }
  return text;
}

}  // namespace cruller::gen
