// Intercepts the calls that take the render node's descriptor, or a mapping made from it.
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "simulator/shim/interpose.h"
#include "simulator/shim/machine.h"

namespace cruller::simulator {
namespace {

std::shared_ptr<File> FileOf(int descriptor) {
  Machine* machine = Machine::IfOpened();
  return machine == nullptr || descriptor < 0 ? nullptr : machine->FileOf(descriptor);
}

}  // namespace

// On x86-64 an optional argument arrives where a declared one would.
extern "C" int ShimIoctl(int descriptor, unsigned long request, void* argument) {
  const auto file = _IOC_TYPE(request) == DRM_IOCTL_BASE ? FileOf(descriptor) : nullptr;
  if (file == nullptr) return CRULLER_NEXT(ioctl)(descriptor, request, argument);
  const int error = file->Ioctl(request, argument);
  return error == 0 ? 0 : Fail(error);
}
CRULLER_EXPORT(ioctl, ShimIoctl);

extern "C" void* ShimMmap(void* hint, size_t size_bytes, int protection, int flags, int descriptor,
                          off_t offset) {
  const auto file = flags & MAP_ANONYMOUS ? nullptr : FileOf(descriptor);
  if (file == nullptr) {
    return CRULLER_NEXT(mmap)(hint, size_bytes, protection, flags, descriptor, offset);
  }
  // An object has one address in the process, so the caller cannot choose another.
  if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) return Fail(EINVAL, MAP_FAILED);
  void* address = nullptr;
  const int error = file->Map(offset, size_bytes, &address);
  return error == 0 ? address : Fail(error, MAP_FAILED);
}
CRULLER_EXPORT(mmap, ShimMmap);
CRULLER_EXPORT(mmap64, ShimMmap);

extern "C" int ShimMunmap(void* address, size_t size_bytes) {
  Machine* machine = Machine::IfOpened();
  if (machine != nullptr && machine->gpu().RemoveMapping(address, size_bytes)) return 0;
  return CRULLER_NEXT(munmap)(address, size_bytes);
}
CRULLER_EXPORT(munmap, ShimMunmap);

extern "C" int ShimFstat(int descriptor, struct stat* status) {
  const int result = CRULLER_NEXT(fstat)(descriptor, status);
  if (result == 0 && S_ISFIFO(status->st_mode) && FileOf(descriptor) != nullptr) {
    *status = DeviceTree::Describe(S_IFCHR, 0);
  }
  return result;
}
CRULLER_EXPORT(fstat, ShimFstat);
CRULLER_EXPORT(fstat64, ShimFstat);

extern "C" int ShimClose(int descriptor) {
  const bool is_node = FileOf(descriptor) != nullptr;
  const int result = CRULLER_NEXT(close)(descriptor);
  if (is_node) Machine::Get().ForgetClosedFiles();
  return result;
}
CRULLER_EXPORT(close, ShimClose);

}  // namespace cruller::simulator
