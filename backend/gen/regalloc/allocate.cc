// Register allocation: packs scalars into registers, then places every variable where all its
// segments find room.
#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <utility>

#include "backend/gen/regalloc/liveness.h"
#include "backend/gen/regalloc/passes.h"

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

// What takes consecutive registers: a variable, or a bank of scalars that share one.
struct Item {
  std::vector<std::span<const Segment>> lives;  // By register.
  uint32_t alignment = 1;
  Position start = kNone;
  uint32_t first_register = kNone;
};

enum class Strategy {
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
    if (!CollectItems() || !(Place(Strategy::kSpread) || Place(Strategy::kPack))) {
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

  bool CollectItems() {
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
    while (!scalars.empty() && bank_lives_.size() < registers_) scalars = FillBanks(scalars);
    return scalars.empty();
  }

  // Packs scalars into as many banks as one mask has dwords for. Returns those left over.
  std::vector<VariableId> FillBanks(const std::vector<VariableId>& scalars) {
    Occupancy dwords(liveness_.end());
    std::vector<std::vector<VariableId>> banks(kMaskBits / kDwordsPerRegister);
    std::vector<VariableId> left;
    for (VariableId id : scalars) {
      const uint32_t count = function_.variables[id].size_bytes / 4;
      const Mask taken = dwords.TakenDuring(liveness_.Of(id, 0));
      const Mask free = ~(taken | taken >> (count - 1)) & MultiplesOf(count);
      if (free == 0) {
        left.push_back(id);
        continue;
      }
      const uint32_t dword = Lowest(free);
      dwords.Take(liveness_.Of(id, 0), Below(count) << dword);
      banks[dword / kDwordsPerRegister].push_back(id);
      places_[id].offset_bytes = dword % kDwordsPerRegister * 4;
    }
    for (const std::vector<VariableId>& members : banks) {
      std::vector<Segment>& life = bank_lives_.emplace_back();
      for (VariableId id : members) {
        life.insert(life.end(), liveness_.Of(id, 0).begin(), liveness_.Of(id, 0).end());
      }
      const uint32_t item = AddItem({.lives = {life}});
      for (VariableId id : members) places_[id].item = item;
    }
    return left;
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
    uint32_t cursor = 0;
    for (uint32_t index : order) {
      Item& item = items_[index];
      Mask free = MultiplesOf(item.alignment);
      for (size_t i = 0; i < item.lives.size(); ++i) {
        free &= ~(occupancy.TakenDuring(item.lives[i]) | unavailable) >> i;
      }
      if (free == 0) return false;
      const Mask ahead = free & ~Below(cursor);
      item.first_register = Lowest(ahead != 0 ? ahead : free);
      for (size_t i = 0; i < item.lives.size(); ++i) {
        occupancy.Take(item.lives[i], Mask{1} << (item.first_register + i));
      }
      if (strategy == Strategy::kSpread) cursor = item.first_register + item.lives.size();
    }
    return true;
  }

  const Function& function_;
  uint32_t registers_;
  Liveness liveness_;
  std::vector<Location> places_;
  std::vector<Item> items_;
  std::vector<std::vector<Segment>> bank_lives_;
};

}  // namespace

bool Allocate(Function& function, uint32_t registers) {
  std::optional<Assignment> assignment = Allocator(function, registers).Run();
  if (!assignment) return false;
  function.assignment = *std::move(assignment);
  return true;
}

}  // namespace cruller::gen
