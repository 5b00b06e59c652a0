// The 3D state of a context: the last command of each kind, kept unread until a draw needs it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "hardware/commands/commands.h"
#include "hardware/layout.h"

namespace cruller::simulator {

class DrawState {
 public:
  void Load(uint32_t header, std::span<const std::byte> command) {
    commands_[hardware::OpcodeOf(header)].assign(command.begin(), command.end());
  }

  // What has not been loaded is zero.
  template <typename Command>
  Command Get() const {
    const std::span<const std::byte> loaded = BytesOf<Command>();
    std::array<std::byte, Command::kBytes> packed = {};
    std::copy_n(loaded.begin(), std::min(loaded.size(), packed.size()), packed.begin());
    return hardware::Unpack<Command>(packed.data());
  }

  // The structures that follow the command's header.
  template <typename Command, typename Entry>
  std::vector<Entry> List() const {
    const std::span<const std::byte> loaded = BytesOf<Command>();
    std::vector<Entry> entries;
    for (size_t at = Command::kBytes; at + Entry::kBytes <= loaded.size(); at += Entry::kBytes) {
      entries.push_back(hardware::Unpack<Entry>(&loaded[at]));
    }
    return entries;
  }

 private:
  template <typename Command>
  std::span<const std::byte> BytesOf() const {
    const auto found = commands_.find(hardware::OpcodeOf(Command::kHeader));
    if (found == commands_.end()) return {};
    return found->second;
  }

  std::map<uint32_t, std::vector<std::byte>> commands_;  // By opcode.
};

}  // namespace cruller::simulator
