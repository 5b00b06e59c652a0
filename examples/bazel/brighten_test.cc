// Runs the embedded kernel through the plain OpenCL API. A call that fails makes the later ones
// fail.
#include <CL/cl.h>

#include <array>
#include <cstdio>

#include "example/kernels.h"

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);

  const auto* binary = reinterpret_cast<const unsigned char*>(example::Brighten().data());
  const size_t size = example::Brighten().size();
  cl_program program =
      clCreateProgramWithBinary(context, 1, &device, &size, &binary, nullptr, nullptr);
  clBuildProgram(program, 1, &device, nullptr, nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "brighten", nullptr);

  std::array<cl_uchar, 4> pixels = {0, 100, 155, 200};
  const size_t count = pixels.size();
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count, pixels.data(), nullptr);
  clSetKernelArg(kernel, 0, sizeof(buffer), &buffer);
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count, pixels.data(), 0, nullptr, nullptr);
  const cl_int error = clFinish(queue);

  clReleaseMemObject(buffer);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  std::printf("error %d; pixels %d %d %d %d\n", error, pixels[0], pixels[1], pixels[2], pixels[3]);
  return error == CL_SUCCESS && pixels == std::array<cl_uchar, 4>{100, 200, 255, 255} ? 0 : 1;
}
