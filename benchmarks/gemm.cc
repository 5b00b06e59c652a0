// Measures CLBlast's products of square matrices, as gemm/TYPE/SIDE. It loads libclblast.so.1.
#include <dlfcn.h>

#include <stdexcept>

#include "benchmarks/measure.h"
#include "conformance/harness/harness.h"

namespace cruller::benchmarks {
namespace {

using namespace conformance;

constexpr int kRowMajor = 101, kNotTransposed = 111;

// Multiplies a matrix of ones by itself. `sum` is what each element must then be.
template <typename T>
void Multiply(benchmark::State& state, const char* function, size_t side, T one, T sum) {
  using Gemm = int (*)(int layout, int, int, size_t m, size_t n, size_t k, T alpha, cl_mem a,
                       size_t, size_t, cl_mem b, size_t, size_t, T beta, cl_mem c, size_t, size_t,
                       cl_command_queue*, cl_event*);
  void* const library = dlopen("libclblast.so.1", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto gemm = reinterpret_cast<Gemm>(dlsym(library, function));
  const std::vector<T> ones(side * side, one);
  const Memory a = MakeBuffer(ones), b = MakeBuffer(ones), c = MakeBuffer(ones);
  cl_command_queue queue = TheQueue();
  TimeCommand(state, [&] {
    CHECK_CL(gemm(kRowMajor, kNotTransposed, kNotTransposed, side, side, side, one, a, 0, side, b,
                  0, side, T{}, c, 0, side, &queue, nullptr));
  });
  if (ReadBuffer<T>(c, ones.size()) != std::vector(ones.size(), sum)) {
    throw std::runtime_error("the product is wrong");
  }
}

}  // namespace

void RegisterCases() {
  constexpr size_t kSide = 4096;
  RegisterCase("gemm/float", [](benchmark::State& state, size_t side) {
    Multiply<cl_float>(state, "CLBlastSgemm", side, 1, side);
  })->Arg(kSide);
  // Adding ones in `half` stops at 2,048.
  RegisterCase("gemm/half", [](benchmark::State& state, size_t side) {
    constexpr cl_half kOne = 0x3C00, k2048 = 0x6800;
    Multiply<cl_half>(state, "CLBlastHgemm", side, kOne, k2048);
  })->Arg(kSide);
}

}  // namespace cruller::benchmarks
