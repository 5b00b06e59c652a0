#include "driver/blit/blitter.h"

#include <array>
#include <atomic>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/strings/str_cat.h"
#include "backend/program/format.h"
#include "driver/blit/plan.h"
#include "driver/blit/probe.h"
#include "kernels/blobs.h"
#include "support/status.h"

namespace cruller::blit {
namespace {

std::string_view Blob(program::Target target) {
  switch (target) {
    case program::Target::kGen8:
      return kernels::BlitForGen8();
    case program::Target::kGen8Lp:
      return kernels::BlitForGen8Lp();
    case program::Target::kGen11:
      return kernels::BlitForGen11();
    case program::Target::kGen9:
      return kernels::BlitForGen9();
    case program::Target::kGen9Lp:
      return kernels::BlitForGen9Lp();
    case program::Target::kPtx:
      return kernels::BlitForPtx();
  }
  return {};
}

const char* Kind(const Side& side) {
  return side.pattern_bytes != 0 ? "pattern" : side.image ? "image" : "buffer";
}

std::string KernelName(const Step& step) {
  return absl::StrCat(Kind(step.source), step.source_grain_bytes, "_to_", Kind(step.destination),
                      step.destination_grain_bytes,
                      step.loop == Loop::kNarrow   ? "_narrow"
                      : step.loop == Loop::kOneRow ? "_row"
                                                   : "");
}

hal::Argument ToArgument(const Side& side) {
  return side.image ? hal::Argument(side.image) : hal::Argument(side.buffer);
}

// How kernels may access an image.
enum class ImageAccess { kByBlock, kByTexel, kUnknown };

class KernelBlitter final : public Blitter {
 public:
  KernelBlitter(hal::Device& device, std::shared_ptr<hal::Executable> executable,
                ImageAccess access)
      : device_(device), executable_(std::move(executable)), image_access_(access) {
    uint32_t index = 0;
    for (const program::Kernel& kernel : executable_->program().kernels) {
      kernel_indices_[kernel.name] = index++;
    }
  }

  absl::Status Copy(hal::Queue& queue, const Box& source, const Box& destination,
                    const Region& region) override {
    return Run(queue, ToSide(source), {}, ToSide(destination), region);
  }

  // The plan serves only to cut the region into steps.
  absl::Status Convert(hal::Queue& queue, const Box& source, const Box& destination,
                       const Region& region, Conversion conversion) override {
    const int to_srgb = conversion == Conversion::kLinearToSrgb;
    return Plan(executable_->program().target, ToSide(source), ToSide(destination), region,
                [&](Step step) {
                  step.global_size = {step.walk.width_bytes / sizeof(uint32_t), step.walk.rows,
                                      step.global_size[2]};
                  step.group_size = {32, 4, 1};
                  const std::string name =
                      absl::StrCat("convert_", Kind(step.source), "_to_", Kind(step.destination));
                  return Record(queue, name, step, ToArgument(step.source), hal::ByValue(to_srgb));
                });
  }

  absl::Status Fill(hal::Queue& queue, const Box& destination, const Region& region,
                    std::span<const std::byte> pattern) override {
    std::array<std::byte, kernels::kMaxPatternBytes> repeated;
    for (size_t i = 0; i < repeated.size(); ++i) repeated[i] = pattern[i & (pattern.size() - 1)];
    return Run(queue, {.pattern_bytes = uint32_t(pattern.size())}, repeated, ToSide(destination),
               region);
  }

 private:
  // The probe loads several kernels, so a program without images is spared it. Two threads may both
  // run it.
  absl::Status LimitAccess(Side& side) {
    if (!side.image) return absl::OkStatus();
    if (image_access_ == ImageAccess::kUnknown) {
      KernelBlitter by_block(device_, executable_, ImageAccess::kByBlock);
      KernelBlitter by_texel(device_, executable_, ImageAccess::kByTexel);
      ASSIGN_OR_RETURN(const bool agree, AgreeOnImages(device_, by_block, by_texel));
      image_access_ = agree ? ImageAccess::kByBlock : ImageAccess::kByTexel;
    }
    if (image_access_ == ImageAccess::kByTexel) {
      side.access_bytes = side.image->description().format.texel_bytes();
    }
    return absl::OkStatus();
  }

  absl::Status Run(hal::Queue& queue, Side source, std::span<const std::byte> pattern,
                   Side destination, const Region& region) {
    RETURN_IF_ERROR(LimitAccess(source));
    RETURN_IF_ERROR(LimitAccess(destination));
    return Plan(executable_->program().target, std::move(source), std::move(destination), region,
                [&](const Step& step) {
                  return Record(queue, KernelName(step), step,
                                pattern.empty() ? ToArgument(step.source)
                                                : pattern.first(step.source_grain_bytes),
                                hal::ByValue(step.walk));
                });
  }

  absl::Status Record(hal::Queue& queue, const std::string& name, const Step& step,
                      hal::Argument source, hal::Argument last) const {
    const auto kernel = kernel_indices_.find(name);
    if (kernel == kernel_indices_.end()) {
      return absl::InternalError(absl::StrCat("there is no built-in kernel ", name));
    }
    const hal::Argument arguments[] = {std::move(source), hal::ByValue(step.source.place),
                                       ToArgument(step.destination),
                                       hal::ByValue(step.destination.place), std::move(last)};
    return queue.Record({.executable = executable_,
                         .kernel_index = kernel->second,
                         .arguments = arguments,
                         .dimensions = 3,
                         .global_size = step.global_size,
                         .group_size = step.group_size});
  }

  hal::Device& device_;
  std::shared_ptr<hal::Executable> executable_;
  std::atomic<ImageAccess> image_access_;
  std::unordered_map<std::string, uint32_t> kernel_indices_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Blitter>> Blitter::Create(hal::Device& device) {
  ASSIGN_OR_RETURN(program::Program program, program::Deserialize(Blob(device.info().target)));
  ASSIGN_OR_RETURN(auto executable,
                   device.Load(std::make_shared<const program::Program>(std::move(program))));
  return std::make_unique<KernelBlitter>(
      device, std::move(executable),
      device.info().needs_image_probe ? ImageAccess::kUnknown : ImageAccess::kByBlock);
}

}  // namespace cruller::blit
