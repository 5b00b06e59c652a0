// What each arithmetic and logic instruction computes. Sources are widened to the operation's
// domain, combined, and narrowed to the destination's type.
#include <bit>
#include <cmath>

#include "simulator/eu/lanes.h"
#include "simulator/eu/math_error.h"
#include "simulator/eu/operation.h"
#include "simulator/eu/transcendental.h"

namespace cruller::simulator {
namespace {

using isa::Condition;
using isa::MathFunction;
using isa::Opcode;
using isa::Type;

template <typename T>
bool Holds(Condition condition, T a, T b) {
  // clang-format off
  switch (condition) {
    case Condition::kEqual: return a == b;
    case Condition::kNotEqual: return a != b;
    case Condition::kGreater: return a > b;
    case Condition::kGreaterEqual: return a >= b;
    case Condition::kLess: return a < b;
    case Condition::kLessEqual: return a <= b;
    case Condition::kUnordered: return !(a <= b || a > b);
    default: return false;
  }
  // clang-format on
}

// Whether `sel` with a condition takes its first source. As minimum or maximum, it prefers a number
// to a NaN, and puts -0 below +0.
template <typename T>
bool SelectsFirst(Condition condition, T a, T b) {
  if constexpr (kIsFloat<T>) {
    if (condition != Condition::kEqual && condition != Condition::kNotEqual) {
      if (std::isnan(b)) return true;
      if (a == b) return Holds(condition, std::copysign(T{1}, a), std::copysign(T{1}, b));
    }
  }
  return Holds(condition, a, b);
}

uint32_t DenormalBit(Type type) {
  return type == Type::kF    ? isa::kControlKeepFloatDenormals
         : type == Type::kDF ? isa::kControlKeepDoubleDenormals
                             : isa::kControlKeepHalfDenormals;
}

double SmallestNormal(Type type) {
  return type == Type::kF ? 0x1p-126 : (type == Type::kDF ? 0x1p-1022 : 0x1p-14);
}

template <typename T>
void FlushDenormals(Type type, int count, Lanes<T>& lanes) {
  for (int i = 0; i < count; ++i) {
    if (std::abs(lanes[i]) < SmallestNormal(type)) lanes[i] = std::copysign(T{0}, lanes[i]);
  }
}

// The host's fused multiply-add is a library call, unless the code is built for a host that has it.
template <typename T>
[[gnu::target("fma")]] void FusedOnHost(const T* a, const T* b, const T* c, int count, T* result) {
  for (int i = 0; i < count; ++i) result[i] = std::fma(a[i], b[i], c[i]);
}

template <typename T>
void Fused(const Lanes<T>& a, const Lanes<T>& b, const Lanes<T>& c, int count, Lanes<T>& result) {
  if (__builtin_cpu_supports("fma")) {
    return FusedOnHost(a.data(), b.data(), c.data(), count, result.data());
  }
  for (int i = 0; i < count; ++i) result[i] = std::fma(a[i], b[i], c[i]);
}

template <typename T>
T MathOf(MathFunction function, T a, T b) {
  const double x = a;
  // clang-format off
  switch (function) {
    case MathFunction::kInv: return 1 / a;
    case MathFunction::kLog: return transcendental::Log2(x);
    case MathFunction::kExp: return transcendental::Exp2(x);
    case MathFunction::kSqrt: return std::sqrt(a);
    case MathFunction::kRsqrt: return 1 / std::sqrt(a);
    case MathFunction::kSin: return transcendental::Sine(x, 0);
    case MathFunction::kCos: return transcendental::Sine(x, 0.5);
    case MathFunction::kFdiv: return a / b;
    default: return a < 0 ? std::numeric_limits<T>::quiet_NaN() : std::pow(std::abs(x), double{b});
  }
  // clang-format on
}

// invm and rsqrtm give either a first estimate for a madm sequence to refine, or, with the
// early-out flag, the final result. The mme registers only widen the exponents of the values in
// between. So the model does without them, and takes the early out wherever an exponent could leave
// its range.
template <typename T>
bool IsModerate(T value) {
  constexpr T kLimit = std::is_same_v<T, float> ? 0x1p40 : 0x1p400;
  return std::abs(value) > 1 / kLimit && std::abs(value) < kLimit;
}

// Newton's iteration misses the reciprocal of such a divisor, unless its estimate is made to suit.
template <typename T>
bool HasOnlyOnes(T divisor) {
  int exponent = 0;
  return std::abs(std::frexp(divisor, &exponent)) == 1 - std::numeric_limits<T>::epsilon() / 2;
}

// No better than single precision, so that a sequence with too few steps shows.
template <typename T>
T Estimate(double value) {
  int exponent = 0;
  const auto fraction = static_cast<float>(std::frexp(value, &exponent));
  return std::ldexp(T{fraction}, exponent);
}

int64_t DivideOrSaturate(int64_t dividend, int64_t divisor, bool is_signed, bool remainder) {
  if (divisor != 0) return remainder ? dividend % divisor : dividend / divisor;
  if (!is_signed) return UINT32_MAX;
  return dividend < 0 ? INT32_MIN : INT32_MAX;
}

uint32_t ExtractField(uint32_t width, uint32_t offset, uint32_t value, bool is_signed) {
  if (width == 0) return 0;
  const uint32_t above = 32 - std::min(width + offset, 32U);
  const uint32_t at_top = value << above;
  return is_signed ? static_cast<int32_t>(at_top) >> (above + offset) : at_top >> (above + offset);
}

// One execution of an instruction, computed in T.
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
    switch (in_.opcode) {
      case Opcode::kMov:
      case Opcode::kSmov:
        return Finish(src_[0]);
      case Opcode::kCmp:
      case Opcode::kCmpn:
        return Compare();
      case Opcode::kSel:
        Select();
        break;
      default:
        if constexpr (kIsFloat<T>) {
          ComputeFloat();
        } else {
          ComputeModular();
        }
    }
    Finish(result_);
  }

 private:
  // Wraps around where T is signed, without undefined behaviour.
  using Bits = std::conditional_t<sizeof(T) == 16, unsigned __int128,
                                  std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

  bool Flushes(Type type) const {
    return isa::IsFloat(type) && (thread_.control[0] & DenormalBit(type)) == 0;
  }

  void LoadSource(int index) {
    const isa::Operand& operand = in_.src[index];
    Lanes<T>& lanes = src_[index];
    Load(op_, op_.src[index], thread_, lanes);
    if constexpr (kIsFloat<T>) {
      if (Flushes(op_.src[index].type)) FlushDenormals(op_.src[index].type, count_, lanes);
      for (int i = 0; operand.absolute && i < count_; ++i) lanes[i] = std::abs(lanes[i]);
      for (int i = 0; operand.negate && i < count_; ++i) lanes[i] = -lanes[i];
    } else {
      for (int i = 0; operand.absolute && i < count_; ++i)
        lanes[i] = std::max<T>(lanes[i], -lanes[i]);
      const Bits carry = isa::IsLogic(in_.opcode) ? 0 : 1;
      for (int i = 0; operand.negate && i < count_; ++i) lanes[i] = ~Bits(lanes[i]) + carry;
    }
  }

  template <typename Function>
  void Unary(Function function) {
    for (int i = 0; i < count_; ++i) result_[i] = function(src_[0][i]);
  }
  template <typename Function>
  void Binary(Function function) {
    for (int i = 0; i < count_; ++i) result_[i] = function(src_[0][i], src_[1][i]);
  }
  template <typename Function>
  void Ternary(Function function) {
    for (int i = 0; i < count_; ++i) result_[i] = function(src_[0][i], src_[1][i], src_[2][i]);
  }

  void Select() {
    if (in_.condition != Condition::kNone) {
      return Binary([&](T a, T b) { return SelectsFirst(in_.condition, a, b) ? a : b; });
    }
    const uint32_t first = PredicateLanes(op_, thread_);
    for (int i = 0; i < count_; ++i) result_[i] = src_[~first >> i & 1][i];
  }

  void Compare() {
    uint32_t flags = 0;
    for (int i = 0; i < count_; ++i) {
      bool holds = Holds(in_.condition, src_[0][i], src_[1][i]);
      if (in_.opcode == Opcode::kCmpn && Holds(Condition::kUnordered, src_[1][i], T{0})) {
        holds = in_.condition != Condition::kNotEqual;
      }
      flags |= uint32_t{holds} << i;
    }
    if (op_.dst.kind != Access::Kind::kNone) {
      Packed packed;
      const int size = op_.dst.size_bytes;
      for (int i = 0; i < count_; ++i)
        std::memset(&packed[i * size], flags >> i & 1 ? 0xFF : 0, size);
      Store(op_, op_.dst, packed, lanes_, thread_);
    }
    SetFlagLanes(in_, lanes_, flags, thread_.flags);
  }

  int ShiftMask() const { return op_.dst.size_bytes == 8 || op_.src[0].size_bytes == 8 ? 63 : 31; }

  void ComputeModular() {
    // clang-format off
    switch (in_.opcode) {
      case Opcode::kNot: return Unary([](T a) { return ~a; });
      case Opcode::kAnd: return Binary([](T a, T b) { return a & b; });
      case Opcode::kOr: return Binary([](T a, T b) { return a | b; });
      case Opcode::kXor: return Binary([](T a, T b) { return a ^ b; });
      case Opcode::kAdd: return Binary([](Bits a, Bits b) { return a + b; });
      case Opcode::kMul: return Binary([](Bits a, Bits b) { return a * b; });
      case Opcode::kShl: return Binary([mask = ShiftMask()](Bits a, T b) { return a << (b & mask); });
      default: if constexpr (sizeof(T) > sizeof(uint32_t)) ComputeExact();
    }
    // clang-format on
  }

  // Integer instructions that need the sources' true values.
  void ComputeExact() {
    const bool is_signed = isa::IsSignedInteger(in_.src[0].type);
    switch (in_.opcode) {
      case Opcode::kShr: {
        const int bits =
            8 * std::max<int>(op_.src[0].size_bytes, isa::SizeBytes(isa::ExecutionType(in_)));
        const uint64_t unsigned_mask = ~uint64_t{0} >> (64 - bits);
        return Binary(
            [&, mask = ShiftMask()](T a, T b) { return (a & unsigned_mask) >> (b & mask); });
      }
      case Opcode::kAsr:
        return Binary([mask = ShiftMask()](T a, T b) { return a >> (b & mask); });
      case Opcode::kAvg:
        return Binary([](T a, T b) { return (a + b + 1) >> 1; });
      case Opcode::kLzd:
        return Unary([](uint32_t a) { return std::countl_zero(a); });
      case Opcode::kCbit:
        return Unary([](uint32_t a) { return std::popcount(a); });
      case Opcode::kBfrev:
        return Unary([](uint32_t a) { return __builtin_bitreverse32(a); });
      case Opcode::kFbl:
        return Unary([](uint32_t a) { return a == 0 ? -1 : std::countr_zero(a); });
      case Opcode::kFbh:
        return Unary([](T a) {
          const auto bits = static_cast<uint32_t>(a < 0 ? ~a : a);
          return bits == 0 ? -1 : std::countl_zero(bits);
        });
      case Opcode::kBfe:
        return Ternary([&](uint32_t width, uint32_t offset, uint32_t value) {
          return ExtractField(width & 31, offset & 31, value, is_signed);
        });
      case Opcode::kBfi1:
        return Binary(
            [](T width, T offset) { return ((1U << (width & 31)) - 1) << (offset & 31); });
      case Opcode::kBfi2:
        return Ternary([](uint32_t mask, uint32_t value, uint32_t base) {
          return (value << (std::countr_zero(mask) & 31) & mask) | (base & ~mask);
        });
      case Opcode::kMath:
        return Divide(is_signed);
      default:
        return Accumulate();
    }
  }

  void Divide(bool is_signed) {
    if (in_.math == MathFunction::kDivideBoth && in_.dst.number + 1 < isa::kRegisterCount) {
      Binary([&](int64_t a, int64_t b) { return DivideOrSaturate(a, b, is_signed, true); });
      Access remainders = op_.dst;
      remainders.base += isa::kRegisterBytes;
      Write(remainders, result_);
    }
    const bool remainder = in_.math == MathFunction::kRemainder;
    Binary([&](int64_t a, int64_t b) { return DivideOrSaturate(a, b, is_signed, remainder); });
  }

  // mac, mach, addc and subb. All but mac leave something else in the accumulator than the result.
  void Accumulate() {
    Lanes<T>& accumulator = src_[2];
    const Opcode opcode = in_.opcode;
    if (opcode == Opcode::kMac || opcode == Opcode::kMach) {
      Load(op_, op_.accumulator, thread_, accumulator);
    }
    if (opcode == Opcode::kMac) return Ternary([](Bits a, Bits b, Bits c) { return a * b + c; });
    for (int i = 0; i < count_; ++i) {
      const T a = src_[0][i];
      const T b = src_[1][i];
      if (opcode == Opcode::kMach) {
        // An earlier mul has multiplied by the low word of src1.
        accumulator[i] = Bits(accumulator[i]) + (Bits(a) * Bits(b >> 16) << 16);
        result_[i] = accumulator[i] >> 32;
      } else {
        const int64_t x = static_cast<uint32_t>(a);
        const int64_t y = static_cast<uint32_t>(b);
        result_[i] = opcode == Opcode::kAddc ? x + y : x - y;
        accumulator[i] = result_[i] >> 32 & 1;
      }
    }
    accumulated_ = &accumulator;
  }

  void ComputeFloat() {
    // clang-format off
    switch (in_.opcode) {
      case Opcode::kAdd: return Binary([](T a, T b) { return a + b; });
      case Opcode::kMul: return Binary([](T a, T b) { return a * b; });
      case Opcode::kFrc: return Unary([](T a) { return a - std::floor(a); });
      case Opcode::kRndu: return Unary([](T a) { return std::ceil(a); });
      case Opcode::kRndd: return Unary([](T a) { return std::floor(a); });
      case Opcode::kRndz: return Unary([](T a) { return std::trunc(a); });
      case Opcode::kRnde: return Unary([](T a) { return roundeven(a); });
      case Opcode::kLrp: return Ternary([](T a, T b, T c) { return a * b + (1 - a) * c; });
      case Opcode::kMad:
      case Opcode::kMadm: return Fused(src_[1], src_[2], src_[0], count_, result_);
      case Opcode::kMac:
        Load(op_, op_.accumulator, thread_, src_[2]);
        return Fused(src_[0], src_[1], src_[2], count_, result_);
      case Opcode::kCsel:
        return Ternary([&](T a, T b, T c) { return Holds(in_.condition, c, T{0}) ? a : b; });
      default:
        if (isa::IsMacro(in_)) return StartMacro();
        if (op_.sources == 1) return Unary([&](T a) { return Math(a, a); });
        return Binary([&](T a, T b) { return Math(a, b); });
    }
    // clang-format on
  }

  T Math(T a, T b) const {
    if (std::is_same_v<T, float> && op_.step.errs_most && transcendental::HasErrorBound(in_.math)) {
      return transcendental::WorstCase<double>(in_.math, a, b);
    }
    return MathOf(in_.math, a, b);
  }

  void StartMacro() {
    uint32_t early_out = 0;
    for (int i = 0; i < count_; ++i) {
      const T a = src_[0][i];
      bool refine = IsModerate(a);
      if (in_.math == MathFunction::kInvm) {
        const T b = src_[1][i];
        refine &= IsModerate(b) && !HasOnlyOnes(b);
        result_[i] = refine ? Estimate<T>(1 / double{b}) : a / b;
      } else {
        refine &= a > 0;
        result_[i] = refine ? Estimate<T>(1 / std::sqrt(double{a})) : std::sqrt(a);
      }
      early_out |= uint32_t{!refine} << i;
    }
    SetFlagLanes(in_, lanes_, early_out, thread_.flags);
  }

  void Saturate(Lanes<T>& values) const {
    T low = 0;
    T high = 1;
    if (!isa::IsFloat(in_.dst.type)) {
      if (kIsFloat<T>) return;
      const bool is_signed = isa::IsSignedInteger(in_.dst.type);
      const int bits =
          std::min<int>(8 * isa::SizeBytes(in_.dst.type) - is_signed, 8 * sizeof(T) - 1);
      high = static_cast<T>((Int128{1} << bits) - 1);
      low = is_signed ? -high - 1 : 0;
    }
    for (int i = 0; i < count_; ++i) values[i] = values[i] > low ? std::min(values[i], high) : low;
  }

  void Write(const Access& access, const Lanes<T>& values) {
    Narrow(access.type, values.data(), count_, packed_.data());
    if (op_.uses_float_modes && Flushes(access.type)) {
      Lanes<double> rounded;
      Widen(access.type, packed_.data(), access.size_bytes, count_, rounded.data());
      FlushDenormals(access.type, count_, rounded);
      Narrow(access.type, rounded.data(), count_, packed_.data());
    }
    Store(op_, access, packed_, lanes_, thread_);
  }

  // A condition tests the value that the destination got.
  template <typename Stored>
  void SetFlags(const Lanes<T>& exact) {
    Lanes<Stored> stored;
    Widen(op_.dst.type, packed_.data(), op_.dst.size_bytes, count_, stored.data());
    uint32_t flags = 0;
    for (int i = 0; i < count_; ++i) {
      bool holds = Holds(in_.condition, stored[i], Stored{0});
      if (in_.condition == Condition::kOverflow) {
        holds = kIsFloat<Stored> ? std::isinf(static_cast<double>(stored[i]))
                                 : static_cast<T>(stored[i]) != exact[i];
      }
      flags |= uint32_t{holds} << i;
    }
    SetFlagLanes(in_, lanes_, flags, thread_.flags);
  }

  void Finish(Lanes<T>& values) {
    if (in_.saturate) Saturate(values);
    if (in_.write_accumulator) Write(op_.accumulator, accumulated_ ? *accumulated_ : values);
    Write(op_.dst, values);
    if (!op_.writes_flag || in_.condition == Condition::kNone) return;
    isa::IsFloat(op_.dst.type) ? SetFlags<double>(values) : SetFlags<Int128>(values);
  }

  const Operation& op_;
  const isa::Instruction& in_;
  Thread& thread_;
  const uint32_t lanes_;
  const int count_;
  const Lanes<T>* accumulated_ = nullptr;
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
