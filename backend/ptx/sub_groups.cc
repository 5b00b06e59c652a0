// Lowers the operations of a sub-group, which is a warp.
#include "backend/lowering/operations.h"
#include "backend/ptx/builder.h"
#include "backend/ptx/member_masks.h"
#include "backend/ptx/passes.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace cruller::ptx {
namespace {

namespace intrinsic = llvm::Intrinsic;
using llvm::Value;
using lowering::Combiner;
using lowering::ConstantArgument;
using lowering::Operation;

// One operation among the lanes of `members`.
class Exchange {
 public:
  Exchange(llvm::CallInst& call, Value* members) : call_(call), members_(members), b_(&call) {}

  Value* Lower(Operation operation) {
    switch (operation) {
      case Operation::kBallot:
        return CreateBallot(b_, members_, call_.getArgOperand(0));
      case Operation::kShuffle:
        return Shuffle(call_.getArgOperand(0), call_.getArgOperand(1));
      case Operation::kReduce:
        return Reduce(ConstantArgument(call_, 3));
      case Operation::kScan:
        return Scan(ConstantArgument(call_, 3) != 0);
      default:
        // The barrier itself orders the lanes' accesses to buffers.
        if ((ConstantArgument(call_, 0) & lowering::kImageFence) != 0) {
          b_.CreateIntrinsic(intrinsic::nvvm_membar_gl, {}, {});
        }
        return b_.CreateIntrinsic(intrinsic::nvvm_bar_warp_sync, {}, {members_});
    }
  }

 private:
  // The instruction takes the low five bits of `lane`.
  Value* Shuffle(Value* value, Value* lane) {
    return lowering::MapDwords(b_, value, [&](Value* dword) {
      return b_.CreateIntrinsic(intrinsic::nvvm_shfl_sync_idx_i32, {},
                                {members_, dword, lane, b_.getInt32(kWarpSize - 1)});
    });
  }

  Value* Lane() { return b_.CreateIntrinsic(intrinsic::nvvm_read_ptx_sreg_laneid, {}, {}); }

  Value* Below(Value* lanes) {
    return b_.CreateAnd(lanes,
                        b_.CreateIntrinsic(intrinsic::nvvm_read_ptx_sreg_lanemask_lt, {}, {}));
  }

  Value* Highest(Value* lanes) {
    return b_.CreateSub(b_.getInt32(kWarpSize - 1),
                        b_.CreateBinaryIntrinsic(intrinsic::ctlz, lanes, b_.getFalse()));
  }

  bool IsWholeWarp() const { return llvm::isa<llvm::Constant>(members_); }

  // A group's last warp may lack lanes.
  Value* Present() { return CreateBallot(b_, members_, b_.getTrue()); }

  Value* Combine(Value* a, Value* c) {
    const bool is_float = a->getType()->isFloatingPointTy();
    switch (Combiner(ConstantArgument(call_, 2))) {
      case Combiner::kAdd:
        return is_float ? b_.CreateFAdd(a, c) : b_.CreateAdd(a, c);
      case Combiner::kMultiply:
        return is_float ? b_.CreateFMul(a, c) : b_.CreateMul(a, c);
      case Combiner::kMin:
        return b_.CreateBinaryIntrinsic(is_float ? intrinsic::minnum : intrinsic::smin, a, c);
      case Combiner::kMax:
        return b_.CreateBinaryIntrinsic(is_float ? intrinsic::maxnum : intrinsic::smax, a, c);
      case Combiner::kUnsignedMin:
        return b_.CreateBinaryIntrinsic(intrinsic::umin, a, c);
      case Combiner::kUnsignedMax:
        return b_.CreateBinaryIntrinsic(intrinsic::umax, a, c);
      case Combiner::kAnd:
        return b_.CreateAnd(a, c);
      case Combiner::kOr:
        return b_.CreateOr(a, c);
      case Combiner::kXor:
        break;
    }
    return b_.CreateXor(a, c);
  }

  // An inclusive scan of at most `count` lanes, of which those in `below` come before this one.
  // Each step reaches twice as far back. Across gaps, a lane learns where from its last source.
  Value* Accumulate(Value* present, Value* below, uint32_t count) {
    Value* rank = b_.CreateUnaryIntrinsic(intrinsic::ctpop, below);
    const auto steps = [&](bool has_gaps) {
      Value* total = call_.getArgOperand(0);
      Value* source = has_gaps ? Highest(below) : nullptr;
      for (uint32_t distance = 1; distance < count; distance *= 2) {
        if (!has_gaps) source = b_.CreateSub(Lane(), b_.getInt32(distance));
        if (has_gaps && distance > 1) source = Shuffle(source, source);
        Value* extended = Combine(Shuffle(total, source), total);
        total = b_.CreateSelect(b_.CreateICmpUGE(rank, b_.getInt32(distance)), extended, total);
      }
      return total;
    };
    if (IsWholeWarp()) return steps(false);
    Value* has_gaps =
        b_.CreateIsNotNull(b_.CreateAnd(present, b_.CreateAdd(present, b_.getInt32(1))));
    return b_.CreateIf(has_gaps, [&] { return steps(true); }, [&] { return steps(false); });
  }

  Value* Reduce(uint32_t cluster_lanes) {
    const uint32_t count = cluster_lanes == 0 ? kWarpSize : cluster_lanes;
    Value* present = Present();
    Value* cluster = present;
    if (count < kWarpSize) {
      Value* first = b_.CreateAnd(Lane(), b_.getInt32(-count));
      cluster = b_.CreateAnd(present, b_.CreateShl(b_.getInt32((1U << count) - 1), first));
    }
    Value* totals = Accumulate(present, Below(cluster), count);
    return Shuffle(totals, Highest(cluster));
  }

  Value* Scan(bool is_exclusive) {
    Value* present = Present();
    Value* below = Below(present);
    Value* totals = Accumulate(present, below, kWarpSize);
    if (!is_exclusive) return totals;
    Value* previous = Shuffle(totals, Highest(below));
    return b_.CreateSelect(b_.CreateIsNull(below), call_.getArgOperand(1), previous);
  }

  llvm::CallInst& call_;
  Value* const members_;
  Builder b_;
};

// Null unless the operation is one that each lane does alone.
Value* LowerQuery(llvm::CallInst& call, Operation operation) {
  Builder b(&call);
  switch (operation) {
    case Operation::kLane:
      return b.CreateIntrinsic(intrinsic::nvvm_read_ptx_sreg_laneid, {}, {});
    case Operation::kWidthLog2:
      return b.getInt32(llvm::Log2_32(kWarpSize));
    case Operation::kMemberId:
      return CreateOperation(b, Operation::kLocalId, call.getType(), {call.getArgOperand(0)});
    default:
      return nullptr;
  }
}

void Replace(llvm::Instruction& call, Value* value) {
  call.replaceAllUsesWith(value);
  call.eraseFromParent();
}

}  // namespace

absl::Status LowerSubGroups(llvm::Function& function) {
  llvm::SmallVector<llvm::Instruction*> exchanges;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const std::optional<Operation> operation = lowering::OperationOf(instruction);
    if (!operation || !lowering::IsOfSubGroup(*operation)) continue;
    if (llvm::is_contained({Operation::kBlockLoad, Operation::kBlockStore,
                            Operation::kImageBlockLoad, Operation::kImageBlockStore},
                           *operation)) {
      return absl::UnimplementedError("NVIDIA GPUs have no sub-group block reads or writes");
    }
    if (Value* answer = LowerQuery(llvm::cast<llvm::CallInst>(instruction), *operation)) {
      Replace(instruction, answer);
    } else {
      exchanges.push_back(&instruction);
    }
  }
  const llvm::SmallVector<Value*> masks = CreateMemberMasks(function, exchanges);
  for (const auto [instruction, members] : llvm::zip(exchanges, masks)) {
    Exchange exchange(*llvm::cast<llvm::CallInst>(instruction), members);
    Replace(*instruction, exchange.Lower(*lowering::OperationOf(*instruction)));
  }
  return absl::OkStatus();
}

}  // namespace cruller::ptx
