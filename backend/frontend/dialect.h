// Where Cruller's OpenCL C differs from what Clang would make of a program.
#pragma once

#include <vector>

#include "clang/Sema/SemaConsumer.h"

namespace clang {
class IdentifierInfo;
class NamedDecl;
class SourceLocation;
class Token;
}  // namespace clang

namespace cruller::frontend {

// It adjusts each function before code is generated for it, so it must be the first consumer.
class Dialect : public clang::SemaConsumer {
 public:
  void InitializeSema(clang::Sema& sema) override { sema_ = &sema; }
  bool HandleTopLevelDecl(clang::DeclGroupRef declarations) override;

  // Declares the built-in functions that `token` may name and that Clang would not find. Call it
  // for each token, before that is parsed.
  void DeclareBuiltins(const clang::Token& token);

 private:
  void RevealOverloads(clang::IdentifierInfo& name, clang::SourceLocation at);
  void LendBeignetFunction(clang::IdentifierInfo& name, clang::SourceLocation at);

  clang::Sema* sema_ = nullptr;
  std::vector<clang::NamedDecl*> lent_;  // To the function that is being parsed.
};

}  // namespace cruller::frontend
