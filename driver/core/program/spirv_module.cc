#include "driver/core/program/spirv_module.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/program/spirv_words.h"
#include "driver/core/error.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::core {
namespace {

using program::SpirvInstruction;
using enum spv::Op;

// The second word of the header.
struct Version {
  uint8_t zero_low, minor_version, major_version, zero_high;
};

// Where the literal of an OpSpecConstant starts, after its type and its result.
constexpr size_t kValueWord = 3;

absl::Status Malformed(absl::string_view reason) { return Error(CL_INVALID_VALUE, reason); }

}  // namespace

absl::StatusOr<SpirvModule> SpirvModule::Read(std::string_view bytes) {
  if (bytes.size() % sizeof(uint32_t) != 0 ||
      bytes.size() < program::kSpirvHeaderWords * sizeof(uint32_t)) {
    return Malformed("the length is not that of a SPIR-V module");
  }
  SpirvModule module;
  module.bytes_ = bytes;
  std::vector<uint32_t>& words = module.words_;
  words.resize(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (words[0] != spv::MagicNumber) {
    for (uint32_t& word : words) word = __builtin_bswap32(word);
  }
  if (words[0] != spv::MagicNumber) return Malformed("the module is not SPIR-V");
  const auto version = std::bit_cast<Version>(words[1]);
  if (version.major_version != 1) return Malformed("the module's version of SPIR-V is unknown");
  module.minor_version_ = version.minor_version;
  RETURN_IF_ERROR(module.Scan());
  return module;
}

// A module decorates a constant, and declares its type, before it defines it.
absl::Status SpirvModule::Scan() {
  const auto instructions = program::SplitSpirv(words_);
  if (!instructions) return Malformed("an instruction of the module is cut short");
  std::map<uint32_t, uint32_t> specialization_ids, type_bytes;  // By result.
  bool is_for_opencl = false, is_in_function = false;
  for (const SpirvInstruction& in : *instructions) {
    const auto define = [&](size_t size_bytes) {
      const auto id = specialization_ids.find(in[1]);
      if (id == specialization_ids.end()) return;
      constants_.insert({id->second, {size_t(in.words.data() - words_.data()), size_bytes}});
    };
    switch (in.opcode()) {
      case OpMemoryModel:
        is_for_opencl = spv::AddressingModel(in[0]) == spv::AddressingModel::Physical64 &&
                        spv::MemoryModel(in[1]) == spv::MemoryModel::OpenCL;
        break;
      case OpDecorate:
        if (spv::Decoration(in[1]) == spv::Decoration::SpecId) specialization_ids[in[0]] = in[2];
        break;
      case OpGroupDecorate:
        if (const auto id = specialization_ids.find(in[0]); id != specialization_ids.end()) {
          for (size_t i = 1; i < in.operand_count(); ++i) specialization_ids[in[i]] = id->second;
        }
        break;
      case OpTypeInt:
      case OpTypeFloat:
        type_bytes[in[0]] = in[1] / 8;
        break;
      case OpSpecConstantTrue:
      case OpSpecConstantFalse:
        define(sizeof(cl_uchar));
        break;
      case OpSpecConstant:
        if (in.words.size() != kValueWord + CeilDiv(type_bytes[in[0]], sizeof(uint32_t))) {
          return Malformed("a specialization constant does not fit its type");
        }
        define(type_bytes[in[0]]);
        break;
      case OpFunction:
      case OpFunctionEnd:
        is_in_function = in.opcode() == OpFunction;
        break;
      default:
        break;
    }
  }
  if (is_in_function) return Malformed("the module ends inside a function");
  if (!is_for_opencl) return Malformed("the module is not for OpenCL with 64-bit addresses");
  return absl::OkStatus();
}

absl::Status SpirvModule::Specialize(uint32_t id, size_t size_bytes, const void* value) {
  const auto [first, last] = constants_.equal_range(id);
  if (first == last) return Error(CL_INVALID_SPEC_ID, "the module has no such constant");
  if (!value || std::any_of(first, last, [&](const auto& entry) {
        return entry.second.size_bytes != size_bytes;
      })) {
    return Error(CL_INVALID_VALUE, "the value is null, or not of the constant's size");
  }
  for (auto entry = first; entry != last; ++entry) {
    uint32_t* const start = &words_[entry->second.position];
    const size_t word_count = *start >> spv::WordCountShift;
    if (*start == SpirvInstruction::Lead(OpSpecConstant, word_count)) {
      std::fill(start + kValueWord, start + word_count, 0);
      std::memcpy(start + kValueWord, value, size_bytes);
    } else {
      const bool is_true = *static_cast<const cl_uchar*>(value) != 0;
      *start =
          SpirvInstruction::Lead(is_true ? OpSpecConstantTrue : OpSpecConstantFalse, word_count);
    }
  }
  return absl::OkStatus();
}

std::string SpirvModule::Specialized() const {
  return {reinterpret_cast<const char*>(words_.data()), bytes_.size()};
}

}  // namespace cruller::core
