#include "driver/api/queue/mutable_commands.h"

#include <algorithm>
#include <span>

#include "backend/program/slots.h"
#include "driver/api/answer.h"
#include "driver/api/program/arguments.h"
#include "driver/api/properties.h"
#include "driver/api/queue/kernel_commands.h"
#include "driver/api/queue/recordable.h"

namespace cruller::api {
namespace {

using core::CommandBuffer;
using core::RecordedLaunch;
using Settings = RecordedLaunch::Settings;
using Config = cruller_mutable_dispatch_config;

cl_mutable_dispatch_fields_khr UpdatableFields(const std::vector<cl_properties>& properties) {
  return FindProperty(properties, CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR)
      .value_or(kMutableFields);
}

bool IsMutable(const CommandBuffer& buffer) {
  return FindProperty(buffer.properties(), CL_COMMAND_BUFFER_FLAGS_KHR).value_or(0) &
         CL_COMMAND_BUFFER_MUTABLE_KHR;
}

bool HasUniformGroups(const core::Range& range) {
  return std::ranges::equal(range.size, range.group_size,
                            [](uint64_t size, uint32_t group) { return size % group == 0; });
}

absl::Status CommandNdRangeKernel(cl_command_buffer_khr handle, cl_command_queue queue,
                                  const cl_properties* list, cl_kernel kernel_handle,
                                  cl_uint dimensions, const size_t* offset, const size_t* size,
                                  const size_t* group_size, cl_uint wait_count,
                                  const cl_sync_point_khr* wait_list, cl_sync_point_khr* sync_point,
                                  cl_mutable_command_khr* mutable_handle) {
  const RecordParameters given = {handle, queue, wait_count, wait_list, sync_point};
  ASSIGN_OR_RETURN(CommandBuffer* const buffer, BufferToRecordIn(given));
  LOOK_UP(kernel, kernel_handle);
  ASSIGN_OR_RETURN(auto properties, CopyProperties(list,
                                                   {CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR,
                                                    CL_MUTABLE_DISPATCH_ASSERTS_KHR},
                                                   CL_INVALID_VALUE));
  const cl_properties assertions =
      FindProperty(properties, CL_MUTABLE_DISPATCH_ASSERTS_KHR).value_or(0) |
      FindProperty(buffer->properties(), CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR)
          .value_or(0);
  if (UpdatableFields(properties) & ~kMutableFields ||
      assertions > CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR) {
    return Error(CL_INVALID_VALUE, "a field or an assertion is unknown");
  }
  if (assertions != 0 && !group_size)
    return Error(CL_INVALID_VALUE, "the assertion needs a group size");
  ASSIGN_OR_RETURN(const core::Range range,
                   ReadRange(buffer->queue(), kernel, {dimensions, offset, size, group_size}));
  if (HasSlot(kernel.CodeFor(buffer->queue().device())->definition(),
              program::SlotKind::kEnqueueLog)) {
    return Error(CL_INVALID_OPERATION, "a recorded kernel cannot enqueue others");
  }
  const bool may_lack_arguments =
      IsMutable(*buffer) && UpdatableFields(properties) & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR;
  if (kernel.has_all_arguments() || !may_lack_arguments) {
    RETURN_IF_ERROR(KernelWork(buffer->queue(), kernel, range).status());
  }

  const auto launch = std::make_shared<RecordedLaunch>();
  launch->buffer = buffer;
  launch->original_kernel = core::Share(kernel);
  launch->properties = std::move(properties);
  launch->settings = {kernel.Clone(), range, group_size != nullptr};
  if (mutable_handle) Pool<cl_mutable_command_khr>().Attach(*launch);
  RETURN_IF_ERROR(Record(*buffer, given, nullptr, launch));
  if (mutable_handle) *mutable_handle = HandleOf<cl_mutable_command_khr>(launch.get());
  return absl::OkStatus();
}

absl::Status CheckFields(const RecordedLaunch& launch, const Config& config) {
  if ((config.num_args == 0) != !config.arg_list ||
      (config.num_svm_args == 0) != !config.arg_svm_list ||
      (config.num_exec_infos == 0) != !config.exec_info_list) {
    return Error(CL_INVALID_VALUE, "a list and its length disagree");
  }
  const cl_mutable_dispatch_fields_khr changed =
      (config.global_work_offset ? CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR : 0) |
      (config.global_work_size ? CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR : 0) |
      (config.local_work_size ? CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR : 0) |
      (config.arg_list || config.arg_svm_list ? CL_MUTABLE_DISPATCH_ARGUMENTS_KHR : 0) |
      (config.exec_info_list ? CL_MUTABLE_DISPATCH_EXEC_INFO_KHR : 0);
  if (changed & ~UpdatableFields(launch.properties)) {
    return Error(CL_INVALID_OPERATION, "a field was not recorded as one that may change");
  }
  return absl::OkStatus();
}

absl::StatusOr<Settings> Apply(const core::Queue& queue, const Settings& old,
                               const Config& config) {
  const uint32_t dimensions = old.range.dimensions;
  if (config.work_dim != 0 && config.work_dim != dimensions)
    return Error(CL_INVALID_OPERATION, "the number of dimensions cannot change");
  const std::shared_ptr<core::Kernel> kernel = old.kernel->Clone();
  for (const auto& [index, size_bytes, value] : std::span(config.arg_list, config.num_args)) {
    RETURN_IF_ERROR(SetArgument(*kernel, index, size_bytes, value));
  }
  for (const auto& [index, unused, address] : std::span(config.arg_svm_list, config.num_svm_args)) {
    RETURN_IF_ERROR(SetSharedPointer(*kernel, index, address));
  }
  for (const auto& [name, size_bytes, value] :
       std::span(config.exec_info_list, config.num_exec_infos)) {
    RETURN_IF_ERROR(CheckExecutionInfo(name, size_bytes, value));
  }
  const auto [x, y, z] = old.range.group_size;
  const hal::Size3 old_group_size = {x, y, z};
  RangeParameters given = {dimensions, old.range.offset.data(), old.range.size.data(),
                           old.has_group_size ? old_group_size.data() : nullptr};
  if (config.global_work_offset) given.offset = config.global_work_offset;
  if (config.global_work_size) given.size = config.global_work_size;
  if (config.local_work_size) given.group_size = config.local_work_size;
  ASSIGN_OR_RETURN(const core::Range range, ReadRange(queue, *kernel, given));
  if (HasUniformGroups(range) != HasUniformGroups(old.range))
    return Error(CL_INVALID_OPERATION, "whether the groups are uniform cannot change");
  if (kernel->has_all_arguments()) RETURN_IF_ERROR(KernelWork(queue, *kernel, range).status());
  return Settings{kernel, range, given.group_size != nullptr};
}

absl::Status UpdateMutableCommands(cl_command_buffer_khr handle, cl_uint count,
                                   const cl_uint* types, const void** configs) {
  LOOK_UP(buffer, handle);
  if (!IsMutable(buffer) || buffer.state() == CommandBuffer::State::kRecording) {
    return Error(CL_INVALID_OPERATION, "the command buffer is not mutable, or not finalized");
  }
  if ((count == 0) != !types || (count == 0) != !configs)
    return Error(CL_INVALID_VALUE, "a list and its length disagree");
  CommandBuffer::Updates updates;
  for (cl_uint i = 0; i < count; ++i) {
    if (types[i] != 0 || !configs[i])
      return Error(CL_INVALID_VALUE, "an update is null, or of an unknown type");
    const Config& config = *static_cast<const Config*>(configs[i]);
    LOOK_UP(launch, config.command);
    if (launch.buffer != &buffer)
      return Error(CL_INVALID_MUTABLE_COMMAND_KHR, "the command is of another buffer");
    RETURN_IF_ERROR(CheckFields(launch, config));
    Settings& settings = updates.try_emplace(&launch, buffer.SettingsOf(launch)).first->second;
    ASSIGN_OR_RETURN(settings, Apply(buffer.queue(), settings, config));
  }
  if (!updates.empty()) buffer.Update(std::move(updates));
  return absl::OkStatus();
}

absl::Status GetMutableCommandInfo(cl_mutable_command_khr handle, cl_uint name, size_t capacity,
                                   void* value, size_t* size) {
  LOOK_UP(launch, handle);
  const auto [kernel, range, has_group_size] = launch.buffer->SettingsOf(launch);
  const Answer answer = {capacity, value, size};
  const auto answer_sizes = [&, count = range.dimensions](const hal::Size3& sizes) {
    return answer.Array<size_t>(std::span(sizes).first(count));
  };
  switch (name) {
    case CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR:
      return answer.Value<cl_command_queue>(HandleOf<cl_command_queue>(&launch.buffer->queue()));
    case CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR:
      return answer.Value<cl_command_buffer_khr>(HandleOf<cl_command_buffer_khr>(launch.buffer));
    case CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR:
      return answer.Value<cl_command_type>(CL_COMMAND_NDRANGE_KERNEL);
    case CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR:
      return answer.Array<cl_properties>(launch.properties);
    case CL_MUTABLE_DISPATCH_KERNEL_KHR:
      return answer.Value<cl_kernel>(HandleOf<cl_kernel>(launch.original_kernel.get()));
    case CL_MUTABLE_DISPATCH_DIMENSIONS_KHR:
      return answer.Value<cl_uint>(range.dimensions);
    case CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR:
      return answer_sizes(range.offset);
    case CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR:
      return answer_sizes(range.size);
    case CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR: {
      const auto [x, y, z] = has_group_size ? range.group_size : core::GroupSize{};
      return answer_sizes({x, y, z});
    }
    default:
      return UnknownQuery(name);
  }
}

}  // namespace

void AddMutableCommandEntries(Entries& table) {
  SET_EXTENSION(table, clCommandNDRangeKernelKHR, CommandNdRangeKernel);
  SET_EXTENSION(table, clUpdateMutableCommandsKHR, UpdateMutableCommands);
  SET_EXTENSION(table, clGetMutableCommandInfoKHR, GetMutableCommandInfo);
}

}  // namespace cruller::api
