// The parts of the core that need no device.
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "driver/core/error.h"
#include "driver/core/memory/coherence.h"
#include "driver/core/memory/poison.h"
#include "driver/core/memory/transfer.h"
#include "driver/core/queue/launch.h"
#include "driver/core/queue/printf.h"

namespace cruller::core {
namespace {

using program::PrintfArgument;

TEST(Poison, AgreesWithAModelOfEachByte) {
  std::mt19937 random;
  const auto below = [&](uint64_t bound) { return random() % bound; };
  std::vector<bool> model(1024);
  Poison poison;
  for (int step = 0; step < 3000; ++step) {
    Footprint box = {below(64), {below(8), 1 + below(3), 1 + below(3)}};
    box.row_pitch_bytes = box.region.width_bytes + below(2);
    box.slice_pitch_bytes = box.row_pitch_bytes * box.region.rows + below(2);
    const bool adds = below(3) == 0;
    bool was_poisoned = false;
    for (uint64_t z = 0; z < box.region.slices; ++z) {
      for (uint64_t y = 0; y < box.region.rows; ++y) {
        const uint64_t row = box.offset_bytes + y * box.row_pitch_bytes + z * box.slice_pitch_bytes;
        for (uint64_t byte = row; byte < row + box.region.width_bytes; ++byte) {
          was_poisoned |= model[byte];
          model[byte] = adds;
        }
      }
    }
    ASSERT_EQ(poison.Find(box).ok(), !was_poisoned) << step;
    adds ? poison.Add(box, absl::AbortedError("a fault")) : poison.Remove(box);
  }
}

TEST(CoherenceMap, AgreesWithAModelOfEachByte) {
  constexpr size_t kBytes = 24, kDevices = 3;
  std::mt19937 random(1);
  CoherenceMap coherence;
  std::vector<unsigned> holders(kBytes, ~0u);
  for (int step = 0; step < 2000; ++step) {
    const size_t device = random() % kDevices, begin = random() % kBytes;
    const ByteRange range = {begin, begin + 1 + random() % (kBytes - begin)};
    for (const CoherenceMap::Stale& stale : coherence.FindStale(device, range)) {
      ASSERT_TRUE(stale.range.begin >= range.begin && stale.range.end <= range.end);
      for (size_t at = stale.range.begin; at < stale.range.end; ++at) {
        ASSERT_TRUE(holders[at] >> stale.holder & 1);
        ASSERT_FALSE(holders[at] >> device & 1);
        holders[at] |= 1 << device;
      }
      coherence.NoteCopied(device, stale.range);
    }
    const bool writes = random() % 2;
    if (writes) coherence.NoteWritten(device, range);
    for (size_t at = range.begin; at < range.end; ++at) {
      ASSERT_TRUE(holders[at] >> device & 1);
      if (writes) holders[at] = 1 << device;
    }
  }
}

TEST(HostBox, EveryRowHasEndsThatMayShareALine) {
  alignas(64) static std::byte memory[4096];
  const auto shares = [](size_t start, uint64_t row_pitch, uint64_t slice_pitch,
                         blit::Region region) {
    return SharesLinesWithGaps({memory + start, row_pitch, slice_pitch}, region, 64);
  };
  EXPECT_TRUE(shares(0, 96, 0, {64, 3, 1}));  // Though the whole starts and ends on lines.
  EXPECT_TRUE(shares(0, 128, 0, {60, 3, 1}));
  EXPECT_TRUE(shares(4, 128, 0, {64, 3, 1}));
  EXPECT_TRUE(shares(0, 64, 160, {64, 2, 3}));
  EXPECT_FALSE(shares(0, 128, 512, {64, 3, 2}));
  EXPECT_FALSE(shares(4, 60, 180, {60, 3, 2}));  // It has no gaps.
}

TEST(ChooseGroupSize, FillsAGroupWithDivisors) {
  constexpr GroupSize kExtent = {1024, 1024, 64};
  EXPECT_EQ(ChooseGroupSize({1 << 20, 1, 1}, {1024}, kExtent), (GroupSize{256, 1, 1}));
  EXPECT_EQ(ChooseGroupSize({1 << 20, 1, 1}, {64}, kExtent), (GroupSize{64, 1, 1}));
  EXPECT_EQ(ChooseGroupSize({1920, 1080, 1}, {256}, kExtent), (GroupSize{32, 8, 1}));
  EXPECT_EQ(ChooseGroupSize({1021, 512, 1}, {256}, kExtent), (GroupSize{1, 256, 1}));
  EXPECT_EQ(ChooseGroupSize({1, 1, 4096}, {256}, kExtent), (GroupSize{1, 1, 64}));
  constexpr hal::KernelLimits kLight = {.max_group_size = 1024, .bulk_group_size = 512};
  EXPECT_EQ(ChooseGroupSize({2048, 1024, 1}, kLight, kExtent), (GroupSize{32, 16, 1}));
  EXPECT_EQ(ChooseGroupSize({1 << 14, 1, 1}, kLight, kExtent), (GroupSize{256, 1, 1}));
}

TEST(Errors, ExceptionsAndDeviceFailuresBecomeCodes) {
  EXPECT_EQ(ToErrorCode(Error(CL_INVALID_VALUE)), CL_INVALID_VALUE);
  EXPECT_EQ(ToErrorCode(absl::AbortedError("hang")), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(ToErrorCode(CatchExceptions([]() -> absl::Status { throw std::bad_alloc(); })),
            CL_OUT_OF_HOST_MEMORY);
}

// The text of one record with one argument.
template <typename T>
std::string Print(const std::string& text, std::vector<T> elements, bool is_float = false) {
  const PrintfArgument argument = {is_float, sizeof(T), static_cast<uint32_t>(elements.size())};
  const program::PrintfFormat format = {text, {argument}};
  std::vector<std::byte> record(256);
  record[0] = std::byte{1};
  std::memcpy(&record[4], elements.data(), elements.size() * sizeof(T));
  std::string printed;
  DecodePrintf({&format, 1}, record, [&](std::string_view piece) { printed += piece; });
  return printed;
}

TEST(Printf, FollowsFlagsLengthsAndVectors) {
  EXPECT_EQ(Print<int32_t>("[%-5d] 100%%", {-7}), "[-7   ] 100%");
  EXPECT_EQ(Print<int32_t>("%#x", {-1}), "0xffffffff");
  EXPECT_EQ(Print<int32_t>("%hhd", {0x180}), "-128");
  EXPECT_EQ(Print<int32_t>("%3c", {'a'}), "  a");
  EXPECT_EQ(Print<int64_t>("%lu", {-1}), "18446744073709551615");
  EXPECT_EQ(Print<int8_t>("%v3hhu", {1, -1, 3}), "1,255,3");
  EXPECT_EQ(Print<float>("%5.1v2hlf", {1.5f, -2}, true), "  1.5, -2.0");
  EXPECT_EQ(Print<double>("%a", {0.75}, true), "0x1.8p-1");
  EXPECT_EQ(Print<uint16_t>("%v4hg", {0x3E00, 0x0001, 0xFC00, 0x7E00}, true),
            "1.5,5.96046e-08,-inf,nan");
}

TEST(Printf, LeavesWhatItCannotConvert) {
  for (const char* text : {"%n", "%s", "%f", "%*d", "%99999999d", "%", "%v"}) {
    EXPECT_EQ(Print<int32_t>(text, {1}), text);
  }
  EXPECT_EQ(Print<int32_t>("%d %d", {1}), "1 %d");
}

TEST(Printf, StopsAtARecordThatIsCutOrUnknown) {
  const program::PrintfFormat format = {"%s%d", {{.literal = "n="}, {false, 4, 1}}};
  for (const std::vector<uint32_t>& words : {std::vector{1u, 5u, 1u}, {1u, 5u, 2u, 6u}}) {
    std::string printed;
    EXPECT_FALSE(DecodePrintf({&format, 1}, std::as_bytes(std::span(words)),
                              [&](std::string_view piece) { printed += piece; }));
    EXPECT_EQ(printed, "n=5");
  }
}

}  // namespace
}  // namespace cruller::core
