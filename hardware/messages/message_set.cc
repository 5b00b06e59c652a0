// The forms of message that a generation lacks.
#include "hardware/messages/message_set.h"

namespace cruller::hardware {

const char* MessageSet::WhyNot(const Message& m) const {
  using enum MessageKind;
  const bool is_stateless =
      !m.a64 && (m.surface == kStateless || m.surface == kStatelessNonCoherent);
  if (m.a64 && m.lanes > most_a64_lanes) return "a message with 64-bit addresses has 8 lanes";
  if (!has_float_atomics && m.kind == kAtomic && m.atomic >= AtomicOperation::kFloatMax) {
    return "the generation has no atomics of floats";
  }
  if (!has_headerless_forms && !m.header &&
      (is_stateless || m.kind == kTyped || m.kind == kTypedAtomic)) {
    return "typed and 32-bit stateless messages need a header";
  }
  if (!has_stateless_bytes && is_stateless && m.kind == kByteScattered) {
    return "a byte-scattered message takes no 32-bit stateless address";
  }
  if (!has_lod_zero && m.kind == kSampler &&
      (m.sampler_operation == SamplerOperation::kSampleLodZero ||
       m.sampler_operation == SamplerOperation::kLoadLodZero)) {
    return "the generation has no sample_lz or ld_lz";
  }
  return nullptr;
}

}  // namespace cruller::hardware
