// Removes the intrinsics and operations that no target needs to know.
#include <algorithm>

#include "backend/lowering/legalize/legalize.h"
#include "backend/lowering/operations.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LowerMemIntrinsics.h"

namespace cruller::lowering {
namespace {

using llvm::Value;

constexpr uint64_t kMaxChunkBytes = 16;
constexpr uint64_t kMaxUnrolledChunks = 16;

// A memcpy or a memset of a known length, in chunks as wide as its alignment allows.
class ChunkedTransfer {
 public:
  explicit ChunkedTransfer(llvm::MemIntrinsic& call)
      : call_(call),
        copy_(llvm::dyn_cast<llvm::MemTransferInst>(&call)),
        builder_(&call),
        alignment_(call.getDestAlign().valueOrOne()) {
    if (copy_ != nullptr) alignment_ = std::min(alignment_, copy_->getSourceAlign().valueOrOne());
  }

  void Emit(uint64_t length_bytes) {
    uint64_t chunk_bytes = alignment_ >= 4 ? kMaxChunkBytes : alignment_.value();
    uint64_t offset = 0;
    if (const uint64_t count = length_bytes / chunk_bytes; count > kMaxUnrolledChunks) {
      const auto [body, index] =
          llvm::SplitBlockAndInsertSimpleForLoop(builder_.getInt32(count), &call_);
      builder_.SetInsertPoint(body);
      Move(builder_.CreateMul(builder_.CreateZExt(index, builder_.getInt64Ty()),
                              builder_.getInt64(chunk_bytes)),
           chunk_bytes);
      builder_.SetInsertPoint(&call_);
      offset = count * chunk_bytes;
    }
    for (; offset < length_bytes; offset += chunk_bytes) {
      chunk_bytes = std::min(chunk_bytes, llvm::bit_floor(length_bytes - offset));
      Move(builder_.getInt64(offset), chunk_bytes);
    }
  }

 private:
  void Move(Value* offset, uint64_t size_bytes) {
    llvm::Type* type = builder_.getIntNTy(8 * std::min<uint64_t>(size_bytes, 4));
    if (size_bytes > 4) type = llvm::FixedVectorType::get(type, size_bytes / 4);
    const llvm::Align alignment = llvm::commonAlignment(alignment_, size_bytes);
    Value* value = copy_ != nullptr
                       ? builder_.CreateAlignedLoad(
                             type, builder_.CreateInBoundsPtrAdd(copy_->getRawSource(), offset),
                             alignment, call_.isVolatile())
                       : builder_.CreateBitCast(
                             builder_.CreateVectorSplat(
                                 size_bytes, llvm::cast<llvm::MemSetInst>(call_).getValue()),
                             type);
    builder_.CreateAlignedStore(value, builder_.CreateInBoundsPtrAdd(call_.getRawDest(), offset),
                                alignment, call_.isVolatile());
  }

  llvm::MemIntrinsic& call_;
  llvm::MemTransferInst* const copy_;  // Null for a memset.
  llvm::IRBuilder<> builder_;
  llvm::Align alignment_;
};

// Only pointers of one address space can be compared, to find the direction in which to copy.
void ExpandMove(llvm::MemMoveInst& move, const llvm::TargetTransformInfo& costs) {
  llvm::IRBuilder<> builder(&move);
  Value* to = move.getRawDest();
  Value* from = move.getRawSource();
  if (to->getType() != from->getType()) {
    to = builder.CreateAddrSpaceCast(to, builder.getPtrTy(kGenericSpace));
    from = builder.CreateAddrSpaceCast(from, builder.getPtrTy(kGenericSpace));
  }
  auto* const comparable = llvm::cast<llvm::MemMoveInst>(builder.CreateMemMove(
      to, move.getDestAlign(), from, move.getSourceAlign(), move.getLength(), move.isVolatile()));
  llvm::expandMemMoveAsLoop(comparable, costs);
  comparable->eraseFromParent();
}

void Expand(llvm::MemIntrinsic& call) {
  const llvm::TargetTransformInfo defaults(call.getDataLayout());
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(call.getLength());
  if (auto* move = llvm::dyn_cast<llvm::MemMoveInst>(&call)) {
    ExpandMove(*move, defaults);
  } else if (length != nullptr && length->getValue().isIntN(32)) {
    ChunkedTransfer(call).Emit(length->getZExtValue());
  } else if (auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(&call)) {
    llvm::expandMemCpyAsLoop(copy, defaults);
  } else {
    llvm::expandMemSetAsLoop(llvm::cast<llvm::MemSetInst>(&call));
  }
  call.eraseFromParent();
}

}  // namespace

void FoldAddressSpaceTests(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (OperationOf(instruction) != Operation::kIsInSpace) continue;
    const auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastOperator>(instruction.getOperand(0));
    if (cast == nullptr) continue;
    const unsigned asked = ConstantArgument(llvm::cast<llvm::CallInst>(instruction), 1);
    instruction.replaceAllUsesWith(
        llvm::ConstantInt::getBool(instruction.getType(), cast->getSrcAddressSpace() == asked));
  }
}

void ExpandMemoryIntrinsics(llvm::Function& function) {
  std::vector<llvm::MemIntrinsic*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) calls.push_back(call);
  }
  for (llvm::MemIntrinsic* call : llvm::reverse(calls)) Expand(*call);
}

void RemoveHints(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && call->use_empty() &&
        (call->isAssumeLikeIntrinsic() || call->getIntrinsicID() == llvm::Intrinsic::prefetch)) {
      instruction.eraseFromParent();
    }
  }
}

}  // namespace cruller::lowering
