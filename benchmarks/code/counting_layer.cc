// An OpenCL layer that sets the simulator's counters against the command that moved them, and times
// builds. It appends to `counts.tsv` in the folder that COUNTS_FOLDER names, and saves each program
// there. It waits for every command, so it cannot serve a program that has user events.
#include <CL/cl_layer.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <type_traits>

#include "absl/strings/str_cat.h"

namespace cruller::benchmarks {
namespace {

using Counters = std::map<std::string, uint64_t>;

cl_icd_dispatch next;
std::mutex mutex;

std::ofstream Open(const std::string& name, std::ios::openmode mode) {
  return {std::filesystem::path(std::getenv("COUNTS_FOLDER")) / name, mode};
}

template <typename Query, typename... Subject>
std::string Text(Query query, Subject... subject) {
  size_t size = 0;
  query(subject..., 0, nullptr, &size);
  std::string text(size, 0);
  query(subject..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

template <typename T, typename Query, typename... Subject>
T Value(Query query, Subject... subject) {
  T value = {};
  query(subject..., sizeof(T), &value, nullptr);
  return value;
}

// A program's name is a hash of its options and source, so that it is the same on every driver.
std::map<cl_program, std::string>& ProgramNames() {
  static auto& names = *new std::map<cl_program, std::string>;
  return names;
}

double Seconds(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// Of this thread and the running children of the process, since a compiler may be one of those.
double CpuSeconds() {
  rusage ended;
  getrusage(RUSAGE_CHILDREN, &ended);
  double seconds = Seconds(CLOCK_THREAD_CPUTIME_ID);
  for (const timeval& time : {ended.ru_utime, ended.ru_stime})
    seconds += time.tv_sec + 1e-6 * time.tv_usec;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream children(task.path() / "children");
    for (pid_t child = 0; children >> child;) {
      if (clockid_t clock = 0; clock_getcpuclockid(child, &clock) == 0) seconds += Seconds(clock);
    }
  }
  return seconds;
}

cl_int BuildProgram(cl_program program, cl_uint device_count, const cl_device_id* devices,
                    const char* options, void (*notify)(cl_program, void*), void* user_data) {
  std::unique_lock lock(mutex);
  const std::string source = Text(next.clGetProgramInfo, program, CL_PROGRAM_SOURCE);
  const std::string text = absl::StrCat("// ", options ? options : "", "\n", source);
  const std::string name = absl::StrCat(absl::Hex(std::hash<std::string>()(text) >> 32));
  ProgramNames()[program] = name;
  Open(name + ".cl", std::ios::trunc) << text;
  const double start = CpuSeconds();
  const cl_int code =
      next.clBuildProgram(program, device_count, devices, options, nullptr, nullptr);
  if (code == CL_SUCCESS && !source.empty()) {
    Open("counts.tsv", std::ios::app)
        << "build\t" << name << "\t1\t" << CpuSeconds() - start << "\n";
  }
  lock.unlock();
  if (notify != nullptr) notify(program, user_data);
  return code;
}

Counters CountersAfter(cl_command_queue queue) {
  next.clFinish(queue);
  Counters counters;
  std::ifstream report(std::getenv("CRULLER_SIM_REPORT"));
  for (std::string name; report >> name;) report >> counters[name];
  return counters;
}

// A kernel's counts are shared among its work-items, and a transfer's among the bytes written.
template <typename Enqueue>
cl_int Count(cl_command_queue queue, const std::string& name, uint64_t work_items,
             Enqueue enqueue) {
  Counters before = CountersAfter(queue);
  const cl_int code = enqueue();
  Counters after = CountersAfter(queue);
  const auto gain = [&](const char* counter) { return after[counter] - before[counter]; };
  if (gain("dispatches") == 0) return code;
  Open("counts.tsv", std::ios::app)
      << (work_items != 0 ? "kernel\t" : "transfer\t") << name << "\t"
      << (work_items != 0 ? work_items : gain("bytes_written")) << "\t" << gain("issue_cycles")
      << "\t" << gain("cache_lines") << "\t" << gain("critical_path_100") << "\t"
      << gain("critical_path_400") << "\t" << gain("local_bank_turns") << "\t"
      << gain("scratch_message_bytes") << "\n";
  return code;
}

cl_int EnqueueKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t* offset, const size_t* size, const size_t* group_size,
                     cl_uint wait_count, const cl_event* waits, cl_event* event) {
  const std::lock_guard lock(mutex);
  const std::string name = absl::StrCat(
      Text(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME), "@",
      ProgramNames()[Value<cl_program>(next.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM)]);
  uint64_t work_items = 1;
  for (cl_uint axis = 0; size != nullptr && axis < dimensions; ++axis) work_items *= size[axis];
  return Count(queue, name, work_items, [&] {
    return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, size, group_size,
                                       wait_count, waits, event);
  });
}

// What tells one transfer from another: its objects' types and texel sizes, and its offsets,
// origins and sizes.
template <typename T>
std::string Describe(T argument) {
  if constexpr (std::is_same_v<T, cl_mem>) {
    constexpr std::array kTypes = {"2D", "3D", "2DArray", "1D", "1DArray", "1DBuffer"};
    const auto type = Value<cl_mem_object_type>(next.clGetMemObjectInfo, argument, CL_MEM_TYPE);
    if (type == CL_MEM_OBJECT_BUFFER) return " buffer";
    return absl::StrCat(" ", kTypes.at(type - CL_MEM_OBJECT_IMAGE2D), ":",
                        Value<size_t>(next.clGetImageInfo, argument, CL_IMAGE_ELEMENT_SIZE));
  } else if constexpr (std::is_same_v<T, const size_t*>) {
    return absl::StrCat(" ", argument[0], "x", argument[1], "x", argument[2]);
  } else if constexpr (std::is_same_v<T, size_t>) {
    return absl::StrCat(" ", argument);
  }
  return "";
}

template <auto kEntry, typename... Arguments>
cl_int EnqueueTransfer(cl_command_queue queue, Arguments... arguments) {
  const std::lock_guard lock(mutex);
  const bool fills = (std::is_same_v<Arguments, const void*> || ...);
  return Count(queue, absl::StrCat(fills ? "fill" : "copy", Describe(arguments)...), 0,
               [&] { return (next.*kEntry)(queue, arguments...); });
}

template <auto... kEntries>
void CountTransfers(cl_icd_dispatch& table) {
  ((table.*kEntries = EnqueueTransfer<kEntries>), ...);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) cl_int clGetLayerInfo(cl_layer_info name,
                                                                        size_t size, void* value,
                                                                        size_t* size_out) {
  if (name != CL_LAYER_API_VERSION || (value != nullptr && size < sizeof(cl_layer_api_version))) {
    return CL_INVALID_VALUE;
  }
  if (value != nullptr) *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
  if (size_out != nullptr) *size_out = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

extern "C" __attribute__((visibility("default"))) cl_int
clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
            const cl_icd_dispatch** table_out) {
  using Table = cl_icd_dispatch;
  static Table table;
  *entries_out = sizeof(Table) / sizeof(void*);
  if (entries < *entries_out) return CL_INVALID_VALUE;
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // A compiler that leaves its parent stays below this process.
  table = next = *target;
  table.clBuildProgram = BuildProgram;
  table.clEnqueueNDRangeKernel = EnqueueKernel;
  CountTransfers<&Table::clEnqueueCopyBuffer, &Table::clEnqueueCopyBufferRect,
                 &Table::clEnqueueCopyBufferToImage, &Table::clEnqueueCopyImage,
                 &Table::clEnqueueCopyImageToBuffer, &Table::clEnqueueFillBuffer,
                 &Table::clEnqueueFillImage>(table);
  *table_out = &table;
  return CL_SUCCESS;
}

}  // namespace cruller::benchmarks
