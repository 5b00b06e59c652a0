// Follows, through one round of a loop, what comes from the round before and what from memory.
#include "simulator/translator/waiting.h"

#include <algorithm>
#include <vector>

#include "simulator/translator/accesses.h"

namespace cruller::simulator::jit {
namespace {

using hardware::MessageKind;

bool AnyIn(const std::vector<Touch>& touches, const ByteSet& bytes) {
  return std::ranges::any_of(touches, [&](const Touch& touch) { return bytes[touch.first_byte]; });
}

void MarkWrites(const Touches& touches, bool value, ByteSet& bytes) {
  if (!value && !touches.certain) return;
  for (const auto* list : {&touches.writes, &touches.flag_writes}) {
    for (const Touch& touch : *list) {
      for (int i = 0; i < touch.size_bytes; ++i) bytes[touch.first_byte + i] = value;
    }
  }
}

bool ReachesSharedBytes(const Operation& op) {
  if (!op.message) return false;
  const hardware::Message& message = *op.message;
  const bool addresses_bytes =
      message.kind <= MessageKind::kBlock || message.kind == MessageKind::kAtomic;
  return addresses_bytes && (message.a64 || message.surface == hardware::kLocalMemory ||
                             message.surface < hardware::kBindingTableEntries);
}

bool Polls(const std::vector<const Operation*>& body, const ByteSet& live) {
  std::vector<Touches> touches;
  ByteSet carried, polled;
  for (const Operation* op : body) MarkWrites(touches.emplace_back(TouchesOf(*op)), true, carried);
  carried &= live;
  for (size_t i = 0; i < body.size(); ++i) {
    const bool is_carried = AnyIn(touches[i].reads, carried);
    const bool is_polled = AnyIn(touches[i].reads, polled);
    if (body[i]->kind == Operation::Kind::kBranch && is_polled) return true;
    MarkWrites(touches[i], is_carried, carried);
    MarkWrites(touches[i], is_polled || (ReachesSharedBytes(*body[i]) && !is_carried), polled);
  }
  return false;
}

}  // namespace

bool MayWaitForAnotherThread(const Outline& outline, const Flow& flow, const Block& header) {
  std::vector<const Operation*> body;
  bool may_poll = true;
  for (const int index : header.loop) {
    const Block& block = flow.blocks[index];
    // One round says nothing of what an inner loop carries.
    may_poll &= &block == &header || block.loop.empty();
    for (uint32_t step = block.first; step <= block.last; ++step) {
      const Operation& op = *body.emplace_back(&outline.operations[step]);
      if (!op.message || op.message->kind == MessageKind::kFence) continue;
      if (op.message->returns) return true;
      may_poll &= !(op.message->write && ReachesSharedBytes(op));
    }
  }
  return may_poll && Polls(body, header.live);
}

}  // namespace cruller::simulator::jit
