#include "backend/compiler.h"

#include "backend/dump.h"
#include "backend/frontend/annotations.h"
#include "backend/frontend/compile.h"
#include "backend/frontend/link.h"
#include "backend/gen/compile.h"
#include "backend/lowering/lower.h"
#include "backend/program/format.h"
#include "backend/ptx/compile.h"
#include "backend/spirv/read.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "support/build_id.h"
#include "support/status.h"

namespace cruller::backend {
namespace {

using program::BuildAction;
using program::BuildOutcome;
using program::ProgramKind;

std::unique_ptr<lowering::BackEnd> MakeBackEnd(const program::BuildRequest& request,
                                               const frontend::Options& options) {
  switch (Describe(request.target).code) {
    case program::CodeKind::kGen:
      return gen::MakeBackEnd(request.target, {options.simd_width, options.register_count});
    case program::CodeKind::kPtx:
      return ptx::MakeBackEnd(request.compute_capability);
  }
  return nullptr;
}

// One request. An error's message is what the log still lacks.
class Job {
 public:
  Job(const program::BuildRequest& request, const frontend::Options& options, Output output,
      program::BuildReply& reply)
      : request_(request),
        options_(options),
        output_(output),
        log_(reply.log),
        dependencies_(reply.dependencies) {
    context_.setDiagnosticHandlerCallBack(
        [](const llvm::DiagnosticInfo* diagnostic, void* job) {
          static_cast<Job*>(job)->Report(*diagnostic);
        },
        this);
  }

  absl::StatusOr<std::string> Run(std::string_view source_name) {
    BuildDump dump(request_, log_);
    ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> module, MakeModule(source_name));
    for (const auto& [setting, value] : options_.settings) SetSetting(*module, setting, value);
    dump.Write(".ll", [&] { return Print(*module); });
    if (output_ == Output::kLlvm) return Print(*module);

    program::Program program = {
        .target = request_.target,
        .kind = request_.action == BuildAction::kCompile ? ProgramKind::kObject
                : options_.create_library                ? ProgramKind::kLibrary
                                                         : ProgramKind::kExecutable,
        .has_argument_info = HasProperty(*module, frontend::Property::kArgumentInfo),
    };
    if (output_ == Output::kProgram) program.portable_ir = frontend::WritePortableIr(*module);
    if (program.kind != ProgramKind::kExecutable) return Serialize(program);
    // Without it, a stripped program changes only when its code does, and so relinks less.
    if (output_ == Output::kProgram) program.compiler_id = OwnBuildId();
    program.forced_simd_width = options_.simd_width;
    program.compute_capability = request_.compute_capability;

    back_end_->Prepare(*module);
    ASSIGN_OR_RETURN(std::vector<lowering::LoweredKernel> kernels,
                     lowering::Lower(*module, back_end_->info(), program));
    std::string listing;
    for (lowering::LoweredKernel& lowered : kernels) {
      if (output_ == Output::kLowered) {
        listing += Print(*lowered.module);
        continue;
      }
      dump.Write("." + lowered.kernel.name + ".ll", [&] { return Print(*lowered.module); });
      RETURN_IF_ERROR(Generate(lowered, *module->getFunction(lowered.kernel.name), dump));
      if (dump.is_on()) {
        const auto [suffix, text] = back_end_->List(lowered.kernel);
        dump.Write("." + lowered.kernel.name + suffix, [&] { return text; });
      }
      if (output_ == Output::kCode) listing += lowered.kernel.code;
      program.kernels.push_back(std::move(lowered.kernel));
      lowered.module.reset();
    }
    return output_ == Output::kLowered || output_ == Output::kCode ? listing : Serialize(program);
  }

 private:
  absl::StatusOr<std::unique_ptr<llvm::Module>> MakeModule(std::string_view source_name) {
    if (request_.action == BuildAction::kLink) return frontend::Link(request_.inputs, context_);
    if (!request_.spirv.empty()) {
      auto module = spirv::Read(request_, options_, context_);
      dependencies_.are_complete = module.ok();  // The translator may have been killed.
      return module;
    }
    if (!options_.source_name.empty()) source_name = options_.source_name;
    std::unique_ptr<llvm::Module> module = frontend::Compile(
        {source_name, request_.source, request_.headers, request_.directory, request_.target},
        options_, context_, log_, dependencies_);
    if (module == nullptr) return absl::InvalidArgumentError("");
    return module;
  }

  absl::Status Generate(lowering::LoweredKernel& lowered, const llvm::Function& origin,
                        BuildDump& dump) {
    std::string steps;
    const absl::Status status = back_end_->Compile(lowered, dump.is_on() ? &steps : nullptr);
    if (!steps.empty()) dump.Write("." + lowered.kernel.name + ".mir", [&] { return steps; });
    if (status.ok() && !has_llvm_error_) return absl::OkStatus();
    return frontend::ErrorAt(origin, "cannot compile kernel " + frontend::QuotedName(origin) +
                                         (status.ok() ? "" : ": " + std::string(status.message())));
  }

  static std::string Print(const llvm::Module& module) {
    std::string text;
    llvm::raw_string_ostream(text) << module;
    return text;
  }

  // Without a handler, LLVM prints an error and exits.
  void Report(const llvm::DiagnosticInfo& diagnostic) {
    if (diagnostic.getSeverity() != llvm::DS_Error) return;
    has_llvm_error_ = true;
    llvm::raw_string_ostream stream(log_);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    printer << "error: ";
    diagnostic.print(printer);
    printer << "\n";
  }

  const program::BuildRequest& request_;
  const frontend::Options& options_;
  const Output output_;
  std::string& log_;
  program::Dependencies& dependencies_;
  llvm::LLVMContext context_;
  const std::unique_ptr<lowering::BackEnd> back_end_ = MakeBackEnd(request_, options_);
  bool has_llvm_error_ = false;
};

void Fail(program::BuildReply& reply, BuildOutcome outcome, const absl::Status& status) {
  reply.outcome = outcome;
  if (!status.message().empty()) reply.log += std::string(status.message()) + "\n";
}

}  // namespace

program::BuildReply Build(const program::BuildRequest& request, Output output,
                          std::string_view source_name) {
  if (request.action == BuildAction::kAskSpirvVersion) {
    const absl::StatusOr<uint32_t> version = spirv::LatestMinorVersion(request.spirv_reader);
    if (!version.ok()) return {.log = std::string(version.status().message())};
    return {.outcome = BuildOutcome::kSuccess, .program = std::to_string(*version)};
  }
  program::BuildReply reply = {.outcome = BuildOutcome::kSuccess,
                               .dependencies = {.are_complete = true}};
  const absl::StatusOr<frontend::Options> options = frontend::ParseOptions(
      request.options,
      request.action == BuildAction::kLink ? frontend::Stage::kLink : frontend::Stage::kCompile);
  if (!options.ok()) {
    Fail(reply, BuildOutcome::kInvalidOptions, options.status());
    return reply;
  }
  absl::StatusOr<std::string> bytes = Job(request, *options, output, reply).Run(source_name);
  if (bytes.ok()) {
    reply.program = *std::move(bytes);
  } else {
    Fail(reply, BuildOutcome::kFailure, bytes.status());
  }
  return reply;
}

}  // namespace cruller::backend
