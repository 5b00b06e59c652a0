// Any bytes after the header of a SPIR-V module, as the driver scans and specializes it.
#include <cstdlib>

#include "driver/core/program/spirv_module.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using cruller::core::SpirvModule;
  // Version 1.0, then OpMemoryModel for OpenCL.
  constexpr uint32_t kStart[] = {0x07230203, 0x10000, 0, 0, 0, 0x3000E, 2, 2};
  absl::StatusOr<SpirvModule> module = SpirvModule::Read(
      std::string(reinterpret_cast<const char*>(kStart), sizeof kStart).append(data, size));
  if (!module.ok()) return 0;
  const uint64_t value = ~uint64_t{0};
  for (const size_t size_bytes : {1, 2, 4, 8}) {
    module->Specialize(0, size_bytes, &value).IgnoreError();
  }
  if (!SpirvModule::Read(module->Specialized()).ok()) std::abort();
  return 0;
}
