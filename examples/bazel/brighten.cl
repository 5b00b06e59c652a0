// Adds STEP to each pixel, stopping at white.
#include "step.h"

kernel void brighten(global PIXEL* pixels) {
  const size_t i = get_global_id(0);
  pixels[i] = add_sat(pixels[i], (PIXEL)STEP);
}
