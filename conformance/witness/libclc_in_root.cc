// A library to preload for rusticl, which opens its own libclc by an absolute path. It sends that
// call into the Debian 13 root, without the privileges that chroot or a mount would need.
#include <dlfcn.h>
#include <sys/types.h>

#include <cstdlib>
#include <string>
#include <string_view>

// On x86-64 an optional argument arrives where a declared one would.
extern "C" int OpenInRoot(const char* path, int flags, mode_t mode) {
  static const auto next =
      reinterpret_cast<int (*)(const char*, int, ...)>(dlsym(RTLD_NEXT, "open64"));
  const char* root = std::getenv("DEBIAN_13_ROOT");
  if (root == nullptr || !std::string_view(path).starts_with("/usr/lib/clc/")) {
    return next(path, flags, mode);
  }
  return next((std::string(root) + path).c_str(), flags, mode);
}
extern "C" [[gnu::visibility("default"), gnu::alias("OpenInRoot")]] void Exported() __asm__(
    "open64");
