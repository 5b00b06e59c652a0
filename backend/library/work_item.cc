// Work-item functions, barriers and fences.
#include "backend/library/builtin.h"
#include "backend/lowering/operations.h"

namespace cruller::library {
namespace {

using llvm::IRBuilderBase;
using llvm::Value;
using lowering::Operation;
using program::SlotKind;

constexpr uint32_t kDimensions = 3;
constexpr uint32_t kAllFences =
    lowering::kLocalFence | lowering::kGlobalFence | lowering::kImageFence;

Value* ReadId(IRBuilderBase& builder, Operation operation, uint32_t dimension) {
  return CreateOperation(builder, operation, builder.getInt32Ty(), {builder.getInt32(dimension)});
}

template <SlotKind kKind>
Value* WideSlot(IRBuilderBase& builder, uint32_t dimension) {
  return lowering::CreateSlotRead(builder, builder.getInt64Ty(), kKind, dimension);
}

template <SlotKind kKind>
Value* NarrowSlot(IRBuilderBase& builder, uint32_t dimension) {
  return builder.CreateZExt(
      lowering::CreateSlotRead(builder, builder.getInt32Ty(), kKind, dimension),
      builder.getInt64Ty());
}

Value* LocalId(IRBuilderBase& builder, uint32_t dimension) {
  return builder.CreateZExt(ReadId(builder, Operation::kLocalId, dimension), builder.getInt64Ty());
}

Value* GroupId(IRBuilderBase& builder, uint32_t dimension) {
  Value* id = ReadId(builder, Operation::kGroupId, dimension);
  Value* offset =
      lowering::CreateSlotRead(builder, builder.getInt32Ty(), SlotKind::kGroupOffset, dimension);
  return builder.CreateZExt(builder.CreateAdd(id, offset), builder.getInt64Ty());
}

// The local ID is added last, so that the rest is uniform.
Value* GlobalId(IRBuilderBase& builder, uint32_t dimension) {
  Value* group = GroupId(builder, dimension);
  Value* first =
      builder.CreateNUWMul(group, NarrowSlot<SlotKind::kEnqueuedLocalSize>(builder, dimension));
  first = builder.CreateAdd(first, WideSlot<SlotKind::kGlobalOffset>(builder, dimension));
  return builder.CreateAdd(first, LocalId(builder, dimension));
}

Value* GlobalIdFromZero(IRBuilderBase& builder, uint32_t dimension) {
  Value* id = GlobalId(builder, dimension);
  return builder.CreateSub(id, WideSlot<SlotKind::kGlobalOffset>(builder, dimension));
}

using Reader = Value* (*)(IRBuilderBase&, uint32_t dimension);

struct Query {
  llvm::StringLiteral name;
  Reader read;
  uint64_t past_last_dimension;
};

constexpr Query kQueries[] = {
    {"get_enqueued_local_size", NarrowSlot<SlotKind::kEnqueuedLocalSize>, 1},
    {"get_global_id", GlobalId, 0},
    {"get_global_offset", WideSlot<SlotKind::kGlobalOffset>, 0},
    {"get_global_size", WideSlot<SlotKind::kGlobalSize>, 1},
    {"get_group_id", GroupId, 0},
    {"get_local_id", LocalId, 0},
    {"get_local_size", NarrowSlot<SlotKind::kLocalSize>, 1},
    {"get_num_groups", NarrowSlot<SlotKind::kGroupCount>, 1},
};

Value* Answer(IRBuilderBase& builder, const Query& query, Value* asked) {
  Value* result = builder.getInt64(query.past_last_dimension);
  for (uint32_t dimension = 0; dimension < kDimensions; ++dimension) {
    Value* matches = builder.CreateICmpEQ(asked, builder.getInt32(dimension));
    if (matches == builder.getFalse()) continue;
    Value* value = query.read(builder, dimension);
    result = matches == builder.getTrue() ? value : builder.CreateSelect(matches, value, result);
  }
  return result;
}

Value* LinearId(IRBuilderBase& builder, Reader id, Reader size) {
  Value* result = id(builder, kDimensions - 1);
  for (uint32_t dimension = kDimensions - 1; dimension-- > 0;) {
    result = builder.CreateMul(result, size(builder, dimension));
    result = builder.CreateAdd(result, id(builder, dimension));
  }
  return result;
}

Value* Synchronize(IRBuilderBase& builder, Operation operation, const Value* flags) {
  return CreateOperation(builder, operation, builder.getVoidTy(), {FenceFlags(builder, flags)});
}

}  // namespace

// Flags that are not constant may be any.
Value* FenceFlags(IRBuilderBase& builder, const Value* flags) {
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(flags);
  return builder.getInt32(known == nullptr ? kAllFences : known->getZExtValue() & kAllFences);
}

Value* ExpandWorkItem(BuiltinCall& call) {
  IRBuilderBase& builder = call.builder;
  const llvm::StringRef name = call.name;
  for (const Query& query : kQueries) {
    if (query.name == name) return Answer(builder, query, call[0]);
  }
  if (name == "get_work_dim") {
    return lowering::CreateSlotRead(builder, builder.getInt32Ty(), SlotKind::kWorkDimensions);
  }
  if (name == "get_local_linear_id") {
    return LinearId(builder, LocalId, NarrowSlot<SlotKind::kLocalSize>);
  }
  if (name == "get_global_linear_id") {
    return LinearId(builder, GlobalIdFromZero, WideSlot<SlotKind::kGlobalSize>);
  }
  if (name == "__cruller_enqueue_log") {
    return lowering::CreateSlotRead(builder, call.result_type(), SlotKind::kEnqueueLog);
  }
  // Work-items that all wait have all arrived.
  if (name == "barrier" || name == "work_group_barrier" ||
      name == "intel_work_group_barrier_wait") {
    return Synchronize(builder, Operation::kBarrier, call[0]);
  }
  // Each work-item has done its share of an asynchronous copy by the time it waits.
  if (name == "wait_group_events") {
    return Synchronize(builder, Operation::kBarrier,
                       builder.getInt32(lowering::kLocalFence | lowering::kGlobalFence));
  }
  if (name == "mem_fence" || name == "read_mem_fence" || name == "write_mem_fence" ||
      name == "atomic_work_item_fence" || name == "intel_work_group_barrier_arrive") {
    return Synchronize(builder, Operation::kFence, call[0]);
  }
  return nullptr;
}

}  // namespace cruller::library
