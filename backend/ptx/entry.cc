// Gives a kernel NVPTX's calling convention and address spaces.
#include <map>
#include <utility>
#include <vector>

#include "backend/lowering/operations.h"
#include "backend/program/slots.h"
#include "backend/ptx/builder.h"
#include "backend/ptx/passes.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace cruller::ptx {
namespace {

constexpr uint64_t kArgumentBlockAlignmentBytes = 16;

// NVPTX numbers global and local memory as SPIR does, and reaches allocas by generic pointers.
constexpr unsigned kNvptxGenericSpace = 0;

void Annotate(llvm::Function& entry, llvm::StringRef key, uint32_t value) {
  llvm::LLVMContext& context = entry.getContext();
  auto* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
  entry.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::ValueAsMetadata::get(&entry), llvm::MDString::get(context, key),
                    llvm::ValueAsMetadata::get(number)}));
}

llvm::Function& DeclareEntry(llvm::Module& module, const program::Kernel& kernel) {
  Builder b(module.getContext());
  std::vector<llvm::Type*> parameters;
  if (kernel.argument_block_bytes != 0) parameters.push_back(b.getPtrTy());
  llvm::Function& entry =
      *llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), parameters, false),
                              llvm::Function::ExternalLinkage, program::kPtxEntryName, module);
  for (llvm::Argument& block : entry.args()) {
    llvm::AttrBuilder attributes(b.getContext());
    attributes.addByValAttr(llvm::ArrayType::get(b.getInt8Ty(), kernel.argument_block_bytes));
    attributes.addAlignmentAttr(kArgumentBlockAlignmentBytes);
    block.addAttrs(attributes);
  }
  Annotate(entry, "kernel", 1);
  // A limit, since the groups at the edge of a range may be smaller. It bounds the registers.
  const auto [x, y, z] = kernel.required_group_size;
  if (x != 0) Annotate(entry, "maxntidx", x * y * z);
  return entry;
}

class AddressSpaceMapper : public llvm::ValueMapTypeRemapper {
 public:
  llvm::Type* remapType(llvm::Type* type) override {
    if (type->isPointerTy()) {
      unsigned space = type->getPointerAddressSpace();
      if (space == lowering::kConstantSpace) space = lowering::kGlobalSpace;
      if (space == lowering::kGenericSpace) space = kNvptxGenericSpace;
      return llvm::PointerType::get(type->getContext(), space);
    }
    llvm::SmallVector<llvm::Type*> parts;
    for (llvm::Type* part : type->subtypes()) parts.push_back(remapType(part));
    if (type->subtypes().equals(parts)) return type;
    if (type->isVectorTy()) return type->getWithNewType(parts[0]);
    if (type->isArrayTy()) return llvm::ArrayType::get(parts[0], type->getArrayNumElements());
    return llvm::StructType::get(type->getContext(), parts,
                                 llvm::cast<llvm::StructType>(type)->isPacked());
  }
};

}  // namespace

llvm::Function& CreateEntry(llvm::Function& function, program::Kernel& kernel,
                            uint32_t max_registers) {
  std::vector<std::pair<llvm::CallInst*, uint32_t>> reads;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (lowering::OperationOf(instruction) != lowering::Operation::kSlot) continue;
    auto* call = llvm::cast<llvm::CallInst>(&instruction);
    const lowering::SlotReference slot = lowering::SlotOf(*call);
    reads.emplace_back(call,
                       program::ReserveSlot(kernel, slot.kind, slot.index) + slot.offset_bytes);
  }

  function.setName("");  // The kernel may have the entry's name.
  llvm::Function& entry = DeclareEntry(*function.getParent(), kernel);
  if (max_registers != 0) Annotate(entry, "maxnreg", max_registers);
  entry.splice(entry.end(), &function);
  function.eraseFromParent();

  Builder b(&*entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  std::map<std::pair<uint32_t, llvm::Type*>, llvm::Value*> loads;
  for (const auto& [call, offset_bytes] : reads) {
    llvm::Value*& load = loads[{offset_bytes, call->getType()}];
    if (load == nullptr) {
      load = b.CreateAlignedLoad(
          call->getType(),
          b.CreateConstInBoundsGEP1_32(b.getInt8Ty(), entry.getArg(0), offset_bytes),
          llvm::commonAlignment(llvm::Align(kArgumentBlockAlignmentBytes), offset_bytes));
    }
    call->replaceAllUsesWith(load);
  }
  for (const auto& [call, offset_bytes] : reads) call->eraseFromParent();
  return entry;
}

void RemapAddressSpaces(llvm::Function& function) {
  AddressSpaceMapper types;
  llvm::ValueToValueMapTy values;
  llvm::ValueMapper mapper(values, llvm::RF_IgnoreMissingLocals | llvm::RF_NoModuleLevelChanges,
                           &types);
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    mapper.remapInstruction(instruction);
  }
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::AddrSpaceCastInst>(instruction)) continue;
    llvm::Value* pointer = instruction.getOperand(0);
    if (pointer->getType() != instruction.getType()) continue;
    instruction.replaceAllUsesWith(pointer);
    instruction.eraseFromParent();
  }
}

}  // namespace cruller::ptx
