#include "driver/api/program/spirv_offer.h"

#include "driver/core/program/spirv_reader.h"

namespace cruller::api {

SpirvOffer DescribeSpirv(const hal::DeviceInfo& info) {
  using enum spv::Capability;
  if (!core::ReadsSpirv(0)) return {};
  SpirvOffer offer = {.instruction_sets = {"OpenCL.std"},
                      .capabilities = {Addresses,
                                       DeviceEnqueue,
                                       Float16,
                                       Float16Buffer,
                                       GenericPointer,
                                       GroupNonUniform,
                                       GroupNonUniformArithmetic,
                                       GroupNonUniformBallot,
                                       GroupNonUniformClustered,
                                       GroupNonUniformShuffle,
                                       GroupNonUniformShuffleRelative,
                                       GroupNonUniformVote,
                                       Groups,
                                       Image1D,
                                       ImageBasic,
                                       ImageBuffer,
                                       ImageReadWrite,
                                       Int16,
                                       Int64,
                                       Int64Atomics,
                                       Int8,
                                       Kernel,
                                       Linkage,
                                       LiteralSampler,
                                       Pipes,
                                       Sampled1D,
                                       SampledBuffer,
                                       SubgroupDispatch,
                                       Vector16}};
  if (Describe(info.target).has_doubles) {
    offer.capabilities.insert(offer.capabilities.end(),
                              {Float64, AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT});
  }
  if (core::ReadsSpirv(6)) offer.capabilities.push_back(UniformDecoration);
  const auto add = [&](const char* extension, std::initializer_list<spv::Capability> capabilities) {
    offer.extensions.push_back(extension);
    offer.capabilities.insert(offer.capabilities.end(), capabilities);
  };
  add("SPV_EXT_shader_atomic_float_add", {AtomicFloat32AddEXT});
  add("SPV_EXT_shader_atomic_float_min_max", {AtomicFloat32MinMaxEXT});
  add("SPV_KHR_bit_instructions", {BitInstructions});
  add("SPV_KHR_expect_assume", {ExpectAssumeKHR});
  add("SPV_KHR_integer_dot_product",
      {DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked});
  add("SPV_KHR_linkonce_odr", {});
  add("SPV_KHR_no_integer_wrap_decoration", {});
  add("SPV_KHR_subgroup_rotate", {GroupNonUniformRotateKHR});
  if (Describe(info.target).has_intel_extensions) {
    add("SPV_INTEL_media_block_io", {SubgroupImageMediaBlockIOINTEL});
    add("SPV_INTEL_split_barrier", {SplitBarrierINTEL});
    add("SPV_INTEL_subgroups",
        {SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL, SubgroupShuffleINTEL});
  }
  return offer;
}

}  // namespace cruller::api
