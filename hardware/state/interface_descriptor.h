// INTERFACE_DESCRIPTOR_DATA: a kernel, its state and the shape of its thread groups.
#pragma once

#include <bit>
#include <cstdint>

#include "hardware/layout.h"

namespace cruller::hardware {

// The offsets are from the instruction, dynamic state and surface state base addresses. The two
// prefetch counts are hints: of samplers in fours, and of binding table entries.
#define CRULLER_FIELDS(F)                                  \
  F(uint64_t, kernel_offset, Address(0, 6))                \
  F(bool, software_exception, Bit(2, 7))                   \
  F(bool, mask_stack_exception, Bit(2, 11))                \
  F(bool, illegal_opcode_exception, Bit(2, 13))            \
  F(bool, alternate_floating_point, Bit(2, 16))            \
  F(bool, high_priority, Bit(2, 17))                       \
  F(bool, single_program_flow, Bit(2, 18))                 \
  F(bool, denormals_set_by_kernel, Bit(2, 19))             \
  F(bool, threads_never_yield, Bit(2, 20))                 \
  F(uint32_t, sampler_prefetch_count, Bits(3, 4, 2))       \
  F(uint32_t, sampler_state_offset, Aligned(3, 31, 5))     \
  F(uint32_t, binding_table_prefetch_count, Bits(4, 4, 0)) \
  F(uint32_t, binding_table_offset, Aligned(4, 15, 5))     \
  F(uint32_t, constant_read_offset, Bits(5, 15, 0))        \
  F(uint32_t, per_thread_registers, Bits(5, 31, 16))       \
  F(uint32_t, threads_per_group, Bits(6, 9, 0))            \
  F(bool, global_barrier, Bit(6, 15))                      \
  F(uint32_t, local_memory_code, Bits(6, 20, 16))          \
  F(bool, barrier, Bit(6, 21))                             \
  F(uint32_t, rounding_mode, Bits(6, 23, 22))              \
  F(uint32_t, cross_thread_registers, Bits(7, 7, 0))
CRULLER_LAYOUT(InterfaceDescriptor, "INTERFACE_DESCRIPTOR_DATA", 8, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

inline constexpr uint32_t kInterfaceDescriptorAlignmentBytes = 64;
inline constexpr uint32_t kKernelAlignmentBytes = 64;
inline constexpr uint32_t kInstructionPrefetchBytes = 512;  // Past a kernel's end.
inline constexpr uint32_t kPayloadRegisterBytes = 32;
inline constexpr uint32_t kMaxCrossThreadRegisters = 127;
inline constexpr uint32_t kMaxBindingTableEntries = 240;  // Higher indices have special meanings.
inline constexpr uint32_t kMaxSamplers = 256;  // Past 16, a message's header must offset the table.
inline constexpr uint32_t kMaxLocalMemoryBytes = 64 * 1024;

// A group has no shared local memory, or a power of two from `smallest_bytes`.
struct LocalMemoryCodes {
  uint32_t smallest_bytes = 1024;
  bool is_logarithm = true;  // Otherwise the code counts units of the smallest size.

  constexpr uint32_t CodeOf(uint32_t size_bytes) const {
    if (size_bytes == 0) return 0;
    const uint32_t doublings = std::bit_width((size_bytes - 1) / smallest_bytes);
    return is_logarithm ? doublings + 1 : 1u << doublings;
  }
  constexpr uint64_t BytesOf(uint32_t code) const {
    return is_logarithm && code != 0 ? uint64_t{smallest_bytes} << (code - 1)
                                     : uint64_t{smallest_bytes} * code;
  }
  constexpr bool IsValid(uint32_t code) const {
    return BytesOf(code) <= kMaxLocalMemoryBytes && CodeOf(BytesOf(code)) == code;
  }
};

}  // namespace cruller::hardware
