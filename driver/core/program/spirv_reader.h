// The distribution's program that turns SPIR-V into LLVM's IR.
#pragma once

#include <cstdint>
#include <string>

namespace cruller::core {

// The one in the driver's folder, else the system's. Empty if there is none.
const std::string& SpirvReaderPath();

// Whether the reader takes SPIR-V 1.`minor_version`. Past 1.4, the first call runs it to ask.
bool ReadsSpirv(uint32_t minor_version);

}  // namespace cruller::core
