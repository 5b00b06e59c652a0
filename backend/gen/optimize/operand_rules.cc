// The forms of operand that each instruction takes, and the pass that establishes them.
#include "backend/gen/optimize/operand_rules.h"

#include <algorithm>
#include <map>
#include <utility>

#include "backend/gen/mir/builder.h"
#include "backend/gen/optimize/passes.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;

// More would crowd out values that cannot be remade with one instruction.
constexpr size_t kMostConstantsKept = 32;

Condition Swapped(Condition condition) {
  using enum Condition;
  if (condition == kLess) return kGreater;
  if (condition == kGreater) return kLess;
  if (condition == kLessEqual) return kGreaterEqual;
  return condition == kGreaterEqual ? kLessEqual : condition;
}

bool CanSwapSources(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  return opcode == kAdd || opcode == kMul || opcode == kAnd || opcode == kOr || opcode == kXor ||
         opcode == kCmp || opcode == kSel;
}

int WidestSourceBytes(const Instruction& instruction) {
  int bytes = 0;
  for (const Operand& source : instruction.sources) bytes = std::max(bytes, source.type_bytes());
  return bytes;
}

bool Has64BitOperand(const Instruction& instruction) {
  return instruction.dst.type_bytes() == 8 || WidestSourceBytes(instruction) == 8;
}

bool AcceptsImmediate(const Instruction& instruction, size_t index) {
  if (instruction.opcode == kMov) return true;
  return instruction.opcode != kMad && instruction.opcode != kMath &&
         index + 1 == instruction.sources.size() && instruction.sources[index].type_bytes() < 8;
}

// Whether an integer source narrower than the result gives what its extension would.
bool AcceptsNarrow(const Instruction& instruction, size_t index) {
  const int result_bytes = instruction.dst.type_bytes();
  const bool has_full_source = WidestSourceBytes(instruction) == result_bytes;
  switch (instruction.opcode) {
    case kMov:
    case kShl:
      return true;
    case kShr:
    case kAsr:
      return index == 1;
    case kAdd:
      return has_full_source || result_bytes == 4;
    case kAnd:
    case kOr:
    case kXor:
    case kSel:
    case kCmp:
      return has_full_source;
    case kMul:
      if (result_bytes == 8) return instruction.sources[index].type_bytes() == 4;
      return instruction.sources[1].type_bytes() == 2;
    default:
      return false;
  }
}

// A row of elements with no gaps, or where allowed one for all lanes.
bool IsPacked(const Operand& source, bool may_be_uniform) {
  if (source.is_uniform()) return may_be_uniform;
  return source.stride_bytes == source.type_bytes();
}

// On the low-power parts, each lane's operands must lie in the same qword of their registers.
bool NeedsQwordLanes(const Function& function, const Instruction& instruction) {
  return function.gen->isa.restricts_wide_regions && Has64BitOperand(instruction);
}

// Whether it must start a register, as the accumulator and an Align1 `mad` need.
bool NeedsAlignedScalar(const Function& function, const Instruction& instruction) {
  const isa::InstructionSet& set = function.gen->isa;
  return instruction.dst.is_uniform() &&
         ((instruction.multiplies_dwords() && !set.has_dword_multiply) ||
          (instruction.Is(kMad) && set.has_align1_three_source));
}

bool NeedsSpreadHalves(const Function& function, const Instruction& instruction) {
  return !function.gen->isa.has_mixed_floats && instruction.Is(kMov) &&
         instruction.dst.type == kHF && instruction.dst.stride_bytes == 2 &&
         instruction.sources[0].type == kF;
}

// Three-source instructions cannot repeat a double, and their rows start at an oword or a register.
bool SuitsMad(const isa::InstructionSet& set, const Operand& source, size_t index) {
  const bool is_rigid = source.type == kHF && !set.has_half_mad_regions;
  const bool starts_register = is_rigid || (index == 2 && set.has_align1_three_source);
  return IsPacked(source, source.type != kDF && !is_rigid) &&
         (source.is_uniform() ||
          source.offset_bytes % (starts_register ? kRegisterBytes : hardware::kOwordBytes) == 0);
}

class Legalizer {
 public:
  explicit Legalizer(Function& function) : function_(function), builder_(function, code_) {}

  void Run() {
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      EnterBlock(block);
      for (Instruction& instruction : function_.blocks[block].instructions) {
        Canonicalize(instruction);
        for (size_t i = 0; i < instruction.sources.size(); ++i) {
          if (instruction.sources[i].is_immediate() && !AcceptsSource(function_, instruction, i)) {
            instruction.sources[i] = Constant(instruction.sources[i]);
          }
          if (!AcceptsSource(function_, instruction, i)) {
            instruction.sources[i] = Copy(instruction, instruction.sources[i]);
          }
        }
        Append(std::move(instruction));
      }
      function_.blocks[block].instructions = std::exchange(code_, {});
    }
  }

 private:
  struct KnownConstant {
    Operand scalar;
    BlockId block;
  };
  using Constants = std::map<std::pair<uint64_t, int>, KnownConstant>;

  // The last block that every path to both goes through.
  BlockId CommonDominator(BlockId a, BlockId b) const {
    while (a != b) (a > b ? a : b) = dominators_[std::max(a, b)];
    return a;
  }

  void EnterBlock(BlockId block) {
    const FlowNode& node = function_.flow.nodes[block];
    BlockId dominator = node.predecessors.empty() ? 0 : node.predecessors[0];
    for (const BlockId from : node.predecessors) {
      if (from < block) dominator = CommonDominator(dominator, from);
    }
    dominators_.push_back(dominator);
    // The others dominated the last block, so they dominate this one if they are early enough.
    const BlockId shared = block == 0 ? 0 : CommonDominator(dominator, block - 1);
    std::erase_if(block_constants_, [&](const auto& entry) { return entry.second.block > shared; });
    if (block_constants_.size() > kMostConstantsKept) block_constants_.clear();
    if (node.loop_depth == 0) {
      preheader_ = kNone;
    } else if (node.loop_depth == 1 && function_.flow.loops[node.loop].header == block) {
      preheader_ = node.predecessors[0];
      loop_constants_.clear();
      block_constants_.clear();
    }
  }

  // A scalar that holds the immediate, set ahead of the outermost loop if there is room.
  Operand Constant(const Operand& immediate) {
    const std::pair key = {immediate.bits, immediate.type_bytes()};
    const bool hoist = preheader_ != kNone && (loop_constants_.contains(key) ||
                                               loop_constants_.size() < kMostConstantsKept);
    const auto [entry, is_new] = (hoist ? loop_constants_ : block_constants_).try_emplace(key);
    if (is_new) {
      Builder builder(function_, hoist ? function_.blocks[preheader_].instructions : code_);
      const Type type = IntegerType(immediate.type_bytes(), false);
      const BlockId block = dominators_.size() - 1;
      entry->second = {builder.Compute(kMov, type, {immediate.As(type)}), block};
    }
    return entry->second.scalar.As(immediate.type);
  }

  // By way of another variable, if the instruction cannot write its own.
  void Append(Instruction instruction) {
    const Operand dst = instruction.dst;
    if (NeedsAlignedScalar(function_, instruction)) {
      instruction.dst = FieldOf(builder_.NewBlock(1).variable, 0, dst.type);
    } else if (NeedsSpreadHalves(function_, instruction)) {
      instruction.dst = builder_.NewValue(kHF, false, 4);
    }
    const Operand written = code_.emplace_back(std::move(instruction)).dst;
    const Type type = IntegerType(dst.type_bytes(), false);
    if (written != dst) builder_.Emit(kMov, dst.As(type), {written.As(type)});
  }

  Operand Copy(const Instruction& reader, Operand source) {
    const bool negate = std::exchange(source.negate, false);
    const bool absolute = std::exchange(source.absolute, false);
    const bool is_float = isa::IsFloat(source.type);
    const Type type = IntegerType(std::max(is_float ? 2 : 4, source.type_bytes()),
                                  isa::IsSignedInteger(source.type));
    Operand copy =
        builder_.NewValue(type, reader.lanes == 1, NeedsQwordLanes(function_, reader) ? 8 : 2);
    builder_.Emit(kMov, copy, {is_float ? source.As(type) : source});
    if (is_float) copy.type = source.type;
    copy.negate = negate;
    copy.absolute = absolute;
    return copy;
  }

  Function& function_;
  std::vector<Instruction> code_;
  Builder builder_;
  std::vector<BlockId> dominators_;  // The immediate one of each block so far.
  BlockId preheader_ = kNone;
  Constants loop_constants_;
  Constants block_constants_;
};

}  // namespace

void Canonicalize(Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::kAlu || instruction.sources.size() != 2) return;
  Operand& first = instruction.sources[0];
  Operand& second = instruction.sources[1];
  bool swap = first.is_immediate() && !second.is_immediate();
  if (instruction.opcode == kMul && first.type_bytes() != second.type_bytes() &&
      !second.is_immediate()) {
    swap = first.type_bytes() == 2;  // The word goes second.
  }
  if (swap && CanSwapSources(instruction)) {
    std::swap(first, second);
    if (instruction.opcode == kCmp) instruction.condition = Swapped(instruction.condition);
    if (instruction.predicated && instruction.opcode == kSel) instruction.invert_predicate ^= true;
  }
  if (second.is_immediate() && (second.type == kQ || second.type == kUQ)) {
    if (second.type == kQ && IntegerValue(second.As(kD)) == IntegerValue(second)) {
      second = second.As(kD);
    } else if (second.As(kUD).bits == second.bits) {
      second = second.As(kUD);
    }
  }
}

bool AcceptsSource(const Function& function, const Instruction& instruction, size_t index) {
  const Operand& source = instruction.sources[index];
  if (source.block_bytes != 0 || source.kind == Operand::Kind::kNull) return true;
  if (instruction.kind == Instruction::Kind::kPhi) {
    return !source.has_modifier() && source.type_bytes() == instruction.dst.type_bytes();
  }
  if (instruction.is_exact()) return IsPacked(source, false) && !source.has_modifier();
  if (source.is_immediate() && !AcceptsImmediate(instruction, index)) return false;
  // Only a move of bytes may write packed ones, and no immediate is a byte.
  if (source.is_immediate() && instruction.dst.stride_bytes == 1) return false;
  const isa::InstructionSet& set = function.gen->isa;
  if (source.type_bytes() == 1 &&
      (Has64BitOperand(instruction) || (index > 0 && !set.has_byte_second_source)))
    return false;
  if (!set.has_dword_multiply && instruction.multiplies_dwords() && source.has_modifier())
    return false;
  if ((instruction.Is(kRol) || instruction.Is(kRor)) && source.has_modifier()) return false;
  if (source.type_bytes() < instruction.dst.type_bytes() && !AcceptsNarrow(instruction, index)) {
    return false;
  }
  // A narrow result's stride is that of the widest source, and it keeps a dword for each lane.
  if (instruction.saturate && instruction.dst.type_bytes() < 4) {
    if (WidestSourceBytes(instruction) != 4) return false;
  }
  if (instruction.opcode == kMad) return SuitsMad(set, source, index);
  if (instruction.opcode == kMath) return IsPacked(source, true);
  if (NeedsQwordLanes(function, instruction) && !source.is_uniform()) {
    return source.stride_bytes == 8 && source.offset_bytes % kRegisterBytes == 0;
  }
  return true;
}

void LegalizeOperands(Function& function) { Legalizer(function).Run(); }

}  // namespace cruller::gen
