// What the code for all messages shares, and the call to the units for those that have none.
#include "simulator/translator/generator/message_site.h"

#include "llvm/Analysis/VectorUtils.h"

namespace cruller::simulator::jit {

using llvm::Value;

namespace {

// Transposes the two 4 x 4 matrices in the halves of four vectors, with x86's own shuffles.
Values TransposeHalves(Builder& b, const Values& rows) {
  Values pairs;
  for (const int row : {0, 2}) {
    pairs.push_back(b.CreateShuffleVector(rows[row], rows[row + 1], {0, 8, 1, 9, 4, 12, 5, 13}));
    pairs.push_back(b.CreateShuffleVector(rows[row], rows[row + 1], {2, 10, 3, 11, 6, 14, 7, 15}));
  }
  Values columns;
  for (const int pair : {0, 1}) {
    columns.push_back(
        b.CreateShuffleVector(pairs[pair], pairs[pair + 2], {0, 1, 8, 9, 4, 5, 12, 13}));
    columns.push_back(
        b.CreateShuffleVector(pairs[pair], pairs[pair + 2], {2, 3, 10, 11, 6, 7, 14, 15}));
  }
  return columns;
}

bool IsFourDwords(const Value* part_or_whole, int lanes, size_t parts) {
  return parts == 4 && lanes == kGroupLanes &&
         part_or_whole->getType()->getScalarSizeInBits() == 32;
}

void Prefetch(Builder& b, Value* pointer, int64_t offset_bytes) {
  constexpr int kForReading = 0, kIntoEveryCache = 3, kData = 1;
  b.CreateIntrinsic(llvm::Intrinsic::prefetch, b.getPtrTy(),
                    {b.CreateConstGEP1_64(b.getInt8Ty(), pointer, offset_bytes),
                     b.getInt32(kForReading), b.getInt32(kIntoEveryCache), b.getInt32(kData)});
}

int BytesOf(const llvm::Type* type) { return static_cast<int>(type->getPrimitiveSizeInBits() / 8); }

// Fetches the lines that lie `ahead_bytes` beyond `count` vectors, if the vectors are wide.
void PrefetchRun(Builder& b, Value* pointer, llvm::Type* type, int count, int ahead_bytes) {
  if (BytesOf(type) < static_cast<int>(kWideLaneBytes) * kGroupLanes) return;
  for (int offset = 0; offset < count * BytesOf(type); offset += kCacheLineBytes) {
    Prefetch(b, pointer, ahead_bytes + offset);
  }
}

void EmitUnitsCall(MessageSite& site) {
  Emitter& e = site.e;
  for (int number = 0; number < site.layout.payload(); ++number) {
    e.Store(e.registers.Read(Consecutive(site.operands.PayloadByte(number), 4, kGroupLanes)),
            offsetof(Context, payload) + size_t{isa::kRegisterBytes} * number);
  }
  // The units leave the disabled lanes of the response alone.
  const auto response = [&](int number) {
    return std::pair(Consecutive(site.operands.ResponseByte(number), 4, kGroupLanes),
                     offsetof(Context, response) + size_t{isa::kRegisterBytes} * number);
  };
  const int registers = site.operands.has_response() ? site.layout.response : 0;
  for (int number = 0; number < registers; ++number) {
    const auto [elements, offset] = response(number);
    if (!e.registers.IsUndefined(elements)) e.Store(e.registers.Read(elements), offset);
  }
  e.CallAssist(e.AddSite({site.step}), e.BitsOf(site.enabled, site.instruction.execution_size));
  for (int number = 0; number < registers; ++number) {
    const auto [elements, offset] = response(number);
    e.registers.Write(elements, e.Load(LanesOf(e.b.getInt32Ty(), kGroupLanes), offset));
  }
}

}  // namespace

MessageSite::MessageSite(Emitter& emitter, uint32_t step_index, MaskedWrites masked)
    : e(emitter),
      step(step_index),
      instruction(e.outline.operations[step].step.instruction),
      message(*e.outline.operations[step].message),
      layout(hardware::LayoutOf(message)),
      operands(e.outline.operations[step]),
      lanes(operands.lanes()),
      group_lanes(std::min(lanes, kGroupLanes)),
      enabled(e.Enabled(instruction)),
      response_mask_(masked.destination ? enabled : e.Predicate(instruction)) {}

Value* MessageSite::Header(int dword, int size_bytes) {
  return e.registers.Read(Consecutive(operands.PayloadByte(0) + 4 * dword, size_bytes, 1));
}

Value* MessageSite::Address(int operand) {
  if (operand * layout.address_operand >= layout.addresses) {
    return llvm::Constant::getNullValue(LanesOf(e.b.getInt32Ty(), lanes));
  }
  return e.registers.Read(operands.Address(operand));
}

Value* MessageSite::Data(int operand, int first_lane, int count) {
  return e.registers.Read(operands.Data(operand).Slice(first_lane, count));
}

void MessageSite::Respond(int operand, int first_lane, Value* value) {
  if (!operands.has_response()) return;
  const int count = LaneCount(value);
  e.Write(operands.Response(operand).Slice(first_lane, count), value,
          response_mask_ ? Slice(e.b, response_mask_, first_lane, count) : nullptr);
}

Values Split(Emitter& e, Value* lane_major, int parts) {
  if (parts == 1) return {lane_major};
  const int lanes = LaneCount(lane_major) / parts;
  Values results;
  if (IsFourDwords(lane_major, lanes, parts)) {
    for (int lane = 0; lane < 4; ++lane) {
      results.push_back(Concatenate(
          e.b, {Slice(e.b, lane_major, 4 * lane, 4), Slice(e.b, lane_major, 4 * lane + 16, 4)}));
    }
    results = TransposeHalves(e.b, results);
  } else {
    for (int part = 0; part < parts; ++part) {
      results.push_back(lanes == 1 ? Lane(e.b, lane_major, part)
                                   : e.b.CreateShuffleVector(
                                         lane_major, llvm::createStrideMask(part, parts, lanes)));
    }
  }
  for (size_t part = 0; part < results.size(); ++part)
    e.split_from[results[part]] = {lane_major, part};
  return results;
}

Value* Join(Emitter& e, llvm::ArrayRef<Value*> parts) {
  if (parts.size() == 1) return parts[0];
  const int lanes = LaneCount(parts[0]);
  Value* whole = e.split_from.lookup(parts[0]).first;
  bool intact = whole != nullptr && LaneCount(whole) == lanes * static_cast<int>(parts.size());
  for (size_t part = 0; part < parts.size(); ++part) {
    intact = intact && e.split_from.lookup(parts[part]) == std::pair(whole, part);
  }
  if (intact) return whole;
  if (lanes == 1) return Concatenate(e.b, parts);
  if (IsFourDwords(parts[0], lanes, parts.size())) {
    const Values pairs = TransposeHalves(e.b, Values(parts));
    Values rows;
    for (int lane = 0; lane < kGroupLanes; ++lane)
      rows.push_back(Slice(e.b, pairs[lane % 4], lane / 4 * 4, 4));
    return Concatenate(e.b, rows);
  }
  return e.b.CreateShuffleVector(Concatenate(e.b, parts),
                                 llvm::createInterleaveMask(lanes, parts.size()));
}

Value* HoldsFor(Emitter& e, Value* conditions, Value* mask) {
  Value* holds = e.MaskOf(conditions);
  return e.All(mask ? e.b.CreateOr(holds, e.b.CreateNot(mask)) : holds);
}

std::pair<Value*, Value*> Confirm(Emitter& e, Value* lanes, const Progression& progression,
                                  Value* mask) {
  Builder& b = e.b;
  const auto constant = [&](int64_t value) {
    return llvm::ConstantInt::get(lanes->getType()->getScalarType(), value, true);
  };
  if (progression.base != nullptr) {
    return {b.CreateAdd(progression.base, constant(progression.offsets[0])), progression.holds};
  }
  llvm::SmallVector<llvm::Constant*> steps;
  for (const int64_t offset : progression.offsets)
    steps.push_back(constant(offset - progression.offsets[0]));
  Value* firsts = b.CreateSub(lanes, llvm::ConstantVector::get(steps));
  const auto enabled = [&](Value* value) {
    return mask ? b.CreateAnd(value, b.CreateSExt(mask, value->getType())) : value;
  };
  // If the enabled lanes agree, their OR is what they agree on.
  Value* first = mask ? b.CreateOrReduce(enabled(firsts)) : Lane(b, lanes, 0);
  return {first, b.CreateIsNull(b.CreateOrReduce(
                     enabled(b.CreateXor(firsts, Splat(b, first, LaneCount(lanes))))))};
}

Values LoadRun(Emitter& e, Value* pointer, llvm::Type* type, int count, int ahead_bytes) {
  PrefetchRun(e.b, pointer, type, count, ahead_bytes);
  Values vectors;
  for (int i = 0; i < count; ++i) {
    vectors.push_back(e.b.CreateAlignedLoad(
        type, e.b.CreateConstGEP1_32(e.b.getInt8Ty(), pointer, i * BytesOf(type)), llvm::Align(1)));
  }
  return vectors;
}

void StoreRun(Emitter& e, Value* pointer, llvm::ArrayRef<Value*> vectors, int ahead_bytes) {
  Builder& b = e.b;
  const int bytes = BytesOf(vectors[0]->getType());
  const auto store = [&](bool past_cache) {
    // Stores retire in order, so one that misses holds up every spill behind it.
    if (!past_cache) {
      PrefetchRun(b, pointer, vectors[0]->getType(), static_cast<int>(vectors.size()), ahead_bytes);
    }
    int offset = 0;
    for (Value* vector : vectors) {
      llvm::StoreInst* stored =
          b.CreateAlignedStore(vector, b.CreateConstGEP1_32(b.getInt8Ty(), pointer, offset),
                               llvm::Align(past_cache ? 32 : 1));
      if (past_cache) {
        stored->setMetadata(
            llvm::LLVMContext::MD_nontemporal,
            llvm::MDNode::get(b.getContext(), llvm::ConstantAsMetadata::get(b.getInt32(1))));
      }
      offset += bytes;
    }
    return Values();
  };
  if (bytes * vectors.size() % kCacheLineBytes != 0) {
    store(false);
    return;
  }
  Value* low_bits = b.CreateAnd(b.CreatePtrToInt(pointer, b.getInt64Ty()), kCacheLineBytes - 1);
  Value* streams = b.CreateICmpULT(low_bits, e.Load(b.getInt64Ty(), offsetof(Context, streaming)));
  e.Choose(
      streams, [&] { return store(true); }, [&] { return store(false); }, Emitter::Odds::kEven);
}

void PrefetchLanes(Emitter& e, llvm::ArrayRef<Value*> pointers, int ahead_bytes) {
  for (Value* pointer : pointers) Prefetch(e.b, pointer, ahead_bytes);
}

Values Pointers(Emitter& e, Value* base, Value* offsets, Value* mask, size_t otherwise_offset) {
  Builder& b = e.b;
  const int count = LaneCount(offsets);
  if (mask != nullptr) {
    Value* otherwise = b.CreateSub(b.CreatePtrToInt(e.Field(otherwise_offset), b.getInt64Ty()),
                                   b.CreatePtrToInt(base, b.getInt64Ty()));
    offsets =
        b.CreateSelect(e.Conditions(mask), b.CreateZExt(offsets, LanesOf(b.getInt64Ty(), count)),
                       Splat(b, otherwise, count));
  }
  // Through memory, a lane costs one load. LLVM's own way costs two shuffles.
  llvm::Type* type = offsets->getType()->getScalarType();
  constexpr size_t kLanes = offsetof(Context, lanes);
  if (count > 1) b.CreateAlignedStore(offsets, e.Field(kLanes), llvm::Align(32), true);
  Values pointers;
  for (size_t lane = 0; lane < static_cast<size_t>(count); ++lane) {
    Value* offset =
        count > 1 ? e.Load(type, kLanes + lane * type->getScalarSizeInBits() / 8) : offsets;
    // Through an integer, since the result may be in another object than `base`.
    pointers.push_back(b.CreateIntToPtr(
        b.CreateAdd(b.CreatePtrToInt(base, b.getInt64Ty()), b.CreateZExt(offset, b.getInt64Ty())),
        b.getPtrTy()));
  }
  return pointers;
}

Value* Gather(Emitter& e, llvm::ArrayRef<Value*> pointers, llvm::Type* element, int parts) {
  Values rows;
  for (Value* pointer : pointers) {
    rows.push_back(e.b.CreateAlignedLoad(LanesOf(element, parts), pointer, llvm::Align(1)));
  }
  return Concatenate(e.b, rows);
}

void Scatter(Emitter& e, llvm::ArrayRef<Value*> pointers, Value* lane_major) {
  const int parts = LaneCount(lane_major) / static_cast<int>(pointers.size());
  int first = 0;
  for (Value* pointer : pointers) {
    e.b.CreateAlignedStore(Slice(e.b, lane_major, first, parts), pointer, llvm::Align(1));
    first += parts;
  }
}

void EmitMessage(Emitter& e, uint32_t step, MaskedWrites masked) {
  MessageSite site(e, step, masked);
  if (site.message.kind == hardware::MessageKind::kFence) {
    // Only the data port's atomics order a store before a later load, and x86's are full fences.
    e.b.CreateFence(llvm::AtomicOrdering::AcquireRelease);
    return;
  }

  if (!EmitBufferMessage(site) && !EmitImageMessage(site)) EmitUnitsCall(site);
}

}  // namespace cruller::simulator::jit
