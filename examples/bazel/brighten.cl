// Adds STEP to each byte, stopping at white.
kernel void brighten(global uchar* pixels) {
  const size_t i = get_global_id(0);
  pixels[i] = add_sat(pixels[i], (uchar)STEP);
}
