// cruller compile.
#include <unistd.h>

#include <charconv>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "backend/program/format.h"
#include "hardware/devices/devices.h"
#include "hardware/isa/text.h"
#include "support/status.h"
#include "tools/cli/command.h"
#include "tools/cli/json.h"
#include "tools/cli/process.h"

namespace cruller::cli {
namespace {

namespace fs = std::filesystem;

struct Target {
  bool is_nvidia() const { return clc_name == "ptx"; }

  std::string name;
  std::string clc_name;
};

absl::StatusOr<Target> FindTarget(const std::string& name) {
  constexpr unsigned kOldestArchitecture = 35;
  const bool is_nvidia = name.starts_with("sm_");
  std::string_view digits = name;
  for (const std::string_view prefix : {"sm_", "8086:", "0x", "0X"}) {
    if (digits.starts_with(prefix)) digits.remove_prefix(prefix.size());
  }
  if (is_nvidia && (digits.ends_with('a') || digits.ends_with('f'))) digits.remove_suffix(1);
  uint16_t number = 0;
  const auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), number, is_nvidia ? 10 : 16);
  if (error != std::errc() || end != digits.end()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", name, "' is not a PCI ID such as 0x5916, or an NVIDIA architecture such as sm_90"));
  }
  if (is_nvidia) {
    if (number >= kOldestArchitecture) return Target{name, "ptx"};
    return absl::InvalidArgumentError(
        absl::StrCat(name, " is older than sm_", kOldestArchitecture));
  }
  const hardware::Part* const part = hardware::FindPart(number);
  if (!part)
    return absl::InvalidArgumentError(name + " is not the PCI ID of a Gen8, Gen9 or Gen11 GPU");
  return Target{absl::StrFormat("0x%04x", number), part->gen().name};
}

absl::Status CheckForm(const std::string& form, const Target& target) {
  const std::string code_form = target.is_nvidia() ? "ptx" : "assembly";
  if (form == "binary" || form == "c" || form == "llvm" || form == code_form) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("for ", target.name, ", --emit is binary, c, ", code_form, " or llvm"));
}

// The compiler has printed its log when this fails.
absl::StatusOr<std::string> RunCompiler(const Arguments& arguments, const Target& target,
                                        const std::string& clc_form, Errors log) {
  const std::string& source = arguments.operands[0];
  std::vector<std::string> words = {OwnFile("driver/clc"),
                                    "--target=" + target.clc_name,
                                    "--emit=" + clc_form,
                                    "-o",
                                    "-",
                                    source,
                                    "--"};
  words.insert(words.end(), arguments.passed_on.begin(), arguments.passed_on.end());
  ASSIGN_OR_RETURN(Finished compiler, RunProgram(words, log));
  if (compiler.succeeded()) return std::move(compiler.output);
  return absl::AbortedError(absl::StrCat("the compiler failed (", compiler.Ending(), ")"));
}

std::string ToIdentifier(std::string text) {
  std::ranges::replace_if(text, std::not_fn(absl::ascii_isalnum), '_');
  return text.empty() || absl::ascii_isdigit(text[0]) ? "_" + text : text;
}

std::string ToCArray(const std::string& binary, const std::string& name, const Target& target) {
  constexpr size_t kBytesInLine = 16;
  std::string text = absl::StrFormat(
      "/* A Cruller program for %s, to give to clCreateProgramWithBinary. */\n"
      "static const unsigned char %s[%d] = {",
      target.name, name, binary.size());
  for (size_t i = 0; i < binary.size(); ++i) {
    absl::StrAppendFormat(&text, "%s0x%02x,", i % kBytesInLine ? " " : "\n    ",
                          uint8_t(binary[i]));
  }
  return text + "\n};\n";
}

std::string ToListing(const program::Program& program) {
  const hardware::GenInfo* const gen = hardware::FindGen(Describe(program.target).name);
  std::string text;
  for (const program::Kernel& kernel : program.kernels) {
    absl::StrAppend(
        &text, text.empty() ? "" : "\n", "// Kernel ", kernel.name, "\n",
        gen ? isa::Disassemble(std::as_bytes(std::span(kernel.code)), gen->isa) : kernel.code);
  }
  return text;
}

Json NumberBefore(const std::string& text, const std::string& unit) {
  const size_t end = text.find(unit);
  return end == std::string::npos ? Json() : Json(std::stoi(text.substr(text.rfind(' ', end - 1))));
}

// PTX has no registers yet: NVIDIA's driver allocates them, with the assembler that is also ptxas.
absl::StatusOr<std::string> AskPtxas(const std::string& ptx, const Target& target) {
  std::string path = fs::temp_directory_path() / "cruller-XXXXXX";
  close(mkstemp(path.data()));
  const absl::Cleanup remove = [&] { unlink(path.c_str()); };
  RETURN_IF_ERROR(WriteFile(path, ptx));
  const auto ptxas = RunProgram({"ptxas", "-v", "-arch", target.name, "-o", "/dev/null", path},
                                Errors::kWithOutput);
  return ptxas.ok() ? ptxas->output : "";
}

absl::StatusOr<Json> Measure(const program::Kernel& kernel, const Target& target) {
  Json figures = {{"name", kernel.name},
                  {"simd_width", kernel.simd_width},
                  {"registers", kernel.register_count},
                  {"spill_bytes", kernel.spill_bytes},
                  {"private_bytes", kernel.private_bytes},
                  {"local_bytes", kernel.local_bytes}};
  if (target.is_nvidia()) {
    ASSIGN_OR_RETURN(const std::string report, AskPtxas(kernel.code, target));
    figures["registers"] = NumberBefore(report, " registers");
    figures["spill_bytes"] = NumberBefore(report, " bytes spill stores");
  }
  return figures;
}

void PrintTable(const Json& kernels, std::FILE* stream) {
  if (kernels.empty()) return void(std::fputs("The program has no kernels.\n", stream));
  std::fputs("SIMD  Registers  Spill bytes  Private bytes  Local bytes  Kernel\n", stream);
  bool is_complete = true;
  for (const Json& kernel : kernels) {
    const auto cell = [&](const char* key) {
      return kernel[key].is_null() ? "-" : kernel[key].dump();
    };
    absl::FPrintF(stream, "%4s%11s%13s%15s%13s  %s\n", cell("simd_width"), cell("registers"),
                  cell("spill_bytes"), cell("private_bytes"), cell("local_bytes"),
                  kernel["name"].get<std::string>());
    is_complete &= !kernel["registers"].is_null();
  }
  if (!is_complete)
    std::fputs("Registers and spills need a ptxas that knows the target.\n", stream);
}

absl::StatusOr<ExitStatus> Run(const Arguments& arguments) {
  if (arguments.operands.empty()) return absl::InvalidArgumentError("no source file is named");
  const fs::path source = arguments.operands[0];
  ASSIGN_OR_RETURN(const Target target, FindTarget(arguments.Get("target", "0x5916")));
  const std::string form = arguments.Get("emit", "binary");
  RETURN_IF_ERROR(CheckForm(form, target));
  const bool is_listing = form != "binary" && form != "c";
  const std::string output = arguments.Get("output", is_listing || form == "c" ? "-" : "");
  const std::string name = arguments.Get("name", ToIdentifier(source.stem().string() + "_program"));
  if (name != ToIdentifier(name)) {
    return absl::InvalidArgumentError(absl::StrCat("'", name, "' is not a C identifier"));
  }
  if (arguments.Has("output") && output.empty()) {
    return absl::InvalidArgumentError("the output's name is empty");
  }
  // The figures need a second run of the compiler, which would find a pipe empty.
  if (std::error_code absent; source == "-" || (form == "llvm" && fs::is_other(source, absent))) {
    return absl::InvalidArgumentError("the source must be a file");
  }
  if (std::error_code absent; fs::equivalent(source, output, absent)) {
    return absl::InvalidArgumentError("the output would overwrite the source");
  }

  ASSIGN_OR_RETURN(std::string result, RunCompiler(arguments, target, "program", Errors::kShown));
  ASSIGN_OR_RETURN(const program::Program program, program::Deserialize(result));
  if (form == "c") {
    result = ToCArray(result, name, target);
  } else if (form == "llvm") {
    ASSIGN_OR_RETURN(result, RunCompiler(arguments, target, "llvm", Errors::kDropped));
  } else if (is_listing) {
    result = ToListing(program);
  }
  if (output == "-") {
    std::fwrite(result.data(), 1, result.size(), stdout);
  } else if (!output.empty()) {
    RETURN_IF_ERROR(WriteFile(output, result));
  }

  Json kernels = Json::array();
  for (const program::Kernel& kernel : program.kernels) {
    ASSIGN_OR_RETURN(kernels.emplace_back(), Measure(kernel, target));
  }
  std::FILE* const stream = output == "-" ? stderr : stdout;
  if (arguments.Has("json")) {
    Print({{"target", target.name}, {"kernels", kernels}}, stream);
  } else {
    PrintTable(kernels, stream);
  }
  return kSuccess;
}

}  // namespace

const Command kCompile = {
    "compile",
    "compiles OpenCL C ahead of time, and shows what each kernel needs",
    R"(usage: cruller compile [OPTION...] FILE.cl [-- BUILD OPTION...]

Compiles a program, and prints each kernel's SIMD width, registers, spills and memory.

  --target T         an Intel PCI ID, or an NVIDIA architecture such as sm_90; the default is 0x5916,
                     the simulator's
  --emit FORM        binary    for clCreateProgramWithBinary (the default)
                     c         the binary as a C array
                     assembly  Gen assembly
                     ptx       PTX
                     llvm      LLVM IR
  -o, --output FILE  where it goes; '-' is the standard output, which is the default for text.
                     A binary is written only if this is given
  --name NAME        the name of the C array; the default is FILE_program
  --json             print the figures as JSON

The figures go to the standard error if the standard output is taken. For NVIDIA, registers and spills
come from ptxas, if that is installed. The exit status is 1 if the build fails.
)",
    {{"target", true}, {"emit", true}, {"output", true, 'o'}, {"name", true}, {"json"}},
    Run,
    1,
    Command::kPassesOnAfterDashes,
};

}  // namespace cruller::cli
