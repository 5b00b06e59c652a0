// Draws instructions at random, and keeps those that break no restriction.
#include "utests/simulator/translator/random_kernel.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/restrictions.h"
#include "utests/hardware/isa/parse.h"

namespace cruller::simulator {
namespace {

using absl::StrFormat;

constexpr int kFirstCounter = 50;
constexpr char kUnary[] =
    " mov not frc rndd rndu rnde rndz lzd cbit fbh fbl bfrev math.inv math.sqt math.rsqt math.exp ";

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  std::string Block(int length, int depth) {
    std::string text;
    while (length > 0) {
      const int inner = depth > 0 && OneIn(5) ? 1 + Below(length) : 0;
      text += inner != 0 ? Construct(inner, depth - 1) : Instruction();
      length -= std::max(inner, 1);
    }
    return text;
  }

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }
  bool OneIn(int odds) { return Below(odds) == 0; }
  std::string OneOf(const char* words) {
    const std::vector<std::string> list = absl::StrSplit(words, ' ');
    return list[Below(static_cast<int>(list.size()))];
  }
  std::string Flag() { return OneOf("f0.0 f0.1 f1.0 f1.1"); }
  std::string Predicate() { return (OneIn(2) ? "~" : "") + Flag(); }
  std::string Label() { return StrFormat("L%d", ++labels_); }

  static int BytesOf(const std::string& type) {
    if (type == "df" || type.back() == 'q') return 8;
    return type.back() == 'b' ? 1 : type.back() == 'w' || type == "hf" ? 2 : 4;
  }

  std::string Place(const std::string& type, bool scalar) {
    const int number = type == "f"    ? kFirstFloat + 2 * Below(4)
                       : type == "df" ? kFirstDouble + 2 * Below(4)
                       : type == "hf" ? kFirstHalf
                                      : kFirstInteger + 2 * Below(8);
    return StrFormat("r%d.%d", number, scalar ? Below(32 / BytesOf(type)) : 0);
  }

  std::string Source(const std::string& type, bool may_be_immediate, bool modifiers) {
    if (may_be_immediate && OneIn(3) && BytesOf(type) != 1 && BytesOf(type) != 8) {
      if (type == "f") return OneOf("0.0 -0.0 1.5 -3.25 1e30") + ":f";
      return StrFormat("0x%x:%s",
                       (OneIn(2) ? Below(40) : random_()) & (BytesOf(type) == 2 ? 0xFFFF : ~0U),
                       type);
    }
    const bool scalar = size_ == 1 || OneIn(6);
    const int stride = scalar ? 0 : BytesOf(type) < 4 && OneIn(2) ? 4 / BytesOf(type) : 1;
    return StrFormat("%s%s<%d;1,0>:%s", modifiers && OneIn(5) ? OneOf("- (abs) -(abs)") : "",
                     Place(type, scalar), stride, type);
  }

  std::string Candidate() {
    size_ = OneIn(6) ? 1 : OneIn(3) ? 8 : 16;
    const bool floats = OneIn(3);
    const std::string opcode =
        floats ? OneOf(
                     "mov mov add mul mad sel cmp frc rndd rndu rnde rndz math.inv math.sqt "
                     "math.rsqt math.fdiv math.exp")
               : OneOf(
                     "mov mov mov add add mul and or xor not shl shr asr avg sel sel cmp cmp lzd "
                     "cbit fbh fbl bfrev bfi1 math.iqot math.irem");
    const auto any_type = [&] {
      return OneOf(floats ? "f f f df hf" : "d d d ud ud ud w uw b ub q uq");
    };
    const std::string type = any_type();
    std::string to = opcode == "mov"       ? OneOf("d ud w uw b ub q uq f f df hf")
                     : !floats && OneIn(4) ? any_type()
                                           : type;
    const bool no_mask = size_ == 1 || OneIn(10);
    const bool conditional =
        opcode == "cmp" || (!opcode.starts_with("math") && OneIn(opcode == "sel" ? 2 : 6));
    std::string predicate = (opcode == "sel" ? !conditional : OneIn(5)) ? Predicate() : "";
    if (!predicate.empty() && opcode != "mad" && OneIn(6))
      predicate += OneOf(".any4h .all2h .any16h .all8h");
    std::string text = no_mask ? (predicate.empty() ? "W" : "W&" + predicate) : predicate;
    if (!text.empty()) text = "(" + text + ") ";
    text += StrFormat("%s (%d|M%d) ", opcode, size_, size_ == 8 ? 8 * Below(2) : 0);
    if (conditional)
      text += "(" + OneOf(opcode == "sel" ? "lt ge" : "eq ne lt le gt ge") + ")" + Flag() + " ";
    const int stride = size_ == 1 ? 1 : std::clamp(BytesOf(type) / BytesOf(to), 1, 4);
    text += StrFormat("%s%s<%d>:%s", opcode != "cmp" && OneIn(8) ? "(sat)" : "",
                      opcode == "cmp" && (floats || OneIn(2)) ? "null" : Place(to, size_ == 1),
                      stride, to);
    const int sources = opcode == "mad" ? 3 : absl::StrContains(kUnary, " " + opcode + " ") ? 1 : 2;
    for (int i = 0; i < sources; ++i) {
      const bool plain = opcode == "and" || opcode == "or" || opcode == "xor" || opcode == "not";
      text += " " + Source(i != 0 && !floats && OneIn(3) ? any_type() : type,
                           i == sources - 1 && sources < 3, !plain);
    }
    return text;
  }

  std::string Instruction() {
    if (OneIn(25)) {
      std::array<std::string, 2> operands = {Flag(), Place("uw", true)};
      if (OneIn(2)) std::swap(operands[0], operands[1]);
      return StrFormat("(W) mov (1) %s:uw %s:uw\n", operands[0], operands[1]);
    }
    if (OneIn(25)) {
      const std::string type = OneOf("d ud");
      const std::string a = Place(type, false);
      const std::string b = Place(type, false);
      return StrFormat(
          "mul (8) acc0:%1$s %2$s:%1$s %3$s<2;1,0>:uw\nmach (8) %4$s:%1$s %2$s:%1$s %3$s:%1$s "
          "{AccWrEn}\n"
          "addc (8) %2$s:ud %2$s:ud %4$s:ud {AccWrEn}\nadd (8) %3$s:ud acc0:ud %3$s:ud\n",
          type, a, b, Place(type, false));
    }
    for (;;) {
      const std::string text = Candidate();
      const isa::Instruction instruction = isa::Parse(text);
      if (!isa::FindViolation(instruction, {.set = isa::kGen9, .manual = true}) &&
          isa::Encode(instruction, isa::kGen9).ok())
        return text + "\n";
    }
  }

  // An inner construct's last instruction jumps to `outer` when no channel is left.
  std::string Within(const std::string& outer, int length, int depth) {
    const std::string saved = std::exchange(outer_, outer);
    const std::string text = Block(length, depth);
    outer_ = saved;
    return text;
  }

  std::string Construct(int length, int depth) {
    const std::string middle = Label();
    const std::string end = Label();
    const std::string after = Label();
    const std::string out = outer_.empty() ? after : outer_;
    const int half = length / 2;
    switch (Below(4)) {
      case 0: {
        const std::string other = Label();
        return StrFormat("(%s) if (16) %s %s\n", Predicate(), other, end) +
               Within(middle, half, depth) +
               StrFormat("%s:\nelse (16) %s %s\n%s:\n", middle, end, end, other) +
               Within(end, length - half, depth) +
               StrFormat("%s:\nendif (16) %s\n%s:\n", end, out, after);
      }
      case 1:
        return StrFormat("(%s) goto (16) %s %s\n", Predicate(), middle, middle) +
               Within(middle, half, depth) +
               StrFormat("(%s) goto (16) %s %s\n%s:\njoin (16) %s\n", Predicate(), middle, end,
                         middle, end) +
               Within(end, length - half, depth) +
               StrFormat("%s:\njoin (16) %s\n%s:\n", end, out, after);
      case 2:
        return StrFormat("(W&%s) jmpi (1) %s\n", Predicate(), after) + Block(length, depth) +
               after + ":\n";
      default: {
        const int counter = kFirstCounter + 2 * depth;
        const std::string flag = Flag();
        return StrFormat("and (16) r%d:d %s:d 3:w\n%s:\n", counter, Place("d", false), middle) +
               Within(end, half, depth) +
               StrFormat("(%s) break (16) %s %s\n", Predicate(), end, end) +
               Within(end, length - half, depth) +
               StrFormat("add (16) (gt)%1$s r%2$d:d r%2$d:d -1:w\n%3$s:\n(%1$s) while (16) %4$s\n",
                         flag, counter, end, middle);
      }
    }
  }

  std::mt19937_64 random_;
  int size_ = 0;
  int labels_ = 0;
  std::string outer_;
};

}  // namespace

std::string RandomKernel(uint64_t seed, int length, int depth) {
  return Generator(seed).Block(length, depth);
}

}  // namespace cruller::simulator
