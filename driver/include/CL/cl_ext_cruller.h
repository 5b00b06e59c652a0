/* Cruller's own OpenCL extensions. clGetExtensionFunctionAddressForPlatform gives each function by
 * its name, which is that of its type without "_fn". */
#pragma once

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

#define cl_cruller_dma_buf_layout 1

/* Properties of a buffer or image that is imported from a dma-buf. The offset is that of its first
 * byte, and so selects a plane. The modifier is a 2D image's DRM format modifier. */
#define CL_MEM_DMA_BUF_OFFSET_CRULLER 0x43520001
#define CL_MEM_DMA_BUF_MODIFIER_CRULLER 0x43520002

#define cl_cruller_image_copy 1
#define CL_CRULLER_IMAGE_COPY_EXTENSION_NAME "cl_cruller_image_copy"

/* clEnqueueCopyImageToBuffer, with pitches in the buffer as clEnqueueReadImage takes them. */
typedef cl_int(CL_API_CALL* clEnqueueCopyImageToBufferPitchedCRULLER_fn)(
    cl_command_queue command_queue, cl_mem src_image, cl_mem dst_buffer, const size_t* src_origin,
    const size_t* region, size_t dst_offset, size_t dst_row_pitch, size_t dst_slice_pitch,
    cl_uint num_events_in_wait_list, const cl_event* event_wait_list, cl_event* event);

/* clEnqueueCopyBufferToImage, with pitches in the buffer as clEnqueueWriteImage takes them. */
typedef cl_int(CL_API_CALL* clEnqueueCopyBufferToImagePitchedCRULLER_fn)(
    cl_command_queue command_queue, cl_mem src_buffer, cl_mem dst_image, size_t src_offset,
    size_t src_row_pitch, size_t src_slice_pitch, const size_t* dst_origin, const size_t* region,
    cl_uint num_events_in_wait_list, const cl_event* event_wait_list, cl_event* event);

/* clEnqueueCopyImage, which also converts either way between CL_RGBA and CL_sRGBA, or CL_BGRA and
 * CL_sBGRA, of type CL_UNORM_INT8. Alpha is copied as it is. */
typedef cl_int(CL_API_CALL* clEnqueueConvertImageCRULLER_fn)(
    cl_command_queue command_queue, cl_mem src_image, cl_mem dst_image, const size_t* src_origin,
    const size_t* dst_origin, const size_t* region, cl_uint num_events_in_wait_list,
    const cl_event* event_wait_list, cl_event* event);

#ifdef __cplusplus
}
#endif
