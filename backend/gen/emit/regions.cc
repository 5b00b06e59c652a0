// Gives operands their registers and regions, and cuts an instruction that is too wide in pieces.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "backend/gen/emit/expansions.h"

namespace cruller::gen {
namespace {

using isa::Region;

Region DestinationRegion(const Instruction& instruction) {
  int stride_bytes = instruction.dst.stride_bytes;
  if (stride_bytes == 0) {
    // Even a single result must have the stride of its widest source.
    stride_bytes = instruction.dst.type_bytes();
    for (const Operand& source : instruction.sources) {
      stride_bytes = std::max(stride_bytes, source.type_bytes());
    }
  }
  return Region::Destination(stride_bytes / instruction.dst.type_bytes());
}

}  // namespace

Region SourceRegion(const Operand& source, int lanes) {
  if (source.is_uniform() || lanes == 1) return Region::Scalar();
  constexpr int kLargestStride = 4;
  const uint8_t stride = source.stride_bytes / source.type_bytes();
  if (stride > kLargestStride || (stride > 1 && source.type == Type::kHF))
    return Region::Strided(stride);
  const uint8_t width = std::min(lanes, kRegisterBytes / source.stride_bytes);
  return {static_cast<uint8_t>(width * stride), width, stride};
}

isa::Operand Locate(const Function& function, const Operand& operand, Region region) {
  if (operand.is_immediate()) return isa::Immediate(operand.type, operand.bits);
  if (!operand.is_variable()) return isa::NullDestination(operand.type, region.stride);
  const uint32_t address = function.AddressOf(operand);
  isa::Operand located =
      isa::Grf(address / kRegisterBytes, address % kRegisterBytes, operand.type, region);
  located.negate = operand.negate;
  located.absolute = operand.absolute;
  return located;
}

isa::Operand LocateFlag(const Function& function, int flag, Region region) {
  return isa::Register(isa::RegisterFile::kFlag, flag / 2, flag % 2 * 2,
                       IntegerType(2 * function.flag_words(), false), region);
}

isa::Instruction& AppendUnmasked(Instructions& code, Opcode opcode, int lanes,
                                 const isa::Operand& dst, const isa::Operand& source) {
  return code.emplace_back(isa::Instruction{.opcode = opcode,
                                            .execution_size = static_cast<uint8_t>(lanes),
                                            .no_mask = true,
                                            .dst = dst,
                                            .src = {source}});
}

void EmitAlu(const Function& function, const Instruction& instruction, Instructions& code) {
  const int lanes = LanesPerPiece(instruction);
  for (int lane = 0; lane < instruction.lanes; lane += lanes) {
    isa::Instruction piece = {
        .opcode = instruction.opcode,
        .math = instruction.math,
        .execution_size = static_cast<uint8_t>(lanes),
        .first_channel = static_cast<uint8_t>(instruction.first_lane + lane),
        .no_mask = instruction.no_mask,
        .predicate = instruction.predicated ? isa::Predicate::kNormal : isa::Predicate::kNone,
        .invert_predicate = instruction.invert_predicate,
        .condition = instruction.condition,
        .flag = instruction.flag,
        .saturate = instruction.saturate,
        .dst = Locate(function, instruction.dst.FromLane(lane), DestinationRegion(instruction))};
    for (size_t i = 0; i < instruction.sources.size(); ++i) {
      const Operand& source = instruction.sources[i];
      piece.src[i] = Locate(function, source.FromLane(lane), SourceRegion(source, lanes));
    }
    const bool in_place = instruction.is_copy() && piece.src[0].file == piece.dst.file &&
                          piece.src[0].number == piece.dst.number &&
                          piece.src[0].byte_offset == piece.dst.byte_offset &&
                          instruction.sources[0].stride_bytes == instruction.dst.stride_bytes;
    if (!in_place) code.push_back(piece);
  }
}

}  // namespace cruller::gen
