#include "backend/frontend/dialect.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/Stmt.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Lookup.h"
#include "clang/Sema/Sema.h"

namespace cruller::frontend {
namespace {

using clang::FunctionDecl;
using clang::LookupResult;
using clang::Sema;
using clang::Stmt;

// Lowering takes a loop to end at its last branch back to the start. That holds once each
// `continue` leads to a step that follows the body. Returns whether `statement` continues a loop
// around it.
bool GiveLoopsAStep(clang::ASTContext& context, Stmt*& statement) {
  if (statement == nullptr) return false;
  bool continues = llvm::isa<clang::ContinueStmt>(statement);
  for (Stmt*& child : statement->children()) continues |= GiveLoopsAStep(context, child);
  if (!continues) return false;
  if (auto* loop = llvm::dyn_cast<clang::WhileStmt>(statement)) {
    statement = new (context)
        clang::ForStmt(context, /*Init=*/nullptr, loop->getCond(), /*condVar=*/nullptr,
                       /*Inc=*/nullptr, loop->getBody(), loop->getWhileLoc(), loop->getLParenLoc(),
                       loop->getRParenLoc());
  }
  if (auto* loop = llvm::dyn_cast<clang::ForStmt>(statement); loop && loop->getInc() == nullptr) {
    loop->setInc(clang::IntegerLiteral::Create(context, llvm::APInt(32, 0), context.IntTy,
                                               loop->getForLoc()));
  }
  return !llvm::isa<clang::ForStmt, clang::DoStmt>(statement);
}

// Clang leaves out the body of an `inline` function that it does not expect to be inlined, since C
// has another file define it. Here every call is inlined, and the host calls the kernels.
void KeepInlineDefinition(FunctionDecl& function) {
  function.dropAttrs<clang::NoInlineAttr, clang::OptimizeNoneAttr>();
  if (function.hasAttr<clang::OpenCLKernelAttr>()) function.setInlineSpecified(false);
}

// New declarations, which are in no scope yet.
llvm::SmallVector<clang::NamedDecl*> FindBuiltins(Sema& sema, clang::DeclarationName name,
                                                  clang::SourceLocation at) {
  LookupResult builtins(sema, name, at, Sema::LookupOrdinaryName);
  builtins.suppressDiagnostics();
  sema.LookupBuiltin(builtins);
  return {builtins.begin(), builtins.end()};
}

// Clang's table of built-in functions goes by the version, and by the macros of features.
llvm::SmallVector<clang::NamedDecl*> FindInVersion2(Sema& sema, llvm::StringRef name,
                                                    clang::SourceLocation at) {
  clang::Preprocessor& preprocessor = sema.getPreprocessor();
  auto& language = const_cast<clang::LangOptions&>(sema.getLangOpts());
  clang::IdentifierInfo* feature =
      preprocessor.getIdentifierInfo("__opencl_c_work_group_collective_functions");
  const unsigned version = language.OpenCLVersion;
  const bool was_defined = feature->hasMacroDefinition();
  language.OpenCLVersion = 200;
  feature->setHasMacroDefinition(true);
  auto builtins = FindBuiltins(sema, preprocessor.getIdentifierInfo(name), at);
  feature->setHasMacroDefinition(was_defined);
  language.OpenCLVersion = version;
  return builtins;
}

// Beignet offered these in every version of the language.
bool IsBeignetFunction(llvm::StringRef name) {
  return name == "ctz" || name == "get_local_linear_id" || name == "get_global_linear_id" ||
         name == "get_simd_size" || name.starts_with("work_group_");
}

}  // namespace

bool Dialect::HandleTopLevelDecl(clang::DeclGroupRef declarations) {
  for (clang::NamedDecl* builtin : lent_) sema_->IdResolver.RemoveDecl(builtin);
  lent_.clear();
  for (clang::Decl* declaration : declarations) {
    auto* function = llvm::dyn_cast<FunctionDecl>(declaration);
    if (function == nullptr) continue;
    KeepInlineDefinition(*function);
    Stmt* body = function->doesThisDeclarationHaveABody() ? function->getBody() : nullptr;
    GiveLoopsAStep(sema_->Context, body);
  }
  return true;
}

void Dialect::DeclareBuiltins(const clang::Token& token) {
  if (token.isNot(clang::tok::identifier)) return;
  clang::IdentifierInfo& name = *token.getIdentifierInfo();
  if (!sema_->IdResolver.decls(&name).empty()) {
    RevealOverloads(name, token.getLocation());
  } else if (IsBeignetFunction(name.getName()) && sema_->getCurFunctionDecl() != nullptr &&
             (sema_->getLangOpts().OpenCLVersion < 200 || name.isStr("get_simd_size"))) {
    LendBeignetFunction(name, token.getLocation());
  }
}

// Clang declares a built-in function only when it finds nothing else of that name, so a program's
// overload would hide all the others.
void Dialect::RevealOverloads(clang::IdentifierInfo& name, clang::SourceLocation at) {
  llvm::SmallVector<FunctionDecl*> own;
  for (clang::NamedDecl* declaration : sema_->IdResolver.decls(&name)) {
    auto* function = llvm::dyn_cast<FunctionDecl>(declaration);
    // An implicit one is a built-in that an earlier call revealed.
    if (function == nullptr || !function->hasAttr<clang::OverloadableAttr>() ||
        function->isImplicit()) {
      return;
    }
    own.push_back(function);
  }
  for (clang::NamedDecl* builtin : FindBuiltins(*sema_, &name, at)) {
    const auto differs = [&](FunctionDecl* function) {
      return sema_->IsOverload(builtin->getAsFunction(), function,
                               /*UseMemberUsingDeclRules=*/false);
    };
    if (llvm::all_of(own, differs)) {
      sema_->PushOnScopeChains(builtin, sema_->TUScope, /*AddToContext=*/false);
    }
  }
}

// The declarations last only to the end of the function, so that the program remains free to use
// the name for something of its own.
void Dialect::LendBeignetFunction(clang::IdentifierInfo& name, clang::SourceLocation at) {
  // OpenCL C 1.2 has no type for a barrier's scope.
  const llvm::StringRef standard_name = name.isStr("get_simd_size") ? "get_max_sub_group_size"
                                        : name.isStr("work_group_barrier") ? "barrier"
                                                                           : name.getName();
  for (clang::NamedDecl* builtin : FindInVersion2(*sema_, standard_name, at)) {
    builtin->setDeclName(&name);
    sema_->PushOnScopeChains(builtin, sema_->TUScope, /*AddToContext=*/false);
    lent_.push_back(builtin);
  }
}

}  // namespace cruller::frontend
