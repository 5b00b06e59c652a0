// Runs an arithmetic or logic instruction on the interpreter. Sources are widened to the
// operation's domain, go through its meaning lane by lane, and are narrowed to the destination's
// type.
#include "simulator/eu/meaning/arithmetic.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "simulator/eu/lanes.h"
#include "simulator/eu/meaning/host_values.h"
#include "simulator/eu/meaning/operands.h"
#include "simulator/eu/meaning/results.h"
#include "simulator/eu/operation.h"

namespace cruller::simulator {
namespace {

using isa::Condition;

// One execution of an instruction, computed in T. It is the engine of meaning/arithmetic.h.
template <typename T>
class Computation {
 public:
  Computation(const Operation& op, Thread& thread, uint32_t lanes)
      : op_(op),
        in_(op.step.instruction),
        thread_(thread),
        lanes_(lanes),
        count_(in_.execution_size) {}

  void Run() {
    for (int i = 0; i < op_.sources; ++i) LoadSource(i);
    if constexpr (kIsFloat<T>) {
      meaning::ApplyReal(op_, *this);
    } else if constexpr (std::is_same_v<T, uint32_t>) {
      meaning::ApplyWrapping(op_, *this);
    } else {
      if (in_.math == isa::MathFunction::kDivideBoth) WriteRemainders();
      meaning::ApplyInteger(op_, *this);
    }
  }

  template <typename Formula>
  void Apply(Formula formula) {
    // The host's fused multiply-add is a library call, unless the code is built for a host with it.
    if constexpr (kIsFloat<T> && std::is_invocable_v<Formula, Value, Value, Value>) {
      if (__builtin_cpu_supports("fma")) return ApplyWithFma(formula);
    }
    for (int i = 0; i < count_; ++i) Put(i, Evaluate(formula, i));
    Finish();
  }

  template <typename Formula>
  void ApplyOnHost(Formula formula) {
    for (int i = 0; i < count_; ++i) Put(i, Evaluate(formula, i));
    Finish();
  }

  template <typename Formula>
  void ApplyWithAccumulator(Formula formula) {
    Load(op_, op_.accumulator, thread_, src_[2]);
    Apply(formula);
  }

  template <typename Formula>
  void ApplyWithPredicate(Formula formula) {
    const uint32_t passing = PredicateLanes(op_, thread_);
    for (int i = 0; i < count_; ++i) {
      Put(i, formula((passing >> i & 1) != 0, Value{src_[0][i]}, Value{src_[1][i]}));
    }
    Finish();
  }

  template <typename Formula>
  void Compare(Formula formula) {
    uint32_t flags = 0;
    for (int i = 0; i < count_; ++i) flags |= uint32_t{Evaluate(formula, i)} << i;
    if (op_.dst.kind != Access::Kind::kNone) {
      const int size = op_.dst.size_bytes;
      for (int i = 0; i < count_; ++i) {
        std::memset(&packed_[i * size], flags >> i & 1 ? 0xFF : 0, size);
      }
      Store(op_, op_.dst, packed_, lanes_, thread_);
    }
    SetFlagLanes(in_, lanes_, flags, thread_.flags);
  }

 private:
  using Value = std::conditional_t<kIsFloat<T>, T, meaning::Integer<T>>;

  static T Raw(Value value) { return std::bit_cast<T>(value); }

  template <typename Formula>
  auto Evaluate(const Formula& formula, int lane) const {
    const auto source = [&](int index) { return Value{src_[index][lane]}; };
    if constexpr (std::is_invocable_v<Formula, Value>) {
      return formula(source(0));
    } else if constexpr (std::is_invocable_v<Formula, Value, Value>) {
      return formula(source(0), source(1));
    } else {
      return formula(source(0), source(1), source(2));
    }
  }

  template <typename Formula>
  [[gnu::target("fma")]] void ApplyWithFma(Formula formula) {
    for (int i = 0; i < count_; ++i) Put(i, Evaluate(formula, i));
    Finish();
  }

  void Put(int lane, Value value) { result_[lane] = Raw(value); }
  void Put(int lane, meaning::WithAccumulator<Value> values) {
    Put(lane, values.result);
    src_[2][lane] = Raw(values.accumulator);
    accumulated_ = &src_[2];
  }
  void Put(int lane, meaning::WithFlag<Value, bool> values) {
    Put(lane, values.result);
    own_flags_ |= uint32_t{values.flag} << lane;
  }

  template <typename Formula>
  void Update(Lanes<T>& lanes, Formula formula) const {
    for (int i = 0, count = count_; i < count; ++i) lanes[i] = Raw(formula(Value{lanes[i]}));
  }

  void LoadSource(int index) {
    const isa::Operand& source = in_.src[index];
    const isa::Type type = op_.src[index].type;
    Lanes<T>& lanes = src_[index];
    Load(op_, op_.src[index], thread_, lanes);
    const bool modified = source.absolute || source.negate;
    if constexpr (kIsFloat<T>) {
      if (meaning::FlushesDenormals(type, thread_.control[0])) {
        Update(lanes, [=](T x) { return meaning::FlushDenormal(x, type); });
      }
      if (modified) Update(lanes, [&](T x) { return meaning::ModifyReal(x, source); });
    } else if (modified) {
      Update(lanes, [&](Value a) { return meaning::ModifyInteger(a, source, in_.opcode); });
    }
  }

  // They go in the register after the quotients'.
  void WriteRemainders() {
    if (in_.dst.number + 1 >= isa::kRegisterCount) return;
    const bool is_signed = isa::IsSignedInteger(in_.src[0].type);
    const auto remainder = [=](Value a, Value b) { return meaning::Divide(a, b, is_signed, true); };
    for (int i = 0; i < count_; ++i) Put(i, Evaluate(remainder, i));
    Access remainders = op_.dst;
    remainders.base += isa::kRegisterBytes;
    Write(remainders, result_);
  }

  void Write(const Access& access, const Lanes<T>& values) {
    Narrow(access.type, values.data(), count_, packed_.data());
    if (op_.uses_float_modes && meaning::FlushesDenormals(access.type, thread_.control[0])) {
      Lanes<double> rounded;
      Widen(access.type, packed_.data(), access.size_bytes, count_, rounded.data());
      for (int i = 0; i < count_; ++i) rounded[i] = meaning::FlushDenormal(rounded[i], access.type);
      Narrow(access.type, rounded.data(), count_, packed_.data());
    }
    Store(op_, access, packed_, lanes_, thread_);
  }

  // A condition tests the value that the destination got.
  template <typename Stored>
  uint32_t TestResult() const {
    Lanes<Stored> stored;
    Widen(op_.dst.type, packed_.data(), op_.dst.size_bytes, count_, stored.data());
    uint32_t flags = 0;
    for (int i = 0; i < count_; ++i) {
      bool holds = meaning::Holds(in_.condition, stored[i], Stored{0});
      if (in_.condition == Condition::kOverflow) {
        holds = kIsFloat<Stored> ? std::isinf(static_cast<double>(stored[i]))
                                 : static_cast<T>(stored[i]) != result_[i];
      }
      flags |= uint32_t{holds} << i;
    }
    return flags;
  }

  [[gnu::noinline]] void Finish() {
    if (in_.saturate) {
      Update(result_, [type = in_.dst.type](Value value) {
        if constexpr (kIsFloat<T>) {
          return meaning::SaturateReal(value, type);
        } else {
          return meaning::SaturateInteger(value, type);
        }
      });
    }
    if (in_.write_accumulator) Write(op_.accumulator, accumulated_ ? *accumulated_ : result_);
    Write(op_.dst, result_);
    if (!op_.writes_flag) return;
    const uint32_t flags = in_.condition == Condition::kNone ? own_flags_
                           : isa::IsFloat(op_.dst.type)      ? TestResult<double>()
                                                             : TestResult<Int128>();
    SetFlagLanes(in_, lanes_, flags, thread_.flags);
  }

  const Operation& op_;
  const isa::Instruction& in_;
  Thread& thread_;
  const uint32_t lanes_;
  const int count_;
  const Lanes<T>* accumulated_ = nullptr;
  uint32_t own_flags_ = 0;
  std::array<Lanes<T>, 3> src_;
  Lanes<T> result_;
  Packed packed_;
};

}  // namespace

void ExecuteArithmetic(const Operation& op, Thread& thread, uint32_t lanes) {
  switch (op.domain) {
    case Domain::kWrapping32:
      return Computation<uint32_t>(op, thread, lanes).Run();
    case Domain::kInteger64:
      return Computation<int64_t>(op, thread, lanes).Run();
    case Domain::kInteger128:
      return Computation<Int128>(op, thread, lanes).Run();
    case Domain::kFloat:
      return Computation<float>(op, thread, lanes).Run();
    case Domain::kDouble:
      return Computation<double>(op, thread, lanes).Run();
  }
}

}  // namespace cruller::simulator
