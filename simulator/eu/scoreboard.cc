#include "simulator/eu/scoreboard.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "simulator/eu/operation.h"

namespace cruller::simulator {

void Scoreboard::Issue(const Operation& op, const Thread& thread, const isa::InstructionSet& set) {
  const isa::Instruction& in = op.step.instruction;
  absl::InlinedVector<int, 32> touched;
  const auto add_registers = [&](const isa::Operand& operand, int count) {
    if (operand.file != isa::RegisterFile::kGeneral) return;
    for (int i = operand.number; i < std::min(operand.number + count, kFirstFlag); ++i)
      touched.push_back(i);
  };
  const auto add_access = [&](const Access& access) {
    if (access.kind == Access::Kind::kNone || access.kind == Access::Kind::kImmediate) return;
    if (access.kind == Access::Kind::kIndirect) touched.push_back(kOthers);
    const Access::Offsets offsets = access.Locate(thread, in.execution_size);
    for (const int offset : {offsets[0], offsets[in.execution_size - 1]}) {
      touched.push_back(offset < Thread::kGrfBytes ? offset / isa::kRegisterBytes : kOthers);
    }
  };
  const bool is_send = op.kind == Operation::Kind::kSend;
  const bool is_arithmetic = op.kind == Operation::Kind::kArithmetic;
  const hardware::Descriptors descriptors =
      is_send ? DescriptorsOf(in.message, thread.address) : hardware::Descriptors{};

  if (is_send) add_registers(in.dst, descriptors.response_registers());
  if (is_arithmetic && in.dst.file != isa::RegisterFile::kControl) add_access(op.dst);
  if (op.writes_flag) touched.push_back(kFirstFlag + in.flag);
  const size_t written = touched.size();
  if (is_send) {
    add_registers(in.src[0], descriptors.first_payload_registers());
    add_registers(in.src[1], descriptors.second_payload_registers());
  }
  for (int i = 0; is_arithmetic && i < op.sources; ++i) add_access(op.src[i]);
  if (in.predicate != isa::Predicate::kNone) touched.push_back(kFirstFlag + in.flag);

  const uint32_t issue_cycles = isa::IssueCycles(in, set);
  for (size_t clock = 0; clock < now_.size(); ++clock) {
    uint64_t start = now_[clock];
    for (const int resource : touched) start = std::max(start, ready_[resource][clock]);
    now_[clock] = start + issue_cycles;
    const uint32_t latency =
        std::max(issue_cycles, isa::LatencyCycles(in, isa::kMemoryLatencies[clock]));
    for (size_t i = 0; i < written; ++i) ready_[touched[i]][clock] = start + latency;
  }
}

}  // namespace cruller::simulator
