// Measures how the time of clBuildProgram grows with a kernel's size. A case is named
// build/SHAPE/SIZE, and each shape has two sizes that are a factor of ten apart.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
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

std::string KernelOf(const std::string& body) {
  return "kernel void run(global const uint* in, global uint* out, uint n) {\n"
         "const size_t id = get_global_id(0);\nuint x = in[id];\n" +
         body + "out[id] = x;\n}\n";
}

std::string Repeat(size_t count, const std::function<std::string(size_t)>& part) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += part(i);
  return text;
}

std::string ElseIfChain(size_t count) {
  return KernelOf(Repeat(count,
                         [](size_t i) {
                           return StrCat("if (x < ", 7 * i + 3, ") x = in[id + ", i, "] * ", i + 2,
                                         "; else\n");
                         }) +
                  "x = 0;\n");
}

// LLVM makes a switch of these.
std::string EqualityChain(size_t count) {
  return KernelOf(Repeat(count,
                         [](size_t i) {
                           return StrCat("if (x == ", 7 * i + 3, ") out[id + ", i + 1,
                                         "] = x * n + ", i, "; else\n");
                         }) +
                  "x = 0;\n");
}

std::string LiveValues(size_t count) {
  return KernelOf(
      Repeat(count, [](size_t i) { return StrCat("uint v", i, " = in[id + ", 64 * i, "];\n"); }) +
      "for (uint i = 0; i < n; ++i) {\n" +
      Repeat(count,
             [=](size_t i) { return StrCat("v", i, " += v", (i + 1) % count, " >> 3;\n"); }) +
      "}\n" + Repeat(count, [](size_t i) { return StrCat("x = x * 3 + v", i, ";\n"); }));
}

std::string CallChain(size_t count) {
  return "uint f0(uint x) { return x; }\n" +
         Repeat(count,
                [](size_t i) {
                  return StrCat("uint f", i + 1, "(uint x) { x = f", i,
                                "(x ^ x >> 5); return x * 3 + ", i, "; }\n");
                }) +
         KernelOf(StrCat("x = f", count, "(x);\n"));
}

std::string PrivateInitializer(size_t count) {
  return KernelOf("uint table[] = {" +
                  Repeat(count, [](size_t i) { return StrCat("x + ", i * i % 1009, ",\n"); }) +
                  StrCat("};\ntable[n] = 1;\nx = table[x % ", count, "];\n"));
}

std::string NestedLoops(size_t count) {
  return KernelOf(Repeat(count,
                         [](size_t i) {
                           return StrCat("for (uint i", i, " = 0; i", i, " < n; ++i", i, ")\n");
                         }) +
                  "x = x * 3 + in[x];\n");
}

// Of a process and those below it. A driver may compile in any of them.
double ProcessorSeconds(pid_t process) {
  clockid_t clock;
  timespec time;
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0) return 0;
  double seconds = time.tv_sec + 1e-9 * time.tv_nsec;
  std::error_code has_ended;
  for (const auto& thread :
       std::filesystem::directory_iterator(StrCat("/proc/", process, "/task"), has_ended)) {
    std::ifstream children(thread.path() / "children");
    for (pid_t child; children >> child;) seconds += ProcessorSeconds(child);
  }
  return seconds;
}

// With the children that have ended.
double ProcessorSeconds() {
  rusage ended;
  getrusage(RUSAGE_CHILDREN, &ended);
  double seconds = ProcessorSeconds(getpid());
  for (const timeval& time : {ended.ru_utime, ended.ru_stime})
    seconds += time.tv_sec + 1e-6 * time.tv_usec;
  return seconds;
}

void RegisterShape(const std::string& name, size_t size,
                   const std::function<std::string(size_t)>& write) {
  const auto run = [write](benchmark::State& state, size_t size) {
    const std::string source = write(size);
    conformance::BuildProgram("kernel void start_the_compiler() {}",
                              StrCat("-DUNUSED=", std::random_device()()));
    for (auto _ : state) {
      const double processor_start = ProcessorSeconds();
      const auto start = std::chrono::steady_clock::now();
      // The macro keeps a driver from finding the program in its cache.
      conformance::BuildProgram(source, StrCat("-DUNUSED=", std::random_device()()));
      state.SetIterationTime(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      state.counters["processor_seconds"] = ProcessorSeconds() - processor_start;
    }
  };
  RegisterCase("build/" + name, run)
      ->Arg(size)
      ->Arg(10 * size)
      ->Iterations(1)
      ->Unit(benchmark::kSecond);
}

void RegisterStatements(const std::string& name, const Shape& shape) {
  RegisterShape(name, 5'000, [shape](size_t count) { return Writer().Kernel(shape, count); });
}

}  // namespace

void RegisterCases() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // A compiler that leaves its parent stays below this process.
  RegisterStatements("arithmetic", {});
  RegisterStatements("branches", {.branches = 100});
  RegisterStatements("loops", {.loops = 20});
  RegisterStatements("unrolled", {.unrolls = 20});
  RegisterStatements("mixed",
                     {.branches = 30, .loops = 15, .unrolls = 5, .accesses = 20, .calls = 10});
  RegisterShape("else_if", 200, ElseIfChain);
  RegisterShape("else_if_equal", 200, EqualityChain);
  RegisterShape("live_values", 300, LiveValues);
  RegisterShape("call_chain", 300, CallChain);
  RegisterShape("initializer", 1'000, PrivateInitializer);
  RegisterShape("nested_loops", 40, NestedLoops);
}

}  // namespace cruller::benchmarks
