// The passes that make machine IR legal, shorter and quicker.
#pragma once

#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

// For a generation without 64-bit integers, computes them in halves. It overwrites `last_flag`.
void EmulateQwords(Function& function);

// Moves each operand that its instruction cannot take as it stands into a variable of its own.
void LegalizeOperands(Function& function);

// Reads through copies, integer extensions and float negations wherever the reader stays legal.
void PropagateCopies(Function& function);

// Removes what has no effect, and results that nothing reads.
void RemoveDeadCode(Function& function);

// In a thread of 32 lanes, removes the copies between values and the two halves of a message. An
// instruction may become two, so it comes after the passes that expect one write of a flag.
void FoldHalfCopies(Function& function);

// Reorders the instructions of each block, so that messages start early. It runs after allocation,
// and keeps every variable in its registers.
void Schedule(Function& function);

}  // namespace cruller::gen
