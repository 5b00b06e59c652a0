// one_kernel SOURCE runs the kernel `run` twice over 64 work-items, on a buffer of 64 integers, and
// prints the second. It ignores failures, as many programs do.
#include <cstdio>
#include <vector>

#include "conformance/harness/harness.h"

int main(int, char** words) {
  using namespace cruller::conformance;
  const Kernel kernel = MakeKernel(BuildProgram(words[1]), "run");
  std::vector<int> numbers(64);
  const Memory buffer = MakeBuffer(numbers);
  SetArguments(kernel, buffer);
  for (int i = 0; i < 2; ++i) Launch(kernel, {numbers.size()}, {numbers.size()});
  clEnqueueReadBuffer(TheQueue(), buffer, CL_TRUE, 0, 2 * sizeof(int), numbers.data(), 0, nullptr,
                      nullptr);
  std::printf("%d\n", numbers[1]);
}
