#include "backend/program/consistency.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "backend/program/image_bindings.h"
#include "backend/program/slots.h"

namespace cruller::program {
namespace {

bool IsKind(const Kernel& kernel, uint32_t argument, ArgumentKind kind) {
  return argument < kernel.arguments.size() && kernel.arguments[argument].kind == kind;
}

bool IsValid(const Argument& argument) {
  return argument.kind <= ArgumentKind::kQueue && argument.geometry <= Geometry::k3d &&
         argument.access <= Access::kReadWrite;
}

bool HasValidIndex(const Kernel& kernel, const Slot& slot) {
  using enum SlotKind;
  switch (slot.kind) {
    case kValue:
      return IsKind(kernel, slot.index, ArgumentKind::kValue);
    case kAddress:
      return IsKind(kernel, slot.index, ArgumentKind::kGlobal) ||
             IsKind(kernel, slot.index, ArgumentKind::kConstant) ||
             IsKind(kernel, slot.index, ArgumentKind::kPipe) ||
             IsKind(kernel, slot.index, ArgumentKind::kQueue) ||
             IsKind(kernel, slot.index, ArgumentKind::kImage);
    case kLocalOffset:
      return IsKind(kernel, slot.index, ArgumentKind::kLocal);
    case kSamplerBits:
      return IsKind(kernel, slot.index, ArgumentKind::kSampler);
    case kImageExtentX:
    case kImageExtentY:
    case kImageExtentZ:
    case kImageChannelOrder:
    case kImageChannelType:
    case kImageRowPitch:
    case kImageGeometry:
      return IsKind(kernel, slot.index, ArgumentKind::kImage);
    case kGlobalOffset:
    case kGlobalSize:
    case kGroupCount:
    case kLocalSize:
    case kEnqueuedLocalSize:
    case kGroupOffset:
      return slot.index < 3;
    case kWorkDimensions:
    case kProgramData:
    case kPrintfBuffer:
    case kEnqueueLog:
      return true;
    case kTextureObject:
      return slot.index < kernel.pairs.size();
    case kSurfaceObject:
      return slot.index < kernel.images.size();
  }
  return false;
}

bool IsValid(const Kernel& kernel, const Slot& slot) {
  return HasValidIndex(kernel, slot) &&
         slot.size_bytes == SlotBytes(kernel, slot.kind, slot.index) &&
         uint64_t{slot.offset_bytes} + slot.size_bytes <= kernel.argument_block_bytes;
}

bool IsValid(const Kernel& kernel, const ImageBinding& image) {
  return IsKind(kernel, image.argument, ArgumentKind::kImage) &&
         (image.access == Access::kRead || image.access == Access::kWrite) &&
         image.raw_block_bytes <= kMediaBlockBytes && std::popcount(image.raw_block_bytes) <= 1;
}

bool IsValid(const Kernel& kernel, const SamplerBinding& sampler) {
  return sampler.is_literal || IsKind(kernel, sampler.value, ArgumentKind::kSampler);
}

bool IsValid(const Kernel& kernel, const ImageSamplerPair& pair) {
  return pair.image < kernel.images.size() && pair.sampler < kernel.samplers.size();
}

bool IsValid(const PrintfArgument& argument) {
  return argument.element_count == 0 ||
         (argument.element_count <= 16 && argument.element_bytes <= 8 &&
          std::has_single_bit(argument.element_bytes));
}

// These two give the name of the first wrong part, or null.
const char* FindFault(const Kernel& kernel, Target target, const std::string& code, uint32_t width,
                      const std::vector<SourceLine>& lines) {
  for (const SourceLine& line : lines) {
    if (line.code_offset_bytes > code.size() ||
        (line.line != 0 && line.file >= kernel.source_files.size())) {
      return "source line";
    }
  }
  if (std::ranges::count(Describe(target).sub_group_sizes, width) == 0) return "SIMD width";
  if (kernel.required_sub_group_size != 0 && kernel.required_sub_group_size != width) {
    return "sub-group size";
  }
  return code.empty() ? "code section" : nullptr;
}

const char* FindFault(const Kernel& kernel, Target target) {
  const auto all_valid = [&](const auto& parts) {
    return std::ranges::all_of(parts, [&](const auto& part) { return IsValid(kernel, part); });
  };
  for (const Argument& argument : kernel.arguments) {
    if (!IsValid(argument)) return "argument";
  }
  for (size_t i = 0; kernel.is_block && i < std::max<size_t>(kernel.arguments.size(), 1); ++i) {
    if (!IsKind(kernel, i, i == 0 ? ArgumentKind::kGlobal : ArgumentKind::kLocal)) return "block";
  }
  if (!all_valid(kernel.slots)) return "slot";
  if (!all_valid(kernel.images)) return "image binding";
  if (!all_valid(kernel.samplers)) return "sampler binding";
  if (!all_valid(kernel.pairs)) return "image and sampler pair";
  for (const uint32_t buffer : kernel.bound_buffers) {
    if (buffer != kProgramDataBuffer && !IsKind(kernel, buffer, ArgumentKind::kGlobal) &&
        !IsKind(kernel, buffer, ArgumentKind::kConstant)) {
      return "buffer binding";
    }
  }
  const char* fault = FindFault(kernel, target, kernel.code, kernel.simd_width, kernel.lines);
  if (fault != nullptr || kernel.bound_buffers.empty()) return fault;
  const GeneralCode& general = kernel.general;
  return FindFault(kernel, target, general.code, general.simd_width, general.lines);
}

absl::Status Invalid(const std::string& part) {
  return absl::InvalidArgumentError(absl::StrCat("the program has an invalid ", part));
}

}  // namespace

absl::Status CheckConsistency(const Program& program) {
  if (static_cast<size_t>(program.target) >= std::size(kTargets)) return Invalid("target");
  if (program.kind > ProgramKind::kExecutable) return Invalid("kind");
  for (const Kernel& kernel : program.kernels) {
    if (const char* part = FindFault(kernel, program.target)) {
      return Invalid(absl::StrCat(part, " in kernel ", kernel.name));
    }
  }
  for (const uint64_t offset : program.data_pointers) {
    if (offset > program.data.size() || program.data.size() - offset < sizeof(uint64_t)) {
      return Invalid("pointer in its data");
    }
  }
  for (const PrintfFormat& format : program.printf_formats) {
    for (const PrintfArgument& argument : format.arguments) {
      if (!IsValid(argument)) return Invalid("printf argument");
    }
  }
  return absl::OkStatus();
}

}  // namespace cruller::program
