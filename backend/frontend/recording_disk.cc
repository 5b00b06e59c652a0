#include "backend/frontend/recording_disk.h"

namespace cruller::frontend {
namespace {

namespace vfs = llvm::vfs;
using Found = program::PathLookup::Found;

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
  explicit RecordingDisk(program::Dependencies& dependencies)
      : ProxyFileSystem(vfs::createPhysicalFileSystem().release()), dependencies_(dependencies) {}

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    llvm::ErrorOr<vfs::Status> status = ProxyFileSystem::status(path);
    Note(path, status);
    return status;
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& path) override {
    auto file = ProxyFileSystem::openFileForRead(path);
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
};

}  // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> MakeRecordingDisk(program::Dependencies& dependencies) {
  return llvm::makeIntrusiveRefCnt<RecordingDisk>(dependencies);
}

}  // namespace cruller::frontend
