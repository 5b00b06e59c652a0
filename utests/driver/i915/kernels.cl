// Kernels that each lean on one part of the state that the i915 device programs.

kernel void add(global uint* data, uint amount) { data[get_global_id(0)] += amount; }

kernel void nothing(void) {}

kernel void number(global uint* out) {
  size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1), z = get_global_id(2);
  out[(z * get_global_size(1) + y) * get_global_size(0) + x] = get_global_id(0) | y << 10 | z << 20;
}

kernel void mark_last_of_group(global uint* out) {
  if (get_local_id(0) == get_local_size(0) - 1) out[get_group_id(0)] = get_global_id(0);
}

kernel void reverse_groups(global uint* data, local uint* staging) {
  staging[get_local_id(0)] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = staging[get_local_size(0) - 1 - get_local_id(0)];
}

#define LOOK_UP_IN_PRIVATE(name, count)                               \
  kernel void name(global uint* data) {                               \
    volatile uint table[count];                                       \
    for (uint i = 0; i < count; ++i) table[i] = i + get_global_id(0); \
    data[get_global_id(0)] = table[data[get_global_id(0)] % count];   \
  }
LOOK_UP_IN_PRIVATE(small_private, 40)
LOOK_UP_IN_PRIVATE(large_private, 300)

constant uint kPrimes[] = {2, 3, 5, 7, 11, 13, 17, 19};
kernel void primes(global uint* out) { out[get_global_id(0)] = kPrimes[get_global_id(0)]; }

kernel void paint(write_only image2d_t image, uint base) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imageui(image, at, (uint4)(base + at.x + 100 * at.y, 0, 0, 1));
}

kernel void sample(read_only image2d_t image, sampler_t sampler, global uint* out) {
  float2 at = (float2)(get_global_id(0), get_global_id(1));
  out[get_global_id(1) * get_global_size(0) + get_global_id(0)] =
      read_imageui(image, sampler, at + 0.5f).x;
}

kernel void brighten(read_write image2d_t image) {
  write_imageui(image, (int2)0, read_imageui(image, (int2)0) + 1);
}

kernel void reread(read_write image2d_t image, global uint* out) {
  int2 at = (int2)(get_global_id(0), 0);
  write_imageui(image, at, (uint4)(at.x));
  atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
  out[at.x] = read_imageui(image, at).x;
}

// Its time depends on its data.
kernel void count_down(volatile global uint* rounds, global uint* data) {
  for (uint i = 0; i < *rounds; ++i) continue;
  ++data[get_global_id(0)];
}
