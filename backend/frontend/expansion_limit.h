// Ends a build whose macros or includes multiply. A few lines can ask for more than any machine
// has.
#pragma once

#include <cstdint>

#include "clang/Lex/PPCallbacks.h"

namespace cruller::frontend {

// Past the limit it reports a fatal error to LLVM, since Clang cannot stop within an expansion.
class ExpansionLimit : public clang::PPCallbacks {
 public:
  explicit ExpansionLimit(const clang::SourceManager& sources) : sources_(sources) {}

  // For every token, also those that only serve to expand a macro's argument.
  void Count(const clang::Token& token);

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override;
  void LexedFileChanged(clang::FileID, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind, clang::FileID,
                        clang::SourceLocation at) override;

 private:
  void AddTokens(uint64_t count, clang::SourceLocation at);
  [[noreturn]] void Refuse(clang::SourceLocation at, const llvm::Twine& reason) const;

  const clang::SourceManager& sources_;
  uint64_t token_count_ = 0;
  uint64_t include_count_ = 0;
};

}  // namespace cruller::frontend
