// A compiled program and the kernel ABI. The enumerators' numbers are part of the program format.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "backend/program/image_types.h"
#include "backend/program/target.h"

namespace cruller::program {

enum class ArgumentKind : uint8_t {
  kValue = 0,
  kGlobal = 1,
  kConstant = 2,
  kLocal = 3,
  kImage = 4,
  kSampler = 5,
  kPipe = 6,
  kQueue = 7,
};

enum class Access : uint8_t { kNone = 0, kRead = 1, kWrite = 2, kReadWrite = 3 };

// What a kernel may do to some memory. Without better knowledge, it may do anything.
struct Effects {
  bool reads = true;
  bool writes = true;

  bool operator==(const Effects&) const = default;
};

// One parameter, as the source declares it.
struct Argument {
  ArgumentKind kind = ArgumentKind::kValue;
  uint32_t size_bytes = 0;       // kValue.
  uint32_t alignment_bytes = 0;  // kLocal: what the pointer needs.
  Geometry geometry = {};        // kImage.
  Access access = {};            // kImage and kPipe.
  bool is_depth = false;         // kImage.
  bool is_const = false;
  bool is_restrict = false;
  bool is_volatile = false;
  std::string name;
  std::string type_name;
  Effects effects;  // kGlobal, kConstant, kImage and kPipe.

  bool operator==(const Argument&) const = default;
};

// What the driver puts in a slot of the argument block, and what `Slot::index` selects.
enum class SlotKind : uint8_t {
  // By argument.
  kValue = 0,         // The argument's bytes.
  kAddress = 1,       // u64: of a buffer, a pipe or an image view, else 0; or a queue's number.
  kLocalOffset = 2,   // u32: from the start of local memory; never below `local_bytes`.
  kSamplerBits = 3,   // u32: `Sampler::Bits`.
  kImageExtentX = 4,  // u32: texels or layers along a coordinate; 1 if the geometry lacks it.
  kImageExtentY = 5,  // u32.
  kImageExtentZ = 6,  // u32.
  kImageChannelOrder = 7,  // u32.
  kImageChannelType = 8,   // u32.
  kImageRowPitch = 9,      // u32: bytes, of an image view.
  kImageGeometry = 10,     // u32: `Geometry`, for a raw binding.
  // By dimension, 0 to 2.
  kGlobalOffset = 16,       // u64.
  kGlobalSize = 17,         // u64.
  kGroupCount = 18,         // u32.
  kLocalSize = 19,          // u32: of the groups in this launch.
  kEnqueuedLocalSize = 20,  // u32: differs at the edge of a non-uniform range.
  kGroupOffset = 21,        // u32: added to the hardware's group ID when a range is split.
  // One each.
  kWorkDimensions = 32,  // u32.
  kProgramData = 33,     // u64: the address of the device's copy of `Program::data`.
  kPrintfBuffer = 34,    // u64.
  kEnqueueLog = 35,      // u64.
  // PTX only.
  kTextureObject = 48,  // u64, by index in `Kernel::pairs`.
  kSurfaceObject = 49,  // u64, by index in `Kernel::images`; 0 for an image view.
};

// A kernel reads its arguments, declared and hidden, from one block of bytes: Gen's cross-thread
// data, or PTX's only parameter. Only what the code reads has a slot.
struct Slot {
  SlotKind kind = SlotKind::kValue;
  uint32_t index = 0;
  uint32_t offset_bytes = 0;
  uint32_t size_bytes = 0;

  bool operator==(const Slot&) const = default;
};

// One way in which the code uses an image argument. On Gen its index is the binding table index.
struct ImageBinding {
  uint32_t argument = 0;
  Access access = Access::kRead;  // kRead or kWrite: a read_write image has a binding for each.
  // If not 0, the code sees each row as blocks of 1, 2, 4, 8 or 16 bytes whatever the format, and x
  // counts blocks. A block is never smaller than a texel. A row's partial last block ends in
  // padding on Gen, and is out of range on PTX. The image may have any geometry, whatever the
  // argument declares, but is never a view.
  uint32_t raw_block_bytes = 0;

  bool operator==(const ImageBinding&) const = default;
};

// A sampler that the code uses. On Gen its index is the sampler state index.
struct SamplerBinding {
  bool is_literal = false;
  uint32_t value = 0;  // `Sampler::Bits` of a literal, else the argument's index.

  bool operator==(const SamplerBinding&) const = default;
};

// An image and a sampler that are used together, as indices into the kernel's bindings.
struct ImageSamplerPair {
  uint32_t image = 0;
  uint32_t sampler = 0;

  bool operator==(const ImageSamplerPair&) const = default;
};

// A Gen thread starts with the hardware's header in r0. From r1 follow its lanes' local IDs, as
// 16-bit words in whole registers for x, y and z in turn, and then the argument block.
inline constexpr uint32_t kGenLocalIdRegister = 1;
constexpr uint32_t GenRegistersPerLocalId(uint32_t simd_width) { return simd_width > 16 ? 2 : 1; }
constexpr uint32_t GenArgumentRegister(uint32_t simd_width) {
  return kGenLocalIdRegister + 3 * GenRegistersPerLocalId(simd_width);
}

// The source of the machine code from `code_offset_bytes` up to the next entry's.
struct SourceLine {
  uint32_t code_offset_bytes = 0;
  uint32_t file = 0;  // An index in `Kernel::source_files`.
  uint32_t line = 0;  // 0 for code that has no line.

  bool operator==(const SourceLine&) const = default;
};

// For the messages of checked mode.
struct Variable {
  std::string name;
  uint64_t offset_bytes = 0;  // In local memory.
  uint64_t size_bytes = 0;

  bool operator==(const Variable&) const = default;
};

// Stands for the program's data where an argument's index is expected.
inline constexpr uint32_t kProgramDataBuffer = UINT32_MAX;

// A Gen kernel with bound buffers reaches them by 32-bit offsets, and counts work-items in 32 bits.
// Its code is for the launches that keep within these limits. Each such buffer starts at the
// argument's address, which is a multiple of 16.
inline constexpr uint64_t kMaxBoundBufferBytes = 1 << 30;
inline constexpr uint64_t kMaxShortGroupCount = 1 << 21;  // Along an axis.
inline constexpr uint64_t kMaxShortGlobalId = 1 << 29;
inline constexpr uint32_t kMaxGenGroupSize = 256;

// The code for all other launches, and for checks. It has 64-bit addresses, and keeps each lane's
// private memory in one piece.
struct GeneralCode {
  std::string code;
  uint32_t simd_width = 0;  // The kernel's own, if it uses sub-groups.
  uint32_t spill_bytes = 0;
  std::vector<SourceLine> lines;

  bool operator==(const GeneralCode&) const = default;
};

struct Kernel {
  std::string name;
  std::string attributes;  // As CL_KERNEL_ATTRIBUTES reports them.
  std::vector<Argument> arguments;
  std::array<uint32_t, 3> required_group_size = {};  // All 0 if the source requires none.
  uint32_t required_sub_group_size = 0;              // Likewise.
  bool requires_uniform_groups = true;
  // Only kernels enqueue it. Its arguments are the block's bytes, and then local memory. On PTX
  // its groups are launched as one row.
  bool is_block = false;

  std::vector<Slot> slots;
  uint32_t argument_block_bytes = 0;
  std::vector<ImageBinding> images;
  std::vector<SamplerBinding> samplers;
  std::vector<ImageSamplerPair> pairs;

  uint32_t local_bytes = 0;    // The kernel's own local variables, from offset 0.
  uint32_t private_bytes = 0;  // For each work-item.
  bool uses_barrier = false;
  Effects variable_effects;  // On the program-scope variables.
  // Through pointers that it loads from memory or makes from integers, which may lead anywhere in
  // shared virtual memory.
  Effects indirect_effects;

  // Gen machine code without padding, or a PTX module whose one entry is `kPtxEntryName`.
  std::string code;
  uint32_t simd_width = 0;     // 8, 16 or 32 on Gen, 32 on PTX.
  uint32_t scratch_bytes = 0;  // Gen: private memory and spills, for each thread.
  uint32_t spill_bytes = 0;    // Gen: the spills' part of that.
  uint32_t register_count = 0;

  // Gen, under -g. The lines are in the order of the code.
  std::vector<std::string> source_files;
  std::vector<SourceLine> lines;
  std::vector<std::string> source_texts;  // By file, under -gembed-source.

  // Gen. The arguments that the code takes from the binding table, after the images.
  std::vector<uint32_t> bound_buffers;
  GeneralCode general;  // Empty if there are none.

  // Gen, under -cruller-check.
  bool is_checked = false;
  std::vector<Variable> local_variables;

  bool operator==(const Kernel&) const = default;
};

inline constexpr char kPtxEntryName[] = "cruller_kernel";

enum class ProgramKind : uint8_t { kObject = 0, kLibrary = 1, kExecutable = 2 };

// The printf buffer starts with this header, and records follow it. A record is a u32 index into
// `Program::printf_formats`, then each argument's elements, packed, with the argument padded to a
// multiple of 4 bytes. A call claims its record by adding to `used_bytes`, and writes it only if it
// fits. The driver zeroes the buffer, and indices start at 1, so a 0 ends the records.
struct PrintfHeader {
  uint32_t used_bytes;      // Not counting this header.
  uint32_t capacity_bytes;  // Likewise.
};

struct PrintfArgument {
  bool is_float = false;
  uint32_t element_bytes = 0;
  uint32_t element_count = 0;  // 0 for a string literal, which takes no room in the record.
  std::string literal;

  bool operator==(const PrintfArgument&) const = default;
};

struct PrintfFormat {
  std::string text;
  std::vector<PrintfArgument> arguments;

  bool operator==(const PrintfFormat&) const = default;
};

struct Program {
  Target target = Target::kGen9;
  ProgramKind kind = ProgramKind::kExecutable;
  std::string portable_ir;  // spir64 bitcode from before lowering; empty after --strip-ir.
  bool has_argument_info = false;

  // The rest is filled only in an executable. It is a cache of what the IR compiles to, and is used
  // only if there is no IR or the driver has the compiler that made it.
  std::string compiler_id;          // That compiler's build ID; empty if there is no IR.
  uint32_t forced_simd_width = 0;   // -cruller-simd-width, or 0.
  uint32_t compute_capability = 0;  // PTX: 10 * major + minor. 0 suits every GPU.
  std::vector<Kernel> kernels;
  std::string data;  // Program-scope constants and variables, as initialised.
  // Offsets in `data` of u64 values to which the loader adds the data's device address.
  std::vector<uint64_t> data_pointers;
  uint64_t variable_bytes = 0;               // The writable part of `data`.
  std::vector<PrintfFormat> printf_formats;  // Record index i is element i - 1.
  std::vector<Variable> checked_variables;   // Those that a `VariableNote` names.

  bool operator==(const Program&) const = default;
};

}  // namespace cruller::program
