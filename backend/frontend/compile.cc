#include "backend/frontend/compile.h"

#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "backend/frontend/annotations.h"
#include "backend/frontend/base_header.h"
#include "backend/frontend/dialect.h"
#include "backend/frontend/expansion_limit.h"
#include "backend/frontend/handle_types.h"
#include "backend/frontend/ptx_constraints.h"
#include "backend/frontend/recording_disk.h"
#include "clang/AST/Decl.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/VirtualFileSystem.h"

namespace cruller::frontend {
namespace {

// Folders that exist only in the compiler's memory.
constexpr char kSystemFolder[] = "/<built-in>";
constexpr char kHeaderFolder[] = "/<headers>";

constexpr char kIntelHeader[] = "/<built-in>/intel_sub_groups.h";

constexpr const char* kFixedArguments[] = {
    "-triple=spir64",
    "-xcl",
    // Clang emits the bodies of `inline` functions only when it expects them to be optimised.
    "-O2",
    "-disable-lifetime-markers",
    "-no-enable-noundef-analysis",
    // Kernels in the wild read one type through a pointer to another.
    "-relaxed-aliasing",
    "-fdeclare-opencl-builtins",
    "-finclude-default-header",
    "-cl-kernel-arg-info",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-isystem",
    kSystemFolder,
    "-I",
    kHeaderFolder,
    "-ferror-limit",
    "20",
    // Older compilers accepted these, and kernels rely on that.
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
    // Hosts often count the terminator in a source's length.
    "-Wno-null-character",
    // Clang refuses __int128 on SPIR, but has integers of every width.
    "-D__int128=_BitInt(128)",
    "-D__int128_t=_BitInt(128)",
    "-D__uint128_t=unsigned _BitInt(128)",
    "-D__SIZEOF_INT128__=16",
};

std::vector<std::string> ClangArguments(const Options& options, program::Target target) {
  std::vector<std::string> arguments(std::begin(kFixedArguments), std::end(kFixedArguments));
  llvm::append_range(arguments, LanguageArguments(options.version, target));
  if (Describe(target).has_intel_extensions)
    arguments.insert(arguments.end(), {"-include", kIntelHeader});
  if (Describe(target).has_inline_ptx) arguments.emplace_back("-Dasm=__asm__");
  if (!options.settings.contains(Setting::kCheck)) arguments.emplace_back("-discard-value-names");
  llvm::append_range(arguments, options.clang_arguments);
  arguments.emplace_back("-I.");
  return arguments;
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> MakeFileSystem(
    const Source& source, program::Dependencies& dependencies) {
  auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  memory->addFile(llvm::Twine(kSystemFolder) + "/opencl-c-base.h", 0,
                  llvm::MemoryBuffer::getMemBuffer(BaseHeader()));
  memory->addFile(kIntelHeader, 0, llvm::MemoryBuffer::getMemBuffer(IntelSubGroupsHeader()));
  // Of two headers with one name the first stays, as clCompileProgram specifies.
  for (const program::Header& header : source.headers) {
    llvm::SmallString<128> path(header.name);
    llvm::sys::fs::make_absolute(kHeaderFolder, path);
    memory->addFile(path, 0, llvm::MemoryBuffer::getMemBuffer(header.text));
  }
  auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(
      MakeRecordingDisk(source.directory, dependencies));
  files->pushOverlay(memory);
  return files;
}

class WatchClock : public clang::PPCallbacks {
 public:
  explicit WatchClock(program::Dependencies& dependencies) : dependencies_(dependencies) {}

  void MacroExpands(const clang::Token& token, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    const llvm::StringRef name = token.getIdentifierInfo()->getName();
    if (name == "__DATE__" || name == "__TIME__" || name == "__TIMESTAMP__") {
      dependencies_.are_complete = false;
    }
  }

 private:
  program::Dependencies& dependencies_;
};

class GenerateModule : public clang::ASTFrontendAction {
 public:
  GenerateModule(program::Target target, llvm::LLVMContext& context,
                 program::Dependencies& dependencies)
      : target_(target), context_(context), dependencies_(dependencies) {}

  std::unique_ptr<llvm::Module> TakeModule() { return std::move(module_); }

 private:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    if (Describe(target_).has_inline_ptx) AcceptPtxConstraints(compiler);
    return true;
  }

  // OpenCL C reserves `long long`, and Clang gives it 128 bits. Kernels that write 1ULL mean 64.
  bool BeginSourceFileAction(clang::CompilerInstance& compiler) override {
    clang::TargetInfo& target = compiler.getTarget();
    target.LongLongWidth = target.LongLongAlign = 64;
    DeclareVendorPragmas(compiler.getPreprocessor());
    return true;
  }

  // Programs enable these by a pragma, and Clang would warn that it does not know them.
  void DeclareVendorPragmas(clang::Preprocessor& preprocessor) const {
    std::string text = preprocessor.getPredefines();
    for (const std::string_view name : program::LanguageExtensions(target_)) {
      if (name.starts_with("cl_khr_")) continue;
      for (const char* step : {"begin", "end"}) {
        text.append("#pragma OPENCL EXTENSION ").append(name).append(" : ").append(step) += '\n';
      }
    }
    preprocessor.setPredefines(text);
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    auto dialect = std::make_unique<Dialect>();
    WatchPreprocessor(compiler, *dialect);
    generator_ =
        clang::CreateLLVMCodeGen(compiler.getDiagnostics(), file, &compiler.getVirtualFileSystem(),
                                 compiler.getHeaderSearchOpts(), compiler.getPreprocessorOpts(),
                                 compiler.getCodeGenOpts(), context_);
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::move(dialect));
    consumers.emplace_back(generator_);
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  void WatchPreprocessor(clang::CompilerInstance& compiler, Dialect& dialect) {
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    auto limit = std::make_unique<ExpansionLimit>(compiler.getSourceManager());
    preprocessor.setPreprocessToken(true);
    preprocessor.setTokenWatcher([&dialect, &limit = *limit](const clang::Token& token) {
      limit.Count(token);
      dialect.DeclareBuiltins(token);
    });
    preprocessor.addPPCallbacks(std::move(limit));
    preprocessor.addPPCallbacks(std::make_unique<WatchClock>(dependencies_));
  }

  void EndSourceFileAction() override {
    if (getCompilerInstance().getDiagnostics().hasErrorOccurred()) return;
    for (llvm::GlobalObject& object : generator_->GetModule()->global_objects()) Locate(object);
    for (llvm::GlobalVariable& variable : generator_->GetModule()->globals()) FoldSampler(variable);
    for (llvm::Function& function : *generator_->GetModule()) {
      // An `inline` definition serves its own file, whatever other files call by that name.
      if (function.hasAvailableExternallyLinkage()) {
        function.setLinkage(llvm::Function::InternalLinkage);
      }
    }
    module_.reset(generator_->ReleaseModule());
  }

  void Locate(llvm::GlobalObject& object) {
    const clang::Decl* declaration = generator_->GetDeclForMangledName(object.getName());
    if (declaration == nullptr) return;
    const clang::PresumedLoc at =
        getCompilerInstance().getSourceManager().getPresumedLoc(declaration->getLocation());
    if (at.isInvalid()) return;
    SetLocation(object,
                absl::StrFormat("%s:%d:%d", at.getFilename(), at.getLine(), at.getColumn()));
  }

  // Clang gives a program-scope sampler its value only where it is a whole argument. In `c ? a : b`
  // it loads a variable that it never defines.
  void FoldSampler(llvm::GlobalVariable& variable) {
    const auto* declaration = llvm::dyn_cast_or_null<clang::VarDecl>(
        generator_->GetDeclForMangledName(variable.getName()));
    if (declaration == nullptr || !declaration->getType()->isSamplerT()) return;
    const clang::Expr* initializer = declaration->getAnyInitializer();
    clang::Expr::EvalResult bits;
    if (initializer == nullptr ||
        !initializer->IgnoreImpCasts()->EvaluateAsInt(bits, declaration->getASTContext())) {
      return;
    }
    for (llvm::User* user : llvm::make_early_inc_range(variable.users())) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(user);
      if (load == nullptr) continue;
      llvm::IRBuilder<> builder(load);
      llvm::FunctionCallee literal = variable.getParent()->getOrInsertFunction(
          "__translate_sampler_initializer", load->getType(), builder.getInt32Ty());
      llvm::CallInst* call =
          builder.CreateCall(literal, builder.getInt32(bits.Val.getInt().getZExtValue()));
      call->setCallingConv(llvm::cast<llvm::Function>(literal.getCallee())->getCallingConv());
      load->replaceAllUsesWith(call);
      load->eraseFromParent();
    }
  }

  const program::Target target_;
  llvm::LLVMContext& context_;
  program::Dependencies& dependencies_;
  clang::CodeGenerator* generator_ = nullptr;  // Owned by the compiler instance.
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace

std::unique_ptr<llvm::Module> Compile(const Source& source, const Options& options,
                                      llvm::LLVMContext& context, std::string& log,
                                      program::Dependencies& dependencies) {
  llvm::raw_string_ostream log_stream(log);
  clang::CompilerInstance compiler;
  compiler.setVerboseOutputStream(log_stream);
  clang::TextDiagnosticPrinter printer(log_stream, &compiler.getDiagnosticOpts());

  const std::vector<std::string> arguments = ClangArguments(options, source.target);
  std::vector<const char*> pointers;
  for (const std::string& argument : arguments) pointers.push_back(argument.c_str());
  clang::DiagnosticsEngine option_diagnostics(
      new clang::DiagnosticIDs, new clang::DiagnosticOptions, &printer, /*ShouldOwnClient=*/false);
  if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), pointers,
                                                 option_diagnostics)) {
    return nullptr;
  }

  // Clang skips a byte-order mark only at the start, but a source may be several files joined.
  const std::string text =
      absl::StrReplaceAll({source.text.data(), source.text.size()}, {{"\n\xEF\xBB\xBF", "\n"}});
  auto& inputs = compiler.getFrontendOpts().Inputs;
  inputs = {
      clang::FrontendInputFile(llvm::MemoryBufferRef(text, source.name), inputs[0].getKind())};
  compiler.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
  compiler.createFileManager(MakeFileSystem(source, dependencies));

  GenerateModule action(source.target, context, dependencies);
  if (!compiler.ExecuteAction(action)) return nullptr;
  std::unique_ptr<llvm::Module> module = action.TakeModule();
  SetProperty(*module, Property::kOptimize, options.optimize);
  SetProperty(*module, Property::kArgumentInfo, options.argument_info);
  return MakeHandlesPointers(std::move(module), log);
}

}  // namespace cruller::frontend
