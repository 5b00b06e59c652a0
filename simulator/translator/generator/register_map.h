// Follows a thread's registers through straight-line code, byte by byte, as pieces of SSA values.
// Moves and regions cost nothing until some operation needs the bytes as one value.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "llvm/IR/IRBuilder.h"
#include "simulator/translator/accesses.h"

namespace cruller::simulator::jit {

using Builder = llvm::IRBuilder<>;

// One lane is a scalar, and more are a vector.
inline llvm::Type* LanesOf(llvm::Type* element, int count) {
  return count == 1 ? element : llvm::FixedVectorType::get(element, count);
}
inline int LaneCount(const llvm::Value* value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  return vector ? static_cast<int>(vector->getNumElements()) : 1;
}

llvm::Value* Splat(Builder& b, llvm::Value* scalar, int count);
llvm::Value* Lane(Builder& b, llvm::Value* lanes, int index);
llvm::Value* Slice(Builder& b, llvm::Value* lanes, int first, int count);
// The parts have one type, and their number is a power of two.
llvm::Value* Concatenate(Builder& b, llvm::ArrayRef<llvm::Value*> parts);

// Which byte of which source a register byte holds.
struct Origin {
  uint32_t source : 24 = 0;  // 0: the byte is undefined, and may read as anything.
  uint32_t byte : 8 = 0;

  bool operator==(const Origin&) const = default;
};

using Contents = std::array<Origin, kStateBytes>;

// How a value is best carried from one block to the next.
struct Shape {
  uint8_t element_bytes = 0;  // 0: no preference.
  bool scalar = false;
};

class RegisterMap {
 public:
  explicit RegisterMap(Builder& builder) : b_(builder), sources_(1) {}

  const Contents& contents() const { return contents_; }
  // Call on moving to a block that the last one may not dominate.
  void Restore(const Contents& contents);

  // Integers of the elements' size.
  llvm::Value* Read(const Elements& elements);
  // Takes integers or floats of the elements' size.
  void Write(const Elements& elements, llvm::Value* value);
  void Copy(const Elements& to, const Elements& from);
  void Set(int byte, Origin origin) { contents_[byte] = origin; }
  Origin Adopt(llvm::Value* value);

  // The register is loaded from memory that never changes, wherever it is needed.
  void WriteFromMemory(int first_byte, llvm::Value* pointer);

  bool IsUndefined(const Elements& elements) const;
  Shape ShapeOf(const Contents& contents, int byte) const;

 private:
  struct Source {
    llvm::Value* value = nullptr;  // Or a pointer to a register's bytes.
    int element_bytes = 0;
    int size_bytes = 0;
    bool in_memory = false;
  };

  llvm::Value* Assemble(llvm::ArrayRef<Origin> bytes, int size);
  bool FindWhole(llvm::ArrayRef<Origin> bytes, int size, std::vector<Origin>& elements) const;
  llvm::Value* Narrow(std::vector<Origin> elements, int size);
  llvm::Value* Shuffle(const std::vector<Origin>& elements, int size);
  llvm::Value* View(uint32_t source, int size);
  llvm::Value* Element(Origin origin, int size);

  Builder& b_;
  Contents contents_ = {};
  std::vector<Source> sources_;
  llvm::DenseMap<llvm::Value*, uint32_t> source_of_;
  std::map<std::vector<uint32_t>, llvm::Value*> assembled_;
};

}  // namespace cruller::simulator::jit
