// Leaves vectors only as bundles of scalars. LLVM's scalarizer runs early, and the optimiser makes
// new vector arithmetic after it: from unions, for one, whose members it treats as lanes.
#include "backend/lowering/legalize/legalize.h"
#include "backend/lowering/legalize/unusual.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace cruller::lowering {
namespace {

using llvm::Instruction;
using llvm::Type;
using llvm::Value;

// Whether no value of the type may remain: a vector whose lanes are not whole bytes of a usual
// number, or the pair that a checked operation on an unusual integer returns.
bool MustDissolve(const Type* type) {
  if (type->isStructTy()) return llvm::any_of(type->subtypes(), IsUnusualInteger);
  return type->isVectorTy() &&
         (type->isIntOrIntVectorTy(1) || IsUnusualInteger(type->getScalarType()));
}

bool MustDissolve(const Value* value) { return MustDissolve(value->getType()); }

unsigned MemberCount(const Type* type) {
  return type->isStructTy() ? type->getStructNumElements()
                            : llvm::cast<llvm::FixedVectorType>(type)->getNumElements();
}

Type* MemberType(const Type* type, unsigned index) {
  return type->getContainedType(type->isStructTy() ? index : 0);
}

// Null unless `whole` was put together from scalars.
Value* KnownMember(Value* whole, unsigned index) {
  return whole->getType()->isStructTy() ? llvm::FindInsertedValue(whole, index)
                                        : llvm::findScalarElement(whole, index);
}

// Each visit returns the instruction's replacement, or null to keep it.
class Scalarizer : public llvm::InstVisitor<Scalarizer, Value*> {
 public:
  explicit Scalarizer(Instruction& instruction) : builder_(&instruction) {}

  Value* visitInstruction(Instruction&) { return nullptr; }

  Value* visitUnaryOperator(Instruction& instruction) { return ByLaneIfVector(instruction); }
  Value* visitBinaryOperator(Instruction& instruction) { return ByLaneIfVector(instruction); }
  Value* visitCmpInst(Instruction& instruction) { return ByLaneIfVector(instruction); }
  Value* visitCastInst(Instruction& instruction) { return ByLaneIfVector(instruction); }
  Value* visitGetElementPtrInst(Instruction& instruction) { return ByLaneIfVector(instruction); }

  Value* visitFreezeInst(Instruction& freeze) {
    return MustDissolve(&freeze) ? ByMember(freeze) : nullptr;
  }

  Value* visitSelectInst(llvm::SelectInst& choice) {
    const bool differs_by_lane = choice.getCondition()->getType()->isVectorTy();
    return differs_by_lane || MustDissolve(&choice) ? ByMember(choice) : nullptr;
  }

  Value* visitPHINode(llvm::PHINode& phi) {
    if (!MustDissolve(&phi)) return nullptr;
    llvm::SmallVector<Value*> members;
    for (unsigned i = 0; i < MemberCount(phi.getType()); ++i) {
      llvm::PHINode* member = builder_.CreatePHI(MemberType(phi.getType(), i), 0);
      members.push_back(member);
      for (llvm::BasicBlock* from : phi.blocks()) {
        // A switch may lead here twice, and must then bring the same value.
        const int earlier = member->getBasicBlockIndex(from);
        member->addIncoming(
            earlier >= 0
                ? member->getIncomingValue(earlier)
                : Scalarizer(*from->getTerminator()).Member(phi.getIncomingValueForBlock(from), i),
            from);
      }
    }
    builder_.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
    return Bundle(phi.getType(), [&](unsigned i) { return members[i]; });
  }

  Value* visitBitCastInst(llvm::BitCastInst& cast) {
    if (!MustDissolve(&cast) && !MustDissolve(cast.getOperand(0))) return nullptr;
    return FromInteger(ToInteger(cast.getOperand(0)), cast.getType());
  }

  // In memory too, lanes are packed bit to bit.
  Value* visitLoadInst(llvm::LoadInst& load) {
    if (!load.getType()->isVectorTy() || !MustDissolve(&load)) return nullptr;
    return FromInteger(
        builder_.CreateAlignedLoad(builder_.getIntNTy(Bits(&load)), load.getPointerOperand(),
                                   load.getAlign(), load.isVolatile()),
        load.getType());
  }

  Value* visitStoreInst(llvm::StoreInst& store) {
    Value* value = store.getValueOperand();
    if (value->getType()->isVectorTy() && MustDissolve(value)) {
      store.setOperand(0, ToInteger(value));
    }
    return nullptr;
  }

  Value* visitExtractElementInst(llvm::ExtractElementInst& extract) {
    Value* vector = extract.getVectorOperand();
    Value* index = extract.getIndexOperand();
    if (IsLaneNumber(index, vector)) return nullptr;
    Value* result = Member(vector, 0);
    for (unsigned lane = 1; lane < MemberCount(vector->getType()); ++lane) {
      result = builder_.CreateSelect(Is(index, lane), Member(vector, lane), result);
    }
    return result;
  }

  Value* visitInsertElementInst(llvm::InsertElementInst& insert) {
    Value* index = insert.getOperand(2);
    if (IsLaneNumber(index, &insert)) return nullptr;
    return Bundle(insert.getType(), [&](unsigned lane) {
      return builder_.CreateSelect(Is(index, lane), insert.getOperand(1),
                                   Member(insert.getOperand(0), lane));
    });
  }

  Value* visitIntrinsicInst(llvm::IntrinsicInst& call) {
    if (call.getCalledFunction()->getName().starts_with("llvm.vector.reduce.")) return Reduce(call);
    if (!call.getType()->isVectorTy() || call.mayReadOrWriteMemory()) return nullptr;
    return Bundle(call.getType(), [&](unsigned lane) {
      const auto arguments =
          llvm::map_to_vector(call.args(), [&](Value* each) { return Member(each, lane); });
      llvm::CallInst* scalar = builder_.CreateIntrinsic(call.getType()->getScalarType(),
                                                        call.getIntrinsicID(), arguments);
      scalar->copyIRFlags(&call);
      scalar->copyMetadata(call, {llvm::LLVMContext::MD_fpmath});
      return scalar;
    });
  }

 private:
  // A scalar stands for every member.
  Value* Member(Value* whole, unsigned index) {
    const Type* type = whole->getType();
    if (!type->isVectorTy() && !type->isStructTy()) return whole;
    if (Value* known = KnownMember(whole, index)) return known;
    return type->isStructTy() ? builder_.CreateExtractValue(whole, index)
                              : builder_.CreateExtractElement(whole, index);
  }

  Value* Bundle(Type* type, llvm::function_ref<Value*(unsigned index)> member) {
    Value* whole = llvm::PoisonValue::get(type);
    for (unsigned i = 0; i < MemberCount(type); ++i) {
      whole = type->isStructTy() ? builder_.CreateInsertValue(whole, member(i), i)
                                 : builder_.CreateInsertElement(whole, member(i), i);
    }
    return whole;
  }

  Value* ByMember(Instruction& instruction) {
    return Bundle(instruction.getType(), [&](unsigned i) {
      Instruction* scalar = instruction.clone();
      scalar->mutateType(MemberType(instruction.getType(), i));
      for (llvm::Use& operand : scalar->operands()) operand.set(Member(operand, i));
      return builder_.Insert(scalar);
    });
  }

  Value* ByLaneIfVector(Instruction& instruction) {
    return instruction.getType()->isVectorTy() ? ByMember(instruction) : nullptr;
  }

  static bool IsLaneNumber(const Value* index, const Value* vector) {
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(index);
    return number != nullptr && !IsUnusual(index) &&
           number->getValue().ult(MemberCount(vector->getType()));
  }

  Value* Is(Value* index, unsigned lane) {
    return builder_.CreateICmpEQ(builder_.CreateZExtOrTrunc(index, builder_.getInt32Ty()),
                                 builder_.getInt32(lane));
  }

  Value* ToInteger(Value* value) {
    Type* type = builder_.getIntNTy(Bits(value));
    if (!MustDissolve(value)) return builder_.CreateBitCast(value, type);
    Value* bits = llvm::Constant::getNullValue(type);
    for (unsigned lane = 0; lane < MemberCount(value->getType()); ++lane) {
      // A lane that is poison must not spoil its neighbours.
      Value* part = builder_.CreateZExt(builder_.CreateFreeze(Member(value, lane)), type);
      bits = builder_.CreateOr(
          builder_.CreateShl(part, uint64_t{lane} * value->getType()->getScalarSizeInBits()), bits);
    }
    return bits;
  }

  Value* FromInteger(Value* bits, Type* type) {
    if (!MustDissolve(type)) return builder_.CreateBitCast(bits, type);
    return Bundle(type, [&](unsigned lane) {
      return builder_.CreateTrunc(
          builder_.CreateLShr(bits, uint64_t{lane} * type->getScalarSizeInBits()),
          type->getScalarType());
    });
  }

  // A sum or a product of floats has a first operand to start from.
  Value* Reduce(llvm::IntrinsicInst& call) {
    const llvm::Intrinsic::ID id = call.getIntrinsicID();
    const unsigned opcode = llvm::getArithmeticReductionInstruction(id);
    Value* vector = call.getArgOperand(call.arg_size() - 1);
    Value* result = call.arg_size() > 1 ? call.getArgOperand(0) : nullptr;
    for (unsigned lane = 0; lane < MemberCount(vector->getType()); ++lane) {
      Value* next = Member(vector, lane);
      if (result == nullptr) {
        result = next;
      } else if (Instruction::isBinaryOp(opcode)) {
        result = builder_.CreateBinOp(Instruction::BinaryOps(opcode), result, next);
      } else {
        result =
            builder_.CreateBinaryIntrinsic(llvm::getMinMaxReductionIntrinsicOp(id), result, next);
      }
    }
    return result;
  }

  llvm::IRBuilder<> builder_;
};

// The scalar that an instruction takes out of a value that must not remain, or null.
Value* ExtractedScalar(Instruction& instruction) {
  if (!llvm::isa<llvm::ExtractElementInst, llvm::ExtractValueInst>(instruction) ||
      !MustDissolve(instruction.getOperand(0))) {
    return nullptr;
  }
  const auto* field = llvm::dyn_cast<llvm::ExtractValueInst>(&instruction);
  return KnownMember(
      instruction.getOperand(0),
      field != nullptr ? field->getIndices().front()
                       : llvm::cast<llvm::ConstantInt>(instruction.getOperand(1))->getZExtValue());
}

}  // namespace

void ScalarizeVectors(llvm::Function& function) {
  const llvm::ReversePostOrderTraversal blocks(&function);
  const auto replace_all = [&](llvm::function_ref<Value*(Instruction&)> replacement_of) {
    for (llvm::BasicBlock* block : blocks) {
      for (Instruction& instruction : llvm::make_early_inc_range(*block)) {
        if (Value* replacement = replacement_of(instruction)) {
          instruction.replaceAllUsesWith(replacement);
          instruction.eraseFromParent();
        }
      }
    }
  };
  replace_all([](Instruction& instruction) { return Scalarizer(instruction).visit(instruction); });
  replace_all(ExtractedScalar);
  for (llvm::BasicBlock* block : llvm::post_order(&function)) {
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(*block))) {
      if (llvm::isInstructionTriviallyDead(&instruction)) instruction.eraseFromParent();
    }
  }
}

}  // namespace cruller::lowering
