#include "simulator/linux/dma_buffer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>

#include "simulator/memory/pages.h"

namespace cruller::simulator {
namespace {

// The tiling mode follows as a digit. In the file's name, it goes wherever the file does.
constexpr std::string_view kNamePrefix = "i915 dma-buf, tiling ";

}  // namespace

DmaBuffer::DmaBuffer(int descriptor) : descriptor_(descriptor) {
  struct stat status = {};
  fstat(descriptor, &status);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  size_bytes_ = status.st_size;
}

DmaBuffer::~DmaBuffer() { close(descriptor_); }

std::unique_ptr<DmaBuffer> DmaBuffer::Create(size_t size_bytes, uint32_t tiling_mode) {
  const std::string name = std::string(kNamePrefix) + std::to_string(tiling_mode);
  const int descriptor = memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (descriptor < 0) return nullptr;
  const DmaBuffer empty(descriptor);
  if (ftruncate(descriptor, size_bytes) != 0) return nullptr;
  fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  return Open(descriptor);
}

std::unique_ptr<DmaBuffer> DmaBuffer::Open(int descriptor) {
  const int own = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (own < 0) return nullptr;
  std::unique_ptr<DmaBuffer> buffer(new DmaBuffer(own));
  struct statfs system = {};
  const int seals = fcntl(own, F_GET_SEALS);
  const bool is_dma_buffer = (seals > 0 && seals & F_SEAL_SHRINK) ||
                             (fstatfs(own, &system) == 0 && system.f_type == DMA_BUF_MAGIC);
  if (is_dma_buffer && buffer->size_bytes_ != 0 && buffer->size_bytes_ % kPageBytes == 0) {
    return buffer;
  }
  buffer = nullptr;
  errno = EINVAL;
  return nullptr;
}

uint32_t DmaBuffer::TilingMode() const {
  char name[64] = {};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor_);
  if (readlink(link.c_str(), name, sizeof(name) - 1) < 0) return 0;
  const size_t at = std::string_view(name).find(kNamePrefix);
  return at == std::string_view::npos ? 0 : name[at + kNamePrefix.size()] - '0';
}

bool DmaBuffer::Replace(std::span<std::byte> pages, bool keep) const {
  for (size_t done = 0; keep && done < pages.size();) {
    const ssize_t size = pwrite(descriptor_, pages.data() + done, pages.size() - done, done);
    if (size <= 0) return false;
    done += size;
  }
  return mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
              descriptor_, 0) != MAP_FAILED;
}

int DmaBuffer::Duplicate(bool close_on_exec) const {
  return fcntl(descriptor_, close_on_exec ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
}

}  // namespace cruller::simulator
