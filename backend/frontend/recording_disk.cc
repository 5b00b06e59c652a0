#include "backend/frontend/recording_disk.h"

#include "llvm/Support/Path.h"

namespace cruller::frontend {
namespace {

namespace vfs = llvm::vfs;
using Found = program::PathLookup::Found;

constexpr char kNoDirectory[] = "/<no directory>";

// Clang gets the very bytes that were noted, whatever happens to the file afterwards.
class Snapshot final : public vfs::File {
 public:
  Snapshot(vfs::Status status, std::unique_ptr<llvm::MemoryBuffer> contents)
      : status_(vfs::Status::copyWithNewSize(status, contents->getBufferSize())),
        contents_(std::move(contents)) {}

  llvm::ErrorOr<vfs::Status> status() override { return status_; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, int64_t,
                                                               bool, bool) override {
    return llvm::MemoryBuffer::getMemBufferCopy(contents_->getBuffer(), name);
  }
  std::error_code close() override { return {}; }

 private:
  const vfs::Status status_;
  const std::unique_ptr<llvm::MemoryBuffer> contents_;
};

class RecordingDisk final : public vfs::ProxyFileSystem {
 public:
  RecordingDisk(std::string_view directory, program::Dependencies& dependencies)
      : ProxyFileSystem(vfs::createPhysicalFileSystem().release()),
        dependencies_(dependencies),
        has_directory_(!directory.empty() && !setCurrentWorkingDirectory(directory)) {}

  // Clang needs an absolute one, whether or not it is there.
  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override {
    return has_directory_ ? ProxyFileSystem::getCurrentWorkingDirectory()
                          : std::string(kNoDirectory);
  }

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    llvm::ErrorOr<vfs::Status> status = ProxyFileSystem::status(Resolve(path));
    Note(path, status);
    return status;
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    auto file = ProxyFileSystem::openFileForRead(Resolve(path));
    const llvm::ErrorOr<vfs::Status> status = file ? (*file)->status() : file.getError();
    if (!status || !status->isRegularFile()) {
      Note(path, status);
      return file;
    }
    auto contents = (*file)->getBuffer(path, /*FileSize=*/-1, /*RequiresNullTerminator=*/false,
                                       /*IsVolatile=*/true);
    if (!contents) {
      dependencies_.are_complete = false;
      return contents.getError();
    }
    dependencies_.lookups.push_back({path.str(), Found::kFile, (*contents)->getBuffer().str()});
    return std::make_unique<Snapshot>(*status, std::move(*contents));
  }

 private:
  // Without the application's directory, this process's own must not stand in for it.
  std::string Resolve(const llvm::Twine& path) const {
    if (has_directory_ || llvm::sys::path::is_absolute(path)) return path.str();
    return (llvm::Twine(kNoDirectory) + "/" + path).str();
  }

  void Note(const llvm::Twine& path, const llvm::ErrorOr<vfs::Status>& status) {
    const std::error_code error = status.getError();
    if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) {
      dependencies_.lookups.push_back({path.str(), Found::kNothing});
    } else if (status && status->isDirectory()) {
      dependencies_.lookups.push_back({path.str(), Found::kFolder});
    } else if (status && status->isRegularFile()) {
      dependencies_.lookups.push_back({path.str(), Found::kUnreadFile});
    } else {
      dependencies_.are_complete = false;
    }
  }

  program::Dependencies& dependencies_;
  const bool has_directory_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> MakeRecordingDisk(std::string_view directory,
                                                            program::Dependencies& dependencies) {
  return llvm::makeIntrusiveRefCnt<RecordingDisk>(directory, dependencies);
}

}  // namespace cruller::frontend
