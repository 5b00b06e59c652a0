// The commands of the render command streamer that compute work uses.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "hardware/layout.h"

namespace cruller::hardware {

// A command's first dword holds its type, its opcodes and, unless it is alone, its length less two.
inline constexpr uint32_t kCommandTypeShift = 29;
inline constexpr uint32_t kMiOpcodeShift = 23;
inline constexpr uint32_t kRenderOpcodeShift = 16;

enum class CommandPipeline : uint8_t { kCommon = 0, kSingleDword = 1, kMedia = 2, k3d = 3 };

constexpr uint32_t MiOpcode(uint32_t opcode) { return opcode << kMiOpcodeShift; }
constexpr uint32_t RenderOpcode(CommandPipeline pipeline, uint32_t opcode, uint32_t sub_opcode) {
  return 3u << kCommandTypeShift | uint32_t(pipeline) << 27 | opcode << 24 |
         sub_opcode << kRenderOpcodeShift;
}

// The bits that tell commands apart: `switch (OpcodeOf(dword))` has `case OpcodeOf(T::kHeader)`.
constexpr uint32_t OpcodeOf(uint32_t header) {
  const uint32_t shift = header >> kCommandTypeShift == 0 ? kMiOpcodeShift : kRenderOpcodeShift;
  return header >> shift << shift;
}

// The length that a command's first dword gives.
uint32_t CommandDwords(uint32_t header);

// The layout of the command that starts with `header`, or null if it is none of those below.
const Layout* FindCommand(uint32_t header);
std::span<const Layout* const> AllCommands();

#define CRULLER_COMMAND(Name, manual_name, dwords, opcode)                            \
  CRULLER_LAYOUT(Name, manual_name, dwords, (opcode) | (dwords > 1 ? dwords - 2 : 0), \
                 CRULLER_FIELDS)

#define CRULLER_FIELDS(F)                     \
  F(uint32_t, identification, Bits(0, 21, 0)) \
  F(bool, write_identification, Bit(0, 22))
CRULLER_COMMAND(MiNoop, "MI_NOOP", 1, MiOpcode(0x00));
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F)
CRULLER_COMMAND(MiArbCheck, "MI_ARB_CHECK", 1, MiOpcode(0x05));
CRULLER_COMMAND(MiBatchBufferEnd, "MI_BATCH_BUFFER_END", 1, MiOpcode(0x0A));
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F)                \
  F(bool, per_process, Bit(0, 8))        \
  F(bool, resource_streamer, Bit(0, 10)) \
  F(bool, predicated, Bit(0, 15))        \
  F(bool, add_offset, Bit(0, 16))        \
  F(bool, second_level, Bit(0, 22))      \
  F(uint64_t, address, Address(1, 2))
CRULLER_COMMAND(MiBatchBufferStart, "MI_BATCH_BUFFER_START", 3, MiOpcode(0x31));
#undef CRULLER_FIELDS

// A longer command holds more pairs of a register and a value.
#define CRULLER_FIELDS(F)                          \
  F(uint32_t, byte_write_disables, Bits(0, 11, 8)) \
  F(uint32_t, register_offset, Aligned(1, 22, 2))  \
  F(uint32_t, value, Bits(2, 31, 0))
CRULLER_COMMAND(MiLoadRegisterImm, "MI_LOAD_REGISTER_IMM", 3, MiOpcode(0x22));
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F)                         \
  F(bool, predicated, Bit(0, 21))                 \
  F(bool, global_address, Bit(0, 22))             \
  F(uint32_t, register_offset, Aligned(1, 22, 2)) \
  F(uint64_t, address, Address(2, 2))
CRULLER_COMMAND(MiStoreRegisterMem, "MI_STORE_REGISTER_MEM", 4, MiOpcode(0x24));
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F)                       \
  F(uint32_t, source_offset, Aligned(1, 22, 2)) \
  F(uint32_t, destination_offset, Aligned(2, 22, 2))
CRULLER_COMMAND(MiLoadRegisterReg, "MI_LOAD_REGISTER_REG", 3, MiOpcode(0x2A));
#undef CRULLER_FIELDS

enum class AluOpcode : uint16_t { kLoad = 0x080, kAnd = 0x102, kOr = 0x103, kStore = 0x180 };
// Values below 16 are the general-purpose registers.
enum class AluOperand : uint16_t { kR0 = 0, kR1 = 1, kA = 0x20, kB = 0x21, kAccumulator = 0x31 };

// A program of four instructions, which is all that one operation on two registers needs.
#define CRULLER_ALU_INSTRUCTION(F, name, dword) \
  F(AluOpcode, name, Bits(dword, 31, 20))       \
  F(AluOperand, name##_to, Bits(dword, 19, 10)) \
  F(AluOperand, name##_from, Bits(dword, 9, 0))
#define CRULLER_FIELDS(F)               \
  CRULLER_ALU_INSTRUCTION(F, first, 1)  \
  CRULLER_ALU_INSTRUCTION(F, second, 2) \
  CRULLER_ALU_INSTRUCTION(F, third, 3)  \
  CRULLER_ALU_INSTRUCTION(F, fourth, 4)
CRULLER_COMMAND(MiMath, "MI_MATH", 5, MiOpcode(0x1A));
#undef CRULLER_FIELDS
#undef CRULLER_ALU_INSTRUCTION

// A command that stores a qword is one dword longer.
#define CRULLER_FIELDS(F)             \
  F(bool, store_qword, Bit(0, 21))    \
  F(bool, global_address, Bit(0, 22)) \
  F(bool, core_mode, Bit(1, 0))       \
  F(uint64_t, address, Address(1, 2)) \
  F(uint32_t, value, Bits(3, 31, 0))
CRULLER_COMMAND(MiStoreDataImm, "MI_STORE_DATA_IMM", 4, MiOpcode(0x20));
#undef CRULLER_FIELDS

enum class PostSync : uint8_t {
  kNone = 0,
  kWriteImmediate = 1,
  kWriteDepthCount = 2,
  kWriteTimestamp = 3,
};

#define CRULLER_FIELDS(F)                             \
  F(bool, depth_cache_flush, Bit(1, 0))               \
  F(bool, pixel_scoreboard_stall, Bit(1, 1))          \
  F(bool, state_cache_invalidate, Bit(1, 2))          \
  F(bool, constant_cache_invalidate, Bit(1, 3))       \
  F(bool, vertex_cache_invalidate, Bit(1, 4))         \
  F(bool, data_cache_flush, Bit(1, 5))                \
  F(bool, pipe_control_flush, Bit(1, 7))              \
  F(bool, notify, Bit(1, 8))                          \
  F(bool, indirect_state_pointers_disable, Bit(1, 9)) \
  F(bool, texture_cache_invalidate, Bit(1, 10))       \
  F(bool, instruction_cache_invalidate, Bit(1, 11))   \
  F(bool, render_target_cache_flush, Bit(1, 12))      \
  F(bool, depth_stall, Bit(1, 13))                    \
  F(PostSync, post_sync, Bits(1, 15, 14))             \
  F(bool, media_state_clear, Bit(1, 16))              \
  F(bool, tlb_invalidate, Bit(1, 18))                 \
  F(bool, snapshot_count_reset, Bit(1, 19))           \
  F(bool, command_streamer_stall, Bit(1, 20))         \
  F(bool, store_data_index, Bit(1, 21))               \
  F(bool, post_sync_to_register, Bit(1, 23))          \
  F(bool, global_address, Bit(1, 24))                 \
  F(bool, llc_flush, Bit(1, 26))                      \
  F(bool, protected_memory_disable, Bit(1, 27))       \
  F(uint64_t, address, Address(2, 2))                 \
  F(uint64_t, immediate, Bits(4, 63, 0))
CRULLER_COMMAND(PipeControl, "PIPE_CONTROL", 6, RenderOpcode(CommandPipeline::k3d, 2, 0));
#undef CRULLER_FIELDS

enum class Pipeline : uint8_t { k3d = 0, kMedia = 1, kGpgpu = 2 };

// A field takes effect only where its mask is set.
#define CRULLER_FIELDS(F)                               \
  F(Pipeline, pipeline, Bits(0, 1, 0))                  \
  F(bool, media_sampler_clock_gate, Bit(0, 4))          \
  F(bool, media_sampler_stays_powered, Bit(0, 6))       \
  F(bool, force_media_awake, Bit(0, 5))                 \
  F(uint32_t, pipeline_mask, Bits(0, 9, 8))             \
  F(bool, media_sampler_clock_gate_mask, Bit(0, 12))    \
  F(bool, media_sampler_stays_powered_mask, Bit(0, 14)) \
  F(bool, force_media_awake_mask, Bit(0, 13))
CRULLER_COMMAND(PipelineSelect, "PIPELINE_SELECT", 1,
                RenderOpcode(CommandPipeline::kSingleDword, 1, 4));
#undef CRULLER_FIELDS
inline constexpr uint32_t kWholePipelineMask = 3;

// A base or a size changes only if its `modify` field is set. The length depends on the generation:
// a shorter command lacks the last fields, and a longer one adds bindless samplers.
#define CRULLER_FIELDS(F)                                  \
  F(bool, general_modify, Bit(1, 0))                       \
  F(uint32_t, general_mocs, Bits(1, 10, 4))                \
  F(uint64_t, general_base, Address(1, 12))                \
  F(uint32_t, stateless_mocs, Bits(3, 22, 16))             \
  F(bool, surface_modify, Bit(4, 0))                       \
  F(uint32_t, surface_mocs, Bits(4, 10, 4))                \
  F(uint64_t, surface_base, Address(4, 12))                \
  F(bool, dynamic_modify, Bit(6, 0))                       \
  F(uint32_t, dynamic_mocs, Bits(6, 10, 4))                \
  F(uint64_t, dynamic_base, Address(6, 12))                \
  F(bool, indirect_modify, Bit(8, 0))                      \
  F(uint32_t, indirect_mocs, Bits(8, 10, 4))               \
  F(uint64_t, indirect_base, Address(8, 12))               \
  F(bool, instruction_modify, Bit(10, 0))                  \
  F(uint32_t, instruction_mocs, Bits(10, 10, 4))           \
  F(uint64_t, instruction_base, Address(10, 12))           \
  F(bool, general_size_modify, Bit(12, 0))                 \
  F(uint64_t, general_size_bytes, Aligned(12, 31, 12))     \
  F(bool, dynamic_size_modify, Bit(13, 0))                 \
  F(uint64_t, dynamic_size_bytes, Aligned(13, 31, 12))     \
  F(bool, indirect_size_modify, Bit(14, 0))                \
  F(uint64_t, indirect_size_bytes, Aligned(14, 31, 12))    \
  F(bool, instruction_size_modify, Bit(15, 0))             \
  F(uint64_t, instruction_size_bytes, Aligned(15, 31, 12)) \
  F(bool, bindless_modify, Bit(16, 0))                     \
  F(uint32_t, bindless_mocs, Bits(16, 10, 4))              \
  F(uint64_t, bindless_base, Address(16, 12))              \
  F(uint32_t, bindless_size, Bits(18, 31, 12))
CRULLER_COMMAND(StateBaseAddress, "STATE_BASE_ADDRESS", 19,
                RenderOpcode(CommandPipeline::kCommon, 1, 1));
#undef CRULLER_FIELDS
inline constexpr uint64_t kMaxHeapBytes = 0xFFFFF000;

#define CRULLER_FIELDS(F) F(uint64_t, offset, Address(1, 4))
CRULLER_COMMAND(StateSip, "STATE_SIP", 3, RenderOpcode(CommandPipeline::kCommon, 1, 2));
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F) F(uint64_t, address, Address(1, 12))
CRULLER_COMMAND(GpgpuCsrBaseAddress, "GPGPU_CSR_BASE_ADDRESS", 3,
                RenderOpcode(CommandPipeline::kCommon, 1, 4));
#undef CRULLER_FIELDS

// The scratch offset is from the general state base address.
#define CRULLER_FIELDS(F)                           \
  F(uint32_t, scratch_code, Bits(1, 3, 0))          \
  F(uint32_t, stack_code, Bits(1, 7, 4))            \
  F(uint64_t, scratch_offset, Address(1, 10))       \
  F(bool, bypass_gateway, Bit(3, 6))                \
  F(bool, reset_gateway_timer, Bit(3, 7))           \
  F(uint32_t, urb_entries, Bits(3, 15, 8))          \
  F(uint32_t, max_threads, Count(3, 31, 16))        \
  F(uint32_t, slice_disable, Bits(4, 1, 0))         \
  F(uint32_t, curbe_registers, Bits(5, 15, 0))      \
  F(uint32_t, urb_entry_registers, Bits(5, 31, 16)) \
  F(uint32_t, scoreboard_mask, Bits(6, 7, 0))       \
  F(bool, scoreboard_non_stalling, Bit(6, 30))      \
  F(bool, scoreboard, Bit(6, 31))                   \
  F(uint64_t, scoreboard_deltas, Bits(7, 63, 0))
CRULLER_COMMAND(MediaVfeState, "MEDIA_VFE_STATE", 9, RenderOpcode(CommandPipeline::kMedia, 0, 0));
#undef CRULLER_FIELDS

// A thread's scratch space is a power of two, from 1 KB to 2 MB.
inline constexpr uint32_t kMaxScratchBytes = 2 << 20;
constexpr uint32_t ScratchCode(uint32_t size_bytes) {
  return size_bytes == 0 ? 0 : std::bit_width((size_bytes - 1) / 1024);
}
constexpr uint32_t ScratchBytesOf(uint32_t code) { return 1024u << code; }

// The offsets are from the dynamic state base address. The constant URB entry (CURBE) is the
// payload of a walker that has no indirect data.
#define CRULLER_FIELDS(F)                   \
  F(uint32_t, length_bytes, Bits(2, 16, 0)) \
  F(uint32_t, offset, Bits(3, 31, 0))
CRULLER_COMMAND(MediaCurbeLoad, "MEDIA_CURBE_LOAD", 4, RenderOpcode(CommandPipeline::kMedia, 0, 1));
CRULLER_COMMAND(MediaInterfaceDescriptorLoad, "MEDIA_INTERFACE_DESCRIPTOR_LOAD", 4,
                RenderOpcode(CommandPipeline::kMedia, 0, 2));
#undef CRULLER_FIELDS

#define CRULLER_FIELDS(F)                      \
  F(uint32_t, descriptor_index, Bits(1, 5, 0)) \
  F(bool, watermark_required, Bit(1, 6))       \
  F(bool, flush_to_go, Bit(1, 7))
CRULLER_COMMAND(MediaStateFlush, "MEDIA_STATE_FLUSH", 2,
                RenderOpcode(CommandPipeline::kMedia, 0, 4));
#undef CRULLER_FIELDS

enum class WalkerSimd : uint8_t { k8 = 0, k16 = 1, k32 = 2 };
constexpr WalkerSimd WalkerSimdOf(uint32_t lanes) { return WalkerSimd(lanes / 16); }
constexpr uint32_t LanesOf(WalkerSimd simd) { return 8u << uint32_t(simd); }

// The indirect data is the cross-thread data, then each thread's own; its offset is from the
// indirect object base address. Group IDs stop before `group_end`, the manual's "dimension".
#define CRULLER_FIELDS(F)                              \
  F(bool, predicated, Bit(0, 8))                       \
  F(bool, indirect_parameters, Bit(0, 10))             \
  F(uint32_t, descriptor_index, Bits(1, 5, 0))         \
  F(uint32_t, indirect_data_bytes, Bits(2, 16, 0))     \
  F(uint32_t, indirect_data_offset, Aligned(3, 31, 6)) \
  F(uint32_t, thread_width, Count(4, 5, 0))            \
  F(uint32_t, thread_height, Count(4, 13, 8))          \
  F(uint32_t, thread_depth, Count(4, 21, 16))          \
  F(WalkerSimd, simd, Bits(4, 31, 30))                 \
  F(uint32_t, group_start_x, Bits(5, 31, 0))           \
  F(uint32_t, group_end_x, Bits(7, 31, 0))             \
  F(uint32_t, group_start_y, Bits(8, 31, 0))           \
  F(uint32_t, group_end_y, Bits(10, 31, 0))            \
  F(uint32_t, group_start_z, Bits(11, 31, 0))          \
  F(uint32_t, group_end_z, Bits(12, 31, 0))            \
  F(uint32_t, right_mask, Bits(13, 31, 0))             \
  F(uint32_t, bottom_mask, Bits(14, 31, 0))
CRULLER_COMMAND(GpgpuWalker, "GPGPU_WALKER", 15, RenderOpcode(CommandPipeline::kMedia, 1, 5));
#undef CRULLER_FIELDS
inline constexpr uint32_t kIndirectDataAlignmentBytes = 64;

// A draw. Its topology is that of 3DSTATE_VF_TOPOLOGY: see draw.h.
#define CRULLER_FIELDS(F)                      \
  F(bool, predicated, Bit(0, 8))               \
  F(bool, indirect_parameters, Bit(0, 10))     \
  F(uint32_t, ignored_topology, Bits(1, 5, 0)) \
  F(bool, indexed, Bit(1, 8))                  \
  F(uint32_t, vertices, Bits(2, 31, 0))        \
  F(uint32_t, first_vertex, Bits(3, 31, 0))    \
  F(uint32_t, instances, Bits(4, 31, 0))
CRULLER_COMMAND(Primitive, "3DPRIMITIVE", 7, RenderOpcode(CommandPipeline::k3d, 3, 0));
#undef CRULLER_FIELDS

#undef CRULLER_COMMAND

}  // namespace cruller::hardware
