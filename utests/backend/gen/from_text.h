// Runs passes on machine IR that a test gives as text.
#pragma once

#include <initializer_list>
#include <string>

#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

// A SIMD16 function, whose first block needs no label. Fails the test if it does not verify.
Function FromText(const std::string& text);

// Fails the test unless each pass leaves a function that verifies.
Function After(std::initializer_list<void (*)(Function&)> passes, Function function);

// Expects these instructions and labels, however indented. Those that are `undefined`, which tests
// use for inputs, are left out.
void ExpectText(const Function& function, const std::string& expected);

}  // namespace cruller::gen
