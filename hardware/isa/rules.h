// The terms in which the files of restrictions state their rules.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "hardware/isa/restrictions.h"

namespace cruller::isa::rules {

using enum Opcode;
using enum Type;
using In = const Instruction&;
using Op = const Operand&;

template <typename T>
bool IsOneOf(T value, std::initializer_list<T> set) {
  return std::find(set.begin(), set.end(), value) != set.end();
}

inline int Size(Op operand) { return SizeBytes(operand.type); }
inline bool IsImmediate(Op operand) { return operand.file == RegisterFile::kImmediate; }
inline bool IsAccumulator(Op operand) { return operand.file == RegisterFile::kAccumulator; }
inline bool IsDirectGrf(Op operand) {
  return operand.file == RegisterFile::kGeneral && !operand.indirect;
}
inline bool IsPerRow(Op operand) {
  return operand.region.vertical_stride == Region::kAddressPerRow;
}
inline bool IsDword(Op operand) { return operand.type == kD || operand.type == kUD; }
inline bool HasModifier(Op operand) { return operand.negate || operand.absolute; }
inline bool IsArchitecture(Op operand) { return operand.file > RegisterFile::kImmediate; }

template <typename Test>
bool AnySource(In in, Test test) {
  return std::any_of(in.src.begin(), in.src.begin() + SourceCount(in), test);
}

template <typename Test>
bool AnyOperand(In in, Test test) {
  return test(in.dst) || AnySource(in, test);
}

// Tests the sources whose region is theirs to choose.
template <typename Test>
bool AnyRegion(In in, Test test) {
  if (Describe(in.opcode).format != Format::kBasic || IsMacro(in)) return false;
  return AnySource(in, [&](Op source) {
    return !IsImmediate(source) && !IsPerRow(source) && test(source, source.region);
  });
}

// The offset of a channel's element from the start of the operand's register.
inline int ByteOf(In in, Op operand, int channel) {
  const int element =
      &operand == &in.dst ? channel * operand.region.stride : operand.region.Element(channel);
  return operand.byte_offset + element * Size(operand);
}

// One past the last byte that the operand touches, from the start of its register.
inline int EndByte(In in, Op operand) {
  if (IsImmediate(operand) || operand.indirect || operand.file == RegisterFile::kNull) return 0;
  return ByteOf(in, operand, in.execution_size - 1) + Size(operand);
}

inline bool IsScalar(In in, Op source) {
  return IsImmediate(source) || in.execution_size == 1 ||
         (!IsPerRow(source) && ByteOf(in, source, in.execution_size - 1) == source.byte_offset);
}

inline bool IsMixedFloat(In in) {
  return AnyOperand(in, [](Op operand) { return operand.type == kHF; }) &&
         AnyOperand(in, [](Op operand) { return operand.type == kF; });
}

inline bool IsDwordMultiply(In in) {
  return in.opcode == kMul && IsDword(in.src[0]) && IsDword(in.src[1]);
}

inline bool UsesAccumulator(In in) {
  return in.write_accumulator || IsOneOf(in.opcode, {kMac, kMach, kAddc, kSubb}) ||
         AnyOperand(in, IsAccumulator);
}

// The first thing that the instruction needs and the set lacks.
std::optional<Violation> FindLack(In in, const InstructionSet& set);

}  // namespace cruller::isa::rules
