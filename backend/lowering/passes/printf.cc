// Lowers printf. Strings stay in the program's formats, and only numbers go through the buffer.
#include <cstddef>

#include "backend/frontend/annotations.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "support/status.h"

namespace cruller::lowering {
namespace {

using llvm::Value;
using program::PrintfFormat;
using program::PrintfHeader;

constexpr size_t kMaxFormatsPerCall = 1024;
constexpr llvm::Align kRecordAlignment = llvm::Align::Constant<4>();

struct Literal {
  llvm::Constant* address;
  llvm::StringRef text;
};

// Adds the strings that `value` may be: it may choose between them, or come from a constant table.
bool FindLiterals(Value* value, llvm::SmallPtrSetImpl<Value*>& seen, std::vector<Literal>& found) {
  if (!seen.insert(value).second) return true;
  const auto find_all = [&](auto&& values) {
    return llvm::all_of(values, [&](Value* each) { return FindLiterals(each, seen, found); });
  };
  if (auto* select = llvm::dyn_cast<llvm::SelectInst>(value)) {
    return find_all(llvm::drop_begin(select->operands()));
  }
  if (llvm::isa<llvm::PHINode, llvm::ConstantAggregate>(value)) {
    return find_all(llvm::cast<llvm::User>(value)->operands());
  }
  if (auto* load = llvm::dyn_cast<llvm::LoadInst>(value)) {
    auto* table =
        llvm::dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(load->getPointerOperand()));
    return table != nullptr && table->isConstant() && table->hasInitializer() &&
           FindLiterals(table->getInitializer(), seen, found);
  }
  auto* address = llvm::dyn_cast<llvm::Constant>(value);
  if (address == nullptr) return false;
  if (!address->getType()->isPointerTy()) return true;  // Another member of a table's element.
  llvm::StringRef text = "(null)";
  if (!address->isNullValue() && !llvm::getConstantStringInfo(address, text)) return false;
  found.push_back({address, text});
  return true;
}

// For each argument that `format` takes, the letter of its conversion, or '*' for a field's size.
std::string Conversions(llvm::StringRef format) {
  std::string letters;
  for (size_t at = format.find('%'); at != llvm::StringRef::npos; at = format.find('%', at + 1)) {
    const size_t start = at;
    at = format.find_first_not_of("-+ #.0123456789vhljztL*", start + 1);
    if (at == llvm::StringRef::npos) break;
    letters.append(format.slice(start, at).count('*'), '*');
    if (format[at] != '%') letters += format[at];
  }
  return letters;
}

// One call. It has a format for each combination of the strings that it may be given.
class PrintfCall {
 public:
  explicit PrintfCall(llvm::CallInst& call) : call_(call), builder_(&call) {}

  absl::Status Lower(std::vector<PrintfFormat>& formats) {
    RETURN_IF_ERROR(ChooseString(
        call_.getArgOperand(0),
        [](PrintfFormat& format, std::string text) { format.text = std::move(text); }));
    std::string conversions;
    for (const PrintfFormat& variant : variants_) {
      std::string letters = Conversions(variant.text);
      if (letters.size() > conversions.size()) conversions = std::move(letters);
    }
    // Arguments past the last conversion are not printed.
    for (size_t i = 0; i < conversions.size() && i + 1 < call_.arg_size(); ++i) {
      Value* argument = call_.getArgOperand(i + 1);
      if (conversions[i] != 's') {
        RETURN_IF_ERROR(AddNumber(argument));
        continue;
      }
      RETURN_IF_ERROR(ChooseString(argument, [](PrintfFormat& format, std::string text) {
        format.arguments.push_back({.literal = std::move(text)});
      }));
    }
    record_.insert(record_.begin(),
                   builder_.CreateAdd(variant_, builder_.getInt32(formats.size() + 1)));
    llvm::append_range(formats, variants_);
    call_.replaceAllUsesWith(builder_.CreateSExt(WriteRecord(), call_.getType()));
    call_.eraseFromParent();
    return absl::OkStatus();
  }

 private:
  absl::Status Error(std::string_view message) const {
    return frontend::ErrorAt(*call_.getFunction(), message);
  }

  absl::Status ChooseString(Value* string, void (*add)(PrintfFormat&, std::string)) {
    llvm::SmallPtrSet<Value*, 8> seen;
    std::vector<Literal> literals;
    if (!FindLiterals(string, seen, literals) || literals.empty()) {
      return Error("the format of printf, and each argument for %s, must be a string literal");
    }
    if (variants_.size() * literals.size() > kMaxFormatsPerCall) {
      return Error("a call of printf chooses between too many strings");
    }
    std::vector<PrintfFormat> combined;
    Value* first = builder_.getInt32(0);
    for (const Literal& literal : literals) {
      if (!combined.empty()) {
        first = builder_.CreateSelect(builder_.CreateICmpEQ(string, literal.address),
                                      builder_.getInt32(combined.size()), first);
      }
      for (const PrintfFormat& variant : variants_) {
        add(combined.emplace_back(variant), literal.text.str());
      }
    }
    variants_ = std::move(combined);
    variant_ = builder_.CreateAdd(variant_, first);
    return absl::OkStatus();
  }

  absl::Status AddNumber(Value* value) {
    if (value->getType()->isPointerTy())
      value = builder_.CreatePtrToInt(value, builder_.getInt64Ty());
    // The host can promote a float itself, and the device may have no doubles.
    if (const auto* promotion = llvm::dyn_cast<llvm::FPExtInst>(value))
      value = promotion->getOperand(0);
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value);
        constant && constant->getType()->isDoubleTy() &&
        llvm::ConstantFP::isValueValidForType(builder_.getFloatTy(), constant->getValue())) {
      value = builder_.CreateFPTrunc(value, builder_.getFloatTy());
    }
    const llvm::Type* type = value->getType();
    if (!type->isIntOrIntVectorTy() && !type->isFPOrFPVectorTy()) {
      return Error("printf cannot print one of its arguments");
    }
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    for (PrintfFormat& variant : variants_) {
      variant.arguments.push_back({.is_float = type->isFPOrFPVectorTy(),
                                   .element_bytes = type->getScalarSizeInBits() / 8,
                                   .element_count = vector ? vector->getNumElements() : 1});
    }
    record_.push_back(value);
    return absl::OkStatus();
  }

  static uint32_t PaddedBytes(const Value* value) {
    return llvm::alignTo(value->getType()->getPrimitiveSizeInBits() / 8, kRecordAlignment);
  }

  Value* At(Value* base, uint64_t offset_bytes) {
    return builder_.CreateInBoundsPtrAdd(base, builder_.getInt64(offset_bytes));
  }

  // Returns whether the record was dropped.
  Value* WriteRecord() {
    uint32_t record_bytes = 0;
    for (const Value* value : record_) record_bytes += PaddedBytes(value);

    llvm::Type* word = builder_.getInt32Ty();
    Value* buffer =
        CreateSlotRead(builder_, builder_.getPtrTy(kGlobalSpace), program::SlotKind::kPrintfBuffer);
    Value* used = At(buffer, offsetof(PrintfHeader, used_bytes));
    Value* capacity = builder_.CreateLoad(word, At(buffer, offsetof(PrintfHeader, capacity_bytes)));
    // Claims nothing from a buffer that has overflowed, so that the count cannot wrap.
    llvm::LoadInst* before = builder_.CreateLoad(word, used);
    before->setAtomic(llvm::AtomicOrdering::Monotonic);
    Value* claim = builder_.CreateSelect(builder_.CreateICmpULE(before, capacity),
                                         builder_.getInt32(record_bytes), builder_.getInt32(0));
    Value* start = builder_.CreateAtomicRMW(llvm::AtomicRMWInst::Add, used, claim, kRecordAlignment,
                                            llvm::AtomicOrdering::Monotonic);
    Value* fits = builder_.CreateICmpULE(builder_.CreateAdd(start, builder_.getInt32(record_bytes)),
                                         capacity);

    builder_.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(fits, &call_, /*Unreachable=*/false));
    Value* at = builder_.CreateInBoundsPtrAdd(At(buffer, sizeof(PrintfHeader)),
                                              builder_.CreateZExt(start, builder_.getInt64Ty()));
    for (Value* value : record_) {
      builder_.CreateAlignedStore(value, at, kRecordAlignment);
      at = At(at, PaddedBytes(value));
    }
    builder_.SetInsertPoint(&call_);
    return builder_.CreateNot(fits);
  }

  llvm::CallInst& call_;
  llvm::IRBuilder<> builder_;
  std::vector<PrintfFormat> variants_ = {PrintfFormat{}};
  Value* variant_ = builder_.getInt32(0);  // Indexes `variants_`.
  std::vector<Value*> record_;
};

}  // namespace

absl::Status LowerPrintf(llvm::Function& function, std::vector<PrintfFormat>& formats) {
  const llvm::Function* printf = function.getParent()->getFunction("printf");
  if (printf == nullptr) return absl::OkStatus();
  std::vector<llvm::CallInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->getCalledFunction() == printf) calls.push_back(call);
  }
  for (llvm::CallInst* call : calls) RETURN_IF_ERROR(PrintfCall(*call).Lower(formats));
  return absl::OkStatus();
}

}  // namespace cruller::lowering
