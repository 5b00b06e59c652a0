// The registers that a batch may load or store.
#pragma once

#include <cstdint>

#include "hardware/layout.h"

namespace cruller::hardware {

// 64 bits, of which 36 count.
inline constexpr uint32_t kTimestampRegister = 0x2358;
inline constexpr uint32_t kTimestampBits = 36;
// 32 bits that count only while the context runs.
inline constexpr uint32_t kContextTimestampRegister = 0x23A8;

// The 16 operands of MI_MATH, of 64 bits each.
constexpr uint32_t GeneralPurposeRegister(uint32_t index) { return 0x2600 + 8 * index; }

// L3SQCREG4. Linux owns its other bits. Intel's driver sets this one while a kernel samples what it
// has itself written (WaDisableLSQCROPERFforOCL).
inline constexpr uint32_t kL3SequencerRegister = 0xB118;
inline constexpr uint32_t kL3ReadOnlyPerformanceDisable = 1u << 27;

// CS_DEBUG_MODE2, CACHE_MODE_1, GT_MODE and Gemini Lake's SLICE_COMMON_ECO_CHICKEN1, which Mesa
// sets to tune the 3D pipeline and to share barriers with it.
inline constexpr uint32_t kDrawTuningRegisters[] = {0x20D8, 0x7004, 0x7008, 0x731C};

// How L3 is partitioned, in ways.
inline constexpr uint32_t kL3ControlRegister = 0x7034;
#define CRULLER_FIELDS(F)                       \
  F(bool, local_memory, Bit(0, 0))              \
  F(uint32_t, urb_ways, Bits(0, 7, 1))          \
  F(bool, gpgpu_credit_mode, Bit(0, 8))         \
  F(bool, no_hang_on_error, Bit(0, 9))          \
  F(bool, full_ways, Bit(0, 10))                \
  F(uint32_t, read_only_ways, Bits(0, 17, 11))  \
  F(uint32_t, data_cache_ways, Bits(0, 24, 18)) \
  F(uint32_t, shared_ways, Bits(0, 31, 25))
CRULLER_LAYOUT(L3Control, "L3CNTLREG", 1, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

enum class Preemption : uint8_t { kMidThread = 0, kThreadGroup = 1, kCommand = 2 };

// A field takes effect only where its mask is set.
inline constexpr uint32_t kPreemptionControlRegister = 0x2580;
#define CRULLER_FIELDS(F)                       \
  F(bool, object_level_replay, Bit(0, 0))       \
  F(Preemption, preemption, Bits(0, 2, 1))      \
  F(bool, object_level_replay_mask, Bit(0, 16)) \
  F(uint32_t, preemption_mask, Bits(0, 18, 17))
CRULLER_LAYOUT(PreemptionControl, "CS_CHICKEN1", 1, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS
inline constexpr uint32_t kWholePreemptionMask = 3;

inline constexpr uint32_t kThreadArbitrationRegister = 0xE404;
#define CRULLER_FIELDS(F) F(bool, round_robin, Bit(0, 8))
CRULLER_LAYOUT(ThreadArbitration, "DEBUG_CONTROL_2", 1, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

// Gen11's ROW_CHICKEN4 takes the place of that register.
inline constexpr uint32_t kRowArbitrationRegister = 0xE48C;
#define CRULLER_FIELDS(F)         \
  F(bool, round_robin, Bit(0, 2)) \
  F(bool, round_robin_after_stall, Bit(0, 3)) F(uint32_t, policy_mask, Bits(0, 19, 18))
CRULLER_LAYOUT(RowArbitration, "ROW_CHICKEN4", 1, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

// Where Gen8 would yield, had Linux ever asked it to.
inline constexpr uint32_t kUnusedPreemptionRegister = 0x2248;

// Whether stateless accesses are kept coherent with the processor while a kernel runs.
inline constexpr uint32_t kDataPortModeRegister = 0xE5F4;
#define CRULLER_FIELDS(F) \
  F(bool, force_non_coherent, Bit(0, 4)) F(bool, force_non_coherent_mask, Bit(0, 20))
CRULLER_LAYOUT(DataPortMode, "HDC_MODE", 1, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

struct RegisterValue {
  uint32_t offset;
  uint32_t value;
};

}  // namespace cruller::hardware
