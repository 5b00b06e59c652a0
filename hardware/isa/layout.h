// Where each field of an instruction lies in its 128 bits.
#pragma once

#include <array>
#include <cstdint>

#include "hardware/isa/encoding.h"

namespace cruller::isa {

// Bits high:low, which do not cross bit 64.
struct BitRange {
  int high = -1;
  int low = 0;

  constexpr int width() const { return high - low + 1; }
  constexpr uint64_t mask() const { return ~uint64_t{0} >> (64 - width()); }
};

struct Field {
  const char* name = nullptr;
  BitRange ranges[8];  // From the value's least significant bits up; the rest are empty.

  constexpr uint64_t Get(const NativeInstruction& bits) const {
    uint64_t value = 0;
    int shift = 0;
    for (const BitRange& range : ranges) {
      if (range.width() == 0) break;
      value |= (bits[range.low / 64] >> range.low % 64 & range.mask()) << shift;
      shift += range.width();
    }
    return value;
  }

  // Returns whether the value fits.
  constexpr bool Set(NativeInstruction& bits, uint64_t value) const {
    for (const BitRange& range : ranges) {
      if (range.width() == 0) break;
      uint64_t& word = bits[range.low / 64];
      word &= ~(range.mask() << range.low % 64);
      word |= (value & range.mask()) << range.low % 64;
      value = range.width() == 64 ? 0 : value >> range.width();
    }
    return value == 0;
  }
};

namespace field {

inline constexpr Field kOpcode = {"opcode", {{6, 0}}};
inline constexpr Field kAlign16 = {"access mode", {{8, 8}}};
inline constexpr Field kNoDependencyClear = {"dependency control", {{9, 9}}};
inline constexpr Field kNoDependencyCheck = {"dependency control", {{10, 10}}};
inline constexpr Field kChannelNibble = {"first channel", {{13, 11}}};
inline constexpr Field kThreadControl = {"thread control", {{15, 14}}};
inline constexpr Field kPredicate = {"predicate", {{19, 16}}};
inline constexpr Field kInvertPredicate = {"predicate inverse", {{20, 20}}};
inline constexpr Field kExecutionSize = {"execution size", {{23, 21}}};
inline constexpr Field kCondition = {"condition", {{27, 24}}};
inline constexpr Field kMathFunction = {"math function", {{27, 24}}};
inline constexpr Field kSharedFunction = {"shared function", {{27, 24}}};
inline constexpr Field kWriteAccumulator = {"accumulator write", {{28, 28}}};
inline constexpr Field kBranchControl = {"branch control", {{28, 28}}};
inline constexpr Field kCompacted = {"compaction", {{29, 29}}};
inline constexpr Field kSaturate = {"saturation", {{31, 31}}};
inline constexpr Field kFlag = {"flag register", {{33, 32}}};
inline constexpr Field kNoMask = {"mask control", {{34, 34}}};

inline constexpr Field kImmediate32 = {"immediate", {{127, 96}}};
inline constexpr Field kImmediate64 = {"immediate", {{127, 64}}};
inline constexpr Field kJip = {"JIP", {{127, 96}}};
inline constexpr Field kUip = {"UIP", {{95, 64}}};

// An operand of an instruction with at most two sources. A destination lacks some of these.
struct OperandFields {
  Field file, type, number, byte_offset;
  Field indirect, address_subregister, address_offset;
  Field mme, align16_offset;
  Field stride, width, vertical_stride, absolute, negate;
};

inline constexpr OperandFields kDestination = {
    {"dst file", {{36, 35}}},
    {"dst type", {{40, 37}}},
    {"dst register", {{60, 53}}},
    {"dst offset", {{52, 48}}},
    {"dst addressing", {{63, 63}}},
    {"dst address subregister", {{60, 57}}},
    {"dst address offset", {{56, 48}, {47, 47}}},
    {"dst mme", {{51, 48}}},
    {"dst offset", {{52, 52}}},
    {"dst stride", {{62, 61}}},
};

inline constexpr std::array<OperandFields, 2> kSource = {{
    {
        {"src0 file", {{42, 41}}},
        {"src0 type", {{46, 43}}},
        {"src0 register", {{76, 69}}},
        {"src0 offset", {{68, 64}}},
        {"src0 addressing", {{79, 79}}},
        {"src0 address subregister", {{76, 73}}},
        {"src0 address offset", {{72, 64}, {95, 95}}},
        {"src0 mme", {{67, 64}}},
        {"src0 offset", {{68, 68}}},
        {"src0 stride", {{81, 80}}},
        {"src0 width", {{84, 82}}},
        {"src0 vertical stride", {{88, 85}}},
        {"src0 modifier", {{77, 77}}},
        {"src0 modifier", {{78, 78}}},
    },
    {
        {"src1 file", {{90, 89}}},
        {"src1 type", {{94, 91}}},
        {"src1 register", {{108, 101}}},
        {"src1 offset", {{100, 96}}},
        {"src1 addressing", {{111, 111}}},
        {"src1 address subregister", {{108, 105}}},
        {"src1 address offset", {{104, 96}, {121, 121}}},
        {"src1 mme", {{99, 96}}},
        {"src1 offset", {{100, 100}}},
        {"src1 stride", {{113, 112}}},
        {"src1 width", {{116, 114}}},
        {"src1 vertical stride", {{120, 117}}},
        {"src1 modifier", {{109, 109}}},
        {"src1 modifier", {{110, 110}}},
    },
}};

inline constexpr Field kDescriptor = {"descriptor", {{126, 96}}};
inline constexpr Field kEndOfThread = {"end of thread", {{127, 127}}};
inline constexpr Field kSendExtendedHigh = {"extended descriptor",
                                            {{67, 64}, {83, 80}, {88, 85}, {94, 91}}};

inline constexpr Field kSplitResponseInGrf = {"dst file", {{35, 35}}};
inline constexpr Field kSplitPayloadInGrf = {"src1 file", {{36, 36}}};
inline constexpr Field kSplitPayloadNumber = {"src1 register", {{51, 44}}};
inline constexpr Field kSplitExtendedInRegister = {"extended descriptor", {{61, 61}}};
inline constexpr Field kSplitPayloadLength = {"extended descriptor", {{67, 64}}};
inline constexpr Field kSplitDescriptorInRegister = {"descriptor", {{77, 77}}};
inline constexpr Field kSplitExtendedSubregister = {"extended descriptor register", {{82, 80}}};
inline constexpr Field kSplitExtendedHigh = {"extended descriptor", {{95, 80}}};

inline constexpr Field kThreeSourceType = {"source type", {{45, 43}}};
inline constexpr Field kThreeDestinationType = {"dst type", {{48, 46}}};
inline constexpr Field kThreeWriteMask = {"dst channel enables", {{52, 49}}};
inline constexpr Field kThreeDestinationDword = {"dst offset", {{55, 53}}};
inline constexpr Field kThreeDestinationNumber = {"dst register", {{63, 56}}};

struct ThreeSourceFields {
  Field replicate, swizzle, word_offset, number, absolute, negate;
  Field half;  // Of src1 and src2, when src0 is F or HF.
};

inline constexpr std::array<ThreeSourceFields, 3> kThreeSource = {{
    {
        {"src0 region", {{64, 64}}},
        {"src0 swizzle", {{72, 65}}},
        {"src0 offset", {{84, 84}, {75, 73}}},
        {"src0 register", {{83, 76}}},
        {"src0 modifier", {{37, 37}}},
        {"src0 modifier", {{38, 38}}},
    },
    {
        {"src1 region", {{85, 85}}},
        {"src1 swizzle", {{93, 86}}},
        {"src1 offset", {{105, 105}, {96, 94}}},
        {"src1 register", {{104, 97}}},
        {"src1 modifier", {{39, 39}}},
        {"src1 modifier", {{40, 40}}},
        {"src1 type", {{36, 36}}},
    },
    {
        {"src2 region", {{106, 106}}},
        {"src2 swizzle", {{114, 107}}},
        {"src2 offset", {{126, 126}, {117, 115}}},
        {"src2 register", {{125, 118}}},
        {"src2 modifier", {{41, 41}}},
        {"src2 modifier", {{42, 42}}},
        {"src2 type", {{35, 35}}},
    },
}};

// Three-source instructions in Align1. The registers' numbers and the modifiers are as above. Bit
// 35 is part of every type.
inline constexpr Field kAlign1DestinationType = {"dst type", {{48, 46}, {35, 35}}};
inline constexpr Field kAlign1DestinationIsAccumulator = {"dst file", {{36, 36}}};
inline constexpr Field kAlign1DestinationStride = {"dst stride", {{49, 49}}};
inline constexpr Field kAlign1DestinationQword = {"dst offset", {{55, 54}}};

struct Align1SourceFields {
  Field is_special;  // An immediate; but for src1, the accumulator.
  Field type, byte_offset, stride, vertical_stride, immediate;
};

inline constexpr std::array<Align1SourceFields, 3> kAlign1Source = {{
    {
        {"src0 file", {{43, 43}}},
        {"src0 type", {{66, 64}, {35, 35}}},
        {"src0 offset", {{75, 71}}},
        {"src0 stride", {{70, 69}}},
        {"src0 vertical stride", {{68, 67}}},
        {"src0 immediate", {{82, 67}}},
    },
    {
        {"src1 file", {{44, 44}}},
        {"src1 type", {{87, 85}, {35, 35}}},
        {"src1 offset", {{96, 92}}},
        {"src1 stride", {{91, 90}}},
        {"src1 vertical stride", {{89, 88}}},
    },
    {
        {"src2 file", {{45, 45}}},
        {"src2 type", {{108, 106}, {35, 35}}},
        {"src2 offset", {{117, 113}}},
        {"src2 stride", {{112, 111}}},
        {},
        {"src2 immediate", {{124, 109}}},
    },
}};

inline constexpr uint64_t kFileArchitecture = 0;
inline constexpr uint64_t kFileGeneral = 1;
inline constexpr uint64_t kFileImmediate = 3;

}  // namespace field

}  // namespace cruller::isa
