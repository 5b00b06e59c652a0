// Measures kernels that only compute, as arithmetic/NAME/WORK_ITEMS. Each does 4,096 steps on a
// vector of four, so the times of two types give the ratio of their peak rates.
#include "benchmarks/measure.h"
#include "conformance/harness/harness.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;

constexpr char kSource[] = R"(
    #ifdef cl_khr_fp16
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #endif
    kernel void run(global TYPE* p) {
      TYPE x = p[get_global_id(0)], y = x + x;
      #pragma unroll 16
      for (int i = 0; i < 2048; ++i) {
        x = STEP(x, y);
        y = STEP(y, x);
      }
      p[get_global_id(0)] = y;
    })";

void Register(const std::string& name, const std::string& type, const std::string& step,
              const std::string& options = "") {
  RegisterCase("arithmetic/" + name, [=](benchmark::State& state, size_t work_items) {
    const std::string macros = "#define TYPE " + type + "\n#define STEP(a, b) " + step + "\n";
    const Kernel kernel = MakeKernel(BuildProgram(macros + kSource, options), "run");
    const Memory buffer = MakeBuffer(Bytes(16 * work_items));
    SetArguments(kernel, buffer);
    TimeCommand(state, [&] { Launch(kernel, {work_items}, {256}); });
  })->Arg(1 << 20);
}

}  // namespace

void RegisterCases() {
  Register("float4", "float4", "mad(b, a, b)");
  Register("half4", "half4", "mad(b, a, b)");
  Register("byte_dot_products", "uint4",
           "b + (uint4)(dot_4x8packed_uu_uint(a.x, b.x), dot_4x8packed_uu_uint(a.y, b.y), "
           "dot_4x8packed_uu_uint(a.z, b.z), dot_4x8packed_uu_uint(a.w, b.w))");
  Register("functions", "float4", "sin(a) + exp(-b)");
  Register("relaxed_functions", "float4", "sin(a) + exp(-b)", "-cl-fast-relaxed-math");
}

}  // namespace cruller::benchmarks
