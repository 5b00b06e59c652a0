// One send in the making: its operands as values, and the ways of moving lanes to and from memory.
#pragma once

#include "simulator/translator/emitter.h"

namespace cruller::simulator::jit {

// Data is handled in groups of this many lanes: one register of dwords.
inline constexpr int kGroupLanes = 8;

class MessageSite {
 public:
  MessageSite(Emitter& emitter, uint32_t step_index, Keeps keeps);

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
