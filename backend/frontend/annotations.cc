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

const char* FlagName(Setting setting) {
  if (setting == Setting::kMaxRegisters) return "cruller.max_registers";
  if (setting == Setting::kCheck) return "cruller.check";
  return setting == Setting::kVerbose ? "cruller.verbose" : "cruller.optimization_level";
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

void SetSetting(llvm::Module& module, Setting setting, uint32_t value) {
  module.setModuleFlag(llvm::Module::Max, FlagName(setting), value);
}

std::optional<uint32_t> GetSetting(const llvm::Module& module, Setting setting) {
  const auto* flag = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(
      module.getModuleFlag(FlagName(setting)));
  if (flag == nullptr) return std::nullopt;
  return flag->getZExtValue();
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
