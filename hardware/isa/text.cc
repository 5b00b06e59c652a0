// Prints instructions.
#include "hardware/isa/text.h"

#include "absl/strings/str_cat.h"
#include "hardware/isa/encoding.h"
#include "support/text.h"

namespace cruller::isa {
namespace {

// By enumerator value.
constexpr const char* kTypeNames[] = {"ub", "b",  "uw", "w",  "ud", "d", "uq",
                                      "q",  "hf", "f",  "df", "uv", "v", "vf"};
constexpr const char* kFileNames[] = {"null", "r",  "imm", "a", "acc", "f",
                                      "ce",   "sr", "cr",  "n", "ip",  "tm"};
constexpr const char* kMathNames[] = {"",     "inv",  "log",  "exp",  "sqt", "rsqt",
                                      "sin",  "cos",  "none", "fdiv", "pow", "idiv",
                                      "iqot", "irem", "invm", "rsqtm"};
constexpr const char* kConditionNames[] = {"", "eq", "ne", "gt", "ge", "lt", "le", "", "ov", "un"};
constexpr const char* kPredicateNames[] = {"",        "",        ".anyv",   ".allv",  ".any2h",
                                           ".all2h",  ".any4h",  ".all4h",  ".any8h", ".all8h",
                                           ".any16h", ".all16h", ".any32h", ".all32h"};

template <typename Enum, size_t kCount>
const char* NameIn(const char* const (&names)[kCount], Enum value) {
  const auto index = static_cast<size_t>(value);
  return index < kCount ? names[index] : "?";
}

std::string FlagText(const Instruction& in) {
  return FormatText("f%d.%d", in.flag / 2, in.flag % 2);
}

std::string RegisterText(const Operand& operand) {
  if (operand.indirect) {
    return FormatText("r[a0.%d,%d]", operand.address_subregister, operand.address_offset);
  }
  const char* file = NameIn(kFileNames, operand.file);
  if (operand.file == RegisterFile::kNull) return file;
  return absl::StrCat(file, operand.number);
}

std::string OperandText(const Instruction& in, const Operand& operand, bool is_source) {
  if (operand.file == RegisterFile::kImmediate) {
    return FormatText("0x%X:%s", operand.immediate, Name(operand.type));
  }
  const char* negation = IsLogic(in.opcode) ? "~" : "-";
  std::string text = absl::StrCat(operand.negate ? negation : "", operand.absolute ? "(abs)" : "",
                                  RegisterText(operand));
  if (IsMacro(in)) {
    const bool none = operand.mme == Operand::kNoMme;
    return absl::StrCat(text, none ? ".nomme" : absl::StrCat(".mme", operand.mme), ":",
                        Name(operand.type));
  }
  if (!operand.indirect && operand.file != RegisterFile::kNull) {
    absl::StrAppend(&text, ".", operand.byte_offset / SizeBytes(operand.type));
  }
  if (Describe(in.opcode).format == Format::kJump)
    return absl::StrCat(text, ":", Name(operand.type));
  const Region& region = operand.region;
  absl::StrAppend(&text, "<");
  if (is_source && region.vertical_stride != Region::kAddressPerRow) {
    absl::StrAppend(&text, region.vertical_stride, ";");
  }
  if (is_source) absl::StrAppend(&text, region.width, ",");
  return absl::StrCat(text, region.stride, ">:", Name(operand.type));
}

std::string MessageText(const Instruction& in) {
  const Message& message = in.message;
  std::string text = absl::StrCat(" ", RegisterText(in.dst));
  if (in.dst.type != Type::kUD) absl::StrAppend(&text, ":", Name(in.dst.type));
  for (int i = 0; i < SourceCount(in); ++i) absl::StrAppend(&text, " ", RegisterText(in.src[i]));
  if (message.extended_descriptor_subregister) {
    absl::StrAppend(&text, " a0.", *message.extended_descriptor_subregister);
  } else {
    text +=
        FormatText(" 0x%X", message.extended_descriptor | static_cast<uint32_t>(message.function));
  }
  if (message.descriptor_in_register) return text + " a0.0";
  return text + FormatText(" 0x%08X", message.descriptor);
}

bool HasDestination(const Instruction& in) {
  const Format format = Describe(in.opcode).format;
  return format == Format::kBasic || format == Format::kThreeSource || in.opcode == Opcode::kCall ||
         in.opcode == Opcode::kCalla;
}

}  // namespace

const char* Name(Type type) { return NameIn(kTypeNames, type); }
const char* Name(Condition condition) { return NameIn(kConditionNames, condition); }
const char* Name(RegisterFile file) { return NameIn(kFileNames, file); }
const char* Name(Predicate predicate) { return NameIn(kPredicateNames, predicate); }

std::string Mnemonic(const Instruction& in) {
  return absl::StrCat(Describe(in.opcode).name, in.opcode == Opcode::kMath ? "." : "",
                      NameIn(kMathNames, in.math), in.branch_control ? ".b" : "");
}

std::string OptionsText(const Instruction& in) {
  std::string text;
  const auto add = [&](bool present, const char* name) {
    if (present) absl::StrAppend(&text, text.empty() ? " {" : ",", name);
  };
  add(in.write_accumulator, "AccWrEn");
  add(in.no_dependency_check, "NoDDChk");
  add(in.no_dependency_clear, "NoDDClr");
  add(in.thread_control == ThreadControl::kAtomic, "Atomic");
  add(in.thread_control == ThreadControl::kSwitch, "Switch");
  add(in.thread_control == ThreadControl::kNoPreempt, "NoPreempt");
  add(in.message.end_of_thread, "EOT");
  return text.empty() ? text : text + "}";
}

std::string ToString(const Instruction& in) {
  const OpcodeInfo& info = Describe(in.opcode);
  if (info.format == Format::kNoOperands) return info.name;

  std::string text = in.no_mask ? "W" : "";
  if (in.predicate != Predicate::kNone) {
    absl::StrAppend(&text, in.no_mask ? "&" : "", in.invert_predicate ? "~" : "", FlagText(in),
                    NameIn(kPredicateNames, in.predicate));
  }
  if (!text.empty()) text = absl::StrCat("(", text, ") ");
  text += FormatText("%s (%d|M%d)", Mnemonic(in), in.execution_size, in.first_channel);
  if (in.condition != Condition::kNone) {
    absl::StrAppend(&text, " (", NameIn(kConditionNames, in.condition), ")", FlagText(in));
  } else if (in.opcode == Opcode::kMath && IsMacro(in)) {
    absl::StrAppend(&text, " (eo)", FlagText(in));
  }
  if (IsSend(in.opcode)) return text + MessageText(in) + OptionsText(in);

  if (HasDestination(in)) {
    absl::StrAppend(&text, in.saturate ? " (sat)" : " ", OperandText(in, in.dst, false));
  }
  const bool register_target = info.has_jip && in.src[0].file == RegisterFile::kGeneral;
  for (int i = 0; i < SourceCount(in) + register_target; ++i) {
    absl::StrAppend(&text, " ", OperandText(in, in.src[i], true));
  }
  if (info.has_jip && !register_target) absl::StrAppend(&text, " ", in.jip);
  if (info.has_uip) absl::StrAppend(&text, " ", in.uip);
  return text + OptionsText(in);
}

std::string Disassemble(std::span<const std::byte> code, const InstructionSet& set) {
  std::string text;
  for (size_t offset = 0; offset < code.size();) {
    const absl::StatusOr<Decoded> decoded = Decode(code.subspan(offset), set);
    text += FormatText(
        "%6d  %s\n", offset,
        decoded.ok() ? ToString(decoded->instruction) : std::string(decoded.status().message()));
    if (!decoded.ok()) break;
    offset += decoded->size_bytes;
  }
  return text;
}

}  // namespace cruller::isa
