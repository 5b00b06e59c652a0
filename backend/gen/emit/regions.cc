// Gives operands their registers and regions, and cuts an instruction that is too wide in pieces.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "backend/gen/emit/expansions.h"
#include "hardware/isa/restrictions.h"

namespace cruller::gen {
namespace {

using isa::Region;

constexpr int kAccumulatorLanes = 8;

// `mach` finishes the product of the first source and the low word of the second.
void AppendProduct(isa::Instruction product, const isa::Operand& word, Instructions& code) {
  isa::Instruction& start = code.emplace_back(product);
  start.opcode = Opcode::kMul;
  start.no_mask = true;
  start.dst =
      isa::Register(isa::RegisterFile::kAccumulator, 0, 0, product.dst.type, Region::Destination());
  start.src[1] = word;
  product.write_accumulator = std::exchange(product.opcode, Opcode::kMach) == Opcode::kMach;
  code.push_back(product);
}

// Only moves between lanes, which ignore the mask, can lie unevenly across two registers.
void AppendEvenly(const isa::InstructionSet& set, isa::Instruction piece, Instructions& code) {
  if (set.has_uneven_regions || !piece.no_mask || piece.opcode != Opcode::kMov ||
      !isa::IsSplitUnevenly(piece))
    return code.push_back(piece);
  const uint8_t lanes = piece.execution_size /= 2;
  const auto advance = [](isa::Operand& operand, int elements) {
    if (operand.file != isa::RegisterFile::kGeneral) return;
    const int byte = operand.byte_offset + elements * SizeBytes(operand.type);
    operand.number += byte / kRegisterBytes;
    operand.byte_offset = byte % kRegisterBytes;
  };
  const uint8_t step = piece.src[0].region.Element(1);
  piece.src[0].region = Region::Strided(lanes == 1 ? 0 : step);
  AppendEvenly(set, piece, code);
  advance(piece.dst, lanes * piece.dst.region.stride);
  advance(piece.src[0], lanes * step);
  AppendEvenly(set, piece, code);
}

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
  const bool accumulates = instruction.multiplies_dwords() && !function.gen->isa.has_dword_multiply;
  const int lanes =
      std::min(LanesPerPiece(instruction), accumulates ? kAccumulatorLanes : isa::kMaxChannels);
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
    if (accumulates) {
      const Operand word = instruction.sources[1].As(Type::kUW).FromLane(lane);
      AppendProduct(piece, Locate(function, word, SourceRegion(word, lanes)), code);
    } else if (!in_place) {
      AppendEvenly(function.gen->isa, piece, code);
    }
  }
}

}  // namespace cruller::gen
