// The demo's filter, which inks a picture's edges: once as a kernel, and once for the host.
#pragma once

#include "tools/demo/picture.h"

namespace cruller::demo {

// Defines `outline(in, out)` for RGBA images of unsigned bytes.
extern const char kOutlineSource[];

Picture OutlineOnHost(const Picture& picture);

}  // namespace cruller::demo
