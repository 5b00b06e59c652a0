// Has NVIDIA's driver compile one PTX module for the GPU.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "driver/cuda/memory/pools.h"

namespace cruller::cuda {

using OwnedModule = Owned<ModuleHandle, &Library::cuModuleUnload>;

// Whether NVIDIA's compiler may have something to say that belongs in the build log.
bool NeedsLoadingAtBuild(std::string_view ptx);

// An error's message has the compiler's errors. Under -cl-nv-verbose, `report` gets what else it
// says. A limit of 0 registers is none. The context must be current.
absl::Status LoadModule(Pools& pools, uint32_t compute_capability, const std::string& ptx,
                        OwnedModule& module, std::string& report, uint32_t max_registers = 0);

}  // namespace cruller::cuda
