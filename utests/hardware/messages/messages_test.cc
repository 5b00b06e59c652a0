// Message descriptors, against those that Intel's compiler emits.
#include "hardware/messages/message.h"

#include <gtest/gtest.h>

namespace cruller::hardware {
namespace {

struct Witness {
  Descriptors descriptors;
  const char* form;
};

// From `ocloc -device kbl`.
constexpr Witness kWitnesses[] = {
    {{0x041401FF, 0xC}, "A64 dword scattered read of 1, SIMD8"},
    {{0x080699FF, 0x20C}, "A64 dword scattered write of 4, SIMD16"},
    {{0x088416FF, 0xC}, "A64 qword scattered read of 2, SIMD16"},
    {{0x082414FF, 0xC}, "A64 byte scattered read of 2, SIMD16"},
    {{0x04025EFE, 0x8C}, "local untyped write of x, SIMD16"},
    {{0x0414AEFF, 0x8C}, "A64 32-bit atomic compare-exchange, returning, SIMD8"},
    {{0x04049EFF, 0x10C}, "A64 64-bit atomic compare-exchange, SIMD8"},
    {{0x0210B7FE, 0x4C}, "local 32-bit atomic add, returning, SIMD8"},
    {{0x022D0BFF, 0xC}, "A64 unaligned block read of 64 bytes"},
    {{0x020D43FF, 0x8C}, "A64 block write of 64 bytes"},
    {{0x028D8001, 0x102}, "sample_lz of 4 channels, 2 coordinates, SIMD16, header"},
    {{0x028DA002, 0x182}, "ld_lz of 4 channels, 3 coordinates, SIMD16, header"},
    {{0x02035004, 0x14C}, "typed write of xyzw, 2 coordinates, SIMD8"},
    {{0x02290000, 0xC}, "media block read"},
    {{0x020A8001, 0x8C}, "media block write"},
    {{0x0219E000, 0xA}, "fence, returning"},
    {{0x0219F000, 0xA}, "fence, returning, flushing data"},
    {{0x021FF000, 0x2}, "sampler cache flush"},
    {{0x02000004, 0x3}, "barrier"},
    {{0x02000010, 0x27}, "end of thread"},
};

TEST(Messages, ReadsAndWritesWhatIntelsCompilerEmits) {
  for (const Witness& witness : kWitnesses) {
    SCOPED_TRACE(witness.form);
    const absl::StatusOr<Message> message = Decode(witness.descriptors);
    ASSERT_TRUE(message.ok()) << message.status();
    EXPECT_EQ(Describe(*message), witness.form);
    const absl::StatusOr<Descriptors> encoded =
        Encode(*message, witness.descriptors.second_payload_registers());
    ASSERT_TRUE(encoded.ok()) << encoded.status();
    EXPECT_EQ(*encoded, witness.descriptors);
  }
}

TEST(Messages, ScratchCarriesItsOffsetInRegisters) {
  const Message spill = {
      .kind = MessageKind::kScratch, .write = true, .block_bytes = 64, .scratch_offset_bytes = 96};
  EXPECT_EQ(*Encode(spill, 2), (Descriptors{0x020E1003, 0x8A}));
  EXPECT_EQ(Decode({0x020E1003, 0x8A})->scratch_offset_bytes, 96U);
}

TEST(Messages, RefusesToEncodeWhatGen9Lacks) {
  const Message refused[] = {
      {.kind = MessageKind::kTyped, .lanes = 16, .channels = 15, .coordinates = 2},
      {.kind = MessageKind::kAtomic, .a64 = true, .lanes = 16},
      {.kind = MessageKind::kAtomic, .surface = kLocalMemory, .element_bytes = 8},
      {.kind = MessageKind::kUntyped, .write = true, .channels = 5},
      {.kind = MessageKind::kScattered, .a64 = true, .lanes = 16, .elements = 8},
      {.kind = MessageKind::kBlock, .write = true, .block_bytes = 32, .unaligned = true},
      {.kind = MessageKind::kScratch, .block_bytes = 32, .scratch_offset_bytes = 128 * 1024},
      {.kind = MessageKind::kSampler, .channels = 2, .coordinates = 2},
  };
  for (const Message& message : refused) EXPECT_FALSE(Encode(message).ok()) << Describe(message);
}

TEST(Messages, NamesUnknownMessagesAndWrongLengths) {
  EXPECT_EQ(Decode({0x02000000, 0x6}).status().message(),
            "unknown message 0x02000000 to shared function 6");
  EXPECT_EQ(Decode({0x04025EFE, 0x4C}).status().message(),
            "message 0x04025efe (local untyped write of x, SIMD16) cannot send 3 registers and "
            "receive 0");
}

}  // namespace
}  // namespace cruller::hardware
