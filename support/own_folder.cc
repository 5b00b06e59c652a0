#include "support/own_folder.h"

#include <dlfcn.h>

#include <filesystem>

namespace cruller {
namespace {

__attribute__((constructor)) void FindAsTheLibraryLoads() { OwnFolder(); }

}  // namespace

const std::string& OwnFolder() {
  static const std::string* const folder = [] {
    Dl_info library;
    dladdr(reinterpret_cast<void*>(&OwnFolder), &library);
    std::error_code ignored;
    return new std::string(std::filesystem::absolute(library.dli_fname, ignored).parent_path());
  }();
  return *folder;
}

}  // namespace cruller
