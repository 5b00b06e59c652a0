// The machine IR: Gen instructions at the kernel's full width, on variables in place of registers.
//
// It is in SSA form until LeaveSsa, in that a variable gets its value in one place. A payload or a
// 64-bit value may take several instructions to write, and nothing else reads it until they are
// done.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "backend/gen/mir/control_flow.h"
#include "hardware/devices/gen_info.h"
#include "hardware/isa/instruction.h"
#include "hardware/messages/message.h"

namespace cruller::gen {

using isa::Condition;
using isa::kRegisterBytes;
using isa::Opcode;
using isa::SizeBytes;
using isa::Type;

using VariableId = uint32_t;

inline constexpr int kFlagCount = 4;

// A scalar of 4 or 8 bytes, or a run of whole registers.
struct Variable {
  uint32_t size_bytes = 0;
  // If 2, 4 or 8, it is rows with that many bytes for each lane, written only under the lane's
  // mask. Halves are packed. Narrow integers lie in the low end of 4 bytes, and the rest is junk.
  uint8_t lane_bytes = 0;
  bool is_phi = false;              // Written on each edge into a block.
  uint32_t fixed_register = kNone;  // Where the thread's payload has it.

  bool is_scalar() const { return size_bytes < kRegisterBytes; }
  uint32_t registers() const { return (size_bytes + kRegisterBytes - 1) / kRegisterBytes; }

  bool operator==(const Variable&) const = default;
};

struct Operand {
  enum class Kind : uint8_t { kNull, kVariable, kImmediate };

  Kind kind = Kind::kNull;
  Type type = Type::kUD;
  uint8_t stride_bytes = 0;  // From lane to lane.
  bool negate = false;
  bool absolute = false;
  uint16_t block_bytes = 0;  // If not 0, the operand is that many bytes and has no lanes.
  uint32_t offset_bytes = 0;
  VariableId variable = 0;
  uint64_t bits = 0;  // Of an immediate.

  bool is_variable() const { return kind == Kind::kVariable; }
  bool is_immediate() const { return kind == Kind::kImmediate; }
  bool is_uniform() const { return stride_bytes == 0; }
  bool has_modifier() const { return negate || absolute; }
  int type_bytes() const { return SizeBytes(type); }

  // The bytes of each lane's element from `byte` on, as another type.
  Operand As(Type view, int byte = 0) const;
  Operand FromLane(int lane) const;
  Operand Negated() const;
  // `count` whole registers, from the `first` after this operand's start.
  Operand Registers(int first, int count) const;

  bool operator==(const Operand&) const = default;
};

using Operands = absl::InlinedVector<Operand, 3>;

Operand Literal(Type type, uint64_t bits);
// An immediate's value, extended as its type says.
int64_t IntegerValue(const Operand& immediate);
Type IntegerType(int bytes, bool is_signed);

// Where code comes from, under -g. Line 0 is nowhere.
struct Origin {
  uint32_t file = 0;  // An index in program::Kernel::source_files.
  uint32_t line = 0;

  bool operator==(const Origin&) const = default;
};

struct Instruction {
  enum class Kind : uint8_t {
    kAlu,
    kSend,       // One or two payloads. A barrier or a fence includes the wait for it.
    kPhi,        // A source for each predecessor; a null one is undefined.
    kUndefined,  // Starts its destination's life, and is no code.
    // Correctly rounded. They overwrite `flag` and their last source, a block of workspace.
    kExactDivide,
    kExactSquareRoot,
    kSpillBytes,  // Writes the final size of the spill area.
    kShuffle,     // Reads dwords of its first source, a block, at the byte offsets in its second.
    kBallot,      // A cmp of the running lanes, whose flag goes to a scalar.
  };

  Kind kind = Kind::kAlu;
  Opcode opcode = Opcode::kMov;
  isa::MathFunction math = isa::MathFunction::kNone;
  uint8_t lanes = 1;
  uint8_t first_lane = 0;
  bool no_mask = false;
  bool partial = false;  // What the destination's registers held before is still needed.
  bool saturate = false;

  // A flag lives within one block.
  Condition condition = Condition::kNone;
  bool predicated = false;
  bool invert_predicate = false;
  uint8_t flag = 0;

  Operand dst;
  Operands sources;
  hardware::Message message;
  Origin origin;

  bool Is(Opcode alu_opcode) const { return kind == Kind::kAlu && opcode == alu_opcode; }
  // The low half of a product of dwords is `mul`, and the high half is `mach`.
  bool multiplies_dwords() const {
    return Is(Opcode::kMach) || (Is(Opcode::kMul) && !isa::IsFloat(dst.type) &&
                                 sources[0].type_bytes() == 4 && sources[1].type_bytes() == 4);
  }
  bool is_exact() const { return kind == Kind::kExactDivide || kind == Kind::kExactSquareRoot; }
  bool writes_flag() const {
    return is_exact() || (condition != Condition::kNone && opcode != Opcode::kSel);
  }
  // A mov that does nothing but convert its source.
  bool is_move() const {
    return Is(Opcode::kMov) && !predicated && !saturate && condition == Condition::kNone;
  }
  // A mov that leaves the bits as they are.
  bool is_copy() const;
  bool has_side_effects() const;
  // The thread stands still until it is answered, so nothing may move across it.
  bool waits() const;
};

inline constexpr int kExactWorkspaceRegisters = 8;

struct Block {
  std::vector<Instruction> instructions;
  // The condition of the branch at its end, if it has two successors.
  uint8_t flag = 0;
  bool invert_flag = false;
  Origin branch_origin;
};

// The kinds of memory between which messages need no order.
enum class MemoryKind : uint8_t { kGlobal, kLocal, kScratch };
inline constexpr int kMemoryKindCount = 3;
MemoryKind MemoryOf(const hardware::Message& message);

// Each variable's byte offset in the register file, or kNone if it is unused.
using Assignment = std::vector<uint32_t>;

struct Function {
  // r0, which stays in place to the thread's end.
  static constexpr VariableId kThreadHeader = 0;

  uint32_t simd_width = 8;
  const hardware::GenInfo* gen = &hardware::kGen9;
  std::vector<Variable> variables = {{.size_bytes = kRegisterBytes, .fixed_register = 0}};
  ControlFlow flow;
  std::vector<Block> blocks;  // By BlockId. The last one ends the thread.
  uint32_t spill_bytes = 0;
  Assignment assignment;  // Empty until registers are allocated.

  VariableId Add(const Variable& variable);
  // A flag has 16 bits. A wider thread uses them in pairs, by the number of the first.
  int flag_words() const { return simd_width > 16 ? 2 : 1; }
  // Where 64-bit integers are emulated, selection leaves this flag to the emulation.
  uint8_t last_flag() const { return kFlagCount - flag_words(); }
  // Where a variable operand starts in the register file, in bytes.
  uint32_t AddressOf(const Operand& operand) const {
    return assignment[operand.variable] + operand.offset_bytes;
  }
};

// The bytes from an operand's first to its last.
uint32_t SpanBytes(const Instruction& instruction, const Operand& operand);

// The registers of its variable that an operand touches. A scalar counts as one.
struct RegisterSpan {
  uint32_t first = 0;
  uint32_t count = 0;

  bool operator==(const RegisterSpan&) const = default;
};
RegisterSpan SpanOf(const Instruction& instruction, const Operand& operand);

// How many lanes each of the machine instructions that make up an ALU instruction has.
int LanesPerPiece(const Instruction& instruction);

// Whether the destination may be written before all of `source` is read.
bool MayClobber(const Function& function, const Instruction& instruction, const Operand& source);

}  // namespace cruller::gen
