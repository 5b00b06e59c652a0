// Makes the thread function a coroutine. A value that outlives a suspension is stored in the frame
// once, where it is made, and loaded where it is used.
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include "llvm/Support/MathExtras.h"
#include "simulator/translator/generator/thread_function.h"

namespace cruller::simulator::jit {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using Blocks = llvm::SmallPtrSet<BasicBlock*, 16>;

constexpr uint64_t kSlotAlignment = 32;

// A phi uses its value at the end of the block that it comes from.
Instruction* PlaceOf(const llvm::Use& use) {
  auto* user = llvm::cast<Instruction>(use.getUser());
  auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
  return phi ? phi->getIncomingBlock(use)->getTerminator() : user;
}

// Whether a thread can get from one of `resumptions` to the use without making the value again.
bool IsResumedBetween(const Instruction& value, BasicBlock* use, const Blocks& resumptions) {
  Blocks seen;
  llvm::SmallVector<BasicBlock*> work = {use};
  while (!work.empty()) {
    BasicBlock* block = work.pop_back_val();
    if (block == value.getParent() || !seen.insert(block).second) continue;
    if (resumptions.contains(block)) return true;
    work.append(llvm::pred_begin(block), llvm::pred_end(block));
  }
  return false;
}

// These are cheaper to make again than to keep: conditions, broadcasts, and the payload.
bool IsRemade(const Instruction& value) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value)) {
    return load->hasMetadata(llvm::LLVMContext::MD_invariant_load);
  }
  if (const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&value))
    return llvm::all_of(shuffle->getShuffleMask(), [](int pick) { return pick == 0; });
  if (llvm::isa<llvm::InsertElementInst>(value))
    return llvm::isa<llvm::Constant>(value.getOperand(0));
  if (llvm::isa<llvm::GetElementPtrInst>(value))
    return llvm::isa<llvm::Argument>(value.getOperand(0));
  return llvm::isa<llvm::ICmpInst, llvm::CastInst>(value) &&
         (llvm::isa<llvm::CastInst>(value) ? !value.getType()->isVectorTy()
                                           : llvm::isa<llvm::Constant>(value.getOperand(1)));
}

class Frame {
 public:
  Frame(llvm::Function& function, const Blocks& resumptions)
      : function_(function), resumptions_(resumptions), b_(function.getContext()) {}

  uint64_t Fill() {
    for (Instruction& value : llvm::instructions(function_)) work_.push_back(&value);
    while (!work_.empty()) Carry(*work_.pop_back_val());
    return llvm::alignTo(end_, kSlotAlignment);
  }

 private:
  struct Slot {
    uint64_t offset;
    llvm::Align alignment;
  };

  llvm::Value* Address(const Slot& slot) {
    return b_.CreateConstInBoundsGEP1_64(b_.getInt8Ty(), function_.getArg(kFrameParameter),
                                         slot.offset);
  }

  Slot SlotOf(Instruction& value) {
    if (const auto known = slots_.find(&value); known != slots_.end()) return known->second;
    const uint64_t size = function_.getDataLayout().getTypeAllocSize(value.getType());
    const llvm::Align alignment(std::min(llvm::PowerOf2Ceil(size), kSlotAlignment));
    const Slot slot = {llvm::alignTo(end_, alignment), alignment};
    end_ = slot.offset + size;
    b_.SetInsertPoint(*value.getInsertionPointAfterDef());
    b_.CreateAlignedStore(&value, Address(slot), alignment);
    return slots_[&value] = slot;
  }

  void Carry(Instruction& value) {
    llvm::DenseMap<BasicBlock*, llvm::Value*> copies;
    for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(value.uses()))) {
      BasicBlock* block = PlaceOf(*use)->getParent();
      if (!copies.contains(block)) {
        copies[block] =
            IsResumedBetween(value, block, resumptions_) ? CopyInto(block, value) : &value;
      }
      use->set(copies[block]);
    }
  }

  llvm::Value* CopyInto(BasicBlock* block, Instruction& value) {
    if (IsRemade(value)) {
      Instruction* copy = value.clone();
      copy->insertInto(block, block->getFirstInsertionPt());
      for (llvm::Value* operand : copy->operands()) {
        if (auto* made = llvm::dyn_cast<Instruction>(operand)) work_.push_back(made);
      }
      return copy;
    }
    const Slot slot = SlotOf(value);
    b_.SetInsertPoint(block, block->getFirstInsertionPt());
    return b_.CreateAlignedLoad(value.getType(), Address(slot), slot.alignment);
  }

  llvm::Function& function_;
  const Blocks& resumptions_;
  Builder b_;
  llvm::SmallVector<Instruction*> work_;
  llvm::DenseMap<Instruction*, Slot> slots_;
  uint64_t end_ = sizeof(uint32_t);  // The thread's word comes first.
};

}  // namespace

size_t LowerSuspensions(llvm::Function& function) {
  llvm::Function* suspend = function.getParent()->getFunction(kSuspendName);
  if (suspend == nullptr || suspend->use_empty()) return 0;
  std::vector<std::pair<llvm::CallInst*, BasicBlock*>> points;
  Blocks resumptions;
  for (llvm::User* user : suspend->users()) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    points.emplace_back(call, call->getParent()->splitBasicBlock(call->getNextNode()));
    resumptions.insert(points.back().second);
  }
  const uint64_t frame_bytes = Frame(function, resumptions).Fill();

  BasicBlock* start = &function.getEntryBlock();
  Builder b(BasicBlock::Create(function.getContext(), "", &function, start));
  llvm::Value* word = b.CreateLoad(b.getInt32Ty(), function.getArg(kFrameParameter));
  BasicBlock* stay = BasicBlock::Create(function.getContext(), "", &function);
  llvm::SwitchInst* choice = b.CreateSwitch(b.CreateAnd(word, function.getArg(kGoParameter)), stay);
  choice->addCase(b.getInt32(0), start);
  b.SetInsertPoint(stay);
  b.CreateRet(word);
  for (const auto& [call, resumption] : points) {
    const uint32_t number = choice->getNumCases();
    choice->addCase(b.getInt32(number), resumption);
    call->getParent()->getTerminator()->eraseFromParent();
    b.SetInsertPoint(call->getParent());
    b.CreateRet(b.CreateOr(call->getArgOperand(0), number));
    call->eraseFromParent();
  }
  return frame_bytes;
}

}  // namespace cruller::simulator::jit
