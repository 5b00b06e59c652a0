// Entry points for samplers.
#include "driver/core/sampler.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/properties.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using program::Addressing;

constexpr std::pair<cl_addressing_mode, Addressing> kAddressingModes[] = {
    {CL_ADDRESS_NONE, Addressing::kNone},
    {CL_ADDRESS_CLAMP_TO_EDGE, Addressing::kClampToEdge},
    {CL_ADDRESS_CLAMP, Addressing::kClamp},
    {CL_ADDRESS_REPEAT, Addressing::kRepeat},
    {CL_ADDRESS_MIRRORED_REPEAT, Addressing::kMirroredRepeat},
};

absl::StatusOr<cl_sampler> PublishSampler(core::Context& context, uint64_t normalized,
                                          uint64_t addressing, uint64_t filter,
                                          std::vector<cl_sampler_properties> properties) {
  const auto* mode = std::find_if(std::begin(kAddressingModes), std::end(kAddressingModes),
                                  [&](const auto& entry) { return entry.first == addressing; });
  if (normalized > CL_TRUE || mode == std::end(kAddressingModes) ||
      (filter != CL_FILTER_NEAREST && filter != CL_FILTER_LINEAR)) {
    return Error(CL_INVALID_VALUE, "a mode is unknown");
  }
  const program::Sampler value = {normalized == CL_TRUE, mode->second, filter == CL_FILTER_LINEAR};
  return Publish<cl_sampler>(
      std::make_shared<core::Sampler>(context, value, std::move(properties)));
}

absl::StatusOr<cl_sampler> CreateSampler(cl_context handle, cl_bool normalized,
                                         cl_addressing_mode addressing, cl_filter_mode filter) {
  LOOK_UP(context, handle);
  return PublishSampler(context, normalized, addressing, filter, {});
}

absl::StatusOr<cl_sampler> CreateSamplerWithProperties(cl_context handle,
                                                       const cl_sampler_properties* list) {
  LOOK_UP(context, handle);
  ASSIGN_OR_RETURN(
      const auto properties,
      CopyProperties(
          list, {CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE},
          CL_INVALID_VALUE));
  return PublishSampler(
      context, FindProperty(properties, CL_SAMPLER_NORMALIZED_COORDS).value_or(CL_TRUE),
      FindProperty(properties, CL_SAMPLER_ADDRESSING_MODE).value_or(CL_ADDRESS_CLAMP),
      FindProperty(properties, CL_SAMPLER_FILTER_MODE).value_or(CL_FILTER_NEAREST), properties);
}

absl::Status GetSamplerInfo(cl_sampler handle, cl_sampler_info name, size_t capacity, void* value,
                            size_t* size) {
  LOOK_UP(sampler, handle);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT:
      return answer.Value<cl_uint>(ReferenceCount(handle));
    case CL_SAMPLER_CONTEXT:
      return answer.Value<cl_context>(HandleOf<cl_context>(&sampler.context()));
    case CL_SAMPLER_NORMALIZED_COORDS:
      return answer.Value<cl_bool>(sampler.value().normalized);
    case CL_SAMPLER_ADDRESSING_MODE:
      return answer.Value<cl_addressing_mode>(
          std::find_if(std::begin(kAddressingModes), std::end(kAddressingModes), [&](auto entry) {
            return entry.second == sampler.value().addressing;
          })->first);
    case CL_SAMPLER_FILTER_MODE:
      return answer.Value<cl_filter_mode>(sampler.value().linear ? CL_FILTER_LINEAR
                                                                 : CL_FILTER_NEAREST);
    case CL_SAMPLER_PROPERTIES:
      return answer.Array<cl_sampler_properties>(sampler.properties());
    default:
      return UnknownQuery(name);
  }
}

}  // namespace

void AddSamplerEntries(Entries& table) {
  SET_ENTRY(table, clCreateSampler, CreateSampler);
  SET_ENTRY(table, clCreateSamplerWithProperties, CreateSamplerWithProperties);
  SET_ENTRY(table, clRetainSampler, Retain<cl_sampler>);
  SET_ENTRY(table, clReleaseSampler, Release<cl_sampler>);
  SET_ENTRY(table, clGetSamplerInfo, GetSamplerInfo);
}

}  // namespace cruller::api
