#include "backend/library/builtin.h"

#include <cstdlib>
#include <memory>

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

namespace cruller::library {
namespace {

std::string TakeString(char* allocated) {
  const std::unique_ptr<char, decltype(&std::free)> owner(allocated, std::free);
  return allocated == nullptr ? "" : allocated;
}

}  // namespace

Prototype Prototype::Of(llvm::StringRef symbol) {
  const std::string terminated = symbol.str();
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(terminated.c_str()) || !demangler.isFunction()) {
    return {.name = terminated};
  }
  Prototype prototype = {.name = TakeString(demangler.getFunctionName(nullptr, nullptr))};
  const std::string list = TakeString(demangler.getFunctionParameters(nullptr, nullptr));
  for (llvm::StringRef parameter : llvm::split(llvm::StringRef(list).trim("()"), ", ")) {
    if (!parameter.empty()) prototype.parameters.push_back(parameter.str());
  }
  return prototype;
}

llvm::Value* BuiltinCall::operator[](unsigned position) const {
  if (position >= size()) {
    llvm::report_fatal_error("no built-in function '" + name + "' has the declared parameters",
                             /*gen_crash_diag=*/false);
  }
  return call.getArgOperand(position);
}

std::optional<unsigned> ImageParameter(const llvm::Function& function) {
  if (!function.getName().contains("ocl_image")) return std::nullopt;
  const Prototype prototype = Prototype::Of(function.getName());
  for (unsigned i = 0; i < std::min(prototype.parameters.size(), function.arg_size()); ++i) {
    if (prototype.parameters[i].starts_with("ocl_image")) return i;
  }
  return std::nullopt;
}

std::string Mangle(const llvm::Type& type, bool is_signed) {
  if (type.isFloatingPointTy()) return type.isHalfTy() ? "Dh" : type.isFloatTy() ? "f" : "d";
  switch (type.getScalarSizeInBits()) {
    case 8:
      return is_signed ? "c" : "h";
    case 16:
      return is_signed ? "s" : "t";
    case 32:
      return is_signed ? "i" : "j";
    default:
      return is_signed ? "l" : "m";
  }
}

unsigned LaneCount(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector == nullptr ? 1 : vector->getNumElements();
}

llvm::Value* Lane(llvm::IRBuilderBase& builder, llvm::Value* value, unsigned lane) {
  return value->getType()->isVectorTy() ? builder.CreateExtractElement(value, lane) : value;
}

llvm::Value* FromLanes(llvm::IRBuilderBase& builder, llvm::Type* type,
                       llvm::function_ref<llvm::Value*(unsigned lane)> compute) {
  if (!type->isVectorTy()) return compute(0);
  llvm::Value* result = llvm::PoisonValue::get(type);
  for (unsigned lane = 0; lane < LaneCount(type); ++lane) {
    result = builder.CreateInsertElement(result, compute(lane), lane);
  }
  return result;
}

}  // namespace cruller::library
