// clc: compiles one file from the command line, or serves the driver's build requests.
#include <optional>

#include "backend/compiler.h"
#include "backend/frontend/options.h"
#include "backend/process.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

namespace cruller::backend {
namespace {

using program::BuildOutcome;
using program::Target;

constexpr char kUsage[] =
    R"(usage: clc --target=gen8|gen8lp|gen9|gen9lp|gen11|ptx
           [--strip-ir] [--emit=program|llvm|lowered|code]
           [--compute-capability=90] -o OUTPUT FILE.cl [-- BUILD OPTIONS]
       clc --serve
)";

enum ExitStatus { kSuccess = 0, kFailure = 1, kBadUsage = 2 };

struct Command {
  std::optional<Target> target;
  std::optional<Output> output = Output::kProgram;
  uint32_t compute_capability = 0;
  llvm::StringRef input_path;
  llvm::StringRef output_path;
  std::vector<llvm::StringRef> build_options;
};

std::optional<Command> ParseCommand(llvm::ArrayRef<char*> words) {
  Command command;
  bool strip_ir = false;
  for (size_t i = 0; i < words.size(); ++i) {
    llvm::StringRef word = words[i];
    if (word == "--") {
      command.build_options.assign(words.begin() + i + 1, words.end());
      break;
    }
    if (word.consume_front("--target=")) {
      command.target = program::FindTarget(word);
    } else if (word.consume_front("--emit=")) {
      command.output = llvm::StringSwitch<std::optional<Output>>(word)
                           .Case("program", Output::kProgram)
                           .Case("llvm", Output::kLlvm)
                           .Case("lowered", Output::kLowered)
                           .Case("code", Output::kCode)
                           .Default(std::nullopt);
    } else if (word.consume_front("--compute-capability=")) {
      if (word.getAsInteger(10, command.compute_capability)) return std::nullopt;
    } else if (word == "--strip-ir") {
      strip_ir = true;
    } else if (word == "-o" && i + 1 < words.size()) {
      command.output_path = words[++i];
    } else if (!word.starts_with("-") && command.input_path.empty()) {
      command.input_path = word;
    } else {
      return std::nullopt;
    }
  }
  if (strip_ir && command.output == Output::kProgram) command.output = Output::kStrippedProgram;
  const bool is_complete = command.target && command.output && !command.input_path.empty() &&
                           !command.output_path.empty();
  return is_complete ? std::optional(command) : std::nullopt;
}

// The file's own folder is searched for headers first. Each word stays one word.
std::string JoinOptions(const Command& command) {
  const llvm::StringRef folder = llvm::sys::path::parent_path(command.input_path);
  std::string text = frontend::QuoteOption("-I" + (folder.empty() ? "." : folder.str()));
  for (const llvm::StringRef word : command.build_options) {
    text += " " + frontend::QuoteOption(word);
  }
  return text;
}

ExitStatus CompileFile(const Command& command) {
  const auto source = llvm::MemoryBuffer::getFile(command.input_path);
  if (!source) {
    llvm::errs() << "clc: cannot read " << command.input_path << ": " << source.getError().message()
                 << "\n";
    return kFailure;
  }
  const program::BuildRequest request = {.target = *command.target,
                                         .options = JoinOptions(command),
                                         .directory = ".",
                                         .source = (*source)->getBuffer().str(),
                                         .compute_capability = command.compute_capability};
  const program::BuildReply reply = Build(request, *command.output, command.input_path);
  llvm::errs() << reply.log;
  if (reply.outcome != BuildOutcome::kSuccess) return kFailure;
  if (llvm::Error error = llvm::writeToOutput(command.output_path, [&](llvm::raw_ostream& stream) {
        stream << reply.program;
        return llvm::Error::success();
      })) {
    llvm::errs() << "clc: cannot write " << llvm::toString(std::move(error)) << "\n";
    return kFailure;
  }
  return kSuccess;
}

ExitStatus Main(llvm::ArrayRef<char*> words) {
  if (words.size() == 1 && llvm::StringRef(words[0]) == "--serve") {
    const auto build = [](const program::BuildRequest& request) { return Build(request); };
    return Serve(build) ? kSuccess : kFailure;
  }
  if (words.size() == 1 && llvm::StringRef(words[0]) == "--help") {
    llvm::outs() << kUsage;
    return kSuccess;
  }
  if (const std::optional<Command> command = ParseCommand(words)) {
    ExitStatus status = kFailure;
    RunOffline([&] { status = CompileFile(*command); });
    return status;
  }
  llvm::errs() << kUsage;
  return kBadUsage;
}

}  // namespace
}  // namespace cruller::backend

int main(int count, char** words) { return cruller::backend::Main({words + 1, words + count}); }
