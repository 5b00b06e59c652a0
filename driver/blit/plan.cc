#include "driver/blit/plan.h"

#include <algorithm>

#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::blit {
namespace {

constexpr uint64_t kBlockBytes = kernels::kBlockBytes;

// The largest share of a blit that one group and one work-item take.
struct Shape {
  uint32_t group_width;
  uint32_t group_items;
  uint32_t block_steps = 1;
  uint32_t steps = 1;
  // Groups start at multiples of these in the destination.
  uint32_t alignment_bytes = kBlockBytes;
  uint32_t alignment_rows = 1;

  bool loops() const { return steps > 1; }
};

// A Gen thread is costly to start, and so loops. Its lanes follow the destination's memory, to
// write whole cache lines: along a row, or down a Y tile's column, which is one block by 32 rows.
constexpr Shape kGenLinear = {
    .group_width = 16, .group_items = 16, .block_steps = 256, .steps = 256, .alignment_bytes = 64};
constexpr Shape kGenTiled = {
    .group_width = 1, .group_items = 32, .block_steps = 16, .steps = 16, .alignment_rows = 32};
static_assert(kGenLinear.group_width * kBlockBytes % kernels::kMaxPatternBytes == 0,
              "a work-item fills all its blocks of a row with the same bytes");
// A tile's cache line spans four rows, so four threads read it side by side. Each writes a page of
// its row before it moves down.
constexpr Shape kGenFromTiled = {
    .group_width = 16, .group_items = 64, .block_steps = 16, .steps = 128, .alignment_bytes = 64};
// On NVIDIA one block for each work-item is fastest, and the kernels have no loop. A warp that
// stores to an array should cover several rows of its tiles, which are 64 bytes by 8 rows.
constexpr Shape kPtxLinear = {.group_width = 256, .group_items = 256, .alignment_bytes = 128};
constexpr Shape kPtxTiled = {
    .group_width = 4, .group_items = 256, .alignment_bytes = 64, .alignment_rows = 8};
constexpr Shape kPtxMixed = {
    .group_width = 16, .group_items = 256, .alignment_bytes = 64, .alignment_rows = 8};

// A work-item that loops takes enough steps to pay for setting up its loop, and takes more only
// once there are enough groups to keep the device busy.
constexpr uint64_t kLeastSteps = 4;
constexpr uint64_t kEnoughGroups = 64;
// The lanes of a Gen thread, which cost the same whether they have work or not.
constexpr uint64_t kGenLanes = 16;
constexpr uint64_t kNarrowGroupItems = 128;
constexpr uint64_t kNarrowSteps = 16;

bool IsTiled(const Side& side) {
  if (!side.image) return false;
  const program::Geometry geometry = side.image->description().geometry;
  return geometry != program::Geometry::k1d && geometry != program::Geometry::k1dArray;
}

Shape ChooseShape(program::Target target, const Step& step, const Region& region) {
  if (Describe(target).code == program::CodeKind::kPtx) {
    if (!step.source.image && !step.destination.image) return kPtxLinear;
    return step.source.buffer.memory || step.destination.buffer.memory ? kPtxMixed : kPtxTiled;
  }
  if (IsTiled(step.destination) && region.rows >= kGenTiled.group_items / 4) return kGenTiled;
  return IsTiled(step.source) ? kGenFromTiled : kGenLinear;
}

// Treats rows and slices that follow one another in both buffers as one, for longer rows.
void Flatten(Side& source, Side& destination, Region& region) {
  if (source.image || destination.image) return;
  const auto both = [&](auto predicate) {
    return (!source.buffer.memory || predicate(source.place)) && predicate(destination.place);
  };
  for (int pass = 0; pass < 2; ++pass) {
    if (region.rows == 1 ||
        both([&](auto& place) { return place.row_pitch_bytes == region.width_bytes; })) {
      region = {region.width_bytes * region.rows, region.slices, 1};
      for (Side* side : {&source, &destination}) {
        side->place.row_pitch_bytes = side->place.slice_pitch_bytes;
      }
    }
  }
}

// The OR of the pitches that the region steps by. An image has none.
uint64_t PitchBits(const Side& side, const Region& region) {
  return (region.rows > 1 ? side.place.row_pitch_bytes : 0) |
         (region.slices > 1 ? side.place.slice_pitch_bytes : 0);
}

// The OR of every offset at which one of the side's rows starts.
uint64_t RowStartBits(const Side& side, const Region& region) {
  if (!side.buffer.memory) return side.place.x_bytes;
  return (side.buffer.memory->device_address() + side.buffer.offset_bytes) |
         PitchBits(side, region);
}

uint32_t Alignment(uint64_t bits) {
  bits |= kBlockBytes;
  return bits & -bits;
}

void ChooseGrains(Step& step, const Region& region) {
  uint64_t all_bits = region.width_bytes;
  uint64_t image_bits = region.width_bytes;
  for (const Side* side : {&step.source, &step.destination}) {
    const uint64_t bits = RowStartBits(*side, region) | side->access_bytes;
    all_bits |= bits;
    if (side->image) image_bits |= bits;
  }
  const uint32_t alignment = Alignment(all_bits);
  const uint32_t buffer_grain = alignment == kBlockBytes ? kBlockBytes : alignment >= 4 ? 4 : 1;
  step.source_grain_bytes = step.source.image ? Alignment(image_bits) : buffer_grain;
  step.destination_grain_bytes = step.destination.image ? Alignment(image_bits) : buffer_grain;
  // A pattern that divides the grain is the same in every block and part.
  if (const uint32_t pattern_bytes = step.source.pattern_bytes; pattern_bytes > alignment) {
    step.source_grain_bytes = kernels::kMaxPatternBytes;
  } else if (pattern_bytes != 0) {
    step.source_grain_bytes = kBlockBytes;
    step.destination_grain_bytes = std::max(step.destination_grain_bytes, pattern_bytes);
  }
}

// A block is moved whole if it ends within the box, and within the source image's last whole block.
uint32_t BlockLimit(const Step& step, uint64_t width_bytes) {
  const Side& source = step.source;
  if ((source.access_bytes | step.destination.access_bytes) % kBlockBytes != 0) return 0;
  int64_t end_bytes = width_bytes;
  if (source.image) {
    const hal::ImageDescription& image = source.image->description();
    const int64_t whole_bytes =
        AlignDown(image.extent[0] * image.format.texel_bytes(), kBlockBytes);
    end_bytes = std::min(end_bytes, whole_bytes - source.place.x_bytes);
  }
  return std::max<int64_t>(end_bytes - (kBlockBytes - 1), 0);
}

// No one margin aligns all the rows of a buffer whose pitches are not aligned.
uint32_t MarginBytes(const Side& destination, const Region& region, const Shape& shape) {
  if (PitchBits(destination, region) % shape.alignment_bytes != 0) return 0;
  return AlignDown(RowStartBits(destination, region) % shape.alignment_bytes, kBlockBytes);
}

uint64_t ChooseSteps(uint64_t groups, uint64_t most_steps) {
  return std::min(std::max(groups / kEnoughGroups, kLeastSteps), most_steps);
}

// The fewest steps, up to `most_steps`, with which no more work-items are needed to do `count`.
uint64_t EvenSteps(uint64_t count, uint64_t most_steps) {
  return CeilDiv(count, CeilDiv(count, most_steps));
}

// Whole blocks save less in a short row than it costs to find them. A small box that has only whole
// blocks gains more from full threads than from lanes that follow its memory.
bool IsNarrow(const Step& step, const Region& region) {
  constexpr uint64_t kManyParts = 3 * kBlockBytes;
  constexpr uint64_t kSmallBytes = 16 << 10;
  if (region.width_bytes < kManyParts) return true;
  return region.rows > 1 && step.source_grain_bytes == kBlockBytes &&
         step.destination_grain_bytes == kBlockBytes &&
         region.width_bytes < kManyParts * kBlockBytes &&
         region.width_bytes * region.rows * region.slices <= kSmallBytes;
}

// A group spans the box, with a work-item for each part of a row.
void ChooseNarrowRange(Step& step, const Region& region) {
  const uint64_t parts = region.width_bytes / step.destination_grain_bytes;
  const uint64_t items = AlignUp(parts * CeilDiv(region.rows, kLeastSteps), kGenLanes);
  const uint64_t group_rows = std::min(region.rows, std::min(items, kNarrowGroupItems) / parts);
  const uint64_t bands = CeilDiv(region.rows, group_rows);
  const uint64_t row_steps = EvenSteps(bands, ChooseSteps(bands * region.slices, kNarrowSteps));
  step.walk = {.width_bytes = int(region.width_bytes),
               .rows = uint32_t(region.rows),
               .row_steps = int(row_steps)};
  step.group_size = {uint32_t(parts), uint32_t(group_rows), 1};
  step.global_size = {parts, CeilDiv(bands, row_steps) * group_rows, region.slices};
}

void ChooseBlockRange(Step& step, const Region& region, const Shape& shape) {
  // In a box of few tiles, a margin would add more steps than it aligns.
  const bool is_tall = !shape.loops() || region.rows >= kLeastSteps * shape.alignment_rows;
  const uint32_t margin_bytes = MarginBytes(step.destination, region, shape);
  const uint32_t margin_rows = is_tall ? step.destination.place.y % shape.alignment_rows : 0;
  const uint64_t rows = margin_rows + region.rows;
  // A row may start up to a block, less a grain, past a boundary.
  const uint64_t blocks = CeilDiv(
      margin_bytes + region.width_bytes + kBlockBytes - step.destination_grain_bytes, kBlockBytes);
  // Lanes that no row needs take more of a row's blocks, and of the parts at its ends.
  const uint64_t group_width =
      std::max(std::min<uint64_t>(blocks, shape.group_width), shape.loops() ? kGenLanes / rows : 0);
  const uint64_t group_rows = std::min(rows, shape.group_items / group_width);
  const uint64_t columns = CeilDiv(blocks, group_width);
  const uint64_t bands = CeilDiv(rows, group_rows);

  const uint64_t steps = ChooseSteps(columns * bands * region.slices, shape.steps);
  uint64_t block_steps = std::min({columns, steps, uint64_t{shape.block_steps}});
  // The greatest number stays, since it suits the pages.
  if (block_steps < shape.block_steps) block_steps = EvenSteps(columns, block_steps);
  const uint64_t row_steps = EvenSteps(bands, steps / block_steps);

  step.walk = {.width_bytes = int(region.width_bytes),
               .block_limit_bytes = BlockLimit(step, region.width_bytes),
               .rows = uint32_t(region.rows),
               .block_steps = int(block_steps),
               .row_steps = int(row_steps),
               .margin_bytes = int(margin_bytes),
               .margin_rows = int(margin_rows)};
  step.group_size = {uint32_t(group_width), uint32_t(group_rows), 1};
  step.global_size = {CeilDiv(columns, block_steps) * group_width,
                      CeilDiv(bands, row_steps) * group_rows, region.slices};
}

void ChooseRange(Step& step, const Region& region, const Shape& shape) {
  if (!shape.loops()) return ChooseBlockRange(step, region, shape);
  const bool is_narrow = IsNarrow(step, region);
  if (!step.source.image && !step.destination.image && region.rows * region.slices == 1) {
    step.loop = Loop::kOneRow;
  } else if (is_narrow) {
    step.loop = Loop::kNarrow;
  }
  is_narrow ? ChooseNarrowRange(step, region) : ChooseBlockRange(step, region, shape);
}

Side Advance(Side side, const hal::Size3& by) {
  kernels::Place& place = side.place;
  if (side.image) {
    place.x_bytes += by[0];
    place.y += by[1];
    place.z += by[2];
  } else if (side.buffer.memory) {
    side.buffer.offset_bytes +=
        by[0] + by[1] * place.row_pitch_bytes + by[2] * place.slice_pitch_bytes;
  }
  return side;
}

}  // namespace

Side ToSide(const Box& box) {
  if (const auto* linear = std::get_if<LinearBox>(&box)) {
    return {.buffer = linear->start, .place = {linear->row_pitch_bytes, linear->slice_pitch_bytes}};
  }
  const auto& [image, origin] = std::get<ImageBox>(box);
  const hal::ImageDescription& description = image->description();
  const Side whole = description.is_linear_view()
                         ? Side{.buffer = description.view,
                                .place = {.row_pitch_bytes = description.view_row_pitch_bytes}}
                         : Side{.image = image};
  return Advance(whole, {origin[0] * description.format.texel_bytes(), origin[1], origin[2]});
}

absl::Status Plan(program::Target target, Side source, Side destination, Region region,
                  absl::FunctionRef<absl::Status(const Step&)> visit, uint64_t max_step_bytes) {
  if (region.width_bytes == 0 || region.rows == 0 || region.slices == 0) return absl::OkStatus();
  Flatten(source, destination, region);

  // A row costs at least a block, however short it is.
  const uint64_t width_bytes = std::min(region.width_bytes, max_step_bytes);
  const uint64_t max_rows = max_step_bytes / AlignUp(width_bytes, kBlockBytes);
  const bool has_long_pitch =
      (source.place.row_pitch_bytes | destination.place.row_pitch_bytes) > UINT32_MAX;
  const uint64_t rows = has_long_pitch ? 1 : std::min(region.rows, max_rows);
  const uint64_t slices = max_rows / rows;
  for (uint64_t z = 0; z < region.slices; z += slices) {
    for (uint64_t y = 0; y < region.rows; y += rows) {
      for (uint64_t x = 0; x < region.width_bytes; x += width_bytes) {
        const Region part = {std::min(width_bytes, region.width_bytes - x),
                             std::min(rows, region.rows - y), std::min(slices, region.slices - z)};
        Step step = {Advance(source, {x, y, z}), Advance(destination, {x, y, z})};
        ChooseGrains(step, part);
        ChooseRange(step, part, ChooseShape(target, step, part));
        RETURN_IF_ERROR(visit(step));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace cruller::blit
