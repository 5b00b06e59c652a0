#include "backend/frontend/handle_types.h"

#include "absl/strings/str_replace.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace cruller::frontend {
namespace {

bool HoldsHandle(const llvm::Type* type) {
  if (!type->isTargetExtTy()) return llvm::any_of(type->subtypes(), HoldsHandle);
  const llvm::StringRef name = type->getTargetExtName();
  return name == "spirv.Pipe" || name == "spirv.ReserveId" || name == "spirv.Queue" ||
         name == "spirv.DeviceEvent";
}

bool UsesHandles(const llvm::Module& module) {
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (HoldsHandle(value.getValueType())) return true;
  }
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (HoldsHandle(variable ? variable->getAllocatedType() : instruction.getType())) return true;
    }
  }
  return false;
}

}  // namespace

// It goes through text, since Clang's null handles are not valid IR until their type has changed. A
// quote within one of the program's own strings is escaped there.
std::unique_ptr<llvm::Module> MakeHandlesPointers(std::unique_ptr<llvm::Module> module,
                                                  std::string& log) {
  if (!UsesHandles(*module)) return module;
  std::string text;
  llvm::raw_string_ostream(text) << *module;
  absl::StrReplaceAll(
      {{R"(bitcast (i64 -1 to target("spirv.ReserveId")))", "inttoptr (i64 -1 to ptr)"},
       {R"(bitcast (i64 -1 to target("spirv.DeviceEvent")))", "inttoptr (i64 -1 to ptr)"},
       {R"(target("spirv.ReserveId"))", "ptr"},
       {R"(target("spirv.DeviceEvent"))", "ptr"},
       {R"(target("spirv.Queue"))", "ptr"},
       {R"(target("spirv.Pipe", 0))", "ptr addrspace(1)"},
       {R"(target("spirv.Pipe", 1))", "ptr addrspace(1)"}},
      &text);
  llvm::LLVMContext& context = module->getContext();
  context.setDiscardValueNames(false);  // The parser insists.
  llvm::SMDiagnostic error;
  module = llvm::parseAssemblyString(text, error, context);
  if (module == nullptr) {
    log +=
        "error: a pipe, queue or event is used as it cannot be: " + error.getMessage().str() + "\n";
  }
  return module;
}

}  // namespace cruller::frontend
