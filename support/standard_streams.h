// Keeps the driver's descriptors off 0, 1 and 2.
//
// A program may run with its standard streams closed. A new descriptor would then take the number
// of one, and get whatever the program prints.
#pragma once

namespace cruller {

// While one exists, no descriptor that any thread or library opens is a standard one. Each closed
// stream has a placeholder meanwhile, on which reads and writes fail just as they did.
class StandardStreamGuard {
 public:
  StandardStreamGuard();
  StandardStreamGuard(const StandardStreamGuard&) = delete;
  StandardStreamGuard& operator=(const StandardStreamGuard&) = delete;
  // Leaves `errno` as it is.
  ~StandardStreamGuard();
};

}  // namespace cruller
