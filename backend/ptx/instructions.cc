// Lowers the work-item, barrier and native operations, and memory accesses.
#include "backend/lowering/operations.h"
#include "backend/ptx/builder.h"
#include "backend/ptx/passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cruller::ptx {
namespace {

namespace intrinsic = llvm::Intrinsic;
using llvm::Value;
using lowering::Operation;

constexpr intrinsic::ID kLocalIds[] = {intrinsic::nvvm_read_ptx_sreg_tid_x,
                                       intrinsic::nvvm_read_ptx_sreg_tid_y,
                                       intrinsic::nvvm_read_ptx_sreg_tid_z};
constexpr intrinsic::ID kGroupIds[] = {intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                       intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                       intrinsic::nvvm_read_ptx_sreg_ctaid_z};
constexpr uint32_t kMaxGroupSize = 1024;
constexpr uint32_t kMaxGroupCount = 0x7FFFFFFF;
constexpr uint32_t kLargestTypeBytes = 128;

bool IsLocal(const llvm::Type* type) {
  return type->isPointerTy() && type->getPointerAddressSpace() == lowering::kLocalSpace;
}

bool MakesNullLocalPointer(const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::AddrSpaceCastInst>(instruction) && IsLocal(instruction.getType()))
    return true;
  return llvm::any_of(instruction.operands(), [](const Value* operand) {
    return llvm::isa<llvm::ConstantPointerNull>(operand) && IsLocal(operand->getType());
  });
}

class InstructionLowering : public llvm::InstVisitor<InstructionLowering> {
 public:
  InstructionLowering(llvm::Function& function, const program::Kernel& kernel)
      : module_(*function.getParent()),
        kernel_(kernel),
        local_gap_bytes_(llvm::any_of(llvm::instructions(function), MakesNullLocalPointer)
                             ? kLargestTypeBytes
                             : 0),
        b_(function.getContext()) {}

  // Shared memory may start at address 0. A kernel that could take that for null leaves it unused.
  uint32_t local_gap_bytes() const { return local_gap_bytes_; }

  void Lower(llvm::Instruction& instruction) {
    b_.SetInsertPoint(&instruction);
    visit(instruction);
  }

  void visitCallInst(llvm::CallInst& call) {
    if (const auto operation = lowering::OperationOf(call)) {
      if (Value* value = LowerOperation(*operation, call)) Replace(call, value);
    }
  }

  // The hardware's conversions do not keep a null pointer null.
  void visitAddrSpaceCastInst(llvm::AddrSpaceCastInst& cast) {
    if (local_gap_bytes_ == 0 || !(IsLocal(cast.getSrcTy()) || IsLocal(cast.getDestTy()))) return;
    Replace(cast,
            b_.CreateSelect(b_.CreateIsNull(cast.getOperand(0)),
                            llvm::Constant::getNullValue(cast.getType()), b_.Insert(cast.clone())));
  }

  void visitLoadInst(llvm::LoadInst& load) {
    if (load.isAtomic()) {
      MakeVolatile(load);
    } else if (IsUnalignedBytes(load)) {
      SplitIntoBytes(load);
    } else if (!load.isVolatile() && IsReadOnly(load.getPointerOperand())) {
      load.setMetadata(llvm::LLVMContext::MD_invariant_load,
                       llvm::MDNode::get(b_.getContext(), {}));
    }
  }

  void visitStoreInst(llvm::StoreInst& store) {
    if (store.isAtomic()) MakeVolatile(store);
  }

  void visitAtomicRMWInst(llvm::AtomicRMWInst& atomic) {
    FenceAround(atomic, atomic.getOrdering(), atomic.getPointerAddressSpace());
    atomic.setOrdering(llvm::AtomicOrdering::Monotonic);
  }

  void visitAtomicCmpXchgInst(llvm::AtomicCmpXchgInst& atomic) {
    FenceAround(atomic, atomic.getMergedOrdering(), atomic.getPointerAddressSpace());
    atomic.setSuccessOrdering(llvm::AtomicOrdering::Monotonic);
    atomic.setFailureOrdering(llvm::AtomicOrdering::Monotonic);
  }

  void visitFenceInst(llvm::FenceInst& fence) { Replace(fence, Fence(/*group_only=*/false)); }

 private:
  static void Replace(llvm::Instruction& instruction, Value* value) {
    instruction.replaceAllUsesWith(value);
    instruction.eraseFromParent();
  }

  // LLVM 19 loads 16 bytes in one access whatever their alignment, which faults.
  static bool IsUnalignedBytes(const llvm::LoadInst& load) {
    constexpr unsigned kWidestBytes = 16;
    const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(load.getType());
    return type != nullptr && type->getElementType()->isIntegerTy(8) &&
           type->getNumElements() >= kWidestBytes && load.getAlign() < kWidestBytes;
  }

  void SplitIntoBytes(llvm::LoadInst& load) {
    llvm::SmallVector<Value*> bytes;
    for (unsigned i = 0; i < llvm::cast<llvm::FixedVectorType>(load.getType())->getNumElements();
         ++i) {
      llvm::LoadInst* byte = b_.CreateAlignedLoad(
          b_.getInt8Ty(), b_.CreateConstGEP1_32(b_.getInt8Ty(), load.getPointerOperand(), i),
          llvm::commonAlignment(load.getAlign(), i), load.isVolatile());
      visitLoadInst(*byte);
      bytes.push_back(byte);
    }
    Replace(load, b_.CreateVector(bytes));
  }

  // Whether nothing changes the memory during the kernel, so that any cache may serve it.
  bool IsReadOnly(const Value* pointer) const {
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    if (space != lowering::kGlobalSpace) return space == lowering::kConstantSpace;
    const Value* base = llvm::getUnderlyingObject(pointer);
    if (lowering::OperationOf(*base) != Operation::kSlot) return false;
    const lowering::SlotReference slot = lowering::SlotOf(*llvm::cast<llvm::CallInst>(base));
    if (slot.kind != program::SlotKind::kAddress) return false;
    const program::Argument& argument = kernel_.arguments[slot.index];
    return argument.is_const && argument.is_restrict;
  }

  Value* Fence(bool group_only) {
    return b_.CreateIntrinsic(group_only ? intrinsic::nvvm_membar_cta : intrinsic::nvvm_membar_gl,
                              {}, {});
  }

  // Before sm_70 an access has no ordering of its own.
  void FenceAround(llvm::Instruction& access, llvm::AtomicOrdering ordering, unsigned space) {
    const bool group_only = space == lowering::kLocalSpace;
    if (llvm::isReleaseOrStronger(ordering)) Fence(group_only);
    b_.SetInsertPoint(access.getNextNode());
    if (llvm::isAcquireOrStronger(ordering)) Fence(group_only);
  }

  template <typename Access>
  void MakeVolatile(Access& access) {
    FenceAround(access, access.getOrdering(), access.getPointerAddressSpace());
    access.setAtomic(llvm::AtomicOrdering::NotAtomic);
    access.setVolatile(true);
  }

  Value* ReadId(intrinsic::ID id, uint32_t limit) {
    llvm::CallInst* call = b_.CreateIntrinsic(id, {}, {});
    call->setMetadata(
        llvm::LLVMContext::MD_range,
        llvm::MDBuilder(b_.getContext()).createRange(llvm::APInt(32, 0), llvm::APInt(32, limit)));
    return call;
  }

  // All local memory is dynamic shared memory, whose size the launch gives.
  Value* LocalBase() {
    if (local_memory_ == nullptr) {
      local_memory_ = new llvm::GlobalVariable(
          module_, llvm::ArrayType::get(b_.getInt8Ty(), 0), /*isConstant=*/false,
          llvm::GlobalValue::ExternalLinkage, nullptr, "cruller_local_memory", nullptr,
          llvm::GlobalValue::NotThreadLocal, lowering::kLocalSpace);
      local_memory_->setAlignment(llvm::Align(kLargestTypeBytes));
    }
    return b_.CreateConstGEP1_32(b_.getInt8Ty(), local_memory_, local_gap_bytes_);
  }

  // A kernel cannot ask how deep a group may be, and CUDA allows only 64. So the group of a block
  // is launched as one row.
  Value* LocalIdInRow(uint32_t axis) {
    const auto side = [&](uint32_t each) {
      return lowering::CreateSlotRead(b_, b_.getInt32Ty(), program::SlotKind::kLocalSize, each);
    };
    Value* id = ReadId(kLocalIds[0], kMaxGroupSize);
    for (uint32_t lower = 0; lower < axis; ++lower) id = b_.CreateUDiv(id, side(lower));
    return b_.CreateURem(id, side(axis));
  }

  Value* IsInSpace(Value* pointer, uint32_t space) {
    const intrinsic::ID id = space == lowering::kLocalSpace     ? intrinsic::nvvm_isspacep_shared
                             : space == lowering::kPrivateSpace ? intrinsic::nvvm_isspacep_local
                                                                : intrinsic::nvvm_isspacep_global;
    return b_.CreateIntrinsic(id, {},
                              {b_.Insert(new llvm::AddrSpaceCastInst(pointer, b_.getPtrTy()))});
  }

  // Null for an operation that another pass lowers.
  Value* LowerOperation(Operation operation, llvm::CallInst& call) {
    const auto constant = [&](unsigned i) { return lowering::ConstantArgument(call, i); };
    const auto native = [&](intrinsic::ID id) {
      return b_.CreateIntrinsic(id, {}, {call.getArgOperand(0)});
    };
    switch (operation) {
      case Operation::kLocalId:
        return kernel_.is_block ? LocalIdInRow(constant(0))
                                : ReadId(kLocalIds[constant(0)], kMaxGroupSize);
      case Operation::kGroupId:
        return ReadId(kGroupIds[constant(0)], kMaxGroupCount);
      case Operation::kLocalBase:
        return LocalBase();
      case Operation::kIsInSpace:
        return IsInSpace(call.getArgOperand(0), constant(1));
      case Operation::kBarrier:
        // The barrier itself orders the group's accesses to buffers.
        if ((constant(0) & lowering::kImageFence) != 0) Fence(/*group_only=*/false);
        return b_.CreateIntrinsic(intrinsic::nvvm_barrier0, {}, {});
      case Operation::kFence:
        return Fence(/*group_only=*/constant(0) == lowering::kLocalFence);
      case Operation::kNativeSin:
        return native(intrinsic::nvvm_sin_approx_ftz_f);
      case Operation::kNativeCos:
        return native(intrinsic::nvvm_cos_approx_ftz_f);
      case Operation::kNativeExp2:
        return native(intrinsic::nvvm_ex2_approx_ftz_f);
      case Operation::kNativeLog2:
        return native(intrinsic::nvvm_lg2_approx_ftz_f);
      case Operation::kNativeSqrt:
        return native(intrinsic::nvvm_sqrt_approx_ftz_f);
      case Operation::kNativeRecip:
        return native(intrinsic::nvvm_rcp_approx_ftz_f);
      case Operation::kSlot:
        // The driver counts the gap among the kernel's variables.
        if (lowering::SlotOf(call).kind != program::SlotKind::kLocalOffset) break;
        return b_.CreateSub(b_.Insert(call.clone()), b_.getInt32(local_gap_bytes_));
      default:
        break;
    }
    return nullptr;
  }

  llvm::Module& module_;
  const program::Kernel& kernel_;
  const uint32_t local_gap_bytes_;
  Builder b_;
  llvm::GlobalVariable* local_memory_ = nullptr;
};

// In global memory, `atom.add.f32` takes subnormals for zero. With a term of 2^-100 or more, none
// can affect the sum or be the sum. Lesser terms are subtracted instead, which LLVM does in a loop.
void KeepSubnormals(llvm::AtomicRMWInst& add) {
  llvm::IRBuilder<> b(&add);
  Value* const term = add.getValOperand();
  Value* const is_tiny = b.CreateFCmpOLT(b.CreateUnaryIntrinsic(intrinsic::fabs, term),
                                         llvm::ConstantFP::get(term->getType(), 0x1p-100));
  llvm::Instruction *tiny, *usual;
  llvm::SplitBlockAndInsertIfThenElse(is_tiny, &add, &tiny, &usual);
  llvm::PHINode* const old = llvm::PHINode::Create(add.getType(), 2, "", add.getIterator());
  add.replaceAllUsesWith(old);
  add.moveBefore(usual);
  b.SetInsertPoint(tiny);
  old->addIncoming(b.CreateAtomicRMW(llvm::AtomicRMWInst::FSub, add.getPointerOperand(),
                                     b.CreateFNeg(term), add.getAlign(), add.getOrdering()),
                   tiny->getParent());
  old->addIncoming(&add, usual->getParent());
}

}  // namespace

void LowerInstructions(llvm::Function& function, program::Kernel& kernel) {
  llvm::SmallVector<llvm::AtomicRMWInst*> additions;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* atomic = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
    if (atomic != nullptr && atomic->getOperation() == llvm::AtomicRMWInst::FAdd &&
        atomic->getType()->isFloatTy() &&
        atomic->getPointerAddressSpace() != lowering::kLocalSpace) {
      additions.push_back(atomic);
    }
  }
  for (llvm::AtomicRMWInst* add : additions) KeepSubnormals(*add);

  InstructionLowering lowering(function, kernel);
  kernel.local_bytes += lowering.local_gap_bytes();
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    lowering.Lower(instruction);
  }
}

}  // namespace cruller::ptx
