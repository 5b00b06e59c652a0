// Wraps the thread function in a loop over the group, runs a few passes, and links with ORC.
#include "simulator/translator/compiler.h"

#include <cmath>
#include <mutex>

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Scalar.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "simulator/translator/thread_function.h"
#include "support/status.h"

// The compiler's run-time library has these, and no header declares them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" float __extendhfsf2(_Float16 value);
extern "C" _Float16 __truncsfhf2(float value);
extern "C" _Float16 __truncdfhf2(double value);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace cruller::simulator::jit {
namespace {

namespace orc = llvm::orc;
using llvm::Value;

absl::Status ToStatus(llvm::Error error) {
  if (!error) return absl::OkStatus();
  return absl::InternalError("the translator failed: " + llvm::toString(std::move(error)));
}

template <typename T>
absl::StatusOr<T> ToStatus(llvm::Expected<T> result) {
  if (!result) return ToStatus(result.takeError());
  return std::move(*result);
}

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

// What LLVM calls in place of instructions that the host lacks. The application may not have them.
orc::SymbolMap LibraryFunctions(orc::LLJIT& jit) {
  orc::SymbolMap symbols;
  const auto add = [&](const std::string& name, auto* function) {
    symbols[jit.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                          llvm::JITSymbolFlags::Exported};
  };
  const auto add_rounding = [&](const std::string& name, double (*wide)(double),
                                float (*narrow)(float)) {
    add(name, wide);
    add(name + "f", narrow);
  };
  add_rounding("floor", floor, floorf);
  add_rounding("ceil", ceil, ceilf);
  add_rounding("trunc", trunc, truncf);
  add_rounding("roundeven", roundeven, roundevenf);
  add("fma", static_cast<double (*)(double, double, double)>(fma));
  add("fmaf", fmaf);
  add("__extendhfsf2", __extendhfsf2);
  add("__truncsfhf2", __truncsfhf2);
  add("__truncdfhf2", __truncdfhf2);
  return symbols;
}

// A function of type Pass, with `thread` inlined.
llvm::Function* EmitPass(Emitter& e, llvm::Function& thread, const Code& code,
                         const std::string& name) {
  Builder& b = e.b;
  llvm::Type* dword = b.getInt32Ty();
  auto* pass = llvm::Function::Create(
      llvm::FunctionType::get(dword, {b.getPtrTy(), dword, dword, dword, dword}, false),
      llvm::Function::ExternalLinkage, name, thread.getParent());
  pass->setDoesNotThrow();
  pass->addDereferenceableParamAttr(0, code.frames_offset);
  pass->addParamAttr(
      0, llvm::Attribute::getWithAlignment(b.getContext(), llvm::Align(alignof(Context))));
  llvm::BasicBlock* entry = llvm::BasicBlock::Create(b.getContext(), "", pass);
  b.SetInsertPoint(entry);
  e.context = pass->getArg(0);
  Value* threads = e.Load(b.getPtrTy(), offsetof(Context, threads));
  Value* end = e.Load(b.getPtrTy(), offsetof(Context, threads_end));
  Value* frames = e.Field(code.frames_offset);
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
  if (code.frame_bytes != 0) b.CreateStore(word, frame);
  Value* all = b.CreateOr(seen, word);
  Value* following = b.CreateConstGEP1_64(b.getInt8Ty(), current, sizeof(Thread));
  current->addIncoming(threads, entry);
  current->addIncoming(following, loop);
  frame->addIncoming(frames, entry);
  frame->addIncoming(b.CreateConstGEP1_64(b.getInt8Ty(), frame, code.frame_bytes), loop);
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

class OrcCompiler final : public Compiler {
 public:
  OrcCompiler(std::shared_ptr<orc::LLJIT> jit, bool has_avx)
      : jit_(std::move(jit)), has_avx_(has_avx) {}

  absl::StatusOr<Code> Compile(const Outline& outline,
                               const Specialization& specialization) override {
    ASSIGN_OR_RETURN(const Flow flow, Flow::Of(outline, specialization));
    auto context = std::make_unique<llvm::LLVMContext>();
    context->setDiscardValueNames(true);
    auto module = std::make_unique<llvm::Module>("kernel", *context);
    module->setDataLayout(jit_->getDataLayout());
    module->setTargetTriple(jit_->getTargetTriple().str());
    const std::string name = "translation" + std::to_string(++count_);
    ASSIGN_OR_RETURN(Code code, Generate(*module, outline, specialization, flow, name));

    const orc::ResourceTrackerSP tracker = jit_->getMainJITDylib().createResourceTracker();
    code.memory = std::make_shared<Memory>(jit_, tracker);
    RETURN_IF_ERROR(ToStatus(jit_->addIRModule(tracker, {std::move(module), std::move(context)})));
    ASSIGN_OR_RETURN(const orc::ExecutorAddr address, ToStatus(jit_->lookup(name)));
    code.pass = address.toPtr<Pass>();
    return code;
  }

 private:
  struct Memory {
    Memory(std::shared_ptr<orc::LLJIT> owner, orc::ResourceTrackerSP resources)
        : jit(std::move(owner)), tracker(std::move(resources)) {}
    ~Memory() {
      llvm::consumeError(tracker->remove());
      jit->getExecutionSession().getSymbolStringPool()->clearDeadEntries();
    }

    std::shared_ptr<orc::LLJIT> jit;
    orc::ResourceTrackerSP tracker;
  };

  // The generator's output is close to its final form, so few passes pay for their time.
  absl::StatusOr<Code> Generate(llvm::Module& module, const Outline& outline,
                                const Specialization& specialization, const Flow& flow,
                                const std::string& name) const {
    Emitter e(module, outline, specialization);
    e.host_has_avx = has_avx_;
    ASSIGN_OR_RETURN(llvm::Function * thread, EmitThreadFunction(module, e, flow));
    RETURN_IF_ERROR(Verify(*thread));
    RunPasses(*thread, {llvm::createEarlyCSEPass(), llvm::createDeadCodeEliminationPass(),
                        llvm::createCFGSimplificationPass(), llvm::createSinkingPass()});
    Code code = {.sites = std::move(e.sites), .frame_bytes = LowerSuspensions(*thread)};
    code.frames_offset = llvm::alignTo(
        WindowOffset(specialization.local_memory_bytes, code.sites.size()), kCacheLineBytes);
    llvm::Function* pass = EmitPass(e, *thread, code, name);
    RunPasses(*pass, {llvm::createEarlyCSEPass(), llvm::createLICMPass()});
    RETURN_IF_ERROR(Verify(*pass));
    return code;
  }

  std::shared_ptr<orc::LLJIT> jit_;
  const bool has_avx_;
  uint64_t count_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Compiler>> Compiler::Create() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  ASSIGN_OR_RETURN(orc::JITTargetMachineBuilder machine,
                   ToStatus(orc::JITTargetMachineBuilder::detectHost()));
  const bool has_avx = llvm::is_contained(machine.getFeatures().getFeatures(), "+avx");
  // LLVM would put one after the registers are restored in a function that must preserve them.
  machine.addFeatures({"-vzeroupper"});
  machine.setCodeModel(llvm::CodeModel::Small);
  machine.setRelocationModel(llvm::Reloc::PIC_);
  machine.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  orc::LLJITBuilder builder;
  builder.setJITTargetMachineBuilder(std::move(machine))
      .setLinkProcessSymbolsByDefault(false)
      .setPlatformSetUp(orc::setUpInactivePlatform)
      .setObjectLinkingLayerCreator(
          [](orc::ExecutionSession& session, const llvm::Triple& /*triple*/) {
            return std::make_unique<orc::ObjectLinkingLayer>(session);
          });
  ASSIGN_OR_RETURN(std::shared_ptr<orc::LLJIT> jit, ToStatus(builder.create()));
  jit->getExecutionSession().setErrorReporter(
      [](llvm::Error error) { llvm::consumeError(std::move(error)); });
  RETURN_IF_ERROR(
      ToStatus(jit->getMainJITDylib().define(orc::absoluteSymbols(LibraryFunctions(*jit)))));
  return std::make_unique<OrcCompiler>(std::move(jit), has_avx);
}

}  // namespace cruller::simulator::jit
