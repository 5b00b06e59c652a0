#include "conformance/random/vectors.h"

#include <algorithm>

namespace cruller::conformance {
namespace {

using std::to_string;

const ScalarType& UnsignedOfSize(int bytes) {
  return *std::ranges::find_if(
      kScalarTypes, [&](const ScalarType& type) { return type.bytes == bytes && !type.is_signed; });
}

// The expressions of one width.
class Maker {
 public:
  Maker(const VectorExpressions& sources, size_t width)
      : sources_(sources), random_(sources.random), lane_(sources.lane_index), width_(width) {}

  Expression Make(const ScalarType& type, int depth) {
    const VectorVariable& variable = sources_.variables[random_.Below(sources_.variables.size())];
    const OperandSource operand = [&](const ScalarType& of) { return Make(of, depth - 1); };
    switch (random_.Below(depth > 0 ? 10 : 4)) {
      case 0:
        return Literal(type);
      case 1:
        if (CanReinterpret(variable, type)) return Reinterpreted(variable, type);
        [[fallthrough]];
      case 2:
      case 3:
        return Convert(Swizzled(variable), *variable.type, type);
      case 4:
        return Choice(type, operand);
      case 5:
        if (width_ == 3 || variable.width == 3) break;
        return Convert(Shuffled(variable, operand), *variable.type, type);
      default:
        break;
    }
    return RandomVectorOperation(random_, type, operand);
  }

 private:
  std::string Name(const ScalarType& type) const { return type.name + to_string(width_); }

  std::vector<size_t> RandomLanes(const VectorVariable& variable, size_t count) {
    std::vector<size_t> lanes(count);
    const bool in_order = random_.Below(2) == 0;
    for (size_t i = 0; i < count; ++i) lanes[i] = (in_order ? i : random_.Next()) % variable.width;
    return lanes;
  }

  Expression Convert(const Expression& source, const ScalarType& from, const ScalarType& to) const {
    if (&from == &to) return source;
    const bool saturates = from.is_float && !to.is_float;
    return {"convert_" + Name(to) + (saturates ? "_sat(" : "(") + source.text + ")",
            Converted(source, from, to).evaluate};
  }

  // Of a scalar for each lane, or one for all.
  Expression Literal(const ScalarType& type) {
    std::vector<Expression> parts(random_.Below(2) == 0 ? 1 : width_);
    std::string text;
    for (Expression& part : parts) {
      part = sources_.scalar(type);
      text += (text.empty() ? "" : ", ") + part.text;
    }
    return {"((" + Name(type) + ")(" + text + "))", [parts, lane = lane_](const Variables& item) {
              return parts[item[lane] % parts.size()].evaluate(item);
            }};
  }

  Expression Swizzled(const VectorVariable& variable) {
    const std::vector<size_t> lanes = RandomLanes(variable, width_);
    return {Swizzle(variable, lanes), [=, lane = lane_](const Variables& item) {
              return item[variable.index + lanes[item[lane]]];
            }};
  }

  Expression Shuffled(const VectorVariable& variable, const OperandSource& operand) const {
    const Expression mask = operand(UnsignedOfSize(variable.type->bytes));
    return {"shuffle(" + variable.name + ", " + mask.text + ")", [=](const Variables& item) {
              return item[variable.index + mask.evaluate(item) % variable.width];
            }};
  }

  // The host does not keep the bits of a NaN.
  bool CanReinterpret(const VectorVariable& variable, const ScalarType& type) const {
    const size_t count = width_ * type.bytes / variable.type->bytes;
    return !type.is_float && !variable.type->is_float && width_ != 3 && count >= 1 && count <= 16;
  }

  Expression Reinterpreted(const VectorVariable& variable, const ScalarType& type) {
    const size_t source_bytes = variable.type->bytes;
    const std::vector<size_t> lanes = RandomLanes(variable, width_ * type.bytes / source_bytes);
    return {"as_" + Name(type) + "(" + Swizzle(variable, lanes) + ")",
            [=, &type, lane = lane_](const Variables& item) {
              uint64_t bits = 0;
              for (size_t at = (item[lane] + 1) * type.bytes; at-- > item[lane] * type.bytes;) {
                const Value source = item[variable.index + lanes[at / source_bytes]];
                bits = bits << 8 | (source >> 8 * (at % source_bytes) & 0xFF);
              }
              return FromBits(type, bits);
            }};
  }

  Expression Choice(const ScalarType& type, const OperandSource& operand) {
    const Expression condition = RandomComparison(random_, type, operand);
    const Expression a = operand(type);
    const Expression b = operand(type);
    return {
        "(" + condition.text + " ? " + a.text + " : " + b.text + ")",
        [=](const Variables& item) { return (condition.evaluate(item) ? a : b).evaluate(item); }};
  }

  const VectorExpressions& sources_;
  Random& random_;
  const size_t lane_;
  const size_t width_;
};

}  // namespace

std::string Swizzle(const VectorVariable& variable, std::span<const size_t> lanes) {
  std::string text = variable.name + ".s";
  for (size_t lane : lanes) text += "0123456789abcdef"[lane];
  return text;
}

Expression VectorExpressions::Make(const ScalarType& type, size_t width, int depth) const {
  return Maker(*this, width).Make(type, depth);
}

}  // namespace cruller::conformance
