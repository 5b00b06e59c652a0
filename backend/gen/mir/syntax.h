// The words and the defaults of the text form, which the printer and the parser share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen::syntax {

// An instruction that is not one of Gen's, and the opcode whose operand rules it follows.
struct Pseudo {
  std::string_view name;
  Instruction::Kind kind;
  Opcode opcode;
};

inline constexpr Pseudo kPseudos[] = {
    {"send", Instruction::Kind::kSend, Opcode::kMov},
    {"phi", Instruction::Kind::kPhi, Opcode::kMov},
    {"undefined", Instruction::Kind::kUndefined, Opcode::kNop},
    {"divide", Instruction::Kind::kExactDivide, Opcode::kMath},
    {"square_root", Instruction::Kind::kExactSquareRoot, Opcode::kMath},
    {"spill_bytes", Instruction::Kind::kSpillBytes, Opcode::kMov},
    {"shuffle", Instruction::Kind::kShuffle, Opcode::kMov},
    {"ballot", Instruction::Kind::kBallot, Opcode::kCmp},
};

struct MessageName {
  std::string_view name;
  hardware::MessageKind kind;
};

inline constexpr MessageName kMessageNames[] = {
    {"byte_scattered", hardware::MessageKind::kByteScattered},
    {"scattered", hardware::MessageKind::kScattered},
    {"untyped", hardware::MessageKind::kUntyped},
    {"block", hardware::MessageKind::kBlock},
    {"scratch", hardware::MessageKind::kScratch},
    {"atomic", hardware::MessageKind::kAtomic},
    {"typed", hardware::MessageKind::kTyped},
    {"media_block", hardware::MessageKind::kMediaBlock},
    {"fence", hardware::MessageKind::kFence},
    {"sampler", hardware::MessageKind::kSampler},
    {"barrier", hardware::MessageKind::kBarrier},
};

// These call `visit(name, member)` for each option that the text writes between braces.

void ForEachMessageOption(auto visit) {
  using hardware::Message;
  visit("write", &Message::write);
  visit("a64", &Message::a64);
  visit("header", &Message::header);
  visit("surface", &Message::surface);
  visit("lanes", &Message::lanes);
  visit("element_bytes", &Message::element_bytes);
  visit("elements", &Message::elements);
  visit("channels", &Message::channels);
  visit("coordinates", &Message::coordinates);
  visit("block_bytes", &Message::block_bytes);
  visit("unaligned", &Message::unaligned);
  visit("scratch_offset_bytes", &Message::scratch_offset_bytes);
  visit("atomic", &Message::atomic);
  visit("returns", &Message::returns);
  visit("flush_data", &Message::flush_data);
  visit("invalidate_sampler", &Message::invalidate_sampler);
  visit("sampler_operation", &Message::sampler_operation);
  visit("sampler", &Message::sampler);
}

void ForEachInstructionOption(auto visit) {
  visit("saturate", &Instruction::saturate);
  visit("partial", &Instruction::partial);
}

void ForEachOriginOption(auto visit) {
  visit("file", &Origin::file);
  visit("line", &Origin::line);
}

void ForEachVariableOption(auto visit) {
  visit("size_bytes", &Variable::size_bytes);
  visit("lane_bytes", &Variable::lane_bytes);
  visit("phi", &Variable::is_phi);
  visit("fixed_register", &Variable::fixed_register);
}

void ForEachFunctionOption(auto visit) {
  visit("simd_width", &Function::simd_width);
  visit("spill_bytes", &Function::spill_bytes);
}

// The stride of an operand that gives none.
inline uint8_t ImpliedStrideBytes(Type type) { return std::max(4, SizeBytes(type)); }

// A variable that is not declared is just what its first operand covers.
inline Variable ImpliedVariable(const Operand& first, uint32_t simd_width) {
  if (first.block_bytes != 0) return {.size_bytes = first.block_bytes};
  if (first.is_uniform()) return {.size_bytes = ImpliedStrideBytes(first.type)};
  return {.size_bytes = first.stride_bytes * simd_width, .lane_bytes = first.stride_bytes};
}

}  // namespace cruller::gen::syntax
