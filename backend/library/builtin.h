// A call of a built-in function, known by its mangled name, and the expansions that replace it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "llvm/IR/IRBuilder.h"

namespace cruller::library {

// What a symbol says about a function. LLVM's types say the rest, but have no signedness.
struct Prototype {
  std::string name;
  std::vector<std::string> parameters;  // Demangled, such as "unsigned int vector[4] AS1*".

  // A symbol that is not mangled gives a name with no parameters.
  static Prototype Of(llvm::StringRef symbol);

  // Of a scalar, a vector's elements, or what a pointer points to.
  bool IsSigned(size_t parameter) const { return !parameters[parameter].starts_with("unsigned"); }
};

// A call, and a builder placed before it.
class BuiltinCall {
 public:
  BuiltinCall(llvm::CallInst& call, const Prototype& prototype)
      : builder(&call), call(call), prototype(prototype), name(prototype.name) {}

  // Ends the build if the program has declared the function itself, with too few parameters.
  llvm::Value* operator[](unsigned position) const;
  unsigned size() const { return call.arg_size(); }
  llvm::Type* result_type() const { return call.getType(); }

  llvm::IRBuilder<> builder;
  llvm::CallInst& call;
  const Prototype& prototype;
  const llvm::StringRef name;
};

// The position of the parameter that is an image, if there is one.
std::optional<unsigned> ImageParameter(const llvm::Function& function);
inline bool TakesImage(const llvm::Function& function) {
  return ImageParameter(function).has_value();
}

// The Itanium ABI's code for a scalar type.
std::string Mangle(const llvm::Type& type, bool is_signed);

// 1 for a scalar.
unsigned LaneCount(const llvm::Type* type);

// A scalar stands for every lane.
llvm::Value* Lane(llvm::IRBuilderBase& builder, llvm::Value* value, unsigned lane);

// A scalar or vector of `type` whose lanes `compute` gives.
llvm::Value* FromLanes(llvm::IRBuilderBase& builder, llvm::Type* type,
                       llvm::function_ref<llvm::Value*(unsigned lane)> compute);

// Replaces C's mathematics, which no target has, by calls of built-in functions.
void TranslateCMath(llvm::Function& function);

// Each of these emits instructions for the calls that it knows, and returns the result, or any
// value if there is none. For other calls it emits nothing and returns null.
llvm::Value* ExpandWorkItem(BuiltinCall& call);
llvm::Value* ExpandArithmetic(BuiltinCall& call);
llvm::Value* ExpandBitField(BuiltinCall& call);
llvm::Value* ExpandConversion(BuiltinCall& call);
llvm::Value* ExpandMemory(BuiltinCall& call);
llvm::Value* ExpandSubGroup(BuiltinCall& call);
// Reads or writes the rows of a block. `where` is the operation's arguments before those rows.
llvm::Value* ExpandBlockAccess(BuiltinCall& call, llvm::ArrayRef<llvm::Value*> where,
                               llvm::Value* written);

// The FLAGS of a barrier or a fence, from the argument of a built-in function.
llvm::Value* FenceFlags(llvm::IRBuilderBase& builder, const llvm::Value* flags);

enum class Rounding { kNearestEven, kTowardZero, kUp, kDown };

// Removes a suffix such as "_rtz" from `name`.
std::optional<Rounding> ConsumeRounding(llvm::StringRef& name);

// Converts floating-point lanes to the precision of `type`.
llvm::Value* ConvertFloat(llvm::IRBuilderBase& builder, llvm::Value* value, llvm::Type* type,
                          Rounding rounding);

}  // namespace cruller::library
