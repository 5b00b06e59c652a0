// Code for the messages that address bytes. Each checks once that all its lanes lie in the window
// that it used last, and then uses plain loads and stores. Otherwise it calls Assist.
#include <bit>

#include "llvm/Transforms/Utils/LowerAtomic.h"
#include "simulator/translator/generator/message_site.h"

namespace cruller::simulator::jit {
namespace {

using hardware::AtomicOperation;
using hardware::Message;
using hardware::MessageKind;
using llvm::Value;
namespace header = hardware::header;

constexpr int64_t kLongestStrideBytes = 64;
constexpr size_t kPayload = offsetof(Context, payload);
constexpr size_t kResponse = offsetof(Context, response);

// The memory that a site reaches without help.
class Reach {
 public:
  Reach(MessageSite& site, const Site& description, uint32_t alignment)
      : e_(site.e), b_(e_.b), index_(e_.AddSite(description)), alignment_(alignment) {
    const Message& m = site.message;
    const uint32_t local_bytes = e_.specialization.local_memory_bytes;
    if (m.surface == hardware::kLocalMemory && m.kind != MessageKind::kScratch) {
      starts_ = b_.getInt64(
          local_bytes < description.span_bytes ? 0 : local_bytes - description.span_bytes + 1);
      host_ = e_.Field(kLocalMemoryOffset);
      return;
    }
    const size_t window = WindowOffset(local_bytes, index_);
    begin_ = e_.Load(b_.getInt64Ty(), window + offsetof(CachedWindow, begin));
    starts_ = e_.Load(b_.getInt64Ty(), window + offsetof(CachedWindow, starts));
    host_ = e_.Load(b_.getPtrTy(), window + offsetof(CachedWindow, host));
  }

  uint32_t site() const { return index_; }
  Value* host() const { return host_; }
  Value* At(Value* offset) {
    return b_.CreateGEP(b_.getInt8Ty(), host_, b_.CreateZExt(offset, b_.getInt64Ty()));
  }

  // For one address or a vector: the offsets in the window, and whether each is aligned and inside.
  std::pair<Value*, Value*> Locate(Value* addresses) {
    llvm::Type* type = addresses->getType()->getScalarType();
    const int count = LaneCount(addresses);
    Value* offsets = begin_
                         ? b_.CreateSub(addresses, Splat(b_, b_.CreateTrunc(begin_, type), count))
                         : b_.CreateAnd(addresses, kLocalAddressMask);

    Value* inside = b_.CreateICmpULT(offsets, Splat(b_, b_.CreateTrunc(starts_, type), count));
    if (alignment_ > 1)
      inside = b_.CreateAnd(inside, b_.CreateIsNull(b_.CreateAnd(addresses, alignment_ - 1)));
    return {offsets, inside};
  }

 private:
  Emitter& e_;
  Builder& b_;
  const uint32_t index_;
  const uint32_t alignment_;
  Value* begin_ = nullptr;  // Null for local memory.
  Value* starts_ = nullptr;
  Value* host_ = nullptr;
};

// A message with an address for each lane, at which it moves `parts` consecutive elements.
class LaneAccess {
 public:
  LaneAccess(MessageSite& site, int parts)
      : site_(site),
        e_(site.e),
        b_(e_.b),
        m_(site.message),
        parts_(parts),
        element_(b_.getIntNTy(8 * m_.element_bytes)),
        held_(b_.getIntNTy(8 * std::max<int>(m_.element_bytes, 4))),
        lane_bytes_(parts * m_.element_bytes),
        alignment_(m_.kind == MessageKind::kByteScattered ? 1 : m_.element_bytes),
        groups_(site.lanes / site.group_lanes),
        addresses_(site.Address(0)) {}

  void Emit() {
    for (int group = 0; group < groups_ && m_.write; ++group) {
      Values parts;
      for (int part = 0; part < parts_; ++part) {
        parts.push_back(site_.Data(part, group * site_.group_lanes, site_.group_lanes));
      }
      data_.push_back(Join(e_, parts));
    }
    const std::optional<Progression> progression = FindProgression(b_, addresses_);
    const std::optional<int64_t> stride = progression ? progression->Stride() : std::nullopt;
    if (stride == 0 && !m_.write && site_.lanes > 1) return Uniform(*progression);
    const bool regular =
        site_.lanes == 1 || stride == lane_bytes_ ||
        (stride > 0 && stride <= kLongestStrideBytes && *stride % alignment_ == 0 && !m_.write);
    const Values results = regular ? Strided(*progression) : Scattered();
    for (int group = 0; group < groups_ && !m_.write; ++group) {
      const Values parts = Split(e_, results[group], parts_);
      for (int part = 0; part < parts_; ++part)
        site_.Respond(part, group * site_.group_lanes, parts[part]);
    }
  }

  // Only one host thread uses a group's local memory, so this needs no atomic instructions.
  void EmitLocalAtomic(llvm::AtomicRMWInst::BinOp operation) {
    Value* operands = hardware::OperandCount(m_.atomic) == 0
                          ? Splat(b_, b_.getInt32(1), site_.lanes)
                          : site_.Data(0, 0, site_.lanes);
    Reach reach(site_, {site_.step, lane_bytes_}, alignment_);
    const auto [offsets, inside] = reach.Locate(addresses_);
    const auto update = [&, offsets = offsets] {
      Values old;
      for (Value* pointer :
           Pointers(e_, reach.host(), offsets, site_.enabled, offsetof(Context, trash))) {
        Value* operand = Lane(b_, operands, static_cast<int>(old.size()));
        old.push_back(b_.CreateLoad(element_, pointer));
        b_.CreateStore(llvm::buildAtomicRMWValue(operation, b_, old.back(), operand), pointer);
      }
      return Values{Concatenate(b_, old)};
    };
    const Values results = e_.Choose(HoldsFor(e_, inside, site_.enabled), update, [&] {
      e_.Store(operands, DataOffset());
      CallAssist(reach);
      return Values{e_.Load(operands->getType(), kResponse)};
    });
    if (m_.returns) site_.Respond(0, 0, results[0]);
  }

 private:
  size_t DataOffset() const {
    return kPayload + size_t{isa::kRegisterBytes} * site_.layout.addresses;
  }
  size_t GroupOffset(int group) const {
    return size_t{held_->getScalarSizeInBits() / 8} * parts_ * site_.group_lanes * group;
  }
  llvm::Type* GroupOf(llvm::Type* element) const {
    return LanesOf(element, parts_ * site_.group_lanes);
  }

  void CountWritten(Value* mask) {
    if (m_.write && m_.surface != hardware::kLocalMemory)
      e_.CountWritten(mask, site_.lanes, lane_bytes_);
  }

  void CallAssist(const Reach& reach) {
    e_.Store(addresses_, kPayload);
    e_.CallAssist(reach.site(), e_.BitsOf(site_.enabled, site_.lanes));
  }

  void StoreData() {
    for (int group = 0; group < groups_; ++group) {
      e_.Store(data_[group], DataOffset() + GroupOffset(group));
    }
  }

  Values Assisted(const Reach& reach) {
    if (m_.write) StoreData();
    CallAssist(reach);
    Values results;
    for (int group = 0; group < groups_ && !m_.write; ++group) {
      results.push_back(e_.Load(GroupOf(held_), kResponse + GroupOffset(group)));
    }
    return results;
  }

  // A guess may be wrong every time, so lanes that belie it get code of their own.
  Values Check(const Progression& progression, Value* confirmed, Value* inside,
               llvm::function_ref<Values()> direct, llvm::function_ref<Values()> assisted,
               llvm::function_ref<Values()> scattered) {
    if (progression.base != nullptr)
      return e_.Choose(b_.CreateAnd(confirmed, inside), direct, assisted);
    return e_.Choose(confirmed, [&] { return e_.Choose(inside, direct, assisted); }, scattered);
  }

  // From lane-major groups to a vector of all lanes for each part.
  Values ByPart(const Values& groups) {
    std::vector<Values> pieces(parts_);
    for (Value* group : groups) {
      const Values parts = Split(e_, group, parts_);
      for (int part = 0; part < parts_; ++part) pieces[part].push_back(parts[part]);
    }
    Values parts;
    for (const Values& part : pieces) parts.push_back(Concatenate(b_, part));
    return parts;
  }

  void Uniform(const Progression& progression) {
    const auto [first, confirmed] = Confirm(e_, addresses_, progression, site_.enabled);
    Reach reach(site_, {site_.step, lane_bytes_, lane_bytes_}, alignment_);
    const auto [offset, inside] = reach.Locate(first);
    const auto broadcast = [&, offset = offset] {
      Values parts;
      for (int part = 0; part < parts_; ++part) {
        Value* pointer = b_.CreateConstGEP1_32(element_, reach.At(offset), part);
        Value* value =
            b_.CreateZExt(b_.CreateAlignedLoad(element_, pointer, llvm::Align(1)), held_);
        parts.push_back(Splat(b_, value, site_.lanes));
      }
      return parts;
    };
    const Values results = Check(
        progression, confirmed, inside, broadcast, [&] { return ByPart(Assisted(reach)); },
        [&] { return ByPart(Scattered()); });
    for (int part = 0; part < parts_; ++part) site_.Respond(part, 0, results[part]);
  }

  Values GatherGroups(llvm::ArrayRef<Value*> pointers) {
    Values results;
    for (; !pointers.empty(); pointers = pointers.drop_front(site_.group_lanes)) {
      results.push_back(Gather(e_, pointers.take_front(site_.group_lanes), element_, parts_));
    }
    return results;
  }

  Values Widen(Values groups) {
    for (Value*& group : groups) group = b_.CreateZExt(group, GroupOf(held_));
    return groups;
  }

  // It may as well load the disabled lanes.
  Values ReadStrided(Value* pointer, uint32_t stride) {
    if (stride == lane_bytes_)
      return Widen(LoadRun(e_, pointer, GroupOf(element_), groups_, kLinearAheadBytes));
    Values pointers;
    for (int lane = 0; lane < site_.lanes; ++lane)
      pointers.push_back(b_.CreateConstGEP1_32(b_.getInt8Ty(), pointer, lane * stride));
    return Widen(GatherGroups(pointers));
  }

  // A loop, since AVX2's masked stores are slow and have no narrow forms.
  Values WriteEnabledLanes(Value* pointer) {
    StoreData();
    Value* bits = e_.BitsOf(site_.enabled, site_.lanes);
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* loop = e_.NewBlock();
    llvm::BasicBlock* after = e_.NewBlock();
    b_.CreateCondBr(b_.CreateIsNull(bits), after, loop);
    b_.SetInsertPoint(loop);
    llvm::PHINode* rest = b_.CreatePHI(bits->getType(), 2);
    Value* lane = b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, rest, b_.getTrue());
    const auto at = [&](Value* first, llvm::Type* type) {
      return b_.CreateGEP(llvm::ArrayType::get(type, parts_), first, lane);
    };
    Value* data = b_.CreateAlignedLoad(LanesOf(element_, parts_), at(e_.Field(DataOffset()), held_),
                                       llvm::Align(1));
    b_.CreateAlignedStore(data, at(pointer, element_), llvm::Align(1));
    Value* others = b_.CreateAnd(rest, b_.CreateSub(rest, b_.getInt32(1)));
    rest->addIncoming(bits, before);
    rest->addIncoming(others, loop);
    b_.CreateCondBr(b_.CreateIsNull(others), after, loop);
    b_.SetInsertPoint(after);
    CountWritten(site_.enabled);
    return {};
  }

  Values WriteContiguous(Value* pointer) {
    Values groups;
    for (Value* group : data_) groups.push_back(b_.CreateTrunc(group, GroupOf(element_)));
    const auto whole = [&] {
      // Local and private memory are soon read again.
      if (m_.a64 || m_.surface < hardware::kBindingTableEntries) {
        StoreRun(e_, pointer, groups, kLinearAheadBytes);
      } else {
        b_.CreateAlignedStore(Concatenate(b_, groups), pointer, llvm::Align(1));
      }
      CountWritten(nullptr);
      return Values();
    };
    if (site_.enabled == nullptr) return whole();
    return e_.Choose(e_.All(site_.enabled), whole, [&] { return WriteEnabledLanes(pointer); });
  }

  Values Strided(const Progression& progression) {
    const auto stride =
        static_cast<uint32_t>(site_.lanes == 1 ? lane_bytes_ : *progression.Stride());
    const auto [first, confirmed] = Confirm(e_, addresses_, progression, site_.enabled);
    Reach reach(site_, {site_.step, stride * (site_.lanes - 1) + lane_bytes_, lane_bytes_},
                alignment_);
    const auto [offset, inside] = reach.Locate(first);
    const auto move = [&, offset = offset] {
      return m_.write ? WriteContiguous(reach.At(offset)) : ReadStrided(reach.At(offset), stride);
    };
    return Check(
        progression, confirmed, inside, move, [&] { return Assisted(reach); },
        [&] { return Scattered(); });
  }

  Values Scattered() {
    Reach reach(site_, {site_.step, lane_bytes_, lane_bytes_}, alignment_);
    const auto [offsets, inside] = reach.Locate(addresses_);
    const auto move = [&, offsets = offsets] {
      const Values pointers =
          Pointers(e_, reach.host(), offsets, site_.enabled,
                   m_.write ? offsetof(Context, trash) : offsetof(Context, zeros));
      if (lane_bytes_ >= kWideLaneBytes) PrefetchLanes(e_, pointers, kLinearAheadBytes);
      if (!m_.write) return Widen(GatherGroups(pointers));
      for (size_t group = 0; group < data_.size(); ++group) {
        Scatter(e_, llvm::ArrayRef(pointers).slice(group * site_.group_lanes, site_.group_lanes),
                b_.CreateTrunc(data_[group], GroupOf(element_)));
      }
      CountWritten(site_.enabled);
      return Values();
    };
    return e_.Choose(HoldsFor(e_, inside, site_.enabled), move, [&] { return Assisted(reach); });
  }

  MessageSite& site_;
  Emitter& e_;
  Builder& b_;
  const Message& m_;
  const int parts_;
  llvm::Type* const element_;  // In memory.
  llvm::Type* const held_;     // In a register.
  const uint32_t lane_bytes_;
  const uint32_t alignment_;
  const int groups_;
  Value* const addresses_;
  Values data_;  // Lane-major, for each group.
};

bool EmitBlock(MessageSite& site) {
  Emitter& e = site.e;
  Builder& b = e.b;
  const Message& m = site.message;
  const bool scratch = m.kind == MessageKind::kScratch;
  const bool adds_base = !scratch && !m.a64 && m.surface != hardware::kLocalMemory &&
                         m.surface >= hardware::kBindingTableEntries;
  const bool all_dwords = site.instruction.execution_size >= hardware::BlockChannels(m);
  if (site.enabled != nullptr || m.upper_half || adds_base || !all_dwords) return false;

  Value* address = nullptr;
  if (scratch) {
    Value* slot = b.CreateAnd(site.Header(header::kStatelessBaseDword), header::kStatelessBaseMask);
    address = b.CreateAdd(b.CreateZExt(slot, b.getInt64Ty()), b.getInt64(m.scratch_offset_bytes));
  } else if (m.a64) {
    address = site.Header(header::kA64AddressDword, 8);
  } else {
    address = b.CreateShl(b.CreateZExt(site.Header(header::kOffsetDword), b.getInt64Ty()),
                          m.unaligned ? 0 : 4);
  }
  const int dwords = std::min(m.block_bytes / 4, kGroupLanes);
  const int registers = site.layout.data_operand;
  llvm::Type* type = LanesOf(b.getInt32Ty(), dwords);
  Values payload;
  for (int number = 0; number < site.layout.payload(); ++number) {
    payload.push_back(e.registers.Read(
        Consecutive(site.operands.PayloadByte(number), 4, number == 0 ? kGroupLanes : dwords)));
  }
  Reach reach(site, {site.step, m.block_bytes}, m.unaligned ? 4 : 16);
  const auto [offset, inside] = reach.Locate(address);
  const auto move = [&, offset = offset] {
    Values results;
    for (int number = 0; number < registers; ++number) {
      Value* pointer = b.CreateConstGEP1_32(type, reach.At(offset), number);
      if (m.write) {
        b.CreateAlignedStore(payload[1 + number], pointer, llvm::Align(1));
      } else {
        results.push_back(b.CreateAlignedLoad(type, pointer, llvm::Align(1)));
      }
    }
    if (m.write && !scratch && m.surface != hardware::kLocalMemory)
      e.CountWritten(nullptr, 1, m.block_bytes);
    return results;
  };
  const Values results = e.Choose(inside, move, [&] {
    for (size_t number = 0; number < payload.size(); ++number) {
      e.Store(payload[number], kPayload + number * isa::kRegisterBytes);
    }
    e.CallAssist(reach.site(), e.BitsOf(nullptr, site.instruction.execution_size));
    Values loaded;
    for (size_t number = 0; number < static_cast<size_t>(site.layout.response); ++number) {
      loaded.push_back(e.Load(type, kResponse + number * isa::kRegisterBytes));
    }
    return loaded;
  });
  for (int number = 0; number < site.layout.response && site.operands.has_response(); ++number) {
    e.registers.Write(Consecutive(site.operands.ResponseByte(number), 4, dwords), results[number]);
  }
  return true;
}

std::optional<llvm::AtomicRMWInst::BinOp> OperationOf(AtomicOperation operation) {
  using Rmw = llvm::AtomicRMWInst;
  switch (operation) {
    case AtomicOperation::kAnd:
      return Rmw::And;
    case AtomicOperation::kOr:
      return Rmw::Or;
    case AtomicOperation::kXor:
      return Rmw::Xor;
    case AtomicOperation::kExchange:
      return Rmw::Xchg;
    case AtomicOperation::kIncrement:
    case AtomicOperation::kAdd:
      return Rmw::Add;
    case AtomicOperation::kDecrement:
    case AtomicOperation::kSubtract:
      return Rmw::Sub;
    case AtomicOperation::kSignedMax:
      return Rmw::Max;
    case AtomicOperation::kSignedMin:
      return Rmw::Min;
    case AtomicOperation::kUnsignedMax:
      return Rmw::UMax;
    case AtomicOperation::kUnsignedMin:
      return Rmw::UMin;
    default:
      return std::nullopt;
  }
}

// How many consecutive elements each lane moves, or 0 if the message is of another sort.
int PartsOf(const Message& m) {
  if (m.kind == MessageKind::kByteScattered) return 1;
  if (m.kind == MessageKind::kScattered) return m.a64 ? m.elements : 0;
  const bool consecutive = std::has_single_bit(m.channels + 1U);
  return m.kind == MessageKind::kUntyped && consecutive ? std::popcount(m.channels) : 0;
}

}  // namespace

bool EmitBufferMessage(MessageSite& site) {
  const Message& m = site.message;
  if (m.kind == MessageKind::kBlock || m.kind == MessageKind::kScratch) return EmitBlock(site);
  if (m.header || site.instruction.execution_size != site.lanes) return false;
  if (m.kind == MessageKind::kAtomic && m.surface == hardware::kLocalMemory) {
    const auto operation = OperationOf(m.atomic);
    if (operation) LaneAccess(site, 1).EmitLocalAtomic(*operation);
    return operation.has_value();
  }
  const int parts = PartsOf(m);
  if (parts != 0) LaneAccess(site, parts).Emit();
  return parts != 0;
}

}  // namespace cruller::simulator::jit
