// The table of opcodes, and what follows from an instruction's operands.
#include "hardware/isa/instruction.h"

namespace cruller::isa {
namespace {

constexpr auto kOpcodes = [] {
  using enum Opcode;
  using enum Format;
  std::array<OpcodeInfo, static_cast<int>(kNop) + 1> table;
  const auto add = [&](Opcode opcode, OpcodeInfo info) { table[static_cast<int>(opcode)] = info; };
  add(kIllegal, {"illegal", kNoOperands});
  add(kNop, {"nop", kNoOperands});
  add(kMov, {"mov", kBasic, 1});
  add(kNot, {"not", kBasic, 1});
  add(kBfrev, {"bfrev", kBasic, 1});
  add(kFrc, {"frc", kBasic, 1});
  add(kRndu, {"rndu", kBasic, 1});
  add(kRndd, {"rndd", kBasic, 1});
  add(kRnde, {"rnde", kBasic, 1});
  add(kRndz, {"rndz", kBasic, 1});
  add(kLzd, {"lzd", kBasic, 1});
  add(kFbh, {"fbh", kBasic, 1});
  add(kFbl, {"fbl", kBasic, 1});
  add(kCbit, {"cbit", kBasic, 1});
  add(kSel, {"sel", kBasic, 2});
  add(kSmov, {"smov", kBasic, 2});
  add(kAnd, {"and", kBasic, 2});
  add(kOr, {"or", kBasic, 2});
  add(kXor, {"xor", kBasic, 2});
  add(kShr, {"shr", kBasic, 2});
  add(kShl, {"shl", kBasic, 2});
  add(kAsr, {"asr", kBasic, 2});
  add(kRor, {"ror", kBasic, 2});
  add(kRol, {"rol", kBasic, 2});
  add(kCmp, {"cmp", kBasic, 2});
  add(kCmpn, {"cmpn", kBasic, 2});
  add(kBfi1, {"bfi1", kBasic, 2});
  add(kMath, {"math", kBasic, 2});
  add(kAdd, {"add", kBasic, 2});
  add(kMul, {"mul", kBasic, 2});
  add(kAvg, {"avg", kBasic, 2});
  add(kMac, {"mac", kBasic, 2});
  add(kMach, {"mach", kBasic, 2});
  add(kAddc, {"addc", kBasic, 2});
  add(kSubb, {"subb", kBasic, 2});
  add(kCsel, {"csel", kThreeSource, 3});
  add(kBfe, {"bfe", kThreeSource, 3});
  add(kBfi2, {"bfi2", kThreeSource, 3});
  add(kMad, {"mad", kThreeSource, 3});
  add(kLrp, {"lrp", kThreeSource, 3});
  add(kMadm, {"madm", kThreeSource, 3});
  add(kSend, {"send", kMessage, 1});
  add(kSendc, {"sendc", kMessage, 1});
  add(kSends, {"sends", kSplitMessage, 2});
  add(kSendsc, {"sendsc", kSplitMessage, 2});
  add(kIf, {"if", kBranch, 0, true, true});
  add(kElse, {"else", kBranch, 0, true, true});
  add(kBreak, {"break", kBranch, 0, true, true});
  add(kContinue, {"cont", kBranch, 0, true, true});
  add(kHalt, {"halt", kBranch, 0, true, true});
  add(kGoto, {"goto", kBranch, 0, true, true});
  add(kEndif, {"endif", kBranch, 0, true});
  add(kWhile, {"while", kBranch, 0, true});
  add(kJoin, {"join", kBranch, 0, true});
  add(kJmpi, {"jmpi", kJump, 0, true});
  add(kCall, {"call", kJump, 0, true});
  add(kCalla, {"calla", kJump, 0, true});
  add(kRet, {"ret", kJump, 1});
  add(kWait, {"wait", kNotification, 1});
  return table;
}();

// Bytes and vector immediates are widened on the way in.
Type Promote(Type type) {
  using enum Type;
  if (type == kUB || type == kUV) return kUW;
  if (type == kB || type == kV) return kW;
  return type == kVF ? kF : type;
}

}  // namespace

const OpcodeInfo& Describe(Opcode opcode) { return kOpcodes[static_cast<int>(opcode)]; }

int SourceCount(const Instruction& instruction) {
  if (instruction.opcode != Opcode::kMath) return Describe(instruction.opcode).sources;
  return instruction.math >= MathFunction::kFdiv && instruction.math <= MathFunction::kInvm ? 2 : 1;
}

Type ExecutionType(const Instruction& instruction) {
  const auto rank = [](Type type) {
    return IsFloat(type) * 32 + SizeBytes(type) * 2 + IsSignedInteger(type);
  };
  Type widest = Promote(instruction.src[0].type);
  for (int i = 1; i < SourceCount(instruction); ++i) {
    const Type type = Promote(instruction.src[i].type);
    if (rank(type) > rank(widest)) widest = type;
  }
  return widest;
}

}  // namespace cruller::isa
