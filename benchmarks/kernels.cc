// Measures the kernels of kernels.cl as kernel/NAME/WORK_ITEMS, and what a launch, a small copy and
// a build cost as overhead/NAME/1.
#include <bit>
#include <random>

#include "benchmarks/kernel_source.h"
#include "benchmarks/measure.h"
#include "conformance/harness/model.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;
using benchmark::State;

constexpr size_t kTile = 16;

cl_program TheProgram() {
  static const Program program = BuildProgram(std::string(KernelSource()));
  return program;
}

// Above 0, and at most 1.
std::vector<float> Fractions(size_t count) {
  std::minstd_rand generator;
  std::vector<float> fractions(count);
  for (float& value : fractions) value = generator() * 0x1p-31f;
  return fractions;
}

Memory MakeOperand(const std::string& kernel_name, size_t side) {
  if (!kernel_name.ends_with("_image")) return MakeBuffer(Fractions(4 * side * side));
  const std::vector<float> noise = Fractions(side * side);
  const auto* bytes = reinterpret_cast<const uint8_t*>(noise.data());
  return ModelImage(CL_MEM_OBJECT_IMAGE2D, {CL_RGBA, CL_UNORM_INT8}, {side, side, 1},
                    Bytes(bytes, bytes + 4 * side * side))
      .memory;
}

void RegisterKernel(const std::string& name) {
  const auto run = [name](State& state, size_t work_items) {
    const size_t side = size_t{1} << std::countr_zero(work_items) / 2;
    const Memory in = MakeOperand(name, side), out = MakeOperand(name, side);
    const Kernel kernel = MakeKernel(TheProgram(), name);
    SetArguments(kernel, in, out);
    TimeCommand(state, [&] { Launch(kernel, {side, side}, {kTile, kTile}); });
  };
  RegisterCase("kernel/" + name, run)->Arg(1 << 16)->Arg(1 << 20)->Arg(1 << 24);
}

// `name_suffix` makes the program new to every cache.
Kernel MakeTinyKernel(const std::string& name_suffix = "") {
  const std::string name = "tiny" + name_suffix;
  return MakeKernel(
      BuildProgram("kernel void " + name + "(global int* p) { p[get_global_id(0)] += 1; }"), name);
}

void RegisterOverheads() {
  for (const bool waits : {true, false}) {
    const auto launch = [waits](State& state, size_t) {
      const Memory buffer = MakeBuffer(256);
      const Kernel kernel = MakeTinyKernel();
      SetArguments(kernel, buffer);
      TimeCommand(state, [&] {
        Launch(kernel, {64}, {64});
        if (waits) CHECK_CL(clFinish(TheQueue()));
      });
    };
    RegisterCase(waits ? "overhead/launch_and_wait" : "overhead/launch_queued", launch)->Arg(1);
  }
  RegisterCase("overhead/small_copy", [](State& state, size_t) {
    const Memory from = MakeBuffer(256), to = MakeBuffer(256);
    TimeCommand(state, [&] {
      CHECK_CL(clEnqueueCopyBuffer(TheQueue(), from, to, 0, 0, 256, 0, nullptr, nullptr));
    });
  })->Arg(1);
  // Drivers put off different parts of a build, so this runs the kernel too.
  RegisterCase("overhead/cold_build", [](State& state, size_t) {
    const Memory buffer = MakeBuffer(256);
    std::random_device entropy;
    TimeCommand(state, [&] {
      const Kernel kernel = MakeTinyKernel(std::to_string(entropy()));
      SetArguments(kernel, buffer);
      Launch(kernel, {64}, {64});
      CHECK_CL(clFinish(TheQueue()));
    });
  })->Arg(1);
}

}  // namespace

void RegisterCases() {
  for (const char* name :
       {"scale_and_add", "stencil", "transpose", "matrix_product", "sum", "histogram", "mandelbrot",
        "normal_variates", "mix_bits", "mix_long_bits", "gravity", "grey_bytes", "search_tree",
        "count_globally", "native_waves", "sharpen_image", "rotate_image"}) {
    RegisterKernel(name);
  }
  RegisterOverheads();
}

}  // namespace cruller::benchmarks
