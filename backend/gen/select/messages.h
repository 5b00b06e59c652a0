// Appends the messages that reach memory, images and the barrier to the machine IR.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "backend/gen/mir/builder.h"
#include "backend/gen/mir/machine_ir.h"
#include "backend/gen/mir/short_pointer.h"

namespace cruller::gen {

enum class Memory : uint8_t { kGlobal, kBuffer, kLocal, kPrivate };

// What one message moves for each lane: 1, 2 or 4 bytes at any address; one to four aligned dwords;
// or one or two aligned qwords of global memory. A uniform load of global memory or a buffer may
// also be 32, 64 or 128 bytes.
struct Access {
  Memory memory = Memory::kGlobal;
  int element_bytes = 4;
  int elements = 1;
  bool aligned = true;
  uint8_t surface = hardware::kStateless;
};

class MessageBuilder {
 public:
  // What all messages of a kind share is computed once, in `prologue`.
  MessageBuilder(Builder& builder, Builder& prologue, PrivateMemory private_memory,
                 bool accesses_by_lane)
      : builder_(builder),
        prologue_(prologue),
        private_memory_(private_memory),
        accesses_by_lane_(accesses_by_lane) {}

  // The result is uniform if the address is, except in private memory.
  Operands Load(const Access& access, Operand address);
  void Store(const Access& access, Operand address, const Operands& values);
  // Returns the old value if it is `needed`. `once` is for the whole thread, with uniform operands.
  Operand Atomic(const Access& access, hardware::AtomicOperation operation, const Operand& address,
                 Operands values, bool needed, bool once = false);

  // Returns at least the first `channels` of the texel.
  Operands Sample(hardware::SamplerOperation operation, uint32_t surface, uint32_t sampler,
                  Operands coordinates, int channels);
  // The texel has four channels; a null one is left undefined.
  void WriteImage(uint32_t surface, const Operands& coordinates, const Operands& texel);

  void Fence(bool for_images);
  void LocalFence();
  void Barrier();

 private:
  struct Lanes {
    int first = 0;
    int count = 0;
  };

  Lanes AllLanes() const { return {0, static_cast<int>(builder_.function().simd_width)}; }
  const hardware::GenInfo& gen() const { return *builder_.function().gen; }
  hardware::Message MessageFor(const Access& access, int lanes, bool write) const;
  void SendFence(hardware::Message fence);
  Operand AddressOf(const Access& access, const Operand& pointer);
  Operand SamplerHeader(int channels, uint32_t sampler_group);
  // Lays the values out one after another, of which the first may be a header. One lane stands for
  // a
  // uniform message.
  Operand Payload(const Operands& values, Lanes lanes);
  // The lanes of each message that it takes to serve `all`.
  static absl::InlinedVector<Lanes, 4> Split(Lanes all, int most_lanes);
  // Some lanes of a payload that holds one value for `all`.
  static Operand Slice(const Operand& payload, Lanes all, Lanes lanes);
  void Send(const hardware::Message& message, Lanes lanes, const Operand& response,
            Operands payloads);
  // Sends the messages that return `count` values of `lane_bytes`.
  Operands Receive(const hardware::Message& message, Lanes all, int count, int lane_bytes,
                   absl::FunctionRef<Operands(Lanes)> payloads);

  Builder& builder_;
  Builder& prologue_;
  PrivateMemory private_memory_;
  bool accesses_by_lane_;  // Even at a uniform address, so that checks see each.
  std::optional<Operand> private_base_;
  std::optional<Operand> barrier_payload_;
  std::optional<Operand> typed_header_;
  std::map<std::pair<int, uint32_t>, Operand> sampler_headers_;
};

}  // namespace cruller::gen
