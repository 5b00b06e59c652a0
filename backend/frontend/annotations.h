// What the front end records in a module, so that it outlives separate compilation.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace llvm {
class GlobalObject;
class Module;
}  // namespace llvm

namespace cruller::frontend {

// A linked module has a property only if all its parts have it.
enum class Property { kOptimize, kArgumentInfo };

void SetProperty(llvm::Module& module, Property property, bool value);
bool HasProperty(const llvm::Module& module, Property property);

// The -cl-nv-* options, and -cruller-check. A linked module has the greatest value that any of its
// parts has.
enum class Setting { kMaxRegisters, kOptimizationLevel, kVerbose, kCheck };

void SetSetting(llvm::Module& module, Setting setting, uint32_t value);
std::optional<uint32_t> GetSetting(const llvm::Module& module, Setting setting);

// `location` is "file:line:column".
void SetLocation(llvm::GlobalObject& object, std::string_view location);

// Whether Clang compiled it here, so that its blocks are in the order of its source.
bool IsFromSource(const llvm::GlobalObject& object);

// A function's or variable's name as the source spells it, in quotes.
std::string QuotedName(const llvm::GlobalObject& object);

// An error whose message is a line for the build log that points to `object`'s declaration.
absl::Status ErrorAt(const llvm::GlobalObject& object, std::string_view message);

}  // namespace cruller::frontend
