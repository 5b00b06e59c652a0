// One send in the making: its operands as values, and the ways of moving lanes to and from memory.
#pragma once

#include "simulator/translator/generator/emitter.h"
#include "simulator/translator/generator/progression.h"

namespace cruller::simulator::jit {

// Data is handled in groups of this many lanes: one register of dwords.
inline constexpr int kGroupLanes = 8;

// Code that moves 16 bytes a lane is taken to be streaming through memory. It is too long for the
// processor to look far ahead by itself.
inline constexpr uint32_t kWideLaneBytes = 16;
inline constexpr int kLinearAheadBytes = 1024;
inline constexpr int kTiledAheadBytes = 2 * hardware::kTileBytes;

class MessageSite {
 public:
  MessageSite(Emitter& emitter, uint32_t step_index, MaskedWrites masked);

  llvm::Value* Header(int dword, int size_bytes = 4);
  // Zero for an operand that is not sent.
  llvm::Value* Address(int operand);
  llvm::Value* Data(int operand, int first_lane, int count);
  void Respond(int operand, int first_lane, llvm::Value* value);

  Emitter& e;
  const uint32_t step;
  const isa::Instruction& instruction;
  const hardware::Message& message;
  const hardware::MessageLayout layout;
  const SendOperands operands;
  const int lanes;
  const int group_lanes;
  llvm::Value* const enabled;

 private:
  llvm::Value* const response_mask_;
};

// Splits a lane-major vector, which has `parts` elements for each lane, into one vector for each.
Values Split(Emitter& e, llvm::Value* lane_major, int parts);
// The reverse, which is free if the parts came from Split.
llvm::Value* Join(Emitter& e, llvm::ArrayRef<llvm::Value*> parts);

// Whether the conditions hold in every lane of the mask.
llvm::Value* HoldsFor(Emitter& e, llvm::Value* conditions, llvm::Value* mask);

// The first lane, and whether the others in the mask follow it by the progression's stride.
std::pair<llvm::Value*, llvm::Value*> Confirm(Emitter& e, llvm::Value* lanes,
                                              const Progression& progression, llvm::Value* mask);

// Move consecutive vectors. Wide ones prefetch `ahead_bytes` further on. Whole cache lines are
// stored past the cache if the context says so.
Values LoadRun(Emitter& e, llvm::Value* pointer, llvm::Type* type, int count, int ahead_bytes);
void StoreRun(Emitter& e, llvm::Value* pointer, llvm::ArrayRef<llvm::Value*> vectors,
              int ahead_bytes);

void PrefetchLanes(Emitter& e, llvm::ArrayRef<llvm::Value*> pointers, int ahead_bytes);

// A pointer for each lane: `base` plus its unsigned offset, or `otherwise` outside the mask.
Values Pointers(Emitter& e, llvm::Value* base, llvm::Value* offsets, llvm::Value* mask,
                size_t otherwise_offset);

// Move `parts` elements for each pointer, from and to a lane-major vector.
llvm::Value* Gather(Emitter& e, llvm::ArrayRef<llvm::Value*> pointers, llvm::Type* element,
                    int parts);
void Scatter(Emitter& e, llvm::ArrayRef<llvm::Value*> pointers, llvm::Value* lane_major);

// Each returns false, having changed no register, if it has no code for the message.
bool EmitBufferMessage(MessageSite& site);
bool EmitImageMessage(MessageSite& site);

}  // namespace cruller::simulator::jit
