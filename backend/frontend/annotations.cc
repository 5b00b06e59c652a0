#include "backend/frontend/annotations.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace cruller::frontend {
namespace {

// These names are stored in program binaries.
constexpr char kLocation[] = "cruller.location";

const char* FlagName(Property property) {
  return property == Property::kOptimize ? "cruller.optimize" : "cruller.argument_info";
}

}  // namespace

void SetProperty(llvm::Module& module, Property property, bool value) {
  module.addModuleFlag(llvm::Module::Min, FlagName(property), uint32_t{value});
}

bool HasProperty(const llvm::Module& module, Property property) {
  const auto* flag = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(
      module.getModuleFlag(FlagName(property)));
  return flag != nullptr && !flag->isZero();
}

void SetLocation(llvm::GlobalObject& object, std::string_view location) {
  llvm::LLVMContext& context = object.getContext();
  object.setMetadata(kLocation, llvm::MDNode::get(context, llvm::MDString::get(context, location)));
}

bool IsFromSource(const llvm::GlobalObject& object) { return object.hasMetadata(kLocation); }

std::string QuotedName(const llvm::GlobalObject& object) {
  return "'" + llvm::demangle(object.getName()) + "'";
}

absl::Status ErrorAt(const llvm::GlobalObject& object, std::string_view message) {
  std::string line;
  if (const llvm::MDNode* node = object.getMetadata(kLocation)) {
    line = llvm::cast<llvm::MDString>(node->getOperand(0))->getString().str() + ": ";
  }
  return absl::InvalidArgumentError(line.append("error: ").append(message));
}

}  // namespace cruller::frontend
