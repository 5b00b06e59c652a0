// Stands in front of functions of the C library.
#pragma once

#include <dlfcn.h>

#include <cerrno>
#include <type_traits>

// The definition that the shim hides.
#define CRULLER_NEXT(function) CRULLER_NEXT_AS(std::remove_pointer_t<decltype(&function)>, function)
// The same, for a function that newer fortified headers overload.
#define CRULLER_NEXT_AS(Type, function)                                          \
  ([] {                                                                          \
    static const auto next =                                                     \
        reinterpret_cast<std::add_pointer_t<Type>>(dlsym(RTLD_NEXT, #function)); \
    return next;                                                                 \
  }())

// Exports an `extern "C"` function of this file under a name of the C library. The library's own
// declaration stays out of the way, with its fortified wrappers and its 64-bit twins of types.
#define CRULLER_EXPORT(name, function) \
  extern "C"                           \
      [[gnu::visibility("default"), gnu::alias(#function)]] void exported_##name() __asm__(#name)

namespace cruller::simulator {

// Reports an error as a system call does.
template <typename T = int>
T Fail(int error, T result = -1) {
  errno = error;
  return result;
}

}  // namespace cruller::simulator
