// Runs expressions in which work-items cooperate, and compares each with a model.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/language/numbers.h"

namespace cruller::conformance {

// One way to build a kernel.
struct Variant {
  size_t required_size = 0;  // Of sub-groups; 0 leaves it to the compiler.
  std::string options;

  // Builds the kernel `run`, which `source` declares with the word KERNEL.
  Kernel Build(const std::string& source) const;
  std::string Name() const;
};
std::vector<Variant> Variants();

size_t SubGroupInfo(cl_kernel kernel, cl_kernel_sub_group_info name,
                    const std::vector<size_t>& input = {});

// What an expression sees, by the same names. Sums of `x` and products of `y` are exact.
struct Item {
  Number x;
  Number y;
  uint32_t n;  // Random.
  uint32_t lane;
  uint32_t width;  // The greatest size of a sub-group.
  uint32_t size;   // That of its own.
};

// The work-items that reach an expression together, in order.
using Team = std::vector<Item>;

struct Case {
  std::string expression;  // Its value is converted to the type under test, `T`.
  // Nothing where the result is undefined.
  std::function<std::optional<Number>(const Team&, const Item&)> model;
};

enum class Teams {
  kWorkGroups,
  kSubGroups,
  kPartedSubGroups,  // By the lowest bit of `n`. Each part runs its own copy of the expressions.
};

void ExpectModelled(const Type& type, Teams teams, const std::vector<Case>& cases);

// The `x` of a lane, if it is in the team.
std::optional<Number> ValueOf(const Team& team, uint32_t lane, Number Item::* value = &Item::x);

// PREFIX + "reduce_" + name, and the scans, for each name such as "add" or "logical_or". With a
// cluster's size, only the reductions.
std::vector<Case> Combinations(const Type& type, const std::string& prefix,
                               const std::vector<std::string>& names, uint32_t cluster = 0);

}  // namespace cruller::conformance
