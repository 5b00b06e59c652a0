// CRULLER_CHECK=1: what fails a command on the simulator, and what the user is told.
#include <gmock/gmock.h>

#include <cstdlib>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

using testing::HasSubstr;

__attribute__((constructor)) void AskForChecks() {
  setenv("CRULLER_DEVICES", "sim", 1);
  setenv("CRULLER_CHECK", "1", 1);
}

Kernel Build(const std::string& parameters, const std::string& body, const char* options = "") {
  return MakeKernel(BuildProgram("kernel void run(" + parameters + ") {\n" +
                                     "const int id = get_global_id(0);\n" + body + "}",
                                 options),
                    "run");
}

// What the launch prints, which is nothing unless it fails.
std::string Complaint(cl_kernel kernel, const std::vector<size_t>& size,
                      const std::vector<size_t>& group = {},
                      const std::vector<size_t>& offset = {}) {
  testing::internal::CaptureStderr();
  Launch(kernel, size, group, offset);
  const cl_int finished = clFinish(TheQueue());
  const std::string text = testing::internal::GetCapturedStderr();
  EXPECT_EQ(finished, text.empty() ? CL_SUCCESS : CL_OUT_OF_RESOURCES) << text;
  return text;
}

TEST(Checks, NameAWriteOneElementPastABuffer) {
  const Kernel kernel = Build("global const int* in, global int* out", "out[id] = in[id];");
  const Memory in = MakeBuffer(4096), out = MakeBuffer(100);
  SetArguments(kernel, in, out);
  EXPECT_EQ(Complaint(kernel, {25}), "");
  EXPECT_EQ(Complaint(kernel, {26}),
            "Cruller: kernel 'run', work-item (25, 0, 0): out-of-bounds write of 4 bytes at offset "
            "100 of argument 1 'out', which has 100 bytes\n");
}

TEST(Checks, LayAFarAccessToItsOwnArgument) {
  const Kernel kernel =
      Build("global int* a, global int* b, global int* c, int i", "if (id == 3) *a = b[i];");
  const Memory a = MakeBuffer(4096), b = MakeBuffer(4096), c = MakeBuffer(4096);
  for (const int index : {-1, -2048, 1024, 2048, 1 << 20, 1 << 30, INT32_MIN}) {
    SetArguments(kernel, a, b, c, index);
    EXPECT_THAT(Complaint(kernel, {8}),
                HasSubstr("(3, 0, 0): out-of-bounds read of 4 bytes at offset " +
                          std::to_string(4L * index) + " of argument 1 'b'"));
  }
  SetArguments(kernel, a, cl_mem{}, c, 5);
  EXPECT_THAT(Complaint(kernel, {8}), HasSubstr("offset 20 of argument 1 'b', which is null"));
}

TEST(Checks, HoldASubBufferToItsRegion) {
  const Kernel kernel = Build("global char* part, int i", "part[i] = 1;");
  const Memory whole = MakeBuffer(4096);
  const cl_buffer_region region = {1024, 7};
  const Memory part(Create(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region));
  for (const int index : {-1, 7}) {
    SetArguments(kernel, part, index);
    EXPECT_THAT(Complaint(kernel, {1}), HasSubstr("1 byte at offset " + std::to_string(index) +
                                                  " of argument 0 'part', which has 7 bytes"));
  }
  // The failures have poisoned the region itself.
  CHECK_CL(clEnqueueFillBuffer(TheQueue(), part, "", 1, 0, region.size, NO_EVENTS));
  EXPECT_EQ(ReadBuffer(whole, 4096), Bytes(4096));
}

TEST(Checks, GiveTheGlobalIdInEveryDimension) {
  const Kernel kernel = Build("global int* out", R"(
      out[id == 21 && get_global_id(1) == 107 && get_global_id(2) == 3] = 1;)");
  const Memory out = MakeBuffer(4);
  SetArguments(kernel, out);
  EXPECT_THAT(Complaint(kernel, {15, 9, 4}, {5, 3, 2}, {10, 100, 0}),
              HasSubstr("work-item (21, 107, 3)"));
}

TEST(Checks, CoverEveryKindOfMemory) {
  const std::pair<const char*, const char*> cases[] = {
      {"shared[i + 6] = 1;", "write of 4 bytes at offset 40 of argument 1 'shared', which has 40"},
      {"volatile int own[4]; own[i] = 1; *out = own[*out];",
       "offset 16 of private memory, which has 16 bytes"},
      {"constant int table[] = {3, 1, 4, 1}; *out = table[i * 25];",
       "read of 4 bytes at offset 400 of the program's global data"},
      {"atomic_inc(out + i);", "write of 4 bytes at offset 16 of argument 0 'out'"},
      {"atomic_inc((global int*)((global char*)out + i / 2));", "misaligned write"},
      {"write_imagef(image, (int2)(1, i), 0.0f);",
       "write of texel (1, 4, 0) of argument 2 'image', which is 8 x 4 x 1"},
  };
  const ModelImage image(CL_MEM_OBJECT_IMAGE2D, {CL_RGBA, CL_UNORM_INT8}, {8, 4, 1});
  for (const auto& [body, message] : cases) {
    SCOPED_TRACE(body);
    const Kernel kernel = Build("global int* out, local int* shared, write_only image2d_t image",
                                std::string("const int i = id == 19 ? 4 : 0;") + body);
    const Memory out = MakeBuffer(16);
    SetArguments(kernel, out, LocalMemory{40}, image.memory);
    const std::string text = Complaint(kernel, {32}, {32});
    EXPECT_THAT(text, HasSubstr(message));
    EXPECT_THAT(text, HasSubstr("(19, 0, 0)"));
  }
}

TEST(Checks, NameAWorkItemThatMissesABarrier) {
  const Kernel kernel = Build("global int* out, int first, int end", R"(
      if (id < first || id >= end) barrier(CLK_GLOBAL_MEM_FENCE);
      out[id] = 1;)");
  const Memory out = MakeBuffer(128 * 4);
  // One work-item, then all of some hardware threads.
  for (const auto& [first, end] : {std::pair(69, 70), {96, 128}, {64, 96}}) {
    SetArguments(kernel, out, first, end);
    EXPECT_EQ(Complaint(kernel, {128}, {64}),
              "Cruller: kernel 'run', work-item (" + std::to_string(first) +
                  ", 0, 0): it does not reach a barrier that others do\n");
  }
  SetArguments(kernel, out, 64, 128);
  EXPECT_EQ(Complaint(kernel, {128}, {64}), "");
}

TEST(Checks, GiveTheSourceLineOfADebugBuild) {
  const Kernel kernel = Build("global int* out, int i", R"(out[id] = 1;
      if (id < i) barrier(CLK_GLOBAL_MEM_FENCE);
      out[i * id] += 2;)",
                              "-g");
  for (const auto& [index, line] : {std::pair(5, ":4: it does not"), {32, ":5: out-of-bounds"}}) {
    const Memory out = MakeBuffer(32 * 4);
    SetArguments(kernel, out, index);
    EXPECT_THAT(Complaint(kernel, {32}, {32}), HasSubstr(line));
  }
}

TEST(Checks, FailOnlyFromTheGuiltyCommandOnAndTellTheCallback) {
  const cl_device_id device = TheDevice();
  std::string told;
  const auto notify = [](const char* text, const void*, size_t, void* data) {
    *static_cast<std::string*>(data) += text;
  };
  const Context context(Create(clCreateContext, nullptr, 1, &device, +notify, &told));
  const Queue queue(Create(clCreateCommandQueue, context, device, 0));
  const Memory buffer(Create(clCreateBuffer, context, 0, 4, nullptr));
  const Program program = MakeProgram(kAddSource, context);
  CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  const Kernel add = MakeKernel(program, "add");
  SetArguments(add, buffer, 1);

  const Event before = Store(queue, buffer, 0, 1);
  Event guilty;
  const size_t size = 2;
  CHECK_CL(
      clEnqueueNDRangeKernel(queue, add, 1, nullptr, &size, nullptr, 0, nullptr, guilty.out()));
  EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(StatusOf(before), CL_COMPLETE);
  EXPECT_LT(StatusOf(guilty), 0);
  EXPECT_THAT(told, HasSubstr("kernel 'add', work-item (1, 0, 0)"));
  CHECK_CL(clWaitForEvents(1, Store(queue, buffer, 0, 2).list()));
}

}  // namespace
}  // namespace cruller::conformance
