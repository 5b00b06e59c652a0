#!/usr/bin/env bash
# on_shim.sh SHIM DRIVER SUITE [FLAG...] runs a conformance suite on a driver, with the simulator as
# its render node. It fails if the suite does, if any batch faulted, or if nothing was dispatched.
set -euo pipefail
shim=$(realpath "$1") driver=$2 suite=$3
shift 3

if [[ ! -e $driver ]]; then
  echo "Skipped: $driver is not installed."
  echo "<testsuites><testsuite name=\"$suite\"><testcase name=\"all\"><skipped/></testcase>" \
    "</testsuite></testsuites>" >"${XML_OUTPUT_FILE:-/dev/null}"
  exit 0
fi

report=${CRULLER_SIM_REPORT:-${TEST_TMPDIR:?}/report}
LD_PRELOAD=$shim CRULLER_DEVICES=i915 CRULLER_SIM_REPORT=$report "$suite" --driver="$driver" "$@"
if ! grep -qx 'faults 0' "$report" || grep -qx 'dispatches 0' "$report"; then
  echo "The simulator faulted or did no work:"
  grep -E '^(faults|dispatches) ' "$report"
  exit 1
fi
