#!/usr/bin/env bash
# watch.sh TEST [ARGUMENT...] runs a test, and fails it if a sanitizer reports in any of its processes.
# Nothing else would show a report from the compiler, or from a child that is expected to fail.
set -uo pipefail
reports=$(mktemp -d "${TEST_TMPDIR:?}/reports.XXXXXX")

# The driver and the compiler must turn a failed allocation into an error.
common="log_path=$reports/process allocator_may_return_null=1"
export ASAN_OPTIONS="$common ${ASAN_OPTIONS-}"
export UBSAN_OPTIONS="$common print_stacktrace=1 ${UBSAN_OPTIONS-}"
# The compiler exits at once when its application dies, and joins no thread.
export TSAN_OPTIONS="$common die_after_fork=0 atexit_sleep_ms=0 report_thread_leaks=0 ${TSAN_OPTIONS-}"

# Intel's driver would load its parts with RTLD_DEEPBIND, which the sanitizers refuse.
export NEOReadDebugKeys=1 DisableDeepBind=1

"$@"
status=$?
find "$reports" -type f -exec cat {} + | grep '' && exit 1
exit "$status"
