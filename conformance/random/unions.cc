#include "conformance/random/unions.h"

#include <algorithm>
#include <string>
#include <vector>

namespace cruller::conformance {
namespace {

using std::to_string;

constexpr size_t kVariableCount = 3;
constexpr size_t kIntegerTypeCount = 8;  // The first of kScalarTypes.

// On the elements of a scalar or a vector, with $0 and $1 for the operands. $W keeps it defined.
struct Combination {
  const char* pattern;
  Value (*compute)(Value a, Value b);
  bool suits_vectors;
};

constexpr Combination kCombinations[] = {
    {"$0 ^ $1", [](Value a, Value b) { return a ^ b; }, true},
    {"$0 & ~$1", [](Value a, Value b) { return a & ~b; }, true},
    {"$0 | $1", [](Value a, Value b) { return a | b; }, true},
    {"$0 == $1 ? ~$0 : $1", [](Value a, Value b) { return a == b ? ~a : b; }, true},
    {"($W)$0 + ($W)$1", [](Value a, Value b) { return a + b; }, false},
    {"($W)$0 << 3 ^ ($W)$1", [](Value a, Value b) { return a << 3 ^ b; }, false},
};

std::string Loop(size_t count, const std::string& body) {
  return "for (int e = 0; e < " + to_string(count) + "; ++e) " + body + ";\n";
}

}  // namespace

Value Unions::View::Get(const Variables& item, size_t element) const {
  uint64_t bits = 0;
  for (size_t i = type->bytes; i-- > 0;) bits = bits << 8 | item[index + element * type->bytes + i];
  return FromBits(*type, bits);
}

void Unions::View::Set(Variables& item, size_t element, Value value) const {
  for (int i = 0; i < type->bytes; ++i) {
    item[index + element * type->bytes + i] = value >> 8 * i & 0xFF;
  }
}

Unions::Unions(Random& random, const Bytes& input, size_t index)
    : random_(random), input_(input), index_(index), bytes_each_(8 * random.Between(1, 4)) {
  types_ = {&kUlong, &kUchar};
  const ScalarType* third = &kScalarTypes[random.Below(kIntegerTypeCount)];
  if (std::ranges::count(types_, third) == 0) types_.push_back(third);
  // LLVM gives a union the type of one member.
  std::swap(types_.front(), types_[random.Below(types_.size())]);
}

size_t Unions::size_bytes() const { return kVariableCount * bytes_each_; }

const ScalarType& Unions::RandomType() { return *types_[random_.Below(types_.size())]; }

Unions::View Unions::ViewOf(size_t variable, const ScalarType& type) const {
  return {"u" + to_string(variable) + "." + type.name + "s", &type,
          index_ + variable * bytes_each_};
}

Unions::View Unions::RandomView(const ScalarType& type) {
  return ViewOf(random_.Below(kVariableCount), type);
}

Expression Unions::Element(const View& view, size_t element) const {
  return {view.name + "[" + to_string(element) + "]",
          [=](const Variables& item) { return view.Get(item, element); }};
}

Unions::Update Unions::Declare() {
  std::string text = "union {";
  for (const ScalarType* type : types_) {
    text += Substitute(" $T $Ts[$0];", *type, {to_string(bytes_each_ / type->bytes)});
    if (type->bytes == 8) continue;
    text += Substitute(" $T$0 $Ts_by_8[$1];", *type,
                       {to_string(8 / type->bytes), to_string(bytes_each_ / 8)});
  }
  std::vector<Update> fills;
  for (size_t i = 0; i < kVariableCount; ++i) {
    text += (i == 0 ? " } u" : ", u") + to_string(i);
    fills.push_back(Fill(ViewOf(i, RandomType())));
  }
  text += ";\n";
  for (const Update& fill : fills) text += fill.text;
  return {text, [=](Variables& item) {
            for (const Update& fill : fills) fill.run(item);
          }};
}

// From the input, at a place that depends on the work-item.
Unions::Update Unions::Fill(const View& view) {
  constexpr size_t kPlaces = 8;
  const size_t first = 8 * random_.Below(input_.size() / 16);
  return {Loop(bytes_each_ / view.type->bytes,
               Substitute("$0[e] = ((global const $T*)(in + $1 + global_id % $2 * 8))[e]",
                          *view.type, {view.name, to_string(first), to_string(kPlaces)})),
          [=, this](Variables& item) {
            const Value global_id = item[0];
            std::copy_n(&input_[first + global_id % kPlaces * 8], bytes_each_, &item[view.index]);
          }};
}

// Element by element, or eight bytes of them at a time.
Unions::Update Unions::Combine() {
  const ScalarType& type = RandomType();
  const View to = RandomView(type), from = RandomView(type);
  const Combination& combination = kCombinations[random_.Below(std::size(kCombinations))];
  const bool by_vector = combination.suits_vectors && type.bytes < 8 && random_.Below(3) == 0;
  const std::string element = by_vector ? "_by_8[e]" : "[e]";
  const size_t count = bytes_each_ / type.bytes;
  return {Loop(by_vector ? bytes_each_ / 8 : count,
               to.name + element + " = " +
                   Substitute(combination.pattern, type, {to.name + element, from.name + element})),
          [=](Variables& item) {
            for (size_t i = 0; i < count; ++i) {
              to.Set(item, i, combination.compute(to.Get(item, i), from.Get(item, i)));
            }
          }};
}

Unions::Update Unions::Copy() {
  const size_t to = random_.Below(kVariableCount);
  const size_t from = (to + 1) % kVariableCount;
  return {"u" + to_string(to) + " = u" + to_string(from) + ";\n", [=, this](Variables& item) {
            std::copy_n(&item[index_ + from * bytes_each_], bytes_each_,
                        &item[index_ + to * bytes_each_]);
          }};
}

// Any number of bytes from any place, which LLVM moves as an integer of that size.
Unions::Update Unions::CopyPart() {
  const size_t variable = random_.Below(kVariableCount);
  const View to = ViewOf(variable, kUchar), from = ViewOf((variable + 1) % kVariableCount, kUchar);
  const size_t count = random_.Between(1, bytes_each_);
  const size_t to_offset = random_.Below(bytes_each_ - count + 1);
  const size_t from_offset = random_.Below(bytes_each_ - count + 1);
  return {Substitute(
              "{ typedef struct { uchar bytes[$0]; } Part;\n"
              "*(Part*)($1 + $2) = *(Part*)($3 + $4); }\n",
              kUchar,
              {to_string(count), to.name, to_string(to_offset), from.name, to_string(from_offset)}),
          [=](Variables& item) {
            std::copy_n(&item[from.index + from_offset], count, &item[to.index + to_offset]);
          }};
}

Unions::Update Unions::RandomUpdate(const OperandSource& scalar) {
  const size_t choice = random_.Below(10);
  if (choice < 4) return Combine();
  if (choice < 6) return Copy();
  if (choice == 6) return CopyPart();
  const View view = RandomView(RandomType());
  if (choice < 9) return Fill(view);
  const size_t element = random_.Below(bytes_each_ / view.type->bytes);
  const Expression value = scalar(*view.type);
  return {Element(view, element).text + " = " + value.text + ";\n",
          [=](Variables& item) { view.Set(item, element, value.evaluate(item)); }};
}

Expression Unions::RandomElement(const ScalarType& type) {
  const View view = RandomView(RandomType());
  return Converted(Element(view, random_.Below(bytes_each_ / view.type->bytes)), *view.type, type);
}

std::vector<Expression> Unions::Contents() const {
  std::vector<Expression> words;
  for (size_t variable = 0; variable < kVariableCount; ++variable) {
    for (size_t i = 0; i < bytes_each_ / 8; ++i) {
      words.push_back(Element(ViewOf(variable, kUlong), i));
    }
  }
  return words;
}

}  // namespace cruller::conformance
