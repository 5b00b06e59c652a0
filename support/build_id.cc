#include "support/build_id.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "support/arithmetic.h"
#include "support/standard_streams.h"

namespace cruller {
namespace {

// Linkers put the notes in the first page, so that core dumps have them.
constexpr size_t kFirstPageBytes = 4096;

// What lies past the end reads as zero.
template <typename T>
T ReadAt(std::string_view bytes, uint64_t offset) {
  T value = {};
  if (offset < bytes.size()) bytes.copy(reinterpret_cast<char*>(&value), sizeof(value), offset);
  return value;
}

std::string FindBuildId(std::string_view page) {
  const auto file = ReadAt<Elf64_Ehdr>(page, 0);
  if (!page.starts_with(ELFMAG)) return "";
  for (uint64_t i = 0; i < file.e_phnum; ++i) {
    const auto segment = ReadAt<Elf64_Phdr>(page, file.e_phoff + i * file.e_phentsize);
    if (segment.p_type != PT_NOTE || segment.p_offset > page.size()) continue;
    const std::string_view notes = page.substr(segment.p_offset, segment.p_filesz);
    for (uint64_t offset = 0; offset < notes.size();) {
      const auto note = ReadAt<Elf64_Nhdr>(notes, offset);
      offset += sizeof(note) + AlignUp<uint64_t>(note.n_namesz, sizeof(Elf64_Word));
      if (note.n_type == NT_GNU_BUILD_ID && offset < notes.size()) {
        return std::string(notes.substr(offset, note.n_descsz));
      }
      offset += AlignUp<uint64_t>(note.n_descsz, sizeof(Elf64_Word));
    }
  }
  return "";
}

}  // namespace

// The linker defines it.
extern "C" const char
    __ehdr_start[];  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

std::string ReadBuildId(const std::string& path) {
  const StandardStreamGuard guard;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return "";
  char page[kFirstPageBytes];
  const ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, page, sizeof(page)));
  close(descriptor);
  return FindBuildId({page, size_t(std::max<ssize_t>(size, 0))});
}

const std::string& OwnBuildId() {
  static const std::string* const id =
      new std::string(FindBuildId({__ehdr_start, kFirstPageBytes}));
  return *id;
}

}  // namespace cruller
