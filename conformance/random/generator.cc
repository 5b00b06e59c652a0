// Builds statements as text and as closures that do the same on the host.
#include "conformance/random/generator.h"

#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "conformance/random/arithmetic.h"
#include "conformance/random/unions.h"
#include "conformance/random/vectors.h"

namespace cruller::conformance {
namespace {

using std::to_string;

constexpr size_t kGroups = 2;
constexpr size_t kInputBytes = 1024;
constexpr size_t kArrayLength = 16;
constexpr size_t kPunnedBytes = 64;
constexpr size_t kMostStepsPerLoop = 4;
constexpr size_t kVectorWidths[] = {2, 3, 4, 8, 16};

// The first variables, which the kernel only reads.
constexpr const char* kGiven[] = {"global_id", "local_id", "group_id", "a", "b"};
constexpr size_t kFirstUniformGiven = 2;

// What running a statement leads to: the next one, or the label with this number.
using Jump = int;
constexpr Jump kNext = 0;
constexpr Jump kReturn = -1;

struct Statement {
  std::string text;
  std::function<Jump(Variables&)> run;
};

struct Variable {
  std::string name;
  const ScalarType* type;
  size_t index;             // In Variables.
  bool is_uniform = false;  // Is given only uniform values, though perhaps under divergent control.
};

class Generator {
 public:
  Generator(Random& random, bool has_doubles) : random_(random), has_doubles_(has_doubles) {}

  RandomKernel Run() {
    kernel_.group_size = std::array{5, 16, 24, 40}[random_.Below(4)];
    kernel_.global_size = kGroups * kernel_.group_size;
    kernel_.in = random_.Data(kInputBytes);
    kernel_.a = random_.Below(8);
    kernel_.b = random_.Next();
    has_barriers_ = OneIn(3);
    for (int i = 0; i < 4; ++i) types_.push_back(&AnyType());
    types_.push_back(&kScalarTypes[random_.Below(2)]);

    kernel_.source = ArithmeticPrelude(has_doubles_) + R"(
kernel void test(global const uchar* in, global ulong* out, uint a, uint b) {
const uint global_id = get_global_id(0), local_id = get_local_id(0), group_id = get_group_id(0);
local ulong shared[40];
)";
    for (const char* name : kGiven) {
      readable_.push_back({name, &kUint, variable_count_, variable_count_ >= kFirstUniformGiven});
      ++variable_count_;
    }
    items_.resize(kernel_.global_size);
    for (size_t id = 0; id < items_.size(); ++id) {
      items_[id] = {id, id % kernel_.group_size, id / kernel_.group_size, kernel_.a, kernel_.b};
    }
    Declare(OneIn(4) ? random_.Between(30, 70) : random_.Between(4, 16));
    for (size_t i = random_.Between(3, 9); i > 0; --i) {
      Execute(RandomStatement(3));
      if (has_barriers_ && OneIn(2)) Exchange();
    }
    Report();
    return std::move(kernel_);
  }

 private:
  const ScalarType& AnyType() {
    const ScalarType& type = kScalarTypes[random_.Below(kScalarTypes.size())];
    return &type == &kDouble && !has_doubles_ ? kFloat : type;
  }

  bool OneIn(size_t count) { return random_.Below(count) == 0; }
  template <typename T>
  T Pick(const std::vector<T>& list) {
    return list[random_.Below(list.size())];
  }

  // Appends a statement to the kernel, and runs it for each work-item that has not returned.
  void Execute(const Statement& statement) {
    kernel_.source += statement.text;
    for (Variables& item : items_) {
      if (item.empty()) continue;
      item.resize(variable_count_);
      if (statement.run(item) == kReturn) item.clear();
    }
  }

  Variable NewVariable(const ScalarType& type, bool is_uniform, size_t length = 1) {
    const size_t index = std::exchange(variable_count_, variable_count_ + length);
    return {"v" + to_string(index), &type, index, is_uniform};
  }

  static Expression Read(const Variable& variable) {
    return {variable.name, [index = variable.index](const Variables& item) { return item[index]; }};
  }

  static Statement Assign(const Variable& variable, Expression value) {
    return {variable.name + " = " + value.text + ";\n",
            [=, index = variable.index](Variables& item) {
              item[index] = value.evaluate(item);
              return kNext;
            }};
  }

  static Statement AsStatement(Unions::Update update) {
    return {update.text, [run = update.run](Variables& item) {
              run(item);
              return kNext;
            }};
  }

  void Declare(size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const Variable variable = NewVariable(*Pick(types_), OneIn(4));
      kernel_.source += Substitute("$T ", *variable.type);
      Execute(Assign(variable, Load(*variable.type, variable.is_uniform, 0)));
      readable_.push_back(variable);
      writable_.push_back(variable);
    }
    for (size_t i = random_.Below(3); i > 0; --i) {
      const Variable array = NewVariable(*Pick(types_), false, kArrayLength);
      kernel_.source +=
          Substitute("$T $0[$1] = {0};\n", *array.type, {array.name, to_string(kArrayLength)});
      arrays_.push_back(array);
    }
    if (OneIn(2)) {
      variable_count_ += unions_.emplace(random_, kernel_.in, variable_count_).size_bytes();
      Execute(AsStatement(unions_->Declare()));
    }
    for (size_t i = random_.Below(3); i > 0; --i) DeclareVector();
    if (vectors_.empty()) return;
    punned_ = NewVariable(kUint, false, kPunnedBytes).index;
    kernel_.source += OneIn(2)
                          ? "ulong punned[8] = {0};\n"
                          : "local ulong slices[40][8];\nlocal ulong* punned = slices[local_id];\n"
                            "vstore8(0, 0, punned);\n";
  }

  // Each lane is also a scalar variable.
  void DeclareVector() {
    const size_t width = kVectorWidths[random_.Below(OneIn(3) ? 5 : 3)];
    const Variable first = NewVariable(*Pick(types_), false, width);
    const VectorVariable vector = {first.name, first.type, width, first.index};
    const Expression from = Index(kInputBytes / first.type->bytes - width, OneIn(4), 0);
    const std::string load = Substitute("$T$0 $1 = vload$0(0, (global const $T*)in + $2);\n",
                                        *first.type, {to_string(width), first.name, from.text});
    const std::string quiet =
        Substitute("$0 = $0 != $0 ? ($T)NAN : $0;\n", *first.type, {first.name});
    Execute({first.type->is_float ? load + quiet : load, [&](Variables& item) {
               for (size_t i = 0; i < width; ++i) {
                 item[first.index + i] =
                     InputAt(*first.type, (from.evaluate(item) + i) * first.type->bytes);
               }
               return kNext;
             }});
    for (size_t lane = 0; lane < width; ++lane) {
      writable_.push_back({Swizzle(vector, {&lane, 1}), first.type, first.index + lane});
      readable_.push_back(writable_.back());
    }
    vectors_.push_back(vector);
  }

  // A uint below `bound`.
  Expression Index(size_t bound, bool uniform, int depth) {
    const Expression value = RandomExpression(kUint, uniform, depth);
    return {"(" + value.text + " % " + to_string(bound) + ")",
            [=](const Variables& item) { return value.evaluate(item) % bound; }};
  }

  Value InputAt(const ScalarType& type, size_t offset_bytes) const {
    uint64_t bits = 0;
    std::memcpy(&bits, &kernel_.in[offset_bytes], type.bytes);
    return FromBits(type, bits);
  }
  // Any NaN becomes a quiet one, for fmin and fmax need not ignore the others.
  static std::string Quiet(const ScalarType& type, const std::string& text) {
    return type.is_float ? Substitute("quiet($0)", type, {text}) : text;
  }

  // From the input, aligned or not.
  Expression Load(const ScalarType& type, bool uniform, int depth) {
    const bool aligned = type.bytes == 1 || !OneIn(4);
    const size_t step = aligned ? type.bytes : 1;
    const Expression index = Index((kInputBytes - 8) / step, uniform, depth);
    const char* text = aligned ? "((global const $T*)in)[$0]" : "as_$T(vload$1(0, in + $0))";
    return {Quiet(type, Substitute(text, type, {index.text, to_string(type.bytes)})),
            [=, this, &type](const Variables& item) {
              return InputAt(type, index.evaluate(item) * step);
            }};
  }

  Expression Condition(bool uniform, int depth) {
    if (depth > 0 && OneIn(4)) {
      const Expression a = Condition(uniform, depth - 1);
      const Expression b = Condition(uniform || OneIn(3), depth - 1);
      const bool both = OneIn(2);
      return {"(" + a.text + (both ? " && " : " || ") + b.text + ")",
              [=](const Variables& item) -> Value {
                return both ? a.evaluate(item) && b.evaluate(item)
                            : a.evaluate(item) || b.evaluate(item);
              }};
    }
    if (OneIn(3)) {
      const Expression index = Index(random_.Between(2, 5), uniform, depth);
      return {"(" + index.text + " == 1)",
              [=](const Variables& item) -> Value { return index.evaluate(item) == 1; }};
    }
    return RandomComparison(random_, *Pick(types_), [&](const ScalarType& type) {
      return RandomExpression(type, uniform, depth);
    });
  }

  Expression RandomExpression(const ScalarType& type, bool uniform, int depth) {
    const size_t choice = depth <= 0 ? 0 : random_.Below(16);
    if (choice < 2) {
      if (OneIn(5)) return RandomConstant(random_, type);
      Variable variable = Pick(readable_);
      for (int tries = 2;
           (uniform && !variable.is_uniform) || (variable.type != &type && tries-- > 0);) {
        variable = Pick(readable_);
      }
      return Converted(Read(variable), *variable.type, type);
    }
    if (choice == 2) return Load(type, uniform, depth - 1);
    if (choice == 3) return Converted(Condition(uniform, depth - 1), kInt, type);
    if (choice == 4) {
      const ScalarType& other = AnyType();
      return Converted(RandomExpression(other, uniform, depth - 1), other, type);
    }
    if (choice == 5) {
      const Expression condition = Condition(uniform || OneIn(3), depth - 1);
      const Expression a = RandomExpression(type, uniform, depth - 1);
      const Expression b = RandomExpression(type, uniform, depth - 1);
      return {
          Substitute("(($T)($0 ? $1 : $2))", type, {condition.text, a.text, b.text}),
          [=](const Variables& item) { return (condition.evaluate(item) ? a : b).evaluate(item); }};
    }
    if (choice == 6 && !uniform && !arrays_.empty()) {
      const Variable array = Pick(arrays_);
      const Expression index = Index(kArrayLength, OneIn(3), depth - 1);
      return Converted(
          {array.name + "[" + index.text + "]",
           [=](const Variables& item) { return item[array.index + index.evaluate(item)]; }},
          *array.type, type);
    }
    if (choice == 7 && !uniform && unions_) return unions_->RandomElement(type);
    return RandomOperation(random_, type, [&](const ScalarType& operand_type) {
      return RandomExpression(operand_type, uniform, depth - 1);
    });
  }

  // Copies neighbouring elements one by one, from the input or within the array.
  Statement RunOfUpdates(const Variable& array) {
    constexpr size_t kSpan = 6;
    const ScalarType& type = *array.type;
    const bool from_input = OneIn(2);
    const Expression to = Index(kArrayLength - kSpan, OneIn(3), 1);
    const Expression from = Index(kArrayLength - kSpan, OneIn(2), 1);
    std::vector<std::pair<size_t, size_t>> moves(random_.Between(2, kSpan));
    std::string loads = "{ const size_t to = " + to.text + ", from = " + from.text + ";\n";
    std::string stores;
    for (size_t i = 0; i < moves.size(); ++i) {
      moves[i] = {OneIn(5) ? random_.Below(kSpan) : i,
                  OneIn(5) ? random_.Below(kSpan) : moves.size() - 1 - i};
      const std::string source =
          Substitute(from_input ? "((global const $T*)in)[from + $0]" : "$1[from + $0]", type,
                     {to_string(moves[i].second), array.name});
      loads += Substitute("const $T t$0 = $1;\n", type, {to_string(i), Quiet(type, source)});
      stores += Substitute("$0[to + $1] = t$2;\n", type,
                           {array.name, to_string(moves[i].first), to_string(i)});
    }
    return {loads + stores + "}\n", [=, this, &type](Variables& item) {
              const Variables before = item;
              for (const auto& [target, source] : moves) {
                const size_t index = from.evaluate(before) + source;
                item[array.index + to.evaluate(before) + target] =
                    from_input ? InputAt(type, index * type.bytes) : before[array.index + index];
              }
              return kNext;
            }};
  }

  // Stores elements, or combines a vector from the input with a run of them.
  Statement ArrayUpdate() {
    const Variable array = Pick(arrays_);
    const ScalarType& type = *array.type;
    if (OneIn(3)) return RunOfUpdates(array);
    if (type.is_float || OneIn(2)) {
      const Expression index = Index(kArrayLength, OneIn(3), 1);
      const Expression value = RandomExpression(type, false, 2);
      return {array.name + "[" + index.text + "] = " + value.text + ";\n", [=](Variables& item) {
                item[array.index + index.evaluate(item)] = value.evaluate(item);
                return kNext;
              }};
    }
    const size_t width = std::array{2, 3, 4, 8}[random_.Below(4)];
    const Expression to = Index(kArrayLength - width + 1, OneIn(3), 1);
    const Expression from = Index(kInputBytes / type.bytes - width, OneIn(3), 1);
    return {
        Substitute(
            "vstore$0(vload$0(0, $1 + $2) ^ vload$0(0, (global const $T*)in + $3), 0, $1 + $2);\n",
            type, {to_string(width), array.name, to.text, from.text}),
        [=, this, &type](Variables& item) {
          const size_t first = array.index + to.evaluate(item);
          const size_t source = from.evaluate(item);
          for (size_t i = 0; i < width; ++i)
            item[first + i] ^= InputAt(type, (source + i) * type.bytes);
          return kNext;
        }};
  }

  Expression RandomVector(const ScalarType& type, size_t width, int depth, size_t lane_index) {
    const OperandSource scalar = [&](const ScalarType& of) {
      return RandomExpression(of, false, 0);
    };
    return VectorExpressions{random_, vectors_, scalar, lane_index}.Make(type, width, depth);
  }

  // To all of a vector, or to some of its lanes in any order.
  Statement VectorUpdate() {
    const VectorVariable vector = Pick(vectors_);
    std::vector<size_t> lanes(vector.width);
    std::iota(lanes.begin(), lanes.end(), 0);
    const bool is_whole = OneIn(2);
    if (!is_whole) {
      for (size_t& lane : lanes) std::swap(lane, lanes[random_.Below(lanes.size())]);
      lanes.resize(std::min(vector.width, kVectorWidths[random_.Below(4)]));
    }
    const size_t lane_index = NewVariable(kUint, false).index;
    const Expression value = RandomVector(*vector.type, lanes.size(), random_.Below(3), lane_index);
    return {(is_whole ? vector.name : Swizzle(vector, lanes)) + " = " + value.text + ";\n",
            [=](Variables& item) {
              Variables before = item;
              for (size_t i = 0; i < lanes.size(); ++i) {
                before[lane_index] = i;
                item[vector.index + lanes[i]] = value.evaluate(before);
              }
              return kNext;
            }};
  }

  // Stores vectors in a few bytes of memory, and loads one of another shape from the same bytes.
  Statement Pun() {
    struct Access {
      const ScalarType* type;
      size_t width;
      size_t offset_bytes;
      Expression value;
    };
    const VectorVariable vector = Pick(vectors_);
    const size_t lane_index = NewVariable(kUint, false).index;
    const auto choose = [&](size_t width) {
      const ScalarType* type = nullptr;
      do {
        type = &AnyType();
      } while (type->is_float || width * type->bytes > kPunnedBytes);
      const size_t step = type->bytes * (OneIn(3) ? 1 : width);
      return Access{type, width,
                    step * random_.Below((kPunnedBytes - width * type->bytes) / step + 1)};
    };
    const auto call = [](const char* pattern, const Access& access, const std::string& value) {
      return Substitute(
          pattern, *access.type,
          {to_string(access.width), to_string(access.offset_bytes / access.type->bytes), value});
    };
    std::string text;
    std::vector<Access> stores(random_.Below(3));
    for (Access& store : stores) {
      store = choose(kVectorWidths[random_.Below(std::size(kVectorWidths))]);
      store.value = RandomVector(*store.type, store.width, 0, lane_index);
      text += call("vstore$0($2, 0, ($T*)punned + $1);\n", store, store.value.text);
    }
    const Access load = choose(vector.width);
    text += call("$2$0(vload$0(0, ($T*)punned + $1));\n", load,
                 vector.name + " = convert_" + vector.type->name);
    const auto read = [=, punned = punned_](const Variables& item) {
      const size_t first = punned + load.offset_bytes + item[lane_index] * load.type->bytes;
      uint64_t bits = 0;
      for (size_t i = load.type->bytes; i-- > 0;) bits = bits << 8 | item[first + i];
      return FromBits(*load.type, bits);
    };
    const Expression loaded = Converted({"", read}, *load.type, *vector.type);
    return {text, [=, punned = punned_](Variables& item) {
              for (const Access& store : stores) {
                for (size_t i = 0; i < store.width * store.type->bytes; ++i) {
                  item[lane_index] = i / store.type->bytes;
                  item[punned + store.offset_bytes + i] =
                      store.value.evaluate(item) >> 8 * (i % store.type->bytes) & 0xFF;
                }
              }
              for (size_t i = 0; i < vector.width; ++i) {
                item[lane_index] = i;
                item[vector.index + i] = loaded.evaluate(item);
              }
              return kNext;
            }};
  }

  Statement Block(int depth) {
    std::vector<Statement> statements(random_.Between(1, 3));
    std::string text = "{\n";
    for (Statement& statement : statements) {
      statement = RandomStatement(depth);
      text += std::exchange(statement.text, "");
    }
    return {text + "}\n", [=](Variables& item) {
              for (const Statement& statement : statements) {
                if (const Jump jump = statement.run(item); jump != kNext) return jump;
              }
              return kNext;
            }};
  }

  Statement Branch(int depth) {
    const Expression condition = Condition(OneIn(3), 1);
    const Statement taken = Block(depth);
    const Statement other =
        OneIn(2) ? Block(depth) : Statement{"{}\n", [](Variables&) { return kNext; }};
    return {"if (" + condition.text + ") " + taken.text + "else " + other.text,
            [=](Variables& item) { return (condition.evaluate(item) ? taken : other).run(item); }};
  }

  Statement Switch(int depth) {
    std::vector<std::pair<Statement, bool>> cases(random_.Between(2, 4));
    const Expression index = Index(cases.size() + 1, OneIn(3), 1);
    std::string text = "switch (" + index.text + ") {\n";
    for (size_t i = 0; i < cases.size(); ++i) {
      cases[i] = {Block(depth - 1), !OneIn(3)};
      text +=
          "case " + to_string(i) + ": " + cases[i].first.text + (cases[i].second ? "break;\n" : "");
    }
    return {text + "}\n", [=](Variables& item) {
              for (size_t i = index.evaluate(item); i < cases.size(); ++i) {
                const Jump jump = cases[i].first.run(item);
                if (jump != kNext || cases[i].second) return jump;
              }
              return kNext;
            }};
  }

  // Its body is in two halves. It may be entered at the second, which makes it irreducible.
  Statement Loop(int depth) {
    const Variable counter = NewVariable(kUint, true);
    const Variable limit = NewVariable(kUint, true);
    const Expression steps = Index(kMostStepsPerLoop + 1, OneIn(2), 1);
    const Expression skips =
        OneIn(4) ? Condition(OneIn(3), 1) : Expression{"0", [](const Variables&) { return 0; }};
    const Jump next_step = ++label_count_;
    const Jump end = ++label_count_;
    labels_.insert(labels_.end(), {next_step, end});
    readable_.push_back(counter);
    const Statement first = Block(depth);
    const Statement second = Block(depth - 1);
    readable_.pop_back();
    labels_.resize(labels_.size() - 2);
    return {Substitute("{ uint $0 = 0, $1 = $2; if ($3) goto $0_middle;\n"
                       "for (; $0 < $1; ++$0) { $4 $0_middle: $5 l$6:; }\nl$7:; }\n",
                       kUint,
                       {counter.name, limit.name, steps.text, skips.text, first.text, second.text,
                        to_string(next_step), to_string(end)}),
            [=](Variables& item) {
              item[counter.index] = 0;
              item[limit.index] = steps.evaluate(item);
              for (bool skip = skips.evaluate(item);
                   skip || item[counter.index] < item[limit.index]; ++item[counter.index]) {
                Jump jump = std::exchange(skip, false) ? kNext : first.run(item);
                if (jump == kNext) jump = second.run(item);
                if (jump != kNext && jump != next_step) return jump == end ? kNext : jump;
              }
              return kNext;
            }};
  }

  // A break or continue of any loop around it, or a return.
  Statement Escape(Jump jump) {
    const Expression condition = Condition(OneIn(3), 1);
    return {"if (" + condition.text +
                (jump == kReturn ? ") return" : ") goto l" + to_string(jump)) + ";\n",
            [=](Variables& item) { return condition.evaluate(item) ? jump : kNext; }};
  }

  // Adds to a total that all work-items share.
  Statement Accumulate() {
    const Expression value = RandomExpression(kUint, OneIn(3), 1);
    return {"atomic_add((global uint*)out, " + value.text + ");\n", [=, this](Variables& item) {
              total_ += value.evaluate(item);
              return kNext;
            }};
  }

  Statement RandomStatement(int depth) {
    const size_t choice = random_.Below(24);
    if (depth > 0 && choice < 4) return Branch(depth - 1);
    if (depth > 0 && choice < 8) return Loop(depth - 1);
    if (depth > 0 && choice == 8) return Switch(depth - 1);
    if (unions_ && OneIn(3)) {
      return AsStatement(unions_->RandomUpdate(
          [&](const ScalarType& type) { return RandomExpression(type, false, 1); }));
    }
    if (choice >= 9 && choice < 12 && !labels_.empty()) return Escape(Pick(labels_));
    if (choice == 12 && !has_barriers_ && depth < 2 && OneIn(4)) return Escape(kReturn);
    if (choice >= 13 && choice < 16 && !arrays_.empty()) return ArrayUpdate();
    if (choice == 16) return Accumulate();
    if (choice >= 17 && choice < 20 && !vectors_.empty()) return VectorUpdate();
    if (choice >= 20 && choice < 22 && !vectors_.empty()) return Pun();
    const Variable variable = Pick(writable_);
    return Assign(variable,
                  RandomExpression(*variable.type, variable.is_uniform, random_.Below(4)));
  }

  // Each work-item takes a neighbour's value of a variable, through local memory.
  void Exchange() {
    const Variable variable = Pick(writable_);
    const size_t size = kernel_.group_size;
    const size_t distance = random_.Below(size);
    kernel_.source +=
        Substitute(R"(((local $T*)shared)[local_id] = $0;
barrier(CLK_LOCAL_MEM_FENCE);
$0 = ((local $T*)shared)[(local_id + $1) % $2];
barrier(CLK_LOCAL_MEM_FENCE);
)",
                   *variable.type, {variable.name, to_string(distance), to_string(size)});
    const std::vector<Variables> before = items_;
    for (size_t id = 0; id < items_.size(); ++id) {
      items_[id][variable.index] = before[id - id % size + (id + distance) % size][variable.index];
    }
  }

  // The total is out[0]. Each variable then has a row, with a column for each work-item.
  void Report() {
    std::vector<Variable> reported = writable_;
    for (const Variable& array : arrays_) {
      for (size_t i = 0; i < kArrayLength; i += 3) {
        reported.push_back({array.name + "[" + to_string(i) + "]", array.type, array.index + i});
      }
    }
    kernel_.expected = {total_};
    const auto report = [&](const Expression& value, const ScalarType& type) {
      kernel_.source += "out[global_id + " + to_string(kernel_.expected.size()) + "] = bits(" +
                        value.text + ");\n";
      for (const Variables& item : items_) {
        kernel_.expected.push_back(item.empty() ? 0 : BitsOf(type, value.evaluate(item)));
      }
    };
    for (const Variable& variable : reported) report(Read(variable), *variable.type);
    if (unions_) {
      for (const Expression& word : unions_->Contents()) report(word, kUlong);
    }
    kernel_.source += "}\n";
  }

  Random& random_;
  const bool has_doubles_;
  RandomKernel kernel_;
  bool has_barriers_ = false;
  std::vector<const ScalarType*> types_;  // A few, so that variables often meet their own kind.
  std::vector<Variable> readable_;
  std::vector<Variable> writable_;
  std::vector<Variable> arrays_;
  std::vector<VectorVariable> vectors_;
  std::optional<Unions> unions_;
  size_t punned_ = 0;  // Where Variables has its bytes, one in each.
  size_t variable_count_ = 0;
  std::vector<Jump> labels_;
  Jump label_count_ = 0;
  std::vector<Variables> items_;  // Empty once the work-item has returned.
  uint32_t total_ = 0;
};

}  // namespace

RandomKernel MakeRandomKernel(Random& random, bool has_doubles) {
  return Generator(random, has_doubles).Run();
}

}  // namespace cruller::conformance
