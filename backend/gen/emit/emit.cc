// Turns allocated machine IR into machine instructions: regions, halves, branches and fixed
// sequences.
#include <algorithm>
#include <bit>
#include <utility>

#include "backend/gen/emit/emit.h"
#include "backend/gen/emit/exact_steps.h"
#include "support/status.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using hardware::MessageKind;
using isa::Region;

Region SourceRegion(const Operand& source, int lanes) {
  if (source.is_uniform() || lanes == 1) return Region::Scalar();
  constexpr int kLargestStride = 4;
  const uint8_t stride = source.stride_bytes / source.type_bytes();
  if (stride > kLargestStride) return Region::Strided(stride);
  const uint8_t width = std::min(lanes, kRegisterBytes / source.stride_bytes);
  return {static_cast<uint8_t>(width * stride), width, stride};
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

// A message of whole registers has no lanes, but each half of 16 channels enables every second one.
uint8_t ChannelsOf(const Instruction& send) {
  const hardware::Message& message = send.message;
  if (message.kind == MessageKind::kBlock || message.kind == MessageKind::kScratch) {
    return message.block_bytes > kRegisterBytes ? 16 : 8;
  }
  return message.kind == MessageKind::kFence ? 8 : send.lanes;
}

class Emitter {
 public:
  Emitter(const Function& function, const Assignment& assignment)
      : function_(function), assignment_(assignment) {}

  absl::StatusOr<std::vector<isa::Instruction>> Run(std::vector<Origin>* origins) {
    const auto attribute_new_code = [&](Origin origin) {
      if (origins != nullptr) origins->resize(code_.size(), origin);
    };
    KeepDenormals();
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      block_starts_.push_back(code_.size());
      const FlowNode& node = function_.flow.nodes[block];
      if (node.waits_from != kNone) AppendBranch(kJoin, node.next_join);
      attribute_new_code({});
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        RETURN_IF_ERROR(Translate(instruction));
        attribute_new_code(instruction.origin);
      }
      EndBlock(block);
      attribute_new_code(function_.blocks[block].branch_origin);
    }
    RETURN_IF_ERROR(EndThread());
    attribute_new_code({});
    for (const Branch& branch : branches_) {
      const auto distance = [&](BlockId target) {
        const int32_t to = target == kNone ? branch.index + 1 : block_starts_[target];
        return (to - branch.index) * isa::kInstructionBytes;
      };
      code_[branch.index].jip = distance(branch.jip);
      if (branch.uip != kNone) code_[branch.index].uip = distance(branch.uip);
    }
    return std::move(code_);
  }

 private:
  // A JIP of kNone is the next instruction.
  struct Branch {
    int32_t index;
    BlockId jip;
    BlockId uip;
  };

  isa::Instruction& AppendUnmasked(Opcode opcode, int lanes, const isa::Operand& dst,
                                   const isa::Operand& source) {
    return code_.emplace_back(isa::Instruction{.opcode = opcode,
                                               .execution_size = static_cast<uint8_t>(lanes),
                                               .no_mask = true,
                                               .dst = dst,
                                               .src = {source}});
  }

  isa::Operand Locate(const Operand& operand, Region region) const {
    if (operand.is_immediate()) return isa::Immediate(operand.type, operand.bits);
    if (!operand.is_variable()) return isa::NullDestination(operand.type, region.stride);
    const uint32_t address = assignment_[operand.variable] + operand.offset_bytes;
    isa::Operand located =
        isa::Grf(address / kRegisterBytes, address % kRegisterBytes, operand.type, region);
    located.negate = operand.negate;
    located.absolute = operand.absolute;
    return located;
  }

  // A thread starts out flushing denormals.
  void KeepDenormals() {
    const auto uses_floats = [](const Instruction& instruction) {
      return isa::IsFloat(instruction.dst.type) ||
             (!instruction.sources.empty() && isa::IsFloat(instruction.sources[0].type));
    };
    if (std::none_of(function_.blocks.begin(), function_.blocks.end(), [&](const Block& block) {
          return std::any_of(block.instructions.begin(), block.instructions.end(), uses_floats);
        })) {
      return;
    }
    const auto control = [](Region region) {
      return isa::Register(isa::RegisterFile::kControl, 0, 0, kUD, region);
    };
    isa::Instruction& set =
        AppendUnmasked(kOr, 1, control(Region::Destination()), control(Region::Scalar()));
    set.src[1] =
        isa::Immediate(kUW, isa::kControlKeepDoubleDenormals | isa::kControlKeepFloatDenormals |
                                isa::kControlKeepHalfDenormals);
    set.thread_control = isa::ThreadControl::kSwitch;
  }

  absl::Status Translate(const Instruction& instruction) {
    switch (instruction.kind) {
      case Instruction::Kind::kAlu:
        TranslateAlu(instruction);
        break;
      case Instruction::Kind::kSend:
        return TranslateSend(instruction);
      case Instruction::Kind::kExactDivide:
      case Instruction::Kind::kExactSquareRoot:
        TranslateExact(instruction);
        break;
      case Instruction::Kind::kSpillBytes:
        AppendUnmasked(kMov, 1, Locate(instruction.dst, Region::Destination()),
                       isa::Immediate(kD, function_.spill_bytes));
        break;
      case Instruction::Kind::kShuffle:
        TranslateShuffle(instruction);
        break;
      case Instruction::Kind::kBallot:
        TranslateBallot(instruction);
        break;
      case Instruction::Kind::kPhi:
        return absl::InternalError("a phi outlived SSA form");
      case Instruction::Kind::kUndefined:
        break;
    }
    return absl::OkStatus();
  }

  void TranslateAlu(const Instruction& instruction) {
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
          .dst = Locate(instruction.dst.FromLane(lane), DestinationRegion(instruction))};
      for (size_t i = 0; i < instruction.sources.size(); ++i) {
        const Operand& source = instruction.sources[i];
        piece.src[i] = Locate(source.FromLane(lane), SourceRegion(source, lanes));
      }
      const bool in_place = instruction.is_copy() && piece.src[0].file == piece.dst.file &&
                            piece.src[0].number == piece.dst.number &&
                            piece.src[0].byte_offset == piece.dst.byte_offset &&
                            instruction.sources[0].stride_bytes == instruction.dst.stride_bytes;
      if (!in_place) code_.push_back(piece);
    }
  }

  void TranslateShuffle(const Instruction& shuffle) {
    const Operand& row = shuffle.sources[0];
    const Operand offsets = shuffle.sources[1].As(kUW);
    code_.push_back(
        {.opcode = kAdd,
         .execution_size = shuffle.lanes,
         .no_mask = shuffle.no_mask,
         .dst = isa::Register(isa::RegisterFile::kAddress, 0, 0, kUW, Region::Destination()),
         .src = {Locate(offsets, SourceRegion(offsets, shuffle.lanes)),
                 isa::Immediate(kUW, assignment_[row.variable] + row.offset_bytes)}});
    isa::Operand source = isa::Grf(
        0, 0, kD, shuffle.lanes == 1 ? Region::Scalar() : Region::Strided(Region::kAddressPerRow));
    source.indirect = true;
    code_.push_back({.opcode = kMov,
                     .execution_size = shuffle.lanes,
                     .no_mask = shuffle.no_mask,
                     .dst = Locate(shuffle.dst, Region::Destination()),
                     .src = {source}});
  }

  // A cmp leaves the bits of the other lanes as they were.
  void TranslateBallot(const Instruction& ballot) {
    const auto flag = [&](Region region) {
      return isa::Register(isa::RegisterFile::kFlag, ballot.flag / 2, ballot.flag % 2 * 2, kUW,
                           region);
    };
    AppendUnmasked(kMov, 1, flag(Region::Destination()), isa::Immediate(kUW, 0));
    Instruction test = ballot;
    test.no_mask = false;
    test.dst = {.type = kD, .stride_bytes = 4};
    TranslateAlu(test);
    AppendUnmasked(kMov, 1, Locate(ballot.dst, Region::Destination()), flag(Region::Scalar()));
  }

  absl::Status SetMessage(isa::Instruction& send, const hardware::Message& message,
                          int second_payload_registers) {
    ASSIGN_OR_RETURN(const hardware::Descriptors descriptors,
                     hardware::Encode(message, second_payload_registers));
    constexpr uint32_t kFunctionMask = 0xF;
    send.opcode = second_payload_registers == 0 ? kSend : kSends;
    send.message = {
        .function = static_cast<isa::SharedFunction>(descriptors.extended & kFunctionMask),
        .end_of_thread = message.kind == MessageKind::kEndOfThread,
        .descriptor = descriptors.descriptor,
        .extended_descriptor = isa::ExtendedDescriptor(second_payload_registers)};
    return absl::OkStatus();
  }

  absl::Status TranslateSend(const Instruction& instruction) {
    const MessageKind kind = instruction.message.kind;
    isa::Instruction send = {.execution_size = ChannelsOf(instruction),
                             .first_channel = instruction.first_lane,
                             .no_mask = instruction.no_mask,
                             .dst = Locate(instruction.dst, Region::Destination())};
    // The destination's type takes part in forming the channel enables, which fit one register.
    if (send.execution_size == 16) send.dst.type = kW;
    for (size_t i = 0; i < instruction.sources.size(); ++i) {
      send.src[i] = Locate(instruction.sources[i], Region::Scalar());
    }
    const bool is_split = instruction.sources.size() == 2;
    RETURN_IF_ERROR(SetMessage(send, instruction.message,
                               is_split ? instruction.sources[1].block_bytes / kRegisterBytes : 0));
    code_.push_back(send);
    if (kind == MessageKind::kFence) {
      // Reading the response stalls the thread until the fence is done.
      AppendUnmasked(kMov, 8, isa::NullDestination(), Locate(instruction.dst, {8, 8, 1}));
    } else if (kind == MessageKind::kBarrier) {
      AppendUnmasked(kWait, 1, {},
                     isa::Register(isa::RegisterFile::kNotification, 0, 0, kUD, Region::Scalar()));
    }
    return absl::OkStatus();
  }

  // The sequence works on one register at a time. Its first instruction settles the special cases,
  // and flags their lanes.
  void TranslateExact(const Instruction& instruction) {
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
      isa::Operand located = Locate(
          operand.As(type), is_destination ? Region::Destination() : Region{lanes, lanes, 1});
      located.mme = term.mme;
      return located;
    };
    const auto append = [&](isa::Instruction piece) {
      piece.execution_size = lanes;
      piece.first_channel = lane;
      code_.push_back(piece);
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
      AppendUnmasked(kMov, lanes, locate({role}, true), isa::Immediate(type, bits));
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
        code_.back().src[1].negate = step.subtract;
      }
      append({.opcode = kEndif, .jip = isa::kInstructionBytes});
    }
  }

  isa::Instruction& AppendBranch(Opcode opcode, BlockId jip, BlockId uip = kNone) {
    branches_.push_back({static_cast<int32_t>(code_.size()), jip, uip});
    const bool whole_thread = opcode == kJmpi;
    return code_.emplace_back(isa::Instruction{
        .opcode = opcode,
        .execution_size = static_cast<uint8_t>(whole_thread ? 1 : function_.simd_width),
        .no_mask = whole_thread});
  }

  static void Predicate(isa::Instruction& branch, uint8_t flag, bool invert) {
    branch.predicate = isa::Predicate::kNormal;
    branch.flag = flag;
    branch.invert_predicate = invert;
  }

  // The lanes whose predicate is false wait at the UIP of a forward goto. If none is left, the
  // thread goes to its JIP.
  void EndBlock(BlockId id) {
    const FlowNode& node = function_.flow.nodes[id];
    const Block& block = function_.blocks[id];
    if (node.successors.empty()) return;
    size_t last = 0;  // The edge that the remaining lanes take.
    if (node.successors.size() == 2) {
      size_t taken = node.successors[0] > node.successors[1] ? 0 : 1;
      const bool is_latch = node.successors[1 - taken] <= id;
      if (is_latch && (!node.diverges || node.successors[taken] == id + 1)) taken = 1 - taken;
      const BlockId target = node.successors[taken];
      const bool invert = block.invert_flag != (taken == 1);
      if (target <= id && node.diverges) {
        isa::Instruction& branch = AppendBranch(kGoto, id + 1, target);
        branch.branch_control = true;
        Predicate(branch, block.flag, invert);
      } else if (node.parks[taken]) {
        Predicate(AppendBranch(kGoto, std::min(node.next_join, target), target), block.flag,
                  !invert);
      } else {
        Predicate(AppendBranch(kJmpi, target), block.flag, invert);
      }
      last = 1 - taken;
    }
    const BlockId target = node.successors[last];
    if (target == id + 1) return;
    if (!node.parks[last]) {
      AppendBranch(kJmpi, target);
      return;
    }
    AppendUnmasked(kMov, 1,
                   isa::Register(isa::RegisterFile::kFlag, 0, 0, kUW, Region::Destination()),
                   isa::Immediate(kUW, 0));
    Predicate(AppendBranch(kGoto, std::min(node.next_join, target), target), 0, false);
  }

  absl::Status EndThread() {
    constexpr int kPayload = isa::kRegisterCount - 1;
    AppendUnmasked(kMov, 8, isa::Grf(kPayload, 0, kUD, Region::Destination()),
                   isa::Grf(0, 0, kUD, {8, 8, 1}));
    return SetMessage(AppendUnmasked(kSend, 8, isa::NullDestination(),
                                     isa::Grf(kPayload, 0, kUD, Region::Scalar())),
                      {.kind = MessageKind::kEndOfThread}, 0);
  }

  const Function& function_;
  const Assignment& assignment_;
  std::vector<isa::Instruction> code_;
  std::vector<int32_t> block_starts_;
  std::vector<Branch> branches_;
};

}  // namespace

absl::StatusOr<std::vector<isa::Instruction>> Emit(const Function& function,
                                                   const Assignment& assignment,
                                                   std::vector<Origin>* origins) {
  return Emitter(function, assignment).Run(origins);
}

}  // namespace cruller::gen
