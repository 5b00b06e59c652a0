#include "backend/frontend/expansion_limit.h"

#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Token.h"
#include "llvm/ADT/Twine.h"
#include "llvm/Support/ErrorHandling.h"

namespace cruller::frontend {
namespace {

constexpr uint64_t kMaxTokens = 10'000'000;
constexpr uint64_t kMaxIncludes = 100'000;
// Pasting can double a token's length, so a long one counts as several.
constexpr uint64_t kBytesPerToken = 64;

}  // namespace

void ExpansionLimit::Count(const clang::Token& token) {
  if (token.isAnnotation() || !token.getLocation().isMacroID()) return;
  AddTokens(1 + token.getLength() / kBytesPerToken, token.getLocation());
}

void ExpansionLimit::MacroExpands(const clang::Token& name, const clang::MacroDefinition&,
                                  clang::SourceRange, const clang::MacroArgs*) {
  AddTokens(1, name.getLocation());
}

void ExpansionLimit::LexedFileChanged(clang::FileID, LexedFileChangeReason reason,
                                      clang::SrcMgr::CharacteristicKind, clang::FileID,
                                      clang::SourceLocation at) {
  if (reason == LexedFileChangeReason::EnterFile && ++include_count_ > kMaxIncludes) {
    Refuse(at, "files are included more than " + llvm::Twine(kMaxIncludes) + " times");
  }
}

void ExpansionLimit::AddTokens(uint64_t count, clang::SourceLocation at) {
  token_count_ += count;
  if (token_count_ > kMaxTokens) {
    Refuse(at, "macros expand to more than " + llvm::Twine(kMaxTokens) + " tokens");
  }
}

void ExpansionLimit::Refuse(clang::SourceLocation at, const llvm::Twine& reason) const {
  llvm::report_fatal_error(sources_.getExpansionLoc(at).printToString(sources_) + ": " + reason,
                           /*gen_crash_diag=*/false);
}

}  // namespace cruller::frontend
