// Builds the value that an operand's bytes make, in the form that LLVM lowers best.
#include "simulator/translator/generator/register_map.h"

#include <algorithm>
#include <bit>

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/VectorUtils.h"

namespace cruller::simulator::jit {

using llvm::Value;

namespace {

constexpr int kAnyLane = llvm::PoisonMaskElem;

Value* Reinterpret(Builder& b, Value* value, llvm::Type* type) {
  if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(value)) value = cast->getOperand(0);
  return b.CreateBitCast(value, type);
}

Value* LoadInvariant(Builder& b, llvm::Type* type, Value* pointer, int offset_bytes) {
  llvm::LoadInst* load = b.CreateAlignedLoad(
      type, b.CreateConstInBoundsGEP1_32(b.getInt8Ty(), pointer, offset_bytes), llvm::Align(1));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b.getContext(), {}));
  return load;
}

}  // namespace

Value* Splat(Builder& b, Value* scalar, int count) {
  return count == 1 ? scalar : b.CreateVectorSplat(count, scalar);
}

Value* Lane(Builder& b, Value* lanes, int index) {
  if (!lanes->getType()->isVectorTy()) return lanes;
  if (Value* scalar = llvm::getSplatValue(lanes)) return scalar;
  return b.CreateExtractElement(lanes, index);
}

Value* Slice(Builder& b, Value* lanes, int first, int count) {
  if (count == LaneCount(lanes)) return lanes;
  if (count == 1) return Lane(b, lanes, first);
  if (Value* scalar = llvm::getSplatValue(lanes)) return Splat(b, scalar, count);
  if (auto* joined = llvm::dyn_cast<llvm::ShuffleVectorInst>(lanes); joined && joined->isConcat()) {
    const int half = LaneCount(lanes) / 2;
    if (first % half + count <= half) {
      return Slice(b, joined->getOperand(first / half), first % half, count);
    }
  }
  return b.CreateShuffleVector(lanes, llvm::createSequentialMask(first, count, 0));
}

Value* Concatenate(Builder& b, llvm::ArrayRef<Value*> parts) {
  if (parts.size() == 1) return parts[0];
  if (parts[0]->getType()->isVectorTy()) return llvm::concatenateVectors(b, parts);
  Value* result =
      llvm::PoisonValue::get(LanesOf(parts[0]->getType(), static_cast<int>(parts.size())));
  for (size_t i = 0; i < parts.size(); ++i) result = b.CreateInsertElement(result, parts[i], i);
  return result;
}

void RegisterMap::Restore(const Contents& contents) {
  contents_ = contents;
  assembled_.clear();
}

Origin RegisterMap::Adopt(Value* value) {
  const unsigned bits = value->getType()->getScalarSizeInBits();
  value = Reinterpret(b_, value, value->getType()->getWithNewType(b_.getIntNTy(bits)));
  const auto [entry, is_new] = source_of_.try_emplace(value, sources_.size());
  const auto element_bytes = static_cast<int>(bits / 8);
  if (is_new) sources_.push_back({value, element_bytes, element_bytes * LaneCount(value)});
  return {entry->second, 0};
}

void RegisterMap::Write(const Elements& elements, Value* value) {
  Value* scalar = LaneCount(value) > 1 ? llvm::getSplatValue(value) : value;
  const uint32_t source = Adopt(scalar ? scalar : value).source;
  uint32_t next = 0;
  for (const int first : elements.first_bytes) {
    if (scalar != nullptr) next = 0;
    for (int byte = 0; byte < elements.size_bytes; ++byte)
      contents_[first + byte] = {source, next++};
  }
}

void RegisterMap::Copy(const Elements& to, const Elements& from) {
  std::vector<Origin> moved;
  for (const int first : from.first_bytes) {
    moved.insert(moved.end(), &contents_[first], &contents_[first] + to.size_bytes);
  }
  for (int i = 0; i < to.count(); ++i) {
    std::copy_n(&moved[size_t{1} * i * to.size_bytes], to.size_bytes,
                &contents_[to.first_bytes[i]]);
  }
}

void RegisterMap::WriteFromMemory(int first_byte, Value* pointer) {
  const auto source = static_cast<uint32_t>(sources_.size());
  sources_.push_back({pointer, 0, isa::kRegisterBytes, true});
  for (uint32_t byte = 0; byte < isa::kRegisterBytes; ++byte) {
    contents_[first_byte + byte] = {source, byte};
  }
}

bool RegisterMap::IsUndefined(const Elements& elements) const {
  return std::all_of(elements.first_bytes.begin(), elements.first_bytes.end(), [&](int first) {
    return std::all_of(&contents_[first], &contents_[first] + elements.size_bytes,
                       [](Origin origin) { return origin.source == 0; });
  });
}

Shape RegisterMap::ShapeOf(const Contents& contents, int byte) const {
  const Source& source = sources_[contents[byte].source];
  const int size = source.element_bytes;
  // A scalar that fills its neighbour too is a broadcast.
  const bool scalar = size == source.size_bytes && contents[byte ^ size] != contents[byte];
  return {static_cast<uint8_t>(size), scalar};
}

Value* RegisterMap::Read(const Elements& elements) {
  std::vector<Origin> bytes;
  for (const int first : elements.first_bytes) {
    bytes.insert(bytes.end(), &contents_[first], &contents_[first] + elements.size_bytes);
  }
  std::vector<uint32_t> key = {static_cast<uint32_t>(elements.size_bytes)};
  for (const Origin origin : bytes) key.push_back(std::bit_cast<uint32_t>(origin));
  Value*& value = assembled_[key];
  if (value == nullptr) value = Assemble(bytes, elements.size_bytes);
  return value;
}

Value* RegisterMap::Assemble(llvm::ArrayRef<Origin> bytes, int size) {
  std::vector<Origin> elements;
  if (FindWhole(bytes, size, elements)) {
    Value* narrowed = Narrow(elements, size);
    return narrowed ? narrowed : Shuffle(elements, size);
  }
  const int half = size / 2;
  std::array<std::vector<Origin>, 2> halves;
  for (size_t i = 0; i < bytes.size(); ++i) halves[i / half % 2].push_back(bytes[i]);
  llvm::Type* type = LanesOf(b_.getIntNTy(8 * size), static_cast<int>(bytes.size() / size));
  Value* low = b_.CreateZExt(Assemble(halves[0], half), type);
  Value* high = b_.CreateZExt(Assemble(halves[1], half), type);
  if (auto* constant = llvm::dyn_cast<llvm::Constant>(high); constant && constant->isNullValue()) {
    return low;
  }
  return b_.CreateOr(low, b_.CreateShl(high, uint64_t{8} * half));
}

// Whether each element is an aligned piece of one source, and if so where each starts.
bool RegisterMap::FindWhole(llvm::ArrayRef<Origin> bytes, int size,
                            std::vector<Origin>& elements) const {
  for (size_t first = 0; first < bytes.size(); first += size) {
    Origin start;
    for (int i = 0; i < size; ++i) {
      const Origin origin = bytes[first + i];
      if (origin.source == 0) continue;
      if (origin.byte % size != i || sources_[origin.source].size_bytes < size) return false;
      const Origin implied = {origin.source, static_cast<uint32_t>(origin.byte - i)};
      if (start.source != 0 && start != implied) return false;
      start = implied;
    }
    elements.push_back(start);
  }
  return true;
}

// If the elements are all the same part of wider ones, a shift and a truncation; else null.
Value* RegisterMap::Narrow(std::vector<Origin> elements, int size) {
  const int wide = sources_[elements[0].source].element_bytes;
  if (wide <= size) return nullptr;
  const int part = elements[0].byte % wide;
  for (Origin& element : elements) {
    if (sources_[element.source].element_bytes != wide || element.byte % wide != part)
      return nullptr;
    element.byte -= part;
  }
  Value* whole = Shuffle(elements, wide);
  if (part != 0) whole = b_.CreateLShr(whole, uint64_t{8} * part);
  return b_.CreateTrunc(whole, whole->getType()->getWithNewBitWidth(8 * size));
}

Value* RegisterMap::View(uint32_t index, int size) {
  const Source& source = sources_[index];
  llvm::Type* type = LanesOf(b_.getIntNTy(8 * size), source.size_bytes / size);
  return source.in_memory ? LoadInvariant(b_, type, source.value, 0)
                          : Reinterpret(b_, source.value, type);
}

Value* RegisterMap::Element(Origin origin, int size) {
  const Source& source = sources_[origin.source];
  if (source.in_memory) return LoadInvariant(b_, b_.getIntNTy(8 * size), source.value, origin.byte);
  return Lane(b_, View(origin.source, size), origin.byte / size);
}

Value* RegisterMap::Shuffle(const std::vector<Origin>& elements, int size) {
  const auto count = static_cast<int>(elements.size());
  const auto defined = std::find_if(elements.begin(), elements.end(),
                                    [](Origin origin) { return origin.source != 0; });
  if (defined == elements.end()) {
    return llvm::Constant::getNullValue(LanesOf(b_.getIntNTy(8 * size), count));
  }
  if (std::all_of(defined, elements.end(),
                  [&](Origin origin) { return origin.source == 0 || origin == *defined; })) {
    return Splat(b_, Element(*defined, size), count);
  }

  // Which element of its source each lane takes. The first source also fills undefined lanes.
  llvm::MapVector<uint32_t, llvm::SmallVector<int, 32>> picks;
  for (int lane = 0; lane < count; ++lane) {
    const Origin origin = elements[lane];
    const uint32_t source = origin.source != 0 ? origin.source : defined->source;
    auto& pick = picks[source];
    pick.resize(count, kAnyLane);
    pick[lane] =
        origin.source != 0 ? origin.byte / size : lane % (sources_[source].size_bytes / size);
  }
  std::vector<Value*> views;
  for (const auto& entry : picks) views.push_back(View(entry.first, size));
  if (views.size() == 1 && LaneCount(views[0]) > 1) {
    const auto& pick = picks.front().second;
    const bool run = std::equal(pick.begin(), pick.end() - 1, pick.begin() + 1,
                                [](int a, int b) { return a + 1 == b; });
    return run ? Slice(b_, views[0], pick[0], count) : b_.CreateShuffleVector(views[0], pick);
  }
  if (views.size() == 2 && views[0]->getType() == views[1]->getType() && LaneCount(views[0]) > 1) {
    auto both = picks.front().second;
    for (int lane = 0; lane < count; ++lane) {
      if (both[lane] == kAnyLane) both[lane] = LaneCount(views[0]) + picks.back().second[lane];
    }
    return b_.CreateShuffleVector(views[0], views[1], both);
  }
  Value* result = nullptr;
  for (size_t i = 0; i < views.size(); ++i) {
    const auto& pick = (picks.begin() + static_cast<ptrdiff_t>(i))->second;
    Value* placed = LaneCount(views[i]) == 1 ? Splat(b_, views[i], count)
                                             : b_.CreateShuffleVector(views[i], pick);
    llvm::SmallVector<int, 32> blend(count);
    for (int lane = 0; lane < count; ++lane)
      blend[lane] = lane + (pick[lane] == kAnyLane ? 0 : count);
    result = result ? b_.CreateShuffleVector(result, placed, blend) : placed;
  }
  return result;
}

}  // namespace cruller::simulator::jit
