// Carries PTX instructions through lowering, which knows only calls of functions.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace llvm {
class CallInst;
class Function;
class InlineAsm;
class Module;
}  // namespace llvm

namespace cruller::ptx {

// A function that stands for `assembly`. Its calls are `Operation::kAssembly`.
llvm::Function* DeclareAssembly(llvm::Module& module, const llvm::InlineAsm& assembly);

// The text that a call of such a function stands for; empty for any other call.
llvm::StringRef AssemblyOf(const llvm::CallInst& call);

// Makes the program's `asm` statements calls of such functions.
void WrapAssembly(llvm::Module& module);

// Makes those calls inline assembly again.
void UnwrapAssembly(llvm::Function& function);

}  // namespace cruller::ptx
