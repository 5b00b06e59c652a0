#include "simulator/translator/generator/link.h"

#include <algorithm>
#include <vector>

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/ExecutionEngine/RTDyldMemoryManager.h"
#include "llvm/Object/ObjectFile.h"

namespace cruller::simulator::jit {
namespace {

// Puts every section in one block, so that the distances between them hold wherever it is moved.
class OneBlock final : public llvm::RTDyldMemoryManager {
 public:
  explicit OneBlock(std::span<const std::string> host_functions)
      : host_functions_(host_functions) {}

  uint64_t start() const { return reinterpret_cast<uintptr_t>(pages_.data()); }
  LinkedImage Image(uint64_t entry) const {
    return {{pages_.front().bytes, used_bytes_}, entry - start(), table_offset_, table_entries_};
  }

 private:
  struct alignas(4096) Page {
    char bytes[4096];
  };

  bool needsToReserveAllocationSpace() override { return true; }
  void reserveAllocationSpace(uintptr_t code_bytes, llvm::Align, uintptr_t constant_bytes,
                              llvm::Align, uintptr_t data_bytes, llvm::Align) override {
    // The sizes allow for aligning sections of one kind, and three kinds are mixed here.
    pages_.resize(llvm::divideCeil(code_bytes + constant_bytes + data_bytes, sizeof(Page)) + 3);
  }
  uint8_t* allocateCodeSection(uintptr_t size_bytes, unsigned alignment, unsigned,
                               llvm::StringRef) override {
    const size_t offset = llvm::alignTo(used_bytes_, std::max(alignment, 1U));
    used_bytes_ = offset + size_bytes;
    if (used_bytes_ > pages_.size() * sizeof(Page)) return nullptr;
    return reinterpret_cast<uint8_t*>(pages_.data()) + offset;
  }
  uint8_t* allocateDataSection(uintptr_t size_bytes, unsigned alignment, unsigned id,
                               llvm::StringRef name, bool) override {
    uint8_t* const section = allocateCodeSection(size_bytes, alignment, id, name);
    if (name == ".got") {
      table_offset_ = used_bytes_ - size_bytes;
      table_entries_ = size_bytes / sizeof(uint64_t);
    }
    return section;
  }
  uint64_t getSymbolAddress(const std::string& name) override {
    const auto found = std::ranges::find(host_functions_, name);
    return found == host_functions_.end() ? 0 : found - host_functions_.begin() + 1;
  }
  void registerEHFrames(uint8_t*, uint64_t, size_t) override {}
  bool finalizeMemory(std::string*) override { return false; }

  const std::span<const std::string> host_functions_;
  std::vector<Page> pages_;
  size_t used_bytes_ = 0;
  uint64_t table_offset_ = 0;
  uint64_t table_entries_ = 0;
};

bool HoldsAbsoluteAddress(const llvm::object::SectionRef& section) {
  return llvm::any_of(section.relocations(), [](const llvm::object::RelocationRef& relocation) {
    return relocation.getType() == llvm::ELF::R_X86_64_64;
  });
}

absl::Status Failure(const std::string& reason) {
  return absl::InternalError("the translator cannot link its code: " + reason);
}

}  // namespace

absl::StatusOr<LinkedImage> Link(llvm::StringRef object, llvm::StringRef entry,
                                 std::span<const std::string> host_functions) {
  auto file = llvm::object::ObjectFile::createObjectFile({object, "translation"});
  if (!file) return Failure(llvm::toString(file.takeError()));
  if (llvm::any_of((*file)->sections(), HoldsAbsoluteAddress)) return Failure("it cannot be moved");
  OneBlock block(host_functions);
  llvm::RuntimeDyld linker(block, block);
  linker.loadObject(**file);
  if (!linker.hasError()) linker.resolveRelocations();
  if (linker.hasError()) return Failure(linker.getErrorString().str());
  return block.Image(linker.getSymbol(entry).getAddress());
}

}  // namespace cruller::simulator::jit
