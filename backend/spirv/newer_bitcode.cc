// The block of attribute groups is written again at its old length, since the module holds offsets.
#include "backend/spirv/newer_bitcode.h"

#include <algorithm>
#include <optional>

#include "llvm/Bitcode/LLVMBitCodes.h"
#include "llvm/Bitstream/BitstreamReader.h"
#include "llvm/Bitstream/BitstreamWriter.h"

namespace cruller::spirv {
namespace {

namespace bitc = llvm::bitc;
using Record = llvm::SmallVector<uint64_t>;

// What an attribute starts with. Ranges and strings follow these in a group.
enum Encoding : uint64_t {
  kFlag = 0,
  kInteger = 1,
  kNoType = 5,
  kType = 6,
  kString = 3,
  kPair = 4
};

// LLVM 21 has a further kind of memory, and gives its bits another meaning.
constexpr uint64_t kLargestKnownMemoryEffects = 0x3f;
constexpr unsigned kWordBits = 32;

Record KnownPart(const Record& group, uint64_t last_known) {
  Record known(group.begin(), group.begin() + 2);  // The group's ID, and what it applies to.
  for (llvm::ArrayRef rest = llvm::ArrayRef(group).drop_front(2); rest.size() >= 2;) {
    if (rest[0] == kString || rest[0] == kPair) {
      llvm::append_range(known, rest);
      break;
    }
    const size_t size = rest[0] == kInteger || rest[0] == kType ? 3 : 2;
    if (rest[0] > kType || size > rest.size()) break;
    const bool is_new_memory = rest[0] == kInteger && rest[1] == bitc::ATTR_KIND_MEMORY &&
                               rest[2] > kLargestKnownMemoryEffects;
    if (rest[1] <= last_known && !is_new_memory) llvm::append_range(known, rest.take_front(size));
    rest = rest.drop_front(size);
  }
  // A group may not be empty, and an alignment of 0 says nothing.
  if (known.size() == 2) known.append({kInteger, bitc::ATTR_KIND_ALIGNMENT, 0});
  return known;
}

// Goes on to the next block with this ID and enters it. Returns its length in words.
std::optional<unsigned> Enter(llvm::BitstreamCursor& cursor, unsigned id) {
  while (const auto entry = llvm::expectedToOptional(cursor.advance())) {
    if (entry->Kind == llvm::BitstreamEntry::Record) {
      if (!llvm::expectedToOptional(cursor.skipRecord(entry->ID))) break;
    } else if (entry->Kind != llvm::BitstreamEntry::SubBlock) {
      break;
    } else if (unsigned words = 0; entry->ID == id) {
      if (llvm::errorToBool(cursor.EnterSubBlock(id, &words))) break;
      return words;
    } else if (llvm::errorToBool(cursor.SkipBlock())) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

const uint64_t kLastKnownAttribute = bitc::ATTR_KIND_HYBRID_PATCHABLE;

void DropUnknownAttributes(std::string& bitcode, uint64_t last_known) {
  llvm::BitstreamCursor cursor{llvm::StringRef(bitcode)};
  if (!llvm::expectedToOptional(cursor.Read(kWordBits))) return;  // The magic number.
  if (!Enter(cursor, bitc::MODULE_BLOCK_ID)) return;
  const std::optional<unsigned> words = Enter(cursor, bitc::PARAMATTR_GROUP_BLOCK_ID);
  if (!words) return;
  const size_t start_byte = cursor.getCurrentByteNo();
  const size_t size_bytes = size_t{*words} * (kWordBits / 8);

  llvm::SmallVector<char> block;
  llvm::BitstreamWriter writer(block);
  writer.EnterSubblock(bitc::PARAMATTR_GROUP_BLOCK_ID, cursor.getAbbrevIDWidth());
  const size_t header_bytes = writer.GetCurrentBitNo() / 8;
  while (const auto entry = llvm::expectedToOptional(cursor.advance())) {
    Record group;
    if (entry->Kind != llvm::BitstreamEntry::Record) break;
    const auto code = llvm::expectedToOptional(cursor.readRecord(entry->ID, group));
    if (!code || group.size() < 2) break;
    writer.EmitRecord(*code, KnownPart(group, last_known));
  }
  // A reader passes over records of an unknown code, and an empty one is shorter than a word.
  while (writer.GetCurrentBitNo() + writer.GetAbbrevIDWidth() + kWordBits <=
         8 * (header_bytes + size_bytes)) {
    writer.EmitRecord(0, Record());
  }
  writer.ExitBlock();
  if (block.size() == header_bytes + size_bytes && start_byte + size_bytes <= bitcode.size()) {
    std::copy(block.begin() + header_bytes, block.end(), bitcode.begin() + start_byte);
  }
}

}  // namespace cruller::spirv
