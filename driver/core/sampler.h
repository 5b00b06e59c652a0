// A sampler object.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "backend/program/image_types.h"
#include "driver/core/context.h"
#include "driver/core/object.h"

namespace cruller::core {

class Sampler final : public Object {
 public:
  Sampler(Context& context, program::Sampler value, std::vector<cl_sampler_properties> properties)
      : context_(Share(context)), value_(value), properties_(std::move(properties)) {}

  Context& context() const { return *context_; }
  program::Sampler value() const { return value_; }
  std::span<const cl_sampler_properties> properties() const { return properties_; }

 private:
  const std::shared_ptr<Context> context_;
  const program::Sampler value_;
  const std::vector<cl_sampler_properties> properties_;
};

}  // namespace cruller::core
