// Copies between global and local memory. The group's work-items share the elements and copy them
// at once; wait_group_events is a barrier.
#include "overloads.h"

static uint GroupSize(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

static uint IndexInGroup(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
         get_local_id(0);
}

// The count has 32 bits, since that many elements fit in local memory.
#define DEFINE_DIRECTION(T, TO, FROM, TO_STRIDE, FROM_STRIDE)                               \
  BUILTIN event_t async_work_group_strided_copy(TO T* to, const FROM T* from, size_t count, \
                                                size_t stride, event_t event) {             \
    for (uint i = IndexInGroup(); i < (uint)count; i += GroupSize()) {                      \
      to[i * TO_STRIDE] = from[i * FROM_STRIDE];                                            \
    }                                                                                       \
    return event;                                                                           \
  }                                                                                         \
  BUILTIN event_t async_work_group_copy(TO T* to, const FROM T* from, size_t count,         \
                                        event_t event) {                                    \
    return async_work_group_strided_copy(to, from, count, 1, event);                        \
  }

#define DEFINE_COPIES(T)                        \
  DEFINE_DIRECTION(T, local, global, 1, stride) \
  DEFINE_DIRECTION(T, global, local, stride, 1)

#define DEFINE_ALL_WIDTHS(T) FOR_EACH_WIDTH(DEFINE_COPIES, T)
FOR_EACH_INTEGER(DEFINE_ALL_WIDTHS)
FOR_EACH_FLOAT(DEFINE_ALL_WIDTHS)
