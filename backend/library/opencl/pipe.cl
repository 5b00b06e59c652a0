// The pipe functions, by the names that Clang calls. A reservation is the place of its first
// packet.
//
// A pipe's state need be consistent only between kernels, and no kernel both reads and writes one.
// So a commit has nothing to do.
#include "backend/program/shared_records.h"
#include "overloads.h"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

typedef global struct PipeHeader* Pipe;

BUILTIN uint work_group_broadcast(uint value, size_t x, size_t y, size_t z);

// Only a failed attempt makes the amount negative, so any other amount is exact.
static bool Take(global long* available, uint amount) {
  int outcome = 0;
  while (outcome == 0) {
    const long seen = atom_add(available, 0);
    if (seen >= amount) {
      if (atom_sub(available, amount) >= amount) {
        outcome = 1;
      } else {
        atom_add(available, amount);
      }
    } else if (seen >= 0) {
      outcome = -1;
    }
  }
  return outcome > 0;
}

static uint Reserve(Pipe pipe, bool writes, uint packets, uint packet_bytes) {
  if (packet_bytes > pipe->packet_bytes || !Take(writes ? &pipe->room : &pipe->count, packets)) {
    return NULL_HANDLE;
  }
  atom_add(writes ? &pipe->count : &pipe->room, packets);
  return atomic_add(writes ? &pipe->written : &pipe->read, packets) & pipe->ring_mask;
}

static int Move(Pipe pipe, bool writes, uint reservation, uint index, GENERIC void* own, uint bytes,
                uint alignment) {
  if (reservation == NULL_HANDLE) return -1;
  global char* const packet =
      (global char*)(pipe + 1) + (ulong)((reservation + index) & pipe->ring_mask) * bytes;
  const uint step = alignment % 4 == 0 ? 4 : 1;
  for (uint at = 0; at < bytes; at += step) {
    GENERIC char* const mine = (GENERIC char*)own + at;
    if (step == 4 && writes) *(global uint*)(packet + at) = *(GENERIC uint*)mine;
    if (step == 4 && !writes) *(GENERIC uint*)mine = *(global uint*)(packet + at);
    if (step == 1 && writes) packet[at] = *mine;
    if (step == 1 && !writes) *mine = packet[at];
  }
  return 0;
}

static uint ReserveForGroup(Pipe pipe, bool writes, uint packets, uint bytes) {
  const bool is_first = get_local_id(0) + get_local_id(1) + get_local_id(2) == 0;
  return work_group_broadcast(is_first ? Reserve(pipe, writes, packets, bytes) : 0, 0, 0, 0);
}

static uint ReserveForSubGroup(Pipe pipe, bool writes, uint packets, uint bytes) {
  const bool is_first = get_sub_group_local_id() == 0;
  return sub_group_broadcast(is_first ? Reserve(pipe, writes, packets, bytes) : 0, 0);
}

#define DEFINE_RESERVATION(SCOPE, RESERVE, VERB, WRITES)                                         \
  Handle __##SCOPE##reserve_##VERB##_pipe(Pipe pipe, uint packets, uint bytes, uint alignment) { \
    return HANDLE_OF(RESERVE(pipe, WRITES, packets, bytes));                                     \
  }                                                                                              \
  void __##SCOPE##commit_##VERB##_pipe(Pipe pipe, Handle reservation, uint bytes, uint alignment) {}

#define DEFINE_END(VERB, SUFFIX, WRITES)                                                          \
  int __##VERB##_pipe_2(Pipe pipe, GENERIC void* own, uint bytes, uint alignment) {               \
    return Move(pipe, WRITES, Reserve(pipe, WRITES, 1, bytes), 0, own, bytes, alignment);         \
  }                                                                                               \
  int __##VERB##_pipe_4(Pipe pipe, Handle reservation, uint index, GENERIC void* own, uint bytes, \
                        uint alignment) {                                                         \
    return Move(pipe, WRITES, NUMBER_OF(reservation), index, own, bytes, alignment);              \
  }                                                                                               \
  uint __get_pipe_num_packets_##SUFFIX(Pipe pipe, uint bytes, uint alignment) {                   \
    return max(atom_add(&pipe->count, 0), 0L);                                                    \
  }                                                                                               \
  uint __get_pipe_max_packets_##SUFFIX(Pipe pipe, uint bytes, uint alignment) {                   \
    return pipe->capacity;                                                                        \
  }                                                                                               \
  DEFINE_RESERVATION(, Reserve, VERB, WRITES)                                                     \
  DEFINE_RESERVATION(work_group_, ReserveForGroup, VERB, WRITES)                                  \
  DEFINE_RESERVATION(sub_group_, ReserveForSubGroup, VERB, WRITES)

DEFINE_END(read, ro, false)
DEFINE_END(write, wo, true)

bool IsValid(Handle reservation) __asm__("_Z19is_valid_reserve_id13ocl_reserveid");
bool IsValid(Handle reservation) { return NUMBER_OF(reservation) != NULL_HANDLE; }
