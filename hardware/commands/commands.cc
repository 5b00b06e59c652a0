// Recognises commands by their first dword.
#include "hardware/commands/commands.h"

namespace cruller::hardware {
namespace {

constexpr const Layout* kCommands[] = {
    &PipeControl::kLayout,
    &MediaStateFlush::kLayout,
    &MediaInterfaceDescriptorLoad::kLayout,
    &GpgpuWalker::kLayout,
    &MiNoop::kLayout,
    &MiArbCheck::kLayout,
    &MiBatchBufferStart::kLayout,
    &MiBatchBufferEnd::kLayout,
    &MiLoadRegisterImm::kLayout,
    &MiLoadRegisterReg::kLayout,
    &MiMath::kLayout,
    &MiStoreRegisterMem::kLayout,
    &MiStoreDataImm::kLayout,
    &PipelineSelect::kLayout,
    &StateBaseAddress::kLayout,
    &StateSip::kLayout,
    &GpgpuCsrBaseAddress::kLayout,
    &MediaVfeState::kLayout,
    &MediaCurbeLoad::kLayout,
    &Primitive::kLayout,
};

}  // namespace

uint32_t CommandDwords(uint32_t header) {
  constexpr uint32_t kFirstMiOpcodeWithLength = MiOpcode(0x10);
  constexpr uint32_t kLengthMask = 0xFF;
  const bool is_alone = header < kFirstMiOpcodeWithLength ||
                        (header >= RenderOpcode(CommandPipeline::kSingleDword, 0, 0) &&
                         header < RenderOpcode(CommandPipeline::kMedia, 0, 0));
  return is_alone ? 1 : (header & kLengthMask) + 2;
}

const Layout* FindCommand(uint32_t header) {
  for (const Layout* layout : kCommands) {
    if (OpcodeOf(layout->header) == OpcodeOf(header)) return layout;
  }
  return nullptr;
}

std::span<const Layout* const> AllCommands() { return kCommands; }

}  // namespace cruller::hardware
