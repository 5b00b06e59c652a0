#include "backend/lowering/optimizer.h"

#include <map>
#include <optional>

#include "backend/lowering/long_functions.h"
#include "backend/lowering/operations.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfoImpl.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"

namespace cruller::lowering {
namespace {

struct Stage {
  Pipeline pipeline;
  std::string_view passes;
  bool is_for_loops = false;
};

// No pass here threads jumps or unswitches loops: on a divergent branch both copies would run.
// Nor are indvars and loop-deletion here: their time grows steeply with a kernel's length.
constexpr Stage kStages[] = {
    {Pipeline::kPromote, "sroa<preserve-cfg>"},
    {Pipeline::kPropagate, "lower-expect,lower-constant-intrinsics,sroa<preserve-cfg>,sccp"},
    {Pipeline::kSimplify,
     "infer-address-spaces,sroa,scalarizer,early-cse,simplifycfg,instcombine<no-verify-fixpoint>"},
    {Pipeline::kOptimize, "aggressive-instcombine,reassociate"},
    {Pipeline::kOptimize,
     "loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm),"
     "simplifycfg,loop(loop-unroll-full),loop-unroll<O2>",
     true},
    {Pipeline::kOptimize,
     "sroa,infer-address-spaces,scalarizer,gvn,sccp,correlated-propagation,bdce,"
     "instcombine<no-verify-fixpoint>,dse,adce"},
    {Pipeline::kOptimize, "loop-mssa(licm)", true},
    {Pipeline::kOptimize, "simplifycfg,instcombine<no-verify-fixpoint>"},
    {Pipeline::kTidy, "early-cse,adce"},
};

// Marks a parameter of a loop nest that stands for a pointer into a small array.
constexpr char kSmallArray[] = "cruller.small_array";

// Whether it points into a private array that the registers of one work-item can hold.
bool IsInSmallArray(const llvm::Value* pointer) {
  constexpr uint64_t kMaxPromotedBytes = 512;
  const llvm::Value* object = llvm::getUnderlyingObject(pointer);
  if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(object)) {
    return parameter->getParent()->getAttributes().hasParamAttr(parameter->getArgNo(), kSmallArray);
  }
  const auto* array = llvm::dyn_cast<llvm::AllocaInst>(object);
  return array != nullptr &&
         array->getDataLayout().getTypeAllocSize(array->getAllocatedType()) <= kMaxPromotedBytes;
}

// What the passes need to know of both targets.
class GpuCosts : public llvm::TargetTransformInfoImplCRTPBase<GpuCosts> {
 public:
  explicit GpuCosts(const llvm::DataLayout& layout) : TargetTransformInfoImplCRTPBase(layout) {}

  // At the usual cost, LLVM would make this of a clamped conversion, with a result of any width.
  llvm::InstructionCost getIntrinsicInstrCost(const llvm::IntrinsicCostAttributes& call,
                                              llvm::TTI::TargetCostKind kind) const {
    if (call.getID() == llvm::Intrinsic::fptosi_sat) return llvm::TTI::TCC_Expensive;
    return TargetTransformInfoImplCRTPBase::getIntrinsicInstrCost(call, kind);
  }

  bool hasBranchDivergence(const llvm::Function*) const { return true; }
  unsigned getFlatAddressSpace() const { return kGenericSpace; }
  bool hasVolatileVariant(llvm::Instruction*, unsigned) const { return true; }
  bool isLoweredToCall(const llvm::Function*) const { return false; }

  // Unrolling a loop over a private array can move the array from memory to registers, and a few
  // steps of a walk through memory can share one access.
  void getUnrollingPreferences(llvm::Loop* loop, llvm::ScalarEvolution& evolution,
                               llvm::TTI::UnrollingPreferences& preferences,
                               llvm::OptimizationRemarkEmitter*) const {
    preferences.Threshold = !HasSimpleBounds(*loop)                          ? 0
                            : IndexesSmallArray(*loop) || LoadsBlocks(*loop) ? 2000
                                                                             : 300;
    preferences.UpperBound = preferences.Threshold != 0;
    if (preferences.Threshold == 0 || !WalksMemory(*loop, evolution)) return;
    preferences.Partial = preferences.Runtime = true;
    preferences.PartialThreshold = 200;
    preferences.MaxCount = preferences.DefaultUnrollRuntimeCount = 4;
  }

 private:
  // Whether the loop is one block, and each iteration loads what follows the last one's.
  bool WalksMemory(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) const {
    if (loop.getNumBlocks() != 1) return false;
    return llvm::any_of(*loop.getHeader(), [&](llvm::Instruction& instruction) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (load == nullptr || !load->isSimple()) return false;
      const auto* walk =
          llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(load->getOperand(0)));
      if (walk == nullptr || walk->getLoop() != &loop) return false;
      const auto* step = llvm::dyn_cast<llvm::SCEVConstant>(walk->getStepRecurrence(evolution));
      return step != nullptr && step->getAPInt() == DL.getTypeAllocSize(load->getType());
    });
  }

  // Counting a loop's trips walks all the arithmetic that its bounds depend on, and in a long
  // kernel that may be everything before the loop.
  static bool HasSimpleBounds(const llvm::Loop& loop) {
    constexpr size_t kMaxInstructions = 200;
    llvm::SmallVector<llvm::BasicBlock*> exiting;
    loop.getExitingBlocks(exiting);
    llvm::SetVector<const llvm::Instruction*> inputs;
    for (const llvm::BasicBlock* block : exiting) inputs.insert(block->getTerminator());
    for (size_t i = 0; i < inputs.size() && inputs.size() <= kMaxInstructions; ++i) {
      for (const llvm::Value* operand : inputs[i]->operand_values()) {
        const auto* input = llvm::dyn_cast<llvm::Instruction>(operand);
        if (input != nullptr && !input->mayReadFromMemory()) inputs.insert(input);
      }
    }
    return inputs.size() <= kMaxInstructions;
  }

  // Such a loop's casts and broadcasts cost nothing, and its loads can all start at once.
  static bool LoadsBlocks(const llvm::Loop& loop) {
    return loop.getNumBlocks() == 1 &&
           llvm::any_of(*loop.getHeader(), [](const llvm::Instruction& instruction) {
             return OperationOf(instruction) == Operation::kBlockLoad;
           });
  }

  static bool IndexesSmallArray(const llvm::Loop& loop) {
    for (const llvm::BasicBlock* block : loop.blocks()) {
      for (const llvm::Instruction& instruction : *block) {
        const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
        if (pointer != nullptr && !loop.isLoopInvariant(pointer) && IsInSmallArray(pointer)) {
          return true;
        }
      }
    }
    return false;
  }
};

bool Shuffles(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    return OperationOf(instruction) == Operation::kShuffle;
  });
}

// InstCombine moves a computation into the one branch that uses it. A shuffle there may want the
// result of a lane that is not.
void AllowSinking(bool allow) {
  llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup("instcombine-code-sinking");
  static_cast<llvm::cl::opt<bool>*>(option)->setValue(allow);
}

}  // namespace

struct Optimizer::Managers {
  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  std::map<std::string_view, llvm::FunctionPassManager> pipelines;

  void Run(std::string_view names, llvm::Function& function) {
    const auto [passes, is_new] = pipelines.try_emplace(names);
    if (is_new) llvm::cantFail(builder.parsePassPipeline(passes->second, names));
    passes->second.run(function, functions);
    // Our own steps change the function between runs, and tell no analysis.
    functions.clear();
  }
};

Optimizer::Optimizer() : managers_(std::make_unique<Managers>()) {
  Managers& managers = *managers_;
  managers.functions.registerPass([] {
    return llvm::TargetIRAnalysis([](const llvm::Function& function) {
      return llvm::TargetTransformInfo(GpuCosts(function.getDataLayout()));
    });
  });
  managers.functions.registerPass([] {
    llvm::TargetLibraryInfoImpl c_library;
    c_library.disableAllFunctions();
    return llvm::TargetLibraryAnalysis(c_library);
  });
  managers.builder.registerModuleAnalyses(managers.modules);
  managers.builder.registerFunctionAnalyses(managers.functions);
  managers.builder.registerLoopAnalyses(managers.loops);
  managers.builder.crossRegisterProxies(managers.loops, managers.functions, managers.components,
                                        managers.modules);
}

Optimizer::~Optimizer() = default;

void Optimizer::Run(Pipeline pipeline, llvm::Function& function) {
  AllowSinking(!Shuffles(function));
  if (pipeline == Pipeline::kPromote) PromoteShortLivedVariables(function);
  std::optional<HiddenOperands> hidden;
  if (pipeline == Pipeline::kSimplify || pipeline == Pipeline::kOptimize) hidden.emplace(function);
  for (const Stage& stage : kStages) {
    if (stage.pipeline != pipeline) continue;
    const auto optimize_nest = [&](llvm::Function& nest, llvm::ArrayRef<llvm::Value*> inputs) {
      for (llvm::Argument& parameter : nest.args()) {
        if (!IsInSmallArray(inputs[parameter.getArgNo()])) continue;
        parameter.addAttr(llvm::Attribute::get(nest.getContext(), kSmallArray));
      }
      managers_->Run(stage.passes, nest);
    };
    if (stage.is_for_loops && OptimizeNestsApart(function, optimize_nest)) continue;
    managers_->Run(stage.passes, function);
  }
}

}  // namespace cruller::lowering
