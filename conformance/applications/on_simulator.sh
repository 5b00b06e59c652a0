#!/usr/bin/env bash
# on_simulator.sh DRIVER SCRIPT [ARGUMENT...] runs an application's test with the simulator as the
# only device, and empty caches. It fails if the test does, or the simulator faulted or did no work.
# TRANSFERS_ONLY marks a test that runs no kernel.
set -euo pipefail

OCL_ICD_VENDORS=$(realpath --no-symlinks "$1")
export OCL_ICD_VENDORS CRULLER_DEVICES=sim PYTHONDONTWRITEBYTECODE=1
export HOME=$TEST_TMPDIR XDG_CACHE_HOME=$TEST_TMPDIR/cache CRULLER_SIM_REPORT=$TEST_TMPDIR/report
mkdir -p "$XDG_CACHE_HOME" # Without it, OpenCV keeps its programs in /var/tmp.
if ! "${@:2}"; then
  echo "Failed. If the application is missing, run: tools/dev install-applications"
  exit 1
fi
grep -E '^(faults|dispatches) ' "$CRULLER_SIM_REPORT"
grep -qx 'faults 0' "$CRULLER_SIM_REPORT"
[[ -v TRANSFERS_ONLY ]] || ! grep -qx 'dispatches 0' "$CRULLER_SIM_REPORT"
