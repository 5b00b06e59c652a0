#include "backend/frontend/signature.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "backend/frontend/annotations.h"
#include "backend/lowering/operations.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "support/status.h"

namespace cruller::frontend {
namespace {

using program::Access;
using program::ArgumentKind;
using program::Geometry;

constexpr char kRequiredSubGroupSize[] = "intel_reqd_sub_group_size";

constexpr uint64_t kMaxValueArgumentBytes = 4096;

// Kernels cast `local char*` and `local void*` to wider types.
constexpr uint64_t kMinimumLocalAlignment = 16;

struct ImageType {
  llvm::StringLiteral name;
  Geometry geometry;
  bool is_depth = false;
};

constexpr ImageType kImageTypes[] = {
    {"image1d_t", Geometry::k1d},
    {"image1d_buffer_t", Geometry::k1dBuffer},
    {"image1d_array_t", Geometry::k1dArray},
    {"image2d_t", Geometry::k2d},
    {"image2d_depth_t", Geometry::k2d, true},
    {"image2d_array_t", Geometry::k2dArray},
    {"image2d_array_depth_t", Geometry::k2dArray, true},
    {"image3d_t", Geometry::k3d},
};

llvm::StringRef Text(const llvm::Argument& parameter, const char* kind) {
  const llvm::MDNode* node = parameter.getParent()->getMetadata(kind);
  if (node == nullptr) return "";
  return llvm::cast<llvm::MDString>(node->getOperand(parameter.getArgNo()))->getString();
}

uint32_t Number(const llvm::MDNode& node, unsigned position) {
  return llvm::mdconst::extract<llvm::ConstantInt>(node.getOperand(position))->getZExtValue();
}

Access AccessOf(const llvm::Argument& parameter) {
  return llvm::StringSwitch<Access>(Text(parameter, "kernel_arg_access_qual"))
      .Case("write_only", Access::kWrite)
      .Case("read_write", Access::kReadWrite)
      .Default(Access::kRead);
}

absl::StatusOr<program::Argument> ReadArgument(const llvm::Argument& parameter) {
  const llvm::StringRef qualifiers = Text(parameter, "kernel_arg_type_qual");
  program::Argument argument = {
      .is_const = qualifiers.contains("const"),
      .is_restrict = qualifiers.contains("restrict"),
      .is_volatile = qualifiers.contains("volatile"),
      .name = Text(parameter, "kernel_arg_name").str(),
      .type_name = Text(parameter, "kernel_arg_type").str(),
  };
  const llvm::StringRef base_type = Text(parameter, "kernel_arg_base_type");
  const ImageType* image =
      llvm::find_if(kImageTypes, [&](const ImageType& each) { return each.name == base_type; });
  llvm::Type* type = parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType();
  const llvm::Function& function = *parameter.getParent();

  if (image != std::end(kImageTypes)) {
    argument.kind = ArgumentKind::kImage;
    argument.geometry = image->geometry;
    argument.is_depth = image->is_depth;
    argument.access = AccessOf(parameter);
  } else if (qualifiers.contains("pipe")) {
    argument.kind = ArgumentKind::kPipe;
    argument.access = AccessOf(parameter);
  } else if (base_type == "queue_t") {
    argument.kind = ArgumentKind::kQueue;
  } else if (base_type == "sampler_t") {
    argument.kind = ArgumentKind::kSampler;
  } else if (type->isTargetExtTy()) {
    return ErrorAt(function, "arguments of type '" + argument.type_name + "' are not supported");
  } else if (!type->isPointerTy()) {
    const uint64_t size_bytes = function.getDataLayout().getTypeAllocSize(type);
    if (size_bytes > kMaxValueArgumentBytes) {
      return ErrorAt(function, absl::StrFormat("argument '%s' takes %d bytes; the limit is %d",
                                               argument.name, size_bytes, kMaxValueArgumentBytes));
    }
    argument.size_bytes = size_bytes;
  } else if (type->getPointerAddressSpace() == lowering::kLocalSpace) {
    argument.kind = ArgumentKind::kLocal;
    argument.alignment_bytes =
        std::max(parameter.getParamAlign().valueOrOne().value(), kMinimumLocalAlignment);
  } else {
    argument.kind = type->getPointerAddressSpace() == lowering::kConstantSpace
                        ? ArgumentKind::kConstant
                        : ArgumentKind::kGlobal;
  }
  return argument;
}

std::string TypeName(const llvm::Type& type, bool is_signed) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(&type)) {
    return TypeName(*vector->getElementType(), is_signed) +
           std::to_string(vector->getNumElements());
  }
  if (!type.isIntegerTy()) return type.isHalfTy() ? "half" : type.isFloatTy() ? "float" : "double";
  const unsigned bits = type.getIntegerBitWidth();
  return std::string(is_signed ? "" : "u") + (bits == 8    ? "char"
                                              : bits == 16 ? "short"
                                              : bits == 32 ? "int"
                                                           : "long");
}

std::string Attributes(const llvm::Function& function) {
  std::vector<std::string> attributes;
  for (const char* name : {"reqd_work_group_size", "work_group_size_hint"}) {
    if (const llvm::MDNode* node = function.getMetadata(name)) {
      attributes.push_back(absl::StrFormat("%s(%d,%d,%d)", name, Number(*node, 0), Number(*node, 1),
                                           Number(*node, 2)));
    }
  }
  if (const llvm::MDNode* node = function.getMetadata("vec_type_hint")) {
    const llvm::Type& type = *llvm::cast<llvm::ValueAsMetadata>(node->getOperand(0))->getType();
    attributes.push_back("vec_type_hint(" + TypeName(type, Number(*node, 1) != 0) + ")");
  }
  if (const llvm::MDNode* node = function.getMetadata(kRequiredSubGroupSize)) {
    attributes.push_back(absl::StrFormat("%s(%d)", kRequiredSubGroupSize, Number(*node, 0)));
  }
  return absl::StrJoin(attributes, " ");
}

}  // namespace

bool IsKernel(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL && !function.isDeclaration();
}

absl::StatusOr<program::Kernel> ReadSignature(const llvm::Function& function) {
  program::Kernel kernel = {.name = function.getName().str(), .attributes = Attributes(function)};
  for (const llvm::Argument& parameter : function.args()) {
    ASSIGN_OR_RETURN(kernel.arguments.emplace_back(), ReadArgument(parameter));
  }
  if (const llvm::MDNode* node = function.getMetadata("reqd_work_group_size")) {
    kernel.required_group_size = {Number(*node, 0), Number(*node, 1), Number(*node, 2)};
  }
  if (const llvm::MDNode* node = function.getMetadata(kRequiredSubGroupSize)) {
    kernel.required_sub_group_size = Number(*node, 0);
  }
  kernel.is_block = function.hasFnAttribute(kBlockAttribute);
  kernel.requires_uniform_groups =
      !kernel.is_block &&
      function.getFnAttribute("uniform-work-group-size").getValueAsString() != "false";
  return kernel;
}

}  // namespace cruller::frontend
