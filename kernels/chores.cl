// What the CUDA device does for itself. As kernels, these can join a chain of launches.
#include "destinations.clh"

kernel void clear_blocks(global uint4* blocks, ulong count) {
  if (get_global_id(0) < count) blocks[get_global_id(0)] = 0;
}

// A texel at a time, since a wider access may not have been tried on this GPU.
kernel void clear_image(DestinationImage image, uint2 extent, int texel_bytes) {
  const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
  if (at.x >= extent.x || at.y >= extent.y) return;
  if (texel_bytes == 1) __cruller_store_raw(image, at, 0, 1);
  if (texel_bytes == 2) __cruller_store_raw(image, at, 0, 2);
  if (texel_bytes == 4) __cruller_store_raw(image, at, 0, 4);
  if (texel_bytes == 8) __cruller_store_raw(image, at, 0, 8);
  if (texel_bytes == 16) __cruller_store_raw(image, at, 0, 16);
}

kernel void copy_bytes(global uchar* to, global const uchar* from, uint count) {
  if (get_global_id(0) < count) to[get_global_id(0)] = from[get_global_id(0)];
}
