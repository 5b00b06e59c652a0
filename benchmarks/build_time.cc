// Measures how the time of clBuildProgram grows with a kernel's length. A case is named
// build/SHAPE/STATEMENTS.
#include <chrono>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "benchmarks/measure.h"
#include "conformance/harness/harness.h"

namespace cruller::benchmarks {
namespace {

using absl::StrCat;

// Statements come in runs of ten. These say how many runs in a hundred are of each kind.
struct Shape {
  int branches = 0;
  int loops = 0;    // With a bound that is known at run time.
  int unrolls = 0;  // Loops with a constant bound.
  int accesses = 0;
  int calls = 0;
};

class Writer {
 public:
  std::string Kernel(const Shape& shape, size_t statement_count) {
    std::string text = R"(kernel void run(global const uint* in, global uint* out, uint n) {
      const size_t id = get_global_id(0);
      uint table[16] = {0};
    )";
    for (int i = 0; i < kVariables; ++i) {
      text += StrCat("uint v", i, " = in[id + ", i, "]; float f", i, " = v", i, ";\n");
    }
    for (size_t i = 0; i < statement_count; i += 10) text += Run(shape);
    for (int i = 0; i < kVariables; ++i) {
      text += StrCat("out[id + ", i, "] = v", i, " + as_uint(f", i, ") + table[", i, "];\n");
    }
    return text + "}\n";
  }

 private:
  static constexpr int kVariables = 16;

  int Below(int bound) { return static_cast<int>(random_() % bound); }

  // Each statement adds to a variable from others, so that none is dead.
  std::string Arithmetic(int count) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      const int to = Below(kVariables);
      const int a = (to + 1 + Below(7)) % kVariables;
      const int b = (to + 8 + Below(7)) % kVariables;
      const int amount = 3 + Below(20);
      const std::string forms[] = {
          StrCat("v", to, " += v", a, " * ", amount), StrCat("v", to, " ^= v", a, " >> ", amount),
          StrCat("f", to, " += f", a, " * f", b), StrCat("v", to, " -= f", a, " < f", b)};
      text += forms[Below(std::size(forms))] + ";\n";
    }
    return text;
  }

  std::string Run(const Shape& shape) {
    const int a = Below(kVariables);
    const int b = Below(kVariables);
    const std::string first = Arithmetic(4);
    const std::string second = Arithmetic(3);
    const std::string third = Arithmetic(2);
    int choice = Below(100);
    if ((choice -= shape.branches) < 0) {
      return StrCat("if (v", a, " & ", 1 << b, ") {\n", first, "} else {\n", second, third, "}\n");
    }
    if ((choice -= shape.loops + shape.unrolls) < 0) {
      const std::string bound = choice < -shape.loops ? "3" : b % 2 ? "n" : StrCat("v", a, " % 8");
      return StrCat("for (uint i = 0; i < ", bound, "; ++i) {\n", first, second, third, "}\n");
    }
    if ((choice -= shape.accesses) < 0) {
      return StrCat(first, second, "v", a, " += in[v", b, " % 1024];\ntable[v", a, " % 16] += v", b,
                    ";\nout[64 * id + ", Below(64), "] = v", a, ";\n");
    }
    const char* function = choice >= shape.calls ? "" : a % 2 ? "exp" : "log";
    return StrCat(first, second, third, "f", a, " += ", function, "(f", b, ");\n");
  }

  std::mt19937 random_;
};

void RegisterShape(const std::string& name, const Shape& shape) {
  const auto run = [shape](benchmark::State& state, size_t statement_count) {
    const std::string source = Writer().Kernel(shape, statement_count);
    conformance::BuildProgram("kernel void start_the_compiler() {}");
    for (auto _ : state) {
      const auto start = std::chrono::steady_clock::now();
      // The macro keeps a driver from finding the program in its cache.
      conformance::BuildProgram(source, StrCat("-DUNUSED=", std::random_device()()));
      state.SetIterationTime(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
  };
  RegisterCase("build/" + name, run)
      ->Arg(5'000)
      ->Arg(50'000)
      ->Iterations(1)
      ->Unit(benchmark::kSecond);
}

}  // namespace

void RegisterCases() {
  RegisterShape("arithmetic", {});
  RegisterShape("branches", {.branches = 100});
  RegisterShape("loops", {.loops = 20});
  RegisterShape("unrolled", {.unrolls = 20});
  RegisterShape("mixed", {.branches = 30, .loops = 15, .unrolls = 5, .accesses = 20, .calls = 10});
}

}  // namespace cruller::benchmarks
