// One walk over an instruction's fields serves for both encoding and decoding, so the two cannot
// disagree. Where the manual leaves bits open, they are as Intel's assembler sets them.
#include "hardware/isa/encoding.h"

#include <algorithm>
#include <optional>

#include "hardware/isa/compaction.h"
#include "hardware/isa/layout.h"
#include "hardware/isa/text.h"
#include "support/text.h"

namespace cruller::isa {
namespace {

constexpr auto kReserved = std::nullopt;

using enum Type;
constexpr std::optional<uint8_t> kExecutionSizes[] = {1, 2, 4, 8, 16, 32};
constexpr std::optional<uint8_t> kFirstChannels[] = {0, 4, 8, 12, 16, 20, 24, 28};
constexpr std::optional<uint8_t> kStrides[] = {0, 1, 2, 4};
constexpr std::optional<uint8_t> kAlign1VerticalStrides[] = {0, 2, 4, 8};
constexpr std::optional<uint8_t> kWidths[] = {1, 2, 4, 8, 16};
constexpr auto kVerticalStrides = [] {
  std::array<std::optional<uint8_t>, 16> table = {0, 1, 2, 4, 8, 16, 32};
  table.back() = Region::kAddressPerRow;
  return table;
}();

// By the upper four bits of the register number.
constexpr std::optional<RegisterFile> kArchitectureFiles[] = {
    RegisterFile::kNull,
    RegisterFile::kAddress,
    RegisterFile::kAccumulator,
    RegisterFile::kFlag,
    RegisterFile::kChannelEnable,
    kReserved,
    kReserved,
    RegisterFile::kState,
    RegisterFile::kControl,
    RegisterFile::kNotification,
    RegisterFile::kInstructionPointer,
    kReserved,
    RegisterFile::kTimestamp,
};

// An Align16 operand is a row of 16 bytes, of which a swizzle picks four dwords.
constexpr int kRowBytes = 16;
constexpr uint8_t kSwizzleXyzw = 0xE4;
constexpr uint8_t kSwizzleXyxy = 0x44;
constexpr uint8_t kSwizzleZwzw = 0xEE;
constexpr uint8_t kAllComponents = 0xF;

constexpr Operand kIp = {.file = RegisterFile::kInstructionPointer};

// Copies fields between an Instruction and its bits, in one direction or the other.
class Codec {
 public:
  Codec(const Instruction& instruction, const InstructionSet& set)
      : set_(set), encoding_(true), in_(instruction) {}
  Codec(const NativeInstruction& bits, const InstructionSet& set)
      : set_(set), encoding_(false), bits_(bits) {}

  // Returns the name of the first field with an impossible value, or null.
  const char* Run() {
    Coded(field::kOpcode, in_.opcode, tables_.opcodes);
    const Format format = Describe(in_.opcode).format;
    if (bad_field_ != nullptr || format == Format::kNoOperands) return bad_field_;
    Controls(format);
    switch (format) {
      case Format::kBasic:
        IsMacro(in_) ? MathMacro() : Basic();
        break;
      case Format::kThreeSource:
        set_.has_align1_three_source ? Align1ThreeSource() : ThreeSource();
        break;
      case Format::kMessage:
        Send();
        break;
      case Format::kSplitMessage:
        SplitSend();
        break;
      case Format::kBranch:
        Branch();
        break;
      case Format::kJump:
        Jump();
        break;
      default:
        Source(0, in_.src[0]);
        ImpliedDestination(in_.src[0]);
    }
    return bad_field_;
  }

  const Instruction& instruction() const { return in_; }
  const NativeInstruction& bits() const { return bits_; }

 private:
  void Require(bool condition, const Field& field) {
    if (!condition && bad_field_ == nullptr) bad_field_ = field.name;
  }

  template <typename T>
  void Value(const Field& field, T& value) {
    if (encoding_) {
      Require(field.Set(bits_, static_cast<uint64_t>(value)), field);
    } else {
      value = static_cast<T>(field.Get(bits_));
    }
  }

  // A field that is derived from the instruction: takes it when encoding, and returns it.
  template <typename T>
  T Derived(const Field& field, T value) {
    Value(field, value);
    return value;
  }

  template <typename T>
  void Signed(const Field& field, int width, T& value) {
    const int64_t sign = int64_t{1} << (width - 1);
    value = static_cast<T>((Derived(field, (value + sign) ^ sign) ^ sign) - sign);
  }

  template <typename T>
  void Coded(const Field& field, T& value, std::type_identity_t<Table<T>> table) {
    const size_t code = Derived(field, CodeOf(value, table));
    Lookup(field, code, value, table);
  }

  template <typename T>
  static size_t CodeOf(T value, std::type_identity_t<Table<T>> table) {
    return std::find(table.begin(), table.end(), value) - table.begin();
  }

  template <typename T>
  void Lookup(const Field& field, size_t code, T& value, std::type_identity_t<Table<T>> table) {
    const bool known = code < table.size() && table[code].has_value();
    Require(known, field);
    if (known) value = *table[code];
  }

  void Controls(Format format) {
    Value(field::kNoDependencyClear, in_.no_dependency_clear);
    Value(field::kNoDependencyCheck, in_.no_dependency_check);
    Coded(field::kChannelNibble, in_.first_channel, kFirstChannels);
    Value(field::kThreadControl, in_.thread_control);
    Require(in_.thread_control != ThreadControl::kNoPreempt || set_.has_no_preempt,
            field::kThreadControl);
    Value(field::kPredicate, in_.predicate);
    Value(field::kInvertPredicate, in_.invert_predicate);
    Coded(field::kExecutionSize, in_.execution_size, kExecutionSizes);
    Value(field::kSaturate, in_.saturate);
    Value(field::kFlag, in_.flag);
    Value(field::kNoMask, in_.no_mask);
    if (format == Format::kBranch) {
      Value(field::kBranchControl, in_.branch_control);
    } else {
      Value(field::kWriteAccumulator, in_.write_accumulator);
    }

    if (in_.opcode == Opcode::kMath) {
      Value(field::kMathFunction, in_.math);
      Require(in_.math != MathFunction::kNone &&
                  (in_.math <= MathFunction::kCos || in_.math >= MathFunction::kFdiv),
              field::kMathFunction);
    }
    if (in_.opcode == Opcode::kMath || IsSend(in_.opcode)) {
      Require(in_.condition == Condition::kNone, field::kCondition);
    } else {
      Value(field::kCondition, in_.condition);
      Require(in_.condition <= Condition::kLessEqual || in_.condition == Condition::kOverflow ||
                  in_.condition == Condition::kUnordered,
              field::kCondition);
    }

    // Align16 has other meanings for the grouped predicates.
    const bool align16 =
        (format == Format::kThreeSource && !set_.has_align1_three_source) || IsMacro(in_);
    Require(Derived(field::kAlign16, align16) == align16, field::kAlign16);
    Require(in_.predicate <= (align16 ? Predicate::kNormal : Predicate::kAll32), field::kPredicate);
  }

  // The file, type and location of an operand. Returns false for an immediate.
  bool Location(const field::OperandFields& fields, Operand& operand) {
    const uint64_t file = FileAndType(fields, operand);
    if (file == field::kFileImmediate) return false;
    Value(fields.indirect, operand.indirect);
    if (operand.indirect) {
      Require(file == field::kFileGeneral, fields.indirect);
      Value(fields.address_subregister, operand.address_subregister);
      Signed(fields.address_offset, 10, operand.address_offset);
    } else {
      Number(fields.number, file, operand);
      Value(fields.byte_offset, operand.byte_offset);
    }
    return true;
  }

  uint64_t FileAndType(const field::OperandFields& fields, Operand& operand) {
    const uint64_t file =
        Derived(fields.file, operand.file == RegisterFile::kImmediate ? field::kFileImmediate
                             : operand.file == RegisterFile::kGeneral ? field::kFileGeneral
                                                                      : field::kFileArchitecture);
    if (file == field::kFileImmediate) {
      operand.file = RegisterFile::kImmediate;
      Coded(fields.type, operand.type, tables_.immediate_types);
    } else {
      Require(file <= field::kFileGeneral, fields.file);
      if (file == field::kFileGeneral) operand.file = RegisterFile::kGeneral;
      Coded(fields.type, operand.type, tables_.register_types);
    }
    return file;
  }

  void Number(const Field& field, uint64_t file, Operand& operand) {
    if (file == field::kFileGeneral) return GeneralNumber(field, operand);
    Require(operand.number < 16, field);
    const size_t code =
        Derived(field, CodeOf(operand.file, kArchitectureFiles) << 4 | operand.number);
    Lookup(field, code >> 4, operand.file, kArchitectureFiles);
    operand.number = code & 15;
  }

  // An operand that can only be a directly addressed general register.
  void GeneralNumber(const Field& field, Operand& operand) {
    if (!encoding_) operand.file = RegisterFile::kGeneral;
    Value(field, operand.number);
    Require(operand.file == RegisterFile::kGeneral && !operand.indirect &&
                operand.number < kRegisterCount,
            field);
  }

  void Destination(Operand& operand) {
    const field::OperandFields& fields = field::kDestination;
    Require(Location(fields, operand), fields.file);
    Coded(fields.stride, operand.region.stride, kStrides);
  }

  void Source(int index, Operand& operand) {
    const field::OperandFields& fields = field::kSource[index];
    if (!Location(fields, operand)) return ImmediateValue(index, operand);
    Coded(fields.stride, operand.region.stride, kStrides);
    Coded(fields.width, operand.region.width, kWidths);
    Coded(fields.vertical_stride, operand.region.vertical_stride, kVerticalStrides);
    Require(operand.indirect || operand.region.vertical_stride != Region::kAddressPerRow,
            fields.vertical_stride);
    Value(fields.absolute, operand.absolute);
    Value(fields.negate, operand.negate);
  }

  void ImmediateValue(int index, Operand& operand) {
    // It takes the bits of src1, and if it has 64 bits, those of src0 too.
    Require(index + 1 >= SourceCount(in_), field::kSource[index].file);
    Require(!operand.negate && !operand.absolute, field::kSource[index].negate);
    if (SizeBytes(operand.type) == 8) {
      Require(index == 0, field::kSource[index].type);
      Value(field::kImmediate64, operand.immediate);
    } else if (SizeBytes(operand.type) == 2 && !IsVectorImmediate(operand.type)) {
      const uint64_t twice = operand.immediate << 16 | operand.immediate;
      operand.immediate = Derived(field::kImmediate32, twice) & 0xFFFF;
    } else {
      Value(field::kImmediate32, operand.immediate);
    }
  }

  // Operands that the opcode implies are written, and ignored when read.
  void ImpliedDestination(Operand operand) {
    operand.region = Region::Destination();
    if (encoding_) Destination(operand);
  }

  void ImpliedSource(int index, Operand operand) {
    if (encoding_) Source(index, operand);
  }

  void Basic() {
    Destination(in_.dst);
    for (int i = 0; i < SourceCount(in_); ++i) Source(i, in_.src[i]);
  }

  // A macro operand is whole registers, and its swizzle or write mask names the mme register.
  void MacroOperand(const Field& mme_field, bool is_source, Operand& operand) {
    Value(mme_field, operand.mme);
    Require(operand.mme <= Operand::kNoMme, mme_field);
    if (!encoding_) operand.region = is_source ? Region::Strided(1) : Region::Destination();
    Require(is_source ? IsContiguous(operand.region) : operand.region.stride == 1, mme_field);
    Require(operand.byte_offset == 0, mme_field);
  }

  void MathMacro() {
    for (int i = -1; i < SourceCount(in_); ++i) {
      const field::OperandFields& fields = i < 0 ? field::kDestination : field::kSource[i];
      Operand& operand = i < 0 ? in_.dst : in_.src[i];
      Require(FileAndType(fields, operand) == field::kFileGeneral, fields.file);
      GeneralNumber(fields.number, operand);
      Require(!Derived(fields.align16_offset, false), fields.align16_offset);
      MacroOperand(fields.mme, i >= 0, operand);
      if (i < 0) continue;
      uint8_t row = kRowBytes / SizeBytes(operand.type);
      Coded(fields.vertical_stride, row, kVerticalStrides);
      Value(fields.absolute, operand.absolute);
      Value(fields.negate, operand.negate);
    }
  }

  bool IsContiguous(const Region& region) const {
    for (int channel = 1; channel < in_.execution_size; ++channel) {
      if (region.width == 0 || region.Element(channel) != channel) return false;
    }
    return true;
  }

  void ThreeSource() {
    Coded(field::kThreeDestinationType, in_.dst.type, tables_.three_source_types);
    GeneralNumber(field::kThreeDestinationNumber, in_.dst);
    Coded(field::kThreeSourceType, in_.src[0].type, tables_.three_source_types);
    const Type first = in_.src[0].type;
    for (int i = 0; i < 3; ++i) {
      const field::ThreeSourceFields& fields = field::kThreeSource[i];
      Operand& source = in_.src[i];
      GeneralNumber(fields.number, source);
      Value(fields.absolute, source.absolute);
      Value(fields.negate, source.negate);
      if (i == 0) continue;
      const bool half = Derived(fields.half, source.type == kHF);
      const Type type = first != kF && first != kHF ? first : half ? kHF : kF;
      Require(!encoding_ || source.type == type, fields.half);
      source.type = type;
    }

    if (IsMacro(in_)) {
      MacroOperand(field::kThreeWriteMask, false, in_.dst);
      for (int i = 0; i < 3; ++i) MacroOperand(field::kThreeSource[i].swizzle, true, in_.src[i]);
    } else if (encoding_) {
      EncodeThreeSourceRegions();
    } else {
      DecodeThreeSourceRegions();
    }
  }

  // Align16 has no scalar instructions: one runs as four components with a single channel enabled.
  // A double takes two components, and is replicated by its swizzle.
  void EncodeThreeSourceRegions() {
    const bool scalar = in_.execution_size == 1;
    const int components = in_.dst.type == kDF ? 2 : 1;
    const int row_bytes = SizeBytes(in_.dst.type) * 4 / components;
    const int in_row = in_.dst.byte_offset % row_bytes;
    Require(scalar || (in_row == 0 && in_.dst.region.stride == 1), field::kThreeDestinationDword);
    Require(in_row % SizeBytes(in_.dst.type) == 0, field::kThreeDestinationDword);
    Derived(field::kThreeDestinationDword, (in_.dst.byte_offset - in_row) / 4);
    const int one_channel = ((1 << components) - 1) << (in_row * 4 / row_bytes);
    Derived(field::kThreeWriteMask, scalar ? one_channel : kAllComponents);
    if (scalar) Derived(field::kExecutionSize, CodeOf<uint8_t>(4 / components, kExecutionSizes));

    for (int i = 0; i < 3; ++i) {
      const field::ThreeSourceFields& fields = field::kThreeSource[i];
      const Operand& source = in_.src[i];
      const bool replicated = scalar || source.region == Region::Scalar();
      Require(replicated || IsContiguous(source.region), fields.replicate);
      Require(source.byte_offset % SizeBytes(source.type) == 0, fields.word_offset);
      if (replicated && source.type == kDF) {
        Require(in_.execution_size <= 2, fields.replicate);
        const int upper = source.byte_offset % kRowBytes;
        Derived(fields.swizzle, upper != 0 ? kSwizzleZwzw : kSwizzleXyxy);
        Derived(fields.word_offset, (source.byte_offset - upper) / 2);
      } else {
        Derived(fields.replicate, replicated);
        Derived(fields.swizzle, kSwizzleXyzw);
        Derived(fields.word_offset, source.byte_offset / 2);
      }
    }
  }

  void DecodeThreeSourceRegions() {
    const uint64_t write_mask = field::kThreeWriteMask.Get(bits_);
    const int components = in_.dst.type == kDF ? 2 : 1;
    int channel = 0;
    if (write_mask != kAllComponents) {
      channel = __builtin_ctz(write_mask | 16) / components;
      Require(in_.execution_size * components == 4 && write_mask == ((1U << components) - 1)
                                                                        << (channel * components),
              field::kThreeWriteMask);
      in_.execution_size = 1;
    }
    in_.dst.region = Region::Destination();
    in_.dst.byte_offset =
        field::kThreeDestinationDword.Get(bits_) * 4 + channel * SizeBytes(in_.dst.type);

    for (int i = 0; i < 3; ++i) {
      const field::ThreeSourceFields& fields = field::kThreeSource[i];
      Operand& source = in_.src[i];
      source.byte_offset = fields.word_offset.Get(bits_) * 2;
      if (fields.replicate.Get(bits_) != 0) continue;
      const uint64_t swizzle = fields.swizzle.Get(bits_);
      if (swizzle == kSwizzleXyzw) {
        source.byte_offset += channel * SizeBytes(source.type);
        if (in_.execution_size > 1) source.region = Region::Strided(1);
      } else {
        Require(source.type == kDF && (swizzle == kSwizzleXyxy || swizzle == kSwizzleZwzw),
                fields.swizzle);
        if (swizzle == kSwizzleZwzw) source.byte_offset += SizeBytes(kDF);
        if (in_.execution_size > 2) source.region = {2, 2, 0};
      }
    }
  }

  // The accumulator has the number that it has among the architecture registers.
  void GeneralOrAccumulator(const Field& is_accumulator, const Field& number, Operand& operand) {
    const bool accumulator = Derived(is_accumulator, operand.file == RegisterFile::kAccumulator);
    Number(number, accumulator ? field::kFileArchitecture : field::kFileGeneral, operand);
  }

  void Align1ThreeSource() {
    Operand& dst = in_.dst;
    Coded(field::kAlign1DestinationType, dst.type, tables_.three_source_types);
    GeneralOrAccumulator(field::kAlign1DestinationIsAccumulator, field::kThreeDestinationNumber,
                         dst);
    Coded(field::kAlign1DestinationStride, dst.region.stride,
          Table<uint8_t>(kStrides).subspan(1, 2));
    Require(dst.byte_offset % 8 == 0, field::kAlign1DestinationQword);
    dst.byte_offset = Derived(field::kAlign1DestinationQword, dst.byte_offset / 8) * 8;
    for (int i = 0; i < 3; ++i) Align1Source(i, in_.src[i]);
  }

  void Align1Source(int index, Operand& source) {
    const field::Align1SourceFields& fields = field::kAlign1Source[index];
    const field::ThreeSourceFields& common = field::kThreeSource[index];
    Coded(fields.type, source.type, tables_.three_source_types);
    Require(IsFloat(source.type) == IsFloat(in_.dst.type), fields.type);
    if (index == 1) {
      GeneralOrAccumulator(fields.is_special, common.number, source);
    } else if (Derived(fields.is_special, source.file == RegisterFile::kImmediate)) {
      source.file = RegisterFile::kImmediate;
      Require(SizeBytes(source.type) == 2, fields.type);
      return Value(fields.immediate, source.immediate);
    } else {
      GeneralNumber(common.number, source);
    }
    Value(common.absolute, source.absolute);
    Value(common.negate, source.negate);
    Value(fields.byte_offset, source.byte_offset);

    // There is no width. It follows from the strides, and the last source has only one of those.
    Region& region = source.region;
    const Region wanted = region;
    uint8_t stride = in_.execution_size == 1 ? 0 : region.Element(1);
    uint8_t vertical_stride = stride == 0 ? 0 : std::min(8, stride * in_.execution_size);
    Coded(fields.stride, stride, kStrides);
    if (index == 2) {
      region = Region::Strided(stride);
    } else {
      Coded(fields.vertical_stride, vertical_stride, kAlign1VerticalStrides);
      const uint8_t width = stride == 0            ? 1
                            : vertical_stride == 0 ? in_.execution_size
                                                   : vertical_stride / stride;
      Require(width != 0, fields.vertical_stride);
      region = {vertical_stride, std::max<uint8_t>(width, 1), stride};
    }
    for (int channel = 0; encoding_ && channel < in_.execution_size; ++channel) {
      Require(region.Element(channel) == wanted.Element(channel), fields.stride);
    }
  }

  // A response or second payload: null, or a general register.
  void MessageOperand(const Field& in_grf, const Field& number, Operand& operand) {
    if (Derived(in_grf, operand.file != RegisterFile::kNull)) GeneralNumber(number, operand);
  }

  void Send() {
    Message& message = in_.message;
    Value(field::kSharedFunction, message.function);
    Value(field::kEndOfThread, message.end_of_thread);
    in_.dst.region = Region::Destination();
    Destination(in_.dst);
    Require(FileAndType(field::kSource[0], in_.src[0]) == field::kFileGeneral &&
                !Derived(field::kSource[0].indirect, false),
            field::kSource[0].file);
    GeneralNumber(field::kSource[0].number, in_.src[0]);

    Require((message.extended_descriptor & 0xFFFF) == 0 && !message.extended_descriptor_subregister,
            field::kSendExtendedHigh);
    message.extended_descriptor =
        Derived(field::kSendExtendedHigh, message.extended_descriptor >> 16) << 16;
    const uint64_t file =
        Derived(field::kSource[1].file,
                message.descriptor_in_register ? field::kFileArchitecture : field::kFileImmediate);
    message.descriptor_in_register = file != field::kFileImmediate;
    if (message.descriptor_in_register) {
      Operand a0 = {.file = RegisterFile::kAddress};
      Number(field::kSource[1].number, file, a0);
      Require(a0.file == RegisterFile::kAddress, field::kDescriptor);
    } else {
      Value(field::kDescriptor, message.descriptor);
    }
  }

  void SplitSend() {
    Message& message = in_.message;
    Value(field::kSharedFunction, message.function);
    Value(field::kEndOfThread, message.end_of_thread);
    Coded(field::kDestination.type, in_.dst.type, tables_.register_types);
    in_.dst.region = Region::Destination();
    MessageOperand(field::kSplitResponseInGrf, field::kDestination.number, in_.dst);
    GeneralNumber(field::kSource[0].number, in_.src[0]);
    MessageOperand(field::kSplitPayloadInGrf, field::kSplitPayloadNumber, in_.src[1]);
    Require(!Derived(field::kDestination.indirect, false), field::kDestination.indirect);
    Require(!Derived(field::kSource[0].indirect, false), field::kSource[0].indirect);

    Value(field::kSplitDescriptorInRegister, message.descriptor_in_register);
    if (!message.descriptor_in_register) Value(field::kDescriptor, message.descriptor);
    std::optional<uint8_t>& subregister = message.extended_descriptor_subregister;
    if (Derived(field::kSplitExtendedInRegister, subregister.has_value())) {
      subregister = Derived(field::kSplitExtendedSubregister, subregister.value_or(0));
      return;
    }
    const uint32_t extended =
        Derived(field::kSplitExtendedHigh, message.extended_descriptor >> 16) << 16 |
        ExtendedDescriptor(
            Derived(field::kSplitPayloadLength, SecondPayloadLength(message.extended_descriptor)));
    Require(!encoding_ || extended == message.extended_descriptor, field::kSplitExtendedHigh);
    message.extended_descriptor = extended;
  }

  void Branch() {
    const bool has_uip = Describe(in_.opcode).has_uip;
    ImpliedDestination({});
    Operand distance = Immediate(kD, 0);
    if (encoding_) FileAndType(field::kSource[has_uip ? 0 : 1], distance);
    Signed(field::kJip, 32, in_.jip);
    if (has_uip) Signed(field::kUip, 32, in_.uip);
  }

  void Jump() {
    constexpr Region kReturnAddressAndMask = {2, 2, 1};
    if (in_.opcode == Opcode::kRet) {
      ImpliedDestination({});
      in_.src[0].region = kReturnAddressAndMask;
      return Source(0, in_.src[0]);
    }
    // The hardware counts a jmpi's distance from the next instruction.
    int bias = 0;
    if (in_.opcode == Opcode::kJmpi) {
      bias = kInstructionBytes;
      ImpliedDestination(kIp);
      ImpliedSource(0, kIp);
    } else {
      in_.dst.region = Region::Destination();
      Destination(in_.dst);
      ImpliedSource(0, {.region = kReturnAddressAndMask});
    }
    Operand target = in_.src[0].file == RegisterFile::kGeneral
                         ? in_.src[0]
                         : Immediate(kD, static_cast<uint32_t>(in_.jip) - bias);
    if (!encoding_) target = {};
    Source(1, target);
    if (target.file == RegisterFile::kImmediate) {
      in_.jip = static_cast<int32_t>(target.immediate + bias);
    } else {
      Require(target.file == RegisterFile::kGeneral, field::kSource[1].file);
      in_.src[0] = target;
    }
  }

  const InstructionSet& set_;
  const EncodingTables& tables_ = set_.tables;
  const bool encoding_;
  Instruction in_;
  NativeInstruction bits_ = {};
  const char* bad_field_ = nullptr;
};

}  // namespace

absl::StatusOr<NativeInstruction> Encode(const Instruction& instruction,
                                         const InstructionSet& set) {
  Codec codec(instruction, set);
  if (const char* bad_field = codec.Run()) {
    return absl::InvalidArgumentError(
        FormatText("cannot encode the %s of: %s", bad_field, ToString(instruction)));
  }
  return codec.bits();
}

absl::StatusOr<Decoded> Decode(std::span<const std::byte> code, const InstructionSet& set) {
  NativeInstruction bits = {};
  std::copy_n(code.begin(), std::min(code.size(), sizeof bits),
              reinterpret_cast<std::byte*>(&bits));
  const bool compacted = field::kCompacted.Get(bits) != 0;
  const int size_bytes = compacted ? kCompactInstructionBytes : kInstructionBytes;
  if (code.size() < static_cast<size_t>(size_bytes)) {
    return absl::InvalidArgumentError("the code ends inside an instruction");
  }
  if (compacted) {
    const std::optional<NativeInstruction> expanded = Expand(bits[0], set.tables);
    if (!expanded) return absl::InvalidArgumentError("the instruction has no compact form");
    bits = *expanded;
  }

  Codec codec(bits, set);
  if (const char* bad_field = codec.Run()) {
    return absl::InvalidArgumentError(
        FormatText("unknown %s in instruction %016x%016x", bad_field, bits[1], bits[0]));
  }
  Decoded decoded = {codec.instruction(), size_bytes};
  if (decoded.instruction.opcode == Opcode::kJmpi &&
      decoded.instruction.src[0].file != RegisterFile::kGeneral) {
    decoded.instruction.jip -= kInstructionBytes - size_bytes;
  }
  return decoded;
}

}  // namespace cruller::isa
