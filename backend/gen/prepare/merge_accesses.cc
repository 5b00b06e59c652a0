// Merges loads, and stores, of neighbouring bytes within a block into fewer messages.
#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PatternMatch.h"

namespace cruller::gen {
namespace {

using llvm::Value;
using namespace llvm::PatternMatch;

// Further apart, the values would hold their registers for too long.
constexpr size_t kMostInstructionsApart = 160;
constexpr size_t kMostInstructionsApartInBlock = 8 * kMostInstructionsApart;
constexpr int64_t kMostBytesPerLane = 16;
constexpr int64_t kMostBlockBytes = 128;

struct Member {
  llvm::Instruction* access;
  size_t position;
  int64_t size_bytes;
};

// Accesses of one kind at constant offsets from one base, with nothing between them that conflicts.
using Group = std::map<int64_t, Member>;

struct Key {
  Value* base;
  unsigned space;
  bool is_store;
};

struct OpenGroup {
  Key key;
  Group members;
  // Bounds on the offsets of the stores that a further load would pass on its way up.
  int64_t first_written = std::numeric_limits<int64_t>::max();
  int64_t end_written = std::numeric_limits<int64_t>::min();
};

bool MovesDwords(llvm::Instruction* access) {
  return llvm::getLoadStoreType(access)->getScalarSizeInBits() == 32 &&
         llvm::getLoadStoreAlignment(access) >= 4;
}

class Merger {
 public:
  explicit Merger(const StructuredKernel& structured)
      : structured_(structured), b_(structured.blocks[0]->getContext()) {}

  void Run(llvm::BasicBlock& block) {
    size_t position = 0;
    for (llvm::Instruction& instruction : block) {
      ++position;
      if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) && !instruction.isVolatile()) {
        Add(instruction, position);
      } else if (instruction.mayHaveSideEffects() ||
                 lowering::OperationOf(instruction) == lowering::Operation::kBlockLoad) {
        CloseIf([](const OpenGroup& open) {
          return NamedSpace(open.key.space) != lowering::kConstantSpace;
        });
      }
    }
    CloseIf([](const OpenGroup&) { return true; });
    // Only now, since a merged load may have been the base of another group.
    for (auto [access, replacement] : std::exchange(replaced_, {})) {
      if (replacement != nullptr) access->replaceAllUsesWith(replacement);
      access->eraseFromParent();
    }
  }

 private:
  template <typename Predicate>
  void CloseIf(Predicate predicate) {
    std::erase_if(open_, [&](const OpenGroup& open) {
      if (!predicate(open)) return false;
      Close(open.key, open.members);
      return true;
    });
  }

  void Add(llvm::Instruction& access, size_t position) {
    Value* pointer = llvm::getLoadStorePointerOperand(&access);
    Key key = {pointer, llvm::getLoadStoreAddressSpace(&access),
               llvm::isa<llvm::StoreInst>(access)};
    // Neighbours there are not neighbours in memory.
    if (key.space == lowering::kPrivateSpace && structured_.private_memory.granule_bytes != 0)
      return;
    const llvm::APInt* constant = nullptr;
    if (match(pointer, m_IntToPtr(m_APInt(constant))) || match(pointer, m_Zero())) {
      key.base = b_.getIntN(BitsOf(*pointer->getType()), 0);
    } else if (!match(pointer, m_IntToPtr(m_Add(m_Value(key.base), m_APInt(constant)))) &&
               !match(pointer, m_IntToPtr(m_Value(key.base)))) {
      key.base = pointer;
    }
    // The address of a pointer and the pointer are one base.
    if (Value* source = nullptr;
        match(key.base, m_PtrToInt(m_Value(source))) && source->getType() == pointer->getType()) {
      key.base = source;
    }
    const int64_t offset = constant ? constant->getSExtValue() : 0;
    const int64_t size_bytes = llvm::getLoadStoreType(&access)->getPrimitiveSizeInBits() / 8;
    CloseIf([&](const OpenGroup& open) {
      const size_t reach = ReachOf(open.key);
      const auto is_stale = [&](const auto& entry) {
        return position - entry.second.position > reach;
      };
      const auto overlaps = [&](const auto& entry) {
        return entry.first < offset + size_bytes && offset < entry.first + entry.second.size_bytes;
      };
      if (open.members.size() >= kMostInstructionsApart || llvm::all_of(open.members, is_stale)) {
        return true;
      }
      if (NamedSpace(open.key.space) != NamedSpace(key.space)) return false;
      if (open.key.base != key.base || open.key.space != key.space)
        return open.key.is_store || key.is_store;
      if (key.is_store && !open.key.is_store) return false;
      return llvm::any_of(open.members, overlaps) ||
             (open.first_written < offset + size_bytes && offset < open.end_written);
    });
    const auto find = [&](bool is_store) {
      return llvm::find_if(open_, [&](const OpenGroup& open) {
        return open.key.base == key.base && open.key.space == key.space &&
               open.key.is_store == is_store;
      });
    };
    auto own = find(key.is_store);
    if (own == open_.end()) own = open_.insert(own, {key});
    own->members[offset] = {&access, position, size_bytes};
    if (const auto loads = find(false); key.is_store && loads != open_.end()) {
      // The earlier stores of the group may come down to this one.
      const auto& [last_offset, last] = *own->members.rbegin();
      loads->first_written = std::min(loads->first_written, own->members.begin()->first);
      loads->end_written = std::max(loads->end_written, last_offset + last.size_bytes);
    }
  }

  bool LoadsBlocks(const Key& key) const {
    const unsigned space = NamedSpace(key.space);
    return (space == lowering::kGlobalSpace || space == lowering::kConstantSpace) &&
           !key.is_store && !structured_.varying.contains(key.base);
  }

  size_t ReachOf(const Key& key) const {
    return LoadsBlocks(key) ? kMostInstructionsApartInBlock : kMostInstructionsApart;
  }

  bool FitsMessage(const Key& key, bool by_dword, int64_t bytes) const {
    const bool is_round = std::has_single_bit(static_cast<uint64_t>(bytes));
    if (!by_dword) return is_round && bytes <= 4;
    return bytes <= kMostBytesPerLane || (LoadsBlocks(key) && is_round && bytes <= kMostBlockBytes);
  }

  // Takes the longest run that fits a message from each offset on.
  void Close(const Key& key, const Group& group) {
    for (auto first = group.begin(); first != group.end();) {
      const bool by_dword = MovesDwords(first->second.access);
      llvm::SmallVector<Member, 4> run;
      size_t count = 1;
      int64_t bytes = 0;
      for (auto next = first; next != group.end() && bytes < kMostBlockBytes; ++next) {
        const Member& member = next->second;
        const size_t distance = llvm::AbsoluteDifference(member.position, first->second.position);
        if (next->first != first->first + bytes || MovesDwords(member.access) != by_dword ||
            distance > ReachOf(key)) {
          break;
        }
        run.push_back(member);
        bytes += member.size_bytes;
        if (FitsMessage(key, by_dword, bytes)) count = run.size();
      }
      if (count > 1) Merge(key, first->first, llvm::ArrayRef(run).take_front(count), by_dword);
      std::advance(first, count);
    }
  }

  Value* PointerTo(const Key& key, int64_t offset) {
    llvm::Type* type = b_.getPtrTy(key.space);
    Value* address = key.base;
    if (address->getType()->isPointerTy()) {
      address = b_.CreatePtrToInt(address, b_.getIntNTy(BitsOf(*type)));
    }
    if (offset != 0) {
      address = b_.CreateAdd(address, llvm::ConstantInt::getSigned(address->getType(), offset));
    }
    return b_.CreateIntToPtr(address, type);
  }

  // Loads move up to the first, and stores down to the last.
  void Merge(const Key& key, int64_t offset, llvm::ArrayRef<Member> run, bool by_dword) {
    const auto [first, last] = std::minmax_element(
        run.begin(), run.end(),
        [](const Member& a, const Member& b) { return a.position < b.position; });
    b_.SetInsertPoint((key.is_store ? last : first)->access);
    Value* pointer = llvm::getLoadStorePointerOperand(run[0].access);
    const auto* source = llvm::dyn_cast<llvm::Instruction>(pointer);
    if (!key.is_store && first != run.begin() && source != nullptr &&
        source->getParent() == b_.GetInsertBlock()) {
      pointer = PointerTo(key, offset);
    }

    int64_t bytes = 0;
    for (const Member& member : run) bytes += member.size_bytes;
    llvm::Type* type = b_.getIntNTy(by_dword ? 32 : 8 * bytes);
    if (by_dword) type = llvm::FixedVectorType::get(type, bytes / 4);
    const llvm::Align alignment = llvm::getLoadStoreAlignment(run[0].access);
    Value* whole = key.is_store ? static_cast<Value*>(llvm::Constant::getNullValue(type))
                                : b_.CreateAlignedLoad(type, pointer, alignment);
    int64_t done = 0;
    for (const Member& member : run) {
      Value* part = nullptr;
      if (key.is_store) {
        whole = Insert(whole, member.access->getOperand(0), done);
      } else {
        part = Extract(whole, member.access->getType(), done);
      }
      replaced_.emplace_back(member.access, part);
      done += member.size_bytes;
    }
    if (key.is_store) b_.CreateAlignedStore(whole, pointer, alignment);
  }

  Value* Extract(Value* whole, llvm::Type* type, int64_t offset_bytes) {
    if (!whole->getType()->isVectorTy()) {
      return b_.CreateTrunc(offset_bytes == 0 ? whole : b_.CreateLShr(whole, 8 * offset_bytes),
                            type);
    }
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
    if (vector == nullptr) return b_.CreateExtractElement(whole, offset_bytes / 4);
    return b_.CreateShuffleVector(
        whole, llvm::to_vector(
                   llvm::seq<int>(offset_bytes / 4, offset_bytes / 4 + vector->getNumElements())));
  }

  Value* Insert(Value* whole, Value* part, int64_t offset_bytes) {
    if (!whole->getType()->isVectorTy()) {
      part = b_.CreateZExt(b_.CreateFreeze(part), whole->getType());
      return offset_bytes == 0 ? part : b_.CreateOr(whole, b_.CreateShl(part, 8 * offset_bytes));
    }
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(part->getType());
    if (vector == nullptr) return b_.CreateInsertElement(whole, part, offset_bytes / 4);
    for (unsigned i = 0; i < vector->getNumElements(); ++i) {
      whole = Insert(whole, b_.CreateExtractElement(part, i), offset_bytes + 4 * i);
    }
    return whole;
  }

  const StructuredKernel& structured_;
  llvm::IRBuilder<> b_;
  std::vector<OpenGroup> open_;
  std::vector<std::pair<llvm::Instruction*, Value*>> replaced_;
};

}  // namespace

void MergeAccesses(StructuredKernel& structured) {
  Merger merger(structured);
  for (llvm::BasicBlock* block : structured.blocks) merger.Run(*block);
  AnalyzeUniformity(structured);
}

}  // namespace cruller::gen
