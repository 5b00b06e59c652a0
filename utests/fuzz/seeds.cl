// Small kernels that between them have every part of a program binary and most kinds of message.
#if SEED == 0
kernel void run(global long* out, constant double* in, int n) {
  for (int i = get_global_id(0); i < 30 + n; i += 7) out[i] += in[i] * 3;
}
#elif SEED == 1
kernel void run(global int* out, local int* shared) {
  volatile int own[4] = {0};
  atomic_inc(shared + own[*out & 3]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) < 3) atomic_add(out, *shared);
}
#elif SEED == 2
kernel void run(read_only image2d_t in, sampler_t sampler, write_only image2d_t out) {
  const int2 at = (int2)(get_global_id(0) % get_image_width(out), 0);
  write_imagef(out, at, native_sqrt(read_imagef(in, sampler, convert_float2(at))));
}
#else
constant int numbers[] = {3, 1, 4};
constant int* constant pointers[] = {numbers, numbers + 2};
kernel void run(int i) { printf("%s %d\n", "is", *pointers[i]); }
#endif
