// A compact instruction copies some fields, and replaces groups of others by an index into a table
// that is built into the hardware.
#include "hardware/isa/compaction.h"

#include <algorithm>
#include <span>

#include "hardware/isa/layout.h"

namespace cruller::isa {
namespace {

// clang-format off
constexpr uint64_t kControlTable[] = {
    0x00002, 0x04000, 0x04001, 0x04002, 0x04003, 0x04004, 0x04005, 0x04007,
    0x04008, 0x04009, 0x0400D, 0x06000, 0x06001, 0x06002, 0x06003, 0x06004,
    0x06005, 0x06007, 0x06009, 0x0600D, 0x06010, 0x06100, 0x08000, 0x08002,
    0x08004, 0x08100, 0x16000, 0x16010, 0x18000, 0x18100, 0x28000, 0x28100};
constexpr uint64_t kTypeTable[] = {
    0x40001, 0x40040, 0x40041, 0x400C1, 0x4015D, 0x405DD, 0x40741, 0x40745,
    0x4075D, 0x41041, 0x43040, 0x43041, 0x45145, 0x47144, 0x47145, 0x5C75D,
    0x5D71D, 0x5D75C, 0x5D75D, 0x5F75C, 0x0040C, 0x4005D, 0x40145, 0x41040,
    0x45144, 0x47104, 0x49209, 0x5775D, 0x5F75D, 0x4F34C, 0x49248, 0x4B248};
constexpr uint64_t kOffsetTable[] = {
    0x0000, 0x0001, 0x0008, 0x000F, 0x0010, 0x0080, 0x0100, 0x0180,
    0x0200, 0x0210, 0x0280, 0x1000, 0x1001, 0x1081, 0x1082, 0x1083,
    0x1084, 0x1087, 0x1088, 0x108E, 0x108F, 0x1180, 0x11E8, 0x2000,
    0x2180, 0x3000, 0x3C87, 0x4000, 0x5000, 0x6000, 0x7000, 0x701C};
constexpr uint64_t kRegionTable[] = {
    0x000, 0x002, 0x010, 0x012, 0x018, 0x020, 0x028, 0x048,
    0x050, 0x070, 0x078, 0x300, 0x302, 0x308, 0x310, 0x312,
    0x320, 0x328, 0x338, 0x340, 0x342, 0x348, 0x350, 0x360,
    0x368, 0x370, 0x371, 0x378, 0x468, 0x469, 0x46A, 0x588};
constexpr uint64_t kThreeControlTable[] = {0x806001, 0x006001, 0x008001, 0x008021};
constexpr uint64_t kThreeSourceTable[] = {
    0x7272720F000, 0x7272720F002, 0x7272720F008, 0x7272720F020};
// clang-format on

// One field of the compact form, and the native bits that it stands for.
struct Part {
  Field compact;
  Field native;
  std::span<const uint64_t> table;  // Empty for a plain copy.
};

constexpr Part kCommonParts[] = {
    {field::kOpcode, field::kOpcode},
    {{"control index", {{12, 8}}},
     {"control", {{8, 8}, {34, 34}, {10, 9}, {23, 12}, {33, 31}}},
     kControlTable},
    {{"type index", {{17, 13}}}, {"types", {{46, 35}, {94, 89}, {63, 61}}}, kTypeTable},
    {{"accumulator write", {{23, 23}}}, field::kWriteAccumulator},
    {field::kCondition, field::kCondition},
    {{"src0 index", {{34, 30}}}, {"src0 region", {{88, 77}}}, kRegionTable},
    {{"dst register", {{47, 40}}}, field::kDestination.number},
    {{"src0 register", {{55, 48}}}, field::kSource[0].number},
};

constexpr Field kOffsetIndex = {"offset index", {{22, 18}}};

constexpr Part kRegisterParts[] = {
    {kOffsetIndex, {"offsets", {{52, 48}, {68, 64}, {100, 96}}}, kOffsetTable},
    {{"src1 index", {{39, 35}}}, {"src1 region", {{120, 109}}}, kRegionTable},
    {{"src1 register", {{63, 56}}}, field::kSource[1].number},
};

// The immediate takes the place of src1. It has 13 bits, and the highest is repeated.
constexpr Part kImmediateParts[] = {
    {kOffsetIndex, {"offsets", {{52, 48}, {68, 64}}}, kOffsetTable},
    {{"immediate", {{63, 56}, {39, 35}}}, {"immediate", {{108, 96}}}},
};
constexpr Field kImmediateSign = {"immediate", {{108, 108}}};
constexpr Field kImmediateExtension = {"immediate", {{127, 109}}};

constexpr Part kThreeSourceParts[] = {
    {field::kOpcode, field::kOpcode},
    {{"control index", {{9, 8}}}, {"control", {{28, 8}, {36, 32}}}, kThreeControlTable},
    {{"source index", {{11, 10}}},
     {"sources", {{55, 37}, {72, 65}, {93, 86}, {114, 107}}},
     kThreeSourceTable},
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

bool HasThreeSources(const NativeInstruction& bits) {
  return Describe(static_cast<Opcode>(field::kOpcode.Get(bits))).format == Format::kThreeSource;
}

bool HasImmediate(const NativeInstruction& native) {
  return field::kSource[0].file.Get(native) == field::kFileImmediate ||
         field::kSource[1].file.Get(native) == field::kFileImmediate;
}

void ExpandParts(std::span<const Part> parts, uint64_t compact, NativeInstruction& native) {
  for (const Part& part : parts) {
    const uint64_t value = part.compact.Get({compact});
    part.native.Set(native, part.table.empty() ? value : part.table[value]);
  }
}

// What does not fit is cut off; Compact finds that out by expanding the result.
void CompactParts(std::span<const Part> parts, const NativeInstruction& native,
                  NativeInstruction& compact) {
  for (const Part& part : parts) {
    uint64_t value = part.native.Get(native);
    if (!part.table.empty()) {
      const uint64_t used = part.native.Get({~uint64_t{0}, ~uint64_t{0}});
      const auto matches = [&](uint64_t entry) { return (entry & used) == value; };
      value = std::find_if(part.table.begin(), part.table.end(), matches) - part.table.begin();
    }
    part.compact.Set(compact, value);
  }
}

}  // namespace

NativeInstruction Expand(uint64_t compact) {
  NativeInstruction native = {};
  if (HasThreeSources({compact})) {
    ExpandParts(kThreeSourceParts, compact, native);
    return native;
  }
  ExpandParts(kCommonParts, compact, native);
  if (HasImmediate(native)) {
    ExpandParts(kImmediateParts, compact, native);
    kImmediateExtension.Set(native, -kImmediateSign.Get(native));
  } else {
    ExpandParts(kRegisterParts, compact, native);
  }
  return native;
}

std::optional<uint64_t> Compact(const NativeInstruction& native) {
  NativeInstruction compact = {};
  field::kCompacted.Set(compact, 1);
  if (HasThreeSources(native)) {
    CompactParts(kThreeSourceParts, native, compact);
  } else {
    CompactParts(kCommonParts, native, compact);
    CompactParts(HasImmediate(native) ? std::span<const Part>(kImmediateParts) : kRegisterParts,
                 native, compact);
  }
  if (Expand(compact[0]) != native) return std::nullopt;
  return compact[0];
}

}  // namespace cruller::isa
