// The restrictions of every generation. The sources are "Register Region Restrictions" and
// "Accumulator Registers" in the Broxton manual, volume 6, and the notes on each instruction.
#include "hardware/isa/restrictions.h"

#include <algorithm>
#include <initializer_list>
#include "hardware/isa/rules.h"

namespace cruller::isa {
namespace {

using namespace rules;
constexpr int kPauseCounterByte = 16;  // tm0.4

bool IsRawMove(In in) {
  return in.opcode == kMov && !in.saturate && !HasModifier(in.src[0]) &&
         Size(in.dst) == Size(in.src[0]) && !IsFloat(in.src[0].type);
}

bool IsIntegerDivision(In in) {
  return in.math >= MathFunction::kDivideBoth && in.math <= MathFunction::kRemainder;
}

// The bytes that an architecture register has from its start to the end of its file.
int BytesFrom(Op operand) {
  switch (operand.file) {
    case RegisterFile::kGeneral:
      return (kRegisterCount - operand.number) * kRegisterBytes;
    case RegisterFile::kAccumulator:
      return (2 - operand.number) * kRegisterBytes;
    case RegisterFile::kFlag:
      return operand.number < 2 ? 4 : 0;
    case RegisterFile::kAddress:
      return operand.number == 0 ? kRegisterBytes : 0;
    case RegisterFile::kChannelEnable:
    case RegisterFile::kInstructionPointer:
      return operand.number == 0 ? 4 : 0;
    case RegisterFile::kTimestamp:
      return operand.number == 0 ? kPauseCounterByte + 4 : 0;
    default:
      return operand.number == 0 ? 16 : 0;
  }
}

bool Narrows(In in) {
  return SizeBytes(ExecutionType(in)) > Size(in.dst) && in.execution_size > 1 && !IsRawMove(in) &&
         !IsMixedFloat(in);
}

bool NarrowsBadly(In in) {
  if (!Narrows(in)) return false;
  const int execution_bytes = SizeBytes(ExecutionType(in));
  if (in.dst.region.stride * Size(in.dst) < execution_bytes) return true;
  // A byte or word may also be the second of its channel.
  const int in_channel = in.dst.indirect ? 0 : in.dst.byte_offset % execution_bytes;
  return in_channel != 0 && (Size(in.dst) > 2 || in_channel != Size(in.dst));
}

bool RowCrossesRegisters(In in) {
  return AnyRegion(in, [&](Op source, const Region& region) {
    for (int first = 0; !source.indirect && first < in.execution_size; first += region.width) {
      const int last = std::min<int>(first + region.width, in.execution_size) - 1;
      if (ByteOf(in, source, first) / kRegisterBytes != ByteOf(in, source, last) / kRegisterBytes) {
        return true;
      }
    }
    return false;
  });
}

// An instruction with a two-register destination runs as two halves, one after the other.
bool FirstHalfOverwritesSource(In in) {
  if (!IsDirectGrf(in.dst) || EndByte(in, in.dst) <= kRegisterBytes) return false;
  return AnySource(in, [&](Op source) {
    const int half = in.execution_size / 2;
    for (int channel = half; IsDirectGrf(source) && channel < in.execution_size; ++channel) {
      const int read = source.number * kRegisterBytes + ByteOf(in, source, channel);
      for (int earlier = 0; earlier < half; ++earlier) {
        const int written = in.dst.number * kRegisterBytes + ByteOf(in, in.dst, earlier);
        if (read < written + Size(in.dst) && written < read + Size(source)) return true;
      }
    }
    return false;
  });
}

int PayloadEnd(In in, int index) {
  const Message& message = in.message;
  return in.src[index].number + (index == 0 ? PayloadLength(message.descriptor)
                                            : SecondPayloadLength(message.extended_descriptor));
}

bool Overlap(int begin, int end, int other_begin, int other_end) {
  return std::max(begin, other_begin) < std::min(end, other_end);
}

enum class Scope { kAll, kArithmetic, kMessage };
enum class Tier { kHardware, kManual };

struct Rule {
  Violation violation;
  Scope scope;
  Tier tier;
  bool (*broken)(In);
};

using enum Scope;
using enum Tier;

// Later rules rely on the earlier ones.
// clang-format off
constexpr Rule kRules[] = {
    {{"channel-group", "the first channel must be a multiple of the execution size"},
     kAll, kHardware,
     [](In in) { return in.execution_size == 0 || in.first_channel % in.execution_size != 0; }},
    {{"flag-range", "f0.1 and f1.1 have only 16 channels"},
     kAll, kHardware,
     [](In in) {
       const bool writes = in.condition != Condition::kNone && !IsOneOf(in.opcode, {kSel, kCsel});
       const bool uses =
           in.predicate != Predicate::kNone || writes || (in.opcode == kMath && IsMacro(in));
       return uses && in.flag % 2 != 0 &&
              (in.first_channel + in.execution_size > 16 || in.predicate >= Predicate::kAny32);
     }},
    {{"predicated-wait", "wait must have one channel and no predicate"},
     kAll, kHardware,
     [](In in) {
       return in.opcode == kWait && (in.predicate != Predicate::kNone || in.execution_size != 1);
     }},
    {{"predicated-join", "else and endif take no predicate"},
     kAll, kHardware,
     [](In in) { return IsOneOf(in.opcode, {kElse, kEndif}) && in.predicate != Predicate::kNone; }},
    {{"goto-direction", "a goto has branch control if and only if it goes backward"},
     kAll, kHardware,
     [](In in) { return in.opcode == kGoto && in.branch_control != (in.uip <= 0); }},
    {{"return-address", "the return address and mask are an aligned qword of a general register"},
     kAll, kHardware,
     [](In in) {
       if (!IsOneOf(in.opcode, {kCall, kCalla, kRet})) return false;
       Op operand = in.opcode == kRet ? in.src[0] : in.dst;
       return !IsDirectGrf(operand) || operand.byte_offset % 8 != 0;
     }},
    {{"jump-register", "a jump's distance is an aligned dword of a general register"},
     kAll, kHardware,
     [](In in) {
       return Describe(in.opcode).has_jip && in.src[0].file == RegisterFile::kGeneral &&
              (in.src[0].indirect || !IsDword(in.src[0]) || in.src[0].byte_offset % 4 != 0);
     }},

    {{"null-source", "a source cannot be null"},
     kArithmetic, kHardware,
     [](In in) { return AnySource(in, [](Op s) { return s.file == RegisterFile::kNull; }); }},
    {{"immediate-position", "only the last of two sources, or a lone one of 64 bits, is immediate"},
     kArithmetic, kHardware,
     [](In in) {
       return SourceCount(in) == 2 && (IsImmediate(in.src[0]) || (IsImmediate(in.src[1]) && Size(in.src[1]) == 8));
     }},
    {{"scattered-move-mask", "smov takes its channels from an immediate"},
     kArithmetic, kHardware,
     [](In in) { return in.opcode == kSmov && !IsImmediate(in.src[1]); }},
    {{"width-zero", "a region's width cannot be 0"},
     kArithmetic, kHardware,
     [](In in) { return AnySource(in, [](Op s) { return s.region.width == 0; }); }},
    // The next four only say how to spell a region. Intel's compiler leaves other values in fields
    // that select no element, so silicon must ignore them.
    {{"width-exceeds-execution-size", "a region's width is at most the execution size"},
     kArithmetic, kManual,
     [](In in) {
       return AnyRegion(in, [&](Op, const Region& r) { return r.width > in.execution_size; });
     }},
    {{"vertical-stride-of-one-row", "a single row's vertical stride must be width times stride"},
     kArithmetic, kManual,
     [](In in) {
       return AnyRegion(in, [&](Op, const Region& r) {
         return r.width == in.execution_size && r.stride != 0 &&
                r.vertical_stride != r.width * r.stride;
       });
     }},
    {{"stride-with-width-one", "a region of width 1 must have stride 0"},
     kArithmetic, kManual,
     [](In in) {
       return AnyRegion(in, [](Op, const Region& r) { return r.width == 1 && r.stride != 0; });
     }},
    {{"scalar-region", "a scalar source must be <0;1,0>, or else one row with a vertical stride"},
     kArithmetic, kManual,
     [](In in) {
       return AnyRegion(in, [&](Op s, const Region& r) {
         return IsScalar(in, s) && r != Region::Scalar() && (r.width == 1 || r.vertical_stride == 0);
       });
     }},
    {{"destination-stride-zero", "a destination's stride cannot be 0"},
     kArithmetic, kHardware,
     [](In in) { return in.dst.region.stride == 0; }},
    {{"unaligned-operand", "an operand must be aligned to its type"},
     kArithmetic, kHardware,
     [](In in) { return AnyOperand(in, [](Op o) { return o.byte_offset % Size(o) != 0; }); }},
    {{"operand-spans-three-registers", "an operand must lie in two adjacent registers"},
     kArithmetic, kHardware,
     [](In in) {
       const int channels = in.opcode == kSmov ? 1 : in.execution_size;  // It moves few of them.
       return AnyOperand(in, [&](Op o) {
         return std::max(EndByte(in, o), channels * Size(o)) > 2 * kRegisterBytes;
       });
     }},
    {{"past-last-register", "an operand runs past the end of its register file"},
     kArithmetic, kHardware,
     [](In in) { return AnyOperand(in, [&](Op o) { return EndByte(in, o) > BytesFrom(o); }); }},
    {{"row-crosses-registers", "only the vertical stride may cross a register boundary"},
     kArithmetic, kHardware, RowCrossesRegisters},
    {{"packed-byte-destination", "only a raw move writes packed bytes"},
     kArithmetic, kHardware,
     [](In in) {
       return Size(in.dst) == 1 && in.dst.region.stride == 1 && in.execution_size > 1 &&
              !IsRawMove(in);
     }},
    {{"narrowing-destination", "a narrower destination must be strided and aligned as the sources"},
     kArithmetic, kHardware, NarrowsBadly},
    {{"narrowing-stride", "a narrower destination's stride must be the ratio of the sizes"},
     kArithmetic, kManual,
     [](In in) {
       return Narrows(in) && in.dst.region.stride * Size(in.dst) != SizeBytes(ExecutionType(in));
     }},
    {{"mixed-integer-and-float", "sources must all be integers, all doubles, or all other floats"},
     kArithmetic, kHardware,
     [](In in) {
       return in.opcode != kSmov && AnySource(in, [&](Op s) {
                return IsFloat(s.type) != IsFloat(in.src[0].type) ||
                       (s.type == kDF) != (in.src[0].type == kDF);
              });
     }},
    {{"no-direct-conversion", "64-bit types do not convert to or from bytes and halves"},
     kArithmetic, kHardware,
     [](In in) {
       const auto narrow = [](Op o) { return Size(o) == 1 || o.type == kHF; };
       return AnySource(in, [&](Op s) {
         const bool widened_first = Size(s) == 1 && in.opcode != kMov;
         return (narrow(s) && !widened_first && Size(in.dst) == 8) ||
                (narrow(in.dst) && Size(s) == 8);
       });
     }},
    {{"byte-source-of-qword", "an instruction with a 64-bit result takes no byte source"},
     kArithmetic, kManual,
     [](In in) { return Size(in.dst) == 8 && AnySource(in, [](Op s) { return Size(s) == 1; }); }},
    {{"half-integer-conversion", "between half and integer, the destination is strided by a dword"},
     kArithmetic, kHardware,
     [](In in) {
       const Type from = ExecutionType(in);
       const bool converts =
           (in.dst.type == kHF && !IsFloat(from)) || (from == kHF && !IsFloat(in.dst.type));
       return converts && in.execution_size > 1 &&
              (in.dst.region.stride * Size(in.dst) != 4 || in.dst.byte_offset % 4 != 0);
     }},
    {{"mixed-float-packed-half", "packed halves from floats are at most 8, in one aligned oword"},
     kArithmetic, kHardware,
     [](In in) {
       return IsMixedFloat(in) && in.dst.type == kHF && in.dst.region.stride == 1 &&
              in.execution_size > 1 && (in.execution_size > 8 || in.dst.byte_offset % 16 != 0);
     }},
    {{"mixed-float-stride", "halves from floats are packed, or strided by a dword"},
     kArithmetic, kManual,
     [](In in) { return IsMixedFloat(in) && in.dst.type == kHF && in.dst.region.stride > 2; }},
    {{"mixed-float-execution-size", "floats from halves are at most 8"},
     kArithmetic, kManual,
     [](In in) { return IsMixedFloat(in) && in.dst.type == kF && in.execution_size > 8; }},
    {{"mixed-float-source", "where halves and floats mix, sources are direct general registers"},
     kArithmetic, kManual,
     [](In in) {
       return IsMixedFloat(in) &&
              (in.opcode == kMac || AnySource(in, [](Op s) { return s.indirect || IsAccumulator(s); }));
     }},
    {{"mixed-float-math", "math that mixes halves and floats takes no packed halves"},
     kArithmetic, kManual,
     [](In in) {
       return in.opcode == kMath && IsMixedFloat(in) &&
              AnyRegion(in, [](Op s, const Region& r) { return s.type == kHF && r.stride < 2; });
     }},
    {{"mixed-float-select", "a sel of floats cannot write packed halves"},
     kArithmetic, kManual,
     [](In in) {
       return in.opcode == kSel && IsMixedFloat(in) && in.dst.type == kHF &&
              in.dst.region.stride == 1;
     }},
    {{"vector-immediate", "a vector immediate needs a destination aligned to 16 bytes"},
     kArithmetic, kHardware,
     [](In in) {
       return AnySource(in, [](Op s) { return IsVectorImmediate(s.type); }) &&
              in.dst.byte_offset % 16 != 0;
     }},
    {{"vector-immediate-stride", "a vector immediate needs a destination strided as its elements"},
     kArithmetic, kManual,
     [](In in) {
       return AnySource(in, [&](Op s) {
         return IsVectorImmediate(s.type) && in.dst.region.stride * Size(in.dst) != Size(s);
       });
     }},
    {{"indirect-rows", "only src0 takes an address for each row, and for at most 16 channels"},
     kArithmetic, kHardware,
     [](In in) {
       Op first = in.src[0];
       const int end = first.address_subregister + in.execution_size / first.region.width;
       return IsPerRow(in.src[1]) || (IsPerRow(first) && (in.execution_size > 16 || end > 16));
     }},
    {{"halves-overlap", "the first half of the destination overwrites the second half's source"},
     kArithmetic, kManual, FirstHalfOverwritesSource},

    {{"integer-only", "the instruction takes only integers"},
     kArithmetic, kHardware,
     [](In in) {
       return (IsLogic(in.opcode) || IsIntegerDivision(in) ||
               IsOneOf(in.opcode, {kShr, kShl, kAsr, kAvg, kMach})) &&
              AnyOperand(in, [](Op o) { return IsFloat(o.type); });
     }},
    {{"dword-only", "the instruction takes only dwords"},
     kArithmetic, kHardware,
     [](In in) {
       if (IsOneOf(in.opcode, {kLzd, kFbh, kFbl, kCbit, kBfrev, kBfi1, kMach, kAddc, kSubb}) ||
           IsIntegerDivision(in)) {
         return AnyOperand(in, [](Op o) { return IsFloat(o.type) || Size(o) == 8; });
       }
       return IsOneOf(in.opcode, {kBfe, kBfi2}) && AnyOperand(in, [](Op o) { return !IsDword(o); });
     }},
    {{"float-only", "the instruction takes only floats, of the sizes that it has"},
     kArithmetic, kHardware,
     [](In in) {
       if (IsMacro(in)) {
         return AnyOperand(in, [&](Op o) { return o.type != in.dst.type; }) ||
                !IsOneOf(in.dst.type, {kF, kDF});
       }
       if (in.opcode == kMad) return false;
       return (IsOneOf(in.opcode, {kFrc, kRndu, kRndd, kRnde, kRndz, kLrp, kCsel}) ||
               (in.opcode == kMath && !IsIntegerDivision(in))) &&
              AnySource(in, [](Op s) { return !IsFloat(s.type) || s.type == kDF; });
     }},
    {{"logic-modifier", "a logic instruction has no absolute value or saturation"},
     kArithmetic, kHardware,
     [](In in) {
       return IsLogic(in.opcode) && (in.saturate || AnySource(in, [](Op s) { return s.absolute; }));
     }},
    {{"no-source-modifier", "the instruction takes no source modifier"},
     kArithmetic, kHardware,
     [](In in) {
       return (IsOneOf(in.opcode, {kAddc, kSubb, kBfe, kBfi1, kBfi2, kBfrev, kCbit, kFbh, kFbl}) ||
               IsIntegerDivision(in)) &&
              AnySource(in, HasModifier);
     }},
    {{"condition-needed", "cmp and csel need a condition, and sel a condition or a predicate"},
     kArithmetic, kHardware,
     [](In in) {
       const bool has_condition = in.condition != Condition::kNone;
       if (in.opcode == kSel) return has_condition == (in.predicate != Predicate::kNone);
       return IsOneOf(in.opcode, {kCmp, kCmpn, kCsel}) && !has_condition;
     }},
    {{"multiply-operands", "mul takes no qwords, and a dword times a word has the dword in src0"},
     kArithmetic, kHardware,
     [](In in) {
       return in.opcode == kMul && !IsFloat(in.src[0].type) &&
              (Size(in.src[0]) == 8 || Size(in.src[1]) == 8 ||
               (IsDword(in.src[1]) && !IsDword(in.src[0])));
     }},
    {{"multiply-flags", "a dword multiply has no saturation or condition"},
     kArithmetic, kHardware,
     [](In in) {
       return in.opcode == kMul && IsDword(in.src[0]) && Size(in.dst) < 8 &&
              (in.saturate || in.condition != Condition::kNone);
     }},
    {{"multiply-high-modifier", "the mul and mach of a 64-bit product take no modifier on src1"},
     kArithmetic, kManual,
     [](In in) {
       const bool starts = in.opcode == kMul && IsAccumulator(in.dst) && IsDword(in.dst);
       return (starts || in.opcode == kMach) && HasModifier(in.src[1]);
     }},
    {{"math-operands", "math takes only directly addressed general registers and immediates"},
     kArithmetic, kHardware,
     [](In in) {
       return in.opcode == kMath &&
              AnyOperand(in, [](Op o) { return !IsDirectGrf(o) && !IsImmediate(o); });
     }},
    {{"division-signs", "an integer division's sources are both signed or both unsigned"},
     kArithmetic, kManual,
     [](In in) {
       return IsIntegerDivision(in) &&
              IsSignedInteger(in.src[0].type) != IsSignedInteger(in.src[1].type);
     }},
    {{"math-execution-size", "integer division, halves and macros run on one register's channels"},
     kArithmetic, kHardware,
     [](In in) {
       if (IsMacro(in)) return in.execution_size * Size(in.dst) > kRegisterBytes;
       return in.opcode == kMath && (IsIntegerDivision(in) || in.dst.type == kHF) &&
              in.execution_size > 8;
     }},
    {{"accumulator-source", "only src0 can be an accumulator"},
     kArithmetic, kHardware,
     [](In in) { return SourceCount(in) == 2 && IsAccumulator(in.src[1]); }},
    {{"accumulator-type", "an accumulator holds no bytes or qwords, and 8 dwords or 16 words"},
     kArithmetic, kHardware,
     [](In in) {
       // A conversion leaves floats there.
       const bool converts = in.opcode == kMov && IsAccumulator(in.dst) && IsFloat(in.dst.type);
       const Type type = converts ? in.dst.type : ExecutionType(in);
       return AnyOperand(in,
                         [](Op o) {
                           return IsAccumulator(o) && !IsFloat(o.type) &&
                                  (Size(o) == 1 || Size(o) == 8 || o.number != 0);
                         }) ||
              (UsesAccumulator(in) && !IsFloat(type) &&
               in.execution_size * SizeBytes(type) > kRegisterBytes);
     }},
    {{"read-only-register", "ce0, ip and the clock in tm0 cannot be a destination"},
     kArithmetic, kHardware,
     [](In in) {
       return in.dst.file == RegisterFile::kChannelEnable ||
              in.dst.file == RegisterFile::kInstructionPointer ||
              (in.dst.file == RegisterFile::kTimestamp && in.dst.byte_offset != kPauseCounterByte);
     }},
    {{"control-register-switch", "a write to cr0 must switch threads to take effect"},
     kArithmetic, kHardware,
     [](In in) {
       return in.dst.file == RegisterFile::kControl && in.thread_control != ThreadControl::kSwitch;
     }},

    {{"message-registers", "a payload or response is whole general registers, up to r127"},
     kMessage, kHardware,
     [](In in) {
       const int response = ResponseLength(in.message.descriptor);
       const bool has_second = SecondPayloadLength(in.message.extended_descriptor) != 0;
       return !IsDirectGrf(in.src[0]) || (has_second && !IsDirectGrf(in.src[1])) ||
              (!IsDirectGrf(in.dst) && in.dst.file != RegisterFile::kNull) ||
              AnyOperand(in, [](Op o) { return o.byte_offset != 0; }) ||
              std::max({PayloadEnd(in, 0), PayloadEnd(in, 1), in.dst.number + response}) >
                  kRegisterCount;
     }},
    {{"division-signedness", "the operands of an integer division are all signed or all unsigned"},
     kArithmetic, kManual,
     [](In in) {
       return in.math >= MathFunction::kDivideBoth && in.math <= MathFunction::kRemainder &&
              AnySource(in, [&](Op s) { return IsSignedInteger(s.type) != IsSignedInteger(in.dst.type); });
     }},
    {{"signed-logical-shift", "shr does not take a signed dword"},
     kArithmetic, kManual,
     [](In in) { return in.opcode == kShr && in.src[0].type == Type::kD; }},
    {{"send-destination-type", "a send of 16 channels has a destination of words"},
     kMessage, kManual,
     [](In in) { return in.execution_size == 16 && Size(in.dst) != 2; }},
    {{"end-of-thread-payload", "the end-of-thread payload must be in r112 to r127"},
     kMessage, kHardware,
     [](In in) {
       return in.message.end_of_thread && AnySource(in, [](Op s) {
                return s.file == RegisterFile::kGeneral && s.number < kFirstEndOfThreadRegister;
              });
     }},
    {{"end-of-thread-predicate", "the end of a thread cannot be predicated"},
     kMessage, kHardware,
     [](In in) { return in.message.end_of_thread && in.predicate != Predicate::kNone; }},
    {{"split-payloads-overlap", "the two payloads of a split send must not overlap"},
     kMessage, kHardware,
     [](In in) {
       return Overlap(in.src[0].number, PayloadEnd(in, 0), in.src[1].number, PayloadEnd(in, 1));
     }},
    {{"response-in-r127", "a response that overlaps the payload must not use r127"},
     kMessage, kHardware,
     [](In in) {
       const int end = in.dst.number + ResponseLength(in.message.descriptor);
       return end == kRegisterCount &&
              Overlap(in.dst.number, end, in.src[0].number, PayloadEnd(in, 0));
     }},
};
// clang-format on

bool Applies(const Rule& rule, Format format, RuleSet rules) {
  if (rule.scope == kArithmetic && format != Format::kBasic && format != Format::kThreeSource) {
    return false;
  }
  if (rule.scope == kMessage && format != Format::kMessage && format != Format::kSplitMessage) {
    return false;
  }
  return rule.tier == kHardware || rules.manual;
}

}  // namespace

std::optional<Violation> FindViolation(const Instruction& instruction, RuleSet rules) {
  const Format format = Describe(instruction.opcode).format;
  for (const Rule& rule : kRules) {
    if (Applies(rule, format, rules) && rule.broken(instruction)) return rule.violation;
  }
  return FindLack(instruction, rules.set);
}

}  // namespace cruller::isa
