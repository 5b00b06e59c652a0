// Builds the flow graph, and finds out for each write whether inactive channels' bytes matter.
//
// Liveness is kept for each byte as the one channel that may read it, or as any channel. A masked
// write ends the life of the bytes that only its own channels read. It must keep the inactive
// channels' bytes only if another channel reads them, or if they are live where a channel waits.
#include "simulator/translator/flow.h"

#include <algorithm>
#include <array>

#include "support/status.h"

namespace cruller::simulator::jit {
namespace {

using meaning::BranchOf;

// For each byte: kDead, a channel's number plus one, or kAny.
using Readers = std::array<uint8_t, kStateBytes>;
constexpr uint8_t kDead = 0;
constexpr uint8_t kAny = Touch::kAnyChannel;

uint8_t ReaderOf(const Touch& touch) { return touch.channel == kAny ? kAny : touch.channel + 1; }
uint8_t Either(uint8_t a, uint8_t b) { return a == kDead || a == b ? b : b == kDead ? a : kAny; }

class Analysis {
 public:
  Analysis(const Outline& outline, const Specialization& specialization)
      : operations_(outline.operations), specialization_(specialization) {}

  absl::StatusOr<Flow> Run() {
    CutBlocks();
    RETURN_IF_ERROR(FindWaiting());
    Order();
    FindLoops();
    FindLiveBytes();
    return std::move(flow_);
  }

 private:
  const isa::Instruction& InstructionAt(uint32_t step) const {
    return operations_[step].step.instruction;
  }

  // A block past the last step stands for running off the end.
  void CutBlocks() {
    const auto count = static_cast<uint32_t>(operations_.size());
    std::vector<bool> starts(count + 2);
    starts[0] = starts[count] = true;
    for (uint32_t step = 0; step < count; ++step) {
      const std::optional<Branch> branch = BranchOf(operations_[step].step, step);
      if (branch || InstructionAt(step).message.end_of_thread) starts[step + 1] = true;
      if (branch) starts[branch->target] = starts[branch->waits_at] = true;
    }
    for (uint32_t step = 0; step <= count; ++step) {
      if (starts[step]) flow_.blocks.push_back({.first = step});
      flow_.blocks.back().last = step;
      if (step < count) flow_.blocks.back().branch = BranchOf(operations_[step].step, step);
      block_at_.push_back(static_cast<int>(flow_.blocks.size()) - 1);
    }
    reached_.resize(flow_.blocks.size());
  }

  absl::Status Check(const Block& block) const {
    if (block.first == operations_.size()) return absl::UnimplementedError("the code has no end");
    for (uint32_t step = block.first; step <= block.last; ++step) {
      const Operation& op = operations_[step];
      const isa::Instruction& in = op.step.instruction;
      const bool vertical =
          in.predicate != isa::Predicate::kNone && PredicateGroup(in.predicate) == 0;
      const bool bad_send =
          op.kind == Operation::Kind::kSend &&
          (!op.message || !SendOperands(op).fits_registers() ||
           (op.message->kind == hardware::MessageKind::kBarrier &&
            !specialization_.barrier_enabled) ||
           (op.message->kind == hardware::MessageKind::kEndOfThread) != in.message.end_of_thread);
      if (vertical || bad_send || op.kind == Operation::Kind::kIllegal ||
          (op.kind == Operation::Kind::kBranch && !BranchOf(op.step, step))) {
        return absl::UnimplementedError(std::string("the translator leaves out this ") +
                                        isa::Describe(in.opcode).name);
      }
    }
    return absl::OkStatus();
  }

  // Also links the blocks: a join jumps only if channels may be waiting elsewhere.
  absl::Status FindWaiting() {
    std::vector<int> work = {0};
    reached_[0] = true;
    while (!work.empty()) {
      const int index = work.back();
      work.pop_back();
      Block& block = flow_.blocks[index];
      RETURN_IF_ERROR(Check(block));
      std::set<uint32_t> waiting = block.waiting;
      waiting.erase(block.first);
      const isa::Instruction& last = InstructionAt(block.last);
      if (!last.message.end_of_thread) block.next = index + 1;
      if (const std::optional<Branch>& branch = block.branch) {
        if (branch->parks()) waiting.insert(branch->waits_at);
        if (branch->kind == Branch::Kind::kLeave) waiting.erase(block.last + 1);
        const bool may_jump = branch->kind != Branch::Kind::kJoin || !waiting.empty();
        if (may_jump && branch->target != block.last + 1) block.taken = block_at_[branch->target];
        const bool must_jump =
            branch->kind == Branch::Kind::kJump && last.predicate == isa::Predicate::kNone;
        if (must_jump && block.taken != Block::kNone) block.next = Block::kNone;
      }
      for (const int successor : {block.next, block.taken}) {
        if (successor == Block::kNone) continue;
        std::set<uint32_t>& known = flow_.blocks[successor].waiting;
        const size_t before = known.size();
        known.insert(waiting.begin(), waiting.end());
        if (!reached_[successor] || known.size() != before) work.push_back(successor);
        reached_[successor] = true;
      }
    }
    return absl::OkStatus();
  }

  void Order() {
    std::vector<bool> seen(flow_.blocks.size());
    std::vector<int> path = {0};
    seen[0] = true;
    while (!path.empty()) {
      const Block& block = flow_.blocks[path.back()];
      const auto is_new = [&](int successor) {
        return successor != Block::kNone && !seen[successor];
      };
      const int successor = is_new(block.taken) ? block.taken : block.next;
      if (is_new(successor)) {
        seen[successor] = true;
        path.push_back(successor);
      } else {
        flow_.order.push_back(path.back());
        path.pop_back();
      }
    }
    std::reverse(flow_.order.begin(), flow_.order.end());
  }

  // A loop that can be entered past its header takes in the blocks before it too.
  void FindLoops() {
    std::vector<std::vector<int>> predecessors(flow_.blocks.size());
    std::vector<size_t> place(flow_.blocks.size());
    for (size_t i = 0; i < flow_.order.size(); ++i) {
      const int index = flow_.order[i];
      place[index] = i;
      for (const int successor : {flow_.blocks[index].next, flow_.blocks[index].taken}) {
        if (successor != Block::kNone) predecessors[successor].push_back(index);
      }
    }
    for (const int header : flow_.order) {
      std::vector<int> work;
      std::copy_if(predecessors[header].begin(), predecessors[header].end(),
                   std::back_inserter(work),
                   [&](int from) { return place[from] >= place[header]; });
      if (work.empty()) continue;
      std::set<int> body = {header};
      while (!work.empty()) {
        const int index = work.back();
        work.pop_back();
        if (body.insert(index).second)
          work.insert(work.end(), predecessors[index].begin(), predecessors[index].end());
      }
      if (body.contains(0) && header != 0) body.insert(flow_.order.begin(), flow_.order.end());
      flow_.blocks[header].loop.assign(body.begin(), body.end());
    }
  }

  Readers LiveAfter(const Block& block) const {
    Readers readers = {};
    const auto add = [&](int successor, bool with_channels) {
      if (successor == Block::kNone) return;
      const Readers& theirs = live_in_[successor];
      for (int byte = 0; byte < kStateBytes; ++byte) {
        readers[byte] =
            Either(readers[byte], with_channels || theirs[byte] == kAny ? theirs[byte] : kDead);
      }
    };
    // No channel follows an edge that the thread takes only when none is active.
    bool jumps_empty = false;
    bool falls_empty = false;
    if (const std::optional<Branch>& branch = block.branch) {
      const isa::Instruction& in = InstructionAt(block.last);
      const bool all_decide = branch->kind == Branch::Kind::kLeave && in.first_channel == 0 &&
                              in.execution_size >= specialization_.simd_width;
      jumps_empty = all_decide || branch->kind == Branch::Kind::kJoin;
      falls_empty = all_decide && branch->leaving == Branch::Leaving::kAll;
      if (branch->parks()) add(block_at_[branch->waits_at], true);
    }
    add(block.next, !falls_empty);
    add(block.taken, !jumps_empty);
    return readers;
  }

  ByteSet LiveWhereWaiting(const Block& block) const {
    ByteSet bytes;
    for (const uint32_t step : block.waiting) {
      if (step != block.first) bytes |= live_sets_[block_at_[step]];
    }
    return bytes;
  }

  // Walks the block backwards. Sets `keeps`, which is right once liveness has settled.
  Readers LiveBefore(const Block& block) {
    Readers readers = LiveAfter(block);
    const ByteSet for_waiting = LiveWhereWaiting(block);
    const bool all_active =
        specialization_.full_threads && block.waiting.size() == block.waiting.count(block.first);
    for (uint32_t step = block.last + 1; step-- > block.first;) {
      const Touches& touches = touches_[step];
      const auto write = [&](const std::vector<Touch>& list) {
        bool masked = false;
        for (const Touch& touch : list) {
          const bool always =
              touch.channel == kAny || (all_active && touch.channel < specialization_.simd_width);
          for (int byte = touch.first_byte; byte < touch.first_byte + touch.size_bytes; ++byte) {
            const bool own = readers[byte] == kDead || readers[byte] == ReaderOf(touch);
            masked = masked || !own || for_waiting[byte];
            if (touches.certain && (own || always)) readers[byte] = kDead;
          }
        }
        return masked;
      };
      flow_.masked[step] = {write(touches.writes), write(touches.flag_writes)};
      for (const Touch& touch : touches.reads) {
        for (int byte = touch.first_byte; byte < touch.first_byte + touch.size_bytes; ++byte) {
          readers[byte] = Either(readers[byte], ReaderOf(touch));
        }
      }
    }
    // Every float instruction reads cr0.
    std::fill_n(&readers[kControlByte], sizeof(uint32_t), kAny);
    return readers;
  }

  void FindLiveBytes() {
    touches_.resize(operations_.size());
    for (const int index : flow_.order) {
      for (uint32_t step = flow_.blocks[index].first; step <= flow_.blocks[index].last; ++step) {
        touches_[step] = TouchesOf(operations_[step]);
      }
    }
    flow_.masked.resize(operations_.size());
    live_in_.resize(flow_.blocks.size());
    live_sets_.resize(flow_.blocks.size());
    for (bool changed = true; changed;) {
      changed = false;
      for (auto index = flow_.order.rbegin(); index != flow_.order.rend(); ++index) {
        const Readers readers = LiveBefore(flow_.blocks[*index]);
        if (readers == live_in_[*index]) continue;
        changed = true;
        live_in_[*index] = readers;
        for (int byte = 0; byte < kStateBytes; ++byte)
          live_sets_[*index][byte] = readers[byte] != kDead;
      }
    }
    for (const int index : flow_.order) {
      flow_.blocks[index].live = live_sets_[index] | LiveWhereWaiting(flow_.blocks[index]);
    }
  }

  const std::vector<Operation>& operations_;
  const Specialization& specialization_;
  Flow flow_;
  std::vector<int> block_at_;  // By step.
  std::vector<bool> reached_;
  std::vector<Touches> touches_;
  std::vector<Readers> live_in_;
  std::vector<ByteSet> live_sets_;
};

}  // namespace

absl::StatusOr<Flow> Flow::Of(const Outline& outline, const Specialization& specialization) {
  return Analysis(outline, specialization).Run();
}

}  // namespace cruller::simulator::jit
