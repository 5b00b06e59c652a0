// Splits a block as Intel's compiler does: a buffer's into 128 bytes, and an image's into columns
// of 32.
#include "backend/gen/select/block_messages.h"

#include <algorithm>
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

std::vector<Transfer> Plan(Builder& builder, BlockShape shape, const Operand& address, bool write) {
  const int width = builder.function().simd_width;
  const int row_bytes = width * shape.element_bytes;
  const int rows = std::min(shape.rows, kMostBufferBytes / row_bytes);
  std::vector<Transfer> transfers;
  for (int row = 0; row < shape.rows; row += rows) {
    const Operand start =
        row == 0 ? address : builder.Compute(kAdd, kQ, {address, Literal(kQ, row * row_bytes)});
    transfers.push_back({{shape.element_bytes, row, rows, 0, width},
                         BlockMessage(rows * row_bytes, write),
                         BlockHeader(builder, start)});
  }
  return transfers;
}

std::vector<Transfer> Plan(Builder& builder, BlockShape shape, const SurfacePlace& place,
                           bool write) {
  const int width = builder.function().simd_width;
  const int lanes = std::min(width, kMostColumnBytes / shape.element_bytes);
  std::vector<Transfer> transfers;
  for (int lane = 0; lane < width; lane += lanes) {
    const Piece piece = {shape.element_bytes, 0, shape.rows, lane, lanes};
    const Operand x_bytes =
        lane == 0
            ? place.x_bytes
            : builder.Compute(kAdd, kD, {place.x_bytes, Literal(kD, lane * shape.element_bytes)});
    const Operand block_header = builder.NewBlock(1);
    builder.EmitRegister(kMov, block_header, {Literal(kUD, 0)});
    for (const auto& [dword, value] :
         {std::pair{header::kMediaXBytesDword, x_bytes},
          {header::kMediaYDword, place.y},
          {header::kMediaSizeDword, Literal(kD, MediaSize(piece.row_bytes(), piece.rows))}}) {
      builder.Emit(kMov, FieldOf(block_header.variable, dword, kD), {value}).partial = true;
    }
    transfers.push_back({piece,
                         {.kind = MessageKind::kMediaBlock,
                          .write = write,
                          .header = true,
                          .surface = static_cast<uint8_t>(place.surface),
                          .block_bytes = static_cast<uint16_t>(piece.registers() * kRegisterBytes)},
                         block_header});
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

Operands Read(Builder& builder, BlockShape shape, std::span<const Transfer> transfers) {
  const int width = builder.function().simd_width;
  Operands rows(shape.rows);
  for (const auto& [piece, message, block_header] : transfers) {
    const Operand response = builder.NewBlock(piece.registers());
    Send(builder, message, response, {block_header});
    for (int i = 0; i < piece.rows; ++i) {
      Operand& row = rows[piece.first_row + i];
      if (piece.lanes == width && piece.element_bytes == 4) {
        row = piece.Row(response, i);
        continue;
      }
      if (piece.first_lane == 0) row = builder.NewValue(kUD, false);
      piece.Move(builder, row.FromLane(piece.first_lane), piece.Row(response, i));
    }
  }
  return rows;
}

void Write(Builder& builder, const Operands& rows, std::span<const Transfer> transfers) {
  const int width = builder.function().simd_width;
  for (const auto& [piece, message, block_header] : transfers) {
    const bool holds_values = piece.lanes == width && piece.element_bytes == 4;
    const Operand payload = builder.NewBlock(piece.registers(), holds_values ? 4 : 0);
    for (int i = 0; i < piece.rows; ++i) {
      const Operand dst = piece.Row(payload, i);
      piece.Move(builder, dst, rows[piece.first_row + i].As(dst.type).FromLane(piece.first_lane))
          .partial = dst.offset_bytes % kRegisterBytes != 0;
    }
    Send(builder, message, {}, {block_header, payload});
  }
}

}  // namespace

Message BlockMessage(int bytes, bool write) {
  return {.kind = MessageKind::kBlock,
          .write = write,
          .a64 = true,
          .header = true,
          .surface = hardware::kStateless,
          .block_bytes = static_cast<uint16_t>(bytes),
          .unaligned = !write};
}

Operand BlockHeader(Builder& builder, const Operand& address) {
  const Operand block_header = builder.NewBlock(1);
  builder.Emit(kMov, FieldOf(block_header.variable, header::kA64AddressDword, kQ), {address});
  return block_header;
}

Operands ReadBlock(Builder& builder, BlockShape shape, const Operand& address) {
  return Read(builder, shape, Plan(builder, shape, address, /*write=*/false));
}

void WriteBlock(Builder& builder, BlockShape shape, const Operand& address, const Operands& rows) {
  Write(builder, rows, Plan(builder, shape, address, /*write=*/true));
}

Operands ReadBlock(Builder& builder, BlockShape shape, const SurfacePlace& place) {
  return Read(builder, shape, Plan(builder, shape, place, /*write=*/false));
}

void WriteBlock(Builder& builder, BlockShape shape, const SurfacePlace& place,
                const Operands& rows) {
  Write(builder, rows, Plan(builder, shape, place, /*write=*/true));
}

}  // namespace cruller::gen
