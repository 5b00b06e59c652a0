// Splits a block as Intel's compiler does: a buffer's into 128 bytes, and an image's into columns
// of 32.
#include "backend/gen/select/block_messages.h"

#include <algorithm>
#include <bit>
#include <span>

#include "support/arithmetic.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using hardware::Message;
using hardware::MessageKind;
namespace header = hardware::header;

constexpr int kMostBufferBytes = 128;
constexpr int kMostColumnBytes = 32;
constexpr int kMostColumnArea = 256;

constexpr uint32_t MediaSize(uint32_t width_bytes, uint32_t height) {
  return (height - 1) << 16 | (width_bytes - 1);
}
static_assert(header::MediaWidthBytes(MediaSize(32, 8)) == 32);
static_assert(header::MediaHeight(MediaSize(32, 8)) == 8);

// The rows and lanes that one message moves. Its registers hold them without gaps.
struct Piece {
  int element_bytes;
  int first_row;
  int rows;
  int first_lane;
  int lanes;

  int row_bytes() const { return lanes * element_bytes; }
  int registers() const { return CeilDiv(rows * row_bytes(), kRegisterBytes); }
  Operand Row(const Operand& block, int row) const {
    return {.kind = Operand::Kind::kVariable,
            .type = IntegerType(element_bytes, false),
            .stride_bytes = static_cast<uint8_t>(element_bytes),
            .offset_bytes = static_cast<uint32_t>(row * row_bytes()),
            .variable = block.variable};
  }
  Instruction& Move(Builder& builder, const Operand& dst, const Operand& source) const {
    Instruction& move = builder.Emit(kMov, dst, {source});
    move.first_lane = first_lane;
    move.lanes = lanes;
    return move;
  }
};

struct Transfer {
  Piece piece;
  Message message;
  Operand header;
};

Operand Plus(Builder& builder, Type type, const Operand& start, int offset) {
  return offset == 0 ? start : builder.Compute(kAdd, type, {start, Literal(type, offset)});
}

std::vector<Transfer> Plan(Builder& builder, BlockShape shape, const BufferPlace& place,
                           bool write) {
  const int width = builder.function().simd_width;
  const int lanes = std::min(width, kMostBufferBytes / shape.element_bytes);
  const int rows = std::min(shape.rows, kMostBufferBytes / (lanes * shape.element_bytes));
  std::vector<Transfer> transfers;
  for (int row = 0; row < shape.rows; row += rows) {
    for (int lane = 0; lane < width; lane += lanes) {
      const Piece piece = {shape.element_bytes, row, rows, lane, lanes};
      const Message message = BlockMessage(place.surface, rows * piece.row_bytes(), write);
      const Operand address = Plus(builder, message.a64 ? kQ : kD, place.address,
                                   (row * width + lane) * shape.element_bytes);
      transfers.push_back({piece, message, BlockHeader(builder, message, address)});
    }
  }
  return transfers;
}

Transfer MediaTransfer(Builder& builder, const Piece& piece, const SurfacePlace& place,
                       bool write) {
  const Operand block_header = builder.NewBlock(1);
  builder.EmitRegister(kMov, block_header, {Literal(kUD, 0)});
  for (const auto& [dword, value] :
       {std::pair{header::kMediaXBytesDword, place.x_bytes},
        {header::kMediaYDword, place.y},
        {header::kMediaSizeDword, Literal(kD, MediaSize(place.width_bytes, place.height))}}) {
    builder.Emit(kMov, FieldOf(block_header.variable, dword, kD), {value}).partial = true;
  }
  const int bytes = std::bit_ceil<unsigned>(place.width_bytes) * place.height;
  return {piece,
          {.kind = MessageKind::kMediaBlock,
           .write = write,
           .header = true,
           .surface = static_cast<uint8_t>(place.surface),
           .block_bytes = static_cast<uint16_t>(AlignUp(bytes, kRegisterBytes))},
          block_header};
}

// A rectangle that is wider than a column moves a register at a time.
std::vector<Transfer> PlanWide(Builder& builder, BlockShape shape, const SurfacePlace& place,
                               bool write) {
  const int width = builder.function().simd_width;
  const int step = std::min(kMostColumnBytes / shape.element_bytes, width * shape.rows);
  const int row_elements = place.width_bytes / shape.element_bytes;
  std::vector<Transfer> transfers;
  for (int i = 0; i < std::min(width * shape.rows, row_elements * place.height); i += step) {
    const Piece piece = {shape.element_bytes, i / width, CeilDiv(step, width), i % width,
                         std::min(step, width)};
    transfers.push_back(MediaTransfer(
        builder, piece,
        {place.surface, Plus(builder, kD, place.x_bytes, i % row_elements * shape.element_bytes),
         Plus(builder, kD, place.y, i / row_elements), step * shape.element_bytes, 1},
        write));
  }
  return transfers;
}

std::vector<Transfer> Plan(Builder& builder, BlockShape shape, SurfacePlace place, bool write) {
  const int width = builder.function().simd_width;
  if (place.width_bytes > kMostColumnBytes) return PlanWide(builder, shape, place, write);
  if (place.width_bytes != 0) {
    // What the elements have no room for is left out.
    const Piece piece = {shape.element_bytes, 0, shape.rows, 0, width};
    const int bytes = piece.rows * piece.row_bytes();
    place.width_bytes = std::min(place.width_bytes, bytes);
    place.height = std::min<int>(place.height, bytes / std::bit_ceil<unsigned>(place.width_bytes));
    return {MediaTransfer(builder, piece, place, write)};
  }
  const int lanes = std::min(width, kMostColumnBytes / shape.element_bytes);
  const int rows = std::min(shape.rows, kMostColumnArea / (lanes * shape.element_bytes));
  std::vector<Transfer> transfers;
  for (int row = 0; row < shape.rows; row += rows) {
    for (int lane = 0; lane < width; lane += lanes) {
      const Piece piece = {shape.element_bytes, row, rows, lane, lanes};
      transfers.push_back(MediaTransfer(
          builder, piece,
          {place.surface, Plus(builder, kD, place.x_bytes, lane * shape.element_bytes),
           Plus(builder, kD, place.y, row), piece.row_bytes(), rows},
          write));
    }
  }
  return transfers;
}

void Send(Builder& builder, const Message& message, const Operand& response, Operands payloads) {
  builder.Append({.kind = Instruction::Kind::kSend,
                  .lanes = 8,
                  .no_mask = true,
                  .dst = response,
                  .sources = std::move(payloads),
                  .message = message});
}

int RegistersOf(const Message& message) {
  return CeilDiv<int>(message.block_bytes, kRegisterBytes);
}

Operands Read(Builder& builder, BlockShape shape, std::span<const Transfer> transfers) {
  const int width = builder.function().simd_width;
  Operands rows(shape.rows, Literal(kD, 0));
  for (const auto& [piece, message, block_header] : transfers) {
    const Operand response = builder.NewBlock(piece.registers());
    const int filled = RegistersOf(message);
    Send(builder, message, response.Registers(0, filled), {block_header});
    if (filled < piece.registers()) {
      builder.Undefine(response.Registers(filled, piece.registers() - filled));
    }
    for (int i = 0; i < piece.rows; ++i) {
      Operand& row = rows[piece.first_row + i];
      if (piece.lanes == width && piece.element_bytes >= 4) {
        row = piece.Row(response, i);
        continue;
      }
      if (piece.first_lane == 0)
        row = builder.NewValue(piece.element_bytes == 8 ? kUQ : kUD, false);
      piece.Move(builder, row.FromLane(piece.first_lane), piece.Row(response, i));
    }
  }
  return rows;
}

void Write(Builder& builder, const Operands& rows, std::span<const Transfer> transfers) {
  const int width = builder.function().simd_width;
  for (const auto& [piece, message, block_header] : transfers) {
    const bool holds_values =
        piece.lanes == width && piece.element_bytes > 1 && piece.row_bytes() >= kRegisterBytes;
    const Operand payload =
        builder.NewBlock(piece.registers(), holds_values ? piece.element_bytes : 0);
    for (int i = 0; i < piece.rows; ++i) {
      const Operand dst = piece.Row(payload, i);
      Operand row = rows[piece.first_row + i];
      if (row.is_immediate() && piece.element_bytes == 1)
        row = builder.Compute(kMov, kD, {row.As(kD)});
      piece.Move(builder, dst, row.As(dst.type).FromLane(piece.first_lane)).partial =
          dst.offset_bytes % kRegisterBytes != 0;
    }
    Send(builder, message, {},
         builder.SplitPayload(block_header, payload.Registers(0, RegistersOf(message))));
  }
}

}  // namespace

Message BlockMessage(uint8_t surface, int bytes, bool write) {
  return {.kind = MessageKind::kBlock,
          .write = write,
          .a64 = surface == hardware::kStateless,
          .header = true,
          .surface = surface,
          .block_bytes = static_cast<uint16_t>(bytes),
          .unaligned = !write};
}

Operand BlockHeader(Builder& builder, const Message& message, const Operand& address) {
  const Operand block_header = builder.NewBlock(1);
  const Operand offset = FieldOf(block_header.variable, header::kOffsetDword);
  if (message.a64) {
    builder.Emit(kMov, FieldOf(block_header.variable, header::kA64AddressDword, kQ), {address});
  } else if (message.unaligned) {
    builder.Emit(kMov, offset, {address.As(kUD)});
  } else {
    builder.Emit(kShr, offset,
                 {address.As(kUD), Literal(kD, std::countr_zero<unsigned>(hardware::kOwordBytes))});
  }
  return block_header;
}

Operands ReadBlock(Builder& builder, BlockShape shape, const BufferPlace& place) {
  return Read(builder, shape, Plan(builder, shape, place, /*write=*/false));
}

void WriteBlock(Builder& builder, BlockShape shape, const BufferPlace& place,
                const Operands& rows) {
  Write(builder, rows, Plan(builder, shape, place, /*write=*/true));
}

Operands ReadBlock(Builder& builder, BlockShape shape, const SurfacePlace& place) {
  return Read(builder, shape, Plan(builder, shape, place, /*write=*/false));
}

void WriteBlock(Builder& builder, BlockShape shape, const SurfacePlace& place,
                const Operands& rows) {
  Write(builder, rows, Plan(builder, shape, place, /*write=*/true));
}

}  // namespace cruller::gen
