// Work-group collective functions. Each sub-group leaves its total in local memory, and all add
// those up in one order, so that a reduction of floats has one result.
#include "sub_group.h"

// The second barrier frees the slots for the next call.
#define WITH_SLOTS(T, WRITE, READ)                \
  local T* const slots = __cruller_group_slots(); \
  WRITE;                                          \
  barrier(CLK_LOCAL_MEM_FENCE);                   \
  READ;                                           \
  barrier(CLK_LOCAL_MEM_FENCE)

#define DEFINE_BROADCAST(T)                                                                      \
  BUILTIN T work_group_broadcast(T value, size_t x, size_t y, size_t z) {                        \
    const bool is_source = get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z; \
    WITH_SLOTS(T, if (is_source) slots[0] = value, value = slots[0]);                            \
    return value;                                                                                \
  }                                                                                              \
  BUILTIN T work_group_broadcast(T value, size_t x, size_t y) {                                  \
    return work_group_broadcast(value, x, y, 0);                                                 \
  }                                                                                              \
  BUILTIN T work_group_broadcast(T value, size_t x) { return work_group_broadcast(value, x, 0, 0); }

// TOTAL is the sub-group's in its last lane. Nothing reads that of a last, partial sub-group.
#define DEFINE_SCAN(T, NAME, COMBINE, TOTAL)                                       \
  BUILTIN T work_group_scan_##NAME(T value) {                                      \
    T result = sub_group_scan_##NAME(value);                                       \
    const uint id = get_sub_group_id();                                            \
    const bool is_last = get_sub_group_local_id() == get_max_sub_group_size() - 1; \
    WITH_SLOTS(T, if (is_last) slots[id] = TOTAL,                                  \
               for (uint i = 0; i < id; ++i) result = COMBINE(slots[i], result));  \
    return result;                                                                 \
  }

#define DEFINE_COMBINATIONS(T, NAME, COMBINE)                                           \
  BUILTIN T work_group_reduce_##NAME(T value) {                                         \
    WITH_SLOTS(T, slots[get_sub_group_id()] = sub_group_reduce_##NAME(value), {         \
      value = slots[0];                                                                 \
      for (uint i = 1; i < get_num_sub_groups(); ++i) value = COMBINE(value, slots[i]); \
    });                                                                                 \
    return value;                                                                       \
  }                                                                                     \
  DEFINE_SCAN(T, inclusive_##NAME, COMBINE, result)                                     \
  DEFINE_SCAN(T, exclusive_##NAME, COMBINE, COMBINE(result, value))

#define DEFINE_COLLECTIVES(T, ADD, MIN, MAX) \
  DEFINE_BROADCAST(T)                        \
  DEFINE_COMBINATIONS(T, add, ADD)           \
  DEFINE_COMBINATIONS(T, min, MIN)           \
  DEFINE_COMBINATIONS(T, max, MAX)

#define SUM(a, b) ((a) + (b))
// A partial sum may overflow where the whole does not.
#define WRAPPING_SUM(a, b) ((ulong)(a) + (ulong)(b))

DEFINE_COLLECTIVES(int, WRAPPING_SUM, min, max)
DEFINE_COLLECTIVES(uint, SUM, min, max)
DEFINE_COLLECTIVES(long, WRAPPING_SUM, min, max)
DEFINE_COLLECTIVES(ulong, SUM, min, max)
DEFINE_COLLECTIVES(half, SUM, fmin, fmax)
DEFINE_COLLECTIVES(float, SUM, fmin, fmax)
DEFINE_COLLECTIVES(double, SUM, fmin, fmax)

BUILTIN int work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }
BUILTIN int work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }
