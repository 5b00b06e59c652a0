// List scheduling on registers: the instruction with the longest way to go starts first.
#include <algorithm>
#include <array>
#include <numeric>
#include <queue>
#include <utility>

#include "backend/gen/optimize/passes.h"

namespace cruller::gen {
namespace {

// Rough cycle counts; only their order of size matters.
constexpr uint32_t kIssueCycles = 2;
constexpr uint32_t kAluCycles = 12;
constexpr uint32_t kMathCycles = 24;
constexpr uint32_t kMessageCycles = 200;

// What instructions depend on: the registers, the flags, and memory as a whole.
constexpr int kFirstFlag = isa::kRegisterCount;
constexpr int kMemory = kFirstFlag + kFlagCount;
constexpr int kResourceCount = kMemory + 1;

// Whether nothing may move across the instruction.
bool IsBoundary(const isa::Instruction& instruction) {
  using enum isa::Format;
  const isa::Format format = isa::Describe(instruction.opcode).format;
  if (isa::IsSend(instruction.opcode)) {
    return instruction.message.end_of_thread ||
           instruction.message.function == isa::SharedFunction::kGateway;
  }
  if (format != kBasic && format != kThreeSource) return true;
  if (instruction.src[0].indirect || instruction.src[0].file == isa::RegisterFile::kFlag) {
    return true;
  }
  if (instruction.dst.file == isa::RegisterFile::kNull) {
    return instruction.condition == Condition::kNone;  // It waits for a fence.
  }
  return isa::IsMacro(instruction) || instruction.dst.file != isa::RegisterFile::kGeneral;
}

bool OnlyReadsMemory(const isa::Instruction& send) {
  const absl::StatusOr<hardware::Message> message =
      hardware::Decode({send.message.descriptor, send.message.extended_descriptor |
                                                     static_cast<uint32_t>(send.message.function)});
  return message.ok() &&
         !Instruction{.kind = Instruction::Kind::kSend, .message = *message}.has_side_effects();
}

uint32_t LatencyOf(const isa::Instruction& instruction) {
  if (isa::IsSend(instruction.opcode)) return kMessageCycles;
  return instruction.opcode == Opcode::kMath ? kMathCycles : kAluCycles;
}

class Scheduler {
 public:
  explicit Scheduler(std::span<isa::Instruction> code) : code_(code), nodes_(code.size()) {
    writers_.fill(kNone);
  }

  // `indices` counts up from the code's first, and is permuted with it.
  void Run(std::span<uint32_t> indices) {
    for (uint32_t i = 0; i < code_.size(); ++i) AddDependencies(i);
    for (uint32_t i = code_.size(); i-- > 0;) {
      for (const Edge& edge : nodes_[i].edges) {
        nodes_[i].path_cycles =
            std::max(nodes_[i].path_cycles, edge.cycles + nodes_[edge.to].path_cycles);
      }
    }
    const std::vector<isa::Instruction> original(code_.begin(), code_.end());
    // Those whose operands are on their way, soonest first; and those ready, most urgent first.
    using Entry = std::pair<int64_t, uint32_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
    for (uint32_t i = 0; i < code_.size(); ++i) {
      if (nodes_[i].blockers == 0) waiting.emplace(0, i);
    }
    int64_t now = 0;
    const uint32_t first_index = indices[0];
    for (size_t slot = 0; slot < code_.size(); ++slot) {
      if (ready.empty()) now = std::max(now, waiting.top().first);
      for (; !waiting.empty() && waiting.top().first <= now; waiting.pop()) {
        ready.emplace(-nodes_[waiting.top().second].path_cycles, waiting.top().second);
      }
      const uint32_t chosen = ready.top().second;
      ready.pop();
      code_[slot] = original[chosen];
      indices[slot] = first_index + chosen;
      for (const Edge& edge : nodes_[chosen].edges) {
        Node& next = nodes_[edge.to];
        next.ready_cycle = std::max(next.ready_cycle, now + edge.cycles);
        if (--next.blockers == 0) waiting.emplace(next.ready_cycle, edge.to);
      }
      now += kIssueCycles;
    }
  }

 private:
  struct Edge {
    uint32_t to;
    uint32_t cycles;
  };
  struct Node {
    absl::InlinedVector<Edge, 4> edges;
    uint32_t blockers = 0;
    int64_t path_cycles = 0;
    int64_t ready_cycle = 0;
  };

  void Order(uint32_t from, uint32_t to, uint32_t cycles) {
    if (from == kNone || from == to) return;
    nodes_[from].edges.push_back({to, cycles});
    ++nodes_[to].blockers;
  }

  void Touch(uint32_t index, int first, int count, bool writes) {
    for (int resource = first; resource < first + count; ++resource) {
      const uint32_t writer = writers_[resource];
      const bool waits = writer != kNone && resource != kMemory;
      Order(writer, index, waits ? LatencyOf(code_[writer]) : kIssueCycles);
      if (!writes) {
        readers_[resource].push_back(index);
        continue;
      }
      for (uint32_t reader : readers_[resource]) Order(reader, index, kIssueCycles);
      readers_[resource].clear();
      writers_[resource] = index;
    }
  }

  void TouchOperand(uint32_t index, const isa::Operand& operand, int last_element, bool writes) {
    if (operand.file != isa::RegisterFile::kGeneral) return;
    const int last_byte = operand.byte_offset + last_element * SizeBytes(operand.type);
    Touch(index, operand.number, last_byte / kRegisterBytes + 1, writes);
  }

  void AddDependencies(uint32_t index) {
    const isa::Instruction& instruction = code_[index];
    if (isa::IsSend(instruction.opcode)) {
      const isa::Message& message = instruction.message;
      Touch(index, instruction.src[0].number, isa::PayloadLength(message.descriptor), false);
      Touch(index, instruction.src[1].number, isa::SecondPayloadLength(message.extended_descriptor),
            false);
      Touch(index, instruction.dst.number, isa::ResponseLength(message.descriptor), true);
      Touch(index, kMemory, 1, !OnlyReadsMemory(instruction));
      return;
    }
    const int last = instruction.execution_size - 1;
    for (const isa::Operand& source : instruction.src) {
      TouchOperand(index, source, source.region.Element(last), false);
    }
    TouchOperand(index, instruction.dst, last * instruction.dst.region.stride, true);
    const bool sets_flag =
        instruction.condition != Condition::kNone && instruction.opcode != Opcode::kSel;
    if (sets_flag || instruction.predicate != isa::Predicate::kNone) {
      Touch(index, kFirstFlag + instruction.flag, 1, sets_flag);
    }
  }

  std::span<isa::Instruction> code_;
  std::vector<Node> nodes_;
  std::array<uint32_t, kResourceCount> writers_;
  std::array<std::vector<uint32_t>, kResourceCount> readers_;
};

}  // namespace

std::vector<uint32_t> Schedule(std::span<isa::Instruction> code) {
  std::vector<uint32_t> indices(code.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<bool> is_target(code.size());
  for (size_t i = 0; i < code.size(); ++i) {
    for (int32_t distance : {code[i].jip, code[i].uip}) {
      if (distance != 0) is_target[i + distance / isa::kInstructionBytes] = true;
    }
  }
  size_t start = 0;
  for (size_t i = 0; i < code.size(); ++i) {
    const bool is_boundary = IsBoundary(code[i]);
    if (!is_boundary && !is_target[i]) continue;
    if (i > start + 1) {
      Scheduler(code.subspan(start, i - start)).Run(std::span(indices).subspan(start));
    }
    start = is_boundary ? i + 1 : i;
  }
  return indices;
}

}  // namespace cruller::gen
