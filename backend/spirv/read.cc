#include "backend/spirv/read.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <optional>

#include "backend/spirv/newer_bitcode.h"
#include "backend/spirv/steps.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/raw_ostream.h"
#include "support/status.h"

namespace cruller::spirv {
namespace {

constexpr size_t kMaxReasonBytes = 1024;

// The translator wants files, and no folder need be writable.
class MemoryFile {
 public:
  explicit MemoryFile(llvm::StringRef contents = "")
      : descriptor_(memfd_create("spirv", 0)),
        path_("/proc/self/fd/" + std::to_string(descriptor_)) {
    llvm::raw_fd_ostream(descriptor_, /*shouldClose=*/false) << contents;
  }
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  llvm::StringRef path() const { return path_; }
  std::string Contents() const {
    const auto buffer = llvm::MemoryBuffer::getFile(path_);
    return buffer ? (*buffer)->getBuffer().str() : "";
  }

 private:
  const int descriptor_;
  const std::string path_;
};

// The limits on the compiler's time and memory hold for the translator too.
absl::StatusOr<std::string> Run(llvm::ArrayRef<llvm::StringRef> command) {
  // The application may have ignored it, and then there would be no exit status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  llvm::sys::Process::PreventCoreFiles();
  setenv("LLVM_DISABLE_SYMBOLIZATION", "1", /*overwrite=*/1);
  const MemoryFile output, errors;
  std::string failure;
  const int status = llvm::sys::ExecuteAndWait(command.front(), command, std::nullopt,
                                               {llvm::StringRef(), output.path(), errors.path()},
                                               /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  if (status == 0) return output.Contents();
  // After its reason, a crash asks for a report to LLVM and dumps the stack.
  const std::string text = errors.Contents();
  const llvm::StringRef reason =
      llvm::StringRef(text).split("PLEASE submit").first.trim().take_front(kMaxReasonBytes);
  return absl::InvalidArgumentError(reason.empty() ? "the translator failed: " + failure
                                                   : reason.str());
}

absl::StatusOr<std::string> Translate(const std::string& translator, const std::string& module) {
  const MemoryFile input(module);
  return Run({translator, "-r", "--spirv-target-env=CL2.0", "--spirv-gen-kernel-arg-name-md",
              input.path(), "-o", "-"});
}

}  // namespace

absl::StatusOr<uint32_t> LatestMinorVersion(const std::string& translator) {
  // They are the values of --spirv-max-version.
  ASSIGN_OR_RETURN(const std::string help, Run({translator, "--help"}));
  uint32_t latest = 0;
  while (help.find("=1." + std::to_string(latest + 1) + " ") != std::string::npos) ++latest;
  return latest;
}

absl::StatusOr<std::unique_ptr<llvm::Module>> Read(const program::BuildRequest& request,
                                                   const frontend::Options& options,
                                                   llvm::LLVMContext& context) {
  auto read = [&]() -> absl::StatusOr<std::unique_ptr<llvm::Module>> {
    ASSIGN_OR_RETURN(std::string words, RewriteForTranslator(request.spirv));
    const Signatures signatures = NameAndFindSignatures(words);
    ASSIGN_OR_RETURN(std::string bitcode, Translate(request.spirv_reader, words));
    DropUnknownAttributes(bitcode);
    ASSIGN_OR_RETURN(auto module, ParseWithOpaqueTypes(bitcode, signatures, context));
    llvm::for_each(*module, KeepAggregatesInMemory);
    RETURN_IF_ERROR(Normalize(*module, options));
    return module;
  }();
  if (read.ok()) return read;
  return absl::InvalidArgumentError("error: cannot read the SPIR-V module: " +
                                    std::string(read.status().message()));
}

}  // namespace cruller::spirv
