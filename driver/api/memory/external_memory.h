// cl_khr_external_memory_dma_buf: memory objects whose bytes are a Linux dma-buf.
#pragma once

#include <CL/cl_ext_newer.h>

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/memory/memory.h"

namespace cruller::api {

// The types of handle that all these devices import.
std::vector<cl_external_memory_handle_type_khr> ImportableTypes(
    std::span<core::Device* const> devices);

// Checks a memory object's properties. Returns the list with its
// end, or nothing for null.
absl::StatusOr<std::vector<cl_mem_properties>> CopyMemoryProperties(const core::Context& context,
                                                                    const cl_mem_properties* list);

// These take a list that has been checked.
bool IsImport(const core::Context& context, std::span<const cl_mem_properties> properties);
bool HasDeviceAddress(const core::Context& context, std::span<const cl_mem_properties> properties);

// The options ask for an import. Success closes the descriptor, as the specification says.
core::Memory::Result ImportBuffer(core::Context& context, const core::MemoryOptions& options,
                                  uint64_t size_bytes);
core::Memory::Result ImportImage(core::Context& context, const core::MemoryOptions& options,
                                 const core::ImageLayout& layout);

}  // namespace cruller::api
