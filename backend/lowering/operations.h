// The operations that a lowered kernel calls. README.md gives their signatures.
#pragma once

#include <cstdint>
#include <optional>

#include "backend/program/program.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace llvm {
class CallInst;
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace cruller::lowering {

// SPIR's address spaces.
enum AddressSpace : unsigned {
  kPrivateSpace = 0,
  kGlobalSpace = 1,
  kConstantSpace = 2,
  kLocalSpace = 3,
  kGenericSpace = 4,
};

// The bits of a barrier's or a fence's FLAGS: OpenCL C's CLK_*_MEM_FENCE.
enum FenceFlag : uint32_t { kLocalFence = 1, kGlobalFence = 2, kImageFence = 4 };

enum class Operation : uint8_t {
  kSlot,
  kLocalId,
  kGroupId,
  kLocalBase,
  kIsInSpace,
  kNever,  // False, unknown to the optimiser. No target sees it.
  kBarrier,
  kFence,
  kImageSample,
  kImageLoad,
  kImageStore,
  kNativeSin,
  kNativeCos,
  kNativeExp2,
  kNativeLog2,
  kNativeRsqrt,
  kNativeSqrt,
  kNativeRecip,
  kRsqrt,
  kLane,
  kWidthLog2,
  kMemberId,
  kBallot,
  kShuffle,
  kReduce,
  kScan,
  kSubGroupBarrier,
  kBlockLoad,
  kBlockStore,
  kImageBlockLoad,
  kImageBlockStore,
  kAssembly,
};

// A reduction's or a scan's COMBINER.
enum class Combiner : uint8_t {
  kAdd,
  kMultiply,
  kMin,
  kMax,
  kUnsignedMin,
  kUnsignedMax,
  kAnd,
  kOr,
  kXor,
};

// Whether README.md lists it under sub-groups.
bool IsOfSubGroup(Operation operation);

// The operation that `value` calls, if it is such a call.
std::optional<Operation> OperationOf(const llvm::Value& value);

// An argument of an operation that README.md writes in capitals.
uint32_t ConstantArgument(const llvm::CallInst& call, unsigned position);

// What a call of `Operation::kSlot` reads.
struct SlotReference {
  program::SlotKind kind;
  uint32_t index;
  uint32_t offset_bytes;  // From the start of the slot.
};
SlotReference SlotOf(const llvm::CallInst& call);

// Calls `operation` at the builder's position, and declares it on its first use.
llvm::CallInst* CreateOperation(llvm::IRBuilderBase& builder, Operation operation,
                                llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

// Reads a scalar or a pointer from a slot.
llvm::CallInst* CreateSlotRead(llvm::IRBuilderBase& builder, llvm::Type* type,
                               program::SlotKind kind, uint32_t index = 0,
                               uint32_t offset_bytes = 0);

// Passes the bits of a scalar through `map`, 32 at a time.
llvm::Value* MapDwords(llvm::IRBuilderBase& builder, llvm::Value* value,
                       llvm::function_ref<llvm::Value*(llvm::Value* dword)> map);

}  // namespace cruller::lowering
