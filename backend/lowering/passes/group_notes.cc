// Under -cruller-check, tells the simulator of asynchronous copies, their events, and barriers with
// no local fence. `GroupNote` is the means.
#include "backend/library/builtin.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "support/checks/group_note.h"

namespace cruller::lowering {
namespace {

using llvm::CallInst;
using llvm::Instruction;
using llvm::IRBuilder;
using llvm::Value;
using Kind = GroupNote::Kind;

// Takes the event that a copy was given and the copy's own number, and returns the copy's event.
constexpr char kCopyEvent[] = "cruller.copy_event";

bool IsEvent(const Value* value) {
  const auto* type = llvm::dyn_cast<llvm::TargetExtType>(value->getType());
  return type != nullptr && type->getName() == "spirv.Event";
}

void Note(IRBuilder<>& b, Kind kind, Value* value) {
  Value* address = b.CreateOr(b.CreateAnd(value, GroupNote::kValueMask), GroupNote{kind}.address());
  b.CreateStore(b.getInt8(0), b.CreateIntToPtr(address, b.getPtrTy(kGlobalSpace)),
                /*isVolatile=*/true);
}

void NoteCopy(CallInst& copy, uint64_t number) {
  constexpr uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
  IRBuilder<> b(&copy);
  Value* hash = b.getInt64(number);
  for (Value* argument : copy.args()) {
    if (argument->getType()->isPointerTy()) argument = b.CreatePtrToInt(argument, b.getInt64Ty());
    if (!argument->getType()->isIntegerTy(64)) continue;
    hash = b.CreateMul(b.CreateAdd(hash, argument), b.getInt64(kGoldenRatio));
  }
  Note(b, Kind::kCopyStarts, b.CreateLShr(hash, 64 - GroupNote::kValueBits));
  b.SetInsertPoint(copy.getNextNode());
  b.SetCurrentDebugLocation(copy.getDebugLoc());
  Value* const given = copy.getArgOperand(copy.arg_size() - 1);
  copy.replaceAllUsesWith(
      b.CreateCall(copy.getModule()->getOrInsertFunction(kCopyEvent, copy.getType(), copy.getType(),
                                                         b.getInt64Ty()),
                   {given, b.getInt64(number)}));
}

void NoteWait(CallInst& wait) {
  IRBuilder<> b(&wait);
  Value* const count = wait.getArgOperand(0);
  Instruction* const some = llvm::SplitBlockAndInsertIfThen(b.CreateICmpSGT(count, b.getInt32(0)),
                                                            &wait, /*Unreachable=*/false);
  const auto [body, index] = llvm::SplitBlockAndInsertSimpleForLoop(count, some);
  b.SetInsertPoint(body);
  b.SetCurrentDebugLocation(wait.getDebugLoc());
  Note(b, Kind::kWait,
       b.CreateLoad(b.getInt64Ty(), b.CreateGEP(b.getInt64Ty(), wait.getArgOperand(1), index)));
}

bool IsCopyEvent(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == kCopyEvent;
}

// Computes a number beside each event, which otherwise has no value.
class EventNumbers {
 public:
  Value* Of(Value* event) {
    llvm::Type* const type = llvm::Type::getInt64Ty(event->getContext());
    auto* const instruction = llvm::dyn_cast<Instruction>(event);
    Value* number = llvm::Constant::getNullValue(type);
    if (instruction == nullptr) return number;
    if (Value* known = numbers_.lookup(event)) return known;
    IRBuilder<> b(instruction);
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(event)) {
      llvm::PHINode* merged = b.CreatePHI(type, phi->getNumIncomingValues());
      numbers_[event] = number = merged;
      for (const llvm::Use& use : phi->incoming_values())
        merged->addIncoming(Of(use), phi->getIncomingBlock(use));
    } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(event)) {
      number = b.CreateSelect(choice->getCondition(), Of(choice->getTrueValue()),
                              Of(choice->getFalseValue()));
    } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(event)) {
      number = b.CreateLoad(type, load->getPointerOperand());
    } else if (IsCopyEvent(*instruction)) {
      Value* const given = Of(instruction->getOperand(0));
      number = b.CreateSelect(b.CreateIsNull(given), instruction->getOperand(1), given);
    }
    return numbers_[event] = number;
  }

 private:
  llvm::DenseMap<Value*, Value*> numbers_;
};

}  // namespace

void NoteAsyncCalls(llvm::Module& module) {
  std::vector<CallInst*> copies, waits;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) continue;
    const std::string name = library::Prototype::Of(function.getName()).name;
    for (llvm::User* user : function.users()) {
      auto* call = llvm::dyn_cast<CallInst>(user);
      if (call == nullptr || call->arg_size() < 2) continue;
      Value* const last = call->getArgOperand(call->arg_size() - 1);
      if (name.starts_with("async_work_group") && IsEvent(call) && IsEvent(last)) {
        copies.push_back(call);
      } else if (name == "wait_group_events" && last->getType()->isPointerTy() &&
                 call->getArgOperand(0)->getType()->isIntegerTy(32)) {
        waits.push_back(call);
      }
    }
  }
  for (size_t i = 0; i < copies.size(); ++i) NoteCopy(*copies[i], i + 1);
  for (CallInst* wait : waits) NoteWait(*wait);
}

void NoteEventsAndBarriers(llvm::Function& function) {
  EventNumbers numbers;
  std::vector<Instruction*> spent;
  for (Instruction& instruction : llvm::instructions(function)) {
    IRBuilder<> b(&instruction);
    auto* const store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store != nullptr && IsEvent(store->getValueOperand())) {
      store->setOperand(0, numbers.Of(store->getValueOperand()));
    } else if (IsCopyEvent(instruction)) {
      Note(b, Kind::kCopyEnds, numbers.Of(&instruction));
      spent.push_back(&instruction);
    } else if (OperationOf(instruction) == Operation::kBarrier &&
               (ConstantArgument(llvm::cast<CallInst>(instruction), 0) & kLocalFence) == 0) {
      Note(b, Kind::kNoLocalFence, b.getInt64(0));
    }
  }
  for (Instruction* instruction : spent) {
    instruction->replaceAllUsesWith(llvm::Constant::getNullValue(instruction->getType()));
    instruction->eraseFromParent();
  }
}

}  // namespace cruller::lowering
