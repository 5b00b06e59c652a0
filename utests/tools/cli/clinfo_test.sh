#!/usr/bin/env bash
# `cruller run` gives the driver to a program that knows nothing of it.
set -euxo pipefail
said=$TEST_TMPDIR/said

tools/cruller run -- clinfo -l | grep simulated
CRULLER_DEVICES=cuda tools/cruller run --device sim clinfo >"$said"
grep 'Device Name.*simulated' "$said"
# clinfo shows a query that failed as `<function:line: what : error code>`.
if grep ': error -[0-9]*>' "$said"; then exit 1; fi
