// The table of workarounds, and the rules that look at an instruction's neighbour or its message.
#include "hardware/workarounds/workarounds.h"

#include "hardware/messages/message.h"

namespace cruller::hardware {
namespace {

using In = const isa::Instruction&;
using Before = const CodeSoFar&;

// Nothing if the descriptors are in a register or malformed.
std::optional<Message> MessageOf(In in) {
  const isa::Message& sent = in.message;
  if (!isa::IsSend(in.opcode) || sent.descriptor_in_register ||
      sent.extended_descriptor_subregister || sent.end_of_thread) {
    return std::nullopt;
  }
  const absl::StatusOr<Message> message =
      Decode({sent.descriptor, sent.extended_descriptor | static_cast<uint32_t>(sent.function)});
  return message.ok() ? std::optional(*message) : std::nullopt;
}

bool IsBarrier(In in) {
  if (in.message.function != isa::SharedFunction::kGateway) return false;
  const std::optional<Message> message = MessageOf(in);
  return message && message->kind == MessageKind::kBarrier;
}

bool WritesTooSoonAfterMath(Before before, In in) {
  return before.previous && NeedsGapAfterMath(before.gen, *before.previous, in);
}

bool KeepsNotification(Before before, In in) {
  return NeedsClearNotification(before.gen, in) && before.previous != kClearNotification;
}

bool MayBePreempted(Before before, In in) {
  return NeedsNoPreempt(before.gen, in) && in.thread_control != isa::ThreadControl::kNoPreempt;
}

bool KeepsAddresses(Before before, In in) {
  return NeedsClearAddresses(before.gen, in) && !before.has_cleared_addresses;
}

bool SkipsLocalFence(Before before, In in) {
  return !before.gen.messages.orders_local_memory && before.writes_local_memory &&
         !before.is_fenced && IsBarrier(in);
}

bool SamplesOneRegister(Before /*before*/, In in) {
  if (in.message.function != isa::SharedFunction::kSampler) return false;
  const std::optional<Message> message = MessageOf(in);
  return message && message->kind == MessageKind::kSampler && LayoutOf(*message).response == 1;
}

bool DropsPartOfBlock(Before /*before*/, In in) {
  const std::optional<Message> message = MessageOf(in);
  return message && in.execution_size < BlockChannels(*message);
}

bool OverwritesPayload(Before /*before*/, In in) {
  if (!isa::IsSend(in.opcode) || in.dst.file != isa::RegisterFile::kGeneral) return false;
  const int end = in.dst.number + isa::ResponseLength(in.message.descriptor);
  const auto overlaps = [&](const isa::Operand& payload, int registers) {
    return registers != 0 && payload.number < end && in.dst.number < payload.number + registers;
  };
  return overlaps(in.src[0], isa::PayloadLength(in.message.descriptor)) ||
         overlaps(in.src[1], isa::SecondPayloadLength(in.message.extended_descriptor));
}

constexpr char kEarlyStepping[] = "It is for steppings that were never sold.";
constexpr char kGraphicsOnly[] = "It concerns the 3D pipeline.";
constexpr char kNoMidThreadPreemption[] =
    "It concerns preemption within a thread. Our batches yield between work-groups.";
constexpr char kNoCounters[] = "It concerns performance counters, which the driver does not read.";
constexpr char kNoSuchSurface[] =
    "It concerns the allocation of multisampled, compressed, protected, displayed or video "
    "surfaces. The driver allocates none.";
constexpr char kNoSwitch[] =
    "It concerns a context that switches from the 3D pipeline. Ours never use that pipeline.";

// clang-format off
constexpr Workaround kWorkarounds[] = {
    // Intel's compiler.
    {"hasFdivPowWA; Mesa too", "write-after-division",
     "the instruction after math.fdiv or math.pow must not write two registers",
     WritesTooSoonAfterMath},
    {"WaResetN0BeforeGatewayMessage", "notification-not-cleared",
     "n0.0 must be cleared, with a thread switch, straight before a barrier message",
     KeepsNotification},
    {"Wa_1406306137, needsNoPreemptR2ForSend", "preempted-send",
     "on Gen11, a send whose payload starts at r2 must not be preempted", MayBePreempted},
    {"needResetA0forVxHA0", "addresses-not-cleared",
     "on Gen11, a0 must be cleared before an address for each row is used", KeepsAddresses},
    {"hasSLMFence; Mesa too", "local-fence",
     "on Gen11, local memory needs a fence between a write and a barrier", SkipsLocalFence},
    {"noSrc1Byte; Mesa too", "byte-second-source", "on Gen11, only the first source is bytes"},
    {"noSrc2Regioning", "third-source-offset", "on Gen11, src2 starts as the destination does"},
    {"Wa_1406950495", nullptr, "It concerns reads of ce0, and the compiler emits none."},
    {"Wa_2201674230", nullptr, kEarlyStepping},
    {"Wa_220856683; Wa_1805992985", nullptr, kGraphicsOnly},
    {"WaDisableIndirectDataForIndirectDispatch", nullptr, "No walker has indirect parameters."},
    {"WaSamplerResponseLengthMustBeGreaterThan1; 0752", "sampler-response",
     "the sampler must return at least two registers",
     SamplesOneRegister},
    {"The execution size of block and spill messages", "block-channels",
     "a block or scratch message of more than one register needs 16 channels",
     DropsPartOfBlock},
    {"WaDisableSendsSrc0DstOverlap; 0715", "response-overlaps-payload",
     "a response must not overwrite its payload",
     OverwritesPayload},
    {"fixSendDstType", "send-destination-type",
     "a send of 16 channels has a destination of words"},
    {"WaClearArfDependenciesBeforeEot; 0262", "flag-unread-at-end",
     "a flag that was written is read before the thread ends"},
    {"needsToReserveR127; Mesa too", "response-in-r127",
     "a response that overlaps its payload avoids r127"},
    {"hasEOTGRFBinding; Mesa too", "end-of-thread-payload",
     "the last payload is in r112 to r127"},
    {"noScoreBoard; Mesa too", "control-register-switch",
     "a write to cr0 switches threads"},
    {"WaMixModeSelInstDstNotPacked", "mixed-float-select",
     "a sel of floats writes no packed halves"},
    {"WaFloatMixedModeSelNotAllowedWithPackedDestination", "mixed-float-select",
     "the same"},
    {"no64bitRegioning; Mesa too", "low-power-wide-region",
     "on Apollo and Gemini Lake, 64-bit operands keep their qword and offset"},
    {"noNativeDwordMulSupport; Mesa too", "low-power-wide-region",
     "so do those of a dword multiply, which the compiler makes of two by a word instead"},
    {"need64BitEmulation", nullptr,
     "It is for speed on Apollo and Gemini Lake. They have 64-bit integers, which Mesa uses."},
    {"WaThreadSwitchAfterCall; 0242; 0257", nullptr,
     "Every function is inlined, so there is no call."},
    {"enablePreemption: r0 and r1 reserved, and a header on every sampler message", nullptr,
     kNoMidThreadPreemption},
    {"alignBindlessSampler", nullptr,
     "Samplers are always named by their index."},
    {"WADisableWriteCommitForPageFault", nullptr,
     "Linux does not let these parts take page faults."},
    {"WaEnablePooledEuFor2x6", nullptr,
     "Linux sets up pooled EUs. A work-group here fits one sub-slice."},
    {"WaDisallow64BitImmMov", nullptr, kEarlyStepping},
    {"WaNoA32ByteScatteredStatelessMessages", "message-lacking",
     "on Gen8, private memory is reached through a surface"},
    {"WaDisableEuBypassOnSimd16Float32", nullptr, kEarlyStepping},
    {"WaOCLEnableFMaxFMinPlusZero", nullptr,
     "It quiets a signalling NaN on Cherry View. OpenCL does not ask that, nor does Mesa do it."},
    {"WaHeaderRequiredOnSimd16Sample16bit", nullptr, kEarlyStepping},
    {"WaSrc1ImmHfNotAllowed", nullptr, kEarlyStepping},
    {"WaDisableSIMD16On3SrcInstr", nullptr, kEarlyStepping},
    {"WaSendsSrc1SizeLimitWhenEOT", nullptr, kEarlyStepping},
    {"WaDstSubRegNumNotAllowedWithLowPrecPacked", nullptr, kEarlyStepping},
    {"WaDisableMixedModeLog", nullptr, kEarlyStepping},
    {"WaDisableMixedModePow", nullptr, kEarlyStepping},
    {"WaDisableMixedModeFdiv", nullptr, kEarlyStepping},
    {"WaSendSEnableIndirectMsgDesc", nullptr, kEarlyStepping},
    {"WaConservativeRasterization", nullptr, kGraphicsOnly},
    {"WaDisableDSDualPatchMode", nullptr, kGraphicsOnly},
    {"WaDispatchGRFHWIssueInGSAndHSUnit", nullptr, kGraphicsOnly},
    {"WaDoNotPushConstantsForAllPulledGSTopologies", nullptr, kGraphicsOnly},
    {"WaDisableDSPushConstantsInFusedDownModeWithOnlyTwoSubslices", nullptr, kGraphicsOnly},
    {"WaDisableVSPushConstantsInFusedDownModeWithOnlyTwoSubslices", nullptr, kGraphicsOnly},
    {"WaForceCB0ToBeZeroWhenSendingPC", nullptr, kGraphicsOnly},
    {"WaForceMinMaxGSThreadCount", nullptr, kGraphicsOnly},
    {"WaReturnZeroforRTReadOutsidePrimitive", nullptr, kGraphicsOnly},

    // Intel's driver.
    {"waSendMIFLUSHBeforeVFE; 0794", "flush-before-state",
     "a stall and a flush come before MEDIA_VFE_STATE"},
    {"waSamplerCacheFlushBetweenRedescribedSurfaceReads", "sampler-cache-format",
     "the sampler's cache is invalidated before a surface is read in another format"},
    {"isBarrierWaRequired; 0673; iris too", "stall-before-post-sync",
     "a stall comes before a post-sync write"},
    {"waDisableLSQCROPERFforOCL", "ReadWriteImagesTurnOffReadOnlyCaching",
     "L3's read-only caching is off while a kernel reads an image that it writes"},
    {"SampleTapDiscardDisable", "Gen11KeepsEveryTapOfAFormatWithAlpha",
     "on Gen11, the sampler must not leave out taps of a format that has alpha"},
    {"addClearSLMWorkAround", nullptr,
     "It clears Broadwell's local memory when L3's partitions change, and ours never do."},
    {"waEnablePreemptionGranularityControlByUMD", nullptr,
     "It says that a batch may choose how it is preempted, and each of ours does."},
    {"waLLCCachingUnsupported", nullptr,
     "It says that Apollo and Gemini Lake share no cache with the processor. Their mapped "
     "objects are snooped."},
    {"waCSRUncachable", nullptr, kNoMidThreadPreemption},
    {"waModifyVFEStateAfterGPGPUPreemption", nullptr, kEarlyStepping},
    {"waDisablePerCtxtPreemptionGranularityControl", nullptr, kEarlyStepping},
    {"waForcePcBbFullCfgRestore", nullptr, kNoCounters},
    {"waReportPerfCountUseGlobalContextID", nullptr, kNoCounters},
    {"waMsaa8xTileYDepthPitchAlignment", nullptr, kNoSuchSurface},
    {"waLosslessCompressionSurfaceStride", nullptr, kNoSuchSurface},
    {"waCompressedResourceRequiresConstVA21", nullptr, kNoSuchSurface},
    {"waFbcLinearSurfaceStride", nullptr, kNoSuchSurface},
    {"waEncryptedEdramOnlyPartials", nullptr, kNoSuchSurface},
    {"waDisableEdramForDisplayRT", nullptr, kNoSuchSurface},
    {"wa4kAlignUVOffsetNV12LinearSurface", nullptr, kNoSuchSurface},

    // Mesa's validator, by its groups of checks.
    {"sources_not_null", "null-source",
     "no source is null"},
    {"invalid_values", "channel-group",
     "the first channel is a multiple of the execution size"},
    {"send_restrictions: registers", "message-registers",
     "payloads are directly addressed general registers; also 0732"},
    {"send_restrictions: split payloads", "split-payloads-overlap",
     "the two payloads are apart"},
    {"operand_types: packed bytes", "packed-byte-destination",
     "only a raw move writes packed bytes"},
    {"operand_types: 64-bit and narrow types", "no-direct-conversion",
     "64-bit types do not convert to or from bytes and halves"},
    {"operand_types: byte sources", "byte-source-of-qword",
     "nor does a byte feed a 64-bit result"},
    {"operand_types: halves and integers", "half-integer-conversion",
     "the destination is strided and aligned by a dword"},
    {"operand_types: conversions to half", "mixed-float-stride",
     "the halves are packed, or all in even or odd words"},
    {"operand_types: destination alignment", "narrowing-destination",
     "a narrower destination is aligned as the sources"},
    {"operand_types: destination stride", "narrowing-stride",
     "its stride is the ratio of the sizes"},
    {"region_parameters: width", "width-exceeds-execution-size",
     "the width is at most the execution size"},
    {"region_parameters: one row", "vertical-stride-of-one-row",
     "the vertical stride is width times stride"},
    {"region_parameters: width 1", "stride-with-width-one",
     "the stride is 0"},
    {"region_parameters: scalars", "scalar-region",
     "a scalar is <0;1,0>"},
    {"region_parameters: rows", "row-crosses-registers",
     "only the vertical stride crosses registers"},
    {"region_parameters: destination", "destination-stride-zero",
     "its stride is not 0"},
    {"mixed_float_mode: sources", "mixed-float-source",
     "none is indirect or an accumulator"},
    {"mixed_float_mode: float destination", "mixed-float-execution-size",
     "it has at most 8 channels"},
    {"mixed_float_mode: packed destination", "mixed-float-packed-half",
     "it is one aligned oword"},
    {"mixed_float_mode: math", "mixed-float-math",
     "halves are strided"},
    {"region_alignment_rules", "operand-spans-three-registers",
     "an operand lies in two registers"},
    {"vector_immediate_restrictions: alignment", "vector-immediate",
     "the destination is aligned to 16 bytes"},
    {"vector_immediate_restrictions: stride", "vector-immediate-stride",
     "it is strided as the elements are"},
    {"double_precision_data_types: operands", "low-power-wide-operand",
     "on Apollo and Gemini Lake, they are direct general registers"},
    {"double_precision_data_types: dependencies", "low-power-wide-dependency",
     "there, dependencies are checked"},
    {"instruction_restrictions: mul operands", "multiply-operands",
     "the dword is in src0"},
    {"instruction_restrictions: mul flags", "multiply-flags",
     "a dword multiply has no saturation or condition"},
    {"instruction_restrictions: conditions", "condition-needed",
     "cmp has a condition, and sel has one or a predicate"},
    {"instruction_restrictions: logic", "logic-modifier",
     "a logic instruction has no absolute value"},
    {"instruction_restrictions: division; 0270", "no-source-modifier",
     "an integer division has no source modifier"},
    {"instruction_restrictions: accumulators, csel, bfi2, and the o, r and u conditions", nullptr,
     "The compiler emits none of them."},
    {"Align16 regions, and replicated 64-bit sources", nullptr,
     "Only the encoder uses Align16, for three-source instructions, and it refuses what that "
     "cannot express. The compiler gives them no 64-bit scalar."},

    // Mesa's generator and its iris driver, where they differ from the above.
    {"Integer division and half math at SIMD8", "math-execution-size",
     "these run on 8 channels at most"},
    {"Shuffles of 64-bit values on Apollo and Gemini Lake", "low-power-wide-operand",
     "they move dwords"},
    {"Wa_220160235: a nop before the endif of an else", nullptr,
     "The compiler emits no else."},
    {"Broadwell's mad of halves", "half-mad-region", "on Gen8, its sources are whole registers"},
    {"region_alignment_rules on Gen8", "uneven-region", "a destination splits evenly"},
    {"Wa_1606682166; Intel's driver too", "state-prefetch",
     "on Gen11, a descriptor prefetches no samplers or binding table entries"},
    {"A last halt, after discards", nullptr, kGraphicsOnly},
    {"A stall with each invalidation of the sampler", "stall-with-texture-invalidation",
     "the PIPE_CONTROL has its stall bit"},
    {"Gemini Lake's barrier mode", nullptr, kNoSwitch},
    {"WaClearCCStatePriorPipelineSelect; 0642", nullptr, kNoSwitch},
    {"A null PIPE_CONTROL before invalidating the vertex cache", nullptr, kGraphicsOnly},

    // The manual alone.
    {"0236, WaAdditionalMovWhenSrc1ModOnMulMach", "multiply-high-modifier",
     "mul and mach take no modifier on src1"},
    {"0240 and 0243", "media-state-flush",
     "MEDIA_STATE_FLUSH follows each walker"},
    {"0290", "render-target-flush",
     "a render target flush comes before a change of pipeline or base addresses"},
    {"0234, 0237, 0261, 0263 and 0266", nullptr, kNoMidThreadPreemption},
    {"0265, WaDisableNoSrcDepSetBeforeEOTSend", nullptr,
     "The encoder never sets NoSrcDepSet."},
    {"0671", nullptr,
     "No conversion is in Align16."},
    {"0743, WaDisableIndirectDataAndFlushGPGPUWalker", nullptr,
     "There is one URB entry, and no MEDIA_CURBE_LOAD."},
};
// clang-format on

}  // namespace

std::span<const Workaround> AllWorkarounds() { return kWorkarounds; }

std::optional<isa::Violation> FindMissingWorkaround(Before before, In next) {
  for (const Workaround& workaround : kWorkarounds) {
    if (workaround.is_broken != nullptr && workaround.is_broken(before, next)) {
      return isa::Violation{workaround.rule, workaround.text};
    }
  }
  return std::nullopt;
}

// Intel's compiler lets a send follow. Mesa counts a null destination too.
bool NeedsGapAfterMath(const GenInfo& gen, In previous, In next) {
  if (!gen.faults.write_after_division) return false;
  if (previous.math != isa::MathFunction::kFdiv && previous.math != isa::MathFunction::kPow) {
    return false;
  }
  const isa::Format format = isa::Describe(next.opcode).format;
  if (format != isa::Format::kBasic && format != isa::Format::kThreeSource) return false;
  const int elements = (next.execution_size - 1) * next.dst.region.stride + 1;
  return next.dst.byte_offset + elements * isa::SizeBytes(next.dst.type) > isa::kRegisterBytes;
}

bool NeedsNoPreempt(const GenInfo& gen, In in) {
  return gen.faults.preempted_send_from_r2 && isa::IsSend(in.opcode) && in.src[0].number == 2;
}

bool NeedsClearAddresses(const GenInfo& gen, In in) {
  return gen.faults.stale_address_register &&
         in.src[0].region.vertical_stride == isa::Region::kAddressPerRow;
}

bool NeedsClearNotification(const GenInfo& gen, In in) {
  return gen.faults.stale_notification && IsBarrier(in);
}

void CodeSoFar::Append(In in) {
  previous = in;
  has_cleared_addresses |= in == kClearAddresses;
  if (isa::Describe(in.opcode).has_jip) is_fenced = false;
  const std::optional<Message> message = MessageOf(in);
  if (!message || message->surface != kLocalMemory) return;
  const bool writes = message->write || message->kind == MessageKind::kAtomic;
  writes_local_memory |= writes;
  is_fenced = message->kind == MessageKind::kFence || (is_fenced && !writes);
}

}  // namespace cruller::hardware
