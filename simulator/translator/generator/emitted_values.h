// The values that meanings compute with, as the translator has them: all lanes, in LLVM IR. Each
// operator and function emits what its namesake in simulator/eu/meaning/host_values.h computes.
#pragma once

#include "llvm/IR/IRBuilder.h"
#include "simulator/eu/meaning/host_values.h"
#include "simulator/translator/generator/register_map.h"

namespace cruller::simulator::jit {

struct Truths {
  Builder* b;
  llvm::Value* value;
};

struct Integers {
  Builder* b;
  llvm::Value* value;
  bool is_signed;
};

// Floats or doubles.
struct Reals {
  Builder* b;
  llvm::Value* value;
};

Truths operator!(Truths a);
Truths operator&&(Truths a, Truths c);
Truths operator||(Truths a, Truths c);

Integers operator+(Integers a, Integers c);
Integers operator-(Integers a, Integers c);
Integers operator*(Integers a, Integers c);
Integers operator&(Integers a, Integers c);
Integers operator|(Integers a, Integers c);
Integers operator^(Integers a, Integers c);
Integers operator<<(Integers a, Integers c);
Integers operator>>(Integers a, Integers c);
Integers operator~(Integers a);
Integers operator-(Integers a);
Truths operator==(Integers a, Integers c);
Truths operator!=(Integers a, Integers c);
Truths operator<(Integers a, Integers c);
Truths operator<=(Integers a, Integers c);
Truths operator>(Integers a, Integers c);
Truths operator>=(Integers a, Integers c);

Integers Like(Integers other, meaning::Int128 constant);
Integers Select(Truths condition, Integers then, Integers otherwise);
bool CanHold(Integers other, meaning::Int128 constant);
Integers Abs(Integers a);
// These five take dwords only.
Integers Quotient(Integers a, Integers c);
Integers LeadingZeros(Integers a);
Integers TrailingZeros(Integers a);
Integers CountOnes(Integers a);
Integers ReverseBits(Integers a);

Reals operator+(Reals x, Reals y);
Reals operator-(Reals x, Reals y);
Reals operator*(Reals x, Reals y);
Reals operator/(Reals x, Reals y);
Reals operator-(Reals x);
Truths operator==(Reals x, Reals y);
Truths operator!=(Reals x, Reals y);
Truths operator<(Reals x, Reals y);
Truths operator<=(Reals x, Reals y);
Truths operator>(Reals x, Reals y);
Truths operator>=(Reals x, Reals y);

Reals Like(Reals other, double constant);
Reals Select(Truths condition, Reals then, Reals otherwise);
Reals Abs(Reals x);
Reals CopySign(Reals size, Reals sign);
Reals Floor(Reals x);
Reals Ceiling(Reals x);
Reals Truncate(Reals x);
Reals RoundEven(Reals x);
Reals SquareRoot(Reals x);
Reals FusedMultiplyAdd(Reals x, Reals y, Reals z);

bool IsDouble(Reals x);
Reals ToDouble(Reals x);
Reals ToFloat(Reals x);
Reals RoundLike(Reals other, Reals x);
Integers BitsOf(Reals x);
Reals FromBits(Integers bits);

}  // namespace cruller::simulator::jit
