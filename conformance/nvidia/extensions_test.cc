// What programs written for NVIDIA's OpenCL rely on: inline PTX, cl_nv_*, and warps in lockstep.
#include <CL/cl_ext.h>

#include <numeric>

#include "conformance/api/helpers.h"
#include "conformance/nvidia/nvidia.h"

namespace cruller::conformance {
namespace {

// Runs the kernel `run` in one group, on a buffer that starts as `values`.
template <typename T>
std::vector<T> RunOn(const std::string& source, const std::vector<T>& values, size_t work_items,
                     const std::string& options = "") {
  const Kernel kernel = MakeKernel(BuildProgram(source, options), "run");
  const Memory buffer = MakeBuffer(values);
  SetArguments(kernel, buffer);
  Launch(kernel, {work_items}, {work_items});
  return ReadBuffer<T>(buffer, values.size());
}

cl_uint Capability() {
  return 10 * DeviceValue<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
         DeviceValue<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
}

TEST_F(Nvidia, ReportsItsAttributes) {
  EXPECT_TRUE(HasExtension("cl_nv_device_attribute_query"));
  EXPECT_GE(Capability(), 35);
  EXPECT_EQ(DeviceValue<cl_uint>(CL_DEVICE_WARP_SIZE_NV), 32);
  EXPECT_GE(DeviceValue<cl_uint>(CL_DEVICE_REGISTERS_PER_BLOCK_NV), 32768);
  constexpr cl_device_info kPciBus = 0x4008;
  EXPECT_EQ(DeviceValue<cl_uint>(kPciBus),
            DeviceValue<cl_device_pci_bus_info_khr>(CL_DEVICE_PCI_BUS_INFO_KHR).pci_bus);
}

TEST_F(Nvidia, InlinePtxAddsFloatsAtomically) {
  EXPECT_EQ(RunOn<float>(R"(
      void add(global float* sum, float amount) {
        float old;
        asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"(old) : "l"(sum), "f"(amount));
      }
      kernel void run(global float* restrict p) {
        p[1] = 1;
        add(p, 0.5f);
        if (get_local_id(0) == 0) p[2] = 4, add(p + 2, 1), p[3] = p[2];
      })",
                         {0, 0, 0, 0}, 100),
            (std::vector<float>{50, 1, 5, 5}));
}

TEST_F(Nvidia, InlinePtxTakesEveryKindOfOperand) {
  EXPECT_EQ(RunOn<cl_ulong>(R"(
      uint permute(uint a, uint b, const int selector) {
        __asm__("prmt.b32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(selector));
        return a;
      }
      kernel void run(global ulong* p) {
        uint low, high;
        ushort small;
        double real;
        asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(p[0]));
        asm("add.u16 %0, %1, %2;" : "=h"(small) : "h"((ushort)low), "n"(3));
        asm("{ .reg .f64 t; cvt.rn.f64.u32 t, %1; add.f64 %0, t, %2; }"
            : "=d"(real) : "r"(high), "d"(0.5));
        asm volatile("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, 0;" : "+r"(low), "+r"(high) : "r"(~0u));
        p[0] = upsample(high, low), p[1] = small, p[2] = 2 * real;
        p[3] = permute(0x11223344, 0x55667788, 0x0145);
      })",
                            {0x500000002, 0, 0, 0}, 1),
            (std::vector<cl_ulong>{0x600000001, 5, 11, 0x44338877}));
}

// A program chooses its instructions by the compute capability.
TEST_F(Nvidia, InlinePtxMayBeOldOrAsNewAsTheGpu) {
  const auto run = [](const std::string& instruction) {
    return RunOn<int>(
        "kernel void run(global int* p) { int lane, result;"
        "asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane));"
        "asm volatile(\"" +
            instruction +
            "\" : \"=r\"(result) : \"r\"(lane));"
            "p[lane] = result; }",
        std::vector<int>(32), 32);
  };
  EXPECT_EQ(run("shfl.sync.idx.b32 %0, %1, 7, 31, 0xffffffff;"), std::vector<int>(32, 7));
  if (Capability() >= 80) {
    EXPECT_EQ(run("redux.sync.add.s32 %0, %1, 0xffffffff;"), std::vector<int>(32, 31 * 16));
  }
}

TEST_F(Nvidia, BadInlinePtxFailsTheBuildAndTheLogSaysWhy) {
  const Program program = MakeProgram("kernel void run() { asm volatile(\"frobnicate;\"); }");
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_NE(BuildLog(program).find("frobnicate"), std::string::npos) << BuildLog(program);
}

TEST_F(Nvidia, OptionsLimitAndReportRegisters) {
  const auto registers = [](const std::string& options) {
    const std::string log = BuildLog(BuildProgram(R"(
        #pragma OPENCL EXTENSION cl_nv_pragma_unroll : enable
        kernel void run(global volatile float* p) {
          float held[80];
          #pragma unroll
          for (int i = 0; i < 80; ++i) held[i] = p[i];
          #pragma unroll
          for (int i = 0; i < 80; ++i) p[i] = held[79 - i];
        })",
                                                  "-cl-nv-verbose " + options));
    return std::stoi(log.substr(log.find("Used ") + 5));
  };
  EXPECT_GT(registers("-cl-nv-opt-level=2"), 80);
  EXPECT_LE(registers("-cl-nv-maxrregcount=40"), 40);
  EXPECT_GT(registers("-cl-nv-opt-level=2"), 80);  // Now from the caches.
}

TEST_F(Nvidia, AWarpReducesWithoutBarriers) {
  std::vector<int> values(64);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(RunOn(R"(
      kernel void run(global int* p) {
        local volatile int sums[64];
        const int lane = get_local_id(0);
        sums[lane] = p[lane], sums[lane + 32] = p[lane + 32];
        for (int step = 32; step > 0; step /= 2) {
          if (lane < step) sums[lane] += sums[lane + step];
        }
        p[lane] = sums[0];
      })",
                  values, 32)[31],
            64 * 65 / 2);
}

}  // namespace
}  // namespace cruller::conformance
