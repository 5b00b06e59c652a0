// Entry points for programs.
#include "driver/core/program/program.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/str_join.h"
#include "backend/program/format.h"
#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/platform.h"
#include "driver/core/program/compiler.h"
#include "driver/core/program/spirv_reader.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using core::Program;
using Devices = std::vector<core::Device*>;
using Notify = void(CL_CALLBACK*)(cl_program, void*);

// The listed devices, which must be among `allowed`, or with no list all of those.
absl::StatusOr<Devices> ReadDevices(std::span<core::Device* const> allowed, cl_uint count,
                                    const cl_device_id* handles) {
  if ((count == 0) != (handles == nullptr))
    return Error(CL_INVALID_VALUE, "the device list and its length disagree");
  if (count == 0) return Devices(allowed.begin(), allowed.end());
  Devices devices;
  for (cl_device_id handle : std::span(handles, count)) {
    devices.push_back(Find(handle));
    if (std::count(allowed.begin(), allowed.end(), devices.back()) == 0) {
      return Error(CL_INVALID_DEVICE, "a device is not the context's or the program's");
    }
  }
  return devices;
}

absl::StatusOr<cl_program> CreateProgramWithSource(cl_context handle, cl_uint count,
                                                   const char** strings, const size_t* lengths) {
  LOOK_UP(context, handle);
  if (count == 0 || !strings) return Error(CL_INVALID_VALUE, "there are no strings");
  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    if (!strings[i]) return Error(CL_INVALID_VALUE, "a string is null");
    // Many applications count the terminator, or a whole padded buffer, in the length.
    const size_t limit = lengths && lengths[i] != 0 ? lengths[i] : SIZE_MAX;
    source.append(strings[i], strnlen(strings[i], limit));
  }
  return Publish<cl_program>(std::make_shared<Program>(context, std::move(source)));
}

absl::Status CheckSpirvIsReadable() {
  if (!core::SpirvReaderPath().empty()) return absl::OkStatus();
  return Error(CL_INVALID_OPERATION, "SPIR-V needs llvm-spirv, which is not installed");
}

absl::StatusOr<cl_program> CreateProgramWithIl(cl_context handle, const void* bytes, size_t size) {
  LOOK_UP(context, handle);
  auto spirv = [&]() -> absl::StatusOr<core::SpirvModule> {
    RETURN_IF_ERROR(CheckSpirvIsReadable());
    if (!bytes) return Error(CL_INVALID_VALUE, "the module is null");
    auto module = core::SpirvModule::Read({static_cast<const char*>(bytes), size});
    if (!module.ok() || core::ReadsSpirv(module->minor_version())) return module;
    return Error(CL_INVALID_VALUE, "the module's version of SPIR-V is not in CL_DEVICE_IL_VERSION");
  }();
  context.Report(spirv.status());
  RETURN_IF_ERROR(spirv.status());
  return Publish<cl_program>(std::make_shared<Program>(context, *std::move(spirv)));
}

absl::Status SetProgramSpecializationConstant(cl_program handle, cl_uint id, size_t size_bytes,
                                              const void* value) {
  LOOK_UP(program, handle);
  RETURN_IF_ERROR(CheckSpirvIsReadable());
  return program.Specialize(id, size_bytes, value);
}

absl::StatusOr<cl_program> CreateProgramWithBinary(cl_context handle, cl_uint count,
                                                   const cl_device_id* device_handles,
                                                   const size_t* lengths,
                                                   const unsigned char** bytes, cl_int* statuses) {
  LOOK_UP(context, handle);
  if (count == 0 || !lengths || !bytes) return Error(CL_INVALID_VALUE, "there are no binaries");
  ASSIGN_OR_RETURN(const Devices devices, ReadDevices(context.devices(), count, device_handles));
  std::vector<Program::Binary> binaries;
  absl::Status result;
  for (cl_uint i = 0; i < count; ++i) {
    absl::StatusOr<Program::Binary> binary = Error(CL_INVALID_VALUE, "a binary is null or empty");
    if (lengths[i] != 0 && bytes[i]) {
      binary =
          Program::ReadBinary(*devices[i], {reinterpret_cast<const char*>(bytes[i]), lengths[i]});
    }
    if (statuses) statuses[i] = core::ToErrorCode(binary.status());
    result.Update(binary.status());
    binaries.push_back(binary.value_or(nullptr));
  }
  context.Report(result);
  RETURN_IF_ERROR(result);
  return Publish<cl_program>(std::make_shared<Program>(context, devices, binaries));
}

// Builds are synchronous, so the callback comes at the end of any call that began one.
absl::Status NotifyOfBuild(absl::Status result, cl_program handle, Notify notify, void* user_data) {
  if (notify && core::ToErrorCode(result) != CL_INVALID_OPERATION) notify(handle, user_data);
  return result;
}

absl::Status BuildProgram(cl_program handle, cl_uint count, const cl_device_id* device_handles,
                          const char* options, Notify notify, void* user_data) {
  LOOK_UP(program, handle);
  if (!notify && user_data) return Error(CL_INVALID_VALUE, "there is user data but no callback");
  ASSIGN_OR_RETURN(const Devices devices, ReadDevices(program.devices(), count, device_handles));
  return NotifyOfBuild(program.BuildExecutable(devices, options ? options : ""), handle, notify,
                       user_data);
}

absl::Status CompileProgram(cl_program handle, cl_uint count, const cl_device_id* device_handles,
                            const char* options, cl_uint header_count,
                            const cl_program* header_handles, const char** header_names,
                            Notify notify, void* user_data) {
  LOOK_UP(program, handle);
  const bool has_headers = header_count > 0;
  if ((!notify && user_data) || has_headers != (header_handles != nullptr) ||
      has_headers != (header_names != nullptr)) {
    return Error(
        CL_INVALID_VALUE,
        "the header lists and their length disagree, or there is user data but no callback");
  }
  ASSIGN_OR_RETURN(const Devices devices, ReadDevices(program.devices(), count, device_handles));
  std::vector<program::Header> headers;
  for (cl_uint i = 0; i < header_count; ++i) {
    LOOK_UP(header, header_handles[i]);
    if (!header_names[i]) return Error(CL_INVALID_VALUE, "a header's name is null");
    if (!header.source()) return Error(CL_INVALID_OPERATION, "a header has no source");
    headers.push_back({header_names[i], *header.source()});
  }
  return NotifyOfBuild(program.CompileObject(devices, options ? options : "", std::move(headers)),
                       handle, notify, user_data);
}

// For each device, either every input has an object or a library, or none has.
absl::StatusOr<std::vector<std::vector<Program::Binary>>> ReadLinkInputs(
    const core::Context& context, const Devices& devices, std::span<const cl_program> handles) {
  std::vector<std::vector<Program::Binary>> inputs(devices.size());
  for (cl_program handle : handles) {
    LOOK_UP(input, handle);
    if (&input.context() != &context)
      return Error(CL_INVALID_CONTEXT, "an input belongs to another context");
    for (const Program::Build& build : input.Builds()) {
      const auto device = std::find(devices.begin(), devices.end(), build.device);
      if (device == devices.end()) continue;
      if (build.status == CL_BUILD_IN_PROGRESS)
        return Error(CL_INVALID_OPERATION, "an input is being built");
      if (build.binary && build.binary->kind != program::ProgramKind::kExecutable) {
        inputs[device - devices.begin()].push_back(build.binary);
      }
    }
  }
  size_t linkable = 0;
  for (const auto& list : inputs) {
    if (!list.empty() && list.size() != handles.size())
      return Error(CL_INVALID_OPERATION,
                   "for one device, some inputs are compiled and some are not");
    linkable += !list.empty();
  }
  if (linkable == 0)
    return Error(CL_INVALID_OPERATION, "the inputs are not compiled objects or libraries");
  return inputs;
}

// A link that fails still gives a program, for its log.
cl_program CL_API_CALL LinkProgram(cl_context handle, cl_uint count,
                                   const cl_device_id* device_handles, const char* options,
                                   cl_uint input_count, const cl_program* input_handles,
                                   Notify notify, void* user_data, cl_int* error_code) noexcept {
  cl_program linked = nullptr;
  const absl::Status result = RunEntry([&]() -> absl::Status {
    LOOK_UP(context, handle);
    if (input_count == 0 || !input_handles || (!notify && user_data))
      return Error(CL_INVALID_VALUE, "there are no inputs, or user data but no callback");
    ASSIGN_OR_RETURN(const Devices devices, ReadDevices(context.devices(), count, device_handles));
    ASSIGN_OR_RETURN(const auto inputs,
                     ReadLinkInputs(context, devices, {input_handles, input_count}));
    const auto program = std::make_shared<Program>(context, devices, std::span<Program::Binary>());
    absl::Status status = program->Link(inputs, options ? options : "");
    if (!status.ok() && core::ToErrorCode(status) != CL_LINK_PROGRAM_FAILURE) return status;
    linked = Publish<cl_program>(program);
    return NotifyOfBuild(std::move(status), linked, notify, user_data);
  });
  const cl_int code = core::LogAndConvert("clLinkProgram", result);
  if (error_code) *error_code = code;
  return linked;
}

std::vector<std::string> SerializeBinaries(const Program& program) {
  std::vector<std::string> binaries;
  for (const Program::Build& build : program.Builds()) {
    binaries.push_back(build.binary ? program::Serialize(*build.binary) : "");
  }
  return binaries;
}

absl::Status AnswerBinarySizes(const Program& program, const Answer& answer) {
  std::vector<size_t> sizes;
  for (const std::string& binary : SerializeBinaries(program)) sizes.push_back(binary.size());
  return answer.Array<size_t>(sizes);
}

// The answer's memory holds the application's pointers, and stays as it is.
absl::Status AnswerBinaries(const Program& program, const Answer& answer) {
  const size_t size_bytes = program.devices().size() * sizeof(char*);
  if (answer.destination) {
    if (answer.capacity_bytes < size_bytes)
      return Error(CL_INVALID_VALUE, "the room for the value is too small");
    char* const* destination = static_cast<char* const*>(answer.destination);
    for (const std::string& binary : SerializeBinaries(program)) {
      if (char* const bytes = *destination++) binary.copy(bytes, binary.size());
    }
  }
  if (answer.size_bytes) *answer.size_bytes = size_bytes;
  return absl::OkStatus();
}

absl::Status AnswerAboutExecutable(Program& program, cl_program_info name, const Answer& answer) {
  const std::vector<Program::Build> builds = program.Builds();
  const auto built = std::find_if(builds.begin(), builds.end(), [](const Program::Build& build) {
    return build.executable != nullptr;
  });
  if (built == builds.end())
    return Error(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built");
  std::vector<std::string> names;
  for (const program::Kernel& kernel : built->binary->kernels) {
    if (!kernel.is_block) names.push_back(kernel.name);
  }
  if (name == CL_PROGRAM_NUM_KERNELS) return answer.Value<size_t>(names.size());
  if (name == CL_PROGRAM_KERNEL_NAMES) return answer.Text(absl::StrJoin(names, ";"));
  return answer.Value<cl_bool>(CL_FALSE);  // No executable has constructors or destructors.
}

absl::Status GetProgramInfo(cl_program handle, cl_program_info name, size_t capacity, void* value,
                            size_t* size) {
  LOOK_UP(program, handle);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
      return answer.Value<cl_uint>(ReferenceCount(handle) + program.kernel_count());
    case CL_PROGRAM_CONTEXT:
      return answer.Value<cl_context>(HandleOf<cl_context>(&program.context()));
    case CL_PROGRAM_NUM_DEVICES:
      return answer.Value<cl_uint>(program.devices().size());
    case CL_PROGRAM_DEVICES:
      return answer.Array<cl_device_id>(HandlesOf(program.devices()));
    case CL_PROGRAM_SOURCE:
      return answer.Text(program.source().value_or(""));
    case CL_PROGRAM_IL:
      return answer.Array<char>(program.spirv());
    case CL_PROGRAM_BINARY_SIZES:
      return AnswerBinarySizes(program, answer);
    case CL_PROGRAM_BINARIES:
      return AnswerBinaries(program, answer);
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
      return AnswerAboutExecutable(program, name, answer);
    default:
      return UnknownQuery(name);
  }
}

cl_program_binary_type BinaryType(const Program::Binary& binary) {
  using enum program::ProgramKind;
  if (!binary) return CL_PROGRAM_BINARY_TYPE_NONE;
  if (binary->kind == kObject) return CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
  return binary->kind == kLibrary ? CL_PROGRAM_BINARY_TYPE_LIBRARY
                                  : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

absl::Status GetProgramBuildInfo(cl_program handle, cl_device_id device_handle,
                                 cl_program_build_info name, size_t capacity, void* value,
                                 size_t* size) {
  LOOK_UP(program, handle);
  LOOK_UP(device, device_handle);
  const std::vector<Program::Build> builds = program.Builds();
  const auto build = std::find_if(builds.begin(), builds.end(),
                                  [&](const Program::Build& b) { return b.device == &device; });
  if (build == builds.end()) return Error(CL_INVALID_DEVICE, "the device is not the program's");
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
      return answer.Value<cl_build_status>(build->status);
    case CL_PROGRAM_BUILD_OPTIONS:
      return answer.Text(build->options);
    case CL_PROGRAM_BUILD_LOG:
      return answer.Text(build->log + (build->executable ? build->executable->Log() : ""));
    case CL_PROGRAM_BINARY_TYPE:
      return answer.Value<cl_program_binary_type>(BinaryType(build->binary));
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
      return answer.Value<size_t>(build->binary ? build->binary->variable_bytes : 0);
    default:
      return UnknownQuery(name);
  }
}

}  // namespace

void AddProgramEntries(Entries& table) {
  SET_ENTRY(table, clCreateProgramWithSource, CreateProgramWithSource);
  SET_ENTRY(table, clCreateProgramWithIL, CreateProgramWithIl);
  SET_EXTENSION(table, clCreateProgramWithILKHR, CreateProgramWithIl);
  SET_ENTRY(table, clSetProgramSpecializationConstant, SetProgramSpecializationConstant);
  SET_ENTRY(table, clCreateProgramWithBinary, CreateProgramWithBinary);
  SET_ENTRY(table, clRetainProgram, Retain<cl_program>);
  SET_ENTRY(table, clReleaseProgram, Release<cl_program>);
  SET_ENTRY(table, clBuildProgram, BuildProgram);
  SET_ENTRY(table, clCompileProgram, CompileProgram);
  table.clLinkProgram = LinkProgram;
  SET_ENTRY(table, clGetProgramInfo, GetProgramInfo);
  SET_ENTRY(table, clGetProgramBuildInfo, GetProgramBuildInfo);
}

}  // namespace cruller::api
