// Encoding against Intel's assembler, and one broken instruction for each restriction.
#include <cstring>
#include <random>

#include "gtest/gtest.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/restrictions.h"
#include "hardware/isa/text.h"
#include "utests/hardware/isa/parse.h"

namespace cruller::isa {
namespace {

struct Sample {
  const char* text;
  NativeInstruction bits;
};

// The bits are from Intel's assembler, iga64 1.1.0.
const Sample kSamples[] = {
    {"(W) mov (8|M0) r9.0<1>:ud r0.0<1;1,0>:ud", {0x2120020c00600001, 0x0000000000200000}},
    {"(W) mov (4|M0) r40.0<1>:df 0x3FF0000000000000:df", {0x250056cc00400001, 0x3ff0000000000000}},
    {"mov (8|M0) r4.0<1>:d 0xFFFB:w", {0x20801e2800600001, 0xfffbfffb00000000}},
    {"(W) mov (8|M0) r61.0<1>:uw 0x76543210:v", {0x27a0364c00600001, 0x7654321000000000}},
    {"(W) or (1|M0) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x4C0:uw {Switch}",
     {0x3000000400008006, 0x04c004c016001000}},
    {"add (16|M16) (sat)r2.0<1>:f -(abs)r89.3<0;1,0>:f r4.0<8;8,1>:f",
     {0x20403ae880802040, 0x008d00803a006b2c}},
    {"(~f1.1.any16h) cmp (16|M0) (le)f1.1 null<1>:f r30.0<8;8,1>:f 0xCF000000:f",
     {0x20003ae3069a0010, 0xcf0000003e8d03c0}},
    {"and (8|M24) r3.1<2>:uw ~r5.0<8;8,1>:ud r6.0<16;8,2>:uw",
     {0x4062024800603005, 0x00ae00c0128d40a0}},
    {"mov (16|M0) r57.0<1>:d r[a0.0,-64]<1,0>:d", {0x27200a2800800001, 0x0000000081e081c0}},
    {"add (8|M0) r[a0.3,96]<1>:d r57.0<8;8,1>:d r[a0.1,-4]<0;1,0>:d",
     {0xa6600a2800600040, 0x020083fc0a8d0720}},
    {"mach (8|M8) r45.0<1>:d r41.0<8;8,1>:ud r43.0<8;8,1>:ud {AccWrEn}",
     {0x25a0022810601049, 0x008d0560028d0520}},
    {"mov (8|M0) r40.0<1>:q r7.0<2;1,0>:d {NoDDChk,NoDDClr}",
     {0x25000b2800600601, 0x00000000004000e0}},
    {"mov (1|M0) f0.1<1>:uw ce0.0<0;1,0>:ud", {0x2602004000000001, 0x0000000000000800}},
    {"math.pow (8|M0) r4.0<1>:f r5.0<8;8,1>:f r6.0<8;8,1>:f",
     {0x20803ae80a600038, 0x008d00c03a8d00a0}},
    {"math.invm (4|M4) (eo)f1.0 r118.mme0:df r13.nomme:df r17.nomme:df",
     {0x0ec032ca0e400938, 0x00400228324001a8}},
    {"math.rsqtm (8|M0) (eo)f0.0 r22.mme3:f r109.nomme:f",
     {0x02c33ae80f600138, 0x0000000000600da8}},
    {"madm (4|M4) r114.mme1:df r112.nomme:df -r13.mme7:df r118.mme0:df",
     {0x7202d9000040095d, 0x1d80001a01c70010}},
    {"mad (8|M0) r11.0<1>:f r32.1<0;1,0>:f -r24.0<1;1,0>:f r2.8<1;1,0>:hf",
     {0x0b1e01080060015b, 0x00a72030390203c9}},
    {"(W) mad (1|M0) r11.5<1>:f r32.1<0;1,0>:f r24.3<0;1,0>:f r2.5<0;1,0>:f",
     {0x0b8400040040015b, 0x00af2430f92203c9}},
    {"(W) mad (1|M0) r7.3<1>:df r124.1<0;1,0>:df r3.2<0;1,0>:df r3.1<0;1,0>:df",
     {0x0798d8040020015b, 0x00c770071107c1dc}},
    {"send (16|M0) r92 r4 0xC 0x04805000", {0x2b8002080c800031, 0x0480500006000080}},
    {"send (16|M0) r92 r4 0xC a0.0", {0x2b8002080c800031, 0x0000020000000080}},
    {"sends (16|M0) null r103 r28 0x8C 0x04025E00", {0x0001c0100c800033, 0x04025e0000000ce2}},
    {"sends (16|M0) r3 r103 r28 a0.2 a0.0", {0x2061c01800800033, 0x0000000000022ce0}},
    {"(W) send (8|M0) null r127 0x7 0x02000010 {EOT}", {0x2000020407600031, 0x8200001006000fe0}},
    {"(W) wait (1|M0) n0.0<0;1,0>:ud", {0x3200000400000030, 0x0000000000001200}},
    {"(f0.0) if (16|M0) 32 48", {0x20000e0000810022, 0x0000002000000030}},
    {"(f0.0) goto.b (16|M0) 16 48", {0x20000e001081002e, 0x0000001000000030}},
    {"endif (16|M0) 16", {0x2000000000800025, 0x000000100e000000}},
    {"(W) jmpi (1|M0) -48", {0x3400000400000020, 0xffffffc00e001400}},
    {"call (8|M0) r5.2:d 64", {0x20a800280060002c, 0x000000400e450000}},
    {"ret (8|M0) r5.2:d", {0x20000a000060002d, 0x00000000004500a8}},
    {"nop", {0x000000000000007e, 0x0000000000000000}},
};

const Sample kCompactSamples[] = {
    {"add (16|M0) r90.0<1>:d r90.0<8;8,1>:d r7.0<0;1,0>:d", {0x075a5a0720019640}},
    {"add (8|M0) r4.0<1>:d r5.0<8;8,1>:d 0xFFFFFFF0:d", {0xf00504ff2001cb40}},
    {"mad (16|M0) r11.0<1>:f r32.0<1;1,0>:f r24.0<1;1,0>:f r2.3<0;1,0>:f", {0x046103022000b25b}},
};

absl::StatusOr<Decoded> DecodeBits(const NativeInstruction& bits) {
  return Decode(std::as_bytes(std::span(bits)), kGen9);
}

TEST(Encoding, AgreesWithIntelsAssembler) {
  for (const Sample& sample : kSamples) {
    EXPECT_EQ(Encode(Parse(sample.text), kGen9).value(), sample.bits) << sample.text;
    EXPECT_EQ(ToString(DecodeBits(sample.bits)->instruction), sample.text);
  }
}

TEST(Encoding, CompactsAsIntelsAssemblerDoes) {
  for (const Sample& sample : kCompactSamples) {
    const std::vector<std::byte> code =
        *Assemble(ParseProgram(sample.text), kGen9, Compaction::kOn);
    EXPECT_EQ(std::memcmp(code.data(), &sample.bits, kCompactInstructionBytes), 0) << sample.text;
    EXPECT_EQ(DecodeBits(sample.bits)->size_bytes, kCompactInstructionBytes);
    EXPECT_EQ(ToString(DecodeBits(sample.bits)->instruction), sample.text);
  }
}

TEST(Encoding, CorrectsJumpsForCompaction) {
  const std::vector<Instruction> program = ParseProgram(R"(
    top:
      add (8) r4:d r5<8;8,1>:d 1:d
      (f0.0) goto (8) end end
      add (8) r4:d r5<8;8,1>:d 0x10000:d
      add (8) r4:d r5<8;8,1>:d 2:d
      (W) jmpi (1) top
    end:
      add (8) r4:d r5<8;8,1>:d 3:d)");
  std::vector<uint32_t> offsets;
  const std::vector<std::byte> code = *Assemble(program, kGen9, Compaction::kOn, &offsets);
  EXPECT_EQ(offsets, (std::vector<uint32_t>{0, 8, 24, 40, 48, 64}));
  EXPECT_EQ(Disassemble(code, kGen9),
            "     0  add (8|M0) r4.0<1>:d r5.0<8;8,1>:d 0x1:d\n"
            "     8  (f0.0) goto (8|M0) 56 56\n"
            "    24  add (8|M0) r4.0<1>:d r5.0<8;8,1>:d 0x10000:d\n"
            "    40  add (8|M0) r4.0<1>:d r5.0<8;8,1>:d 0x2:d\n"
            "    48  (W) jmpi (1|M0) -48\n"
            "    64  add (8|M0) r4.0<1>:d r5.0<8;8,1>:d 0x3:d\n");
  EXPECT_FALSE(Assemble(ParseProgram("endif (8) 32"), kGen9, Compaction::kOff).ok());
}

TEST(Encoding, NamesTheFieldThatDoesNotFit) {
  const std::pair<const char*, const char*> cases[] = {
      {"mov (3) r1:d r2:d", "execution size"},
      {"mov (8) r128:d r2:d", "dst register"},
      {"mov (8) r1<8>:d r2:d", "dst stride"},
      {"mov (8) r1:d r2.8:d", "src0 offset"},
      {"mov (8) r1:d r[a0.0,512]:d", "src0 address offset"},
      {"mov (8) r1:d 1:b", "src0 type"},
      {"add (8) r1:q r2:q 1:q", "src1 type"},
      {"mad (8) r1:f r2:f r3:f 1:f", "src2 register"},
      {"mad (8) r1:f r2<2;1,0>:f r3:f r4:f", "src0 region"},
      {"mad (4) r1:df r2:df r3<0;1,0>:df r4:df", "src1 region"},
      {"send (8) r1 r2 0x4C 0x0", "extended descriptor"},
  };
  for (const auto& [text, field] : cases) {
    EXPECT_NE(Encode(Parse(text), kGen9).status().message().find(field), std::string::npos) << text;
  }
}

TEST(Decoding, RejectsWhatItDoesNotKnow) {
  EXPECT_NE(DecodeBits({0x7D}).status().message().find("opcode"), std::string::npos);
  EXPECT_FALSE(Decode(std::as_bytes(std::span(kSamples[0].bits)).first(12), kGen9).ok());
}

TEST(Decoding, AlteredBitsAreRejectedOrEncodeToTheSameInstruction) {
  std::mt19937 random(1);
  int survivors = 0;
  for (int round = 0; round < 20000; ++round) {
    NativeInstruction bits = kSamples[round % std::size(kSamples)].bits;
    for (int i = 0; i < 3; ++i) bits[random() % 2] ^= uint64_t{1} << random() % 64;
    const absl::StatusOr<Decoded> decoded = DecodeBits(bits);
    if (!decoded.ok() || FindViolation(decoded->instruction, {kGen9})) continue;
    const absl::StatusOr<NativeInstruction> again = Encode(decoded->instruction, kGen9);
    if (!again.ok()) continue;
    ++survivors;
    ASSERT_EQ(ToString(DecodeBits(*again)->instruction), ToString(decoded->instruction));
  }
  EXPECT_GT(survivors, 2000);
}

std::string RuleOf(const char* text, RuleSet rules) {
  const std::optional<Violation> violation = FindViolation(Parse(text), rules);
  return violation ? violation->rule : "";
}

struct Case {
  const char* rule;
  const char* broken;
  const char* mended;
};

// clang-format off
const Case kHardwareCases[] = {
    {"channel-group", "mov (16|M8) r2:d r4:d", "mov (8|M8) r2:d r4:d"},
    {"flag-range", "(f0.1) mov (16|M16) r2:d r4:d", "(f0.0) mov (16|M16) r2:d r4:d"},
    {"predicated-wait", "(f0.0) wait (1) n0:ud", "wait (1) n0:ud"},
    {"predicated-join", "(f0.0) endif (8) 16", "endif (8) 16"},
    {"goto-direction", "(f0.0) goto (8) 16 -32", "(f0.0) goto.b (8) 16 -32"},
    {"return-address", "call (8) r2.1:d 16", "call (8) r2.2:d 16"},
    {"jump-register", "jmpi (1) r2:w", "jmpi (1) r2:d"},
    {"null-source", "add (8) r2:d r3:d null:d", "add (8) null:d r3:d r4:d"},
    {"immediate-position", "add (8) r2:d 1:d r3:d", "add (8) r2:d r3:d 1:d"},
    {"scattered-move-mask", "smov (8) r[a0.0]:q r2:q r4:uw",
                            "smov (16) r[a0.0]:q r2<0;1,0>:q 1:uw"},
    {"destination-stride-zero", "mov (1) r2<0>:d r3:d", "mov (1) r2<1>:d r3:d"},
    {"operand-spans-three-registers", "mov (16) r2:d r4.1:d", "mov (8) r2:d r4.1:d"},
    {"operand-spans-three-registers", "mov (16) r2:q r8:d", "mov (8) r2:q r8:d"},
    {"past-last-register", "mov (16) r127:d r2:d", "mov (8) r127:d r2:d"},
    {"past-last-register", "mov (2) f1:ud r2:ud", "mov (2) f1:uw r2:uw"},
    {"row-crosses-registers", "mov (16) r2:d r4<16;16,1>:d", "mov (16) r2:d r4<8;8,1>:d"},
    {"packed-byte-destination", "add (8) r2:b r3:b r4:b", "mov (8) r2:b r3:ub"},
    {"narrowing-destination", "mov (8) r2:w r3:d", "mov (8) r2<2>:w r3:d"},
    {"narrowing-destination", "mov (8) r2.2<4>:b r3:d", "mov (8) r2.1<4>:b r3:d"},
    {"narrowing-destination", "mov (4) r2.1<2>:f r3:df", "mov (4) r2<2>:f r3:df"},
    {"mixed-integer-and-float", "add (8) r2:f r3:f r4:d", "add (8) r2:f r3:d r4:d"},
    {"no-direct-conversion", "mov (4) r2:q r3:b", "mov (4) r2:q r3:w"},
    {"no-direct-conversion", "mov (4) r2:df r3:hf", "shl (4) r2:q r3:b 1:w"},
    {"half-integer-conversion", "mov (8) r2:hf r3:w", "mov (8) r2<2>:hf r3:w"},
    {"mixed-float-packed-half", "mov (16) r2:hf r4:f", "mov (8) r2.8:hf r4:f"},
    {"vector-immediate", "mov (8) r2.4:w 0x76543210:v", "mov (8) r2.8:w 0x76543210:v"},
    {"indirect-rows", "add (8) r2:d r3:d r[a0.0]<1,0>:d", "add (8) r2:d r[a0.0]<1,0>:d r3:d"},
    {"indirect-rows", "mov (16) r2:d r[a0.8]<1,0>:d", "mov (8) r2:d r[a0.8]<1,0>:d"},
    {"integer-only", "and (8) r2:f r3:f r4:f", "and (8) r2:d r3:d r4:d"},
    {"dword-only", "cbit (4) r2<2>:ud r3:uq", "cbit (4) r2:ud r3:ud"},
    {"float-only", "rndd (4) r2:df r3:df", "rndd (4) r2:f r3:f"},
    {"integer-mad", "mad (8) r2:d r3:d r4:d r5:d", "mad (8) r2:f r3:f r4:f r5:f"},
    {"logic-modifier", "or (8) r2:d (abs)r3:d r4:d", "or (8) r2:d ~r3:d r4:d"},
    {"no-source-modifier", "math.iqot (8) r2:d -r3:d r4:d", "math.iqot (8) r2:d r3:d r4:d"},
    {"condition-needed", "sel (8) r2:d r3:d r4:d", "sel (8) (lt)f0.0 r2:d r3:d r4:d"},
    {"multiply-operands", "mul (8) r2:d r3:w r4:d", "mul (8) r2:d r4:d r3:w"},
    {"multiply-flags", "mul (8) (sat)r2:d r3:d r4:w", "mul (8) (sat)r2:d r3:w r4:w"},
    {"math-operands", "math.inv (8) r2:f acc0:f", "math.inv (8) r2:f r3:f"},
    {"math-execution-size", "math.irem (16) r2:d r4:d r6:d", "math.pow (16) r2:f r4:f r6:f"},
    {"three-source-alignment", "mad (4) r2:f r3.1:f r4:f r5:f", "mad (4) r2:f r3.4:f r4:f r5:f"},
    {"three-source-scalar", "mad (1) r2.1:f r3:f r4:f r5:f", "(W) mad (1) r2.1:f r3:f r4:f r5:f"},
    {"accumulator-source", "add (8) r2:f r3:f acc0:f", "add (8) r2:f acc0:f r3:f"},
    {"accumulator-type", "mach (16) r2:d r4:d r6:d {AccWrEn}", "mach (8) r2:d r4:d r6:d {AccWrEn}"},
    {"read-only-register", "mov (1) ce0:ud r2:ud", "mov (1) r2:ud ce0:ud"},
    {"read-only-register", "mov (1) tm0.0:ud 9:uw", "mov (1) tm0.4:ud 9:uw"},
    {"control-register-switch", "or (1) cr0:ud cr0:ud 16:uw",
                                "or (1) cr0:ud cr0:ud 16:uw {Switch}"},
    {"message-registers", "send (8) r126 r2 0xC 0x02406000", "send (8) r124 r2 0xC 0x02406000"},
    {"end-of-thread-payload", "send (8) null r111 0x7 0x02000010 {EOT}",
                              "send (8) null r112 0x7 0x02000010 {EOT}"},
    {"end-of-thread-predicate", "(f0.0) send (8) null r112 0x7 0x02000010 {EOT}",
                                "(W) send (8) null r112 0x7 0x02000010 {EOT}"},
    {"split-payloads-overlap", "sends (16) null r2 r3 0x8C 0x04025E00",
                               "sends (16) null r2 r4 0x8C 0x04025E00"},
    {"response-in-r127", "send (8) r127 r127 0xC 0x02106E00", "send (8) r127 r126 0xC 0x02106E00"},
};

const Case kLowPowerCases[] = {
    {"low-power-wide-region", "mov (4) r2:q r3:d", "mov (4) r2:q r3<2;1,0>:d"},
    {"low-power-wide-region", "mov (4) r2:q r3.1<2;1,0>:d", "mov (4) r2:q r3.1<0;1,0>:d"},
    {"low-power-wide-region", "mul (8) r2:d r4:d r6:d", "mul (8) r2:d r4:d r6:w"},
    {"low-power-wide-operand", "mov (4) r2:df r[a0.0]:df", "mov (8) r2:d r[a0.0]:d"},
    {"low-power-wide-dependency", "mov (4) r2:q r3:q {NoDDChk}", "mov (4) r2:d r3:d {NoDDChk}"},
};

const Case kManualCases[] = {
    {"width-exceeds-execution-size", "mov (4) r2:d r3<8;8,1>:d", "mov (4) r2:d r3<4;4,1>:d"},
    {"vertical-stride-of-one-row", "mov (4) r2:d r3<8;4,1>:d", "mov (8) r2:d r3<8;4,1>:d"},
    {"scalar-region", "mov (8) r2:d r3<0;8,0>:d", "mov (8) r2:d r3<0;1,0>:d"},
    {"scalar-region", "mov (1) r2:q r4<2;1,0>:q", "mov (8) r2:q r4<2;8,0>:q"},
    {"scalar-region", "(W) mov (1) r82.14:w r2<1;1,0>:w", "(W) mov (1) r82.14:w r2<0;1,0>:w"},
    {"width-exceeds-execution-size", "mov (1) r2:d r3.7<8;8,1>:d", "mov (1) r2:d r3.7<0;1,0>:d"},
    {"division-signedness", "math.iqot (8) r2:d r4:ud r6:ud", "math.iqot (8) r2:d r4:d r6:d"},
    {"signed-logical-shift", "shr (8) r2:d r4:d 1:w", "shr (8) r2:d r4:ud 1:w"},
    {"byte-source-of-qword", "add (1) r2:q r4:q r6:b", "add (1) r2:q r4:q r6:w"},
    {"mixed-float-stride", "mov (8) r2<4>:hf r4:f", "mov (8) r2<2>:hf r4:f"},
    {"mixed-float-execution-size", "mov (16) r2:f r4:hf", "mov (8) r2:f r4:hf"},
    {"mixed-float-source", "mov (8) r2:f r[a0.0]:hf", "mov (8) r2:hf r[a0.0]:hf"},
    {"mixed-float-source", "add (8) r2:hf acc0:f r4:f", "add (8) r2:f acc0:f r4:f"},
    {"mixed-float-math", "math.inv (8) r2:f r4:hf", "math.inv (8) r2:f r4<16;8,2>:hf"},
    {"mixed-float-select", "(f0.0) sel (8) r2:hf r4:f r5:f", "(f0.0) sel (8) r2<2>:hf r4:f r5:f"},
    {"division-signs", "math.iqot (8) r2:d r3:d r4:ud", "math.iqot (8) r2:ud r3:ud r4:ud"},
    {"multiply-high-modifier", "mach (8) r2:d r4:d -r6:d", "mach (8) r2:d -r4:d r6:d"},
    {"send-destination-type", "send (16) r2:d r4 0xC 0x04205E00", "send (16) r2:w r4 0xC 0x04205E00"},
    {"stride-with-width-one", "mov (8) r2:d r3<1;1,1>:d", "mov (8) r2:d r3<1;1,0>:d"},
    {"narrowing-stride", "add (8) r2<4>:b r3:w r4:w", "add (8) r2<2>:b r3:w r4:w"},
    {"vector-immediate-stride", "mov (8) r2:d 0x76543210:v", "mov (8) r2:w 0x76543210:v"},
    {"halves-overlap", "mov (16) r2:d r2:uw", "mov (16) r2:d r3:uw"},
    {"halves-overlap", "add (16) r3:d r2:d 1:w", "add (16) r2:d r2:d 1:w"},
};
// clang-format on

void ExpectBrokenAndMended(const Case& test, RuleSet rules) {
  EXPECT_EQ(RuleOf(test.broken, rules), test.rule) << test.broken;
  EXPECT_EQ(RuleOf(test.mended, rules), "") << test.mended;
}

TEST(Restrictions, OfAllGen9) {
  for (const Case& test : kHardwareCases) ExpectBrokenAndMended(test, {kGen9});
  Instruction unaligned = Parse("mov (1) r2:d r3:d");
  unaligned.src[0].byte_offset = 2;
  EXPECT_STREQ(FindViolation(unaligned, {kGen9}).value().rule, "unaligned-operand");
  Instruction empty = Parse("mov (1) r2:d r3:d");
  empty.src[0].region.width = 0;
  EXPECT_STREQ(FindViolation(empty, {kGen9}).value().rule, "width-zero");
}

TEST(Restrictions, OfLowPowerParts) {
  for (const Case& test : kLowPowerCases) {
    ExpectBrokenAndMended(test, {kGen9LowPower});
    EXPECT_EQ(RuleOf(test.broken, {.set = kGen9, .manual = true}), "") << test.broken;
  }
}

// Gen9 takes each of these.
TEST(Restrictions, OfOtherGenerations) {
  // clang-format off
  const std::pair<const InstructionSet*, Case> cases[] = {
      {&kGen8, {"no-split-sends", "sends (8) null r3 r4 0x4C 0x02026EFF", "send (8) null r3 0xC 0x04026EFF"}},
      {&kGen8, {"no-mixed-floats", "add (8) r2:f r3:hf r4:f", "mov (8) r2:f r3:hf"}},
      {&kGen8, {"no-half-math", "math.inv (8) r2:hf r4:hf", "math.inv (8) r2:f r4:f"}},
      {&kGen8, {"half-mad-region", "mad (8) r2:hf r3<0;1,0>:hf r4:hf r5:hf", "mad (8) r2:hf r3:hf r4:hf r5:hf"}},
      {&kGen8, {"uneven-region", "mov (8) r2.2:d r4:d", "mov (8) r2.4:d r4:d"}},
      {&kGen11, {"no-qwords", "mov (4) r2:q r4:q", "mov (8) r2:d r4:d"}},
      {&kGen11, {"no-macros", "madm (8) r2.mme1:f r3.nomme:f r4.mme0:f r5.mme0:f", "mad (8) r2:f r3:f r4:f r5:f"}},
      {&kGen11, {"no-dword-multiply", "mul (8) r2:d r3:d r4:d", "mul (8) r2:d r3:d r4:w"}},
      {&kGen11, {"byte-second-source", "add (8) r2:d r3:d r4:b", "add (8) r2:d r4:b r3:d"}},
      {&kGen11, {"third-source-offset", "mad (4) r2:f r3:f r4:f r5.4:f", "mad (4) r2:f r3:f r4.4:f r5:f"}},
      {&kGen11, {"no-lrp", "lrp (8) r2:f r3:f r4:f r5:f", "mad (8) r2:f r3:f r4:f r5:f"}},
  };
  // clang-format on
  for (const auto& [set, test] : cases) {
    ExpectBrokenAndMended(test, {*set});
    EXPECT_EQ(RuleOf(test.broken, {kGen9}), "") << test.broken;
  }
}

TEST(Restrictions, OfRotations) {
  EXPECT_EQ(RuleOf("rol (8) r2:ud r3:ud 5:uw", {kGen9}), "no-rotations");
  ExpectBrokenAndMended({"rotation-type", "ror (8) r2:ud r3:uw 5:uw", "ror (8) r2:ud r3:ud 5:uw"},
                        {kGen11});
}

TEST(Restrictions, OfTheManualAlone) {
  for (const Case& test : kManualCases) {
    ExpectBrokenAndMended(test, {.set = kGen9, .manual = true});
    EXPECT_EQ(RuleOf(test.broken, {kGen9LowPower}), "") << test.broken;
  }
}

}  // namespace
}  // namespace cruller::isa
