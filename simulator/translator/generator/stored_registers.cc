// Stores only the registers that an instruction can reach.
#include "simulator/translator/generator/stored_registers.h"

#include "llvm/IR/ConstantRange.h"
#include "simulator/translator/generator/message_site.h"

namespace cruller::simulator::jit {
namespace {

using llvm::ConstantRange;
using llvm::Value;

constexpr int kRow = isa::kRegisterBytes;

// Holds every lane. LLVM's own analyses would trust a phi that still lacks its back edge.
ConstantRange RangeOf(Value* value, int depth = 0) {
  constexpr int kDeepest = 12;
  const unsigned bits = value->getType()->getScalarSizeInBits();
  if (llvm::isa<llvm::PoisonValue>(value)) return ConstantRange::getEmpty(bits);
  if (auto* constant = llvm::dyn_cast<llvm::Constant>(value)) return constant->toConstantRange();
  auto* made = llvm::dyn_cast<llvm::Instruction>(value);
  if (made == nullptr || depth == kDeepest) return ConstantRange::getFull(bits);
  const auto operand = [&](int index) { return RangeOf(made->getOperand(index), depth + 1); };
  if (auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(made))
    return operand(0).binaryOp(binary->getOpcode(), operand(1));
  switch (made->getOpcode()) {
    case llvm::Instruction::Trunc:
      return operand(0).truncate(bits);
    case llvm::Instruction::ZExt:
      return operand(0).zeroExtend(bits);
    case llvm::Instruction::Select:
      return operand(1).unionWith(operand(2));
    case llvm::Instruction::ShuffleVector:
    case llvm::Instruction::InsertElement:
      return operand(0).unionWith(operand(1));
    default:
      return ConstantRange::getFull(bits);
  }
}

}  // namespace

void Interpret(Emitter& e, uint32_t step) {
  const Touches touches = TouchesOf(e.outline.operations[step]);
  ByteSet used;
  ByteSet written;
  for (const auto* list : {&touches.reads, &touches.writes, &touches.flag_writes}) {
    for (const Touch& touch : *list) {
      for (int byte = touch.first_byte; byte < touch.first_byte + touch.size_bytes; ++byte) {
        used[byte] = true;
        written[byte] = written[byte] || list != &touches.reads;
      }
    }
  }
  for (int byte = 0; byte < 4; ++byte) used[kControlByte + byte] = true;

  const auto any_in_row = [](const ByteSet& bytes, int row) {
    for (int byte = row; byte < row + kRow; ++byte) {
      if (bytes[byte]) return true;
    }
    return false;
  };
  // A row of the flags is one byte of the Thread.
  const auto offset_of = [](int row) {
    return offsetof(Context, stored_registers) +
           (row < kFlagsByte ? row : offsetof(Thread, flags) + (row - kFlagsByte) / kRow);
  };
  for (int row = 0; row < kStateBytes; row += kRow) {
    const Elements dwords = Consecutive(row, 4, kRow / 4);
    if (!any_in_row(used, row) || e.registers.IsUndefined(dwords)) continue;
    Value* value = e.registers.Read(dwords);
    e.Store(row < kFlagsByte ? value : e.b.CreateTrunc(e.BitsOf(value, 8), e.b.getInt8Ty()),
            offset_of(row));
  }
  e.CallAssist(e.AddSite({step}), e.BitsOf(e.active, LaneCount(e.active)));
  for (int row = 0; row < kStateBytes; row += kRow) {
    if (!any_in_row(written, row)) continue;
    const Origin loaded = e.registers.Adopt(
        row < kFlagsByte ? e.Load(LanesOf(e.b.getInt32Ty(), kRow / 4), offset_of(row))
                         : e.MaskOfBits(e.Load(e.b.getInt8Ty(), offset_of(row)), 8));
    for (uint32_t byte = 0; byte < kRow; ++byte) {
      if (written[row + byte]) e.registers.Set(static_cast<int>(row + byte), {loaded.source, byte});
    }
  }
}

// As Access::Locate.
Value* ReadIndirect(Emitter& e, const Access& access, int channels) {
  Builder& b = e.b;
  const isa::Region& region = access.region;
  const bool per_row = region.vertical_stride == isa::Region::kAddressPerRow;
  Elements addresses = {sizeof(uint16_t)};
  Values steps;
  for (int channel = 0; channel < channels; ++channel) {
    const int word = access.address_subregister + (per_row ? channel / region.width : 0);
    addresses.first_bytes.push_back(
        static_cast<int>(offsetof(Thread, address) + sizeof(uint16_t) * word));
    const int element = per_row ? channel % region.width * region.stride : region.Element(channel);
    steps.push_back(b.getInt16(access.base + element * access.unit_bytes));
  }
  Value* sums = b.CreateAdd(e.registers.Read(addresses), Concatenate(b, steps));
  ConstantRange range = RangeOf(sums);
  if (range.getUnsignedMax().uge(Thread::kGrfBytes)) range = ConstantRange::getFull(16);

  for (int row = 0; row < static_cast<int>(Thread::kGrfBytes); row += kRow) {
    const Elements dwords = Consecutive(row, 4, kRow / 4);
    const ConstantRange bytes(llvm::APInt(16, row), llvm::APInt(16, row + kRow));
    if (!range.intersectWith(bytes).isEmptySet() && !e.registers.IsUndefined(dwords))
      e.Store(e.registers.Read(dwords), offsetof(Context, stored_registers) + row);
  }
  Value* offsets = b.CreateAnd(sums, Thread::kGrfBytes - access.size_bytes);
  return Gather(e, Pointers(e, e.Field(offsetof(Context, stored_registers)), offsets, nullptr, 0),
                b.getIntNTy(8 * access.size_bytes), 1);
}

}  // namespace cruller::simulator::jit
