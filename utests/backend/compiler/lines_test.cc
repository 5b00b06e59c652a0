// The line table that -g adds to a Gen kernel.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "backend/compiler.h"
#include "backend/program/format.h"
#include "hardware/isa/encoding.h"

namespace cruller::backend {
namespace {

using program::BuildAction;
using Places = std::set<std::string>;

program::Program Built(program::BuildRequest request) {
  request.directory = ".";
  const program::BuildReply reply = Build(request);
  EXPECT_EQ(reply.log, "");
  return program::Deserialize(reply.program).value();
}

program::Kernel KernelOf(const std::string& source, const std::string& options,
                         program::Target target = program::Target::kGen9) {
  return Built({.target = target, .options = options, .source = source}).kernels.at(0);
}

// "file:line" of each message that has a line.
Places MessagePlaces(const program::Kernel& kernel) {
  Places places;
  for (uint32_t offset = 0; offset < kernel.code.size();) {
    const isa::Decoded decoded =
        isa::Decode(std::as_bytes(std::span(kernel.code)).subspan(offset), isa::kGen9).value();
    const auto after =
        std::ranges::upper_bound(kernel.lines, offset, {}, &program::SourceLine::code_offset_bytes);
    if (isa::IsSend(decoded.instruction.opcode) && after != kernel.lines.begin() &&
        after[-1].line != 0) {
      places.insert(kernel.source_files.at(after[-1].file) + ":" + std::to_string(after[-1].line));
    }
    offset += decoded.size_bytes;
  }
  return places;
}

// Its messages are hoisted, inlined, expanded from built-in functions and scheduled.
constexpr char kSource[] = R"(float Fetch(global const float* from, int i) {
  return from[i];
}
kernel void k(global const float* restrict in, global float* restrict out, int n) {
  local float shared[64];
  const int id = get_global_id(0);
  float sum = 0;
  for (int i = 0; i < n; ++i) {
    if (sum > 100) continue;
    sum = exp(sum) * Fetch(in, id + i);
  }
  for (int i = 0; i < n; ++i) {
    sum *= in[3 * id];
  }
  shared[id] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  const float2 pair = vload2(id, shared);
  vstore2(pair * sum, id, out);
})";

TEST(Lines, NameEachAccess) {
  for (const char* options : {"-g", "-g -cl-opt-disable", "-g -cruller-simd-width=8"}) {
    EXPECT_EQ(MessagePlaces(KernelOf(kSource, options)),
              (Places{"<source>:2", "<source>:13", "<source>:15", "<source>:16", "<source>:17",
                      "<source>:18"}))
        << options;
  }
}

TEST(Lines, AreAllThatChanges) {
  for (program::Target target : {program::Target::kGen9, program::Target::kPtx}) {
    program::Kernel kernel = KernelOf(kSource, "-g", target);
    kernel.lines.clear();
    kernel.general.lines.clear();
    kernel.source_files.clear();
    EXPECT_EQ(kernel, KernelOf(kSource, "", target));
  }
}

TEST(Lines, TellNeighbouringAccessesApartWhenNotOptimising) {
  EXPECT_EQ(MessagePlaces(KernelOf(R"(kernel void k(global int2* p) {
                                        p[get_global_id(0)] = 1;
                                        (p + get_global_id(0))[1] = 2; })",
                                   "-g -cl-opt-disable")),
            (Places{"<source>:2", "<source>:3"}));
}

TEST(Lines, SurviveLinkingWithObjectsThatHaveNone) {
  const auto object = [](const std::string& source, const std::string& options) {
    return Built({.action = BuildAction::kCompile, .options = options, .source = source})
        .portable_ir;
  };
  const std::string helper = "#line 40 \"/lib/put.h\"\nvoid Put(global int* p) { *p = 1; }";
  const std::string caller = "void Put(global int*);\nkernel void k(global int* p) { Put(p); }";
  const auto places = [&](const std::string& caller_options, const std::string& helper_options) {
    return MessagePlaces(
        Built({.action = BuildAction::kLink,
               .inputs = {object(caller, caller_options), object(helper, helper_options)}})
            .kernels.at(0));
  };
  EXPECT_EQ(places("-g", "-g"), Places{"/lib/put.h:40"});
  EXPECT_EQ(places("", "-g"), Places{"/lib/put.h:40"});
  EXPECT_EQ(places("-g", ""), Places{"<source>:2"});
}

}  // namespace
}  // namespace cruller::backend
