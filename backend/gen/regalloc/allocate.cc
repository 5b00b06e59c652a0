// Register allocation: packs scalars into registers, then places every variable where all its
// segments find room.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

#include "backend/gen/regalloc/liveness.h"
#include "backend/gen/regalloc/passes.h"
#include "hardware/isa/cost.h"

namespace cruller::gen {
namespace {

// A set of registers, or of dwords.
using Mask = unsigned __int128;
constexpr uint32_t kMaskBits = 128;
constexpr uint32_t kDwordsPerRegister = kRegisterBytes / 4;

Mask Below(uint32_t count) { return count >= kMaskBits ? ~Mask{0} : (Mask{1} << count) - 1; }

Mask MultiplesOf(uint32_t step) { return ~Mask{0} / Below(step); }

uint32_t Lowest(Mask mask) {
  const auto low = static_cast<uint64_t>(mask);
  return low != 0 ? std::countr_zero(low)
                  : 64 + std::countr_zero(static_cast<uint64_t>(mask >> 64));
}

int Count(Mask mask) {
  return std::popcount(static_cast<uint64_t>(mask)) +
         std::popcount(static_cast<uint64_t>(mask >> 64));
}

// What is taken at each position, as a segment tree.
class Occupancy {
 public:
  explicit Occupancy(Position end) : leaves_(std::bit_ceil(end)), nodes_(2 * leaves_) {}

  Mask TakenDuring(std::span<const Segment> segments) {
    Mask taken = 0;
    Visit(
        segments, [&](Node& inside) { taken |= inside.somewhere; },
        [&](Node& above) { taken |= above.throughout; });
    return taken;
  }

  void Take(std::span<const Segment> segments, Mask mask) {
    Visit(
        segments,
        [&](Node& inside) {
          inside.somewhere |= mask;
          inside.throughout |= mask;
        },
        [&](Node& above) { above.somewhere |= mask; });
  }

 private:
  struct Node {
    Mask somewhere = 0;
    Mask throughout = 0;
  };

  // Visits the nodes that tile each segment, and those that hold one of its ends.
  template <typename Inside, typename Above>
  void Visit(std::span<const Segment> segments, Inside inside, Above above) {
    for (const Segment& segment : segments) {
      const uint32_t first = leaves_ + segment.start;
      const uint32_t last = leaves_ + segment.end - 1;
      for (uint32_t low = first, high = last + 1; low < high; low /= 2, high /= 2) {
        if (low % 2 == 1) inside(nodes_[low++]);
        if (high % 2 == 1) inside(nodes_[--high]);
      }
      for (uint32_t low = first / 2, high = last / 2; low > 0; low /= 2, high /= 2) {
        above(nodes_[low]);
        if (high != low) above(nodes_[high]);
      }
    }
  }

  uint32_t leaves_;
  std::vector<Node> nodes_;
};

// A register that a three-source instruction reads together with one of an item's. It takes longer
// if the two are in one bank.
struct Rival {
  uint32_t own_index;  // Of the register in the item.
  uint32_t item;       // kNone for a fixed register.
  uint32_t index;
  double weight;
};

// What takes consecutive registers: a variable, or a group of scalars that share one.
struct Item {
  std::vector<std::span<const Segment>> lives;  // By register.
  uint32_t alignment = 1;
  Position start = kNone;
  uint32_t first_register = kNone;
  std::vector<Rival> rivals;
  std::optional<bool> prefers_upper_half;
};

enum class Strategy {
  // As the next, in the banks that rivals are not in.
  kAvoidConflicts,
  // In program order and round the file, so that the scheduler finds few false dependencies.
  kSpread,
  // The largest first, each in the lowest registers.
  kPack,
};

class Allocator {
 public:
  Allocator(const Function& function, uint32_t registers)
      : function_(function),
        registers_(registers),
        liveness_(function, Scope::kThread),
        places_(function.variables.size()) {}

  std::optional<Assignment> Run() {
    const auto place = [&] {
      return (FindRivals() && Place(Strategy::kAvoidConflicts)) || Place(Strategy::kSpread) ||
             Place(Strategy::kPack);
    };
    if (!(CollectItems(/*spread_scalars=*/true) && place()) &&
        !(CollectItems(/*spread_scalars=*/false) && place())) {
      return std::nullopt;
    }
    Assignment assignment(function_.variables.size(), kNone);
    for (VariableId id = 0; id < assignment.size(); ++id) {
      if (const uint32_t fixed = function_.variables[id].fixed_register; fixed != kNone) {
        assignment[id] = fixed * kRegisterBytes;
      } else if (const auto [item, offset_bytes] = places_[id]; item != kNone) {
        assignment[id] = items_[item].first_register * kRegisterBytes + offset_bytes;
      }
    }
    return assignment;
  }

 private:
  struct Location {
    uint32_t item = kNone;
    uint32_t offset_bytes = 0;
  };

  uint32_t AddItem(Item item) {
    for (std::span<const Segment> life : item.lives) {
      if (!life.empty()) item.start = std::min(item.start, life.front().start);
    }
    if (item.start == kNone) return kNone;
    items_.push_back(std::move(item));
    return items_.size() - 1;
  }

  bool CollectItems(bool spread_scalars) {
    items_.clear();
    group_lives_.clear();
    std::vector<VariableId> scalars;
    for (VariableId id = 0; id < function_.variables.size(); ++id) {
      const Variable& variable = function_.variables[id];
      if (variable.fixed_register != kNone) continue;
      if (variable.is_scalar()) {
        if (!liveness_.Of(id, 0).empty()) scalars.push_back(id);
        continue;
      }
      Item item = {.alignment =
                       std::max(1U, variable.lane_bytes * function_.simd_width / kRegisterBytes)};
      for (uint32_t i = 0; i < variable.registers(); ++i) item.lives.push_back(liveness_.Of(id, i));
      places_[id].item = AddItem(std::move(item));
    }
    std::sort(scalars.begin(), scalars.end(), [&](VariableId a, VariableId b) {
      return liveness_.Of(a, 0).front().start < liveness_.Of(b, 0).front().start;
    });
    while (!scalars.empty() && group_lives_.size() < registers_)
      scalars = FillGroups(scalars, spread_scalars);
    return scalars.empty();
  }

  // Packs scalars into as many groups as one mask has dwords for. Returns those left over.
  std::vector<VariableId> FillGroups(const std::vector<VariableId>& scalars, bool spread) {
    // The hardware tracks dependencies by register, so scalars that share one wait for each other.
    constexpr uint32_t kSpreadDwords = 8 * kDwordsPerRegister;
    uint32_t cursor = 0;
    Occupancy dwords(liveness_.end());
    std::vector<std::vector<VariableId>> groups(kMaskBits / kDwordsPerRegister);
    std::vector<VariableId> left;
    for (VariableId id : scalars) {
      const uint32_t count = function_.variables[id].size_bytes / 4;
      const Mask taken = dwords.TakenDuring(liveness_.Of(id, 0));
      const Mask free = ~(taken | taken >> (count - 1)) & MultiplesOf(count);
      if (free == 0) {
        left.push_back(id);
        continue;
      }
      const Mask ahead = free & ~Below(cursor) & Below(kSpreadDwords);
      const uint32_t dword = Lowest(ahead != 0 ? ahead : free);
      if (spread) cursor = (dword / kDwordsPerRegister + 1) * kDwordsPerRegister % kSpreadDwords;
      dwords.Take(liveness_.Of(id, 0), Below(count) << dword);
      groups[dword / kDwordsPerRegister].push_back(id);
      places_[id].offset_bytes = dword % kDwordsPerRegister * 4;
    }
    for (const std::vector<VariableId>& members : groups) {
      std::vector<Segment>& life = group_lives_.emplace_back();
      for (VariableId id : members) {
        life.insert(life.end(), liveness_.Of(id, 0).begin(), liveness_.Of(id, 0).end());
      }
      const uint32_t item = AddItem({.lives = {life}});
      for (VariableId id : members) places_[id].item = item;
    }
    return left;
  }

  // Returns whether there are any.
  bool FindRivals() {
    bool found = false;
    for (BlockId block = 0; block < function_.blocks.size(); ++block) {
      const double weight = AssumedExecutions(function_.flow.nodes[block]);
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        if (!instruction.Is(Opcode::kMad)) continue;
        const auto locate = [&](int source) {
          const Operand& operand = instruction.sources[source];
          const uint32_t fixed = function_.variables[operand.variable].fixed_register;
          return std::pair(places_[operand.variable].item,
                           operand.offset_bytes / kRegisterBytes + (fixed == kNone ? 0 : fixed));
        };
        const auto addend = locate(0), a = locate(1), b = locate(2);
        if (a.first == b.first || addend == a || addend == b) continue;
        if (a.first != kNone)
          items_[a.first].rivals.push_back({a.second, b.first, b.second, weight});
        if (b.first != kNone)
          items_[b.first].rivals.push_back({b.second, a.first, a.second, weight});
        found = true;
      }
    }
    // An item is often placed before its rivals, and must agree with others on a half to leave
    // them.
    for (uint32_t root = 0; root < items_.size(); ++root) {
      if (items_[root].rivals.empty() || items_[root].prefers_upper_half) continue;
      items_[root].prefers_upper_half = true;
      std::vector<uint32_t> reached = {root};
      for (size_t i = 0; i < reached.size(); ++i) {
        const Item& item = items_[reached[i]];
        for (const Rival& rival : item.rivals) {
          if (rival.item == kNone || items_[rival.item].prefers_upper_half) continue;
          items_[rival.item].prefers_upper_half = item.prefers_upper_half == false;
          reached.push_back(rival.item);
        }
      }
    }
    return found;
  }

  // The part of `free` in the best bank. An item with no rivals leaves room in both halves.
  Mask BestBank(const Item& item, Mask free) const {
    constexpr uint32_t kHalf = isa::kRegisterCount / 2;
    const bool upper =
        item.prefers_upper_half.value_or(Count(free & ~Below(kHalf)) > Count(free & Below(kHalf)));
    const auto half = [&](bool is_upper) {
      return free & (is_upper ? ~Below(kHalf) : Below(kHalf));
    };
    if (item.rivals.empty()) return half(upper) != 0 ? half(upper) : free;
    Mask best = 0;
    double least_cost = 0;
    for (const bool is_upper : {upper, !upper}) {
      // Odd first, since rows of two registers can only start at an even one.
      for (const uint32_t parity : {1, 0}) {
        const Mask candidates = half(is_upper) & MultiplesOf(2) << parity;
        double cost = 0;
        for (const Rival& rival : item.rivals) {
          const uint32_t first = rival.item == kNone ? 0 : items_[rival.item].first_register;
          const int own = isa::BankOf(is_upper * kHalf + (parity + rival.own_index) % 2);
          if (first != kNone && isa::BankOf(first + rival.index) == own) cost += rival.weight;
        }
        if (candidates == 0 || (best != 0 && cost >= least_cost)) continue;
        best = candidates;
        least_cost = cost;
      }
    }
    return best;
  }

  bool Place(Strategy strategy) {
    Occupancy occupancy(liveness_.end());
    for (VariableId id = 0; id < function_.variables.size(); ++id) {
      const Variable& variable = function_.variables[id];
      for (uint32_t i = 0; variable.fixed_register != kNone && i < variable.registers(); ++i) {
        occupancy.Take(liveness_.Of(id, i), Mask{1} << (variable.fixed_register + i));
      }
    }
    std::vector<uint32_t> order(items_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto key = [&](uint32_t index) {
      const Item& item = items_[index];
      return std::tuple(strategy == Strategy::kPack ? -static_cast<int>(item.lives.size()) : 0,
                        item.start, index);
    };
    std::sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return key(a) < key(b); });

    const Mask unavailable = ~Below(registers_) | 1;  // r0 stays.
    std::array<uint32_t, 2> cursors = {};             // Each half has its own, if banks are chosen.
    for (uint32_t index : order) {
      Item& item = items_[index];
      Mask free = MultiplesOf(item.alignment);
      for (size_t i = 0; i < item.lives.size(); ++i) {
        free &= ~(occupancy.TakenDuring(item.lives[i]) | unavailable) >> i;
      }
      if (free == 0) return false;
      if (strategy == Strategy::kAvoidConflicts) free = BestBank(item, free);
      uint32_t& cursor =
          cursors[strategy == Strategy::kAvoidConflicts ? Lowest(free) / (kMaskBits / 2) : 0];
      const Mask ahead = free & ~Below(cursor);
      item.first_register = Lowest(ahead != 0 ? ahead : free);
      for (size_t i = 0; i < item.lives.size(); ++i) {
        occupancy.Take(item.lives[i], Mask{1} << (item.first_register + i));
      }
      if (strategy != Strategy::kPack) cursor = item.first_register + item.lives.size();
    }
    return true;
  }

  const Function& function_;
  uint32_t registers_;
  Liveness liveness_;
  std::vector<Location> places_;
  std::vector<Item> items_;
  std::vector<std::vector<Segment>> group_lives_;
};

}  // namespace

bool Allocate(Function& function, uint32_t registers) {
  std::optional<Assignment> assignment = Allocator(function, registers).Run();
  if (!assignment) return false;
  function.assignment = *std::move(assignment);
  return true;
}

}  // namespace cruller::gen
