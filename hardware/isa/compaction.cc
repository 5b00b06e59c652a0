// A compact instruction copies some fields, and replaces groups of others by an index into a table
// that is built into the hardware.
#include "hardware/isa/compaction.h"

#include <algorithm>
#include <span>

#include "hardware/isa/layout.h"

namespace cruller::isa {
namespace {

// One field of the compact form, and the native bits that it stands for.
struct Part {
  Field compact;
  Field native;
  std::span<const uint64_t> CompactionTables::* table = nullptr;  // Null for a plain copy.
};

constexpr Part kCommonParts[] = {
    {field::kOpcode, field::kOpcode},
    {{"control index", {{12, 8}}},
     {"control", {{8, 8}, {34, 34}, {10, 9}, {23, 12}, {33, 31}}},
     &CompactionTables::control},
    {{"type index", {{17, 13}}},
     {"types", {{46, 35}, {94, 89}, {63, 61}}},
     &CompactionTables::types},
    {{"accumulator write", {{23, 23}}}, field::kWriteAccumulator},
    {field::kCondition, field::kCondition},
    {{"src0 index", {{34, 30}}}, {"src0 region", {{88, 77}}}, &CompactionTables::regions},
    {{"dst register", {{47, 40}}}, field::kDestination.number},
    {{"src0 register", {{55, 48}}}, field::kSource[0].number},
};

constexpr Field kOffsetIndex = {"offset index", {{22, 18}}};

constexpr Part kRegisterParts[] = {
    {kOffsetIndex, {"offsets", {{52, 48}, {68, 64}, {100, 96}}}, &CompactionTables::offsets},
    {{"src1 index", {{39, 35}}}, {"src1 region", {{120, 109}}}, &CompactionTables::regions},
    {{"src1 register", {{63, 56}}}, field::kSource[1].number},
};

// The immediate takes the place of src1. It has 13 bits, and the highest is repeated.
constexpr Part kImmediateParts[] = {
    {kOffsetIndex, {"offsets", {{52, 48}, {68, 64}}}, &CompactionTables::offsets},
    {{"immediate", {{63, 56}, {39, 35}}}, {"immediate", {{108, 96}}}},
};
constexpr Field kImmediateSign = {"immediate", {{108, 108}}};
constexpr Field kImmediateExtension = {"immediate", {{127, 109}}};

constexpr Part kThreeSourceParts[] = {
    {field::kOpcode, field::kOpcode},
    {{"control index", {{9, 8}}},
     {"control", {{28, 8}, {36, 32}}},
     &CompactionTables::three_source_control},
    {{"source index", {{11, 10}}},
     {"sources", {{55, 37}, {72, 65}, {93, 86}, {114, 107}}},
     &CompactionTables::three_sources},
    {{"dst register", {{18, 12}}}, field::kThreeDestinationNumber},
    {{"src0 region", {{28, 28}}}, field::kThreeSource[0].replicate},
    {field::kSaturate, field::kSaturate},
    {{"src1 region", {{32, 32}}}, field::kThreeSource[1].replicate},
    {{"src2 region", {{33, 33}}}, field::kThreeSource[2].replicate},
    {{"offsets", {{42, 34}}}, {"offsets", {{75, 73}, {96, 94}, {117, 115}}}},
    {{"src0 register", {{49, 43}}}, field::kThreeSource[0].number},
    {{"src1 register", {{56, 50}}}, field::kThreeSource[1].number},
    {{"src2 register", {{63, 57}}}, field::kThreeSource[2].number},
};

bool HasThreeSources(const NativeInstruction& bits, const EncodingTables& tables) {
  const std::optional<Opcode> opcode = tables.opcodes[field::kOpcode.Get(bits)];
  return opcode && Describe(*opcode).format == Format::kThreeSource;
}

bool HasImmediate(const NativeInstruction& native) {
  return field::kSource[0].file.Get(native) == field::kFileImmediate ||
         field::kSource[1].file.Get(native) == field::kFileImmediate;
}

void ExpandParts(std::span<const Part> parts, const CompactionTables& tables, uint64_t compact,
                 NativeInstruction& native) {
  for (const Part& part : parts) {
    const uint64_t value = part.compact.Get({compact});
    part.native.Set(native, part.table ? (tables.*part.table)[value] : value);
  }
}

// What does not fit is cut off; Compact finds that out by expanding the result.
void CompactParts(std::span<const Part> parts, const CompactionTables& tables,
                  const NativeInstruction& native, NativeInstruction& compact) {
  for (const Part& part : parts) {
    uint64_t value = part.native.Get(native);
    if (part.table) {
      const std::span<const uint64_t> table = tables.*part.table;
      const uint64_t used = part.native.Get({~uint64_t{0}, ~uint64_t{0}});
      const auto matches = [&](uint64_t entry) { return (entry & used) == value; };
      value = std::find_if(table.begin(), table.end(), matches) - table.begin();
    }
    part.compact.Set(compact, value);
  }
}

}  // namespace

std::optional<NativeInstruction> Expand(uint64_t compact, const EncodingTables& tables) {
  NativeInstruction native = {};
  if (HasThreeSources({compact}, tables)) {
    if (tables.compaction.three_sources.empty()) return std::nullopt;
    ExpandParts(kThreeSourceParts, tables.compaction, compact, native);
    return native;
  }
  ExpandParts(kCommonParts, tables.compaction, compact, native);
  if (HasImmediate(native)) {
    ExpandParts(kImmediateParts, tables.compaction, compact, native);
    kImmediateExtension.Set(native, -kImmediateSign.Get(native));
  } else {
    ExpandParts(kRegisterParts, tables.compaction, compact, native);
  }
  return native;
}

std::optional<uint64_t> Compact(const NativeInstruction& native, const EncodingTables& tables) {
  NativeInstruction compact = {};
  field::kCompacted.Set(compact, 1);
  if (HasThreeSources(native, tables)) {
    if (tables.compaction.three_sources.empty()) return std::nullopt;
    CompactParts(kThreeSourceParts, tables.compaction, native, compact);
  } else {
    CompactParts(kCommonParts, tables.compaction, native, compact);
    CompactParts(HasImmediate(native) ? std::span<const Part>(kImmediateParts) : kRegisterParts,
                 tables.compaction, native, compact);
  }
  if (Expand(compact[0], tables) != native) return std::nullopt;
  return compact[0];
}

}  // namespace cruller::isa
