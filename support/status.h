// Errors are values: these macros pass them up to the caller.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RETURN_IF_ERROR(...)                                                                      \
  do {                                                                                            \
    if (absl::Status cruller_status = (__VA_ARGS__); !cruller_status.ok()) return cruller_status; \
  } while (false)

#define CRULLER_JOIN_TOKENS(a, b) a##b
#define CRULLER_JOIN(a, b) CRULLER_JOIN_TOKENS(a, b)
#define CRULLER_ASSIGN_OR_RETURN(result, target, ...)  \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)

#define ASSIGN_OR_RETURN(target, ...) \
  CRULLER_ASSIGN_OR_RETURN(CRULLER_JOIN(cruller_result_, __LINE__), target, __VA_ARGS__)
