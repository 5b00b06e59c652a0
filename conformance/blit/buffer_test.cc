// Copies and fills of buffers, at every alignment. Each checks the untouched bytes too.
#include <gtest/gtest.h>

#include <algorithm>

#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

void Copy(ModelBuffer& source, size_t from, ModelBuffer& destination, size_t to, size_t size) {
  CHECK_CL(clEnqueueCopyBuffer(TheQueue(), source.memory, destination.memory, from, to, size, 0,
                               nullptr, nullptr));
  std::copy_n(&source.model[from], size, &destination.model[to]);
}

void Fill(ModelBuffer& buffer, const Bytes& pattern, size_t offset, size_t size) {
  CHECK_CL(clEnqueueFillBuffer(TheQueue(), buffer.memory, pattern.data(), pattern.size(), offset,
                               size, 0, nullptr, nullptr));
  CopyBox({const_cast<uint8_t*>(pattern.data()), 0, 0}, {&buffer.model[offset], pattern.size(), 0},
          {pattern.size(), size / pattern.size(), 1});
}

TEST(CopyBuffer, AtEveryPairOfOffsetsWithinABlock) {
  Random random;
  ModelBuffer source(random.Data(640));
  for (size_t from = 0; from < 16; ++from) {
    // Each copy has a stretch of the destination to itself.
    ModelBuffer destination(random.Data(16 * 2 * 640));
    for (size_t to = 0; to < 16; ++to) {
      Copy(source, from, destination, 2 * to * 640 + to, random.Between(1, 600));
      Copy(source, from, destination, (2 * to + 1) * 640 + to, 16 * random.Between(1, 37));
    }
    ASSERT_EQ(destination.Difference(), "") << "from " << from;
  }
}

TEST(CopyBuffer, OfEveryShortSizeUpToTheEndOfBothBuffers) {
  Random random;
  for (size_t size = 1; size <= 49; ++size) {
    ModelBuffer source(random.Data(size + 3));
    ModelBuffer destination(random.Data(size + 6));
    Copy(source, 3, destination, 6, size);
    ASSERT_EQ(destination.Difference(), "") << "size " << size;
  }
}

TEST(CopyBuffer, OfMegabytesInEachTier) {
  Random random;
  ModelBuffer source(random.Data(3 << 20));
  for (const size_t alignment : {16, 4, 1}) {
    ModelBuffer destination(random.Data(3 << 20));
    Copy(source, 5 * alignment, destination, 11 * alignment, (3 << 20) - 259 * alignment);
    ASSERT_EQ(destination.Difference(), "") << "alignment " << alignment;
  }
}

TEST(CopyBuffer, BetweenAdjacentPartsOfOneBuffer) {
  Random random;
  ModelBuffer buffer(random.Data(4000));
  Copy(buffer, 7, buffer, 1008, 1001);
  Copy(buffer, 1500, buffer, 3, 1497);
  EXPECT_EQ(buffer.Difference(), "");
}

// Runs with everything a multiple of the parameter.
class Rectangle : public testing::TestWithParam<size_t> {
 protected:
  // A region's place in linear memory.
  struct Layout {
    Size3 origin;
    size_t row_pitch, slice_pitch, size;

    HostBox In(Bytes& bytes) const {
      return {&bytes[origin[0] + origin[1] * row_pitch + origin[2] * slice_pitch], row_pitch,
              slice_pitch};
    }
  };

  Size3 RandomRegion() {
    const size_t most_bytes = random.Below(2) ? 48 : 400;
    return {GetParam() * random.Between(1, most_bytes / GetParam()),
            random.Below(4) ? random.Between(1, 40) : 1, random.Between(1, 4)};
  }

  Layout RandomLayout(const Size3& region) {
    const auto margin = [&](size_t most) { return random.Below(2) ? random.Below(most + 1) : 0; };
    const Size3 origin = {GetParam() * margin(9), margin(3), margin(1)};
    const size_t row_pitch = origin[0] + region[0] + GetParam() * margin(9);
    const size_t slice_pitch = row_pitch * (origin[1] + region[1] + margin(2));
    return {origin, row_pitch, slice_pitch, slice_pitch * (origin[2] + region[2])};
  }

  Random random;
};

TEST_P(Rectangle, IsCopiedBetweenBuffers) {
  for (int i = 0; i < 40; ++i) {
    const Size3 region = RandomRegion();
    const Layout from = RandomLayout(region), to = RandomLayout(region);
    ModelBuffer source(random.Data(from.size)), destination(random.Data(to.size));
    CHECK_CL(clEnqueueCopyBufferRect(TheQueue(), source.memory, destination.memory,
                                     from.origin.data(), to.origin.data(), region.data(),
                                     from.row_pitch, from.slice_pitch, to.row_pitch, to.slice_pitch,
                                     0, nullptr, nullptr));
    CopyBox(from.In(source.model), to.In(destination.model), region);
    ASSERT_EQ(destination.Difference(), "") << Describe(region) << " to " << Describe(to.origin);
  }
}

TEST_P(Rectangle, IsWrittenFromAndReadIntoHostMemory) {
  for (int i = 0; i < 15; ++i) {
    const Size3 region = RandomRegion();
    const Layout host = RandomLayout(region), device = RandomLayout(region);
    ModelBuffer buffer(random.Data(device.size));
    Bytes data = random.Data(host.size);
    CHECK_CL(clEnqueueWriteBufferRect(TheQueue(), buffer.memory, CL_TRUE, device.origin.data(),
                                      host.origin.data(), region.data(), device.row_pitch,
                                      device.slice_pitch, host.row_pitch, host.slice_pitch,
                                      data.data(), 0, nullptr, nullptr));
    CopyBox(host.In(data), device.In(buffer.model), region);
    ASSERT_EQ(buffer.Difference(), "") << Describe(region);

    Bytes got = random.Data(host.size), want = got;
    CHECK_CL(clEnqueueReadBufferRect(TheQueue(), buffer.memory, CL_TRUE, device.origin.data(),
                                     host.origin.data(), region.data(), device.row_pitch,
                                     device.slice_pitch, host.row_pitch, host.slice_pitch,
                                     got.data(), 0, nullptr, nullptr));
    CopyBox(device.In(buffer.model), host.In(want), region);
    ASSERT_EQ(Difference(got, want), "") << Describe(region);
  }
}

INSTANTIATE_TEST_SUITE_P(Alignment, Rectangle, testing::Values(1, 2, 4, 8, 16),
                         testing::PrintToStringParamName());

class FillBuffer : public testing::TestWithParam<size_t> {};

TEST_P(FillBuffer, AtManyOffsetsAndSizes) {
  const size_t width = GetParam();
  Random random;
  for (size_t offset = 0; offset <= 17; ++offset) {
    const size_t count = offset % 2 ? offset : random.Between(1, 3000 / width);
    ModelBuffer buffer(random.Data((offset + count + random.Below(2)) * width));
    Fill(buffer, random.Data(width), offset * width, count * width);
    ASSERT_EQ(buffer.Difference(), "") << count << " patterns from pattern " << offset;
  }
}

TEST_P(FillBuffer, OfAMegabyte) {
  Random random;
  ModelBuffer buffer(random.Data(1 << 20));
  Fill(buffer, random.Data(GetParam()), 3 * GetParam(), (1 << 20) - 10 * GetParam());
  EXPECT_EQ(buffer.Difference(), "");
}

TEST_P(FillBuffer, InHostMemoryThatIsNotAligned) {
  Random random;
  for (const size_t skew : {1, 4, 24}) {
    const size_t size = 9 * GetParam();
    Bytes host = random.Data(skew + size + 16), want = host;
    const Bytes pattern = random.Data(GetParam());
    cl_int error = CL_SUCCESS;
    const Memory buffer(
        clCreateBuffer(TheContext(), CL_MEM_USE_HOST_PTR, size, &host[skew], &error));
    CHECK_CL(error);
    CHECK_CL(clEnqueueFillBuffer(TheQueue(), buffer, pattern.data(), pattern.size(), 0, size, 0,
                                 nullptr, nullptr));
    void* mapped = clEnqueueMapBuffer(TheQueue(), buffer, CL_TRUE, CL_MAP_READ, 0, size, 0, nullptr,
                                      nullptr, &error);
    CHECK_CL(error);
    for (size_t i = 0; i < size; ++i) want[skew + i] = pattern[i % pattern.size()];
    EXPECT_EQ(Difference(host, want), "") << "skew " << skew;
    CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), buffer, mapped, 0, nullptr, nullptr));
    CHECK_CL(clFinish(TheQueue()));
  }
}

INSTANTIATE_TEST_SUITE_P(PatternBytes, FillBuffer, testing::Values(1, 2, 4, 8, 16, 32, 64, 128),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace cruller::conformance
