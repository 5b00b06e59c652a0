#include "conformance/groups/collective.h"

#include <CL/cl_ext.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

// No sub-group size divides it, and its rows cross sub-groups.
constexpr size_t kGroupColumns = 7;
constexpr size_t kGroupRows = 11;
constexpr size_t kGroupItems = kGroupColumns * kGroupRows;
constexpr size_t kGroups = 3;
constexpr size_t kItems = kGroups * kGroupItems;

// Each value has a qword, in a row for each of x, y, n and the expressions.
constexpr size_t kInputRows = 3;

std::string Source(const Type& type, Teams teams, const std::vector<Case>& cases) {
  const auto statements = [&](size_t first_row) {
    std::string text;
    for (size_t i = 0; i < cases.size(); ++i) {
      absl::StrAppendFormat(&text, "AT(%d) = %s;\n", first_row + i, cases[i].expression);
    }
    return text;
  };
  // The parts write different rows, so that no compiler can merge them.
  const std::string body = teams != Teams::kPartedSubGroups
                               ? statements(kInputRows)
                               : "if (n & 1) {" + statements(kInputRows + cases.size()) +
                                     "} else {" + statements(kInputRows) + "}";
  return absl::StrFormat(R"(
    typedef %s T;
    #define AT(row) *(global T*)(data + row * %d)
    KERNEL void run(global ulong* data) {
      data += get_global_id(1) * get_global_size(0) + get_global_id(0);
      const T x = AT(0), y = AT(1);
      const uint n = data[2 * %d], lane = get_sub_group_local_id(), size = get_sub_group_size();
      const uint width = get_max_sub_group_size();
      %s
    })",
                         type.name, kItems, kItems, body);
}

std::vector<Item> RandomItems(const Type& type, uint32_t width, Random& random) {
  std::vector<Item> items;
  for (size_t i = 0; i < kItems; ++i) {
    const size_t in_group = i % kGroupItems;
    const Number sign = random.Below(2) == 0 ? 1 : -1;
    items.push_back({
        .x = type.is_float() ? Number(random.Below(41)) - 20 : type.FromBits(random.Next()),
        .y = type.is_float() ? sign * (i % 5 == 0 ? 2 : 1) : type.FromBits(random.Next() | 1),
        .n = uint32_t(random.Next()),
        .lane = uint32_t(in_group % width),
        .width = width,
        .size = std::min<uint32_t>(width, kGroupItems - in_group / width * width),
    });
  }
  return items;
}

Team TeamOf(const std::vector<Item>& items, size_t index, Teams teams) {
  const Item& item = items[index];
  const bool is_group = teams == Teams::kWorkGroups;
  const auto first = items.begin() + index - (is_group ? index % kGroupItems : item.lane);
  Team team(first, first + (is_group ? kGroupItems : item.size));
  if (teams == Teams::kPartedSubGroups) {
    std::erase_if(team, [&](const Item& other) { return (other.n ^ item.n) % 2 != 0; });
  }
  return team;
}

void ExpectModelled(const Type& type, Teams teams, const std::vector<Case>& cases,
                    const Variant& variant, Random& random) {
  const Kernel kernel = variant.Build(Source(type, teams, cases));
  const std::vector<size_t> group = {kGroupColumns, kGroupRows};
  std::vector<Item> items = RandomItems(
      type, SubGroupInfo(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, group), random);
  std::vector<uint64_t> data((kInputRows + 2 * cases.size()) * kItems);
  for (size_t i = 0; i < kItems; ++i) {
    data[i] = type.ToBits(items[i].x);
    data[kItems + i] = type.ToBits(items[i].y);
    data[2 * kItems + i] = items[i].n;
    if (teams == Teams::kWorkGroups) items[i].lane = i % kGroupItems;
  }
  const Memory buffer = MakeBuffer(data);
  SetArguments(kernel, buffer);
  Launch(kernel, {kGroupColumns, kGroups * kGroupRows}, group);
  data = ReadBuffer<uint64_t>(buffer, data.size());

  std::vector<size_t> checked(cases.size());
  for (size_t i = 0; i < kItems; ++i) {
    const Team team = TeamOf(items, i, teams);
    const size_t part = teams == Teams::kPartedSubGroups ? items[i].n % 2 : 0;
    for (size_t c = 0; c < cases.size(); ++c) {
      const std::optional<Number> want = cases[c].model(team, items[i]);
      if (!want) continue;
      ++checked[c];
      ASSERT_EQ(type.FromBits(data[(kInputRows + part * cases.size() + c) * kItems + i]), *want)
          << cases[c].expression << " of " << type.name << " in work-item " << i << ", "
          << variant.Name();
    }
  }
  for (size_t c = 0; c < cases.size(); ++c) EXPECT_GT(checked[c], 0) << cases[c].expression;
}

Number Identity(const Type& type, const std::string& name) {
  if (name == "min") return type.is_float() ? HUGE_VALL : type.Greatest();
  if (name == "max") return type.is_float() ? -HUGE_VALL : type.Least();
  if (name == "and") return type.FromBits(-1);
  return name == "mul" || name == "logical_and";
}

Number Combine(const Type& type, const std::string& name, Number a, Number b) {
  if (name == "min") return std::min(a, b);
  if (name == "max") return std::max(a, b);
  if (type.is_float()) return name == "add" ? a + b : a * b;
  const uint64_t p = type.ToBits(a), q = type.ToBits(b);
  if (name == "add") return type.FromBits(p + q);
  if (name == "mul") return type.FromBits(p * q);
  return type.FromBits(name.ends_with("and") ? p & q : name.ends_with("xor") ? p ^ q : p | q);
}

}  // namespace

Kernel Variant::Build(const std::string& source) const {
  const std::string attribute =
      required_size == 0
          ? ""
          : absl::StrFormat("__attribute__((intel_reqd_sub_group_size(%d)))", required_size);
  return MakeKernel(
      BuildProgram(EnableTypes() + "#define KERNEL kernel " + attribute + "\n" + source,
                   "-cl-std=CL3.0 " + options),
      "run");
}

std::string Variant::Name() const {
  return absl::StrFormat("required size %d, options '%s'", required_size, options);
}

std::vector<Variant> Variants() {
  if (!HasExtension("cl_intel_required_subgroup_size")) return {{}};
  std::vector<Variant> variants;
  for (size_t size : DeviceValue<std::array<size_t, 8>>(CL_DEVICE_SUB_GROUP_SIZES_INTEL)) {
    // Intel's driver also offers 32, but without block reads and writes.
    if (size == 8 || size == 16 || (size == 32 && IsCruller())) variants.push_back({size});
  }
  if (IsCruller()) variants.push_back({0, "-cruller-simd-width=16 -cruller-registers=0"});
  return variants;
}

size_t SubGroupInfo(cl_kernel kernel, cl_kernel_sub_group_info name,
                    const std::vector<size_t>& input) {
  size_t value = 0;
  CHECK_CL(clGetKernelSubGroupInfo(kernel, TheDevice(), name, input.size() * sizeof(size_t),
                                   input.data(), sizeof(value), &value, nullptr));
  return value;
}

void ExpectModelled(const Type& type, Teams teams, const std::vector<Case>& cases) {
  Random random;
  for (const Variant& variant : Variants()) ExpectModelled(type, teams, cases, variant, random);
}

std::optional<Number> ValueOf(const Team& team, uint32_t lane, Number Item::* value) {
  for (const Item& item : team) {
    if (item.lane == lane) return item.*value;
  }
  return std::nullopt;
}

std::vector<Case> Combinations(const Type& type, const std::string& prefix,
                               const std::vector<std::string>& names, uint32_t cluster) {
  std::vector<Case> cases;
  for (const std::string& name : names) {
    const bool is_logical = name.starts_with("logical_");
    const auto add = [&](const char* form, std::function<bool(uint32_t, uint32_t)> includes) {
      const std::string call = absl::StrFormat("%s%s_%s(%s%s)", prefix, form, name,
                                               is_logical      ? "(int)(n & 6)"
                                               : name == "mul" ? "y"
                                                               : "x",
                                               cluster == 0 ? "" : ", " + std::to_string(cluster));
      cases.push_back({is_logical ? call + " != 0" : call, [=](const Team& team, const Item& own) {
                         Number total = Identity(type, name);
                         for (const Item& item : team) {
                           if (!includes(item.lane, own.lane)) continue;
                           total = Combine(type, name, total,
                                           is_logical      ? (item.n & 6) != 0
                                           : name == "mul" ? item.y
                                                           : item.x);
                         }
                         return total;
                       }});
    };
    add("reduce",
        [=](uint32_t a, uint32_t b) { return cluster == 0 || a / cluster == b / cluster; });
    if (cluster != 0) continue;
    add("scan_inclusive", std::less_equal<>());
    add("scan_exclusive", std::less<>());
  }
  return cases;
}

}  // namespace cruller::conformance
