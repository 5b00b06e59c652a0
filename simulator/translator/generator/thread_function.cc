// Walks the flow graph in order, and keeps the registers and the channel masks in SSA form.
#include "simulator/translator/generator/thread_function.h"

#include <algorithm>
#include <map>

#include "llvm/IR/Module.h"
#include "simulator/translator/waiting.h"
#include "support/status.h"

namespace cruller::simulator::jit {
namespace {

using llvm::Value;
constexpr int kRow = isa::kRegisterBytes;
constexpr int kGroupIdDwords[] = {1, 6, 7};  // In r0.

// The thread's state at the end of a block that has no terminator yet.
struct Edge {
  llvm::BasicBlock* block = nullptr;
  Contents contents;
  Value* active = nullptr;
  std::map<uint32_t, Value*> waiting;
};

// The phis at the start of a block.
struct Meeting {
  llvm::BasicBlock* block = nullptr;
  std::vector<std::pair<Elements, llvm::PHINode*>> registers;
  llvm::PHINode* active = nullptr;
  std::map<uint32_t, llvm::PHINode*> waiting;
  Value* control = nullptr;  // For a loop: the value of cr0 that it assumes.
  bool yields = false;
};

using Shapes = std::array<Shape, kStateBytes>;  // Set for the bytes that need a phi.

class Walk {
 public:
  Walk(llvm::Function& function, Emitter& e, const Flow& flow)
      : function_(function),
        e_(e),
        b_(e.b),
        flow_(flow),
        arrivals_(flow.blocks.size()),
        loops_(flow.blocks.size()) {}

  absl::Status Run() {
    Start();
    arrivals_[0].push_back(Here());
    for (const int index : flow_.order) {
      const Block& block = flow_.blocks[index];
      Merge(block, std::exchange(arrivals_[index], {}));
      if (!block.loop.empty()) EnterLoop(block, loops_[index]);
      Resume(block.first);
      for (uint32_t step = block.first; step <= block.last; ++step) EmitStep(step);
      RETURN_IF_ERROR(Leave(block));
    }
    return absl::OkStatus();
  }

 private:
  Value* Argument(ThreadParameter parameter) { return function_.getArg(parameter); }
  Value* ByteOf(Value* thread, size_t offset) {
    return b_.CreateConstInBoundsGEP1_64(b_.getInt8Ty(), thread, offset);
  }
  Value* NoChannels() { return llvm::Constant::getNullValue(dispatched_->getType()); }
  Value* Control() { return e_.registers.Read(Consecutive(kControlByte, 4, 1)); }

  void Start() {
    const Specialization& built_for = e_.specialization;
    RegisterMap& registers = e_.registers;
    b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "", &function_));
    e_.context = Argument(kContextParameter);
    Value* own = Argument(kThreadParameter);
    const int own_end = kRow * static_cast<int>(1 + built_for.per_thread_registers.size());
    for (int row = 0; row < own_end + kRow * static_cast<int>(built_for.cross_thread_registers);
         row += kRow) {
      registers.WriteFromMemory(row,
                                ByteOf(row < own_end ? own : Argument(kThreadsParameter), row));
    }
    for (int axis = 0; axis < 3; ++axis) {
      registers.Write(Consecutive(4 * kGroupIdDwords[axis], 4, 1),
                      function_.getArg(kGroupXParameter + axis));
    }
    e_.sampler_table = registers.contents()[size_t{4} * hardware::header::kSamplerStateDword];
    int row = 0;
    for (const std::optional<WordPattern>& pattern : built_for.per_thread_registers) {
      row += kRow;
      if (!pattern) continue;
      const int count = std::min(static_cast<int>(pattern->size()), built_for.simd_width);
      Value* words = Splat(b_, registers.Read(Consecutive(row, 2, 1)), count);
      auto* offsets = llvm::ConstantDataVector::get(b_.getContext(),
                                                    llvm::ArrayRef(*pattern).take_front(count));
      registers.Write(Consecutive(row, 2, count),
                      offsets->isNullValue() ? words : b_.CreateAdd(words, offsets));
    }
    registers.WriteFromMemory(offsetof(Thread, state), ByteOf(own, offsetof(Thread, state)));
    registers.Write(Consecutive(kControlByte, 4, 1), b_.getInt32(0));
    Value* bits = b_.getInt32(~uint32_t{0});
    if (!built_for.full_threads)
      bits = b_.CreateLoad(b_.getInt32Ty(), ByteOf(own, offsetof(Thread, dispatch_mask)));
    e_.active = dispatched_ = e_.MaskOfBits(bits, built_for.simd_width);
  }

  Edge Here() { return {b_.GetInsertBlock(), e_.registers.contents(), e_.active, waiting_}; }

  void GoTo(const Edge& edge) {
    b_.SetInsertPoint(edge.block);
    e_.registers.Restore(edge.contents);
    e_.active = edge.active;
    waiting_ = edge.waiting;
  }

  // Gives each scalar a phi of its own, and the rest of each register one vector phi. Leaves the
  // builder in the new block, with `contents` changed to the phis.
  Meeting AddPhis(const Block& block, const Shapes& shapes, Contents contents) {
    Meeting meeting = {e_.NewBlock()};
    b_.SetInsertPoint(meeting.block);

    const auto add = [&](int first, int size, int count) {
      meeting.registers.emplace_back(Consecutive(first, size, count),
                                     b_.CreatePHI(LanesOf(b_.getIntNTy(8 * size), count), 2));
      return e_.registers.Adopt(meeting.registers.back().second).source;
    };
    for (int row = 0; row < kStateBytes; row += kRow) {
      uint32_t vector = 0;
      for (int byte = row; byte < row + kRow; ++byte) {
        const int size = shapes[byte].element_bytes;
        if (size == 0) continue;
        if (shapes[byte].scalar) {
          const int first = byte / size * size;
          const uint32_t scalar = add(first, size, 1);
          for (byte = first; byte < first + size; ++byte)
            contents[byte] = {scalar, static_cast<uint32_t>(byte - first)};
          --byte;
          continue;
        }
        if (vector == 0) vector = add(row, size, kRow / size);
        contents[byte] = {vector, static_cast<uint32_t>(byte - row)};
      }
    }
    e_.active = dispatched_;
    waiting_.clear();
    if (!block.waiting.empty())
      e_.active = meeting.active = b_.CreatePHI(dispatched_->getType(), 2);
    for (const uint32_t step : block.waiting)
      waiting_[step] = meeting.waiting[step] = b_.CreatePHI(dispatched_->getType(), 2);
    ForgetDead(block, contents);
    e_.registers.Restore(contents);
    return meeting;
  }

  static void ForgetDead(const Block& block, Contents& contents) {
    for (int byte = 0; byte < kStateBytes; ++byte) {
      if (!block.live[byte]) contents[byte] = {};
    }
  }

  void Connect(const Block& block, Edge edge, const Meeting& meeting) {
    // Only what the phis stand for goes into them.
    for (const auto& [elements, phi] : meeting.registers) {
      for (int byte = elements.first_bytes[0];
           byte < elements.first_bytes.back() + elements.size_bytes; ++byte) {
        if (!block.live[byte]) edge.contents[byte] = {};
      }
    }
    GoTo(edge);
    for (const auto& [elements, phi] : meeting.registers)
      phi->addIncoming(e_.registers.Read(elements), edge.block);
    if (meeting.active != nullptr) meeting.active->addIncoming(edge.active, edge.block);
    for (const auto& [step, phi] : meeting.waiting) {
      phi->addIncoming(edge.waiting.contains(step) ? edge.waiting.at(step) : NoChannels(),
                       edge.block);
    }
    b_.CreateBr(meeting.block);
  }

  void Merge(const Block& block, const std::vector<Edge>& edges) {
    if (edges.size() == 1) return GoTo(edges[0]);
    Shapes shapes = {};
    for (int byte = 0; byte < kStateBytes; ++byte) {
      const auto differs = [&](const Edge& edge) {
        return edge.contents[byte] != edges[0].contents[byte];
      };
      if (!block.live[byte] || std::none_of(edges.begin(), edges.end(), differs)) continue;
      Shape& shape = shapes[byte] = {0, true};
      for (const Edge& edge : edges) {
        const Shape theirs = e_.registers.ShapeOf(edge.contents, byte);
        if (theirs.element_bytes != 0 &&
            (shape.element_bytes == 0 || (shape.scalar && !theirs.scalar)))
          shape = theirs;
      }
      if (shape.element_bytes == 0) shape = {4, false};
    }
    b_.SetInsertPoint(edges[0].block);
    const Meeting meeting = AddPhis(block, shapes, edges[0].contents);
    const Edge merged = Here();
    for (const Edge& edge : edges) Connect(block, edge, meeting);
    GoTo(merged);
  }

  // The last write in the loop says what shape a register has.
  void EnterLoop(const Block& block, Meeting& meeting) {
    Shapes shapes = {};
    for (const int index : block.loop) {
      for (uint32_t step = flow_.blocks[index].first; step <= flow_.blocks[index].last; ++step) {
        const Operation& op = e_.outline.operations[step];
        const Touches touches = TouchesOf(op);
        for (const auto* list : {&touches.writes, &touches.flag_writes}) {
          for (const Touch& touch : *list) {
            const bool element = touch.size_bytes <= sizeof(uint64_t);
            const Shape shape = {static_cast<uint8_t>(element ? touch.size_bytes : 4),
                                 element && op.step.instruction.execution_size == 1};
            for (int byte = touch.first_byte; byte < touch.first_byte + touch.size_bytes; ++byte) {
              if (block.live[byte]) shapes[byte] = shape;
            }
          }
        }
      }
    }
    Value* control = Control();
    const bool control_is_known = llvm::isa<llvm::Constant>(control);
    if (control_is_known) std::fill_n(&shapes[kControlByte], sizeof(uint32_t), Shape{});
    const Edge entry = Here();
    meeting = AddPhis(block, shapes, entry.contents);
    meeting.control = control_is_known ? control : nullptr;
    meeting.yields = MayWaitForAnotherThread(e_.outline, flow_, block);
    const Edge inside = Here();
    Connect(block, entry, meeting);
    GoTo(inside);
  }

  void Resume(uint32_t step) {
    if (const auto found = waiting_.find(step); found != waiting_.end()) {
      e_.active = b_.CreateOr(e_.active, found->second);
      waiting_.erase(found);
    }
    if (waiting_.empty()) e_.active = dispatched_;
  }

  void Suspend(uint32_t reason) {
    b_.CreateCall(
        function_.getParent()->getOrInsertFunction(kSuspendName, b_.getVoidTy(), b_.getInt32Ty()),
        b_.getInt32(reason));
  }

  // A thread waits for the others at its `wait`, so the barrier message itself does nothing.
  void EmitStep(uint32_t step) {
    const Operation& op = e_.outline.operations[step];
    if (op.kind == Operation::Kind::kArithmetic) EmitArithmetic(e_, step, flow_.masked[step]);
    if (op.kind == Operation::Kind::kWait) Suspend(kAtBarrier);
    if (op.kind != Operation::Kind::kSend || op.message->kind == hardware::MessageKind::kBarrier)
      return;
    if (op.message->kind == hardware::MessageKind::kEndOfThread) {
      b_.CreateRet(b_.getInt32(kEnded));
    } else {
      EmitMessage(e_, step, flow_.masked[step]);
    }
  }

  // Puts a mask of the instruction's channels in its place among the thread's. Null means all.
  Value* Widen(const isa::Instruction& in, Value* mask) {
    const int width = e_.specialization.simd_width;
    const int count = in.execution_size;
    if (mask == nullptr) mask = llvm::Constant::getAllOnesValue(LanesOf(b_.getInt32Ty(), count));
    if (in.first_channel == 0 && count >= width) return Slice(b_, mask, 0, width);
    if (count == 1) mask = Splat(b_, mask, 2);
    llvm::SmallVector<int> picks;
    for (int lane = -in.first_channel; lane < width - in.first_channel; ++lane) {
      picks.push_back(lane >= 0 && lane < count ? lane : LaneCount(mask));
    }
    return b_.CreateShuffleVector(mask, llvm::Constant::getNullValue(mask->getType()), picks);
  }

  void Park(Value* channels, uint32_t step) {
    Value* leaving = e_.And(e_.active, channels);
    if (leaving == nullptr) leaving = channels;
    Value* staying = e_.And(e_.active, e_.Not(channels));
    if (staying != nullptr) e_.active = staying;
    const auto [entry, is_new] = waiting_.try_emplace(step, leaving);
    if (!is_new) entry->second = b_.CreateOr(entry->second, leaving);
  }

  // Moves the channels, and returns whether the thread jumps.
  Value* Decide(const Branch& branch, uint32_t step) {
    const isa::Instruction& in = e_.outline.operations[step].step.instruction;
    if (branch.kind == Branch::Kind::kJoin) return b_.CreateNot(e_.Any(e_.active));
    Value* passing = branch.leaving == Branch::Leaving::kAll ? nullptr : e_.Predicate(in);
    if (passing == nullptr)
      passing = llvm::Constant::getAllOnesValue(LanesOf(b_.getInt32Ty(), in.execution_size));
    if (branch.kind == Branch::Kind::kJump) return e_.Conditions(Lane(b_, passing, 0));
    Value* leaving = branch.leaving == Branch::Leaving::kFailing ? e_.Not(passing) : passing;
    Park(Widen(in, leaving), branch.waits_at);
    if (branch.kind == Branch::Kind::kLoop) return e_.Any(in.no_mask ? passing : e_.Active(in));
    Resume(step + 1);
    Value* stays = e_.Any(e_.And(e_.active, Widen(in, nullptr)));
    return b_.CreateNot(in.no_mask ? b_.CreateOr(stays, e_.Any(e_.Not(leaving))) : stays);
  }

  absl::Status Arrive(int index) {
    const Meeting& loop = loops_[index];
    if (loop.block == nullptr) {
      arrivals_[index].push_back(Here());
      return absl::OkStatus();
    }
    if (loop.control != nullptr && loop.control != Control()) {
      return absl::UnimplementedError("a loop leaves the floating-point modes changed");
    }
    llvm::LoadInst* stop =
        b_.CreateLoad(b_.getInt8Ty(), e_.Load(b_.getPtrTy(), offsetof(Context, stop)));
    stop->setAtomic(llvm::AtomicOrdering::Monotonic);
    llvm::BasicBlock* stopped = e_.NewBlock();
    llvm::BasicBlock* going = e_.NewBlock();
    e_.BranchUnlikely(b_.CreateIsNotNull(stop), stopped, going);
    b_.SetInsertPoint(stopped);
    b_.CreateRet(b_.getInt32(kEnded));
    b_.SetInsertPoint(going);
    if (loop.yields) Suspend(kYielded);
    Connect(flow_.blocks[index], Here(), loop);
    return absl::OkStatus();
  }

  absl::Status Leave(const Block& block) {
    Value* jumps = block.branch ? Decide(*block.branch, block.last) : nullptr;
    if (block.next == Block::kNone || block.taken == Block::kNone) {
      const int successor = std::max(block.next, block.taken);
      return successor == Block::kNone ? absl::OkStatus() : Arrive(successor);
    }
    Edge edge = Here();
    llvm::BasicBlock* taken = e_.NewBlock();
    llvm::BasicBlock* next = e_.NewBlock();
    b_.CreateCondBr(jumps, taken, next);
    edge.block = taken;
    GoTo(edge);
    RETURN_IF_ERROR(Arrive(block.taken));
    edge.block = next;
    GoTo(edge);
    return Arrive(block.next);
  }

  llvm::Function& function_;
  Emitter& e_;
  Builder& b_;
  const Flow& flow_;
  Value* dispatched_ = nullptr;
  std::map<uint32_t, Value*> waiting_;  // Masks, by the step where their channels wait.
  std::vector<std::vector<Edge>> arrivals_;
  std::vector<Meeting> loops_;
};

}  // namespace

absl::StatusOr<llvm::Function*> EmitThreadFunction(llvm::Module& module, Emitter& e,
                                                   const Flow& flow) {
  llvm::Type* pointer = e.b.getPtrTy();
  llvm::Type* dword = e.b.getInt32Ty();
  auto* function = llvm::Function::Create(
      llvm::FunctionType::get(
          dword, {pointer, dword, dword, dword, dword, pointer, pointer, pointer}, false),
      llvm::Function::InternalLinkage, "thread", module);
  RETURN_IF_ERROR(Walk(*function, e, flow).Run());
  return function;
}

}  // namespace cruller::simulator::jit
