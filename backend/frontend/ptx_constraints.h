// Lets `asm` statements name PTX's kinds of register, though the front end compiles for SPIR.
#pragma once

namespace clang {
class CompilerInstance;
}  // namespace clang

namespace cruller::frontend {

// The compiler has its target, and has not yet made a preprocessor.
void AcceptPtxConstraints(clang::CompilerInstance& compiler);

}  // namespace cruller::frontend
