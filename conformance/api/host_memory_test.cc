// What programs do to move data fast: mapped buffers as staging, many small writes, and
// temporaries.
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

// A mapped CL_MEM_ALLOC_HOST_PTR buffer, which is how a program asks for pinned memory.
class Staging {
 public:
  explicit Staging(size_t size_bytes)
      : buffer_(Create(clCreateBuffer, TheContext(), CL_MEM_ALLOC_HOST_PTR, size_bytes, nullptr)),
        data_(static_cast<uint8_t*>(Create(clEnqueueMapBuffer, TheQueue(), buffer_, CL_TRUE,
                                           CL_MAP_READ | CL_MAP_WRITE, 0, size_bytes, NO_EVENTS))) {
  }
  Staging(const Staging&) = delete;
  ~Staging() { clEnqueueUnmapMemObject(TheQueue(), buffer_, data_, NO_EVENTS); }

  uint8_t* data() const { return data_; }

 private:
  const Memory buffer_;
  uint8_t* const data_;
};

TEST(HostMemory, TransfersThroughMappedMemoryKeepTheirOrder) {
  constexpr size_t kBytes = 1 << 20;
  Random random;
  ModelBuffer first(random.Data(kBytes)), second(random.Data(kBytes));
  const Staging staging(kBytes);
  for (const size_t size : {size_t{1}, size_t{4097}, size_t{700'001}}) {
    const size_t from = random.Below(kBytes - size), via = random.Below(kBytes - size),
                 to = random.Below(kBytes - size);
    CHECK_CL(clEnqueueReadBuffer(TheQueue(), first.memory, CL_FALSE, from, size,
                                 staging.data() + via, NO_EVENTS));
    CHECK_CL(clEnqueueWriteBuffer(TheQueue(), second.memory, CL_FALSE, to, size,
                                  staging.data() + via, NO_EVENTS));
    std::memcpy(&second.model[to], &first.model[from], size);
  }
  EXPECT_EQ(second.Difference(), "");
}

TEST(HostMemory, ImagesAndRectanglesGoThroughMappedMemory) {
  constexpr size_t kRowPitch = 1000, kOffset = 3;
  constexpr Size3 kZero = {}, kExtent = {37, 21, 1}, kInBytes = {4 * 37, 21, 1};
  const ModelImage image(CL_MEM_OBJECT_IMAGE2D, {CL_RGBA, CL_UNSIGNED_INT8}, kExtent,
                         Random().Data(Volume(kInBytes)));
  const Memory buffer = MakeBuffer(image.model.size());
  const Staging staging(kOffset + kRowPitch * kExtent[1]);
  CHECK_CL(clEnqueueReadImage(TheQueue(), image.memory, CL_FALSE, kZero.data(), kExtent.data(),
                              kRowPitch, 0, staging.data() + kOffset, NO_EVENTS));
  CHECK_CL(clEnqueueWriteBufferRect(TheQueue(), buffer, CL_FALSE, kZero.data(), kZero.data(),
                                    kInBytes.data(), 0, 0, kRowPitch, 0, staging.data() + kOffset,
                                    NO_EVENTS));
  EXPECT_EQ(ReadBuffer(buffer, image.model.size()), image.model);
}

TEST(HostMemory, ASmallWriteSeesTheReadBeforeIt) {
  const Memory first = MakeBuffer(sizeof(int)), second = MakeBuffer(100 * sizeof(int));
  std::vector<int> through(100, -1), expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int i : expected) {
    Store(TheQueue(), first, 0, i);
    CHECK_CL(clEnqueueReadBuffer(TheQueue(), first, CL_FALSE, 0, 4, &through[i], NO_EVENTS));
    CHECK_CL(clEnqueueWriteBuffer(TheQueue(), second, CL_FALSE, 4 * i, 4, &through[i], NO_EVENTS));
  }
  EXPECT_EQ(ReadBuffer<int>(second, 100), expected);
}

TEST(HostMemory, ASmallWriteTakesItsBytesOnlyWhenItsEventsHaveEnded) {
  const Memory buffer = MakeBuffer(sizeof(int));
  const Event gate = MakeUserEvent();
  int value = 1;
  CHECK_CL(
      clEnqueueWriteBuffer(TheQueue(), buffer, CL_FALSE, 0, 4, &value, 1, gate.list(), nullptr));
  value = 2;
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(ReadBuffer<int>(buffer, 1)[0], 2);
}

TEST(HostMemory, MapsOfSmallAndLargePartsAgree) {
  constexpr size_t kBytes = 4 << 20;
  Random random;
  for (const bool starts_small : {true, false}) {
    ModelBuffer buffer(random.Data(kBytes));
    for (const bool is_small : {starts_small, !starts_small}) {
      const size_t size = is_small ? 100 : kBytes - 100, offset = random.Below(100);
      auto* const mapped =
          static_cast<uint8_t*>(Create(clEnqueueMapBuffer, TheQueue(), buffer.memory, CL_TRUE,
                                       CL_MAP_READ | CL_MAP_WRITE, offset, size, NO_EVENTS));
      for (size_t i = 0; i < size; i += 7) mapped[i] += 1, buffer.model[offset + i] += 1;
      CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), buffer.memory, mapped, NO_EVENTS));
      EXPECT_EQ(buffer.Difference(), "");
    }
  }
}

// A device may give the next buffer the same memory, and clear it only when it is first used.
TEST(Temporaries, ANewBufferHoldsOnlyWhatEachQueueWroteToIt) {
  constexpr size_t kCount = 1 << 20;
  const Queue other = MakeQueue();
  for (int round = 1; round < 6; ++round) {
    const Memory buffer = MakeBuffer(kCount * sizeof(int));
    const cl_buffer_region halves[] = {{0, 2 * kCount}, {2 * kCount, 2 * kCount}};
    const Memory low(
        Create(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &halves[0]));
    const Memory high(
        Create(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &halves[1]));
    Store(TheQueue(), low, round, round);
    Store(other, high, round, round);
    CHECK_CL(clFinish(other));
    std::vector<int> expected(kCount);
    expected[round] = expected[kCount / 2 + round] = round;
    EXPECT_TRUE(ReadBuffer<int>(buffer, kCount) == expected) << round;
  }
}

TEST(Temporaries, ANewImageDoesNotShowTheLastOne) {
  constexpr cl_image_format kFormats[] = {{CL_R, CL_UNSIGNED_INT8},
                                          {CL_R, CL_HALF_FLOAT},
                                          {CL_RGBA, CL_UNSIGNED_INT8},
                                          {CL_RGBA, CL_SIGNED_INT16},
                                          {CL_RGBA, CL_FLOAT}};
  for (const cl_mem_object_type type : kImageTypes) {
    const Size3 extent = Clip({41, 30, 3}, type, 1);
    for (const cl_image_format& format : kFormats) {
      const Bytes data = Random().Data(TexelBytes(format) * Volume(extent));
      for (const bool has_data : {true, false, true, false}) {
        EXPECT_EQ(ModelImage(type, format, extent, has_data ? data : Bytes()).Difference(), "")
            << TypeName(type) << " with texels of " << TexelBytes(format) << " bytes";
      }
    }
  }
}

}  // namespace
}  // namespace cruller::conformance
