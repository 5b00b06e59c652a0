// The source of the stored binaries. It uses every part of the kernel ABI, and must not change.
typedef struct {
  char small;
  long large;
  float4 vector;
} Mixed;

constant int kPrimes[] = {2, 3, 5, 7};
constant int* constant kThirdPrime = &kPrimes[2];
global int launches = 40;

kernel void arguments(global long* out, Mixed mixed, constant int* table, local int* scratch) {
  local int own[4];
  const size_t lane = get_local_id(0);
  int notes[64];
  for (int i = 0; i < 64; ++i) notes[i] = i * table[i % 4];
  own[lane] = kPrimes[lane];
  scratch[lane] = notes[table[lane]];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = mixed.small + mixed.large + (long)mixed.vector.w + own[3 - lane] +
                          scratch[3 - lane] + *kThirdPrime;
}

kernel void range(global ulong* out) {
  if (get_global_linear_id() != get_global_size(0) * get_global_size(1) - 1) return;
  vstore8((ulong8)(get_work_dim(), get_global_offset(1), get_global_size(0), get_num_groups(0),
                   get_local_size(0), get_enqueued_local_size(0), get_group_id(0), ++launches),
          0, out);
  printf("%s %d\n", "launch", launches);
}

kernel void images(read_only image2d_t in, sampler_t given, write_only image2d_t out) {
  const sampler_t edge =
      CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
  const int2 at = (int2)(get_global_id(0), 0);
  write_imageui(
      out, at,
      (uint4)(read_imageui(in, edge, at + 1).x, read_imageui(in, given, at - (int2)(1, 0)).y,
              read_imageui(in, at).z, get_image_width(in)));
}
