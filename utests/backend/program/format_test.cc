// The program format and the compiler's messages survive a round trip, and reject damage.
#include "backend/program/format.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <functional>

#include "backend/program/build_request.h"
#include "backend/program/slots.h"
#include "support/helper/message.h"

namespace cruller::program {
namespace {

Program Sample() {
  Kernel kernel = {.name = "run", .attributes = "vec_type_hint(int)"};
  kernel.arguments = {{.kind = ArgumentKind::kValue, .size_bytes = 3, .name = "three"},
                      {.kind = ArgumentKind::kImage, .geometry = Geometry::k3d},
                      {.kind = ArgumentKind::kSampler},
                      {.kind = ArgumentKind::kGlobal, .is_const = true, .type_name = "int*"}};
  ReserveSlot(kernel, SlotKind::kValue, 0);
  ReserveSlot(kernel, SlotKind::kAddress, 3);
  kernel.images = {{1, Access::kRead, 16}};
  kernel.samplers = {{false, 2}, {true, 0x12}};
  kernel.pairs = {{0, 1}};
  kernel.code = std::string("co\0de", 5);
  kernel.simd_width = 16;
  kernel.scratch_bytes = 1024;
  kernel.required_sub_group_size = 16;
  kernel.source_files = {"a.cl"};
  kernel.lines = {{0, 0, 7}, {4, 0, 0}};
  return {.target = Target::kGen9Lp,
          .portable_ir = "BC",
          .kernels = {kernel},
          .data = "0123456789",
          .data_pointers = {2},
          .printf_formats = {{"%d %s", {{false, 4, 1}, {.literal = "text"}}}}};
}

TEST(Slots, AreAlignedAndReservedOnce) {
  Kernel kernel = Sample().kernels[0];
  EXPECT_EQ(ReserveSlot(kernel, SlotKind::kAddress, 3), 8u);
  EXPECT_EQ(ReserveSlot(kernel, SlotKind::kLocalSize, 1), 16u);
  EXPECT_EQ(kernel.slots.size(), 3u);
  EXPECT_EQ(kernel.argument_block_bytes, 20u);
}

TEST(Format, RoundTrips) {
  const absl::StatusOr<Program> program = Deserialize(Serialize(Sample()));
  ASSERT_TRUE(program.ok()) << program.status();
  EXPECT_TRUE(*program == Sample());
}

TEST(Format, RejectsEveryTruncationAndEveryAlteredByte) {
  const std::string bytes = Serialize(Sample());
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_TRUE(absl::IsInvalidArgument(Deserialize(bytes.substr(0, i)).status())) << i;
    std::string altered = bytes;
    altered[i] ^= 0x40;
    EXPECT_TRUE(absl::IsInvalidArgument(Deserialize(altered).status())) << i;
  }
  EXPECT_FALSE(Deserialize(bytes + '\0').ok());
}

TEST(Format, RejectsIndicesAndSizesThatTheDriverWouldTrust) {
  const std::function<void(Program&)> damages[] = {
      [](Program& p) { p.target = Target(9); },
      [](Program& p) { p.data_pointers[0] = 3; },
      [](Program& p) { p.data_pointers[0] = UINT64_MAX - 3; },
      [](Program& p) { p.printf_formats[0].arguments[0].element_bytes = 3; },
      [](Program& p) { p.kernels[0].arguments[1].geometry = Geometry(6); },
      [](Program& p) { p.kernels[0].slots[0].index = 4; },
      [](Program& p) { p.kernels[0].slots[0].kind = SlotKind(200); },
      [](Program& p) { p.kernels[0].slots[1].index = 0; },
      [](Program& p) { p.kernels[0].slots[1].size_bytes = 4; },
      [](Program& p) { p.kernels[0].slots[1].offset_bytes = UINT32_MAX; },
      [](Program& p) { p.kernels[0].images[0].argument = 2; },
      [](Program& p) { p.kernels[0].images[0].raw_block_bytes = 12; },
      [](Program& p) { p.kernels[0].samplers[0].value = 1; },
      [](Program& p) { p.kernels[0].pairs[0].sampler = 2; },
      [](Program& p) { p.kernels[0].simd_width = 0; },
      [](Program& p) { p.kernels[0].required_sub_group_size = 8; },
      [](Program& p) { p.kernels[0].lines[0].file = 1; },
      [](Program& p) { p.kernels[0].lines[1].code_offset_bytes = 6; },
  };
  for (const auto& damage : damages) {
    Program program = Sample();
    damage(program);
    EXPECT_FALSE(Deserialize(Serialize(program)).ok()) << "damage " << &damage - damages;
  }
}

TEST(BuildRequest, CrossesASocketAndEndsCleanly) {
  int sockets[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
  const std::string sent = Serialize(BuildRequest{
      .action = BuildAction::kCompile, .source = "kernel", .headers = {{"a.h", "text"}}});
  ASSERT_TRUE(SendMessage(sockets[0], sent).ok());
  close(sockets[0]);

  const absl::StatusOr<BuildRequest> request = DeserializeRequest(*ReceiveMessage(sockets[1]));
  ASSERT_TRUE(request.ok());
  EXPECT_EQ(request->action, BuildAction::kCompile);
  EXPECT_EQ(request->headers.at(0).text, "text");
  EXPECT_FALSE(DeserializeRequest(sent.substr(1)).ok());
  EXPECT_TRUE(absl::IsOutOfRange(ReceiveMessage(sockets[1]).status()));
  EXPECT_FALSE(SendMessage(sockets[1], sent).ok());  // And raises no SIGPIPE.
  close(sockets[1]);
}

}  // namespace
}  // namespace cruller::program
