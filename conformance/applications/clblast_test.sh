#!/usr/bin/env bash
# clblast_test.sh ROUTINE runs CLBlast's own test of it, which compares each result with the host's
# BLAS. That test counts a kernel that does not compile as skipped, so each precision must pass some.
set -euo pipefail

log=$TEST_TMPDIR/log
"clblast_test_x$1" | sed 's/\x1b\[[0-9;]*m//g' | tee "$log"
if grep -E '^ +(0 test\(s\) passed|[1-9][0-9]* test\(s\) failed)|^ +[:.o-]*\\[:.o\\-]*$' "$log"; then
  exit 1
fi
grep -q 'test(s) passed' "$log"
