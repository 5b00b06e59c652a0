#include "backend/frontend/link.h"

#include "backend/frontend/annotations.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Linker/Linker.h"
#include "support/status.h"

namespace cruller::frontend {
namespace {

absl::StatusOr<std::unique_ptr<llvm::Module>> Read(const std::string& bytes,
                                                   llvm::LLVMContext& context) {
  auto module = llvm::parseBitcodeFile(llvm::MemoryBufferRef(bytes, "input"), context);
  if (!module) {
    return absl::InvalidArgumentError("error: an input is not a compiled program: " +
                                      llvm::toString(module.takeError()));
  }
  if (llvm::verifyModule(**module)) {
    return absl::InvalidArgumentError("error: an input holds invalid IR");
  }
  return std::move(*module);
}

// LLVM's linker also finds a second definition, but cannot say where it is.
absl::Status CheckDefinitions(const llvm::Module& linked, const llvm::Module& input) {
  const auto is_exported = [](const llvm::GlobalValue* value) {
    return value != nullptr && value->hasExternalLinkage() && !value->isDeclaration();
  };
  for (const llvm::GlobalObject& object : input.global_objects()) {
    if (is_exported(&object) && is_exported(linked.getNamedValue(object.getName()))) {
      return ErrorAt(object, QuotedName(object) + " is defined in more than one program");
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string WritePortableIr(const llvm::Module& module) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(module, stream);
  return bytes;
}

absl::StatusOr<std::unique_ptr<llvm::Module>> Link(std::span<const std::string> inputs,
                                                   llvm::LLVMContext& context) {
  if (inputs.empty()) return absl::InvalidArgumentError("error: there is nothing to link");
  ASSIGN_OR_RETURN(std::unique_ptr<llvm::Module> linked, Read(inputs.front(), context));
  llvm::Linker linker(*linked);
  for (const std::string& bytes : inputs.subspan(1)) {
    ASSIGN_OR_RETURN(std::unique_ptr<llvm::Module> input, Read(bytes, context));
    RETURN_IF_ERROR(CheckDefinitions(*linked, *input));
    if (linker.linkInModule(std::move(input))) {
      return absl::InvalidArgumentError("error: the programs cannot be linked");
    }
  }
  return linked;
}

}  // namespace cruller::frontend
