// Instruction selection's walk over a kernel: its values, flags, choices and phis.
#include <utility>

#include "absl/strings/str_cat.h"
#include "backend/gen/select/select.h"
#include "backend/gen/select/selector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/PatternMatch.h"
#include "support/arithmetic.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using llvm::dyn_cast;
using llvm::Value;
using namespace llvm::PatternMatch;

unsigned MemberCount(const llvm::Type& type) {
  if (const auto* vector = dyn_cast<llvm::FixedVectorType>(&type)) return vector->getNumElements();
  return type.isArrayTy() ? type.getArrayNumElements() : type.getNumContainedTypes();
}

const llvm::Type& MemberType(const llvm::Type& type, unsigned index) {
  return *type.getContainedType(type.isStructTy() ? index : 0);
}

void AppendScalarTypes(const llvm::Type& type, llvm::SmallVectorImpl<const llvm::Type*>& types) {
  if (!type.isVectorTy() && !type.isAggregateType()) return types.push_back(&type);
  for (unsigned i = 0; i < MemberCount(type); ++i) AppendScalarTypes(MemberType(type, i), types);
}

llvm::SmallVector<const llvm::Type*, 4> ScalarTypes(const llvm::Type& type) {
  llvm::SmallVector<const llvm::Type*, 4> types;
  AppendScalarTypes(type, types);
  return types;
}

// How many scalars come before the member that `path` leads to.
size_t FirstScalar(const llvm::Type& type, llvm::ArrayRef<unsigned> path) {
  if (path.empty()) return 0;
  size_t count = FirstScalar(MemberType(type, path[0]), path.drop_front());
  for (unsigned i = 0; i < path[0]; ++i) count += ScalarTypes(MemberType(type, i)).size();
  return count;
}

uint64_t BitsOfConstant(const llvm::Constant& constant) {
  if (const auto* integer = dyn_cast<llvm::ConstantInt>(&constant)) return integer->getSExtValue();
  if (const auto* real = dyn_cast<llvm::ConstantFP>(&constant)) {
    return real->getValue().bitcastToAPInt().getZExtValue();
  }
  // The only expressions are casts between integers and pointers.
  if (const auto* cast = dyn_cast<llvm::ConstantExpr>(&constant)) {
    const llvm::Constant& source = *cast->getOperand(0);
    return BitsOfConstant(source) & llvm::maskTrailingOnes<uint64_t>(BitsOf(*source.getType()));
  }
  return 0;
}

Type RawType(const llvm::Type& scalar) { return BitsOf(scalar) > 32 ? kQ : kD; }

// For a value that is only moved.
Operand NewRawValue(Builder& builder, const llvm::Type& scalar, bool uniform) {
  return scalar.isHalfTy() && !uniform ? builder.NewValue(kUW, false, 2)
                                       : builder.NewValue(RawType(scalar), uniform);
}

bool HasQwords(const StructuredKernel& structured) {
  const auto is_wide = [](const Value* value) {
    const llvm::Type& scalar = *value->getType()->getScalarType();
    return scalar.isIntOrPtrTy() && !llvm::isa<llvm::Function>(value) && BitsOf(scalar) > 32;
  };
  return llvm::any_of(structured.blocks, [&](const llvm::BasicBlock* block) {
    return llvm::any_of(*block, [&](const llvm::Instruction& instruction) {
      // These only move their operands.
      if (llvm::isa<llvm::CastInst, llvm::ExtractElementInst, llvm::InsertElementInst>(instruction))
        return false;
      return llvm::any_of(instruction.operands(), is_wide);
    });
  });
}

bool HasOddInteger(const llvm::Instruction& instruction) {
  const auto is_odd = [](const Value* value) {
    const unsigned bits = value->getType()->getScalarSizeInBits();
    return bits > 1 && (bits < 8 || bits > 64 || !std::has_single_bit(bits));
  };
  return is_odd(&instruction) || llvm::any_of(instruction.operands(), is_odd);
}

}  // namespace

Selector::Selector(const StructuredKernel& structured, program::Kernel& kernel, uint32_t simd_width,
                   const hardware::GenInfo& gen)
    : structured_(structured),
      kernel_(kernel),
      function_{.simd_width = simd_width, .gen = &gen, .flow = structured.flow},
      prologue_(function_, prologue_code_),
      builder_(function_, prologue_code_),
      messages_(builder_, prologue_, structured.private_memory, kernel.is_checked) {
  function_.blocks.resize(structured.blocks.size());
  if (!gen.isa.has_qwords && HasQwords(structured)) flag_count_ = function_.last_flag();
  const uint32_t registers = program::GenRegistersPerLocalId(simd_width);
  for (uint32_t axis = 0; axis < local_ids_.size(); ++axis) {
    local_ids_[axis] =
        function_.Add({.size_bytes = registers * kRegisterBytes,
                       .fixed_register = program::kGenLocalIdRegister + axis * registers});
  }
  arguments_ = function_.Add({.fixed_register = program::GenArgumentRegister(simd_width)});
}

absl::StatusOr<Function> Selector::Run() {
  for (BlockId id = 0; id < function_.blocks.size(); ++id) {
    Block& block = function_.blocks[id];
    builder_.AppendTo(block.instructions);
    flags_ = {};
    tests_.clear();
    for (auto& extensions : extensions_) extensions.clear();
    for (const llvm::Instruction& instruction : *structured_.blocks[id]) {
      const Origin origin = OriginOf(instruction);
      const size_t first = block.instructions.size();
      if (instruction.isTerminator()) {
        block.branch_origin = origin;
      } else if (!SelectInstruction(instruction)) {
        std::string text;
        llvm::raw_string_ostream(text) << instruction;
        return absl::UnimplementedError(absl::StrCat("Gen has no code for", text));
      }
      for (Instruction& added : llvm::drop_begin(block.instructions, first)) added.origin = origin;
    }
    if (const FlowNode& node = function_.flow.nodes[id]; node.successors.size() == 2) {
      const Flag flag = FlagFor(
          llvm::cast<llvm::BranchInst>(structured_.blocks[id]->getTerminator())->getCondition(),
          node.parks[0] || node.parks[1]);
      block.flag = flag.index;
      block.invert_flag = flag.invert;
    }
  }
  for (BlockId id = 0; id < function_.blocks.size(); ++id) FillPhis(id);
  std::vector<Instruction>& entry = function_.blocks[0].instructions;
  entry.insert(entry.begin(), prologue_code_.begin(), prologue_code_.end());
  function_.variables[arguments_].size_bytes =
      AlignUp(kernel_.argument_block_bytes, kRegisterBytes);
  return std::move(function_);
}

Type Selector::TypeOf(const llvm::Type& scalar) {
  if (scalar.isHalfTy()) return kHF;
  if (scalar.isFloatTy()) return kF;
  return scalar.isDoubleTy() ? kDF : RawType(scalar);
}

Operands Selector::Scalars(const Value* value) {
  const auto* constant = dyn_cast<llvm::Constant>(value);
  if (constant == nullptr) return values_.find(value)->second;
  const llvm::Type& type = *value->getType();
  if (!type.isVectorTy() && !type.isAggregateType()) {
    return {Literal(RawType(type), BitsOfConstant(*constant))};
  }
  Operands scalars;
  for (unsigned i = 0; i < MemberCount(type); ++i) {
    for (const Operand& scalar : Scalars(constant->getAggregateElement(i))) {
      scalars.push_back(scalar);
    }
  }
  return scalars;
}

uint8_t Selector::TakeFlag(FlagContents contents) {
  const uint8_t index =
      std::exchange(next_flag_, (next_flag_ + function_.flag_words()) % flag_count_);
  flags_[index] = contents;
  return index;
}

Selector::Flag Selector::FlagFor(const Value* condition, bool for_all_lanes) {
  if (const Value* opposite = nullptr; match(condition, m_Not(m_Value(opposite)))) {
    const Flag flag = FlagFor(opposite, for_all_lanes);
    return {flag.index, !flag.invert};
  }
  for_all_lanes |= !Scalar(condition).is_uniform();
  for (uint8_t i = 0; i < kFlagCount; ++i) {
    if (flags_[i].condition == condition && (flags_[i].for_all_lanes || !for_all_lanes)) {
      return {i, false};
    }
  }
  if (const std::optional<Flag> flag = ChainTests(condition, for_all_lanes)) return *flag;
  return {AppendTest(condition, for_all_lanes, TakeFlag({condition, for_all_lanes})).flag, false};
}

Instruction& Selector::AppendTest(const Value* condition, bool for_all_lanes, uint8_t flag) {
  const Operand value = Scalar(condition);
  Instruction test = {.opcode = kCmp,
                      .condition = Condition::kNotEqual,
                      .dst = {.type = kD},
                      .sources = {value, Literal(kD, 0)}};
  if (const auto found = tests_.find(condition); found != tests_.end()) test = found->second;
  test.lanes = for_all_lanes ? function_.simd_width : 1;
  test.no_mask = value.is_uniform();
  test.dst = {.type = test.dst.type,
              .stride_bytes = static_cast<uint8_t>(for_all_lanes ? test.dst.type_bytes() : 0)};
  test.flag = flag;
  return builder_.Append(std::move(test));
}

Operand Selector::Compare(const Value* result, Condition condition, const Operand& a,
                          const Operand& b) {
  Instruction& test = builder_.Define(kCmp, a.type, {a, b});
  test.condition = condition;
  test.flag = TakeFlag({result, !test.dst.is_uniform()});
  tests_[result] = test;
  if (a.type == kHF) return builder_.Convert(kD, test.dst.As(kW));
  const Operand mask = test.dst.As(kD);
  return a.type_bytes() == 8 ? builder_.Compute(kMov, kD, {mask}) : mask;
}

Origin Selector::OriginOf(const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc();
  if (location == nullptr || location->getLine() == 0) return {};
  std::vector<std::string>& files = kernel_.source_files;
  const uint32_t file = llvm::find(files, location->getFilename()) - files.begin();
  if (file == files.size()) {
    files.push_back(location->getFilename().str());
    if (const std::optional<llvm::StringRef> text = location->getSource()) {
      kernel_.source_texts.resize(files.size());
      kernel_.source_texts.back() = *text;
    }
  }
  return {file, location->getLine()};
}

bool Selector::SelectInstruction(const llvm::Instruction& instruction) {
  if (HasOddInteger(instruction)) return false;
  std::optional<Operands> result;
  if (const auto* phi = dyn_cast<llvm::PHINode>(&instruction)) {
    SelectPhi(*phi);
    return true;
  }
  if (const auto operation = lowering::OperationOf(instruction)) {
    result = SelectOperation(llvm::cast<llvm::CallInst>(instruction), *operation);
  } else if (instruction.isAtomic()) {
    result = SelectAtomic(instruction);
  } else if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
    result = SelectAccess(instruction);
  } else if (const auto* choice = dyn_cast<llvm::SelectInst>(&instruction)) {
    result = SelectChoice(*choice);
  } else if (llvm::isa<llvm::FreezeInst>(instruction)) {
    result = Scalars(instruction.getOperand(0));
  } else if (llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst, llvm::ExtractValueInst,
                       llvm::InsertValueInst, llvm::ShuffleVectorInst>(instruction)) {
    if (Operands scalars = SelectMember(instruction); !scalars.empty()) result = std::move(scalars);
  } else if (!instruction.getType()->isVectorTy()) {
    if (const std::optional<Operand> scalar = SelectScalar(instruction)) result = {*scalar};
  }
  if (!result) return false;
  values_[&instruction] = *std::move(result);
  return true;
}

Operands Selector::SelectMember(const llvm::Instruction& instruction) {
  Operands whole = Scalars(instruction.getOperand(0));
  if (const auto* shuffle = dyn_cast<llvm::ShuffleVectorInst>(&instruction)) {
    llvm::append_range(whole, Scalars(shuffle->getOperand(1)));
    Operands chosen;
    for (int index : shuffle->getShuffleMask()) chosen.push_back(whole[std::max(index, 0)]);
    return chosen;
  }
  const llvm::Type& type = *instruction.getOperand(0)->getType();
  uint64_t first = 0;
  if (const auto* extract = dyn_cast<llvm::ExtractValueInst>(&instruction)) {
    first = FirstScalar(type, extract->getIndices());
  } else if (const auto* insert = dyn_cast<llvm::InsertValueInst>(&instruction)) {
    first = FirstScalar(type, insert->getIndices());
  } else if (!match(instruction.getOperand(instruction.getNumOperands() - 1),
                    m_ConstantInt(first)) ||
             first >= whole.size()) {
    return {};
  }
  if (llvm::isa<llvm::ExtractElementInst, llvm::ExtractValueInst>(instruction)) {
    return {whole.begin() + first,
            whole.begin() + first + ScalarTypes(*instruction.getType()).size()};
  }
  llvm::copy(Scalars(instruction.getOperand(1)), whole.begin() + first);
  return whole;
}

Operands Selector::SelectChoice(const llvm::SelectInst& choice) {
  if (match(&choice, m_LogicalAnd())) return {SelectLogic(choice, kAnd)};
  if (match(&choice, m_LogicalOr())) return {SelectLogic(choice, kOr)};
  const Operands a = Scalars(choice.getTrueValue());
  const Operands b = Scalars(choice.getFalseValue());
  const bool uniform_condition = Scalar(choice.getCondition()).is_uniform();
  Operands result;
  for (const auto [i, scalar] : llvm::enumerate(ScalarTypes(*choice.getType()))) {
    const bool uniform = uniform_condition && a[i].is_uniform() && b[i].is_uniform();
    const Flag flag = FlagFor(choice.getCondition(), !uniform);
    const Type type = result.emplace_back(NewRawValue(builder_, *scalar, uniform)).type;
    Instruction& sel = builder_.Emit(kSel, result.back(), {a[i].As(type), b[i].As(type)});
    sel.predicated = true;
    sel.flag = flag.index;
    sel.invert_predicate = flag.invert;
  }
  return result;
}

void Selector::SelectPhi(const llvm::PHINode& phi) {
  Operands& scalars = values_[&phi];
  for (const llvm::Type* type : ScalarTypes(*phi.getType())) {
    scalars.push_back(NewRawValue(builder_, *type, !structured_.varying.contains(&phi)));
    builder_.Emit(kMov, scalars.back(), {}).kind = Instruction::Kind::kPhi;
  }
}

void Selector::FillPhis(BlockId block) {
  Instruction* first = function_.blocks[block].instructions.data();
  for (const llvm::PHINode& phi : structured_.blocks[block]->phis()) {
    llvm::SmallDenseMap<const llvm::BasicBlock*, const Value*, 4> incoming;
    for (const llvm::Use& use : phi.incoming_values()) incoming[phi.getIncomingBlock(use)] = use;
    for (BlockId predecessor : function_.flow.nodes[block].predecessors) {
      const Value* value = incoming[structured_.blocks[predecessor]];
      const Operands scalars = Scalars(value);
      // A boolean that is neither true nor false could be read as both.
      const bool may_be_junk =
          llvm::isa<llvm::UndefValue>(value) && !value->getType()->isIntegerTy(1);
      for (size_t i = 0; i < scalars.size(); ++i) {
        first[i].sources.push_back(may_be_junk ? Operand{} : scalars[i].As(first[i].dst.type));
      }
    }
    first += values_[&phi].size();
  }
}

absl::StatusOr<Function> Select(const StructuredKernel& structured, program::Kernel& kernel,
                                uint32_t simd_width, const hardware::GenInfo& gen) {
  return Selector(structured, kernel, simd_width, gen).Run();
}

}  // namespace cruller::gen
