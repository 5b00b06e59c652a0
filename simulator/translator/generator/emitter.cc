// Masks, context fields and calls into the run-time library.
#include "simulator/translator/generator/emitter.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

#include "simulator/translator/request.h"

namespace cruller::simulator::jit {

using llvm::Value;

namespace {

constexpr size_t kVectorAlignment = 32;

bool IsAllOnes(Value* mask) {
  auto* constant = llvm::dyn_cast<llvm::Constant>(mask);
  return constant != nullptr && constant->isAllOnesValue();
}

llvm::Align AlignmentAt(size_t offset) {
  return llvm::commonAlignment(llvm::Align(kVectorAlignment), offset);
}

}  // namespace

Emitter::Emitter(llvm::Module& module, const Outline& kernel_outline,
                 const Specialization& built_for)
    : b(module.getContext()),
      registers(b),
      outline(kernel_outline),
      specialization(built_for),
      module_(module) {}

Value* Emitter::Field(size_t offset) {
  return b.CreateConstInBoundsGEP1_64(b.getInt8Ty(), context, offset);
}

Value* Emitter::Load(llvm::Type* type, size_t offset) {
  return b.CreateAlignedLoad(type, Field(offset), AlignmentAt(offset));
}

Value* Emitter::LoadInvariant(llvm::Type* type, size_t offset) {
  auto* load = llvm::cast<llvm::LoadInst>(Load(type, offset));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b.getContext(), {}));
  return load;
}

void Emitter::Store(Value* value, size_t offset) {
  b.CreateAlignedStore(value, Field(offset), AlignmentAt(offset));
}

Value* Emitter::MaskOf(Value* conditions) {
  return b.CreateSExt(conditions, conditions->getType()->getWithNewBitWidth(32));
}

Value* Emitter::Conditions(Value* mask) {
  // LLVM packs a vector of conditions that crosses blocks, and must then unpack it.
  if (auto* extended = llvm::dyn_cast<llvm::SExtInst>(mask)) {
    const bool near = extended->getParent() == b.GetInsertBlock() || LaneCount(mask) == 1;
    if (near && extended->getSrcTy()->isIntOrIntVectorTy(1)) return extended->getOperand(0);
  }
  return b.CreateIsNeg(mask);
}

Value* Emitter::And(Value* mask, Value* other) {
  if (mask == nullptr || IsAllOnes(mask)) return other && IsAllOnes(other) ? nullptr : other;
  return other == nullptr || IsAllOnes(other) ? mask : b.CreateAnd(mask, other);
}

Value* Emitter::Not(Value* mask) {
  Value* original = nullptr;
  if (llvm::PatternMatch::match(mask, m_Not(llvm::PatternMatch::m_Value(original))))
    return original;
  const int count = LaneCount(mask);
  Value* scalar = count > 1 ? llvm::getSplatValue(mask) : mask;
  return scalar ? Splat(b, MaskOf(b.CreateNot(Conditions(scalar))), count) : b.CreateNot(mask);
}

Value* Emitter::BitsOf(Value* mask, int count) {
  if (mask == nullptr || IsAllOnes(mask)) return b.getInt32(~uint32_t{0} >> (32 - count));
  return b.CreateZExt(b.CreateBitCast(Conditions(mask), b.getIntNTy(count)), b.getInt32Ty());
}

Value* Emitter::MaskOfBits(Value* bits, int count) {
  if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(bits)) {
    Values lanes;
    for (int lane = 0; lane < count; ++lane)
      lanes.push_back(MaskOf(b.getInt1(known->getValue()[lane])));
    return Concatenate(b, lanes);
  }
  return MaskOf(
      b.CreateBitCast(b.CreateTrunc(bits, b.getIntNTy(count)), LanesOf(b.getInt1Ty(), count)));
}

Value* Emitter::Any(Value* mask) {
  if (mask == nullptr || IsAllOnes(mask)) return b.getTrue();
  const int half = LaneCount(mask) / 2;
  if (half >= 8) return Any(b.CreateOr(Slice(b, mask, 0, half), Slice(b, mask, half, half)));
  return b.CreateIsNotNull(b.CreateBitCast(Conditions(mask), b.getIntNTy(LaneCount(mask))));
}

Value* Emitter::All(Value* mask) {
  if (mask == nullptr || IsAllOnes(mask)) return b.getTrue();
  const int half = LaneCount(mask) / 2;
  if (half >= 8) return All(b.CreateAnd(Slice(b, mask, 0, half), Slice(b, mask, half, half)));
  llvm::Type* bits = b.getIntNTy(LaneCount(mask));
  return b.CreateICmpEQ(b.CreateBitCast(Conditions(mask), bits),
                        llvm::Constant::getAllOnesValue(bits));
}

Value* Emitter::Active(const isa::Instruction& instruction) {
  if (instruction.no_mask) return nullptr;
  Value* all = active;
  while (LaneCount(all) < instruction.first_channel + instruction.execution_size) {
    all = Concatenate(b, {all, llvm::Constant::getNullValue(all->getType())});
  }
  return And(nullptr, Slice(b, all, instruction.first_channel, instruction.execution_size));
}

Value* Emitter::Predicate(const isa::Instruction& instruction) {
  if (instruction.predicate == isa::Predicate::kNone) return nullptr;
  const int count = instruction.execution_size;
  const int group = PredicateGroup(instruction.predicate);
  Value* flags = registers.Read(PredicateElements(instruction));
  if (group > 1) {
    const bool any = static_cast<int>(instruction.predicate) % 2 == 0;
    Values groups;
    for (int first = 0; first < LaneCount(flags); first += group) {
      Value* part = Slice(b, flags, first, group);
      groups.push_back(Splat(b, MaskOf(any ? Any(part) : All(part)), std::min(group, count)));
    }
    flags = Concatenate(b, groups);
  }
  return instruction.invert_predicate ? Not(flags) : flags;
}

Value* Emitter::Enabled(const isa::Instruction& instruction) {
  return And(Active(instruction), Predicate(instruction));
}

void Emitter::Write(const Elements& elements, Value* value, Value* mask) {
  if (mask != nullptr && !registers.IsUndefined(elements)) {
    Value* old = b.CreateBitCast(registers.Read(elements), value->getType());
    value = b.CreateSelect(Conditions(mask), value, old);
  }
  registers.Write(elements, value);
}

llvm::BasicBlock* Emitter::NewBlock() {
  return llvm::BasicBlock::Create(b.getContext(), "", b.GetInsertBlock()->getParent());
}

void Emitter::BranchUnlikely(Value* condition, llvm::BasicBlock* rare, llvm::BasicBlock* usual) {
  b.CreateCondBr(condition, rare, usual,
                 llvm::MDBuilder(b.getContext()).createUnlikelyBranchWeights());
}

Values Emitter::Choose(Value* likely, llvm::function_ref<Values()> usual,
                       llvm::function_ref<Values()> rare, Odds odds) {
  llvm::BasicBlock* usual_block = NewBlock();
  llvm::BasicBlock* rare_block = NewBlock();
  llvm::BasicBlock* after = NewBlock();
  b.CreateCondBr(
      likely, usual_block, rare_block,
      odds == Odds::kEven ? nullptr : llvm::MDBuilder(b.getContext()).createLikelyBranchWeights());
  const auto run = [&](llvm::BasicBlock*& block, llvm::function_ref<Values()> emit) {
    b.SetInsertPoint(block);
    Values results = emit();
    block = b.GetInsertBlock();
    b.CreateBr(after);
    return results;
  };
  Values results = run(usual_block, usual);
  const Values others = run(rare_block, rare);
  b.SetInsertPoint(after);
  for (size_t i = 0; i < results.size(); ++i) {
    llvm::PHINode* phi = b.CreatePHI(results[i]->getType(), 2);
    phi->addIncoming(results[i], usual_block);
    phi->addIncoming(others[i], rare_block);
    results[i] = phi;
  }
  return results;
}

Value* Emitter::ConstantTable(llvm::StringRef name, llvm::ArrayRef<float> values) {
  llvm::Constant* contents = llvm::ConstantDataArray::get(b.getContext(), values);
  return module_.getOrInsertGlobal(name, contents->getType(), [&] {
    return new llvm::GlobalVariable(module_, contents->getType(), /*isConstant=*/true,
                                    llvm::GlobalValue::PrivateLinkage, contents, name);
  });
}

uint32_t Emitter::AddSite(const Site& site) {
  sites.push_back(site);
  return sites.size() - 1;
}

// It saves every register, so that a call on a rare path costs the usual path nothing.
llvm::Function* Emitter::AssistFunction() {
  if (assist_ != nullptr) return assist_;
  auto* type =
      llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getInt32Ty(), b.getInt32Ty()}, false);
  assist_ = llvm::Function::Create(type, llvm::Function::InternalLinkage, "assist", module_);
  assist_->setCallingConv(llvm::CallingConv::PreserveAll);
  assist_->setDoesNotThrow();
  const Builder::InsertPointGuard guard(b);
  b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "", assist_));
  LeaveVectorCode();
  b.CreateCall(module_.getOrInsertFunction(kAssistName, type),
               {assist_->getArg(0), assist_->getArg(1), assist_->getArg(2)});
  b.CreateRetVoid();
  return assist_;
}

void Emitter::CallAssist(uint32_t site, Value* lanes) {
  b.CreateCall(AssistFunction(), {context, b.getInt32(site), lanes})
      ->setCallingConv(llvm::CallingConv::PreserveAll);
}

void Emitter::LeaveVectorCode() {
  if (host_has_avx) b.CreateIntrinsic(llvm::Intrinsic::x86_avx_vzeroupper, {}, {});
}

void Emitter::CountWritten(Value* mask, int count, uint32_t lane_bytes) {
  Value* lanes = b.getInt32(count);
  if (mask != nullptr) lanes = b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, BitsOf(mask, count));
  Value* bytes = b.CreateZExt(b.CreateMul(lanes, b.getInt32(lane_bytes)), b.getInt64Ty());
  constexpr size_t kCounter = offsetof(Context, bytes_written);
  Store(b.CreateAdd(Load(b.getInt64Ty(), kCounter), bytes), kCounter);
}

}  // namespace cruller::simulator::jit
