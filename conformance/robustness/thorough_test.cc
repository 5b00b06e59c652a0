// The findings that need the build option -cruller-check, and right kernels that must have none.
#include <gmock/gmock.h>

#include <cstdlib>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr size_t kItems = 128, kBytes = kItems * 16;

__attribute__((constructor)) void AskForChecks() {
  setenv("CRULLER_DEVICES", "sim", 1);
  setenv("CRULLER_CHECK", "1", 1);
}

Memory NewBuffer(cl_mem_flags flags = 0) {
  return Memory(Create(clCreateBuffer, TheContext(), flags, kBytes, nullptr));
}

// What a launch prints. The body starts on line 3, and `in` is all zeros unless it is given.
std::string Finding(const std::string& body, size_t group_size = 64,
                    const Memory& in = MakeBuffer(Bytes(kBytes)),
                    const Memory& out = MakeBuffer(Bytes(kBytes))) {
  const Kernel kernel =
      MakeKernel(BuildProgram("kernel void run(global int* in, global int* out) {\n"
                              "const int id = get_global_id(0), own = get_local_id(0);\n" +
                                  body + "}",
                              "-cl-std=CL3.0 -g -cruller-check"),
                 "run");
  SetArguments(kernel, in, out);
  testing::internal::CaptureStderr();
  Launch(kernel, {group_size == 4 ? group_size : kItems}, {group_size});
  const cl_int finished = clFinish(TheQueue());
  const std::string text = testing::internal::GetCapturedStderr();
  EXPECT_EQ(finished, text.empty() ? CL_SUCCESS : CL_OUT_OF_RESOURCES) << text;
  return text;
}

TEST(Races, NameBothWorkItemsTheirLinesAndTheVariable) {
  EXPECT_EQ(Finding(R"(local int first[4], tile[4]; first[own] = 0; barrier(CLK_LOCAL_MEM_FENCE);
      tile[own] = id + 1;
      out[id] = tile[3 - own] + first[own ^ 1];)",
                    4),
            "Cruller: kernel 'run', work-item (0, 0, 0), at <source>:5: data race: its read of 4 "
            "bytes at offset 12 of local variable 'tile' is not ordered with a write by work-item "
            "(3, 0, 0), at <source>:4\n");
}

TEST(Races, AreFoundWithinASubGroupAndBetweenGroups) {
  for (const size_t group_size : {1, 4, 64}) {
    EXPECT_THAT(Finding("out[0] += in[id] + 1;", group_size),
                AllOf(HasSubstr("data race"), HasSubstr("argument 1 'out'")));
  }
}

TEST(Races, AreFoundWhateverElseTheKernelOrders) {
  for (const char* body : {
           "out[id] = 1; barrier(CLK_LOCAL_MEM_FENCE); in[id] = out[id ^ 1];",
           "out[id] = 1; barrier(CLK_GLOBAL_MEM_FENCE); in[id] = out[id ^ 64];",
           "out[id] = 1; sub_group_barrier(CLK_GLOBAL_MEM_FENCE); in[id] = out[id ^ 32];",
           "local int t[64]; t[own] = id; barrier(CLK_GLOBAL_MEM_FENCE); out[id] = t[own ^ 1];",
           "((global char*)out)[id / 2] = id;",
           "local int n; n = 0; barrier(CLK_LOCAL_MEM_FENCE); atomic_inc(&n); out[id] = n;",
           "if (id == 0) *out = 0; atomic_inc(out);",
           "int x = out[0]; if (id == 127) out[0] = x + 1; else in[id] = x;",
       }) {
    EXPECT_THAT(Finding(body), HasSubstr("data race")) << body;
  }
}

TEST(RightKernels, HaveNoFinding) {
  for (const char* body : {
           "local int t[64]; t[own] = id; barrier(CLK_LOCAL_MEM_FENCE); out[id] = t[63 - own];",
           "out[id] = 1; barrier(CLK_GLOBAL_MEM_FENCE); in[id] = out[id ^ 33];",
           "out[id] = 1; sub_group_barrier(CLK_GLOBAL_MEM_FENCE); in[id] = out[id ^ 1];",
           "local int t[64]; t[own] = id; sub_group_barrier(CLK_LOCAL_MEM_FENCE); out[id] = t[own "
           "^ 1];",
           "((global char*)out)[id] = id;",
           "out[0] = 7;",
           "struct { int a[2][2], b; } s = {0}; out[id] = s.a[0][own & 3];",
           "atomic_inc(in); while (atomic_or(in, 0) < 128) {}",
           "global int4* p = (global int4*)out + id / 2; if (id & 1) p->x = id; else p->wy = id;",
           "atomic_cmpxchg(out, 1, 2); in[id] = *out;",
           "atomic_add(out, id);",
           "local long n; if (own == 0) n = 0; barrier(CLK_LOCAL_MEM_FENCE); atom_add(&n, 1L);",
           "out[id] = work_group_reduce_add(id) + work_group_scan_inclusive_max(own);",
           "int x; if (get_sub_group_local_id() == 0) x = id; out[id] = sub_group_broadcast(x, 0);",
           R"(out[id] = id; mem_fence(CLK_GLOBAL_MEM_FENCE);
              if (atomic_inc(in) == 127) { mem_fence(CLK_GLOBAL_MEM_FENCE); in[1] = out[3]; })",
           "int x; if (id & 1) x = in[id]; if ((id & 1) && x == 0) out[id] = x;",
           "int x; if (id & 1) x = 5; out[id] = id & 1 ? x : 0;",
           "int a[8]; a[id % 8] = 1; out[id] = a[(id + in[id]) % 8];",
           "float3 v; v.x = id; v.y = 1; v.z = 2; ((global float3*)out)[id] = v;",
           "struct S { char c; long l; } s; s.c = 1; s.l = id; ((global struct S*)out)[id] = s;",
           "uchar4 v; v.x = id; v.y = 2; out[id] = as_int(v) >> 8 * in[id] & 255;",
       }) {
    EXPECT_EQ(Finding(body), "") << body;
  }
}

constexpr char kTile[] = "local int t[64]; global int *from = in + id - own, *to = out + id - own;";

TEST(AsyncCopies, AreHeldToTheirRules) {
  const std::pair<const char*, const char*> cases[] = {
      {"event_t e = async_work_group_copy(t, from, own == 40 ? 1 : 64, 0); wait_group_events(1, "
       "&e);",
       "(40, 0, 0), at <source>:3: its asynchronous copy or wait differs from that of work-item "
       "(0,"},
      {"event_t e = async_work_group_copy(t, from, 8, 0); if (own == 0) async_work_group_copy(t + "
       "8, from, 1, e); wait_group_events(1, &e);",
       "differs"},
      {"event_t e[2]; e[0] = async_work_group_copy(t, from, 8, 0); e[1] = async_work_group_copy(t "
       "+ 8, from, 8, 0); wait_group_events(1, e + own % 2);",
       "differs"},
      {"event_t e = async_work_group_copy(t, from, 8, 0);\nasync_work_group_copy(t + 8, from, 8, "
       "0); wait_group_events(1, &e);",
       "<source>:4: it ends without waiting for this asynchronous copy"},
      {"event_t e = 0; wait_group_events(1, &e);", "an event that no copy has returned"},
      {"t[own] = 1; event_t e = async_work_group_copy(to, t, 64, 0); wait_group_events(1, &e);",
       "data race"},
      {"event_t e = async_work_group_copy(t, from, 64, 0); out[id] = t[own]; wait_group_events(1, "
       "&e);",
       "data race"},
  };
  for (const auto& [body, message] : cases)
    EXPECT_THAT(Finding(kTile + std::string(body)), HasSubstr(message)) << body;
}

TEST(AsyncCopies, MayBeChainedAndOverlapOtherWork) {
  for (const char* body : {
           "event_t e = 0; for (int i = 0; i < 64; i += 8) e = async_work_group_copy(t + i, from + "
           "i, 8, e); wait_group_events(1, &e); out[id] = t[63 - own];",
           "t[own] = 1; barrier(CLK_LOCAL_MEM_FENCE); event_t e[2]; e[1] = e[0] = "
           "async_work_group_strided_copy(to, t, 32, 2, 0); in[id] = t[own]; wait_group_events(2, "
           "e);",
           "event_t e[2]; for (int i = 0; i <= 8; ++i) { if (i < 8) e[i % 2] = "
           "async_work_group_copy(t + 8 * i, from, 8, 0); if (i > 0) wait_group_events(1, e + (i - "
           "1) % 2); }",
       }) {
    EXPECT_EQ(Finding(kTile + std::string(body)), "") << body;
  }
  EXPECT_EQ(Finding(kTile + std::string("*t = 1; event_t e = async_work_group_copy(to, t, 1, 0); "
                                        "wait_group_events(1, &e);"),
                    1),
            "");
}

TEST(UndefinedValues, AreNamedWithTheirUse) {
  const std::pair<const char*, const char*> cases[] = {
      {"int sum; sum += in[id]; out[id] = sum;",
       "a store depends on a value that was never written, from variable 'sum'"},
      {"int i; if (id != 70) i = id; out[i] = 1;", "(70, 0, 0), at <source>:3: an address depends"},
      {"float x; if (id != 9) x = id; if (x < 3) out[id] = 1;",
       "(9, 0, 0), at <source>:3: a branch"},
      {"int a[8]; a[id % 8] = 1; out[id] = a[(id + 1) % 8];", "from variable 'a'"},
      {"int4 v; v.xyz = id; vstore4(v, id, out);", "from variable 'v'"},
      {"local int t[64]; if (own < 63) t[own] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[id] = t[own] "
       "* 2;",
       "from offset 252 of local variable 't'"},
      {"local int n; atomic_inc(&n);", "local variable 'n'"},
  };
  for (const auto& [body, message] : cases) EXPECT_THAT(Finding(body), HasSubstr(message)) << body;
}

TEST(UndefinedValues, LastInABufferUntilTheHostOrAKernelWrites) {
  const Memory in = NewBuffer();
  const char* const copy = "out[id] = in[id];";
  EXPECT_THAT(Finding(copy, 64, in), HasSubstr("from offset 0 of argument 0 'in'"));
  CHECK_CL(clEnqueueWriteBuffer(TheQueue(), in, CL_TRUE, 0, 100, Bytes(100).data(), NO_EVENTS));
  EXPECT_THAT(Finding(copy, 64, in), HasSubstr("from offset 100 of argument 0 'in'"));
  CHECK_CL(clEnqueueFillBuffer(TheQueue(), in, "", 1, 100, 100, NO_EVENTS));
  EXPECT_THAT(Finding(copy, 64, in), HasSubstr("from offset 200 of argument 0 'in'"));
  EXPECT_EQ(Finding("in[id] = 1;", 64, in), "");
  EXPECT_EQ(Finding(copy, 64, in), "");
}

TEST(Variables, AreEachHeldToTheirOwnSize) {
  const std::pair<const char*, const char*> cases[] = {
      {"int a[4] = {0}, b[4] = {0}; a[4] = 1; out[id] = a[own & 3] + b[own & 3];",
       "write at offset 16 of variable 'a', which has 16 bytes"},
      {"int a[4] = {0}; out[id] = a[-(id == 5)];", "read at offset -4 of variable 'a'"},
      {"local int a[64], b[64]; b[own] = 0; a[own + 1] = 0; out[id] = b[own];",
       "(63, 0, 0), at <source>:3: out-of-bounds write at offset 256 of variable 'a'"},
      {"struct { int a, b[2], c; } s = {0}; out[id] = s.b[own % 3];",
       "read at offset 12 of variable 's', outside the field that it indexes"},
      {"local struct { int a, b[64]; } s; s.b[own - 1] = 0;",
       "write at offset 0 of variable 's', outside the field"},
      {"int a[6] = {0}; vstore4(vload4(in[id] + 1, a), id, out);", "of variable 'a', which has 24"},
  };
  for (const auto& [body, message] : cases) EXPECT_THAT(Finding(body), HasSubstr(message)) << body;
}

TEST(Buffers, AreHeldToTheirFlags) {
  EXPECT_THAT(
      Finding("in[id] = 1;", 64, NewBuffer(CL_MEM_READ_ONLY)),
      HasSubstr("write of 4 bytes at offset 0 of argument 0 'in', which is CL_MEM_READ_ONLY"));
  EXPECT_THAT(
      Finding("out[id] = in[id];", 64, NewBuffer(CL_MEM_WRITE_ONLY)),
      HasSubstr("read of 4 bytes at offset 0 of argument 0 'in', which is CL_MEM_WRITE_ONLY"));
}

TEST(Buffers, MayOnlyBeReadWhereTheyAreMappedForReading) {
  for (const cl_map_flags flags : {CL_MAP_READ, CL_MAP_WRITE}) {
    const Memory in = MakeBuffer(Bytes(kBytes));
    void* const mapped =
        Create(clEnqueueMapBuffer, TheQueue(), in, CL_TRUE, flags, 40, 8, NO_EVENTS);
    EXPECT_EQ(Finding("if (id < 10) in[id] = 1;", 64, in), "");
    EXPECT_EQ(Finding("out[id] = in[id];", 64, in).empty(), flags == CL_MAP_READ);
    EXPECT_THAT(Finding("in[id] = 1;", 64, in),
                HasSubstr("offset 40 of argument 0 'in', which the host has mapped"));
    CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), in, mapped, NO_EVENTS));
    clFinish(TheQueue());  // The unmap fails, since the failure has poisoned the buffer.
  }
}

}  // namespace
}  // namespace cruller::conformance
