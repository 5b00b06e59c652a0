// One message on its way through a unit: its operands by lane, and its response.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "absl/status/status.h"
#include "hardware/messages/message.h"
#include "simulator/units/bindings.h"
#include "simulator/units/units.h"

namespace cruller::simulator {

class Request {
 public:
  // Copies the payload, which the response may overwrite.
  Request(const hardware::Message& asked, const Send& operands)
      : message(asked), layout(hardware::LayoutOf(asked)), send(operands) {
    std::copy(send.second_payload.begin(), send.second_payload.end(),
              std::copy(send.payload.begin(), send.payload.end(), payload_.begin()));
    lanes = send.lanes & ((1U << message.lanes) - 1);
  }

  // Zero without a header.
  uint32_t Header(int dword) const { return message.header ? At<uint32_t>(0, dword) : 0; }

  // Zero for an operand that was not sent.
  template <typename T>
  T Address(int operand, int lane) const {
    const int first = operand * layout.address_operand;
    return first < layout.addresses ? At<T>(layout.header + first, lane) : T{};
  }

  template <typename T>
  T Data(int operand, int lane) const {
    return At<T>(layout.header + layout.addresses + operand * layout.data_operand, lane);
  }

  template <typename T>
  void Respond(int operand, int lane, T value) const {
    const size_t first = size_t{kRegisterBytes} * operand * layout.data_operand;
    std::memcpy(&send.response[first + lane * sizeof value], &value, sizeof value);
  }

  // Turns off the lanes that a header's pixel mask leaves out.
  void ApplyPixelMask() {
    if (message.header) {
      lanes &= Header(hardware::header::kPixelMaskDword) >> (message.upper_slots ? 8 : 0);
    }
  }

  // Calls `visit(lane)` for each enabled lane, in order, until it returns an error.
  template <typename Visitor>
  absl::Status ForEachLane(const Visitor& visit) const {
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
      if (absl::Status status = visit(std::countr_zero(rest)); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  const hardware::Message& message;
  const hardware::MessageLayout layout;
  const Send& send;
  uint32_t lanes;

 private:
  static constexpr int kRegisterBytes = 32;
  static constexpr int kMostPayloadRegisters = 30;

  const std::byte* Register(int number) const { return &payload_[size_t{kRegisterBytes} * number]; }

  template <typename T>
  T At(int first_register, int index) const {
    T value;
    std::memcpy(&value, Register(first_register) + index * sizeof value, sizeof value);
    return value;
  }

  std::array<std::byte, size_t{kRegisterBytes} * kMostPayloadRegisters> payload_;
};

// Scattered, untyped, block, scratch and atomic messages.
absl::Status RunUntyped(Request& request, Bindings& bindings);
// Typed reads, writes and atomics.
absl::Status RunTyped(Request& request, Bindings& bindings);
absl::Status RunRenderTarget(Request& request, Bindings& bindings);
absl::Status RunMediaBlock(Request& request, Bindings& bindings);
absl::Status RunSampler(Request& request, Bindings& bindings);

}  // namespace cruller::simulator
