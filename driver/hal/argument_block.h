// The part of launching a kernel that is the same on every device: cutting a range into launches
// that the hardware accepts, and filling the argument block of each.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "backend/program/program.h"
#include "driver/hal/queue.h"

namespace cruller::hal {

// A box of groups of one size.
struct Launch {
  std::array<uint32_t, 3> group_offset;
  std::array<uint32_t, 3> group_count;
  std::array<uint32_t, 3> group_size;
};

// Covers the range with launches of at most `max_group_count` groups, stopping at the first error.
absl::Status ForEachLaunch(const Dispatch& dispatch, const std::array<uint32_t, 3>& max_group_count,
                           absl::FunctionRef<absl::Status(const Launch&)> visit);

// The local memory that a group needs: the kernel's variables, then its local arguments.
uint64_t LocalMemoryBytes(const program::Kernel& kernel, std::span<const Argument> arguments);

// The sampler that a binding of the dispatched kernel stands for.
program::Sampler ResolveSampler(const program::SamplerBinding& binding,
                                std::span<const Argument> arguments);

// Fills every slot but the texture and surface objects.
void FillArgumentBlock(const Dispatch& dispatch, const Launch& launch,
                       uint64_t program_data_address, std::span<std::byte> block);

// Writes the program's data as it must read at `device_address`.
void RelocateProgramData(const program::Program& program, uint64_t device_address,
                         std::span<std::byte> data);

}  // namespace cruller::hal
