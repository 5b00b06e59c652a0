// Splits a line into words, and reads each by its place.
#include "utests/hardware/isa/parse.h"

#include <bit>
#include <cstdlib>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "gtest/gtest.h"

namespace cruller::isa {
namespace {

using absl::ConsumePrefix;
using Text = absl::string_view;
using Words = std::vector<Text>;
using Labels = std::map<std::string, int>;

int IndexIn(Text names, Text name) {
  const Words list = absl::StrSplit(names, ' ');
  const size_t index = std::find(list.begin(), list.end(), name) - list.begin();
  EXPECT_LT(index, list.size()) << "unknown word: " << name;
  return index % list.size();
}

int64_t TakeNumber(Text& text) {
  const std::string copy(text);
  char* end = nullptr;
  const uint64_t value = std::strtoull(copy.c_str(), &end, 0);
  text.remove_prefix(end - copy.c_str());
  return value;
}

int TakeFlag(Text& text) {
  ConsumePrefix(&text, "f");
  const int number = TakeNumber(text);
  ConsumePrefix(&text, ".");
  return number * 2 + TakeNumber(text);
}

Operand ParseImmediate(Text text, Type type) {
  if (!IsFloat(type) || absl::StartsWith(text, "0x")) return Immediate(type, TakeNumber(text));
  const double value = std::stod(std::string(text));
  return Immediate(type, type == Type::kDF ? std::bit_cast<uint64_t>(value)
                                           : std::bit_cast<uint32_t>(static_cast<float>(value)));
}

Region ParseRegion(Text text, bool is_source) {
  std::vector<uint8_t> numbers;
  for (Text part : absl::StrSplit(text, absl::ByAnyChar(";,"))) numbers.push_back(TakeNumber(part));
  if (!is_source) return Region::Destination(numbers[0]);
  if (numbers.size() == 2) numbers.insert(numbers.begin(), Region::kAddressPerRow);
  return {numbers[0], numbers[1], numbers[2]};
}

Operand ParseOperand(Text word, bool is_source, Instruction& in) {
  auto [text, type] = std::pair<Text, Text>(absl::StrSplit(word, ':'));
  Operand operand;
  if (!type.empty()) operand.type = Type(IndexIn("ub b uw w ud d uq q hf f df uv v vf", type));
  if (absl::ascii_isdigit(text[text[0] == '-'])) return ParseImmediate(text, operand.type);

  in.saturate |= ConsumePrefix(&text, "(sat)");
  operand.negate = ConsumePrefix(&text, "-") || ConsumePrefix(&text, "~");
  operand.absolute = ConsumePrefix(&text, "(abs)");
  const Text file = text.substr(0, text.find_first_of("0123456789[<"));
  operand.file = RegisterFile(IndexIn("null r imm a acc f ce sr cr n ip tm", file));
  text.remove_prefix(file.size());
  operand.indirect = ConsumePrefix(&text, "[a0.");
  if (operand.indirect) {
    operand.address_subregister = TakeNumber(text);
    if (ConsumePrefix(&text, ",")) operand.address_offset = TakeNumber(text);
    ConsumePrefix(&text, "]");
  } else {
    operand.number = TakeNumber(text);
  }
  if (ConsumePrefix(&text, ".mme")) operand.mme = TakeNumber(text);
  if (!ConsumePrefix(&text, ".nomme") && ConsumePrefix(&text, ".")) {
    operand.byte_offset = TakeNumber(text) * SizeBytes(operand.type);
  }
  operand.region = is_source ? Region::Strided(in.execution_size > 1) : Region::Destination();
  if (ConsumePrefix(&text, "<")) operand.region = ParseRegion(text, is_source);
  return operand;
}

void ParsePredicate(Text text, Instruction& in) {
  in.no_mask = ConsumePrefix(&text, "W");
  ConsumePrefix(&text, "&");
  if (text.empty()) return;
  in.invert_predicate = ConsumePrefix(&text, "~");
  in.flag = TakeFlag(text);
  in.predicate = Predicate(1 + IndexIn(" .anyv .allv .any2h .all2h .any4h .all4h .any8h .all8h "
                                       ".any16h .all16h .any32h .all32h",
                                       text));
}

void ParseMnemonic(Text word, Instruction& in) {
  const auto [name, suffix] = std::pair<Text, Text>(absl::StrSplit(word, '.'));
  int code = 0;
  while (code < 127 && name != Describe(Opcode(code)).name) ++code;
  in.opcode = Opcode(code);
  EXPECT_LT(code, 127) << "unknown opcode: " << name;
  in.branch_control = suffix == "b";
  if (in.opcode != Opcode::kMath) return;
  in.math = MathFunction(
      IndexIn("- inv log exp sqt rsqt sin cos - fdiv pow idiv iqot irem invm rsqtm", suffix));
}

void ParseOptions(Text text, Instruction& in) {
  in.write_accumulator = absl::StrContains(text, "AccWrEn");
  in.no_dependency_check = absl::StrContains(text, "NoDDChk");
  in.no_dependency_clear = absl::StrContains(text, "NoDDClr");
  in.message.end_of_thread = absl::StrContains(text, "EOT");
  if (absl::StrContains(text, "Switch")) in.thread_control = ThreadControl::kSwitch;
  if (absl::StrContains(text, "NoPreempt")) in.thread_control = ThreadControl::kNoPreempt;
}

void ParseDescriptors(Text extended, Text descriptor, Message& message) {
  if (ConsumePrefix(&extended, "a0.")) {
    message.extended_descriptor_subregister = TakeNumber(extended);
  } else {
    const uint32_t bits = TakeNumber(extended);
    message.function = SharedFunction(bits & 15);
    message.extended_descriptor = bits & ~63;
  }
  message.descriptor_in_register = descriptor == "a0.0";
  message.descriptor = TakeNumber(descriptor);
}

Instruction ParseLine(Text line, const Labels& labels, int index) {
  Instruction in;
  const Words words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  size_t next = 0;
  const auto peek = [&] { return next < words.size() ? words[next] : Text(" "); };
  const auto take = [&] { return words.at(next++); };
  if (peek()[0] == '(') ParsePredicate(absl::StripSuffix(take().substr(1), ")"), in);
  ParseMnemonic(take(), in);
  if (Text size = peek(); ConsumePrefix(&size, "(")) {
    in.execution_size = TakeNumber(size);
    if (ConsumePrefix(&size, "|M")) in.first_channel = TakeNumber(size);
    ++next;
  }
  if (peek()[0] == '(' && peek()[3] == ')') {
    const Text name = peek().substr(1, 2);
    if (name != "eo") in.condition = Condition(IndexIn("- eq ne gt ge lt le - ov un", name));
    Text flag = take().substr(4);
    in.flag = TakeFlag(flag);
  }

  const OpcodeInfo& info = Describe(in.opcode);
  if (in.opcode == Opcode::kCall || in.opcode == Opcode::kCalla ||
      (info.sources > 0 && in.opcode != Opcode::kRet && in.opcode != Opcode::kWait)) {
    in.dst = ParseOperand(take(), false, in);
  }
  const bool register_target = info.has_jip && absl::StrContains(peek(), ':');
  for (int i = 0; i < SourceCount(in) + register_target; ++i) {
    in.src[i] = ParseOperand(take(), true, in);
  }
  if (IsSend(in.opcode)) {
    const Text extended = take();
    ParseDescriptors(extended, take(), in.message);
  }
  const auto distance = [&]() -> int32_t {
    Text word = take();
    if (!absl::ascii_isalpha(word[0])) return TakeNumber(word);
    return (labels.at(std::string(word)) - index) * kInstructionBytes;
  };
  if (info.has_jip && !register_target) in.jip = distance();
  if (info.has_uip) in.uip = distance();
  if (peek()[0] == '{') ParseOptions(take(), in);
  EXPECT_EQ(next, words.size()) << "words left over in: " << line;
  return in;
}

}  // namespace

Instruction Parse(const std::string& text) { return ParseLine(text, {}, 0); }

std::vector<Instruction> ParseProgram(const std::string& text) {
  Labels labels;
  Words lines;
  for (Text line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::ConsumeSuffix(&line, ":")) {
      labels[std::string(line)] = lines.size();
    } else {
      lines.push_back(line);
    }
  }
  std::vector<Instruction> code;
  for (Text line : lines) code.push_back(ParseLine(line, labels, code.size()));
  return code;
}

}  // namespace cruller::isa
