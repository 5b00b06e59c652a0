// Measures resident host memory, in MiB, as the counters of memory/NAME. The cases run in one
// process, so each includes what those before it have loaded.
#include <filesystem>
#include <fstream>

#include "benchmarks/measure.h"
#include "conformance/harness/harness.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;
using benchmark::State;

double StatusMib(const std::string& field, const std::string& process = "self") {
  std::ifstream status("/proc/" + process + "/status");
  for (std::string word; status >> word;) {
    if (double kib = 0; word == field + ":" && status >> kib) return kib / 1024;
  }
  throw std::runtime_error("Linux does not report " + field);
}

double DescendantsMib(const std::string& process = "self") {
  double total = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + process + "/task")) {
    std::ifstream children(task.path() / "children");
    for (std::string child; children >> child;)
      total += StatusMib("VmRSS", child) + DescendantsMib(child);
  }
  return total;
}

void ReportResident(State& state) {
  state.counters["resident"] = StatusMib("VmRSS");
  state.counters["children"] = DescendantsMib();
}

void OneContext(State& state, size_t) {
  const Memory from = MakeBuffer(256), to = MakeBuffer(256);
  TimeCommand(state, [&] {
    CHECK_CL(clEnqueueCopyBuffer(TheQueue(), from, to, 0, 0, 256, 0, nullptr, nullptr));
  });
  ReportResident(state);
}

void BuiltKernel(State& state, size_t work_items) {
  const Memory buffer = MakeBuffer(4 * work_items);
  const Kernel kernel = MakeKernel(
      BuildProgram("kernel void run(global float* p) { p += get_global_id(0), *p = sin(*p); }"),
      "run");
  SetArguments(kernel, buffer);
  TimeCommand(state, [&] { Launch(kernel, {work_items}); });
  ReportResident(state);
}

// The most that making, writing and reading an RGBA8 image adds, beside the size of its texels.
void Image(State& state, size_t side) {
  Bytes texels(4 * side * side, 1);
  std::ofstream("/proc/self/clear_refs") << 5;  // Resets VmHWM.
  const double before = StatusMib("VmRSS");
  const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, side, side};
  cl_int error = CL_SUCCESS;
  const Memory image(clCreateImage(TheContext(), CL_MEM_COPY_HOST_PTR, &format, &description,
                                   texels.data(), &error));
  CHECK_CL(error);
  const Size3 origin = {}, region = {side, side, 1};
  TimeCommand(state, [&] {
    CHECK_CL(clEnqueueWriteImage(TheQueue(), image, CL_TRUE, origin.data(), region.data(), 0, 0,
                                 texels.data(), 0, nullptr, nullptr));
    CHECK_CL(clEnqueueReadImage(TheQueue(), image, CL_TRUE, origin.data(), region.data(), 0, 0,
                                texels.data(), 0, nullptr, nullptr));
  });
  state.counters["texels"] = static_cast<double>(texels.size()) / (1 << 20);
  state.counters["peak_growth"] = StatusMib("VmHWM") - before;
}

}  // namespace

void RegisterCases() {
  RegisterCase("memory/context", OneContext)->Arg(1);
  RegisterCase("memory/kernel", BuiltKernel)->Arg(1 << 20);
  RegisterCase("memory/image", Image)->Arg(8000);
}

}  // namespace cruller::benchmarks
