// Replaces the instructions that some translator lacks, or gets wrong in some forms. The module may
// be invalid, and then so may the result.
#include <spirv/unified1/OpenCL.std.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "backend/program/spirv_words.h"
#include "backend/spirv/steps.h"

namespace cruller::spirv {
namespace {

using program::SpirvInstruction;
using spv::Op;
using enum spv::Op;
using Id = uint32_t;
using Words = std::vector<uint32_t>;

constexpr size_t kBoundWord = 3;
constexpr uint32_t kMaxLanes = 16;
// A copy of nested arrays is made element by element.
constexpr size_t kMaxWordsForOneInstruction = 1 << 20;

void Append(Words& words, Op opcode, const Words& operands) {
  words.push_back(SpirvInstruction::Lead(opcode, operands.size() + 1));
  words.insert(words.end(), operands.begin(), operands.end());
}

class Rewriter {
 public:
  explicit Rewriter(const Words& module)
      : preamble_(module.begin(), module.begin() + program::kSpirvHeaderWords),
        next_id_(module[kBoundWord]) {}

  void Define(SpirvInstruction instruction) {
    bool has_result = false, has_type = false;
    spv::HasResultAndType(instruction.opcode(), &has_result, &has_type);
    if (has_result) definitions_[instruction[has_type]] = instruction;
    if (instruction.opcode() == OpLabel) block_ = instruction[0];
    if (instruction.opcode() == OpSwitch || instruction.opcode() == OpBranchConditional) {
      CountEdges(instruction);
    }
    if (has_type) types_[instruction[1]] = instruction[0];
    if (instruction.opcode() == OpTypeBool || instruction.opcode() == OpTypeInt ||
        instruction.opcode() == OpTypeVector) {
      Words key = {uint32_t(instruction.opcode())};
      for (size_t i = 1; i < instruction.operand_count(); ++i) key.push_back(instruction[i]);
      declared_types_[key] = instruction[0];
    }
  }

  // Returns false if the replacement would be too long.
  bool Add(SpirvInstruction instruction) {
    if (instruction.opcode() == OpMemoryModel) section_ = &declarations_;
    if (instruction.opcode() == OpFunction) section_ = &functions_;
    if (instruction.opcode() == OpLabel) block_ = instruction[0];
    limit_ = functions_.size() + kMaxWordsForOneInstruction;
    if (!Replace(instruction)) {
      section_->insert(section_->end(), instruction.words.begin(), instruction.words.end());
    }
    return functions_.size() < limit_;
  }

  std::string Finish() {
    preamble_[kBoundWord] = next_id_;
    std::string bytes;
    for (const Words* words : {&preamble_, &declarations_, &functions_}) {
      bytes.append(reinterpret_cast<const char*>(words->data()), words->size() * sizeof(uint32_t));
    }
    return bytes;
  }

 private:
  bool Replace(SpirvInstruction in) {
    const Id type = in[0], result = in[1], a = in[2], b = in[3];
    const auto define = [&](Id value) { Append(*section_, OpCopyObject, {type, result, value}); };
    switch (in.opcode()) {
      case OpNop:
      case OpSourceContinued:
      case OpNoLine:
      case OpDecorateString:
      case OpMemberDecorateString:
        break;
      // Work-items that all wait have all arrived.
      case OpControlBarrierArriveINTEL:
        Append(*section_, OpMemoryBarrier, {in[1], in[2]});
        break;
      case OpControlBarrierWaitINTEL:
        Append(*section_, OpControlBarrier, {in[0], in[1], in[2]});
        break;
      case OpCapability:
        return spv::Capability(in[0]) == spv::Capability::SplitBarrierINTEL;
      case OpExtension:
        return in.String(0) == "SPV_INTEL_split_barrier";
      case OpDecorateId:
        if (spv::Decoration(in[1]) != spv::Decoration::AlignmentId) break;
        Append(*section_, OpDecorate,
               {in[0], uint32_t(spv::Decoration::Alignment), Literal(in[2])});
        break;
      case OpExecutionModeId:
        SetModeFromConstants(in);
        break;
      case OpConstantNull:
        return DefineScalarZero(type, result);
      case OpPhi:
        RepeatForEachEdge(in);
        break;
      case OpCompositeConstruct: {
        Words parts(in.words.begin(), in.words.end());
        parts.erase(parts.begin(), parts.begin() + std::min<size_t>(parts.size(), 3));
        define(Construct(type, parts));
        break;
      }
      case OpCompositeExtract:
        if (in.operand_count() <= 4) return false;
        define(Descend(a, in.words.subspan(4)).back().value);
        break;
      case OpCompositeInsert:
        if (in.operand_count() <= 5) return false;
        define(InsertDeep(a, b, in.words.subspan(5)));
        break;
      case OpVectorShuffle:
        if (types_[a] == types_[b] || in.operand_count() < 4) return false;
        define(Shuffle(type, a, b, in.words.subspan(5)));
        break;
      case OpBitcast:
        if (IsPointer(type) == IsPointer(types_[a])) return false;
        define(IsPointer(type) ? Emit(OpConvertUToPtr, type, {Bitcast(Long(), types_[a], a)})
                               : Bitcast(type, Long(), Address(a)));
        break;
      case OpCopyMemory:
      case OpCopyMemorySized:
        CopyMemory(in);
        break;
      case OpCopyLogical:
        define(CopyLogical(type, {types_[a], a}));
        break;
      case OpImage:
        if (definitions_[a].opcode() != OpSampledImage) return false;
        define(definitions_[a][2]);
        break;
      case OpPtrEqual:
      case OpPtrNotEqual:
        define(Emit(in.opcode() == OpPtrEqual ? OpIEqual : OpINotEqual, type,
                    {Address(a), Address(b)}));
        break;
      case OpPtrDiff: {
        const Id bytes = Emit(OpISub, Long(), {Address(a), Address(b)});
        define(FromLong(type, Emit(OpSDiv, Long(), {bytes, SizeOfPointee(a)})));
        break;
      }
      case OpSizeOf:
        define(FromLong(type, SizeOfPointee(a)));
        break;
      case OpIAddCarry:
      case OpISubBorrow:
      case OpUMulExtended:
      case OpSMulExtended:
        define(Construct(type, TwoHalves(in.opcode(), types_[a], a, b)));
        break;
      default:
        return false;
    }
    return true;
  }

  Id Emit(Op opcode, Id type, Words operands) {
    operands.insert(operands.begin(), {type, next_id_});
    Append(*section_, opcode, operands);
    return next_id_++;
  }

  Id Type(Op opcode, const Words& operands) {
    Words key = {uint32_t(opcode)};
    key.insert(key.end(), operands.begin(), operands.end());
    const auto [entry, is_new] = declared_types_.try_emplace(key, next_id_);
    if (!is_new) return entry->second;
    key[0] = next_id_;
    Append(declarations_, opcode, key);
    return next_id_++;
  }

  Id Long() { return Type(OpTypeInt, {64, 0}); }

  Id Zero(Id type) {
    if (!DefineScalarZero(type, next_id_)) Append(declarations_, OpConstantNull, {type, next_id_});
    return next_id_++;
  }

  bool DefineScalarZero(Id type, Id result) {
    const SpirvInstruction definition = definitions_[type];
    if (definition.opcode() == OpTypeBool) {
      Append(declarations_, OpConstantFalse, {type, result});
    } else if (definition.opcode() == OpTypeInt || definition.opcode() == OpTypeFloat) {
      Append(declarations_, OpConstant,
             definition[1] > 32 ? Words{type, result, 0, 0} : Words{type, result, 0});
    } else {
      return false;
    }
    return true;
  }

  uint32_t Literal(Id constant) { return definitions_[constant][2]; }
  bool IsPointer(Id type) { return definitions_[type].opcode() == OpTypePointer; }
  Id Bitcast(Id type, Id from, Id value) {
    return type == from ? value : Emit(OpBitcast, type, {value});
  }

  Id One(Id type) { return Emit(OpSNegate, type, {Emit(OpNot, type, {Zero(type)})}); }
  Id Address(Id pointer) { return Emit(OpConvertPtrToU, Long(), {pointer}); }
  Id FromLong(Id type, Id value) {
    return type == Long() ? value : Emit(OpSConvert, type, {value});
  }

  Id SizeOfPointee(Id pointer) {
    const Id next = Emit(OpPtrAccessChain, types_[pointer], {pointer, One(Long())});
    return Emit(OpISub, Long(), {Address(next), Address(pointer)});
  }

  // Since SPIR-V 1.4 the source may have memory operands of its own, after the target's.
  void CopyMemory(SpirvInstruction in) {
    const Id target = in[0], source = in[1];
    const bool is_sized = in.opcode() == OpCopyMemorySized;
    size_t next = is_sized ? 3 : 2;
    const auto take_access = [&] {
      Words access = {in[next++]};
      if (access[0] & uint32_t(spv::MemoryAccessMask::Aligned)) access.push_back(in[next++]);
      return access;
    };
    Words write = take_access();
    Words read = next < in.operand_count() ? take_access() : write;
    if (is_sized) {
      Words operands = {target, source, in[2]};
      if (read == write) {
        operands.insert(operands.end(), write.begin(), write.end());
      } else {
        operands.push_back((read[0] | write[0]) & uint32_t(spv::MemoryAccessMask::Volatile));
      }
      return Append(*section_, OpCopyMemorySized, operands);
    }
    read.insert(read.begin(), source);
    write.insert(write.begin(), {target, Emit(OpLoad, definitions_[types_[source]][2], read)});
    Append(*section_, OpStore, write);
  }

  // The other such modes are hints.
  void SetModeFromConstants(SpirvInstruction in) {
    using enum spv::ExecutionMode;
    const auto mode = spv::ExecutionMode(in[1]);
    if (mode != LocalSizeId && mode != LocalSizeHintId) return;
    Append(*section_, OpExecutionMode,
           {in[0], uint32_t(mode == LocalSizeId ? LocalSize : LocalSizeHint), Literal(in[2]),
            Literal(in[3]), Literal(in[4])});
  }

  void CountEdges(SpirvInstruction in) {
    ++edge_counts_[{block_, in[1]}];
    if (in.opcode() == OpBranchConditional) {
      ++edge_counts_[{block_, in[2]}];
      return;
    }
    const size_t case_words = definitions_[types_[in[0]]][1] > 32 ? 3 : 2;
    for (size_t i = 1 + case_words; i < in.operand_count(); i += case_words) {
      ++edge_counts_[{block_, in[i]}];
    }
  }

  // SPIR-V names a predecessor once, and LLVM once for each of its branches to the block.
  void RepeatForEachEdge(SpirvInstruction phi) {
    Words operands = {phi[0], phi[1]};
    std::set<Id> seen;
    for (size_t i = 2; i < phi.operand_count(); i += 2) {
      const Id value = phi[i], predecessor = phi[i + 1];
      if (!seen.insert(predecessor).second) continue;
      for (int edges = std::max(edge_counts_[{predecessor, block_}], 1); edges > 0; --edges) {
        operands.insert(operands.end(), {value, predecessor});
      }
    }
    Append(*section_, OpPhi, operands);
  }

  struct Part {
    Id type, value;
  };

  Id TypeOfMember(Id type, uint32_t index) {
    const SpirvInstruction definition = definitions_[type];
    return definition[definition.opcode() == OpTypeStruct ? size_t{index} + 1 : 1];
  }

  Part Member(Part whole, uint32_t index) {
    const Id type = TypeOfMember(whole.type, index);
    return {type, Emit(OpCompositeExtract, type, {whole.value, index})};
  }

  // A vector may be made of shorter ones.
  Id Construct(Id type, const Words& parts) {
    const bool is_vector = definitions_[type].opcode() == OpTypeVector;
    Id whole = Zero(type);
    uint32_t index = 0;
    for (const Id part : parts) {
      const uint32_t lanes = is_vector ? LaneCount(types_[part]) : 0;
      for (uint32_t lane = 0; lane < std::max(lanes, 1u); ++lane) {
        const Id element = lanes == 0 ? part : Member({types_[part], part}, lane).value;
        whole = Emit(OpCompositeInsert, type, {element, whole, index++});
      }
    }
    return whole;
  }

  // 0 unless it is a vector.
  uint32_t LaneCount(Id type) {
    const SpirvInstruction definition = definitions_[type];
    return definition.opcode() == OpTypeVector ? std::min(definition[2], kMaxLanes) : 0;
  }

  // The composite, and the part that each index leads to.
  std::vector<Part> Descend(Id composite, std::span<const uint32_t> indices) {
    std::vector<Part> path = {{types_[composite], composite}};
    for (const uint32_t index : indices) path.push_back(Member(path.back(), index));
    return path;
  }

  Id InsertDeep(Id object, Id composite, std::span<const uint32_t> indices) {
    const std::vector<Part> path = Descend(composite, indices);
    for (size_t i = indices.size(); i-- > 0;) {
      object = Emit(OpCompositeInsert, path[i].type, {object, path[i].value, indices[i]});
    }
    return object;
  }

  Id Shuffle(Id type, Id a, Id b, std::span<const uint32_t> lanes) {
    constexpr uint32_t kAnyLane = UINT32_MAX;
    const uint32_t first_count = LaneCount(types_[a]);
    Words elements;
    for (uint32_t lane : lanes) {
      if (lane == kAnyLane) lane = 0;
      const Id from = lane < first_count ? a : b;
      elements.push_back(Member({types_[from], from}, from == a ? lane : lane - first_count).value);
    }
    return Construct(type, elements);
  }

  // The types differ, but have the same shape.
  Id CopyLogical(Id type, Part source) {
    const SpirvInstruction to = definitions_[type];
    const bool is_array = to.opcode() == OpTypeArray;
    if (type == source.type || (!is_array && to.opcode() != OpTypeStruct)) return source.value;
    const size_t count = is_array ? Literal(to[2]) : to.operand_count() - 1;
    Words parts;
    for (uint32_t i = 0; i < count && section_ == &functions_ && functions_.size() < limit_; ++i) {
      parts.push_back(CopyLogical(TypeOfMember(type, i), Member(source, i)));
    }
    return Construct(type, parts);
  }

  Words TwoHalves(Op opcode, Id type, Id a, Id b) {
    if (opcode == OpUMulExtended || opcode == OpSMulExtended) {
      const uint32_t high = opcode == OpUMulExtended ? OpenCLLIB::UMul_hi : OpenCLLIB::SMul_hi;
      return {Emit(OpIMul, type, {a, b}),
              Emit(OpExtInst, type, {OpenClInstructions(), high, a, b})};
    }
    Id truth = Type(OpTypeBool, {});
    if (LaneCount(type) != 0) truth = Type(OpTypeVector, {truth, LaneCount(type)});
    const bool adds = opcode == OpIAddCarry;
    const Id low = Emit(adds ? OpIAdd : OpISub, type, {a, b});
    const Id wraps = Emit(OpULessThan, truth, {adds ? low : a, b});
    return {low, Emit(OpSelect, type, {wraps, One(type), Zero(type)})};
  }

  Id OpenClInstructions() {
    constexpr char kName[12] = "OpenCL.std";
    if (opencl_instructions_ != 0) return opencl_instructions_;
    Words operands(1 + sizeof(kName) / sizeof(uint32_t));
    operands[0] = opencl_instructions_ = next_id_++;
    std::memcpy(&operands[1], kName, sizeof(kName));
    Append(preamble_, OpExtInstImport, operands);
    return opencl_instructions_;
  }

  Words preamble_, declarations_, functions_;
  Words* section_ = &preamble_;
  size_t limit_ = 0;
  Id next_id_;
  Id block_ = 0;
  Id opencl_instructions_ = 0;
  std::unordered_map<Id, SpirvInstruction> definitions_;
  std::unordered_map<Id, Id> types_;
  std::map<Words, Id> declared_types_;            // By opcode and operands.
  std::map<std::pair<Id, Id>, int> edge_counts_;  // By the blocks at their ends.
};

}  // namespace

absl::StatusOr<std::string> RewriteForTranslator(std::string_view module) {
  Words words(module.size() / sizeof(uint32_t));
  module.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint32_t));
  const auto instructions = program::SplitSpirv(words);
  if (!instructions) return absl::InvalidArgumentError("it is cut short");
  Rewriter rewriter(words);
  for (const SpirvInstruction instruction : *instructions) rewriter.Define(instruction);
  for (const SpirvInstruction instruction : *instructions) {
    if (!rewriter.Add(instruction)) return absl::InvalidArgumentError("OpCopyLogical is too large");
  }
  return rewriter.Finish();
}

}  // namespace cruller::spirv
