// The fixed sequences: the float mode, shuffles, ballots, and exact division and square root.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "backend/gen/emit/exact_steps.h"
#include "backend/gen/emit/expansions.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using isa::Region;

}  // namespace

// A thread starts out flushing denormals.
void EmitFloatMode(const Function& function, Instructions& code) {
  const auto uses_floats = [](const Instruction& instruction) {
    return isa::IsFloat(instruction.dst.type) ||
           (!instruction.sources.empty() && isa::IsFloat(instruction.sources[0].type));
  };
  if (std::none_of(function.blocks.begin(), function.blocks.end(), [&](const Block& block) {
        return std::any_of(block.instructions.begin(), block.instructions.end(), uses_floats);
      })) {
    return;
  }
  const auto control = [](Region region) {
    return isa::Register(isa::RegisterFile::kControl, 0, 0, kUD, region);
  };
  isa::Instruction& set =
      AppendUnmasked(code, kOr, 1, control(Region::Destination()), control(Region::Scalar()));
  set.src[1] =
      isa::Immediate(kUW, isa::kControlKeepDoubleDenormals | isa::kControlKeepFloatDenormals |
                              isa::kControlKeepHalfDenormals);
  set.thread_control = isa::ThreadControl::kSwitch;
}

// The address register has a word for each of 16 lanes.
void EmitShuffle(const Function& function, const Instruction& shuffle, Instructions& code) {
  const Operand& row = shuffle.sources[0];
  const uint8_t lanes = std::min<uint8_t>(shuffle.lanes, 16);
  isa::Operand source =
      isa::Grf(0, 0, kD, lanes == 1 ? Region::Scalar() : Region::Strided(Region::kAddressPerRow));
  source.indirect = true;
  for (uint8_t lane = 0; lane < shuffle.lanes; lane += lanes) {
    const Operand offsets = shuffle.sources[1].As(kUW).FromLane(lane);
    code.push_back(
        {.opcode = kAdd,
         .execution_size = lanes,
         .first_channel = lane,
         .no_mask = shuffle.no_mask,
         .dst = isa::Register(isa::RegisterFile::kAddress, 0, 0, kUW, Region::Destination()),
         .src = {Locate(function, offsets, SourceRegion(offsets, lanes)),
                 isa::Immediate(kUW, function.AddressOf(row))}});
    code.push_back({.opcode = kMov,
                    .execution_size = lanes,
                    .first_channel = lane,
                    .no_mask = shuffle.no_mask,
                    .dst = Locate(function, shuffle.dst.FromLane(lane), Region::Destination()),
                    .src = {source}});
  }
}

// A cmp leaves the bits of the other lanes as they were.
void EmitBallot(const Function& function, const Instruction& ballot, Instructions& code) {
  const isa::Operand flag = LocateFlag(function, ballot.flag, Region::Destination());
  AppendUnmasked(code, kMov, 1, flag, isa::Immediate(flag.type, 0));
  Instruction test = ballot;
  test.no_mask = false;
  test.dst = {.type = kD, .stride_bytes = 4};
  EmitAlu(function, test, code);
  AppendUnmasked(code, kMov, 1, Locate(function, ballot.dst, Region::Destination()),
                 LocateFlag(function, ballot.flag, Region::Scalar()));
}

// The sequence works on one register at a time. Its first instruction settles the special cases,
// and flags their lanes.
void EmitExact(const Function& function, const Instruction& instruction, Instructions& code) {
  using namespace exact;
  const Type type = instruction.dst.type;
  const uint8_t lanes = kRegisterBytes / SizeBytes(type);
  const std::span<const Step> steps = StepsOf(instruction);
  const bool divides = instruction.kind == Instruction::Kind::kExactDivide;
  uint8_t lane = 0;
  const auto locate = [&](Term term, bool is_destination = false) {
    const Operand operand = term.role == kY ? instruction.dst.FromLane(lane)
                            : term.role < kY
                                ? instruction.sources[term.role].FromLane(lane)
                                : instruction.sources.back().Registers(term.role - kZero, 1);
    isa::Operand located = Locate(function, operand.As(type),
                                  is_destination ? Region::Destination() : Region{lanes, lanes, 1});
    located.mme = term.mme;
    return located;
  };
  const auto append = [&](isa::Instruction piece) {
    piece.execution_size = lanes;
    piece.first_channel = lane;
    code.push_back(piece);
  };
  for (const auto& [role, value] :
       {std::pair{kZero, 0.0}, {kOne, 1.0}, {kHalf, 0.5}, {kThreeHalves, 1.5}}) {
    if (std::none_of(steps.begin(), steps.end(), [role](const Step& step) {
          return step.addend.role == role || step.factor.role == role;
        })) {
      continue;
    }
    const uint64_t bits = type == kDF ? std::bit_cast<uint64_t>(value)
                                      : std::bit_cast<uint32_t>(static_cast<float>(value));
    AppendUnmasked(code, kMov, lanes, locate({role}, true), isa::Immediate(type, bits));
  }
  for (; lane < instruction.lanes; lane += lanes) {
    append({.opcode = kMath,
            .math = divides ? isa::MathFunction::kInvm : isa::MathFunction::kRsqrtm,
            .flag = instruction.flag,
            .dst = locate({kY, 0}, true),
            .src = {locate({kX}), divides ? locate({kDivisor}) : isa::Operand{}}});
    const int32_t past_steps = (steps.size() + 1) * isa::kInstructionBytes;
    append({.opcode = kIf,
            .predicate = isa::Predicate::kNormal,
            .invert_predicate = true,
            .flag = instruction.flag,
            .jip = past_steps,
            .uip = past_steps});
    for (const Step& step : steps) {
      append({.opcode = kMadm,
              .dst = locate(step.result, true),
              .src = {locate(step.addend), locate(step.factor), locate(step.other_factor)}});
      code.back().src[1].negate = step.subtract;
    }
    append({.opcode = kEndif, .jip = isa::kInstructionBytes});
  }
}

}  // namespace cruller::gen
