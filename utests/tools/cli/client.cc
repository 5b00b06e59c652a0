// A small application for diagnostics_test.sh to watch. It makes two mistakes, links one
// kernel and runs another.
#include <stdexcept>

#include "conformance/harness/harness.h"

int main() {
  using namespace cruller::conformance;
  try {
    BuildProgram("nonsense here");
    return 1;
  } catch (const std::runtime_error&) {
  }
  const char* source = "kernel void linked(global int* p) { p[3 * get_global_id(0)] = 1; }";
  const Program object(clCreateProgramWithSource(TheContext(), 1, &source, nullptr, nullptr));
  CHECK_CL(clCompileProgram(object, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  const Program linked(
      clLinkProgram(TheContext(), 0, nullptr, "", 1, object.list(), nullptr, nullptr, nullptr));
  MakeKernel(linked, "linked");

  const Kernel kernel = MakeKernel(
      BuildProgram("kernel void count(global int* p) { p[3 * get_global_id(0)] += 1; }"), "count");
  const Memory buffer = MakeBuffer(1024);
  int value = 41;
  CHECK_CL(clEnqueueFillBuffer(TheQueue(), buffer, &value, 4, 0, 1024, 0, nullptr, nullptr));
  SetArguments(kernel, buffer);
  Launch(kernel, {64});
  clEnqueueReadBuffer(TheQueue(), buffer, CL_TRUE, 1024, 4, &value, 0, nullptr, nullptr);
  return ReadBuffer<int>(buffer, 1)[0] == 42 ? 0 : 1;
}
