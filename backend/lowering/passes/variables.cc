// Places program-scope and local variables, so that no kernel refers to a symbol.
#include <algorithm>
#include <cstring>

#include "absl/strings/str_format.h"
#include "backend/frontend/annotations.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "support/status.h"

namespace cruller::lowering {
namespace {

using frontend::ErrorAt;
using frontend::QuotedName;
using llvm::Constant;
using llvm::GlobalVariable;
using llvm::Value;

constexpr uint64_t kMaxSegmentBytes = 256 << 20;

uint64_t SizeBytes(const GlobalVariable& variable) {
  return variable.getDataLayout().getTypeAllocSize(variable.getValueType());
}

// Variables laid out in the order of their first use.
class Segment {
 public:
  absl::StatusOr<uint64_t> Place(const GlobalVariable& variable) {
    if (const auto found = offsets_.find(&variable); found != offsets_.end()) return found->second;
    if (variable.isDeclaration()) {
      return ErrorAt(variable, "undefined variable " + QuotedName(variable));
    }
    const uint64_t offset = llvm::alignTo(
        size_bytes_, variable.getAlign().value_or(
                         variable.getDataLayout().getABITypeAlign(variable.getValueType())));
    size_bytes_ = offset + SizeBytes(variable);
    if (size_bytes_ > kMaxSegmentBytes) {
      return ErrorAt(variable, absl::StrFormat("with %s, variables take more than %d bytes",
                                               QuotedName(variable), kMaxSegmentBytes));
    }
    variables_.push_back(&variable);
    return offsets_[&variable] = offset;
  }

  const std::vector<const GlobalVariable*>& variables() const { return variables_; }
  uint64_t size_bytes() const { return size_bytes_; }

 private:
  llvm::DenseMap<const GlobalVariable*, uint64_t> offsets_;
  std::vector<const GlobalVariable*> variables_;
  uint64_t size_bytes_ = 0;
};

// Writes one variable's initial value to the program's data.
class InitialValue {
 public:
  InitialValue(const GlobalVariable& variable, Segment& segment, program::Program& program)
      : variable_(variable),
        layout_(variable.getDataLayout()),
        segment_(segment),
        program_(program) {}

  absl::Status Write(const Constant& value, uint64_t offset) {
    if (value.isNullValue() || llvm::isa<llvm::UndefValue>(value)) return absl::OkStatus();
    if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&value)) {
      WriteBits(integer->getValue(), offset);
    } else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&value)) {
      WriteBits(real->getValue().bitcastToAPInt(), offset);
    } else if (const auto* data = llvm::dyn_cast<llvm::ConstantDataSequential>(&value)) {
      llvm::copy(data->getRawDataValues(), &program_.data[offset]);
    } else if (llvm::isa<llvm::ConstantAggregate>(value)) {
      for (const llvm::Use& element : value.operands()) {
        RETURN_IF_ERROR(Write(*llvm::cast<Constant>(element),
                              offset + ElementOffset(value, element.getOperandNo())));
      }
    } else {
      return WriteAddress(value, offset);
    }
    return absl::OkStatus();
  }

 private:
  void WriteBits(const llvm::APInt& bits, uint64_t offset) {
    std::memcpy(&program_.data[offset], bits.getRawData(), llvm::divideCeil(bits.getBitWidth(), 8));
  }

  uint64_t ElementOffset(const Constant& aggregate, unsigned index) const {
    if (auto* type = llvm::dyn_cast<llvm::StructType>(aggregate.getType())) {
      return layout_.getStructLayout(type)->getElementOffset(index);
    }
    return index * layout_.getTypeAllocSize(aggregate.getOperand(0)->getType());
  }

  // A generic pointer to global memory is the address itself on every target.
  absl::Status WriteAddress(const Constant& value, uint64_t offset) {
    llvm::APInt address(64, 0);
    const Value* base = &value;
    if (const auto* cast = llvm::dyn_cast<llvm::ConstantExpr>(base); cast && cast->isCast()) {
      base = cast->getOperand(0);
    }
    if (base->getType()->isPointerTy()) {
      base = base->stripAndAccumulateConstantOffsets(layout_, address, /*AllowNonInbounds=*/true);
    }
    const auto* target = llvm::dyn_cast<GlobalVariable>(base);
    if (layout_.getTypeAllocSize(value.getType()) != sizeof(uint64_t) ||
        !llvm::isa<GlobalVariable, llvm::ConstantInt, llvm::ConstantPointerNull>(base)) {
      return ErrorAt(variable_,
                     "the initial value of " + QuotedName(variable_) + " is not supported");
    }
    if (target != nullptr) {
      ASSIGN_OR_RETURN(const uint64_t target_offset, segment_.Place(*target));
      address += target_offset;
      program_.data_pointers.push_back(offset);
    } else if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(base)) {
      address += number->getZExtValue();
    }
    WriteBits(address, offset);
    return absl::OkStatus();
  }

  const GlobalVariable& variable_;
  const llvm::DataLayout& layout_;
  Segment& segment_;
  program::Program& program_;
};

// Replaces, in one kernel, the constants that hold a variable's address.
class AddressRewriter {
 public:
  AddressRewriter(llvm::Function& function, Segment& data)
      : builder_(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()), data_(data) {}

  // What it emits goes to the start of the kernel.
  absl::StatusOr<Value*> Rewrite(Value* value) {
    if (!llvm::isa<GlobalVariable, llvm::ConstantExpr, llvm::ConstantAggregate>(value))
      return value;
    if (Value* known = rewritten_.lookup(value)) return known;
    ASSIGN_OR_RETURN(Value * result, Build(*llvm::cast<Constant>(value)));
    return rewritten_[value] = result;
  }

  void DescribeLocalMemory(program::Kernel& kernel) {
    kernel.local_bytes = local_.size_bytes();
    if (!kernel.is_checked) return;
    for (const GlobalVariable* variable : local_.variables()) {
      kernel.local_variables.push_back(
          {VariableName(*variable), *local_.Place(*variable), SizeBytes(*variable)});
    }
  }

 private:
  absl::StatusOr<Value*> Build(Constant& constant) {
    if (const auto* variable = llvm::dyn_cast<GlobalVariable>(&constant)) return Address(*variable);
    llvm::SmallVector<Value*> operands;
    for (Value* operand : constant.operands()) {
      ASSIGN_OR_RETURN(operands.emplace_back(), Rewrite(operand));
    }
    // Targets then meet no constant expression at all, not even a cast of null.
    if (auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(&constant)) {
      llvm::Instruction* instruction = expression->getAsInstruction();
      for (unsigned i = 0; i < operands.size(); ++i) instruction->setOperand(i, operands[i]);
      return builder_.Insert(instruction);
    }
    if (llvm::equal(operands, constant.operand_values())) return &constant;
    Value* result = llvm::PoisonValue::get(constant.getType());
    for (unsigned i = 0; i < operands.size(); ++i) {
      result = constant.getType()->isVectorTy()
                   ? builder_.CreateInsertElement(result, operands[i], i)
                   : builder_.CreateInsertValue(result, operands[i], i);
    }
    return result;
  }

  absl::StatusOr<Value*> Address(const GlobalVariable& variable) {
    const bool is_local = variable.getAddressSpace() == kLocalSpace;
    ASSIGN_OR_RETURN(const uint64_t offset, (is_local ? local_ : data_).Place(variable));
    Value* base =
        is_local ? CreateOperation(builder_, Operation::kLocalBase, variable.getType(), {})
                 : CreateSlotRead(builder_, variable.getType(), program::SlotKind::kProgramData);
    return builder_.CreateInBoundsPtrAdd(base, builder_.getInt64(offset));
  }

  llvm::IRBuilder<> builder_;
  Segment& data_;
  Segment local_;
  llvm::DenseMap<Value*, Value*> rewritten_;
};

}  // namespace

// libclc reads tables of bytes as vectors, and the SPIR-V translator fills a private array by an
// aligned copy from bytes that state no alignment. LLVM, for its part, assumes that such a variable
// has its preferred alignment.
void AlignVariables(llvm::Module& module) {
  for (GlobalVariable& variable : module.globals()) {
    if (!variable.getAlign() && variable.getValueType()->isSized()) {
      variable.setAlignment(module.getDataLayout().getPreferredAlign(&variable));
    }
  }
  const auto raise = [](Value* pointer, llvm::MaybeAlign claimed) {
    Value* object = llvm::getUnderlyingObject(pointer);
    if (auto* variable = llvm::dyn_cast<GlobalVariable>(object)) {
      variable->setAlignment(std::max(variable->getAlign().valueOrOne(), claimed.valueOrOne()));
    } else if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(object)) {
      array->setAlignment(std::max(array->getAlign(), claimed.valueOrOne()));
    }
  };
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
        raise(copy->getRawSource(), copy->getSourceAlign());
        raise(copy->getRawDest(), copy->getDestAlign());
      } else if (Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) {
        raise(pointer, llvm::getLoadStoreAlignment(&instruction));
      }
    }
  }
}

absl::Status PlaceVariables(llvm::Module& module, std::span<llvm::Function* const> functions,
                            std::span<program::Kernel> kernels, program::Program& program) {
  Segment data;
  for (const GlobalVariable& variable : module.globals()) {
    if (variable.getAddressSpace() == kGlobalSpace && !variable.isDeclaration() &&
        !variable.getName().starts_with("llvm.")) {
      RETURN_IF_ERROR(data.Place(variable).status());
    }
  }
  program.variable_bytes = data.size_bytes();

  for (size_t i = 0; i < functions.size(); ++i) {
    AddressRewriter rewriter(*functions[i], data);
    for (llvm::Instruction& instruction : llvm::instructions(*functions[i])) {
      for (llvm::Use& operand : instruction.operands()) {
        ASSIGN_OR_RETURN(Value * rewritten, rewriter.Rewrite(operand));
        if (rewritten != operand) operand.set(rewritten);
      }
    }
    rewriter.DescribeLocalMemory(kernels[i]);
  }

  // An initial value may point to a variable that nothing else uses, so the list grows.
  for (size_t i = 0; i < data.variables().size(); ++i) {
    const GlobalVariable& variable = *data.variables()[i];
    program.data.resize(data.size_bytes());
    RETURN_IF_ERROR(InitialValue(variable, data, program)
                        .Write(*variable.getInitializer(), *data.Place(variable)));
  }
  return absl::OkStatus();
}

}  // namespace cruller::lowering
