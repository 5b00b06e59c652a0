// The restrictions that hold for some generations only. The sources are the manuals, the properties
// of each platform in Intel's compiler, and Mesa's validator.
#include "hardware/isa/rules.h"

namespace cruller::isa::rules {
namespace {

// What runs on the 64-bit pipe of a low-power part.
bool IsWide(In in) {
  return IsDwordMultiply(in) || AnyOperand(in, [](Op operand) { return Size(operand) == 8; });
}

bool BreaksWideRegion(In in) {
  if (!IsWide(in)) return false;
  return AnyRegion(in, [&](Op source, const Region& region) {
    if (IsScalar(in, source)) return false;
    const int step = region.Element(1);
    const int step_bytes = step * Size(source);
    return region.Element(in.execution_size - 1) != step * (in.execution_size - 1) ||
           step_bytes % 8 != 0 || step_bytes != in.dst.region.stride * Size(in.dst) ||
           source.byte_offset != in.dst.byte_offset;
  });
}

bool HasThreeSources(In in) { return Describe(in.opcode).format == Format::kThreeSource; }

// How many of an operand's channels lie below `byte`.
int ChannelsBelow(In in, Op operand, int byte) {
  int count = 0;
  for (int channel = 0; channel < in.execution_size; ++channel)
    count += ByteOf(in, operand, channel) < byte;
  return count;
}

struct Rule {
  Violation violation;
  bool InstructionSet::* property;
  bool when;  // The rule holds where the property has this value.
  bool (*broken)(In);
};

constexpr bool kWith = true, kWithout = false;
using Set = InstructionSet;

// clang-format off
constexpr Rule kRules[] = {
    {{"no-qwords", "the generation has no 64-bit types"}, &Set::has_qwords, kWithout,
     [](In in) { return AnyOperand(in, [](Op o) { return Size(o) == 8; }); }},
    {{"no-macros", "the generation has no madm, invm or rsqtm"}, &Set::has_macros, kWithout,
     [](In in) { return IsMacro(in); }},
    {{"no-rotations", "the generation has no rol or ror"}, &Set::has_rotations, kWithout,
     [](In in) { return IsOneOf(in.opcode, {kRol, kRor}); }},
    {{"rotation-type", "a rotation takes a word or a dword as it is, and gives the same"},
     &Set::has_rotations, kWith, [](In in) {
       return IsOneOf(in.opcode, {kRol, kRor}) &&
              (Size(in.dst) != Size(in.src[0]) || Size(in.dst) == 1 || in.saturate ||
               AnyOperand(in, [](Op o) { return IsFloat(o.type) || HasModifier(o); }));
     }},
    {{"no-dword-multiply", "the second source of an integer mul is at most a word"},
     &Set::has_dword_multiply, kWithout, IsDwordMultiply},
    {{"byte-second-source", "only the first source can be bytes"},
     &Set::has_byte_second_source, kWithout,
     [](In in) { return AnySource(in, [&](Op s) { return &s != in.src.data() && Size(s) == 1; }); }},
    {{"no-mixed-floats", "only a mov mixes halves and floats, and writes a half to each dword"},
     &Set::has_mixed_floats, kWithout, [](In in) {
       const bool packs = in.dst.type == kHF && in.dst.region.stride != 2 && in.execution_size > 1;
       return IsMixedFloat(in) && (in.opcode != kMov || packs);
     }},
    {{"no-half-math", "the math unit takes no halves"}, &Set::has_mixed_floats, kWithout,
     [](In in) { return in.opcode == kMath && in.dst.type == kHF; }},
    {{"half-mad-region", "the sources of a mad of halves start a register, and are not scalars"},
     &Set::has_half_mad_regions, kWithout, [](In in) {
       return in.opcode == kMad && AnySource(in, [&](Op s) {
         return s.type == kHF && in.execution_size > 1 && (s.byte_offset != 0 || IsScalar(in, s));
       });
     }},
    {{"uneven-region", "where an operand spans two registers, the destination splits evenly"},
     &Set::has_uneven_regions, kWithout, IsSplitUnevenly},

    {{"low-power-wide-region", "64-bit and dword-multiply operands keep their qword and offset"},
     &Set::restricts_wide_regions, kWith, BreaksWideRegion},
    {{"low-power-wide-operand", "64-bit and dword-multiply operands are direct general registers"},
     &Set::restricts_wide_regions, kWith, [](In in) {
       return IsWide(in) && (UsesAccumulator(in) ||
                             AnyOperand(in, [](Op o) { return o.indirect || IsArchitecture(o); }));
     }},
    {{"low-power-wide-dependency", "64-bit operations and dword multiplies check dependencies"},
     &Set::restricts_wide_regions, kWith,
     [](In in) { return IsWide(in) && (in.no_dependency_check || in.no_dependency_clear); }},

    {{"integer-mad", "in Align16, mad takes only floats"}, &Set::has_align1_three_source, kWithout,
     [](In in) {
       return in.opcode == kMad && AnyOperand(in, [](Op o) { return !IsFloat(o.type); });
     }},
    {{"three-source-alignment", "an Align16 operand is aligned to 16 bytes, or is a scalar"},
     &Set::has_align1_three_source, kWithout, [](In in) {
       return HasThreeSources(in) && in.execution_size > 1 &&
              (in.dst.byte_offset % 16 != 0 ||
               AnySource(in, [&](Op s) { return !IsScalar(in, s) && s.byte_offset % 16 != 0; }));
     }},
    {{"three-source-scalar", "a scalar inside an Align16 row would use another channel's masks"},
     &Set::has_align1_three_source, kWithout, [](In in) {
       return HasThreeSources(in) && in.execution_size == 1 &&
              in.dst.byte_offset % std::min(16, 4 * Size(in.dst)) != 0 &&
              (!in.no_mask || in.predicate != Predicate::kNone ||
               (in.condition != Condition::kNone && in.opcode != kCsel));
     }},
    {{"third-source-offset", "in Align1, src2 is a scalar, or starts where the destination does"},
     &Set::has_align1_three_source, kWith, [](In in) {
       Op last = in.src[2];
       if (!HasThreeSources(in) || IsScalar(in, last)) return false;
       const int step_bytes = last.region.Element(1) * Size(last);
       return last.byte_offset / step_bytes != in.dst.byte_offset / step_bytes;
     }},
    {{"no-lrp", "the generation has no lrp"}, &Set::has_align1_three_source, kWith,
     [](In in) { return in.opcode == kLrp; }},
};
// clang-format on

}  // namespace

std::optional<Violation> FindLack(In in, const InstructionSet& set) {
  const Format format = Describe(in.opcode).format;
  if (format == Format::kSplitMessage && !set.has_split_sends) {
    return Violation{"no-split-sends", "the generation has no sends"};
  }
  if (format != Format::kBasic && format != Format::kThreeSource) return std::nullopt;
  for (const Rule& rule : kRules) {
    if (set.*rule.property == rule.when && rule.broken(in)) return rule.violation;
  }
  return std::nullopt;
}

}  // namespace cruller::isa::rules

bool cruller::isa::IsSplitUnevenly(const Instruction& in) {
  using namespace rules;
  if (!IsDirectGrf(in.dst)) return false;
  const int half = in.execution_size / 2;
  if (EndByte(in, in.dst) > kRegisterBytes)
    return ChannelsBelow(in, in.dst, kRegisterBytes) != half;
  const int lower = ChannelsBelow(in, in.dst, kRegisterBytes / 2);
  return AnySource(in, [&](Op source) { return EndByte(in, source) > kRegisterBytes; }) &&
         lower != 0 && lower != half && lower != in.execution_size;
}
