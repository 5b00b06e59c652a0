// A mutex that `fork` never copies while another thread holds it.
//
// A child has only the thread that forked, so it would wait for ever for a lock of any other.
// `fork` therefore waits for a moment at which no other thread holds a `Mutex` of this library, or
// is initialising one of its static variables.
#pragma once

#include <cstdint>
#include <mutex>

namespace cruller {

// Do not hold one while waiting for a device or another process, since that delays `fork`.
class Mutex {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's lock types need these names.
  void lock();
  bool try_lock();
  void unlock();
  // NOLINTEND(readability-identifier-naming)

 private:
  std::mutex mutex_;
};

// Makes `fork` wait as described, from now on. `fork` runs its handlers last first, so a library
// calls this again once the libraries that it uses with a lock held have registered their own.
void WatchForForks();

// A number that is greater in a forked child than in its parent. State that counts on other threads
// keeps the number, and repairs itself when that differs.
uint32_t ForkGeneration();

// Whether this is a child for which `fork` gave up waiting. Some lock may then never be released.
bool InheritedHeldLock();

}  // namespace cruller
