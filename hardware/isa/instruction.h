// An EU instruction as a plain value, with no trace of its bit layout. Operands are always in
// Align1 terms; the encoder derives the Align16 fields of three-source and macro instructions.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace cruller::isa {

inline constexpr int kRegisterBytes = 32;
inline constexpr int kRegisterCount = 128;
inline constexpr int kMaxChannels = 32;
inline constexpr int kFirstEndOfThreadRegister = 112;
inline constexpr int kInstructionBytes = 16;
inline constexpr int kCompactInstructionBytes = 8;

// An instruction set gives each opcode its number. MathFunction, Condition, Predicate,
// ThreadControl and SharedFunction have their hardware values, which all generations share.
// clang-format off
enum class Opcode : uint8_t {
  kIllegal, kMov, kSel, kNot, kAnd, kOr, kXor, kShr, kShl, kSmov, kAsr, kCmp, kCmpn, kCsel,
  kRor, kRol, kBfrev, kBfe, kBfi1, kBfi2,
  kJmpi, kIf, kElse, kEndif, kWhile, kBreak, kContinue, kHalt, kCalla, kCall, kRet, kGoto, kJoin,
  kWait, kSend, kSendc, kSends, kSendsc, kMath,
  kAdd, kMul, kAvg, kFrc, kRndu, kRndd, kRnde, kRndz, kMac, kMach, kLzd, kFbh, kFbl, kCbit, kAddc,
  kSubb, kMad, kLrp, kMadm, kNop,
};

// kLog and kExp are base 2. kDivideBoth writes quotients, then remainders in the next register.
enum class MathFunction : uint8_t {
  kNone = 0, kInv = 1, kLog = 2, kExp = 3, kSqrt = 4, kRsqrt = 5, kSin = 6, kCos = 7, kFdiv = 9,
  kPow = 10, kDivideBoth = 11, kQuotient = 12, kRemainder = 13, kInvm = 14, kRsqrtm = 15,
};

enum class Condition : uint8_t {
  kNone = 0, kEqual = 1, kNotEqual = 2, kGreater = 3, kGreaterEqual = 4, kLess = 5, kLessEqual = 6,
  kOverflow = 8, kUnordered = 9,
};

// kAnyN and kAllN combine aligned groups of N flag bits, whether or not their channels are enabled.
// The vertical ones combine the same bit of f0 and f1.
enum class Predicate : uint8_t {
  kNone = 0, kNormal = 1, kAnyVertical = 2, kAllVertical = 3, kAny2 = 4, kAll2 = 5, kAny4 = 6,
  kAll4 = 7, kAny8 = 8, kAll8 = 9, kAny16 = 10, kAll16 = 11, kAny32 = 12, kAll32 = 13,
};

enum class ThreadControl : uint8_t { kNormal = 0, kAtomic = 1, kSwitch = 2, kNoPreempt = 3 };

enum class SharedFunction : uint8_t {
  kNull = 0, kSampler = 2, kGateway = 3, kSamplerCache = 4, kRenderCache = 5, kUrb = 6,
  kThreadSpawner = 7, kMotionEstimation = 8, kConstantCache = 9, kDataPort0 = 10,
  kPixelInterpolator = 11, kDataPort1 = 12, kCheckAndRefinement = 13,
};

// kUV, kV (eight 4-bit integers) and kVF (four 8-bit floats) are for immediates only.
enum class Type : uint8_t { kUB, kB, kUW, kW, kUD, kD, kUQ, kQ, kHF, kF, kDF, kUV, kV, kVF };
// clang-format on

// The size of one element; of a vector immediate, after expansion.
constexpr int SizeBytes(Type type) {
  using enum Type;
  if (type == kUB || type == kB) return 1;
  if (type == kUD || type == kD || type == kF || type == kVF) return 4;
  return type == kUQ || type == kQ || type == kDF ? 8 : 2;
}
constexpr bool IsFloat(Type type) {
  return type == Type::kHF || type == Type::kF || type == Type::kDF || type == Type::kVF;
}
constexpr bool IsSignedInteger(Type type) {
  using enum Type;
  return type == kB || type == kW || type == kD || type == kQ || type == kV;
}
constexpr bool IsVectorImmediate(Type type) {
  return type == Type::kUV || type == Type::kV || type == Type::kVF;
}

enum class RegisterFile : uint8_t {
  kNull,
  kGeneral,             // r0-r127
  kImmediate,           //
  kAddress,             // a0
  kAccumulator,         // acc0, acc1
  kFlag,                // f0, f1
  kChannelEnable,       // ce0
  kState,               // sr0
  kControl,             // cr0
  kNotification,        // n0
  kInstructionPointer,  // ip
  kTimestamp,           // tm0
};

// Bits of cr0.0.
inline constexpr uint32_t kControlAlternateFloatMode = 1 << 0;
inline constexpr uint32_t kControlRoundingShift = 4;
inline constexpr uint32_t kControlRoundingMask = 3 << kControlRoundingShift;
inline constexpr uint32_t kControlKeepDoubleDenormals = 1 << 6;
inline constexpr uint32_t kControlKeepFloatDenormals = 1 << 7;
inline constexpr uint32_t kControlKeepHalfDenormals = 1 << 10;
enum class Rounding : uint8_t { kNearestEven = 0, kUp = 1, kDown = 2, kTowardZero = 3 };

// <vertical_stride; width, stride>, in elements. A destination uses `stride` alone.
struct Region {
  // As a vertical stride: each row of an indirect source has its own address subregister.
  static constexpr uint8_t kAddressPerRow = 0xFF;

  uint8_t vertical_stride = 0;
  uint8_t width = 1;
  uint8_t stride = 0;

  static constexpr Region Scalar() { return {0, 1, 0}; }
  // Channel n is element n * step.
  static constexpr Region Strided(uint8_t step) { return {step, 1, 0}; }
  static constexpr Region Destination(uint8_t step = 1) { return {0, 1, step}; }

  // The element that a source's channel reads.
  constexpr int Element(int channel) const {
    return channel / width * vertical_stride + channel % width * stride;
  }
  bool operator==(const Region&) const = default;
};

struct Operand {
  static constexpr uint8_t kNoMme = 8;

  RegisterFile file = RegisterFile::kNull;
  Type type = Type::kUD;
  uint8_t number = 0;
  uint8_t byte_offset = 0;  // In the register: f0.1 is at 2, cr0.1 at 4.
  Region region;
  bool negate = false;  // Bitwise not in a logic instruction.
  bool absolute = false;
  uint8_t mme = kNoMme;  // The extended-precision register, for madm, invm and rsqrtm.

  // r[a0.address_subregister + address_offset], in place of `number` and `byte_offset`.
  bool indirect = false;
  uint8_t address_subregister = 0;
  int16_t address_offset = 0;

  uint64_t immediate = 0;  // The bits, zero-extended. There are no byte immediates.

  bool operator==(const Operand&) const = default;
};

constexpr Operand Register(RegisterFile file, int number, int byte_offset, Type type,
                           Region region) {
  return {file, type, static_cast<uint8_t>(number), static_cast<uint8_t>(byte_offset), region};
}
constexpr Operand Grf(int number, int byte_offset, Type type, Region region) {
  return Register(RegisterFile::kGeneral, number, byte_offset, type, region);
}
constexpr Operand Immediate(Type type, uint64_t bits) {
  const int size_bits = IsVectorImmediate(type) ? 32 : SizeBytes(type) * 8;
  return {.file = RegisterFile::kImmediate,
          .type = type,
          .immediate = bits & (~uint64_t{0} >> (64 - size_bits))};
}
constexpr Operand NullDestination(Type type = Type::kUD, uint8_t stride = 1) {
  return {.type = type, .region = Region::Destination(stride)};
}

// What a send has besides its operands: the response, the payload and (sends) a second payload, of
// which only the file and the register number count.
struct Message {
  SharedFunction function = SharedFunction::kNull;
  bool end_of_thread = false;
  bool descriptor_in_register = false;  // a0.0 holds it.
  // sends: this dword of a0 holds the extended descriptor.
  std::optional<uint8_t> extended_descriptor_subregister;
  uint32_t descriptor = 0;
  // Bits 9:6 (the second payload's length) and 31:16. The function and end-of-thread bits are zero.
  uint32_t extended_descriptor = 0;

  bool operator==(const Message&) const = default;
};

// Lengths in registers, which the descriptors of all shared functions hold in the same place.
constexpr int PayloadLength(uint32_t descriptor) { return descriptor >> 25 & 0xF; }
constexpr int ResponseLength(uint32_t descriptor) { return descriptor >> 20 & 0x1F; }
constexpr int SecondPayloadLength(uint32_t extended) { return extended >> 6 & 0xF; }
constexpr uint32_t ExtendedDescriptor(int second_payload_length) {
  return static_cast<uint32_t>(second_payload_length) << 6;
}

struct Instruction {
  Opcode opcode = Opcode::kNop;
  MathFunction math = MathFunction::kNone;
  uint8_t execution_size = 1;
  uint8_t first_channel = 0;  // A multiple of 4: where the execution mask and flag bits start.
  bool no_mask = false;

  Predicate predicate = Predicate::kNone;
  bool invert_predicate = false;
  Condition condition = Condition::kNone;
  uint8_t flag = 0;  // 0 to 3 for f0.0, f0.1, f1.0, f1.1; for both predicate and condition.

  bool saturate = false;
  bool write_accumulator = false;
  bool branch_control = false;  // if, else, goto.
  bool no_dependency_check = false;
  bool no_dependency_clear = false;
  ThreadControl thread_control = ThreadControl::kNormal;

  // In Align16, a three-source instruction takes scalar or contiguous general registers. mad is
  // src0 + src1 * src2. `wait` names n0 in src[0]. call writes the return address to dst, and ret
  // reads it from src[0]. A jmpi or call whose src[0] is a register takes its distance from there.
  Operand dst;
  std::array<Operand, 3> src;

  // Jump distances in bytes from the start of this instruction (for jmpi too).
  int32_t jip = 0;
  int32_t uip = 0;

  Message message;

  bool operator==(const Instruction&) const = default;
};

enum class Format : uint8_t {
  kNoOperands,
  kBasic,  // A destination and one or two sources.
  kThreeSource,
  kMessage,
  kSplitMessage,
  kBranch,  // Per channel, with a JIP and perhaps a UIP.
  kJump,    // jmpi, call, calla, ret.
  kNotification,
};

struct OpcodeInfo {
  const char* name = nullptr;
  Format format = Format::kNoOperands;
  uint8_t sources = 0;
  bool has_jip = false;
  bool has_uip = false;
};

const OpcodeInfo& Describe(Opcode opcode);

// As the opcode says, except for math, where it depends on the function.
int SourceCount(const Instruction& instruction);

constexpr bool IsSend(Opcode opcode) {
  return opcode >= Opcode::kSend && opcode <= Opcode::kSendsc;
}
constexpr bool IsLogic(Opcode opcode) { return opcode >= Opcode::kNot && opcode <= Opcode::kXor; }

// madm, invm and rsqrtm, whose operands may name an mme register.
constexpr bool IsMacro(const Instruction& instruction) {
  return instruction.opcode == Opcode::kMadm || instruction.math == MathFunction::kInvm ||
         instruction.math == MathFunction::kRsqrtm;
}

// The type that the sources are converted to: the widest of them, and at least a word.
Type ExecutionType(const Instruction& instruction);

}  // namespace cruller::isa
