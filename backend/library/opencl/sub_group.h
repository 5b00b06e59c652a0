// What sub_group.cc expands for the library's own use. This file is OpenCL C.
#pragma once

#include "overloads.h"

// A bit for each work-item of the sub-group that makes this call with a predicate other than 0.
BUILTIN uint __cruller_ballot(int predicate);

// The local ID of some work-item of the sub-group, the same one for each constant dimension.
BUILTIN uint __cruller_member_id(uint dimension);

// Eight bytes for each sub-group.
BUILTIN local void* __cruller_group_slots(void);
