// Ordinary kernels, of the kinds that applications write. Each runs on a square range in groups of
// 16 by 16, reads `in` and writes `out`, which have 16 bytes for each work-item.
#define TILE 16
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))
#define SIDE ((int)get_global_size(0))
#define ITEM (Y * SIDE + X)
#define LANE ((int)(get_local_id(1) * TILE + get_local_id(0)))
#define GROUP ((int)(get_group_id(1) * get_num_groups(0) + get_group_id(0)))

kernel void scale_and_add(global const float4* in, global float4* out) {
  out[ITEM] = 0.5f * out[ITEM] + in[ITEM];
}

kernel void stencil(global const float* in, global float* out) {
  if (X == 0 || Y == 0 || X == SIDE - 1 || Y == SIDE - 1) return;
  global const float* at = in + ITEM;
  out[ITEM] = 0.6f * at[0] + 0.1f * (at[-1] + at[1] + at[-SIDE] + at[SIDE]);
}

kernel void transpose(global const float* in, global float* out) {
  local float tile[TILE][TILE + 1];
  const int x = get_local_id(0), y = get_local_id(1);
  tile[y][x] = in[ITEM];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(X - x + y) * SIDE + Y - y + x] = tile[x][y];
}

// SIDE by 128, times 128 by SIDE.
kernel void matrix_product(global const float* in, global float* out) {
  local float left[TILE][TILE], right[TILE][TILE];
  const int x = get_local_id(0), y = get_local_id(1);
  float sum = 0;
  for (int start = 0; start < 128; start += TILE) {
    left[y][x] = in[Y * 128 + start + x];
    right[y][x] = in[(start + y) * SIDE + X];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[ITEM] = sum;
}

kernel void sum(global const float4* in, global float* out) {
  local float partial[TILE * TILE];
  partial[LANE] = dot(in[ITEM], (float4)1);
  for (int half_count = TILE * TILE / 2; half_count > 0; half_count /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LANE < half_count) partial[LANE] += partial[LANE + half_count];
  }
  if (LANE == 0) out[GROUP] = partial[0];
}

kernel void histogram(global const uint4* in, global uint* out) {
  local uint bins[TILE * TILE];
  bins[LANE] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint4 values = in[ITEM] >> 12 & 255;
  atomic_inc(&bins[values.x]);
  atomic_inc(&bins[values.y]);
  atomic_inc(&bins[values.z]);
  atomic_inc(&bins[values.w]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&out[LANE], bins[LANE]);
}

kernel void mandelbrot(global const float* in, global int* out) {
  const float2 c = (float2)(X, Y) * (2.5f / SIDE) - (float2)(2, 1.25f);
  float2 z = 0;
  int steps = 0;
  for (; steps < 128 && dot(z, z) < 4; ++steps) {
    z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
  }
  out[ITEM] = steps;
}

// The Box-Muller transform, then a log-normal variate.
kernel void normal_variates(global const float2* in, global float2* out) {
  const float radius = sqrt(-2 * log(in[ITEM].x)), angle = 2 * M_PI_F * in[ITEM].y;
  out[ITEM] = (float2)(radius * cos(angle), exp(radius * sin(angle)));
}

kernel void mix_bits(global const uint4* in, global uint4* out) {
  uint4 v = in[ITEM];
  for (uint round = 0; round < 24; ++round) {
    v.x += v.y + round;
    v.w = rotate(v.w ^ v.x, 13u);
    v.z = v.z * 0x9E3779B1u + v.w;
    v.y = rotate(v.y ^ v.z, 7u);
  }
  out[ITEM] = v;
}

kernel void mix_long_bits(global const ulong* in, global ulong* out) {
  ulong v = in[ITEM];
  for (int round = 0; round < 16; ++round) v = (v ^ v >> 29) * 0x2545F4914F6CDD1DUL + round;
  out[ITEM] = v;
}

// The pull of the first 64 bodies on each.
kernel void gravity(global const float4* in, global float4* out) {
  const float3 place = in[ITEM].xyz;
  float3 pull = 0;
  for (int i = 0; i < 64; ++i) {
    const float3 way = in[i].xyz - place;
    const float closeness = rsqrt(dot(way, way) + 0.01f);
    pull += way * (in[i].w * closeness * closeness * closeness);
  }
  out[ITEM] = (float4)(pull, 0);
}

kernel void grey_bytes(global const uchar* in, global uchar* out) {
  const int3 color = convert_int3(vload3(ITEM, in));
  out[ITEM] = convert_uchar_sat((77 * color.x + 150 * color.y + 29 * color.z + 128) >> 8);
}

// Descends a tree of 4,095 keys, so the work-items start at one address and then part.
kernel void search_tree(global const float* in, global int* out) {
  const float key = in[ITEM];
  int node = 1;
  while (node < 4096) node = 2 * node + (in[node] < key);
  out[ITEM] = node;
}

kernel void count_globally(global const uint* in, global uint* out) {
  atomic_inc(&out[in[ITEM] >> 8 & 0x3FFF]);
}

kernel void native_waves(global const float* in, global float* out) {
  const float x = in[ITEM];
  out[ITEM] = native_sin(6 * x) * native_exp(-x) + native_log(x);
}

// These two take RGBA images of the range's size.

kernel void sharpen_image(read_only image2d_t in, write_only image2d_t out) {
  const sampler_t nearest =
      CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
  float4 around = 0;
  for (int y = -1; y <= 1; ++y) {
    for (int x = -1; x <= 1; ++x) around += read_imagef(in, nearest, (int2)(X + x, Y + y));
  }
  write_imagef(out, (int2)(X, Y), 2 * read_imagef(in, nearest, (int2)(X, Y)) - around / 9);
}

kernel void rotate_image(read_only image2d_t in, write_only image2d_t out) {
  const sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
  const float2 at = (float2)(0.8f * X - 0.6f * Y, 0.6f * X + 0.8f * Y) / SIDE;
  write_imagef(out, (int2)(X, Y), read_imagef(in, linear, at));
}
