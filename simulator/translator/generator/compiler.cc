// Wraps the thread function in a loop over the group, runs a few passes, and makes machine code.
#include "simulator/translator/generator/compiler.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/Transforms/Scalar.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "simulator/translator/generator/link.h"
#include "simulator/translator/generator/thread_function.h"
#include "support/status.h"

namespace cruller::simulator::jit {
namespace {

using llvm::Value;

constexpr char kEntryName[] = "translation";

// LLVM would end the process on malformed code.
absl::Status Verify(const llvm::Function& function) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (!llvm::verifyFunction(function, &stream)) return absl::OkStatus();
  return absl::InternalError("the translator made malformed code: " + text);
}

void RunPasses(llvm::Function& function, std::initializer_list<llvm::Pass*> passes) {
  llvm::legacy::FunctionPassManager manager(function.getParent());
  for (llvm::Pass* pass : passes) manager.add(pass);
  manager.doInitialization();
  manager.run(function);
  manager.doFinalization();
}

// A function of type Pass, with `thread` inlined.
llvm::Function* EmitPass(Emitter& e, llvm::Function& thread, const ContextLayout& layout) {
  Builder& b = e.b;
  llvm::Type* dword = b.getInt32Ty();
  auto* pass = llvm::Function::Create(
      llvm::FunctionType::get(dword, {b.getPtrTy(), dword, dword, dword, dword}, false),
      llvm::Function::ExternalLinkage, kEntryName, thread.getParent());
  pass->setDoesNotThrow();
  pass->addDereferenceableParamAttr(0, layout.frames_offset);
  pass->addParamAttr(
      0, llvm::Attribute::getWithAlignment(b.getContext(), llvm::Align(alignof(Context))));
  llvm::BasicBlock* entry = llvm::BasicBlock::Create(b.getContext(), "", pass);
  b.SetInsertPoint(entry);
  e.context = pass->getArg(0);
  Value* threads = e.Load(b.getPtrTy(), offsetof(Context, threads));
  Value* end = e.Load(b.getPtrTy(), offsetof(Context, threads_end));
  Value* frames = e.Field(layout.frames_offset);
  llvm::BasicBlock* loop = e.NewBlock();
  llvm::BasicBlock* exit = e.NewBlock();
  b.CreateBr(loop);

  b.SetInsertPoint(loop);
  llvm::PHINode* current = b.CreatePHI(b.getPtrTy(), 2);
  llvm::PHINode* frame = b.CreatePHI(b.getPtrTy(), 2);
  llvm::PHINode* seen = b.CreatePHI(dword, 2);
  Values arguments(llvm::make_pointer_range(pass->args()));
  arguments.append({threads, current, frame});
  llvm::CallInst* word = b.CreateCall(&thread, arguments);
  if (layout.frame_bytes != 0) b.CreateStore(word, frame);
  Value* all = b.CreateOr(seen, word);
  Value* following = b.CreateConstGEP1_64(b.getInt8Ty(), current, sizeof(Thread));
  current->addIncoming(threads, entry);
  current->addIncoming(following, loop);
  frame->addIncoming(frames, entry);
  frame->addIncoming(b.CreateConstGEP1_64(b.getInt8Ty(), frame, layout.frame_bytes), loop);
  seen->addIncoming(b.getInt32(0), entry);
  seen->addIncoming(all, loop);
  b.CreateCondBr(b.CreateICmpNE(following, end), loop, exit);

  b.SetInsertPoint(exit);
  e.LeaveVectorCode();
  b.CreateRet(all);
  llvm::InlineFunctionInfo unused;
  llvm::InlineFunction(*word, unused);
  thread.eraseFromParent();
  return pass;
}

// The emitter's output is close to its final form, so few passes pay for their time.
absl::StatusOr<ContextLayout> Generate(llvm::Module& module, const Outline& outline,
                                       const Specialization& specialization, bool has_avx) {
  ASSIGN_OR_RETURN(const Flow flow, Flow::Of(outline, specialization));
  Emitter e(module, outline, specialization);
  e.host_has_avx = has_avx;
  ASSIGN_OR_RETURN(llvm::Function * thread, EmitThreadFunction(module, e, flow));
  RETURN_IF_ERROR(Verify(*thread));
  RunPasses(*thread, {llvm::createEarlyCSEPass(), llvm::createDeadCodeEliminationPass(),
                      llvm::createCFGSimplificationPass(), llvm::createSinkingPass()});
  ContextLayout layout = {.sites = std::move(e.sites), .frame_bytes = LowerSuspensions(*thread)};
  layout.frames_offset = llvm::alignTo(
      WindowOffset(specialization.local_memory_bytes, layout.sites.size()), kCacheLineBytes);
  llvm::Function* pass = EmitPass(e, *thread, layout);
  RunPasses(*pass, {llvm::createEarlyCSEPass(), llvm::createLICMPass()});
  RETURN_IF_ERROR(Verify(*pass));
  return layout;
}

}  // namespace

Compiler::Compiler() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::SubtargetFeatures features;
  for (const auto& [name, is_present] : llvm::sys::getHostCPUFeatures()) {
    features.AddFeature(name, is_present);
  }
  // LLVM would put one after the registers are restored in a function that must preserve them.
  features.AddFeature("vzeroupper", false);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  const std::string triple = llvm::sys::getProcessTriple();
  std::string unused;
  machine_.reset(llvm::TargetRegistry::lookupTarget(triple, unused)
                     ->createTargetMachine(triple, llvm::sys::getHostCPUName(),
                                           features.getString(), options, llvm::Reloc::PIC_,
                                           llvm::CodeModel::Small));
}

Compiler::~Compiler() = default;

absl::StatusOr<Reply> Compiler::Compile(const Request& request) const {
  // The simulator has already held the code to its part's own rules.
  const hardware::GenInfo* const gen = hardware::FindGen(request.gen_name);
  if (gen == nullptr) return absl::InvalidArgumentError("the generation is unknown");
  ASSIGN_OR_RETURN(const auto kernel, Kernel::Decode(std::as_bytes(std::span(request.kernel_code)),
                                                     *gen, request.is_strict));
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("kernel", context);
  module.setDataLayout(machine_->createDataLayout());
  module.setTargetTriple(machine_->getTargetTriple().str());
  Reply reply;
  ASSIGN_OR_RETURN(reply.layout, Generate(module, Outline(kernel), request.specialization,
                                          machine_->getMCSubtargetInfo()->checkFeatures("+avx")));

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  machine_->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  passes.run(module);
  ASSIGN_OR_RETURN(reply.image, Link(object, kEntryName, request.host_functions));
  return reply;
}

}  // namespace cruller::simulator::jit
