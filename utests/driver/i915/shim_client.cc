// An OpenCL program for `shim_test` to run. It moves a pattern from its own memory through a buffer
// and an image and back, twice, and prints how each attempt ended.
#include <CL/cl.h>

#include <cstdio>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

namespace {

constexpr size_t kWidth = 301;
constexpr size_t kHeight = 233;

class Attempt {
 public:
  ~Attempt() {
    for (auto release = releases_.rbegin(); release != releases_.rend(); ++release) (*release)();
  }

  // "ok", "wrong data", or the first error's code.
  std::string Run(cl_device_id device) {
    std::iota(source_.begin(), source_.end(), 1);
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &error_);
    if (!Own(context, clReleaseContext)) return Error();
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, &error_);
    if (!Own(queue, clReleaseCommandQueue)) return Error();
    cl_mem buffer =
        clCreateBuffer(context, CL_MEM_USE_HOST_PTR, source_.size() * 4, source_.data(), &error_);
    if (!Own(buffer, clReleaseMemObject)) return Error();
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, kWidth, kHeight};
    cl_mem image = clCreateImage(context, 0, &format, &shape, nullptr, &error_);
    if (!Own(image, clReleaseMemObject)) return Error();

    const size_t origin[3] = {}, region[3] = {kWidth, kHeight, 1};
    cl_event copied = nullptr;
    error_ =
        clEnqueueCopyBufferToImage(queue, buffer, image, 0, origin, region, 0, nullptr, &copied);
    if (!Own(copied, clReleaseEvent)) return Error();
    error_ = clWaitForEvents(1, &copied);
    if (error_ != CL_SUCCESS) return Error();
    error_ = clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, result_.data(), 0,
                                nullptr, nullptr);
    if (error_ != CL_SUCCESS) return Error();
    return result_ == source_ ? "ok" : "wrong data";
  }

 private:
  template <typename T>
  bool Own(T handle, cl_int (*release)(T)) {
    if (error_ == CL_SUCCESS) releases_.push_back([=] { release(handle); });
    return error_ == CL_SUCCESS;
  }
  std::string Error() const { return std::to_string(error_); }

  std::vector<uint32_t> source_ = std::vector<uint32_t>(kWidth * kHeight);
  std::vector<uint32_t> result_ = source_;
  std::vector<std::function<void()>> releases_;
  cl_int error_ = CL_SUCCESS;
};

}  // namespace

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr) != CL_SUCCESS) {
    std::printf("no device");
    return 0;
  }
  char name[128] = {};
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, nullptr);
  const std::string first = Attempt().Run(device);
  std::printf("%s: %s, %s", name, first.c_str(), Attempt().Run(device).c_str());
}
