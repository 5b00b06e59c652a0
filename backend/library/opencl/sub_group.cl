// Sub-group queries, votes and ballots. A sub-group is a run of consecutive local linear IDs, and
// has at most 32 work-items, so a ballot is its first element.
#include "sub_group.h"

BUILTIN size_t get_enqueued_local_size(uint dimension);

static uint GroupSize(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

static uint SubGroupsOf(uint items) {
  return (items + get_max_sub_group_size() - 1) / get_max_sub_group_size();
}

BUILTIN uint get_num_sub_groups(void) { return SubGroupsOf(GroupSize()); }

BUILTIN uint get_enqueued_num_sub_groups(void) {
  return SubGroupsOf(get_enqueued_local_size(0) * get_enqueued_local_size(1) *
                     get_enqueued_local_size(2));
}

BUILTIN uint get_sub_group_id(void) {
  const uint row = __cruller_member_id(2) * (uint)get_local_size(1) + __cruller_member_id(1);
  return (row * (uint)get_local_size(0) + __cruller_member_id(0)) / get_max_sub_group_size();
}

BUILTIN uint get_sub_group_size(void) {
  const uint width = get_max_sub_group_size();
  return min(width, GroupSize() - get_sub_group_id() * width);
}

static uint Own(void) { return 1u << get_sub_group_local_id(); }
static uint Below(void) { return Own() - 1; }
static uint UpToOwn(void) { return Own() * 2 - 1; }
static uint Members(void) { return UINT_MAX >> (32 - get_sub_group_size()); }
static uint Lanes(void) { return UINT_MAX >> (32 - get_max_sub_group_size()); }
static uint4 AsBallot(uint bits) { return (uint4)(bits, 0, 0, 0); }

BUILTIN int sub_group_any(int predicate) { return __cruller_ballot(predicate) != 0; }
BUILTIN int sub_group_all(int predicate) { return !sub_group_any(!predicate); }
BUILTIN int sub_group_non_uniform_any(int predicate) { return sub_group_any(predicate); }
BUILTIN int sub_group_non_uniform_all(int predicate) { return sub_group_all(predicate); }
BUILTIN int sub_group_elect(void) { return (__cruller_ballot(1) & Below()) == 0; }

BUILTIN uint4 get_sub_group_eq_mask(void) { return AsBallot(Own()); }
BUILTIN uint4 get_sub_group_lt_mask(void) { return AsBallot(Below()); }
BUILTIN uint4 get_sub_group_le_mask(void) { return AsBallot(UpToOwn()); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return AsBallot(Members() & ~UpToOwn()); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return AsBallot(Members() & ~Below()); }

BUILTIN uint4 sub_group_ballot(int predicate) { return AsBallot(__cruller_ballot(predicate)); }
BUILTIN int sub_group_inverse_ballot(uint4 ballot) { return (ballot.x & Own()) != 0; }
BUILTIN int sub_group_ballot_bit_extract(uint4 ballot, uint bit) { return ballot.x >> bit & 1; }
BUILTIN uint sub_group_ballot_bit_count(uint4 ballot) { return popcount(ballot.x & Lanes()); }
BUILTIN uint sub_group_ballot_exclusive_scan(uint4 ballot) { return popcount(ballot.x & Below()); }
BUILTIN uint sub_group_ballot_inclusive_scan(uint4 ballot) {
  return popcount(ballot.x & UpToOwn());
}
BUILTIN uint sub_group_ballot_find_lsb(uint4 ballot) { return 31 - clz(ballot.x & -ballot.x); }
BUILTIN uint sub_group_ballot_find_msb(uint4 ballot) { return 31 - clz(ballot.x & Lanes()); }
