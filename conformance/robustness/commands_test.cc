// Random sequences of every memory command, good and hopeless, against a model on the host.
#include <gtest/gtest.h>

#include <cstring>
#include <deque>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

constexpr cl_image_format kFormat = {CL_RGBA, CL_UNSIGNED_INT8};
constexpr size_t kTexelBytes = 4;
constexpr size_t kPageBytes = 4096;
constexpr size_t kBufferBytes = 5 * kPageBytes;
constexpr Size3 kZero = {};

// A memory object, and where its bytes lie in the model. Objects that share bytes share those.
struct Object {
  Memory memory;
  HostBox model;
  Size3 extent;  // A buffer's is in bytes, and an image's in texels.
  cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
  int family = 0;              // Equal in objects that may share bytes.
  uint8_t* address = nullptr;  // Of a buffer in shared virtual memory.

  HostBox At(const Size3& origin) const {
    return {model.start + origin[0] * kTexelBytes + origin[1] * model.row_pitch_bytes +
                origin[2] * model.slice_pitch_bytes,
            model.row_pitch_bytes, model.slice_pitch_bytes};
  }
};

// A box in linear memory, as the calls for rectangles take it.
struct Rectangle {
  Size3 origin;
  size_t row_pitch, slice_pitch;

  HostBox In(uint8_t* start) const {
    return {start + origin[0] + origin[1] * row_pitch + origin[2] * slice_pitch, row_pitch,
            slice_pitch};
  }
};

Size3 InBytes(const Size3& texels) { return {texels[0] * kTexelBytes, texels[1], texels[2]}; }

// Commands alternate between two queues, one out of order, and each waits for the one before.
class MemoryCommands : public testing::Test {
 protected:
  void SetUp() override {
    AddBuffer(CL_MEM_COPY_HOST_PTR, NewBytes(kBufferBytes));
    AddBuffer(CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, NewBytes(kBufferBytes));
    for (const size_t skew : {0, 4}) {
      uint8_t* const bytes = NewBytes(kBufferBytes + 2 * kPageBytes);
      AddBuffer(CL_MEM_USE_HOST_PTR,
                bytes + -reinterpret_cast<uintptr_t>(bytes) % kPageBytes + skew);
    }
    for (const size_t parent : {0, 2}) {
      const cl_buffer_region region = {kPageBytes, kBufferBytes - kPageBytes - 3};
      const Object& whole = buffers_[parent];
      buffers_.push_back({Memory(Create(clCreateSubBuffer, whole.memory, 0,
                                        CL_BUFFER_CREATE_TYPE_REGION, &region)),
                          {whole.model.start + region.origin},
                          {region.size, 1, 1},
                          CL_MEM_OBJECT_BUFFER,
                          whole.family});
    }
    while (HasSharedMemory() && shared_.size() < 2) AddSharedMemory();
    for (const cl_mem_object_type type : kImageTypes) {
      if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER) continue;
      AddImage(type, CL_MEM_COPY_HOST_PTR);
      AddImage(type, CL_MEM_USE_HOST_PTR);
    }
    AddView(CL_MEM_OBJECT_IMAGE1D_BUFFER, buffers_[0], {1000, 1, 1}, 0);
    if (HasExtension("cl_khr_image2d_from_buffer")) {
      AddView(CL_MEM_OBJECT_IMAGE2D, buffers_[1], {99, 9, 1}, 1024);
    }
  }

  void TearDown() override {
    for (const Queue& queue : queues_) clFinish(queue);
    images_.clear();
    std::vector<void*> addresses;
    for (const Object* shared : shared_) addresses.push_back(shared->address);
    buffers_.clear();
    for (void* address : addresses) clSVMFree(TheContext(), address);
  }

  void RunOneCommand() {
    using Self = MemoryCommands;
    constexpr void (Self::* kCommands[])() = {
        &Self::TransferRange,  &Self::TransferRectangle, &Self::CopyRange,  &Self::CopyRectangle,
        &Self::FillRange,      &Self::MapRange,          &Self::Migrate,    &Self::TransferImage,
        &Self::CopyImage,      &Self::CopyWithBuffer,    &Self::FillImage,  &Self::MapImage,
        &Self::TransferShared, &Self::CopyShared,        &Self::FillShared, &Self::MapShared};
    constexpr size_t kSharedCommands = 4;  // The last.
    (this->*kCommands[random_.Below(std::size(kCommands) -
                                    (shared_.empty() ? kSharedCommands : 0))])();
  }

  // Waits, then compares what was read so far and all that the objects hold.
  void Verify() {
    if (last_) CHECK_CL(clWaitForEvents(1, last_.list()));
    for (const auto& [got, want] : reads_) ASSERT_EQ(Difference(got, want), "");
    reads_.clear();
    for (const Object& buffer : buffers_) {
      const Bytes want(buffer.model.start, buffer.model.start + buffer.extent[0]);
      ASSERT_EQ(Difference(ReadBuffer(buffer.memory, want.size()), want), "")
          << "buffer " << buffer.family;
    }
    for (const Object& image : images_) {
      const Size3 size = InBytes(image.extent);
      Bytes got(Volume(size)), want(got.size());
      CHECK_CL(clEnqueueReadImage(TheQueue(), image.memory, CL_TRUE, &kZero[0], &image.extent[0], 0,
                                  0, got.data(), NO_EVENTS));
      CopyBox(image.model, {want.data(), size[0], size[0] * size[1]}, size);
      ASSERT_EQ(Difference(got, want), "") << TypeName(image.type);
    }
  }

  // Gives a call its queue first, and its events last.
  template <typename Function, typename... Arguments>
  void Enqueue(Function function, const Arguments&... arguments) {
    Event event;
    const cl_command_queue queue = queues_[random_.Below(2)];
    const cl_int code =
        function(queue, arguments..., last_ ? 1 : 0, last_ ? last_.list() : nullptr, event.out());
    if (std::exchange(is_spoilt_, false)) {
      EXPECT_EQ(code, CL_INVALID_VALUE);
      EXPECT_EQ(event.get(), nullptr);
      throw Refused();
    }
    CHECK_CL(code);
    CHECK_CL(clFlush(queue));
    last_ = std::move(event);
  }

  // While `spoils_` is set, now and then replaces a number with one that makes a sum or a product
  // wrap round. The call must then be refused, which skips the change to the model.
  struct Refused {};
  size_t Spoil(size_t value) {
    if (!spoils_ || random_.Below(6) != 0) return value;
    is_spoilt_ = true;
    const size_t huge[] = {SIZE_MAX - random_.Below(8), -(value + 1), (size_t{1} << 63) + value,
                           (size_t{1} << 62) + value};
    return huge[random_.Below(std::size(huge))];
  }
  Size3 Spoil(const Size3& size) { return {Spoil(size[0]), Spoil(size[1]), Spoil(size[2])}; }

  Random random_;
  bool spoils_ = false;

 private:
  uint8_t* NewBytes(size_t size_bytes) {
    return bytes_.emplace_back(random_.Data(size_bytes)).data();
  }
  uint8_t* CopyOf(const uint8_t* start, size_t size_bytes) {
    return bytes_.emplace_back(start, start + size_bytes).data();
  }

  void AddBuffer(cl_mem_flags flags, uint8_t* host) {
    buffers_.push_back({Memory(Create(clCreateBuffer, TheContext(), flags, kBufferBytes, host)),
                        {CopyOf(host, kBufferBytes)},
                        {kBufferBytes, 1, 1},
                        CL_MEM_OBJECT_BUFFER,
                        ++families_});
  }

  // It is one of the buffers too.
  void AddSharedMemory() {
    auto* const address = static_cast<uint8_t*>(clSVMAlloc(TheContext(), 0, kBufferBytes, 0));
    CHECK_CL(clEnqueueSVMMemcpy(TheQueue(), CL_TRUE, address, NewBytes(kBufferBytes), kBufferBytes,
                                NO_EVENTS));
    uint8_t* const model = bytes_.back().data();
    buffers_.push_back(
        {Memory(Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, kBufferBytes, address)),
         {model},
         {kBufferBytes, 1, 1},
         CL_MEM_OBJECT_BUFFER,
         ++families_,
         address});
    shared_.push_back(&buffers_.back());
  }

  void AddImage(cl_mem_object_type type, cl_mem_flags flags) {
    const Size3 extent =
        Clip({random_.Between(20, 70), random_.Between(5, 40), random_.Between(2, 4)}, type, 1);
    const cl_image_desc description = {type, extent[0], extent[1], extent[2],
                                       extent[AxisCount(type) - 1]};
    const Size3 size = InBytes(extent);
    uint8_t* const host = NewBytes(Volume(size));
    images_.push_back(
        {Memory(Create(clCreateImage, TheContext(), flags, &kFormat, &description, host)),
         {CopyOf(host, Volume(size)), size[0], size[0] * size[1]},
         extent,
         type,
         ++families_});
  }

  void AddView(cl_mem_object_type type, const Object& buffer, Size3 extent, size_t row_pitch) {
    cl_image_desc description = {type, extent[0], extent[1], 0, 0, row_pitch};
    description.buffer = buffer.memory;
    images_.push_back(
        {Memory(Create(clCreateImage, TheContext(), 0, &kFormat, &description, nullptr)),
         {buffer.model.start, row_pitch},
         extent,
         type,
         buffer.family});
  }

  const Object& Pick(const std::deque<Object>& objects, int other_than_family = 0) {
    const Object& object = objects[random_.Below(objects.size())];
    return object.family == other_than_family ? Pick(objects, other_than_family) : object;
  }
  bool Toss() { return random_.Below(2) != 0; }
  cl_bool Blocks() { return random_.Below(8) == 0; }
  size_t PickLength() { return random_.Between(1, Toss() ? 40 : 3 * kPageBytes); }
  size_t PickOffset(const Object& buffer, size_t size) {
    const size_t last = buffer.extent[0] - size;
    return random_.Below(4) == 0 ? last : random_.Between(0, last);
  }
  Size3 PickRegion(const Size3& a, const Size3& b) {
    const auto along = [&](int axis) { return random_.Between(1, std::min(a[axis], b[axis])); };
    return {along(0), along(1), along(2)};
  }
  Size3 PickOrigin(const Object& image, const Size3& region) {
    const auto along = [&](int i) { return random_.Between(0, image.extent[i] - region[i]); };
    return {along(0), along(1), along(2)};
  }

  // With a region within `kLargestRectangle`, it ends within `kRectangleBytes`.
  static constexpr Size3 kLargestRectangle = {90, 8, 3};
  static constexpr size_t kRectangleBytes = 3 * kPageBytes;
  Rectangle PickRectangle(const Size3& region) {
    const size_t row_pitch = region[0] + random_.Below(40);
    return {{random_.Below(100), random_.Below(3), random_.Below(3)},
            row_pitch,
            row_pitch * (region[1] + random_.Below(3))};
  }

  // Host memory for a read, and what it must hold afterwards. Both start as the same junk.
  std::pair<uint8_t*, uint8_t*> NewRead(size_t size_bytes) {
    const Bytes junk = random_.Data(size_bytes);
    auto& [got, want] = reads_.emplace_back(junk, junk);
    return {got.data(), want.data()};
  }

  void TransferRange() {
    const Object& buffer = Pick(buffers_);
    const size_t size = PickLength(), offset = PickOffset(buffer, size);
    const auto [host, want] = NewRead(size);
    if (Toss()) {
      Enqueue(clEnqueueReadBuffer, buffer.memory, Blocks(), Spoil(offset), Spoil(size), host);
      std::memcpy(want, buffer.model.start + offset, size);
    } else {
      Enqueue(clEnqueueWriteBuffer, buffer.memory, Blocks(), Spoil(offset), Spoil(size), host);
      std::memcpy(buffer.model.start + offset, want, size);
    }
  }

  void TransferRectangle() {
    const Object& buffer = Pick(buffers_);
    const Size3 region = PickRegion(kLargestRectangle, kLargestRectangle);
    const Rectangle inner = PickRectangle(region), outer = PickRectangle(region);
    const auto [host, want] = NewRead(kRectangleBytes);
    const auto enqueue = [&, host = host](auto function) {
      Enqueue(function, buffer.memory, Blocks(), Spoil(inner.origin).data(),
              Spoil(outer.origin).data(), Spoil(region).data(), inner.row_pitch, inner.slice_pitch,
              outer.row_pitch, outer.slice_pitch, host);
    };
    if (Toss()) {
      enqueue(clEnqueueReadBufferRect);
      CopyBox(inner.In(buffer.model.start), outer.In(want), region);
    } else {
      enqueue(clEnqueueWriteBufferRect);
      CopyBox(outer.In(want), inner.In(buffer.model.start), region);
    }
  }

  void CopyRange() {
    const Object &source = Pick(buffers_), &destination = Pick(buffers_, source.family);
    const size_t size = PickLength();
    const size_t from = PickOffset(source, size), to = PickOffset(destination, size);
    Enqueue(clEnqueueCopyBuffer, source.memory, destination.memory, Spoil(from), Spoil(to),
            Spoil(size));
    std::memcpy(destination.model.start + to, source.model.start + from, size);
  }

  void CopyRectangle() {
    const Object &source = Pick(buffers_), &destination = Pick(buffers_, source.family);
    const Size3 region = PickRegion(kLargestRectangle, kLargestRectangle);
    const Rectangle from = PickRectangle(region), to = PickRectangle(region);
    Enqueue(clEnqueueCopyBufferRect, source.memory, destination.memory, Spoil(from.origin).data(),
            Spoil(to.origin).data(), Spoil(region).data(), from.row_pitch, from.slice_pitch,
            to.row_pitch, to.slice_pitch);
    CopyBox(from.In(source.model.start), to.In(destination.model.start), region);
  }

  void FillRange() {
    const Object& buffer = Pick(buffers_);
    const Bytes pattern = random_.Data(size_t{1} << random_.Below(8));
    const size_t unit = pattern.size(), size = (PickLength() / unit + 1) * unit;
    const size_t offset = PickOffset(buffer, size) / unit * unit;
    Enqueue(clEnqueueFillBuffer, buffer.memory, pattern.data(), unit, Spoil(offset), Spoil(size));
    for (size_t i = 0; i < size; ++i) buffer.model.start[offset + i] = pattern[i % unit];
  }

  void Migrate() {
    Enqueue(clEnqueueMigrateMemObjects, 1, Pick(Toss() ? buffers_ : images_).memory.list(),
            Toss() ? CL_MIGRATE_MEM_OBJECT_HOST : 0);
  }

  cl_map_flags PickMapFlags() {
    constexpr cl_map_flags kFlags[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE,
                                       CL_MAP_WRITE_INVALIDATE_REGION};
    return kFlags[random_.Below(std::size(kFlags))];
  }

  // Lets `Enqueue` call a function that maps.
  template <typename Function>
  static auto Mapping(Function function, uint8_t*& start) {
    return [function, &start](const auto&... arguments) {
      cl_int code = CL_SUCCESS;
      start = static_cast<uint8_t*>(function(arguments..., &code));
      return code;
    };
  }

  void Use(cl_map_flags flags, const HostBox& mapped, const HostBox& model, const Size3& size) {
    const auto packed = [&](uint8_t* start) { return HostBox{start, size[0], size[0] * size[1]}; };
    if (flags != CL_MAP_WRITE_INVALIDATE_REGION) {
      const auto [got, want] = NewRead(Volume(size));
      CopyBox(mapped, packed(got), size);
      CopyBox(model, packed(want), size);
    }
    if (flags != CL_MAP_READ) {
      Bytes data = random_.Data(Volume(size));
      CopyBox(packed(data.data()), mapped, size);
      CopyBox(packed(data.data()), model, size);
    }
  }

  void MapRange() {
    const Object& buffer = Pick(buffers_);
    const size_t size = PickLength(), offset = PickOffset(buffer, size);
    const cl_map_flags flags = PickMapFlags();
    HostBox mapped = {};
    Enqueue(Mapping(clEnqueueMapBuffer, mapped.start), buffer.memory, CL_TRUE, flags, Spoil(offset),
            Spoil(size));
    Use(flags, mapped, {buffer.model.start + offset}, {size, 1, 1});
    Enqueue(clEnqueueUnmapMemObject, buffer.memory, mapped.start);
  }

  void MapImage() {
    const Object& image = Pick(images_);
    const Size3 region = PickRegion(image.extent, image.extent), origin = PickOrigin(image, region);
    const cl_map_flags flags = PickMapFlags();
    HostBox mapped = {};
    Enqueue(Mapping(clEnqueueMapImage, mapped.start), image.memory, CL_TRUE, flags,
            Spoil(origin).data(), Spoil(region).data(), &mapped.row_pitch_bytes,
            &mapped.slice_pitch_bytes);
    if (image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
      mapped.row_pitch_bytes = mapped.slice_pitch_bytes;
    Use(flags, mapped, image.At(origin), InBytes(region));
    Enqueue(clEnqueueUnmapMemObject, image.memory, mapped.start);
  }

  void TransferImage() {
    const Object& image = Pick(images_);
    const Size3 region = PickRegion(image.extent, image.extent), origin = PickOrigin(image, region);
    const size_t row_pitch = (region[0] + random_.Below(5)) * kTexelBytes;
    const size_t slice_pitch = row_pitch * region[1];
    const auto [host, want] = NewRead(slice_pitch * region[2]);
    const auto enqueue = [&, host = host](auto function) {
      Enqueue(function, image.memory, Blocks(), Spoil(origin).data(), Spoil(region).data(),
              row_pitch, 0, host);
    };
    if (Toss()) {
      enqueue(clEnqueueReadImage);
      CopyBox(image.At(origin), {want, row_pitch, slice_pitch}, InBytes(region));
    } else {
      enqueue(clEnqueueWriteImage);
      CopyBox({want, row_pitch, slice_pitch}, image.At(origin), InBytes(region));
    }
  }

  void CopyImage() {
    const Object &source = Pick(images_), &destination = Pick(images_, source.family);
    const Size3 region = PickRegion(source.extent, destination.extent);
    const Size3 from = PickOrigin(source, region), to = PickOrigin(destination, region);
    Enqueue(clEnqueueCopyImage, source.memory, destination.memory, Spoil(from).data(),
            Spoil(to).data(), Spoil(region).data());
    CopyBox(source.At(from), destination.At(to), InBytes(region));
  }

  void CopyWithBuffer() {
    const Object &image = Pick(images_), &buffer = Pick(buffers_, image.family);
    const Size3 region = PickRegion(image.extent, {60, 20, 3}), size = InBytes(region);
    const Size3 origin = PickOrigin(image, region);
    const size_t offset = PickOffset(buffer, Volume(size));
    const HostBox packed = {buffer.model.start + offset, size[0], size[0] * size[1]};
    if (Toss()) {
      Enqueue(clEnqueueCopyImageToBuffer, image.memory, buffer.memory, Spoil(origin).data(),
              Spoil(region).data(), Spoil(offset));
      CopyBox(image.At(origin), packed, size);
    } else {
      Enqueue(clEnqueueCopyBufferToImage, buffer.memory, image.memory, Spoil(offset),
              Spoil(origin).data(), Spoil(region).data());
      CopyBox(packed, image.At(origin), size);
    }
  }

  void FillImage() {
    const Object& image = Pick(images_);
    const Size3 region = PickRegion(image.extent, image.extent), origin = PickOrigin(image, region);
    const Bytes texel = random_.Data(kTexelBytes);
    const cl_uint color[] = {texel[0], texel[1], texel[2], texel[3]};
    Enqueue(clEnqueueFillImage, image.memory, color, Spoil(origin).data(), Spoil(region).data());
    Bytes row(region[0] * kTexelBytes);
    for (size_t i = 0; i < row.size(); ++i) row[i] = texel[i % kTexelBytes];
    CopyBox({row.data()}, image.At(origin), InBytes(region));
  }

  void TransferShared() {
    const Object& shared = *shared_[Toss()];
    const size_t size = PickLength(), offset = PickOffset(shared, size);
    const auto [host, want] = NewRead(size);
    if (Toss()) {
      Enqueue(clEnqueueSVMMemcpy, Blocks(), host, shared.address + offset, size);
      std::memcpy(want, shared.model.start + offset, size);
    } else {
      Enqueue(clEnqueueSVMMemcpy, Blocks(), shared.address + offset, host, size);
      std::memcpy(shared.model.start + offset, want, size);
    }
  }

  void CopyShared() {
    const bool forward = Toss();
    const Object &source = *shared_[!forward], &destination = *shared_[forward];
    const size_t size = PickLength();
    const size_t from = PickOffset(source, size), to = PickOffset(destination, size);
    Enqueue(clEnqueueSVMMemcpy, Blocks(), destination.address + to, source.address + from, size);
    std::memcpy(destination.model.start + to, source.model.start + from, size);
  }

  void FillShared() {
    const Object& shared = *shared_[Toss()];
    const Bytes pattern = random_.Data(size_t{1} << random_.Below(8));
    const size_t unit = pattern.size(), size = (PickLength() / unit + 1) * unit;
    const size_t offset = PickOffset(shared, size) / unit * unit;
    Enqueue(clEnqueueSVMMemFill, shared.address + offset, pattern.data(), unit, Spoil(size));
    for (size_t i = 0; i < size; ++i) shared.model.start[offset + i] = pattern[i % unit];
  }

  void MapShared() {
    const Object& shared = *shared_[Toss()];
    const size_t size = PickLength(), offset = PickOffset(shared, size);
    const cl_map_flags flags = PickMapFlags();
    const void* start = shared.address + offset;
    if (Toss()) Enqueue(clEnqueueSVMMigrateMem, 1, &start, &size, CL_MIGRATE_MEM_OBJECT_HOST);
    Enqueue(clEnqueueSVMMap, CL_TRUE, flags, shared.address + offset, Spoil(size));
    Use(flags, {shared.address + offset}, {shared.model.start + offset}, {size, 1, 1});
    Enqueue(clEnqueueSVMUnmap, shared.address + offset);
  }

  std::deque<Bytes> bytes_;
  std::deque<std::pair<Bytes, Bytes>> reads_;
  std::deque<Object> buffers_, images_;
  std::vector<const Object*> shared_;
  int families_ = 0;
  const Queue queues_[2] = {MakeQueue(), MakeQueue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
  Event last_;
  bool is_spoilt_ = false;
};

TEST_F(MemoryCommands, AgreeWithTheModel) {
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 100; ++i) RunOneCommand();
    ASSERT_NO_FATAL_FAILURE(Verify()) << "round " << round;
  }
}

TEST_F(MemoryCommands, ThatOverflowAreRefusedAndChangeNothing) {
  spoils_ = true;
  int refusals = 0;
  for (int i = 0; i < 1000 && !HasFailure(); ++i) {
    try {
      RunOneCommand();
    } catch (const Refused&) {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 300);
  Verify();
}

}  // namespace
}  // namespace cruller::conformance
