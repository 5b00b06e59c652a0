// Lays out the rig's heap: a binding table, three surfaces, the kernels and their descriptors.
#include "utests/simulator/streamer/rig.h"

#include <algorithm>
#include <stdexcept>

#include "hardware/isa/encoding.h"
#include "hardware/messages/message.h"
#include "hardware/state/surface_state.h"

namespace cruller::simulator {
namespace {

using namespace hardware;

constexpr uint32_t kHeapBytes = 64 * 1024;
constexpr uint32_t kDataBytes = 4096;
constexpr uint32_t kSurfacesOffset = 1024;
constexpr uint32_t kSamplerOffset = 2048;
constexpr uint32_t kDescriptorsOffset = 4096;

enum Surface : uint8_t { kBuffer, kImage, kOtherImage };

uint32_t OffsetOf(TestKernel kernel) { return 8192 + 1024 * uint32_t(kernel); }

isa::Operand Whole(int number) {
  return isa::Grf(number, 0, isa::Type::kUD, isa::Region::Destination());
}

isa::Instruction Move(int number, isa::Operand source) {
  return {.opcode = isa::Opcode::kMov,
          .execution_size = 8,
          .no_mask = true,
          .dst = Whole(number),
          .src = {source}};
}

isa::Instruction Send(isa::SharedFunction function, const Message& message, int payload) {
  const bool last = message.kind == MessageKind::kEndOfThread;
  return {.opcode = isa::Opcode::kSend,
          .execution_size = 8,
          .no_mask = last,
          .dst = LayoutOf(message).response != 0 ? Whole(20) : isa::NullDestination(),
          .src = {Whole(payload)},
          .message = {.function = function,
                      .end_of_thread = last,
                      .descriptor = Encode(message).value().descriptor}};
}

std::vector<std::byte> Assemble(TestKernel kernel, const GenInfo& gen) {
  std::vector code = {Move(10, isa::Immediate(isa::Type::kUD, 0)),
                      Move(11, isa::Immediate(isa::Type::kUD, kWrittenValue))};
  if (kernel == TestKernel::kWrite || kernel == TestKernel::kRead) {
    const Message access = {.kind = MessageKind::kUntyped,
                            .write = kernel == TestKernel::kWrite,
                            .surface = kBuffer,
                            .channels = 1};
    code.push_back(Send(isa::SharedFunction::kDataPort1, access, 10));
  } else if (kernel != TestKernel::kIdle) {
    const Message load = {.kind = MessageKind::kSampler,
                          .surface = kernel == TestKernel::kSample ? kImage : kOtherImage,
                          .channels = 15,
                          .coordinates = 1,
                          .sampler_operation = SamplerOperation::kLoadLodZero};
    code.push_back(Send(isa::SharedFunction::kSampler, load, 10));
  }
  code.push_back(Move(127, isa::Grf(0, 0, isa::Type::kUD, {8, 8, 1})));
  code.push_back(Send(isa::SharedFunction::kThreadSpawner, {}, 127));
  return isa::Assemble(code, gen.isa, isa::Compaction::kOff).value();
}

SurfaceState Describe(Surface surface, uint64_t address) {
  SurfaceState state = {.horizontal_alignment = SurfaceAlignment::k4,
                        .vertical_alignment = SurfaceAlignment::k4,
                        .select_alpha = ChannelSelect::kAlpha,
                        .select_blue = ChannelSelect::kBlue,
                        .select_green = ChannelSelect::kGreen,
                        .select_red = ChannelSelect::kRed,
                        .base_address = address};
  if (surface == kBuffer) {
    state.type = SurfaceType::kBuffer;
    state.format = SurfaceFormat::kRaw;
    SetBufferElements(state, kDataBytes);
  } else {
    state.type = SurfaceType::k2d;
    state.format = surface == kImage ? SurfaceFormat::kR32Uint : SurfaceFormat::kRgba8Uint;
    state.width = 16;
    state.pitch_bytes = 64;
  }
  return state;
}

}  // namespace

Rig::Rig(const Configuration& configuration)
    : client(configuration),
      heap(client.Create(kHeapBytes)),
      data(client.Create(kDataBytes)),
      batch(client.Create(kBatchBytes)),
      gen_(FindPart(configuration.pci_id)->gen()),
      next_descriptor_offset_(kDescriptorsOffset) {
  bases.surface_modify = bases.dynamic_modify = bases.indirect_modify = true;
  bases.instruction_modify = bases.dynamic_size_modify = true;
  bases.indirect_size_modify = bases.instruction_size_modify = true;
  bases.surface_base = bases.dynamic_base = heap.address;
  bases.indirect_base = bases.instruction_base = heap.address;
  bases.dynamic_size_bytes = bases.indirect_size_bytes = bases.instruction_size_bytes = kHeapBytes;
  descriptor.sampler_state_offset = kSamplerOffset;

  for (Surface surface : {kBuffer, kImage, kOtherImage}) {
    const uint32_t offset = kSurfacesOffset + surface * SurfaceState::kBytes;
    Put(BindingTableEntry{offset}, &heap.dwords()[surface]);
    Put(Describe(surface, data.address), heap.bytes + offset);
  }
  using enum TestKernel;
  for (TestKernel kernel : {kIdle, kWrite, kRead, kSample, kSampleOtherFormat}) {
    Install(kernel, kernel);
  }
}

void Rig::Require(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

void Rig::Install(TestKernel slot, TestKernel code) {
  const std::vector<std::byte> bytes = Assemble(code, gen_);
  std::copy(bytes.begin(), bytes.end(), heap.bytes + OffsetOf(slot));
}

void Rig::EmitDwords(const std::vector<uint32_t>& dwords) {
  for (uint32_t dword : dwords) batch.dwords()[used_dwords++] = dword;
}

void Rig::LoadL3(const L3Control& partitions) {
  MiLoadRegisterImm load = {.register_offset = kL3ControlRegister};
  Put(partitions, &load.value);
  Emit(load);
}

void Rig::Start() {
  Emit(PipelineSelect{.pipeline = Pipeline::kGpgpu, .pipeline_mask = kWholePipelineMask});
  Drain();
  std::vector<uint32_t> command(StateBaseAddress::kDwords);
  Put(bases, command.data());
  command[0] += gen_.base_address_dwords - StateBaseAddress::kDwords;
  command.resize(gen_.base_address_dwords);
  EmitDwords(command);
  Emit(front_end);
}

void Rig::Walk(TestKernel kernel) {
  descriptor.kernel_offset = OffsetOf(kernel);
  next_descriptor_offset_ += kInterfaceDescriptorAlignmentBytes;
  Put(descriptor, heap.bytes + next_descriptor_offset_);
  Emit(MediaStateFlush{});
  Emit(MediaInterfaceDescriptorLoad{InterfaceDescriptor::kBytes, next_descriptor_offset_});
  Emit(walker);
}

void Rig::Drain() {
  Emit(PipeControl{
      .data_cache_flush = true, .render_target_cache_flush = true, .command_streamer_stall = true});
}

std::string Rig::Run() {
  Emit(MiBatchBufferEnd{});
  used_dwords = 0;
  return client.Run({heap, data, batch});
}

}  // namespace cruller::simulator
