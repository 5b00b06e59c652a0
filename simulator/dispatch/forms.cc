// Spells each kind of form, close to the syntax of Intel's assembler.
#include "simulator/dispatch/forms.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hardware/isa/instruction.h"
#include "hardware/isa/text.h"
#include "hardware/messages/message.h"

namespace cruller::simulator {
namespace {

using isa::Instruction;
using isa::Opcode;
using isa::Operand;
using isa::RegisterFile;

std::span<const Operand> Sources(const Instruction& in) {
  return std::span(in.src).first(isa::SourceCount(in));
}

bool Computes(const Instruction& in) {
  const isa::Format format = isa::Describe(in.opcode).format;
  return format == isa::Format::kBasic || format == isa::Format::kThreeSource;
}

bool IsArchitectureRegister(const Operand& operand) {
  return operand.file != RegisterFile::kGeneral && operand.file != RegisterFile::kImmediate &&
         operand.file != RegisterFile::kNull;
}

bool Has64BitOperand(const Instruction& in) {
  const auto wide = [](const Operand& operand) { return isa::SizeBytes(operand.type) == 8; };
  return Computes(in) && (wide(in.dst) || std::ranges::any_of(Sources(in), wide));
}

bool MultipliesDwords(const Instruction& in) {
  return in.opcode == Opcode::kMul && std::ranges::all_of(Sources(in), [](const Operand& source) {
           return !isa::IsFloat(source.type) && isa::SizeBytes(source.type) == 4;
         });
}

std::string TypeForm(const Instruction& in, const Operand& operand) {
  const char* negation = isa::IsLogic(in.opcode) ? "~" : "-";
  return absl::StrCat(
      operand.negate ? negation : "", operand.absolute ? "(abs)" : "",
      IsArchitectureRegister(operand) ? absl::StrCat(isa::Name(operand.file), ":") : "",
      isa::Name(operand.type));
}

std::string InstructionForm(const Instruction& in) {
  std::string text = absl::StrCat("instruction:", isa::Mnemonic(in), in.saturate ? ".sat" : "",
                                  in.condition != isa::Condition::kNone ? ".cond" : "", " (",
                                  in.execution_size, ") ", TypeForm(in, in.dst));
  for (const Operand& source : Sources(in)) absl::StrAppend(&text, " ", TypeForm(in, source));
  return text;
}

// Such as "add (8|M8) W&f {Switch}". Only a branch does more with an inverted predicate than
// choose other channels.
std::string Controls(const Instruction& in) {
  std::string text = absl::StrCat(isa::Mnemonic(in), " (", in.execution_size, "|M",
                                  in.first_channel, ")", in.no_mask ? " W" : "");
  if (in.predicate != isa::Predicate::kNone) {
    const bool inverted = in.invert_predicate && isa::Describe(in.opcode).has_jip;
    absl::StrAppend(&text, in.no_mask ? "&" : " ", inverted ? "~f" : "f", isa::Name(in.predicate));
  }
  return text + isa::OptionsText(in);
}

// The operations that the region rules single out.
const char* RegionClass(const Instruction& in) {
  if (isa::Describe(in.opcode).format == isa::Format::kThreeSource) return "three-source";
  const bool special =
      in.opcode == Opcode::kMov || in.opcode == Opcode::kMath || in.opcode == Opcode::kMul;
  return special ? isa::Describe(in.opcode).name : "other";
}

// ".n" marks several elements that start in the middle of a register.
std::string RegionForm(const Instruction& in, const Operand& operand, bool is_source) {
  const isa::Region& region = operand.region;
  const std::string size = isa::IsFloat(operand.type) || isa::IsVectorImmediate(operand.type)
                               ? isa::Name(operand.type)
                               : absl::StrCat("i", 8 * isa::SizeBytes(operand.type));
  if (operand.file == RegisterFile::kImmediate) return "immediate:" + size;
  const bool scalar = in.execution_size == 1 || (is_source && region == isa::Region::Scalar());
  std::string text = operand.indirect ? "r[a0]" : isa::Name(operand.file);
  absl::StrAppend(&text, operand.byte_offset != 0 && !scalar ? ".n<" : "<");
  if (is_source && region.vertical_stride != isa::Region::kAddressPerRow) {
    absl::StrAppend(&text, region.vertical_stride, ";");
  }
  if (is_source) absl::StrAppend(&text, region.width, ",");
  return absl::StrCat(text, region.stride, ">:", size);
}

// What the known hazards between neighbours depend on.
std::string NeighbourForm(const Instruction& in) {
  if (isa::IsSend(in.opcode)) {
    if (in.message.end_of_thread) return "end of thread";
    return in.message.function == isa::SharedFunction::kGateway ? "barrier" : "send";
  }
  if (!Computes(in)) return isa::Mnemonic(in);
  if (IsArchitectureRegister(in.dst)) return absl::StrCat("write of ", isa::Name(in.dst.file));
  const int last_element = (in.execution_size - 1) * in.dst.region.stride;
  const bool two =
      in.dst.byte_offset + last_element * isa::SizeBytes(in.dst.type) >= isa::kRegisterBytes;
  const std::string operation = in.opcode == Opcode::kMath ? isa::Mnemonic(in)
                                : Has64BitOperand(in)      ? "64-bit write"
                                                           : "write";
  return absl::StrCat(operation, two ? " of 2 registers" : " of 1 register");
}

std::string SequenceForm(const Instruction& first, const Instruction& second) {
  return absl::StrCat("sequence:", NeighbourForm(first), ", then ", NeighbourForm(second));
}

void AddInstructionForms(const Instruction& in, const isa::InstructionSet& set,
                         std::set<std::string>& forms) {
  if (isa::IsSend(in.opcode)) return;
  forms.insert("mask:" + Controls(in));
  if (!Computes(in)) return;
  const char* part = set.restricts_wide_regions && (Has64BitOperand(in) || MultipliesDwords(in))
                         ? ", low power"
                         : "";
  forms.insert(InstructionForm(in) + part);
  for (size_t i = 0; i < Sources(in).size(); ++i) {
    forms.insert(absl::StrCat("region:", RegionClass(in), " (", in.execution_size, ") ",
                              RegionForm(in, in.dst, false), " from src", i, " ",
                              RegionForm(in, in.src[i], true), part));
  }
}

// A header's meaning depends on the kind of message, and not on its size or its channels.
std::string HeaderOwner(const hardware::Message& message) {
  using enum hardware::MessageKind;
  switch (message.kind) {
    case kBlock:
      return message.a64 ? "A64 block" : "block";
    case kScratch:
      return "scratch";
    case kTyped:
    case kTypedAtomic:
      return "typed";
    case kMediaBlock:
      return "media block";
    case kSampler:
      return "sampler";
    case kBarrier:
    case kEndOfThread:
      return hardware::Describe(message);
    default:
      return "per-lane";
  }
}

void AddMessageForms(const Instruction& in, const SentMessage& sent, std::set<std::string>& forms) {
  forms.insert(absl::StrCat("message:", hardware::Describe(sent.message), "; ", Controls(in), " ",
                            isa::Name(in.dst.type),
                            in.message.descriptor_in_register ? " a0" : ""));
  // A fence needs a register, and reads nothing from it.
  if (sent.message.kind == hardware::MessageKind::kFence) return;
  const std::pair<uint8_t, const char*> contents[] = {{sent.header.zero, "zero"},
                                                      {sent.header.as_in_r0, "as in r0"},
                                                      {sent.header.other, "another value"}};
  for (const auto& [dwords, content] : contents) {
    for (int dword = 0; dword < HeaderContents::kDwords; ++dword) {
      if ((dwords >> dword & 1) == 0) continue;
      forms.insert(
          absl::StrCat("header:", HeaderOwner(sent.message), " dword ", dword, " is ", content));
    }
  }
}

}  // namespace

FormRecorder::FormRecorder(const Kernel& kernel)
    : kernel_(kernel), executed_(kernel.steps().size()) {}

void FormRecorder::Add(const Profile& profile, std::set<std::string>& forms) {
  const std::span<const Step> steps = kernel_.steps();
  for (size_t i = 0; i < steps.size(); ++i) {
    if (executed_[i] || profile.steps[i].executions == 0) continue;
    executed_[i] = true;
    const Instruction& in = steps[i].instruction;
    AddInstructionForms(in, kernel_.gen().isa, forms);
    if (i > 0 && executed_[i - 1]) forms.insert(SequenceForm(steps[i - 1].instruction, in));
    if (i + 1 < steps.size() && executed_[i + 1]) {
      forms.insert(SequenceForm(in, steps[i + 1].instruction));
    }
  }
  for (const auto& [step, sent] : profile.sent.by_step()) {
    if (sent_.Add(step, sent)) AddMessageForms(steps[step].instruction, sent, forms);
  }
}

}  // namespace cruller::simulator
