// Runs the same kernels over the same images and samplers on Cruller and on Intel's driver, both
// on the shim, and compares the state in their batches field by field.
#include <CL/cl.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <CL/cl_gl.h>
#include "hardware/pack.h"
#include "hardware/state/mocs.h"
#include "utests/driver/i915/batch_spy.h"

namespace cruller::i915 {
namespace {

constexpr char kIntelDriver[] = "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so";

struct Spies {
  std::mutex mutex;
  std::map<int, BatchSpy> by_descriptor;
  SeenWalker last_walker;
};

Spies& TheSpies() {
  static auto* const spies = new Spies;  // Drivers make calls while the process exits.
  return *spies;
}

}  // namespace
}  // namespace cruller::i915

// Both drivers' calls come here on their way to the shim.
extern "C" [[gnu::visibility("default")]] int ioctl(int descriptor, unsigned long request, ...) {
  static const auto next =
      reinterpret_cast<int (*)(int, unsigned long, void*)>(dlsym(RTLD_NEXT, "ioctl"));
  va_list arguments;
  va_start(arguments, request);
  void* const argument = va_arg(arguments, void*);
  va_end(arguments);
  const int result = next(descriptor, request, argument);
  if (result != 0) return result;

  auto& spies = cruller::i915::TheSpies();
  const std::lock_guard lock(spies.mutex);
  cruller::i915::BatchSpy& spy = spies.by_descriptor[descriptor];
  spy.Observe(request, argument);
  if (!spy.walkers.empty()) spies.last_walker = spy.walkers.back();
  spy.walkers.clear();
  return 0;
}

namespace cruller::i915 {
namespace {

using hardware::SamplerState;
using hardware::SurfaceState;
using hardware::SurfaceType;

constexpr char kSource[] = R"(
  #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
  #define BOTH(type, at) \
    kernel void read_##type(read_only type image, global float4* out) { \
      *out = read_imagef(image, (at)(0)); } \
    kernel void write_##type(write_only type image) { write_imagef(image, (at)(0), 0.5f); }
  BOTH(image1d_t, int) BOTH(image1d_buffer_t, int) BOTH(image1d_array_t, int2)
  BOTH(image2d_t, int2) BOTH(image2d_array_t, int4) BOTH(image3d_t, int4)
  kernel void sample(read_only image2d_t image, global float4* out, sampler_t sampler) {
    *out = read_imagef(image, sampler, (*out).xy);
  })";

const std::map<cl_mem_object_type, std::string> kTypeNames = {
    {CL_MEM_OBJECT_IMAGE1D, "image1d_t"},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, "image1d_buffer_t"},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t"},
    {CL_MEM_OBJECT_IMAGE2D, "image2d_t"},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t"},
    {CL_MEM_OBJECT_IMAGE3D, "image3d_t"}};

void Check(cl_int code) {
  if (code != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(code));
}

template <typename Function, typename... Arguments>
auto Create(Function create, Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  const auto made = create(arguments..., &code);
  Check(code);
  return made;
}

struct ImageCase {
  cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 37, 21};
  bool write = false;
};

struct SamplerCase {
  cl_bool normalized;
  cl_addressing_mode addressing;
  cl_filter_mode filter;
};

class Driver {
 public:
  explicit Driver(const std::string& name_start) {
    cl_platform_id platforms[2] = {};
    Check(clGetPlatformIDs(2, platforms, nullptr));
    cl_device_id device = nullptr;
    for (cl_platform_id platform : platforms) {
      char name[128] = {};
      Check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, nullptr));
      if (!std::string(name).starts_with(name_start)) continue;
      Check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr));
    }
    context_ = Create(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
    queue_ = Create(clCreateCommandQueueWithProperties, context_, device, nullptr);
    const char* source = kSource;
    program_ = Create(clCreateProgramWithSource, context_, 1, &source, nullptr);
    Check(clBuildProgram(program_, 0, nullptr, "", nullptr, nullptr));
    texel_ = Create(clCreateBuffer, context_, 0, 16, nullptr);
    pixels_ = Create(clCreateBuffer, context_, 0, 16 << 20, nullptr);
  }

  std::vector<cl_image_format> Formats(bool write) const {
    std::vector<cl_image_format> formats(256);
    cl_uint count = 0;
    Check(clGetSupportedImageFormats(context_, write ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY,
                                     CL_MEM_OBJECT_IMAGE2D, formats.size(), formats.data(),
                                     &count));
    formats.resize(count);
    return formats;
  }

  SeenWalker Run(ImageCase image_case, const SamplerCase* sampler_case = nullptr) const {
    cl_image_desc& shape = image_case.shape;
    if (shape.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER || shape.image_row_pitch != 0) {
      shape.buffer = pixels_;
    }
    const std::string name =
        (image_case.write ? "write_" : "read_") + kTypeNames.at(shape.image_type);
    cl_kernel kernel = Create(clCreateKernel, program_, sampler_case ? "sample" : name.c_str());
    cl_mem image =
        Create(clCreateImage, context_, image_case.write ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY,
               &image_case.format, &shape, nullptr);
    Check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &image));
    if (!image_case.write) Check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &texel_));
    cl_sampler sampler = nullptr;
    if (sampler_case) {
      sampler = Create(clCreateSampler, context_, sampler_case->normalized,
                       sampler_case->addressing, sampler_case->filter);
      Check(clSetKernelArg(kernel, 2, sizeof(cl_sampler), &sampler));
    }
    const size_t one = 1;
    Check(clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr));
    Check(clFinish(queue_));
    Check(clReleaseKernel(kernel));
    Check(clReleaseMemObject(image));
    if (sampler) Check(clReleaseSampler(sampler));
    const std::lock_guard lock(TheSpies().mutex);
    return std::exchange(TheSpies().last_walker, {});
  }

 private:
  cl_context context_;
  cl_command_queue queue_;
  cl_program program_;
  cl_mem texel_;
  cl_mem pixels_;
};

// A field that may differ, where `applies` says so. docs/i915.md gives the same reasons.
template <typename State>
struct Difference {
  std::string field;
  bool (*applies)(const State& ours, const State& intels);
};

template <typename State>
bool Always(const State&, const State&) {
  return true;
}

bool Is1d(const SurfaceState& ours, const SurfaceState&) { return ours.type == SurfaceType::k1d; }

bool Is3dReadAsArray(const SurfaceState& ours, const SurfaceState& intels) {
  return ours.type == SurfaceType::k3d && intels.type == SurfaceType::k2d && intels.is_array;
}

bool IsDepth(const SurfaceState& ours, const SurfaceState&) {
  using enum hardware::SurfaceFormat;
  return (ours.format == kR32Float || ours.format == kR16Unorm) &&
         ours.select_green == hardware::ChannelSelect::kZero &&
         ours.select_blue == hardware::ChannelSelect::kZero;
}

const std::vector<Difference<SurfaceState>> kSurfaceDifferences = {
    // Each driver has its own memory.
    {"base_address", Always},
    // Intel's entry is not one of the three that Linux's ABI fixes.
    {"mocs", [](const SurfaceState&,
                const SurfaceState& intels) { return !hardware::kIndexedMocs.Has(intels.mocs); }},
    // We align a 1D surface for the largest texel, so that blits can view it as 16-byte blocks.
    {"pitch_bytes", Is1d},
    {"qpitch", Is1d},
    // Where a kernel allows it, Intel reads a 3D image as a 2D array, which has the same layout.
    {"type", Is3dReadAsArray},
    {"is_array", Is3dReadAsArray},
    // For depth, Intel selects colours that the format lacks, which the manual leaves undefined.
    {"select_green", IsDepth},
    {"select_blue", IsDepth},
};

const std::vector<Difference<SamplerState>> kSamplerDifferences = {
    // Each driver has its own heap. The colour itself is compared.
    {"border_color_offset", Always},
    // Our images have one level, and the manual allows no more with unnormalised coordinates.
    {"mip_filter", Always},
    {"max_lod", Always},
};

template <typename State>
void ExpectSame(const State& ours, const State& intels,
                const std::vector<Difference<State>>& differences, std::set<std::string>& excused) {
  uint32_t our_dwords[State::kDwords], intel_dwords[State::kDwords];
  ASSERT_TRUE(hardware::Pack(ours, our_dwords).ok());
  ASSERT_TRUE(hardware::Pack(intels, intel_dwords).ok());
  for (const hardware::Field& field : State::kLayout.fields) {
    const uint64_t our_value = field.placement.Read(our_dwords);
    const uint64_t intel_value = field.placement.Read(intel_dwords);
    if (our_value == intel_value) continue;
    bool explained = false;
    for (const Difference<State>& difference : differences) {
      explained |= difference.field == field.name && difference.applies(ours, intels);
    }
    if (explained) {
      excused.insert(field.name);
    } else {
      ADD_FAILURE() << field.name << " is " << our_value << " and Intel's is " << intel_value
                    << " in " << hardware::Describe(State::kLayout, our_dwords);
    }
  }
}

class IntelState : public testing::Test {
 protected:
  void SetUp() override {
    if (access(kIntelDriver, R_OK) != 0) GTEST_SKIP() << "intel-opencl-icd is not installed";
    static const Driver ours("Cruller"), intels("Intel");
    ours_ = &ours;
    intels_ = &intels;
  }

  const Driver* ours_;
  const Driver* intels_;
  std::set<std::string> excused_;
};

TEST_F(IntelState, SurfacesAgree) {
  std::vector<ImageCase> cases;
  for (const bool write : {false, true}) {
    // Intel also has depth-stencil and video formats, which only sharing with other APIs can make.
    for (const cl_image_format format : intels_->Formats(write)) {
      if (format.image_channel_order > CL_ABGR || format.image_channel_order == CL_DEPTH_STENCIL)
        continue;
      cases.push_back({.format = format, .write = write});
    }
    for (const cl_image_format format :
         {cl_image_format{CL_R, CL_UNORM_INT8}, {CL_RGBA, CL_UNORM_INT8}, {CL_RGBA, CL_FLOAT}}) {
      for (const cl_image_desc& shape :
           std::vector<cl_image_desc>{{CL_MEM_OBJECT_IMAGE1D, 301},
                                      {CL_MEM_OBJECT_IMAGE1D, 16384},
                                      {CL_MEM_OBJECT_IMAGE1D_BUFFER, 301},
                                      {CL_MEM_OBJECT_IMAGE1D_BUFFER, 1000003},
                                      {CL_MEM_OBJECT_IMAGE1D_ARRAY, 301, 0, 0, 5},
                                      {CL_MEM_OBJECT_IMAGE1D_ARRAY, 2048, 0, 0, 1},
                                      {CL_MEM_OBJECT_IMAGE2D, 1, 1},
                                      {CL_MEM_OBJECT_IMAGE2D, 8191, 33},
                                      {CL_MEM_OBJECT_IMAGE2D, 37, 21, 0, 0, 1024},
                                      {CL_MEM_OBJECT_IMAGE2D_ARRAY, 37, 21, 0, 5},
                                      {CL_MEM_OBJECT_IMAGE2D_ARRAY, 256, 64, 0, 1},
                                      {CL_MEM_OBJECT_IMAGE3D, 37, 21, 5},
                                      {CL_MEM_OBJECT_IMAGE3D, 129, 33, 2}}) {
        cases.push_back({format, shape, write});
      }
    }
  }
  for (const ImageCase& image : cases) {
    const SurfaceState ours = ours_->Run(image).surface;
    ASSERT_NE(ours.base_address, 0);
    ExpectSame(ours, intels_->Run(image).surface, kSurfaceDifferences, excused_);
  }
  for (const auto& difference : kSurfaceDifferences) {
    EXPECT_TRUE(excused_.contains(difference.field)) << difference.field << " no longer differs";
  }
}

TEST_F(IntelState, SamplersAgree) {
  for (const cl_bool normalized : {CL_FALSE, CL_TRUE}) {
    for (const cl_filter_mode filter : {CL_FILTER_NEAREST, CL_FILTER_LINEAR}) {
      const cl_addressing_mode last = normalized ? CL_ADDRESS_MIRRORED_REPEAT : CL_ADDRESS_CLAMP;
      for (cl_addressing_mode addressing = CL_ADDRESS_NONE; addressing <= last; ++addressing) {
        const SamplerCase sampler = {normalized, addressing, filter};
        const SeenWalker ours = ours_->Run({}, &sampler), intels = intels_->Run({}, &sampler);
        ASSERT_EQ(ours.sampler.non_normalized, !normalized);
        ExpectSame(ours.sampler, intels.sampler, kSamplerDifferences, excused_);
        ExpectSame(ours.border_color, intels.border_color, {}, excused_);
      }
    }
  }
  for (const auto& difference : kSamplerDifferences) {
    EXPECT_TRUE(excused_.contains(difference.field)) << difference.field << " no longer differs";
  }
}

// Starts this program again, with the shim and both drivers.
[[noreturn]] void Restart(char** arguments) {
  const std::string vendors = testing::TempDir();
  std::ofstream(vendors + "/cruller.icd") << "./driver/libcruller.so\n";
  std::ofstream(vendors + "/intel.icd") << kIntelDriver << "\n";
  setenv("OCL_ICD_VENDORS", vendors.c_str(), 1);
  setenv("LD_PRELOAD", "./simulator/libi915_shim.so", 1);
  setenv("CRULLER_DEVICES", "i915", 1);
  setenv("CRULLER_SIM_LINUX", "5.4", 1);
  unsetenv("CRULLER_SIM_STRICT");
  execv(arguments[0], arguments);
  std::exit(EXIT_FAILURE);
}

}  // namespace
}  // namespace cruller::i915

int main(int count, char** arguments) {
  const char* const preloaded = std::getenv("LD_PRELOAD");
  if (preloaded == nullptr || !std::string(preloaded).starts_with("./simulator/")) {
    cruller::i915::Restart(arguments);
  }
  testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
