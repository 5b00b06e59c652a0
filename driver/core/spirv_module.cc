#include "driver/core/spirv_module.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "driver/core/error.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::core {
namespace {

constexpr uint32_t kMagicNumber = 0x07230203;
constexpr size_t kHeaderWords = 5;
constexpr uint32_t kPhysical64Addressing = 2;
constexpr uint32_t kOpenClMemoryModel = 2;
constexpr uint32_t kSpecIdDecoration = 1;

enum class Opcode : uint16_t {
  kMemoryModel = 14,
  kTypeInt = 21,
  kTypeFloat = 22,
  kSpecConstantTrue = 48,
  kSpecConstantFalse = 49,
  kSpecConstant = 50,
  kFunction = 54,
  kFunctionEnd = 56,
  kDecorate = 71,
  kGroupDecorate = 74,
};

// The first word of an instruction.
struct Lead {
  Opcode opcode;
  uint16_t word_count;
};

// The second word of the header.
struct Version {
  uint8_t zero_low, minor_version, major_version, zero_high;
};

// Where the literal of an OpSpecConstant starts, after its type and its result.
constexpr size_t kValueWord = 3;

absl::Status Malformed(absl::string_view reason) { return Error(CL_INVALID_VALUE, reason); }

}  // namespace

absl::StatusOr<SpirvModule> SpirvModule::Read(std::string_view bytes) {
  if (bytes.size() % sizeof(uint32_t) != 0 || bytes.size() < kHeaderWords * sizeof(uint32_t)) {
    return Malformed("the length is not that of a SPIR-V module");
  }
  SpirvModule module;
  module.bytes_ = bytes;
  std::vector<uint32_t>& words = module.words_;
  words.resize(bytes.size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (words[0] != kMagicNumber) {
    for (uint32_t& word : words) word = __builtin_bswap32(word);
  }
  if (words[0] != kMagicNumber) return Malformed("the module is not SPIR-V");
  const auto version = std::bit_cast<Version>(words[1]);
  if (version.major_version != 1 || version.minor_version > kLatestSpirvMinorVersion) {
    return Malformed("the module's version of SPIR-V is not in CL_DEVICE_IL_VERSION");
  }
  RETURN_IF_ERROR(module.Scan());
  return module;
}

// A module decorates a constant, and declares its type, before it defines it.
absl::Status SpirvModule::Scan() {
  std::map<uint32_t, uint32_t> specialization_ids, type_bytes;  // By result.
  bool is_for_opencl = false, is_in_function = false;
  for (size_t position = kHeaderWords; position < words_.size();) {
    const auto [opcode, word_count] = std::bit_cast<Lead>(words_[position]);
    if (word_count == 0 || word_count > words_.size() - position) {
      return Malformed("an instruction of the module is cut short");
    }
    const std::span operands = std::span(words_).subspan(position + 1, word_count - 1);
    const auto operand = [&](size_t index) {
      return index < operands.size() ? operands[index] : 0;
    };
    const auto define = [&](size_t size_bytes) {
      const auto id = specialization_ids.find(operand(1));
      if (id != specialization_ids.end()) constants_.insert({id->second, {position, size_bytes}});
    };
    switch (opcode) {
      case Opcode::kMemoryModel:
        is_for_opencl = operand(0) == kPhysical64Addressing && operand(1) == kOpenClMemoryModel;
        break;
      case Opcode::kDecorate:
        if (operand(1) == kSpecIdDecoration) specialization_ids[operand(0)] = operand(2);
        break;
      case Opcode::kGroupDecorate:
        if (const auto id = specialization_ids.find(operand(0)); id != specialization_ids.end()) {
          for (const uint32_t target : operands) specialization_ids[target] = id->second;
        }
        break;
      case Opcode::kTypeInt:
      case Opcode::kTypeFloat:
        type_bytes[operand(0)] = operand(1) / 8;
        break;
      case Opcode::kSpecConstantTrue:
      case Opcode::kSpecConstantFalse:
        define(sizeof(cl_uchar));
        break;
      case Opcode::kSpecConstant: {
        const size_t size_bytes = type_bytes[operand(0)];
        if (word_count != kValueWord + CeilDiv(size_bytes, sizeof(uint32_t))) {
          return Malformed("a specialization constant does not fit its type");
        }
        define(size_bytes);
        break;
      }
      case Opcode::kFunction:
      case Opcode::kFunctionEnd:
        is_in_function = opcode == Opcode::kFunction;
        break;
    }
    position += word_count;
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
    uint32_t* const instruction = &words_[entry->second.position];
    auto lead = std::bit_cast<Lead>(*instruction);
    if (lead.opcode == Opcode::kSpecConstant) {
      std::fill(instruction + kValueWord, instruction + lead.word_count, 0);
      std::memcpy(instruction + kValueWord, value, size_bytes);
    } else {
      const bool is_true = *static_cast<const cl_uchar*>(value) != 0;
      lead.opcode = is_true ? Opcode::kSpecConstantTrue : Opcode::kSpecConstantFalse;
      *instruction = std::bit_cast<uint32_t>(lead);
    }
  }
  return absl::OkStatus();
}

std::string SpirvModule::Specialized() const {
  return {reinterpret_cast<const char*>(words_.data()), bytes_.size()};
}

}  // namespace cruller::core
