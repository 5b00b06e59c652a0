// Instruction selection for values, conditions and arithmetic.
#include <utility>

#include "absl/strings/str_cat.h"
#include "backend/gen/selector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "support/arithmetic.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using isa::MathFunction;
using llvm::dyn_cast;
using llvm::Value;
using Op = llvm::Instruction;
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

Condition ConditionOf(llvm::CmpInst::Predicate predicate) {
  using enum llvm::CmpInst::Predicate;
  switch (llvm::CmpInst::isIntPredicate(predicate) ? llvm::ICmpInst::getSignedPredicate(predicate)
                                                   : predicate) {
    case ICMP_EQ:
    case FCMP_OEQ:
      return Condition::kEqual;
    case ICMP_SGT:
    case FCMP_OGT:
      return Condition::kGreater;
    case ICMP_SGE:
    case FCMP_OGE:
      return Condition::kGreaterEqual;
    case ICMP_SLT:
    case FCMP_OLT:
      return Condition::kLess;
    case ICMP_SLE:
    case FCMP_OLE:
      return Condition::kLessEqual;
    default:
      return Condition::kNotEqual;
  }
}

Type RawType(const llvm::Type& scalar) { return BitsOf(scalar) > 32 ? kQ : kD; }

bool HasOddInteger(const llvm::Instruction& instruction) {
  const auto is_odd = [](const Value* value) {
    const unsigned bits = value->getType()->getScalarSizeInBits();
    return bits > 1 && (bits < 8 || bits > 64 || !std::has_single_bit(bits));
  };
  return is_odd(&instruction) || llvm::any_of(instruction.operands(), is_odd);
}

}  // namespace

Selector::Selector(const StructuredKernel& structured, program::Kernel& kernel, uint32_t simd_width,
                   bool low_power)
    : structured_(structured),
      kernel_(kernel),
      function_{.simd_width = simd_width, .low_power = low_power, .flow = structured.flow},
      prologue_(function_, prologue_code_),
      builder_(function_, prologue_code_),
      messages_(builder_, prologue_, kernel.private_bytes) {
  function_.blocks.resize(structured.blocks.size());
  for (uint32_t axis = 0; axis < local_ids_.size(); ++axis) {
    local_ids_[axis] = function_.Add(
        {.size_bytes = kRegisterBytes, .fixed_register = program::kGenLocalIdRegister + axis});
  }
  arguments_ = function_.Add({.fixed_register = program::kGenArgumentRegister});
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
    for (const Operand& scalar : Scalars(constant->getAggregateElement(i)))
      scalars.push_back(scalar);
  }
  return scalars;
}

Operand Selector::Extended(const Value* value, bool is_signed) {
  const unsigned bits = BitsOf(*value->getType());
  if (bits >= 32) return builder_.Extend(Scalar(value), bits, is_signed);
  const auto [entry, is_new] = extensions_[is_signed].try_emplace(value);
  if (is_new) entry->second = builder_.Extend(Scalar(value), bits, is_signed);
  return entry->second;
}

Operand Selector::LowBytes(const Value* value, int bytes) {
  const Value* whole = nullptr;
  uint64_t count = 0;
  const Type type = IntegerType(bytes, false);
  if (match(value, m_Shr(m_Value(whole), m_ConstantInt(count))) && count % (8 * bytes) == 0 &&
      count + 8 * bytes <= BitsOf(*value->getType())) {
    return Scalar(whole).As(type, count / 8);
  }
  return Scalar(value).As(type);
}

uint8_t Selector::TakeFlag(FlagContents contents) {
  const uint8_t index = std::exchange(next_flag_, (next_flag_ + 1) % kFlagCount);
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
  const Operand mask = test.dst.As(kD);
  return a.type_bytes() == 8 ? builder_.Compute(kMov, kD, {mask}) : mask;
}

Operand Selector::Extreme(Condition condition, const Operand& a, const Operand& b) {
  Instruction& choice = builder_.Define(kSel, a.type, {a, b});
  choice.condition = condition;
  return choice.dst;
}

Origin Selector::OriginOf(const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc();
  if (location == nullptr || location->getLine() == 0) return {};
  std::vector<std::string>& files = kernel_.source_files;
  const uint32_t file = llvm::find(files, location->getFilename()) - files.begin();
  if (file == files.size()) files.push_back(location->getFilename().str());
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
    const Type type = RawType(*scalar);
    const bool uniform = uniform_condition && a[i].is_uniform() && b[i].is_uniform();
    const Flag flag = FlagFor(choice.getCondition(), !uniform);
    result.push_back(builder_.NewValue(type, uniform));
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
    scalars.push_back(builder_.NewValue(RawType(*type), !structured_.varying.contains(&phi)));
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

std::optional<Operand> Selector::SelectScalar(const llvm::Instruction& instruction) {
  if (const std::optional<Operand> result = SelectSaturation(instruction)) return result;
  if (const auto* cast = dyn_cast<llvm::CastInst>(&instruction)) return SelectCast(*cast);
  if (const auto* comparison = dyn_cast<llvm::CmpInst>(&instruction))
    return SelectComparison(*comparison);
  if (const auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction)) return SelectIntrinsic(*call);
  const Type type = TypeOf(*instruction.getType());
  const bool is_boolean = instruction.getType()->isIntegerTy(1);
  const auto operand = [&](unsigned i) { return Scalar(instruction.getOperand(i)); };
  const auto divide = [&](MathFunction math, bool is_signed) {
    const Type as = is_signed ? kD : kUD;
    return builder_.Math(math, as, {operand(0).As(as), operand(1).As(as)});
  };
  switch (instruction.getOpcode()) {
    case Op::Add:
      // A true boolean is -1.
      if (const Value *other = nullptr, *bit = nullptr;
          type == kD && match(&instruction, m_c_Add(m_Value(other), m_ZExt(m_Value(bit)))) &&
          bit->getType()->isIntegerTy(1)) {
        return builder_.Compute(kAdd, type, {Scalar(other), Scalar(bit).Negated()});
      }
      [[fallthrough]];
    case Op::FAdd:
      if (is_boolean) return SelectLogic(instruction, kXor);
      return builder_.Compute(kAdd, type, {operand(0), operand(1)});
    case Op::Sub:
    case Op::FSub:
      if (is_boolean) return SelectLogic(instruction, kXor);
      return builder_.Compute(kAdd, type, {operand(0), operand(1).Negated()});
    case Op::FNeg:
      return builder_.Compute(kMov, type, {operand(0).Negated()});
    case Op::Mul:
      return is_boolean ? SelectLogic(instruction, kAnd) : SelectProduct(instruction);
    case Op::FMul:
      return builder_.Compute(kMul, type, {operand(0), operand(1)});
    case Op::FDiv:
      if (IsExact(instruction)) return builder_.Exact({operand(0), operand(1)}, TakeFlag({}));
      if (match(instruction.getOperand(0), m_FPOne())) {
        return builder_.Math(MathFunction::kInv, type, {operand(1)});
      }
      return builder_.Math(MathFunction::kFdiv, type, {operand(0), operand(1)});
    case Op::UDiv:
    case Op::SDiv:
      return divide(MathFunction::kQuotient, instruction.getOpcode() == Op::SDiv);
    case Op::URem:
    case Op::SRem:
      return divide(MathFunction::kRemainder, instruction.getOpcode() == Op::SRem);
    case Op::And:
      return SelectLogic(instruction, kAnd);
    case Op::Or:
      return SelectLogic(instruction, kOr);
    case Op::Xor:
      return SelectLogic(instruction, kXor);
    case Op::Shl:
      return SelectShift(instruction, kShl);
    case Op::LShr:
      return SelectShift(instruction, kShr);
    case Op::AShr:
      return SelectShift(instruction, kAsr);
    default:
      return std::nullopt;
  }
}

Operand Selector::SelectCast(const llvm::CastInst& cast) {
  const Value* source = cast.getOperand(0);
  const Type type = TypeOf(*cast.getType());
  const unsigned from_bits = BitsOf(*source->getType());
  const unsigned to_bits = BitsOf(*cast.getType());
  const auto low_bit = [&](const Operand& value) {
    const Operand bit = builder_.Compute(kAnd, kD, {value.As(kD), Literal(kD, 1)});
    return builder_.Compute(kMov, kD, {bit.Negated()});
  };
  switch (const unsigned opcode = cast.getOpcode()) {
    case Op::FPExt:
    case Op::FPTrunc:
      return builder_.Convert(type, Scalar(source));
    case Op::UIToFP:
    case Op::SIToFP:
      return builder_.Convert(type, Extended(source, opcode == Op::SIToFP));
    case Op::FPToUI:
    case Op::FPToSI: {
      const Operand result =
          builder_.Convert(IntegerType(SizeBytes(type), opcode == Op::FPToSI), Scalar(source));
      return to_bits == 1 ? low_bit(result) : result;
    }
    default:
      if (to_bits > from_bits) {
        const Operand extended = Extended(source, opcode == Op::SExt);
        return extended.type_bytes() == SizeBytes(type) ? extended
                                                        : builder_.Convert(type, extended);
      }
      if (to_bits == from_bits) return Scalar(source);
      if (to_bits == 1) return low_bit(Scalar(source));
      return builder_.Convert(kD, LowBytes(source, to_bits / 8));
  }
}

Operand Selector::SelectComparison(const llvm::CmpInst& comparison) {
  const auto operand = [&](unsigned i) {
    const Value* value = comparison.getOperand(i);
    if (comparison.isFPPredicate()) return Scalar(value);
    // Where the sign does not matter, a signed type lets more constants be immediates.
    return Extended(value, comparison.isSigned() ||
                               (comparison.isEquality() && BitsOf(*value->getType()) >= 32));
  };
  const Operand a = operand(0);
  const Condition condition = ConditionOf(comparison.getPredicate());
  const Operand result = Compare(&comparison, condition, a, operand(1));
  // An and that only this reads can set the flag itself.
  const auto masking = tests_.find(comparison.getOperand(0));
  if (masking != tests_.end() && masking->first->getType()->isIntegerTy(32) &&
      masking->first->hasOneUse() && comparison.isEquality() &&
      match(comparison.getOperand(1), m_Zero())) {
    Instruction test = masking->second;
    test.condition = condition;
    flags_[std::exchange(tests_[&comparison], test).flag] = {};
  }
  return result;
}

Operand Selector::SelectLogic(const llvm::Instruction& logic, Opcode opcode) {
  const Type type = TypeOf(*logic.getType());
  const Value* low = nullptr;
  const Value* high = nullptr;
  if (logic.getType()->isIntegerTy(64) &&
      match(&logic,
            m_c_Or(m_ZExt(m_Value(low)), m_Shl(m_ZExt(m_Value(high)), m_SpecificInt(32)))) &&
      low->getType()->isIntegerTy(32) && high->getType()->isIntegerTy(32)) {
    return builder_.Pack(Scalar(low), Scalar(high));
  }
  for (int bytes : {1, 2}) {
    if (type == kD && match(&logic, m_And(m_Value(low), m_SpecificInt((1 << 8 * bytes) - 1)))) {
      return builder_.Convert(kD, LowBytes(low, bytes));
    }
  }
  // A select is an and with its second operand, or an or with its third.
  const unsigned second = llvm::isa<llvm::SelectInst>(logic) && opcode == kOr ? 2 : 1;
  const Instruction& instruction = builder_.Define(
      opcode, type, {Scalar(logic.getOperand(0)), Scalar(logic.getOperand(second))});
  if (type == kD) (tests_[&logic] = instruction).condition = Condition::kNotEqual;
  return instruction.dst;
}

Operand Selector::SelectShift(const llvm::Instruction& shift, Opcode opcode) {
  const unsigned bits = BitsOf(*shift.getType());
  const Value* amount = shift.getOperand(1);
  // The hardware takes the count modulo 32 or 64 itself.
  if (const Value* unmasked = nullptr;
      (bits == 32 || bits == 64) &&
      match(amount, m_And(m_Value(unmasked), m_SpecificInt(bits - 1)))) {
    amount = unmasked;
  }
  const Operand count = (bits < 32 ? Extended(amount, false) : Scalar(amount)).As(kD);
  if (bits == 1) return Scalar(shift.getOperand(0));
  if (opcode == kShl)
    return builder_.Compute(kShl, TypeOf(*shift.getType()), {Scalar(shift.getOperand(0)), count});

  const bool is_signed = opcode == kAsr;
  const Operand value = Extended(shift.getOperand(0), is_signed);
  if (count.is_immediate() && value.type_bytes() == 8 && count.bits >= 32) {
    Operand high = value.As(IntegerType(4, is_signed), 4);
    if (count.bits > 32)
      high = builder_.Compute(opcode, high.type, {high, Literal(kD, count.bits - 32)});
    return builder_.Convert(kQ, high);
  }
  if (count.is_immediate() && value.type_bytes() == 4 && (count.bits == 16 || count.bits == 24)) {
    return builder_.Convert(kD,
                            value.As(IntegerType(4 - count.bits / 8, is_signed), count.bits / 8));
  }
  return extensions_[is_signed][&shift] = builder_.Compute(opcode, value.type, {value, count});
}

Operand Selector::SelectProduct(const llvm::Instruction& product) {
  const Value* a = product.getOperand(0);
  const Value* b = product.getOperand(1);
  const unsigned bits = BitsOf(*product.getType());
  const llvm::DataLayout& layout = product.getDataLayout();
  const auto fits_unsigned = [&](const Value* value, unsigned count) {
    return llvm::computeKnownBits(value, layout).countMaxActiveBits() <= count;
  };
  if (bits <= 32) {
    if (!llvm::isa<llvm::Constant>(b) && fits_unsigned(a, 16)) std::swap(a, b);
    if (fits_unsigned(b, 16)) return builder_.Compute(kMul, kD, {Scalar(a), Scalar(b).As(kUW)});
    return builder_.Multiply32(Scalar(a), Scalar(b));
  }
  if (llvm::ComputeMaxSignificantBits(a, layout) <= 32 &&
      llvm::ComputeMaxSignificantBits(b, layout) <= 32) {
    return builder_.Compute(kMul, kQ, {Scalar(a).As(kD), Scalar(b).As(kD)});
  }
  return builder_.Multiply64(Scalar(a), fits_unsigned(a, 32), Scalar(b), fits_unsigned(b, 32));
}

std::optional<Operand> Selector::SelectIntrinsic(const llvm::IntrinsicInst& call) {
  namespace intrinsic = llvm::Intrinsic;
  const Type type = TypeOf(*call.getType());
  const auto operand = [&](unsigned i) { return Scalar(call.getArgOperand(i)); };
  const auto on_bits = [&](Opcode opcode) {
    return builder_.Compute(opcode, kUD, {operand(0).As(kUD)});
  };
  if (const auto* extreme = dyn_cast<llvm::MinMaxIntrinsic>(&call)) {
    const bool is_signed = extreme->isSigned() || call.getType()->isIntegerTy(1);
    const bool takes_less = (ConditionOf(extreme->getPredicate()) == Condition::kLess) ==
                            (is_signed == extreme->isSigned());
    const Operand a = Extended(extreme->getLHS(), is_signed);
    const Operand result = Extreme(takes_less ? Condition::kLess : Condition::kGreaterEqual, a,
                                   Extended(extreme->getRHS(), is_signed));
    return extensions_[is_signed][&call] = result;
  }
  switch (call.getIntrinsicID()) {
    case intrinsic::minnum:
      return Extreme(Condition::kLess, operand(0), operand(1));
    case intrinsic::maxnum:
      return Extreme(Condition::kGreaterEqual, operand(0), operand(1));
    case intrinsic::fma:
    case intrinsic::fmuladd:
      if (type == kF) return builder_.Compute(kMad, type, {operand(2), operand(0), operand(1)});
      return builder_
          .Emit(kMad, builder_.NewValue(type, false), {operand(2), operand(0), operand(1)})
          .dst;
    case intrinsic::abs:
    case intrinsic::fabs: {
      Operand magnitude = isa::IsFloat(type) ? operand(0) : Extended(call.getArgOperand(0), true);
      if (magnitude.is_immediate()) magnitude = builder_.Compute(kMov, type, {magnitude});
      magnitude.absolute = true;
      return builder_.Compute(kMov, type, {magnitude});
    }
    case intrinsic::sqrt:
      if (IsExact(call)) return builder_.Exact({operand(0)}, TakeFlag({}));
      return builder_.Math(MathFunction::kSqrt, type, {operand(0)});
    case intrinsic::floor:
      return builder_.Compute(kRndd, type, {operand(0)});
    case intrinsic::ceil:
      return builder_.Compute(kRndu, type, {operand(0)});
    case intrinsic::trunc:
      return builder_.Compute(kRndz, type, {operand(0)});
    case intrinsic::rint:
    case intrinsic::nearbyint:
    case intrinsic::roundeven:
      return builder_.Compute(kRnde, type, {operand(0)});
    case intrinsic::ctlz:
      return on_bits(kLzd);
    case intrinsic::cttz:
      // Of zero, fbl gives all ones.
      return Extreme(Condition::kLess, on_bits(kFbl), Literal(kUD, 32));
    case intrinsic::ctpop:
      return on_bits(kCbit);
    case intrinsic::bitreverse:
      return on_bits(kBfrev);
    default:
      return std::nullopt;
  }
}

absl::StatusOr<Function> Select(const StructuredKernel& structured, program::Kernel& kernel,
                                uint32_t simd_width, bool low_power) {
  return Selector(structured, kernel, simd_width, low_power).Run();
}

}  // namespace cruller::gen
