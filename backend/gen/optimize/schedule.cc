// List scheduling on registers: the instruction with the longest way to go starts first.
#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <iterator>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "backend/gen/optimize/passes.h"

namespace cruller::gen {
namespace {

// Rough cycle counts; only their order of size matters.
constexpr uint32_t kIssueCycles = 2;
constexpr uint32_t kAluCycles = 12;
constexpr uint32_t kMathCycles = 22;
constexpr uint32_t kExactCycles = 150;
constexpr uint32_t kMessageCycles = 200;

// What instructions depend on: the registers, the flags, and each kind of memory.
constexpr int kFirstFlag = isa::kRegisterCount;
constexpr int kFirstMemory = kFirstFlag + kFlagCount;
constexpr int kResourceCount = kFirstMemory + kMemoryKindCount;

struct Timing {
  uint32_t issue_cycles;    // Until the next instruction can start.
  uint32_t latency_cycles;  // Until the result can be read.
};

Timing TimingOf(const Instruction& instruction) {
  switch (instruction.kind) {
    case Instruction::Kind::kUndefined:
      return {0, 0};
    case Instruction::Kind::kSend:
      return {kIssueCycles, kMessageCycles};
    case Instruction::Kind::kExactDivide:
    case Instruction::Kind::kExactSquareRoot:
      return {kExactCycles, kExactCycles};
    case Instruction::Kind::kShuffle:
    case Instruction::Kind::kBallot:
      return {kAluCycles, 2 * kAluCycles};
    default: {
      const uint32_t issue = kIssueCycles * instruction.lanes / LanesPerPiece(instruction);
      return {issue, issue + (instruction.Is(Opcode::kMath) ? kMathCycles : kAluCycles)};
    }
  }
}

class Scheduler {
 public:
  Scheduler(const Function& function, std::span<Instruction> code)
      : function_(function), code_(code), nodes_(code.size()) {
    writers_.fill(kNone);
  }

  void Run() {
    for (uint32_t i = 0; i < code_.size(); ++i) AddDependencies(i);
    for (uint32_t i = code_.size(); i-- > 0;) {
      for (const Edge& edge : nodes_[i].edges) {
        nodes_[i].path_cycles =
            std::max(nodes_[i].path_cycles, edge.cycles + nodes_[edge.to].path_cycles);
      }
    }
    std::vector<Instruction> original(std::make_move_iterator(code_.begin()),
                                      std::make_move_iterator(code_.end()));
    // Those whose operands are on their way, soonest first; and those ready, most urgent first.
    using Entry = std::pair<int64_t, uint32_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> waiting;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
    for (uint32_t i = 0; i < code_.size(); ++i) {
      if (nodes_[i].blockers == 0) waiting.emplace(0, i);
    }
    int64_t now = 0;
    for (size_t slot = 0; slot < code_.size(); ++slot) {
      if (ready.empty()) now = std::max(now, waiting.top().first);
      for (; !waiting.empty() && waiting.top().first <= now; waiting.pop()) {
        ready.emplace(-nodes_[waiting.top().second].path_cycles, waiting.top().second);
      }
      const uint32_t chosen = ready.top().second;
      ready.pop();
      code_[slot] = std::move(original[chosen]);
      for (const Edge& edge : nodes_[chosen].edges) {
        Node& next = nodes_[edge.to];
        next.ready_cycle = std::max(next.ready_cycle, now + edge.cycles);
        if (--next.blockers == 0) waiting.emplace(next.ready_cycle, edge.to);
      }
      now += nodes_[chosen].timing.issue_cycles;
    }
  }

 private:
  struct Edge {
    uint32_t to;
    uint32_t cycles;
  };
  struct Node {
    absl::InlinedVector<Edge, 4> edges;
    Timing timing = {};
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
      const bool waits = writer != kNone && resource < kFirstMemory;
      Order(writer, index, waits ? nodes_[writer].timing.latency_cycles : kIssueCycles);
      if (!writes) {
        readers_[resource].push_back(index);
        continue;
      }
      for (uint32_t reader : readers_[resource]) Order(reader, index, kIssueCycles);
      readers_[resource].clear();
      writers_[resource] = index;
    }
  }

  void Touch(uint32_t index, const Operand& operand, bool writes) {
    if (!operand.is_variable()) return;
    const int first = function_.AddressOf(operand) / kRegisterBytes;
    Touch(index, first, SpanOf(code_[index], operand).count, writes);
  }

  void AddDependencies(uint32_t index) {
    const Instruction& instruction = code_[index];
    nodes_[index].timing = TimingOf(instruction);
    for (const Operand& source : instruction.sources) Touch(index, source, /*writes=*/false);
    Touch(index, instruction.dst, /*writes=*/true);
    if (instruction.is_exact()) Touch(index, instruction.sources.back(), /*writes=*/true);
    if (instruction.kind == Instruction::Kind::kSend) {
      Touch(index, kFirstMemory + static_cast<int>(MemoryOf(instruction.message)), 1,
            instruction.has_side_effects());
    }
    if (instruction.writes_flag() || instruction.predicated) {
      Touch(index, kFirstFlag + instruction.flag, 1, instruction.writes_flag());
    }
  }

  const Function& function_;
  std::span<Instruction> code_;
  std::vector<Node> nodes_;
  std::array<uint32_t, kResourceCount> writers_;
  std::array<std::vector<uint32_t>, kResourceCount> readers_;
};

}  // namespace

void Schedule(Function& function) {
  for (Block& block : function.blocks) {
    const auto end = block.instructions.end();
    for (auto first = block.instructions.begin(); first != end;) {
      const auto last = std::find_if(first, end, std::mem_fn(&Instruction::waits));
      if (last - first > 1) Scheduler(function, {first, last}).Run();
      first = last == end ? end : last + 1;
    }
  }
}

}  // namespace cruller::gen
