// guests DRIVER... loads OpenCL drivers into one global scope, in that order, and uses each twice.
// It prints the log of a build that fails.
#include <CL/cl_icd.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

void Require(bool holds, const char* driver, const char* complaint) {
  if (holds) return;
  std::fprintf(stderr, "%s: %s\n", driver, complaint);
  std::exit(1);
}

// As the ICD loader does, which would choose the order itself.
cl_platform_id Load(const char* driver) {
  void* const library = dlopen(driver, RTLD_NOW | RTLD_GLOBAL);
  Require(library != nullptr, driver, dlerror());
  const auto find = reinterpret_cast<decltype(&clGetExtensionFunctionAddress)>(
      dlsym(library, "clGetExtensionFunctionAddress"));
  cl_platform_id platform = nullptr;
  reinterpret_cast<decltype(&clGetPlatformIDs)>(find("clIcdGetPlatformIDsKHR"))(1, &platform,
                                                                                nullptr);
  Require(platform != nullptr, driver, "it has no platform");
  return platform;
}

void Use(const char* driver, cl_platform_id platform) {
  const cl_icd_dispatch& cl = **reinterpret_cast<cl_icd_dispatch**>(platform);
  cl_device_id device = nullptr;
  cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  Require(device != nullptr, driver, "it has no device");
  const cl_context context = cl.clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  const cl_command_queue queue = cl.clCreateCommandQueue(context, device, 0, nullptr);
  const char* source = "kernel void run(global int* p) { p[get_global_id(0)] *= 3; }";
  const cl_program program = cl.clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  const cl_int built = cl.clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  char log[4096] = {};
  cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, nullptr);
  Require(built == CL_SUCCESS, driver, log);

  const size_t size = 256;
  std::vector<int> data(size, 7);
  const cl_kernel kernel = cl.clCreateKernel(program, "run", nullptr);
  const cl_mem buffer =
      cl.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size * sizeof(int), data.data(), nullptr);
  cl.clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  cl.clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr, nullptr);
  cl.clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size * sizeof(int), data.data(), 0, nullptr,
                         nullptr);
  Require(data == std::vector(size, 21), driver, "its kernel gave a wrong result");
  cl.clReleaseMemObject(buffer);
  cl.clReleaseKernel(kernel);
  cl.clReleaseProgram(program);
  cl.clReleaseCommandQueue(queue);
  cl.clReleaseContext(context);
}

}  // namespace

int main(int count, char** words) {
  std::vector<cl_platform_id> platforms;
  for (int i = 1; i < count; ++i) Use(words[i], platforms.emplace_back(Load(words[i])));
  for (int i = 1; i < count; ++i) Use(words[i], platforms[i - 1]);
}
